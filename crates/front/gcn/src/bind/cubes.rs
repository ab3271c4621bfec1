//! Cube maps. The guest projects a direction onto a face itself, and the host wants the direction.

use relume_ir::{Builder, Op, PrivateOp, Value, Values};

use crate::private::Private;
use crate::words::Words;

/// The results of [`Private::Cube`].
const FACE: u32 = 0;
const S: u32 = 1;
const T: u32 = 2;
const MAJOR: u32 = 3;

/// What a projected coordinate is offset by.
const CENTER: f32 = 1.5;

pub fn lower(b: &mut Builder, op: Value) -> Value {
    let ids = b.values.copy_ids(op);
    let part = b.values.literals(op)[1];
    let [x, y, z] = [ids[0], ids[1], ids[2]];
    let [size_x, size_y, size_z] = [x, y, z].map(|axis| b.unary(Op::FAbs, axis));
    let [minus_x, minus_y, minus_z] = [x, y, z].map(|axis| b.unary(Op::FNegate, axis));
    // For each major axis, the result on its positive and on its negative face.
    let faces = match part {
        FACE => [0.0, 2.0, 4.0].map(|face| [b.f32(face), b.f32(face + 1.0)]),
        S => [[minus_z, z], [x, x], [x, minus_x]],
        T => [[minus_y, minus_y], [z, minus_z], [minus_y, minus_y]],
        _ => [x, y, z].map(|axis| [b.binary(Op::FMul, axis, 2.0); 2]),
    };
    let [on_x, on_y, on_z] = [0, 1, 2].map(|axis| {
        let is_negative = b.compare(Op::FOrdLessThan, ids[axis], 0.0);
        b.choose(is_negative, faces[axis][1], faces[axis][0])
    });
    let others = b.binary(Op::NMax, size_x, size_y);
    let is_y = b.compare(Op::FOrdGreaterThanEqual, size_y, size_x);
    let is_z = b.compare(Op::FOrdGreaterThanEqual, size_z, others);
    let otherwise = b.choose(is_y, on_y, on_x);
    b.choose(is_z, on_z, otherwise)
}

/// The direction that was projected, if the coordinates show it.
pub fn original_direction(values: &Values, [s, t, face]: [Value; 3]) -> Option<[Value; 3]> {
    let direction = |value, part| -> Option<[Value; 3]> {
        let value = values.uncast(value);
        (Private::Cube.literals(values, value)? == [part]).then(|| values.ids(value).try_into().ok())?
    };
    let is = |value, number: f32| values.bits(value) == Some(number.to_bits().into());
    let major = |scale| {
        let [_, size] = values.operands_of(values.uncast(scale), Op::FDiv).filter(|&[one, _]| is(one, 1.0))?;
        direction(values.operands_of::<1>(size, Op::FAbs)?[0], MAJOR)
    };
    let projected = |coordinate, part| {
        let coordinate = values.uncast(coordinate);
        let [x, y, _] = values
            .operands_of(coordinate, Op::Fma)
            .or_else(|| {
                let [product, center] = values.operands_of(coordinate, Op::FAdd)?;
                values.operands_of(product, Op::FMul).map(|[x, y]| [x, y, center])
            })
            .filter(|&[_, _, center]| is(center, CENTER))?;
        [(x, y), (y, x)]
            .into_iter()
            .find_map(|(along, scale)| direction(along, part).filter(|&axes| major(scale) == Some(axes)))
    };
    direction(face, FACE).filter(|&axes| projected(s, S) == Some(axes) && projected(t, T) == Some(axes))
}

/// The layer and the face, 0 to 5, that a third coordinate holds.
pub fn split_face(b: &mut Builder, coordinate: Value) -> (Value, Value) {
    let eighths = b.binary(Op::FMul, coordinate, 0.125);
    let layer = b.unary(Op::Floor, eighths);
    let first = b.binary(Op::FMul, layer, 8.0);
    (layer, b.binary(Op::FSub, coordinate, first))
}

/// The direction to a point of a face, on a cube of size 1.
pub fn direction(b: &mut Builder, s: Value, t: Value, face: Value) -> [Value; 3] {
    let [s, t] = [s, t].map(|coordinate| b.binary(Op::FSub, coordinate, CENTER));
    on_face(b, s, t, 0.5, face)
}

/// The vector with these components along a face and towards it.
pub fn on_face(b: &mut Builder, s: Value, t: Value, height: f32, face: Value) -> [Value; 3] {
    let [minus_s, minus_t] = [s, t].map(|axis| b.unary(Op::FNegate, axis));
    let [up, down] = [height, -height].map(|x| b.f32(x));
    let faces = [
        [up, minus_t, minus_s],
        [down, minus_t, s],
        [s, up, t],
        [s, down, minus_t],
        [s, minus_t, up],
        [minus_s, minus_t, down],
    ];
    (1..6).fold(faces[0], |lower, number| {
        let is_reached = b.compare(Op::FOrdGreaterThanEqual, face, number as f32 - 0.5);
        [0, 1, 2].map(|axis| b.choose(is_reached, faces[number][axis], lower[axis]))
    })
}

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

pub fn lower(builder: &mut Builder, op: Value) -> Value {
    let ids = builder.values.copy_ids(op);
    let part = builder.values.literals(op)[1];
    let [x, y, z] = [ids[0], ids[1], ids[2]];
    let [size_x, size_y, size_z] = [x, y, z].map(|axis| builder.unary(Op::FAbs, axis));
    let [minus_x, minus_y, minus_z] = [x, y, z].map(|axis| builder.unary(Op::FNegate, axis));
    // For each major axis, the result on its positive and on its negative face.
    let faces = match part {
        FACE => [0.0, 2.0, 4.0].map(|face| [builder.f32(face), builder.f32(face + 1.0)]),
        S => [[minus_z, z], [x, x], [x, minus_x]],
        T => [[minus_y, minus_y], [z, minus_z], [minus_y, minus_y]],
        _ => [x, y, z].map(|axis| [builder.binary(Op::FMul, axis, 2.0); 2]),
    };
    let [on_x, on_y, on_z] = [0, 1, 2].map(|axis| {
        let is_negative = builder.compare(Op::FOrdLessThan, ids[axis], 0.0);
        builder.choose(is_negative, faces[axis][1], faces[axis][0])
    });
    let others = builder.binary(Op::NMax, size_x, size_y);
    let is_y = builder.compare(Op::FOrdGreaterThanEqual, size_y, size_x);
    let is_z = builder.compare(Op::FOrdGreaterThanEqual, size_z, others);
    let otherwise = builder.choose(is_y, on_y, on_x);
    builder.choose(is_z, on_z, otherwise)
}

/// The direction that was projected, if the coordinates show it. Compilers make each of the two as
/// `coordinate / |major| + 1.5`.
pub fn original_direction(values: &Values, [s, t, face]: [Value; 3]) -> Option<[Value; 3]> {
    let direction = operands_of_part(values, face, FACE)?;
    let is_original = is_projection(values, s, S, direction) && is_projection(values, t, T, direction);
    if is_original { Some(direction) } else { None }
}

/// The direction, if a value is this result of [`Private::Cube`].
fn operands_of_part(values: &Values, value: Value, part: u32) -> Option<[Value; 3]> {
    let value = values.uncast(value);
    if Private::Cube.literals(values, value)? == [part] { values.ids(value).try_into().ok() } else { None }
}

fn is_float(values: &Values, value: Value, number: f32) -> bool {
    values.bits(value) == Some(number.to_bits().into())
}

fn is_projection(values: &Values, coordinate: Value, part: u32, direction: [Value; 3]) -> bool {
    let Some([left, right, center]) = multiply_add_operands(values, values.uncast(coordinate)) else { return false };
    let is_product = |along, scale| {
        operands_of_part(values, along, part) == Some(direction) && is_inverse_major(values, scale, direction)
    };
    is_float(values, center, CENTER) && (is_product(left, right) || is_product(right, left))
}

/// The two factors and the addend of a multiply-add, fused or not.
fn multiply_add_operands(values: &Values, sum: Value) -> Option<[Value; 3]> {
    if let Some(operands) = values.operands_of(sum, Op::Fma) {
        return Some(operands);
    }
    let [product, addend] = values.operands_of(sum, Op::FAdd)?;
    let [left, right] = values.operands_of(product, Op::FMul)?;
    Some([left, right, addend])
}

/// Whether a value is `1 / |major|` of a direction.
fn is_inverse_major(values: &Values, scale: Value, direction: [Value; 3]) -> bool {
    let Some([one, size]) = values.operands_of(values.uncast(scale), Op::FDiv) else { return false };
    let Some([major]) = values.operands_of(size, Op::FAbs) else { return false };
    is_float(values, one, 1.0) && operands_of_part(values, major, MAJOR) == Some(direction)
}

/// The layer and the face, 0 to 5, that a third coordinate holds.
pub fn split_face(builder: &mut Builder, coordinate: Value) -> (Value, Value) {
    let eighths = builder.binary(Op::FMul, coordinate, 0.125);
    let layer = builder.unary(Op::Floor, eighths);
    let first = builder.binary(Op::FMul, layer, 8.0);
    (layer, builder.binary(Op::FSub, coordinate, first))
}

/// The direction to a point of a face, on a cube of size 1.
pub fn direction(builder: &mut Builder, s: Value, t: Value, face: Value) -> [Value; 3] {
    let [s, t] = [s, t].map(|coordinate| builder.binary(Op::FSub, coordinate, CENTER));
    on_face(builder, s, t, 0.5, face)
}

/// The vector with these components along a face and towards it.
pub fn on_face(builder: &mut Builder, s: Value, t: Value, height: f32, face: Value) -> [Value; 3] {
    let [minus_s, minus_t] = [s, t].map(|axis| builder.unary(Op::FNegate, axis));
    let [up, down] = [height, -height].map(|x| builder.f32(x));
    let faces = [
        [up, minus_t, minus_s],
        [down, minus_t, s],
        [s, up, t],
        [s, down, minus_t],
        [s, minus_t, up],
        [minus_s, minus_t, down],
    ];
    let mut vector = faces[0];
    for (number, on_this_face) in faces.into_iter().enumerate().skip(1) {
        let is_reached = builder.compare(Op::FOrdGreaterThanEqual, face, number as f32 - 0.5);
        vector = [0, 1, 2].map(|axis| builder.choose(is_reached, on_this_face[axis], vector[axis]));
    }
    vector
}

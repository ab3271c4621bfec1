//! The two tessellation shaders that draw a rect list or a quad list, which Vulkan lacks.
//!
//! The host draws each primitive as a patch. The control shader makes four corners of it and sets all levels to 1, and
//! the evaluation shader picks the corner at its coordinate. Both carry every output of the vertex shader.
//!
//! Corner `u + 2 * v` lies at (u, v). A tessellator joins the corners 1 and 2, so that is the diagonal.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, ExecutionMode, ExecutionModel, StorageClass};
use relume_ir::{
    Block, Builder, Decoration, EntryPoint, Flags, Form, Function, Module, Op, Result, Terminator, Type, Value,
};
use relume_lift::stage::{Interface, Varying, per_vertex};
use relume_target::Lifted;

use crate::api::{Companion, ListPrimitive, Resource, State};
use crate::outputs::{DESTINATIONS, destination_location, distance_counts, exported_parameters, store_built_in};
use crate::shader::Shader;

const CORNERS: u32 = 4;

/// An output of the vertex shader.
#[derive(Clone, Copy)]
enum Carried {
    /// A built-in, with its type.
    BuiltIn(BuiltIn, Type),
    Parameter(u32),
    /// The location that holds the layer and the viewport.
    Destination(u32),
}

struct Generator<'a> {
    builder: Builder<'a>,
    interface: Interface,
    state: &'a State,
    carried: Vec<Carried>,
}

/// Makes one companion of a vertex shader in an empty module.
pub fn generate(shader: Shader, companion: Companion, module: &mut Module) -> Result<Lifted<Resource>> {
    let model = match companion {
        Companion::TessControl => ExecutionModel::TessellationControl,
        Companion::TessEval => ExecutionModel::TessellationEvaluation,
    };
    let name = module.symbols.add("main");
    let mut entry = EntryPoint::new(name, model, module.functions.next_key());
    let mut function = Function::new(name, Type::VOID, Form::Free);
    let carried = carried_outputs(shader, module);
    let mut builder = Builder::new(module, &mut function, Block::ENTRY);
    builder.float_flags = Flags::PRECISE;
    let mut generator =
        Generator { builder, interface: Interface::new(model, Type::I32), state: shader.state, carried };
    if companion == Companion::TessControl {
        entry.add_mode(ExecutionMode::OutputVertices, &[CORNERS]);
        generator.control(shader.state.list_primitive.unwrap_or(ListPrimitive::Quads));
    } else {
        for mode in [ExecutionMode::Quads, ExecutionMode::SpacingEqual, ExecutionMode::VertexOrderCw] {
            entry.add_mode(mode, &[]);
        }
        generator.evaluation();
    }
    generator.builder.terminate(Terminator::Return(None));
    generator.interface.finish(&mut entry);
    module.functions.push(function);
    module.entry_points.push(entry);
    Ok(Lifted::default())
}

/// The position comes first.
fn carried_outputs(shader: Shader, module: &mut Module) -> Vec<Carried> {
    let mut carried = vec![Carried::BuiltIn(BuiltIn::Position, module.types.vector(Type::F32, 4))];
    for (built_in, count) in distance_counts(shader.state).into_iter().filter(|&(_, count)| count > 0) {
        carried.push(Carried::BuiltIn(built_in, module.array_type(Type::F32, count)));
    }
    let parameters = exported_parameters(shader.program);
    carried.extend((0..32).filter(|location| parameters >> location & 1 == 1).map(Carried::Parameter));
    if DESTINATIONS.iter().any(|(export, ..)| shader.state.misc_exports.contains(export)) {
        carried.push(Carried::Destination(destination_location(shader.program)));
    }
    carried
}

impl Generator<'_> {
    fn declare(&mut self, carried: Carried, class: StorageClass, vertices: Option<u32>) -> Value {
        let builder = &mut self.builder;
        let direction = if class == StorageClass::Input { "in" } else { "out" };
        let (location, component, name) = match carried {
            Carried::BuiltIn(built_in, ty) => {
                let ty = per_vertex(builder, ty, vertices);
                return self.interface.built_in_as(builder, built_in, class, ty);
            }
            Carried::Parameter(location) => (location, Type::F32, format!("param{location}_{direction}")),
            Carried::Destination(location) => (location, Type::U32, format!("destination_{direction}")),
        };
        let ty = builder.types.vector(component, 4);
        Varying { vertices, ..Varying::new(class, location, ty) }.declare(builder, &name)
    }

    fn load_at(&mut self, array: Value, index: Value) -> Value {
        let pointer = self.builder.access_chain(array, &[index]);
        self.builder.load(pointer)
    }

    fn control(&mut self, primitive: ListPrimitive) {
        let corner = self.interface.read(&mut self.builder, BuiltIn::InvocationId, 0);
        let inputs: Vec<_> = self
            .carried
            .clone()
            .into_iter()
            .map(|carried| self.declare(carried, StorageClass::Input, Some(primitive.control_points())))
            .collect();
        let right_angle = if primitive == ListPrimitive::Rects { Some(self.find_right_angle(inputs[0])) } else { None };
        for (carried, input) in self.carried.clone().into_iter().zip(inputs) {
            let is_flat = match carried {
                Carried::BuiltIn(..) => false,
                Carried::Parameter(location) => self.state.flat_params >> location & 1 == 1,
                Carried::Destination(_) => true,
            };
            let value = match right_angle {
                _ if is_flat => {
                    let provoking = self.builder.u32(self.state.provoking_vertex);
                    self.load_at(input, provoking)
                }
                Some(right_angle) => self.corner_of_rect(input, right_angle, corner),
                None => self.corner_of_quad(input, corner),
            };
            let output = self.declare(carried, StorageClass::Output, Some(CORNERS));
            let pointer = self.builder.access_chain(output, &[corner]);
            self.builder.store(pointer, value);
        }
        self.leave_undivided();
    }

    fn leave_undivided(&mut self) {
        let builder = &mut self.builder;
        let one = builder.f32(1.0);
        for (built_in, count) in [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)] {
            let levels = self.interface.built_in(builder, built_in, StorageClass::Output);
            builder.decorate(levels, Decoration::flag(Kind::Patch));
            for index in 0..count {
                let index = builder.u32(index);
                let pointer = builder.access_chain(levels, &[index]);
                builder.store(pointer, one);
            }
        }
    }

    /// The vertices of a quad go round its edge, and the guest's diagonal joins the first and the third.
    fn corner_of_quad(&mut self, input: Value, corner: Value) -> Value {
        /// Two bits for each corner: the vertices 1, 2, 0 and 3.
        const VERTICES: u32 = 0b11_00_10_01;
        let position = self.builder.shl(corner, 1);
        let table = self.builder.u32(VERTICES);
        let vertex = self.builder.bit_field(table, position, 2, false);
        self.load_at(input, vertex)
    }

    /// The vertex at which the two edges are nearest to a right angle on the screen.
    fn find_right_angle(&mut self, positions: Value) -> Value {
        let points = [0, 1, 2].map(|vertex| {
            let vertex = self.builder.u32(vertex);
            let position = self.load_at(positions, vertex);
            let [x, y, w] = [0, 1, 3].map(|axis| self.builder.extract(position, axis));
            [x, y].map(|coordinate| self.builder.binary(Op::FDiv, coordinate, w))
        });
        let builder = &mut self.builder;
        let [first, second, third] = [0, 1, 2].map(|vertex| {
            let [along_x, along_y] = [0, 1].map(|axis| {
                let [one, other] = [1, 2]
                    .map(|turn| builder.binary(Op::FSub, points[(vertex + turn) % 3][axis], points[vertex][axis]));
                builder.binary(Op::FMul, one, other)
            });
            let dot_product = builder.binary(Op::FAdd, along_x, along_y);
            builder.unary(Op::FAbs, dot_product)
        });
        let second_wins = builder.compare(Op::FOrdLessThan, second, first);
        let least = builder.select(second_wins, second, first);
        let best = builder.select(second_wins, 1, 0);
        let third_wins = builder.compare(Op::FOrdLessThan, third, least);
        builder.select(third_wins, 2, best)
    }

    /// The first three corners are the vertices from the right angle on, which keeps the side that faces the front.
    fn corner_of_rect(&mut self, input: Value, right_angle: Value, corner: Value) -> Value {
        let turns = [0, 1, 2].map(|turn| self.builder.u32(turn));
        let [at_angle, next, last, own] = [turns[0], turns[1], turns[2], corner].map(|turn| {
            let sum = self.builder.add(right_angle, turn);
            let vertex = self.builder.binary(Op::UMod, sum, 3);
            self.load_at(input, vertex)
        });
        let builder = &mut self.builder;
        let is_fourth = builder.compare(Op::IEqual, corner, 3);
        let ty = builder.ty(own);
        let parts: Vec<_> = (0..builder.part_count(ty).unwrap_or(0))
            .map(|part| {
                let [at_angle, next, last, own] = [at_angle, next, last, own].map(|whole| builder.extract(whole, part));
                let fourth = opposite(builder, at_angle, [next, last]);
                builder.select(is_fourth, fourth, own)
            })
            .collect();
        builder.emit(Op::CompositeConstruct, ty, &parts)
    }

    fn evaluation(&mut self) {
        let [u, v] = [0, 1].map(|axis| {
            let coordinate = self.interface.read(&mut self.builder, BuiltIn::TessCoord, axis);
            let is_far = self.builder.compare(Op::FOrdGreaterThan, coordinate, 0.5);
            self.builder.select(is_far, 1u32 << axis, 0)
        });
        let corner = self.builder.or(u, v);
        for carried in self.carried.clone() {
            let input = self.declare(carried, StorageClass::Input, Some(CORNERS));
            let value = self.load_at(input, corner);
            if let Carried::Destination(_) = carried {
                self.store_destination(value);
            } else {
                let output = self.declare(carried, StorageClass::Output, None);
                self.builder.store(output, value);
            }
        }
    }

    fn store_destination(&mut self, words: Value) {
        for (_, channel, built_in) in
            DESTINATIONS.into_iter().filter(|(export, ..)| self.state.misc_exports.contains(export))
        {
            let word = self.builder.extract(words, channel);
            let index = self.builder.bitcast(Type::I32, word);
            store_built_in(&mut self.builder, &mut self.interface, built_in, index);
        }
    }
}

/// The number at the fourth corner of a rectangle. One that does not change along an edge keeps its bits.
fn opposite(builder: &mut Builder, at_angle: Value, [next, last]: [Value; 2]) -> Value {
    let [angle_bits, next_bits, last_bits] = [at_angle, next, last].map(|number| builder.bitcast(Type::U32, number));
    let change = builder.binary(Op::FSub, last, at_angle);
    let sum = builder.binary(Op::FAdd, next, change);
    let is_as_next = builder.compare(Op::IEqual, last_bits, angle_bits);
    let is_as_last = builder.compare(Op::IEqual, next_bits, angle_bits);
    let other = builder.select(is_as_last, last, sum);
    builder.select(is_as_next, next, other)
}

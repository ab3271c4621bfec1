//! Loads and stores the host's variables in place of a ring. Each location is a vector of four integers, which no
//! device changes on its way from one stage to the next.

use relume_ir::spirv::{BuiltIn, Decoration as Kind, StorageClass};
use relume_ir::{Builder, Decoration, Op, PrivateOp, Result, Type, Value};
use relume_lift::control::only_if;
use relume_lift::stage::{Interface, Varying};
use rustc_hash::FxHashMap;

use super::columns::{Column, Home, Port, Resolved, Vertex, Word};
use crate::api::{Spacing, State};
use crate::link::Ring;
use crate::private::{Private, slot};
use crate::words::Words;

pub struct Variables<'a> {
    state: &'a State,
    interface: &'a mut Interface,
    declared: FxHashMap<(Port, u32), Value>,
}

/// The control point of a hull shader's invocation.
pub fn own_point(builder: &mut Builder) -> Value {
    Private::BuiltIn.emit(builder, Type::U32, &[], &[BuiltIn::InvocationId as u32, 0])
}

/// The sum of the registers in the address of an access.
pub fn address_of(builder: &mut Builder, op: Value, ring: Ring) -> Value {
    let ids = builder.values.copy_ids(op);
    if ring == Ring::DataShare { ids[slot::OFFSET] } else { builder.add(ids[slot::OFFSET], ids[slot::SCALAR_OFFSET]) }
}

impl<'a> Variables<'a> {
    pub fn new(state: &'a State, interface: &'a mut Interface) -> Self {
        Self { state, interface, declared: FxHashMap::default() }
    }

    /// Replaces a load or a store.
    pub fn access(&mut self, builder: &mut Builder, op: Value, resolved: &Resolved) -> Result<Option<Value>> {
        let ids = builder.values.copy_ids(op);
        let address = address_of(builder, op, resolved.access.ring);
        if !resolved.access.writes {
            // Every index is kept in range, so lanes that are not active may load too.
            let words: Vec<_> = resolved.words.iter().map(|word| self.load(builder, address, word)).collect();
            return Ok(Some(builder.vector(&words)));
        }
        only_if(builder, ids[slot::EXEC], Type::VOID, |builder| {
            for (word, &data) in resolved.words.iter().zip(&ids[slot::DATA..]) {
                self.store(builder, address, word, data)?;
            }
            Ok(None)
        })
    }

    /// Copies one location of a control point from the inputs to the outputs.
    pub fn pass_on(&mut self, builder: &mut Builder, points: u32, location: u32, point: Value) {
        let [input, output] = [StorageClass::Input, StorageClass::Output].map(|class| {
            let variable = self.variable(builder, Port::PerVertex(class, points), location);
            builder.access_chain(variable, &[point])
        });
        let vector = builder.load(input);
        builder.store(output, vector);
    }

    fn load(&mut self, builder: &mut Builder, address: Value, word: &Word) -> Value {
        let mut result = None;
        for &(column, vertex) in &word.choices {
            let index = vertex_index(builder, address, word, column, vertex);
            let loaded = match self.pointer(builder, column, index) {
                Some(pointer) => builder.load(pointer),
                None => builder.u32(0),
            };
            let loaded = builder.bitcast(Type::U32, loaded);
            result = Some(match result {
                Some(other) => {
                    let is_here = lies_at(builder, address, word, column, index);
                    builder.choose(is_here, loaded, other)
                }
                None => loaded,
            });
        }
        result.unwrap_or_else(|| builder.u32(0))
    }

    fn store(&mut self, builder: &mut Builder, address: Value, word: &Word, data: Value) -> Result<()> {
        let is_sure = word.is_exact && word.choices.len() == 1;
        for &(column, vertex) in word.choices.iter().filter(|(column, _)| column.home != Home::Nowhere) {
            // A host takes no other index than the invocation's own, even where that is known.
            let vertex = if matches!(column.port(), Some(Port::PerVertex(..))) { Vertex::Own } else { vertex };
            let index = vertex_index(builder, address, word, column, vertex);
            let is_here = if is_sure { builder.bool(true) } else { lies_at(builder, address, word, column, index) };
            only_if(builder, is_here, Type::VOID, |builder| {
                let data = if let Home::Level(..) = column.home { self.level(builder, data) } else { data };
                if let Some(pointer) = self.pointer(builder, column, index) {
                    builder.store(pointer, data);
                }
                Ok(None)
            })?;
        }
        Ok(())
    }

    /// The level for the host's tessellator, which lacks the spacing in powers of two.
    fn level(&self, builder: &mut Builder, factor: Value) -> Value {
        const FRACTION_BITS: u32 = (1 << 23) - 1;
        let number = builder.bitcast(Type::F32, factor);
        if self.state.spacing != Spacing::PowerOfTwo {
            return number;
        }
        let raised = builder.add(factor, FRACTION_BITS);
        let power = builder.and(raised, !FRACTION_BITS);
        let is_divided = builder.compare(Op::FOrdGreaterThan, number, 1.0);
        let rounded = builder.bitcast(Type::F32, power);
        builder.choose(is_divided, rounded, number)
    }

    fn pointer(&mut self, builder: &mut Builder, column: Column, vertex: Value) -> Option<Value> {
        match column.home {
            Home::Varying { port, word } => {
                let variable = self.variable(builder, port, word / 4);
                let component = builder.u32(word % 4);
                let is_array = matches!(port, Port::PerVertex(..));
                let indices: &[Value] = if is_array { &[vertex, component] } else { &[component] };
                Some(builder.access_chain(variable, indices))
            }
            Home::Level(built_in, index) => {
                let variable = self.interface.built_in(builder, built_in, StorageClass::Output);
                if !builder.is_decorated(variable, Kind::Patch) {
                    builder.decorate(variable, Decoration::flag(Kind::Patch));
                }
                let index = builder.u32(index);
                Some(builder.access_chain(variable, &[index]))
            }
            Home::Nowhere => None,
        }
    }

    fn variable(&mut self, builder: &mut Builder, port: Port, location: u32) -> Value {
        *self.declared.entry((port, location)).or_insert_with(|| {
            let (class, vertices, kind) = match port {
                Port::PerVertex(class, vertices) => (class, Some(vertices), "vertex"),
                Port::PerPatch(class) => (class, None, "patch"),
                Port::Own => (StorageClass::Output, None, "vertex"),
            };
            let direction = if class == StorageClass::Input { "in" } else { "out" };
            let varying = Varying { vertices, ..Varying::new(class, location, builder.types.vector(Type::U32, 4)) };
            let variable = varying.declare(builder, &format!("{kind}_{direction}{location}"));
            if let Port::PerPatch(_) = port {
                builder.decorate(variable, Decoration::flag(Kind::Patch));
            }
            variable
        })
    }
}

/// How far a word lies behind the start of a column. The words of one access mostly share this.
fn distance(builder: &mut Builder, address: Value, word: &Word, column: Column) -> Value {
    builder.add(address, word.offset.wrapping_sub(column.start))
}

fn vertex_index(builder: &mut Builder, address: Value, word: &Word, column: Column, vertex: Vertex) -> Value {
    match vertex {
        Vertex::Own => own_point(builder),
        Vertex::Fixed(vertex) => builder.u32(vertex),
        Vertex::Any => {
            let distance = distance(builder, address, word, column);
            let vertex = builder.binary(Op::UDiv, distance, column.stride);
            builder.binary(Op::UMin, vertex, column.vertices - 1)
        }
    }
}

/// Whether a word is that of a column in one vertex.
fn lies_at(builder: &mut Builder, address: Value, word: &Word, column: Column, vertex: Value) -> Value {
    let distance = distance(builder, address, word, column);
    let start_of_vertex = builder.binary(Op::IMul, vertex, column.stride);
    builder.compare(Op::IEqual, distance, start_of_vertex)
}

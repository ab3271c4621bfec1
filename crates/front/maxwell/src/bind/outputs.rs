//! Writing attributes and render targets.
//!
//! Stores go to variables of the function, which become SSA values, and each output is written whole when a vertex is
//! complete. Only a control shader writes at once, since the other threads of its patch read the outputs.

use std::collections::BTreeMap;

use relume_ir::spirv::BuiltIn;
use relume_ir::{Block, Builder, Error, Function, Module, Op, Result, Type, Value, ValueList};
use relume_lift::memory::pointee;
use relume_lift::stage::StripAction;
use rustc_hash::FxHashMap;

use super::Binder;
use super::feedback::CapturedOutput;
use super::inputs::default_of;
use super::interface::{Side, Varying};
use crate::api::{IntegerLocation, Stage};
use crate::header::Header;
use crate::request::Request;

pub(super) const STREAM_COUNT: u32 = 4;

/// The words of a vertex that is complete, by their addresses.
pub(super) struct Vertex(BTreeMap<u32, Value>);

impl Vertex {
    pub fn has(&self, address: u32) -> bool {
        self.0.contains_key(&address)
    }

    /// A word, as an `f32`.
    pub fn get(&self, module: &mut Module, address: u32) -> Value {
        self.0.get(&address).copied().unwrap_or_else(|| module.f32(default_of(address)))
    }

    pub fn set(&mut self, address: u32, word: Value) {
        self.0.insert(address, word);
    }

    /// Fills an output with as many of the words as it has components.
    fn store(&self, builder: &mut Builder, pointer: Value, addresses: impl Iterator<Item = u32>) {
        let (_, ty) = pointee(builder, pointer);
        let count = builder.part_count(ty);
        let component = builder.types.part(ty, 0).unwrap_or(ty);
        let mut words = ValueList::new();
        for address in addresses.take(count.unwrap_or(1) as usize) {
            let word = self.get(builder, address);
            words.push(builder.bitcast(component, word));
        }
        let value = if count.is_some() { builder.emit(Op::CompositeConstruct, ty, &words) } else { words[0] };
        builder.store(pointer, value);
    }
}

#[derive(Default)]
pub(super) struct Outputs {
    /// The variable that holds each attribute until the vertex is complete, by address.
    pub pending: BTreeMap<u32, Value>,
    /// The variable that holds each attribute which vertex program A gives to B, by address.
    pub handed_over: BTreeMap<u32, Value>,
    pub captured: Vec<CapturedOutput>,
    /// The address of each load of a patch output.
    patch_loads: FxHashMap<Value, u32>,
}

impl Outputs {
    pub fn note_patch_load(&mut self, value: Value, address: u32) {
        self.patch_loads.insert(value, address);
    }
}

impl Binder<'_, '_> {
    /// Declares the generic outputs of the header even if nothing writes them, since the next stage may read them.
    pub(super) fn declare_outputs(&mut self, module: &mut Module, function: &mut Function) -> Result<()> {
        match self.shader.state.stage {
            Stage::Compute => Ok(()),
            Stage::Fragment => self.declare_fragment_outputs(module),
            _ => {
                self.declare_vertex_outputs(&mut Builder::new(module, function, Block::ENTRY));
                self.declare_feedback(module)
            }
        }
    }

    fn declare_fragment_outputs(&mut self, module: &mut Module) -> Result<()> {
        if self.shader.state.per_sample {
            // Having this input makes the shader run for each sample.
            self.variable(module, Side::INPUT, Varying::BuiltIn(BuiltIn::SampleId));
        }
        let header = &self.shader.program.header;
        for target in (0..Header::TARGET_COUNT).filter(|&target| header.target_mask(target) != 0) {
            self.declare_target(module, target)?;
        }
        Ok(())
    }

    fn declare_vertex_outputs(&mut self, builder: &mut Builder) {
        for address in self.addresses_in_use(Side::OUTPUT).collect::<Vec<_>>() {
            let Ok((varying, _)) = self.varying_at(Side::OUTPUT, address) else { continue };
            let is_array = matches!(varying, Varying::Location(_) | Varying::BuiltIn(BuiltIn::ClipDistance));
            if !is_array && self.interface.access_count(Side::OUTPUT, address) == 0 {
                continue;
            }
            self.variable(builder, Side::OUTPUT, varying);
            if self.shader.state.stage != Stage::TessControl {
                let initial = builder.f32(default_of(address));
                self.outputs.pending.insert(address, builder.add_local(Type::F32, Some(initial)));
            }
        }
        self.declare_handed_over(builder);
    }

    /// What the shader has stored to an attribute of the current vertex.
    pub(super) fn stored_word(&mut self, builder: &mut Builder, address: u32) -> Value {
        match self.outputs.pending.get(&address) {
            Some(&variable) => builder.load(variable),
            None => builder.f32(default_of(address)),
        }
    }

    pub(super) fn store_attribute(
        &mut self,
        builder: &mut Builder,
        is_patch: bool,
        address: Value,
        value: Value,
    ) -> Result<()> {
        let side = Side { is_patch, is_output: true };
        for candidate in self.candidates(builder, side, address) {
            let (varying, component) = self.varying_at(side, candidate)?;
            let (condition, value) = if !builder.values.is_constant(address) {
                let aligned = builder.binary_with(Op::BitwiseAnd, address, !3);
                (Some(builder.compare_with(Op::IEqual, aligned, candidate.into())), value)
            } else if is_patch {
                self.without_write_back(builder, candidate, value)
            } else {
                (None, value)
            };
            let end = condition.map(|condition| builder.begin_if(condition));
            let pointer = match self.outputs.pending.get(&candidate) {
                Some(&variable) => variable,
                None => {
                    let vertex =
                        if is_patch { builder.u32(0) } else { self.built_in(builder, BuiltIn::InvocationId, 0) };
                    self.interface.own_vertex = Some(vertex);
                    self.pointer(builder, side, varying, vertex, Some(component))
                }
            };
            builder.store(pointer, value);
            if let Some(end) = end {
                builder.end_if(end);
            }
        }
        Ok(())
    }

    /// Compilers index the outputs of a patch by having each thread load all, change one, and store all. The stores
    /// of what was just loaded would race with the thread that changes it, so they get a condition.
    fn without_write_back(&self, builder: &mut Builder, address: u32, value: Value) -> (Option<Value>, Value) {
        let is_only_store = self.interface.access_count(Side { is_patch: true, is_output: true }, address) == 1
            && !self.interface.has_indexed_stores;
        if !is_only_store {
            return (None, value);
        }
        let Some([condition, a, b]) = builder.values.operands_of(builder.values.uncast(value), Op::Select) else {
            return (None, value);
        };
        let is_loaded = |arm| self.outputs.patch_loads.get(&builder.values.uncast(arm)) == Some(&address);
        match (is_loaded(a), is_loaded(b)) {
            (false, true) => (Some(condition), builder.bitcast(Type::F32, a)),
            (true, false) => (Some(builder.unary(Op::LogicalNot, condition)), builder.bitcast(Type::F32, b)),
            _ => (None, value),
        }
    }

    /// Writes each output whole, from the attributes that were stored.
    pub(super) fn flush(&mut self, builder: &mut Builder) -> Result<()> {
        let stored = self.outputs.pending.iter().map(|(&address, &variable)| (address, builder.load(variable)));
        let mut vertex = Vertex(stored.collect());
        // What is captured is the guest's own.
        for CapturedOutput { variable, addresses } in &self.outputs.captured {
            vertex.store(builder, *variable, addresses.iter().copied());
        }
        self.finish_vertex(builder, &mut vertex);

        let mut last_start = None;
        let no_vertex = builder.u32(0);
        for address in self.outputs.pending.keys().copied().collect::<Vec<_>>() {
            let (varying, component) = self.varying_at(Side::OUTPUT, address)?;
            let start = address - 4 * component;
            if last_start == Some(start) {
                continue;
            }
            last_start = Some(start);
            let pointer = self.pointer(builder, Side::OUTPUT, varying, no_vertex, None);
            vertex.store(builder, pointer, (start..).step_by(4));
        }
        Ok(())
    }

    /// Emits a vertex or ends a strip.
    pub(super) fn end_vertex(&mut self, builder: &mut Builder, action: StripAction, stream: Value) -> Result<()> {
        let number = builder.values.bits(stream).ok_or_else(|| Error::unsupported("the stream is not a constant"))?;
        let stream = match number as u32 % STREAM_COUNT {
            0 => None,
            number => Some(number),
        };
        action.emit(builder, stream, self.shader.target)
    }

    pub(super) fn store_fragment(&mut self, builder: &mut Builder, request: Request, words: &[Value]) {
        let (varying, scalar, component) = match request {
            Request::StoreTarget(target) => (
                Varying::Location(target),
                IntegerLocation::scalar_at(&self.shader.state.integer_targets, target),
                None,
            ),
            Request::StoreDepth => (Varying::BuiltIn(BuiltIn::FragDepth), Type::F32, None),
            _ => (Varying::BuiltIn(BuiltIn::SampleMask), Type::I32, Some(0)),
        };
        let components: ValueList = words.iter().map(|&word| builder.bitcast(scalar, word)).collect();
        let value = builder.vector(&components);
        let no_vertex = builder.u32(0);
        let pointer = self.pointer(builder, Side::OUTPUT, varying, no_vertex, component);
        builder.store(pointer, value);
    }
}

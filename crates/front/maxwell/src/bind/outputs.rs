//! Writing attributes, render targets and transform feedback.
//!
//! Stores go to variables of the function, which become SSA values, and each output is written whole when a vertex is
//! complete. Only a control shader writes at once, since the other threads of its patch read the outputs.

use std::collections::BTreeMap;

use relume_ir::spirv::{BuiltIn, StorageClass};
use relume_ir::{Block, Builder, Error, ErrorKind, Function, Module, Op, Result, Type, Value, ValueList};
use relume_lift::memory::pointee;
use relume_lift::stage::{self, Capture, StripAction};
use relume_target::Feature;
use rustc_hash::FxHashMap;

use super::Binder;
use super::inputs::default_of;
use super::interface::{Side, Varying, component_type};
use crate::api::{FeedbackBuffer, Stage};
use crate::header::Header;
use crate::header::attribute::{GENERIC_SLOTS, location_of, slot_of};
use crate::request::Request;

const STREAM_COUNT: u32 = 4;
const FEEDBACK_BUFFER_COUNT: u32 = 4;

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
    /// The outputs that exist only to be captured, with the addresses of their components.
    captures: Vec<(Value, Vec<u32>)>,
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
        let stage = self.shader.state.stage;
        if stage == Stage::Fragment && self.shader.state.per_sample {
            // Having this input makes the shader run for each sample.
            self.variable(module, Side::INPUT, Varying::BuiltIn(BuiltIn::SampleId));
        }
        if stage == Stage::Fragment {
            let header = &self.shader.program.header;
            for target in (0..Header::TARGET_COUNT).filter(|&target| header.target_mask(target) != 0) {
                self.declare_target(module, target)?;
            }
        }
        if matches!(stage, Stage::Fragment | Stage::Compute) {
            return Ok(());
        }
        let mut builder = Builder::new(module, function, Block::ENTRY);
        for address in self.addresses_in_use(Side::OUTPUT).collect::<Vec<_>>() {
            let Ok((varying, _)) = self.varying_at(Side::OUTPUT, address) else { continue };
            let is_array = matches!(varying, Varying::Location(_) | Varying::BuiltIn(BuiltIn::ClipDistance));
            if is_array || self.interface.access_count(Side::OUTPUT, address) > 0 {
                self.variable(&mut builder, Side::OUTPUT, varying);
                if stage != Stage::TessControl {
                    let initial = builder.f32(default_of(address));
                    self.outputs.pending.insert(address, builder.add_local(Type::F32, Some(initial)));
                }
            }
        }
        self.declare_handed_over(&mut builder);
        self.declare_feedback(module)
    }

    fn declare_feedback(&mut self, module: &mut Module) -> Result<()> {
        let buffers = &self.shader.state.transform_feedback;
        if buffers.is_empty() {
            return Ok(());
        }
        let taken: Vec<u32> =
            self.addresses_in_use(Side::OUTPUT).filter_map(slot_of).map(|(slot, _)| location_of(slot)).collect();
        let mut free: Vec<u32> = (0..GENERIC_SLOTS).rev().filter(|location| !taken.contains(location)).collect();
        for buffer in buffers {
            self.declare_captures(module, buffer, &mut free)?;
        }
        Ok(())
    }

    /// Each run of up to four captured words gets an output of its own, at a location that the shader leaves free.
    fn declare_captures(&mut self, module: &mut Module, buffer: &FeedbackBuffer, free: &mut Vec<u32>) -> Result<()> {
        let stage = self.shader.state.stage;
        self.shader.target.require(Feature::TransformFeedback, "`transform_feedback`")?;
        let refuse = |cause: &str| Error::new(ErrorKind::Guest, format!("`transform_feedback`: {cause}"));
        let streams = if stage == Stage::Geometry { STREAM_COUNT } else { 1 };
        if stage == Stage::TessControl || buffer.buffer >= FEEDBACK_BUFFER_COUNT || buffer.stream >= streams {
            return Err(refuse("the stage has no such buffer or stream"));
        } else if !buffer.stride.is_multiple_of(4) || buffer.attributes.len() > buffer.stride as usize / 4 {
            return Err(refuse("the stride is not a whole number of words that holds the attributes"));
        }

        let mut offset = 0;
        // Attribute 0 stands for a word that is skipped.
        for run in buffer.attributes.chunk_by(|&a, &b| (a == 0) == (b == 0)).flat_map(|run| run.chunks(4)) {
            if run[0] != 0 {
                let location = free.pop().ok_or_else(|| refuse("the shader leaves too few locations free"))?;
                let ty = module.types.vector(Type::F32, run.len() as u32);
                let name = format!("feedback_{}_{offset}", buffer.buffer);
                let variable = stage::Varying::new(StorageClass::Output, location, ty).declare(module, &name);
                self.interface.stage.capture(
                    module,
                    variable,
                    Capture { buffer: buffer.buffer, stride: buffer.stride, offset },
                );
                stage::assign_stream(module, variable, buffer.stream, self.shader.target)?;
                self.outputs.captures.push((variable, run.iter().map(|&word| 4 * u32::from(word)).collect()));
            }
            offset += 4 * run.len() as u32;
        }
        Ok(())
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
        for (variable, addresses) in &self.outputs.captures {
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
            Request::StoreTarget(target) => {
                (Varying::Location(target), component_type(&self.shader.state.integer_targets, target), None)
            }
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

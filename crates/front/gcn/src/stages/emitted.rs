//! What a geometry shader writes and emits.
//!
//! A store need not come before its emit. So the invocation keeps its part of the ring to itself, counts the emits,
//! notes the cuts, and replays them at its end. Where all addresses are known and nothing is emitted in a loop, the
//! ring is single variables and the replay is straight code, and the optimizer leaves nothing of either.

use relume_ir::analysis::{Flow, Loops};
use relume_ir::spirv::{ExecutionMode, StorageClass};
use relume_ir::{Builder, Edge, Error, Function, Module, Op, PrivateOp, Result, Terminator, Type, Value, Values};
use relume_lift::control::only_if;
use relume_lift::memory::{Contents, add_local_array};
use relume_lift::stage::{Capture, Interface, StripAction, Varying, assign_stream};
use relume_lift::trace::Tracer;
use relume_target::{Feature, Recorder};
use rustc_hash::FxHashMap;

use super::copy::{CopyMap, MAX_WORDS};
use super::survey::{RingAccess, Survey, unresolved};
use super::variables::address_of;
use crate::api::{OutputPrimitive, State};
use crate::bind::leaves;
use crate::link::{Link, Ring};
use crate::outputs::Outputs;
use crate::private::slot;
use crate::shader::{Shader, WAVE_SIZE};

const STREAMS: usize = 4;
/// The most vertices that are replayed by straight code.
const MAX_STRAIGHT_VERTICES: u32 = 64;

/// The invocation's part of the ring.
enum Storage {
    /// A variable for each word that is used.
    Words(FxHashMap<u32, Value>),
    Array {
        variable: Value,
        length: u32,
    },
}

/// A stream that the host gets.
struct Stream {
    /// The most vertices that the shader can emit on it.
    limit: u32,
    /// The variable that counts them.
    count: Value,
    /// An array with a bit for each vertex that starts a new strip, if the shader cuts any.
    cuts: Option<Value>,
    /// The outputs that transform feedback captures, with four dwords each.
    captured: Vec<Value>,
}

pub struct Emitted<'a> {
    shader: Shader<'a>,
    copy: &'a CopyMap,
    /// Each access, with the word at which its V# starts.
    accesses: FxHashMap<Value, (&'a RingAccess, u32)>,
    storage: Storage,
    streams: [Option<Stream>; STREAMS],
}

/// The word at which a stream starts.
fn stream_start(state: &State, vertices: u32, stream: usize) -> u32 {
    vertices * state.gs_vertex_dwords[..stream].iter().sum::<u32>()
}

fn is_captured(state: &State, stream: usize) -> bool {
    state.captured_streams >> stream & 1 == 1
}

impl<'a> Emitted<'a> {
    pub fn new(
        shader: Shader<'a>,
        copy: &'a CopyMap,
        survey: &'a Survey,
        guest: &mut Recorder,
        module: &mut Module,
        function: &mut Function,
    ) -> Result<Self> {
        let state = shader.state;
        let starts = descriptor_starts(state, copy, survey, guest, module, function)?;
        let accesses =
            survey.to(Ring::Emitted).zip(starts).map(|(access, start)| (access.op, (access, start))).collect();
        let messages = Messages::count(&module.values, function);
        let builder = &mut Builder::new(module, function, relume_ir::Block::ENTRY);

        let mut length = copy.words().max().map_or(0, |last| last + copy.vertices);
        let streams: [Option<Stream>; STREAMS] = std::array::from_fn(|stream| {
            if is_captured(state, stream) {
                length = length.max(stream_start(state, copy.vertices, stream + 1));
            } else if stream > 0 {
                return None;
            }
            let limit = messages.emits[stream].min(copy.vertices);
            let has_cuts = messages.has_cuts[stream] && state.output_primitive != OutputPrimitive::Points;
            let mut cuts = None;
            if has_cuts {
                cuts = Some(add_local_array(builder, "cuts", Type::U32, limit / 32 + 1, Contents::Zeros));
            }
            let zero = builder.u32(0);
            Some(Stream { limit, count: builder.add_local(Type::U32, Some(zero)), cuts, captured: Vec::new() })
        });
        if length > MAX_WORDS {
            return Err(Error::limit(format!("a geometry shader writes at most {MAX_WORDS} words")));
        }

        let is_known = survey.to(Ring::Emitted).flat_map(RingAccess::addresses).all(|(_, address)| address.is_exact());
        let is_short = streams.iter().flatten().all(|stream| stream.limit <= MAX_STRAIGHT_VERTICES);
        let storage = if is_known && is_short {
            Storage::Words(FxHashMap::default())
        } else {
            let length = length.max(1);
            Storage::Array {
                variable: add_local_array(builder, "ring", Type::U32, length, Contents::Undefined),
                length,
            }
        };
        Ok(Self { shader, copy, accesses, storage, streams })
    }

    /// Whether an operation is one for [`record`](Self::record).
    pub fn takes(&self, values: &Values, op: Value) -> bool {
        self.accesses.contains_key(&op) || matches!(Link::of(values, op), Some(Link::Emit | Link::Cut))
    }

    /// Replaces a store, an emit or a cut.
    pub fn record(&mut self, builder: &mut Builder, op: Value) -> Result<Option<Value>> {
        let exec = builder.values.ids(op)[slot::EXEC];
        only_if(builder, exec, Type::VOID, |builder| {
            if let Some(&(access, start)) = self.accesses.get(&op) {
                self.store(builder, access, start)?;
            } else if let Some(stream) = &self.streams[builder.values.literals(op)[1] as usize] {
                if Link::Emit.matches(&builder.values, op) { stream.emit(builder) } else { stream.cut(builder) }
            }
            Ok(None)
        })
    }

    fn store(&mut self, builder: &mut Builder, access: &RingAccess, start: u32) -> Result<()> {
        let data = builder.values.copy_ids(access.op);
        let Some(&(_, reach)) = access.lanes.first() else { return Ok(()) };
        let first = match reach.known() {
            Some(bytes) => builder.u32(bytes),
            None => address_of(builder, access.op, Ring::Emitted),
        };
        for (&offset, &word) in access.offsets.iter().zip(&data[slot::DATA..]) {
            let bytes = builder.add(first, offset);
            let within = builder.shr(bytes, 2);
            let index = builder.add(within, start);
            let is_inside = builder.compare(Op::ULessThan, index, self.storage.length());
            only_if(builder, is_inside, Type::VOID, |builder| {
                let pointer = self.storage.pointer(builder, index);
                builder.store(pointer, word);
                Ok(None)
            })?;
        }
        Ok(())
    }

    /// Adds the code that hands the vertices to the host, where the shader ends.
    pub fn replay(
        mut self,
        interface: &mut Interface,
        outputs: &mut Outputs,
        module: &mut Module,
        function: &mut Function,
    ) -> Result<()> {
        let end = function.add_block();
        for block in function.blocks.values_mut().filter(|block| matches!(block.terminator, Terminator::Return(_))) {
            block.terminator = Terminator::Jump(end.into());
        }
        let builder = &mut Builder::new(module, function, end);
        let mut total = 0;
        for number in 0..STREAMS {
            let Some(mut stream) = self.streams[number].take() else { continue };
            total += stream.limit;
            let count = builder.load(stream.count);
            let limit = stream.limit;
            let is_straight = matches!(self.storage, Storage::Words(_));
            let mut replay = |builder: &mut Builder, vertex: Value| {
                self.replay_vertex(builder, interface, outputs, (number, &mut stream), vertex)
            };
            if is_straight {
                for vertex in 0..limit {
                    let vertex = builder.u32(vertex);
                    let is_emitted = builder.compare(Op::ULessThan, vertex, count);
                    only_if(builder, is_emitted, Type::VOID, |builder| replay(builder, vertex).map(|()| None))?;
                    builder.check_size()?;
                }
            } else {
                repeat(builder, count, replay)?;
            }
        }
        builder.terminate(Terminator::Return(None));
        module.entry_points[0].add_mode(ExecutionMode::OutputVertices, &[total.max(1)]);
        Ok(())
    }

    fn replay_vertex(
        &mut self,
        builder: &mut Builder,
        interface: &mut Interface,
        outputs: &mut Outputs,
        (number, stream): (usize, &mut Stream),
        vertex: Value,
    ) -> Result<()> {
        let shader = self.shader;
        let host_stream = if shader.state.captured_streams > 1 { Some(number as u32) } else { None };
        if let Some(cuts) = stream.cuts {
            let pointer = stream.word_of_cuts(builder, cuts, vertex);
            let word = builder.load(pointer);
            let position = builder.and(vertex, 31);
            let bit = builder.bit_field(word, position, 1, false);
            let starts_strip = builder.compare(Op::INotEqual, bit, 0);
            only_if(builder, starts_strip, Type::VOID, |builder| {
                StripAction::Cut.emit(builder, host_stream, shader.target).map(|()| None)
            })?;
        }
        let storage = &mut self.storage;
        let mut load = |builder: &mut Builder, first: u32| {
            let index = builder.add(vertex, first);
            let pointer = storage.pointer(builder, index);
            builder.load(pointer)
        };
        if number == 0 {
            for (target, channels) in self.copy.exports(builder, &mut load) {
                outputs.export_vertex(builder, shader, interface, target, channels)?;
            }
        }
        if is_captured(shader.state, number) {
            if stream.captured.is_empty() {
                stream.captured = declare_captured(builder, shader, self.copy, interface, number)?;
            }
            let start = stream_start(shader.state, self.copy.vertices, number);
            let dwords = Vec::from_iter(0..shader.state.gs_vertex_dwords[number]);
            for (&output, dwords) in stream.captured.iter().zip(dwords.chunks(4)) {
                let words: Vec<_> =
                    dwords.iter().map(|dword| load(builder, start + dword * self.copy.vertices)).collect();
                let vector = builder.vector(&words);
                builder.store(output, vector);
            }
        }
        StripAction::Emit.emit(builder, host_stream, shader.target)
    }
}

impl Storage {
    fn length(&self) -> u32 {
        match *self {
            Self::Words(_) => MAX_WORDS,
            Self::Array { length, .. } => length,
        }
    }

    fn pointer(&mut self, builder: &mut Builder, index: Value) -> Value {
        match self {
            Self::Words(words) => {
                let index = builder.values.bits(index).expect("single words are chosen only for known addresses");
                let zero = builder.u32(0);
                *words.entry(index as u32).or_insert_with(|| builder.add_local(Type::U32, Some(zero)))
            }
            Self::Array { variable, .. } => builder.access_chain(*variable, &[index]),
        }
    }
}

impl Stream {
    /// The hardware drops the vertices that the ring has no room for.
    fn emit(&self, builder: &mut Builder) {
        let count = builder.load(self.count);
        let next = builder.add(count, 1);
        let kept = builder.binary(Op::UMin, next, self.limit);
        builder.store(self.count, kept);
    }

    fn cut(&self, builder: &mut Builder) {
        let Some(cuts) = self.cuts else { return };
        let count = builder.load(self.count);
        let pointer = self.word_of_cuts(builder, cuts, count);
        let old = builder.load(pointer);
        let position = builder.and(count, 31);
        let bit = builder.shl(1, position);
        let new = builder.or(old, bit);
        builder.store(pointer, new);
    }

    fn word_of_cuts(&self, builder: &mut Builder, cuts: Value, vertex: Value) -> Value {
        let index = if self.limit < 32 { builder.u32(0) } else { builder.shr(vertex, 5) };
        builder.access_chain(cuts, &[index])
    }
}

/// What the messages of a shader can do on each stream.
#[derive(Default)]
struct Messages {
    /// The most emits. One in a loop makes it `u32::MAX`.
    emits: [u32; STREAMS],
    has_cuts: [bool; STREAMS],
}

impl Messages {
    fn count(values: &Values, function: &Function) -> Self {
        let flow = Flow::of(function);
        let loops = Loops::of(&flow);
        let mut messages = Self::default();
        for &block in flow.cfg.order() {
            let times = if loops.depth(block) > 0 || !loops.is_reducible() { u32::MAX } else { 1 };
            for &inst in &function[block].insts {
                if let Some(&[stream]) = Link::Emit.literals(values, inst) {
                    let emits = &mut messages.emits[stream as usize];
                    *emits = emits.saturating_add(times);
                } else if let Some(&[stream]) = Link::Cut.literals(values, inst) {
                    messages.has_cuts[stream as usize] = true;
                }
            }
        }
        messages
    }
}

/// For each store, the word at which its V# starts. With several streams each may have a V# of its own.
fn descriptor_starts(
    state: &State,
    copy: &CopyMap,
    survey: &Survey,
    guest: &mut Recorder,
    module: &Module,
    function: &Function,
) -> Result<Vec<u32>> {
    if let Some(load) = survey.to(Ring::Emitted).find(|access| !access.writes) {
        return Err(load.blame(unresolved(Ring::Emitted, "the shader reads it")));
    }
    let low_word = |access: &RingAccess| module.values.ids(access.op)[slot::BUFFER.start];
    let stores = survey.to(Ring::Emitted);
    let streams = Vec::from_iter((0..STREAMS).filter(|&stream| state.gs_vertex_dwords[stream] > 0));

    let first_word = stores.clone().next().map(low_word);
    if stores.clone().all(|access| Some(low_word(access)) == first_word) {
        return Ok(stores.map(|_| 0).collect());
    }

    let tracer = Tracer::new(module, function, leaves);
    let mut bases = Vec::new();
    for access in stores.clone() {
        let origin = tracer.origin(module, low_word(access));
        let origin = origin.ok_or_else(|| access.blame(unresolved(Ring::Emitted, "the base of its V# is computed")))?;
        bases.push(guest.read(&origin, u32::MAX).map_err(|error| access.blame(error))?);
    }
    // The ring may cross a multiple of 4 GiB.
    let lowest = bases.iter().copied().min_by_key(|base| base.wrapping_sub(bases[0]) as i32).unwrap_or(0);
    let start_of = |(access, base): (&RingAccess, u32)| {
        let distance = base.wrapping_sub(lowest);
        let start = distance / (4 * WAVE_SIZE);
        let is_of_stream = streams.iter().any(|&stream| stream_start(state, copy.vertices, stream) == start);
        if distance == 0 || (is_of_stream && distance % (4 * WAVE_SIZE) == 0) {
            return Ok(start);
        }
        Err(access.blame(unresolved(Ring::Emitted, "its V# starts at no stream of gs_vertex_dwords")))
    };
    stores.zip(bases.iter().copied()).map(start_of).collect()
}

/// Declares the outputs of a captured stream, at locations that no parameter and no other stream has.
fn declare_captured(
    builder: &mut Builder,
    shader: Shader,
    copy: &CopyMap,
    interface: &mut Interface,
    stream: usize,
) -> Result<Vec<Value>> {
    let state = shader.state;
    shader.target.require(Feature::TransformFeedback, "capturing a stream")?;
    let earlier = (0..stream).filter(|&earlier| is_captured(state, earlier));
    let first_location = copy.parameters() + earlier.map(|it| state.gs_vertex_dwords[it].div_ceil(4)).sum::<u32>();
    let dwords = state.gs_vertex_dwords[stream];
    let mut captured = Vec::new();
    for row in 0..dwords.div_ceil(4) {
        let ty = builder.types.vector(Type::U32, (dwords - 4 * row).min(4));
        let output = Varying::new(StorageClass::Output, first_location + row, ty)
            .declare(builder, &format!("stream{stream}_{row}"));
        assign_stream(builder, output, stream as u32, shader.target)?;
        interface.capture(builder, output, Capture { buffer: stream as u32, stride: 4 * dwords, offset: 16 * row });
        captured.push(output);
    }
    Ok(captured)
}

/// Builds a loop that runs `body` for each number below `count`.
fn repeat(builder: &mut Builder, count: Value, mut body: impl FnMut(&mut Builder, Value) -> Result<()>) -> Result<()> {
    let [header, inside, behind] = [(); 3].map(|()| builder.add_block());
    let zero = builder.u32(0);
    builder.jump(Edge::with(header, &[zero]));
    builder.block = header;
    let number = builder.add_parameter(header, Type::U32);
    let goes_on = builder.compare(Op::ULessThan, number, count);
    builder.branch(goes_on, inside, behind);
    builder.block = inside;
    body(builder, number)?;
    let next = builder.add(number, 1);
    builder.jump(Edge::with(header, &[next]));
    builder.block = behind;
    Ok(())
}

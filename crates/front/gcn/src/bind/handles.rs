//! Tracing the descriptors and pointers of all memory operations back to the guest's state.

use indexmap::IndexSet;
use relume_ir::analysis::Table;
use relume_ir::{Function, Module, Op, PrivateOp, Value, ValueList, Values};
use relume_lift::trace::{Trace, Tracer};
use relume_target::Origin;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::access::{Action, ImageAction};
use crate::api::Descriptor;
use crate::decode::Encoding;

use crate::private::{Private, slot};
use crate::program::load;
use crate::shader::Shader;

/// Descriptors lie at multiples of this, so it serves as the stride of an array whose own does not show.
const DESCRIPTOR_ALIGNMENT: u32 = 16;

/// The handle of words that an operation does not have.
const NO_HANDLE: usize = 0;

/// An index into [`Handles::descriptors`].
pub type DescriptorId = usize;

/// What some descriptor words turn out to be.
#[derive(Clone, Debug, Default)]
pub struct Handle {
    /// The descriptors that they may be. There is none if they are computed.
    pub options: Vec<DescriptorId>,
    /// Which option they are, or for an array a number that gives the element when divided by `divisor`.
    pub choice: Option<Value>,
    pub divisor: u32,
    /// For a pointer, bytes that the shader adds to it.
    pub offset: Option<Value>,
}

#[derive(Default)]
pub struct Handles {
    pub descriptors: IndexSet<Descriptor, FxBuildHasher>,
    /// The first is [`NO_HANDLE`].
    handles: Vec<Handle>,
    by_words: FxHashMap<ValueList, usize>,
    /// The handle of each operation, and that of its sampler or of its 64-bit vector address.
    of_op: Table<Value, [u32; 2]>,
    /// The origin of the last word of each V# that is computed otherwise.
    pub formats: FxHashMap<Value, Origin>,
    pub written_images: FxHashSet<DescriptorId>,
    /// Whether the shader writes an image whose T# is not traced.
    pub writes_table_images: bool,
}

struct Search<'a> {
    shader: Shader<'a>,
    handles: Handles,
    tracer: Tracer,
    module: &'a mut Module,
    function: &'a mut Function,
}

impl Handles {
    /// The handles of straight code that loads its descriptors as they are. Such code needs no simplifying first.
    pub fn of_plain(shader: Shader, module: &mut Module, function: &mut Function) -> Option<Self> {
        let is_plain = !shader.mode.keeps_wave() && function.blocks.len() == 1 && !shader.program.uses.local_data_share;
        if !is_plain {
            return None;
        }
        let is_subtle = |inst| {
            Private::of(&module.values, inst)
                .is_some_and(|private| private.crosses_lanes() || matches!(private, Private::Cube | Private::LaneBit))
        };
        if function.insts().any(is_subtle) {
            return None;
        }
        let handles = Self::trace(shader, module, function);
        let is_direct =
            |handle: &Handle| handle.options.len() == 1 && handle.choice.is_none() && handle.offset.is_none();
        if handles.handles[1..].iter().all(is_direct) { Some(handles) } else { None }
    }

    pub fn trace(shader: Shader, module: &mut Module, function: &mut Function) -> Self {
        let is_access = |&op: &Value| {
            use Private::*;
            matches!(Private::of(&module.values, op), Some(ScalarLoad | ScalarBufferLoad | Read | Write))
        };
        let ops: Vec<_> = function.insts().filter(is_access).collect();
        let of_op = Table::filled(module.values.count(), [NO_HANDLE as u32; 2]);
        let handles = Handles { handles: vec![Handle::default()], of_op, ..Handles::default() };
        if ops.is_empty() {
            return handles;
        }
        let mut search = Search { shader, handles, tracer: Tracer::new(module, function, leaves), module, function };
        let mut previous = None;
        for op in ops {
            // The words of one scalar load follow each other.
            let values = &search.module.values;
            let twin = previous.filter(|&other| is_scalar_load(values, op) && values.ids(other) == values.ids(op));
            search.handles.of_op[op] = match twin {
                Some(twin) => search.handles.of_op[twin],
                None => search.operation(op).map(|handle| handle as u32),
            };
            previous = Some(op);
        }
        search.tracer.finish(search.function);
        search.handles
    }

    pub fn of(&self, op: Value) -> [&Handle; 2] {
        self.of_op[op].map(|handle| &self.handles[handle as usize])
    }

    /// The values that a scalar load needs at run time, if this is one.
    #[inline]
    pub fn needs(&self, values: &Values, load: Value) -> Option<ValueList> {
        if !is_scalar_load(values, load) {
            return None;
        }
        let [handle, _] = self.of(load);
        let ids = values.ids(load);
        let used = if handle.options.is_empty() { ids } else { &ids[ids.len() - 1..] };
        let mut needed = ValueList::from_slice(used);
        for value in [handle.choice, handle.offset].into_iter().flatten() {
            needed.push(value);
        }
        Some(needed)
    }
}

fn is_scalar_load(values: &Values, value: Value) -> bool {
    matches!(Private::of(values, value), Some(Private::ScalarLoad | Private::ScalarBufferLoad))
}

/// The origin of a word of user data, or of one that is loaded from a fixed offset of a traced pointer.
pub fn leaves(module: &Module, value: Value, origin_of: &mut dyn FnMut(Value) -> Option<Origin>) -> Option<Origin> {
    let ids = module.values.ids(value);
    let literals = module.values.literals(value);
    match Private::of(&module.values, value)? {
        Private::UserData => Some(Origin::UserData(literals[1])),
        Private::ScalarLoad | Private::ScalarBufferLoad => {
            let offset = literals[1].wrapping_add(module.values.bits(*ids.last()?)? as u32) & !3;
            let low = module.values.uncast(ids[0]);
            let high = ids[1];
            let (low, high, more) = match split_sum(&module.values, [low, high]) {
                Some((high, [low, more])) if module.values.is_constant(more) => {
                    (origin_of(low)?, high.origin(origin_of)?, module.values.bits(more)?)
                }
                _ => (origin_of(low)?, origin_of(high)?, 0),
            };
            Some(load(&[low, high], i64::from(offset) + more as i64))
        }
        _ => None,
    }
}

/// The high word of a pointer before a carry went into it.
enum High {
    Word(Value),
    Constant(u32),
}

impl High {
    fn origin(&self, origin_of: &mut dyn FnMut(Value) -> Option<Origin>) -> Option<Origin> {
        match *self {
            High::Word(word) => origin_of(word),
            High::Constant(word) => Some(Origin::Constant(word)),
        }
    }
}

/// Takes apart a pointer to which a 32-bit number was added with a carry: its old high word, and the two low terms.
fn split_sum(values: &Values, [low, high]: [Value; 2]) -> Option<(High, [Value; 2])> {
    let terms: [Value; 2] = values.operands_of(low, Op::IAdd)?;
    // The smaller of two constants, between which the carry of the low words chooses.
    let carried = |word| {
        let [condition, above, below] = values.operands_of(word, Op::Select)?;
        let [sum, term] = values.operands_of(condition, Op::ULessThan)?;
        let base = values.bits(below)?;
        let is_carry = sum == low && terms.contains(&term) && values.bits(above)? == base + 1;
        if is_carry { Some(base as u32) } else { None }
    };
    let high = match values.operands_of(high, Op::IAdd) {
        Some([word, carry]) if carried(carry) == Some(0) => High::Word(word),
        _ => High::Constant(carried(high)?),
    };
    Some((high, terms))
}

impl Search<'_> {
    fn operation(&mut self, op: Value) -> [usize; 2] {
        let ids: smallvec::SmallVec<[Value; 32]> = self.module.values.ids(op).into();
        let inst = match Private::of(&self.module.values, op) {
            Some(Private::ScalarLoad | Private::ScalarBufferLoad) => {
                return [self.handle(&ids[..ids.len() - 1]), NO_HANDLE];
            }
            _ => self.shader.instruction_of(&self.module.values, op),
        };
        let address = slot::INDEX..slot::OFFSET + 1;
        match inst.encoding {
            Encoding::Ds => [NO_HANDLE; 2],
            Encoding::Flat => [NO_HANDLE, self.handle(&ids[address])],
            Encoding::Mimg => {
                let image = self.handle(&ids[slot::IMAGE][..if inst.is_r128() { 4 } else { 8 }]);
                let action = ImageAction::of(inst).unwrap_or(ImageAction::Size);
                if action.writes() {
                    let options = &self.handles.handles[image].options;
                    self.handles.written_images.extend(options);
                    self.handles.writes_table_images |= options.is_empty();
                }
                [image, if action.has_sampler() { self.handle_of(&ids[slot::SAMPLER], true) } else { NO_HANDLE }]
            }
            _ if inst.is_addr64() => [self.handle(&ids[slot::BUFFER][..2]), self.handle(&ids[address])],
            _ => {
                let words = &ids[slot::BUFFER];
                let last = ids[slot::BUFFER.end - 1];
                let handle = self.handle(words);
                if self.handles.handles[handle].options.is_empty() {
                    self.handles.formats.extend(self.tracer.origin(self.module, last).map(|origin| (op, origin)));
                }
                [handle, NO_HANDLE]
            }
        }
    }

    fn handle(&mut self, words: &[Value]) -> usize {
        self.handle_of(words, false)
    }

    fn handle_of(&mut self, words: &[Value], is_sampler: bool) -> usize {
        if let Some(&known) = self.handles.by_words.get(words) {
            return known;
        }
        let handle = match self.tracer.trace(self.module, self.function, words) {
            Trace::One(words) => Handle { options: vec![self.intern(words, None)], ..Handle::default() },
            Trace::Choice { selector, options } => {
                let options = options.into_iter().map(|words| self.intern(words, None)).collect();
                Handle { options, choice: Some(selector), ..Handle::default() }
            }
            Trace::Untraceable if words.len() == 2 => self.displaced_pointer([words[0], words[1]]).unwrap_or_default(),
            Trace::Untraceable if self.shader.state.has_mixed_arrays => Handle::default(),
            Trace::Untraceable => self.array(words, is_sampler).unwrap_or_default(),
        };
        self.handles.handles.push(handle);
        self.handles.by_words.insert(words.into(), self.handles.handles.len() - 1);
        self.handles.handles.len() - 1
    }

    fn intern(&mut self, words: Vec<Origin>, stride: Option<u32>) -> DescriptorId {
        self.handles.descriptors.insert_full(Descriptor { words, stride }).0
    }

    /// The origin of one of the two terms of a sum, and the other term.
    fn traced_term(&self, [first, second]: [Value; 2]) -> Option<(Origin, Value)> {
        match self.tracer.origin(self.module, first) {
            Some(origin) => Some((origin, second)),
            None => Some((self.tracer.origin(self.module, second)?, first)),
        }
    }

    /// A traced pointer and the computed offset that was added to it.
    fn split_pointer(&self, [low, high]: [Value; 2]) -> Option<([Origin; 2], Option<Value>)> {
        let mut origin_of = |word| self.tracer.origin(self.module, word);
        if let [Some(low), Some(high)] = [low, high].map(origin_of) {
            return Some(([low, high], None));
        }
        let Some((high, [x, y])) = split_sum(&self.module.values, [low, high]) else {
            return self.split_narrow_pointer(low, self.module.values.bits(high)? as u32);
        };
        let (base, offset) = self.traced_term([x, y])?;
        Some(([base, high.origin(&mut origin_of)?], Some(offset)))
    }

    /// The same for a pointer of 32 bits, whose high word is a constant that no carry reaches.
    fn split_narrow_pointer(&self, low: Value, high: u32) -> Option<([Origin; 2], Option<Value>)> {
        let (low, fixed) = without_constant(&self.module.values, low);
        let [x, y] = self.module.values.operands_of(low, Op::IAdd)?;
        let (base, offset) = self.traced_term([x, y])?;
        let base = if fixed == 0 { base } else { Origin::Add(base.into(), Origin::Constant(fixed).into()) };
        Some(([base, Origin::Constant(high)], Some(offset)))
    }

    /// A table and a sign-extended offset into it. An index into an array of descriptors is not negative.
    fn split_table_pointer(&self, [low, high]: [Value; 2]) -> Option<([Origin; 2], Option<Value>)> {
        let values = &self.module.values;
        let origin_of = |word| self.tracer.origin(self.module, word);
        let (High::Word(high), terms) = split_sum(values, [low, high])? else { return None };
        let (table_high, signs) = match values.operands_of(high, Op::IAdd) {
            Some(terms) => self.traced_term(terms)?,
            None => (Origin::Constant(0), high),
        };
        let offset = extended_word(values, signs)?;
        let position = terms.iter().position(|&term| term == offset)?;
        Some(([origin_of(terms[1 - position])?, table_high], Some(offset)))
    }

    fn displaced_pointer(&mut self, words: [Value; 2]) -> Option<Handle> {
        let (base, offset) = self.split_pointer(words)?;
        Some(Handle { options: vec![self.intern(base.into(), None)], offset, ..Handle::default() })
    }

    /// Words that are loaded from a traced table at a computed offset.
    fn array(&mut self, words: &[Value], is_sampler: bool) -> Option<Handle> {
        let (table, computed, last_offset) = self.table_load(*words.last()?)?;
        let mut origins = Vec::new();
        for (position, &word) in words.iter().enumerate() {
            let offset = last_offset - 4 * (words.len() - 1 - position) as i64;
            let expected = Some((table.clone(), computed, offset));
            let is_expected = |word| self.table_load(word) == expected;
            let follows = match self.module.values.operands_of::<2>(word, Op::BitwiseAnd) {
                // A compiler may clear filter bits of a sampler by a word of its image. The host needs none of that.
                Some(operands) if is_sampler && position == 0 => operands.into_iter().any(is_expected),
                _ => is_expected(word),
            };
            if !follows {
                return None;
            }
            origins.push(load(&table, offset));
        }
        let stride = stride_of(&self.module.values, computed).unwrap_or(DESCRIPTOR_ALIGNMENT);
        let descriptor = self.intern(origins, Some(stride));
        Some(Handle { options: vec![descriptor], choice: Some(computed), divisor: stride, offset: None })
    }

    /// The table, the computed offset and the fixed offset of a loaded word.
    fn table_load(&self, word: Value) -> Option<([Origin; 2], Value, i64)> {
        let values = &self.module.values;
        let word = values.uncast(word);
        if values.op(word) == Op::CompositeExtract {
            return self.vector_table_load(values.ids(word)[0], values.literals(word)[0]);
        }
        if !is_scalar_load(values, word) {
            return None;
        }
        let ids = values.ids(word);
        let mut fixed = values.literals(word)[1];
        let pointer = self.split_pointer([ids[0], ids[1]]).or_else(|| self.split_table_pointer([ids[0], ids[1]]))?;
        let (base, computed) = match (pointer, *ids.last()?) {
            ((base, None), offset) => (base, offset),
            ((base, Some(displacement)), offset) => {
                fixed = fixed.wrapping_add(values.bits(offset)? as u32);
                (base, displacement)
            }
        };
        let (computed, more) = without_constant(values, computed);
        Some((base, computed, fixed.wrapping_add(more).into()))
    }

    /// The same for a word that each lane loads with `addr64`, before a waterfall makes it scalar.
    fn vector_table_load(&self, read: Value, component: u32) -> Option<([Origin; 2], Value, i64)> {
        let values = &self.module.values;
        Private::Read.literals(values, read)?;
        let inst = self.shader.instruction_of(values, read);
        let ids = values.ids(read);
        let is_plain =
            inst.encoding == Encoding::Mubuf && inst.is_addr64() && matches!(Action::of(inst), Ok(Action::Load { .. }));
        if !is_plain {
            return None;
        }
        let low = ids[slot::INDEX];
        let high = ids[slot::OFFSET];
        if values.bits(high) != Some(0) && extended_word(values, high) != Some(low) {
            return None;
        }
        let [base_low, base_high] = [0, 1].map(|half| self.tracer.origin(self.module, ids[slot::BUFFER][half]));
        let fixed = values.bits(ids[slot::SCALAR_OFFSET])? as i64 + i64::from(inst.fixed_offset() + 4 * component);
        Some(([base_low?, base_high?], low, fixed))
    }
}

/// The constant number of bytes that an offset is a multiple of, if it shows and is one of whole words.
fn stride_of(values: &Values, offset: Value) -> Option<u32> {
    let [_, constant] = *values.ids(offset) else { return None };
    let constant = values.bits(constant)?;
    let stride = match values.op(offset) {
        Op::IMul => constant,
        Op::ShiftLeftLogical => 1u64.checked_shl(constant as u32)?,
        _ => return None,
    };
    u32::try_from(stride).ok().filter(|&stride| stride >= 4 && stride.is_multiple_of(4))
}

/// A sum without its constant term, and that term.
fn without_constant(values: &Values, sum: Value) -> (Value, u32) {
    let parts = values.operands_of(sum, Op::IAdd).and_then(|[rest, term]| Some((rest, values.bits(term)? as u32)));
    parts.unwrap_or((sum, 0))
}

/// The word whose sign fills this one.
fn extended_word(values: &Values, signs: Value) -> Option<Value> {
    let [word, count] = values.operands_of(signs, Op::ShiftRightArithmetic)?;
    if values.bits(count) == Some(31) { Some(word) } else { None }
}

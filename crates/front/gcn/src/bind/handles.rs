//! Tracing the descriptors and pointers of all memory operations back to the guest's state.

mod arrays;
mod pointers;

use indexmap::IndexSet;
use relume_ir::analysis::Table;
use relume_ir::{Function, Module, PrivateOp, Value, ValueList, Values};
use relume_lift::trace::{Trace, Tracer};
use relume_target::Origin;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::pointers::Pointer;
pub use self::pointers::leaves;
use crate::access::ImageAction;
use crate::api::Descriptor;
use crate::decode::Encoding;
use crate::private::{Private, slot};
use crate::shader::Shader;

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
            search.handles.of_op[op] = match previous {
                Some(twin) if is_scalar_load(values, op) && values.ids(twin) == values.ids(op) => {
                    search.handles.of_op[twin]
                }
                _ => search.operation(op).map(|handle| handle as u32),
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
                let handle = self.handle(&ids[slot::BUFFER]);
                if self.handles.handles[handle].options.is_empty()
                    && let Some(last_word) = self.origin(ids[slot::BUFFER.end - 1])
                {
                    self.handles.formats.insert(op, last_word);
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

    fn origin(&self, word: Value) -> Option<Origin> {
        self.tracer.origin(self.module, word)
    }

    fn displaced_pointer(&mut self, words: [Value; 2]) -> Option<Handle> {
        let Pointer { base, offset } = self.pointer(words)?;
        Some(Handle { options: vec![self.intern(base.into(), None)], offset, ..Handle::default() })
    }
}

//! What lifted code asks of the world outside, until `bind` replaces it.
//!
//! A request is a [`Private`] operation whose literal is the index of its details in the [`Requests`]. A read of a
//! bank has the bank as its literal instead, so that tracing needs no table.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Error, Module, PrivateOp, Value};
use rustc_hash::FxHashMap;

use crate::api::TextureKind;
use crate::decode::Mnemonic;
use crate::decode::choices::{AtomicOp, Rounding, SamplePoint, ShuffleMode, Size, Special};
use crate::walk::Interlock;

pub const BANK_COUNT: u32 = 18;
pub const BANK_BYTES: u32 = 0x1_0000;

relume_ir::private_ops! {
    /// The kinds of [`Request`], told apart as far as their effects differ.
    pub enum Private in "maxwell" {
        /// `byte offset; bank`
        Bank: PrivatePure,
        BuiltIn: PrivatePure,
        Load: PrivateRead,
        VolatileLoad: PrivateEffect,
        Store: PrivateEffect,
        Atomic: PrivateEffect,
        Texture: PrivateRead,
        /// A texture instruction that takes derivatives.
        QuadTexture: PrivateConvergent,
        ImageLoad: PrivateRead,
        /// A store or an atomic.
        ImageUpdate: PrivateEffect,
        LoadInput: PrivatePure,
        LoadOutput: PrivateRead,
        StoreOutput: PrivateEffect,
        Interpolate: PrivatePure,
        InterpolateAtOffset: PrivateConvergent,
        Flush: PrivateEffect,
        Emit: PrivateEffect,
        Cut: PrivateEffect,
        Lane: PrivatePure,
        Ballot: PrivateConvergent,
        Shuffle: PrivateConvergent,
        SwizzledAdd: PrivateConvergent,
        Fence: PrivateEffect,
        Directed: PrivatePure,
        RoundUp: PrivatePure,
        Tally: PrivateEffect,
        Interlock: PrivateEffect,
        Unknown: PrivatePure,
    }
}

/// The bank and the byte offset, if a value is a word of a bank.
pub fn bank_read(module: &Module, value: Value) -> Option<(u32, Value)> {
    let bank = Private::Bank.literals(&module.values, value)?[0];
    Some((bank, module.values.ids(value)[0]))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Local,
    Shared,
    Global,
}

/// What an atomic operates on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    U32,
    S32,
    U64,
    S64,
    F32,
    F16x2,
}

impl Number {
    pub fn is_wide(self) -> bool {
        matches!(self, Number::U64 | Number::S64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    /// `None` is compare and swap, which has the expected value as a second operand.
    pub op: Option<AtomicOp>,
    pub number: Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryAccess {
    /// Of the aligned word that holds the address.
    Load {
        is_volatile: bool,
    },
    /// Of 1, 2 or 4 bytes.
    Store {
        bytes: u32,
    },
    Atomic(Atomic),
}

/// One of the words that an instruction moves. They all have the address of the first as their operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub index: u32,
    pub count: u32,
}

impl Part {
    pub const ONLY: Self = Self { index: 0, count: 1 };

    pub fn all(count: u32) -> impl Iterator<Item = Self> {
        (0..count).map(move |index| Self { index, count })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Implicit,
    Bias,
    Explicit,
    Gradients,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureAction {
    Sample(Level),
    Fetch,
    Gather {
        component: u32,
        has_four_offsets: bool,
    },
    QueryLod,
    /// Width, height, depth or layers, and levels.
    QuerySize,
    QuerySamples,
}

/// Its operands are a [`TextureOperands`], and its result is four `f32` that hold the bits, unless it probes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureAccess {
    pub action: TextureAction,
    /// The kind that the instruction names. A query for the size or the samples names none, and has `D2`.
    pub kind: TextureKind,
    pub compares: bool,
    /// Whether the result is a boolean instead: that a texel of the access has no memory.
    pub probes: bool,
}

/// The words that a texture instruction takes. Those that it lacks are 0.
#[derive(Clone, Copy)]
pub struct TextureOperands {
    pub handle: Value,
    pub coordinates: [Value; 3],
    pub layer: Value,
    /// The level or the bias.
    pub lod: Value,
    pub offsets: [Value; 2],
    /// The depth to compare with, or the sample to fetch.
    pub reference: Value,
    /// The least level, in 4.8 fixed point.
    pub min_level: Value,
    /// For each axis, by x and by y.
    pub gradients: [Value; 6],
}

impl TextureOperands {
    pub const COUNT: usize = 16;

    pub fn to_ids(self) -> [Value; Self::COUNT] {
        let [u, v, w] = self.coordinates;
        let [first, second] = self.offsets;
        let [du_dx, du_dy, dv_dx, dv_dy, dw_dx, dw_dy] = self.gradients;
        let Self { handle, layer, lod, reference, min_level, .. } = self;
        [handle, u, v, w, layer, lod, first, second, reference, min_level, du_dx, du_dy, dv_dx, dv_dy, dw_dx, dw_dy]
    }

    /// The coordinate of an axis, and its two gradients.
    pub fn along(&mut self, axis: usize) -> impl Iterator<Item = &mut Value> {
        std::iter::once(&mut self.coordinates[axis]).chain(&mut self.gradients[2 * axis..][..2])
    }

    pub fn from_ids(ids: &[Value]) -> Self {
        let [handle, u, v, w, layer, lod, first, second, reference, min_level, gradients @ ..] =
            std::array::from_fn::<_, { Self::COUNT }, _>(|slot| ids[slot]);
        Self { handle, coordinates: [u, v, w], layer, lod, offsets: [first, second], reference, min_level, gradients }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAction {
    Load,
    /// Gives a boolean: that the texel has no memory.
    Probe,
    Store,
    Atomic(Atomic),
}

impl ImageAction {
    pub fn writes(self) -> bool {
        matches!(self, Self::Store | Self::Atomic(_))
    }
}

/// Its operands are the handle, three coordinates, the layer and the data. A load gives four `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageAccess {
    pub action: ImageAction,
    /// The size of the bits that move unconverted, or `None` to convert through the format.
    pub raw: Option<Size>,
    pub clamps: bool,
    /// The kind that the instruction names.
    pub kind: TextureKind,
    /// Whether it looks past the first level of the cache.
    pub is_coherent: bool,
}

impl ImageAccess {
    /// The bytes of a texel, if they move unconverted.
    pub fn raw_bytes(self) -> Option<u32> {
        match (self.raw, self.action) {
            (Some(size), _) => Some(size.bytes()),
            (None, ImageAction::Atomic(_)) => Some(4),
            (None, _) => None,
        }
    }
}

/// A step in counting the threads that vote yes at a barrier. All of them have a barrier between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tally {
    Clear,
    /// The operand is the vote.
    Add,
    Read,
}

/// A value that no host can give. It is an error only if the shader uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown {
    Register(Special),
    /// The predicate of `LEA`, for anything but routing a generic access.
    Route,
    /// The count of a barrier that reduces to a predicate, or the reverse.
    OtherReduction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// A component of a built-in input, as a `u32`.
    BuiltIn(BuiltIn, u32),
    /// The operands are the low and the high word of the address, then the data.
    Memory(Space, MemoryAccess, Part),
    Texture(TextureAccess),
    Image(ImageAccess),
    /// The operands are the address and the vertex.
    LoadAttribute {
        is_patch: bool,
        is_output: bool,
    },
    /// The operands are the address and the value.
    StoreAttribute {
        is_patch: bool,
    },
    /// In vertex program A: keeps an output for B. The operands are the address and the value.
    HandOver,
    /// In vertex program B: what A has handed over, or else the input. The operand is the address.
    TakeOver,
    /// The operands are the address and the packed offset. With `is_divided`, the result is divided by `FragCoord.w`.
    Interpolate {
        at: SamplePoint,
        is_divided: bool,
    },
    /// Hands the attributes that were stored to the next stage.
    Flush,
    Emit,
    Cut,
    /// Emits the vertices that a passthrough geometry shader has received.
    PassVertices,
    /// The operand is the alpha to test.
    TestAlpha,
    Interlock(Interlock),
    Tally(Tally),
    Unknown(Unknown),
    /// The operands are the four components.
    StoreTarget(u32),
    StoreDepth,
    StoreSampleMask,
    /// The thread's number in its warp.
    Lane,
    /// The lanes of the warp for which the operand is true.
    Ballot,
    /// The operands are A, B and C of `SHFL`.
    Shuffle(ShuffleMode),
    /// The operands are A and B of `FSWZADD`.
    SwizzledAdd {
        lanes: u32,
    },
    /// The product of two floats, plus a third if there is one, rounded in a direction.
    Directed(Rounding),
    /// The least `f32` that is not below an unsigned word. Every division starts with it.
    RoundUp,
    /// Orders memory beyond the thread, so buffers must be coherent.
    Fence {
        is_device_wide: bool,
    },
}

impl Request {
    /// Whether it is for a texture or an image.
    pub fn has_handle(self) -> bool {
        matches!(self, Self::Texture(_) | Self::Image(_))
    }

    /// The operation that stands for the request in the IR.
    pub fn private(self) -> Private {
        match self {
            Self::BuiltIn(..) => Private::BuiltIn,
            Self::Memory(_, MemoryAccess::Load { is_volatile: false }, _) => Private::Load,
            Self::Memory(_, MemoryAccess::Load { is_volatile: true }, _) => Private::VolatileLoad,
            Self::Memory(_, MemoryAccess::Store { .. }, _) => Private::Store,
            Self::Memory(_, MemoryAccess::Atomic(_), _) => Private::Atomic,
            Self::Texture(access) => match access.action {
                TextureAction::Sample(Level::Implicit | Level::Bias) | TextureAction::QueryLod => Private::QuadTexture,
                _ => Private::Texture,
            },
            Self::Image(access) if access.action.writes() => Private::ImageUpdate,
            Self::Image(_) => Private::ImageLoad,
            Self::LoadAttribute { is_output: false, .. } => Private::LoadInput,
            Self::HandOver | Self::TestAlpha => Private::StoreOutput,
            Self::LoadAttribute { is_output: true, .. } | Self::TakeOver => Private::LoadOutput,
            Self::StoreAttribute { .. } | Self::StoreTarget(_) | Self::StoreDepth | Self::StoreSampleMask => {
                Private::StoreOutput
            }
            Self::Interpolate { at: SamplePoint::Offset, .. } => Private::InterpolateAtOffset,
            Self::Interpolate { .. } => Private::Interpolate,
            Self::Flush => Private::Flush,
            Self::Emit | Self::PassVertices => Private::Emit,
            Self::Cut => Private::Cut,
            Self::Lane => Private::Lane,
            Self::Ballot => Private::Ballot,
            Self::Shuffle(_) => Private::Shuffle,
            Self::SwizzledAdd { .. } => Private::SwizzledAdd,
            Self::Fence { .. } => Private::Fence,
            Self::Directed(_) => Private::Directed,
            Self::RoundUp => Private::RoundUp,
            Self::Tally(_) => Private::Tally,
            Self::Interlock(_) => Private::Interlock,
            Self::Unknown(_) => Private::Unknown,
        }
    }
}

/// The distinct requests of a shader, each with the instruction that makes it.
#[derive(Clone, Default)]
pub struct Requests {
    list: Vec<(Request, Mnemonic)>,
    indices: FxHashMap<(Request, u8), u32>,
}

impl Requests {
    /// Whether the code has made a request of some kind. It may have been found dead since.
    pub fn any(&self, is_wanted: impl Fn(Request) -> bool) -> bool {
        self.list.iter().any(|&(request, _)| is_wanted(request))
    }
    pub fn intern(&mut self, request: Request, mnemonic: Mnemonic) -> u32 {
        *self.indices.entry((request, mnemonic as u8)).or_insert_with(|| {
            self.list.push((request, mnemonic));
            self.list.len() as u32 - 1
        })
    }

    pub fn find(&self, module: &Module, value: Value) -> Option<(Request, Mnemonic)> {
        match Private::of(&module.values, value)? {
            Private::Bank => None,
            _ => Some(self.list[module.values.literals(value)[1] as usize]),
        }
    }

    /// Adds the address and the mnemonic of a request to an error.
    pub fn blame(&self, module: &Module, value: Value, error: Error) -> Error {
        let error = error.at(module.place_of(value));
        match self.find(module, value) {
            Some((_, mnemonic)) => error.about(mnemonic.name()),
            None => error,
        }
    }

    pub fn of(&self, module: &Module, value: Value) -> Option<Request> {
        self.find(module, value).map(|(request, _)| request)
    }
}

//! What lifted code asks of the world outside, until `bind` replaces it.
//!
//! A request is a [`Private`] operation whose literal is the index of its details in the [`Requests`]. A read of a
//! bank has the bank as its literal instead, so that tracing needs no table.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Module, PrivateOp, Value};
use rustc_hash::FxHashMap;

use crate::decode::Mnemonic;
use crate::decode::choices::{AtomicOp, Rounding, SamplePoint, ShuffleMode, Size};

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
        Product: PrivatePure,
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

/// Its operands are a [`TextureOperands`], and its result is four `f32` that hold the bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureAccess {
    pub action: TextureAction,
    pub is_cube: bool,
    pub compares: bool,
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
    /// For each axis, by x and by y.
    pub gradients: [Value; 6],
}

impl TextureOperands {
    pub fn to_ids(self) -> [Value; 15] {
        let [u, v, w] = self.coordinates;
        let [offsets, more_offsets] = self.offsets;
        let [du_dx, du_dy, dv_dx, dv_dy, dw_dx, dw_dy] = self.gradients;
        let Self { handle, layer, lod, reference, .. } = self;
        [handle, u, v, w, layer, lod, offsets, more_offsets, reference, du_dx, du_dy, dv_dx, dv_dy, dw_dx, dw_dy]
    }

    pub fn from_ids(ids: &[Value]) -> Self {
        let [handle, u, v, w, layer, lod, first, second, reference, gradients @ ..] =
            std::array::from_fn::<_, 15, _>(|slot| ids[slot]);
        Self { handle, coordinates: [u, v, w], layer, lod, offsets: [first, second], reference, gradients }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAction {
    Load,
    Store,
    Atomic(Atomic),
}

/// Its operands are the handle, three coordinates, the layer and the data. A load gives four `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageAccess {
    pub action: ImageAction,
    /// The size of the bits that move unconverted, or `None` to convert through the format.
    pub raw: Option<Size>,
    pub clamps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// A component of a built-in input, as a `u32`.
    BuiltIn(BuiltIn, u32),
    /// The operands are the low and the high word of the address, then the data.
    Memory(Space, MemoryAccess),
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
    /// The operands are the address and the packed offset. With `is_divided`, the result is divided by `FragCoord.w`.
    Interpolate {
        at: SamplePoint,
        is_divided: bool,
    },
    /// Hands the attributes that were stored to the next stage.
    Flush,
    Emit,
    Cut,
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
    /// The product of two `f32`, rounded in a direction.
    Product(Rounding),
    /// Orders memory beyond the thread, so buffers must be coherent.
    Fence {
        is_device_wide: bool,
    },
}

impl Request {
    /// The operation that stands for the request in the IR.
    pub fn private(self) -> Private {
        match self {
            Self::BuiltIn(..) => Private::BuiltIn,
            Self::Memory(_, MemoryAccess::Load { is_volatile: false }) => Private::Load,
            Self::Memory(_, MemoryAccess::Load { is_volatile: true }) => Private::VolatileLoad,
            Self::Memory(_, MemoryAccess::Store { .. }) => Private::Store,
            Self::Memory(_, MemoryAccess::Atomic(_)) => Private::Atomic,
            Self::Texture(access) => match access.action {
                TextureAction::Sample(Level::Implicit | Level::Bias) | TextureAction::QueryLod => Private::QuadTexture,
                _ => Private::Texture,
            },
            Self::Image(ImageAccess { action: ImageAction::Load, .. }) => Private::ImageLoad,
            Self::Image(_) => Private::ImageUpdate,
            Self::LoadAttribute { is_output: false, .. } => Private::LoadInput,
            Self::LoadAttribute { is_output: true, .. } => Private::LoadOutput,
            Self::StoreAttribute { .. } | Self::StoreTarget(_) | Self::StoreDepth | Self::StoreSampleMask => {
                Private::StoreOutput
            }
            Self::Interpolate { at: SamplePoint::Offset, .. } => Private::InterpolateAtOffset,
            Self::Interpolate { .. } => Private::Interpolate,
            Self::Flush => Private::Flush,
            Self::Emit => Private::Emit,
            Self::Cut => Private::Cut,
            Self::Lane => Private::Lane,
            Self::Ballot => Private::Ballot,
            Self::Shuffle(_) => Private::Shuffle,
            Self::SwizzledAdd { .. } => Private::SwizzledAdd,
            Self::Fence { .. } => Private::Fence,
            Self::Product(_) => Private::Product,
        }
    }
}

/// The distinct requests of a shader, each with the instruction that makes it.
#[derive(Default)]
pub struct Requests {
    list: Vec<(Request, Mnemonic)>,
    indices: FxHashMap<(Request, u8), u32>,
}

impl Requests {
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

    pub fn of(&self, module: &Module, value: Value) -> Option<Request> {
        self.find(module, value).map(|(request, _)| request)
    }
}

//! An entry point, prepared for running: a flat list of steps whose operands have fixed registers.

mod build;
mod globals;
mod instructions;
mod interface;
pub(crate) mod layout;

use std::rc::Rc;

use relume_ir::spirv::FPRoundingMode;
use relume_ir::{EntryPoint, ImageType, Module, Op, Scalar, Type, Value};
use relume_plan::Specialization;
use smallvec::SmallVec;

pub(crate) use interface::{Interpolation, Point, Port, Slot};

use crate::cell::{Cell, Operands, Register};
use crate::stop::{Result, Stop};

/// The most cells that the registers and variables of one invocation, or those of a workgroup, may take.
pub(crate) const MAX_CELLS: u32 = 1 << 21;

/// An entry point that is ready to run.
pub struct Program<'m> {
    pub(crate) module: &'m Module,
    pub(crate) entry: &'m EntryPoint,
    pub(crate) layouts: layout::Layouts<'m>,
    /// Within a function the steps are in structured order: a construct lies between its header and its merge.
    pub(crate) steps: Vec<Step>,
    pub(crate) start: Jump,
    pub(crate) loops: Vec<Loop>,
    pub(crate) block_count: usize,
    /// The cells of a new invocation, with the constants in place.
    pub(crate) template: Vec<Cell>,
    /// The global variables among them, which each invocation starts afresh.
    pub(crate) private: Vec<Register>,
    /// The cells of a new workgroup.
    pub(crate) shared: Vec<Cell>,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) workgroup_size: [u32; 3],
    /// Whether an instruction reads an input at a point of its own choice.
    pub(crate) interpolates_itself: bool,
}

impl<'m> Program<'m> {
    /// Prepares an entry point of a verified module. An operation that the interpreter lacks stops only the run
    /// that reaches it.
    pub fn new(module: &'m Module, entry: &'m EntryPoint, specialization: &[Specialization]) -> Result<Self> {
        build::build(module, entry, specialization)
    }
}

/// A variable that stands for a descriptor, an array of them, or the push constants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resource {
    pub variable: Value,
    /// The set and the binding. Push constants have none.
    pub binding: Option<(u32, u32)>,
    /// The type of one element.
    pub ty: Type,
    pub is_array: bool,
}

/// A loop. The counts of the loops around a step tell its dynamic instances apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop {
    pub first_step: u32,
    /// The cell that counts its iterations.
    pub counter: u32,
    pub parent: Option<u32>,
}

/// An instruction or a terminator.
pub(crate) struct Step {
    pub action: Action,
    pub op: Op,
    /// Its `value` is the instruction, even if there is no result.
    pub result: Register,
    pub operands: SmallVec<[Register; 3]>,
    /// The innermost loop around it.
    pub scope: Option<u32>,
}

impl Step {
    #[inline]
    pub fn operands<'a>(&'a self, cells: &'a [Cell]) -> Operands<'a> {
        Operands { cells, registers: &self.operands, value: self.result.value }
    }
}

/// What a step does, with what was worked out ahead for it.
pub(crate) enum Action {
    /// Depends on nothing but the operands.
    Pure(Pure),
    /// Gives a function's variable its initial value, or none.
    Reset(Register),
    Chain(Space, Box<Chain>),
    Load(Access),
    /// Loads an input at the centroid or at a sample.
    Interpolate(Access),
    Store(Access),
    /// The target, then the source.
    Copy(Box<[Access; 2]>),
    /// `Modf` and `Frexp`, which store their second result.
    Split(Access),
    Atomic(Access),
    ArrayLength {
        offset: u64,
        stride: u64,
    },
    /// Uses an image without needing derivatives.
    Image(ImageType),
    /// Involves the invocations of the subgroup that run it together.
    Together(Together),
    /// Hands something to the rest of the pipeline, or asks it: a vertex, a ray, the size of a mesh.
    Event(Box<[Passed]>),
    Barrier,
    Demote,
    IsHelper,
    Call(Box<Jump>),
    Jump(Box<Jump>),
    Branch(Box<[Jump; 2]>),
    /// The sorted cases, each with the index of its jump. The default is the first jump.
    Switch(Box<[(u64, usize)]>, Box<[Jump]>),
    Return,
    Kill,
    Fail(Stop),
}

/// An operand of an event that is a number, or a pointer to the invocation's own memory.
pub(crate) struct Passed {
    pub register: Register,
    pub is_pointer: bool,
    /// The type of each cell of the operand, or of what it points to.
    pub scalars: Vec<Scalar>,
}

/// The kinds of pure step.
pub(crate) enum Pure {
    Componentwise(Rounding),
    /// Joins all operands.
    Concatenate,
    /// Takes the cells from this position on.
    Extract(u32),
    Insert(u32),
    Shuffle(Box<[u32]>),
    /// Linear algebra, with the number of rows of the first matrix among operands and result.
    Linear(u32),
    /// The operation says it all.
    Plain,
}

/// How a float result is narrowed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rounding {
    /// The set of widths whose denormals are flushed.
    pub flushed: u8,
    /// The direction of a conversion, unless it is to nearest.
    pub direction: Option<FPRoundingMode>,
}

/// The kinds of step that involve several invocations.
pub(crate) enum Together {
    Subgroup,
    Derivative,
    Sample(ImageType),
    InterpolateAtOffset,
}

/// A transfer of control.
#[derive(Default)]
pub(crate) struct Jump {
    pub step: u32,
    /// The target among the blocks of all functions.
    pub block: u32,
    /// Each parameter with its argument.
    pub moves: Vec<(Register, Register)>,
    /// The counter of the loop that the target heads, and whether this is its back edge.
    pub counter: Option<(u32, bool)>,
}

/// What a pointer points into, which decides what its bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    /// The cells of the invocation. The bits are a position.
    Own,
    /// The cells of the workgroup.
    Shared,
    /// The bytes of a descriptor: see [`Handle`](crate::memory::Handle).
    Bound,
    /// Images and samplers. Loading the pointer gives its own bits.
    Opaque,
    /// Bytes at a device address.
    Physical,
    /// A texel: the image, the coordinates and the sample, in `TEXEL_POINTER_CELLS` cells.
    Texel,
}

/// The cells of a pointer to a texel.
pub(crate) const TEXEL_POINTER_CELLS: u32 = 5;

/// A load or a store of one type.
#[derive(Clone)]
pub(crate) struct Access {
    pub space: Space,
    pub cells: u32,
    /// Where each cell lies among the bytes, in the spaces that have bytes.
    pub fields: Rc<[Field]>,
}

/// A scalar in memory with an explicit layout.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub offset: u64,
    pub scalar: Scalar,
    pub ty: Type,
}

/// An access chain, reduced to arithmetic.
#[derive(Default)]
pub(crate) struct Chain {
    /// The index into an array of descriptors.
    pub element: Option<Register>,
    pub offset: u64,
    pub indices: Vec<Index>,
}

/// One index of an access chain into an array, a matrix or a vector.
pub(crate) struct Index {
    pub register: Register,
    pub stride: u64,
    pub count: Option<u64>,
}

//! The numbers and the structures that cross the interface, other than the options.

use std::ffi::{c_char, c_void};

use relume::direct3d::{Class, ResourceKind, Slot, Stage};

pub type Bool = u8;

pub type Status = i32;
pub const SUCCESS: Status = 0;
pub const GENERIC: Status = -2;
pub const UNSUPPORTED: Status = -3;
pub const PARSER: Status = -4;
pub const INVALID_ARGUMENT: Status = -6;
pub const NO_DATA: Status = -7;

// The types of descriptor. 0 is the one that the kind of resource implies.
pub const STORAGE_BUFFER: u32 = 1;
pub const TEXEL_BUFFER: u32 = 2;
pub const DEVICE_ADDRESS: u32 = 3;
pub const UNIFORM_BUFFER: u32 = 4;

/// The kinds of subobject.
pub mod subobject {
    pub const STATE_OBJECT_CONFIG: u32 = 0;
    pub const GLOBAL_ROOT_SIGNATURE: u32 = 1;
    pub const LOCAL_ROOT_SIGNATURE: u32 = 2;
    pub const ASSOCIATION: u32 = 8;
    pub const SHADER_CONFIG: u32 = 9;
    pub const PIPELINE_CONFIG: u32 = 10;
    pub const HIT_GROUP: u32 = 11;
    pub const PIPELINE_CONFIG_1: u32 = 12;
}

/// What a callback gets for the space, the register and the count of a heap, and for a count without an end.
pub const ALL: u32 = u32::MAX;

pub fn stage_number(stage: Option<Stage>) -> u32 {
    use Stage::*;
    #[rustfmt::skip]
    const FROM_ONE: [Stage; 14] = [
        Vertex, Hull, Domain, Geometry, Pixel, Compute, Intersection, ClosestHit, Miss, AnyHit, RayGeneration, Callable,
        Amplification, Mesh,
    ];
    FROM_ONE.iter().position(|&known| Some(known) == stage).map_or(0, |position| position as u32 + 1)
}

pub fn kind_number(kind: ResourceKind) -> u32 {
    use ResourceKind::*;
    match kind {
        Texture1D => 1,
        Texture2D => 2,
        Texture2DMs => 3,
        Texture3D => 4,
        TextureCube => 5,
        Texture1DArray => 6,
        Texture2DArray => 7,
        Texture2DMsArray => 8,
        TextureCubeArray => 9,
        TypedBuffer => 10,
        RawBuffer => 11,
        StructuredBuffer => 12,
        ConstantBuffer => 13,
        Sampler => 14,
        AccelerationStructure => 16,
        Feedback2D => 17,
        Feedback2DArray => 18,
        _ => 0,
    }
}

pub fn class_of(number: u32) -> Option<Class> {
    [Class::Srv, Class::Uav, Class::Cbv, Class::Sampler].get(number as usize).copied()
}

/// A host's function that answers a question, and says whether it could.
pub type Remapper<Question, Answer> = Option<unsafe extern "C" fn(*mut c_void, *const Question, *mut Answer) -> Bool>;

pub struct Callback<Question, Answer> {
    pub function: Remapper<Question, Answer>,
    pub context: *mut c_void,
}

impl<Question, Answer> Default for Callback<Question, Answer> {
    fn default() -> Self {
        Self { function: None, context: std::ptr::null_mut() }
    }
}

impl<Question, Answer> Callback<Question, Answer> {
    /// Lets the host change an answer. Without a function it stands, and a refusal gives `None`.
    pub fn ask(&self, question: &Question, mut answer: Answer) -> Option<Answer> {
        let Some(function) = self.function else { return Some(answer) };
        // SAFETY: the host vouches for the function and its context.
        let has_answered = unsafe { function(self.context, question, &mut answer) } != 0;
        if has_answered { Some(answer) } else { None }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Registers {
    pub stage: u32,
    pub kind: u32,
    pub resource_index: u32,
    pub space: u32,
    pub first: u32,
    pub count: u32,
    pub alignment: u32,
}

#[repr(C)]
pub struct UavRegisters {
    pub registers: Registers,
    pub has_counter: Bool,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    /// The root constant with the start of a table, or the number of a root descriptor.
    pub root_index: u32,
    pub heap_offset: u32,
    pub uses_heap: Bool,
    pub descriptor_type: u32,
}

impl Descriptor {
    pub fn slot(self) -> Slot {
        Slot { set: self.set, binding: self.binding }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SrvDescriptors {
    pub view: Descriptor,
    pub offsets: Descriptor,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct UavDescriptors {
    pub view: Descriptor,
    pub counter: Descriptor,
    pub offsets: Descriptor,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct CbvDescriptor {
    /// In C this is a union. For root constants, its first word is their offset.
    pub view: Descriptor,
    pub is_root_constants: Bool,
}

/// A vertex input, or an element between two stages.
#[repr(C)]
pub struct Element {
    pub semantic: *const c_char,
    pub index: u32,
    pub first_row: u32,
    pub rows: u32,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Varying {
    pub location: u32,
    pub component: u32,
    pub flags: u32,
}

pub const PER_PRIMITIVE: u32 = 1;

#[repr(C)]
pub struct Semantic {
    pub name: *const c_char,
    pub index: u32,
}

#[repr(C)]
#[derive(Default)]
pub struct Capture {
    pub offset: u32,
    pub stride: u32,
    pub buffer: u32,
    pub is_enabled: Bool,
}

#[repr(C)]
pub struct Subobject {
    pub kind: u32,
    pub name: *const c_char,
    pub hit_group_type: u32,
    pub exports: *const *const c_char,
    pub export_count: u32,
    pub arguments: [u32; 2],
    pub payload: *const c_void,
    pub payload_size: usize,
}

#[repr(C)]
pub struct Bytes {
    pub start: *const c_void,
    pub size: usize,
}

//! What the reflection says about the content of a binding: its layout or its texels, and how it is used.

use serde::{Deserialize, Serialize};

/// What code may do to the content of a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Neither read nor write it. It may still ask for its size.
    None,
    /// Read or sample it.
    Read,
    /// Write it.
    Write,
    /// Both, as an atomic does.
    #[default]
    ReadWrite,
}

impl Access {
    pub(super) fn new(reads: bool, writes: bool) -> Self {
        match (reads, writes) {
            (false, false) => Access::None,
            (true, false) => Access::Read,
            (false, true) => Access::Write,
            (true, true) => Access::ReadWrite,
        }
    }

    /// Whether it includes reading.
    pub fn reads(self) -> bool {
        matches!(self, Access::Read | Access::ReadWrite)
    }

    /// Whether it includes writing.
    pub fn writes(self) -> bool {
        matches!(self, Access::Write | Access::ReadWrite)
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self::new(self.reads() || other.reads(), self.writes() || other.writes())
    }
}

/// A binding that an entry point uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UsedBinding {
    /// Its index in [`Reflection::bindings`](crate::Reflection::bindings).
    pub index: usize,
    /// Its descriptor set.
    pub set: u32,
    /// Its binding in the set.
    pub binding: u32,
    /// What this entry point may do to it.
    pub access: Access,
}

/// A block, or a struct in one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Struct {
    /// The name of its type, which may be empty.
    pub name: String,
    /// The bytes up to the end of its last value. An array with no bound counts as empty.
    pub size: u32,
    /// Its members, in the order of their declaration.
    pub members: Vec<Member>,
}

/// A member of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Its name, which may be empty.
    pub name: String,
    /// Its type, or that of its elements, as GLSL spells it, or else `struct` or `pointer`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its offset in the struct, in bytes.
    pub offset: u32,
    /// The bytes up to the end of its last value.
    pub size: u32,
    /// Its dimensions if it is an array, the outermost first.
    pub array: Vec<ArrayDimension>,
    /// The bytes from one column of a matrix to the next, or from one row if it is row-major.
    pub matrix_stride: Option<u32>,
    /// Whether a matrix is stored by rows.
    pub is_row_major: bool,
    /// The struct that it is or points to, as an index into [`Reflection::structs`](crate::Reflection::structs).
    #[serde(rename = "struct")]
    pub structure: Option<usize>,
}

/// One dimension of an array in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArrayDimension {
    /// The number of elements, unless it has no bound.
    pub length: Option<u32>,
    /// The bytes from one element to the next.
    pub stride: u32,
}

/// The shape of an image, as the shader declares it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// Its dimensions.
    pub dimension: Dimension,
    /// Whether it has layers.
    pub is_arrayed: bool,
    /// Whether it has several samples.
    pub is_multisampled: bool,
    /// Whether it is declared for comparisons of depth.
    pub is_depth: bool,
    /// The type of a texel's components, such as `float` or `uint`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// SPIR-V's name of its format, such as `Rgba8`, if it declares one.
    pub format: Option<String>,
}

/// The dimensions of an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Dimension {
    #[serde(rename = "1d")]
    D1,
    #[serde(rename = "2d")]
    D2,
    #[serde(rename = "3d")]
    D3,
    Cube,
    Rectangle,
    Buffer,
    Attachment,
}

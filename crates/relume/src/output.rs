//! The result of a compilation.

use relume_target::{Assumption, Guest};

use crate::Reflection;

/// A compiled shader.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Code {
    /// SPIR-V, in the byte order of the host.
    Spirv(Vec<u32>),
    /// GLSL, the IR or a graph.
    Text(String),
}

impl Code {
    /// The words, if this is SPIR-V.
    pub fn words(&self) -> Option<&[u32]> {
        if let Code::Spirv(words) = self { Some(words) } else { None }
    }

    /// The text, if this is not SPIR-V.
    pub fn text(&self) -> Option<&str> {
        if let Code::Text(text) = self { Some(text) } else { None }
    }

    /// What a file of it would hold.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Code::Spirv(words) => bytemuck::cast_slice(words),
            Code::Text(text) => text.as_bytes(),
        }
    }
}

/// A compiled shader with what a host needs in order to use it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The shader.
    pub code: Code,
    /// Its interface and needs, unless the options left that out.
    pub reflection: Option<Reflection>,
    /// The bits of guest state that shaped the code. Only console shaders have any.
    pub assumptions: Vec<Assumption>,
    /// What the user should know, one sentence each.
    pub notices: Vec<String>,
}

impl Output {
    /// Whether compiling the same code and stage state for this guest would give the same output.
    pub fn is_valid_for(&self, guest: &dyn Guest) -> bool {
        self.assumptions.iter().all(|assumption| assumption.holds_for(guest))
    }
}

//! The types that `relume::glsl` exports.

use std::collections::BTreeSet;

use relume_target::Interpolation;
use serde::{Deserialize, Serialize};

/// The graphics API that is to compile the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Dialect {
    /// Vulkan GLSL 4.60, with the sets, bindings and locations of the SPIR-V output.
    #[default]
    Vulkan,
    /// OpenGL: samplers are combined, there are no sets, and specialization constants have their defaults.
    OpenGl,
    /// OpenGL ES, which is written as OpenGL is, and keeps relaxed precision as `mediump`.
    OpenGlEs,
}

/// How GLSL is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    pub(crate) dialect: Dialect,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<u32>,
    pub(crate) bindings_per_set: u32,
    pub(crate) is_debug: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) output_interpolation: BTreeSet<(u32, Interpolation)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dialect: Dialect::Vulkan,
            version: None,
            bindings_per_set: 16,
            is_debug: false,
            output_interpolation: BTreeSet::new(),
        }
    }
}

impl Options {
    /// Vulkan GLSL, written for reading.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the dialect.
    #[must_use]
    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Chooses the number after `#version`: 330 or 400 to 460 for OpenGL, and 300, 310 or 320 for OpenGL ES. The
    /// default is the newest of the dialect. With a version that the dialect lacks, compiling gives an error.
    #[must_use]
    pub fn with_version(self, version: u32) -> Self {
        Self { version: Some(version), ..self }
    }

    /// In OpenGL, a resource is bound at its set times this count, plus its binding. The default is 16.
    #[must_use]
    pub fn with_bindings_per_set(self, bindings_per_set: u32) -> Self {
        Self { bindings_per_set, ..self }
    }

    /// States how the output at a location is interpolated. In OpenGL ES and before GLSL 4.40, two stages link only if both
    /// say so, and most vertex shaders do not: pass on what the reflection has for the fragment shader's inputs.
    #[must_use]
    pub fn with_output_interpolation(mut self, location: u32, interpolation: Interpolation) -> Self {
        self.output_interpolation.insert((location, interpolation));
        self
    }

    /// Writes one statement for each instruction, with its guest address or source line as a comment.
    #[must_use]
    pub fn with_debug(self, is_debug: bool) -> Self {
        Self { is_debug, ..self }
    }
}

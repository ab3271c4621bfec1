//! What to make of a shader.

use relume_host::Target;
use relume_ir::fold::FloatRules;
use relume_opt::Level;

/// What relume writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// SPIR-V for Vulkan.
    #[default]
    Spirv,
    /// GLSL 4.60.
    Glsl,
    /// The text form of the IR, for reading. It may change between releases.
    Ir,
    /// The control-flow graphs for Graphviz, for reading. They may change between releases.
    Dot,
}

/// How to compile. The default is fully optimized SPIR-V with exact floats, with reflection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub(crate) language: Language,
    pub(crate) level: Level,
    pub(crate) floats: FloatRules,
    pub(crate) target: Target,
    pub(crate) entry_point: Option<String>,
    pub(crate) skips_reflection: bool,
    #[cfg(feature = "direct3d")]
    pub(crate) direct3d: crate::direct3d::Options,
    #[cfg(feature = "glsl")]
    pub(crate) glsl: crate::glsl::Options,
}

impl Options {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what to write.
    #[must_use]
    pub fn with_language(self, language: Language) -> Self {
        Self { language, ..self }
    }

    /// Sets how hard to optimize.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Sets how much freedom the optimizer has with floats.
    #[must_use]
    pub fn with_floats(self, floats: FloatRules) -> Self {
        Self { floats, ..self }
    }

    /// Describes the device.
    #[must_use]
    pub fn with_target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Keeps only the entry points with this name. GLSL has room for just one.
    #[must_use]
    pub fn with_entry_point(self, name: impl Into<String>) -> Self {
        Self { entry_point: Some(name.into()), ..self }
    }

    /// Sets whether the output describes its interface. Leaving that out saves a little time.
    #[must_use]
    pub fn with_reflection(self, is_wanted: bool) -> Self {
        Self { skips_reflection: !is_wanted, ..self }
    }

    /// Sets how Direct3D's resources and pipeline state map to Vulkan.
    #[cfg(feature = "direct3d")]
    #[must_use]
    pub fn with_direct3d(self, direct3d: crate::direct3d::Options) -> Self {
        Self { direct3d, ..self }
    }

    /// Sets how GLSL is written.
    #[cfg(feature = "glsl")]
    #[must_use]
    pub fn with_glsl(self, glsl: crate::glsl::Options) -> Self {
        Self { glsl, ..self }
    }
}

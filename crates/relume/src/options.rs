//! What to make of a shader.

mod flag_table;
mod flags;

use relume_ir::fold::FloatRules;
use relume_opt::{Level, SpecValue, Specialization, Transform};
use relume_target::Target;

use crate::cache::to_json;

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
    pub(crate) specialization: Specialization,
    pub(crate) skips_reflection: bool,
    pub(crate) legalizes: bool,
    pub(crate) inlines_all: bool,
    pub(crate) transforms: Vec<Transform>,
    pub(crate) has_canonical_ids: bool,
    /// The minor version of SPIR-V that the output may have at most.
    pub(crate) newest_version: Option<u8>,
    pub(crate) adds_debug_info: bool,
    pub(crate) strips_debug: bool,
    pub(crate) strips_non_semantic: bool,
    pub(crate) strips_reflect: bool,
    pub(crate) trims_capabilities: bool,
    pub(crate) removes_unused_bindings: bool,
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

    /// The device.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Keeps only the entry points with this name. GLSL has room for just one.
    #[must_use]
    pub fn with_entry_point(self, name: impl Into<String>) -> Self {
        Self { entry_point: Some(name.into()), ..self }
    }

    /// Makes a specialization constant a plain constant with this value. An id that the shader lacks gets a notice.
    #[must_use]
    pub fn with_spec_constant(mut self, id: u32, value: impl Into<SpecValue>) -> Self {
        self.specialization.fixed.insert(id, value.into());
        self
    }

    /// Gives a specialization constant another default. A pipeline can still set it.
    #[must_use]
    pub fn with_spec_default(mut self, id: u32, value: impl Into<SpecValue>) -> Self {
        self.specialization.defaults.insert(id, value.into());
        self
    }

    /// Sets whether the specialization constants that were given no value become plain constants with their defaults.
    #[must_use]
    pub fn with_frozen_spec_constants(mut self, is_wanted: bool) -> Self {
        self.specialization.freezes_all = is_wanted;
        self
    }

    /// Sets whether descriptors that the optimized code does not use are removed. By default the interface stays whole.
    #[must_use]
    pub fn with_unused_bindings_removed(self, is_wanted: bool) -> Self {
        Self { removes_unused_bindings: is_wanted, ..self }
    }

    /// Sets whether the raw output of HLSL compilers is made legal, or else refused. It has resources in variables, structs
    /// and parameters, and more that Vulkan forbids. This inlines every call, and needs [`Level::Full`].
    #[must_use]
    pub fn with_legalization(self, is_wanted: bool) -> Self {
        Self { legalizes: is_wanted, ..self }
    }

    /// Sets whether a translated shader gets debug information, with its listing as the source. A debugger such as RenderDoc
    /// then steps through the guest's instructions. SPIR-V input keeps the debug information that it has.
    #[must_use]
    pub fn with_debug_info(self, is_wanted: bool) -> Self {
        Self { adds_debug_info: is_wanted, ..self }
    }

    /// Sets whether names, lines, source text and debug information are removed.
    #[must_use]
    pub fn with_debug_stripped(self, is_wanted: bool) -> Self {
        Self { strips_debug: is_wanted, ..self }
    }

    /// Sets whether non-semantic instructions are removed, `DebugPrintf` among them.
    #[must_use]
    pub fn with_non_semantic_stripped(self, is_wanted: bool) -> Self {
        Self { strips_non_semantic: is_wanted, ..self }
    }

    /// Sets whether the decorations with HLSL's semantics, types and counters are removed.
    #[must_use]
    pub fn with_reflect_stripped(self, is_wanted: bool) -> Self {
        Self { strips_reflect: is_wanted, ..self }
    }

    /// Sets whether capabilities that the optimized code does not need are removed.
    #[must_use]
    pub fn with_trimmed_capabilities(self, is_wanted: bool) -> Self {
        Self { trims_capabilities: is_wanted, ..self }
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

    /// Whether a front end would translate alike with both.
    pub(crate) fn translates_like(&self, other: &Self) -> bool {
        #[cfg(feature = "direct3d")]
        if self.direct3d != other.direct3d {
            return false;
        }
        self.target == other.target
    }

    /// Every option as text that depends neither on the platform nor on the version of Rust.
    pub(crate) fn describe(&self) -> String {
        let Specialization { fixed, defaults, freezes_all } = &self.specialization;
        let [fixed, defaults] = [fixed, defaults]
            .map(|values| values.iter().map(|(id, value)| format!("{id}={value}")).collect::<Vec<_>>());
        let strips = [self.strips_debug, self.strips_non_semantic, self.strips_reflect, self.skips_reflection];
        let changes = [*freezes_all, self.legalizes, self.trims_capabilities, self.removes_unused_bindings];
        let parts = [
            format!("{:?} {:?} {:?}", self.language, self.level, self.floats),
            format!(
                "{:?}",
                (
                    &self.transforms,
                    self.newest_version,
                    [self.inlines_all, self.has_canonical_ids, self.adds_debug_info]
                )
            ),
            to_json(&(&self.target, &self.entry_point, fixed, defaults, strips, changes)),
            #[cfg(feature = "direct3d")]
            unless_default(&self.direct3d),
            #[cfg(feature = "glsl")]
            unless_default(&self.glsl),
        ];
        parts.concat()
    }
}

/// Nothing for the default, so that turning a cargo feature on changes no cache key.
#[cfg(any(feature = "direct3d", feature = "glsl"))]
fn unless_default<T: Default + PartialEq + serde::Serialize>(options: &T) -> String {
    if *options == T::default() { String::new() } else { to_json(options) }
}

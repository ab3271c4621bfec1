//! The dialect and version that are written, and the lines that a shader starts with.
//!
//! Whatever is not in every version is a [`Feature`]. Asking for one takes it from the core language or from an
//! extension, or gives an error that names it.

pub mod features;
mod words;

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use relume_ir::{Error, ErrorKind, Result};

use crate::api::{Dialect, Options};
use crate::syntax::{Kind, Name, Routine};

const VULKAN_VERSIONS: [u32; 1] = [460];
const DESKTOP_VERSIONS: [u32; 8] = [330, 400, 410, 420, 430, 440, 450, 460];
const EMBEDDED_VERSIONS: [u32; 3] = [300, 310, 320];

/// Something that only some versions have.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    /// What an error calls it.
    name: &'static str,
    desktop: Support,
    embedded: Support,
}

/// Where one line of versions has a feature from.
#[derive(Clone, Copy, Debug)]
struct Support {
    /// The first version that has it by itself.
    core: Option<u32>,
    /// An extension that brings it, and the first version that the extension applies to.
    extension: Option<(&'static str, u32)>,
}

/// A dialect with one of its versions.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    dialect: Dialect,
    version: u32,
}

impl Profile {
    pub fn of(options: &Options) -> Result<Self> {
        let dialect = options.dialect;
        let versions: &[u32] = match dialect {
            Dialect::Vulkan => &VULKAN_VERSIONS,
            Dialect::OpenGl => &DESKTOP_VERSIONS,
            Dialect::OpenGlEs => &EMBEDDED_VERSIONS,
        };
        let version = options.version.unwrap_or(versions[versions.len() - 1]);
        if !versions.contains(&version) {
            let cause = format!("the GLSL dialect {dialect:?} has no version {version}; choose among {versions:?}");
            return Err(Error::new(ErrorKind::Options, cause));
        }
        Ok(Self { dialect, version })
    }

    /// Whether it is OpenGL or OpenGL ES.
    pub fn is_opengl(self) -> bool {
        self.dialect != Dialect::Vulkan
    }

    pub fn is_embedded(self) -> bool {
        self.dialect == Dialect::OpenGlEs
    }

    /// Whether it is version 4.60, which has every feature.
    pub fn is_complete(self) -> bool {
        self.version == 460
    }

    /// Whether it has a feature without an extension.
    pub fn has(self, feature: Feature) -> bool {
        self.support(feature).core.is_some_and(|first| self.version >= first)
    }

    /// The extension that brings a feature to this version.
    fn extension_for(self, feature: Feature) -> Option<&'static str> {
        let (extension, first) = self.support(feature).extension?;
        if self.version >= first { Some(extension) } else { None }
    }

    /// Whether it has a feature, with an extension or without.
    pub fn can_have(self, feature: Feature) -> bool {
        self.has(feature) || self.extension_for(feature).is_some()
    }

    fn support(self, feature: Feature) -> Support {
        if self.is_embedded() { feature.embedded } else { feature.desktop }
    }

    /// The error for something that other profiles can say, and this one cannot.
    pub fn lacks(self, what: impl Display) -> Error {
        Error::unsupported(format!("{self} cannot express {what}"))
    }
}

impl Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let language = match self.dialect {
            Dialect::Vulkan => "Vulkan's GLSL",
            Dialect::OpenGl => "OpenGL's GLSL",
            Dialect::OpenGlEs => "GLSL ES",
        };
        write!(out, "{language} {}.{:02}", self.version / 100, self.version % 100)
    }
}

/// What stands before the declarations.
#[derive(Debug)]
pub struct Header {
    pub profile: Profile,
    extensions: BTreeSet<&'static str>,
    /// The types of samplers and images in use, which have no default precision in GLSL ES, or a low one.
    opaque_types: BTreeSet<Name>,
    /// The first extension that was required and does not apply to the profile.
    misfit: Option<&'static str>,
}

impl Header {
    pub fn new(profile: Profile) -> Self {
        Self { profile, extensions: BTreeSet::new(), opaque_types: BTreeSet::new(), misfit: None }
    }

    /// Requires an extension for something that no version has by itself.
    pub fn require(&mut self, extension: &'static str) {
        let is_new = self.extensions.insert(extension);
        if !is_new || self.profile.is_complete() {
            return;
        }
        let first = features::first_version_with(extension, self.profile.is_embedded());
        if first.is_none_or(|first| self.profile.version < first) {
            self.misfit.get_or_insert(extension);
        }
    }

    /// Makes sure of a feature, with an extension if need be.
    pub fn need(&mut self, feature: Feature) -> Result<()> {
        if self.profile.has(feature) {
            return Ok(());
        }
        let extension = self.profile.extension_for(feature).ok_or_else(|| self.profile.lacks(feature.name))?;
        self.extensions.insert(extension);
        Ok(())
    }

    pub fn note_opaque_type(&mut self, name: &Name) {
        if self.profile.is_embedded() {
            self.opaque_types.insert(name.clone());
        }
    }

    /// Makes sure of the built-in functions and variables that a function names.
    pub fn admit(&mut self, routine: &Routine) -> Result<()> {
        if self.profile.is_complete() {
            return Ok(());
        }
        let mut needed = Vec::new();
        routine.visit_expressions(&mut |expr| {
            if let Kind::Call(name, _) | Kind::Global(name, _) | Kind::Field(name) = &expr.kind {
                needed.extend(words::feature_of(name));
            }
        });
        for feature in needed {
            self.need(feature)?;
        }
        Ok(())
    }

    pub fn text(&self) -> Result<String> {
        if let Some(extension) = self.misfit {
            return Err(self.profile.lacks(format_args!("what needs {extension}")));
        }
        let suffix = if self.profile.is_embedded() { " es" } else { "" };
        let mut text = format!("#version {}{suffix}\n", self.profile.version);
        for extension in &self.extensions {
            text.extend(["#extension ", extension, " : require\n"]);
        }
        if self.profile.is_embedded() {
            text.push_str("\nprecision highp float;\nprecision highp int;\n");
            for name in &self.opaque_types {
                text.extend(["precision highp ", name, ";\n"]);
            }
        }
        Ok(text)
    }
}

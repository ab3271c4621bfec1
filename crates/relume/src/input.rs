//! A shader to compile, with the guest state that a console shader needs.

use relume_ir::{Error, ErrorKind, Place, Result};
use relume_target::Guest;

/// A format that relume reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// SPIR-V 1.0 to 1.6, in either byte order.
    Spirv,
    /// Direct3D's shader model 6, in a container or as bare bitcode.
    Dxil,
    /// Direct3D's shader models 4 and 5.
    Dxbc,
    /// The PS4's machine code.
    Gcn,
    /// The Switch's machine code.
    Maxwell,
}

impl Format {
    /// Tells the format from the bytes. Raw console code has no magic number, and gives `None`.
    pub fn detect(bytes: &[u8]) -> Option<Format> {
        if relume_spirv::has_magic(bytes) {
            return Some(Format::Spirv);
        }
        #[cfg(feature = "direct3d")]
        if let Some(kind) = relume_d3d::detect(bytes) {
            return Some(if kind == relume_d3d::Kind::Dxil { Format::Dxil } else { Format::Dxbc });
        }
        #[cfg(feature = "maxwell")]
        if relume_maxwell::detect(bytes) {
            return Some(Format::Maxwell);
        }
        #[cfg(feature = "gcn")]
        if relume_gcn::detect(bytes) {
            return Some(Format::Gcn);
        }
        None
    }

    /// Whether a shader of this format needs guest state.
    pub fn is_console(self) -> bool {
        matches!(self, Format::Gcn | Format::Maxwell)
    }

    pub(crate) fn unavailable(self) -> Error {
        Error::unsupported(format!("this build of relume lacks the feature for {self:?} input"))
    }
}

/// The state of a console's stage, and for a [`Program`](crate::Program) what is kept between its variants.
#[derive(Clone, Copy)]
pub(crate) enum Console<'a> {
    #[cfg(feature = "gcn")]
    Gcn(&'a crate::gcn::State, Option<&'a relume_gcn::Drafts>),
    #[cfg(feature = "maxwell")]
    Maxwell(&'a crate::maxwell::State, Option<&'a relume_maxwell::Drafts>),
    #[allow(dead_code)]
    Absent(std::marker::PhantomData<&'a ()>),
}

/// A shader to compile. Bytes convert into one whose format is told from them.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub(crate) bytes: &'a [u8],
    format: Option<Format>,
    pub(crate) console: Option<(Console<'a>, &'a dyn Guest)>,
    /// What was read from the bytes before.
    #[cfg(feature = "direct3d")]
    pub(crate) bytecode: Option<&'a crate::direct3d::Bytecode>,
}

impl<'a> Input<'a> {
    /// A shader whose format is told from its bytes.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            format: None,
            console: None,
            #[cfg(feature = "direct3d")]
            bytecode: None,
        }
    }

    /// A Direct3D shader that was read before, and is not read again.
    #[cfg(feature = "direct3d")]
    pub fn direct3d(bytecode: &'a crate::direct3d::Bytecode) -> Self {
        Self { bytecode: Some(bytecode), ..Self::new(bytecode.bytes()) }
    }

    /// Says what the format is.
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// A PS4 shader, with the registers of its stage and the guest that it runs in.
    #[cfg(feature = "gcn")]
    pub fn gcn(code: &'a [u8], state: &'a crate::gcn::State, guest: &'a dyn Guest) -> Self {
        Self { format: Some(Format::Gcn), console: Some((Console::Gcn(state, None), guest)), ..Self::new(code) }
    }

    /// A Switch shader, with the state of its stage and the guest that it runs in.
    #[cfg(feature = "maxwell")]
    pub fn maxwell(code: &'a [u8], state: &'a crate::maxwell::State, guest: &'a dyn Guest) -> Self {
        Self { format: Some(Format::Maxwell), console: Some((Console::Maxwell(state, None), guest)), ..Self::new(code) }
    }

    /// The format, as given or as told from the bytes.
    pub fn format(&self) -> Result<Format> {
        let detected = Format::detect(self.bytes);
        if detected.is_none()
            && let Some(complaint) = crate::text_input::complaint(self.bytes)
        {
            return Err(Error::malformed(complaint).at(Place::Offset(0)));
        }
        let unknown =
            || Error::malformed("the file starts with no known magic number; raw console code needs its format named");
        self.format.or(detected).ok_or_else(|| unknown().at(Place::Offset(0)))
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Input<'a> {
    fn from(bytes: &'a T) -> Self {
        Self::new(bytes.as_ref())
    }
}

/// An env file of either console.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a box would change the public variants, and an env is seldom moved")]
pub enum Env {
    /// For the PS4.
    #[cfg(feature = "gcn")]
    Gcn(crate::gcn::Env),
    /// For the Switch.
    #[cfg(feature = "maxwell")]
    Maxwell(crate::maxwell::Env),
}

impl Env {
    /// Reads the text of an env file for a shader of this format.
    pub fn parse(format: Format, text: &str) -> Result<Self> {
        match (format, text) {
            #[cfg(feature = "gcn")]
            (Format::Gcn, text) => crate::gcn::Env::parse(text).map(Env::Gcn),
            #[cfg(feature = "maxwell")]
            (Format::Maxwell, text) => crate::maxwell::Env::parse(text).map(Env::Maxwell),
            _ if format.is_console() => Err(format.unavailable()),
            _ => Err(Error::new(ErrorKind::Options, format!("{format:?} input takes no env file"))),
        }
    }

    /// The shader with this code, in this env.
    pub fn input<'a>(&'a self, code: &'a [u8]) -> Input<'a> {
        match (self, code) {
            #[cfg(feature = "gcn")]
            (Env::Gcn(env), code) => Input::gcn(code, env.state(), env),
            #[cfg(feature = "maxwell")]
            (Env::Maxwell(env), code) => Input::maxwell(code, env.state(), env),
            #[cfg(not(any(feature = "gcn", feature = "maxwell")))]
            _ => Input::new(code),
        }
    }
}

/// Lists the instructions of a shader as they are. Console code needs no guest state for this.
pub fn disassemble<'a>(input: impl Into<Input<'a>>) -> Result<String> {
    let input = input.into();
    match input.format()? {
        Format::Spirv => relume_spirv::disassemble(input.bytes),
        #[cfg(feature = "direct3d")]
        Format::Dxil | Format::Dxbc => relume_d3d::disassemble(input.bytes),
        #[cfg(feature = "gcn")]
        Format::Gcn => relume_gcn::disassemble(input.bytes),
        #[cfg(feature = "maxwell")]
        Format::Maxwell => relume_maxwell::disassemble(input.bytes),
        #[allow(unreachable_patterns)]
        format => Err(format.unavailable()),
    }
}

impl std::fmt::Debug for Input<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Input")
            .field("format", &self.format)
            .field("length", &self.bytes.len())
            .finish_non_exhaustive()
    }
}

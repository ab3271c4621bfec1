//! A shader that is read once, asked about, and then lifted any number of times.

use std::fmt;

use relume_ir::limits::MAX_INPUT_BYTES;
use relume_ir::{Error, ErrorKind, Module, Result};
use relume_target::{Lifted, Target};

use crate::api::{Export, Options, Resource, Subobject, UsedResource};
use crate::container::{Container, Part};
use crate::emit::Setup;
use crate::{dxbc, dxil, root_signature};

/// What to lift, and for what.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The bindings and the pipeline state.
    pub options: &'a Options,
    /// The device.
    pub target: &'a Target,
    /// Keeps only the exports of a library that have this name.
    pub entry_point: Option<&'a str>,
    /// Whether the lines and names of the shader's own debug information are wanted.
    pub wants_source: bool,
}

impl<'a> Request<'a> {
    /// A request for all exports, without debug information.
    pub fn new(options: &'a Options, target: &'a Target) -> Self {
        Self { options, target, entry_point: None, wants_source: false }
    }
}

/// Where the code of a shader is.
pub(crate) enum Source<'a> {
    Bitcode(Part<'a>),
    Tokens(Container<'a>),
}

impl<'a> Source<'a> {
    pub fn open(bytes: &'a [u8], wants_source: bool) -> Result<Self> {
        if dxil::is_bare_bitcode(bytes) {
            return Ok(Self::Bitcode(Part::whole(dxil::TAG, bytes)));
        }
        let container = Container::read(bytes)?;
        Ok(match dxil::bitcode(&container, wants_source)? {
            Some(bitcode) => Self::Bitcode(bitcode),
            None => Self::Tokens(container),
        })
    }

    pub fn read(&self) -> Result<Code> {
        Ok(match self {
            Self::Bitcode(bitcode) => Code::Dxil(Box::new(dxil::Code::read(*bitcode)?)),
            Self::Tokens(container) => Code::Dxbc(Box::new(dxbc::Code::read(container)?)),
        })
    }
}

pub(crate) enum Code {
    Dxil(Box<dxil::Code>),
    Dxbc(Box<dxbc::Code>),
}

impl Code {
    /// `bytes` are those that the code was read from.
    pub fn lift(&self, bytes: &[u8], request: Request, module: &mut Module) -> Result<Lifted<Resource>> {
        let mut options = request.options;
        options.pipeline.check()?;
        let embedded;
        if options.embedded_root_signature {
            let outer_layout = options.layout.clone().unwrap_or_default();
            embedded = options.clone().with_layout(root_signature::read(bytes, outer_layout, false)?);
            options = &embedded;
        }
        let setup = Setup::new(options, request.target, request.entry_point, request.wants_source);
        let lift = |module: &mut Module| match self {
            Self::Dxil(code) => code.lift(&setup, module),
            Self::Dxbc(code) => code.lift(&setup, module),
        };
        let lifted = lift(module)?;
        if setup.lessons.is_empty() {
            return Ok(lifted);
        }
        module.clear();
        lift(module)
    }
}

/// DXIL or DXBC that was read once. It says what a host needs to know before it has a layout, and can then be
/// compiled any number of times. Threads may share it.
pub struct Bytecode {
    bytes: Box<[u8]>,
    code: Code,
    exports: Vec<Export>,
    subobjects: Vec<Subobject>,
}

impl Bytecode {
    /// Reads a container, or bare bitcode, and keeps a copy of it.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(Error::limit(format!("the input is larger than {MAX_INPUT_BYTES} bytes")));
        }
        let code = Source::open(bytes, false)?.read()?;
        let exports = match &code {
            Code::Dxil(code) => code.exports()?,
            Code::Dxbc(code) => vec![code.export()],
        };
        let subobjects =
            if dxil::is_bare_bitcode(bytes) { Vec::new() } else { Container::read(bytes)?.subobjects()? };
        Ok(Self { bytes: bytes.into(), code, exports, subobjects })
    }

    /// The bytes that were read.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The LLVM bitcode among them, if this is DXIL.
    pub fn bitcode(&self) -> Option<&[u8]> {
        match Source::open(&self.bytes, false) {
            Ok(Source::Bitcode(bitcode)) => Some(bitcode.data),
            _ => None,
        }
    }

    /// Whether it is a library, which has any number of exports. Any other shader has one.
    pub fn is_library(&self) -> bool {
        matches!(&self.code, Code::Dxil(code) if code.is_library())
    }

    /// The entry points.
    pub fn exports(&self) -> &[Export] {
        &self.exports
    }

    /// The position of the first export with this name, which may be plain or mangled.
    pub fn find_export(&self, name: &str) -> Option<usize> {
        self.exports.iter().position(|export| dxil::is_name_of(name, &export.mangled_name))
    }

    /// The resources of the export at a position. In a library, they are those that its code reaches.
    pub fn resources(&self, export: usize) -> Result<Vec<UsedResource>> {
        if export >= self.exports.len() {
            return Err(Error::new(ErrorKind::Options, format!("the shader has no export {export}")));
        }
        match &self.code {
            Code::Dxil(code) => code.resources(export),
            Code::Dxbc(code) => Ok(code.resources()),
        }
    }

    /// The subobjects of a library.
    pub fn subobjects(&self) -> &[Subobject] {
        &self.subobjects
    }

    /// Lifts the shader into an empty module.
    #[doc(hidden)]
    pub fn lift(&self, request: Request, module: &mut Module) -> Result<Lifted<Resource>> {
        // Debug information lies in another copy of the code.
        if request.wants_source {
            return Source::open(&self.bytes, true)?.read()?.lift(&self.bytes, request, module);
        }
        self.code.lift(&self.bytes, request, module)
    }
}

impl fmt::Debug for Bytecode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Bytecode").field("exports", &self.exports).finish_non_exhaustive()
    }
}

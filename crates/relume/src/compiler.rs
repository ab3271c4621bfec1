//! The pipeline from bytes to bytes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use relume_host::{Assumption, Lifted, Recorder};
use relume_ir::limits::MAX_INPUT_BYTES;
use relume_ir::verify::Verifier;
use relume_ir::{Error, ErrorKind, Module, Result, text};
use relume_opt::{Level, Observer, Optimizer, Settings};
use relume_spirv::{DebugInfo, Reader, Writer};

use crate::input::Console;
use crate::{Code, Format, GuestResource, Input, Language, Options, Output, reflection};

/// Compiles shaders, one at a time. It keeps its buffers from one to the next, so use one for each thread.
#[derive(Debug, Default)]
pub struct Compiler {
    module: Module,
    reader: Reader,
    verifier: Verifier,
    optimizer: Optimizer,
    writer: Writer,
}

/// What a front end found out besides the module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub lifted: Lifted<GuestResource>,
    pub assumptions: Vec<Assumption>,
    /// Whether the module still has to declare its capabilities and interfaces.
    pub is_translated: bool,
}

impl Compiler {
    /// A compiler with empty buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles a shader. The output depends on nothing but the input, the options and the version of relume.
    pub fn compile<'a>(&mut self, input: impl Into<Input<'a>>, options: &Options) -> Result<Output> {
        self.compile_observed(input.into(), options, &mut |_, _| {})
    }

    /// Like [`compile`](Self::compile), and calls `trace` with the name of each pass and the IR after it. Names and
    /// text are for reading, and may change between releases.
    pub fn compile_tracing<'a>(
        &mut self,
        input: impl Into<Input<'a>>,
        options: &Options,
        mut trace: impl FnMut(&str, &str),
    ) -> Result<Output> {
        self.compile_observed(input.into(), options, &mut |pass, module| {
            trace(&format!("{pass:?}").to_lowercase(), &text::print(module))
        })
    }

    pub(crate) fn compile_observed(&mut self, input: Input, options: &Options, observe: Observer) -> Result<Output> {
        self.guarded(|this| {
            let findings = this.lift(input, options, observe)?;
            this.finish(findings, options, observe)
        })
    }

    /// The IR of the last output. For relume's own tools.
    #[doc(hidden)]
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// No input is known to cause a panic. If one does, the game goes on.
    pub(crate) fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            *self = Self::new();
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::internal(text.unwrap_or("a panic")))
        })
    }

    /// Reads or translates the input into the module, and verifies it.
    pub(crate) fn lift(&mut self, input: Input, options: &Options, observe: Observer) -> Result<Findings> {
        if input.bytes.len() > MAX_INPUT_BYTES {
            return Err(Error::limit(format!("the input is larger than {MAX_INPUT_BYTES} bytes")));
        }
        self.optimizer.configure(Settings { level: options.level, floats: options.floats, ..Settings::default() });
        let format = input.format()?;
        if format == Format::Spirv {
            return self.read_spirv(input.bytes, options);
        }
        self.module.clear();
        let findings = self.translate(format, input, options, observe)?;
        self.verifier.verify(&self.module).map_err(|fault| fault.into_error(&self.module))?;
        Ok(findings)
    }

    fn read_spirv(&mut self, bytes: &[u8], options: &Options) -> Result<Findings> {
        let is_kept =
            options.level == Level::None && options.language != Language::Glsl && options.entry_point.is_none();
        let summary =
            self.reader.read(bytes, if is_kept { DebugInfo::Keep } else { DebugInfo::Drop }, &mut self.module)?;
        let mut findings = Findings::default();
        if summary.dropped_debug_info {
            findings.lifted.notices.push("debug information other than names and lines was dropped".to_owned());
        }
        Ok(findings)
    }

    #[allow(unused_variables, unused_mut, unreachable_code, reason = "which formats there are depends on the features")]
    fn translate(&mut self, format: Format, input: Input, options: &Options, observe: Observer) -> Result<Findings> {
        let Self { module, optimizer, verifier, .. } = self;
        let mut simplify = |module: &mut Module| {
            verifier.verify(module).map_err(|fault| fault.into_error(module))?;
            optimizer.prepare(module, observe)
        };
        let mut recorder = input.console.map(|(_, guest)| Recorder::new(guest));
        let (bytes, target) = (input.bytes, &options.target);
        let lifted = match (format, input.console.map(|(console, _)| console), &mut recorder) {
            #[cfg(feature = "direct3d")]
            (Format::Dxil | Format::Dxbc, ..) => {
                relume_d3d::lift(bytes, &options.direct3d, target, module)?.map(GuestResource::Direct3d)
            }
            #[cfg(feature = "gcn")]
            (Format::Gcn, Some(Console::Gcn(state)), Some(guest)) => {
                relume_gcn::translate(bytes, state, guest, target, module, &mut simplify)?.map(GuestResource::Gcn)
            }
            #[cfg(feature = "maxwell")]
            (Format::Maxwell, Some(Console::Maxwell(state)), Some(guest)) => {
                relume_maxwell::translate(bytes, state, guest, target, module, &mut simplify)?
                    .map(GuestResource::Maxwell)
            }
            (_, None::<Console>, _) if format.is_console() => {
                return Err(Error::new(ErrorKind::Guest, format!("a {format:?} shader needs its guest state")));
            }
            _ => return Err(format.unavailable()),
        };
        Ok(Findings { lifted, assumptions: recorder.map(Recorder::finish).unwrap_or_default(), is_translated: true })
    }

    /// Optimizes and writes the module.
    pub(crate) fn finish(&mut self, findings: Findings, options: &Options, observe: Observer) -> Result<Output> {
        let module = &mut self.module;
        if let Some(name) = &options.entry_point {
            relume_opt::keep_entry_point(module, name)?;
        }
        self.optimizer.optimize(module, observe)?;
        if findings.is_translated {
            relume_spirv::complete_interfaces(module)?;
            relume_spirv::declare_needs(module);
        }
        let code = match options.language {
            Language::Spirv => Code::Spirv(self.writer.write(module)?),
            Language::Glsl => Code::Text(write_glsl(module, options)?),
            Language::Ir => Code::Text(text::print(module)),
            Language::Dot => Code::Text(text::to_dot(module)),
        };
        let reflection = (!options.skips_reflection).then(|| reflection::reflect(module, &findings.lifted));
        Ok(Output { code, reflection, assumptions: findings.assumptions, notices: findings.lifted.notices })
    }
}

#[cfg(feature = "glsl")]
fn write_glsl(module: &Module, options: &Options) -> Result<String> {
    if module.entry_points.len() != 1 {
        let names: Vec<_> = module.entry_points.iter().map(|entry| &module.symbols[entry.name]).collect();
        return Err(Error::new(ErrorKind::Options, format!("GLSL has one entry point; choose among {names:?}")));
    }
    relume_glsl::write(module, &options.glsl)
}

#[cfg(not(feature = "glsl"))]
fn write_glsl(_: &Module, _: &Options) -> Result<String> {
    Err(Error::unsupported("this build of relume lacks the feature for GLSL output"))
}

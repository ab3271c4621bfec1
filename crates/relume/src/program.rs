//! A shader that is read once and compiled many times.

use std::fmt;
use std::sync::Arc;

use relume_ir::{Error, ErrorKind, Module, Result};
use relume_target::Guest;

use crate::compiler::{Findings, relaxes_guest};
use crate::input::Console;
use crate::{Compiler, Format, Input, Options, Output};

/// A shader that was read once, from which [`Compiler::compile_program`] and [`Compiler::compile_program_for`] make
/// variants. Threads may share it.
#[derive(Clone, Debug)]
pub struct Program {
    module: Module,
    findings: Findings,
    /// Those that it was read with.
    options: Options,
    console: Option<Arc<ConsoleShader>>,
}

/// A console's shader without its guest.
struct ConsoleShader {
    code: Vec<u8>,
    stage: ConsoleStage,
}

/// The state of the stage, and what the front end has made of the code so far.
enum ConsoleStage {
    #[cfg(feature = "gcn")]
    Gcn(Box<(crate::gcn::State, relume_gcn::Drafts)>),
    #[cfg(feature = "maxwell")]
    Maxwell(Box<(crate::maxwell::State, relume_maxwell::Drafts)>),
    #[allow(dead_code, reason = "it keeps the type inhabited in a build without consoles")]
    Absent,
}

impl ConsoleShader {
    fn new(code: &[u8], console: Console) -> Self {
        let stage = match console {
            #[cfg(feature = "gcn")]
            Console::Gcn(state, _) => ConsoleStage::Gcn(Box::new((state.clone(), Default::default()))),
            #[cfg(feature = "maxwell")]
            Console::Maxwell(state, _) => ConsoleStage::Maxwell(Box::new((state.clone(), Default::default()))),
            Console::Absent(_) => ConsoleStage::Absent,
        };
        Self { code: code.to_vec(), stage }
    }

    fn input<'a>(&'a self, format: Format, guest: &'a dyn Guest) -> Input<'a> {
        let console = match &self.stage {
            #[cfg(feature = "gcn")]
            ConsoleStage::Gcn(stage) => Console::Gcn(&stage.0, Some(&stage.1)),
            #[cfg(feature = "maxwell")]
            ConsoleStage::Maxwell(stage) => Console::Maxwell(&stage.0, Some(&stage.1)),
            ConsoleStage::Absent => Console::Absent(std::marker::PhantomData),
        };
        let mut input = Input::new(&self.code).with_format(format);
        input.console = Some((console, guest));
        input
    }
}

impl fmt::Debug for ConsoleShader {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ConsoleShader").field("length", &self.code.len()).finish_non_exhaustive()
    }
}

impl Program {
    fn format(&self) -> Format {
        self.findings.translated_from.unwrap_or(Format::Spirv)
    }

    /// Refuses options that would have given another program.
    fn check(&self, options: &Options) -> Result<()> {
        let format = self.format();
        let cause = if format != Format::Spirv && !options.translates_like(&self.options) {
            "the program was read for another target, or with other options for Direct3D"
        } else if relaxes_guest(&self.options, format) && !relaxes_guest(options, format) {
            "the program was read with relaxed floats, so it cannot be exact"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Options, cause))
    }
}

impl Compiler {
    /// Reads and verifies a shader, to compile it several times. The options that a front end consults take effect
    /// here: the target, Direct3D's, legalization and debug information.
    pub fn read<'a>(&mut self, input: impl Into<Input<'a>>, options: &Options) -> Result<Program> {
        let mut input = input.into();
        let mut console = None;
        if let Some((state, guest)) = input.console {
            let shader = console.insert(Arc::new(ConsoleShader::new(input.bytes, state)));
            input = shader.input(input.format()?, guest);
        }
        // Each variant may choose another entry point.
        let whole = Options { entry_point: None, ..options.clone() };
        let findings = self.guarded(|this| this.lift(input, &whole, &mut |_, _| {}))?;
        Ok(Program { module: self.module.clone(), findings, options: options.clone(), console })
    }

    /// Compiles a shader that was read before, typically with other specialization constants each time. Unless it
    /// was SPIR-V, the target and Direct3D's options must be those that it was read with. A console's shader is
    /// compiled for its guest as that was then.
    pub fn compile_program(&mut self, program: &Program, options: &Options) -> Result<Output> {
        program.check(options)?;
        self.module.clone_from(&program.module);
        self.guarded(|this| this.finish(program.findings.clone(), options, &mut |_, _| {}))
    }

    /// Compiles a console's shader that was read before, for a guest with other descriptors. The output is that of
    /// [`compile`](Self::compile) with this guest, but the code is not lifted again, unless the guest has another
    /// fetch shader, another table of jumps or, for Maxwell, buffers that are aligned or overlap otherwise.
    pub fn compile_program_for(&mut self, program: &Program, guest: &dyn Guest, options: &Options) -> Result<Output> {
        program.check(options)?;
        let Some(shader) = &program.console else {
            return Err(Error::new(ErrorKind::Options, format!("a {:?} shader has no guest", program.format())));
        };
        self.guarded(|this| {
            let findings = this.lift(shader.input(program.format(), guest), &program.options, &mut |_, _| {})?;
            this.finish(findings, options, &mut |_, _| {})
        })
    }
}

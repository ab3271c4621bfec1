//! The pipeline from bytes to bytes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use relume_ir::analysis::Declarations;
use relume_ir::limits::MAX_INPUT_BYTES;
use relume_ir::verify::Verifier;
use relume_ir::{Error, ErrorKind, Module, Result, text};
use relume_opt::{Observer, Optimizer, Settings, Transform, strip};
use relume_spirv::{Reader, Style, Typing, Writer};
use relume_target::{Assumption, Feature, Lifted, Recorder};

use crate::input::Console;
use crate::{Code, Format, GuestResource, Input, Language, Options, Output, glsl_text, listing, reflection};

/// Compiles shaders, one at a time. It keeps its buffers from one to the next, so use one for each thread.
#[derive(Debug, Default)]
pub struct Compiler {
    pub(crate) module: Module,
    /// Those of the last GLSL.
    pub(crate) origins: glsl_text::Origins,
    pub(crate) reader: Reader,
    verifier: Verifier,
    optimizer: Optimizer,
    declarations: Declarations,
    writer: Writer,
}

/// What a front end found out besides the module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub lifted: Lifted<GuestResource>,
    pub assumptions: Vec<Assumption>,
    /// The format, unless it was SPIR-V. The module then still has to declare its capabilities and interfaces.
    pub translated_from: Option<Format>,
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
        let format = input.format()?;
        self.optimizer.configure(settings(options, format));
        if format == Format::Spirv {
            return self.read_spirv(input.bytes, options);
        }
        options.target.check()?;
        self.module.clear();
        let findings = self.translate(format, input, options, observe)?;
        verify_translation(&mut self.verifier, &self.module, format)?;
        #[cfg(feature = "direct3d")]
        if !format.is_console() && relume_d3d::has_called_derivative(&self.module) {
            self.optimizer.join_functions(&mut self.module, observe)?;
            relume_d3d::steady_inlined_derivatives(&mut self.module)?;
        }
        if options.adds_debug_info {
            listing::describe(&mut self.module, input, format)?;
        }
        Ok(findings)
    }

    fn read_spirv(&mut self, bytes: &[u8], options: &Options) -> Result<Findings> {
        let typing = if options.legalizes || options.inlines_all { Typing::Loose } else { Typing::Strict };
        let summary = self.reader.read(bytes, typing, &mut self.module)?;
        let mut findings = Findings::default();
        if summary.has_dropped_debug_info && !options.strips_debug && !options.strips_non_semantic {
            findings
                .lifted
                .notice("OpenCL's debug information was dropped, since Vulkan takes only the non-semantic kind");
        }
        Ok(findings)
    }

    #[allow(unused_variables, unused_mut, unreachable_code, reason = "which formats there are depends on the features")]
    fn translate(&mut self, format: Format, input: Input, options: &Options, observe: Observer) -> Result<Findings> {
        let Self { module, optimizer, verifier, .. } = self;
        let mut simplify = |module: &mut Module| {
            verify_translation(verifier, module, format)?;
            optimizer.prepare(module, observe)
        };
        let mut recorder = input.console.map(|(_, guest)| Recorder::new(guest));
        let bytes = input.bytes;
        let target = &options.target;
        let lifted = match (format, input.console.map(|(console, _)| console), &mut recorder) {
            #[cfg(feature = "direct3d")]
            (Format::Dxil | Format::Dxbc, ..) => {
                let request = relume_d3d::Request {
                    entry_point: options.entry_point.as_deref(),
                    wants_source: options.adds_debug_info,
                    ..relume_d3d::Request::new(&options.direct3d, target)
                };
                let lifted = match input.bytecode {
                    Some(bytecode) => bytecode.lift(request, module)?,
                    None => relume_d3d::lift(bytes, request, module)?,
                };
                // Direct3D defines every access out of bounds, as Vulkan's second robustness does.
                Lifted { relies_on_robustness: true, ..lifted.map(GuestResource::Direct3d) }
            }
            #[cfg(feature = "gcn")]
            (Format::Gcn, Some(Console::Gcn(state, drafts)), Some(guest)) => {
                relume_gcn::translate(bytes, state, drafts, guest, target, module, &mut simplify)?
                    .map(GuestResource::Gcn)
            }
            #[cfg(feature = "maxwell")]
            (Format::Maxwell, Some(Console::Maxwell(state, drafts)), Some(guest)) => {
                use relume_target::Feature;
                // With relaxed floats, denormals are the device's.
                let keeps_denormals = target.has(Feature::PreserveDenormals) && !relaxes_guest(options, format);
                let target = target.clone().with_feature(Feature::PreserveDenormals, keeps_denormals);
                relume_maxwell::translate(bytes, state, drafts, guest, &target, module, &mut simplify)?
                    .map(GuestResource::Maxwell)
            }
            (_, None::<Console>, _) if format.is_console() => {
                return Err(Error::new(ErrorKind::Guest, format!("a {format:?} shader needs its guest state")));
            }
            _ => return Err(format.unavailable()),
        };
        module.version = target.vulkan().spirv_minor_version();
        Ok(Findings {
            lifted,
            assumptions: recorder.map(Recorder::finish).unwrap_or_default(),
            translated_from: Some(format),
        })
    }

    /// Optimizes and writes the module.
    pub(crate) fn finish(&mut self, mut findings: Findings, options: &Options, observe: Observer) -> Result<Output> {
        let notices = &mut findings.lifted.notices;
        self.narrow(options, notices)?;
        self.optimizer.configure(settings(options, findings.translated_from.unwrap_or(Format::Spirv)));
        self.optimizer.optimize_and_transform(&mut self.module, &options.transforms, notices, observe)?;
        if options.language == Language::Spirv {
            self.optimizer.shape_for_drivers(&mut self.module, observe)?;
        }
        if options.removes_unused_bindings {
            strip::unused_bindings(&mut self.module);
        }
        if options.strips_debug {
            self.module.strip_debug();
        }
        self.declare(&findings, options)?;
        let code = self.write(options, &mut findings.lifted.notices)?;
        let reflection =
            if options.skips_reflection { None } else { Some(reflection::reflect(&self.module, &findings.lifted)?) };
        Ok(Output { code, reflection, assumptions: findings.assumptions, notices: findings.lifted.notices })
    }

    /// Fits the optimized module to its target, and declares what it needs.
    fn declare(&mut self, findings: &Findings, options: &Options) -> Result<()> {
        let module = &mut self.module;
        if findings.translated_from.is_some() {
            if !options.target.has(Feature::Demote) {
                relume_spirv::read_helper_built_in(module)?;
            }
            relume_spirv::downgrade(module)?;
            relume_spirv::complete_interfaces(module)?;
        } else if options.legalizes || options.inlines_all {
            relume_spirv::expand_logical_copies(module)?;
        }
        relume_spirv::debug::write_out(module);
        self.declarations.compute(module);
        if findings.translated_from.is_some() {
            relume_spirv::declare_needs(module, &self.declarations);
            reflection::check_target(module, &findings.lifted, &options.target)?;
        } else if options.trims_capabilities {
            relume_spirv::trim_capabilities(module, &self.declarations);
        }
        match options.newest_version {
            Some(newest) if module.version > newest => {
                let cause =
                    format!("the module is SPIR-V 1.{}, and the environment takes at most 1.{newest}", module.version);
                Err(Error::new(ErrorKind::Options, cause))
            }
            _ => Ok(()),
        }
    }

    fn write(&mut self, options: &Options, notices: &mut Vec<String>) -> Result<Code> {
        let module = &mut self.module;
        let breaks_when_unreachable = options.transforms.contains(&Transform::BreakWhenUnreachable);
        self.writer.style = Style { has_canonical_ids: options.has_canonical_ids, breaks_when_unreachable };
        Ok(match options.language {
            Language::Spirv => Code::Spirv(self.writer.write_with(module, &self.declarations)?),
            Language::Glsl => {
                Code::Text(glsl_text::write(module, &mut self.optimizer, options, notices, &mut self.origins)?)
            }
            Language::Ir => Code::Text(text::print(module)),
            Language::Dot => Code::Text(text::to_dot(module)),
        })
    }

    /// Applies the options that choose among what the module holds.
    fn narrow(&mut self, options: &Options, notices: &mut Vec<String>) -> Result<()> {
        let module = &mut self.module;
        if options.strips_debug || options.language != Language::Spirv {
            module.drop_debug_info();
        }
        if let Some(name) = &options.entry_point {
            relume_opt::keep_entry_point(module, name)?;
        }
        if options.strips_non_semantic {
            strip::non_semantic(module);
        }
        if options.strips_reflect {
            strip::reflection(module);
        }
        let unknown = options.specialization.apply(module)?;
        notices.extend(unknown.iter().map(|id| format!("the shader has no specialization constant {id}")));
        if options.specialization.fixes_any() || options.strips_non_semantic {
            // An array that got its length may be too short for an index, and a stripped result may have had a use.
            self.verifier.verify(module).map_err(|fault| fault.into_error(module))?;
        }
        Ok(())
    }
}

/// Direct3D's input has types and dominance of its own, which may be wrong. Machine code has neither, so there the
/// verifier can only find a fault of the front end, and runs in debug builds alone.
fn verify_translation(verifier: &mut Verifier, module: &Module, format: Format) -> Result<()> {
    if format.is_console() && !cfg!(debug_assertions) {
        return Ok(());
    }
    let Err(fault) = verifier.verify(module) else { return Ok(()) };
    let error = fault.into_error(module);
    Err(if format.is_console() { Error::internal(error.cause()).at(error.place()) } else { error })
}

pub(crate) fn relaxes_guest(options: &Options, format: Format) -> bool {
    format.is_console() && options.floats == relume_ir::fold::FloatRules::Relaxed
}

fn settings(options: &Options, format: Format) -> Settings {
    let relaxes_guest = relaxes_guest(options, format);
    let is_specialized = options.specialization.fixes_any();
    Settings {
        level: options.level,
        floats: options.floats,
        inlines_all: options.inlines_all || options.legalizes,
        legalize: options.legalizes,
        is_specialized,
        widens: format == Format::Maxwell && options.target.has(Feature::Int64),
        has_checks: format != Format::Spirv,
        relaxes_guest,
        host_saturates: relaxes_guest || options.target.has(Feature::SaturatingConversions),
    }
}

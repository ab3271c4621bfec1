//! A converter: what a host says about one compilation, and running it.

mod setters;

use std::cell::Cell;
use std::ffi::CString;
use std::sync::Arc;

use relume::direct3d::{Bytecode, Class, Export, Stage};
use relume::{Code, Compiler, Feature, Input, Options, Target};
use spirv::Capability;

use crate::abi::{self, Status};
use crate::bindings::Bindings;
use crate::blob::Blob;
use crate::boundary::{self, Failure, Level, Result, answer, borrow, borrow_mut, c_string, guard};
use crate::module::declares;
use crate::options::Settings;
use crate::signatures::Signatures;

pub struct Converter {
    bytecode: Arc<Bytecode>,
    entry_point: Option<String>,
    pub settings: Settings,
    bindings: Bindings,
    signatures: Signatures,
    /// What went wrong in a function that has no result. Running reports it.
    failure: Option<Failure>,
    pub compiled: Option<Compiled>,
}

pub struct Compiled {
    pub words: Vec<u32>,
    pub export: Export,
    pub name: CString,
    pub notices: Option<CString>,
    pub fits_multiview: bool,
}

thread_local! {
    /// It keeps its buffers from one shader to the next.
    static COMPILER: Cell<Option<Box<Compiler>>> = const { Cell::new(None) };
}

fn writes_layer(export: &Export) -> bool {
    let mut outputs = export.outputs.iter().chain(&export.patch);
    outputs.any(|output| output.is_system_value && output.semantic.eq_ignore_ascii_case("SV_RenderTargetArrayIndex"))
}

impl Converter {
    fn export(&self) -> Result<usize> {
        match &self.entry_point {
            Some(name) => self
                .bytecode
                .find_export(name)
                .ok_or_else(|| Failure::argument(format!("there is no entry point {name:?}"))),
            None if self.bytecode.exports().is_empty() => Err(Failure::argument("the library has no entry point")),
            None => Ok(0),
        }
    }

    fn target(&self, export: &Export) -> Target {
        let settings = &self.settings;
        let has_derivatives = settings.target.has(Feature::LinearDerivativeGroups);
        // No option announces the modes for 32 bits. A shader that names one has a model that promises it.
        let names_denormal_mode = self.bytecode.bitcode().is_some();
        settings
            .target
            .clone()
            .with_feature(Feature::FlushDenormals, names_denormal_mode)
            .with_feature(Feature::PreserveDenormals, names_denormal_mode)
            .with_feature(Feature::QuadDerivativeGroups, has_derivatives && settings.has_quad_derivatives)
            // A device with ray queries always has it.
            .with_feature(Feature::RayPrimitiveCulling, settings.culls_primitives || !traces_rays(export))
    }

    fn compile(&self, options: &Options) -> Result<(Vec<u32>, Vec<String>)> {
        let mut compiler = COMPILER.take().unwrap_or_default();
        let output = compiler.compile(Input::direct3d(&self.bytecode), options);
        COMPILER.set(Some(compiler));
        let output = output?;
        let Code::Spirv(words) = output.code else { unreachable!("SPIR-V is the default") };
        Ok((words, output.notices))
    }

    fn run(&self) -> Result<Compiled> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let position = self.export()?;
        let export = &self.bytecode.exports()[position];
        let layout = self.bindings.layout(&self.settings, export.stage, &self.bytecode.resources(position)?)?;
        let mut direct3d = self.settings.direct3d.clone().with_layout(layout).with_export(&export.mangled_name);
        self.signatures.apply(export, &mut direct3d.pipeline)?;
        // The host asks about this afterwards, and then does not use the module with multiview.
        let is_last_stage = direct3d.pipeline.view_instancing.is_some_and(|views| views.is_last_stage);
        let fits_multiview = !(is_last_stage && writes_layer(export));
        if !fits_multiview {
            direct3d.pipeline.view_instancing = None;
        }

        let options = Options::new().with_reflection(false).with_direct3d(direct3d).with_target(self.target(export));
        let (words, notices) = self.compile(&options)?;
        if self.needs_micromaps(export, &words) {
            return Err(Failure::unsupported("tracing through opacity micromaps"));
        }

        for notice in &notices {
            boundary::log(Level::Debug, notice);
        }
        let notices = if notices.is_empty() { None } else { Some(c_string(&notices.join("\n"))) };
        Ok(Compiled { words, export: export.clone(), name: c_string(&export.name), notices, fits_multiview })
    }

    fn needs_micromaps(&self, export: &Export, words: &[u32]) -> bool {
        let in_traces = self.settings.traces_see_micromaps && traces_rays(export);
        let in_queries = self.settings.queries_see_micromaps && declares(words, Capability::RayQueryKHR);
        in_traces || in_queries
    }

    /// A class of resources by its number. An unknown one makes running fail.
    fn class(&mut self, number: u32) -> Class {
        let Some(class) = abi::class_of(number) else {
            self.failure = Some(Failure::argument(format!("{number} is not a class of resources")));
            return Class::Srv;
        };
        class
    }
}

fn traces_rays(export: &Export) -> bool {
    use Stage::*;
    matches!(export.stage, Some(RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_create_converter(blob: *const Blob, result: *mut *mut Converter) -> Status {
    let create = || {
        let converter = Converter {
            bytecode: unsafe { borrow(blob) }?.bytecode.clone(),
            entry_point: None,
            settings: Settings::default(),
            bindings: Bindings::default(),
            signatures: Signatures::default(),
            failure: None,
            compiled: None,
        };
        Ok(Box::into_raw(Box::new(converter)))
    };
    unsafe { answer(result, create) }
}

/// The second blob only has names for debuggers.
#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_create_converter_with_reflection(
    blob: *const Blob,
    _: *const Blob,
    result: *mut *mut Converter,
) -> Status {
    unsafe { dxil_spv_create_converter(blob, result) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_free(converter: *mut Converter) {
    unsafe { boundary::free(converter) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dxil_spv_converter_run(converter: *mut Converter) -> Status {
    guard(|| {
        let converter = unsafe { borrow_mut(converter) }?;
        converter.compiled = None;
        converter.compiled = Some(converter.run()?);
        Ok(())
    })
}

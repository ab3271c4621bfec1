//! The last step of the pipeline for GLSL.

use relume_ir::{Error, Module, Result};
use relume_opt::Optimizer;

use crate::Options;

/// Positions in the text, each with the location of an instruction that the statement there stands for.
pub type Origins = Vec<(usize, relume_ir::Location)>;

/// Writes an optimized module. GLSL has fewer ways than SPIR-V to pass and hold pointers and resources, so a module
/// that uses the others is first inlined, as HLSL's output is to make it legal.
#[cfg(feature = "glsl")]
pub fn write(
    module: &mut Module,
    optimizer: &mut Optimizer,
    options: &Options,
    notices: &mut Vec<String>,
    origins: &mut Origins,
) -> Result<String> {
    use relume_opt::{Level, Settings};

    if module.entry_points.len() != 1 {
        let names: Vec<_> = module.entry_points.iter().map(|entry| &module.symbols[entry.name]).collect();
        let cause = format!("GLSL has one entry point; choose among {names:?}");
        return Err(Error::new(relume_ir::ErrorKind::Options, cause));
    }
    if let Some(&number) = module.newer_capabilities.first() {
        let name = relume_spirv::capability_name(number).map_or_else(|| number.to_string(), str::to_owned);
        return Err(Error::unsupported(format!("the capability {name} cannot be written as GLSL")));
    }
    let source = match relume_glsl::write(module, &options.glsl) {
        Ok(source) => source,
        Err(refusal) if refusal.may_yield_to_inlining => {
            notices.push(format!("all calls were inlined and optimized, since {}", refusal.error.cause()));
            optimizer.configure(Settings {
                level: Level::Full,
                floats: options.floats,
                inlines_all: true,
                ..Settings::default()
            });
            optimizer.optimize(module, &mut |_, _| {})?;
            relume_glsl::write(module, &options.glsl).map_err(|refusal| refusal.error)?
        }
        Err(refusal) => return Err(refusal.error),
    };
    notices.extend(source.notices);
    *origins = source.origins;
    Ok(source.text)
}

#[cfg(not(feature = "glsl"))]
pub fn write(_: &mut Module, _: &mut Optimizer, _: &Options, _: &mut Vec<String>, _: &mut Origins) -> Result<String> {
    Err(Error::unsupported("this build of relume lacks the feature for GLSL output"))
}

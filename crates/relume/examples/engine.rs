//! An engine reads a material's shader once, and makes a variant for each set of features that it meets.
//!
//!     cargo run -p relume --example engine -- SHADER.spv CACHE_FOLDER

use std::error::Error;
use std::fs;
use std::path::Path;

use relume::{CacheKey, Compiler, Options, Output, Program};

/// A shader with a folder of its variants.
struct Material<'a> {
    bytes: Vec<u8>,
    program: Program,
    cache: &'a Path,
}

impl Material<'_> {
    fn variant(&self, compiler: &mut Compiler, options: &Options) -> Result<Output, Box<dyn Error>> {
        let path = self.cache.join(CacheKey::new(&self.bytes, options).to_string());
        // An entry that is absent or damaged just means compiling again.
        if let Some(output) = fs::read(&path).ok().and_then(|entry| Output::from_bytes(&entry).ok().flatten()) {
            return Ok(output);
        }
        let output = compiler.compile_program(&self.program, options)?;
        fs::write(path, output.to_bytes())?;
        Ok(output)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, shader, cache] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: engine SHADER.spv CACHE_FOLDER".into());
    };
    fs::create_dir_all(cache)?;
    let bytes = fs::read(shader)?;
    let mut compiler = Compiler::new();
    let material = Material { program: compiler.read(&bytes, &Options::new())?, bytes, cache: Path::new(cache) };

    let generic = material.variant(&mut compiler, &Options::new())?;
    println!("generic: {} bytes", generic.code.bytes().len());
    let constants = generic.reflection.iter().flat_map(|reflection| &reflection.spec_constants);
    for switch in constants.filter(|constant| constant.type_name == "bool") {
        let options = Options::new().with_spec_constant(switch.id, false).with_frozen_spec_constants(true);
        let variant = material.variant(&mut compiler, &options)?;
        println!("without {:?}: {} bytes", switch.name, variant.code.bytes().len());
    }
    Ok(())
}

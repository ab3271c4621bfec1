//! A Direct3D layer translates a shader for a root signature: root constants in `b0`, and a table for each class.
//!
//!     cargo run -p relume --example direct3d_layer -- SHADER.dxil

use std::error::Error;

use relume::direct3d::{self, Class, Layout, Mapping, Source};
use relume::{Compiler, Feature, Options, Target};

const ROOT_CONSTANTS: u32 = 32;

fn layout() -> Layout {
    let constants = Mapping::new(Class::Cbv, 0, 0, Source::Constants { word: 0, words: ROOT_CONSTANTS });
    // The push constants go on with the heap index of each table.
    let table = |(word, class)| Mapping::new(class, 0, 0, Source::Table { word, offset: 0 }).with_count(u32::MAX);
    let tables = (ROOT_CONSTANTS..).zip([Class::Cbv, Class::Srv, Class::Uav, Class::Sampler]).map(table);
    tables.fold(Layout::default().with_mapping(constants), Layout::with_mapping)
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: direct3d_layer SHADER.dxil")?;
    let device = Target::default().with_subgroup_sizes(32..=64).with_feature(Feature::Barycentrics, false);
    let options = Options::new().with_target(device).with_direct3d(direct3d::Options::default().with_layout(layout()));

    let output = Compiler::new().compile(&std::fs::read(path)?, &options)?;

    let reflection = output.reflection.ok_or("the options asked for reflection")?;
    println!("{} bytes of SPIR-V, {} of push constants", output.code.bytes().len(), reflection.push_constant_bytes);
    for binding in &reflection.bindings {
        println!("set {}, binding {}: {:?} for {:?}", binding.set, binding.binding, binding.kind, binding.guest);
    }
    println!("enable {:?}", reflection.features);
    Ok(())
}

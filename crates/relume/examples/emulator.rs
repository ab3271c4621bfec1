//! A Switch emulator translates a fragment shader at its first draw, and again only when the guest's state demands it.
//!
//!     cargo run -p relume --example emulator -- SHADER.dksh

use std::collections::HashMap;
use std::error::Error;

use relume::maxwell::{ComponentType, Stage, State, TextureHeader, TextureKind};
use relume::{CacheKey, Compiler, Guest, GuestLocation, Input, Options, Output, Unmapped};

/// The bank in which the guest's driver keeps the handles of textures.
const TEXTURE_BANK: u32 = 0;

/// The emulated GPU at the time of a draw. This one has the same handle and the same texture in every slot.
struct Gpu {
    handle: u32,
    texture: TextureHeader,
}

impl Guest for Gpu {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        match at {
            GuestLocation::Bank { bank: TEXTURE_BANK, .. } => words.fill(self.handle),
            GuestLocation::TextureHeader(handle) if handle == self.handle => words.fill(self.texture.word()),
            _ => return Err(Unmapped),
        }
        Ok(())
    }
}

#[derive(Default)]
struct ShaderCache {
    compiler: Compiler,
    /// One shader has several translations if draws differ in what it assumes.
    translations: HashMap<CacheKey, Vec<Output>>,
}

impl ShaderCache {
    fn shader_for_draw(&mut self, code: &[u8], state: &State, gpu: &Gpu) -> relume::Result<&Output> {
        let input = Input::maxwell(code, state, gpu);
        let options = Options::new();
        let known = self.translations.entry(CacheKey::new(input, &options)).or_default();
        let position = known.iter().position(|output| output.is_valid_for(gpu)).unwrap_or(known.len());
        if position == known.len() {
            known.push(self.compiler.compile(input, &options)?);
        }
        Ok(&known[position])
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let code = std::fs::read(std::env::args().nth(1).ok_or("usage: emulator SHADER.dksh")?)?;
    let state = State::new(Stage::Fragment).with_texture_bank(TEXTURE_BANK);
    let texture = TextureHeader::new(TextureKind::D2, ComponentType::Float);
    let draws = [
        ("the first draw", Gpu { handle: 1, texture }),
        ("another texture of the same kind", Gpu { handle: 2, texture }),
        ("a texture with texel coordinates", Gpu { handle: 3, texture: texture.with_normalized(false) }),
    ];

    let mut cache = ShaderCache::default();
    for (draw, gpu) in &draws {
        let output = cache.shader_for_draw(&code, &state, gpu)?;
        println!("{draw}: {} bytes", output.code.bytes().len());
        for binding in output.reflection.iter().flat_map(|reflection| &reflection.bindings) {
            println!("  binding {} is {:?}", binding.binding, binding.guest);
        }
    }
    println!("{} draws took {} translations", draws.len(), cache.translations.values().flatten().count());
    Ok(())
}

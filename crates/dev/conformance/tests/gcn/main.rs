//! The GCN cases give their expected values, and a translation records all that it relies on.

mod assembler;
mod bench;
mod contention;
mod descriptors;
mod images;
mod limits;
mod memory;
mod modifiers;
mod opcodes;
mod pixels;
mod pro;
mod programs;
mod random_waves;
mod singles;
mod skipped_lanes;
mod values;
mod waves;

use relume::gcn::Env;
use relume::{Compiler, Format, Guest, GuestLocation, Input, Options, Unmapped};
use relume_conformance::cases;

#[test]
fn on_vulkan() {
    cases::assert_all_right(Format::Gcn, bench::vulkan(), &Options::new(), None);
}

/// An env in which some bits of one word are flipped.
struct Changed<'a> {
    env: &'a Env,
    at: GuestLocation,
    bits: u32,
}

impl Guest for Changed<'_> {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        self.env.read(at, words)?;
        if at == self.at {
            words[0] ^= self.bits;
        }
        Ok(())
    }
}

#[test]
fn an_output_that_is_still_valid_is_what_compiling_again_gives() {
    let folder = relume_testkit::fixtures().join("cases/gcn-fetch-shader/gcn");
    let code = std::fs::read(folder.join("vertex.bin")).unwrap();
    let env = Env::parse(&std::fs::read_to_string(folder.join("vertex.env.json")).unwrap()).unwrap();
    let compile = |guest: &dyn Guest| Compiler::new().compile(Input::gcn(&code, env.state(), guest), &Options::new());
    let output = compile(&env).unwrap();
    let memory = env.memory().flat_map(|(start, words)| (0..words.len() as u64).map(move |word| start + 4 * word));
    let places = (0..env.state().user_data_count).map(GuestLocation::UserData).chain(memory.map(GuestLocation::Memory));
    let changes = places.flat_map(|at| [1, 1 << 16].map(|bits| Changed { env: &env, at, bits }));
    let (valid, invalid): (Vec<_>, Vec<_>) = changes.partition(|changed| output.is_valid_for(changed));
    assert!(!valid.is_empty() && !invalid.is_empty());
    for changed in valid {
        assert_eq!(compile(&changed).unwrap().code.bytes(), output.code.bytes(), "{:?}", changed.at);
    }
}

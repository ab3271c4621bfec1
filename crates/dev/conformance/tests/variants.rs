//! A variant of a console's program is what compiling from the start gives, whatever has changed in the guest.

use std::cell::RefCell;

use relume::{Compiler, Env, ErrorKind, Format, Guest, GuestLocation, Input, Options, Unmapped};

/// A guest in which some bits of one word are flipped. It notes each place that is read.
struct Changed<'a> {
    guest: &'a dyn Guest,
    change: Option<(GuestLocation, u32)>,
    places: RefCell<Vec<GuestLocation>>,
}

impl Guest for Changed<'_> {
    fn read(&self, at: GuestLocation, words: &mut [u32]) -> Result<(), Unmapped> {
        self.guest.read(at, words)?;
        let mut places = self.places.borrow_mut();
        if !places.contains(&at) {
            places.push(at);
        }
        match self.change {
            Some((place, bits)) if place == at => words[0] ^= bits,
            _ => {}
        }
        Ok(())
    }
}

fn input<'a>(env: &'a Env, code: &'a [u8], guest: &'a dyn Guest) -> Input<'a> {
    match env {
        Env::Gcn(env) => Input::gcn(code, env.state(), guest),
        Env::Maxwell(env) => Input::maxwell(code, env.state(), guest),
        _ => unreachable!("there are two consoles"),
    }
}

fn check(format: Format, name: &str) {
    let path = relume_testkit::fixtures().join("cases").join(name);
    let code = std::fs::read(&path).unwrap();
    let env = Env::parse(format, &std::fs::read_to_string(path.with_extension("env.json")).unwrap()).unwrap();
    let guest: &dyn Guest = match &env {
        Env::Gcn(env) => env,
        Env::Maxwell(env) => env,
        _ => unreachable!("there are two consoles"),
    };
    let changed = |change| Changed { guest, change, places: RefCell::default() };
    let options = Options::new();
    let mut compiler = Compiler::new();
    let unchanged = changed(None);
    let program = compiler.read(input(&env, &code, &unchanged), &options).unwrap();
    let first = compiler.compile_program(&program, &options).unwrap();
    assert_eq!(compiler.compile_program_for(&program, guest, &options).unwrap(), first, "{name}");

    let mut others = 0;
    for place in unchanged.places.take() {
        for bits in [1, 1 << 18, 1 << 28] {
            let guest = changed(Some((place, bits)));
            let variant = compiler.compile_program_for(&program, &guest, &options);
            let fresh = compiler.compile(input(&env, &code, &guest), &options);
            others += usize::from(variant.as_ref().is_ok_and(|output| output.code != first.code));
            let [variant, fresh] = [variant, fresh].map(|result| result.map_err(|error| error.to_string()));
            assert_eq!(variant, fresh, "{name} with {bits:#x} flipped at {place:x?}");
        }
    }
    assert!(others > 0, "no change gave {name} other code");
}

#[test]
fn variants_of_gcn() {
    check(Format::Gcn, "gcn-fetch-shader/gcn/vertex.bin");
    check(Format::Gcn, "histogram/gcn-aco/compute.bin");
    check(Format::Gcn, "draw-texture-linear/gcn-llvm/fragment.bin");
}

#[test]
fn variants_of_maxwell() {
    check(Format::Maxwell, "draw-texture-linear/maxwell/fragment.dksh");
}

#[test]
fn only_a_console_has_a_guest() {
    let module = std::fs::read(relume_testkit::fixtures().join("cases/histogram/spirv/compute.spv")).unwrap();
    let mut compiler = Compiler::new();
    let program = compiler.read(&module, &Options::new()).unwrap();
    let guest = relume::gcn::Env::parse(r#"{"stage": "compute"}"#).unwrap();
    let error = compiler.compile_program_for(&program, &guest, &Options::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Options);
}

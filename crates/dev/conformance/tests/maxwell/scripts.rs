//! Short programs for the instructions that do not just compute, with results worked out from their descriptions.

mod attributes;
mod control;
mod surfaces;
mod textures;

/// Code, and what runs it and checks the result.
pub type Script = (&'static str, fn(&str));

/// The code of all scripts.
pub fn texts() -> impl Iterator<Item = &'static str> {
    let scripts = attributes::SCRIPTS.iter().chain(control::SCRIPTS).map(|&(text, _)| text);
    let reads = textures::READS.iter().map(|&(text, _)| text).chain(textures::SCRIPTS.iter().map(|&(text, _)| text));
    scripts.chain(reads).chain(surfaces::ACCESSES.iter().map(|&(text, _)| text))
}

/// Runs them all, and names those that fail.
fn run_all<T: Copy + std::panic::RefUnwindSafe>(cases: &[(&str, T)], run: fn(&str, T)) {
    let fails = |&&(text, expected): &&(&str, T)| std::panic::catch_unwind(|| run(text, expected)).is_err();
    let failed = Vec::from_iter(cases.iter().filter(fails).map(|(text, _)| text));
    assert!(failed.is_empty(), "{failed:#?}");
}

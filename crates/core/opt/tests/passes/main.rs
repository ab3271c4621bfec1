//! Pass tests: IR text in, snapshot out.
//!
//! A case names its passes on its first line and defines function `@1`, from two words to one. `prelude.ir` calls it
//! in each lane. The cases in `changed/` have a snapshot, and those in `unchanged/` must stay as they are. The
//! interpreter must give the same results before and after, and a second run of the passes must change nothing.

mod ranges;

use std::path::{Path, PathBuf};

use relume_ir::fold::FloatRules;
use relume_ir::{Module, text};
use relume_opt::{Optimizer, Pass, Settings};

const PRELUDE: &str = include_str!("prelude.ir");
const PASSES: [Pass; 13] = [
    Pass::Coalesce,
    Pass::Relax,
    Pass::Bound,
    Pass::Structurize,
    Pass::Inline,
    Pass::Promote,
    Pass::Simplify,
    Pass::Retype,
    Pass::Widen,
    Pass::Dce,
    Pass::Flow,
    Pass::Unroll,
    Pass::Lower,
];
/// Two words for each of eight lanes.
const WORDS: [u32; 16] = [0, 0, 1, 2, 7, 3, 2, 9, 0x4040_0000, 0x3f80_0000, 5, 5, 0xc020_0000, 1, 12, 0x4f80_0000];

fn cases(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

fn apply(module: &mut Module, first_line: &str) {
    let mut optimizer = Optimizer::default();
    for name in first_line.strip_prefix("// passes:").expect("a case starts with its passes").split_whitespace() {
        match PASSES.iter().find(|pass| format!("{pass:?}").eq_ignore_ascii_case(name)) {
            Some(&pass) => _ = optimizer.run(pass, module).unwrap(),
            None if name == "--relaxed" => {
                optimizer.configure(Settings { floats: FloatRules::Relaxed, ..Settings::default() })
            }
            None => panic!("there is no pass {name}"),
        }
    }
}

fn results(module: &Module) -> Vec<Vec<u32>> {
    relume_interp::run_on_buffers(module, &[&WORDS], relume_interp::Settings::default()).unwrap()
}

/// The text of the case's functions before and after its passes.
fn run(path: &Path) -> (String, String) {
    let source = std::fs::read_to_string(path).unwrap();
    let mut module =
        text::parse(&format!("{source}{PRELUDE}")).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let own_part = |module: &Module| {
        let whole = text::print(module);
        assert_eq!(text::print(&text::parse(&whole).unwrap()), whole, "{} does not read back", path.display());
        whole[whole.find("function @1").unwrap()..].to_owned()
    };
    let before = own_part(&module);
    let expected = results(&module);
    let first_line = source.lines().next().unwrap();
    apply(&mut module, first_line);
    let after = own_part(&module);
    assert!(
        first_line.contains("--relaxed") || results(&module) == expected,
        "{} computes something else:\n{after}",
        path.display()
    );
    apply(&mut module, first_line);
    assert_eq!(own_part(&module), after, "a second run changes {}", path.display());
    (before, after)
}

#[test]
fn changed() {
    for path in cases("changed") {
        let (before, after) = run(&path);
        assert_ne!(before, after, "{}", path.display());
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), after);
        });
    }
}

#[test]
fn unchanged() {
    for path in cases("unchanged") {
        let (before, after) = run(&path);
        assert_eq!(after, before, "{}", path.display());
    }
}

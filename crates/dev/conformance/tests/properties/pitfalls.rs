//! Small programs on which optimizers have gone wrong keep their results on lavapipe.

use relume::{Compiler, Level, Options};

use crate::runs;

/// Each program writes at most this many words, and needs no input.
const WORDS: usize = 96;

#[test]
fn pitfalls_keep_their_results() {
    let paths: Vec<_> =
        relume_testkit::fixtures().join("pitfalls").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 9);
    for path in paths {
        let source = std::fs::read_to_string(&path).unwrap();
        let original = match path.extension().unwrap() == "comp" {
            true => relume_testkit::glslang(&["--target-env", "vulkan1.1", "-S", "comp"], &source).unwrap(),
            false => relume_testkit::assemble("vulkan1.1", &source),
        };
        let expected = runs::on_vulkan(&bytemuck::pod_collect_to_vec(&original), &[0; WORDS], 1);
        assert!(expected.iter().any(|&word| word != 0), "{}", path.display());
        for level in [Level::None, Level::Quick, Level::Full] {
            let code = Compiler::new().compile(&original, &Options::new().with_level(level)).unwrap().code;
            relume_testkit::assert_valid(code.words().unwrap());
            assert_eq!(
                runs::on_vulkan(code.words().unwrap(), &[0; WORDS], 1),
                expected,
                "{} at {level:?}",
                path.display()
            );
        }
    }
}

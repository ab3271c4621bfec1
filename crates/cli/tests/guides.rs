//! The worked examples of the guides run, and print what the guides say.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

#[track_caller]
fn run(line: &str, folder: &Path) -> String {
    let words = shlex::split(line).unwrap();
    let program = if words[0] == "relume" { env!("CARGO_BIN_EXE_relume") } else { env!("CARGO_BIN_EXE_relume-opt") };
    let outcome = Command::new(program).args(&words[1..]).current_dir(folder).output().unwrap();
    assert!(outcome.status.success(), "{line}: {}", String::from_utf8_lossy(&outcome.stderr));
    String::from_utf8(outcome.stdout).unwrap()
}

#[test]
fn each_guide_starts_from_an_example_that_works() {
    let root = relume_testkit::fixtures().join("..");
    for name in ["guides/engine", "guides/direct3d", "guides/ps4", "guides/switch", "guides/modding", "gcn-stages"] {
        let folder = tempfile::tempdir().unwrap();
        for inputs in ["tests", "examples"] {
            std::os::unix::fs::symlink(root.join(inputs), folder.path().join(inputs)).unwrap();
        }
        let guide = fs::read_to_string(root.join(format!("docs/{name}.md"))).unwrap();
        let (_, example) = guide.split_once("```console\n").unwrap();
        let mut printed = String::new();
        for line in example.lines().take_while(|&line| line != "```") {
            match line.strip_prefix("$ ") {
                Some(command) => printed = run(command, folder.path()),
                None => assert!(printed.contains(line), "{name}: {line} is not in\n{printed}"),
            }
        }
    }
}

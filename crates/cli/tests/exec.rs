//! `relume exec`, on programs from a cross compiler.
#![cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};

use relume_testkit::aarch64::{compile, prefix, qemu};

const PROGRAMS: [&str; 8] =
    ["atomics", "format", "hash", "interpreter", "nbody", "recursion", "simd_integer", "strings"];

fn exec(program: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_relume"));
    command.env_remove("QEMU_LD_PREFIX").arg("exec").arg(program);
    command
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

/// Each program is built at one level. With `RELUME_ROUNDS`, each is built at all.
#[test]
fn programs_print_what_they_should() {
    let folder = tempfile::tempdir().unwrap();
    let levels = ["-O2", "-Os", "-O0", "-O3"];
    let count = if std::env::var_os("RELUME_ROUNDS").is_some() { levels.len() } else { 1 };
    for (index, name) in PROGRAMS.map(|name| format!("programs/{name}")).iter().enumerate() {
        let expected = std::fs::read(relume_testkit::fixtures().join(format!("aarch64/{name}.expected"))).unwrap();
        for level in levels.iter().cycle().skip(index).take(count) {
            let Output { status, stdout, stderr } =
                exec(&compile(name, &[level, "-static"], folder.path())).output().unwrap();
            assert_eq!((text(&stderr), text(&stdout), status.code()), ("", text(&expected), Some(0)), "{name} {level}");
        }
    }
}

#[test]
fn four_threads_count_right() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = exec(&compile("threads", &["-O2", "-static"], folder.path())).output().unwrap();
    assert_eq!((text(&outcome.stderr), text(&outcome.stdout)), ("", "2400000 13568 800000 800000 2000000\n"));
}

#[test]
fn system_calls_and_signals_act_as_under_qemu() {
    let folder = tempfile::tempdir().unwrap();
    let program = compile("system", &["-O2", "-static"], folder.path());
    let [ours, theirs] = [exec(&program), qemu(&program)].map(|mut command| {
        command.args(["--help", "", "--", "two words"]).env("GREETING", "hello").current_dir(&folder).output().unwrap()
    });
    assert_eq!((text(&ours.stderr), text(&ours.stdout), ours.status.code()), ("", text(&theirs.stdout), Some(3)));
}

#[test]
fn runtimes_get_what_linux_gives_them_whether_static_or_dynamic() {
    let folder = tempfile::tempdir().unwrap();
    for linking in ["-static", "-pie"] {
        let program = compile("kernel", &["-O1", "-fPIE", "-Wl,-z,execstack", linking], folder.path());
        let outcome = exec(&program).env("QEMU_LD_PREFIX", prefix()).current_dir(&folder).output().unwrap();
        assert_eq!((text(&outcome.stderr), text(&outcome.stdout)), ("", "38 passed\n"), "{linking}");
    }
}

#[test]
fn a_program_ends_with_its_status_or_its_signal() {
    let folder = tempfile::tempdir().unwrap();
    let program = compile("system", &["-O2", "-static"], folder.path());
    let run = |ending| exec(&program).arg(ending).current_dir(&folder).output().unwrap();
    let endings =
        [("abort", 6, ""), ("fault", 11, "invalid write at 0x1234"), ("undefined", 4, "instruction 0xb8200020 at 0x")];
    for (ending, signal, message) in endings {
        let Output { status, stderr, .. } = run(ending);
        assert_eq!(status.signal(), Some(signal));
        assert!(text(&stderr).contains(message), "{}", text(&stderr));
    }
    let relaunched = run("exec");
    assert_eq!((text(&relaunched.stdout), relaunched.status.code()), ("renamed\n", Some(7)));
}

#[test]
fn other_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |program: &Path| {
        let outcome = exec(program).output().unwrap();
        assert_eq!(outcome.status.code(), Some(1));
        String::from_utf8(outcome.stderr).unwrap()
    };
    let without_loader = compile("threads", &["-Wl,--dynamic-linker=/absent/ld.so"], folder.path());
    assert!(refusal(&without_loader).contains("its loader /absent/ld.so: No such file"));
    assert!(refusal(Path::new(env!("CARGO_BIN_EXE_relume"))).contains("not an AArch64 Linux program"));
    assert!(refusal(&folder.path().join("absent")).contains("absent: No such file"));
    let program = compile("threads", &["-static"], folder.path());
    for (length, cause) in [(8000, "a segment is cut short"), (100, "headers are cut short"), (10, "not an AArch64")] {
        std::fs::File::options().write(true).open(&program).unwrap().set_len(length).unwrap();
        assert!(refusal(&program).contains(cause));
    }
}

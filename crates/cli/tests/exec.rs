//! `relume exec`, on programs from a cross compiler.
#![cfg(all(feature = "aarch64", target_os = "linux", target_arch = "x86_64"))]

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};

use relume_testkit::aarch32;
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
fn an_exclusive_store_fails_after_any_write_of_another_thread() {
    const EXPECTED: &str = "missed 0 plain writes\nmissed 0 writes of the kernel's\nthe children counted to 8\n";
    let folder = tempfile::tempdir().unwrap();
    for compile in [compile, aarch32::compile] {
        let outcome = exec(&compile("exclusives", &["-O2", "-static"], folder.path())).output().unwrap();
        assert_eq!((text(&outcome.stderr), text(&outcome.stdout)), ("", EXPECTED));
    }
}

#[test]
fn a_pair_that_processes_share_is_right_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    for compile in [compile, aarch32::compile] {
        let program = compile("shared_pairs", &["-O2", "-static"], folder.path());
        let counted = exec(&program).arg("count").output().unwrap();
        assert_eq!((text(&counted.stderr), text(&counted.stdout)), ("", "counted to 8000\n"));

        let popped = exec(&program).arg("pop").output().unwrap();
        assert_eq!((text(&popped.stdout), popped.status.code()), ("", Some(1)));
        let cause = "the exclusive pair at 0x50000000 would have to see the writes of other processes";
        assert!(text(&popped.stderr).contains(cause), "{}", text(&popped.stderr));

        let mut trusting = exec(Path::new("--ignore-other-processes"));
        let popped = trusting.arg(&program).arg("start-pop").output().unwrap();
        assert_eq!((text(&popped.stderr), text(&popped.stdout)), ("", "the top is 2\n"));
    }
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
        assert_eq!((text(&outcome.stderr), text(&outcome.stdout)), ("", "48 passed\n"), "{linking}");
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
    assert!(refusal(Path::new(env!("CARGO_BIN_EXE_relume"))).contains("not an Arm Linux program"));
    assert!(refusal(&folder.path().join("absent")).contains("absent: No such file"));
    let program = compile("threads", &["-static"], folder.path());
    for (length, cause) in [(8000, "a segment is cut short"), (100, "headers are cut short"), (10, "not an Arm")] {
        std::fs::File::options().write(true).open(&program).unwrap().set_len(length).unwrap();
        assert!(refusal(&program).contains(cause));
    }
}

#[test]
fn programs_of_32_bits_act_as_under_qemu() {
    let folder = tempfile::tempdir().unwrap();
    for (name, encoding) in
        [("system", "-mthumb"), ("system", "-marm"), ("threads", "-mthumb"), ("programs/format", "-marm")]
    {
        let program = aarch32::compile(name, &["-O2", "-static", encoding], folder.path());
        let [ours, theirs] = [exec(&program), aarch32::qemu(&program)].map(|mut command| {
            command.args(["--help", "two words"]).env("GREETING", "hello").current_dir(&folder).output().unwrap()
        });
        // qemu names an older architecture than the one that it runs.
        let expected = text(&theirs.stdout).replace("armv7l", "armv8l");
        assert_eq!((text(&ours.stderr), text(&ours.stdout), ours.status), ("", &expected[..], theirs.status), "{name}");
    }
}

#[test]
fn runtimes_of_32_bits_get_what_linux_gives_them_with_either_width_of_time() {
    let folder = tempfile::tempdir().unwrap();
    for flags in [&["-static"][..], &["-pie", "-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64"]] {
        let program =
            aarch32::compile("kernel", &[&["-O1", "-fPIE", "-Wl,-z,execstack"], flags].concat(), folder.path());
        let outcome = exec(&program).env("QEMU_LD_PREFIX", aarch32::prefix()).current_dir(&folder).output().unwrap();
        assert_eq!((text(&outcome.stderr), text(&outcome.stdout)), ("", "48 passed\n"), "{flags:?}");
    }
}

#[test]
fn arm_code_is_listed() {
    let folder = tempfile::tempdir().unwrap();
    let list = |flags: &[&str], path: &Path| {
        let outcome = Command::new(env!("CARGO_BIN_EXE_relume")).arg("disasm").args(flags).arg(path).output().unwrap();
        assert_eq!(text(&outcome.stderr), "");
        String::from_utf8(outcome.stdout).unwrap()
    };
    let raw = folder.path().join("raw");
    std::fs::write(&raw, [0x08, 0xbf, 0x48, 0x1c, 0x70, 0x47]).unwrap();
    let thumb = "       0:  bf08       it eq\n       2:  1c48       addeq r0, r1, #0x1\n       4:  4770       bx lr\n";
    assert_eq!(list(&["--arm", "t32"], &raw), thumb);
    for (build, instruction) in
        [(compile as fn(&str, &[&str], &Path) -> _, "d65f03c0   ret"), (aarch32::compile, "  push {r")]
    {
        let listing = list(&[], &build("threads", &["-O1"], folder.path()));
        assert!(
            listing.contains("main:") && listing.contains(instruction) && !listing.contains("undefined"),
            "{listing}"
        );
    }
}

#[test]
fn processes_share_a_cache() {
    let folder = tempfile::tempdir().unwrap();
    let program = compile("kernel", &["-O1", "-fPIE", "-Wl,-z,execstack", "-pie"], folder.path());
    let cache_bytes = || -> u64 {
        let files = std::fs::read_dir(folder.path().join("cache")).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    };
    let [first, second] = [(); 2].map(|()| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_relume"));
        command.args(["exec", "--cache", "cache", "--prefix"]).arg(prefix()).arg(&program);
        let outcome = command.current_dir(&folder).output().unwrap();
        assert_eq!((text(&outcome.stderr), text(&outcome.stdout)), ("", "48 passed\n"));
        cache_bytes()
    });
    assert!(first > 100_000 && second < first + first / 10, "{first} and {second} bytes");
}

//! C programs build against the installed library by both routes, work, and are clean under valgrind.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const HAS_JIT: bool = cfg!(target_arch = "x86_64");

/// Gives what a program prints, and fails the test unless it succeeds.
#[track_caller]
fn run(command: &mut Command) -> Vec<u8> {
    let outcome = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let printed = String::from_utf8_lossy(&[&outcome.stdout[..], &outcome.stderr].concat()).into_owned();
    assert!(outcome.status.success(), "{command:?} failed:\n{printed}");
    outcome.stdout
}

fn build_with_cmake(source: &Path, build: &Path, definitions: &[String]) {
    run(Command::new("cmake").arg("-S").arg(source).arg("-B").arg(build).args(definitions));
    run(Command::new("cmake").arg("--build").arg(build));
}

/// Builds the library where and how cargo built this test, so that little is compiled again.
fn install(build: &Path, prefix: &Path) {
    let test = std::env::current_exe().unwrap();
    let profile_folder = test.ancestors().nth(2).unwrap();
    let profile = profile_folder.file_name().unwrap().to_str().unwrap();
    let definitions = [
        format!("-DRELUME_CARGO={}", env!("CARGO")),
        format!("-DRELUME_CARGO_PROFILE={}", if profile == "debug" { "dev" } else { profile }),
        format!("-DRELUME_CARGO_TARGET_DIR={}", profile_folder.parent().unwrap().display()),
        format!("-DRELUME_JIT={HAS_JIT}"),
        "-DCMAKE_INSTALL_LIBDIR=lib".to_owned(),
    ];
    build_with_cmake(Path::new(SOURCE), build, &definitions);
    run(Command::new("cmake").arg("--install").arg(build).arg("--prefix").arg(prefix));
}

fn check_the_example_with_cmake(build: &Path, prefix: &Path) {
    build_with_cmake(
        &Path::new(SOURCE).join("examples/c"),
        build,
        &[format!("-DCMAKE_PREFIX_PATH={}", prefix.display()), format!("-DRELUME_JIT={HAS_JIT}")],
    );
    let shader = relume_testkit::fixtures().join("cases/histogram/spirv/compute.spv");
    for program in ["recompile", "recompile-static"] {
        let bytes = run(Command::new(build.join(program)).stdin(File::open(&shader).unwrap()));
        relume_testkit::assert_valid(&bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect::<Vec<_>>());
    }
}

/// Builds a test as C++ and as C, and gives the command that runs it under valgrind, in the folder of a case.
fn build_with_pkg_config(name: &str, case: &str, folder: &Path, prefix: &Path) -> Command {
    let program = folder.join(name);
    let libraries = prefix.join("lib");
    let mut query = Command::new("pkg-config");
    let flags = run(query.args(["--cflags", "--libs", "relume"]).env("PKG_CONFIG_PATH", libraries.join("pkgconfig")));
    let flags = String::from_utf8(flags).unwrap();
    for (compiler, language) in [("c++", ["-xc++", "-std=c++11"]), ("cc", ["-xc", "-std=c99"])] {
        let mut compile = Command::new(compiler);
        compile.args(language).args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o"]).arg(&program);
        run(compile.arg(Path::new(SOURCE).join(format!("tests/{name}.c"))).args(flags.split_whitespace()));
    }
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["-q", "--error-exitcode=9", "--leak-check=full"]).arg(program);
    valgrind.env("LD_LIBRARY_PATH", libraries).current_dir(relume_testkit::fixtures().join("cases").join(case));
    valgrind
}

fn check_the_api_with_pkg_config(folder: &Path, prefix: &Path) {
    let shader = folder.join("variant.spv");
    let source = "#version 460
        layout(constant_id = 0) const int count = 1; layout(binding = 0) buffer B { int result; };
        void main() { int factor = 1000; result = factor * count; }";
    fs::write(&shader, relume_testkit::compile_glsl("comp", source)).unwrap();
    let version = run(build_with_pkg_config("api", "histogram", folder, prefix).arg(shader));
    assert_eq!(version, concat!(env!("CARGO_PKG_VERSION"), "\n").as_bytes());
    run(&mut build_with_pkg_config("consoles", "draw-cutout", folder, prefix));
}

/// These run without valgrind, since the JIT relies on exact registers in its signal handlers.
fn check_the_jit(folder: &Path, prefix: &Path) {
    let frames = "frame 1: redraw 8192 bytes at 0\nframe 2: redraw 12288 bytes at 4096\nserial: Hi\nframe 3: redraw 4096 bytes at 12288\n";
    for _ in 0..2 {
        assert_eq!(
            String::from_utf8(run(Command::new(folder.join("example/emulator")).arg(folder.join("game")))).unwrap(),
            frames
        );
    }
    let program = folder.join("arm");
    for (compiler, language) in [("c++", ["-xc++", "-std=c++11"]), ("cc", ["-xc", "-std=c99"])] {
        let mut compile = Command::new(compiler);
        compile.args(language).args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o"]).arg(&program);
        compile.arg(Path::new(SOURCE).join("tests/arm.c")).arg("-I").arg(prefix.join("include"));
        run(compile.arg("-L").arg(prefix.join("lib")).arg("-lrelume"));
    }
    run(Command::new(program).arg(folder.join("cache")).env("LD_LIBRARY_PATH", prefix.join("lib")));
}

#[test]
fn c_programs_use_the_installed_library() {
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path().join("prefix");
    install(&folder.path().join("library"), &prefix);
    check_the_example_with_cmake(&folder.path().join("example"), &prefix);
    check_the_api_with_pkg_config(folder.path(), &prefix);
    if HAS_JIT {
        check_the_jit(folder.path(), &prefix);
    }
}

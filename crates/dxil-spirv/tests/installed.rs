//! A C program finds the installed library through pkg-config, and compiles both formats with it.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use relume_testkit::dxil::Program;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

#[track_caller]
fn output_of(command: &mut Command) -> Vec<u8> {
    let outcome = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(outcome.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&outcome.stderr));
    outcome.stdout
}

/// Builds the library where and how cargo built this test, so that little is compiled again.
fn install(build: &Path, prefix: &Path) {
    let test = std::env::current_exe().unwrap();
    let built = test.ancestors().nth(2).unwrap();
    let profile = built.file_name().unwrap().to_str().unwrap().replace("debug", "dev");
    let mut configure = Command::new("cmake");
    configure.args(["-S", SOURCE, "-DCMAKE_INSTALL_LIBDIR=lib", "-B"]).arg(build);
    configure.arg(format!("-DRELUME_CARGO={}", env!("CARGO"))).arg(format!("-DRELUME_CARGO_PROFILE={profile}"));
    output_of(configure.arg(format!("-DRELUME_CARGO_TARGET_DIR={}", built.parent().unwrap().display())));
    output_of(Command::new("cmake").arg("--build").arg(build));
    output_of(Command::new("cmake").arg("--install").arg(build).arg("--prefix").arg(prefix));
}

fn shaders() -> [Vec<u8>; 2] {
    let mut program = Program::new();
    let (main, []) = program.function([]);
    let word = program.value(9);
    program.write(0, word);
    let tokens = "cs_5_0; dcl_uav_raw u0; dcl_thread_group 3 1 1; store_raw u0.x, l(0), l(9); ret";
    [program.compute(main, 3), relume_testkit::dxbc::assemble(tokens)]
}

#[test]
fn a_host_in_c_binds_and_compiles_from_several_threads() {
    let folder = tempfile::tempdir().unwrap();
    let [build, libraries, host, input] = ["build", "lib", "host", "shader"].map(|name| folder.path().join(name));
    install(&build, folder.path());
    let mut query = Command::new("pkg-config");
    query.args(["--libs", "dxil-spirv-c-shared"]).env("PKG_CONFIG_PATH", libraries.join("pkgconfig"));
    let flags = String::from_utf8(output_of(&mut query)).unwrap();
    let mut compile = Command::new("cc");
    compile.args(["-std=c99", "-Wall", "-Werror", "-pthread", "-o"]).arg(&host);
    output_of(compile.arg(Path::new(SOURCE).join("tests/host.c")).args(flags.split_whitespace()));

    for shader in shaders() {
        fs::write(&input, shader).unwrap();
        let code = output_of(Command::new(&host).env("LD_LIBRARY_PATH", &libraries).stdin(File::open(&input).unwrap()));
        relume_testkit::assert_valid(&Vec::from_iter(code.as_chunks().0.iter().copied().map(u32::from_ne_bytes)));
        let text = relume_testkit::disassemble(&code);
        for expected in ["Binding 21", "Binding 22", " 77\n"] {
            assert!(text.contains(expected), "{expected:?} is not in\n{text}");
        }
    }
}

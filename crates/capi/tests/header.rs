//! The headers are what cbindgen makes of the source.

use std::path::Path;

fn check(header: &str, config: &str, sources: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join(config)).unwrap();
    let mut generated = Vec::new();
    let mut builder = cbindgen::Builder::new().with_config(config);
    for source in sources {
        builder = builder.with_src(folder.join("src").join(source));
    }
    builder.generate().unwrap().write(&mut generated);
    let path = folder.join("include").join(header);
    if std::env::var_os("RELUME_UPDATE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == generated, "run this test with RELUME_UPDATE_HEADER=1");
}

#[test]
fn the_header_is_up_to_date() {
    check("relume.h", "cbindgen.toml", &["lib.rs"]);
}

#[test]
fn the_header_of_the_jit_is_up_to_date() {
    let sources = ["arm/status.rs", "arm/options.rs", "arm/machine.rs", "arm/memory.rs", "arm/cpu.rs", "arm/run.rs"];
    check("relume_arm.h", "cbindgen-arm.toml", &sources);
}

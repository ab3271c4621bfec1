//! Gives the library the name that hosts link against, which cargo cannot give to its file.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libdxil-spirv-c-shared.so");
    }
}

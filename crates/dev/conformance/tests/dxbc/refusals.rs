//! Programs that are damaged or not supported.

use relume::direct3d::{self, Pipeline, StreamOutput};
use relume::{Compiler, Options};
use relume_testkit::dxbc::{EVERY_FIELD, assemble};

#[test]
fn recursion_is_refused() {
    let shader = assemble("cs_5_0; dcl_thread_group 1 1 1; call label0; ret; label label0; call label0; ret");
    let error = Compiler::new().compile(&shader, &Options::new()).unwrap_err();
    assert!(error.cause().contains("recursive"), "{error}");
}

#[test]
fn pipeline_state_that_cannot_be_is_refused() {
    let shader = assemble("vs_5_0; .out A 0 0 f32 1.xy; dcl_output o1.xy; mov o1.xy, l(1); ret");
    let captured = |output| Pipeline::default().with_stream_output(output);
    let faults = [
        (Pipeline::default().with_target_swizzle(0, [4, 1, 2, 3]), "component above 3"),
        (captured(StreamOutput::new("A", 0, 9, 0, 8)), "buffer above 3"),
        (captured(StreamOutput::new("A", 0, 0, 2, 8)), "multiples of 4"),
        (captured(StreamOutput::new("A", 0, 0, 0, 8).with_stream(1)), "no output of stream 1"),
    ];
    for (pipeline, cause) in faults {
        let options = Options::new().with_direct3d(direct3d::Options::default().with_pipeline(pipeline));
        let error = Compiler::new().compile(&shader, &options).unwrap_err();
        assert!(error.cause().contains(cause), "{error}");
    }
}

#[test]
fn no_flipped_bit_is_an_internal_error() {
    let intact = assemble(EVERY_FIELD);
    let mut compiler = Compiler::new();
    let options = Options::new();
    compiler.compile(&intact[..], &options).unwrap();
    for bit in 0..8 * intact.len() {
        let mut bytes = intact.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let errors = [relume::disassemble(&bytes[..]).err(), compiler.compile(&bytes[..], &options).err()];
        assert!(errors.iter().flatten().all(|error| error.kind() != relume::ErrorKind::Internal), "{bit}: {errors:?}");
    }
}

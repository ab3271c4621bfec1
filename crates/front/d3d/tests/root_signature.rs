//! A serialized root signature becomes a layout.

use relume_d3d::api::{Class, Layout, Mapping, Source, Stage};
use relume_testkit::dxbc::bytes;
use relume_testkit::dxil::ROOT_SIGNATURE;

#[test]
fn a_cut_root_signature_is_refused() {
    let whole = bytes(&ROOT_SIGNATURE);
    // The flags of the last descriptor are never read.
    for length in 0..whole.len() - 4 {
        assert_eq!(
            Layout::default().with_root_signature(&whole[..length]).unwrap_err().cause(),
            "the RTS0 part is cut short"
        );
    }
}

#[test]
fn static_samplers_grow_by_their_flags_in_version_1_2() {
    const PIXEL: u32 = 5;
    let samplers = [[4, 0, 0], [7, 2, PIXEL]];
    let [older, newer] = [(2, &[][..]), (3, &[1])].map(|(version, flags)| {
        let samplers = samplers.map(|place| [&[0; 10][..], &place, flags].concat()).concat();
        Layout::default().with_root_signature(&bytes(&[&[version, 0, 0, 2, 24, 0][..], &samplers].concat())).unwrap()
    });
    let second =
        Mapping::new(Class::Sampler, 2, 7, Source::Fixed { set: 1, binding: 1, counter: None }).with_single(true);
    assert_eq!(newer.mappings[1], second.with_stage(Stage::Pixel));
    assert_eq!(older, newer);
}

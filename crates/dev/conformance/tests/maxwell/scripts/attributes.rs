//! The inputs and outputs of the graphics stages, and what only a fragment can do.

use super::{Script, run_all};
use crate::assembler::Header;
use crate::pipeline::{NOTHING, flat_input};
use crate::rig::{COVER, Rig};

/// Attribute 1 at the three corners.
const INPUTS: [[f32; 4]; 3] = [[0.0, 0.0, 3.0, 4.0], [8.0, 0.0, 5.0, 6.0], [0.0, 16.0, 7.0, 8.0]];

/// A target of 4 by 4 pixels, in which location 0 is the column and twice the row, both plus half a pixel.
fn fragment(text: &str, mode: u32) -> Rig {
    Rig::draw([4, 4], &COVER, &INPUTS, Header::fragment().varying(0, [mode; 4]).program(text))
}

/// Checks the first generic output of the first vertex.
fn vertex(text: &str, expected: [f32; 4]) {
    let mut rig = Rig::draw([1, 1], &COVER, &INPUTS, flat_input());
    rig.stages[0].0 = Header::vertex().reading(0x80).reading(0x90).writing(0x80).program(text);
    rig.set_words(3, 0, &[8]);
    rig.assert_picture(|_, _| expected);
}

pub const SCRIPTS: &[Script] = &[
    // A component that nothing writes is 0, and the last 1.
    ("ALD d=0 addr=0x80 count=3; AST data=0 addr=0x70 count=3; ALD d=4 addr=0x98 count=1; AST data=4 addr=0x80 count=1", |text| {
        vertex(text, [3.0, 4.0, 0.0, 1.0]);
    }),
    // Both addresses are 8 past their base. The shader also reads its own output.
    ("ALD d=0 addr=0x80 count=3; AST data=0 addr=0x70 count=3; MOV/const d=8 cb_bank=3; AL2P d=9 a=8 offset=0x90; ALD d=4 a=9
      AL2P d=9 a=8 offset=0x7c out=1; AST data=4 a=9; ALD d=5 addr=0x7c out=1; AST data=5 addr=0x88", |text| {
        vertex(text, [0.0, 3.0, 1.0, 1.0]);
    }),
    // The vertex id counts from the base vertex, and the instance id from 0 whatever the base instance is.
    ("ALD d=0 addr=0x80 count=3; AST data=0 addr=0x70 count=3; ALD d=4 addr=0x2f8 count=1
      I2F d=4 b=4 to=2 from=2; I2F d=5 b=5 to=2 from=2; AST data=4 addr=0x80 count=1", |text| {
        let mut rig = Rig::draw([1, 1], &[COVER; 2].concat(), &[COVER; 2].concat(), flat_input());
        rig.stages[0].0 = Header::vertex().reading(0x80).writing(0x80).program(text);
        let topology = relume_plan::Topology::TriangleList;
        rig.work().primitives = relume_plan::Primitives::Vertices { topology, vertices: 3..6, instances: 5..8 };
        rig.assert_picture(|_, _| [2.0, 3.0, 0.0, 1.0]);
    }),
    // Each vertex gets its own position and the attribute of the last. The cut leaves the fourth one alone.
    ("S2R d=10 sr=29; BFE/imm d=10 a=10 imm20=0x810; IADD/imm d=10 a=10 imm20=-1; ISBERD d=10 a=10; ALD d=4 addr=0x80 vertex=10 count=3
      ALD d=0 addr=0x70 count=3; AST data=0 addr=0x70 count=3; AST data=4 addr=0x80 count=3; OUT d=9 kind=1
      R11=1; ALD d=0 addr=0x70 vertex=11 count=3; AST data=0 addr=0x70 count=3; AST data=4 addr=0x80 count=3; OUT/imm d=9 a=9 kind=1
      R11=2; ALD d=0 addr=0x70 vertex=11 count=3; AST data=0 addr=0x70 count=3; AST data=4 addr=0x80 count=3; OUT/imm d=9 a=9 kind=3
      R0=1f R1=1f; AST data=0 addr=0x70 count=3; OUT/imm d=9 a=9 kind=1", |text| {
        let corners = [[-1.0, -1.0, 0.0, 1.0], [0.8, -1.0, 0.0, 1.0], [-1.0, 0.8, 0.0, 1.0]];
        let mut rig = Rig::draw([2, 2], &corners, &INPUTS, flat_input());
        rig.add_geometry(Header::geometry().reading(0x70).reading(0x80).writing(0x70).writing(0x80).program(text));
        rig.assert_picture(|x, y| if x + y == 0 { INPUTS[2] } else { NOTHING });
    }),
    ("IPA d=0 addr=0x80; R8=3f; IPA d=1 addr=0x84 b=8 mode=1; IPA d=2 addr=0x80 sat=1; R9=4; IPA d=3 a=9 idx=1 addr=0x80", |text| {
        fragment(text, Header::LINEAR).assert_picture(|x, y| {
            let [column, rows] = [x as f32 + 0.5, 2.0 * y as f32 + 1.0];
            [column, 3.0 * rows, column.min(1.0), rows]
        });
    }),
    // A quarter of a pixel to the left and an eighth down, and the centroid of a whole pixel.
    ("R8=0x0200fc00; IPA d=0 addr=0x80 c=8 at=2; IPA d=1 addr=0x84 c=8 at=2; IPA d=2 addr=0x80 at=1; IPA d=3 addr=0x3fc mode=2
      I2F d=3 b=3 to=2 from=6", |text| {
        fragment(text, Header::PERSPECTIVE).assert_picture(|x, y| [x as f32 + 0.25, 2.0 * y as f32 + 1.25, x as f32 + 0.5, 0.0]);
    }),
    // The derivatives of x * y, which the pixels that were discarded still serve.
    ("IPA d=8 addr=0x70; IPA d=9 addr=0x74; FSETP/imm pd=0 a=8 fimm20=0x3f800 cmp=1; @P0 KIL; FMUL d=8 a=8 b=9
      SHFL d=4 a=8 mode=3 b_is_imm=1 lane_imm=1 c_is_imm=1 bound_imm=0x1c03; FSWZADD d=0 a=4 b=8 lanes=0x99
      SHFL d=4 a=8 mode=3 b_is_imm=1 lane_imm=2 c_is_imm=1 bound_imm=0x1c03; FSWZADD d=1 a=4 b=8 lanes=0xa5; R2=1f", |text| {
        fragment(text, 0).assert_picture(|x, y| if x == 0 { NOTHING } else { [y as f32 + 0.5, x as f32 + 0.5, 1.0, 0.0] });
    }),
    // The means of the index and of the mask over four samples.
    ("PIXLD d=0 what=5; PIXLD d=1 what=1; I2F d=0 b=0 to=2 from=2; I2F d=1 b=1 to=2 from=2", |text| {
        let mut rig = fragment(text, 0);
        rig.work().samples = 4;
        rig.last_state().per_sample = true;
        rig.assert_picture(|_, _| [1.5, 3.75, 0.0, 0.0]);
    }),
    // The mask of samples is in the register behind the target.
    ("R0=1f R4=0x7", |text| {
        let mut rig = Rig::draw([1, 1], &COVER, &INPUTS, Header::fragment().with(76, 0, 1).program(text));
        rig.work().samples = 4;
        rig.assert_picture(|_, _| [0.75, 0.0, 0.0, 0.0]);
    }),
];

#[test]
fn attributes_and_fragments() {
    run_all(SCRIPTS, |text, check| check(text));
}

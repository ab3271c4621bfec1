//! Models of the instructions that look at the other lanes of a warp.

use super::{Case, Frame, Lane, check_all};

const EDGES: &[u64] = &[0, 1, 2, 7, 8, 16, 31, 33, 0x1c03, 0x1800, 0x181f, 0x101f, 0x100f, 0xdead_beef];

pub const CASES: &[Case] = &[
    ("SHFL mode", shuffle),
    ("SHFL mode b=0 c=0 b_is_imm=1 c_is_imm=1 lane_imm bound_imm=31", shuffle),
    ("SHFL mode b=0 c=0 b_is_imm=1 c_is_imm=1 lane_imm<4 bound_imm=7171", shuffle),
    ("VOTE mode<3 ps_not", vote),
    ("VOTE mode<3 ps_not ps=7", vote),
    ("S2R sr=0", |lane| lane.write(lane.index)),
    ("S2R sr=57", |lane| lane.write((1 << lane.index) - 1)),
    ("S2R sr=60", |lane| lane.write(u32::MAX << lane.index)),
];

#[test]
fn across_the_warp() {
    check_all(CASES, EDGES, Frame::REGISTERS);
}

fn shuffle(lane: &mut Lane) {
    let [own, mut b, mut c] = lane.words();
    if lane.is("b_is_imm") {
        b = lane.get("lane_imm");
        c = lane.get("bound_imm");
    }
    let [index, b, bound, segment] = [lane.index, b, c, c >> 8].map(|word| word as i32 & 31);
    let limit = index & segment | bound & !segment;
    let source = [index & segment | b & !segment, index - b, index + b, index ^ b][lane.get("mode") as usize];
    let is_valid = if lane.get("mode") == 1 { source >= limit } else { source <= limit };
    lane.predicates[2] = is_valid;
    lane.write(if is_valid { lane.warp[source as usize][0] as u32 } else { own });
}

fn vote(lane: &mut Lane) {
    let holds = |[.., status]: [u64; 4]| (lane.is("ps") || status & 2 != 0) != lane.is("ps_not");
    let ballot: u32 = lane.warp.iter().enumerate().map(|(index, &input)| u32::from(holds(input)) << index).sum();
    lane.predicates[2] = [ballot == u32::MAX, ballot != 0, [0, u32::MAX].contains(&ballot)][lane.get("mode") as usize];
    lane.write(ballot);
}

//! What the divergence analysis finds in small functions.

use relume_ir::analysis::{AnyLanes, Divergence, Flow, Loops};
use relume_ir::{Block, Op, text};

/// Analyses the blocks of a function in which `%lane` and `%some` differ between lanes, and `%same` and `%all` do not.
///
/// The result has a letter for each `Not`, in the order of the text: `u` if its operand is uniform there and `d` if
/// not. It is a capital if the block is whole.
fn probe(blocks: &str) -> Option<String> {
    let module = text::parse(&format!(
        "module 6 Logical GLSL450
        %input: ptr<Input, u32> = Variable
        %constant: ptr<PushConstant, u32> = Variable
        function @0 free void {{
        b0:
          %lane: u32 = Load %input
          %same: u32 = Load %constant
          %some: bool = IEqual %lane, u32(0)
          %all: bool = IEqual %same, u32(0)
          {blocks}
        }}"
    ))
    .unwrap();
    let function = module.functions.values().next().unwrap();
    let flow = Flow::of(function);
    let loops = Loops::of(&flow);
    let divergence = Divergence::of(&module, function, &flow, &loops, AnyLanes)?;
    let is_whole = divergence.whole_blocks();

    let mut blocks: Vec<Block> = flow.cfg.order().to_vec();
    blocks.sort();
    let mut letters = String::new();
    for block in blocks {
        for &inst in &function[block].insts {
            if module.values.op(inst) == Op::Not {
                let letter = if divergence.is_uniform(module.values.ids(inst)[0], block) { 'u' } else { 'd' };
                letters.push(if is_whole[block] { letter.to_ascii_uppercase() } else { letter });
            }
        }
    }
    Some(letters)
}

#[test]
fn divergence_spreads_through_operands() {
    let blocks = "%sum: u32 = IAdd %same, %lane
        %twice: u32 = IAdd %same, %same
        %p0: u32 = Not %sum
        %p1: u32 = Not %twice
        return";
    assert_eq!(probe(blocks).unwrap(), "DU");
}

#[test]
fn a_parameter_diverges_where_the_arms_of_a_divergent_branch_meet() {
    let diamond = |choice: &str| {
        format!(
            "{choice}
            b1:
              %p0: u32 = Not %same
              jump b3(u32(1), %same)
            b2:
              jump b3(u32(2), %same)
            b3(%mixed: u32, %alike: u32):
              %p1: u32 = Not %mixed
              %p2: u32 = Not %alike
              return"
        )
    };
    assert_eq!(probe(&diamond("branch %some, b1, b2")).unwrap(), "uDU");
    assert_eq!(probe(&diamond("switch %lane, b1, 7: b2")).unwrap(), "uDU");
    assert_eq!(probe(&diamond("branch %all, b1, b2")).unwrap(), "UUU");
}

#[test]
fn a_counter_diverges_after_a_loop_that_lanes_leave_in_different_trips() {
    let count_to = |bound: &str| {
        format!(
            "jump b1(u32(0))
            b1(%count: u32):
              %next: u32 = IAdd %count, u32(1)
              %p0: u32 = Not %next
              %again: bool = ULessThan %next, {bound}
              branch %again, b1(%next), b2
            b2:
              %p1: u32 = Not %next
              %p2: u32 = Not %same
              return"
        )
    };
    assert_eq!(probe(&count_to("%lane")).unwrap(), "uDU");
    assert_eq!(probe(&count_to("%same")).unwrap(), "UUU");
}

#[test]
fn no_block_is_whole_after_some_lanes_returned() {
    let blocks = "branch %some, b1, b2
        b1:
          return
        b2:
          jump b3
        b3:
          %p0: u32 = Not %same
          return";
    assert_eq!(probe(blocks).unwrap(), "u");
}

#[test]
fn an_irreducible_graph_has_no_result() {
    let blocks = "branch %all, b1, b2
        b1:
          jump b2
        b2:
          jump b1";
    assert_eq!(probe(blocks), None);
}

#[test]
fn a_loop_is_parted_whichever_edge_leaves_it_before_its_latch() {
    for branch in ["branch %differs, b2, b3", "branch %differs, b3, b2"] {
        let blocks = format!(
            "jump b1(u32(0))
            b1(%count: u32):
              %p0: u32 = Not %same
              %differs: bool = ULessThan %count, %lane
              {branch}
            b2:
              %next: u32 = IAdd %count, u32(1)
              jump b1(%next)
            b3:
              %p1: u32 = Not %count
              return"
        );
        assert_eq!(probe(&blocks).unwrap(), "uD");
    }
}

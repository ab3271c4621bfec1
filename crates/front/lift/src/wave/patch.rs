//! The order between the control points of a patch, in a tessellation control shader.
//!
//! GLSL has a barrier there only outside all control flow. So each [`Wave::Order`] moves to a spine that runs through
//! the whole shader, unless one stands in a loop.

use relume_ir::spirv::Scope;
use relume_ir::{Error, Function, Module, PrivateOp, Result, Value};

use super::layout::Layout;
use super::spine::{self, Schedule};
use super::team::TeamLanes;
use super::{Shape, Wave, ordered_memory};
use crate::barriers::Barrier;
use crate::control::replace_private_ops;

/// The most control points of a patch.
const LANES: u32 = 32;

/// Replaces the [`Wave::Order`] operations of a shader that has no other private operations left. Each orders the
/// outputs, besides the memory that it names.
pub fn lower(module: &mut Module, function: &mut Function) -> Result<()> {
    let is_meeting = |module: &Module, inst: Value| Wave::Order.matches(&module.values, inst);
    if !function.insts().any(|inst| is_meeting(module, inst)) {
        return Ok(());
    }
    function.resolve_aliases(&mut module.values);
    let shape = Shape { lanes: LANES, size: [LANES, 1, 1], is_padded: false };
    let mut layout = Layout::of(module, function, TeamLanes { shape, is_one_wave: true });

    let mut meets_in_loop = false;
    for &block in layout.order.iter().filter(|&&block| layout.loops.depth(block) > 0) {
        let Some(&meeting) = function[block].insts.iter().find(|&&inst| is_meeting(module, inst)) else { continue };
        if !layout.loops.around(block).all(|header| layout.is_whole(header)) {
            return Err(parted_loop().at(module.place_of(meeting)));
        }
        meets_in_loop = true;
    }
    if !meets_in_loop {
        layout.part_everywhere();
    }
    spine::build(module, function, &layout, Schedule::Nested, &[], is_meeting)?;

    replace_private_ops(module, function, |builder, op| {
        if !is_meeting(builder, op) {
            return Err(parted_loop());
        }
        let memory = ordered_memory(builder, op);
        Barrier::fence(Scope::Device, memory).emit(builder);
        Barrier::PATCH.emit(builder);
        Ok(None)
    })
}

fn parted_loop() -> Error {
    Error::unsupported("the control points of a patch wait for each other in a loop that they may not repeat together")
}

//! The host's interlock, in place of the guest's calls to lock and unlock.
//!
//! A host wants each fragment to begin and to end exactly once. So the section grows to the nearest places that all
//! fragments pass, which only orders more.

use relume_ir::spirv::ExecutionMode;
use relume_ir::{Error, Function, Inst, Module, Op, Result, Type, Value};
use relume_target::Feature;

use super::Binder;
use super::stretches::stretches;
use crate::request::{Request, Requests};
use crate::walk::Interlock;

impl Binder<'_, '_> {
    pub(super) fn place_interlock(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        requests: &Requests,
    ) -> Result<()> {
        if !requests.any(|request| matches!(request, Request::Interlock(_))) {
            return Ok(());
        }
        let end_of = |inst: Value| match requests.of(module, inst) {
            Some(Request::Interlock(end)) => Some(end),
            _ => None,
        };
        let is_call = |&inst: &Value| end_of(inst).is_some();
        let Some(any_call) = function.insts().find(is_call) else { return Ok(()) };
        let blame = |error| requests.blame(module, any_call, error);
        self.shader.target.require(Feature::Interlock, "a lock among fragments").map_err(blame)?;

        // For each stretch with a call, where the section would begin and where it would end: a block and a position.
        let stretches = stretches(function);
        let mut spans = Vec::new();
        for (index, stretch) in stretches.iter().enumerate() {
            let insts = &function[stretch.head].insts;
            let begin = (stretch.head, insts.iter().position(is_call).unwrap_or(insts.len()));
            let has_nested_call = stretch.nested.iter().any(|&block| function[block].insts.iter().any(is_call));
            match (stretches.get(index + 1), insts.iter().rposition(is_call)) {
                (Some(next), _) if has_nested_call => spans.push((begin, (next.head, 0))),
                (_, Some(last)) => spans.push((begin, (stretch.head, last))),
                _ => {}
            }
        }
        let has = |end| function.insts().any(|inst| end_of(inst) == Some(end));
        let (Some(&(begin, _)), Some(&(_, end)), true) =
            (spans.first(), spans.last(), has(Interlock::Lock) && has(Interlock::Unlock))
        else {
            return Err(blame(Error::unsupported("a fragment must take its lock, give it back, and end")));
        };

        // The end comes first, so that it does not move the place of the beginning.
        for ((block, position), op) in [(end, Op::EndInvocationInterlockEXT), (begin, Op::BeginInvocationInterlockEXT)]
        {
            let inst = module.values.add(Inst::new(op, Type::VOID), &[], &[]);
            function[block].insts.insert(position, inst);
        }
        for block in function.blocks.values_mut() {
            block.insts.retain(|&inst| !matches!(requests.of(module, inst), Some(Request::Interlock(_))));
        }
        self.is_coherent = true;
        self.interface.stage.add_mode(if self.shader.state.per_sample {
            ExecutionMode::SampleInterlockOrderedEXT
        } else {
            ExecutionMode::PixelInterlockOrderedEXT
        });
        Ok(())
    }
}

//! The host's interlock, in place of the guest's calls to lock and unlock.
//!
//! A host wants each fragment to begin and to end exactly once. So the section grows to the nearest places that all
//! fragments pass, which only orders more.

use relume_ir::spirv::ExecutionMode;
use relume_ir::{Block, Error, Function, Inst, Module, Op, Result, Type, Value};
use relume_target::Feature;

use super::Binder;
use super::stretches::stretches;
use crate::request::{Request, Requests};
use crate::walk::Interlock;

/// The place before the instruction with this index.
#[derive(Clone, Copy)]
struct Position {
    block: Block,
    index: usize,
}

impl Position {
    fn insert(self, module: &mut Module, function: &mut Function, op: Op) {
        let inst = module.values.add(Inst::new(op, Type::VOID), &[], &[]);
        function[self.block].insts.insert(self.index, inst);
    }
}

/// The code that runs under the lock.
struct Section {
    begin: Position,
    end: Position,
}

impl Section {
    /// The shortest one that holds all calls, and whose ends every fragment passes once.
    fn around(function: &Function, is_call: impl Fn(&Value) -> bool) -> Option<Self> {
        let stretches = stretches(function);
        let mut section: Option<Self> = None;
        for (number, stretch) in stretches.iter().enumerate() {
            let insts = &function[stretch.head].insts;
            let has_nested_call = stretch.nested.iter().any(|&block| function[block].insts.iter().any(&is_call));
            let end = match (stretches.get(number + 1), insts.iter().rposition(&is_call)) {
                (Some(next), _) if has_nested_call => Position { block: next.head, index: 0 },
                (_, Some(last_call)) => Position { block: stretch.head, index: last_call },
                _ => continue,
            };
            let first_call = insts.iter().position(&is_call).unwrap_or(insts.len());
            let begin = Position { block: stretch.head, index: first_call };
            section.get_or_insert(Self { begin, end }).end = end;
        }
        section
    }
}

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
        let call_of = |module: &Module, inst: Value| match requests.of(module, inst) {
            Some(Request::Interlock(call)) => Some(call),
            _ => None,
        };
        let is_call = |&inst: &Value| call_of(module, inst).is_some();
        let Some(any_call) = function.insts().find(is_call) else { return Ok(()) };
        let blame = |error| requests.blame(module, any_call, error);
        self.shader.target.require(Feature::Interlock, "a lock among fragments").map_err(blame)?;

        let has = |call| function.insts().any(|inst| call_of(module, inst) == Some(call));
        let section = match Section::around(function, is_call) {
            Some(section) if has(Interlock::Lock) && has(Interlock::Unlock) => section,
            _ => return Err(blame(Error::unsupported("a fragment must take its lock, give it back, and end"))),
        };
        // The end comes first, since the beginning would move its position.
        section.end.insert(module, function, Op::EndInvocationInterlockEXT);
        section.begin.insert(module, function, Op::BeginInvocationInterlockEXT);
        for block in function.blocks.values_mut() {
            block.insts.retain(|&inst| call_of(module, inst).is_none());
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

//! Structured control flow: `if`, `loop` and `switch` become the IR's constructs as they are.
//!
//! Code behind a `break`, `continue` or `ret` goes to a block that nothing reaches, and is dropped with it.

use relume_ir::limits::MAX_NESTING;
use relume_ir::{Block, Builder, Error, Merge, Result, Terminator, Value};

use super::registers::Registers;

enum Construct {
    If { header: Block, merge: Block, has_else: bool },
    Loop { header: Block, merge: Block, latch: Block },
    Switch(Switch),
}

struct Switch {
    header: Block,
    merge: Block,
    selector: Value,
    default: Option<Block>,
    cases: Vec<(u32, Block)>,
    /// The block of the latest label, until an instruction follows it.
    empty_case: Option<Block>,
}

/// Where `break` and `continue` lead.
#[derive(Clone, Copy, Default)]
struct Exits {
    merge: Option<Block>,
    latch: Option<Block>,
}

/// The constructs that are open.
#[derive(Default)]
pub(super) struct Nesting {
    open: Vec<(Construct, Exits)>,
}

/// What control flow acts on.
pub(super) struct Flow<'a, 'b> {
    pub(super) builder: &'a mut Builder<'b>,
    pub(super) registers: &'a mut Registers,
    pub(super) nesting: &'a mut Nesting,
}

fn misplaced(name: &str) -> Error {
    Error::malformed(format!("{name} is outside the construct that it belongs to"))
}

impl Nesting {
    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Notes an instruction that is not a label of a switch.
    pub(super) fn end_labels(&mut self) {
        if let Some((Construct::Switch(switch), _)) = self.open.last_mut() {
            switch.empty_case = None;
        }
    }

    fn exits(&self) -> Exits {
        self.open.last().map_or(Exits::default(), |&(_, exits)| exits)
    }
}

impl Flow<'_, '_> {
    fn open(&mut self, construct: Construct, exits: Exits) -> Result<()> {
        if self.nesting.open.len() >= MAX_NESTING as usize {
            return Err(Error::limit(format!("control flow nests deeper than {MAX_NESTING}")));
        }
        self.nesting.open.push((construct, exits));
        self.registers.open_scope();
        Ok(())
    }

    /// Ends the current block with a jump, and goes on in `next`.
    fn jump(&mut self, target: Block, next: Block) {
        self.registers.flush(self.builder);
        self.builder.jump(target);
        self.builder.block = next;
    }

    /// Ends one arm or case, and starts the next.
    fn next_arm(&mut self, target: Block, arm: Block) {
        self.jump(target, arm);
        self.registers.close_scope();
        self.registers.open_scope();
    }

    fn close(&mut self, target: Block, merge: Block) {
        self.jump(target, merge);
        self.registers.close_scope();
    }

    pub(super) fn begin_if(&mut self, condition: Value) -> Result<()> {
        self.registers.flush(self.builder);
        let header = self.builder.block;
        let merge = self.builder.begin_if(condition);
        self.open(Construct::If { header, merge, has_else: false }, self.nesting.exits())
    }

    pub(super) fn begin_else(&mut self) -> Result<()> {
        let Some((Construct::If { header, merge, has_else: has_else @ false }, _)) = self.nesting.open.last_mut()
        else {
            return Err(misplaced("else"));
        };
        *has_else = true;
        let arm = self.builder.add_block();
        let merge = *merge;
        self.builder.function[*header].terminator.edges_mut()[1].target = arm;
        self.next_arm(merge, arm);
        Ok(())
    }

    pub(super) fn end_if(&mut self) -> Result<()> {
        let Some((Construct::If { merge, .. }, _)) = self.nesting.open.pop() else { return Err(misplaced("endif")) };
        self.close(merge, merge);
        Ok(())
    }

    pub(super) fn begin_loop(&mut self) -> Result<()> {
        self.registers.flush(self.builder);
        let header = self.builder.add_block();
        let body = self.builder.add_block();
        let latch = self.builder.add_block();
        let merge = self.builder.add_block();
        self.jump(header, header);
        self.builder.function[header].merge = Merge::plain_loop(merge, latch);
        self.jump(body, body);
        self.open(Construct::Loop { header, merge, latch }, Exits { merge: Some(merge), latch: Some(latch) })?;
        self.registers.mark_loop();
        Ok(())
    }

    pub(super) fn end_loop(&mut self) -> Result<()> {
        let Some((Construct::Loop { header, merge, latch }, _)) = self.nesting.open.pop() else {
            return Err(misplaced("endloop"));
        };
        self.jump(latch, latch);
        self.close(header, merge);
        Ok(())
    }

    pub(super) fn begin_switch(&mut self, selector: Value) -> Result<()> {
        self.registers.flush(self.builder);
        let header = self.builder.block;
        let merge = self.builder.add_block();
        self.builder.block = self.builder.add_block();
        let switch = Switch { header, merge, selector, default: None, cases: Vec::new(), empty_case: None };
        self.open(Construct::Switch(switch), Exits { merge: Some(merge), ..self.nesting.exits() })
    }

    /// Starts a case, or the default. Labels in a row share a block.
    pub(super) fn begin_case(&mut self, value: Option<u32>) -> Result<()> {
        let Some((Construct::Switch(switch), _)) = self.nesting.open.last_mut() else { return Err(misplaced("case")) };
        let is_new = switch.empty_case.is_none();
        let block = *switch.empty_case.get_or_insert_with(|| self.builder.add_block());
        match value {
            Some(value) => switch.cases.push((value, block)),
            None if switch.default.is_some() => return Err(Error::malformed("a switch has two defaults")),
            None => switch.default = Some(block),
        }
        if is_new {
            self.next_arm(block, block);
        }
        Ok(())
    }

    pub(super) fn end_switch(&mut self) -> Result<()> {
        let Some((Construct::Switch(switch), _)) = self.nesting.open.pop() else { return Err(misplaced("endswitch")) };
        let Switch { header, merge, selector, default, mut cases, .. } = switch;
        let edges = cases.iter().map(|&(value, block)| (value.into(), block.into()));
        let header = &mut self.builder.function[header];
        header.terminator = Terminator::switch(selector, default.unwrap_or(merge).into(), edges);
        header.merge = Merge::selection(merge);
        cases.sort_unstable_by_key(|&(value, _)| value);
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::malformed(format!("a switch has two cases for {}", pair[0].0)));
        }
        self.close(merge, merge);
        Ok(())
    }

    pub(super) fn break_if(&mut self, condition: Option<Value>) -> Result<()> {
        let merge = self.nesting.exits().merge.ok_or_else(|| misplaced("break"))?;
        self.leave(merge, condition);
        Ok(())
    }

    pub(super) fn continue_if(&mut self, condition: Option<Value>) -> Result<()> {
        let latch = self.nesting.exits().latch.ok_or_else(|| misplaced("continue"))?;
        self.leave(latch, condition);
        Ok(())
    }

    fn leave(&mut self, target: Block, condition: Option<Value>) {
        let next = self.builder.add_block();
        let Some(condition) = condition else { return self.jump(target, next) };
        self.registers.flush(self.builder);
        self.builder.branch(condition, target, next);
        self.builder.block = next;
    }

    pub(super) fn leave_function(&mut self) {
        self.registers.flush_shared(self.builder);
        self.builder.terminate(Terminator::Return(None));
        self.builder.block = self.builder.add_block();
    }
}

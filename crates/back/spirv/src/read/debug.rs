//! `NonSemantic.Shader.DebugInfo`, which goes into the module's side tables: see [`relume_ir::debug`].

use relume_ir::debug::{DebugOp, DebugPlace};
use relume_ir::{Flags, FunctionId, Inst, Location, Op, Result, Source, Type, Value, ValueList};

use super::Reading;
use super::ids::{Entry, Set};
use super::stream::Instruction;

impl Reading<'_> {
    /// Whether an extended instruction is one of debug information, old or new.
    pub(super) fn is_debug_info(&self, instruction: Instruction) -> Result<bool> {
        Ok(matches!(self.buffers.ids.get(instruction.word(2)?), Entry::Set(Set::DebugInfo | Set::Dropped)))
    }

    /// Reads an instruction of debug information, in a function or outside. Gives the marker that it becomes, if any.
    pub(super) fn debug_instruction(
        &mut self,
        instruction: Instruction,
        function: Option<FunctionId>,
    ) -> Result<Option<Value>> {
        let id = instruction.word(1)?;
        let number = instruction.word(3)?;
        let words = instruction.words_from(4)?;
        if self.buffers.ids.get(instruction.word(2)?) == Entry::Set(Set::Dropped) {
            self.buffers.ids.define(id, Entry::Nothing)?;
            return Ok(None);
        }
        let place = self.module.debug.places[self.location];
        let mut marker = None;
        match (DebugOp::from_u32(number), function) {
            (Some(DebugOp::DebugLine), _) => self.debug_line(words, place)?,
            (Some(DebugOp::DebugNoLine), _) => self.move_to(Location::NONE, DebugPlace { line: None, ..place }),
            (Some(DebugOp::DebugScope), _) => {
                self.read_ids(words, Self::value)?;
                let [scope, inlined_at] = [0, 1].map(|slot| self.global_operand(slot));
                self.move_to(self.location, DebugPlace { scope, inlined_at, ..place });
            }
            (Some(DebugOp::DebugNoScope), _) => {
                self.move_to(self.location, DebugPlace { line: place.line, ..DebugPlace::default() })
            }
            (Some(DebugOp::DebugFunctionDefinition), Some(function)) => {
                self.read_ids(words.get(..1).unwrap_or_default(), Self::value)?;
                self.module.debug.functions[function] = self.global_operand(0);
            }
            (Some(DebugOp::DebugValue), Some(_)) => marker = self.marker(Op::DebugValue, words)?,
            (Some(DebugOp::DebugDeclare), Some(_)) => marker = self.marker(Op::DebugDeclare, words)?,
            _ => return self.debug_declaration(instruction, number, words).map(|()| None),
        }
        self.buffers.ids.define(id, Entry::Nothing)?;
        Ok(marker)
    }

    fn global_operand(&self, slot: usize) -> Option<Value> {
        self.buffers.operands.get(slot).copied().filter(|&operand| self.module.values[operand].is_global())
    }

    fn move_to(&mut self, source: Location, place: DebugPlace) {
        self.location = self.module.add_debug_location(source, place);
    }

    /// The line is also the location's plain line, which stays where debug information is dropped.
    fn debug_line(&mut self, words: &[u32], place: DebugPlace) -> Result<()> {
        self.read_ids(words, Self::value)?;
        let values = &self.module.values;
        let mut source = Source::Unknown;
        if let &[debug_source, line, _, column, _] = self.buffers.operands.as_slice()
            && let Some(&file) = values.ids(debug_source).first()
            && values.op(file) == Op::String
        {
            let [line, column] = [line, column].map(|number| values.bits(number).unwrap_or(0) as u32);
            source = Source::Line { file, line, column };
        }
        // A line or a column that is computed would be a real use, so the code then has no line.
        let mut line = None;
        if self.buffers.operands.iter().all(|&operand| values[operand].is_global()) {
            line = Some(self.module.new_debug_inst(DebugOp::DebugLine, &self.buffers.operands, Flags::GLOBAL));
        }
        self.location = self.module.add_location(source);
        self.module.debug.places[self.location] = DebugPlace { line, ..place };
        Ok(())
    }

    fn marker(&mut self, op: Op, words: &[u32]) -> Result<Option<Value>> {
        // Optimizers have left mentions of values that are defined later, or nowhere.
        let is_known = |&id: &u32| matches!(self.buffers.ids.get(id), Entry::Value(_));
        if words.len() < 3 || !words.iter().all(is_known) {
            return Ok(None);
        }
        self.read_ids(words, Self::value)?;
        let mut description = ValueList::from_slice(&self.buffers.operands);
        let mut subject = description.remove(1);
        let mut op = op;
        // An index that is computed would be a real use. All that can be said then is that the variable has changed.
        if description.iter().any(|&operand| !self.module.values[operand].is_global()) {
            description.truncate(2);
            subject = self.module.undef(Type::U32);
            op = Op::DebugValue;
        }
        Ok(Some(self.module.new_marker(op, &description, subject, self.location)))
    }

    fn debug_declaration(&mut self, instruction: Instruction, number: u32, words: &[u32]) -> Result<()> {
        self.read_ids(words, Self::value_or_forward)?;
        self.buffers.literals.extend(self.module.debug.set.into_iter().chain([number]));
        let declaration =
            self.add_value(instruction, Inst::new(instruction.op, Type::VOID).with_flags(Flags::GLOBAL))?;
        self.module.debug.declarations.push(declaration);
        Ok(())
    }
}

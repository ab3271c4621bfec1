//! The lines and the names of the shader's source, from its debug information.

use relume_ir::{Source, Value};

use super::{Lifter, Slot};
use crate::dxil::program::{Instruction, Metadata, ValueId};

/// Many values may share a name, so a longer one is cut.
const MAX_NAME_BYTES: usize = 1024;

impl Lifter<'_, '_> {
    /// The line of an instruction, if that is wanted and known.
    pub(super) fn source_line(&mut self, instruction: &Instruction) -> Option<Source> {
        if !self.unit.setup.wants_source {
            return None;
        }
        let place = *self.body.lines.get(instruction.line.checked_sub(1)? as usize)?;
        let Metadata::Scope(file) = self.program.referenced(place.scope)? else { return None };
        Some(Source::Line { file: self.file(file)?, line: place.line, column: place.column })
    }

    fn file(&mut self, reference: u32) -> Option<Value> {
        if let Some(&known) = self.state.files.get(&reference) {
            return Some(known);
        }
        let Metadata::File(name) = self.program.referenced(reference)? else { return None };
        let name = self.text_of(name)?;
        let symbol = self.symbols.add(&name);
        let file = self.string(symbol);
        self.state.files.insert(reference, file);
        Some(file)
    }

    fn text_of(&self, reference: u32) -> Option<String> {
        let Metadata::Text(text) = self.program.referenced(reference)? else { return None };
        let text = self.program.text(text);
        Some(String::from_utf8_lossy(&text[..text.len().min(MAX_NAME_BYTES)]).replace('\0', ""))
    }

    /// Names the subject of `llvm.dbg.value` or `llvm.dbg.declare`. Their arguments are ids of metadata: the subject
    /// first, and the variable before the last.
    pub(super) fn name_subject(&mut self, arguments: &[ValueId]) {
        if self.unit.setup.wants_source
            && let &[subject, .., variable, _] = arguments
            && let Some(&Metadata::Variable(name)) = self.program.metadata.get(variable as usize)
            && let Some(name) = self.text_of(name)
            && let Some(value) = self.subject(subject)
            && !self.values[value].is_global()
            && self.name_of(value).is_empty()
        {
            self.name(value, &name);
        }
    }

    fn subject(&self, metadata: u32) -> Option<Value> {
        let local = (metadata as usize).checked_sub(self.program.metadata.len())?;
        match *self.state.slots.get(*self.body.described.get(local)? as usize)? {
            Slot::Value(value) => Some(value),
            Slot::Pointer(pointer) => self.state.pointers[pointer as usize].whole_variable(),
            _ => None,
        }
    }
}

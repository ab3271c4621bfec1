//! A cursor in the metadata, which is a graph of lists, strings and constants.

use relume_ir::{Error, Result};

use crate::dxil::program::{Definition, Metadata, Program, ValueId};

/// DXIL defines fewer. Lists may be shared, so without a bound the work would not be linear.
const MAX_TAGS: usize = 64;
const MAX_NAME_BYTES: usize = 4096;

/// A piece of metadata, or null. Fields that are missing read as null.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) program: &'a Program,
    pub(super) data: Option<Metadata>,
}

impl<'a> Node<'a> {
    /// The items of a named list, such as `dx.entryPoints`.
    pub fn named(program: &'a Program, name: &str) -> impl Iterator<Item = Node<'a>> {
        let found = program.named_metadata.iter().find(|(known, _)| program.text(*known) == name.as_bytes());
        let ids = found.map_or(&[][..], |&(_, ids)| program.list(ids));
        ids.iter().map(move |&id| Node { program, data: program.metadata.get(id as usize).copied() })
    }

    fn references(self) -> &'a [u32] {
        match self.data {
            Some(Metadata::Node(items)) => self.program.list(items),
            _ => &[],
        }
    }

    pub fn at(self, index: usize) -> Node<'a> {
        let data = self.references().get(index).and_then(|&reference| self.program.referenced(reference));
        Node { data, ..self }
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        (0..self.references().len()).map(move |index| self.at(index))
    }

    /// The pairs of a list in which tags and values alternate.
    pub fn tags(self) -> impl Iterator<Item = (Option<u64>, Node<'a>)> {
        let count = MAX_TAGS.min(self.references().len() / 2);
        (0..count).map(move |pair| (self.at(2 * pair).bits(), self.at(2 * pair + 1)))
    }

    pub fn tag(self, wanted: u64) -> Option<Node<'a>> {
        self.tags().find(|&(tag, _)| tag == Some(wanted)).map(|(_, value)| value)
    }

    pub fn value(self) -> Option<ValueId> {
        match self.data {
            Some(Metadata::Value(id)) => Some(id),
            _ => None,
        }
    }

    pub fn bits(self) -> Option<u64> {
        self.program.literal(None, self.value()?)
    }

    pub fn number(self) -> Result<u32> {
        self.bits().map(|bits| bits as u32).ok_or_else(|| Error::malformed("the metadata lacks a number"))
    }

    /// The numbers in the fields from `first` on.
    pub fn numbers<const N: usize>(self, first: usize) -> Result<[u32; N]> {
        let mut numbers = [0; N];
        for (index, number) in numbers.iter_mut().enumerate() {
            *number = self.at(first + index).number()?;
        }
        Ok(numbers)
    }

    pub fn text(self) -> &'a [u8] {
        match self.data {
            Some(Metadata::Text(text)) => self.program.text(text),
            _ => &[],
        }
    }

    pub fn name(self) -> Result<String> {
        if self.text().len() > MAX_NAME_BYTES {
            return Err(Error::limit(format!("a name is longer than {MAX_NAME_BYTES} bytes")));
        }
        Ok(String::from_utf8_lossy(self.text()).replace('\0', "\u{fffd}"))
    }

    /// The index of the function that it names.
    pub fn function(self) -> Option<usize> {
        match self.program.values.get(self.value()? as usize)?.definition {
            Definition::Function(index) => Some(index as usize),
            _ => None,
        }
    }
}

//! Constant banks, as uniform buffers of 16-byte rows.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, Error, Op, Result, Type, Value};
use relume_lift::memory::element_pointer;
use rustc_hash::FxHashMap;

use super::Binder;
use crate::api::Resource;
use crate::progression::Progression;
use crate::request::{BANK_BYTES, BANK_COUNT};

const ROW_BYTES: u32 = 16;

#[derive(Clone, Copy, Default)]
struct Bank {
    rows: u32,
    variable: Option<Value>,
}

#[derive(Default)]
pub(super) struct Banks {
    banks: [Bank; BANK_COUNT as usize],
    /// The bank and offset of each word that was read from a fixed place.
    places: FxHashMap<Value, (u32, u32)>,
}

impl Banks {
    /// Makes room for a read, which may be anywhere if its offset is not known.
    pub fn note(&mut self, bank: u32, offset: Option<u64>) -> Result<()> {
        let known = self
            .banks
            .get_mut(bank as usize)
            .ok_or_else(|| Error::malformed(format!("there is no constant bank {bank}")))?;
        let last = offset.unwrap_or(u64::from(BANK_BYTES) - 1);
        if last < BANK_BYTES.into() {
            known.rows = known.rows.max(last as u32 / ROW_BYTES + 1);
        }
        Ok(())
    }

    pub fn is_word(&self, value: Value, bank: u32, offset: u32) -> bool {
        self.places.get(&value) == Some(&(bank, offset))
    }
}

impl Binder<'_, '_> {
    fn bank_variable(&mut self, builder: &mut Builder, bank: u32) -> Value {
        let Bank { rows, variable } = self.banks.banks[bank as usize];
        if let Some(known) = variable {
            return known;
        }
        let row = builder.types.vector(Type::U32, 4);
        let variable =
            self.next_binding().add_view(builder, StorageClass::Uniform, row, Some(rows), &format!("c{bank}"));
        self.lifted.resources.push((variable, Resource::ConstantBank { bank, bytes: rows * ROW_BYTES }));
        self.banks.banks[bank as usize].variable = Some(variable);
        variable
    }

    /// Reads a word that the survey has seen.
    pub(super) fn read_bank(&mut self, builder: &mut Builder, bank: u32, offset: Value) -> Value {
        let fixed = builder.values.bits(offset).map(|offset| offset as u32 & !3);
        match fixed {
            Some(offset) if let Some(word) = self.shader.known_word(bank, offset) => return builder.u32(word),
            Some(BANK_BYTES..) => return builder.u32(0),
            Some(_) => {}
            None => self.lifted.require("robustBufferAccess"),
        }
        let variable = self.bank_variable(builder, bank);
        let known = Progression::of(builder, offset);
        let word = if known.stride >= ROW_BYTES {
            // The words of one row share their load.
            let start = builder.binary_with(Op::ISub, offset, (known.displacement % ROW_BYTES).into());
            let index = builder.binary_with(Op::ShiftRightLogical, start, ROW_BYTES.ilog2().into());
            let pointer = element_pointer(builder, variable, index);
            let row = builder.load(pointer);
            builder.extract(row, known.displacement % ROW_BYTES / 4)
        } else {
            let [row, word] =
                [ROW_BYTES, 4].map(|bytes| builder.binary_with(Op::ShiftRightLogical, offset, bytes.ilog2().into()));
            let indices = [builder.u32(0), row, builder.binary_with(Op::BitwiseAnd, word, 3)];
            let pointer = builder.access_chain(variable, &indices);
            builder.load(pointer)
        };
        if let Some(offset) = fixed {
            self.banks.places.insert(word, (bank, offset));
        }
        word
    }
}

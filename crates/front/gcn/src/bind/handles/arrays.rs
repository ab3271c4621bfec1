//! Descriptors that are loaded from a traced table at a computed offset.

use relume_ir::{Op, PrivateOp, Value, Values};
use relume_target::Origin;

use super::pointers::{extended_word, without_constant};
use super::{Handle, Search, is_scalar_load};
use crate::access::Action;
use crate::decode::Encoding;
use crate::private::{Private, slot};
use crate::program::load;

/// Descriptors lie at multiples of this, so it serves as the stride of an array whose own does not show.
const DESCRIPTOR_ALIGNMENT: u32 = 16;

/// The word at `table + computed + fixed`.
#[derive(Clone, PartialEq)]
struct TableWord {
    table: [Origin; 2],
    computed: Value,
    fixed: i64,
}

impl Search<'_> {
    /// The array that words are an element of, if they follow each other in one table.
    pub(super) fn array(&mut self, words: &[Value], is_sampler: bool) -> Option<Handle> {
        let last = self.table_word(*words.last()?)?;
        let mut expected = TableWord { fixed: last.fixed - 4 * (words.len() - 1) as i64, ..last };
        let mut origins = Vec::new();
        for (position, &word) in words.iter().enumerate() {
            let is_expected = |word| self.table_word(word).as_ref() == Some(&expected);
            let follows = match self.module.values.operands_of::<2>(word, Op::BitwiseAnd) {
                // A compiler may clear filter bits of a sampler by a word of its image. The host needs none of that.
                Some(operands) if is_sampler && position == 0 => operands.into_iter().any(is_expected),
                _ => is_expected(word),
            };
            if !follows {
                return None;
            }
            origins.push(load(&expected.table, expected.fixed));
            expected.fixed += 4;
        }
        let stride = stride_of(&self.module.values, expected.computed).unwrap_or(DESCRIPTOR_ALIGNMENT);
        let descriptor = self.intern(origins, Some(stride));
        Some(Handle { options: vec![descriptor], choice: Some(expected.computed), divisor: stride, offset: None })
    }

    fn table_word(&self, word: Value) -> Option<TableWord> {
        let values = &self.module.values;
        let word = values.uncast(word);
        if values.op(word) == Op::CompositeExtract {
            return self.vector_table_word(values.ids(word)[0], values.literals(word)[0]);
        }
        if !is_scalar_load(values, word) {
            return None;
        }
        let ids = values.ids(word);
        let address = [ids[0], ids[1]];
        let pointer = self.pointer(address).or_else(|| self.table_pointer(address))?;

        // The computed part is either in the pointer or in the offset of the load.
        let mut fixed = values.literals(word)[1];
        let mut computed = *ids.last()?;
        if let Some(displacement) = pointer.offset {
            fixed = fixed.wrapping_add(values.bits(computed)? as u32);
            computed = displacement;
        }
        let (computed, constant) = without_constant(values, computed);
        Some(TableWord { table: pointer.base, computed, fixed: fixed.wrapping_add(constant).into() })
    }

    /// A word that each lane loads with `addr64`, before a waterfall makes it scalar.
    fn vector_table_word(&self, read: Value, component: u32) -> Option<TableWord> {
        let values = &self.module.values;
        if !Private::Read.matches(values, read) {
            return None;
        }
        let inst = self.shader.instruction_of(values, read);
        let is_plain =
            inst.encoding == Encoding::Mubuf && inst.is_addr64() && matches!(Action::of(inst), Ok(Action::Load { .. }));
        if !is_plain {
            return None;
        }
        let ids = values.ids(read);
        let low = ids[slot::INDEX];
        let high = ids[slot::OFFSET];
        if values.bits(high) != Some(0) && extended_word(values, high) != Some(low) {
            return None;
        }
        let base = &ids[slot::BUFFER];
        let table = [self.origin(base[0])?, self.origin(base[1])?];
        let fixed = values.bits(ids[slot::SCALAR_OFFSET])? as i64 + i64::from(inst.fixed_offset() + 4 * component);
        Some(TableWord { table, computed: low, fixed })
    }
}

/// The constant number of bytes that an offset is a multiple of, if it shows and is one of whole words.
fn stride_of(values: &Values, offset: Value) -> Option<u32> {
    let [_, constant] = *values.ids(offset) else { return None };
    let constant = values.bits(constant)?;
    let stride = match values.op(offset) {
        Op::IMul => constant,
        Op::ShiftLeftLogical => 1u64.checked_shl(constant as u32)?,
        _ => return None,
    };
    match u32::try_from(stride) {
        Ok(stride @ 4..) if stride.is_multiple_of(4) => Some(stride),
        _ => None,
    }
}

//! The guest's range check and swizzle, for the accesses whose bindings cannot do the same.

use relume_ir::{Builder, Op, Result, Type, Value, ValueList};

use super::Request;
use crate::access::Action;
use crate::bind::formats::Format;
use crate::bind::memory::loaded_vector;
use crate::fields::buffer::{ELEMENT_SIZE, INDEX_STRIDE};
use crate::private::slot;
use crate::words::Words;

/// The guest's own range check, for the access at an index and an offset.
pub(super) fn is_in_range(
    builder: &mut Builder,
    request: &Request,
    [index, offset]: [Value; 2],
    stride: Value,
    is_indexed: Value,
) -> Value {
    let records = request.ids[slot::BUFFER.start + 2];
    let byte = builder.add(offset, request.ids[slot::SCALAR_OFFSET]);
    let has_byte = builder.compare(Op::ULessThan, byte, records);
    let has_index = builder.compare(Op::ULessThan, index, records);
    let is_in_record = builder.compare(Op::ULessThan, offset, stride);
    let is_unindexed = builder.opposite(is_indexed);
    let has_offset = builder.either(is_unindexed, is_in_record);
    let has_record = builder.both(has_index, has_offset);
    let is_raw = builder.compare(Op::IEqual, stride, 0);
    builder.choose(is_raw, has_byte, has_record)
}

/// The layout of a buffer whose records are interleaved in elements of a few bytes.
#[derive(Clone, Copy)]
pub(super) struct Swizzle {
    stride: Value,
    /// The logarithms of the bytes of an element, and of the number of records that take turns.
    element_bits: Value,
    record_bits: Value,
}

impl Swizzle {
    pub fn of(builder: &mut Builder, stride: Value, last_word: Value) -> Self {
        let element_size = ELEMENT_SIZE.extract(builder, last_word);
        let index_stride = INDEX_STRIDE.extract(builder, last_word);
        Self { stride, element_bits: builder.add(element_size, 1), record_bits: builder.add(index_stride, 3) }
    }

    /// How far into the buffer a byte of a record lies.
    pub fn offset(self, builder: &mut Builder, index: Value, offset: Value) -> Value {
        let [column, within_element] =
            [(index, self.record_bits), (offset, self.element_bits)].map(|(number, bits)| {
                let count = builder.shl(1, bits);
                let mask = builder.binary(Op::ISub, count, 1);
                builder.and(number, mask)
            });
        let group = builder.shr(index, self.record_bits);
        let group_start = builder.binary(Op::IMul, group, self.stride);
        let element_start = builder.binary(Op::ISub, offset, within_element);
        let row = builder.add(group_start, element_start);
        let row_start = builder.shl(row, self.record_bits);
        let column_start = builder.shl(column, self.element_bits);
        let element = builder.add(row_start, column_start);
        builder.add(element, within_element)
    }
}

/// Does a plain access word by word, as the guest checks and swizzles it, and any other at once. `access` gets each
/// piece with its distance in bytes.
pub(super) fn in_pieces(
    builder: &mut Builder,
    request: &Request,
    format: Option<Format>,
    access: impl Fn(&mut Builder, &Request, u32) -> Result<Option<Value>>,
) -> Result<Option<Value>> {
    let bytes = request.bytes(format);
    if !request.is_plain() || bytes <= 4 {
        return access(builder, request, 0);
    }
    let writes = request.action.writes();
    let action = if writes { Action::Store { bytes: 4 } } else { Action::Load { bytes: 4, is_signed: false } };
    let ty = if writes { Type::VOID } else { Type::U32 };
    let mut words = ValueList::new();
    for word in 0..bytes / 4 {
        let mut ids = request.ids[..slot::DATA].to_vec();
        ids.extend(request.ids.get(slot::DATA + word as usize));
        words.extend(access(builder, &Request { action, ids: &ids, ty, ..*request }, 4 * word)?);
    }
    Ok(loaded_vector(builder, request.ty, &words))
}

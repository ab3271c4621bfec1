//! Loads and stores of bytes and words, in memory that the host sees as an array of words.

use relume_ir::{Builder, Error, Op, Result, Type, Value, ValueList};
use relume_lift::atomics::{self, Atomic, SubWord};
use relume_lift::control::only_if;
use relume_lift::memory::{self, device_pointer, element_count, element_pointer, pointee};

use super::resources::PAGE_BITS;
use crate::access::Action;
use crate::words::Words;

/// The words of the widest access, which is aligned to them.
pub const PAD_WORDS: u32 = 4;

/// Out of range, each kind gives zero and drops stores.
#[derive(Clone, Copy)]
pub enum Memory {
    /// A storage buffer, perhaps an element of an array of them.
    Buffer { variable: Value, element: Option<Value> },
    /// A workgroup or private array. A wide one holds pairs of words, for the sake of 64-bit atomics.
    Array { variable: Value, words: u32, is_wide: bool },
    /// A workgroup array whose `words` are followed by [`PAD_WORDS`] zeros, and by as many that nothing reads. An access
    /// out of range goes there, which takes no branch, and one check for all its words.
    Padded { variable: Value, words: u32 },
    /// A part of a storage buffer that stands in for an [`Array`](Self::Array), from the element `first` on.
    Slice { variable: Value, first: Value, words: u32, is_wide: bool },
    /// Guest memory from a 64-bit address on, through the page table.
    Device { pages: Value, base: [Value; 2] },
}

/// A byte offset, of which a part is known.
#[derive(Clone, Copy)]
pub struct Address {
    /// A number of units, each of `1 << unit_bits` bytes. A unit is a byte or a word.
    pub units: Value,
    pub unit_bits: u32,
    pub bytes: u32,
}

impl Address {
    pub fn new(builder: &mut Builder, computed: Value, bytes: u32) -> Self {
        match builder.values.bits(computed) {
            Some(known) => Self { units: builder.u32(0), unit_bits: 2, bytes: bytes.wrapping_add(known as u32) },
            None => {
                // The sum wraps at 32 bits, so the parts cannot be divided one by one.
                Self { units: builder.add(computed, bytes), unit_bits: 0, bytes: 0 }
            }
        }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self { bytes: self.bytes.wrapping_add(bytes), ..self }
    }

    fn word(self, builder: &mut Builder) -> Value {
        let mut words = self.units;
        if self.unit_bits == 0 {
            let bytes = builder.add(self.units, self.bytes % 4);
            words = builder.shr(bytes, 2);
        }
        builder.add(words, self.bytes / 4)
    }

    /// The one or two bytes at this address, in their word. The address is aligned to their size.
    fn sub_word(self, builder: &mut Builder, bytes: u32) -> SubWord {
        let byte = if self.unit_bits == 0 { builder.add(self.units, self.bytes % 4) } else { builder.u32(self.bytes) };
        let byte = builder.and(byte, 4 - bytes);
        SubWord { first_bit: builder.shl(byte, 3), bytes }
    }
}

impl Memory {
    /// Runs `access` with a pointer to a word, or to two as a `u64`, where that is in range.
    fn at(
        self,
        builder: &mut Builder,
        address: Address,
        accessed: Type,
        ty: Type,
        access: impl FnOnce(&mut Builder, Value) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let word = address.word(builder);
        match self {
            Memory::Buffer { variable, element } => {
                let index = builder.shr(word, u32::from(accessed == Type::U64));
                let indices: ValueList = element.into_iter().chain([builder.u32(0), index]).collect();
                let pointer = builder.access_chain(variable, &indices);
                if element.is_some() {
                    builder.mark_non_uniform(pointer);
                }
                access(builder, pointer)
            }
            Memory::Padded { variable, words } => {
                Memory::Array { variable, words, is_wide: false }.at(builder, address, accessed, ty, access)
            }
            Memory::Array { is_wide: false, .. } if accessed == Type::U64 => {
                Err(Error::unsupported("a 64-bit atomic cannot reach scratch memory"))
            }
            Memory::Array { variable, words, is_wide } => {
                let is_inside = builder.compare(Op::ULessThan, word, words);
                only_if(builder, is_inside, ty, |builder| {
                    let index = builder.shr(word, u32::from(is_wide));
                    let pointer = builder.access_chain(variable, &[index]);
                    access(builder, pointer)
                })
            }
            Memory::Slice { variable, first, words, is_wide } => {
                let is_inside = builder.compare(Op::ULessThan, word, words);
                only_if(builder, is_inside, ty, |builder| {
                    let within = builder.shr(word, u32::from(is_wide));
                    let index = builder.add(first, within);
                    let pointer = element_pointer(builder, variable, index);
                    access(builder, pointer)
                })
            }
            Memory::Device { pages, base } => {
                let offset = [builder.shl(word, 2), builder.u32(0)];
                let [low, high] = builder.add_wide(base, offset);
                let page = device_page(builder, pages, [low, high]);
                let bits = builder.or(page[0], page[1]);
                let within = builder.and(low, (1 << PAGE_BITS) - 4);
                let is_mapped = builder.compare(Op::INotEqual, bits, 0);
                only_if(builder, is_mapped, ty, |builder| {
                    let within = [within, builder.u32(0)];
                    let address = builder.add_wide(page, within);
                    let address = builder.vector(&address);
                    let pointer = device_pointer(builder, address, accessed);
                    access(builder, pointer)
                })
            }
        }
    }

    fn load_word(self, builder: &mut Builder, address: Address) -> Result<Value> {
        if let Memory::Padded { variable, words } = self {
            return Ok(load_padded(builder, variable, words, address, 1)[0]);
        }
        if let Memory::Array { variable, words, is_wide } = self {
            // No branch is needed, since any word of the array may be read.
            let word = address.word(builder);
            let is_inside = builder.compare(Op::ULessThan, word, words);
            let index = builder.binary(Op::UMin, word, words - 1);
            let index = builder.shr(index, u32::from(is_wide));
            let pointer = builder.access_chain(variable, &[index]);
            let mut loaded = builder.load(pointer);
            if is_wide {
                let is_high = is_odd(builder, word);
                loaded = half_of(builder, loaded, is_high);
            }
            return Ok(builder.choose(is_inside, loaded, 0));
        }
        let loaded = self.at(builder, address, Type::U32, Type::U32, |builder, pointer| {
            let loaded = memory::load(builder, pointer);
            if builder.ty(loaded) != Type::U64 {
                return Ok(Some(loaded));
            }
            let word = address.word(builder);
            let is_high = is_odd(builder, word);
            Ok(Some(half_of(builder, loaded, is_high)))
        })?;
        loaded.ok_or_else(|| Error::internal("a load without a result"))
    }

    /// One or two bytes, which lie in one word, or the word.
    pub fn load(self, builder: &mut Builder, address: Address, bytes: u32, is_signed: bool) -> Result<Value> {
        let word = self.load_word(builder, address)?;
        if bytes >= 4 {
            return Ok(word);
        }
        let place = address.sub_word(builder, bytes);
        Ok(builder.bit_field(word, place.first_bit, 8 * bytes, is_signed))
    }

    /// One or two bytes, or the word.
    pub fn store(self, builder: &mut Builder, address: Address, bytes: u32, word: Value) -> Result<()> {
        self.at(builder, address, Type::U32, Type::VOID, |builder, pointer| {
            let part = if bytes < 4 { Some(address.sub_word(builder, bytes)) } else { None };
            match (pointee(builder, pointer).1, part) {
                (Type::U64, Some(part)) => {
                    update_half(builder, pointer, address, |builder, old| part.insert(builder, old, word));
                }
                (Type::U64, None) => {
                    update_half(builder, pointer, address, |_, _| word);
                }
                (_, Some(part)) => part.store(builder, pointer, word),
                (_, None) => memory::store(builder, pointer, word),
            }
            Ok(None)
        })?;
        Ok(())
    }

    /// Does a load, store or atomic that needs no format, and gives the words that it read.
    pub fn access(self, builder: &mut Builder, address: Address, action: Action, data: &[Value]) -> Result<ValueList> {
        if let Memory::Padded { variable, words } = self {
            match action {
                Action::Load { bytes: bytes @ 4.., .. } => {
                    return Ok(load_padded(builder, variable, words, address, bytes / 4));
                }
                Action::Store { bytes: bytes @ 4.. } => {
                    store_padded(builder, variable, words, address, &data[..bytes as usize / 4]);
                    return Ok(ValueList::new());
                }
                _ => {}
            }
        }
        match action {
            Action::Load { bytes, is_signed } => {
                (0..bytes).step_by(4).map(|offset| self.load(builder, address.plus(offset), bytes, is_signed)).collect()
            }
            Action::Store { bytes } => {
                for (offset, &word) in (0..bytes).step_by(4).zip(data) {
                    self.store(builder, address.plus(offset), bytes, word)?;
                }
                Ok(ValueList::new())
            }
            Action::Atomic { atomic, words } => self.atomic(builder, address, atomic, words, data),
            _ => Err(Error::internal("an access that needs more than an address")),
        }
    }

    fn atomic(
        self,
        builder: &mut Builder,
        address: Address,
        atomic: Atomic,
        words: u32,
        data: &[Value],
    ) -> Result<ValueList> {
        let ty = if words == 2 { Type::U64 } else { Type::U32 };
        let operands = atomic_operands(builder, data, words as usize);
        let old = self.at(builder, address, ty, ty, |builder, pointer| {
            if pointee(builder, pointer).1 == ty {
                return Ok(Some(atomic.emit(builder, pointer, &operands)));
            }
            Ok(Some(update_half(builder, pointer, address, |builder, old| atomic.apply(builder, old, &operands))))
        })?;
        let old = old.ok_or_else(|| Error::internal("an atomic without a result"))?;
        Ok(if words == 2 { ValueList::from_slice(&builder.halves(old)) } else { ValueList::from_slice(&[old]) })
    }
}

fn load_padded(builder: &mut Builder, variable: Value, words: u32, address: Address, count: u32) -> ValueList {
    let word = address.word(builder);
    let first = builder.binary(Op::UMin, word, words);
    let load = |distance: u32| {
        let index = builder.add(first, distance);
        let pointer = builder.access_chain(variable, &[index]);
        builder.load(pointer)
    };
    (0..count).map(load).collect()
}

fn store_padded(builder: &mut Builder, variable: Value, words: u32, address: Address, data: &[Value]) {
    let word = address.word(builder);
    let is_inside = builder.compare(Op::ULessThan, word, words);
    let first = builder.choose(is_inside, word, words + PAD_WORDS);
    for (distance, &word) in (0u32..).zip(data) {
        let index = builder.add(first, distance);
        let pointer = builder.access_chain(variable, &[index]);
        builder.store(pointer, word);
    }
}

/// The operands of an atomic, each of which fills one or two registers.
pub fn atomic_operands(builder: &mut Builder, data: &[Value], words: usize) -> ValueList {
    let operand = |registers: &[Value]| match *registers {
        [low, high] => builder.join(Type::U64, [low, high]),
        _ => registers[0],
    };
    data.chunks(words).map(operand).collect()
}

/// Replaces the word at an address in one step, through a pointer to the pair that holds it. Gives the old word.
fn update_half(
    builder: &mut Builder,
    pointer: Value,
    address: Address,
    change: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let word = address.word(builder);
    let is_high = is_odd(builder, word);
    let old = atomics::update(builder, pointer, |builder, pair| {
        let old = half_of(builder, pair, is_high);
        let new = change(builder, old);
        let [low, high] = builder.halves(pair);
        let words = [builder.select(is_high, low, new), builder.select(is_high, new, high)];
        builder.join(Type::U64, words)
    });
    half_of(builder, old, is_high)
}

fn half_of(builder: &mut Builder, pair: Value, is_high: Value) -> Value {
    let [low, high] = builder.halves(pair);
    builder.select(is_high, high, low)
}

fn is_odd(builder: &mut Builder, word: Value) -> Value {
    let bit = builder.and(word, 1);
    builder.compare(Op::INotEqual, bit, 0)
}

/// The device address of the page that holds a guest address.
fn device_page(builder: &mut Builder, pages: Value, [low, high]: [Value; 2]) -> [Value; 2] {
    // Each entry has two words.
    let lower = builder.shr(low, PAGE_BITS - 1);
    let upper = builder.shl(high, 33 - PAGE_BITS);
    let position = builder.or(lower, upper);
    let length = element_count(builder, pages);
    let mask = builder.binary(Op::ISub, length, 2);
    let first = builder.and(position, mask);
    [0, 1].map(|half: u32| {
        let index = builder.add(first, half);
        let pointer = element_pointer(builder, pages, index);
        builder.load(pointer)
    })
}

/// The words that an access has read as the result of its operation, if that has one.
pub fn loaded_vector(builder: &mut Builder, ty: Type, words: &[Value]) -> Option<Value> {
    if ty == Type::VOID { None } else { Some(builder.vector(words)) }
}

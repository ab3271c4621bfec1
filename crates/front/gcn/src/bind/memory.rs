//! Loads and stores of bytes and words, in memory that the host sees as an array of words.

use relume_ir::spirv::{Scope, StorageClass};
use relume_ir::{Builder, Error, Op, Result, Type, Value, ValueList};
use relume_lift::{device_pointer, element_pointer, load_from_device, store_to_device, swap_loop};

use super::atomics::{update, updated};
use super::resources::PAGE_BITS;
use crate::access::{Action, Atomic};
use crate::words::Words;

/// Out of range, each kind gives zero and drops stores.
#[derive(Clone, Copy)]
pub enum Memory {
    /// A storage buffer, perhaps an element of an array of them.
    Buffer { variable: Value, element: Option<Value> },
    /// A workgroup or private array. A wide one holds pairs of words, for the sake of 64-bit atomics.
    Array { variable: Value, words: u32, is_wide: bool },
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
    pub fn new(b: &mut Builder, computed: Value, bytes: u32) -> Self {
        match b.values.bits(computed) {
            Some(known) => Self { units: b.u32(0), unit_bits: 2, bytes: bytes.wrapping_add(known as u32) },
            None => {
                // The sum wraps at 32 bits, so the parts cannot be divided one by one.
                Self { units: b.add(computed, bytes), unit_bits: 0, bytes: 0 }
            }
        }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self { bytes: self.bytes.wrapping_add(bytes), ..self }
    }

    fn word(self, b: &mut Builder) -> Value {
        let (units, rest) = if self.unit_bits == 0 { (b.add(self.units, self.bytes % 4), 2) } else { (self.units, 0) };
        let words = b.shr(units, rest);
        b.add(words, self.bytes / 4)
    }

    /// The position of its byte in the word.
    fn bit(self, b: &mut Builder) -> Value {
        let byte = if self.unit_bits == 0 { b.add(self.units, self.bytes % 4) } else { b.u32(self.bytes) };
        let byte = b.and(byte, 3);
        b.shl(byte, 3)
    }
}

impl Memory {
    /// Runs `access` with a pointer to a word, or to two as a `u64`, where that is in range.
    fn at(
        self,
        b: &mut Builder,
        address: Address,
        pointee: Type,
        ty: Type,
        access: impl FnOnce(&mut Builder, Value) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let word = address.word(b);
        match self {
            Memory::Buffer { variable, element } => {
                let index = b.shr(word, u32::from(pointee == Type::U64));
                let indices: ValueList = element.into_iter().chain([b.u32(0), index]).collect();
                let pointer = b.access_chain(variable, &indices);
                if element.is_some() {
                    b.mark_non_uniform(pointer);
                }
                access(b, pointer)
            }
            Memory::Array { is_wide: false, .. } if pointee == Type::U64 => {
                Err(Error::unsupported("a 64-bit atomic cannot reach scratch memory"))
            }
            Memory::Array { variable, words, is_wide } => {
                let is_inside = b.compare(Op::ULessThan, word, words);
                b.only_if(is_inside, ty, |b| {
                    let index = b.shr(word, u32::from(is_wide));
                    let pointer = b.access_chain(variable, &[index]);
                    access(b, pointer)
                })
            }
            Memory::Device { pages, base } => {
                let offset = [b.shl(word, 2), b.u32(0)];
                let [low, high] = b.add_wide(base, offset);
                let page = device_page(b, pages, [low, high]);
                let bits = b.or(page[0], page[1]);
                let within = b.and(low, (1 << PAGE_BITS) - 4);
                let is_mapped = b.compare(Op::INotEqual, bits, 0);
                b.only_if(is_mapped, ty, |b| {
                    let within = [within, b.u32(0)];
                    let address = b.add_wide(page, within);
                    let pointer = device_pointer(b, address, pointee);
                    access(b, pointer)
                })
            }
        }
    }

    fn load_word(self, b: &mut Builder, address: Address) -> Result<Value> {
        if let Memory::Array { variable, words, is_wide } = self {
            // No branch is needed, since any word of the array may be read.
            let word = address.word(b);
            let is_inside = b.compare(Op::ULessThan, word, words);
            let index = b.binary(Op::UMin, word, words - 1);
            let index = b.shr(index, u32::from(is_wide));
            let pointer = b.access_chain(variable, &[index]);
            let mut loaded = b.load(pointer);
            if is_wide {
                let [low, high] = b.halves(loaded);
                let is_odd = is_odd(b, word);
                loaded = b.select(is_odd, high, low);
            }
            return Ok(b.choose(is_inside, loaded, 0));
        }
        let is_device = matches!(self, Memory::Device { .. });
        let load =
            |b: &mut Builder, pointer| Ok(Some(if is_device { load_from_device(b, pointer) } else { b.load(pointer) }));
        self.at(b, address, Type::U32, Type::U32, load)?.ok_or_else(|| Error::internal("a load without a result"))
    }

    /// One or two bytes, which lie in one word, or the word.
    pub fn load(self, b: &mut Builder, address: Address, bytes: u32, is_signed: bool) -> Result<Value> {
        let word = self.load_word(b, address)?;
        if bytes >= 4 {
            return Ok(word);
        }
        let bit = aligned_bit(b, address, bytes);
        Ok(b.bit_field(word, bit, 8 * bytes, is_signed))
    }

    pub fn store(self, b: &mut Builder, address: Address, bytes: u32, word: Value) -> Result<()> {
        let stored = self.at(b, address, Type::U32, Type::VOID, |b, pointer| {
            if bytes < 4 || matches!(self, Memory::Array { is_wide: true, .. }) {
                store_part(b, pointer, address, bytes, word);
            } else if matches!(self, Memory::Device { .. }) {
                store_to_device(b, pointer, word);
            } else {
                b.store(pointer, word);
            }
            Ok(None)
        });
        stored.map(drop)
    }

    /// Does a load, store or atomic that needs no format, and gives the words that it read.
    pub fn access(self, b: &mut Builder, address: Address, action: Action, data: &[Value]) -> Result<ValueList> {
        match action {
            Action::Load { bytes, is_signed } => {
                (0..bytes).step_by(4).map(|offset| self.load(b, address.plus(offset), bytes, is_signed)).collect()
            }
            Action::Store { bytes } => {
                let store = |(offset, &word)| self.store(b, address.plus(offset), bytes, word);
                (0..bytes).step_by(4).zip(data).try_for_each(store).map(|()| ValueList::new())
            }
            Action::Atomic { atomic, words } => self.atomic(b, address, atomic, words, data),
            _ => Err(Error::internal("an access that needs more than an address")),
        }
    }

    fn atomic(
        self,
        b: &mut Builder,
        address: Address,
        atomic: Atomic,
        words: u32,
        data: &[Value],
    ) -> Result<ValueList> {
        let ty = if words == 2 { Type::U64 } else { Type::U32 };
        let operand = |words: &[Value]| if let [low, high] = *words { b.join(ty, [low, high]) } else { words[0] };
        let operands: ValueList = data.chunks(words as usize).map(operand).collect();
        let old = self.at(b, address, ty, ty, |b, pointer| {
            Ok(Some(match scope_of(b, pointer) {
                Some(scope) if pointee_of(b, pointer) == ty => update(b, pointer, scope, atomic, &operands),
                _ => change(b, pointer, address, ty, |b, old| updated(b, atomic, old, &operands)),
            }))
        })?;
        Ok(if words == 2 { old.into_iter().flat_map(|old| b.halves(old)).collect() } else { old.into_iter().collect() })
    }
}

/// Who else can see what a pointer points to.
fn scope_of(b: &Builder, pointer: Value) -> Option<Scope> {
    match b.types.pointee(b.ty(pointer))?.0 {
        StorageClass::Function => None,
        StorageClass::Workgroup => Some(Scope::Workgroup),
        _ => Some(Scope::Device),
    }
}

fn aligned_bit(b: &mut Builder, address: Address, bytes: u32) -> Value {
    let bit = address.bit(b);
    if bytes == 1 { bit } else { b.and(bit, if bytes == 2 { 16 } else { 0 }) }
}

/// Other lanes may write the rest of the word meanwhile, so shared words are changed by atomics.
fn store_part(b: &mut Builder, pointer: Value, address: Address, bytes: u32, word: Value) {
    let bit = aligned_bit(b, address, bytes);
    let ones = b.u32(u32::MAX >> (32 - 8 * bytes.min(4)));
    let field = b.shl(ones, bit);
    let part = b.and(word, ones);
    let others = b.unary(Op::Not, field);
    let placed = b.shl(part, bit);
    if let Some(scope) = scope_of(b, pointer).filter(|_| pointee_of(b, pointer) == Type::U32) {
        update(b, pointer, scope, Atomic::Host(Op::AtomicAnd), &[others]);
        update(b, pointer, scope, Atomic::Host(Op::AtomicOr), &[placed]);
    } else {
        change(b, pointer, address, Type::U32, |b, old| updated(b, Atomic::MaskOr, old, &[field, placed]));
    }
}

/// Replaces a value of type `ty` in one step and gives the old one. The pointer may be to the pair that holds it.
fn change(
    b: &mut Builder,
    pointer: Value,
    address: Address,
    ty: Type,
    update: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let whole = pointee_of(b, pointer);
    let word = address.word(b);
    let is_odd = (whole != ty).then(|| is_odd(b, word));
    let part = |b: &mut Builder, old| {
        is_odd.map_or(old, |is_odd| {
            let [low, high] = b.halves(old);
            b.select(is_odd, high, low)
        })
    };
    let update = |b: &mut Builder, old| {
        let own = part(b, old);
        let new = update(b, own);
        is_odd.map_or(new, |is_odd| {
            let [low, high] = b.halves(old);
            let words = [b.select(is_odd, low, new), b.select(is_odd, new, high)];
            b.join(whole, words)
        })
    };
    let old = match scope_of(b, pointer) {
        Some(scope) => swap_loop(b, pointer, scope, whole, update),
        None => {
            let old = b.load(pointer);
            let new = update(b, old);
            b.store(pointer, new);
            old
        }
    };
    part(b, old)
}

fn is_odd(b: &mut Builder, word: Value) -> Value {
    let bit = b.and(word, 1);
    b.compare(Op::INotEqual, bit, 0)
}

fn pointee_of(b: &Builder, pointer: Value) -> Type {
    b.types.pointee(b.ty(pointer)).map_or(Type::U32, |(_, pointee)| pointee)
}

/// The device address of the page that holds a guest address.
fn device_page(b: &mut Builder, pages: Value, [low, high]: [Value; 2]) -> [Value; 2] {
    // Each entry has two words.
    let lower = b.shr(low, PAGE_BITS - 1);
    let upper = b.shl(high, 33 - PAGE_BITS);
    let position = b.or(lower, upper);
    let length = b.emit_with(Op::ArrayLength, Type::U32, &[pages], &[0]);
    let mask = b.binary(Op::ISub, length, 2);
    let first = b.and(position, mask);
    [0, 1].map(|half: u32| {
        let index = b.add(first, half);
        let pointer = element_pointer(b, pages, index);
        b.load(pointer)
    })
}

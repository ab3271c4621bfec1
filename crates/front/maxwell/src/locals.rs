//! Splitting a thread's local memory into what the guest's compiler has put there: spilled registers, and arrays.
//!
//! The memory is cut into *rows* as long as the least stride of any computed address. Each word of a row is in a
//! *column* of its own, and no access can go to either of two columns. Compilers give an array of scalars a row of four
//! words for each element, so most columns are often empty. Within a column, accesses whose rows may overlap form one
//! array. A word that only fixed addresses reach becomes a value, through which addresses and handles can be traced.

use std::ops::RangeInclusive;

use relume_ir::{Builder, Error, ErrorKind, Function, Initial, Module, Op, Result, Type, Value, Variable, Variables};
use relume_lift::atomics::SubWord;
use relume_lift::control::{keep, replace_private_ops};
use relume_lift::memory::{Contents, add_local_array};
use rustc_hash::FxHashMap;

use crate::missing;
use crate::progression::{Progression, bounds};
use crate::request::{MemoryAccess, Part, Request, Requests, Space};

const MAX_BYTES: u32 = 512 << 10;
/// Longer rows would only make more arrays of the same words.
const MAX_ROW_BYTES: u32 = 64;

/// A request for one word.
struct Access {
    inst: Value,
    action: MemoryAccess,
    part: Part,
    /// What is known of the address of the instruction's first word.
    address: Progression,
    bounds: RangeInclusive<u32>,
}

/// Where the word of an access lies.
struct Place {
    column: u32,
    /// How many rows it lies behind that of the address.
    step: u32,
    /// How many rows from that of the address on the whole instruction touches.
    height: u32,
    /// The rows that it may touch, with those of the instruction's other words.
    rows: RangeInclusive<u32>,
}

/// Rows of one column that belong together.
struct Piece {
    column: u32,
    rows: RangeInclusive<u32>,
    /// Whether a store keeps a part of a word, which must then not be undefined.
    is_partly_written: bool,
}

#[derive(Clone, Copy)]
enum Home {
    Register(Variable),
    Array(Value),
}

impl Access {
    fn is_fixed(&self) -> bool {
        self.bounds.start() == self.bounds.end()
    }

    fn place(&self, row_bytes: u32, total_bytes: u32) -> Place {
        let start = self.address.displacement % row_bytes;
        let own = start + 4 * self.part.index;
        let step = own / row_bytes;
        let height = (start + 4 * self.part.count).div_ceil(row_bytes);
        let rows = if self.is_fixed() {
            let row = self.bounds.start() / row_bytes + step;
            row..=row
        } else {
            let last_start = total_bytes.div_ceil(row_bytes).saturating_sub(height);
            let [first, last] = [self.bounds.start(), self.bounds.end()].map(|byte| last_start.min(byte / row_bytes));
            first..=last + height - 1
        };
        Place { column: own % row_bytes / 4, step, height, rows }
    }
}

/// Replaces the requests for local memory, of which there are `bytes`. The function is simplified.
pub fn split(module: &mut Module, function: &mut Function, requests: &Requests, bytes: u32) -> Result<()> {
    let accesses = Vec::from_iter(function.insts().filter_map(|inst| access_of(module, requests, inst)));
    let Some(first) = accesses.first() else { return Ok(()) };
    check_size(bytes).map_err(|error| requests.blame(module, first.inst, error))?;

    let strides = accesses.iter().filter(|access| !access.is_fixed()).map(|access| access.address.stride);
    let row_bytes = strides.fold(MAX_ROW_BYTES, u32::min);
    let places = Vec::from_iter(accesses.iter().map(|access| access.place(row_bytes, bytes)));
    let (pieces, piece_of) = gather(&accesses, &places);

    let mut variables = Variables::default();
    let mut homes = vec![None; pieces.len()];
    let numbers = FxHashMap::from_iter(accesses.iter().enumerate().map(|(number, access)| (access.inst, number)));
    replace_private_ops(module, function, |builder, inst| {
        let Some(&number) = numbers.get(&inst) else { return keep(builder, inst) };
        let piece = &pieces[piece_of[number]];
        let home = *homes[piece_of[number]].get_or_insert_with(|| piece.declare(builder, &mut variables, row_bytes));
        let access = &accesses[number];
        Ok(match home {
            Home::Register(variable) => {
                let block = builder.block;
                let old = variables.read(&mut builder.module.values, block, variable);
                if let MemoryAccess::Store { .. } = access.action {
                    let new = stored_word(builder, access, |_| old);
                    variables.write(block, variable, new);
                    return Ok(None);
                }
                Some(old)
            }
            Home::Array(array) => {
                let index = piece.index(builder, access, &places[number], row_bytes);
                let pointer = builder.access_chain(array, &[index]);
                if let MemoryAccess::Store { .. } = access.action {
                    let new = stored_word(builder, access, |builder| builder.load(pointer));
                    builder.store(pointer, new);
                    return Ok(None);
                }
                Some(builder.load(pointer))
            }
        })
    })?;
    variables.finish(module, function)
}

fn check_size(bytes: u32) -> Result<()> {
    match bytes {
        0 => Err(missing("local_memory_bytes")),
        1..=MAX_BYTES => Ok(()),
        _ => Err(Error::new(ErrorKind::Guest, format!("`local_memory_bytes` is {bytes}, and the most is {MAX_BYTES}"))),
    }
}

fn access_of(module: &Module, requests: &Requests, inst: Value) -> Option<Access> {
    let Request::Memory(Space::Local, action, part) = requests.of(module, inst)? else { return None };
    let address = module.values.ids(inst)[0];
    let progression = Progression::of(module, address);
    let bounds = bounds(module, address);
    if bounds.start() == bounds.end() {
        let address = Progression { displacement: *bounds.start(), stride: MAX_ROW_BYTES }.aligned(4);
        return Some(Access { inst, action, part, address, bounds });
    }
    // An access is aligned to its size, or else it is a fault.
    let alignment = if progression.stride >= 4 * part.count { 4 } else { 4 * part.count };
    Some(Access { inst, action, part, address: progression.aligned(alignment), bounds })
}

/// The pieces, and the index of that of each access.
fn gather(accesses: &[Access], places: &[Place]) -> (Vec<Piece>, Vec<usize>) {
    let mut order = Vec::from_iter(0..places.len());
    order.sort_by_key(|&number| (places[number].column, *places[number].rows.start()));
    let mut pieces: Vec<Piece> = Vec::new();
    let mut piece_of = vec![0; places.len()];
    for number in order {
        let Place { column, ref rows, .. } = places[number];
        let is_partly_written = matches!(accesses[number].action, MemoryAccess::Store { bytes: 1 | 2 });
        match pieces.last_mut() {
            Some(last) if last.column == column && rows.start() <= last.rows.end() => {
                last.rows = *last.rows.start()..=*last.rows.end().max(rows.end());
                last.is_partly_written |= is_partly_written;
            }
            _ => pieces.push(Piece { column, rows: rows.clone(), is_partly_written }),
        }
        piece_of[number] = pieces.len() - 1;
    }
    (pieces, piece_of)
}

impl Piece {
    fn length(&self) -> u32 {
        self.rows.end() - self.rows.start() + 1
    }

    fn declare(&self, builder: &mut Builder, variables: &mut Variables, row_bytes: u32) -> Home {
        if self.length() == 1 {
            return Home::Register(variables.declare(Type::U32, Initial::Zero));
        }
        let name = format!("local_{:x}", self.rows.start() * row_bytes + 4 * self.column);
        let contents = if self.is_partly_written { Contents::Zeros } else { Contents::Undefined };
        Home::Array(add_local_array(builder, &name, Type::U32, self.length(), contents))
    }

    /// The element of an access. Compilers hoist loads above their conditions, so it is clamped: alike for all words of
    /// an instruction.
    fn index(&self, builder: &mut Builder, access: &Access, place: &Place, row_bytes: u32) -> Value {
        if access.is_fixed() {
            return builder.u32(place.rows.start() - self.rows.start());
        }
        let address = builder.values.ids(access.inst)[0];
        let row = builder.shr(address, row_bytes.ilog2());
        let index = builder.binary(Op::ISub, row, *self.rows.start());
        let clamped = builder.binary(Op::UMin, index, self.length() - place.height);
        builder.add(clamped, place.step)
    }
}

/// The whole word that a store leaves. One of fewer bytes asks for the `old` word.
fn stored_word(builder: &mut Builder, access: &Access, old: impl FnOnce(&mut Builder) -> Value) -> Value {
    let &[address, _, data] = builder.values.ids(access.inst) else { unreachable!("a store has an address and data") };
    let MemoryAccess::Store { bytes: bytes @ (1 | 2) } = access.action else { return data };
    let byte = builder.and(address, 4 - bytes);
    let old = old(builder);
    SubWord { first_bit: builder.shl(byte, 3), bytes }.insert(builder, old, data)
}

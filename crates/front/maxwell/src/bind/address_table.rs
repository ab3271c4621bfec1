//! Turning a guest address into a device address, by a binary search in a table of ranges that the host fills.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, Edge, Op, Type, Value};
use relume_lift::memory::{Sharing, element_count, element_pointer};

use super::Binder;
use crate::api::Resource;

/// The 64-bit numbers of a range, in order.
#[derive(Clone, Copy)]
enum Column {
    Start,
    End,
    DeviceAddress,
}

const COLUMNS: u32 = 3;

/// Where a guest address lies on the device.
#[derive(Clone, Copy)]
pub(super) struct Located {
    pub is_mapped: Value,
    /// The low and the high word.
    pub address: [Value; 2],
}

impl Binder<'_, '_> {
    fn address_table(&mut self, builder: &mut Builder) -> Value {
        if let Some(known) = self.memory.address_table {
            return known;
        }
        let pair = builder.types.vector(Type::U32, 2);
        let table = self.next_binding().add_view(builder, StorageClass::StorageBuffer, pair, None, "address_table");
        Sharing { is_read_only: true, ..Sharing::default() }.decorate(builder, table);
        self.lifted.resources.push((table, Resource::AddressTable));
        self.lifted.notice("an address comes from no constant bank, so the shader looks it up in the address table");
        self.memory.address_table = Some(table);
        table
    }

    pub(super) fn locate(&mut self, builder: &mut Builder, address: [Value; 2]) -> Located {
        if self.shader.state.has_device_addresses {
            return Located { is_mapped: builder.bool(true), address };
        }
        let table = self.address_table(builder);
        let length = element_count(builder, table);
        let count = builder.binary(Op::UDiv, length, COLUMNS);
        let range = last_starting_below(builder, table, count, address);
        let [start, end, device] =
            [Column::Start, Column::End, Column::DeviceAddress].map(|column| read(builder, table, range, column));

        let is_before = is_less(builder, address, start);
        let has_started = builder.not(is_before);
        let has_not_ended = is_less(builder, address, end);
        let is_inside = builder.both(has_started, has_not_ended);
        let has_ranges = builder.compare(Op::INotEqual, count, 0);

        let (low, borrows) = builder.with_carry(Op::ISub, address[0], start[0], None);
        let (high, _) = builder.with_carry(Op::ISub, address[1], start[1], Some(borrows));
        Located { is_mapped: builder.both(has_ranges, is_inside), address: builder.add_wide(device, [low, high]) }
    }
}

fn read(builder: &mut Builder, table: Value, range: Value, column: Column) -> [Value; 2] {
    let first = builder.binary(Op::IMul, range, COLUMNS);
    let index = builder.add(first, column as u32);
    let pointer = element_pointer(builder, table, index);
    let pair = builder.load(pointer);
    [0, 1].map(|half| builder.extract(pair, half))
}

fn is_less(builder: &mut Builder, [low, high]: [Value; 2], [other_low, other_high]: [Value; 2]) -> Value {
    let is_level = builder.compare(Op::IEqual, high, other_high);
    let by_low = builder.compare(Op::ULessThan, low, other_low);
    let by_high = builder.compare(Op::ULessThan, high, other_high);
    builder.select(is_level, by_low, by_high)
}

/// The index of the last range that starts at or below an address, or 0 if there is none.
fn last_starting_below(builder: &mut Builder, table: Value, count: Value, address: [Value; 2]) -> Value {
    let [header, body, done] = [(); 3].map(|()| builder.add_block());
    let zero = builder.u32(0);
    builder.jump(Edge::with(header, &[zero, count]));

    builder.block = header;
    let first = builder.add_parameter(header, Type::U32);
    let left = builder.add_parameter(header, Type::U32);
    let has_choice = builder.compare(Op::UGreaterThan, left, 1);
    builder.branch(has_choice, body, done);

    builder.block = body;
    let half = builder.shr(left, 1);
    let middle = builder.add(first, half);
    let start = read(builder, table, middle, Column::Start);
    let is_before = is_less(builder, address, start);
    let next_first = builder.select(is_before, first, middle);
    let next_left = builder.binary(Op::ISub, left, half);
    builder.jump(Edge::with(header, &[next_first, next_left]));

    builder.block = done;
    first
}

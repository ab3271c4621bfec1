//! The outputs of a hull shader in a buffer, as Mesa's drivers lay them out.
//!
//! The buffer has slots of 16 bytes: by attribute, patch and control point, and behind those by constant and patch. So
//! the bytes from one patch to the next tell a control point from a constant.
//!
//! Attribute `a` is at location `a`. A domain shader cannot tell where the constants start, so they take the locations
//! from `control_point_locations` on in rotation, by their distance from the start of the buffer. The hull shader sees
//! them all, and makes sure that no two meet.

use std::ops::Range;

use relume_ir::Result;
use relume_ir::spirv::StorageClass::{self, Input, Output};
use rustc_hash::FxHashMap;

use crate::api::State;
use crate::link::Ring;
use crate::stages::columns::{Column, Home, Map, Port};
use crate::stages::reach::Reach;
use crate::stages::survey::{RingAccess, Survey, unresolved};

const SLOT_BYTES: u32 = 16;
/// The locations in use. Devices have 32, and some count built-ins against them.
pub const LOCATIONS: u32 = 30;
/// The most slots of one patch.
const MAX_SLOTS: u32 = 33 * 32;
/// The most slots of its constants, of which the factors have two.
const MAX_CONSTANTS: u32 = 34;

/// A *row* is the slots of one constant in all the patches of a group. An attribute has a row for each control point.
#[derive(Clone, Copy)]
struct Rows {
    bytes: u32,
    points: u32,
    /// The locations that attributes may have.
    attributes: u32,
}

impl Rows {
    fn of(state: &State) -> Self {
        let points = state.output_control_points;
        // A single control point is no different from the constants.
        let attributes = if points == 1 { LOCATIONS } else { state.control_point_locations };
        Self { bytes: state.patches_per_group * SLOT_BYTES, points, attributes }
    }

    fn is_constant(self, address: Reach) -> bool {
        self.points > 1 && address.patch_bytes() == Some(SLOT_BYTES)
    }

    fn row_of(self, address: Reach) -> u32 {
        (address.nominal().max(0) as u32 / self.bytes).min(MAX_SLOTS)
    }

    fn constant_locations(self) -> u32 {
        LOCATIONS - self.attributes
    }

    /// The constants lie within `start..end`, and no row behind.
    fn map(self, class: StorageClass, survey: &Survey, Range { start, end }: Range<u32>) -> Map {
        let addresses = survey.to(Ring::OffChip).flat_map(RingAccess::addresses).map(|(_, address)| address);
        let constants = addresses.filter(|&address| self.is_constant(address));
        let constant_rows = Vec::from_iter(constants.map(|address| self.row_of(address)));
        let mut columns = Vec::new();
        let port = Port::PerVertex(class, self.points);
        for word in 0..4 * self.attributes.min(end / self.points) {
            let start = word / 4 * self.points * self.bytes + word % 4 * 4;
            let patch_bytes = Some(self.points * SLOT_BYTES);
            let home = Home::Varying { port, word };
            columns.push(Column { start, stride: SLOT_BYTES, vertices: self.points, patch_bytes, home });
        }
        if let (Some(&first), Some(&last)) = (constant_rows.iter().min(), constant_rows.iter().max()) {
            // An index may lead as far to either side as there are locations.
            let count = self.constant_locations();
            for row in (first + 1).saturating_sub(count).max(start)..(last + count).min(end) {
                let location = self.attributes + row % count;
                columns.extend((0..4).map(|component| {
                    let home = Home::Varying { port: Port::PerPatch(class), word: 4 * location + component };
                    Column { patch_bytes: Some(SLOT_BYTES), ..Column::single(row * self.bytes + 4 * component, home) }
                }));
            }
        }
        let mut map = Map::new(columns);
        map.column_distance = Some(self.points * self.bytes);
        map
    }
}

/// What the stores of a hull shader show about how many outputs it has.
struct Extent {
    /// The rows that it may write end here.
    end: u32,
    fewest_attributes: u32,
    most_attributes: u32,
}

impl Extent {
    fn of(rows: Rows, survey: &Survey, patch_bytes: Option<u32>) -> Self {
        let written = || survey.writes_to(Ring::OffChip).flat_map(RingAccess::addresses).map(|(_, address)| address);
        let is_indexed = written().any(|address| !address.is_exact());
        let end = match patch_bytes {
            _ if !is_indexed => written().map(|address| rows.row_of(address) + rows.points).max().unwrap_or(0),
            Some(bytes) => (bytes / SLOT_BYTES).min(MAX_SLOTS),
            None => MAX_SLOTS,
        };

        // Attributes fill what constants cannot. They include those that are written, and end before any constant.
        let mut fewest_attributes = match patch_bytes {
            Some(_) => end.saturating_sub(MAX_CONSTANTS).div_ceil(rows.points),
            None => 0,
        };
        let mut most_attributes = end / rows.points;
        for address in written() {
            let attribute = rows.row_of(address) / rows.points;
            if !rows.is_constant(address) {
                fewest_attributes = fewest_attributes.max(attribute + 1);
            } else if address.is_exact() {
                most_attributes = most_attributes.min(attribute);
            }
        }
        Self { end, fewest_attributes, most_attributes }
    }

    /// The rows that may hold constants.
    fn constant_rows(&self, rows: Rows) -> Range<u32> {
        self.fewest_attributes * rows.points..self.end
    }

    /// Makes sure that each output has a location of its own.
    fn check_room(&self, rows: Rows, survey: &Survey) -> Result<()> {
        let most_constants = self.constant_rows(rows).len() as u32;
        let mut rows_by_location = FxHashMap::default();
        for access in survey.writes_to(Ring::OffChip) {
            for (_, address) in access.addresses() {
                let row = rows.row_of(address);
                let fits = match (rows.is_constant(address), address.is_exact()) {
                    (false, true) => row / rows.points < rows.attributes,
                    (false, false) => self.most_attributes <= rows.attributes,
                    (true, true) => *rows_by_location.entry(row % rows.constant_locations()).or_insert(row) == row,
                    (true, false) => most_constants <= rows.constant_locations(),
                };
                if !fits {
                    let cause = format!(
                        "the shader has {} attributes and up to {most_constants} constants, which \
                         control_point_locations does not leave room for",
                        self.fewest_attributes
                    );
                    return Err(access.blame(unresolved(Ring::OffChip, cause)));
                }
            }
        }
        Ok(())
    }
}

pub fn of_domain(state: &State, survey: &Survey) -> Map {
    Rows::of(state).map(Input, survey, 0..MAX_SLOTS)
}

/// `patch_bytes` is the size of all the outputs of a patch, if the LDS has shown it.
pub fn of_hull(state: &State, survey: &Survey, patch_bytes: Option<u32>) -> Result<Map> {
    let rows = Rows::of(state);
    let extent = Extent::of(rows, survey, patch_bytes);
    extent.check_room(rows, survey)?;
    Ok(rows.map(Output, survey, extent.constant_rows(rows)))
}

/// For each location, whether the shader may write it.
pub fn written_locations(map: &Map, survey: &Survey) -> [bool; 32] {
    let mut is_written = [false; 32];
    for (_, address) in survey.to(Ring::OffChip).flat_map(RingAccess::addresses) {
        for cell in map.cells(address) {
            if let Home::Varying { word, .. } = map.columns[cell.column].home {
                is_written[word as usize / 4] = true;
            }
        }
    }
    is_written
}

//! The LDS of a hull shader whose outputs go off chip. It holds the inputs, and copies of the outputs that the shader
//! reads back.
//!
//! No register gives its layout. The stride of the inputs shows in how far their addresses move from one patch to the
//! next. The host has no memory that a patch shares but its outputs, so the copies take locations that are free.

use relume_ir::Result;
use relume_ir::spirv::StorageClass::{Input, Output};
use rustc_hash::FxHashSet;

use super::control_points;
use super::off_chip::LOCATIONS;
use crate::api::State;
use crate::link::Ring;
use crate::stages::columns::{Column, Home, Map, Port};
use crate::stages::reach::Reach;
use crate::stages::survey::{RingAccess, Survey, unresolved};

/// The most bytes of a control point, and of all the outputs of a patch.
const MAX_POINT_BYTES: u32 = 1024;
const MAX_PATCH_BYTES: u32 = 33 * 512;
const LDS_BYTES: i64 = 64 << 10;

pub struct Lds {
    input_stride: Option<u32>,
    /// The size of the copies of one patch.
    pub output_bytes: Option<u32>,
    /// The least and the greatest nominal address of a copy.
    lowest: u32,
    highest: u32,
}

/// The size of a patch, if an address lies within the first patch of a region that starts at 0.
fn size_of_first_region(address: Reach) -> Option<u32> {
    match address.patch_bytes() {
        Some(bytes @ 1..) if address.nominal() < i64::from(bytes) => Some(bytes),
        _ => None,
    }
}

/// Where the shader writes, which tells its copies from its inputs.
struct Written {
    /// The size of the first region, if that is written and so holds no inputs.
    first_region: Option<u32>,
    patch_sizes: FxHashSet<u32>,
    lowest: i64,
}

impl Written {
    fn of(survey: &Survey) -> Self {
        let writes = survey.writes_to(Ring::DataShare).flat_map(RingAccess::addresses);
        let addresses = Vec::from_iter(writes.map(|(_, address)| address));
        Self {
            first_region: addresses.iter().find_map(|&address| size_of_first_region(address)),
            patch_sizes: addresses.iter().filter_map(|address| address.patch_bytes()).collect(),
            lowest: addresses.iter().map(|address| address.nominal()).min().unwrap_or(0),
        }
    }

    /// Whether a load reads an input, given the size of the patches that its address steps through.
    fn leaves_as_input(&self, address: Reach, patch_bytes: u32) -> bool {
        if size_of_first_region(address).is_some() {
            return self.first_region != Some(patch_bytes);
        }
        let [lowest, _] = address.bounds();
        let may_be_in_first_patch = lowest < patch_bytes.into();
        let is_far_from_copies = (0..self.lowest / 2).contains(&address.nominal());
        may_be_in_first_patch && (is_far_from_copies || !self.patch_sizes.contains(&patch_bytes))
    }
}

/// The stride of the inputs, if the shader reads any. They come first in the LDS, and nothing writes them.
pub fn input_stride(state: &State, survey: &Survey) -> Result<Option<u32>> {
    let written = Written::of(survey);
    let input_size = |(_, address): (u32, Reach)| match address.patch_bytes() {
        Some(size @ 1..) if written.leaves_as_input(address, size) => Some(size),
        _ => None,
    };
    for access in survey.to(Ring::DataShare).filter(|access| !access.writes) {
        let Some(size) = access.addresses().find_map(input_size) else { continue };
        let stride = size / state.input_control_points;
        if size % (4 * state.input_control_points) != 0 || stride > MAX_POINT_BYTES {
            let cause = format!("its patches have {size} bytes, which contradicts input_control_points");
            return Err(access.blame(unresolved(Ring::DataShare, cause)));
        }
        return Ok(Some(stride));
    }
    Ok(None)
}

impl Lds {
    pub fn of(state: &State, survey: &Survey) -> Result<Self> {
        let mut lds =
            Self { input_stride: input_stride(state, survey)?, output_bytes: None, lowest: u32::MAX, highest: 0 };
        for access in survey.writes_to(Ring::DataShare) {
            for (_, address) in access.addresses() {
                let bytes = address.patch_bytes();
                if !matches!(bytes, Some(1..=MAX_PATCH_BYTES)) || !(0..LDS_BYTES).contains(&address.nominal()) {
                    let cause = "its address does not show the size of a patch";
                    return Err(access.blame(unresolved(Ring::DataShare, cause)));
                }
                lds.output_bytes = lds.output_bytes.max(bytes);
                lds.lowest = lds.lowest.min(address.at[0]);
                lds.highest = lds.highest.max(address.at[0]);
            }
        }
        Ok(lds)
    }

    /// Where the copies of the first patch start, which is behind the inputs of all patches.
    fn base(&self, state: &State) -> u32 {
        let points = state.patches_per_group * state.input_control_points;
        match self.input_stride {
            Some(stride) => (points * stride).min(self.lowest),
            None => self.lowest - self.lowest % (16 * points),
        }
    }

    /// The bytes of the copy of a control point, if each thread writes its own and no other.
    fn point_stride(&self, state: &State, survey: &Survey, base: u32) -> Option<u32> {
        let writes = survey.writes_to(Ring::DataShare);
        let vertex_of = |address: Reach, stride: u32| (address.at[0] - base) / stride;
        let stride_of_points = |access: &RingAccess| {
            let stride = access.lane_stride()?;
            let is_of_points = (16..=MAX_POINT_BYTES).contains(&stride)
                && access.addresses().all(|(lane, address)| vertex_of(address, stride) == lane);
            if is_of_points { Some(stride) } else { None }
        };
        let stride = writes.clone().find_map(stride_of_points)?;
        // Behind the control points lie the constants, which any thread may write.
        let is_own = |(lane, address): (u32, Reach)| {
            let vertex = vertex_of(address, stride);
            vertex == lane || vertex >= state.output_control_points
        };
        if stride % 4 == 0 && writes.flat_map(RingAccess::addresses).all(is_own) { Some(stride) } else { None }
    }

    /// The columns of the copies, each with the first word of its kind as its home.
    fn copies(&self, state: &State, survey: &Survey) -> Vec<Column> {
        let Some(patch_bytes) = self.output_bytes else { return Vec::new() };
        let base = self.base(state);
        let points = state.output_control_points;
        let stride = self.point_stride(state, survey, base).unwrap_or(0);
        let constants = base + points * stride..(base + patch_bytes).max(self.highest + 4);
        let home = Home::Varying { port: Port::PerPatch(Output), word: 0 };
        let constants = constants.step_by(4).map(|start| Column::single(start, home));
        let columns = control_points(Output, base, stride, points).chain(constants);
        columns.map(|column| Column { patch_bytes: Some(patch_bytes), ..column }).collect()
    }

    /// `is_taken` has the locations of the real outputs.
    pub fn map(&self, state: &State, survey: &Survey, is_taken: &[bool; 32]) -> Result<Map> {
        let inputs = control_points(Input, 0, self.input_stride.unwrap_or(0), state.input_control_points);
        let mut map = Map::new(inputs.chain(self.copies(state, survey)));
        map.has_copies = true;

        // Only a word that is both written and read needs a place.
        let mut is_written = vec![false; map.columns.len()];
        let mut readers = vec![None; map.columns.len()];
        for access in survey.to(Ring::DataShare) {
            for cell in access.addresses().flat_map(|(_, address)| map.cells(address)) {
                if access.writes {
                    is_written[cell.column] = true;
                } else {
                    readers[cell.column] = Some(access);
                }
            }
        }
        let mut room = Room { is_taken: *is_taken, first_constant: state.control_point_locations, next_words: [0; 2] };
        for (index, column) in map.columns.iter_mut().enumerate().filter(|(_, column)| !column.is_input()) {
            column.home = match (column.port(), readers[index]) {
                (Some(port), Some(reader)) if is_written[index] => {
                    let Some(word) = room.take(port) else {
                        let cause = "no location is left for the outputs that the shader reads back";
                        return Err(reader.blame(unresolved(Ring::DataShare, cause)));
                    };
                    Home::Varying { port, word }
                }
                _ => Home::Nowhere,
            };
        }
        Ok(map)
    }
}

/// Hands out the components of free locations.
struct Room {
    is_taken: [bool; 32],
    first_constant: u32,
    /// The next word for control points and for constants. A multiple of 4 means that their location is full.
    next_words: [u32; 2],
}

impl Room {
    fn take(&mut self, port: Port) -> Option<u32> {
        let is_constant = matches!(port, Port::PerPatch(_));
        let next = &mut self.next_words[usize::from(is_constant)];
        if next.is_multiple_of(4) {
            // Each kind first takes the locations that a domain shader expects to be of that kind.
            let first = if is_constant { self.first_constant } else { 0 };
            let mut locations = (first..LOCATIONS).chain(0..first).chain(LOCATIONS..self.is_taken.len() as u32);
            let location = locations.find(|&location| !self.is_taken[location as usize])?;
            self.is_taken[location as usize] = true;
            *next = 4 * location;
        }
        *next += 1;
        Some(*next - 1)
    }
}

//! The DXIL front end.
//!
//! [`bitstream`] and [`read`] turn the bitcode into a [`program`], [`metadata`] describes its entry points, and
//! [`lift`](mod@lift) translates the functions that each of them reaches, in the free form.

mod bitstream;
mod lift;
mod listing;
mod metadata;
mod opcode;
mod program;
mod read;
mod survey;

use relume_ir::{Error, Module, Place, Result};
use relume_target::Lifted;

use crate::api::{Export, Resource, UsedResource};
use crate::container::{Container, Part};
use crate::emit::Setup;
pub(crate) use metadata::is_name_of;

pub(crate) const TAG: &[u8; 4] = b"DXIL";

/// The part with the same code and its debug information.
const DEBUG_TAG: &[u8; 4] = b"ILDB";

/// Where the header of the bitcode starts in the part. Its offset counts from here.
const BITCODE_HEADER: usize = 8;

pub(crate) fn is_bare_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(bitstream::MAGIC)
}

/// The bitcode in a container, if it has a DXIL part.
pub(crate) fn bitcode<'a>(container: &Container<'a>, wants_source: bool) -> Result<Option<Part<'a>>> {
    let tags: &[_] = if wants_source { &[DEBUG_TAG, TAG] } else { &[TAG] };
    let Some(part) = container.find(tags) else { return Ok(None) };
    let [tag, version, offset, size] = part.words(BITCODE_HEADER)?;
    if tag.to_le_bytes() != *TAG {
        return Err(Error::malformed("the DXIL part lacks its inner tag").at(part.place(BITCODE_HEADER)));
    }
    if version >> 8 != 1 {
        let cause = format!("DXIL version {}.{} is unknown", version >> 8, version & 0xff);
        return Err(Error::unsupported(cause).at(part.place(BITCODE_HEADER + 4)));
    }
    part.slice(BITCODE_HEADER.saturating_add(offset as usize), size as usize).map(Some)
}

/// A module that was read.
pub(crate) struct Code {
    program: program::Program,
    declarations: metadata::Declarations,
    entries: metadata::Entries,
    /// Where the bitcode starts, for the errors that have no better place.
    place: Place,
}

impl Code {
    pub fn read(bitcode: Part) -> Result<Self> {
        let place = bitcode.place(0);
        let program = read::read(bitcode).map_err(|error| error.at(place))?;
        let (declarations, entries) = metadata::read(&program).map_err(|error| error.at(place))?;
        Ok(Self { program, declarations, entries, place })
    }

    pub fn is_library(&self) -> bool {
        self.entries.is_library()
    }

    pub fn exports(&self) -> Result<Vec<Export>> {
        self.entries.exports(&self.program).map_err(|error| error.at(self.place))
    }

    pub fn resources(&self, export: usize) -> Result<Vec<UsedResource>> {
        let entry = self.entries.describe(&self.program, export, None).map_err(|error| error.at(self.place))?;
        survey::resources(&self.program, &self.declarations, &entry, self.is_library())
    }

    pub fn lift(&self, setup: &Setup, module: &mut Module) -> Result<Lifted<Resource>> {
        self.lift_entries(setup, module).map_err(|error| error.at(self.place))
    }

    fn lift_entries(&self, setup: &Setup, module: &mut Module) -> Result<Lifted<Resource>> {
        let program = &self.program;
        let export = setup.options.export.as_deref();
        let mut chosen = self.entries.named(program, export.or(setup.entry_point))?;
        let mut name = setup.entry_point;
        if export.is_some() {
            chosen.truncate(1);
            name = Some("main");
        }
        let mut all = Lifted::default();
        let mut budget = lift::Budget::default();
        for index in chosen {
            let unit = lift::Unit { program, declarations: &self.declarations, setup };
            let lifted = unit.lift(self.entries.describe(program, index, name)?, module, &mut budget)?;
            all.resources.extend(lifted.resources);
            all.subgroup_sizes = all.subgroup_sizes.or(lifted.subgroup_sizes);
            for feature in lifted.features {
                all.require(feature);
            }
            for notice in &lifted.notices {
                all.notice(notice);
            }
        }
        Ok(all)
    }
}

pub(crate) fn disassemble(bitcode: Part) -> Result<String> {
    Ok(listing::Listing(&read::read(bitcode)?).to_string())
}

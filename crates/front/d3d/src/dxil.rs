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

use relume_ir::{Error, Module, Result};
use relume_target::Lifted;

use crate::api::Resource;
use crate::container::{Container, Part};
use crate::emit::Setup;

pub(crate) const TAG: &[u8; 4] = b"DXIL";

/// Where the header of the bitcode starts in the part. Its offset counts from here.
const BITCODE_HEADER: usize = 8;

pub(crate) fn is_bare_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(bitstream::MAGIC)
}

/// The bitcode in a container, if it has a DXIL part.
pub(crate) fn bitcode<'a>(container: &Container<'a>) -> Result<Option<Part<'a>>> {
    let Some(part) = container.find(&[TAG]) else { return Ok(None) };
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

pub(crate) fn lift(bitcode: Part, setup: &Setup, module: &mut Module) -> Result<Lifted<Resource>> {
    lift_entries(bitcode, setup, module).map_err(|error| error.at(bitcode.place(0)))
}

fn lift_entries(bitcode: Part, setup: &Setup, module: &mut Module) -> Result<Lifted<Resource>> {
    let program = read::read(bitcode)?;
    let (declarations, entries) = metadata::read(&program)?;
    let mut all = Lifted::default();
    let mut budget = lift::Budget::default();
    for node in entries.named(setup.entry_point)? {
        let unit = lift::Unit { program: &program, declarations: &declarations, setup };
        let lifted = unit.lift(entries.describe(node, setup.entry_point)?, module, &mut budget)?;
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

pub(crate) fn disassemble(bitcode: Part) -> Result<String> {
    Ok(listing::Listing(&read::read(bitcode)?).to_string())
}

//! The listing of a translated shader as its source for debuggers.

use std::collections::BTreeMap;

use relume_ir::{Module, Result};

use crate::input::Console;
use crate::{Format, Input};

/// Gives the module debug information whose lines are those of the input's listing.
pub fn describe(module: &mut Module, input: Input, format: Format) -> Result<()> {
    let listing = crate::disassemble(input)?;
    let mut lines = BTreeMap::new();
    for (line, number) in listing.lines().zip(1..) {
        if let Some(offset) = offset_in(line, format) {
            lines.insert(offset, number);
        }
    }
    let start = match input.console {
        #[cfg(feature = "gcn")]
        Some((Console::Gcn(state), _)) => state.code_address,
        None::<(Console, _)> | Some(_) => 0,
    };
    let line_of = |position: u64| lines.get(&position.wrapping_sub(start)).copied();
    let name = format!("shader.{format:?}").to_lowercase();
    relume_spirv::debug::describe_by_listing(module, &name, &listing, line_of);
    Ok(())
}

/// A line of code starts with its offset. GCN's listing is for an assembler, so it has the offset as a comment.
fn offset_in(line: &str, format: Format) -> Option<u64> {
    let digits = if format == Format::Gcn { line.rsplit_once("; ")?.1 } else { line.split_once(' ')?.0 };
    u64::from_str_radix(digits, 16).ok()
}

//! A shader's listing, with the line of each instruction: the source that debuggers and the explorer show.

use std::collections::BTreeMap;

use relume_ir::{Module, Result};

use crate::input::Console;
use crate::{Format, Input};

/// The instructions of a shader as text.
#[derive(Debug)]
pub struct Listing {
    /// What [`disassemble`](crate::disassemble) gives.
    pub text: String,
    /// The line of the instruction at each offset, counted from 1.
    lines: BTreeMap<u64, u32>,
    /// The guest address of offset 0.
    start: u64,
}

impl Listing {
    /// Lists a shader.
    pub fn of(input: Input) -> Result<Self> {
        let format = input.format()?;
        let mut lines = BTreeMap::new();
        if format == Format::Spirv {
            let mut positions = Vec::new();
            let text =
                relume_spirv::disassemble_noting(input.bytes, |offset, position| positions.push((offset, position)))?;
            let starts = LineStarts::of(&text);
            lines.extend(positions.into_iter().map(|(offset, position)| (offset, starts.line_at(position))));
            return Ok(Self { text, lines, start: 0 });
        }
        let text = crate::disassemble(input)?;
        for (line, number) in text.lines().zip(1..) {
            if let Some(offset) = offset_in(line, format) {
                lines.insert(offset, number);
            }
        }
        let start = match input.console {
            #[cfg(feature = "gcn")]
            Some((Console::Gcn(state, _), _)) => state.code_address,
            None::<(Console, _)> | Some(_) => 0,
        };
        Ok(Self { text, lines, start })
    }

    /// The line of the instruction at an offset or a guest address.
    pub fn line_of(&self, position: u64) -> Option<u32> {
        self.lines.get(&position.wrapping_sub(self.start)).copied()
    }
}

/// A line of code starts with its offset. GCN's listing is for an assembler, so it has the offset as a comment.
fn offset_in(line: &str, format: Format) -> Option<u64> {
    let digits = if format == Format::Gcn { line.rsplit_once("; ")?.1 } else { line.split_once(' ')?.0 };
    u64::from_str_radix(digits, 16).ok()
}

/// Where each line of a text but the first starts.
pub struct LineStarts(Vec<usize>);

impl LineStarts {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(position, _)| position + 1).collect())
    }

    /// The line that holds a position, counted from 1.
    pub fn line_at(&self, position: usize) -> u32 {
        1 + self.0.partition_point(|&start| start <= position) as u32
    }
}

/// Gives the module debug information whose lines are those of the input's listing.
pub fn describe(module: &mut Module, input: Input, format: Format) -> Result<()> {
    let listing = Listing::of(input)?;
    let name = format!("shader.{format:?}").to_lowercase();
    relume_spirv::debug::describe_by_listing(module, &name, &listing.text, |position| listing.line_of(position));
    Ok(())
}

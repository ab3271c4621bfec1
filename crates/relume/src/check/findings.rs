//! What a comparison found.

use std::fmt;

use relume_interp as interp;
use relume_ir::{EntryPoint, Module};

/// The result for one entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The name of the entry point.
    pub entry_point: String,
    /// What the comparison found.
    pub verdict: Verdict,
}

/// Whether two programs agree. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Some outputs were compared, and none differs. That is evidence and no proof.
    Same(Coverage),
    /// The second program does something else.
    Different(Difference),
    /// Nothing could be compared, for this reason.
    Unjudged(String),
}

/// How much of the first program was put to the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The trials that were judged.
    pub trials: u32,
    /// The outputs that were compared.
    pub values: u64,
    /// The basic blocks that those trials entered.
    pub reached_blocks: usize,
    /// The basic blocks that the entry point can reach.
    pub blocks: usize,
}

/// The first thing that differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The seed with which one trial shows it again.
    pub seed: u64,
    /// The output, the invocation and both values, in words.
    pub description: String,
    /// The first pass that changed the result, if relume made the second program. Names may change between releases.
    pub pass: Option<String>,
}

impl Finding {
    pub(super) fn new(module: &Module, entry: &EntryPoint, verdict: interp::Verdict, pass: Option<String>) -> Self {
        let verdict = match verdict {
            interp::Verdict::Same(interp::Coverage { trials, values, reached_blocks, blocks }) => {
                Verdict::Same(Coverage { trials, values, reached_blocks, blocks })
            }
            interp::Verdict::Different(interp::Difference { seed, description }) => {
                Verdict::Different(Difference { seed, description, pass })
            }
            interp::Verdict::Unjudged(reason) => Verdict::Unjudged(reason),
        };
        Self { entry_point: module.symbols[entry.name].to_owned(), verdict }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Verdict::Same(Coverage { trials, values, reached_blocks, blocks }) => {
                write!(
                    out,
                    "same: {values} values in {trials} trials, which reached {reached_blocks} of {blocks} blocks"
                )
            }
            Verdict::Different(difference) => write!(out, "different: {difference}"),
            Verdict::Unjudged(reason) => write!(out, "could not judge: {reason}"),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, with seed {}", self.description, self.seed)?;
        self.pass.as_ref().map_or(Ok(()), |pass| write!(out, ", first after the pass `{pass}`"))
    }
}

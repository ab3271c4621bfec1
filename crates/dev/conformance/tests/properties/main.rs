//! Seeded property tests of the core and the back ends.
//!
//! They are quick by default. `RELUME_SEEDS=0..100000` runs a test on those seeds instead, which is the long mode
//! and also how to repeat a failure.

mod arithmetic;
mod both_ways;
mod built_ins;
mod graphs;
mod pitfalls;
mod programs;
mod rules;
mod runs;
mod sampling;
mod typed;

use std::ops::Range;

fn seeds(quick: u64) -> Range<u64> {
    let Ok(text) = std::env::var("RELUME_SEEDS") else { return 0..quick };
    let bounds = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("RELUME_SEEDS is a range such as 0..1000")
}

//! Shares the shaders of a folder among threads, under a progress bar.

use std::cell::RefCell;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use relume::Compiler;

thread_local! {
    static COMPILER: RefCell<Compiler> = RefCell::default();
}

/// The outcomes are in the order of the items, whatever the number of threads. `jobs` defaults to all cores.
/// `work` gets its thread's compiler, and the bar, which it must suspend to print.
pub fn map<Item: Send, Outcome: Send>(
    items: Vec<Item>,
    jobs: Option<u16>,
    work: impl Fn(&mut Compiler, Item, &ProgressBar) -> Outcome + Sync,
) -> Result<Vec<Outcome>> {
    let progress =
        ProgressBar::new(items.len() as u64).with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len}")?);
    let step = |item| {
        let outcome = COMPILER.with_borrow_mut(|compiler| work(compiler, item, &progress));
        progress.inc(1);
        outcome
    };
    let wanted = match jobs {
        Some(jobs) => usize::from(jobs),
        None => std::thread::available_parallelism().map_or(1, usize::from),
    };
    let count = wanted.min(items.len()).max(1);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(count).use_current_thread().build()?;
    // Shaders differ widely in cost, so an idle thread must be able to take any single one.
    let outcomes = threads.install(|| items.into_par_iter().with_max_len(1).map(step).collect());
    progress.finish_and_clear();
    Ok(outcomes)
}

//! The unmapped parts of an address space, indexed so that finding room does not get slower with every mapping.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// No two gaps touch.
#[derive(Default)]
pub struct Gaps {
    /// The end of each, by its start.
    by_start: BTreeMap<u64, u64>,
    /// The length and the start of each.
    by_length: BTreeSet<(u64, u64)>,
}

impl Gaps {
    fn add(&mut self, gap: Range<u64>) {
        if !gap.is_empty() {
            self.by_start.insert(gap.start, gap.end);
            self.by_length.insert((gap.end - gap.start, gap.start));
        }
    }

    /// Removes the gaps that overlap or touch a range, and gives what they and the range span.
    fn remove_around(&mut self, range: &Range<u64>) -> Range<u64> {
        let mut span = range.clone();
        while let Some((&start, &end)) = self.by_start.range(..=range.end).next_back()
            && end >= range.start
        {
            self.by_start.remove(&start);
            self.by_length.remove(&(end - start, start));
            span = span.start.min(start)..span.end.max(end);
        }
        span
    }

    pub fn free(&mut self, range: Range<u64>) {
        let span = self.remove_around(&range);
        self.add(span);
    }

    pub fn occupy(&mut self, range: Range<u64>) {
        let span = self.remove_around(&range);
        self.add(span.start..range.start);
        self.add(range.end..span.end);
    }

    /// The highest place within a range that has room for a length. It takes one step for each size that gaps have.
    pub fn highest(&self, within: Range<u64>, length: u64) -> Option<u64> {
        let place_in = |start: u64, end: u64| {
            let place = end.min(within.end).checked_sub(length)?;
            if place >= start.max(within.start) { Some(place) } else { None }
        };
        // Only the last gap can be cut short by the end of the range.
        let (&last_start, &last_end) = self.by_start.range(..within.end).next_back()?;
        let mut best = place_in(last_start, last_end);
        if best.is_some() || last_start <= within.start {
            return best;
        }
        let mut least = length;
        while let Some(&(size, _)) = self.by_length.range((least, 0)..).next() {
            if let Some(&(_, start)) = self.by_length.range((size, 0)..(size, last_start)).next_back() {
                best = best.max(place_in(start, start + size));
            }
            least = size + 1;
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_search_of_every_place_finds() {
        const SIZE: u64 = 64;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut gaps = Gaps::default();
        let mut is_free = [false; SIZE as usize];
        for _ in 0..5000 {
            let start = rng.u64(..SIZE);
            let end = SIZE.min(start + rng.u64(1..8));
            let frees = rng.bool();
            is_free[start as usize..end as usize].fill(frees);
            if frees {
                gaps.free(start..end)
            } else {
                gaps.occupy(start..end)
            }

            let within = rng.u64(..SIZE / 2)..rng.u64(SIZE / 2..=SIZE);
            let length = rng.u64(1..10);
            let fits = |&place: &u64| (place..place + length).all(|at| within.contains(&at) && is_free[at as usize]);
            assert_eq!(gaps.highest(within.clone(), length), (0..SIZE).rfind(fits));
        }
    }
}

//! The numbers that a word can be in one lane: a strided interval around a nominal value (Reps, Balakrishnan and Lim,
//! "Intermediate-Representation Recovery from Low-Level Code", 2006).
//!
//! The nominal value is what the word is if every unknown index is 0. It is worked out for the first patch of a group,
//! which is the one that runs, and for the second, which shows how many bytes a patch has. An index is taken not to be
//! so large that its multiple wraps, as it would then be far outside any ring.

use crate::link::Ring;

/// A distance that has no bound.
const FAR: u32 = u32::MAX;
/// The most numbers that are tried one by one.
const MAX_LISTED: u32 = 64;
/// The operands of `v_mul_u32_u24` are cut to these bits, which changes no index.
const FACTOR_MASK: u32 = 0xff_ffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// The nominal value in the first and in the second patch.
    pub at: [u32; 2],
    /// The word differs from that by a multiple of this. It is 0 if the word is known.
    pub step: u32,
    /// No unknown index has a larger factor than this. A compiler may build one factor from several terms.
    pub widest_step: u32,
    below: u32,
    above: u32,
    /// Whether the word depends on the patch in a way that `at` does not show.
    is_tangled: bool,
    /// A bit for each ring whose start went into the word on every path, and for each whose start did on any.
    rings: u8,
    possible_rings: u8,
}

fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The greatest common divisor of some numbers, or 0 if all are 0.
pub fn common_divisor(numbers: impl IntoIterator<Item = u32>) -> u32 {
    numbers.into_iter().fold(0, gcd)
}

impl Reach {
    pub const UNKNOWN: Self = Self { step: 1, widest_step: 1, below: FAR, above: FAR, ..Self::exactly(0) };

    /// A word that the guest supplies, which may be a stride as well as an index.
    pub const SUPPLIED: Self = Self { widest_step: FAR, ..Self::UNKNOWN };

    pub const fn exactly(word: u32) -> Self {
        Self::by_patch([word; 2])
    }

    pub const fn by_patch(at: [u32; 2]) -> Self {
        Self { at, step: 0, widest_step: 0, below: 0, above: 0, is_tangled: false, rings: 0, possible_rings: 0 }
    }

    /// The multiples of `step` from 0 to `largest`.
    pub fn up_to(largest: u32, step: u32) -> Self {
        if largest < step || step == 0 {
            return Self::exactly(0);
        }
        Self { step, widest_step: step, above: largest, ..Self::exactly(0) }
    }

    pub fn marked(self, ring: Ring) -> Self {
        Self { rings: 1 << ring as u8, possible_rings: 1 << ring as u8, ..self }
    }

    pub fn may_be_marked(self, ring: Ring) -> bool {
        self.possible_rings >> ring as u8 & 1 == 1
    }

    pub fn rings(self) -> impl Iterator<Item = Ring> {
        Ring::ALL.into_iter().filter(move |&ring| self.rings >> ring as u8 & 1 == 1)
    }

    /// The same numbers, as the result of an operation on `source` that is not followed.
    pub fn derived_from(self, source: Self) -> Self {
        let is_tangled = self.is_tangled || source.patch_bytes() != Some(0);
        let widest_step = if source.widest_step == FAR && !self.is_exact() { FAR } else { self.widest_step };
        Self { is_tangled, widest_step, ..self.with_marks_of(source) }
    }

    pub fn with_marks_of(self, source: Self) -> Self {
        Self {
            is_tangled: self.is_tangled || source.is_tangled,
            rings: self.rings | source.rings,
            possible_rings: self.possible_rings | source.possible_rings,
            ..self
        }
    }

    pub fn is_exact(self) -> bool {
        self.step == 0
    }

    /// The word in the patch that runs, if it is known.
    pub fn known(self) -> Option<u32> {
        if self.is_exact() { Some(self.at[0]) } else { None }
    }

    /// The word, if it is known and the same in all patches.
    pub fn constant(self) -> Option<u32> {
        if self.patch_bytes() == Some(0) { self.known() } else { None }
    }

    /// How far the word moves from one patch to the next, if that shows.
    pub fn patch_bytes(self) -> Option<u32> {
        if self.is_tangled { None } else { Some(self.at[1].wrapping_sub(self.at[0])) }
    }

    /// The nominal value as a signed number. A constant may be added to an index that is never 0.
    pub fn nominal(self) -> i64 {
        (self.at[0] as i32).into()
    }

    pub fn bounds(self) -> [i64; 2] {
        [self.nominal() - i64::from(self.below), self.nominal() + i64::from(self.above)]
    }

    pub fn contains(self, word: u32) -> bool {
        let [lowest, highest] = self.bounds();
        let distance = i64::from(word) - self.nominal();
        (lowest..=highest).contains(&word.into()) && distance.checked_rem(self.step.into()).unwrap_or(0) == 0
    }

    pub fn plus(self, other: Self) -> Self {
        let sum = Self {
            at: [0, 1].map(|patch| self.at[patch].wrapping_add(other.at[patch])),
            step: gcd(self.step, other.step),
            widest_step: self.widest_step.saturating_add(other.widest_step),
            below: self.below.saturating_add(other.below),
            above: self.above.saturating_add(other.above),
            ..self
        };
        sum.with_marks_of(other)
    }

    pub fn times(self, factor: u32) -> Self {
        let magnitude = (factor as i32).unsigned_abs();
        let Some(step) = self.step.checked_mul(magnitude) else { return Self::UNKNOWN.derived_from(self) };
        let [mut below, mut above] = [self.below, self.above].map(|distance| distance.saturating_mul(magnitude));
        if (factor as i32) < 0 {
            std::mem::swap(&mut below, &mut above);
        }
        let at = self.at.map(|word| word.wrapping_mul(factor));
        Self { at, step, widest_step: self.widest_step.saturating_mul(magnitude), below, above, ..self }
    }

    /// The bits that any of the numbers may have.
    fn possible_bits(self) -> u32 {
        if self.is_exact() {
            return self.at[0];
        }
        let [lowest, highest] = self.bounds();
        let is_bounded = lowest >= 0 && highest <= i64::from(i32::MAX);
        let low_bits = if is_bounded { u32::MAX.unbounded_shr((highest as u32).leading_zeros()) } else { u32::MAX };
        let varying_bits = u32::MAX << self.step.trailing_zeros();
        low_bits & (varying_bits | self.at[0])
    }

    /// A compiler multiplies one bit by a stride with the stride as a mask, so all the bits may change at once.
    fn with_bits(bits: u32) -> Self {
        Self { widest_step: bits, ..Self::up_to(bits, bits & bits.wrapping_neg()) }
    }

    pub fn masked(self, mask: u32) -> Self {
        let bits = self.possible_bits();
        if bits & !mask == 0 {
            return self;
        }
        if mask == FACTOR_MASK {
            // The result is not negative.
            let below = u32::try_from(self.nominal()).map_or(self.below, |nominal| self.below.min(nominal));
            return Self { below, ..self };
        }
        Self::with_bits(bits & mask).derived_from(self)
    }

    /// A compiler writes a sum as an or where the bits of its terms do not overlap.
    pub fn or(self, other: Self) -> Self {
        if self.possible_bits() & other.possible_bits() == 0 {
            return self.plus(other);
        }
        Self::with_bits(self.possible_bits() | other.possible_bits()).derived_from(self).derived_from(other)
    }

    /// A compiler subtracts a small index from its largest value by an exclusive or.
    pub fn flipped(self, mask: u32) -> Self {
        if mask == u32::MAX {
            return self.times(u32::MAX).plus(Self::exactly(u32::MAX));
        }
        if self.below > 0 || self.is_exact() || self.above / self.step >= MAX_LISTED {
            return Self::with_bits(self.possible_bits() | mask).derived_from(self);
        }
        let member = |index: u32| Self::by_patch(self.at.map(|word| word.wrapping_add(index * self.step) ^ mask));
        let members = (0..=self.above / self.step).map(member);
        let lowest = members.clone().min_by_key(|member| member.nominal()).unwrap_or(self);
        members.fold(lowest, Self::join).with_marks_of(self)
    }

    /// The numbers of either.
    pub fn join(self, other: Self) -> Self {
        let distance = other.nominal() - self.nominal();
        let extent = |own: u32, others: u32, shift: i64| match others {
            FAR => FAR,
            _ => own.max((i64::from(others) + shift).clamp(0, FAR.into()) as u32),
        };
        let gap = distance.unsigned_abs() as u32;
        let joined = Self {
            step: common_divisor([self.step, other.step, gap]),
            widest_step: self.widest_step.max(other.widest_step).max(gap),
            below: extent(self.below, other.below, -distance),
            above: extent(self.above, other.above, distance),
            is_tangled: self.patch_bytes() != other.patch_bytes(),
            ..self
        };
        Self { rings: self.rings & other.rings, ..joined.with_marks_of(self).with_marks_of(other) }
    }

    /// The same at the start of a loop, where a bound that has moved once may move without end.
    pub fn widen(self, other: Self) -> Self {
        let joined = self.join(other);
        let bound = |old: u32, new: u32| if new > old { FAR } else { old };
        let widest_step =
            if self.is_exact() { joined.widest_step } else { bound(self.widest_step, joined.widest_step) };
        Self { below: bound(self.below, joined.below), above: bound(self.above, joined.above), widest_step, ..joined }
    }
}

#[cfg(test)]
mod tests {
    use super::Reach;

    fn members(reach: Reach) -> Vec<u32> {
        (0..100).filter(|&word| reach.contains(word)).collect()
    }

    #[test]
    fn a_masked_index_times_a_stride() {
        let address = Reach::UNKNOWN.masked(3).times(24).plus(Reach::by_patch([4, 100]));
        assert_eq!(members(address), [4, 28, 52, 76]);
        assert_eq!(address.patch_bytes(), Some(96));
    }

    #[test]
    fn an_or_of_separate_bits_is_a_sum() {
        assert_eq!(members(Reach::UNKNOWN.masked(0x30).or(Reach::exactly(0x44))), [0x44, 0x54]);
        assert_eq!(members(Reach::UNKNOWN.times(32).or(Reach::exactly(8))), [8, 40, 72]);
    }

    #[test]
    fn an_exclusive_or_reverses_an_index() {
        let address = Reach::UNKNOWN.masked(0x18).plus(Reach::by_patch([64, 96])).flipped(0x18);
        assert_eq!(members(address), [64, 72, 80, 88]);
        assert_eq!(address.patch_bytes(), Some(32));
    }

    #[test]
    fn a_factor_in_parts_is_as_wide_as_the_whole() {
        let index = Reach::UNKNOWN;
        assert_eq!(index.times(256).plus(index.times(1024)).widest_step, 1280);
        assert_eq!(index.masked(1280).widest_step, 1280);
    }

    #[test]
    fn a_counter_goes_one_way() {
        assert_eq!(members(Reach::exactly(50).widen(Reach::exactly(30))), [10, 30, 50]);
        assert_eq!(members(Reach::exactly(50).join(Reach::exactly(30))), [30, 50]);
        assert_eq!(members(Reach::exactly(50).widen(Reach::exactly(70))), [50, 70, 90]);
    }

    #[test]
    fn a_choice_between_two_regions_hides_the_size_of_a_patch() {
        assert_eq!(Reach::by_patch([0, 48]).join(Reach::by_patch([64, 80])).patch_bytes(), None);
    }
}

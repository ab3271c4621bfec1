//! How to compare.

use relume_interp::Trials;

/// How programs are compared. The default is up to 64 trials from seed 0, with subgroups of 32 and exact floats.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub(super) trials: Trials,
}

impl Settings {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the seed of the first trial. The others count up from it. What a seed stands for may change between
    /// releases.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { trials: Trials { seed, ..self.trials } }
    }

    /// Sets the most trials for an entry point. One that runs for long gets fewer.
    #[must_use]
    pub fn with_trials(self, count: u32) -> Self {
        Self { trials: Trials { count, ..self.trials } }
    }

    /// Sets the subgroup size: 4, 8, 16, 32 or 64. If the target or the shader rules it out, the nearest that they
    /// allow is taken.
    #[must_use]
    pub fn with_subgroup_size(self, subgroup_size: u32) -> Self {
        Self { trials: Trials { subgroup_size, ..self.trials } }
    }

    /// Lets floats differ by `tolerance * max(1, |expected|)`. With 0 their bits must agree, unless both are NaN.
    #[must_use]
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { trials: Trials { tolerance, ..self.trials } }
    }
}

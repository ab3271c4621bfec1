//! What a front end knows beyond the module that it made.

use std::ops::RangeInclusive;

use relume_ir::{Module, Result, Value};

/// The pass that a console front end runs between lifting and binding: `Optimizer::prepare`.
pub type Simplify<'a> = &'a mut dyn FnMut(&mut Module) -> Result<()>;

/// The facts for the reflection. `R` is the format's description of a guest resource.
#[derive(Clone, Debug)]
pub struct Lifted<R> {
    /// The guest resources behind each global variable. A variable may have several.
    pub resources: Vec<(Value, R)>,
    /// The subgroup sizes for which the code is right, unless it is right for all.
    pub subgroup_sizes: Option<RangeInclusive<u32>>,
    /// Vulkan features that the code needs and that no capability implies, by their names in the API.
    pub features: Vec<&'static str>,
    /// Whether the code leaves it to the device that a read out of bounds gives zero and a write does nothing.
    pub relies_on_robustness: bool,
    /// What the user should know, one sentence each.
    pub notices: Vec<String>,
}

impl<R> Default for Lifted<R> {
    fn default() -> Self {
        Self {
            resources: Vec::new(),
            subgroup_sizes: None,
            features: Vec::new(),
            relies_on_robustness: false,
            notices: Vec::new(),
        }
    }
}

impl<R> Lifted<R> {
    /// Asks the device for a feature, once.
    pub fn require(&mut self, feature: &'static str) {
        if !self.features.contains(&feature) {
            self.features.push(feature);
        }
    }

    /// Tells the user something, once.
    pub fn notice(&mut self, text: &str) {
        if !self.notices.iter().any(|known| known == text) {
            self.notices.push(text.to_owned());
        }
    }

    /// The same facts, with each resource converted.
    pub fn map<T>(self, convert: impl Fn(R) -> T) -> Lifted<T> {
        let resources = self.resources.into_iter().map(|(variable, resource)| (variable, convert(resource))).collect();
        Lifted {
            resources,
            subgroup_sizes: self.subgroup_sizes,
            features: self.features,
            relies_on_robustness: self.relies_on_robustness,
            notices: self.notices,
        }
    }
}

//! Everything outside of functions, as text.

mod bindings;
mod blocks;
mod built_in_names;
mod built_ins;
mod constants;
mod descriptors;
mod globals;
mod helpers;
mod intrinsics;
mod memory_qualifiers;
mod nested;
mod per_vertex;
mod stage;
mod strays;
mod types;
mod varying_traits;
mod varyings;

use std::collections::BTreeMap;

pub use descriptors::Usage;
pub use helpers::Helper;
pub use intrinsics::Intrinsic;
use relume_ir::spirv::StorageClass;
use relume_ir::{Attrs, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lowering, inexpressible};
use crate::ledger;
use crate::syntax::Name;

/// Room for the text of most shaders.
const USUAL_TEXT_BYTES: usize = 4096;

/// The groups that declarations are sorted into.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Stage,
    /// Types and constants, each after those that it needs.
    Definitions,
    References,
    Blocks,
    Descriptors,
    Inputs,
    Outputs,
    Variables,
    Helpers,
}

/// What is declared so far.
#[derive(Default)]
pub struct Globals {
    /// The declarations of each section, with the key that they are sorted by.
    sections: BTreeMap<Section, Vec<(u64, String)>>,
    types: types::TypeNames,
    nested: nested::Findings,
    constants: constants::Constants,
    bindings: bindings::Bindings,
    descriptors: descriptors::Descriptors,
    per_vertex: per_vertex::Redeclarations,
    helpers: helpers::Helpers,
    intrinsics: intrinsics::Intrinsics,
    tenants: varyings::Tenants,
    /// The variables that are left out.
    strays: FxHashSet<Value>,
    /// The widths of floats that the shader has the mode `SignedZeroInfNanPreserve` for.
    pub preserving_widths: Vec<u32>,
    /// The location of each ray payload and callable's data.
    pub payloads: FxHashMap<Value, u32>,
    /// Whether a built-in makes the shader run once for each sample.
    pub runs_per_sample: bool,
    /// The variable that remembers a demotion until `main` ends, where that stands in for `demote`.
    pub demoted: Option<Name>,
}

impl Lowering<'_> {
    fn declare(&mut self, section: Section, text: String) {
        self.declare_sorted(section, 0, text);
    }

    fn declare_sorted(&mut self, section: Section, key: u64, text: String) {
        self.globals.sections.entry(section).or_default().push((key, text));
    }

    pub(super) fn declare_globals(&mut self) -> Result<()> {
        let module = self.module;
        self.check_types()?;
        self.declare_stage()?;
        self.choose_layouts()?;
        self.place_resources()?;
        self.declare_specialization_constants()?;
        self.globals.strays = self.find_strays()?;
        for &global in &module.globals {
            if self.globals.strays.contains(&global) {
                continue;
            }
            if module.values[global].attrs != Attrs::NONE {
                self.admit_decorations(module.values[global].attrs)?;
            }
            match (module.values.op(global), module.storage_class(global)) {
                (Op::Variable, Some(class)) => self.declare_variable(global, class)?,
                (op, _) if op.is_variable() => return Err(inexpressible("an untyped variable or a descriptor heap")),
                _ => {}
            }
        }
        self.prepare_demotion();
        Ok(())
    }

    fn declare_variable(&mut self, variable: Value, class: StorageClass) -> Result<()> {
        use StorageClass::*;
        ledger::STORAGE_CLASSES.admit(class)?;
        match class {
            Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR => self.declare_block(variable, class),
            UniformConstant => self.declare_descriptor(variable),
            Input | Output => self.declare_varying(variable),
            _ => self.declare_plain_variable(variable, class),
        }
    }

    /// The text of all sections. Lowering the functions adds to them, so this comes last.
    pub(super) fn declarations(&mut self) -> Result<String> {
        self.declare_unused_descriptors()?;
        self.redeclare_per_vertex()?;
        self.define_references()?;
        let mut text = String::with_capacity(USUAL_TEXT_BYTES);
        for declarations in self.globals.sections.values_mut() {
            declarations.sort_by_key(|&(key, _)| key);
            // An empty line stands before each section, and around each declaration of several lines.
            let mut needs_gap = true;
            for (_, declaration) in declarations {
                let is_long = declaration.contains('\n');
                if needs_gap || is_long {
                    text.push('\n');
                }
                text.extend([declaration, "\n"]);
                needs_gap = is_long;
            }
        }
        Ok(text)
    }
}

/// `layout(a, b) `, or nothing.
fn layout_qualifier(entries: &[String]) -> String {
    if entries.is_empty() { String::new() } else { ["layout(", &entries.join(", "), ") "].concat() }
}

//! Everything outside of functions, as text.

mod blocks;
mod built_ins;
mod constants;
mod descriptors;
mod helpers;
mod interface;
mod layout;
mod stage;
mod types;

use std::collections::BTreeMap;

pub use blocks::REFERENT;
pub use descriptors::Usage;
pub use helpers::Helper;
pub use layout::spacing;
use relume_ir::spirv::StorageClass;
use relume_ir::{Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lowering, inexpressible};
use crate::syntax::{Expr, Name, Numeric};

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

#[derive(Default)]
pub struct Globals {
    /// The declarations of each section, with the key that they are sorted by.
    sections: BTreeMap<Section, Vec<(u64, String)>>,
    types: types::TypeNames,
    layouts: layout::Layouts,
    constants: FxHashMap<Value, Expr>,
    zeros: FxHashMap<Type, Expr>,
    /// The types whose zero is a variable, so that no constant can hold it.
    null_variables: FxHashSet<Type>,
    descriptors: descriptors::Descriptors,
    built_ins: built_ins::Redeclarations,
    helpers: FxHashMap<(Helper, Name), Name>,
    sparse_reads: FxHashMap<Type, [Name; 2]>,
    /// The component type and the interpolation of the first input, or output, at each location.
    tenants: FxHashMap<(StorageClass, u32), (Numeric, String)>,
    /// The location of each ray payload and callable's data.
    pub payloads: FxHashMap<Value, u32>,
    /// Whether the Vulkan memory model makes single accesses coherent, which GLSL can say only of variables.
    is_all_coherent: bool,
    /// The same for volatile accesses.
    is_all_volatile: bool,
    pub volatility: relume_ir::analysis::Volatility,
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
        self.survey_accesses();
        self.choose_layouts()?;
        self.declare_specialization_constants()?;
        for &global in &module.globals {
            match (module.values.op(global), module.storage_class(global)) {
                (Op::Variable, Some(class)) => self.declare_variable(global, class)?,
                (op, _) if op.is_variable() => return Err(inexpressible("an untyped variable or a descriptor heap")),
                _ => {}
            }
        }
        Ok(())
    }

    fn declare_variable(&mut self, variable: Value, class: StorageClass) -> Result<()> {
        use StorageClass::*;
        match class {
            Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR => self.declare_block(variable, class),
            UniformConstant => self.declare_descriptor(variable),
            Input | Output => self.declare_varying(variable, class),
            _ => self.declare_plain_variable(variable, class),
        }
    }

    /// The text of all sections. Lowering the functions adds to them, so this comes last.
    pub(super) fn declarations(&mut self) -> Result<String> {
        self.declare_unused_descriptors()?;
        self.redeclare_built_ins()?;
        self.define_references()?;
        let mut text = String::with_capacity(USUAL_TEXT_BYTES);
        for declarations in self.globals.sections.values_mut() {
            declarations.sort_by_key(|&(key, _)| key);
            let mut needs_gap = true;
            for (_, declaration) in declarations {
                let is_long = declaration.contains('\n');
                text.extend([if needs_gap || is_long { "\n" } else { "" }, declaration, "\n"]);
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

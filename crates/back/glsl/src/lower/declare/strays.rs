//! Variables that GLSL cannot even declare in this stage. SPIR-V lets a module have them, as long as the entry point
//! does not use them, and such a *stray* is left out.

use relume_ir::spirv::{Decoration, ExecutionModel as Model, StorageClass};
use relume_ir::{Op, Result, Value};
use rustc_hash::FxHashSet;

use crate::lower::Lowering;

impl Lowering<'_> {
    pub(super) fn find_strays(&mut self) -> Result<FxHashSet<Value>> {
        let module = self.module;
        let push_constants =
            module.global_variables().filter(|&(_, class)| class == StorageClass::PushConstant).count();
        let mut suspects = Vec::new();
        for (variable, class) in module.global_variables() {
            if let Some(fault) = self.fault_of(variable, class, push_constants)? {
                suspects.push((variable, class, fault));
            }
        }
        let mut strays = FxHashSet::default();
        if suspects.is_empty() {
            return Ok(strays);
        }
        let used = self.used_variables();
        let mut has_push_constants = false;
        for (variable, class, fault) in suspects {
            if !used.contains(&variable) {
                strays.insert(variable);
            } else if class == StorageClass::PushConstant && !has_push_constants {
                has_push_constants = true;
            } else {
                return Err(self.inexpressible_until_inlined(fault));
            }
        }
        Ok(strays)
    }

    /// Why a variable may not be declarable.
    fn fault_of(
        &mut self,
        variable: Value,
        class: StorageClass,
        push_constants: usize,
    ) -> Result<Option<&'static str>> {
        Ok(match class {
            StorageClass::PushConstant if push_constants > 1 => Some("a second block of push constants"),
            StorageClass::Workgroup if !self.has_workgroups() => Some("shared memory in a stage without workgroups"),
            StorageClass::Input | StorageClass::Output => self.fault_of_varying(variable, class)?,
            _ => None,
        })
    }

    fn fault_of_varying(&mut self, variable: Value, class: StorageClass) -> Result<Option<&'static str>> {
        let ty = self.pointee(variable)?;
        let mut has = |kind| self.module.is_decorated(variable, kind) || self.has_nested_decoration(ty, kind);
        if has(Decoration::BuiltIn) {
            return Ok(None);
        }
        if !has(Decoration::Location) {
            return Ok(Some("a varying without a location"));
        }
        let is_mesh_output = self.entry.model == Model::MeshEXT && class == StorageClass::Output;
        let has_varyings = is_mesh_output || !(self.has_workgroups() || self.is_ray_stage());
        Ok(if has_varyings { None } else { Some("a varying in a stage that has none") })
    }

    fn used_variables(&self) -> FxHashSet<Value> {
        let values = &self.module.values;
        let instructions = self.module.defined_functions().flat_map(|(_, function)| function.insts());
        let operands = instructions.flat_map(|inst| values.ids(inst)).copied();
        operands.filter(|&operand| values.op(operand) == Op::Variable).collect()
    }
}

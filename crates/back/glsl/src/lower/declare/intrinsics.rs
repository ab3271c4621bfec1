//! `GL_EXT_spirv_intrinsics`, by which Vulkan's GLSL names the SPIR-V that it has no words for.

use relume_ir::spirv::{Capability, Decoration, ExecutionMode};
use relume_ir::{Error, Op, Origin, Result};
use rustc_hash::FxHashMap;

use super::Section;
use crate::lower::Lowering;
use crate::syntax::{Name, Numeric};

const EXTENSION: &str = "GL_EXT_spirv_intrinsics";

/// A function that stands for one instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    pub op: Op,
    pub capabilities: Vec<Capability>,
    pub result: Name,
    /// The declaration of each parameter.
    pub parameters: Vec<String>,
}

#[derive(Default)]
pub struct Intrinsics {
    functions: FxHashMap<Intrinsic, Name>,
    /// The struct that a sparse lookup gives, by the type of its texel.
    sparse_results: FxHashMap<Name, Name>,
}

impl Lowering<'_> {
    /// The name of an intrinsic, which is declared when it is first asked for.
    pub(in crate::lower) fn intrinsic(&mut self, intrinsic: Intrinsic) -> Result<Name> {
        if let Some(known) = self.globals.intrinsics.functions.get(&intrinsic) {
            return Ok(known.clone());
        }
        let Origin::Core(opcode) = intrinsic.op.origin() else {
            return Err(Error::internal(format!("{} has no opcode", intrinsic.op)));
        };
        self.require(EXTENSION);
        let name = self.names.claim(&format!("op{}", intrinsic.op.name()));
        let qualifier = format!("spirv_instruction({}id = {opcode})", requirements(None, &intrinsic.capabilities));
        let prototype = format!("{} {name}({});", intrinsic.result, intrinsic.parameters.join(", "));
        self.declare(Section::Helpers, format!("{qualifier}\n{prototype}"));
        self.globals.intrinsics.functions.insert(intrinsic, name.clone());
        Ok(name)
    }

    /// The name of a struct with the members `code` and `texel`.
    pub(in crate::lower) fn sparse_result_type(&mut self, texel: Numeric) -> Name {
        let texel = texel.name();
        if let Some(known) = self.globals.intrinsics.sparse_results.get(&texel) {
            return known.clone();
        }
        let name = self.names.claim("SparseTexel");
        self.declare(Section::Definitions, format!("struct {name} {{\n    int code;\n    {texel} texel;\n}};"));
        self.globals.intrinsics.sparse_results.insert(texel, name.clone());
        name
    }

    /// The qualifier for a decoration, with a space after it.
    pub(super) fn intrinsic_decoration(&mut self, kind: Decoration, operand: Option<u32>) -> String {
        self.require(EXTENSION);
        let operand = operand.map_or(String::new(), |number| format!(", {number}"));
        format!("spirv_decorate({} /* {kind:?} */{operand}) ", kind as u32)
    }

    pub(super) fn declare_intrinsic_mode(
        &mut self,
        mode: ExecutionMode,
        operand: Option<u32>,
        extension: &str,
        capabilities: &[Capability],
    ) {
        self.require(EXTENSION);
        let needs = requirements(Some(extension), capabilities);
        let operand = operand.map_or(String::new(), |number| format!(", {number}"));
        self.declare(Section::Stage, format!("spirv_execution_mode({needs}{}{operand});  // {mode:?}", mode as u32));
    }
}

/// The arguments that name an extension and capabilities, each with a comma after it.
fn requirements(extension: Option<&str>, capabilities: &[Capability]) -> String {
    let mut text = extension.map_or(String::new(), |name| format!("extensions = [\"{name}\"], "));
    if !capabilities.is_empty() {
        let numbers: Vec<u32> = capabilities.iter().map(|&capability| capability as u32).collect();
        text.push_str(&format!("capabilities = {numbers:?}, "));
    }
    text
}

//! Small functions for the operations that GLSL lacks, defined for the types that they are used with.

use relume_ir::spirv::{self, Capability, ImageFormat};
use relume_ir::{Result, Type};

use super::Section;
use crate::lower::Lowering;
use crate::syntax::{Expr, Kind, Name, Numeric};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Helper {
    /// The remainder with the sign of the dividend.
    FloatRemainder,
    /// The minimum, which is a number if either operand is.
    NumberMin,
    NumberMax,
    /// Clamps between 0 and 1, and makes 0 of a NaN.
    Saturate,
    /// Rounds to a half, and flushes one that is subnormal.
    Quantize,
    /// Rounds a float to a half in a way that no driver cancels against a conversion back.
    Narrow,
}

impl Helper {
    /// The name, the parameters and the result. `T` stands for the type.
    fn source(self, is_vector: bool) -> (&'static str, &'static str, &'static str) {
        match (self, is_vector) {
            (Self::FloatRemainder, _) => ("frem", "T a, T b", "a - b * trunc(a / b)"),
            (Self::NumberMin, false) => ("nmin", "T a, T b", "isnan(a) ? b : isnan(b) ? a : min(a, b)"),
            (Self::NumberMax, false) => ("nmax", "T a, T b", "isnan(a) ? b : isnan(b) ? a : max(a, b)"),
            (Self::NumberMin, true) => ("nmin", "T a, T b", "mix(mix(min(a, b), a, isnan(b)), b, isnan(a))"),
            (Self::NumberMax, true) => ("nmax", "T a, T b", "mix(mix(max(a, b), a, isnan(b)), b, isnan(a))"),
            (Self::Saturate, false) => ("saturate", "T a", "isnan(a) ? T(0.0) : clamp(a, T(0.0), T(1.0))"),
            (Self::Saturate, true) => ("saturate", "T a", "mix(clamp(a, T(0.0), T(1.0)), T(0.0), isnan(a))"),
            (Self::Narrow, _) => ("narrow", "float a", "unpackFloat2x16(packHalf2x16(vec2(a))).x"),
            (Self::Quantize, _) => {
                ("quantize", "T a", "abs(a) < 6.1035156e-5 ? a * 0.0 : unpackHalf2x16(packHalf2x16(vec2(a))).x")
            }
        }
    }
}

impl Lowering<'_> {
    /// A call of a helper whose result has this type. Its overloads share a name.
    pub(in crate::lower) fn call_helper(&mut self, helper: Helper, ty: Numeric, arguments: Vec<Expr>) -> Expr {
        let (wish, parameters, result) = helper.source(ty.lanes > 1);
        let helpers = &mut self.globals.helpers;
        let name = helpers.entry((helper, "".into())).or_insert_with(|| self.names.claim(wish)).clone();
        let ty = ty.name();
        if helpers.insert((helper, ty.clone()), name.clone()).is_none() {
            let [parameters, result] = [parameters, result].map(|text| text.replace('T', &ty));
            self.declare(Section::Helpers, format!("{ty} {name}({parameters}) {{\n    return {result};\n}}"));
        }
        Expr::call(name, arguments)
    }

    /// Calls a helper for scalars on each component of a value.
    pub(in crate::lower) fn call_helper_by_lane(&mut self, helper: Helper, ty: Numeric, value: Expr) -> Expr {
        let lanes = (0..ty.lanes).map(|lane| value.clone().swizzle(ty.lanes, [lane]));
        let mut parts: Vec<_> = lanes.map(|lane| self.call_helper(helper, ty.scalar(), vec![lane])).collect();
        if ty.lanes == 1 { parts.swap_remove(0) } else { Expr::new(Kind::Vector(ty), parts) }
    }

    /// Declares the instruction that reads a buffer's texel with its residency, which GLSL has no function for. Gives
    /// its name, and that of the struct of `code` and `texel` that it returns.
    pub(in crate::lower) fn sparse_buffer_read(&mut self, buffer: Type, texel: Numeric) -> Result<[Name; 2]> {
        if let Some(known) = self.globals.sparse_reads.get(&buffer) {
            return Ok(known.clone());
        }
        self.require("GL_EXT_spirv_intrinsics");
        let image = self.image_type(buffer)?;
        let parameter = self.type_name(buffer)?.base;
        let mut capabilities = vec![Capability::SparseResidency as u32];
        let (opcode, access) = if image.sampled == 2 {
            capabilities.extend(
                (image.format == ImageFormat::Unknown).then_some(Capability::StorageImageReadWithoutFormat as u32),
            );
            (spirv::Op::ImageSparseRead as u32, "coherent volatile readonly writeonly ")
        } else {
            (spirv::Op::ImageSparseFetch as u32, "")
        };
        let [name, result] = ["sparseBufferLoad", "SparseTexel"].map(|wish| self.names.claim(wish));
        let qualifier = format!("spirv_instruction(capabilities = {capabilities:?}, id = {opcode})");
        let members = format!("    int code;\n    {} texel;\n", texel.name());
        self.declare(Section::Definitions, format!("struct {result} {{\n{members}}};"));
        self.declare(Section::Helpers, format!("{qualifier}\n{result} {name}({access}{parameter} texels, int index);"));
        Ok(self.globals.sparse_reads.entry(buffer).or_insert([name, result]).clone())
    }
}

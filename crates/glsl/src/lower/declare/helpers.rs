//! Small functions for the operations that GLSL lacks, defined for the types that they are used with.

use super::Section;
use crate::lower::Lowering;
use crate::syntax::{Expr, Numeric};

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
            (Self::Quantize, _) => {
                ("quantize", "T a", "abs(a) < 6.1035156e-5 ? a * 0.0 : unpackHalf2x16(packHalf2x16(vec2(a))).x")
            }
        }
    }
}

impl Lowering<'_> {
    /// A call of a helper whose operands and result have one type. Its overloads share a name.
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
}

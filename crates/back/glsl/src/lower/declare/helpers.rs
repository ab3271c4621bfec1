//! Small functions for the operations that GLSL, or one of its versions, lacks. They are defined for the types that
//! they are used with.

use relume_ir::spirv::FPRoundingMode;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Section;
use crate::lower::Lowering;
use crate::syntax::{Expr, Family, Kind, Name, Numeric};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Helper {
    /// The remainder with the sign of the dividend.
    FloatRemainder,
    /// The remainder with the sign of the divisor. OpenGL leaves `%` undefined for negative operands.
    SignedModulo,
    /// The minimum, which is a number if either operand is.
    NumberMin,
    NumberMax,
    /// Clamps between 0 and 1, and makes 0 of a NaN.
    Saturate,
    /// Rounds to a half, and flushes one that is subnormal.
    Quantize,
    /// Rounds a float to a half in a way that no driver cancels against a conversion back.
    Narrow,
    /// Rounds a float to a half in one direction.
    Round(FPRoundingMode),
    /// The upper half of a product.
    UpperProduct,
    // The rest are built into the later versions.
    CountBits,
    LowestBit,
    HighestBit,
    ReverseBits,
    ExtractBits,
    InsertBits,
    PackUnorm,
    PackSnorm,
    UnpackUnorm,
    UnpackSnorm,
}

#[derive(Default)]
pub struct Helpers {
    /// The overloads of a helper share a name.
    names: FxHashMap<Helper, Name>,
    defined: FxHashSet<(Helper, Numeric)>,
}

impl Helpers {
    pub fn has_name(&self, name: &str) -> bool {
        self.names.values().any(|own| own == name)
    }
}

impl Helper {
    fn name(self) -> &'static str {
        match self {
            Self::FloatRemainder => "frem",
            Self::SignedModulo => "smod",
            Self::NumberMin => "nmin",
            Self::NumberMax => "nmax",
            Self::Saturate => "saturate",
            Self::Quantize => "quantize",
            Self::Narrow => "narrow",
            Self::Round(FPRoundingMode::RTE) => "narrowToEven",
            Self::Round(FPRoundingMode::RTZ) => "narrowToZero",
            Self::Round(FPRoundingMode::RTP) => "narrowUp",
            Self::Round(FPRoundingMode::RTN) => "narrowDown",
            Self::UpperProduct => "upperProduct",
            Self::CountBits => "countBits",
            Self::LowestBit => "lowestBit",
            Self::HighestBit => "highestBit",
            Self::ReverseBits => "reverseBits",
            Self::ExtractBits => "extractBits",
            Self::InsertBits => "insertBits",
            Self::PackUnorm => "unormsToWord",
            Self::PackSnorm => "snormsToWord",
            Self::UnpackUnorm => "wordToUnorms",
            Self::UnpackSnorm => "wordToSnorms",
        }
    }

    /// The result type, the parameters and the body. `$T` stands for the type, and `$I` and `$U` for it as a signed and
    /// an unsigned one. `$H` is half its number of bits.
    fn source(self, ty: Numeric) -> (&'static str, &'static str, String) {
        let is_vector = ty.lanes > 1;
        let (result, parameters, body) = match self {
            Self::FloatRemainder => ("$T", "$T a, $T b", "return a - b * trunc(a / b);"),
            Self::SignedModulo => ("$T", "$T a, $T b", SIGNED_MODULO),
            Self::NumberMin if is_vector => {
                ("$T", "$T a, $T b", "return mix(mix(min(a, b), a, isnan(b)), b, isnan(a));")
            }
            Self::NumberMax if is_vector => {
                ("$T", "$T a, $T b", "return mix(mix(max(a, b), a, isnan(b)), b, isnan(a));")
            }
            Self::Saturate if is_vector => ("$T", "$T a", "return mix(clamp(a, $T(0.0), $T(1.0)), $T(0.0), isnan(a));"),
            Self::NumberMin => ("$T", "$T a, $T b", "return isnan(a) ? b : isnan(b) ? a : min(a, b);"),
            Self::NumberMax => ("$T", "$T a, $T b", "return isnan(a) ? b : isnan(b) ? a : max(a, b);"),
            Self::Saturate => ("$T", "$T a", "return isnan(a) ? $T(0.0) : clamp(a, $T(0.0), $T(1.0));"),
            Self::Quantize => {
                ("$T", "$T a", "return abs(a) < 6.1035156e-5 ? a * 0.0 : unpackHalf2x16(packHalf2x16(vec2(a))).x;")
            }
            Self::Narrow => ("$T", "float a", "return unpackFloat2x16(packHalf2x16(vec2(a))).x;"),
            Self::Round(mode) => return ("$T", "float a", directed_rounding(mode)),
            Self::UpperProduct => ("$T", "$T a, $T b", UPPER_PRODUCT),
            Self::CountBits => ("$I", "$T a", COUNT_BITS),
            Self::LowestBit => {
                ("$I", "$T a", "$I count = $count(($U(a) & -$U(a)) - 1u);\nreturn count | -(count >> 5);")
            }
            Self::HighestBit => ("$I", "$T a", HIGHEST_BIT),
            Self::ReverseBits => ("$T", "$T a", REVERSE_BITS),
            Self::ExtractBits => ("$T", "$T a, int first, int count", EXTRACT_BITS),
            Self::InsertBits => ("$T", "$T a, $T b, int first, int count", INSERT_BITS),
            Self::PackUnorm => ("uint", "vec4 a", PACK_UNORM),
            Self::PackSnorm => ("uint", "vec4 a", PACK_SNORM),
            Self::UnpackUnorm => ("vec4", "uint a", "return vec4(uvec4(a, a >> 8, a >> 16, a >> 24) & 0xffu) / 255.0;"),
            Self::UnpackSnorm => ("vec4", "uint a", UNPACK_SNORM),
        };
        (result, parameters, body.to_owned())
    }
}

const SIGNED_MODULO: &str = "$T rest = a - a / b * b;
return rest + b * $T((rest | -rest) >> ($H * 2 - 1) & (rest ^ b) >> ($H * 2 - 1) & $T(1));";

/// Long multiplication with two digits. Only the unsigned product needs it.
const UPPER_PRODUCT: &str = "$T mask = ($T(1) << $H) - $T(1);
$T low = (a >> $H) * (b & mask) + ((a & mask) * (b & mask) >> $H);
$T middle = (a & mask) * (b >> $H) + (low & mask);
return (a >> $H) * (b >> $H) + (low >> $H) + (middle >> $H);";

const COUNT_BITS: &str = "$U pairs = $U(a) - ($U(a) >> 1 & 0x55555555u);
$U fours = (pairs & 0x33333333u) + (pairs >> 2 & 0x33333333u);
return $I((fours + (fours >> 4) & 0x0f0f0f0fu) * 0x01010101u >> 24);";

const HIGHEST_BIT: &str = "$U bits = $U(a);
for (int shift = 1; shift < 32; shift *= 2) bits |= bits >> shift;
return $count(bits) - 1;";

const REVERSE_BITS: &str = "$U bits = $U(a);
uint mask = 0xffffffffu;
for (int shift = 16; shift > 0; shift /= 2) {
    mask ^= mask << shift;
    bits = (bits >> shift & mask) | (bits & mask) << shift;
}
return $T(bits);";

const EXTRACT_BITS: &str = "return count == 0 ? $T(0) : a << (32 - first - count) >> (32 - count);";

const INSERT_BITS: &str = "$T mask = $T(count == 0 ? 0u : 0xffffffffu >> (32 - count) << first);
return (a & ~mask) | (b << (first & 31) & mask);";

const PACK_UNORM: &str = "uvec4 bytes = uvec4(roundEven(clamp(a, 0.0, 1.0) * 255.0));
return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;";

const PACK_SNORM: &str = "uvec4 bytes = uvec4(ivec4(roundEven(clamp(a, -1.0, 1.0) * 127.0))) & 0xffu;
return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;";

const UNPACK_SNORM: &str = "return max(vec4(ivec4(a << 24, a << 16, a << 8, a) >> 24) / 127.0, -1.0);";

/// Rounds to a multiple of the half's last place while it is still a float, so that the conversion is exact.
fn directed_rounding(mode: FPRoundingMode) -> String {
    let (function, lowest, highest) = match mode {
        FPRoundingMode::RTE => ("roundEven", "-65536.0", "65536.0"),
        FPRoundingMode::RTZ => ("trunc", "-65504.0", "65504.0"),
        FPRoundingMode::RTP => ("ceil", "-65504.0", "65536.0"),
        FPRoundingMode::RTN => ("floor", "-65536.0", "65504.0"),
    };
    format!(
        "uint place = clamp(floatBitsToUint(a) & 0x7f800000u, 0x38800000u, 0x47800000u) - 0x05000000u;
precise float places = {function}(a * uintBitsToFloat(0x7f000000u - place));
precise float rounded = clamp(places * uintBitsToFloat(place), {lowest}, {highest});
return $T(isinf(a) || isnan(a) ? a : abs(rounded) > 65504.0 ? rounded * uintBitsToFloat(0x7f800000u) : rounded);"
    )
}

impl Lowering<'_> {
    /// A call of the overload of a helper for a type.
    pub(in crate::lower) fn call_helper(
        &mut self,
        helper: Helper,
        ty: Numeric,
        arguments: impl Into<Vec<Expr>>,
    ) -> Expr {
        Expr::call(self.define_helper(helper, ty), arguments)
    }

    /// Calls a helper for scalars on each component of a value.
    pub(in crate::lower) fn call_helper_by_lane(&mut self, helper: Helper, ty: Numeric, value: Expr) -> Expr {
        let mut parts = Vec::new();
        for lane in 0..ty.lanes {
            parts.push(self.call_helper(helper, ty.scalar(), [value.clone().swizzle(ty.lanes, [lane])]));
        }
        if ty.lanes == 1 { parts.swap_remove(0) } else { Expr::new(Kind::Vector(ty), parts) }
    }

    fn define_helper(&mut self, helper: Helper, ty: Numeric) -> Name {
        let helpers = &mut self.globals.helpers;
        let name = helpers.names.entry(helper).or_insert_with(|| self.names.claim(helper.name())).clone();
        let is_new = helpers.defined.insert((helper, ty));
        if !is_new {
            return name;
        }
        let (result, parameters, mut body) = helper.source(ty);
        if body.contains("$count") {
            body = body.replace("$count", &self.define_helper(Helper::CountBits, ty.with_family(Family::Uint)));
        }
        let text = format!("{result} {name}({parameters}) {{\n    {}\n}}", body.replace('\n', "\n    "))
            .replace("$T", &ty.name())
            .replace("$I", &ty.with_family(Family::Int).name())
            .replace("$U", &ty.with_family(Family::Uint).name())
            .replace("$H", &(ty.bits / 2).to_string());
        self.declare(Section::Helpers, text);
        name
    }
}

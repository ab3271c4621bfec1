//! The functions that generated code calls, where the host has no instruction that agrees with Arm's.

use std::arch::x86_64::__m128i;

use bytemuck::cast;
use relume_jit::float::FloatUnit;
use relume_jit::intrinsic::{self, Intrinsic, Kind};

use crate::semantics::{self, crypto, float, integer};

/// Lists each helper with the kind of its call and its definition, which takes and gives `u128`s.
macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident: $kind:ident, $definition:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Helper { $($(#[$doc])* $name,)* }

        impl Helper {
            fn kind(self) -> Kind {
                match self { $(Helper::$name => Kind::$kind,)* }
            }
        }

        /// In the order of [`Helper`].
        pub static HELPERS: &[intrinsic::Helper] = &[$({
            #[allow(improper_ctypes_definitions)]
            extern "sysv64" fn call(unit: &mut FloatUnit, intrinsic: Intrinsic, a: __m128i, b: __m128i, c: __m128i) -> __m128i {
                let definition: fn(&mut FloatUnit, Intrinsic, [u128; 3]) -> u128 = $definition;
                cast(definition(unit, intrinsic, [cast(a), cast(b), cast(c)]))
            }
            call
        },)*];
    };
}

helpers! {
    /// What the JIT calls for its own float operations, in doubt.
    #[expect(dead_code, reason = "the JIT knows it as the first")]
    Float: Helper, float::define;
    /// The option is a [`float::Estimate`].
    Estimate: Helper, float::estimate;
    /// To or from halves, or rounding to odd.
    Convert: Helper, float::convert;
    /// Takes [`SATURATED`](crate::registers::SATURATED).
    ReadFpsr: Helper, |unit, _, [saturated, ..]| {
        unit.collect();
        float::fpsr(unit, saturated != 0).into()
    };
    WriteFpsr: Helper, |unit, _, [fpsr, ..]| {
        float::set_fpsr(unit, fpsr as u32);
        unit.discard();
        0
    };
    /// The flags of a stored form without a later result.
    EvaluateFlags: PureHelper, |_, _, [recipe, a, b]| relume_jit::flags::evaluate([recipe, a, b, 0].map(|part| part as u64)).into();
    ReadCounter: Helper, |_, _, _| semantics::counter().into();

    /// A shift by a signed count in each lane. It rounds if the option is 1.
    Shift: PureHelper, |_, intrinsic, [a, b, _]| integer::shift(intrinsic, a, b);
    /// The same, and it sets FPSR.QC.
    ShiftSaturating: Helper, integer::shift_saturating;
    /// Adds a number of the other signedness, saturating.
    AddMixed: Helper, integer::add_mixed;
    LeadingZeros: PureHelper, |_, intrinsic, [a, ..]| integer::leading_zeros(intrinsic, a);
    /// Of the root, if the option is 1.
    UnsignedEstimate: PureHelper, |_, intrinsic, [a, ..]| float::unsigned_estimate(intrinsic, a);

    PolynomialMultiply: PureHelper, |_, intrinsic, [a, b, _]| crypto::polynomial_product(intrinsic, a, b);
    /// `(checksum, data)`. It uses the Castagnoli polynomial if the option is 1.
    Crc32: PureHelper, |_, intrinsic, [a, b, _]| crypto::crc32(intrinsic, a as u32, b as u64).into();
    /// `(Vd, Vn)`. The option is a [`crypto::Aes`].
    Aes: PureHelper, |_, intrinsic, [d, n, _]| crypto::aes(bytemuck::checked::cast(intrinsic.option()), d, n);
    /// `(Vd, Vn, Vm)`. The option is a [`crypto::Sha`].
    Sha: PureHelper, |_, intrinsic, operands| crypto::sha(bytemuck::checked::cast(intrinsic.option()), operands);
}

impl Helper {
    /// Its call on lanes of one width.
    pub fn on(self, bits: u32, lanes: u32, option: u8) -> Intrinsic {
        self.kind().on(bits, lanes).calling(self as u8, option)
    }

    /// Its call on whole vectors.
    pub fn with(self, option: u8) -> Intrinsic {
        self.on(64, 2, option)
    }
}

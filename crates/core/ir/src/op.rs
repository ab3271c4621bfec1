//! The operations: SPIR-V's, GLSL.std.450's and a few of our own, in one dense enum.

mod effects;
#[macro_use]
mod khronos;
mod signature;

pub use effects::{Access, Effects};
pub use signature::Signature;

/// Who defines an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Core SPIR-V, with its opcode.
    Core(u16),
    /// GLSL.std.450, with its instruction number.
    Glsl(u16),
    /// The IR itself. Writers do not see these, or give them a meaning of their own.
    Own,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Typed,
    Untyped,
    Nothing,
}

macro_rules! define_ops {
    ($($(#[$doc:meta])* $name:ident = ($origin:expr, $outcome:ident, $ids:literal),)*) => {
        /// An operation. Those of SPIR-V and GLSL.std.450 have their specified operands and meaning, with the ids
        /// in one list and the literals in another.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        #[allow(missing_docs)]
        pub enum Op { $($(#[$doc])* $name,)* }

        const COUNT: usize = Op::ALL.len();
        static NAMES: [&str; COUNT] = [$(stringify!($name),)*];
        static ROWS: [(Origin, Outcome, u8); COUNT] = {
            use Origin::*;
            [$(($origin, Outcome::$outcome, $ids),)*]
        };

        impl Op {
            /// Every operation, in the order of their discriminants.
            pub const ALL: &[Op] = &[$(Op::$name,)*];
        }
    };
}

/// Builds an array with one entry for each operation, at compile time.
#[macro_export]
macro_rules! per_op {
    ($entry:path) => {{
        let mut table = [$entry($crate::Op::ALL[0]); $crate::Op::ALL.len()];
        let mut index = 0;
        while index < table.len() {
            table[index] = $entry($crate::Op::ALL[index]);
            index += 1;
        }
        table
    }};
}

define_ops_with_khronos! {
    /// A value that was replaced. [`Values::resolve`](crate::Values::resolve) gives its replacement.
    Alias = (Own, Typed, 0),
    /// A parameter of a block. Those of the entry block are the function's.
    Parameter = (Own, Typed, 0),
    /// A value that is still to be determined, such as a read of an SSA variable.
    Placeholder = (Own, Typed, 0),
    /// Names its own type, where an operation takes a type as an operand.
    TypeRef = (Own, Typed, 0),
    /// Names the function in its literal, where an operation takes a function as an operand.
    FunctionRef = (Own, Typed, 0),
    /// Its operand, hidden from folding until the function is structured. DXC's `dx.break` is such a condition.
    Pinned = (Own, Typed, 1),

    /// From here on a variable of the source has a value. See [`debug`](crate::debug).
    DebugValue = (Own, Typed, 2),
    /// A variable of the source lives in some memory. See [`debug`](crate::debug).
    DebugDeclare = (Own, Typed, 2),

    /// `a * b`, except that zero times anything, infinity and NaN included, is +0.
    FMulLegacy = (Own, Typed, 2),
    /// Clamps to 0..=1. NaN gives 0.
    Saturate = (Own, Typed, 1),
    /// Truncates to an unsigned integer, clamping to its range. NaN gives 0.
    ConvertFToUSat = (Own, Typed, 1),
    /// Truncates to a signed integer, clamping to its range. NaN gives 0.
    ConvertFToSSat = (Own, Typed, 1),
    /// The bits of the half that an `f32` gives when rounded toward zero, in the low half of an integer.
    PackHalfTowardZero = (Own, Typed, 1),
    /// The `f32` that is nearest toward zero among those that a half can hold.
    TruncateToHalf = (Own, Typed, 1),

    /// A pure operation that is private to one front end, which lowers it. See [`private`](crate::private).
    PrivatePure = (Own, Typed, 0),
    /// Like `PrivatePure`, but it reads guest memory, so it merges only with no guest write or barrier between.
    PrivateRead = (Own, Typed, 0),
    /// Like `PrivatePure`, but it depends on which lanes run it, so it merges only within a block.
    PrivateConvergent = (Own, Typed, 0),
    /// Like `PrivatePure`, but never moved, merged or removed. Its type may be `void`.
    PrivateEffect = (Own, Typed, 0),
}

impl Op {
    /// The name in the specification, without `Op`.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Who defines the operation, and its number there.
    pub const fn origin(self) -> Origin {
        ROWS[self as usize].0
    }

    /// Whether SPIR-V gives the instruction a result id.
    pub fn has_result(self) -> bool {
        ROWS[self as usize].1 != Outcome::Nothing
    }

    /// Whether SPIR-V gives the instruction a result type.
    pub fn has_result_type(self) -> bool {
        ROWS[self as usize].1 == Outcome::Typed
    }

    /// The number of id operands that are not optional.
    pub fn required_ids(self) -> usize {
        // The callee and the instruction set are literals here.
        if matches!(self, Op::FunctionCall | Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            0
        } else {
            ROWS[self as usize].2.into()
        }
    }

    /// Whether the first two operands may change places.
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, IAdd | IMul | FAdd | FMul | FMulLegacy | Dot | BitwiseAnd | BitwiseOr | BitwiseXor)
            || matches!(self, LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual | IEqual | INotEqual)
            || matches!(self, FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | UMin | UMax | SMin | SMax)
    }

    /// Whether float permissions and `NoContraction` mean something for the operation.
    pub fn is_float_arithmetic(self) -> bool {
        use Op::*;
        self.signature() == Some(Signature::Uniform(crate::ScalarKind::Float))
            || matches!(self, Dot | VectorTimesScalar | MatrixTimesScalar | OuterProduct)
            || matches!(self, VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix)
    }

    /// Whether the operation ends the invocation, as the instruction of a [`Terminator::Exit`](crate::Terminator).
    pub fn is_exit(self) -> bool {
        use Op::*;
        matches!(
            self,
            Kill | TerminateInvocation | IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT | AbortKHR
        )
    }

    /// Whether this stands for an operation that is [`private`](crate::private) to a front end.
    #[inline]
    pub fn is_private(self) -> bool {
        matches!(self, Op::PrivatePure | Op::PrivateRead | Op::PrivateConvergent | Op::PrivateEffect)
    }

    /// Whether this is `AccessChain`, with or without the promise to stay in bounds.
    pub fn is_access_chain(self) -> bool {
        matches!(self, Op::AccessChain | Op::InBoundsAccessChain)
    }

    /// Whether this declares a variable in memory.
    pub fn is_variable(self) -> bool {
        matches!(self, Op::Variable | Op::UntypedVariableKHR)
    }

    /// The comparison that is true exactly where this one is false, NaNs included.
    pub fn negated_comparison(self) -> Option<Op> {
        use Op::*;
        const OPPOSITES: [(Op, Op); 12] = [
            (IEqual, INotEqual),
            (LogicalEqual, LogicalNotEqual),
            (ULessThan, UGreaterThanEqual),
            (UGreaterThan, ULessThanEqual),
            (SLessThan, SGreaterThanEqual),
            (SGreaterThan, SLessThanEqual),
            (FOrdEqual, FUnordNotEqual),
            (FOrdNotEqual, FUnordEqual),
            (FOrdLessThan, FUnordGreaterThanEqual),
            (FOrdGreaterThan, FUnordLessThanEqual),
            (FOrdLessThanEqual, FUnordGreaterThan),
            (FOrdGreaterThanEqual, FUnordLessThan),
        ];
        if !matches!(self.signature(), Some(Signature::Test(_) | Signature::Uniform(crate::ScalarKind::Bool))) {
            return None;
        }
        OPPOSITES.iter().find_map(|&(one, other)| match self {
            _ if self == one => Some(other),
            _ if self == other => Some(one),
            _ => None,
        })
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

//! The limits on size and nesting. `docs/limits.md` lists them for users.

/// The largest input, in bytes.
pub const MAX_INPUT_BYTES: usize = 64 << 20;

/// The largest SPIR-V id bound, in and out: the universal limit of the specification.
pub const MAX_ID_BOUND: u32 = 0x3f_ffff;

/// The most values that a module may hold at any time, dead ones included.
pub const MAX_VALUES: usize = 8 << 20;

/// The most operands of either kind on one instruction: what a SPIR-V word count leaves room for.
pub const MAX_OPERANDS: usize = 0xffff - 3;

/// The deepest nesting of control flow, as in spirv-val.
pub const MAX_NESTING: u32 = 1023;

/// The deepest nesting of types. Code may recurse over the parts of a type.
pub const MAX_TYPE_DEPTH: u32 = 255;

/// The most edge arguments and dominance-frontier entries that constructing SSA for one function may need.
pub const MAX_SSA_WORK: usize = 32 << 20;

//! The 32-bit ids through which the parts of a module refer to each other.

use bytemuck::{Pod, Zeroable};
use cranelift_entity::entity_impl;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub(crate) u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A constant, variable, parameter or instruction of a module.
    Value "%",
    /// A basic block of one function.
    Block "b",
    /// A type of a module. The default is `void`.
    Type "t",
    /// A function of a module.
    FunctionId "@",
    /// A string of a module. The default is the empty string.
    Symbol "symbol",
    /// An interned set of decorations. The default is the empty set.
    Attrs "attrs",
    /// An interned list of literal words. The default is the empty list.
    Words "words",
    /// A place in the source or in guest code. The default is unknown.
    Location "location",
}

impl Block {
    /// Where every function starts. No edge leads here.
    pub const ENTRY: Block = Block(0);
}

impl Symbol {
    /// The empty string, which stands for "no name".
    pub const NONE: Symbol = Symbol(0);
}

impl Attrs {
    /// No decorations.
    pub const NONE: Attrs = Attrs(0);
}

impl Location {
    /// An unknown place.
    pub const NONE: Location = Location(0);
}

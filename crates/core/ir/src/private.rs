//! Operations that are private to a front end: what it lifts first and lowers itself, once the optimizer has
//! simplified the operands.
//!
//! A front end lists them with [`private_ops!`](crate::private_ops), each with the `Op::Private*` that has its
//! effects. An instruction carries the operation's number as its first literal. Shared passes see only the effects,
//! and the text form shows the name.
//!
//! ```
//! use relume_ir::{Block, Builder, Form, Function, Module, PrivateOp, Type};
//!
//! relume_ir::private_ops! {
//!     /// What our guest asks of the host.
//!     enum Toy in "toy" {
//!         /// `; register`
//!         Input: PrivatePure,
//!         /// `word`
//!         Output: PrivateEffect,
//!     }
//! }
//!
//! let mut module = Module::default();
//! Toy::declare(&mut module);
//! let mut function = Function::new(module.symbols.add("main"), Type::VOID, Form::Free);
//! let mut builder = Builder::new(&mut module, &mut function, Block::ENTRY);
//! let word = Toy::Input.emit(&mut builder, Type::U32, &[], &[7]);
//! Toy::Output.emit(&mut builder, Type::VOID, &[word], &[]);
//! module.functions.push(function);
//!
//! assert_eq!(Toy::of(&module.values, word), Some(Toy::Input));
//! assert_eq!(Toy::Input.literals(&module.values, word), Some(&[7][..]));
//! let text = relume_ir::text::print(&module);
//! assert!(text.contains("%0: u32 = PrivatePure toy.Input; 7\n  PrivateEffect toy.Output %0\n"));
//! assert_eq!(relume_ir::text::print(&relume_ir::text::parse(&text).unwrap()), text);
//! ```

use smallvec::SmallVec;

use crate::{Builder, Module, Op, Type, Value, Values};

/// The numbers of the operations that the parser met by name. No dialect has these, as its name is ASCII.
const FIRST_PARSED: u32 = 1 << 31;

/// The private operations of one enum. A module may hold those of several.
#[derive(Debug)]
pub struct Dialect {
    first_number: u32,
    names: &'static [&'static str],
}

impl Dialect {
    /// The first three letters of `name` set the numbers of this dialect apart from those of others.
    pub const fn new(name: &str, names: &'static [&'static str]) -> Self {
        assert!(name.is_ascii() && name.len() >= 3 && names.len() <= 256);
        let letters = name.as_bytes();
        Self { first_number: u32::from_be_bytes([letters[0], letters[1], letters[2], 0]), names }
    }
}

/// An enum made by [`private_ops!`](crate::private_ops).
pub trait PrivateOp: Copy + PartialEq + 'static {
    /// The names of the operations.
    const DIALECT: &'static Dialect;
    /// Every operation, in the order of their indices.
    const ALL: &'static [Self];

    /// Its position in [`ALL`](Self::ALL).
    fn index(self) -> u32;

    /// The `Op::Private*` that has its effects.
    fn op(self) -> Op;

    /// Lets the text form of a module name these operations. It lasts until the module is cleared.
    fn declare(module: &mut Module) {
        module.private_names.dialects.push(Self::DIALECT);
    }

    /// The first literal of its instructions.
    #[inline]
    fn number(self) -> u32 {
        Self::DIALECT.first_number + self.index()
    }

    /// The operation that a value is, if it is of this dialect.
    #[inline]
    fn of(values: &Values, value: Value) -> Option<Self> {
        if !values.op(value).is_private() {
            return None;
        }
        let index = values.literals(value).first()?.wrapping_sub(Self::DIALECT.first_number);
        Self::ALL.get(index as usize).copied()
    }

    /// Whether a value is this operation.
    #[inline]
    fn matches(self, values: &Values, value: Value) -> bool {
        values.op(value) == self.op() && values.literals(value).first() == Some(&self.number())
    }

    /// The literals that follow the number, if a value is this operation.
    #[inline]
    fn literals(self, values: &Values, value: Value) -> Option<&[u32]> {
        if self.matches(values, value) { Some(&values.literals(value)[1..]) } else { None }
    }

    /// Appends this operation. Its number goes before `literals`.
    fn emit(self, builder: &mut Builder, ty: Type, ids: &[Value], literals: &[u32]) -> Value {
        builder.emit_with(self.op(), ty, ids, &numbered(self.number(), literals))
    }

    /// Makes an instruction this operation, in place.
    fn rewrite(self, values: &mut Values, inst: Value, ids: &[Value], literals: &[u32]) {
        values.rewrite(inst, self.op(), ids, &numbered(self.number(), literals));
    }
}

#[inline]
fn numbered(number: u32, literals: &[u32]) -> SmallVec<[u32; 4]> {
    let mut all = SmallVec::new();
    all.push(number);
    for &literal in literals {
        all.push(literal);
    }
    all
}

/// Defines an enum of private operations, and implements [`PrivateOp`] for it. [`private`](crate::private) has an
/// example.
#[macro_export]
macro_rules! private_ops {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident in $dialect:literal {
            $($(#[$doc:meta])* $operation:ident: $op:ident,)*
        }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$attribute])*
        #[repr(u8)]
        $visibility enum $name { $($(#[$doc])* $operation,)* }

        impl $crate::PrivateOp for $name {
            const DIALECT: &'static $crate::private::Dialect =
                &$crate::private::Dialect::new($dialect, &[$(concat!($dialect, ".", stringify!($operation)),)*]);
            const ALL: &'static [Self] = &[$(Self::$operation,)*];

            #[inline]
            fn index(self) -> u32 {
                self as u32
            }

            #[inline]
            fn op(self) -> $crate::Op {
                match self {
                    $(Self::$operation => $crate::Op::$op,)*
                }
            }
        }
    };
}

/// What the private operations of a module are called.
#[derive(Clone, Debug, Default)]
pub(crate) struct PrivateNames {
    dialects: SmallVec<[&'static Dialect; 2]>,
    /// The names in the text that the module was parsed from. The parser knows no front end.
    parsed: Vec<String>,
}

impl PrivateNames {
    pub fn clear(&mut self) {
        self.dialects.clear();
        self.parsed.clear();
    }

    /// Gives a number to a name that is new.
    pub fn add_parsed(&mut self, name: &str) -> u32 {
        let number = FIRST_PARSED + self.parsed.len() as u32;
        self.parsed.push(name.to_owned());
        number
    }

    fn name(&self, number: u32) -> Option<&str> {
        if let Some(index) = number.checked_sub(FIRST_PARSED) {
            return self.parsed.get(index as usize).map(String::as_str);
        }
        let name_in = |dialect: &&Dialect| dialect.names.get(number.checked_sub(dialect.first_number)? as usize);
        self.dialects.iter().find_map(name_in).copied()
    }
}

impl Module {
    /// The name of a private operation, such as `gcn.Ballot`, if its dialect is declared.
    pub fn private_name(&self, value: Value) -> Option<&str> {
        if !self.values.op(value).is_private() {
            return None;
        }
        self.private_names.name(*self.values.literals(value).first()?)
    }
}

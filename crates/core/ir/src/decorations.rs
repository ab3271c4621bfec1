//! Decorations of values and types, in interned sets.

use smallvec::SmallVec;

use crate::{Attrs, Module, Symbol, Type, Value, Words};

/// One SPIR-V decoration. `NonUniform`, `NoContraction` and `RelaxedPrecision` on values are [`Flags`](crate::Flags).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decoration {
    /// Which decoration it is.
    pub kind: spirv::Decoration,
    /// The member of a struct type that it applies to, if not the whole.
    pub member: Option<u16>,
    /// What it says.
    pub operand: DecorationOperand,
}

/// The operands of a decoration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecorationOperand {
    /// It has none.
    None,
    /// One literal.
    Word(u32),
    /// Several literals.
    Words(Words),
    /// A constant or variable.
    Id(Value),
    /// A string.
    Text(Symbol),
}

impl Decoration {
    /// Stands for a decoration that is newer than the `spirv` crate. Its number and its literals are then the words of the
    /// operand. It is OpenCL's, so no pass gives it a meaning.
    pub const NEWER: spirv::Decoration = spirv::Decoration::CPacked;
    /// A decoration without an operand.
    pub fn flag(kind: spirv::Decoration) -> Self {
        Self { kind, member: None, operand: DecorationOperand::None }
    }

    /// A decoration with one literal.
    pub fn word(kind: spirv::Decoration, word: u32) -> Self {
        Self { kind, member: None, operand: DecorationOperand::Word(word) }
    }

    /// The `BuiltIn` decoration.
    pub fn built_in(built_in: spirv::BuiltIn) -> Self {
        Self::word(spirv::Decoration::BuiltIn, built_in as u32)
    }

    /// The same decoration, for one member of a struct.
    #[must_use]
    pub fn on_member(self, member: u16) -> Self {
        Self { member: Some(member), ..self }
    }

    /// The built-in that it names, if it is the `BuiltIn` decoration.
    pub fn as_built_in(&self) -> Option<spirv::BuiltIn> {
        if self.kind != spirv::Decoration::BuiltIn {
            return None;
        }
        spirv::BuiltIn::from_u32(self.literal()?)
    }

    /// The operand, if it is one literal.
    pub fn literal(&self) -> Option<u32> {
        match self.operand {
            DecorationOperand::Word(word) => Some(word),
            _ => None,
        }
    }
}

impl Module {
    /// Interns a set of decorations. They are kept in the order of their members.
    pub fn attrs(&mut self, decorations: &[Decoration]) -> Attrs {
        if decorations.is_sorted_by_key(|decoration| decoration.member) {
            return self.decoration_sets.intern(decorations);
        }
        let mut sorted: SmallVec<[Decoration; 16]> = decorations.into();
        sorted.sort_by_key(|decoration| decoration.member);
        self.decoration_sets.intern(&sorted)
    }

    /// The decorations in a set.
    pub fn decorations(&self, attrs: Attrs) -> &[Decoration] {
        &self.decoration_sets[attrs]
    }

    /// Finds a decoration of the whole (`None`) or of one member.
    pub fn find_decoration(&self, attrs: Attrs, member: Option<u16>, kind: spirv::Decoration) -> Option<&Decoration> {
        let all = self.decorations(attrs);
        let first = if member.is_some() { all.partition_point(|decoration| decoration.member < member) } else { 0 };
        all[first..]
            .iter()
            .take_while(|decoration| decoration.member == member)
            .find(|decoration| decoration.kind == kind)
    }

    /// Whether a value has a decoration.
    pub fn is_decorated(&self, value: Value, kind: spirv::Decoration) -> bool {
        self.find_decoration(self.values[value].attrs, None, kind).is_some()
    }

    /// Whether a type as a whole has a decoration, such as `Block`.
    pub fn is_type_decorated(&self, ty: Type, kind: spirv::Decoration) -> bool {
        self.find_decoration(self.types.attrs(ty), None, kind).is_some()
    }

    /// The literal of a decoration on a value, such as its `Binding`.
    pub fn decoration(&self, value: Value, kind: spirv::Decoration) -> Option<u32> {
        self.find_decoration(self.values[value].attrs, None, kind)?.literal()
    }

    /// The literal of a decoration on a type or one of its members, such as `ArrayStride` or `Offset`.
    pub fn type_decoration(&self, ty: Type, member: Option<u16>, kind: spirv::Decoration) -> Option<u32> {
        self.find_decoration(self.types.attrs(ty), member, kind)?.literal()
    }

    /// The built-in that a variable stands for.
    pub fn built_in(&self, variable: Value) -> Option<spirv::BuiltIn> {
        spirv::BuiltIn::from_u32(self.decoration(variable, spirv::Decoration::BuiltIn)?)
    }

    /// Adds a decoration to a value, in place of one of the same kind.
    pub fn decorate(&mut self, value: Value, decoration: Decoration) {
        self.undecorate(value, decoration.kind);
        let mut set: SmallVec<[Decoration; 8]> = self.decorations(self.values[value].attrs).into();
        set.push(decoration);
        self.values[value].attrs = self.attrs(&set);
    }

    /// Removes the decorations of one kind from a value.
    pub fn undecorate(&mut self, value: Value, kind: spirv::Decoration) {
        if self.is_decorated(value, kind) {
            let mut set: SmallVec<[Decoration; 8]> = self.decorations(self.values[value].attrs).into();
            set.retain(|decoration| decoration.kind != kind);
            self.values[value].attrs = self.attrs(&set);
        }
    }

    /// Removes decorations from all values and types, by their kind.
    pub fn retain_decorations(&mut self, keep: impl Fn(spirv::Decoration) -> bool) {
        self.decoration_sets.retain(|decoration| keep(decoration.kind));
    }

    /// Interns a list of literal words.
    pub fn intern_words(&mut self, words: &[u32]) -> Words {
        self.word_lists.intern(words)
    }

    /// An interned list of literal words.
    pub fn words(&self, words: Words) -> &[u32] {
        &self.word_lists[words]
    }
}

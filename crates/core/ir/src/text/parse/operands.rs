//! Parses instructions with their operands, constants, attributes and locations.

use super::Parser;
use crate::eval::float_to_bits;
use crate::limits::MAX_OPERANDS;
use crate::text::FLAG_NAMES;
use crate::text::lexer::{Token, parse_unsigned};
use crate::{Attrs, Decoration, DecorationOperand, Error, Flags, Inst, Location, Op, Result, ScalarKind, Shape};
use crate::{Source, Type, Value};

pub(super) fn check_count(count: usize) -> Result<()> {
    if count > MAX_OPERANDS { Err(Error::limit(format!("a list has more than {MAX_OPERANDS} items"))) } else { Ok(()) }
}

impl<'a> Parser<'a> {
    pub(super) fn typed_name(&mut self) -> Result<(&'a str, Type)> {
        let name = self.lexer.try_value_name().ok_or_else(|| self.lexer.unexpected("a value such as %0"))?;
        self.lexer.expect(':')?;
        Ok((name, self.ty()?))
    }

    pub(super) fn define(&mut self, name: &'a str, value: Value) -> Result<Value> {
        match self.values.insert(name, value) {
            Some(earlier) if self.module.values.op(earlier) == Op::Placeholder => {
                self.module.values[earlier].ty = self.module.values.ty(value);
                self.module.values.replace(earlier, value);
            }
            Some(_) => return Err(Error::malformed(format!("{name} is defined twice"))),
            None => {}
        }
        Ok(value)
    }

    pub(super) fn op(&mut self) -> Result<Op> {
        let is_written_out = |op: &Op| !matches!(op, Op::Alias | Op::Placeholder | Op::Parameter | Op::String);
        self.lexer.word("an operation", |word| self.ops.get(word).copied().filter(is_written_out))
    }

    /// Takes the name of a private operation, such as `gcn.Ballot`, if one follows.
    fn private_number(&mut self) -> Option<u32> {
        let name = self.lexer.try_word(|word| {
            let is_name = word.contains('.') && word.starts_with(|first: char| first.is_ascii_alphabetic());
            if is_name { Some(word) } else { None }
        })?;
        Some(*self.private_numbers.entry(name).or_insert_with(|| self.module.private_names.add_parsed(name)))
    }

    pub(super) fn inst(&mut self, scope: Flags) -> Result<Value> {
        let line = self.lexer.line;
        let has_name = matches!(self.lexer.token, Token::Word(word) if word.starts_with('%'));
        let mut result = None;
        if has_name {
            result = Some(self.typed_name()?);
            self.lexer.expect('=')?;
        }
        let op = self.op()?;
        let private_number = if op.is_private() { self.private_number() } else { None };
        let ty = result.map_or(Type::VOID, |(_, ty)| ty);
        let may_refer_forward = scope.is_empty() || op == Op::ExtInstWithForwardRefsKHR;
        let ids = self.operands(if may_refer_forward { Self::operand } else { Self::defined_operand })?;
        let mut literals = self.literals()?;
        if let Some(number) = private_number {
            literals.insert(0, number);
            check_count(literals.len())?;
        }
        if let (Op::Variable, Some((class, _))) = (op, self.module.types.pointee(ty)) {
            literals = vec![class as u32];
        }
        let (flags, attrs) = self.attributes()?;
        let name = self.name()?;
        let inst = Inst { flags: flags | scope, attrs, location: self.location()?, ..Inst::new(op, ty) };
        let is_interned =
            matches!(op, Op::Constant | Op::ConstantComposite) && inst.is_global() && attrs == Attrs::NONE;
        let values = &mut self.module.values;
        let value =
            if is_interned { values.intern(op, ty, &ids, &literals) } else { values.add(inst, &ids, &literals) };
        values.set_name(value, name);
        self.lines.insert(value, line);
        result.map_or(Ok(value), |(name, _)| self.define(name, value))
    }

    pub(super) fn at_operand(&self) -> bool {
        !matches!(self.lexer.token, Token::Mark(_) | Token::End | Token::Word("as" | "at"))
    }

    pub(super) fn operands(&mut self, operand: fn(&mut Self) -> Result<Value>) -> Result<Vec<Value>> {
        let mut ids = Vec::new();
        while if ids.is_empty() { self.at_operand() } else { self.lexer.eat(',') } {
            ids.push(operand(self)?);
        }
        check_count(ids.len()).map(|()| ids)
    }

    pub(super) fn literals(&mut self) -> Result<Vec<u32>> {
        let mut literals = Vec::new();
        while self.lexer.eat(if literals.is_empty() { ';' } else { ',' }) {
            literals.push(self.lexer.number()?);
        }
        check_count(literals.len()).map(|()| literals)
    }

    pub(super) fn defined_operand(&mut self) -> Result<Value> {
        let value = self.operand()?;
        if !self.module.values[value].is_global() {
            return Err(Error::malformed("the operand must be a global value that is defined above"));
        }
        Ok(value)
    }

    pub(super) fn operand(&mut self) -> Result<Value> {
        if let Some(name) = self.lexer.try_value_name() {
            let placeholder = || self.module.values.add(Inst::new(Op::Placeholder, Type::VOID), &[], &[]);
            let value = *self.values.entry(name).or_insert_with(placeholder);
            self.lines.entry(value).or_insert(self.lexer.line);
            return Ok(value);
        }
        if let Some(truth) = self.lexer.try_word(|word| word.parse().ok()) {
            return Ok(self.module.bool(truth));
        }
        if let Token::Text(_) = self.lexer.token {
            return self.symbol().map(|text| self.module.string(text));
        }
        self.nested(Self::constant)
    }

    fn constant(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.lexer.expect('(')?;
        let special = self.lexer.try_word(|word| match word {
            "undef" => Some(self.module.undef(ty)),
            "null" => Some(self.module.zero(ty)),
            "type" => Some(self.module.values.intern(Op::TypeRef, ty, &[], &[])),
            _ => None,
        });
        if let Some(value) = special {
            return self.lexer.expect(')').map(|()| value);
        }
        let shape = self.module.types.shape(ty).ok_or_else(|| self.lexer.unexpected("`undef`, `null` or `type`"))?;
        let component = self.module.types.component(ty);
        let parts = self.list(')', |this| match this.lexer.try_word(|word| parse_bits(shape, word)) {
            Some(bits) => Ok(this.module.constant(component, bits)),
            None => this.defined_operand(),
        })?;
        match (parts.as_slice(), shape.lanes) {
            (&[only], 1) if self.module.values.ty(only) == ty => Ok(only),
            _ => Ok(self.module.composite(ty, &parts)),
        }
    }

    pub(super) fn attributes(&mut self) -> Result<(Flags, Attrs)> {
        let mut flags = Flags::empty();
        let mut decorations = Vec::new();
        if self.lexer.eat('[') {
            self.list(']', |this| {
                match this.lexer.try_word(|word| FLAG_NAMES.iter().find(|&&(name, _)| name == word)) {
                    Some(&(_, flag)) => flags.insert(flag),
                    None => decorations.push(this.decoration()?),
                }
                Ok(())
            })?;
        }
        Ok((flags, self.module.attrs(&decorations)))
    }

    fn decoration(&mut self) -> Result<Decoration> {
        let member = self.lexer.try_number();
        if member.is_some() {
            self.lexer.expect(':')?;
        }
        let kind = self.lexer.enumerant("a flag or a decoration")?;
        let words: Vec<u32> = std::iter::from_fn(|| self.lexer.try_number()).collect();
        let operand = match (words.as_slice(), self.lexer.token) {
            (&[word], _) => DecorationOperand::Word(word),
            ([_, ..], _) => DecorationOperand::Words(self.module.intern_words(&words)),
            (_, Token::Word(_)) => {
                DecorationOperand::Word(self.lexer.enumerant::<spirv::BuiltIn>("a built-in")? as u32)
            }
            (_, Token::Text(_)) => DecorationOperand::Text(self.symbol()?),
            _ if self.lexer.eat('=') => DecorationOperand::Id(self.defined_operand()?),
            _ => DecorationOperand::None,
        };
        Ok(Decoration { kind, member, operand })
    }

    pub(super) fn location(&mut self) -> Result<Location> {
        if !self.lexer.eat_word("at") {
            return Ok(Location::NONE);
        }
        let source = if self.lexer.eat_word("address") {
            Source::Address(self.lexer.number()?)
        } else if self.lexer.eat_word("offset") {
            Source::Offset(self.lexer.number()?)
        } else {
            let file = self.symbol().map(|name| self.module.string(name))?;
            let mut part = || self.lexer.expect(':').and_then(|()| self.lexer.number());
            Source::Line { file, line: part()?, column: part()? }
        };
        Ok(self.module.add_location(source))
    }
}

fn parse_bits(shape: Shape, word: &str) -> Option<u64> {
    match shape.scalar.kind {
        _ if word.starts_with("0x") => parse_unsigned(word),
        ScalarKind::Float if shape.scalar.bits == 32 => word.parse::<f32>().ok().map(|number| number.to_bits().into()),
        ScalarKind::Float => word.parse().ok().map(|number| float_to_bits(number, shape.scalar.bits)),
        _ => parse_unsigned(word).or_else(|| word.parse::<i64>().ok().map(|number| number as u64)),
    }
}

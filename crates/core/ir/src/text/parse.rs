//! Parses the text form: the module, its entry points and its functions.

mod operands;
mod types;

use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Token};
use crate::limits::{MAX_ID_BOUND, MAX_INPUT_BYTES};
use crate::{Attrs, Block, Edge, EntityRef, EntryPoint, Error, ExecutionMode, Flags, Form, Function, FunctionId};
use crate::{Inst, Merge, Module, Op, Place, Result, Symbol, Terminator, Type, Value, verify};

/// Parses and verifies a module.
pub fn parse(text: &str) -> Result<Module> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(Error::limit(format!("the text is longer than {MAX_INPUT_BYTES} bytes")));
    }
    let mut parser = Parser {
        lexer: Lexer::new(text),
        module: Module::default(),
        ops: Op::ALL.iter().map(|&op| (op.name(), op)).collect(),
        private_numbers: FxHashMap::default(),
        values: FxHashMap::default(),
        types: FxHashMap::default(),
        blocks: FxHashMap::default(),
        lines: FxHashMap::default(),
        depth: 0,
    };
    parser.module().map_err(|error| error.at(Place::Line(parser.lexer.line)))?;
    parser.finish()
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    module: Module,
    ops: FxHashMap<&'static str, Op>,
    private_numbers: FxHashMap<&'a str, u32>,
    /// A name that is used before its definition stands for a placeholder meanwhile.
    values: FxHashMap<&'a str, Value>,
    types: FxHashMap<&'a str, Type>,
    /// The blocks of the current function, and whether each has had its label.
    blocks: FxHashMap<&'a str, (Block, bool)>,
    lines: FxHashMap<Value, u32>,
    /// How deeply types and constants nest here.
    depth: u32,
}

impl<'a> Parser<'a> {
    fn module(&mut self) -> Result<()> {
        while self.next_line()? {
            match self.lexer.token {
                Token::Word("module") => self.header()?,
                Token::Word("capability" | "extension" | "import") => self.requirement()?,
                Token::Word("entry") => self.entry_point()?,
                Token::Word("function") => self.function()?,
                Token::Word(name) if name.starts_with('$') => self.type_definition(name)?,
                _ => self.global()?,
            }
            self.module.check_size()?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Module> {
        let values = &mut self.module.values;
        let undefined = self.values.iter().filter(|&(_, &value)| values.op(value) == Op::Placeholder);
        if let Some((name, value)) = undefined.min_by_key(|&(_, value)| value) {
            return Err(Error::malformed(format!("{name} is never defined")).at(Place::Line(self.lines[value])));
        }
        for index in 0..values.count() {
            values.resolve_ids(Value::new(index));
        }
        for function in self.module.functions.values_mut() {
            function.resolve_aliases(values);
        }
        self.module.update_float_controls();
        verify::verify(&self.module).map_err(|fault| match fault.subject {
            verify::Subject::Value(value) if self.lines.contains_key(&value) => {
                fault.error.at(Place::Line(self.lines[&value]))
            }
            _ => fault.error,
        })?;
        for function in self.module.functions.values_mut().filter(|function| function.is_defined()) {
            crate::analysis::Cfg::of(function).prune(function);
        }
        Ok(self.module)
    }

    /// Ends the current line and skips empty ones. Gives false at the end of the text.
    fn next_line(&mut self) -> Result<bool> {
        if !self.lexer.at_line_end() {
            return Err(self.lexer.unexpected("the end of the line"));
        }
        while self.lexer.eat('\n') {}
        Ok(self.lexer.token != Token::End)
    }

    /// Items between commas, up to `close`.
    fn list<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.lexer.eat(close) {
            if !items.is_empty() {
                self.lexer.expect(',')?;
            }
            items.push(item(self)?);
            operands::check_count(items.len())?;
        }
        Ok(items)
    }

    fn symbol(&mut self) -> Result<Symbol> {
        Ok(self.module.symbols.add(&self.lexer.text()?))
    }

    fn name(&mut self) -> Result<Symbol> {
        if self.lexer.eat_word("as") { self.symbol() } else { Ok(Symbol::NONE) }
    }

    fn header(&mut self) -> Result<()> {
        self.lexer.advance();
        let in_range = |word: &str| word.parse().ok().filter(|&minor| minor <= Module::LATEST_VERSION);
        self.module.version = self.lexer.word("a minor version of SPIR-V", in_range)?;
        self.module.addressing = self.lexer.enumerant("an addressing model")?;
        self.module.memory_model = self.lexer.enumerant("a memory model")?;
        Ok(())
    }

    fn requirement(&mut self) -> Result<()> {
        match self.lexer.advance() {
            Token::Word("capability") => self.module.require(self.lexer.enumerant("a capability")?),
            Token::Word("extension") => self.module.require_extension(&self.lexer.text()?),
            _ => self.symbol().map(|name| self.module.instruction_sets.push(name))?,
        }
        Ok(())
    }

    fn global(&mut self) -> Result<()> {
        let value = self.inst(Flags::GLOBAL)?;
        let inst = &self.module.values[value];
        if !inst.op.has_result() {
            self.module.notes.push(value);
        } else if !self.module.values.is_constant(value) || inst.attrs != Attrs::NONE {
            self.module.globals.push(value);
        }
        Ok(())
    }

    fn function_id(&mut self) -> Result<FunctionId> {
        let limit = self.module.functions.len() + MAX_ID_BOUND.isqrt() as usize;
        let index = self.lexer.word("a function such as @0", |word| {
            word.strip_prefix('@')?.parse().ok().filter(|&index| index < limit)
        })?;
        Ok(FunctionId::new(index))
    }

    fn entry_point(&mut self) -> Result<()> {
        self.lexer.advance();
        let model = self.lexer.enumerant("a stage")?;
        let function = self.function_id()?;
        let mut entry = EntryPoint::new(self.symbol()?, model, function);
        self.lexer.expect('(')?;
        entry.interface = self.list(')', Self::defined_operand)?;
        while !self.lexer.at_line_end() {
            let mode = self.lexer.enumerant("an execution mode")?;
            let mut mode = ExecutionMode { mode, literals: Default::default(), ids: Default::default() };
            self.lexer.expect('(')?;
            self.list(')', |this| {
                match this.lexer.try_number() {
                    Some(literal) => mode.literals.push(literal),
                    None => mode.ids.push(this.defined_operand()?),
                }
                Ok(())
            })?;
            entry.modes.push(mode);
        }
        self.module.entry_points.push(entry);
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        self.lexer.advance();
        let id = self.function_id()?;
        let form = self.lexer.word("`free` or `structured`", |word| match word {
            "free" => Some(Form::Free),
            "structured" => Some(Form::Structured),
            _ => None,
        })?;
        let mut function = Function { form, result: self.ty()?, ..Function::default() };
        function.control = self.lexer.try_number().map(spirv::FunctionControl::from_bits_retain);
        (function.flags, function.attrs) = self.attributes()?;
        function.name = self.name()?;
        self.lexer.expect('{')?;
        self.body(&mut function)?;
        while self.module.functions.len() <= id.index() {
            self.module.functions.push(Function::default());
        }
        if self.module.functions[id].is_defined() {
            return Err(Error::malformed(format!("function {id} is defined twice")));
        }
        self.module.functions[id] = function;
        Ok(())
    }

    fn body(&mut self, function: &mut Function) -> Result<()> {
        self.blocks.clear();
        while self.next_line()? && matches!(self.lexer.token, Token::Word(word) if word.starts_with('%')) {
            function.locals.push(self.inst(Flags::empty())?);
        }
        loop {
            self.block(function)?;
            self.next_line()?;
            if self.lexer.eat('}') {
                break;
            }
        }
        match self.blocks.iter().filter(|(_, (_, has_label))| !has_label).map(|(name, _)| name).min() {
            Some(name) => Err(Error::malformed(format!("block {name} is never defined"))),
            None => Ok(()),
        }
    }

    fn block_name(&mut self, function: &mut Function) -> Result<&mut (Block, bool)> {
        let name = self.lexer.word("a block", Some)?;
        Ok(self.blocks.entry(name).or_insert_with(|| (function.add_block(), false)))
    }

    fn block(&mut self, function: &mut Function) -> Result<()> {
        let (block, has_label) = self.block_name(function)?;
        let block = *block;
        if *has_label {
            return Err(Error::malformed("a block is defined twice"));
        }
        *has_label = true;
        if self.lexer.eat('(') {
            function[block].parameters = self.list(')', Self::parameter)?.into();
        }
        self.lexer.expect(':')?;
        loop {
            self.next_line()?;
            // Operations start with a capital, and keywords do not.
            let keyword = |word: &'a str| Some(word).filter(|word| word.starts_with(char::is_lowercase));
            match self.lexer.try_word(keyword) {
                None => function[block].insts.push(self.inst(Flags::empty())?),
                Some(keyword @ ("selection" | "loop" | "hint")) => {
                    function[block].merge = self.merge(function, keyword)?
                }
                Some(keyword) => {
                    function[block].terminator = self.terminator(function, keyword)?;
                    function[block].location = self.location()?;
                    return Ok(());
                }
            }
        }
    }

    fn parameter(&mut self) -> Result<Value> {
        let (name, ty) = self.typed_name()?;
        let (flags, attrs) = self.attributes()?;
        let parameter = self.module.values.add(Inst { flags, attrs, ..Inst::new(Op::Parameter, ty) }, &[], &[]);
        let source_name = self.name()?;
        self.module.values.set_name(parameter, source_name);
        self.define(name, parameter)
    }

    fn merge(&mut self, function: &mut Function, keyword: &str) -> Result<Merge> {
        let merge = self.block_name(function)?.0;
        Ok(match keyword {
            "hint" => Merge::Hint(merge),
            "selection" => {
                let mask = self.literals()?.first().copied().unwrap_or(0);
                Merge::Selection { merge, control: spirv::SelectionControl::from_bits_retain(mask) }
            }
            _ => {
                self.lexer.expect(',')?;
                let continue_target = self.block_name(function)?.0;
                let control = self.literals()?;
                Merge::Loop { merge, continue_target, control: self.module.intern_words(&control) }
            }
        })
    }

    fn terminator(&mut self, function: &mut Function, keyword: &str) -> Result<Terminator> {
        Ok(match keyword {
            "unreachable" => Terminator::Unreachable,
            "exit" => Terminator::Exit,
            "return" if self.at_operand() => Terminator::Return(Some(self.operand()?)),
            "return" => Terminator::Return(None),
            "jump" => Terminator::Jump(self.edge(function)?),
            "branch" => Terminator::Branch(self.operand()?, [self.next_edge(function)?, self.next_edge(function)?]),
            "switch" => {
                let selector = self.operand()?;
                let default = self.next_edge(function)?;
                let mut cases = Vec::new();
                while self.lexer.eat(',') {
                    let case = self.lexer.number()?;
                    self.lexer.expect(':')?;
                    cases.push((case, self.edge(function)?));
                }
                Terminator::switch(selector, default, cases)
            }
            _ => return Err(Error::malformed(format!("`{keyword}` is no terminator"))),
        })
    }

    fn next_edge(&mut self, function: &mut Function) -> Result<Edge> {
        self.lexer.expect(',')?;
        self.edge(function)
    }

    fn edge(&mut self, function: &mut Function) -> Result<Edge> {
        let target = self.block_name(function)?.0;
        let arguments = if self.lexer.eat('(') { self.list(')', Self::operand)? } else { Vec::new() };
        Ok(Edge::with(target, &arguments))
    }
}

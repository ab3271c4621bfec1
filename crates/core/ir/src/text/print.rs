//! Prints a module. Values, types and blocks are numbered in the order of the text, so equal programs print equally.

use std::fmt::{self, Write};

use super::{FLAG_NAMES, SCALAR_NAMES};
use crate::analysis::{Cfg, Declaration, Declarations, Table};
use crate::eval::float_from_bits;
use crate::{Attrs, Block, DecorationOperand, Edge, EntryPoint, Flags, Form, Function, FunctionId, Merge, Module, Op};
use crate::{Location, ScalarKind, Source, Symbol, Terminator, Type, TypeKind, Value};

/// The text form of a module.
pub fn print(module: &Module) -> String {
    let mut printer = Printer::new(module);
    printer.module().expect("writing to a string cannot fail");
    printer.out
}

pub(super) struct Printer<'a> {
    module: &'a Module,
    pub out: String,
    value_numbers: Table<Value, Option<u32>>,
    value_count: u32,
    type_numbers: Table<Type, Option<u32>>,
    type_count: u32,
}

fn number_of(slot: &mut Option<u32>, count: &mut u32) -> u32 {
    *slot.get_or_insert_with(|| std::mem::replace(count, *count + 1))
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module) -> Self {
        let value_numbers = Table::filled(module.values.count(), None);
        let type_numbers = Table::filled(module.types.count(), None);
        Self { module, out: String::new(), value_numbers, value_count: 0, type_numbers, type_count: 0 }
    }

    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        writeln!(self.out, "module {} {:?} {:?}", module.version, module.addressing, module.memory_model)?;
        for capability in module.capabilities.iter() {
            writeln!(self.out, "capability {capability:?}")?;
        }
        for (keyword, names) in [("extension", &module.extensions), ("import", &module.instruction_sets)] {
            for &name in names.iter() {
                writeln!(self.out, "{keyword} {:?}", &module.symbols[name])?;
            }
        }
        for &declaration in Declarations::of(module).order() {
            match declaration {
                Declaration::Type(ty) if !self.is_inline_type(ty) => self.type_definition(ty)?,
                Declaration::ForwardPointer(ty) => self.forward_pointer(ty)?,
                Declaration::Value(value) if !self.is_inline_value(value) => self.inst(value)?,
                _ => {}
            }
        }
        for entry in module.entry_points.iter() {
            self.entry_point(entry)?;
        }
        module.defined_functions().try_for_each(|(id, function)| self.function(id, function))
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        for (index, item) in items.into_iter().enumerate() {
            self.out += if index == 0 { "" } else { ", " };
            each(self, item)?;
        }
        Ok(())
    }

    fn is_inline_type(&self, ty: Type) -> bool {
        let types = &self.module.types;
        let is_plain = types.attrs(ty) == Attrs::NONE && !types.is_forward_declared(ty);
        match types.kind(ty) {
            TypeKind::Pointer { pointee, .. } => is_plain && types.pointee(pointee).is_none(),
            kind => is_plain && (kind == TypeKind::Void || types.shape(ty).is_some()),
        }
    }

    fn ty(&mut self, ty: Type) -> fmt::Result {
        if self.is_inline_type(ty) {
            return self.type_body(ty);
        }
        write!(self.out, "${}", number_of(&mut self.type_numbers[ty], &mut self.type_count))
    }

    fn type_body(&mut self, ty: Type) -> fmt::Result {
        let module = self.module;
        let kind = module.types.kind(ty);
        if let Some(&(name, _)) = SCALAR_NAMES.iter().find(|&&(_, scalar)| scalar == module.types.component(ty)) {
            self.out += name;
            return if module.types.is_vector(ty) { write!(self.out, "x{}", module.types.lanes(ty)) } else { Ok(()) };
        }
        match kind {
            TypeKind::Vector { count, .. } => write!(self.out, "vector<{count}, ")?,
            TypeKind::Matrix { count, .. } => write!(self.out, "matrix<{count}, ")?,
            TypeKind::Array { length, .. } => {
                self.out += "array<";
                self.operand(length)?;
                self.out += ", ";
            }
            TypeKind::RuntimeArray { .. } => self.out += "runtime_array<",
            TypeKind::Pointer { class, .. } => write!(self.out, "ptr<{class:?}, ")?,
            TypeKind::SampledImage { .. } => self.out += "sampled<",
            TypeKind::Image(image) => {
                let arrayed = u8::from(image.arrayed);
                let multisampled = u8::from(image.multisampled);
                let crate::ImageType { dim, depth, sampled, format, .. } = image;
                write!(self.out, "image<{dim:?}, {depth}, {arrayed}, {multisampled}, {sampled}, {format:?}, ")?;
            }
            TypeKind::Struct { .. } => {
                self.out += "struct<";
                self.list(module.types.members(ty), |this, member| {
                    this.ty(member.ty).and_then(|()| this.name(member.name))
                })?;
                return self.out.write_char('>');
            }
            TypeKind::Other(declaration) => {
                write!(self.out, "other<{}", module.values.op(declaration))?;
                self.operands(declaration)?;
                return self.out.write_char('>');
            }
            TypeKind::Sampler => return self.out.write_str("sampler"),
            TypeKind::AccelerationStructure => return self.out.write_str("acceleration_structure"),
            _ => return self.out.write_str("ray_query"),
        }
        let mut inner = Type::VOID;
        module.types.visit_parts(kind, |part| inner = part);
        self.ty(inner)?;
        self.out.write_char('>')
    }

    fn type_definition(&mut self, ty: Type) -> fmt::Result {
        self.ty(ty)?;
        self.out += " = ";
        self.type_body(ty)?;
        self.attributes(Flags::empty(), self.module.types.attrs(ty))?;
        self.name(self.module.types.name(ty))?;
        writeln!(self.out)
    }

    fn forward_pointer(&mut self, ty: Type) -> fmt::Result {
        self.ty(ty)?;
        if let Some((class, _)) = self.module.types.pointee(ty) {
            write!(self.out, " = forward {class:?}")?;
        }
        self.attributes(Flags::empty(), self.module.types.attrs(ty))?;
        writeln!(self.out)
    }

    fn name(&mut self, name: Symbol) -> fmt::Result {
        if name == Symbol::NONE { Ok(()) } else { write!(self.out, " as {:?}", &self.module.symbols[name]) }
    }

    fn is_inline_value(&self, value: Value) -> bool {
        let inst = &self.module.values[value];
        let has_shape = self.module.types.shape(inst.ty).is_some();
        match inst.op {
            Op::Constant | Op::ConstantComposite => has_shape && inst.attrs == Attrs::NONE,
            op => matches!(op, Op::Undef | Op::ConstantNull | Op::TypeRef | Op::String),
        }
    }

    fn operand(&mut self, value: Value) -> fmt::Result {
        let module = self.module;
        let value = module.values.resolve(value);
        let inst = &module.values[value];
        if !self.is_inline_value(value) {
            return write!(self.out, "%{}", number_of(&mut self.value_numbers[value], &mut self.value_count));
        }
        if let Some(text) = module.string_text(value) {
            return write!(self.out, "{text:?}");
        }
        if let (Type::BOOL, Some(bits)) = (inst.ty, module.values.bits(value)) {
            return write!(self.out, "{}", bits != 0);
        }
        self.ty(inst.ty)?;
        self.out += "(";
        match inst.op {
            Op::Undef => self.out += "undef",
            Op::ConstantNull => self.out += "null",
            Op::TypeRef => self.out += "type",
            Op::Constant => self.number(inst.ty, module.values.literal_bits(value))?,
            _ => self.list(module.values.ids(value), |this, &part| match module.values.bits(part) {
                Some(bits) => this.number(module.values.ty(part), bits),
                None => this.operand(part),
            })?,
        }
        self.out.write_char(')')
    }

    /// Prints a scalar so that it reads back exactly. Hexadecimal always means the bits.
    fn number(&mut self, ty: Type, bits: u64) -> fmt::Result {
        let Some(shape) = self.module.types.shape(ty) else { return Err(fmt::Error) };
        let float = float_from_bits(bits, shape.scalar.bits);
        match shape.scalar.kind {
            ScalarKind::Float if float.is_finite() && ty == Type::F32 => write!(self.out, "{:?}", float as f32),
            ScalarKind::Float if float.is_finite() => write!(self.out, "{float:?}"),
            ScalarKind::Int if self.module.types.is_signed(ty) => write!(self.out, "{}", shape.scalar.signed(bits)),
            _ if bits <= u64::from(u16::MAX) && shape.scalar.kind != ScalarKind::Float => write!(self.out, "{bits}"),
            _ => write!(self.out, "{bits:#x}"),
        }
    }

    fn operands(&mut self, value: Value) -> fmt::Result {
        let ids = self.module.values.ids(value);
        let mut literals = self.module.values.literals(value);
        if let Some(name) = self.module.private_name(value) {
            write!(self.out, " {name}")?;
            literals = &literals[1..];
        }
        self.out += if ids.is_empty() { "" } else { " " };
        self.list(ids, |this, &id| this.operand(id))?;
        if literals.is_empty() || self.module.values.op(value) == Op::Variable {
            return Ok(());
        }
        self.out += if self.module.values.callee(value).is_some() { "; @" } else { "; " };
        self.list(literals, |this, literal| write!(this.out, "{literal}"))
    }

    fn attributes(&mut self, mut flags: Flags, attrs: Attrs) -> fmt::Result {
        let module = self.module;
        if (flags - Flags::GLOBAL).is_empty() && attrs == Attrs::NONE {
            return Ok(());
        }
        self.out += " [";
        let mut names = Vec::new();
        for (name, flag) in FLAG_NAMES {
            if flags.contains(flag) {
                names.push(name);
                flags -= flag;
            }
        }
        self.out += &names.join(", ");
        self.out += if names.is_empty() || attrs == Attrs::NONE { "" } else { ", " };
        self.list(module.decorations(attrs), |this, decoration| {
            if let Some(member) = decoration.member {
                write!(this.out, "{member}: ")?;
            }
            write!(this.out, "{:?}", decoration.kind)?;
            match (decoration.operand, decoration.as_built_in()) {
                (_, Some(built_in)) => write!(this.out, " {built_in:?}"),
                (DecorationOperand::None, _) => Ok(()),
                (DecorationOperand::Word(word), _) => write!(this.out, " {word}"),
                (DecorationOperand::Words(words), _) => {
                    module.words(words).iter().try_for_each(|word| write!(this.out, " {word}"))
                }
                (DecorationOperand::Text(text), _) => write!(this.out, " {:?}", &module.symbols[text]),
                (DecorationOperand::Id(id), _) => this.out.write_str(" = ").and_then(|()| this.operand(id)),
            }
        })?;
        self.out.write_char(']')
    }

    fn end_line(&mut self, location: Location) -> fmt::Result {
        match self.module.source(location) {
            Source::Unknown => writeln!(self.out),
            Source::Address(address) => writeln!(self.out, " at address {address:#x}"),
            Source::Offset(offset) => writeln!(self.out, " at offset {offset:#x}"),
            Source::Line { file, line, column } => {
                writeln!(self.out, " at {:?}:{line}:{column}", self.module.string_text(file).unwrap_or_default())
            }
        }
    }

    fn inst(&mut self, value: Value) -> fmt::Result {
        let inst = self.module.values[value];
        if inst.ty == Type::VOID && !(inst.op.has_result() && (inst.is_global() || inst.op == Op::ExtInst)) {
            write!(self.out, "{}", inst.op)?;
        } else {
            self.operand(value)?;
            self.out += ": ";
            self.ty(inst.ty)?;
            write!(self.out, " = {}", inst.op)?;
        }
        self.operands(value)?;
        self.attributes(inst.flags, inst.attrs)?;
        self.name(self.module.values.name(value))?;
        self.end_line(inst.location)
    }

    fn entry_point(&mut self, entry: &EntryPoint) -> fmt::Result {
        write!(self.out, "entry {:?} {} {:?} (", entry.model, entry.function, &self.module.symbols[entry.name])?;
        self.list(&entry.interface, |this, &variable| this.operand(variable))?;
        self.out += ")";
        for mode in &entry.modes {
            write!(self.out, " {:?}(", mode.mode)?;
            self.list(&mode.literals, |this, literal| write!(this.out, "{literal}"))?;
            self.list(&mode.ids, |this, &id| this.operand(id))?;
            self.out += ")";
        }
        writeln!(self.out)
    }

    fn function(&mut self, id: FunctionId, function: &Function) -> fmt::Result {
        let form = if function.form == Form::Free { "free" } else { "structured" };
        write!(self.out, "\nfunction {id} {form} ")?;
        self.ty(function.result)?;
        if let Some(control) = function.control {
            write!(self.out, " {}", control.bits())?;
        }
        self.attributes(function.flags, function.attrs)?;
        self.name(function.name)?;
        self.out += " {\n";
        for &local in &function.locals {
            self.out += "  ";
            self.inst(local)?;
        }
        let cfg = Cfg::of(function);
        for &block in cfg.layout().iter() {
            self.block(function, &cfg, block)?;
        }
        writeln!(self.out, "}}")
    }

    pub fn block(&mut self, function: &Function, cfg: &Cfg, block: Block) -> fmt::Result {
        let module = self.module;
        let data = &function[block];
        write!(self.out, "b{}", cfg.rank(block))?;
        if !data.parameters.is_empty() {
            self.out += "(";
            self.list(&data.parameters, |this, &parameter| {
                this.operand(parameter)?;
                this.out += ": ";
                this.ty(module.values.ty(parameter))?;
                this.attributes(module.values[parameter].flags, module.values[parameter].attrs)?;
                this.name(module.values.name(parameter))
            })?;
            self.out += ")";
        }
        self.out += ":\n";
        for &inst in data.insts.iter().filter(|&&inst| module.values.op(inst) != Op::Alias) {
            self.out += "  ";
            self.inst(inst)?;
        }
        self.merge(cfg, data.merge)?;
        self.terminator(cfg, &data.terminator)?;
        self.end_line(data.location)
    }

    fn merge(&mut self, cfg: &Cfg, merge: Merge) -> fmt::Result {
        let control = match merge {
            Merge::Hint(target) if cfg.is_reachable(target) => {
                return writeln!(self.out, "  hint b{}", cfg.rank(target));
            }
            Merge::None | Merge::Hint(_) => return Ok(()),
            Merge::Selection { merge, control } => {
                write!(self.out, "  selection b{}", cfg.rank(merge))?;
                if control.is_empty() { Vec::new() } else { vec![control.bits()] }
            }
            Merge::Loop { merge, continue_target, control } => {
                write!(self.out, "  loop b{}, b{}", cfg.rank(merge), cfg.rank(continue_target))?;
                self.module.words(control).to_vec()
            }
        };
        self.out += if control.is_empty() { "" } else { "; " };
        self.list(control, |this, word| write!(this.out, "{word}"))?;
        writeln!(self.out)
    }

    fn terminator(&mut self, cfg: &Cfg, terminator: &Terminator) -> fmt::Result {
        self.out += match terminator {
            Terminator::Unreachable => "  unreachable",
            Terminator::Exit => "  exit",
            Terminator::Return(None) => "  return",
            Terminator::Return(Some(_)) => "  return ",
            Terminator::Jump(_) => "  jump ",
            Terminator::Branch(..) => "  branch ",
            Terminator::Switch(_) => "  switch ",
        };
        if let Some(operand) = terminator.operand() {
            self.operand(operand)?;
            self.out += if terminator.edges().is_empty() { "" } else { ", " };
        }
        self.list(terminator.edges().iter().enumerate(), |this, (index, edge)| {
            if let (Terminator::Switch(switch), 1..) = (terminator, index) {
                write!(this.out, "{}: ", switch.cases[index - 1])?;
            }
            this.edge(cfg, edge)
        })
    }

    fn edge(&mut self, cfg: &Cfg, edge: &Edge) -> fmt::Result {
        write!(self.out, "b{}", cfg.rank(edge.target))?;
        if edge.arguments.is_empty() {
            return Ok(());
        }
        self.out += "(";
        self.list(&edge.arguments, |this, &argument| this.operand(argument))?;
        self.out.write_char(')')
    }
}

//! Lists a program in a notation close to LLVM's. Values and blocks go by their numbers in the bitcode, and
//! each instruction follows its offset.

use std::fmt::{self, Display, Formatter, from_fn};

use super::opcode::Opcode;
use super::program::{
    Body, Definition, Function, Instruction, Metadata, Operation, Program, Span, Ty, TypeId, ValueId,
};

/// Names are repeated at each use, so long ones are cut.
const MAX_NAME_BYTES: usize = 256;

const BINARY: &str = "add sub mul udiv div urem rem shl lshr ashr and or xor";
const CASTS: &str = "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast addrspacecast";
const FLOAT_PREDICATES: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
const INTEGER_PREDICATES: &str = "eq ne ugt uge ult ule sgt sge slt sle";
const ATOMICS: &str = "xchg add sub and nand or xor max min umax umin";

pub(super) struct Listing<'a>(pub &'a Program);

fn mnemonic(names: &'static str, index: u32) -> &'static str {
    names.split(' ').nth(index as usize).unwrap_or("unknown")
}

fn joined<T: Copy, D: Display>(items: &[T], show: impl Fn(T) -> D) -> impl Display {
    from_fn(move |out| {
        for (index, &item) in items.iter().enumerate() {
            let separator = if index > 0 { ", " } else { "" };
            write!(out, "{separator}{}", show(item))?;
        }
        Ok(())
    })
}

impl Display for Listing<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let program = self.0;
        for (id, &ty) in program.types.iter().enumerate() {
            if let Ty::Struct { members, .. } = ty {
                writeln!(
                    out,
                    "{} = type {{ {} }}",
                    self.ty(id as u32),
                    joined(program.list(members), |member| self.ty(member))
                )?;
            }
        }
        for id in 0..program.values.len() as u32 {
            self.definition(out, None, id)?;
        }
        for function in &program.functions {
            self.function(out, function)?;
        }
        writeln!(out)?;
        for &(name, nodes) in &program.named_metadata {
            writeln!(out, "!{} = !{{{}}}", self.name(name), joined(program.list(nodes), |id| format!("!{id}")))?;
        }
        for (id, metadata) in program.metadata.iter().enumerate() {
            if let Metadata::Node(items) = metadata {
                writeln!(out, "!{id} = !{{{}}}", joined(program.list(*items), |item| self.metadata(item)))?;
            }
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn name(&self, name: Span) -> impl Display {
        let text = self.0.text(name);
        text[..text.len().min(MAX_NAME_BYTES)].escape_ascii()
    }

    fn ty(&self, id: TypeId) -> impl Display {
        from_fn(move |out| self.write_type(out, id, true))
    }

    /// Only pointers can form cycles, so just one of them is followed.
    fn write_type(&self, out: &mut Formatter, id: TypeId, follows_pointer: bool) -> fmt::Result {
        let inner = |id, follows| from_fn(move |out| self.write_type(out, id, follows));
        match self.0.types.get(id as usize) {
            Some(Ty::Void) => write!(out, "void"),
            Some(Ty::Int(bits)) => write!(out, "i{bits}"),
            Some(Ty::Float(bits)) => write!(out, "f{bits}"),
            Some(&Ty::Pointer { pointee, space: 0 }) if follows_pointer => write!(out, "{}*", inner(pointee, false)),
            Some(&Ty::Pointer { pointee, space }) if follows_pointer => {
                write!(out, "{} addrspace({space})*", inner(pointee, false))
            }
            Some(&Ty::Array { element, count }) => write!(out, "[{count} x {}]", inner(element, follows_pointer)),
            Some(&Ty::Vector { element, count }) => write!(out, "<{count} x {}>", inner(element, follows_pointer)),
            Some(&Ty::Struct { name, .. }) if !name.range().is_empty() => write!(out, "%{}", self.name(name)),
            _ => write!(out, "%type.{id}"),
        }
    }

    fn scalar(&self, ty: TypeId, bits: u64) -> impl Display {
        from_fn(move |out| match self.0.types.get(ty as usize) {
            Some(Ty::Int(1)) => write!(out, "{}", bits != 0),
            Some(Ty::Float(32)) => write!(out, "{:?}", f32::from_bits(bits as u32)),
            Some(Ty::Float(64)) => write!(out, "{:?}", f64::from_bits(bits)),
            Some(Ty::Float(_)) => write!(out, "{:?}h", relume_ir::eval::float_from_bits(bits & 0xffff, 16)),
            _ => write!(out, "{}", bits as i64),
        })
    }

    fn value(&self, body: Option<&Body>, id: ValueId) -> impl Display {
        from_fn(move |out| match self.0.value(body, id).map(|data| (data.ty, data.definition)) {
            Ok((_, Definition::Undef)) => write!(out, "undef"),
            Ok((ty, Definition::Zero)) => self.scalar(ty, 0).fmt(out),
            Ok((ty, Definition::Scalar(bits))) => self.scalar(ty, bits).fmt(out),
            Ok((_, Definition::Variable { name, .. })) => write!(out, "@{}", self.name(name)),
            Ok((_, Definition::Function(index))) => {
                write!(out, "@{}", self.name(self.0.functions[index as usize].name))
            }
            _ => write!(out, "%{id}"),
        })
    }

    fn metadata(&self, item: u32) -> impl Display {
        from_fn(move |out| match item.checked_sub(1).map(|id| (id, self.0.metadata.get(id as usize))) {
            None => write!(out, "null"),
            Some((_, Some(&Metadata::Text(text)))) => write!(out, "\"{}\"", self.name(text)),
            Some((_, Some(&Metadata::Value(value)))) => self.value(None, value).fmt(out),
            Some((id, _)) => write!(out, "!{id}"),
        })
    }

    /// The line for a variable, or for a constant that is too long to repeat.
    fn definition(&self, out: &mut Formatter, body: Option<&Body>, id: ValueId) -> fmt::Result {
        let Ok(data) = self.0.value(body, id) else { return Ok(()) };
        let name = self.value(body, id);
        let ty = self.ty(data.ty);
        let indent = if body.is_some() { "  " } else { "" };
        let values = |span| joined(self.0.list(span), |id| self.value(body, id));
        match data.definition {
            Definition::Variable { pointee, space, initializer, .. } => {
                let initializer = joined(initializer.as_slice(), |id| self.value(None, id));
                writeln!(out, "{name} = addrspace({space}) global {} {initializer}", self.ty(pointee))
            }
            Definition::Aggregate(parts) => writeln!(out, "{indent}{name} = constant {ty} {{ {} }}", values(parts)),
            Definition::Data(numbers) => {
                let element = match self.0.types.get(data.ty as usize) {
                    Some(&(Ty::Array { element, .. } | Ty::Vector { element, .. })) => element,
                    _ => data.ty,
                };
                let numbers = joined(&self.0.numbers[numbers.range()], |bits| self.scalar(element, bits));
                writeln!(out, "{indent}{name} = constant {ty} [{numbers}]")
            }
            Definition::Cast(value) => {
                writeln!(out, "{indent}{name} = constant cast {} to {ty}", self.value(body, value))
            }
            Definition::ElementPointer(operands) => {
                writeln!(out, "{indent}{name} = constant getelementptr {}", values(operands))
            }
            Definition::Unknown(code) => writeln!(out, "{indent}{name} = constant {ty} with code {code}"),
            _ => Ok(()),
        }
    }

    fn function(&self, out: &mut Formatter, function: &Function) -> fmt::Result {
        let Some(body) = &function.body else { return Ok(()) };
        let first = self.0.values.len() as u32;
        let count = function.parameters.range().len();
        let ids: Vec<u32> = (first..).take(count).collect();
        let parameters = joined(&ids, |id| format!("{} %{id}", self.ty(body.values[(id - first) as usize].ty)));
        writeln!(out, "\ndefine {} @{}({parameters}) {{", self.ty(function.result), self.name(function.name))?;
        for id in (first..).take(body.values.len()) {
            self.definition(out, Some(body), id)?;
        }
        for (index, block) in body.blocks.iter().enumerate() {
            writeln!(out, "block{index}:")?;
            for instruction in &body.instructions[block.range()] {
                let result = joined(instruction.result.as_slice(), |id| format!("%{id} = "));
                write!(out, "{:06x}  {result}", instruction.offset)?;
                self.instruction(out, body, instruction)?;
                writeln!(out)?;
            }
        }
        writeln!(out, "}}")
    }

    fn instruction(&self, out: &mut Formatter, body: &Body, instruction: &Instruction) -> fmt::Result {
        let program = self.0;
        let ids = self.0.list(instruction.operands);
        let values = |ids| joined(ids, |id| self.value(Some(body), id));
        let blocks = |span| joined(program.list(span), |block| format!("block{block}"));
        let operands = values(ids);
        let path = |span| joined(program.list(span), |index| index);
        match instruction.operation {
            Operation::Binary(operator) if instruction.fast_math > 3 => {
                write!(out, "{} fast {operands}", mnemonic(BINARY, operator))
            }
            Operation::Binary(operator) => write!(out, "{} {operands}", mnemonic(BINARY, operator)),
            Operation::Cast(operator, ty) => write!(out, "{} {operands} to {}", mnemonic(CASTS, operator), self.ty(ty)),
            Operation::Compare(predicate @ ..32) => {
                write!(out, "fcmp {} {operands}", mnemonic(FLOAT_PREDICATES, predicate))
            }
            Operation::Compare(predicate) => {
                write!(out, "icmp {} {operands}", mnemonic(INTEGER_PREDICATES, predicate - 32))
            }
            Operation::Select => write!(out, "select {} if {}", values(&ids[..2]), values(&ids[2..])),
            Operation::ExtractElement => write!(out, "extractelement {operands}"),
            Operation::InsertElement => write!(out, "insertelement {operands}"),
            Operation::Shuffle => write!(out, "shufflevector {operands}"),
            Operation::ExtractValue(indices) => write!(out, "extractvalue {operands}, {}", path(indices)),
            Operation::InsertValue(indices) => write!(out, "insertvalue {operands}, {}", path(indices)),
            Operation::Phi(ty, sources) => write!(out, "phi {} {operands} from {}", self.ty(ty), blocks(sources)),
            Operation::Alloca(ty) => write!(out, "alloca {}", self.ty(ty)),
            Operation::Load(ty) => write!(out, "load {}, {operands}", self.ty(ty)),
            Operation::Store => write!(out, "store {} at {}", values(&ids[1..]), values(&ids[..1])),
            Operation::ElementPointer(ty) => write!(out, "getelementptr {}, {operands}", self.ty(ty)),
            Operation::Atomic(operator) => write!(out, "atomicrmw {} {operands}", mnemonic(ATOMICS, operator)),
            Operation::CompareExchange => write!(out, "cmpxchg {operands}"),
            Operation::Return if ids.is_empty() => write!(out, "ret"),
            Operation::Return => write!(out, "ret {operands}"),
            Operation::Unreachable => write!(out, "unreachable"),
            Operation::Branch(targets) if ids.is_empty() => write!(out, "br {}", blocks(targets)),
            Operation::Branch(targets) => write!(out, "br {operands}, {}", blocks(targets)),
            Operation::Switch(targets) => write!(out, "switch {operands} to {}", blocks(targets)),
            Operation::Call(callee) => {
                let callee = &program.functions[callee as usize];
                write!(out, "call {} @{}({operands})", self.ty(callee.result), self.name(callee.name))?;
                if program.text(callee.name).starts_with(b"dx.op.")
                    && let Some(&number) = ids.first()
                    && let Some(opcode) = program.literal(Some(body), number).and_then(Opcode::from_number)
                {
                    write!(out, "  ; {opcode:?}{}", if instruction.fast_math == 0 { ", precise" } else { "" })?;
                }
                Ok(())
            }
        }
    }
}

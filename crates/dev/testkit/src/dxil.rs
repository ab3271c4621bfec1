//! Writes DXIL as bare bitcode, without abbreviations.
#![allow(missing_docs, reason = "the items have the names that LLVM and DXIL give them")]

mod operations;
mod shaders;

pub use self::operations::Operation::{self, *};
pub use self::shaders::*;
pub use crate::{dxil_node as node, dxil_op as op};

/// `op!(program, opcode, result type; arguments)` calls an operation.
#[macro_export]
macro_rules! dxil_op {
    ($program:ident, $opcode:expr, $result:expr $(; $($argument:expr),*)?) => {{
        let arguments = [$program.value($opcode as u32) $($(, $program.value($argument))*)?];
        $program.call_operation($result, &arguments)
    }};
}

/// `node![items]` is a metadata node. `()` is null.
#[macro_export]
macro_rules! dxil_node {
    ($($item:expr),*) => { $crate::dxil::Node::List(vec![$($crate::dxil::Node::from($item)),*]) };
}

pub type Type = u64;
pub const VOID: Type = 0;
pub const BOOL: Type = 1;
pub const BYTE: Type = 2;
pub const WORD: Type = 3;
pub const FLOAT: Type = 4;
pub const HANDLE: Type = 6;
/// Four words and a status, which also serves for other results of words.
pub const WORDS: Type = 7;
pub const FLOATS: Type = 8;
pub const HALF: Type = 9;

pub const ADD: u64 = 0;
pub const MUL: u64 = 2;
pub const UDIV: u64 = 3;
pub const DIV: u64 = 4;
pub const UREM: u64 = 5;
pub const REM: u64 = 6;
pub const SHL: u64 = 7;
pub const AND: u64 = 10;
pub const XOR: u64 = 12;

pub const FPTOUI: u64 = 3;
pub const FPTOSI: u64 = 4;
pub const UITOFP: u64 = 5;
pub const FPTRUNC: u64 = 7;
pub const FPEXT: u64 = 8;
pub const BITCAST: u64 = 11;

pub const NO_WORD: Constant = Constant(WORD, None);
pub const NO_FLOAT: Constant = Constant(FLOAT, None);

#[derive(Clone, Copy)]
pub struct Value {
    index: u64,
    is_local: bool,
    ty: Type,
}

/// A scalar, which is undefined if it has no bits.
#[derive(Clone, Copy)]
pub struct Constant(Type, Option<u64>);

pub enum Operand {
    Value(Value),
    Constant(Constant),
}

#[derive(Clone)]
pub enum Node {
    Null,
    Text(&'static str),
    Number(u32),
    Value(Value),
    List(Vec<Node>),
}

macro_rules! conversions {
    ($($target:ident: $name:pat, $source:ty => $converted:expr;)*) => {
        $(impl From<$source> for $target {
            fn from($name: $source) -> Self {
                $converted
            }
        })*
    };
}

conversions! {
    Operand: value, Value => Operand::Value(value);
    Operand: constant, Constant => Operand::Constant(constant);
    Operand: word, u32 => Constant(WORD, Some(word.into())).into();
    Operand: word, i32 => (word as u32).into();
    Operand: byte, u8 => Constant(BYTE, Some(byte.into())).into();
    Operand: truth, bool => Constant(BOOL, Some(truth.into())).into();
    Operand: number, f32 => Constant(FLOAT, Some(number.to_bits().into())).into();
    Operand: number, f64 => (number as f32).into();
    Node: (), () => Node::Null;
    Node: text, &'static str => Node::Text(text);
    Node: number, u32 => Node::Number(number);
    Node: number, i32 => Node::Number(number as u32);
    Node: value, Value => Node::Value(value);
}

/// An operand of an instruction's record.
#[derive(Clone, Copy)]
pub enum Field {
    Literal(u64),
    Relative(Value),
    Absolute(Value),
    /// The relative value in a phi.
    Signed(Value),
}

use self::Field::{Absolute, Literal, Relative};

type Record = (u64, Vec<u64>);

enum Global {
    Record(Record),
    Constant(Type, Record),
}

#[derive(Default)]
struct Body {
    value_count: u64,
    /// Each with the number of values before it.
    instructions: Vec<(u64, u64, Vec<Field>)>,
    /// The calls of `llvm.dbg.value`: the position of each, its subject, and the id of its variable.
    markers: Vec<(usize, Value, u64)>,
}

#[derive(Default)]
pub struct Program {
    types: Vec<Record>,
    globals: Vec<Global>,
    symbols: Vec<Record>,
    metadata: Vec<Record>,
    bodies: Vec<Body>,
}

impl Program {
    pub fn new() -> Self {
        let mut program = Self {
            types: vec![(2, vec![]), (7, vec![1]), (7, vec![8]), (7, vec![32]), (3, vec![])],
            ..Self::default()
        };
        let pointer = program.pointer(BYTE, 0);
        program.structure(&[pointer]);
        program.structure(&[WORD; 5]);
        program.structure(&[FLOAT, FLOAT, FLOAT, FLOAT, WORD]);
        program.add_type(10, vec![]);
        program
    }

    fn add_type(&mut self, code: u64, operands: Vec<u64>) -> Type {
        self.types.push((code, operands));
        self.types.len() as Type - 1
    }

    pub fn pointer(&mut self, pointee: Type, space: u64) -> Type {
        self.add_type(8, vec![pointee, space])
    }

    pub fn structure(&mut self, members: &[Type]) -> Type {
        self.add_type(18, [&[0], members].concat())
    }

    pub fn array(&mut self, element: Type, count: u64) -> Type {
        self.add_type(11, vec![count, element])
    }

    fn add_global(&mut self, ty: Type, global: Global) -> Value {
        self.globals.push(global);
        Value { index: self.globals.len() as u64 - 1, is_local: false, ty }
    }

    pub fn value(&mut self, operand: impl Into<Operand>) -> Value {
        let (ty, record) = match operand.into() {
            Operand::Value(value) => return value,
            Operand::Constant(Constant(ty, None)) => (ty, (3, vec![])),
            Operand::Constant(Constant(FLOAT, Some(bits))) => (FLOAT, (6, vec![bits])),
            Operand::Constant(Constant(ty, Some(bits))) => (ty, (4, vec![bits << 1])),
        };
        self.add_global(ty, Global::Constant(ty, record))
    }

    /// A constant struct of words.
    pub fn words(&mut self, words: &[u32]) -> Value {
        let ty = self.structure(&vec![WORD; words.len()]);
        let members = words.iter().map(|&word| self.value(word).index).collect();
        self.add_global(ty, Global::Constant(ty, (7, members)))
    }

    pub fn variable(&mut self, pointee: Type, space: u64) -> Value {
        let ty = self.pointer(pointee, space);
        self.add_global(ty, Global::Record((7, vec![pointee, space << 2 | 2, 0, 0, 0, 0])))
    }

    fn declare(&mut self, name: &str, result: Type, parameters: &[Type], has_body: bool) -> Value {
        let ty = self.add_type(21, [&[0, result], parameters].concat());
        let function = self.add_global(ty, Global::Record((8, vec![ty, 0, (!has_body).into(), 0, 0, 0, 0, 0])));
        self.symbols.push((1, std::iter::once(function.index).chain(name.bytes().map(u64::from)).collect()));
        function
    }

    /// Starts a function without a result, and gives it and its parameters.
    pub fn function<const N: usize>(&mut self, parameters: [Type; N]) -> (Value, [Value; N]) {
        self.bodies.push(Body { value_count: N as u64, ..Body::default() });
        let function = self.declare("function", VOID, &parameters, true);
        (function, std::array::from_fn(|index| Value { index: index as u64, is_local: true, ty: parameters[index] }))
    }

    pub fn instruction(&mut self, code: u64, ty: Type, fields: Vec<Field>) -> Value {
        let body = self.bodies.last_mut().unwrap();
        body.instructions.push((body.value_count, code, fields));
        let result = Value { index: body.value_count, is_local: true, ty };
        body.value_count += u64::from(ty != VOID);
        result
    }

    pub fn call(&mut self, function: Value, result: Type, arguments: &[Value]) -> Value {
        let head = [Literal(0), Literal(1 << 15), Literal(function.ty), Relative(function)];
        self.instruction(34, result, head.into_iter().chain(arguments.iter().copied().map(Relative)).collect())
    }

    pub fn call_operation(&mut self, result: Type, arguments: &[Value]) -> Value {
        let parameters: Vec<Type> = arguments.iter().map(|argument| argument.ty).collect();
        let function = self.declare(&format!("dx.op.test{}", self.globals.len()), result, &parameters, false);
        self.call(function, result, arguments)
    }

    pub fn binary(&mut self, operator: u64, a: impl Into<Operand>, b: impl Into<Operand>) -> Value {
        let a = self.value(a);
        let b = self.value(b);
        self.instruction(2, a.ty, vec![Relative(a), Relative(b), Literal(operator)])
    }

    pub fn cast(&mut self, operator: u64, value: Value, ty: Type) -> Value {
        self.instruction(3, ty, vec![Relative(value), Literal(ty), Literal(operator)])
    }

    pub fn float_of(&mut self, word: Value) -> Value {
        self.cast(UITOFP, word, FLOAT)
    }

    pub fn equals(&mut self, a: Value, b: u32) -> Value {
        let b = self.value(b);
        self.instruction(28, BOOL, vec![Relative(a), Relative(b), Literal(32)])
    }

    pub fn select(&mut self, condition: Value, if_true: impl Into<Operand>, if_false: impl Into<Operand>) -> Value {
        let if_true = self.value(if_true);
        let if_false = self.value(if_false);
        self.instruction(29, if_true.ty, vec![Relative(if_true), Relative(if_false), Relative(condition)])
    }

    pub fn field(&mut self, result: Value, index: u64) -> Value {
        let ty = self.types[result.ty as usize].1[1 + index as usize];
        self.instruction(26, ty, vec![Relative(result), Literal(index)])
    }

    pub fn allocate(&mut self, pointee: Type) -> Value {
        let ty = self.pointer(pointee, 0);
        let one = self.value(1);
        self.instruction(19, ty, vec![Literal(pointee), Literal(WORD), Absolute(one), Literal(64)])
    }

    /// A pointer to a part, which has the type `part`.
    pub fn part(&mut self, pointer: Value, index: impl Into<Operand>, part: Type) -> Value {
        let [pointee, space] = self.types[pointer.ty as usize].1[..] else { panic!("not a pointer") };
        let ty = self.pointer(part, space);
        let zero = self.value(0);
        let index = self.value(index);
        self.instruction(43, ty, vec![Literal(1), Literal(pointee), Relative(pointer), Relative(zero), Relative(index)])
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        let ty = self.types[pointer.ty as usize].1[0];
        self.instruction(20, ty, vec![Relative(pointer), Literal(ty), Literal(0), Literal(0)])
    }

    pub fn store(&mut self, pointer: Value, value: impl Into<Operand>) {
        let value = self.value(value);
        self.instruction(44, VOID, vec![Relative(pointer), Relative(value), Literal(0), Literal(0)]);
    }

    pub fn jump(&mut self, block: u64) {
        self.instruction(11, VOID, vec![Literal(block)]);
    }

    pub fn branch(&mut self, condition: Value, if_true: u64, if_false: u64) {
        self.instruction(11, VOID, vec![Literal(if_true), Literal(if_false), Relative(condition)]);
    }

    pub fn phi(&mut self, incoming: [(Value, u64); 2]) -> Value {
        let ty = incoming[0].0.ty;
        let pairs = incoming.into_iter().flat_map(|(value, block)| [Field::Signed(value), Literal(block)]);
        self.instruction(16, ty, std::iter::once(Literal(ty)).chain(pairs).collect())
    }

    pub fn ret(&mut self) {
        self.instruction(10, VOID, vec![]);
    }

    /// Gives the last instruction a line in a file, and its result a name.
    pub fn describe(&mut self, result: Value, name: &'static str, file: &'static str, line: u64) {
        let [name, file] = [name, file].map(|text| self.add_node(&Node::Text(text)));
        let first = self.metadata.len() as u64 + 1;
        let [file_node, scope, variable] = [first, first + 1, first + 2];
        self.metadata.extend([
            (16, vec![0, file, 0]),
            (21, vec![0, 0, 0, 0, file_node]),
            (28, vec![0, 0, scope, name]),
        ]);
        self.instruction(35, VOID, [line, 1, scope, 0].map(Literal).into());

        let marker = self.declare("llvm.dbg.value", VOID, &[], false);
        self.call(marker, VOID, &[]);
        let body = self.bodies.last_mut().unwrap();
        body.markers.push((body.instructions.len() - 1, result, variable - 1));
    }

    /// Gives the id plus one.
    fn add_node(&mut self, node: &Node) -> u64 {
        let record = match node {
            Node::Null => return 0,
            Node::Text(text) => (1, text.bytes().map(u64::from).collect()),
            Node::Number(number) => (2, vec![WORD, self.value(*number).index]),
            Node::Value(value) => (2, vec![value.ty, value.index]),
            Node::List(items) => (3, items.iter().map(|item| self.add_node(item)).collect()),
        };
        self.metadata.push(record);
        self.metadata.len() as u64
    }

    /// The bitcode of model 6.6. Each entry is {function, name, signatures, resources, properties}.
    pub fn finish(mut self, model: &'static str, entries: &[Node]) -> Vec<u8> {
        let model = vec![self.add_node(&node![model, 6, 6]) - 1];
        let entries = entries.iter().map(|entry| self.add_node(entry) - 1).collect();
        let first_value = self.globals.len() as u64;
        for body in &mut self.bodies {
            body.complete_markers(first_value, self.metadata.len() as u64);
        }
        for (name, nodes) in [("dx.shaderModel", model), ("dx.entryPoints", entries)] {
            self.metadata.extend([(4, name.bytes().map(u64::from).collect()), (10, nodes)]);
        }
        let mut out = Bits::default();
        out.fixed(0xdec0_4342, 32);
        out.block(8, |out| {
            out.record(&(1, vec![1]));
            out.records(17, &self.types);
            for global in &self.globals {
                match global {
                    Global::Record(record) => out.record(record),
                    Global::Constant(ty, record) => out.records(11, &[(1, vec![*ty]), record.clone()]),
                }
            }
            out.records(15, &self.metadata);
            out.records(14, &self.symbols);
            for body in &self.bodies {
                out.block(12, |out| {
                    if !body.markers.is_empty() {
                        let subject =
                            |(_, value, _): &(usize, Value, u64)| (2, vec![value.ty, first_value + value.index]);
                        out.records(15, &Vec::from_iter(body.markers.iter().map(subject)));
                    }
                    body.records(first_value).iter().for_each(|record| out.record(record));
                });
            }
        });
        out.0.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect()
    }
}

impl Body {
    /// The arguments of a marker are ids of metadata, which count back from the next value as other operands do.
    fn complete_markers(&mut self, first_value: u64, first_metadata: u64) {
        for (subject, &(position, _, variable)) in (first_metadata..).zip(&self.markers) {
            let (before, _, fields) = &mut self.instructions[position];
            let relative = |id: u64| Literal(((first_value + *before) as u32).wrapping_sub(id as u32).into());
            fields.extend([subject, 0, variable, 0].map(relative));
        }
    }

    fn records(&self, first: u64) -> Vec<Record> {
        let id = |value: Value| value.index + if value.is_local { first } else { 0 };
        let record = |(before, code, fields): &(u64, u64, Vec<Field>)| {
            let operand = |field: &Field| match *field {
                Literal(number) => number,
                Absolute(value) => id(value),
                Relative(value) => first + before - id(value),
                Field::Signed(value) => (first + before - id(value)) << 1,
            };
            (*code, fields.iter().map(operand).collect())
        };
        self.instructions.iter().map(record).collect()
    }
}

/// A bitstream in which every abbreviation id has two bits.
#[derive(Default)]
struct Bits(Vec<bool>);

impl Bits {
    fn fixed(&mut self, number: u64, width: u32) {
        self.0.extend((0..width).map(|bit| number >> bit & 1 == 1));
    }

    fn variable(&mut self, mut number: u64, width: u32) {
        loop {
            self.fixed(number, width - 1);
            number >>= width - 1;
            self.0.push(number != 0);
            if number == 0 {
                break;
            }
        }
    }

    fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(32), false);
    }

    fn record(&mut self, (code, operands): &Record) {
        self.fixed(3, 2);
        self.variable(*code, 6);
        self.variable(operands.len() as u64, 6);
        for &operand in operands {
            self.variable(operand, 6);
        }
    }

    fn block(&mut self, id: u64, write: impl FnOnce(&mut Bits)) {
        let mut inner = Bits::default();
        write(&mut inner);
        inner.fixed(0, 2);
        inner.align();
        self.fixed(1, 2);
        self.variable(id, 8);
        self.variable(2, 4);
        self.align();
        self.fixed(inner.0.len() as u64 / 32, 32);
        self.0.extend(inner.0);
    }

    fn records(&mut self, id: u64, records: &[Record]) {
        self.block(id, |out| records.iter().for_each(|record| out.record(record)));
    }
}

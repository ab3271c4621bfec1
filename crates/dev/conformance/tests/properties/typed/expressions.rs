//! Values of a wanted type. Every operation is one whose result SPIR-V defines to the last bit.

use super::kinds::{Family, Kind};
use super::module::{Generator, INPUT_WORDS};

/// Floats are clamped to this, so that no product of two overflows a half.
const FLOAT_BOUND: f64 = 200.0;

impl Generator {
    /// Adds an instruction, and gives its id.
    pub fn emit(&mut self, op: &str, ty: impl std::fmt::Display, operands: &str) -> String {
        let id = self.fresh_id();
        self.body += &format!("{id} = Op{op} {ty} {operands}\n");
        id
    }

    fn extended(&mut self, name: &str, kind: Kind, operands: &str) -> String {
        self.emit("ExtInst", kind, &format!("%glsl {name} {operands}"))
    }

    pub fn word_pointer(&mut self, index: u32) -> String {
        let indices = [self.word(0), self.word(index)].join(" ");
        self.emit("AccessChain", "%to_word", &format!("%words {indices}"))
    }

    pub fn value(&mut self, kind: Kind, depth: u32) -> String {
        let value = match (depth.checked_sub(1), kind.family) {
            (None, _) => return self.leaf(kind),
            (Some(depth), _) if self.rng.u8(..4) == 0 => self.moved(kind, &mut |this, part| this.value(part, depth)),
            (Some(depth), Family::Bool) => self.condition(kind, depth),
            (Some(depth), Family::Float) => self.float(kind, depth),
            (Some(depth), _) => self.integer(kind, depth),
        };
        self.known.push((kind, value.clone()));
        value
    }

    fn two_values(&mut self, kind: Kind, depth: u32) -> String {
        [self.value(kind, depth), self.value(kind, depth)].join(" ")
    }

    fn leaf(&mut self, kind: Kind) -> String {
        let known: Vec<_> = self.known.iter().filter(|(other, _)| *other == kind).cloned().collect();
        match self.rng.u8(..6) {
            0 | 1 if !known.is_empty() => self.rng.choice(known).unwrap().1,
            2 => self.specialized_value(kind),
            3 => {
                let bits = self.ordinary_bits(kind);
                self.constant(kind, bits)
            }
            _ => self.input(kind),
        }
    }

    /// A value that no compiler can know.
    fn input(&mut self, kind: Kind) -> String {
        let words = Kind::WORD.with_lanes(kind.lanes);
        let mut parts = Vec::new();
        for _ in 0..kind.lanes {
            let index = self.rng.u32(..INPUT_WORDS);
            let pointer = self.word_pointer(index);
            parts.push(self.emit("Load", Kind::WORD, &pointer));
        }
        let loaded =
            if kind.lanes == 1 { parts.remove(0) } else { self.emit("CompositeConstruct", words, &parts.join(" ")) };
        match kind.family {
            Family::Bool => {
                let threshold = self.constant(words, 8);
                self.emit("ULessThan", kind, &format!("{loaded} {threshold}"))
            }
            Family::Float => self.float_from(kind, words, &loaded),
            _ => self.resize(kind, words, &loaded),
        }
    }

    /// An integer as another type with as many components.
    pub fn resize(&mut self, to: Kind, from: Kind, value: &str) -> String {
        if to == from {
            return self.emit("CopyObject", to, value);
        }
        if to.bits == from.bits {
            return self.emit("Bitcast", to, value);
        }
        let extends_with_zeros = to.family == Family::Unsigned && self.rng.bool();
        self.emit(if extends_with_zeros { "UConvert" } else { "SConvert" }, to, value)
    }

    /// Converts the low bits of an integer, which every float holds exactly.
    fn float_from(&mut self, kind: Kind, from: Kind, value: &str) -> String {
        let mask = self.constant(from, 0x7f);
        let small = self.emit("BitwiseAnd", from, &format!("{value} {mask}"));
        if self.rng.bool() {
            return self.emit("ConvertUToF", kind, &small);
        }
        let middle = self.constant(from, 0x40);
        let signed = self.emit("ISub", from, &format!("{small} {middle}"));
        self.emit("ConvertSToF", kind, &signed)
    }

    /// A value that is only chosen or rearranged from what `part` gives.
    fn moved(&mut self, kind: Kind, part: &mut dyn FnMut(&mut Self, Kind) -> String) -> String {
        let other = kind.with_lanes(self.rng.u32(2..=4));
        let (op, operands) = match self.rng.u8(..4) {
            0 => {
                let lanes = if self.rng.bool() { 1 } else { kind.lanes };
                let condition = self.value(Kind::BOOL.with_lanes(lanes), 1);
                ("Select", vec![condition, part(self, kind), part(self, kind)])
            }
            1 if kind.lanes == 1 => ("VectorExtractDynamic", vec![part(self, other), self.index_below(other.lanes)]),
            _ if kind.lanes == 1 => {
                ("CompositeExtract", vec![part(self, other), self.rng.u32(..other.lanes).to_string()])
            }
            1 => ("CompositeConstruct", vec![part(self, kind.scalar()), part(self, kind.with_lanes(kind.lanes - 1))]),
            2 => {
                ("VectorInsertDynamic", vec![part(self, kind), part(self, kind.scalar()), self.index_below(kind.lanes)])
            }
            _ => {
                let mut operands = vec![part(self, other), part(self, kind)];
                operands.extend((0..kind.lanes).map(|_| self.rng.u32(..other.lanes + kind.lanes).to_string()));
                ("VectorShuffle", operands)
            }
        };
        self.emit(op, kind, &operands.join(" "))
    }

    pub fn index_below(&mut self, count: u32) -> String {
        let operands = [self.leaf(Kind::WORD), self.word(count)].join(" ");
        self.emit("UMod", Kind::WORD, &operands)
    }

    /// A float that may be special, and that no arithmetic touches.
    fn special(&mut self, kind: Kind) -> String {
        if self.rng.u8(..3) == 0 {
            return self.leaf(kind);
        }
        let bits = kind.special_float(&mut self.rng);
        self.constant(kind, bits)
    }

    fn condition(&mut self, kind: Kind, depth: u32) -> String {
        let integer = Kind::random_integer(&mut self.rng, kind.lanes);
        let float = Kind::random_float(&mut self.rng, kind.lanes);
        let order = self.pick(&["LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"]);
        let (op, operands) = match self.rng.u8(..9) {
            0 => (self.pick(&["IEqual", "INotEqual"]).to_owned(), self.mixed_signs(integer, depth)),
            1 | 2 => ([self.pick(&["U", "S"]), order].concat(), self.mixed_signs(integer, depth)),
            3 | 4 => {
                let relation = self.pick(&[order, order, "Equal", "NotEqual"]);
                let unordered = self.constant(float, float.float_bits(f64::NAN));
                let left = if self.rng.u8(..4) == 0 { unordered } else { self.value(float, depth) };
                ([self.pick(&["FOrd", "FUnord"]), relation].concat(), format!("{left} {}", self.value(float, depth)))
            }
            5 if kind.lanes == 1 => (self.pick(&["Any", "All"]).to_owned(), self.value(kind.with_lanes(3), depth)),
            6 => ("LogicalNot".to_owned(), self.value(kind, depth)),
            7 => (self.pick(&["IsNan", "IsInf"]).to_owned(), self.moved(float, &mut Self::special)),
            _ => {
                let op = self.pick(&["LogicalAnd", "LogicalOr", "LogicalEqual", "LogicalNotEqual"]);
                (op.to_owned(), self.two_values(kind, depth))
            }
        };
        self.emit(&op, kind, &operands)
    }

    /// Two integers of one width, each with either sign.
    fn mixed_signs(&mut self, kind: Kind, depth: u32) -> String {
        let left = kind.with_random_sign(&mut self.rng);
        let right = kind.with_random_sign(&mut self.rng);
        [self.value(left, depth), self.value(right, depth)].join(" ")
    }

    fn float(&mut self, kind: Kind, depth: u32) -> String {
        match self.rng.u8(..8) {
            0 => {
                let from = Kind::random_integer(&mut self.rng, kind.lanes);
                let value = self.value(from, depth);
                self.float_from(kind, from, &value)
            }
            1 if kind.bits > 16 => {
                let narrow = self.value(Kind { bits: kind.bits / 2, ..kind }, depth);
                self.emit("FConvert", kind, &narrow)
            }
            2 => {
                let name = self.pick(&["FAbs", "Floor", "Ceil", "Trunc", "RoundEven"]);
                let value = self.value(kind, depth);
                self.extended(name, kind, &value)
            }
            3 => {
                let value = self.value(kind, depth);
                self.emit("FNegate", kind, &value)
            }
            _ => {
                let op = self.pick(&["FAdd", "FSub", "FMul"]);
                let operands = self.two_values(kind, depth);
                let result = self.emit(op, kind, &operands);
                self.decorations += &format!("OpDecorate {result} NoContraction\n");
                let bounds = [-FLOAT_BOUND, FLOAT_BOUND].map(|bound| self.constant(kind, kind.float_bits(bound)));
                let name = self.pick(&["FClamp", "NClamp"]);
                self.extended(name, kind, &format!("{result} {}", bounds.join(" ")))
            }
        }
    }

    fn integer(&mut self, kind: Kind, depth: u32) -> String {
        match self.rng.u8(..14) {
            0 => self.shift(kind, depth),
            1 => self.division(kind, depth),
            2 => {
                let from = Kind::random_integer(&mut self.rng, kind.lanes);
                let value = self.value(from, depth);
                self.resize(kind, from, &value)
            }
            3 => self.integer_from_float(kind, depth),
            4 => self.regrouped(kind, depth),
            5 if kind.bits > 8 => {
                let float = self.moved(kind.with_family(Family::Float), &mut Self::special);
                self.emit("Bitcast", kind, &float)
            }
            6 => {
                let name = self.pick(&["UMin", "UMax", "SMin", "SMax"]);
                let operands = self.two_values(kind, depth);
                self.extended(name, kind, &operands)
            }
            7 => {
                let op = self.pick(&["Not", "SNegate"]);
                let value = self.value(kind, depth);
                self.emit(op, kind, &value)
            }
            8 if kind.bits == 32 => self.bit_operation(kind, depth),
            9 => self.half_of_pair(kind, depth),
            _ => {
                let op = self.pick(&["IAdd", "ISub", "IMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]);
                let operands = self.mixed_signs(kind, depth);
                self.emit(op, kind, &operands)
            }
        }
    }

    fn masked(&mut self, kind: Kind, depth: u32, mask: u64) -> String {
        let operands = [self.value(kind, depth), self.constant(kind, mask)].join(" ");
        self.emit("BitwiseAnd", kind, &operands)
    }

    fn shift(&mut self, kind: Kind, depth: u32) -> String {
        let op = self.pick(&["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"]);
        let count_kind = Kind::random_integer(&mut self.rng, kind.lanes);
        let fixed = self.rng.u64(..u64::from(kind.bits));
        let count = if self.rng.bool() {
            self.constant(count_kind, fixed)
        } else {
            self.masked(count_kind, 0, u64::from(kind.bits) - 1)
        };
        let value = self.value(kind, depth);
        self.emit(op, kind, &format!("{value} {count}"))
    }

    fn division(&mut self, kind: Kind, depth: u32) -> String {
        let operands = [self.masked(kind, 0, 0x3f), self.constant(kind, 2)].join(" ");
        let mut divisor = self.emit("BitwiseOr", kind, &operands);
        let mut op = self.pick(&["SDiv", "SRem", "SMod"]);
        if self.rng.bool() {
            divisor = self.emit("SNegate", kind, &divisor);
        }
        if kind.family == Family::Unsigned && self.rng.bool() {
            op = self.pick(&["UDiv", "UMod"]);
        }
        let dividend = self.value(kind, depth);
        self.emit(op, kind, &format!("{dividend} {divisor}"))
    }

    fn integer_from_float(&mut self, kind: Kind, depth: u32) -> String {
        let float = Kind::random_float(&mut self.rng, kind.lanes);
        let is_unsigned = kind.family == Family::Unsigned && self.rng.bool();
        let lowest = if is_unsigned { 1.0 } else { -100.0 };
        let value = self.value(float, depth);
        let bounds = [lowest, 100.0].map(|bound| self.constant(float, float.float_bits(bound)));
        let clamped = self.extended("FClamp", float, &format!("{value} {}", bounds.join(" ")));
        self.emit(if is_unsigned { "ConvertFToU" } else { "ConvertFToS" }, kind, &clamped)
    }

    /// A cast from another number of components.
    fn regrouped(&mut self, kind: Kind, depth: u32) -> String {
        let size = kind.bits * kind.lanes;
        let fits = |&bits: &u32| size.is_multiple_of(bits) && size / bits <= 4;
        let widths: Vec<u32> = [8, 16, 32, 64].into_iter().filter(fits).collect();
        let bits = self.rng.choice(widths).unwrap();
        let from = Kind { bits, lanes: size / bits, ..kind }.with_random_sign(&mut self.rng);
        let value = self.value(from, depth);
        self.emit(if from == kind { "CopyObject" } else { "Bitcast" }, kind, &value)
    }

    fn bit_operation(&mut self, kind: Kind, depth: u32) -> String {
        let value = self.value(kind, depth);
        let field = [self.masked(Kind::WORD, 0, 15), self.masked(Kind::WORD, 0, 15)].join(" ");
        match self.pick(&["BitCount", "BitReverse", "BitFieldInsert", "Extract", "Find"]) {
            "BitFieldInsert" => {
                let inserted = self.leaf(kind);
                self.emit("BitFieldInsert", kind, &format!("{value} {inserted} {field}"))
            }
            "Extract" => {
                let op = self.pick(&["BitFieldUExtract", "BitFieldSExtract"]);
                self.emit(op, kind, &format!("{value} {field}"))
            }
            "Find" => {
                let name = self.pick(&["FindILsb", "FindUMsb", "FindSMsb"]);
                self.extended(name, kind, &value)
            }
            op => self.emit(op, kind, &value),
        }
    }

    fn half_of_pair(&mut self, kind: Kind, depth: u32) -> String {
        let is_unsigned = kind.family == Family::Unsigned;
        let op = if is_unsigned { self.pick(&["IAddCarry", "ISubBorrow", "UMulExtended"]) } else { "SMulExtended" };
        let operands = self.two_values(kind, depth);
        let pair = self.emit(op, format!("{kind}_pair"), &operands);
        let half = u8::from(self.rng.u8(..4) > 0);
        self.emit("CompositeExtract", kind, &format!("{pair} {half}"))
    }
}

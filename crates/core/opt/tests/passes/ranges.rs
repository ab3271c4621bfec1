//! Seeded random loops of clamps, masks and comparisons compute the same once ranges have removed their checks.

use std::fmt::Write;

use fastrand::Rng;
use relume_ir::text;
use relume_opt::{Optimizer, Pass};

use crate::{PRELUDE, results};

const CONSTANTS: [u32; 14] = [0, 1, 2, 3, 4, 7, 8, 12, 15, 255, 0x7fff_ffff, 0x8000_0000, 0xffff_fffc, 0xffff_ffff];
const ARITHMETIC: [&str; 10] =
    ["IAdd", "ISub", "IMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "UMin", "UMax", "SMin", "SMax"];
const WITH_SMALL_CONSTANT: [&str; 5] =
    ["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic", "UDiv", "UMod"];
const COMPARISONS: [&str; 8] = [
    "IEqual",
    "INotEqual",
    "ULessThan",
    "ULessThanEqual",
    "UGreaterThan",
    "SLessThan",
    "SGreaterThan",
    "SGreaterThanEqual",
];
const FLOAT_ARITHMETIC: [&str; 5] = ["FAdd", "FSub", "FMul", "NMin", "NMax"];
const ROUNDINGS: [&str; 6] = ["Floor", "Ceil", "Trunc", "RoundEven", "FAbs", "Saturate"];

struct Generator {
    rng: Rng,
    text: String,
    /// The words that are defined here.
    words: Vec<String>,
    count: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn define(&mut self, ty: &str, instruction: &str) -> String {
        self.count += 1;
        writeln!(self.text, "%v{}: {ty} = {instruction}", self.count).unwrap();
        format!("%v{}", self.count)
    }

    fn recent_word(&mut self) -> String {
        let oldest = self.words.len().saturating_sub(4);
        self.words[self.rng.usize(oldest..self.words.len())].clone()
    }

    fn constant(&mut self) -> String {
        format!("u32({})", self.pick(&CONSTANTS))
    }

    fn operand(&mut self) -> String {
        if self.rng.u8(..3) == 0 { self.recent_word() } else { self.constant() }
    }

    fn comparison(&mut self, word: &str) -> String {
        let instruction = format!("{} {word}, {}", self.pick(&COMPARISONS), self.operand());
        self.define("bool", &instruction)
    }

    fn arithmetic(&mut self, word: &str) -> String {
        if self.rng.u8(..3) == 0 {
            return format!("{} {word}, u32({})", self.pick(&WITH_SMALL_CONSTANT), self.rng.u32(1..5));
        }
        format!("{} {word}, {}", self.pick(&ARITHMETIC), self.operand())
    }

    fn through_floats(&mut self, word: &str) -> String {
        let conversion = format!("{} {word}", self.pick(&["ConvertUToF", "ConvertSToF", "Bitcast"]));
        let number = self.define("f32", &conversion);
        let step = format!("{} {number}, f32({:?})", self.pick(&FLOAT_ARITHMETIC), self.pick(&[0.0, 0.5, -1.5, 3e9]));
        let number = self.define("f32", &step);
        let rounding = format!("{} {number}", self.pick(&ROUNDINGS));
        let number = self.define("f32", &rounding);
        format!("{} {number}", self.pick(&["ConvertFToUSat", "ConvertFToSSat"]))
    }

    /// Some instructions. Gives the last word.
    fn code(&mut self) -> String {
        for _ in 0..self.rng.u8(1..5) {
            let word = self.recent_word();
            let instruction = match self.rng.u8(..6) {
                0 => format!("Select {}, {}, {}", self.comparison(&word), self.recent_word(), self.operand()),
                1 => self.through_floats(&word),
                _ => self.arithmetic(&word),
            };
            let result = self.define("u32", &instruction);
            self.words.push(result);
        }
        self.words[self.words.len() - 1].clone()
    }

    /// A loop of at most six trips, with a random counter that is tested before and after its step.
    fn function(mut self) -> String {
        self.code();
        let initial = self.operand();
        writeln!(self.text, "jump top({initial}, u32(0), u32(0))\ntop(%i: u32, %trips: u32, %hash: u32):").unwrap();
        self.words.push("%i".to_owned());
        let enters = self.comparison("%i");
        writeln!(self.text, "loop done, latch\nbranch {enters}, body, done(%hash)\nbody:").unwrap();
        let result = self.code();
        let step = self.arithmetic("%i");
        let next = self.define("u32", &step);
        let repeats = self.comparison(&next);
        format!(
            "function @1 structured u32 2 {{\nstart(%a: u32, %b: u32):\n{}
             %scaled: u32 = IMul %hash, u32(31)
             %mixed: u32 = IAdd %scaled, {result}
             %more: u32 = IAdd %trips, u32(1)
             %has_fuel: bool = ULessThan %more, u32(6)
             %again: bool = LogicalAnd %has_fuel, {repeats}
             jump latch
             latch:
             branch %again, top({next}, %more, %mixed), done(%mixed)
             done(%last: u32):
             return %last\n}}\n",
            self.text
        )
    }
}

#[test]
fn removing_checks_keeps_every_result() {
    let mut changed = 0;
    for seed in 0..3000 {
        let words = vec!["%a".to_owned(), "%b".to_owned()];
        let source = Generator { rng: Rng::with_seed(seed), text: String::new(), words, count: 0 }.function();
        let mut module = text::parse(&format!("{source}{PRELUDE}")).unwrap();
        let expected = results(&module);
        let mut optimizer = Optimizer::default();
        let before = text::print(&module);
        optimizer.run(Pass::Bound, &mut module).unwrap();
        changed += usize::from(text::print(&module) != before);
        optimizer.run(Pass::Simplify, &mut module).unwrap();
        assert_eq!(results(&module), expected, "seed {seed}:\n{source}\n{}", text::print(&module));
    }
    assert!(changed > 1000, "{changed}");
}

//! Random structured programs keep their results through each pass.
//!
//! glslang compiles them, so they have the shapes of real input: calls with early returns, loops of every kind,
//! switches that fall through, arrays, structs and vectors in memory, and subgroup operations under divergence.

use fastrand::Rng;
use relume_ir::Module;
use relume_opt::{Optimizer, Settings};
use relume_spirv::{Reader, Typing};

use crate::runs::{self, LANES};

const WORDS_PER_LANE: u32 = 8;
const HELPERS: usize = 3;
const MAX_DEPTH: u32 = 3;
/// One program in this many also runs on lavapipe.
const LAVAPIPE_SAMPLE: u64 = 4;

const PREAMBLE: &str = "#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Aliased { uint aliased[]; };
struct Pair { uint first; uint rest[2]; };
uint base, kept = 7u;
shared uint cells[8];
";
const LOCALS: &str =
    "uint c = 1u, list[4] = uint[](a, 2u, b, 4u); uvec3 v = uvec3(a, b, 5u); Pair p = Pair(b, uint[](a, 3u));";
const DIGEST: &str = "a + 3u * b + 5u * c + list[0] + 7u * list[1] + list[2] + 9u * list[3] + v.x + 11u * v.y + v.z + p.first + p.rest[1]";

#[derive(Clone, Copy, Default)]
struct Scope {
    depth: u32,
    /// The helpers with a number below this may be called.
    callable: usize,
    can_break: bool,
    can_continue: bool,
    /// Whether lanes may or may not have met again, as after a case that others fall into.
    is_loose: bool,
    returns_value: bool,
}

struct Writer {
    rng: Rng,
    counters: u32,
}

impl Writer {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn place(&mut self) -> String {
        let constant = self.rng.u32(..4);
        let variable = self.pick(&["a", "b", "c"]);
        match self.rng.u8(..14) {
            0..=4 => variable.to_owned(),
            5 => format!("list[{constant}]"),
            6 if self.rng.bool() => format!("list[{variable} & 3u]"),
            6 | 7 => format!("v.{}", self.pick(&["x", "y", "z"])),
            8 => self.pick(&["p.first", "p.rest[0]", "p.rest[1]", "p.rest[c & 1u]", "v[a % 3u]"]).to_owned(),
            9 => self.pick(&["kept", "cells[gl_LocalInvocationIndex]"]).to_owned(),
            10 => format!("{}[base + ({variable} & 3u)]", self.pick(&["words", "aliased"])),
            _ => format!("{}[base + {constant}u]", self.pick(&["words", "aliased"])),
        }
    }

    fn expression(&mut self, depth: u32, scope: Scope) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.place() };
        let first = self.expression(depth, scope);
        let constant = self.pick(&["0u", "1u", "2u", "3u", "255u", "0x80000000u", "0xffffffffu"]);
        match self.rng.u8(..12) {
            0 => constant.to_owned(),
            1..=3 => {
                format!("({first} {} {})", self.pick(&["+", "-", "*", "^", "&", "|"]), self.expression(depth, scope))
            }
            4 | 5 => format!("({first} {} {constant})", self.pick(&["+", "-", "*", "^", "&", "|"])),
            6 => format!("({first} {} {}u)", self.pick(&["<<", ">>", "/", "%"]), self.rng.u32(1..32)),
            7 => format!("({} ? {first} : {})", self.condition(), self.expression(depth, scope)),
            8 if !scope.is_loose => {
                format!("{}({first})", self.pick(&["subgroupAdd", "subgroupBroadcastFirst", "subgroupExclusiveXor"]))
            }
            9 => format!("uint(-int({first}) >> 3)"),
            _ => first,
        }
    }

    fn condition(&mut self) -> String {
        match self.rng.u8(..12) {
            0 => self.pick(&["true", "false", "c == 1u", "kept == 7u"]).to_owned(),
            1 => format!("({} {} {})", self.condition(), self.pick(&["&&", "||"]), self.condition()),
            2 => format!("!({})", self.condition()),
            3 => format!("{} < {}", self.place(), self.place()),
            _ => format!("({} & {}u) != 0u", self.place(), 1 << self.rng.u32(..4)),
        }
    }

    fn block(&mut self, scope: Scope) -> String {
        let scope = Scope { depth: scope.depth + 1, ..scope };
        let mut text: String = (0..self.rng.u32(..4)).map(|_| self.statement(scope)).collect();
        match self.rng.u8(..10) {
            0 | 1 if scope.can_break => text += "break;\n",
            2 if scope.can_continue => text += "continue;\n",
            3 if scope.returns_value => text += &format!("return {};\n", self.expression(1, scope)),
            _ => {}
        }
        format!("{{\n{text}}}\n")
    }

    fn statement(&mut self, scope: Scope) -> String {
        match self.rng.u8(if scope.depth < MAX_DEPTH { 0..16 } else { 7..16 }) {
            0 | 1 => format!("if ({}) {}", self.condition(), self.block(scope)),
            2 | 3 => format!("if ({}) {} else {}", self.condition(), self.block(scope), self.block(scope)),
            4 | 5 => self.repetition(scope),
            6 => self.switch(scope),
            7 if scope.callable > 0 && !scope.is_loose => format!("c += {};\n", self.call(scope)),
            8 => self
                .pick(&[
                    "v = v.zxy + uvec3(a);\n",
                    "v.zx = uvec2(b, v.y);\n",
                    "p = Pair(p.rest[0], uint[](c, p.first));\n",
                ])
                .to_owned(),
            9 => format!("c ^= atomicAdd(words[base + (a & 3u)], {});\n", self.place()),
            _ => format!("{} {} {};\n", self.place(), self.pick(&["=", "+=", "^="]), self.expression(2, scope)),
        }
    }

    fn call(&mut self, scope: Scope) -> String {
        format!(
            "helper{}({}, {})",
            self.rng.usize(..scope.callable),
            self.place(),
            self.pick(&["b", "list[1]", "p.first"])
        )
    }

    fn repetition(&mut self, scope: Scope) -> String {
        self.counters += 1;
        let counter = format!("i{}", self.counters);
        let trips = self.rng.u32(..4);
        let body = self.block(Scope { can_break: true, can_continue: true, ..scope });
        let call = if scope.callable > 0 && !scope.is_loose { self.call(scope) } else { self.place() };
        match self.rng.u8(..7) {
            0 => format!("for (uint {counter} = 0u; {counter} < (a & 3u) && {counter} < 3u; {counter}++) {body}"),
            1 | 2 => format!(
                "[[unroll]] for (uint {counter} = 0u; {counter} < {trips}u; {counter}++) {{ list[{counter}] += c; {body} }}\n"
            ),
            3 => format!("for (uint {counter} = 0u; {counter} < 2u; {counter}++, c += {call}) {body}"),
            4 => format!("do {body} while (false);\n"),
            5 => format!("{{ uint {counter} = 0u; [[unroll]] do {body} while (++{counter} < {trips}u); }}\n"),
            _ => format!("{{ uint {counter} = b & 1u; while (true) {{ if ({counter}++ > 2u) break; {body} }} }}\n"),
        }
    }

    fn switch(&mut self, scope: Scope) -> String {
        let selector = if self.rng.u8(..4) == 0 { "kept".to_owned() } else { self.place() };
        let mut labels = vec!["case 0u:", "case 1u:", "case 3u:", "default:"];
        self.rng.shuffle(&mut labels);
        labels.truncate(self.rng.usize(1..=4));
        let inside = Scope { can_break: true, is_loose: true, ..scope };
        let cases: String = labels
            .iter()
            .map(|label| format!("{label} {}{}", self.block(inside), self.pick(&["break;\n", "break;\n", ""])))
            .collect();
        format!("switch ({selector} & 3u) {{\n{cases}break;\n}}\n")
    }

    fn statements(&mut self, scope: Scope) -> String {
        (0..self.rng.u32(2..6)).map(|_| self.statement(scope)).collect()
    }
}

fn random_program(seed: u64) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), counters: 0 };
    let mut text = PREAMBLE.to_owned();
    for number in 0..HELPERS {
        let body = writer.statements(Scope { callable: number, returns_value: true, ..Scope::default() });
        text += &format!("uint helper{number}(uint a, inout uint b) {{\n{LOCALS}\n{body}return {DIGEST};\n}}\n");
    }
    let body = writer.statements(Scope { callable: HELPERS, ..Scope::default() });
    let start = format!("base = gl_LocalInvocationIndex * {WORDS_PER_LANE}u; cells[gl_LocalInvocationIndex] = base;");
    let end = format!("words[base + 6u] = helper2(c, b) + kept; words[base + 7u] = {DIGEST};");
    text + &format!(
        "void main() {{\n{start} uint a = words[base + 4u], b = words[base + 5u];\n{LOCALS}\n{body}{end}\n}}\n"
    )
}

#[test]
fn random_programs_keep_their_results() {
    for seed in crate::seeds(24) {
        let source = random_program(seed);
        let mut rng = Rng::with_seed(seed);
        // Vulkan 1.1 has the stricter rules for selects and interfaces.
        let environment = if seed % 2 == 0 { "vulkan1.1" } else { "vulkan1.3" };
        let bytes = relume_testkit::glslang(&["--target-env", environment, "-S", "comp"], &source).unwrap();
        let inputs: Vec<u32> = (0..LANES * WORDS_PER_LANE).map(|_| rng.u32(..)).collect();
        let mut module = Module::default();
        Reader::default().read(&bytes, Typing::Strict, &mut module).unwrap();
        let expected = runs::on_interpreter(&module, &inputs).unwrap();

        let mut optimizer = Optimizer::default();
        optimizer.configure(Settings { is_specialized: seed % 3 == 0, has_checks: true, ..Settings::default() });
        let mut compare = |pass, module: &Module| {
            assert_eq!(
                runs::on_interpreter(module, &inputs).as_ref(),
                Ok(&expected),
                "seed {seed}, after {pass:?}:\n{source}"
            );
        };
        optimizer.optimize(&mut module, &mut compare).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{source}"));
        let code = runs::to_spirv(module);
        assert_eq!(relume_testkit::validate(&code), Ok(()), "seed {seed}:\n{source}");
        if seed % LAVAPIPE_SAMPLE == 0 {
            assert_eq!(runs::on_vulkan(&code, &inputs, 1), expected, "seed {seed}, on lavapipe:\n{source}");
        }
    }
}

//! One program: values that pass through control flow and memory, and then go to the buffer of words.

use super::kinds::{Family, Kind, interesting_bits};
use super::module::{Generator, LEAST_LENGTH};

const RESULTS: u32 = 3;
const DEPTH: u32 = 2;

impl Generator {
    /// The text of the function `%program{number}`.
    pub fn program(&mut self, number: u32) -> String {
        let entry = self.fresh_id();
        self.block = entry.clone();
        self.known.clear();
        for _ in 0..RESULTS {
            let kind = Kind::random(&mut self.rng);
            let value = match self.rng.u8(..8) {
                0 => self.through_branch(kind),
                1 => self.through_switch(kind),
                2 => self.through_loop(kind),
                3 => self.through_table(kind),
                4 => self.through_specialized_array(kind),
                _ => self.value(kind, DEPTH + 1),
            };
            self.known.push((kind, value.clone()));
            self.output(kind, &value);
        }
        if self.rng.bool() {
            self.update_record(number);
        }
        let variables = std::mem::take(&mut self.variables);
        let body = std::mem::take(&mut self.body);
        format!(
            "%program{number} = OpFunction %void None %procedure\n{entry} = OpLabel\n{variables}{body}OpReturn\nOpFunctionEnd\n"
        )
    }

    /// Stores every bit of a value.
    fn output(&mut self, kind: Kind, value: &str) {
        for lane in 0..kind.lanes {
            let scalar = kind.scalar();
            let part = if kind.lanes == 1 {
                value.to_owned()
            } else {
                self.emit("CompositeExtract", scalar, &format!("{value} {lane}"))
            };
            for word in self.words_of(scalar, part) {
                let pointer = self.word_pointer(self.word_count);
                self.word_count += 1;
                self.body += &format!("OpStore {pointer} {word}\n");
            }
        }
    }

    fn words_of(&mut self, kind: Kind, value: String) -> Vec<String> {
        let unsigned = kind.with_family(Family::Unsigned);
        if kind.family == Family::Bool {
            let choices = [self.word(1), self.word(0)].join(" ");
            return vec![self.emit("Select", Kind::WORD, &format!("{value} {choices}"))];
        }
        if kind.bits == 64 {
            let both = self.emit("Bitcast", Kind::WORD.with_lanes(2), &value);
            return (0..2).map(|half| self.emit("CompositeExtract", Kind::WORD, &format!("{both} {half}"))).collect();
        }
        let bits = if kind == unsigned { value } else { self.emit("Bitcast", unsigned, &value) };
        vec![self.resize(Kind::WORD, unsigned, &bits)]
    }

    fn open_block(&mut self, label: &str) {
        self.body += &format!("{label} = OpLabel\n");
        self.block = label.to_owned();
    }

    /// Fills each arm with a value, and joins them in the merge block.
    fn join(&mut self, kind: Kind, arms: &[String], merge: &str) -> String {
        let mut sources = Vec::new();
        for arm in arms {
            let known = self.known.len();
            self.open_block(arm);
            sources.push(format!("{} {arm}", self.value(kind, DEPTH)));
            self.body += &format!("OpBranch {merge}\n");
            self.known.truncate(known);
        }
        self.open_block(merge);
        self.emit("Phi", kind, &sources.join(" "))
    }

    fn through_branch(&mut self, kind: Kind) -> String {
        let condition = self.value(Kind::BOOL, DEPTH);
        let arms = [self.fresh_id(), self.fresh_id()];
        let merge = self.fresh_id();
        self.body += &format!("OpSelectionMerge {merge} None\nOpBranchConditional {condition} {}\n", arms.join(" "));
        self.join(kind, &arms, &merge)
    }

    fn through_switch(&mut self, kind: Kind) -> String {
        let integer = Kind::random_integer(&mut self.rng, 1);
        let selector = self.value(integer, 1);
        let arms = [self.fresh_id(), self.fresh_id(), self.fresh_id()];
        let merge = self.fresh_id();
        let mut labels: Vec<u64> = (0..6).map(|_| interesting_bits(&mut self.rng, integer.bits)).collect();
        labels.sort_unstable();
        labels.dedup();
        let mut cases = String::new();
        for (position, &label) in labels.iter().enumerate() {
            let unused = 64 - integer.bits;
            let number = if integer.family == Family::Signed {
                ((label << unused) as i64 >> unused).to_string()
            } else {
                label.to_string()
            };
            cases += &format!(" {number} {}", arms[position * 2 / labels.len() + 1]);
        }
        let arm_count = 1 + labels.len().min(2);
        self.body += &format!("OpSelectionMerge {merge} None\nOpSwitch {selector} {}{cases}\n", arms[0]);
        self.join(kind, &arms[..arm_count], &merge)
    }

    /// Runs `body` on each number below a limit, with a value that it carries along. Gives the last one.
    fn repeat(&mut self, limit: &str, kind: Kind, first: &str, body: impl FnOnce(&mut Self, &str) -> String) -> String {
        let [header, inside, latch, merge, next_count, next_value] = [(); 6].map(|()| self.fresh_id());
        let before = self.block.clone();
        let zero = self.word(0);
        let one = self.word(1);
        self.body += &format!("OpBranch {header}\n");
        self.open_block(&header);
        let count = self.emit("Phi", Kind::WORD, &format!("{zero} {before} {next_count} {latch}"));
        let carried = self.emit("Phi", kind, &format!("{first} {before} {next_value} {latch}"));
        let goes_on = self.emit("ULessThan", Kind::BOOL, &format!("{count} {limit}"));
        let control = self.pick(&["None", "Unroll"]);
        self.body +=
            &format!("OpLoopMerge {merge} {latch} {control}\nOpBranchConditional {goes_on} {inside} {merge}\n");

        let known = self.known.len();
        self.open_block(&inside);
        self.known.extend([(kind, carried.clone()), (Kind::WORD, count.clone())]);
        let value = body(self, &count);
        self.known.truncate(known);
        self.body += &format!("{next_value} = OpCopyObject {kind} {value}\nOpBranch {latch}\n");
        self.open_block(&latch);
        self.body += &format!("{next_count} = OpIAdd {} {count} {one}\nOpBranch {header}\n", Kind::WORD);
        self.open_block(&merge);
        carried
    }

    fn through_loop(&mut self, kind: Kind) -> String {
        let first = self.value(kind, 1);
        let limit = if self.rng.bool() { self.word(3) } else { self.index_below(4) };
        self.repeat(&limit, kind, &first, |this, _| this.value(kind, DEPTH))
    }

    fn array_variable(&mut self, array: &str, initializer: &str) -> String {
        let pointer = self.global(&format!("OpTypePointer Function {array}"));
        let variable = self.fresh_id();
        self.variables += &format!("{variable} = OpVariable {pointer} Function {initializer}\n");
        variable
    }

    fn element(&mut self, kind: Kind, array: &str, index: &str) -> String {
        self.emit("AccessChain", format!("{kind}_local"), &format!("{array} {index}"))
    }

    /// An element of an array that starts as specialization constants.
    fn through_table(&mut self, kind: Kind) -> String {
        let length = self.word(3);
        let array = self.global(&format!("OpTypeArray {kind} {length}"));
        let parts: Vec<_> = (0..3).map(|_| self.specialized_value(kind)).collect();
        let table = self.global(&format!("OpSpecConstantComposite {array} {}", parts.join(" ")));
        let variable = self.array_variable(&array, &table);
        let index = self.index_below(3);
        let pointer = self.element(kind, &variable, &index);
        self.emit("Load", kind, &pointer)
    }

    /// The last element of a copy of an array whose length is a specialization constant.
    fn through_specialized_array(&mut self, kind: Kind) -> String {
        let array = self.global(&format!("OpTypeArray {kind} %length"));
        let null = self.global(&format!("OpConstantNull {array}"));
        let source = self.array_variable(&array, &null);
        let copy = self.array_variable(&array, "");
        let first = self.value(kind, 0);
        self.repeat("%length", kind, &first, |this, index| {
            let value = this.value(kind, 1);
            let pointer = this.element(kind, &source, index);
            this.body += &format!("OpStore {pointer} {value}\n");
            value
        });
        let whole = self.emit("Load", &array, &source);
        self.body += &format!("OpStore {copy} {whole}\n");
        let distance = self.rng.u32(1..=LEAST_LENGTH);
        let distance = self.word(distance);
        let index = self.emit("ISub", Kind::WORD, &format!("%length {distance}"));
        let pointer = self.element(kind, &copy, &index);
        self.emit("Load", kind, &pointer)
    }

    /// Stores this program's record as a whole, with one member or all of them changed.
    fn update_record(&mut self, number: u32) {
        let indices = [self.word(0), self.word(number)].join(" ");
        let pointer = self.emit("AccessChain", "%to_record", &format!("%records {indices}"));
        let record = if self.rng.bool() {
            let old = self.emit("Load", "%Record", &pointer);
            let index = self.rng.usize(..self.members.len());
            let member = self.value(self.members[index], 1);
            self.emit("CompositeInsert", "%Record", &format!("{member} {old} {index}"))
        } else {
            let members: Vec<_> = self.members.clone().into_iter().map(|kind| self.value(kind, 1)).collect();
            self.emit("CompositeConstruct", "%Record", &members.join(" "))
        };
        self.body += &format!("OpStore {pointer} {record}\n");
    }
}

//! Makes the programs. Each wave has 64 words of the LDS and 64 of the results to itself, between two barriers.

use fastrand::Rng;

use super::model::Step;
use crate::assembler::buffer::OFFEN;
use crate::assembler::{EXEC, M0, VCC, int, v};

/// The vector registers: the thread, where its wave's words start, and two for passing use.
const THREAD: u32 = 0;
const WAVE_START: u32 = 1;
const ADDRESS: u32 = 2;
const SPARE: u32 = 3;
const FIRST_DATA: u32 = 4;
const DATA_COUNT: u32 = 3;
/// The scalar registers: two numbers, a mask, and for each level of nesting three pairs and a counter.
const FIRST_NUMBER: u32 = 8;
const FLAG: u32 = 10;
const FIRST_SAVED: u32 = 16;
const MAX_DEPTH: u32 = 3;
const INPUT: u32 = 0;
const RESULTS: u32 = 4;

pub struct Generator {
    random: Rng,
    steps: Vec<Step>,
    lanes: u32,
    depth: u32,
    /// Whether the program looks at other lanes, and whether it sets scalars where lanes are idle.
    crosses_lanes: bool,
    is_unruly: bool,
}

impl Generator {
    pub fn program(mut random: Rng, lanes: u32) -> Vec<Step> {
        let crosses_lanes = random.u32(..3) == 0;
        let is_unruly = random.u32(..3) == 0;
        let mut generator = Self { random, steps: Vec::new(), lanes, depth: 0, crosses_lanes, is_unruly };
        generator.prologue();
        for _ in 0..generator.random.u32(2..6) {
            generator.statement();
            if lanes.is_multiple_of(64) && generator.random.u32(..5) == 0 {
                generator.read_other_wave();
            }
        }
        generator.epilogue();
        generator.steps
    }

    fn alu(&mut self, name: &'static str, destination: u32, sources: &[u32]) {
        self.steps.push(Step::Alu(name, destination, std::array::from_fn(|slot| *sources.get(slot).unwrap_or(&0))));
    }

    /// A branch whose target is set later.
    fn branch(&mut self, name: &'static str) -> usize {
        self.steps.push(Step::Branch(name, 0));
        self.steps.len() - 1
    }

    fn land(&mut self, branch: usize) {
        let here = self.steps.len();
        if let Step::Branch(_, target) = &mut self.steps[branch] {
            *target = here;
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn data(&mut self) -> u32 {
        FIRST_DATA + self.random.u32(..DATA_COUNT)
    }

    fn number(&mut self) -> u32 {
        FIRST_NUMBER + self.random.u32(..2)
    }

    fn small(&mut self) -> u32 {
        int(self.random.i32(1..64))
    }

    fn prologue(&mut self) {
        self.alu("s_mov_b32", M0, &[int(-1)]);
        self.alu("s_mov_b32", FIRST_NUMBER, &[int(3)]);
        self.alu("s_mov_b32", FIRST_NUMBER + 1, &[int(40)]);
        self.alu("s_mov_b64", FLAG, &[int(0)]);
        self.alu("v_lshrrev_b32", WAVE_START, &[int(6), v(THREAD)]);
        self.alu("v_lshlrev_b32", WAVE_START, &[int(8), v(WAVE_START)]);
        self.alu("v_lshlrev_b32", ADDRESS, &[int(2), v(THREAD)]);
        for index in 0..DATA_COUNT {
            self.steps.push(Step::Buffer(
                "buffer_load_dword",
                FIRST_DATA + index,
                ADDRESS,
                INPUT,
                OFFEN | (1024 * index),
            ));
        }
        self.steps.push(Step::Shared("ds_write_b32", 0, ADDRESS, FIRST_DATA, 0));
    }

    fn epilogue(&mut self) {
        self.alu("v_lshlrev_b32", ADDRESS, &[int(2), v(THREAD)]);
        self.steps.push(Step::Shared("ds_read_b32", SPARE, ADDRESS, 0, 0));
        self.alu("v_xor_b32", FIRST_DATA, &[v(FIRST_DATA), v(SPARE)]);
        for index in 0..DATA_COUNT {
            let bits = OFFEN | (1024 * (index + 1));
            self.steps.push(Step::Buffer("buffer_store_dword", FIRST_DATA + index, ADDRESS, RESULTS, bits));
        }
        self.steps.push(Step::Control("s_endpgm"));
    }

    fn block(&mut self) {
        self.depth += 1;
        for _ in 0..self.random.u32(1..4) {
            self.statement();
        }
        self.depth -= 1;
    }

    fn statement(&mut self) {
        match self.random.u32(..if self.depth < MAX_DEPTH { 16 } else { 10 }) {
            0..4 => self.access(),
            4 | 5 if self.crosses_lanes => self.crossing(),
            6 | 7 if self.is_unruly || self.depth == 0 => self.scalar(),
            4..10 => self.arithmetic(),
            10..13 => self.selection(),
            13 => self.loop_with_break(),
            14 => self.loop_with_latch(),
            _ => self.uniform_branch(),
        }
    }

    fn arithmetic(&mut self) {
        let name = self.pick(&["v_add_i32", "v_xor_b32", "v_sub_i32", "v_mul_lo_u32"]);
        let operands = [v(self.data()), v(THREAD), self.number(), self.small()];
        let sources = [self.pick(&operands), v(self.data())];
        let destination = self.data();
        self.alu(name, destination, &sources);
    }

    fn scalar(&mut self) {
        let number = self.number();
        let data = self.data();
        let small = self.small();
        match self.random.u32(..6) {
            0 => self.alu("s_add_u32", number, &[number, small]),
            1 => self.alu("s_mov_b32", number, &[int(3)]),
            2 => self.compare(FLAG),
            3 => {
                let constant = self.pick(&[int(0), int(-1)]);
                self.alu("s_mov_b64", FLAG, &[constant]);
            }
            4 if self.lanes.is_multiple_of(64) => {
                let saved = self.saved();
                self.alu("s_or_saveexec_b64", saved, &[int(-1)]);
                self.alu("v_add_i32", data, &[small, v(data)]);
                self.alu("s_mov_b64", EXEC, &[saved]);
            }
            _ => self.alu("v_cndmask_b32", data, &[v(data), small, FLAG]),
        }
    }

    fn crossing(&mut self) {
        let number = self.number();
        let data = self.data();
        match self.random.u32(..6) {
            0 => self.alu("v_readfirstlane_b32", number, &[v(data)]),
            1 => {
                let lane = int(self.random.i32(..32) & 31);
                self.alu("v_readlane_b32", number, &[v(data), lane]);
            }
            2 => {
                self.compare(VCC);
                self.alu("s_bcnt1_i32_b64", number, &[VCC]);
            }
            3 => {
                let pattern = self.pick(&[0x80b1, 0x8027, 0x101f, 0x401f, 0x0c5e]);
                self.steps.push(Step::Shared("ds_swizzle_b32", data, data, 0, pattern));
            }
            _ => {
                self.compare(VCC);
                let name = self.pick(&["s_cbranch_vccz", "s_cbranch_vccnz"]);
                let vote = self.branch(name);
                self.arithmetic();
                self.land(vote);
            }
        }
        self.alu("v_add_i32", data, &[number, v(data)]);
    }

    /// The address of one of the wave's words. No two lanes get the same, unless `may_collide`.
    fn address(&mut self, may_collide: bool) {
        let last = if self.lanes.is_multiple_of(64) { 63 } else { 31 };
        if may_collide && self.random.bool() {
            let data = self.data();
            self.alu("v_and_b32", ADDRESS, &[int(last), v(data)]);
        } else {
            let flipped = self.pick(&[0, 0, 1, 9, last]);
            self.alu("v_xor_b32", ADDRESS, &[int(flipped), v(THREAD)]);
            self.alu("v_and_b32", ADDRESS, &[int(63), v(ADDRESS)]);
        }
        self.alu("v_lshlrev_b32", ADDRESS, &[int(2), v(ADDRESS)]);
        self.alu("v_add_i32", ADDRESS, &[v(ADDRESS), v(WAVE_START)]);
    }

    fn access(&mut self) {
        let data = self.data();
        let kind = self.random.usize(..3);
        self.address(kind != 0);
        let step = if self.random.bool() {
            Step::Shared(["ds_write_b32", "ds_read_b32", "ds_add_u32"][kind], data, ADDRESS, data, 0)
        } else {
            Step::Buffer(
                ["buffer_store_dword", "buffer_load_dword", "buffer_atomic_add"][kind],
                data,
                ADDRESS,
                RESULTS,
                OFFEN,
            )
        };
        self.steps.push(step);
    }

    fn read_other_wave(&mut self) {
        let data = self.data();
        self.alu("v_lshlrev_b32", ADDRESS, &[int(2), v(THREAD)]);
        if self.lanes > 64 {
            self.alu("v_xor_b32", ADDRESS, &[int(64), v(THREAD)]);
            self.alu("v_lshlrev_b32", ADDRESS, &[int(2), v(ADDRESS)]);
        }
        self.steps.push(Step::Control("s_barrier"));
        self.steps.push(Step::Shared("ds_read_b32", data, ADDRESS, 0, 0));
        self.steps.push(Step::Control("s_barrier"));
    }

    /// The first of the scalars that belong to this level of nesting.
    fn saved(&self) -> u32 {
        FIRST_SAVED + 8 * self.depth
    }

    /// Makes a mask that may have few lanes, many, or those of some waves only.
    fn compare(&mut self, pair: u32) {
        if self.random.u32(..3) == 0 {
            let bound = int(self.pick(&[0, 1, 5, 32, 64]));
            let name = self.pick(&["v_cmp_gt_u32", "v_cmp_le_u32"]);
            return self.alu(name, pair, &[bound, v(THREAD)]);
        }
        let data = self.data();
        let bits = int(self.pick(&[1, 3, 63]));
        self.alu("v_and_b32", SPARE, &[bits, v(data)]);
        let name = self.pick(&["v_cmp_eq_u32", "v_cmp_ne_u32"]);
        self.alu(name, pair, &[int(1), v(SPARE)]);
    }

    fn skippable_block(&mut self) {
        if self.random.u32(..5) == 0 {
            return self.block();
        }
        let skip = self.branch("s_cbranch_execz");
        self.block();
        self.land(skip);
    }

    fn selection(&mut self) {
        let saved = self.saved();
        let is_like_llvm = self.random.bool();
        self.compare(VCC);
        self.alu("s_and_saveexec_b64", saved, &[VCC]);
        if is_like_llvm {
            self.alu("s_xor_b64", saved, &[EXEC, saved]);
        }
        self.skippable_block();
        if self.random.bool() {
            if is_like_llvm {
                self.alu("s_andn2_saveexec_b64", saved, &[saved]);
            } else {
                self.alu("s_andn2_b64", EXEC, &[saved, EXEC]);
            }
            self.skippable_block();
        }
        self.alu("s_or_b64", EXEC, &[EXEC, saved]);
    }

    /// Counts the trips, and puts the lanes that leave into VCC. All do in the fourth.
    fn leavers(&mut self, counter: u32) {
        self.alu("s_add_u32", counter, &[counter, int(1)]);
        let data = self.data();
        self.alu("v_and_b32", SPARE, &[int(3), v(data)]);
        self.alu("v_cmp_gt_u32", VCC, &[counter, v(SPARE)]);
    }

    fn loop_with_break(&mut self) {
        let [entered, alive, counter] = [0, 2, 4].map(|distance| self.saved() + distance);
        self.alu("s_mov_b64", entered, &[EXEC]);
        self.alu("s_mov_b32", counter, &[int(0)]);
        let top = self.steps.len();
        self.leavers(counter);
        self.alu("s_and_saveexec_b64", alive, &[VCC]);
        if self.random.bool() {
            self.skippable_block();
        }
        self.alu("s_andn2_b64", alive, &[alive, EXEC]);
        let exit = self.branch("s_cbranch_scc0");
        self.alu("s_mov_b64", EXEC, &[alive]);
        self.block();
        self.steps.push(Step::Branch("s_branch", top));
        self.land(exit);
        self.alu("s_mov_b64", EXEC, &[entered]);
    }

    fn loop_with_latch(&mut self) {
        let [done, counter] = [0, 4].map(|distance| self.saved() + distance);
        self.alu("s_mov_b64", done, &[int(0)]);
        self.alu("s_mov_b32", counter, &[int(0)]);
        let top = self.steps.len();
        self.block();
        self.leavers(counter);
        self.alu("s_or_b64", done, &[VCC, done]);
        self.alu("s_andn2_b64", EXEC, &[EXEC, done]);
        self.steps.push(Step::Branch("s_cbranch_execnz", top));
        self.alu("s_or_b64", EXEC, &[EXEC, done]);
    }

    fn uniform_branch(&mut self) {
        let number = self.number();
        self.alu("s_bitcmp1_b32", 0, &[number, int(0)]);
        let name = self.pick(&["s_cbranch_scc0", "s_cbranch_scc1"]);
        let skip = self.branch(name);
        self.block();
        self.land(skip);
    }
}

//! Runs the few instructions of the random programs as the hardware does: a wave at a time, all its lanes in step.

use crate::assembler::{EXEC, VCC, int, v};

const LANES: usize = 64;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The destination and the sources.
    Alu(&'static str, u32, [u32; 3]),
    /// The data, the address, the V#, and the offset with the modifiers.
    Buffer(&'static str, u32, u32, u32, u32),
    /// The result, the address, the data and the offset.
    Shared(&'static str, u32, u32, u32, u32),
    /// The index of the step that it goes to.
    Branch(&'static str, usize),
    Control(&'static str),
}

struct Memory<'a> {
    input: &'a [u32],
    results: Vec<u32>,
    shared: Vec<u32>,
}

struct Wave {
    next: usize,
    scalars: [u32; 128],
    vectors: [[u32; LANES]; 8],
    scc: bool,
}

/// The results of one workgroup.
pub fn run(steps: &[Step], lanes: u32, input: &[u32]) -> Vec<u32> {
    let mut memory = Memory { input, results: vec![0; 1024], shared: vec![0; 256] };
    let mut waves: Vec<Wave> = (0..lanes).step_by(LANES).map(|first| Wave::new(first, lanes)).collect();
    while !waves.is_empty() {
        waves.retain_mut(|wave| wave.run_to_barrier(steps, &mut memory));
    }
    memory.results
}

impl Wave {
    fn new(first: u32, lanes: u32) -> Self {
        let mut wave = Self { next: 0, scalars: [0; 128], vectors: [[0; LANES]; 8], scc: false };
        wave.vectors[0] = std::array::from_fn(|lane| first + lane as u32);
        wave.set_pair(EXEC, u64::MAX >> 64u32.saturating_sub(lanes - first));
        wave
    }

    fn word(&self, operand: u32, lane: usize) -> u32 {
        match operand {
            ..128 => self.scalars[operand as usize],
            128..=192 => operand - int(0),
            193..256 => 192u32.wrapping_sub(operand),
            _ => self.vectors[(operand - v(0)) as usize][lane],
        }
    }

    fn pair(&self, operand: u32) -> u64 {
        let low = self.word(operand, 0);
        if operand < 128 { u64::from(self.word(operand + 1, 0)) << 32 | u64::from(low) } else { low as i32 as u64 }
    }

    fn set_pair(&mut self, register: u32, bits: u64) {
        self.scalars[register as usize..][..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
    }

    fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.pair(EXEC);
        (0..LANES).filter(move |lane| exec >> lane & 1 == 1)
    }

    /// Tells whether it has more to do.
    fn run_to_barrier(&mut self, steps: &[Step], memory: &mut Memory) -> bool {
        loop {
            let step = steps[self.next];
            self.next += 1;
            match step {
                Step::Control(name) => return name == "s_barrier",
                Step::Branch(name, target) if self.takes(name) => self.next = target,
                Step::Branch(..) => {}
                Step::Alu(name, destination, sources) if name.starts_with("s_") => {
                    self.scalar(name, destination, sources)
                }
                Step::Alu(name, destination, sources) => self.vector(name, destination, sources),
                Step::Shared("ds_swizzle_b32", result, source, _, pattern) => self.swizzle(result, source, pattern),
                Step::Shared(name, result, address, data, _) => {
                    self.access(name, [result, address, data], 0, &mut memory.shared)
                }
                Step::Buffer(name, data, address, 0, bits) => {
                    self.access(name, [data, address, data], bits & 0xfff, &mut memory.input.to_vec());
                }
                Step::Buffer(name, data, address, _, bits) => {
                    self.access(name, [data, address, data], bits & 0xfff, &mut memory.results);
                }
            }
        }
    }

    fn takes(&self, branch: &str) -> bool {
        match branch {
            "s_cbranch_scc0" => !self.scc,
            "s_cbranch_scc1" => self.scc,
            "s_cbranch_vccz" => self.pair(VCC) == 0,
            "s_cbranch_vccnz" => self.pair(VCC) != 0,
            "s_cbranch_execz" => self.pair(EXEC) == 0,
            "s_cbranch_execnz" => self.pair(EXEC) != 0,
            _ => true,
        }
    }

    fn scalar(&mut self, name: &str, destination: u32, [first, second, _]: [u32; 3]) {
        let [x, y] = [first, second].map(|operand| self.word(operand, 0));
        let slot = destination as usize;
        match name {
            "s_mov_b32" => self.scalars[slot] = x,
            "s_mov_b64" => self.set_pair(destination, self.pair(first)),
            "s_add_u32" => (self.scalars[slot], self.scc) = x.overflowing_add(y),
            "s_bitcmp1_b32" => self.scc = x >> y & 1 == 1,
            "s_bcnt1_i32_b64" => {
                self.scalars[slot] = self.pair(first).count_ones();
                self.scc = self.scalars[slot] != 0;
            }
            _ => self.logic(name, destination, first, second),
        }
    }

    fn logic(&mut self, name: &str, destination: u32, first: u32, second: u32) {
        let saves_exec = name.contains("saveexec");
        let x = self.pair(first);
        let y = self.pair(if saves_exec { EXEC } else { second });
        let result = match name.split('_').nth(1).unwrap() {
            "and" => x & y,
            "andn2" => x & !y,
            "or" => x | y,
            "xor" => x ^ y,
            _ => panic!("the model has no {name}"),
        };
        self.scc = result != 0;
        self.set_pair(destination, if saves_exec { y } else { result });
        if saves_exec {
            self.set_pair(EXEC, result);
        }
    }

    fn vector(&mut self, name: &str, destination: u32, [first, second, third]: [u32; 3]) {
        if name.starts_with("v_read") {
            let lane = if name == "v_readlane_b32" {
                self.word(second, 0) as usize
            } else {
                self.active().next().unwrap_or(0)
            };
            self.scalars[destination as usize] = self.word(first, lane);
            return;
        }
        let mut mask = 0;
        for lane in self.active() {
            let [x, y] = [first, second].map(|operand| self.word(operand, lane));
            let (word, flag) = match name {
                "v_add_i32" => x.overflowing_add(y),
                "v_sub_i32" => x.overflowing_sub(y),
                "v_mul_lo_u32" => (x.wrapping_mul(y), false),
                "v_and_b32" => (x & y, false),
                "v_xor_b32" => (x ^ y, false),
                "v_lshlrev_b32" => (y << x, false),
                "v_lshrrev_b32" => (y >> x, false),
                "v_cndmask_b32" => (if self.pair(third) >> lane & 1 == 1 { y } else { x }, false),
                "v_cmp_eq_u32" => (0, x == y),
                "v_cmp_ne_u32" => (0, x != y),
                "v_cmp_gt_u32" => (0, x > y),
                "v_cmp_le_u32" => (0, x <= y),
                _ => panic!("the model has no {name}"),
            };
            mask |= u64::from(flag) << lane;
            if !name.starts_with("v_cmp") {
                self.vectors[destination as usize][lane] = word;
            }
        }
        match name {
            "v_add_i32" | "v_sub_i32" => self.set_pair(VCC, mask),
            _ if name.starts_with("v_cmp") => self.set_pair(destination, mask),
            _ => {}
        }
    }

    fn swizzle(&mut self, result: u32, source: u32, pattern: u32) {
        let words = self.vectors[source as usize];
        let exec = self.pair(EXEC);
        let pattern = pattern as usize;
        for lane in self.active() {
            let read = if pattern >> 15 == 1 {
                lane & !3 | pattern >> (2 * (lane & 3)) & 3
            } else {
                lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31
            };
            self.vectors[result as usize][lane] = if exec >> read & 1 == 1 { words[read] } else { 0 };
        }
    }

    fn access(&mut self, name: &str, [result, address, data]: [u32; 3], offset: u32, words: &mut [u32]) {
        for lane in self.active() {
            let word = &mut words[(self.word(v(address), lane) + offset) as usize / 4];
            let operand = self.word(v(data), lane);
            match name {
                "ds_read_b32" | "buffer_load_dword" => self.vectors[result as usize][lane] = *word,
                "ds_write_b32" | "buffer_store_dword" => *word = operand,
                _ => *word = word.wrapping_add(operand),
            }
        }
    }
}

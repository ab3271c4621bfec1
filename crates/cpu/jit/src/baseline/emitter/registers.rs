//! Knows where each value is, and finds registers for the templates.
//!
//! A value is in every guest register that it was read from or put into, and may also be in one *temporary* host
//! register. It is spilled only when it would otherwise be nowhere. A template first fetches its operands, which keeps
//! their registers *busy* until the next node, and then asks for the register of its result. Nothing here changes the
//! host's flags.

use super::Emitter;
use crate::baseline::plan::{Action, Id, NOBODY};
use crate::bits;
use crate::context::{SPILL_SLOTS, at};
use crate::state::{Register, RegisterSet};
use crate::x64::opcodes::{LOAD, MOVAPS, MOVUPS_STORE, PXOR, STORE};
use crate::x64::{Operand, PINNED, RAX, RBX, RCX, RDX, Reg, context};

/// The two kinds of host register.
#[derive(Clone, Copy, PartialEq)]
enum Bank {
    General,
    Vector,
}

impl Bank {
    fn temporaries(self) -> &'static [Reg] {
        match self {
            Bank::General => &[RAX, RDX, RBX, RCX],
            Bank::Vector => &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Whereabouts {
    homes: RegisterSet,
    temporary: Option<Reg>,
    spill: Option<u8>,
}

pub struct Allocation {
    pinned: RegisterSet,
    /// For each pinned guest register, its host register.
    host_of: [Reg; Register::COUNT],
    /// What each guest register holds.
    occupants: [Id; Register::COUNT],
    /// What each temporary holds, by bank.
    tenants: [[Id; 16]; 2],
    spilled: [Id; SPILL_SLOTS],
    busy: [u16; 2],
}

impl Allocation {
    pub fn new(busiest: &[Register]) -> Self {
        let mut allocation = Self {
            pinned: RegisterSet::NONE,
            host_of: [0; _],
            occupants: [NOBODY; _],
            tenants: [[NOBODY; _]; _],
            spilled: [NOBODY; _],
            busy: [0; _],
        };
        for (&guest, host) in busiest.iter().zip(PINNED) {
            allocation.pinned.insert(guest);
            allocation.host_of[guest.index()] = host;
        }
        allocation
    }

    fn pinned_to(&self, register: Register) -> Option<Reg> {
        if self.pinned.contains(register) { Some(self.host_of[register.index()]) } else { None }
    }

    fn is_busy(&self, bank: Bank, register: Reg) -> bool {
        self.busy[bank as usize] >> register & 1 != 0
    }
}

fn spill_slot(index: u8) -> Operand {
    context(at::SPILLS + i32::from(index) * size_of::<u128>() as i32)
}

impl Emitter<'_> {
    /// Lets go of the registers that were fetched. What they hold stays alive as long as the plan says.
    pub(super) fn release_all(&mut self) {
        self.allocation.busy = [0; 2];
    }

    /// After a call nothing is known of any register.
    pub(super) fn forget_all(&mut self) {
        for &id in self.allocation.occupants.iter().chain(self.allocation.tenants.as_flattened()) {
            self.whereabouts[usize::from(id)] = Whereabouts::default();
        }
        self.allocation.occupants = [NOBODY; _];
        self.allocation.tenants = [[NOBODY; _]; _];
    }

    fn whereabouts(&mut self, id: Id) -> &mut Whereabouts {
        &mut self.whereabouts[usize::from(id)]
    }

    fn bank_of(&self, id: Id) -> Bank {
        if self.plan[id].is_in_xmm { Bank::Vector } else { Bank::General }
    }

    /// Whether this node or a later one uses a value.
    fn is_needed(&self, id: Id) -> bool {
        id != NOBODY && self.plan[id].last_use >= self.now
    }

    /// Whether a value could be found again without its temporary.
    fn is_elsewhere(&self, id: Id) -> bool {
        let Whereabouts { homes, spill, .. } = self.whereabouts[usize::from(id)];
        homes != RegisterSet::NONE || spill.is_some() || matches!(self.plan[id].action, Action::Constant(_))
    }

    fn occupy(&mut self, bank: Bank, register: Reg) -> Reg {
        self.allocation.busy[bank as usize] |= 1 << register;
        register
    }

    fn settle(&mut self, bank: Bank, register: Reg, id: Id) -> Reg {
        let former = std::mem::replace(&mut self.allocation.tenants[bank as usize][usize::from(register)], id);
        self.whereabouts(former).temporary = None;
        self.whereabouts(id).temporary = Some(register);
        self.occupy(bank, register)
    }

    fn spill(&mut self, bank: Bank, register: Reg, id: Id) {
        let index = self.allocation.spilled.iter().position(|&other| !self.is_needed(other));
        let index = index.expect("there are more slots than living values");
        self.allocation.spilled[index] = id;
        self.whereabouts(id).spill = Some(index as u8);
        match bank {
            Bank::General => self.asm.sized(STORE, 64, register, spill_slot(index as u8)),
            Bank::Vector => self.asm.vector(MOVUPS_STORE, register, spill_slot(index as u8)),
        }
    }

    fn evict(&mut self, bank: Bank, register: Reg) -> Reg {
        let tenant = self.allocation.tenants[bank as usize][usize::from(register)];
        if self.is_needed(tenant) && !self.is_elsewhere(tenant) {
            self.spill(bank, register, tenant);
        }
        self.settle(bank, register, NOBODY)
    }

    fn idle_temporary(&self, bank: Bank) -> Option<Reg> {
        let tenants = &self.allocation.tenants[bank as usize];
        let is_idle = |&register: &Reg| {
            !self.allocation.is_busy(bank, register) && !self.is_needed(tenants[usize::from(register)])
        };
        bank.temporaries().iter().copied().find(is_idle)
    }

    /// An idle temporary, or else the one whose value is cheapest to lose and lives longest.
    fn take(&mut self, bank: Bank) -> Reg {
        let register = self.idle_temporary(bank).unwrap_or_else(|| {
            let candidates = bank.temporaries().iter().filter(|&&register| !self.allocation.is_busy(bank, register));
            let dispensable = candidates.max_by_key(|&&register| {
                let tenant = self.allocation.tenants[bank as usize][usize::from(register)];
                (self.is_elsewhere(tenant), self.plan[tenant].last_use)
            });
            *dispensable.expect("no template needs more registers than there are")
        });
        self.evict(bank, register)
    }

    pub(super) fn scratch(&mut self) -> Reg {
        self.take(Bank::General)
    }

    pub(super) fn scratch_xmm(&mut self) -> Reg {
        self.take(Bank::Vector)
    }

    /// Takes a certain general temporary, and loads a value into it. Call this before fetching other operands.
    pub(super) fn claim(&mut self, register: Reg, id: Id) {
        let is_there = id != NOBODY && self.whereabouts(id).temporary == Some(register);
        let uses = self.plan[self.now].operands.iter().filter(|&&operand| operand == id).count();
        if is_there && self.plan[id].last_use == self.now && uses == 1 {
            self.settle(Bank::General, register, NOBODY);
            return;
        }
        self.evict(Bank::General, register);
        if id == NOBODY || is_there {
            return;
        }
        match self.plan[id].constant() {
            Some(bits) => self.asm.load_constant(register, bits),
            None => {
                let source = self.locate(id).expect("a living value is somewhere");
                self.asm.copy(register, source);
            }
        }
    }

    /// The best place that holds a value now.
    fn locate(&self, id: Id) -> Option<Operand> {
        let Whereabouts { homes, temporary, spill } = self.whereabouts[usize::from(id)];
        if let Some(home) = (homes & self.allocation.pinned).first() {
            return Some(self.allocation.host_of[home.index()].into());
        }
        if let Some(register) = temporary {
            return Some(register.into());
        }
        // A scalar constant is quicker to make again than to load.
        if self.plan[id].constant().is_some() {
            return None;
        }
        match homes.first() {
            Some(home) => Some(context(at::register(home))),
            None => spill.map(spill_slot),
        }
    }

    /// A value in a register or in memory.
    pub(super) fn operand(&mut self, id: Id) -> Operand {
        let bank = self.bank_of(id);
        match self.locate(id) {
            Some(Operand::Register(register)) => self.occupy(bank, register).into(),
            Some(memory) => memory,
            None if bank == Bank::Vector => self.asm.constant(bits::of_constant(self.module, self.plan[id].value)),
            None => self.register(id).into(),
        }
    }

    /// A value in a register, which the template must not change.
    pub(super) fn register(&mut self, id: Id) -> Reg {
        let bank = self.bank_of(id);
        let place = self.locate(id);
        if let Some(Operand::Register(register)) = place {
            return self.occupy(bank, register);
        }
        let register = self.take(bank);
        match (bank, place) {
            (Bank::General, Some(memory)) => self.asm.copy(register, memory),
            (Bank::Vector, Some(memory)) => self.asm.vector(MOVAPS, register, memory),
            (Bank::General, None) => {
                self.asm.load_constant(register, self.plan[id].constant().expect("a living value is somewhere"));
            }
            (Bank::Vector, None) => match bits::of_constant(self.module, self.plan[id].value) {
                0 => self.asm.vector(PXOR, register, register),
                bits => self.asm.with_constant(MOVAPS, register, bits),
            },
        }
        self.settle(bank, register, id)
    }

    /// A constant as the immediate of an instruction of some width, if it can be one.
    pub(super) fn immediate(&self, id: Id, bits: u8) -> Option<i32> {
        let constant = self.plan[id].constant()?;
        if bits <= 32 { Some(constant as i32) } else { i32::try_from(constant as i64).ok() }
    }

    /// The register for the result, which may be that of an operand.
    pub(super) fn result(&mut self) -> Reg {
        self.result_apart_from(None)
    }

    /// The same, but it is not the register of an operand that the template still has to read.
    pub(super) fn result_apart_from(&mut self, kept: Option<Operand>) -> Reg {
        let id = self.now;
        let node = &self.plan[id];
        if let Some(target) = node.target
            && let Some(register) = self.allocation.pinned_to(target)
            && kept != Some(register.into())
        {
            self.move_in(target, id);
            return register;
        }
        let bank = self.bank_of(id);
        let dying = node.operands.iter().filter(|&&operand| self.plan[operand].last_use == id);
        let reusable = dying
            .filter(|&&operand| operand != NOBODY && self.bank_of(operand) == bank)
            .filter_map(|&operand| self.whereabouts[usize::from(operand)].temporary)
            .find(|&register| kept != Some(register.into()));
        let register = reusable.unwrap_or_else(|| self.take(bank));
        self.settle(bank, register, id)
    }

    /// Makes a scratch register that of the result.
    pub(super) fn result_is(&mut self, register: Reg) {
        self.settle(self.bank_of(self.now), register, self.now);
    }

    /// The register for the result, with a copy of a value in it. It is not the register of `kept`.
    pub(super) fn result_from(&mut self, id: Id, kept: Option<Operand>) -> Reg {
        let bank = self.bank_of(id);
        if let Some(bits) = self.plan[id].constant()
            && bank == Bank::General
        {
            let result = self.result_apart_from(kept);
            self.asm.load_constant(result, bits);
            return result;
        }
        let source = self.operand(id);
        let result = self.result_apart_from(kept);
        match bank {
            _ if source == result.into() => {}
            Bank::General => self.asm.sized(LOAD, 64, result, source),
            Bank::Vector => self.asm.vector(MOVAPS, result, source),
        }
        result
    }

    /// Whether the result is best made in the place of an operand.
    pub(super) fn replaces(&self, id: Id) -> bool {
        let Whereabouts { homes, temporary, .. } = self.whereabouts[usize::from(id)];
        match self.plan[self.now].target {
            Some(target) if self.allocation.pinned.contains(target) => homes.contains(target),
            _ => temporary.is_some() && self.plan[id].last_use == self.now,
        }
    }

    /// Makes a guest register the home of a value that is about to be written there, and saves what it held.
    fn move_in(&mut self, home: Register, id: Id) {
        let former = std::mem::replace(&mut self.allocation.occupants[home.index()], id);
        self.whereabouts(former).homes.remove(home);
        self.whereabouts(id).homes.insert(home);
        let is_lost = former != NOBODY && !self.is_elsewhere(former) && self.whereabouts(former).temporary.is_none();
        if !is_lost || self.plan[former].last_use <= self.now {
            return;
        }
        let bank = self.bank_of(former);
        let pinned = self.allocation.pinned_to(home);
        if let Some(register) = pinned
            && self.idle_temporary(bank).is_none()
        {
            return self.spill(bank, register, former);
        }
        let refuge = self.take(bank);
        let source = pinned.map_or(context(at::register(home)), Operand::Register);
        match bank {
            Bank::General => self.asm.copy(refuge, source),
            Bank::Vector => self.asm.vector(MOVAPS, refuge, source),
        }
        self.settle(bank, refuge, former);
    }

    pub(super) fn get(&mut self, register: Register) {
        self.move_in(register, self.now);
    }

    pub(super) fn put(&mut self, register: Register, id: Id) {
        if self.allocation.occupants[register.index()] == id {
            return;
        }
        let slot = context(at::register(register));
        if register.is_vector() {
            let source = self.register(id);
            self.move_in(register, id);
            self.asm.vector(MOVUPS_STORE, source, slot);
        } else if let Some(host) = self.allocation.pinned_to(register) {
            let source = self.locate(id);
            if let Some(Operand::Register(source)) = source {
                self.occupy(Bank::General, source);
            }
            self.move_in(register, id);
            match self.plan[id].constant() {
                Some(bits) => self.asm.load_constant(host, bits),
                None => self.asm.copy(host, source.expect("a living value is somewhere")),
            }
        } else if let Some(immediate) = self.immediate(id, 64) {
            self.move_in(register, id);
            self.asm.store_constant(64, slot, immediate);
        } else {
            let source = self.register(id);
            self.move_in(register, id);
            self.asm.sized(STORE, 64, source, slot);
        }
    }
}

//! Generic addresses. Two windows in the low 4 GiB lead to shared and local memory, and all else is global.

use relume_ir::{Op, PrivateOp, Result, Type, Value, ValueList};
use relume_lift::control::branch_over;
use smallvec::{SmallVec, smallvec};

use super::Lifter;
use crate::container::Program;
use crate::decode::choices::Special;
use crate::decode::{Field as F, Instruction, Mnemonic, PT};
use crate::request::{MemoryAccess, Part, Request, Space};

type Spaces = SmallVec<[Space; 3]>;

pub(super) const WINDOW_BYTES: u32 = 1 << 24;

/// Whether an instruction asks where a window is. CUDA keeps that in the first two words of bank 0.
pub(super) fn reads_window(inst: &Instruction, program: &Program) -> bool {
    program.is_cuda && inst.find(F::CbWord).is_some_and(|word| word < 2) && !inst.is(F::CbBank)
        || matches!(inst.choice(F::Sr), Special::Swinlo | Special::Lwinlo)
}

impl Lifter<'_> {
    /// The address of the window of shared or local memory.
    pub(super) fn window(&mut self, space: Space) -> Value {
        let index = u32::from(space == Space::Local);
        if !self.shader.program.is_cuda {
            return self.u32((index + 1) * WINDOW_BYTES);
        }
        let offset = self.u32(4 * index);
        self.bank_word(0, offset)
    }

    /// The spaces that the current instruction can reach. The last takes every address that the others do not.
    fn spaces(&self) -> Spaces {
        use Mnemonic::*;
        match self.inst.mnemonic() {
            LDL | STL => smallvec![Space::Local],
            LDS | STS | ATOMS | ATOMS_CAS | ATOMS_CAST => smallvec![Space::Shared],
            LD | ST if self.traits.has_windows || self.inst.get(F::Pg) != PT => {
                let mut spaces = Spaces::new();
                if self.shader.state.shared_memory_bytes > 0 {
                    spaces.push(Space::Shared);
                }
                if self.traits.has_windows && self.shader.local_bytes() > 0 {
                    spaces.push(Space::Local);
                }
                spaces.push(Space::Global);
                spaces
            }
            _ => smallvec![Space::Global],
        }
    }

    /// Requests an access to one word. `ids` start with the low and the high word of the address.
    /// The result of a store means nothing.
    pub(super) fn access_memory(&mut self, access: MemoryAccess, part: Part, ty: Type, ids: &[Value]) -> Result<Value> {
        let spaces = self.spaces();
        if let [only] = spaces[..] {
            return Ok(self.request(Request::Memory(only, access, part), ty, ids));
        }
        let mut selector = self.u32(spaces.len() as u32 - 1);
        let mut arms = Vec::new();
        for (index, &space) in spaces.iter().enumerate().rev() {
            let request = Request::Memory(space, access, part);
            let mut ids = ValueList::from_slice(ids);
            if space != Space::Global {
                let (is_inside, offset) = self.place_in_window(space, [ids[0], ids[1]]);
                ids[0] = offset;
                selector = self.select(is_inside, index as u32, selector);
            }
            arms.insert(0, (request.private(), ids, self.requests.intern(request, self.inst.mnemonic())));
        }
        let result = branch_over(self, selector, arms.len(), ty, |builder, index| {
            let (private, ids, request) = &arms[index];
            let result = private.emit(builder, ty, ids, &[*request]);
            Ok(if ty == Type::VOID { None } else { Some(result) })
        })?;
        Ok(result.unwrap_or(selector))
    }

    /// Whether a generic access goes to a space, and its address there. One whose predicate is false goes to shared
    /// memory, whatever the upper bits of its address are.
    fn place_in_window(&mut self, space: Space, [low, high]: [Value; 2]) -> (Value, Value) {
        let mut is_inside = self.bool(false);
        let mut offset = low;
        if self.traits.has_windows {
            let window = self.window(space);
            offset = self.binary(Op::ISub, low, window);
            let is_low = self.compare_with(Op::IEqual, high, 0);
            let is_near = self.compare_with(Op::ULessThan, offset, WINDOW_BYTES.into());
            is_inside = self.both(is_low, is_near);
        }
        if space == Space::Local {
            return (is_inside, offset);
        }
        let goes_by_address = self.route(self.inst.get(F::Pg));
        let lower_bits = self.and(low, WINDOW_BYTES - 1);
        let is_forced = self.not(goes_by_address);
        (self.either(is_forced, is_inside), self.select(is_forced, lower_bits, offset))
    }
}

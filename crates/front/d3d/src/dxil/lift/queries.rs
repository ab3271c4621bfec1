//! The variables of ray queries.
//!
//! DXIL names a query by an `i32`, which it may store and choose like any other. Here that is the number of the query
//! in its function, above the flags that it was declared with. The queries share an array only where it is needed.

use relume_ir::{Error, Op, Result, TypeKind, Value};
use relume_target::Feature;

use super::Lifter;
use crate::dxil::opcode::Opcode;
use crate::dxil::program::{Instruction, Operation};

const FLAG_BITS: u32 = 16;
const FLAG_MASK: u32 = (1 << FLAG_BITS) - 1;
const MAX_QUERIES: usize = 1 << (u32::BITS - FLAG_BITS);

#[derive(Default)]
pub(super) struct Queries {
    /// One for each query, unless there is an array.
    variables: Vec<Value>,
    /// With its length.
    array: Option<(Value, u32)>,
    allocated: u32,
}

impl Lifter<'_, '_> {
    pub(super) fn allocate_query(&mut self, flags: u32) -> Result<Value> {
        if self.queries.allocated == 0 {
            self.declare_queries()?;
        }
        let name = self.queries.allocated << FLAG_BITS | flags & FLAG_MASK;
        self.queries.allocated += 1;
        Ok(self.u32(name))
    }

    fn declare_queries(&mut self) -> Result<()> {
        self.context.require(Feature::RayQuery, "a ray query")?;
        let program = self.program;
        let instructions = &self.body.instructions;
        let allocates = |instruction: &&Instruction| {
            let opcode = self.program.opcode(self.body, instruction).and_then(Opcode::from_number);
            matches!(opcode, Some(Opcode::AllocateRayQuery | Opcode::AllocateRayQuery2))
        };
        let names = Vec::from_iter(instructions.iter().filter(allocates).filter_map(|allocation| allocation.result));
        if names.len() > MAX_QUERIES {
            return Err(Error::limit(format!("a function has more than {MAX_QUERIES} ray queries")));
        }
        let moves_name = |instruction: &Instruction| {
            !matches!(instruction.operation, Operation::Call(_))
                && program.list(instruction.operands).iter().any(|id| names.binary_search(id).is_ok())
        };
        let ty = self.types.intern(TypeKind::RayQuery);
        let count = names.len() as u32;
        if count > 1 && instructions.iter().any(moves_name) {
            let ty = self.module.array_type(ty, count);
            self.queries.array = Some((self.add_local(ty, None), count));
        } else {
            self.queries.variables = (0..count).map(|_| self.add_local(ty, None)).collect();
        }
        Ok(())
    }

    /// A pointer to the query with this name.
    pub(super) fn query(&mut self, name: Value) -> Result<Value> {
        if let [only] = self.queries.variables[..] {
            return Ok(only);
        }
        let number = self.binary_with(Op::ShiftRightLogical, name, FLAG_BITS.into());
        if let Some((array, count)) = self.queries.array {
            let index = self.at_most(number, count - 1);
            return Ok(self.access_chain(array, &[index]));
        }
        let variable = self.values.bits(number).and_then(|number| self.queries.variables.get(number as usize));
        variable.copied().ok_or_else(|| Error::unsupported("a ray query is used outside the function that has it"))
    }

    pub(super) fn declared_flags(&mut self, name: Value) -> Value {
        self.binary_with(Op::BitwiseAnd, name, FLAG_MASK.into())
    }
}

//! The functions on the bits of integers. The oldest versions lack them, and get helpers instead.

use relume_ir::{Op, Result};

use crate::lower::Lowering;
use crate::lower::declare::Helper;
use crate::lower::operation::Operation;
use crate::profile::features;
use crate::syntax::Family::{Float, Int, Uint};
use crate::syntax::{Expr, Family, Numeric, Operator};

impl Lowering<'_> {
    pub(super) fn bit_function(&mut self, operation: Operation) -> Result<Option<Expr>> {
        use Op::*;
        Ok(Some(match operation.op {
            BitFieldUExtract => self.field_function(operation, "bitfieldExtract", Helper::ExtractBits, Some(Uint))?,
            BitFieldSExtract => self.field_function(operation, "bitfieldExtract", Helper::ExtractBits, Some(Int))?,
            BitFieldInsert => self.field_function(operation, "bitfieldInsert", Helper::InsertBits, None)?,
            BitReverse => self.field_function(operation, "bitfieldReverse", Helper::ReverseBits, None)?,
            BitCount => self.counting_function(operation, "bitCount", Helper::CountBits, None)?,
            FindILsb => self.counting_function(operation, "findLSB", Helper::LowestBit, None)?,
            FindUMsb => self.counting_function(operation, "findMSB", Helper::HighestBit, Some(Uint))?,
            FindSMsb => self.counting_function(operation, "findMSB", Helper::HighestBit, Some(Int))?,
            PackUnorm4x8 => self.byte_function(operation, "packUnorm4x8", Helper::PackUnorm, Uint)?,
            PackSnorm4x8 => self.byte_function(operation, "packSnorm4x8", Helper::PackSnorm, Uint)?,
            UnpackUnorm4x8 => self.byte_function(operation, "unpackUnorm4x8", Helper::UnpackUnorm, Float)?,
            UnpackSnorm4x8 => self.byte_function(operation, "unpackSnorm4x8", Helper::UnpackSnorm, Float)?,
            _ => return Ok(None),
        }))
    }

    fn built_in_or_helper(&mut self, name: &str, helper: Helper, ty: Numeric, arguments: Vec<Expr>) -> Expr {
        if self.has(features::BIT_FUNCTIONS) {
            Expr::call(name, arguments)
        } else {
            self.call_helper(helper, ty, arguments)
        }
    }

    /// A function whose result has the type of its first operand, and that may end in an offset and a count.
    fn field_function(
        &mut self,
        operation: Operation,
        name: &str,
        helper: Helper,
        sign: Option<Family>,
    ) -> Result<Expr> {
        let result = self.numeric(operation.ty)?;
        let ty = result.with_family(sign.unwrap_or(result.family));
        let word_count = if operation.op == Op::BitFieldInsert { 2 } else { 1 };
        let mut arguments = Vec::new();
        for (position, &id) in operation.ids.iter().enumerate() {
            arguments.push(if position < word_count { self.value_as(id, ty.family)? } else { self.word_as(id, Int)? });
        }
        let call = self.built_in_or_helper(name, helper, ty, arguments);
        Ok(call.cast(ty, result))
    }

    /// A function that counts bits, or finds one.
    fn counting_function(
        &mut self,
        operation: Operation,
        name: &str,
        helper: Helper,
        sign: Option<Family>,
    ) -> Result<Expr> {
        let operand = operation.id(0)?;
        let given = self.numeric_of(operand)?;
        let ty = given.with_family(sign.unwrap_or(given.family));
        let mut value = self.value_as(operand, ty.family)?;
        if operation.op == Op::FindSMsb && !self.has(features::BIT_FUNCTIONS) {
            // The helper looks for a one, and in a negative number a zero is sought.
            let signs = value.clone().binary(Operator::ShiftRight, Expr::literal(ty, 31));
            value = value.binary(Operator::BitXor, signs);
        }
        let mut call = self.built_in_or_helper(name, helper, ty, vec![value]);
        if self.profile().is_embedded() {
            // The result is `lowp`, and a -1 would lose its upper bits in a cast.
            let widened = self.numeric_temporary(ty.with_family(Int));
            self.routine[widened].is_pinned = true;
            self.assign(widened, call);
            call = widened.into();
        }
        let result = self.numeric(operation.ty)?;
        if ty.bits == 32 && result.bits == 32 {
            return Ok(call.cast(result.with_family(Int), result));
        }
        Ok(Expr::call(result.name(), [call]))
    }

    /// A function between four floats and the bytes of a word.
    fn byte_function(&mut self, operation: Operation, name: &str, helper: Helper, result: Family) -> Result<Expr> {
        let arguments = self.values_as(operation.ids, Uint)?;
        let call = self.built_in_or_helper(name, helper, Numeric::UINT, arguments);
        self.result_from(operation, result, call)
    }
}

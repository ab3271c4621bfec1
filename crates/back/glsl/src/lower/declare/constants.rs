//! Constants and specialization constants. Arrays and structs are declared once and used by name.

use relume_ir::spirv::{BuiltIn, Decoration};
use relume_ir::{Error, Op, Origin, Result, Type, TypeKind, Value};

use super::Section;
use crate::lower::ops::Operation;
use crate::lower::{Lowering, inexpressible};
use crate::print;
use crate::syntax::{Effect, Expr, Kind, Name};

/// A longer array of zeros is not written element by element.
const MAX_WRITTEN_ZEROS: u32 = 64;

impl Lowering<'_> {
    pub(super) fn declare_specialization_constants(&mut self) -> Result<()> {
        let module = self.module;
        for &global in &module.globals {
            if self.globals.constants.contains_key(&global) {
                continue;
            }
            let ty = module.values.ty(global);
            let mut layout = String::new();
            let value = match module.values.op(global) {
                Op::SpecConstantComposite if module.built_in(global) == Some(BuiltIn::WorkgroupSize) => continue,
                Op::SpecConstantComposite => self.composite_constant(global)?,
                Op::SpecConstantOp => self.specialized_operation(global)?,
                Op::SpecConstant => {
                    if let Some(id) = module.decoration(global, Decoration::SpecId).filter(|_| !self.is_opengl()) {
                        layout = format!("layout(constant_id = {id}) ");
                    }
                    Expr::literal(self.numeric(ty)?, module.values.literal_bits(global))
                }
                _ => continue,
            };
            let fallback =
                module.decoration(global, Decoration::SpecId).map_or("derived".to_owned(), |id| format!("spec{id}"));
            let name = self.names.claim_or(module.name_of(global), &fallback);
            let expr = self.define_constant(&layout, name, ty, &value)?;
            self.globals.constants.insert(global, expr);
        }
        Ok(())
    }

    fn specialized_operation(&mut self, constant: Value) -> Result<Expr> {
        let values = &self.module.values;
        let (&opcode, literals) =
            values.literals(constant).split_first().ok_or_else(|| Error::malformed("no opcode"))?;
        let op = Op::ALL.iter().copied().find(|op| op.origin() == Origin::Core(opcode as u16));
        let operation = op.map(|op| Operation { op, literals, ..Operation::of(self.module, constant) });
        let operation = operation.filter(|operation| operation.ids.len() >= operation.op.required_ids());
        let operation =
            operation.ok_or_else(|| Error::malformed("a specialization constant has no valid operation"))?;
        let helpers = self.globals.helpers.len();
        let value = self.computation(operation)?.filter(|_| helpers == self.globals.helpers.len());
        value.ok_or_else(|| inexpressible(format_args!("{} in a specialization constant", operation.op)))
    }

    fn define_constant(&mut self, layout: &str, name: Name, ty: Type, value: &Expr) -> Result<Expr> {
        let declaration = self.type_name(ty)?.declare(&name);
        self.declare(Section::Definitions, print::definition(format!("{layout}const {declaration}"), value));
        Ok(Expr::global(name, Effect::None))
    }

    pub(in crate::lower) fn constant(&mut self, value: Value) -> Result<Expr> {
        let values = &self.module.values;
        let ty = self.module.values.ty(value);
        if let Some(bits) = values.bits(value) {
            return Ok(Expr::literal(self.numeric(ty)?, bits));
        }
        if let Some(known) = self.globals.constants.get(&value) {
            return Ok(known.clone());
        }
        let expr = match values.op(value) {
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let expr = self.composite_constant(value)?;
                self.name_aggregate(ty, expr, self.module.name_of(value))?
            }
            Op::Undef | Op::ConstantNull => self.zero(ty)?,
            op => return Err(inexpressible(format_args!("{op} as a value"))),
        };
        self.globals.constants.insert(value, expr.clone());
        Ok(expr)
    }

    fn composite_constant(&mut self, value: Value) -> Result<Expr> {
        let parts =
            self.module.values.ids(value).iter().map(|&part| self.constant(part)).collect::<Result<Vec<_>>>()?;
        let ty = self.module.values.ty(value);
        match (self.module.types.kind(ty), &parts[..]) {
            (TypeKind::Vector { .. }, [first, rest @ ..]) if rest.iter().all(|part| part == first) => {
                Ok(first.clone().wrap(Kind::Splat(self.numeric(ty)?)))
            }
            _ => self.construct(ty, parts),
        }
    }

    /// Gives a name to a constant that is too long to repeat.
    fn name_aggregate(&mut self, ty: Type, value: Expr, source_name: &str) -> Result<Expr> {
        let fallback = match self.module.types.kind(ty) {
            TypeKind::Array { .. } => "table",
            TypeKind::Struct { .. } if value.width() > 80 => "record",
            TypeKind::Matrix { .. } if value.operands.len() > 1 => "matrix",
            _ => return Ok(value),
        };
        let name = self.names.claim_or(source_name, fallback);
        self.define_constant("", name, ty, &value)
    }

    /// The value of a type whose bits are all zero.
    pub(in crate::lower) fn zero(&mut self, ty: Type) -> Result<Expr> {
        if let Some(known) = self.globals.zeros.get(&ty) {
            return Ok(known.clone());
        }
        let types = &self.module.types;
        let expr = match (types.kind(ty), self.module.part_count(ty)) {
            (TypeKind::Matrix { column, .. }, _) => {
                Expr::call(self.type_name(ty)?.base, [Expr::literal(self.numeric(column)?.scalar(), 0)])
            }
            (TypeKind::Pointer { .. }, _) => {
                let address = self.address_of(Expr::int(0));
                Expr::call(self.type_name(ty)?.base, [address])
            }
            (TypeKind::Array { .. }, None | Some(MAX_WRITTEN_ZEROS..)) => self.null_variable(ty)?,
            (TypeKind::Array { .. } | TypeKind::Struct { .. }, Some(count)) => {
                let part_types = || (0..count).filter_map(|index| types.part(ty, index));
                let parts = part_types().map(|part| self.zero(part)).collect::<Result<Vec<_>>>()?;
                if part_types().any(|part| self.globals.null_variables.contains(&part)) {
                    self.null_variable(ty)?
                } else {
                    let value = self.construct(ty, parts)?;
                    self.name_aggregate(ty, value, "zeros")?
                }
            }
            _ => Expr::literal(self.numeric(ty)?, 0),
        };
        self.globals.zeros.insert(ty, expr.clone());
        Ok(expr)
    }

    fn null_variable(&mut self, ty: Type) -> Result<Expr> {
        self.require("GL_EXT_null_initializer");
        let name = self.names.claim("zeros");
        let declaration = self.type_name(ty)?.declare(&name);
        self.declare(Section::Definitions, format!("{declaration} = {{}};"));
        self.globals.null_variables.insert(ty);
        Ok(Expr::global(name, Effect::None))
    }
}

//! Constants and specialization constants. Arrays and structs are declared once and used by name.
//!
//! GLSL's constant expressions cannot say all that SPIR-V's constants can. The rest are *computed*: they are plain
//! variables, which `main` assigns before anything else.

use relume_ir::spirv::{BuiltIn, Decoration};
use relume_ir::{Error, Op, Origin, Result, ScalarKind, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Section;
use crate::lower::operation::Operation;
use crate::lower::{Lowering, inexpressible};
use crate::print;
use crate::syntax::{Body, Effect, Expr, Kind, Name, Numeric};

/// A longer array of zeros is not written element by element.
const MAX_WRITTEN_ZEROS: u32 = 64;

/// A struct whose text is wider than this gets a name.
const MAX_REPEATED_WIDTH: usize = 80;

#[derive(Default)]
pub struct Constants {
    values: FxHashMap<Value, Expr>,
    zeros: FxHashMap<Type, Expr>,
    /// The names of the computed constants.
    computed: FxHashSet<Name>,
    /// What `main` has to assign, in order.
    computations: Vec<Computation>,
    /// The first specialization constant with each id.
    by_id: FxHashMap<u32, Value>,
}

struct Computation {
    name: Name,
    ty: Type,
    /// Without one, every part is zero.
    value: Option<Expr>,
}

impl Lowering<'_> {
    /// Lets a component of `gl_WorkGroupSize` stand for the specialization constant that gives it, and for its twins.
    pub(super) fn equate_with_workgroup_size(&mut self, size: Value, lane: u8) -> Result<()> {
        let module = self.module;
        let identity = |constant: Value| {
            let scalar = module.types.shape(module.values.ty(constant)).map(|shape| shape.scalar);
            (module.decoration(constant, Decoration::SpecId), scalar, module.values.literal_bits(constant))
        };
        let component = Expr::specialized("gl_WorkGroupSize".into()).swizzle(3, [lane]);
        for &constant in module.globals.iter().filter(|&&global| identity(global) == identity(size)) {
            let value = component.clone().cast(Numeric::UINT, self.numeric_of(constant)?);
            self.globals.constants.values.insert(constant, value);
        }
        Ok(())
    }

    pub(super) fn declare_specialization_constants(&mut self) -> Result<()> {
        let module = self.module;
        for &global in &module.globals {
            if self.globals.constants.values.contains_key(&global) {
                continue;
            }
            let expr = match module.values.op(global) {
                Op::SpecConstant => self.declare_settable(global)?,
                Op::SpecConstantComposite if module.built_in(global) == Some(BuiltIn::WorkgroupSize) => continue,
                Op::SpecConstantComposite | Op::SpecConstantCompositeReplicateEXT | Op::SpecConstantOp => {
                    self.declare_derived(global)?
                }
                _ => continue,
            };
            self.globals.constants.values.insert(global, expr);
        }
        Ok(())
    }

    fn declare_settable(&mut self, constant: Value) -> Result<Expr> {
        let module = self.module;
        let ty = module.values.ty(constant);
        let default = Expr::literal(self.numeric(ty)?, module.values.literal_bits(constant));
        let Some(id) = module.decoration(constant, Decoration::SpecId) else {
            let name = self.names.claim_or(module.name_of(constant), "derived");
            return self.define(name, ty, default);
        };
        let first = *self.globals.constants.by_id.entry(id).or_insert(constant);
        if first != constant && !self.is_opengl() {
            return self.share_id(constant, first, id);
        }
        let name = self.names.claim_or(module.name_of(constant), &format!("spec{id}"));
        if self.is_opengl() {
            return self.define(name, ty, default);
        }
        if !self.is_constant_expression(&default) {
            return Err(inexpressible("a specialization constant whose default is a signalling NaN"));
        }
        let declaration = format!("layout(constant_id = {id}) const {}", self.type_name(ty)?.declare(&name));
        self.declare(Section::Definitions, print::definition(declaration, &default));
        Ok(Expr::specialized(name))
    }

    /// GLSL gives an id to one constant only, so another with that id must be the same bits.
    fn share_id(&mut self, constant: Value, first: Value, id: u32) -> Result<Expr> {
        let values = &self.module.values;
        let from = self.numeric_of(first)?;
        let to = self.numeric_of(constant)?;
        if from.bits != to.bits || values.literal_bits(first) != values.literal_bits(constant) {
            return Err(inexpressible(format_args!(
                "specialization constants with the id {id} and different defaults"
            )));
        }
        let value = self.constant(first)?.cast(from, to);
        let name = self.names.claim_or(self.module.name_of(constant), &format!("spec{id}"));
        self.define(name, values.ty(constant), value)
    }

    fn declare_derived(&mut self, constant: Value) -> Result<Expr> {
        let module = self.module;
        let value = match module.values.op(constant) {
            Op::SpecConstantOp => self.specialized_operation(constant)?,
            _ => self.composite_constant(constant)?,
        };
        let name = self.names.claim_or(module.name_of(constant), "derived");
        self.define(name, module.values.ty(constant), value)
    }

    fn specialized_operation(&mut self, constant: Value) -> Result<Expr> {
        let malformed = || Error::malformed("a specialization constant has no valid operation");
        let (&opcode, literals) = self.module.values.literals(constant).split_first().ok_or_else(malformed)?;
        let op = Op::ALL.iter().copied().find(|op| op.origin() == Origin::Core(opcode as u16)).ok_or_else(malformed)?;
        let operation = Operation { op, literals, ..Operation::of(self.module, constant) };
        if operation.ids.len() < op.required_ids() {
            return Err(malformed());
        }
        if op == Op::CompositeInsert {
            let part = self.constant(operation.id(0)?)?;
            let whole = self.constant(operation.id(1)?)?;
            return self.with_part_replaced(whole, operation.ty, literals, part);
        }
        let value = self.computation(operation)?;
        value.ok_or_else(|| inexpressible(format_args!("{op} in a specialization constant")))
    }

    /// Whether GLSL takes an expression without locals as the value of a constant.
    pub(in crate::lower) fn is_constant_expression(&self, expr: &Expr) -> bool {
        let constants = &self.globals.constants;
        let is_own_part_constant = match &expr.kind {
            Kind::Local(_) => false,
            Kind::Global(name, _) => !constants.computed.contains(name),
            &Kind::Literal(ty, bits) => !ty.is_signalling_nan(bits),
            Kind::Cast { from, to } => from.is_integer() && to.is_integer(),
            // A specialization constant may be converted or made a vector, and passed to nothing else.
            Kind::Call(name, _) if expr.is_specialized() => is_numeric_constructor(name),
            // glslang does not fold every `mix`.
            Kind::Call(name, _) => name != "mix" && !self.globals.helpers.has_name(name),
            _ => true,
        };
        is_own_part_constant && expr.operands.iter().all(|operand| self.is_constant_expression(operand))
    }

    /// Declares a constant, or a variable that stands in for it.
    fn define(&mut self, name: Name, ty: Type, value: Expr) -> Result<Expr> {
        let is_specialized = value.is_specialized();
        // glslang derives no aggregate from specialization constants, and no vector of halves or doubles.
        let can_be_derived =
            self.module.types.shape(ty).is_some_and(|shape| {
                shape.lanes == 1 || shape.scalar.kind != ScalarKind::Float || shape.scalar.bits == 32
            });
        let is_reference = self.module.types.pointee(self.module.types.innermost_element(ty)).is_some();
        if !self.is_constant_expression(&value) || (is_specialized && !can_be_derived) || is_reference {
            return self.define_computed(Computation { name, ty, value: Some(value) });
        }
        let declaration = format!("const {}", self.type_name(ty)?.declare(&name));
        self.declare(Section::Definitions, print::definition(declaration, &value));
        Ok(Expr::new(Kind::Constant { name, is_specialized }, []))
    }

    fn define_computed(&mut self, computation: Computation) -> Result<Expr> {
        let name = computation.name.clone();
        let declaration = self.type_name(computation.ty)?.declare(&name);
        self.declare(Section::Definitions, declaration + ";");
        self.globals.constants.computed.insert(name.clone());
        self.globals.constants.computations.push(computation);
        Ok(Expr::global(name, Effect::None))
    }

    /// Puts the assignments of the computed constants at the start of the function, which is `main`.
    pub(in crate::lower) fn compute_constants(&mut self) -> Result<()> {
        if self.globals.constants.computations.is_empty() {
            return Ok(());
        }
        let rest = self.routine.take(Body::ROOT);
        for Computation { name, ty, value } in std::mem::take(&mut self.globals.constants.computations) {
            let variable = Expr::global(name, Effect::Reads);
            match value {
                Some(value) => self.store_to_variable(variable, ty, value)?,
                None => self.clear(variable, ty)?,
            }
        }
        self.routine[Body::ROOT].extend(rest);
        Ok(())
    }

    pub(in crate::lower) fn constant(&mut self, value: Value) -> Result<Expr> {
        let values = &self.module.values;
        // A constant that specialization has fixed is still named by the types and constants that were made of it.
        let value = values.resolve(value);
        let ty = values.ty(value);
        if let Some(bits) = values.bits(value) {
            return Ok(Expr::literal(self.numeric(ty)?, bits));
        }
        if let Some(known) = self.globals.constants.values.get(&value) {
            return Ok(known.clone());
        }
        let expr = match values.op(value) {
            Op::ConstantComposite
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantComposite
            | Op::SpecConstantCompositeReplicateEXT => {
                let expr = self.composite_constant(value)?;
                self.name_aggregate(ty, expr, self.module.name_of(value))?
            }
            Op::Undef | Op::ConstantNull => self.zero(ty)?,
            op => return Err(inexpressible(format_args!("{op} as a value"))),
        };
        self.globals.constants.values.insert(value, expr.clone());
        Ok(expr)
    }

    fn composite_constant(&mut self, value: Value) -> Result<Expr> {
        let module = self.module;
        let ty = module.values.ty(value);
        let mut parts = Vec::new();
        for &part in module.values.ids(value) {
            parts.push(self.constant(part)?);
        }
        if matches!(module.values.op(value), Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT)
        {
            return self.replicate(ty, parts.pop().unwrap_or_default());
        }
        if module.types.is_vector(ty) && parts.len() > 1 && parts.iter().all(|part| *part == parts[0]) {
            return Ok(parts.swap_remove(0).wrap(Kind::Splat(self.numeric(ty)?)));
        }
        self.construct(ty, parts)
    }

    /// Gives a name to a constant that is too long to repeat.
    fn name_aggregate(&mut self, ty: Type, value: Expr, source_name: &str) -> Result<Expr> {
        let fallback = match self.module.types.kind(ty) {
            TypeKind::Array { .. } => "table",
            TypeKind::Struct { .. } if value.width() > MAX_REPEATED_WIDTH || self.has_specialized_length(ty) => {
                "record"
            }
            TypeKind::Matrix { .. } if value.operands.len() > 1 => "matrix",
            _ => return Ok(value),
        };
        let name = self.names.claim_or(source_name, fallback);
        self.define(name, ty, value)
    }

    /// The value of a type whose bits are all zero.
    pub(in crate::lower) fn zero(&mut self, ty: Type) -> Result<Expr> {
        if let Some(known) = self.globals.constants.zeros.get(&ty) {
            return Ok(known.clone());
        }
        let expr = match (self.module.types.kind(ty), self.module.part_count(ty)) {
            (TypeKind::Matrix { column, .. }, _) => {
                let diagonal = Expr::literal(self.numeric(column)?.scalar(), 0);
                Expr::call(self.type_name(ty)?.base, [diagonal])
            }
            (TypeKind::Pointer { .. }, _) => {
                let address = self.address_of(Expr::int(0));
                Expr::call(self.type_name(ty)?.base, [address])
            }
            (TypeKind::Array { .. }, None | Some(MAX_WRITTEN_ZEROS..)) => self.cleared_variable(ty)?,
            (TypeKind::Array { .. } | TypeKind::Struct { .. }, Some(count)) => self.zero_aggregate(ty, count)?,
            _ => Expr::literal(self.numeric(ty)?, 0),
        };
        self.globals.constants.zeros.insert(ty, expr.clone());
        Ok(expr)
    }

    fn zero_aggregate(&mut self, ty: Type, count: u32) -> Result<Expr> {
        let types = &self.module.types;
        let mut parts = Vec::new();
        for part in (0..count).filter_map(|index| types.part(ty, index)) {
            parts.push(self.zero(part)?);
        }
        if !parts.iter().all(|part| self.is_constant_expression(part)) {
            return self.cleared_variable(ty);
        }
        let value = self.construct(ty, parts)?;
        self.name_aggregate(ty, value, "zeros")
    }

    fn cleared_variable(&mut self, ty: Type) -> Result<Expr> {
        let name = self.names.claim("zeros");
        if self.is_opengl() || self.has_specialized_length(ty) {
            return self.define_computed(Computation { name, ty, value: None });
        }
        self.require("GL_EXT_null_initializer");
        let declaration = self.type_name(ty)?.declare(&name);
        self.declare(Section::Definitions, declaration + " = {};");
        self.globals.constants.computed.insert(name.clone());
        Ok(Expr::global(name, Effect::None))
    }
}

/// Whether a function is the constructor of a scalar or a vector.
fn is_numeric_constructor(name: &str) -> bool {
    let is_vector = name.strip_suffix(['2', '3', '4']).is_some_and(|stem| stem.ends_with("vec") && stem.len() <= 6);
    is_vector || name.ends_with("_t") || matches!(name, "bool" | "int" | "uint" | "float" | "double")
}

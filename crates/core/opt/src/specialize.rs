//! Gives specialization constants their values, and folds what is computed from them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use relume_ir::eval::{float_from_bits, float_to_bits};
use relume_ir::fold::{FloatRules, fold};
use relume_ir::spirv::Decoration;
use relume_ir::{
    Attrs, EntityRef, Error, ErrorKind, Inst, Module, Op, Origin, Result, ScalarKind, TypeKind, Value, ValueList,
};

/// A value for a specialization constant. It is converted to the constant's type, if it fits.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum SpecValue {
    /// For a boolean.
    Bool(bool),
    /// For an integer or a float, or 0 or 1 for a boolean.
    Int(i128),
    /// For a float.
    Float(f64),
    /// The bits of any type, as `VkSpecializationInfo` holds them.
    Bits(u64),
}

impl SpecValue {
    fn key(self) -> (u8, i128) {
        match self {
            SpecValue::Bool(truth) => (0, truth.into()),
            SpecValue::Int(number) => (1, number),
            SpecValue::Float(number) => (2, number.to_bits().into()),
            SpecValue::Bits(bits) => (3, bits.into()),
        }
    }

    /// The bits that the value has as a constant of this type, unless it does not fit.
    fn bits_for(self, module: &Module, constant: Value) -> Option<u64> {
        let ty = module.values.ty(constant);
        let scalar = module.types.shape(ty)?.scalar;
        let range = if module.types.is_signed(ty) {
            -i128::from(scalar.sign_bit())..=i128::from(scalar.sign_bit() - 1)
        } else {
            0..=i128::from(scalar.mask())
        };
        match (self, scalar.kind) {
            (SpecValue::Bool(truth), ScalarKind::Bool) => Some(truth.into()),
            (SpecValue::Bits(bits), ScalarKind::Bool) => Some((bits != 0).into()),
            (SpecValue::Bits(bits), _) if bits <= scalar.mask() => Some(bits),
            (SpecValue::Int(number), ScalarKind::Float) => nearest_float(number as f64, scalar.bits),
            (SpecValue::Int(number), _) if range.contains(&number) => Some(number as u64 & scalar.mask()),
            (SpecValue::Float(number), ScalarKind::Float) => nearest_float(number, scalar.bits),
            _ => None,
        }
    }
}

/// The bits of the nearest float, unless the number is so large or small that it would become infinity or zero.
fn nearest_float(number: f64, width: u8) -> Option<u64> {
    let bits = float_to_bits(number, width);
    let rounded = float_from_bits(bits, width);
    let overflows = rounded.is_infinite() && number.is_finite();
    let underflows = rounded == 0.0 && number != 0.0;
    if overflows || underflows { None } else { Some(bits) }
}

/// Floats compare by their bits.
impl PartialEq for SpecValue {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for SpecValue {}

impl std::hash::Hash for SpecValue {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident,)*) => {$(
        impl From<$source> for SpecValue {
            fn from(value: $source) -> Self {
                SpecValue::$variant(value.into())
            }
        }
    )*};
}

conversions! { bool => Bool, i32 => Int, u32 => Int, i64 => Int, u64 => Int, f32 => Float, f64 => Float, }

/// Reads `true`, `false`, an integer, a float, or bits in hexadecimal such as `0x3f800000`.
impl FromStr for SpecValue {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16).map(SpecValue::Bits).ok(),
            None => (text.parse().map(SpecValue::Bool).ok())
                .or(text.parse().map(SpecValue::Int).ok())
                .or(text.parse().map(SpecValue::Float).ok()),
        };
        match parsed {
            // Rust reads digits that overflow as infinity.
            Some(SpecValue::Float(number)) if number.is_infinite() && text.contains(|c: char| c.is_ascii_digit()) => {
                Err(Error::new(ErrorKind::Options, format!("{text} is too large for any float")))
            }
            Some(value) => Ok(value),
            None => Err(Error::new(ErrorKind::Options, format!("{text:?} is neither a boolean nor a number"))),
        }
    }
}

/// Prints what [`FromStr`] reads.
impl fmt::Display for SpecValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SpecValue::Bool(truth) => write!(out, "{truth}"),
            SpecValue::Int(number) => write!(out, "{number}"),
            SpecValue::Float(number) => write!(out, "{number:?}"),
            SpecValue::Bits(bits) => write!(out, "{bits:#x}"),
        }
    }
}

/// What to do with the specialization constants, by their ids.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialization {
    /// These become plain constants.
    pub fixed: BTreeMap<u32, SpecValue>,
    /// These get another default.
    pub defaults: BTreeMap<u32, SpecValue>,
    /// Whether all others become plain constants too, with their defaults.
    pub freezes_all: bool,
}

impl Specialization {
    /// Whether it turns any specialization constant into a plain one.
    pub fn fixes_any(&self) -> bool {
        self.freezes_all || !self.fixed.is_empty()
    }

    /// Applies it. Gives the ids that the module does not have, which Vulkan too lets pass.
    pub fn apply(&self, module: &mut Module) -> Result<Vec<u32>> {
        if *self == Self::default() {
            return Ok(Vec::new());
        }
        let mut unknown: std::collections::BTreeSet<u32> =
            self.fixed.keys().chain(self.defaults.keys()).copied().collect();
        // A global is made after its operands, so one sweep folds every chain.
        for value in (0..module.values.count()).map(Value::new) {
            module.values.resolve_ids(value);
            let constant = match module.values.op(value) {
                Op::SpecConstant => {
                    let id = module.decoration(value, Decoration::SpecId);
                    if let Some(id) = id {
                        unknown.remove(&id);
                    }
                    self.number(module, value, id)?
                }
                Op::SpecConstantComposite => composite(module, value),
                Op::SpecConstantOp => operation(module, value),
                _ => None,
            };
            if let Some(constant) = constant {
                module.values.replace(value, constant);
            }
        }
        module.globals.retain(|&global| module.values.op(global) != Op::Alias);
        let values = &mut module.values;
        for function in module.functions.values_mut() {
            function.resolve_aliases(values);
        }
        let mode_operands =
            module.entry_points.iter_mut().flat_map(|entry| &mut entry.modes).flat_map(|mode| &mut mode.ids);
        for id in mode_operands {
            *id = values.resolve(*id);
        }
        check_lengths(module).map(|()| unknown.into_iter().collect())
    }

    fn number(&self, module: &mut Module, constant: Value, id: Option<u32>) -> Result<Option<Value>> {
        let fixed = id.and_then(|id| self.fixed.get_key_value(&id));
        if let Some((id, &value)) = fixed.or(id.and_then(|id| self.defaults.get_key_value(&id))) {
            let misfit = || {
                Error::new(ErrorKind::Options, format!("{value} does not fit the type of specialization constant {id}"))
            };
            let bits = value.bits_for(module, constant).ok_or_else(misfit)?;
            let words = &[bits as u32, (bits >> 32) as u32][..module.values.literals(constant).len()];
            module.values.rewrite(constant, Op::SpecConstant, &[], words);
        }
        let ty = module.values.ty(constant);
        let literals = module.values.literals(constant).to_vec();
        if !self.freezes_all && fixed.is_none() {
            return Ok(None);
        }
        Ok(Some(module.values.intern(Op::Constant, ty, &[], &literals)))
    }
}

fn composite(module: &mut Module, value: Value) -> Option<Value> {
    let inst = module.values[value];
    let parts = module.values.copy_ids(value);
    if !parts.iter().all(|&part| module.values.is_constant(part) || module.values.is_undef(part)) {
        return None;
    }
    // The workgroup size is a decorated composite, which has to stay.
    module.values.rewrite(value, Op::ConstantComposite, &parts, &[]);
    if inst.attrs == Attrs::NONE { Some(module.composite(inst.ty, &parts)) } else { None }
}

fn operation(module: &mut Module, value: Value) -> Option<Value> {
    let ty = module.values.ty(value);
    let ids = module.values.copy_ids(value);
    let literals = module.values.literals(value).to_vec();
    if !ids.iter().all(|&id| module.values.is_constant(id)) {
        return None;
    }
    let (&opcode, literals) = literals.split_first()?;
    let op = *Op::ALL.iter().find(|op| matches!(op.origin(), Origin::Core(own) if u32::from(own) == opcode))?;
    // The verifier does not look into these, so it gets to see the operation itself.
    let plain = module.values.add(Inst::new(op, ty), &ids, literals);
    relume_ir::verify::check_types(module, plain).ok()?;
    let mut parts: ValueList = ids.iter().flat_map(|&id| module.values.ids(id)).copied().collect();
    match (op, literals) {
        (Op::VectorShuffle, picks) => {
            parts = picks.iter().map(|&pick| parts.get(pick as usize).copied()).collect::<Option<_>>()?
        }
        (Op::CompositeInsert, &[index]) => {
            parts = module.values.copy_ids(ids[1]);
            *parts.get_mut(index as usize)? = ids[0];
        }
        _ => return fold(module, Inst::new(op, ty), &ids, literals, FloatRules::Exact),
    }
    Some(module.composite(ty, &parts))
}

fn check_lengths(module: &Module) -> Result<()> {
    for ty in module.types.all() {
        let TypeKind::Array { length, .. } = module.types.kind(ty) else { continue };
        let length_type = module.values.ty(length);
        let Some(bits) = module.values.bits(module.values.resolve(length)) else { continue };
        let Some(shape) = module.types.shape(length_type) else { continue };
        let is_negative = module.types.is_signed(length_type) && shape.scalar.signed(bits) < 0;
        if bits == 0 || is_negative {
            return Err(Error::new(ErrorKind::Options, "specialization gives an array a length below 1"));
        }
    }
    Ok(())
}

//! Constants, specialization constants and global variables, which are set up before a run.

use relume_ir::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use relume_ir::{Op, Origin, ScalarKind, TypeKind, Value};
use relume_plan::Specialization;

use super::build::Builder;
use super::layout::{MAX_DEPTH, too_large};
use super::{MAX_CELLS, Resource, Space};
use crate::cell::{Cell, Operands, Register};
use crate::memory::{Handle, little_endian};
use crate::ops;
use crate::stop::{Result, Stop};

/// The most invocations in a workgroup. Devices stop at 1024 or 2048.
const MAX_WORKGROUP: u64 = 4096;

/// The set and binding that stand for the record of a shader in its binding table.
const SHADER_RECORD: (u32, u32) = (u32::MAX, u32::MAX);

impl Builder<'_> {
    pub(super) fn space_of(&self, class: StorageClass) -> Result<Space> {
        use StorageClass::*;
        let shares_outputs =
            matches!(self.program.entry.model, ExecutionModel::TessellationControl | ExecutionModel::MeshEXT);
        Ok(match class {
            Output if shares_outputs => Space::Shared,
            Function | Private | Input | Output | HitAttributeKHR => Space::Own,
            RayPayloadKHR | IncomingRayPayloadKHR | CallableDataKHR | IncomingCallableDataKHR => Space::Own,
            Workgroup | TaskPayloadWorkgroupEXT => Space::Shared,
            Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR => Space::Bound,
            UniformConstant => Space::Opaque,
            PhysicalStorageBuffer => Space::Physical,
            Image => Space::Texel,
            _ => return Err(Stop::unsupported(format!("the interpreter has no {class:?} memory"))),
        })
    }

    /// Evaluates the scalar specialization constants in their order, since the sizes of types depend on them. One
    /// that cannot be evaluated fails again where it is used.
    pub(super) fn specialize(&mut self, specialization: &[Specialization]) {
        let module = self.module;
        for &global in &module.globals {
            let is_specialized = matches!(module.values.op(global), Op::SpecConstant | Op::SpecConstantOp);
            if !is_specialized {
                continue;
            }
            let Some(register) = self.register(global).ok().filter(|register| register.length == 1) else { continue };
            let cell = &mut self.program.template[register.start as usize];
            let id = module.decoration(global, Decoration::SpecId);
            if let Some(given) = specialization.iter().find(|given| Some(given.id) == id) {
                let bits = little_endian(&given.bytes);
                let is_boolean = register.scalar.kind == ScalarKind::Bool;
                *cell = if is_boolean { Cell::truth(bits != 0) } else { Cell::of(bits & register.scalar.mask()) };
            }
            self.program.layouts.lengths.extend(cell.get().map(|bits| (global, bits)));
        }
    }

    fn constant(&mut self, value: Value) -> Result<&[Cell]> {
        let register = self.register(value)?;
        Ok(&self.program.template[register.range()])
    }

    pub(super) fn find_workgroup_size(&mut self) -> Result<()> {
        let entry = self.program.entry;
        if entry.model == ExecutionModel::TessellationControl {
            let vertices = entry.mode(ExecutionMode::OutputVertices).and_then(|mode| mode.literals.first());
            self.program.workgroup_size[0] = vertices.map_or(1, |&count| count.clamp(1, MAX_WORKGROUP as u32));
        }
        if !matches!(entry.model, ExecutionModel::GLCompute | ExecutionModel::TaskEXT | ExecutionModel::MeshEXT) {
            return Ok(());
        }
        let size = self.declared_workgroup_size()?;
        let invocations = size.iter().fold(1u64, |product, &side| product.saturating_mul(side.into()));
        match size.try_into() {
            Ok(size) if (1..=MAX_WORKGROUP).contains(&invocations) => self.program.workgroup_size = size,
            _ => return Err(Stop::unsupported(format!("a workgroup must have 1 to {MAX_WORKGROUP} invocations"))),
        }
        Ok(())
    }

    /// A constant that is the built-in `WorkgroupSize` goes before the execution modes.
    fn declared_workgroup_size(&mut self) -> Result<Vec<u32>> {
        let module = self.module;
        let entry = self.program.entry;
        let is_size = |global: &&Value| {
            module.built_in(**global) == Some(BuiltIn::WorkgroupSize) && !module.values.op(**global).is_variable()
        };
        let constants = if let Some(built_in) = module.globals.iter().find(is_size) {
            std::slice::from_ref(built_in)
        } else if let Some(mode) = entry.mode(ExecutionMode::LocalSizeId) {
            &mode.ids[..]
        } else {
            return Ok(entry.mode(ExecutionMode::LocalSize).map_or(Vec::new(), |mode| mode.literals.to_vec()));
        };
        let mut size = Vec::new();
        for &constant in constants {
            size.extend(self.constant(constant)?.iter().map(|cell| cell.bits as u32));
        }
        Ok(size)
    }

    /// Fills the register of a global value.
    pub(super) fn initialize(&mut self, register: Register) -> Result<()> {
        if self.depth > MAX_DEPTH {
            return Err(Stop::unsupported(format!("the interpreter takes constants nested at most {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let cells = self.evaluate(register);
        self.depth -= 1;
        ops::write(&mut self.program.template, register, &cells?)
    }

    fn evaluate(&mut self, register: Register) -> Result<Vec<Cell>> {
        let value = register.value;
        let values = &self.module.values;
        let length = register.length as usize;
        let (op, literals) = match (values.op(value), values.literals(value)) {
            (Op::Undef, _) => return Ok(vec![Cell::undefined(value); length]),
            (Op::ConstantNull, _) => return Ok(vec![Cell::ZERO; length]),
            (Op::Constant | Op::SpecConstant, _) => {
                return Ok(vec![Cell::of(values.literal_bits(value) & register.scalar.mask())]);
            }
            (Op::Variable, _) => return Ok(vec![Cell::of(self.variable(value)?)]),
            (Op::SpecConstantOp, [opcode, literals @ ..]) => {
                let op = Op::ALL.iter().find(|op| op.origin() == Origin::Core(*opcode as u16));
                (*op.ok_or_else(|| Stop::lacks(Op::SpecConstantOp))?, literals)
            }
            other => other,
        };
        let registers = values.ids(value).iter().map(|&id| self.register(id)).collect::<Result<Vec<_>>>()?;
        let pure = self.pure(op, value, literals)?;
        let mut cells = Vec::new();
        let operands = Operands { cells: &self.program.template, registers: &registers, value };
        ops::compute(&pure, op, register, operands, &mut cells)?;
        Ok(cells)
    }

    /// Sets up a global variable, and gives the bits of the pointer to it.
    fn variable(&mut self, variable: Value) -> Result<u64> {
        let (class, ty) = self.pointee(variable)?;
        let space = self.space_of(class)?;
        if matches!(space, Space::Bound | Space::Opaque) {
            return self.resource(variable);
        }
        let initial = match self.module.values.ids(variable) {
            &[initializer] => self.constant(initializer)?.to_vec(),
            _ => vec![Cell::undefined(variable); self.program.layouts.cells(ty)? as usize],
        };
        if space == Space::Shared {
            let start = self.program.shared.len();
            let is_block = self.module.find_decoration(self.module.types.attrs(ty), None, Decoration::Block).is_some();
            if class == StorageClass::Workgroup && is_block && start > 0 {
                return Err(Stop::unsupported("the interpreter does not alias blocks of workgroup memory"));
            }
            if start + initial.len() > MAX_CELLS as usize {
                return Err(too_large());
            }
            self.program.shared.extend(initial);
            self.add_ports(variable, start as u32, true)?;
            return Ok(start as u64);
        }
        let storage = self.allocate(variable, ty)?;
        ops::write(&mut self.program.template, storage, &initial)?;
        self.program.private.push(storage);
        self.add_ports(variable, storage.start, false)?;
        Ok(storage.start.into())
    }

    fn resource(&mut self, variable: Value) -> Result<u64> {
        let module = self.module;
        let (class, pointee) = self.pointee(variable)?;
        let (ty, is_array) = match module.types.kind(pointee) {
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => (element, true),
            _ => (pointee, false),
        };
        if module.types.innermost_element(ty) != ty {
            return Err(Stop::unsupported("an array of descriptors has several dimensions"));
        }
        let number = |kind| module.decoration(variable, kind).unwrap_or(0);
        let binding = match class {
            StorageClass::PushConstant => None,
            StorageClass::ShaderRecordBufferKHR => Some(SHADER_RECORD),
            _ => Some((number(Decoration::DescriptorSet), number(Decoration::Binding))),
        };
        let handle = Handle::of_resource(self.program.resources.len())?;
        self.program.resources.push(Resource { variable, binding, ty, is_array });
        Ok(handle.bits())
    }
}

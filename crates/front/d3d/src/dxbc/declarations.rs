//! What a program declares for all of its code, and how that code divides into phases and subroutines.

use std::collections::BTreeMap;
use std::ops;

use relume_ir::{Error, Result, Type};

use super::decode::{IMMEDIATE_CONSTANT_BUFFER, Instruction, Program};
use super::opcode::Opcode;
use super::operand::{File, Mask, Operand};
use crate::container::Signatures;
use crate::shader::{
    Class, Denormals, Element, Properties, Range, ResourceKind, Shader, Stage, SystemValue, UNBOUNDED, View,
};

/// The number of `v`, `o` and `vpc` registers.
pub(super) const VARYING_REGISTERS: u32 = 32;
/// Depth, coverage and the stencil reference are kept behind the `o` registers.
pub(super) const OUTPUT_ROWS: u32 = VARYING_REGISTERS + 3;
const DEPTH_ROW: u32 = VARYING_REGISTERS;
const COVERAGE_ROW: u32 = VARYING_REGISTERS + 1;
const STENCIL_ROW: u32 = VARYING_REGISTERS + 2;

const STREAMS: usize = 4;
/// Direct3D allows 4,096 for temporaries, for an array of them, and for the immediate constant buffer.
pub(super) const MAX_REGISTERS: u32 = 1 << 16;
/// Direct3D allows 32 KiB.
const MAX_SHARED_BYTES: u64 = 1 << 24;

/// For each output row, the components that are declared.
pub(super) type OutputMasks = [Mask; OUTPUT_ROWS as usize];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PhaseKind {
    /// All the code of a shader, or what a hull shader has before its phases.
    Main,
    ControlPoints,
    /// A fork or join phase, whose outputs are patch constants.
    Patch,
}

/// Code with its own temporaries and labels. The ranges count instructions.
#[derive(Clone, Debug)]
pub(super) struct Phase {
    pub(super) kind: PhaseKind,
    pub(super) instances: u32,
    pub(super) body: ops::Range<usize>,
    pub(super) subroutines: Vec<(u32, ops::Range<usize>)>,
}

/// A block of group-shared memory, in words.
#[derive(Clone, Copy, Debug)]
pub(super) struct SharedBlock {
    /// That of a structured block.
    pub(super) stride: Option<u32>,
    pub(super) length: u32,
}

pub(super) struct Declarations {
    pub(super) shader: Shader,
    pub(super) phases: Vec<Phase>,
    /// Whether float arithmetic may be rearranged, where it is not marked as precise.
    pub(super) allows_refactoring: bool,
    /// The most that any phase has.
    pub(super) temporaries: u32,
    pub(super) immediate_constants: Vec<[u32; 4]>,
    /// For each indexable temporary, the number of components up to the last that is written. FXC declares all four.
    pub(super) written_components: BTreeMap<u32, u32>,
    pub(super) outputs: [OutputMasks; STREAMS],
    pub(super) patch_outputs: OutputMasks,
    pub(super) resources: BTreeMap<(char, u32), (Range, View)>,
    shared: BTreeMap<u32, SharedBlock>,
    /// The stream that outputs are being declared for.
    stream: usize,
}

/// The row of an output register that has no index.
pub(super) fn special_output_row(file: File) -> Option<u32> {
    match file {
        File::Depth | File::DepthGreaterEqual | File::DepthLessEqual => Some(DEPTH_ROW),
        File::OutputCoverage => Some(COVERAGE_ROW),
        File::StencilReference => Some(STENCIL_ROW),
        _ => None,
    }
}

/// The row that an output element takes its value from.
pub(super) fn output_row(element: &Element) -> Option<u32> {
    match element.system {
        _ if element.register < VARYING_REGISTERS => Some(element.register),
        SystemValue::Depth | SystemValue::DepthGreaterEqual | SystemValue::DepthLessEqual => Some(DEPTH_ROW),
        SystemValue::Coverage => Some(COVERAGE_ROW),
        SystemValue::StencilRef => Some(STENCIL_ROW),
        _ => None,
    }
}

/// The components of its register that an element takes up.
pub(super) fn columns(element: &Element) -> Mask {
    Mask(Mask::first(element.columns as usize).0 << element.first_column.min(3) & Mask::ALL.0)
}

pub(super) fn stream(operand: &Operand) -> Result<usize> {
    let number = operand.number() as usize;
    if operand.file != File::Stream || number >= STREAMS {
        return Err(Error::malformed(format!("{} is not a stream", operand.name())));
    }
    Ok(number)
}

pub(super) fn register_count(count: u32) -> Result<u32> {
    if count > MAX_REGISTERS {
        return Err(Error::limit(format!("more than {MAX_REGISTERS} registers are declared")));
    }
    Ok(count)
}

fn class(operand: &Operand) -> Result<Class> {
    match operand.file {
        File::ConstantBuffer => Ok(Class::Cbv),
        File::Resource => Ok(Class::Srv),
        File::Sampler => Ok(Class::Sampler),
        File::UnorderedAccess => Ok(Class::Uav),
        _ => Err(Error::malformed(format!("{} is not a resource", operand.name()))),
    }
}

fn dimension(number: u32) -> Result<ResourceKind> {
    use ResourceKind::*;
    Ok(match number {
        1 => TypedBuffer,
        2 => Texture1D,
        3 => Texture2D,
        4 => Texture2DMs,
        5 => Texture3D,
        6 => TextureCube,
        7 => Texture1DArray,
        8 => Texture2DArray,
        9 => Texture2DMsArray,
        10 => TextureCubeArray,
        _ => return Err(Error::unsupported(format!("resource dimension {number} is unknown"))),
    })
}

fn texel_type(return_types: u32) -> Result<Type> {
    match return_types & 0xf {
        1 | 2 | 5 => Ok(Type::F32),
        3 => Ok(Type::I32),
        // A texture of doubles has a format of unsigned words.
        4 | 6 | 7 => Ok(Type::U32),
        other => Err(Error::unsupported(format!("return type {other} is unknown"))),
    }
}

impl Phase {
    fn starting_at(position: usize, kind: PhaseKind) -> Self {
        Self { kind, instances: 1, body: position..position, subroutines: Vec::new() }
    }
}

impl Declarations {
    pub(super) fn collect(program: &Program, signatures: Signatures) -> Result<Self> {
        /// The stages after compute exist only in DXIL.
        const LAST_KIND: u32 = 5;
        let stage = match Stage::from_kind(program.kind) {
            Some(stage) if program.kind <= LAST_KIND => stage,
            _ => return Err(Error::unsupported(format!("DXBC program type {} is unknown", program.kind))),
        };
        let Signatures { inputs, outputs, patch } = signatures;
        let properties = Properties { is_dxbc: true, denormals: Denormals::Flush, ..Properties::default() };
        let mut declarations = Self {
            shader: Shader { name: "main".to_owned(), stage, properties, inputs, outputs, patch },
            phases: Vec::new(),
            allows_refactoring: false,
            temporaries: 0,
            immediate_constants: Vec::new(),
            written_components: BTreeMap::new(),
            outputs: [[Mask::default(); _]; _],
            patch_outputs: [Mask::default(); _],
            resources: BTreeMap::new(),
            shared: BTreeMap::new(),
            stream: 0,
        };
        let mut phase = Phase::starting_at(0, PhaseKind::Main);
        for (next, instruction) in (1..).zip(program.instructions()) {
            let place = |error: Error| error.at(instruction.place());
            declarations.divide(&mut phase, &instruction, next).map_err(place)?;
            declarations.declare(program, &phase, &instruction).map_err(place)?;
            declarations.note_written_arrays(&instruction);
        }
        declarations.phases.push(phase);
        Ok(declarations)
    }

    fn note_written_arrays(&mut self, instruction: &Instruction) {
        for operand in instruction.destinations() {
            if operand.file == File::IndexableTemporary {
                let reach = operand.mask().components().last().map_or(0, |last| last as u32 + 1);
                let known = self.written_components.entry(operand.number()).or_default();
                *known = reach.max(*known);
            }
        }
    }

    /// The range and the view that an operand refers to.
    pub(super) fn resource(&self, operand: &Operand) -> Result<(Range, View)> {
        self.resources.get(&(class(operand)?.letter(), operand.number())).copied().ok_or_else(|| operand.undeclared())
    }

    pub(super) fn shared_block(&self, operand: &Operand) -> Result<SharedBlock> {
        self.shared.get(&operand.number()).copied().ok_or_else(|| operand.undeclared())
    }

    /// Adds an instruction to the current phase, or starts another phase at `next`.
    fn divide(&mut self, phase: &mut Phase, instruction: &Instruction, next: usize) -> Result<()> {
        use Opcode::*;
        match instruction.opcode {
            opcode @ (HsControlPointPhase | HsForkPhase | HsJoinPhase) => {
                if self.shader.stage != Stage::Hull {
                    return Err(Error::malformed(format!("{} is outside a hull shader", opcode.name())));
                }
                let kind = if opcode == HsControlPointPhase { PhaseKind::ControlPoints } else { PhaseKind::Patch };
                self.phases.push(std::mem::replace(phase, Phase::starting_at(next, kind)));
                return Ok(());
            }
            Label => phase.subroutines.push((instruction.operands[0].number(), next..next)),
            DclHsForkPhaseInstanceCount | DclHsJoinPhaseInstanceCount => phase.instances = instruction.word(0)?,
            _ => {}
        }
        match phase.subroutines.last_mut() {
            Some((_, subroutine)) => subroutine.end = next,
            None => phase.body.end = next,
        }
        Ok(())
    }

    fn declare(&mut self, program: &Program, phase: &Phase, instruction: &Instruction) -> Result<()> {
        use Opcode::*;
        let properties = &mut self.shader.properties;
        match instruction.opcode {
            DclGlobalFlags => {
                self.allows_refactoring = instruction.flag(11);
                properties.early_depth_test = instruction.flag(13);
            }
            DclThreadGroup => properties.threads = [instruction.word(0)?, instruction.word(1)?, instruction.word(2)?],
            DclInputprimitive => properties.input_primitive = instruction.control(6),
            // Several streams all have points, so one topology stands for all.
            DclOutputtopology => properties.topology = instruction.control(7),
            DclMaxout => properties.max_vertices = instruction.word(0)?,
            DclGsInstances => properties.instances = instruction.word(0)?,
            DclInputControlPointCount => properties.input_points = instruction.control(6),
            DclOutputControlPointCount => properties.output_points = instruction.control(6),
            DclTessellatorDomain => properties.domain = instruction.control(2),
            DclTessellatorPartitioning => properties.partitioning = instruction.control(3),
            DclTessellatorOutputPrimitive => properties.output_primitive = instruction.control(3),
            DclHsMaxTessfactor => properties.max_tess_factor = Some(f32::from_bits(instruction.word(0)?)),
            DclTemps => self.temporaries = self.temporaries.max(register_count(instruction.word(0)?)?),
            DclStream => self.stream = stream(&instruction.operands[0])?,
            DclInputPs | DclInputPsSgv | DclInputPsSiv => self.declare_interpolation(instruction),
            DclOutput | DclOutputSgv | DclOutputSiv => self.declare_output(phase, &instruction.operands[0])?,
            DclTgsmRaw | DclTgsmStructured => self.declare_shared_memory(instruction)?,
            DclConstantbuffer
            | DclSampler
            | DclResource
            | DclResourceRaw
            | DclResourceStructured
            | DclUavTyped
            | DclUavRaw
            | DclUavStructured => self.declare_resource(program.has_ranges(), instruction)?,
            Customdata if instruction.control(21) == IMMEDIATE_CONSTANT_BUFFER => {
                register_count((instruction.words().len() / 4) as u32)?;
                self.immediate_constants = Vec::from_iter(instruction.words()).as_chunks().0.to_vec();
            }
            opcode @ (DclFunctionBody | DclFunctionTable | DclInterface | Fcall) => {
                return Err(Error::unsupported(format!(
                    "{} needs class linkage, which is not supported",
                    opcode.name()
                )));
            }
            _ => {}
        }
        Ok(())
    }

    fn declare_interpolation(&mut self, instruction: &Instruction) {
        let operand = &instruction.operands[0];
        let is_named = |element: &&mut Element| {
            operand.file == File::Input
                && element.register == operand.number()
                && columns(element).0 & operand.mask().0 != 0
        };
        for element in self.shader.inputs.iter_mut().filter(is_named) {
            element.interpolation = instruction.control(4);
        }
    }

    fn declare_output(&mut self, phase: &Phase, operand: &Operand) -> Result<()> {
        let row = match special_output_row(operand.file) {
            Some(row) => row,
            None if operand.file == File::Output && operand.number() < VARYING_REGISTERS => operand.number(),
            None => return Err(Error::malformed(format!("{} is not an output", operand.name()))),
        };
        let (masks, elements) = match phase.kind {
            PhaseKind::Patch => (&mut self.patch_outputs, &self.shader.patch),
            _ => (&mut self.outputs[self.stream], &self.shader.outputs),
        };
        if !elements.iter().any(|element| output_row(element) == Some(row)) {
            return Err(Error::malformed(format!("{} is in no signature", operand.name())));
        }
        masks[row as usize].0 |= operand.mask().0;
        Ok(())
    }

    fn declare_shared_memory(&mut self, instruction: &Instruction) -> Result<()> {
        let operand = &instruction.operands[0];
        let size = instruction.word(0)?;
        let is_structured = instruction.opcode == Opcode::DclTgsmStructured;
        let bytes = u64::from(size) * if is_structured { instruction.word(1)?.into() } else { 1 };
        if !self.shader.stage.has_thread_groups() || bytes == 0 || !size.is_multiple_of(4) {
            return Err(Error::malformed(format!("{} is not whole words that a group shares", operand.name())));
        }
        if bytes > MAX_SHARED_BYTES {
            return Err(Error::limit(format!("{} has more than {MAX_SHARED_BYTES} bytes", operand.name())));
        }
        let stride = if is_structured { Some(size / 4) } else { None };
        let block = SharedBlock { stride, length: (bytes / 4) as u32 };
        self.shared.insert(operand.number(), block);
        Ok(())
    }

    fn declare_resource(&mut self, has_ranges: bool, instruction: &Instruction) -> Result<()> {
        use Opcode::*;
        let operand = &instruction.operands[0];
        let class = class(operand)?;
        let [id, first, last] = operand.indices.map(|index| index.offset);
        let plain = |kind| View::new(class, kind);
        // The second of each pair is the number of words before the space.
        let (mut view, words) = match (instruction.opcode, class) {
            (DclConstantbuffer, Class::Cbv) => {
                let rows = if has_ranges { instruction.word(0)? } else { first };
                (View { size: rows.saturating_mul(16), ..plain(ResourceKind::ConstantBuffer) }, 1)
            }
            (DclSampler, Class::Sampler) => (plain(ResourceKind::Sampler), 0),
            (DclResourceRaw, Class::Srv) | (DclUavRaw, Class::Uav) => (plain(ResourceKind::RawBuffer), 0),
            (DclResourceStructured, Class::Srv) | (DclUavStructured, Class::Uav) => {
                (View { size: instruction.word(0)?, ..plain(ResourceKind::StructuredBuffer) }, 1)
            }
            (DclResource, Class::Srv) | (DclUavTyped, Class::Uav) => {
                (View { component: texel_type(instruction.word(0)?)?, ..plain(dimension(instruction.control(5))?) }, 1)
            }
            (opcode, _) => {
                return Err(Error::malformed(format!("{} cannot declare {}", opcode.name(), operand.name())));
            }
        };
        if class == Class::Uav {
            view.is_coherent = instruction.flag(16);
            view.is_rasterizer_ordered = instruction.flag(17);
        }
        let range = if has_ranges {
            let count = if last == u32::MAX { UNBOUNDED } else { (last + 1).saturating_sub(first) };
            Range { class, space: instruction.word(words)?, first, count }
        } else {
            Range { class, space: 0, first: id, count: 1 }
        };
        self.resources.insert((class.letter(), id), (range, view));
        Ok(())
    }
}

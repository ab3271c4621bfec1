//! What a program declares for all of its code, and how that code divides into phases and subroutines.

mod resources;

use std::collections::BTreeMap;
use std::ops;

use relume_ir::{Error, Result};

pub(super) use self::resources::Resources;
use super::decode::{IMMEDIATE_CONSTANT_BUFFER, Instruction, Program};
use super::field;
use super::opcode::Opcode;
use super::operand::{File, Mask, Operand};
use crate::container::Signatures;
use crate::shader::{Denormals, Element, Properties, STREAMS, Shader, Stage, SystemValue};

/// The number of `v`, `o` and `vpc` registers.
pub(super) const VARYING_REGISTERS: u32 = 32;
/// Depth, coverage and the stencil reference are kept behind the `o` registers.
pub(super) const OUTPUT_ROWS: u32 = VARYING_REGISTERS + 3;
const DEPTH_ROW: u32 = VARYING_REGISTERS;
const COVERAGE_ROW: u32 = VARYING_REGISTERS + 1;
const STENCIL_ROW: u32 = VARYING_REGISTERS + 2;

/// Direct3D allows 4,096 for temporaries, and for an array of them.
pub(super) const MAX_REGISTERS: u32 = 1 << 16;
/// As many as one constant of SPIR-V holds. Direct3D allows 4,096.
const MAX_IMMEDIATE_ROWS: usize = 65_531;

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
    /// Each with its label.
    pub(super) subroutines: Vec<(u32, ops::Range<usize>)>,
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
    pub(super) outputs: [OutputMasks; STREAMS as usize],
    pub(super) patch_outputs: OutputMasks,
    pub(super) resources: Resources,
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
    if operand.file != File::Stream || operand.number() >= STREAMS {
        return Err(Error::malformed(format!("{} is not a stream", operand.name())));
    }
    Ok(operand.number() as usize)
}

pub(super) fn register_count(count: u32) -> Result<u32> {
    if count > MAX_REGISTERS {
        return Err(Error::limit(format!("more than {MAX_REGISTERS} registers are declared")));
    }
    Ok(count)
}

fn immediate_rows(instruction: &Instruction) -> Result<Vec<[u32; 4]>> {
    if instruction.words().len() / 4 > MAX_IMMEDIATE_ROWS {
        return Err(Error::limit(format!("the immediate constant buffer has more than {MAX_IMMEDIATE_ROWS} rows")));
    }
    Ok(Vec::from_iter(instruction.words()).as_chunks().0.to_vec())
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
            resources: Resources::default(),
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
                let known = self.written_components.entry(operand.number()).or_default();
                *known = operand.mask().reach().max(*known);
            }
        }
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
                self.allows_refactoring = instruction.flag(field::ALLOWS_REFACTORING);
                properties.early_depth_test = instruction.flag(field::EARLY_DEPTH_TEST);
            }
            DclThreadGroup => properties.threads = [instruction.word(0)?, instruction.word(1)?, instruction.word(2)?],
            DclInputprimitive => properties.input_primitive = instruction.field(field::INPUT_PRIMITIVE),
            // Several streams all have points, so one topology stands for all.
            DclOutputtopology => properties.topology = instruction.field(field::TOPOLOGY),
            DclMaxout => properties.max_vertices = instruction.word(0)?,
            DclGsInstances => properties.instances = instruction.word(0)?,
            DclInputControlPointCount => properties.input_points = instruction.field(field::CONTROL_POINTS),
            DclOutputControlPointCount => properties.output_points = instruction.field(field::CONTROL_POINTS),
            DclTessellatorDomain => properties.domain = instruction.field(field::DOMAIN),
            DclTessellatorPartitioning => properties.partitioning = instruction.field(field::PARTITIONING),
            DclTessellatorOutputPrimitive => properties.output_primitive = instruction.field(field::OUTPUT_PRIMITIVE),
            DclHsMaxTessfactor => properties.max_tess_factor = Some(f32::from_bits(instruction.word(0)?)),
            DclTemps => self.temporaries = self.temporaries.max(register_count(instruction.word(0)?)?),
            DclStream => self.stream = stream(&instruction.operands[0])?,
            DclInputPs | DclInputPsSgv | DclInputPsSiv => self.declare_interpolation(instruction),
            DclOutput | DclOutputSgv | DclOutputSiv => self.declare_output(phase, &instruction.operands[0])?,
            DclTgsmRaw | DclTgsmStructured => self.resources.declare_shared(self.shader.stage, instruction)?,
            DclConstantbuffer
            | DclSampler
            | DclResource
            | DclResourceRaw
            | DclResourceStructured
            | DclUavTyped
            | DclUavRaw
            | DclUavStructured => self.resources.declare(program.has_ranges(), instruction)?,
            Customdata if instruction.field(field::CUSTOM_DATA_CLASS) == IMMEDIATE_CONSTANT_BUFFER => {
                self.immediate_constants = immediate_rows(instruction)?;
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
            element.interpolation = instruction.field(field::INTERPOLATION);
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
}

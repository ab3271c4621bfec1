//! Lists a program with the mnemonics and register names of Direct3D's assembly, one instruction to a line.

use std::fmt::{self, Display, Formatter, Write};

use super::decode::{IMMEDIATE_CONSTANT_BUFFER, Instruction, Program};
use super::field;
use super::opcode::Opcode;
use super::operand::{File, Index, Mask, Operand, Selection};

/// Deeper blocks are not indented further, which keeps a listing linear in its program.
const MAX_INDENT: usize = 32;

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];

// The names of each enumeration's values from 0, with `-` where a value has none.
const STAGES: &str = "ps vs gs hs ds cs";
const DIMENSIONS: &str = "- buffer texture1d texture2d texture2dms texture3d texturecube texture1darray \
    texture2darray texture2dmsarray texturecubearray";
const RETURN_TYPES: &str = "- unorm snorm sint uint float mixed double continued unused";
const INTERPOLATIONS: &str = "- constant linear linear_centroid linear_noperspective \
    linear_noperspective_centroid linear_sample linear_noperspective_sample";
const SYSTEM_VALUES: &str = "- position clip_distance cull_distance rendertarget_array_index viewport_array_index \
    vertex_id primitive_id instance_id is_front_face sample_index quad_edge0 quad_edge1 quad_edge2 quad_edge3 \
    quad_inside0 quad_inside1 triangle_edge0 triangle_edge1 triangle_edge2 triangle_inside line_detail line_density";
const PRIMITIVES: &str = "- point line triangle - - lineadj triangleadj";
const TOPOLOGIES: &str = "- pointlist - linestrip - trianglestrip";
const DOMAINS: &str = "- isoline tri quad";
const PARTITIONINGS: &str = "- integer pow2 fractional_odd fractional_even";
const TESSELLATOR_OUTPUTS: &str = "- point line triangle_cw triangle_ccw";
const SAMPLER_MODES: &str = "mode_default mode_comparison mode_mono";
const PRECISIONS: &str = "- min16f min10f - min16i min16u";

// The names of flags, from the lowest bit.
const GLOBAL_FLAGS: &str = "refactoringAllowed enableDoublePrecisionFloatOps forceEarlyDepthStencil \
    enableRawAndStructuredBuffers skipOptimization enableMinimumPrecision enable11_1DoubleExtensions \
    enable11_1ShaderExtensions allResourcesBound";
const SYNC_FLAGS: &str = "t g ugroup uglobal";
const UAV_FLAGS: &str = "glc rov - - - - - opc";

/// A value of an enumeration, which displays as its name, or else as its number.
struct Named(&'static str, u32);

impl Display for Named {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.0.split_whitespace().nth(self.1 as usize).filter(|&name| name != "-") {
            Some(name) => out.write_str(name),
            None => self.1.fmt(out),
        }
    }
}

fn flags(out: &mut Formatter, separator: char, names: &'static str, bits: u32) -> fmt::Result {
    for bit in 0..u32::BITS {
        if bits >> bit & 1 != 0 {
            write!(out, "{separator}{}", Named(names, bit))?;
        }
    }
    Ok(())
}

fn components(out: &mut Formatter, mask: Mask) -> fmt::Result {
    mask.components().try_for_each(|component| out.write_char(COMPONENTS[component]))
}

fn list<T>(
    out: &mut Formatter,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.write_str(", ")?;
        }
        write(out, item)?;
    }
    Ok(())
}

/// Writes a word as the type that the letter of its operand gives it. Without one, the likelier reading is taken.
fn word(out: &mut Formatter, letter: u8, bits: u32) -> fmt::Result {
    let float = f32::from_bits(bits);
    let is_small = (bits as i32).unsigned_abs() <= 0xffff;
    match letter {
        b'f' if float.is_finite() => write!(out, "{float:?}"),
        b'x' if float.is_normal() => write!(out, "{float:?}"),
        b'i' | b'x' if is_small => write!(out, "{}", bits as i32),
        b'u' if bits <= 0xffff => write!(out, "{bits}"),
        _ => write!(out, "{bits:#010x}"),
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        use Opcode::*;
        writeln!(out, "{}_{}_{}", Named(STAGES, self.kind), self.model.0, self.model.1)?;
        let mut depth = 0usize;
        for instruction in self.instructions() {
            let opcode = instruction.opcode;
            if matches!(opcode, Endif | Endloop | Endswitch) {
                depth = depth.saturating_sub(1);
            }
            let indent = if matches!(opcode, Else | Case | Default) { depth.saturating_sub(1) } else { depth };
            write!(out, "{:06x}  {:width$}", instruction.offset, "", width = 2 * indent.min(MAX_INDENT))?;
            self.write_instruction(out, &instruction)?;
            out.write_char('\n')?;
            if matches!(opcode, If | Loop | Switch) {
                depth += 1;
            }
        }
        Ok(())
    }
}

impl Program {
    fn write_instruction(&self, out: &mut Formatter, instruction: &Instruction) -> fmt::Result {
        if instruction.opcode == Opcode::Customdata {
            return write_custom_data(out, instruction);
        }
        out.write_str(instruction.opcode.name())?;
        write_controls(out, instruction)?;
        let mut separator = " ";
        for (operand, &letter) in instruction.operands.iter().zip(instruction.opcode.operands()) {
            out.write_str(separator)?;
            separator = ", ";
            self.write_operand(out, operand, letter)?;
        }
        // Only declarations have plain words that mean something.
        if instruction.opcode.is_declaration() || instruction.opcode == Opcode::Fcall {
            for (position, bits) in instruction.words().enumerate() {
                out.write_str(separator)?;
                separator = ", ";
                write_plain_word(out, instruction.opcode, position, bits)?;
            }
        }
        Ok(())
    }

    fn write_operand(&self, out: &mut Formatter, operand: &Operand, letter: u8) -> fmt::Result {
        let bar = if operand.absolute { "|" } else { "" };
        write!(out, "{}{bar}{}", if operand.negate { "-" } else { "" }, operand.file.name())?;
        if matches!(operand.file, File::Immediate | File::Immediate64) {
            write_immediate(out, operand, letter)?;
        } else {
            self.write_indices(out, operand)?;
            write_selection(out, operand)?;
        }
        out.write_str(bar)?;
        if operand.minimum_precision != 0 {
            write!(out, " {{{}}}", Named(PRECISIONS, operand.minimum_precision.into()))?;
        }
        out.write_str(if operand.non_uniform { " {nonuniform}" } else { "" })
    }

    fn write_indices(&self, out: &mut Formatter, operand: &Operand) -> fmt::Result {
        use File::*;
        let starts_with_number = match operand.file {
            Input | InputControlPoint | OutputControlPoint => operand.index_count == 1,
            file => file != ImmediateConstantBuffer,
        };
        for (position, &index @ Index { offset, .. }) in operand.indices().iter().enumerate() {
            match self.relative(index) {
                Some(relative) => {
                    out.write_char('[')?;
                    self.write_operand(out, relative, b'u')?;
                    write!(out, " + {offset}]")?;
                }
                None if position == 0 && starts_with_number => write!(out, "{offset}")?,
                None => write!(out, "[{offset}]")?,
            }
        }
        Ok(())
    }
}

fn write_selection(out: &mut Formatter, operand: &Operand) -> fmt::Result {
    match operand.selection {
        Selection::None | Selection::Scalar | Selection::Mask(Mask(0)) => Ok(()),
        Selection::Mask(_) | Selection::One(_) => {
            out.write_char('.')?;
            components(out, operand.mask())
        }
        Selection::Swizzle(_) => {
            out.write_char('.')?;
            (0..4).try_for_each(|component| out.write_char(COMPONENTS[operand.swizzle(component)]))
        }
    }
}

fn write_immediate(out: &mut Formatter, operand: &Operand, letter: u8) -> fmt::Result {
    let is_scalar = matches!(operand.selection, Selection::None | Selection::Scalar);
    out.write_char('(')?;
    if operand.file == File::Immediate64 {
        let (pairs, _) = operand.immediate.as_chunks();
        list(out, &pairs[..if is_scalar { 1 } else { 2 }], |out, &[low, high]| {
            write!(out, "{:?}", f64::from_bits(u64::from(high) << 32 | u64::from(low)))
        })?;
    } else {
        list(out, &operand.immediate[..if is_scalar { 1 } else { 4 }], |out, &bits| word(out, letter, bits))?;
    }
    out.write_char(')')
}

fn write_custom_data(out: &mut Formatter, instruction: &Instruction) -> fmt::Result {
    let class = instruction.field(field::CUSTOM_DATA_CLASS);
    if class != IMMEDIATE_CONSTANT_BUFFER {
        return write!(out, "customdata {class}, {} words", instruction.words().len());
    }
    out.write_str("dcl_immediate_constant_buffer")?;
    for (position, bits) in instruction.words().enumerate() {
        out.write_str(if position % 4 == 0 { "\n          " } else { ", " })?;
        word(out, b'x', bits)?;
    }
    Ok(())
}

/// Writes what the opcode token says besides the opcode.
fn write_controls(out: &mut Formatter, instruction: &Instruction) -> fmt::Result {
    use Opcode::*;
    let named = |names, field| Named(names, instruction.field(field));
    match instruction.opcode {
        If | Breakc | Continuec | Retc | Callc | Discard => {
            out.write_str(if instruction.tests_non_zero() { "_nz" } else { "_z" })
        }
        Sync => flags(out, '_', SYNC_FLAGS, instruction.field(field::SYNC_FLAGS)),
        DclGlobalFlags => flags(out, ' ', GLOBAL_FLAGS, instruction.field(field::GLOBAL_FLAGS)),
        DclResource => write!(out, "_{}", named(DIMENSIONS, field::DIMENSION)),
        DclUavTyped => {
            write!(out, "_{}", named(DIMENSIONS, field::DIMENSION))?;
            flags(out, '_', UAV_FLAGS, instruction.field(field::UAV_FLAGS))
        }
        DclUavRaw | DclUavStructured => flags(out, '_', UAV_FLAGS, instruction.field(field::UAV_FLAGS)),
        DclConstantbuffer => {
            out.write_str(if instruction.flag(field::IS_INDEXED_DYNAMICALLY) { " dynamicIndexed" } else { "" })
        }
        DclSampler => write!(out, " {}", named(SAMPLER_MODES, field::SAMPLER_MODE)),
        DclInputPs | DclInputPsSgv | DclInputPsSiv => write!(out, " {}", named(INTERPOLATIONS, field::INTERPOLATION)),
        DclInputprimitive => match instruction.field(field::INPUT_PRIMITIVE) {
            patch @ 8.. => write!(out, " patch{}", patch - 7),
            primitive => write!(out, " {}", Named(PRIMITIVES, primitive)),
        },
        DclOutputtopology => write!(out, " {}", named(TOPOLOGIES, field::TOPOLOGY)),
        DclInputControlPointCount | DclOutputControlPointCount => {
            write!(out, " {}", instruction.field(field::CONTROL_POINTS))
        }
        DclTessellatorDomain => write!(out, " {}", named(DOMAINS, field::DOMAIN)),
        DclTessellatorPartitioning => write!(out, " {}", named(PARTITIONINGS, field::PARTITIONING)),
        DclTessellatorOutputPrimitive => write!(out, " {}", named(TESSELLATOR_OUTPUTS, field::OUTPUT_PRIMITIVE)),
        opcode if opcode.operands().first().is_some_and(u8::is_ascii_uppercase) => write_modifiers(out, instruction),
        _ => Ok(()),
    }
}

fn write_modifiers(out: &mut Formatter, instruction: &Instruction) -> fmt::Result {
    out.write_str(match (instruction.opcode, instruction.field(field::RESULT_FORM)) {
        (Opcode::Resinfo, 1) => "_rcpFloat",
        (Opcode::Resinfo, 2) | (Opcode::SampleInfo, 1) => "_uint",
        _ => "",
    })?;
    out.write_str(if instruction.saturates() { "_sat" } else { "" })?;
    if let [u, v, w] = instruction.texel_offset
        && [u, v, w] != [0; 3]
    {
        write!(out, "_aoffimmi({u}, {v}, {w})")?;
    }
    if !instruction.precise().is_empty() {
        out.write_str(" [precise(")?;
        components(out, instruction.precise())?;
        out.write_str(")]")?;
    }
    Ok(())
}

fn write_plain_word(out: &mut Formatter, opcode: Opcode, position: usize, bits: u32) -> fmt::Result {
    use Opcode::*;
    match (opcode, position) {
        (DclResource | DclUavTyped, 0) => {
            out.write_char('(')?;
            list(out, 0..4, |out, component| Named(RETURN_TYPES, bits >> (4 * component) & 0xf).fmt(out))?;
            out.write_char(')')
        }
        (DclInputSgv | DclInputSiv | DclInputPsSgv | DclInputPsSiv | DclOutputSgv | DclOutputSiv, 0) => {
            Named(SYSTEM_VALUES, bits).fmt(out)
        }
        (DclHsMaxTessfactor, 0) => word(out, b'f', bits),
        _ => bits.fmt(out),
    }
}

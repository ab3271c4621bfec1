//! The nine constants from which titles take the layout of the LDS. They shape the code, so they become assumptions.

use indexmap::IndexMap;
use relume_ir::analysis::{Cfg, Table};
use relume_ir::{Error, ErrorKind, Function, Module, Op, PrivateOp, Result, Value};
use relume_lift::trace::Tracer;
use relume_target::{Origin, Recorder};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::survey::shares_patches;
use crate::api::{Stage, State};
use crate::bind::leaves;
use crate::private::{Private, slot};
use crate::shader::Shader;

const CONSTANTS_BYTES: i64 = 36;
/// The most bytes of a control point, and of the constants of a patch.
const MAX_BYTES: u32 = 512;

/// Where the first patch of a group lies in the LDS, in bytes. Its inputs start at 0.
#[derive(Clone, Copy)]
pub struct PatchLayout {
    pub input_stride: u32,
    pub output_stride: u32,
    pub output_base: u32,
    pub constants_bytes: u32,
    pub constants_base: u32,
}

/// The address of a buffer, as its two words.
type Buffer = [Box<Origin>; 2];

impl PatchLayout {
    /// `word` gives each of the nine that it is asked for.
    fn read(state: &State, mut word: impl FnMut(u32) -> Result<u32>) -> Result<Self> {
        let layout = Self {
            input_stride: word(0)?,
            output_stride: word(1)?,
            output_base: word(3)?,
            constants_bytes: word(4)?,
            constants_base: word(5)?,
        };
        match layout.contradiction(state, word(6)?) {
            Some(cause) => Err(Error::new(ErrorKind::Guest, format!("the nine constants of the LDS {cause}"))),
            None => Ok(layout),
        }
    }

    /// Whether the outputs of the hull shader are its inputs.
    pub fn passes_points_on(self) -> bool {
        self.output_base == 0
    }

    fn contradiction(self, state: &State, patch_bytes: u32) -> Option<&'static str> {
        let sizes = [self.input_stride, self.output_stride, self.constants_bytes];
        let bases = [self.output_base, self.constants_base];
        if sizes.iter().chain(&bases).any(|bytes| bytes % 4 != 0) {
            return Some("are not all whole words");
        }
        if sizes.iter().any(|&bytes| bytes > MAX_BYTES) || bases.iter().any(|&base| base > 64 << 10) {
            return Some("give a control point or a patch more than 512 bytes, or leave the LDS");
        }
        let inputs_end = state.input_control_points * self.input_stride;
        let mut outputs_end = self.output_base + state.output_control_points * self.output_stride;
        if self.passes_points_on() {
            outputs_end = inputs_end;
            if self.output_stride != self.input_stride || state.output_control_points > state.input_control_points {
                return Some("lay the outputs over the inputs, which have another shape");
            }
        } else if patch_bytes != state.output_control_points * self.output_stride {
            return Some("contradict output_control_points");
        } else if self.output_base < inputs_end {
            return Some("contradict input_control_points");
        }
        if self.constants_bytes > 0 && self.constants_base < outputs_end {
            return Some("lay the constants of a patch over its control points");
        }
        None
    }
}

/// Finds the layout of a shader that tessellates on chip, and puts constants in place of the loads of it that go into
/// addresses.
pub fn fold(
    shader: Shader,
    guest: &mut Recorder,
    module: &mut Module,
    function: &mut Function,
) -> Result<Option<PatchLayout>> {
    let state = shader.state;
    if state.off_chip || !matches!(state.stage, Stage::Hull | Stage::Domain) {
        return Ok(None);
    }
    let mut candidates = loads_in_addresses(shader, module, function);
    // A buffer of the title's own may give an index too, but seldom as many words.
    candidates.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let mut first_error = None;
    for ([low, high], loads) in candidates {
        let mut word = |index: u32| {
            let origin = Origin::Load { low: low.clone(), high: high.clone(), offset: (4 * index).into() };
            guest.read(&origin, u32::MAX)
        };
        match PatchLayout::read(state, &mut word) {
            Ok(layout) => {
                for (load, index) in loads {
                    let constant = module.u32(word(index)?);
                    module.values.replace(load, constant);
                }
                function.resolve_aliases(&mut module.values);
                return Ok(Some(layout));
            }
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    match (state.patch_layout, first_error) {
        (Some(words), _) => PatchLayout::read(state, |index| Ok(words[index as usize])).map(Some),
        (None, Some(error)) => Err(error),
        (None, None) => Ok(None),
    }
}

/// The loads from the first nine words of any buffer that go into an address in the LDS, each with its word.
fn loads_in_addresses(
    shader: Shader,
    module: &Module,
    function: &Function,
) -> IndexMap<Buffer, Vec<(Value, u32)>, FxBuildHasher> {
    let values = &module.values;
    let cfg = Cfg::of(function);
    let mut arguments: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for edge in cfg.order().iter().flat_map(|&block| function[block].terminator.edges()) {
        for (&parameter, &argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
            arguments.entry(parameter).or_default().push(argument);
        }
    }
    let is_shared = |&op: &Value| {
        matches!(Private::of(values, op), Some(Private::Read | Private::Write))
            && shares_patches(shader.state, shader.instruction_of(values, op))
    };
    let mut pending: Vec<_> = function.insts().filter(is_shared).map(|op| values.ids(op)[slot::OFFSET]).collect();

    let tracer = Tracer::new(module, function, leaves);
    let mut is_seen = Table::filled(values.count(), false);
    let mut loads = IndexMap::<Buffer, Vec<_>, _>::default();
    while let Some(value) = pending.pop() {
        if is_seen[value] {
            continue;
        }
        is_seen[value] = true;
        if values.op(value) == Op::Parameter {
            pending.extend(arguments.get(&value).into_iter().flatten());
        } else if !values.op(value).is_private() {
            pending.extend(values.ids(value));
        } else if let Some(Origin::Load { low, high, offset: offset @ 0..CONSTANTS_BYTES }) =
            tracer.origin(module, value)
        {
            loads.entry([low, high]).or_default().push((value, offset as u32 / 4));
        }
    }
    loads
}

//! Reads the copy shader of a geometry shader as a map: from the words of an emitted vertex to the exports.
//!
//! It is lifted and simplified in a module of its own. What is left must be loads from the ring, arithmetic on them and
//! exports, which are then built again for each vertex.

use relume_ir::analysis::Flow;
use relume_ir::{
    Block, Builder, Error, ErrorKind, Flags, Function, Module, Op, PrivateOp, Result, Terminator, Type, Value,
};
use relume_lift::wave::Wave;
use relume_target::{Recorder, Simplify};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::reach::{Reach, common_divisor};
use super::survey::{Survey, unresolved};
use crate::api::{CopyShader, Stage, State};
use crate::link::{Link, Ring};
use crate::outputs::{FIRST_PARAMETER, Outputs};
use crate::private::Private;
use crate::program::Program;
use crate::shader::{Mode, Shader};
use crate::shortcuts::Shortcuts;
use crate::{entry_point, lift, masks};

/// What a word of one geometry invocation is in the ring as the copy shader sees it, where 16 of them take turns.
const BYTES_PER_WORD: u32 = 64;
/// The most words that one invocation has in the ring.
pub const MAX_WORDS: u32 = 1 << 15;
const MAX_VERTICES: u32 = 1024;
/// The most steps of a map. A vertex has up to 144 words.
const MAX_STEPS: usize = 1024;

enum Step {
    /// The word with this index in the ring, for the first vertex.
    Load(u32),
    Constant(Type, u64),
    /// An operation on the results of earlier steps.
    Compute(Op, Type, SmallVec<[usize; 3]>),
}

pub struct CopyMap {
    steps: Vec<Step>,
    /// Each target with the steps that give its channels.
    exports: Vec<(u32, [usize; 4])>,
    /// How many vertices the ring has room for on each stream.
    pub vertices: u32,
}

impl CopyMap {
    /// The map of a geometry shader. No other stage has one.
    pub fn read(geometry: Shader, guest: &mut Recorder, simplify: Simplify) -> Result<Option<Self>> {
        let state = geometry.state;
        if state.stage != Stage::Geometry {
            return Ok(None);
        }
        let Some(copy) = state.copy.as_ref().filter(|copy| !copy.code.is_empty()) else {
            return Err(Error::new(
                ErrorKind::Guest,
                "a geometry shader needs its copy shader, and the state has none",
            ));
        };
        Self::translate(geometry, copy, guest, simplify).map(Some).map_err(|error| error.about("the copy shader"))
    }

    fn translate(geometry: Shader, copy: &CopyShader, guest: &mut Recorder, simplify: Simplify) -> Result<Self> {
        let &CopyShader { code_address, user_data_count, dx10_clamp, ieee_mode, .. } = copy;
        let plain = geometry.state.clone();
        let state = &State {
            stage: Stage::Vertex,
            hardware_stage: None,
            copy: None,
            code_address,
            user_data_count,
            dx10_clamp,
            ieee_mode,
            ..plain
        };
        state.check()?;
        let program = &Program::read(&copy.code, state, guest)?;
        let shader = Shader { program, state, code_bytes: copy.code.len(), mode: Mode::Lane, ..geometry };

        let module = &mut Module::default();
        let flow = &mut Flow::default();
        Private::declare(module);
        Wave::declare(module);
        Link::declare(module);
        let interface = &mut entry_point::declare(shader, module)?;
        let (mut function, _) =
            lift::lift(shader, &Shortcuts::default(), module, interface, &mut Outputs::copied(), flow)?;
        masks::propagate(module, &mut function, flow);
        let id = module.functions.push(function);
        simplify(module)?;
        module.edit(id, |module, function| {
            function.resolve_aliases(&mut module.values);
            let survey = Survey::of(shader, guest, module, function)?;
            let mut map = Self::of_function(module, function, &survey)?;
            map.vertices = map.vertices_in_ring(geometry.state)?;
            Ok(map)
        })
    }

    fn of_function(module: &Module, function: &Function, survey: &Survey) -> Result<Self> {
        let map = Self { steps: Vec::new(), exports: Vec::new(), vertices: 0 };
        let mut reader = Reader { module, map, steps: FxHashMap::default(), loads: FxHashMap::default() };
        for access in survey.to(Ring::Vertices).filter(|access| !access.writes) {
            let index_of = |(_, address): (u32, Reach)| match address.known() {
                Some(bytes) if bytes % BYTES_PER_WORD == 0 && bytes / BYTES_PER_WORD < MAX_WORDS => {
                    Ok(bytes / BYTES_PER_WORD)
                }
                _ => Err(access.blame(unresolved(Ring::Emitted, "it is no fixed dword of the vertex"))),
            };
            reader.loads.insert(access.op, access.addresses().map(index_of).collect::<Result<_>>()?);
        }
        if !matches!(function[Block::ENTRY].terminator, Terminator::Return(_)) {
            return Err(Error::unsupported("it branches on what the vertex or the user data holds"));
        }
        for &inst in &function[Block::ENTRY].insts {
            reader.read(inst).map_err(|error| error.at(module.place_of(inst)))?;
        }
        Ok(reader.map)
    }

    /// The indices of the words that the first vertex has in the ring.
    pub fn words(&self) -> impl Iterator<Item = u32> {
        self.steps.iter().filter_map(|step| if let Step::Load(index) = *step { Some(index) } else { None })
    }

    /// The locations that the parameters take.
    pub fn parameters(&self) -> u32 {
        self.exports.iter().map(|&(target, _)| (target + 1).saturating_sub(FIRST_PARAMETER)).max().unwrap_or(0)
    }

    /// The vertices of a stream lie side by side in each dword. In some titles the register disagrees with the distance
    /// of the dwords, and then the code is right.
    fn vertices_in_ring(&self, state: &State) -> Result<u32> {
        let distance = common_divisor(self.words());
        let last_dword = self.words().max().and_then(|index| index.checked_div(state.max_vertices));
        let is_within_item = last_dword.is_some_and(|dword| dword < state.gs_vertex_dwords[0]);
        if distance == 0 || (is_within_item && distance.is_multiple_of(state.max_vertices)) {
            return Ok(state.max_vertices);
        }
        if distance > MAX_VERTICES {
            return Err(unresolved(Ring::Emitted, format_args!("its dwords lie {distance} vertices apart")));
        }
        Ok(distance)
    }

    /// Builds the exports of one vertex. `load` gives the vertex's word for each of [`words`](Self::words).
    pub fn exports(
        &self,
        builder: &mut Builder,
        mut load: impl FnMut(&mut Builder, u32) -> Value,
    ) -> Vec<(u32, [Value; 4])> {
        builder.float_flags = Flags::PRECISE;
        let mut results: Vec<Value> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            results.push(match step {
                &Step::Load(index) => load(builder, index),
                &Step::Constant(ty, bits) => builder.constant(ty, bits),
                Step::Compute(op, ty, operands) => {
                    let operands: SmallVec<[Value; 3]> = operands.iter().map(|&operand| results[operand]).collect();
                    builder.emit(*op, *ty, &operands)
                }
            });
        }
        self.exports.iter().map(|&(target, channels)| (target, channels.map(|channel| results[channel]))).collect()
    }
}

struct Reader<'a> {
    module: &'a Module,
    map: CopyMap,
    /// The step of each value that the map can compute.
    steps: FxHashMap<Value, usize>,
    /// The words of each load from the ring.
    loads: FxHashMap<Value, SmallVec<[u32; 4]>>,
}

impl Reader<'_> {
    /// What cannot be computed gets no step, which matters only if an export needs it.
    fn read(&mut self, inst: Value) -> Result<()> {
        let values = &self.module.values;
        let op = values.op(inst);
        let ids = values.ids(inst);
        let is_scalar = [Type::BOOL, Type::U32, Type::I32, Type::F32].contains(&values.ty(inst));
        if let Some(&[target]) = Link::Export.literals(values, inst) {
            return self.read_export(target, ids);
        }
        let loaded = match (op, ids) {
            (Op::CompositeExtract, [load]) => {
                self.loads.get(load).and_then(|words| words.get(values.literals(inst)[0] as usize))
            }
            _ if is_scalar => self.loads.get(&inst).and_then(|words| words.first()),
            _ => None,
        };
        let is_arithmetic = op.signature().is_some()
            || matches!(
                op,
                Op::Bitcast | Op::Select | Op::BitFieldUExtract | Op::BitFieldSExtract | Op::BitFieldInsert
            );
        if let Some(&index) = loaded {
            self.add(inst, Step::Load(index));
        } else if op.effects().is_observable() {
            return Err(Error::unsupported("it has another effect than its exports"));
        } else if is_scalar && is_arithmetic {
            let operands: Option<_> = ids.iter().map(|&id| self.step_of(id)).collect();
            if let Some(operands) = operands {
                self.add(inst, Step::Compute(op, values.ty(inst), operands));
            }
        }
        if self.map.steps.len() + self.map.exports.len() > MAX_STEPS {
            return Err(Error::limit(format!("it has more than {MAX_STEPS} operations")));
        }
        Ok(())
    }

    fn read_export(&mut self, target: u32, ids: &[Value]) -> Result<()> {
        let channels: Option<Vec<_>> = ids[1..].iter().map(|&id| self.step_of(id)).collect();
        match (self.module.values.bits(ids[0]), channels.as_deref()) {
            (Some(0), _) => {}
            (Some(_), Some(&[x, y, z, w])) => self.map.exports.push((target, [x, y, z, w])),
            _ => return Err(Error::unsupported("an export depends on more than the words of the vertex")),
        }
        Ok(())
    }

    fn step_of(&mut self, value: Value) -> Option<usize> {
        let values = &self.module.values;
        let is_scalar = [Type::BOOL, Type::U32, Type::I32, Type::F32].contains(&values.ty(value));
        if let Some(bits) = values.bits(value)
            && is_scalar
            && !self.steps.contains_key(&value)
        {
            self.add(value, Step::Constant(values.ty(value), bits));
        }
        self.steps.get(&value).copied()
    }

    fn add(&mut self, value: Value, step: Step) {
        self.steps.insert(value, self.map.steps.len());
        self.map.steps.push(step);
    }
}

//! Finds the accesses to rings, and the addresses that each lane can reach by them.
//!
//! A buffer instruction goes to a ring if the register that the hardware loaded with the ring's offset went into its
//! address, or if it has the V# of such an instruction. What a V# holds and where it lies does not count.
//! In the tessellation stages, all of the LDS is a ring.

mod lane;
mod paths;

use relume_ir::{Block, Error, Function, Module, Place, PrivateOp, Result, Value};
use relume_lift::trace::Tracer;
use relume_target::Recorder;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::lane::Lane;
use self::paths::Paths;
use super::reach::Reach;
use crate::access::{Action, data_share_offsets, reads_operand_from_memory};
use crate::api::{HardwareStage, Stage, State};
use crate::bind::leaves;
use crate::decode::{Encoding, Instruction};
use crate::fields::buffer::FORMAT;
use crate::fields::{BufferFormat, PLAIN_SELECTS};
use crate::link::Ring;
use crate::private::{Private, slot};
use crate::shader::Shader;

/// One instruction that loads or stores whole words of a ring.
pub struct RingAccess {
    pub op: Value,
    pub ring: Ring,
    pub writes: bool,
    /// Whether data decides that it is made.
    pub is_conditional: bool,
    /// For each lane that may make it, the lane's number and the sum of the address registers.
    pub lanes: Vec<(u32, Reach)>,
    /// What is added to that for each word.
    pub offsets: SmallVec<[u32; 4]>,
    name: &'static str,
    place: Place,
}

pub struct Survey {
    pub accesses: Vec<RingAccess>,
    /// The vector memory operations that no lane comes to.
    pub unreached: FxHashSet<Value>,
}

/// What the lanes have shown about one vector memory operation.
struct Sighting {
    op: Value,
    block: Block,
    is_buffer: bool,
    is_reached: bool,
    is_conditional: bool,
    lanes: Vec<(u32, Reach)>,
    /// The rings that have gone into its offsets, and into the rest of its address.
    offset_marks: Reach,
    other_marks: Reach,
}

impl Sighting {
    fn new(op: Value, block: Block, encoding: Encoding) -> Self {
        let unmarked = Reach::exactly(0);
        Self {
            op,
            block,
            is_buffer: encoding != Encoding::Ds,
            is_reached: false,
            is_conditional: false,
            lanes: Vec::new(),
            offset_marks: unmarked,
            other_marks: unmarked,
        }
    }

    /// Notes what a lane that comes to the operation has in its operands.
    fn add_lane(&mut self, module: &Module, paths: &Paths, lane: &Lane, number: u32) {
        let ids = module.values.ids(self.op);
        let exec = ids[slot::EXEC];
        let facts = paths.assuming(paths.in_block(self.block), exec, true);
        let operand = |slot: usize| lane.reach_given(ids[slot], &facts);
        self.is_reached = true;
        self.is_conditional |= facts.iter().any(|&(fact, _)| !lane.reach(fact).is_exact());

        let mut address = operand(slot::OFFSET);
        if self.is_buffer {
            address = address.plus(operand(slot::SCALAR_OFFSET));
            self.offset_marks = self.offset_marks.with_marks_of(address);
        }
        for slot in slot::BUFFER.start..=slot::INDEX {
            self.other_marks = self.other_marks.with_marks_of(operand(slot));
        }
        let may_be_active = lane.reach(exec).known() != Some(0);
        if may_be_active {
            self.lanes.push((number, address));
        }
    }
}

impl RingAccess {
    /// The address of each word in each lane.
    pub fn addresses(&self) -> impl Iterator<Item = (u32, Reach)> {
        self.offsets.iter().flat_map(|&offset| self.word(offset))
    }

    /// The address of one word in each lane.
    pub fn word(&self, offset: u32) -> impl Iterator<Item = (u32, Reach)> {
        self.lanes.iter().map(move |&(lane, start)| (lane, start.plus(Reach::exactly(offset))))
    }

    /// The bytes by which the address grows from lane to lane, if it does so evenly.
    pub fn lane_stride(&self) -> Option<u32> {
        let [(first_lane, first), (second_lane, second), ..] = self.lanes[..] else { return None };
        let stride = (second.nominal() - first.nominal()) / i64::from(second_lane - first_lane);
        let is_in_step = |&(lane, address): &(u32, Reach)| {
            address.nominal() - first.nominal() == stride * i64::from(lane - first_lane)
        };
        if stride > 0 && self.lanes.iter().all(is_in_step) { u32::try_from(stride).ok() } else { None }
    }

    pub fn blame(&self, error: Error) -> Error {
        error.about(self.name).at(self.place)
    }
}

pub fn unresolved(ring: Ring, cause: impl std::fmt::Display) -> Error {
    Error::unsupported(format!("the access to {} cannot be resolved: {cause}", ring.name()))
}

/// Whether an instruction is one whose LDS is a ring.
pub fn shares_patches(state: &State, inst: &Instruction) -> bool {
    let tessellates = matches!(state.stage, Stage::Hull | Stage::Domain) || state.runs_as() == Some(HardwareStage::Ls);
    tessellates && inst.encoding == Encoding::Ds && !inst.is_global_data_share()
}

impl Survey {
    /// The function's aliases are resolved.
    pub fn of(shader: Shader, guest: &mut Recorder, module: &Module, function: &Function) -> Result<Self> {
        let mut survey = Self { accesses: Vec::new(), unreached: FxHashSet::default() };
        let mut words = Words { shader, guest, module, function, tracer: None };
        let sightings = sightings(shader, module, function);
        let descriptor_of = |sighting: &Sighting| &module.values.ids(sighting.op)[slot::BUFFER];
        let marked = sightings
            .iter()
            .filter_map(|sighting| Some((descriptor_of(sighting), sighting.offset_marks.rings().next()?)));
        let rings: FxHashMap<&[Value], Ring> = marked.collect();
        for sighting in sightings {
            let op = sighting.op;
            let inst = shader.instruction_of(&module.values, op);
            let place = shader.place_of(inst);
            let blame = |error: Error| error.about(inst.row().name).at(place);
            if !sighting.is_reached {
                survey.unreached.insert(op);
                continue;
            }
            let Some(ring) = ring_of(shader.state, inst, &sighting, descriptor_of(&sighting), &rings).map_err(blame)?
            else {
                continue;
            };
            let offsets = words.offsets(ring, inst, op).map_err(blame)?;
            let writes = Private::Write.matches(&module.values, op);
            let Sighting { is_conditional, lanes, .. } = sighting;
            let access = RingAccess { op, ring, writes, is_conditional, lanes, offsets, name: inst.row().name, place };
            check_alignment(&access, inst).map_err(blame)?;
            survey.accesses.push(access);
        }
        Ok(survey)
    }

    pub fn to(&self, ring: Ring) -> impl Iterator<Item = &RingAccess> + Clone {
        self.accesses.iter().filter(move |access| access.ring == ring)
    }

    pub fn writes_to(&self, ring: Ring) -> impl Iterator<Item = &RingAccess> + Clone {
        self.to(ring).filter(|access| access.writes)
    }
}

fn sightings(shader: Shader, module: &Module, function: &Function) -> Vec<Sighting> {
    let values = &module.values;
    let paths = Paths::of(values, function);
    let mut sightings = Vec::new();
    let is_access = |&op: &Value| matches!(Private::of(values, op), Some(Private::Read | Private::Write));
    for &block in paths.flow.cfg.order() {
        for op in function[block].insts.iter().copied().filter(is_access) {
            let encoding = shader.instruction_of(values, op).encoding;
            if encoding != Encoding::Mimg {
                sightings.push(Sighting::new(op, block, encoding));
            }
        }
    }

    // Only the lanes of a hull shader differ in what they reach.
    let is_hull = shader.state.stage == Stage::Hull;
    let lanes = if is_hull { shader.state.output_control_points } else { 1 };
    for number in 0..lanes {
        let lane = Lane::follow(module, &paths, if is_hull { Some(number) } else { None });
        for sighting in sightings.iter_mut().filter(|sighting| lane.reaches(sighting.block)) {
            sighting.add_lane(module, &paths, &lane, number);
        }
    }
    sightings
}

/// `known` has the ring of each V# that an access with a sure mark has.
fn ring_of(
    state: &State,
    inst: &Instruction,
    sighting: &Sighting,
    descriptor: &[Value],
    known: &FxHashMap<&[Value], Ring>,
) -> Result<Option<Ring>> {
    if shares_patches(state, inst) {
        return Ok(Some(Ring::DataShare));
    }
    if inst.loads_into_data_share() && state.stage != Stage::Geometry {
        return Err(unresolved(Ring::DataShare, "a buffer is loaded into it"));
    }
    if inst.encoding == Encoding::Ds {
        return Ok(None);
    }
    if let Some(ring) = sighting.other_marks.rings().next() {
        return Err(unresolved(ring, "its offset went into a V# or an index"));
    }
    let mut rings = sighting.offset_marks.rings();
    match (rings.next(), rings.next()) {
        (Some(ring), Some(other)) => return Err(unresolved(ring, format_args!("it also goes to {}", other.name()))),
        (Some(ring), None) => return Ok(Some(ring)),
        _ => {}
    }
    if let Some(&ring) = known.get(descriptor) {
        return Ok(Some(ring));
    }
    // A register may keep a mark on a path on which nothing uses it. The ring's own V# is then known to be another.
    let is_in_doubt =
        |&ring: &Ring| sighting.offset_marks.may_be_marked(ring) && !known.values().any(|&other| other == ring);
    match Ring::ALL.iter().find(|ring| is_in_doubt(ring)) {
        Some(&ring) => Err(unresolved(ring, "its address comes from there on some paths only")),
        None => Ok(None),
    }
}

/// The hardware drops the low bits of an address, which no compiler relies on here.
fn check_alignment(access: &RingAccess, inst: &Instruction) -> Result<()> {
    let is_wide = inst.encoding == Encoding::Ds && !inst.has_two_addresses();
    let alignment = if is_wide { (4 * access.offsets.len() as u32).next_power_of_two() } else { 4 };
    let is_aligned = |(_, address): (u32, Reach)| address.at[0] % alignment == 0 && address.step % 4 == 0;
    if access.word(access.offsets[0]).all(is_aligned) {
        return Ok(());
    }
    Err(unresolved(access.ring, "its address is not known to be aligned"))
}

/// Takes instructions apart into words.
struct Words<'a, 'g> {
    shader: Shader<'a>,
    guest: &'a mut Recorder<'g>,
    module: &'a Module,
    function: &'a Function,
    tracer: Option<Tracer>,
}

impl Words<'_, '_> {
    fn offsets(&mut self, ring: Ring, inst: &Instruction, op: Value) -> Result<SmallVec<[u32; 4]>> {
        let ids = self.module.values.ids(op);
        let bytes = match Action::of(inst)? {
            Action::Load { bytes: bytes @ 4.., .. } | Action::Store { bytes: bytes @ 4.. } => bytes,
            Action::LoadFormatted { channels } | Action::StoreFormatted { channels } => {
                self.check_format(ring, inst, ids[slot::BUFFER.end - 1], channels)?;
                4 * channels
            }
            _ => return Err(unresolved(ring, "it is no load or store of whole words")),
        };
        let starts = if inst.encoding == Encoding::Ds {
            let limit = self.module.values.bits(ids[slot::SCALAR_OFFSET]);
            if limit.is_none_or(|limit| limit < self.shader.state.lds_bytes.max(1).into()) {
                return Err(unresolved(ring, "M0 is not known to open all of it"));
            }
            if reads_operand_from_memory(inst.opcode) {
                return Err(unresolved(ring, "it copies from one address to another"));
            }
            data_share_offsets(inst)
        } else if inst.encoding == Encoding::Flat
            || inst.is_addr64()
            || inst.has_index()
            || inst.loads_into_data_share()
        {
            return Err(unresolved(ring, "it is not addressed by an offset alone"));
        } else {
            smallvec::smallvec![inst.fixed_offset()]
        };
        Ok(starts.into_iter().flat_map(|start| (start..start + bytes).step_by(4)).collect())
    }

    /// A formatted access moves words as they are if its format has that many channels of 32 bits.
    fn check_format(&mut self, ring: Ring, inst: &Instruction, last_word: Value, channels: u32) -> Result<()> {
        /// The data formats of one to four words, and the number formats that convert nothing.
        const DATA_FORMATS: [u32; 4] = [4, 11, 13, 14];
        const NUMBER_FORMATS: [u32; 3] = [4, 5, 7];
        let BufferFormat { data, number, selects } = if inst.encoding == Encoding::Mtbuf {
            BufferFormat::of_instruction(inst)
        } else {
            let tracer = self.tracer.get_or_insert_with(|| Tracer::new(self.module, self.function, leaves));
            let origin =
                tracer.origin(self.module, last_word).ok_or_else(|| unresolved(ring, "its format is computed"))?;
            BufferFormat::of_descriptor(self.guest.read(&origin, FORMAT.mask)?)
        };
        let has_plain_selects = (selects ^ PLAIN_SELECTS) & ((1 << (3 * channels)) - 1) == 0;
        if data == DATA_FORMATS[channels as usize - 1] && NUMBER_FORMATS.contains(&number) && has_plain_selects {
            return Ok(());
        }
        Err(unresolved(ring, "its format converts the words"))
    }
}

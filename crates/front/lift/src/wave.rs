//! Waves: the lanes that a console runs in step, 64 on GCN and 32 in a Maxwell warp, in a compute shader.
//!
//! A front end lifts a function in which each invocation is one lane and follows its own branches. It says with a
//! [`Wave`] operation where lanes meet. Lanes also meet in memory, as the accesses of a wave happen in order, and
//! [`order`] turns that into operations too. [`lower`] then takes the cheapest step that is right for the target:
//!
//! 1. Where lanes never meet, nothing is left to do.
//! 2. Where they only need an order, they get barriers.
//! 3. Where they exchange values within the reach of a host subgroup, they use its operations.
//! 4. Any other exchange goes through workgroup memory.
//!
//! A barrier must be reached by a whole *team*: the workgroup, or a subgroup that holds whole waves. Where control flow
//! parts a team, `spine` moves the meetings to a path that all of it takes.

mod address;
mod exchange;
mod layout;
pub mod order;
pub mod patch;
mod polling;
mod spine;
mod team;

use relume_ir::spirv::{ExecutionMode, MemorySemantics};
use relume_ir::{Builder, Function, Module, PrivateOp, Result, Type, Value};
use relume_target::{Lifted, Target};

use self::exchange::Exchange;
use self::layout::Layout;
use self::spine::Schedule;
use self::team::{Team, TeamLanes};
use crate::control::replace_private_ops;
use crate::stage::Interface;

/// The smallest subgroup that a front end relies on, which is a quad.
const SMALLEST_SUBGROUP: u32 = 4;

relume_ir::private_ops! {
    /// Each is described with its value operands, and after a semicolon its literals. The lanes that *take part* in
    /// one are those of the wave that reach it in the same trip of the loops around it.
    #[allow(missing_docs)]
    pub enum Wave in "wave" {
        /// The index of the lane in its workgroup.
        Index: PrivatePure,
        /// `; axis`: its local id.
        Id: PrivatePure,
        /// Its number in the wave.
        Lane: PrivatePure,
        /// The index of the first lane of its wave.
        Start: PrivatePure,
        /// `vote`: two words, with a bit for each lane that takes part and votes yes.
        Ballot: PrivateConvergent,
        /// `word, lane; reach`: the word of that lane. Both lie in an aligned group of `reach` lanes.
        Shuffle: PrivateConvergent,
        /// `word; bits`: the word of the lane whose number differs in these bits.
        Flip: PrivateConvergent,
        /// `vote`: whether any lane of the team votes yes.
        AnyInTeam: PrivateConvergent,
        /// `; memory semantics`: the wave's earlier accesses to that memory come before its later ones.
        Order: PrivateEffect,
        /// The guest's barrier, at which the waves of a workgroup that have not ended wait for each other.
        Barrier: PrivateEffect,
    }
}

impl Wave {
    /// Appends one of the operations that say where a lane is, which have no operands.
    pub fn read(self, builder: &mut Builder) -> Value {
        self.emit(builder, Type::U32, &[], &[])
    }

    /// Appends a [`Wave::Ballot`], and gives its low and its high word.
    pub fn ballot(builder: &mut Builder, vote: Value) -> [Value; 2] {
        let ty = builder.types.vector(Type::U32, 2);
        let words = Self::Ballot.emit(builder, ty, &[vote], &[]);
        [0, 1].map(|half| builder.extract(words, half))
    }
}

/// How the lanes of a workgroup form waves.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The lanes of a wave: a power of two up to 64.
    pub lanes: u32,
    /// The guest's workgroup.
    pub size: [u32; 3],
    /// Whether the lanes that fill up the last wave are invocations too.
    pub is_padded: bool,
}

impl Shape {
    /// The invocations of the host's workgroup.
    pub fn invocations(self) -> u32 {
        let count: u32 = self.size.iter().product();
        if self.is_padded { count.next_multiple_of(self.lanes) } else { count }
    }

    fn is_one_wave(self) -> bool {
        self.invocations() <= self.lanes
    }

    /// What an operation that says where a lane is gives for the lane with this index.
    fn place(self, wave: Wave, axis: u32, index: u32) -> Option<u32> {
        let [width, height, depth] = self.size;
        match wave {
            Wave::Index => Some(index),
            Wave::Id => Some([index % width, index / width % height, index / width / height % depth][axis as usize]),
            Wave::Lane => Some(index % self.lanes),
            Wave::Start => Some(index - index % self.lanes),
            _ => None,
        }
    }

    /// The size of the aligned group of lanes within which an operation exchanges values, if it does.
    fn reach(self, module: &Module, op: Value) -> Option<u32> {
        let literals = module.values.literals(op);
        let reach = match Wave::of(&module.values, op)? {
            Wave::Ballot => self.lanes,
            Wave::Shuffle => literals[1],
            Wave::Flip => (literals[1] + 1).next_power_of_two(),
            _ => return None,
        };
        Some(reach.min(self.invocations().next_power_of_two()).max(SMALLEST_SUBGROUP))
    }
}

/// Which subgroup sizes the output may count on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizes {
    /// It is right for every size that the target has.
    AllOfTarget,
    /// It may ask for the target's larger sizes, and the reflection says so.
    AsReflected,
}

/// What the host's subgroups do for a shader.
#[derive(Clone, Copy)]
struct Subgroups {
    /// The lanes that each is relied on to have. It is 0 if the shader does not use them.
    least: u32,
    most: u32,
}

impl Subgroups {
    fn choose(module: &Module, function: &Function, shape: Shape, target: &Target, sizes: Sizes) -> Self {
        let (smallest, most) = target.subgroup_sizes().into_inner();
        let available = if sizes == Sizes::AsReflected { most } else { smallest };
        let reaches = function.insts().filter_map(|inst| shape.reach(module, inst));
        let mut least = reaches.filter(|&reach| reach <= available).max().unwrap_or(0);

        // Waves that are subgroups keep their order without waiting for the other waves.
        let has_order = function.insts().any(|inst| Wave::Order.matches(&module.values, inst));
        if has_order && !shape.is_one_wave() && smallest >= shape.lanes {
            least = shape.lanes;
        }
        if least > 0 {
            least = least.max(smallest);
        }
        Self { least, most }
    }

    fn hold(self, lanes: u32) -> bool {
        lanes <= self.least
    }
}

/// Replaces the [`Wave`] operations of a compute shader that has no other private operations left, and whose variables
/// have their decorations. It may make the workgroup one row.
pub fn lower<R>(
    module: &mut Module,
    function: &mut Function,
    interface: &mut Interface,
    shape: Shape,
    target: &Target,
    sizes: Sizes,
    lifted: &mut Lifted<R>,
) -> Result<()> {
    if !function.insts().any(|inst| module.values.op(inst).is_private()) {
        return Ok(());
    }
    function.resolve_aliases(&mut module.values);
    let mut subgroups = Subgroups::choose(module, function, shape, target, sizes);
    let team = gather_teams(module, function, shape, subgroups)?;
    // The votes that the spine has added need no memory either, if a subgroup holds the whole workgroup.
    let smallest = *target.subgroup_sizes().start();
    if smallest >= shape.invocations() && function.insts().any(|inst| Wave::AnyInTeam.matches(&module.values, inst)) {
        subgroups.least = subgroups.least.max(smallest);
    }

    let mut exchange = Exchange::new(shape, subgroups, team, interface);
    replace_private_ops(module, function, |builder, op| exchange.lower(builder, op))?;
    let uses_memory = exchange.uses_memory();
    exchange.finish(module, function);

    if shape.is_padded || subgroups.least > 0 {
        let entry = &mut module.entry_points[0];
        entry.modes.retain(|mode| mode.mode != ExecutionMode::LocalSize);
        entry.add_mode(ExecutionMode::LocalSize, &[shape.invocations(), 1, 1]);
    }
    if subgroups.least > 0 {
        lifted.subgroup_sizes = Some(subgroups.least..=subgroups.most);
    }
    if uses_memory {
        lifted.notice("a wave may not fit a subgroup of the target, so its lanes talk through workgroup memory");
    }
    Ok(())
}

/// Makes sure that a whole team reaches each operation that becomes a barrier, and says what a team is.
fn gather_teams(module: &mut Module, function: &mut Function, shape: Shape, subgroups: Subgroups) -> Result<Team> {
    let is_meeting = |module: &Module, inst: Value| match Wave::of(&module.values, inst) {
        Some(Wave::Order | Wave::Barrier) => true,
        _ => shape.reach(module, inst).is_some_and(|reach| !subgroups.hold(reach)),
    };
    if !function.insts().any(|inst| is_meeting(module, inst)) {
        return Ok(Team::Workgroup);
    }

    let lanes = TeamLanes { shape, is_one_wave: shape.is_one_wave() };
    let mut layout = Layout::of(module, function, lanes);
    let is_barrier = |inst: &Value| Wave::Barrier.matches(&module.values, *inst);
    let has_parted_barrier = layout.parted_blocks().any(|block| function[block].insts.iter().any(is_barrier));
    let mut team = Team::Workgroup;
    let mut schedule = Schedule::Nested;

    if !shape.is_one_wave() {
        if has_parted_barrier {
            schedule = Schedule::Fair;
        } else if subgroups.hold(shape.lanes) {
            team = Team::Subgroup;
            layout = Layout::of(module, function, TeamLanes { shape, is_one_wave: subgroups.most == shape.lanes });
        }
    }
    // A wave that polls memory waits for another, which a barrier of ours must not keep waiting in turn.
    let adds_barriers = function.insts().any(|inst| is_meeting(module, inst) && !is_barrier(&inst));
    let shares_team = !shape.is_one_wave() && (team == Team::Workgroup || subgroups.most > shape.lanes);
    let mut polling_loops = Vec::new();
    if shares_team && (adds_barriers || has_parted_barrier) {
        polling_loops = polling::loops(module, function, &layout);
    }
    if !polling_loops.is_empty() {
        team = Team::Workgroup;
        schedule = Schedule::Fair;
    }
    if schedule == Schedule::Fair {
        layout.part_everywhere();
    }
    spine::build(module, function, &layout, schedule, &polling_loops, is_meeting)?;
    Ok(team)
}

/// The memory that a [`Wave::Order`] is about.
fn ordered_memory(module: &Module, op: Value) -> MemorySemantics {
    MemorySemantics::from_bits_retain(module.values.literals(op)[1])
}

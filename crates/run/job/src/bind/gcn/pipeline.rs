//! The stages that the host runs for a GCN job, which may be more than the guest has.

use anyhow::{Result, bail, ensure};
use relume::gcn::{self, HardwareStage, ListPrimitive, State};
use relume_plan::{Draw, Plan, Primitives, Stage, Work};

use crate::{Job, Source, Topology};

fn state_of(source: &Source) -> Result<&State> {
    let Some(relume::Env::Gcn(env)) = &source.env else { bail!("{}: it has no env", source.path.display()) };
    Ok(env.state())
}

/// A stage with the same code and another state.
fn with_state(source: &Source, stage: Stage, state: State) -> Source {
    let mut source = Source { stage, ..source.clone() };
    if let Some(relume::Env::Gcn(env)) = &mut source.env {
        *env.state_mut() = state;
    }
    source
}

/// The job's stages, with the companions of a rect or a quad list.
pub fn stages(job: &Job, plan: &mut Plan) -> Result<Vec<Source>> {
    check_links(job, plan)?;
    let primitive = match job.topology {
        Some(Topology::Rects) => ListPrimitive::Rects,
        Some(Topology::Quads) => ListPrimitive::Quads,
        _ => return Ok(job.stages.clone()),
    };
    let [vertex, fragment] = &job.stages[..] else {
        // A geometry shader gets the vertices as they are: three as a triangle, and four as a line with adjacency.
        if let Work::Draw(Draw { primitives: Primitives::Vertices { topology, .. }, .. }) = &mut plan.work {
            let is_rect = primitive == ListPrimitive::Rects;
            *topology = if is_rect {
                relume_plan::Topology::TriangleList
            } else {
                relume_plan::Topology::LineListWithAdjacency
            };
        }
        return Ok(job.stages.clone());
    };
    let mut state = state_of(vertex)?.clone();
    state.list_primitive = Some(primitive);
    let flat_inputs = state_of(fragment)?.inputs.iter().filter(|input| input.flat && !input.passthrough);
    // The fragment shader has not been compiled yet, which refuses a parameter that is too high.
    let flat_params = flat_inputs.filter_map(|input| input.param);
    state.flat_params = flat_params.fold(0, |mask, param| mask | 1u32.unbounded_shl(param));

    let companions = [Stage::TessControl, Stage::TessEval].into_iter().zip(state.companions().into_iter().flatten());
    let mut stages = vec![with_state(vertex, Stage::Vertex, state.clone())];
    stages.extend(companions.map(|(stage, state)| with_state(vertex, stage, state)));
    stages.push(fragment.clone());
    Ok(stages)
}

/// The envs of a job come from one set of registers, so they must agree with each other and with the draw.
fn check_links(job: &Job, plan: &Plan) -> Result<()> {
    for pair in job.stages.windows(2) {
        let state = state_of(&pair[0])?;
        let wanted = match pair[1].stage {
            Stage::TessControl => HardwareStage::Ls,
            Stage::Geometry => HardwareStage::Es,
            Stage::Fragment if pair[0].stage != Stage::Geometry => HardwareStage::Vs,
            _ => continue,
        };
        let slot = match state.stage {
            gcn::Stage::Local => HardwareStage::Ls,
            gcn::Stage::Export => HardwareStage::Es,
            _ => state.hardware_stage.unwrap_or(HardwareStage::Vs),
        };
        ensure!(
            slot == wanted,
            "{}: its hardware_stage is {slot:?}, and the job needs {wanted:?}",
            pair[0].path.display()
        );
    }

    let find = |stage| job.stages.iter().find(|source| source.stage == stage);
    let (Some(hull), Some(domain)) = (find(Stage::TessControl), find(Stage::TessEval)) else { return Ok(()) };
    let shared = |state: &State| {
        let points = [state.patches_per_group, state.input_control_points, state.output_control_points];
        (points, state.domain, state.spacing, state.off_chip, state.control_point_locations)
    };
    let hull_state = state_of(hull)?;
    let agree = shared(hull_state) == shared(state_of(domain)?);
    ensure!(agree, "{}: its env contradicts that of the hull shader", domain.path.display());
    if let Work::Draw(Draw { primitives: Primitives::Vertices { topology, .. }, .. }) = plan.work {
        let fits = topology == relume_plan::Topology::PatchList(hull_state.input_control_points);
        ensure!(fits, "{}: its input_control_points contradict the draw", hull.path.display());
    }
    Ok(())
}

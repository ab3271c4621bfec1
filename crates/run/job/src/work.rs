//! What a job does, and whether it has the stages for that.

use anyhow::{Result, bail, ensure};
use relume_plan::{Draw, Primitives, Stage, Work};

use crate::syntax::{self, Topology};

/// A stage of the job, with its key.
pub(crate) type NamedStage<'a> = (&'static str, Stage, &'a syntax::Source);

/// The work, and the stages in the order of the pipeline.
pub(crate) fn work_and_stages(job: &syntax::Job) -> Result<(Work, Vec<NamedStage<'_>>)> {
    let syntax::Stages { compute, vertex, tess_control, tess_eval, geometry, fragment } = &job.stages;
    let all = [
        ("compute", Stage::Compute, compute),
        ("vertex", Stage::Vertex, vertex),
        ("tess_control", Stage::TessControl, tess_control),
        ("tess_eval", Stage::TessEval, tess_eval),
        ("geometry", Stage::Geometry, geometry),
        ("fragment", Stage::Fragment, fragment),
    ];
    let stages: Vec<_> =
        all.into_iter().filter_map(|(key, stage, source)| Some((key, stage, source.as_ref()?))).collect();
    let work = match (job.dispatch, &job.draw) {
        (Some(counts), None) => {
            ensure!(
                compute.is_some() && stages.len() == 1,
                "stages: a `dispatch` needs the stage `compute`, and no other"
            );
            Work::Dispatch(counts.map(|count| count.0))
        }
        (None, Some(written)) => {
            check_draw_stages(job, written.topology)?;
            Work::Draw(draw(written)?)
        }
        _ => bail!("a job has either the key `dispatch` or the key `draw`"),
    };
    Ok((work, stages))
}

fn check_draw_stages(job: &syntax::Job, topology: Topology) -> Result<()> {
    let syntax::Stages { compute, vertex, tess_control, tess_eval, fragment, .. } = &job.stages;
    let has_ends = vertex.is_some() && fragment.is_some() && compute.is_none();
    ensure!(has_ends, "stages: a `draw` needs the stages `vertex` and `fragment`, and cannot have `compute`");
    if topology == Topology::Patches {
        let has_both = tess_control.is_some() && tess_eval.is_some();
        ensure!(has_both, "stages: the topology `patches` needs the stages `tess_control` and `tess_eval`");
    } else {
        let has_neither = tess_control.is_none() && tess_eval.is_none();
        ensure!(has_neither, "stages: `tess_control` and `tess_eval` need the topology `patches`");
    }
    let is_gcn_topology = matches!(topology, Topology::Rects | Topology::Quads);
    ensure!(!is_gcn_topology || matches!(job.format, syntax::Format::Gcn), "draw: only GCN has `rects` and `quads`");
    Ok(())
}

fn draw(written: &syntax::Draw) -> Result<Draw> {
    use relume_plan::Topology::*;
    let topology = match (written.topology, written.control_points) {
        (Topology::Patches, Some(points)) => PatchList(points.0),
        (Topology::Patches, None) => bail!("draw: the topology `patches` needs `control_points`"),
        (_, Some(_)) => bail!("draw: only the topology `patches` has `control_points`"),
        (Topology::Points, _) => PointList,
        (Topology::Lines, _) => LineList,
        (Topology::LineStrip, _) => LineStrip,
        (Topology::LinesAdjacency, _) => LineListWithAdjacency,
        (Topology::Triangles, _) => TriangleList,
        (Topology::TriangleStrip, _) => TriangleStrip,
        (Topology::TrianglesAdjacency, _) => TriangleListWithAdjacency,
        // The binder adds the stages that turn these patches into triangles.
        (Topology::Rects, _) => PatchList(3),
        (Topology::Quads, _) => PatchList(4),
    };
    let instances = 0..written.instances.map_or(1, |instances| instances.0);
    let primitives = Primitives::Vertices { topology, vertices: 0..written.vertices.0, instances };
    let samples = written.samples.map_or(1, |samples| samples.0);
    ensure!(samples.is_power_of_two(), "draw: `samples` is 1, 2, 4, 8 or 16");
    Ok(Draw {
        layers: written.layers.map_or(1, |layers| layers.0),
        samples,
        multiplies_sources: written.dual_source,
        ..Draw::new(primitives, written.width.0, written.height.0)
    })
}

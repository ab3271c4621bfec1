//! Lays the host's variables over the rings of a stage.
//!
//! Dword `c` of a vertex or a control point is component `c % 4` of location `c / 4`, whatever it means to the shader.
//! So two stages agree without knowing each other.

mod off_chip;
mod scratch;

use relume_ir::spirv::BuiltIn;
use relume_ir::spirv::StorageClass::{self, Input, Output};
use relume_ir::{Error, ErrorKind, Result};

use super::columns::{Column, Home, Map, Port, Resolved};
use super::constants::PatchLayout;
use super::survey::{RingAccess, Survey, unresolved};
use crate::api::{Domain, HardwareStage, Stage, State};
use crate::link::Ring;

/// The dwords of a vertex whose size no register gives.
const MAX_VERTEX_WORDS: u32 = 128;
/// In the ring that a geometry shader reads, one dword of the vertices of a whole wave comes before the next.
const WAVE_BYTES: u32 = 256;

/// The control points of a hull shader whose outputs are its inputs.
#[derive(Clone, Copy)]
pub struct PassedPoints {
    pub points: u32,
    pub locations: u32,
    /// Whether the shader writes some of them.
    pub are_changed: bool,
}

#[derive(Default)]
pub struct Maps {
    vertices: Map,
    factors: Map,
    off_chip: Map,
    data_share: Map,
    pub passed_points: Option<PassedPoints>,
}

impl Maps {
    pub fn of(state: &State, layout: Option<PatchLayout>, survey: &Survey) -> Result<Self> {
        let mut maps = Self::default();
        let vertex_words = if state.es_item_dwords == 0 { MAX_VERTEX_WORDS } else { state.es_item_dwords };
        match state.runs_as() {
            Some(HardwareStage::Ls) => maps.data_share = own_vertex(MAX_VERTEX_WORDS),
            Some(HardwareStage::Es) => maps.vertices = own_vertex(vertex_words),
            Some(HardwareStage::Gs) => maps.vertices = input_vertices(vertex_words, state.input_primitive.vertices()),
            _ => {}
        }
        match state.stage {
            Stage::Hull if state.off_chip => {
                maps.factors = factors(state, survey);
                let lds = scratch::Lds::of(state, survey)?;
                maps.off_chip = off_chip::of_hull(state, survey, lds.output_bytes)?;
                maps.data_share = lds.map(state, survey, &off_chip::written_locations(&maps.off_chip, survey))?;
            }
            Stage::Hull => {
                maps.factors = factors(state, survey);
                let layout = layout.map_or_else(|| layout_of_passing_hull(state, survey), Ok)?;
                maps.lay_out_hull(state, layout, survey);
            }
            Stage::Domain if state.off_chip => maps.off_chip = off_chip::of_domain(state, survey),
            Stage::Domain => match (layout, survey.to(Ring::DataShare).next()) {
                (Some(layout), _) => maps.data_share = Map::new(outputs_on_chip(state, layout, Input)),
                (None, Some(access)) => return Err(access.blame(no_layout())),
                (None, None) => {}
            },
            _ => {}
        }
        Ok(maps)
    }

    pub fn resolve<'a>(&self, access: &'a RingAccess) -> Result<Resolved<'a>> {
        match access.ring {
            Ring::Vertices => self.vertices.resolve(access),
            Ring::Factors => self.factors.resolve(access),
            Ring::OffChip => self.off_chip.resolve(access),
            Ring::DataShare => self.data_share.resolve(access),
            Ring::Emitted => Err(Error::internal("the emitted vertices have no columns")),
        }
    }

    fn lay_out_hull(&mut self, state: &State, layout: PatchLayout, survey: &Survey) {
        let inputs = control_points(Input, 0, layout.input_stride, state.input_control_points);
        let outputs = outputs_on_chip(state, layout, Output);
        if !layout.passes_points_on() {
            self.data_share = Map::new(inputs.chain(outputs));
            return;
        }
        let points = state.input_control_points;
        let shared = Map::new(outputs);
        let written = survey.to(Ring::DataShare).filter(|access| access.writes).flat_map(RingAccess::addresses);
        let mut written_cells = written.flat_map(|(_, address)| shared.cells(address));
        let are_changed = written_cells.any(|cell| cell.address < points * layout.input_stride);
        self.passed_points = Some(PassedPoints { points, locations: layout.input_stride.div_ceil(16), are_changed });
        // Reading the inputs takes no barrier.
        self.data_share = if are_changed { shared } else { Map::new(inputs.chain(constants(layout, Output))) };
    }
}

fn own_vertex(words: u32) -> Map {
    Map::new((0..words).map(|word| Column::single(4 * word, Home::Varying { port: Port::Own, word })))
}

fn input_vertices(words: u32, vertices: u32) -> Map {
    let port = Port::PerVertex(Input, vertices);
    let column = |word| Column {
        start: WAVE_BYTES * word,
        stride: 4,
        vertices,
        patch_bytes: None,
        home: Home::Varying { port, word },
    };
    Map::new((0..words).map(column))
}

/// Control points that lie one after the other.
fn control_points(class: StorageClass, base: u32, stride: u32, vertices: u32) -> impl Iterator<Item = Column> {
    let port = Port::PerVertex(class, vertices);
    let patch_bytes = Some(vertices * stride);
    (0..stride / 4).map(move |word| Column {
        start: base + 4 * word,
        stride,
        vertices,
        patch_bytes,
        home: Home::Varying { port, word },
    })
}

/// The constants of a patch have the locations behind those of the control points.
fn constants(layout: PatchLayout, class: StorageClass) -> impl Iterator<Item = Column> {
    let first_word = layout.output_stride.next_multiple_of(16) / 4;
    (0..layout.constants_bytes / 4).map(move |word| {
        let home = Home::Varying { port: Port::PerPatch(class), word: first_word + word };
        Column { patch_bytes: Some(layout.constants_bytes), ..Column::single(layout.constants_base + 4 * word, home) }
    })
}

fn outputs_on_chip(state: &State, layout: PatchLayout, class: StorageClass) -> impl Iterator<Item = Column> + use<> {
    let points = if layout.passes_points_on() { state.input_control_points } else { state.output_control_points };
    control_points(class, layout.output_base, layout.output_stride, points).chain(constants(layout, class))
}

fn no_layout() -> Error {
    unresolved(
        Ring::DataShare,
        "the shader does not load the nine constants of its layout, and the state has no patch_layout",
    )
}

/// A hull shader that writes nothing to the LDS can only pass its points on. It need not know their layout.
fn layout_of_passing_hull(state: &State, survey: &Survey) -> Result<PatchLayout> {
    if let Some(write) = survey.to(Ring::DataShare).find(|access| access.writes) {
        return Err(write.blame(no_layout()));
    }
    if state.output_control_points > state.input_control_points {
        let cause =
            "output_control_points: the hull shader only passes its points on, and has more threads than points";
        return Err(Error::new(ErrorKind::Guest, cause));
    }
    // Without a read, the size of the LDS bounds the stride.
    let room = state.lds_bytes / (state.patches_per_group * state.input_control_points) / 16 * 16;
    let stride = scratch::input_stride(state, survey)?.unwrap_or(room.min(4 * MAX_VERTEX_WORDS));
    Ok(PatchLayout {
        input_stride: stride,
        output_stride: stride,
        output_base: 0,
        constants_bytes: 0,
        constants_base: 0,
    })
}

fn factors(state: &State, survey: &Survey) -> Map {
    use BuiltIn::{TessLevelInner as Inner, TessLevelOuter as Outer};
    let levels: &[(BuiltIn, u32)] = match state.domain {
        // The guest has the segments first, and Vulkan the lines.
        Domain::Isolines => &[(Outer, 1), (Outer, 0)],
        Domain::Triangles => &[(Outer, 0), (Outer, 1), (Outer, 2), (Inner, 0)],
        Domain::Quads => &[(Outer, 0), (Outer, 1), (Outer, 2), (Outer, 3), (Inner, 0), (Inner, 1)],
    };
    // Some drivers put a control word before the factors of the first patch, which moves the last of them.
    let end = 4 * levels.len() as u32;
    let mut addresses = survey.to(Ring::Factors).flat_map(RingAccess::addresses);
    let has_control_word = addresses.any(|(_, address)| address.known() == Some(end));
    let control_word = if has_control_word { Some(Home::Nowhere) } else { None };
    let homes = control_word.into_iter().chain(levels.iter().map(|&(built_in, index)| Home::Level(built_in, index)));
    Map::new((0..).zip(homes).map(|(word, home)| Column::single(4 * word, home)))
}

//! Refuses values that the registers cannot hold, and registers that contradict each other.

use relume_ir::{Error, ErrorKind, Result};

use super::State;
use crate::api::{Domain, HardwareStage, OutputPrimitive, Stage, TessOutput};

/// The most clip and cull distances together.
const MAX_DISTANCES: u32 = 8;
/// The most entries of a list, which instructions search.
const MAX_ENTRIES: usize = 256;

fn largest(numbers: impl IntoIterator<Item = u32>) -> u32 {
    numbers.into_iter().max().unwrap_or(0)
}

impl State {
    pub(crate) fn check(&self) -> Result<()> {
        self.check_lengths()?;
        self.check_ranges()?;
        match self.contradiction() {
            Some(cause) => Err(Error::new(ErrorKind::Guest, cause)),
            None => Ok(()),
        }
    }

    fn check_lengths(&self) -> Result<()> {
        let lists = [
            ("misc_exports", self.misc_exports.len()),
            ("input_layout", self.input_layout.len()),
            ("input_enable", self.input_enable.len()),
            ("inputs", self.inputs.len()),
            ("color_formats", self.color_formats.len()),
            ("depth_exports", self.depth_exports.len()),
        ];
        match lists.into_iter().find(|&(_, length)| length > MAX_ENTRIES) {
            Some((name, _)) => Err(Error::new(ErrorKind::Guest, format!("{name} has more than {MAX_ENTRIES} entries"))),
            None => Ok(()),
        }
    }

    fn check_ranges(&self) -> Result<()> {
        let conversions = || self.color_conversions.iter();
        let bits = || conversions().flat_map(|conversion| conversion.bits).map(u32::from);
        let ranges = [
            ("user_data", self.user_data_count, 0..=16),
            ("user_data_offset", self.user_data_offset.unwrap_or(0), 0..=4096),
            ("vgprs", self.vgprs, 0..=256),
            ("scratch_bytes_per_lane", self.scratch_bytes_per_lane, 0..=128 << 10),
            ("the product of workgroup_size", self.invocations(), 1..=1024),
            ("thread_id_components", self.thread_id_components, 1..=3),
            ("lds_bytes", self.lds_bytes, 0..=64 << 10),
            ("samples", self.samples, 1..=16),
            ("input_vgprs", self.input_vgprs, 0..=4),
            ("param_exports", self.param_exports, 0..=32),
            ("a param of inputs", largest(self.inputs.iter().filter_map(|input| input.param)), 0..=31),
            ("a default of inputs", largest(self.inputs.iter().filter_map(|input| input.default)), 0..=3),
            ("a swizzle of color_conversions", largest(conversions().flat_map(|it| it.swizzle).map(u32::from)), 0..=3),
            ("the most bits of color_conversions", largest(bits()), 0..=32),
            ("the fewest bits of color_conversions", bits().min().unwrap_or(1), 1..=32),
            ("patches_per_group", self.patches_per_group, 1..=255),
            ("input_control_points", self.input_control_points, 1..=32),
            ("output_control_points", self.output_control_points, 1..=32),
            ("control_point_locations", self.control_point_locations, 0..=29),
            ("es_item_dwords", self.es_item_dwords, 0..=256),
            ("max_vertices", self.max_vertices, 0..=1024),
            ("invocations", self.invocations, 1..=127),
            ("a size of gs_vertex_dwords", largest(self.gs_vertex_dwords), 0..=256),
            ("gs_item_dwords", self.gs_item_dwords, 0..=0x7fff),
            ("captured_streams", self.captured_streams.into(), 0..=15),
        ];
        match ranges.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => {
                Err(Error::new(ErrorKind::Guest, format!("{name} is {value}, which is outside {range:?}")))
            }
            None => Ok(()),
        }
    }

    fn fits_hardware_stage(&self) -> bool {
        match (self.stage, self.hardware_stage) {
            (_, None) => true,
            (Stage::Vertex, Some(slot)) => matches!(slot, HardwareStage::Ls | HardwareStage::Es | HardwareStage::Vs),
            (Stage::Domain, Some(slot)) => matches!(slot, HardwareStage::Es | HardwareStage::Vs),
            (_, slot) => slot == self.runs_as(),
        }
    }

    fn contradiction(&self) -> Option<&'static str> {
        let tessellates = matches!(self.stage, Stage::Hull | Stage::Domain);
        let fits_domain = match self.tess_output {
            TessOutput::Points => true,
            TessOutput::Lines => self.domain == Domain::Isolines,
            TessOutput::TrianglesCw | TessOutput::TrianglesCcw => self.domain != Domain::Isolines,
        };
        let is_plain_vertex = self.stage == Stage::Vertex && self.runs_as() == Some(HardwareStage::Vs);
        let distances = [self.clip_distance_mask, self.computed_planes(), self.culling_distances()];
        let is_empty_and_captured =
            |stream: usize| self.captured_streams >> stream & 1 == 1 && self.gs_vertex_dwords[stream] == 0;
        let rules = [
            (!self.fits_hardware_stage(), "hardware_stage: that slot cannot run a shader of this stage"),
            (tessellates && !fits_domain, "tess_output: the tessellator does not make that of this domain"),
            (self.copy.is_some() && self.stage != Stage::Geometry, "copy: only a geometry shader has a copy shader"),
            (
                self.list_primitive.is_some() && !is_plain_vertex,
                "list_primitive: only a vertex shader that runs as VS has companions",
            ),
            (self.companion.is_some() && self.list_primitive.is_none(), "companion: it needs a list_primitive"),
            (
                self.list_primitive.is_some_and(|primitive| self.provoking_vertex >= primitive.control_points()),
                "provoking_vertex: the list_primitive has no such vertex",
            ),
            (
                distances.map(u8::count_ones).iter().sum::<u32>() > MAX_DISTANCES,
                "clip_planes: with the clip and cull distances there are more than 8",
            ),
            ((0..4).any(is_empty_and_captured), "captured_streams: gs_vertex_dwords gives one of them no dwords"),
            (
                self.captured_streams > 1 && self.output_primitive != OutputPrimitive::Points,
                "captured_streams: only points can be captured from the streams 1 to 3",
            ),
            (self.user_data_offset.is_some_and(|offset| offset % 4 != 0), "user_data_offset: it is no multiple of 4"),
            (
                self.inputs.iter().any(|input| input.passthrough && (input.param.is_none() || input.point_coord)),
                "inputs: only a param can be passed through",
            ),
        ];
        rules.into_iter().find(|&(is_broken, _)| is_broken).map(|(_, cause)| cause)
    }
}

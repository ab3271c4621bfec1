//! Refusing state that contradicts itself or its stage.

use relume_ir::{Error, ErrorKind, Result};

use super::State;
use crate::api::{ComponentType, Stage};
use crate::header::attribute::{GENERIC_SLOTS, slot_of};
use crate::request::{BANK_BYTES, BANK_COUNT};

const MAX_STORAGE_BUFFERS: usize = 32;
/// The most entries of any other list, which instructions search.
const MAX_ENTRIES: usize = 256;
const MAX_SAMPLES: u32 = 16;
/// A float holds no finer step in a texture of any size.
const MAX_GATHER_BIAS_BITS: u32 = 16;
/// The bytes of an address with the size behind it.
const BUFFER_RECORD_BYTES: u32 = 12;

fn refuse(key: &str, rule: &str) -> Result<()> {
    Err(Error::new(ErrorKind::Guest, format!("`{key}` {rule}")))
}

impl State {
    pub(crate) fn check(&self) -> Result<()> {
        self.check_lengths()?;
        self.check_stages()?;
        self.check_buffers()?;
        self.check_attributes()?;
        if self.gather_bias_bits > MAX_GATHER_BIAS_BITS {
            return refuse("gather_bias_bits", &format!("is at most {MAX_GATHER_BIAS_BITS}"));
        }
        if self.dithered_coverage_samples > MAX_SAMPLES {
            return refuse("dithered_coverage_samples", &format!("is at most {MAX_SAMPLES}"));
        }
        if self.clip_planes & self.disabled_clip_distances != 0 {
            return refuse("clip_planes", "has a bit that `disabled_clip_distances` has too");
        }
        Ok(())
    }

    fn check_lengths(&self) -> Result<()> {
        let lists = [
            ("storage_buffers", self.storage_buffers.len(), MAX_STORAGE_BUFFERS),
            ("integer_attributes", self.integer_attributes.len(), MAX_ENTRIES),
            ("integer_targets", self.integer_targets.len(), MAX_ENTRIES),
            ("scaled_attributes", self.scaled_attributes.len(), MAX_ENTRIES),
            ("passed_attributes", self.passed_attributes.len(), MAX_ENTRIES),
            ("attribute_copies", self.attribute_copies.len(), MAX_ENTRIES),
            ("special_registers", self.special_registers.len(), MAX_ENTRIES),
        ];
        for (key, length, most) in lists {
            if length > most {
                return refuse(key, &format!("lists at most {most}"));
            }
        }
        Ok(())
    }

    fn check_stages(&self) -> Result<()> {
        use Stage::*;
        const LAST: &[Stage] = &[Vertex, TessEval, Geometry];
        let keys: [(&str, bool, &[Stage]); _] = [
            ("vertex_a_offset", self.vertex_a_offset.is_some(), &[Vertex]),
            ("scaled_attributes", !self.scaled_attributes.is_empty(), &[Vertex]),
            ("passed_attributes", !self.passed_attributes.is_empty(), &[Geometry]),
            ("positions_in_pixels", self.positions_in_pixels, LAST),
            ("depth_from_minus_one", self.depth_from_minus_one, LAST),
            ("clip_planes", self.clip_planes != 0, LAST),
            ("disabled_clip_distances", self.disabled_clip_distances != 0, LAST),
            ("scales_point_size", self.scales_point_size, LAST),
            ("layer_attribute", self.layer_attribute.is_some(), LAST),
            ("lowest_viewport_only", self.lowest_viewport_only, LAST),
            ("attribute_copies", !self.attribute_copies.is_empty(), LAST),
            ("quads_as_triangles", self.quads_as_triangles, &[Geometry, Fragment]),
            ("alpha_test", self.alpha_test.is_some(), &[Fragment]),
            ("dual_source_blending", self.dual_source_blending, &[Fragment]),
            ("dithered_coverage_samples", self.dithered_coverage_samples != 0, &[Fragment]),
        ];
        for (key, is_set, stages) in keys {
            if is_set && !stages.contains(&self.stage) {
                return refuse(key, &format!("has no meaning in the stage {:?}", self.stage));
            }
        }
        Ok(())
    }

    fn check_buffers(&self) -> Result<()> {
        for place in &self.storage_buffers {
            let is_inside = place.bank < BANK_COUNT && place.offset <= BANK_BYTES - BUFFER_RECORD_BYTES;
            if !is_inside || !place.offset.is_multiple_of(4) {
                return refuse("storage_buffers", &format!("has {place:?}, which is no aligned place in a bank"));
            }
        }
        Ok(())
    }

    fn check_attributes(&self) -> Result<()> {
        for scaled in &self.scaled_attributes {
            let is_integer = self.integer_attributes.iter().any(|integer| integer.location == scaled.location);
            if is_integer || scaled.component == ComponentType::Float {
                return refuse(
                    "scaled_attributes",
                    "takes `sint` or `uint`, at locations that `integer_attributes` lacks",
                );
            }
        }
        for copy in &self.attribute_copies {
            let starts_slot = matches!(slot_of(4 * u32::from(copy.attribute)), Some((_, 0)));
            if !starts_slot || copy.location >= GENERIC_SLOTS {
                return refuse("attribute_copies", &format!("has {copy:?}, which names no attribute or no location"));
            }
        }
        Ok(())
    }
}

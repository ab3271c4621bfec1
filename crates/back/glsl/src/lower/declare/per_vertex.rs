//! `gl_PerVertex`, which is declared again where it has a distance, is invariant, or goes to a stream or a buffer.

use std::collections::BTreeMap;

use relume_ir::spirv::{BuiltIn, ExecutionModel as Model};
use relume_ir::{Result, Type};

use super::varying_traits::Traits;
use super::{Section, layout_qualifier};
use crate::lower::{Lowering, inexpressible};
use crate::profile::features;
use crate::syntax::Name;

/// Built-ins follow all varyings that have a location.
const LAST: u64 = u64::MAX;

/// The members that are used, by the number of their built-in.
#[derive(Default)]
pub struct Redeclarations {
    inputs: BTreeMap<u32, Member>,
    outputs: BTreeMap<u32, Member>,
}

struct Member {
    built_in: BuiltIn,
    dimensions: Name,
    traits: Traits,
}

impl Member {
    fn is_as_predeclared(&self) -> bool {
        self.dimensions.is_empty() && !self.traits.is_invariant && !self.is_routed()
    }

    /// Whether it goes to a buffer, or to a stream other than the first.
    fn is_routed(&self) -> bool {
        self.traits.capture_offset.is_some() || self.traits.stream.is_some_and(|stream| stream != 0)
    }

    fn declaration(&self) -> String {
        let ty = if self.built_in == BuiltIn::Position { "vec4" } else { "float" };
        format!("{ty} gl_{:?}{};", self.built_in, self.dimensions)
    }
}

pub fn is_per_vertex(built_in: BuiltIn) -> bool {
    matches!(built_in, BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance)
}

impl Lowering<'_> {
    pub(super) fn note_per_vertex(
        &mut self,
        built_in: BuiltIn,
        is_input: bool,
        ty: Type,
        traits: Traits,
    ) -> Result<()> {
        let member = Member { built_in, dimensions: self.dimensions(ty)?, traits };
        let Redeclarations { inputs, outputs } = &mut self.globals.per_vertex;
        let members = if is_input { inputs } else { outputs };
        let route = |traits: Traits| (traits.stream.unwrap_or(0), traits.capture_offset);
        let earlier = members.insert(built_in as u32, member);
        if earlier.is_some_and(|earlier| route(earlier.traits) != route(traits)) {
            return Err(inexpressible(format_args!("a {built_in:?} for each of several streams")));
        }
        Ok(())
    }

    pub(super) fn redeclare_per_vertex(&mut self) -> Result<()> {
        let Redeclarations { inputs, outputs } = std::mem::take(&mut self.globals.per_vertex);
        self.redeclare_members(inputs.into_values().collect(), true)?;
        self.redeclare_members(outputs.into_values().collect(), false)
    }

    fn redeclare_members(&mut self, members: Vec<Member>, is_input: bool) -> Result<()> {
        if members.iter().all(Member::is_as_predeclared) {
            return Ok(());
        }
        let (section, direction) = if is_input { (Section::Inputs, "in") } else { (Section::Outputs, "out") };
        let holder = self.holder(BuiltIn::Position, is_input);
        let needs_block = holder.is_some() || members.iter().any(Member::is_routed);
        let prefers_block = self.profile().is_complete() && self.entry.model != Model::Fragment;
        if !needs_block && !prefers_block {
            self.redeclare_singly(&members, section, direction);
            return Ok(());
        }
        self.need(features::VARYING_LOCATIONS)?;
        let layout = self.block_route(&members)?;
        let mut lines = String::new();
        for member in &members {
            let offset = Vec::from_iter(member.traits.capture_offset.map(|offset| format!("xfb_offset = {offset}")));
            let invariance = if member.traits.is_invariant { "invariant " } else { "" };
            lines.extend(["    ", &layout_qualifier(&offset), invariance, &member.declaration(), "\n"]);
        }
        let title = if self.entry.model == Model::MeshEXT { "gl_MeshPerVertexEXT" } else { "gl_PerVertex" };
        let instance = holder.map_or(String::new(), |array| format!(" {array}[]"));
        self.declare_sorted(section, LAST, format!("{layout}{direction} {title} {{\n{lines}}}{instance};"));
        Ok(())
    }

    fn redeclare_singly(&mut self, members: &[Member], section: Section, direction: &str) {
        for member in members {
            if !member.dimensions.is_empty() {
                self.declare_sorted(section, LAST, format!("{direction} {}", member.declaration()));
            }
            if member.traits.is_invariant {
                self.declare_sorted(section, LAST, format!("invariant gl_{:?};", member.built_in));
            }
        }
    }

    /// The layout qualifier with the one stream and the one buffer that a block can have.
    fn block_route(&mut self, members: &[Member]) -> Result<String> {
        let route = |member: &Member| Traits { capture_offset: None, ..member.traits };
        let captured = members.iter().find(|member| member.traits.capture_offset.is_some());
        let common = captured.map_or(route(&members[0]).without_capture(), route);
        for Member { traits, .. } in members {
            let has_other_buffer = traits.capture_offset.is_some() && traits.capture_buffer != common.capture_buffer;
            if has_other_buffer || traits.stream.unwrap_or(0) != common.stream.unwrap_or(0) {
                return Err(inexpressible("built-ins that go to different streams or buffers"));
            }
        }
        self.need_for_capture(common)?;
        // glslang passes over a stride on this block, so the buffer gets it in a declaration of its own.
        if let (Some(buffer), Some(stride)) = (common.capture_buffer, common.capture_stride) {
            self.declare(Section::Stage, format!("layout(xfb_buffer = {buffer}, xfb_stride = {stride}) out;"));
        }
        Ok(layout_qualifier(&Traits { capture_stride: None, ..common }.capture_entries()))
    }
}

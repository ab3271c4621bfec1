//! Turns what a shader declares into the answers that a host gets before it compiles.

use rustc_hash::FxHashMap;

use crate::api::{Export, SignatureElement, UsedResource};
use crate::shader::{AGS_SPACE, Class, Element, NO_REGISTER, Range, ResourceKind, Shader, Stage, SystemValue, View};

pub(crate) fn export(shader: &Shader, name: String, mangled_name: String) -> Export {
    let properties = &shader.properties;

    let elements = |list: &[Element], are_attributes| list.iter().map(|one| element(one, are_attributes)).collect();
    Export {
        name,
        mangled_name,
        stage: Some(shader.stage),
        threads: if shader.stage.has_thread_groups() { Some(properties.threads) } else { None },
        wave_sizes: properties.wave_sizes,
        input_points: properties.input_points,
        output_points: properties.output_points,
        first_patch_location: shader.first_patch_location(),
        inputs: elements(&shader.inputs, shader.stage == Stage::Vertex),
        outputs: elements(&shader.outputs, false),
        patch: elements(&shader.patch, false),
    }
}

fn element(element: &Element, may_be_attribute: bool) -> SignatureElement {
    use SystemValue::*;
    let is_system_value = match element.system {
        None => false,
        VertexId | InstanceId | StartVertex | StartInstance | ViewId => true,
        _ => !may_be_attribute,
    };
    SignatureElement {
        semantic: element.name.clone(),
        index: element.semantic_index,
        is_system_value,
        register: if element.register == NO_REGISTER { Option::None } else { Some(element.register) },
        rows: element.rows,
        first_column: element.first_column,
        columns: element.columns,
        stream: element.stream,
    }
}

/// The resources of an export, each once.
#[derive(Default)]
pub(crate) struct Uses {
    list: Vec<UsedResource>,
    positions: FxHashMap<(Option<Range>, Class, ResourceKind, Option<u32>), usize>,
}

impl Uses {
    /// The entry of a range, or without one, of such views in the heap.
    pub fn entry(&mut self, range: Option<Range>, view: View) -> &mut UsedResource {
        let stride = if view.kind == ResourceKind::StructuredBuffer { Some(view.size) } else { None };
        let position = *self.positions.entry((range, view.class, view.kind, stride)).or_insert(self.list.len());
        if position == self.list.len() {
            self.list.push(UsedResource {
                class: view.class,
                space: range.map_or(0, |range| range.space),
                register: range.map(|range| range.first),
                count: range.and_then(Range::bounded_count),
                kind: view.kind,
                stride,
                has_counter: false,
                reads_status: false,
            });
        }
        &mut self.list[position]
    }

    /// The list, by class, space and register. The view that encodes AGS needs no binding, and is left out.
    pub fn finish(mut self) -> Vec<UsedResource> {
        self.list.retain(|used| used.space != AGS_SPACE);
        self.list.sort_by_key(|used| {
            (used.class as u8, used.space, used.register, used.count, used.kind as u8, used.stride)
        });
        self.list
    }
}

//! The rules of a plan, which let those who execute it index without checking.

use std::collections::HashSet;

use crate::{BlockId, BlockRange, Dimension, Plan, Primitives, Relocation, Texture, Topology, Work};

impl Plan {
    /// Checks that every view lies inside its block, and that no two resources share a descriptor or a location.
    pub fn check(&self) -> Result<(), String> {
        for texture in &self.textures {
            check_shape(texture)?;
            self.check_range(texture.range()).map_err(|cause| format!("a texture {cause}"))?;
        }
        let mut slots = HashSet::new();
        for descriptor in &self.descriptors {
            let (set, binding, element) = descriptor.slot();
            let at = |cause: String| format!("set {set}, binding {binding}, element {element} {cause}");
            if !slots.insert(descriptor.slot()) {
                return Err(at("has two different resources".to_owned()));
            }
            descriptor.resource.range().map_or(Ok(()), |range| self.check_range(range)).map_err(at)?;
            if descriptor.resource.texture().is_some_and(|texture| texture.0 >= self.textures.len()) {
                return Err(at("names a texture that does not exist".to_owned()));
            }
        }
        for relocation in &self.relocations {
            self.check_relocation(relocation).map_err(|cause| format!("a relocation {cause}"))?;
        }
        let Work::Draw(draw) = &self.work else { return Ok(()) };
        let mut locations = HashSet::new();
        for attribute in &draw.attributes {
            if !locations.insert(attribute.location) {
                return Err(format!("two attributes have location {}", attribute.location));
            }
            self.check_range(attribute.range).map_err(|cause| format!("attribute {} {cause}", attribute.location))?;
        }
        for &capture in &draw.captures {
            self.check_range(capture).map_err(|cause| format!("a transform feedback buffer {cause}"))?;
        }
        if [draw.width, draw.height, draw.layers].contains(&0) {
            return Err("the draw has no pixels".to_owned());
        }
        if !matches!(draw.samples, 1 | 2 | 4 | 8 | 16) {
            return Err(format!("a pixel has 1, 2, 4, 8 or 16 samples, not {}", draw.samples));
        }
        if matches!(draw.primitives, Primitives::Vertices { topology: Topology::PatchList(0), .. }) {
            return Err("a patch needs a control point".to_owned());
        }
        Ok(())
    }

    fn check_range(&self, BlockRange { block: BlockId(index), offset, size }: BlockRange) -> Result<(), String> {
        let block = self.blocks.get(index).ok_or("names a block that does not exist")?;
        let length = block.bytes.len() as u64;
        if offset.checked_add(size).is_none_or(|end| end > length) {
            return Err(format!("needs {size} bytes at offset {offset} of {:?}, which has {length}", block.name));
        }
        Ok(())
    }

    fn check_relocation(&self, relocation: &Relocation) -> Result<(), String> {
        let size = size_of::<u64>() as u64;
        self.check_range(BlockRange { block: relocation.address_of, offset: 0, size: 0 })?;
        match relocation.into {
            Some(block) => self.check_range(BlockRange { block, offset: relocation.at, size }),
            None if relocation.at.saturating_add(size) <= self.push_constants.len() as u64 => Ok(()),
            None => Err("lies outside the push constants".to_owned()),
        }
    }
}

fn check_shape(texture: &Texture) -> Result<(), String> {
    const FACES: u32 = 6;
    let &Texture { dimension, extent: [width, height, depth], layers, levels, .. } = texture;
    let fits_dimension = match dimension {
        Dimension::D1 => [height, depth, layers] == [1; 3],
        Dimension::D1Array => [height, depth] == [1; 2],
        Dimension::D2 => [depth, layers] == [1; 2],
        Dimension::D2Array => depth == 1,
        Dimension::D3 => layers == 1,
        Dimension::Cube => width == height && depth == 1 && layers == FACES,
        Dimension::CubeArray => width == height && depth == 1 && layers.is_multiple_of(FACES),
    };
    let is_empty = [width, height, depth, layers, levels].contains(&0);
    if is_empty || !fits_dimension || levels > width.max(height).max(depth).ilog2() + 1 {
        let shape = format!("{width} x {height} x {depth} texels, {layers} layers and {levels} levels");
        return Err(format!("no texture of dimension {dimension:?} has {shape}"));
    }
    Ok(())
}

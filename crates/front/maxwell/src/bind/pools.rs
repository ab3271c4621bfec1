//! Handles that are known only while the shader runs. They index arrays of descriptors that mirror the guest's pools.
//!
//! The instruction says what kind of texture it wants. Whether that holds floats or integers, and whether its
//! coordinates count texels, the shader reads from the texture's entry in a buffer.

use relume_ir::spirv::StorageClass;
use relume_ir::{Builder, ImageType, Op, Result, Type, TypeKind, Value};
use relume_lift::control::{branch_by_value, only_if};
use relume_lift::image::{self, STORAGE};
use relume_lift::memory::{Binding, Sharing, element_count, element_pointer};
use relume_target::Feature;
use rustc_hash::FxHashMap;

use super::Binder;
use super::handles::{TEXTURE_BITS, image_type};
use super::images::{Image, ImageOperands, integer_format};
use crate::api::{ComponentType, PoolEntry, Resource, TextureHeader, TextureKind};
use crate::request::{ImageAccess, TextureAccess, TextureAction, TextureOperands};

#[derive(Default)]
pub(super) struct Pools {
    entries: Option<Value>,
    bindings: FxHashMap<Resource, Binding>,
    /// An array has a variable for each type that its elements are seen as.
    variables: FxHashMap<(Resource, Type), Value>,
}

/// A texture of the pool.
struct Entry {
    index: Value,
    /// The first word of its [`PoolEntry`], which is 0 if there is no such texture.
    facts: Value,
    size: [Value; 3],
}

/// 1 if the number `kind` is that of one of the kinds that pass a test, and else 0.
fn bit_among(builder: &mut Builder, kind: Value, passes: impl Fn(TextureKind) -> bool) -> Value {
    let kinds: u32 = TextureKind::ALL.iter().filter(|&&kind| passes(kind)).map(|kind| 1 << kind.number()).sum();
    let shifted = builder.shr(kinds, kind);
    builder.and(shifted, 1)
}

impl Entry {
    fn kind(&self, builder: &mut Builder) -> Value {
        builder.and(self.facts, TextureHeader::KIND_BITS)
    }

    /// The same texture as the image that it is to loads and stores. They see the faces of cubes as layers.
    fn into_image(self, builder: &mut Builder) -> Self {
        let kind = self.kind(builder);
        let cube_bit = bit_among(builder, kind, TextureKind::is_cube);
        let is_cube = builder.compare(Op::INotEqual, cube_bit, 0);
        let other_facts = builder.and(self.facts, !TextureHeader::KIND_BITS);
        let as_layers = builder.or(other_facts, TextureKind::D2Array.number());
        Self { facts: builder.select(is_cube, as_layers, self.facts), ..self }
    }

    /// Builds an access once for each view that the texture may need. The result is zero where there is no texture, or
    /// one of another kind, whose descriptor in these arrays is unbound.
    fn branch(
        &self,
        builder: &mut Builder,
        views: &[(TextureKind, ComponentType)],
        ty: Type,
        mut access: impl FnMut(&mut Builder, TextureKind, ComponentType) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        const COMPONENT_BITS: u32 = 3 << TextureHeader::COMPONENT_SHIFT;
        let has_choice = views.iter().any(|&(_, component)| component != views[0].1);
        let mask = if has_choice { TextureHeader::KIND_BITS | COMPONENT_BITS } else { TextureHeader::KIND_BITS };
        let keys =
            Vec::from_iter(views.iter().map(|&(kind, component)| TextureHeader::new(kind, component).word() & mask));
        let key = builder.and(self.facts, mask);
        branch_by_value(builder, key, &keys, ty, |builder, index| {
            let (kind, component) = views[index];
            access(builder, kind, component)
        })
    }

    /// Width, height, depth or layers, and levels.
    fn dimensions(&self, builder: &mut Builder, level: Value) -> [Value; 4] {
        let kind = self.kind(builder);
        let level = builder.binary(Op::UMin, level, 31);
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            // Layers do not shrink from level to level.
            let shrinks = bit_among(builder, kind, |kind| axis < if kind.is_cube() { 2 } else { kind.axes() });
            let halvings = builder.binary(Op::IMul, level, shrinks);
            let halved = builder.shr(self.size[axis], halvings);
            builder.binary(Op::UMax, halved, 1)
        });
        [width, height, depth, builder.bit_field(self.facts, PoolEntry::LEVELS_SHIFT, 8, false)]
    }

    /// Turns coordinates and gradients into fractions of the texture, if they count its texels.
    fn normalize(&self, builder: &mut Builder, kind: TextureKind, operands: &mut TextureOperands) {
        let flag = builder.and(self.facts, TextureHeader::UNNORMALIZED);
        let counts_texels = builder.compare(Op::INotEqual, flag, 0);
        for axis in 0..kind.axes() {
            let size = builder.emit(Op::ConvertUToF, Type::F32, &[self.size[axis]]);
            for word in operands.along(axis) {
                let number = builder.bitcast(Type::F32, *word);
                let fraction = builder.binary(Op::FDiv, number, size);
                let chosen = builder.select(counts_texels, fraction, number);
                *word = builder.bitcast(Type::U32, chosen);
            }
        }
    }
}

impl Binder<'_, '_> {
    fn pool_entry(&mut self, builder: &mut Builder, handle: Value) -> Result<Entry> {
        let row = builder.types.vector(Type::U32, 4);
        let entries = match self.pools.entries {
            Some(known) => known,
            None => {
                let entries =
                    self.next_binding().add_view(builder, StorageClass::StorageBuffer, row, None, "pool_entries");
                Sharing { is_read_only: true, ..Sharing::default() }.decorate(builder, entries);
                self.lifted.resources.push((entries, Resource::PoolEntries));
                self.lifted.notice("a handle comes from no constant bank, so the shader indexes the pools");
                *self.pools.entries.insert(entries)
            }
        };
        let index = builder.bit_field(handle, 0, TEXTURE_BITS, false);
        let count = element_count(builder, entries);
        let exists = builder.compare(Op::ULessThan, index, count);
        let entry = only_if(builder, exists, row, |builder| {
            let pointer = element_pointer(builder, entries, index);
            Ok(Some(builder.load(pointer)))
        })?;
        let entry = entry.expect("a load has a result");
        let [facts, width, height, depth] = [0, 1, 2, 3].map(|word| builder.extract(entry, word));
        Ok(Entry { index, facts, size: [width, height, depth] })
    }

    /// A pointer to a descriptor in the array for a resource.
    fn pool_element(&mut self, builder: &mut Builder, resource: Resource, element: TypeKind, index: Value) -> Value {
        let element = builder.types.intern(element);
        let key = (resource, element);
        let array = match self.pools.variables.get(&key) {
            Some(&known) => known,
            None => {
                let array = self.declare_pool(builder, &key.0, element);
                self.pools.variables.insert(key, array);
                array
            }
        };
        let pointer = builder.access_chain(array, &[index]);
        builder.mark_non_uniform(pointer);
        pointer
    }

    fn declare_pool(&mut self, builder: &mut Builder, resource: &Resource, element: Type) -> Value {
        let binding = self.pools.bindings.get(resource).copied().unwrap_or_else(|| self.next_binding());
        self.pools.bindings.insert(resource.clone(), binding);
        let name = match resource {
            Resource::TexturePool { .. } => "texture_pool",
            Resource::ImagePool { .. } => "image_pool",
            _ => "sampler_pool",
        };
        let ty = builder.types.intern(TypeKind::RuntimeArray { element });
        let array = binding.add_variable(builder, StorageClass::UniformConstant, ty, name);
        if let Resource::ImagePool { is_written, .. } = *resource {
            self.sharing(is_written, true).decorate(builder, array);
        }
        self.lifted.resources.push((array, resource.clone()));
        self.lifted.require("descriptorBindingPartiallyBound");
        array
    }

    pub(super) fn access_pooled_texture(
        &mut self,
        builder: &mut Builder,
        ty: Type,
        access: TextureAccess,
        mut operands: TextureOperands,
    ) -> Result<Option<Value>> {
        let entry = self.pool_entry(builder, operands.handle)?;
        let mut kinds = vec![access.kind];
        match access.action {
            TextureAction::QuerySize => {
                let dimensions = entry.dimensions(builder, operands.lod);
                let vector = builder.vector(&dimensions);
                return Ok(Some(builder.bitcast(ty, vector)));
            }
            TextureAction::QuerySamples => {
                let count = builder.shr(entry.facts, PoolEntry::SAMPLES_SHIFT);
                let vector = builder.vector(&[count; 4]);
                return Ok(Some(builder.bitcast(ty, vector)));
            }
            TextureAction::Fetch if access.kind == TextureKind::D1 => kinds.push(TextureKind::Buffer),
            TextureAction::Fetch => {}
            _ if access.kind.is_cube() => {}
            _ => entry.normalize(builder, access.kind, &mut operands),
        }

        let components = if access.compares { &ComponentType::ALL[..1] } else { &ComponentType::ALL };
        let views = kinds.iter().flat_map(|&kind| components.iter().map(move |&component| (kind, component)));
        entry.branch(builder, &Vec::from_iter(views), ty, |builder, kind, component| {
            let image = ImageType { depth: access.compares.into(), ..image_type(kind, component.scalar()) };
            let pointer =
                self.pool_element(builder, Resource::TexturePool { kind }, TypeKind::Image(image), entry.index);
            let mut texture = image::load_descriptor(builder, pointer);
            if access.action != TextureAction::Fetch {
                let index = builder.shr(operands.handle, TEXTURE_BITS);
                let pointer = self.pool_element(builder, Resource::SamplerPool, TypeKind::Sampler, index);
                let sampler = image::load_descriptor(builder, pointer);
                texture = image::with_sampler(builder, texture, sampler);
            }
            let result = self.read_texture(builder, texture, TextureHeader::new(kind, component), access, operands)?;
            Ok(Some(builder.bitcast(ty, result)))
        })
    }

    pub(super) fn access_pooled_image(
        &mut self,
        builder: &mut Builder,
        ty: Type,
        access: ImageAccess,
        operands: ImageOperands,
    ) -> Result<Option<Value>> {
        let kind = access.kind;
        let mut entry = self.pool_entry(builder, operands.handle)?;
        if kind == TextureKind::D2Array {
            entry = entry.into_image(builder);
        }
        let format = access.raw_bytes().map(integer_format);
        if format.is_none() {
            self.shader.target.require(Feature::FormatlessImages, "an image of the pool")?;
        }
        // An atomic without a type of its own has the sign of the image, so it needs a choice though its view is raw.
        let components = if access.raw.is_some() { &[ComponentType::Uint][..] } else { &ComponentType::ALL };
        let views = Vec::from_iter(components.iter().map(|&component| (kind, component)));
        entry.branch(builder, &views, ty, |builder, _, component| {
            let scalar = if format.is_some() { Type::U32 } else { component.scalar() };
            let mut image = ImageType { sampled: STORAGE, ..image_type(kind, scalar) };
            if let Some(format) = format {
                image.format = format.spirv();
            }
            let resource = Resource::ImagePool { kind, format, is_written: self.handles.writes_pool };
            let descriptor = self.pool_element(builder, resource, TypeKind::Image(image), entry.index);
            self.use_image(builder, Image { descriptor, kind, component }, ty, access, operands)
        })
    }
}

//! The binder for SPIR-V, whose jobs name sets and bindings themselves.

use anyhow::{Context, Result, bail, ensure};
use relume::{Binding, BindingKind, Reflection, Stage};
use relume_plan::Resource;

use super::Binder;
use crate::{Buffer, Job, Place, Texture};

pub(super) fn bind(job: &Job, binder: &mut Binder) -> Result<()> {
    // What the code does not use, the job need not provide.
    let options = binder.options().with_unused_bindings_removed(true);
    for source in &job.stages {
        let reflection = binder.compile(source, source.input(), &options)?;
        check_attributes(job, &reflection).with_context(|| source.path.display().to_string())?;
        // A job has no key for push constants, so they are zero.
        let size = binder.plan.push_constants.len().max(reflection.push_constant_bytes as usize);
        binder.plan.push_constants.resize(size, 0);
        for binding in &reflection.bindings {
            let place = || format!("{}: set {}, binding {}", source.path.display(), binding.set, binding.binding);
            for (element, resource) in (0..).zip(resources(job, binding).with_context(place)?) {
                binder.plan.bind_element(binding.set, binding.binding, element, resource);
            }
        }
    }
    binder.add_attributes(job);
    Ok(())
}

pub(super) fn check_attributes(job: &Job, reflection: &Reflection) -> Result<()> {
    let vertex_stage = reflection.entry_point.iter().filter(|entry_point| entry_point.stage == Stage::Vertex);
    for location in vertex_stage.flat_map(|entry_point| &entry_point.inputs).filter_map(|input| input.location) {
        let is_given = job.attributes.iter().any(|attribute| attribute.input.location == location);
        ensure!(is_given, "the shader has an input at location {location}, and the job has no such attribute");
    }
    Ok(())
}

/// What the job has at a binding. Several buffers or textures there are the elements of an array.
fn resources(job: &Job, binding: &Binding) -> Result<Vec<Resource>> {
    let is_here = |place: Place| (place.set.unwrap_or(0), place.binding) == (binding.set, Some(binding.binding));
    let buffers = job.buffers.iter().filter(|buffer| is_here(buffer.place));
    let textures = job.textures.iter().filter(|texture| is_here(texture.place));
    let resources = buffers
        .map(|buffer| buffer_resource(buffer, binding.kind))
        .chain(textures.map(|texture| texture_resource(texture, binding.kind)))
        .collect::<Result<Vec<_>>>()?;
    let found = resources.len();
    let declared = binding.count.map_or(resources.len(), |count| count as usize);
    ensure!(found > 0, "the shader has a {:?} here, and the job has nothing", binding.kind);
    ensure!(found == declared, "the shader has room for {declared} here, and the job has {found}");
    Ok(resources)
}

pub(super) fn buffer_resource(buffer: &Buffer, kind: BindingKind) -> Result<Resource> {
    let format = || buffer.format.with_context(|| format!("the texel buffer {:?} needs a `format`", buffer.name));
    Ok(match kind {
        BindingKind::UniformBuffer => Resource::UniformBuffer(buffer.range),
        BindingKind::StorageBuffer => Resource::StorageBuffer(buffer.range),
        BindingKind::UniformTexelBuffer => Resource::UniformTexelBuffer(buffer.range, format()?),
        BindingKind::StorageTexelBuffer => Resource::StorageTexelBuffer(buffer.range, format()?),
        BindingKind::AccelerationStructure => Resource::AccelerationStructure(buffer.range),
        _ => bail!("the shader has a {kind:?} here, and the job has the buffer {:?}", buffer.name),
    })
}

pub(super) fn texture_resource(texture: &Texture, kind: BindingKind) -> Result<Resource> {
    Ok(match kind {
        BindingKind::CombinedImageSampler => Resource::CombinedImageSampler(texture.id, texture.sampler),
        BindingKind::SampledImage => Resource::SampledImage(texture.id),
        BindingKind::StorageImage => Resource::StorageImage(texture.id),
        BindingKind::Sampler => Resource::Sampler(texture.sampler),
        _ => bail!("the shader has a {kind:?} here, and the job has the texture {:?}", texture.name),
    })
}

//! The binder for DXIL and DXBC, whose jobs name registers. The reflection says which binding each has become.

use anyhow::{Context, Result};
use relume::direct3d::{self, Class};
use relume::{Binding, GuestResource};
use relume_plan::Resource;

use super::Binder;
use super::spirv::{buffer_resource, check_attributes, texture_resource};
use crate::{Job, Place, Register, RegisterClass};

/// A job's buffers start at offset 0, so the device's alignment never rules out a storage buffer.
const VIEW_ALIGNMENT: u32 = 4;

pub(super) fn bind(job: &Job, binder: &mut Binder) -> Result<()> {
    let target = binder.target.clone().with_storage_buffer_alignment(VIEW_ALIGNMENT);
    let options = binder.options().with_target(target).with_direct3d(direct3d::Options::default());
    let options = options.with_unused_bindings_removed(true);
    for source in &job.stages {
        let reflection = binder.compile(source, source.input(), &options)?;
        let file = || source.path.display().to_string();
        check_attributes(job, &reflection).with_context(file)?;
        for binding in &reflection.bindings {
            for guest in &binding.guest {
                let GuestResource::Direct3d(guest) = guest else { continue };
                for (element, resource) in elements(job, binding, guest).with_context(file)? {
                    binder.plan.bind_element(binding.set, binding.binding, element, resource);
                }
            }
        }
    }
    binder.add_attributes(job);
    Ok(())
}

/// What the job has in the registers behind a binding, by element of the array.
fn elements(job: &Job, binding: &Binding, guest: &direct3d::Resource) -> Result<Vec<(u32, Resource)>> {
    let first = guest.register.context("the shader indexes a descriptor heap, and a job has none")?;
    let class = match guest.class {
        Class::Cbv => RegisterClass::B,
        Class::Srv => RegisterClass::T,
        Class::Sampler => RegisterClass::S,
        Class::Uav => RegisterClass::U,
    };
    let element = |place: Place| {
        let Register { class: given, index } =
            if guest.class == Class::Sampler { place.sampler } else { place.register }?;
        let is_alike =
            (given, place.space.unwrap_or(0), place.counter == Some(true)) == (class, guest.space, guest.is_counter);
        index.checked_sub(first).filter(|&element| is_alike && guest.count.is_none_or(|count| element < count))
    };
    let buffers =
        job.buffers.iter().filter_map(|buffer| Some((element(buffer.place)?, buffer_resource(buffer, binding.kind))));
    let textures = job
        .textures
        .iter()
        .filter_map(|texture| Some((element(texture.place)?, texture_resource(texture, binding.kind))));
    let found = buffers.chain(textures).map(|(element, resource)| Ok((element, resource?))).collect::<Result<Vec<_>>>();
    let found = found.with_context(|| binding.name.clone())?;
    anyhow::ensure!(!found.is_empty(), "the shader uses {}, and the job has nothing there", binding.name);
    Ok(found)
}

//! Tracing the handles of textures and images, and declaring what they name.

use relume_ir::spirv::{ImageFormat, StorageClass};
use relume_ir::{Builder, Error, ErrorKind, Function, ImageType, Module, Op, Result, Type, TypeKind, Value};
use relume_lift::control::{branch_by_value, branch_over};
use relume_lift::image::SAMPLED;
use relume_lift::trace::{Trace, Tracer};
use relume_target::{Feature, Origin};
use rustc_hash::FxHashMap;

use super::Binder;
use super::handle_arrays::HandleArray;
use crate::api::{Resource, TextureHeader, TextureKind};
use crate::request::{ImageAccess, Request};

/// The low bits of a handle index the textures, and the rest the samplers.
pub(super) const TEXTURE_BITS: u32 = 20;

/// The handles that a request may have.
#[derive(Clone)]
pub(super) enum Source {
    One(Origin),
    /// The one that an index picks.
    Choice(Value, Vec<Origin>),
    /// The one at a byte offset in a bank. At any other offset there is no texture.
    Array {
        offset: Value,
        offsets: Vec<u32>,
        handles: Vec<Origin>,
        is_uniform: bool,
    },
    /// Any of the pool.
    Pool,
}

impl Source {
    /// Whether the lanes of a quad may have different handles.
    pub fn may_vary(&self) -> bool {
        !matches!(self, Self::One(_) | Self::Array { is_uniform: true, .. })
    }

    /// Builds an access once for each handle, in the arms of a branch.
    pub fn branch(
        &self,
        builder: &mut Builder,
        ty: Type,
        mut access: impl FnMut(&mut Builder, &Origin) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        match self {
            Self::One(handle) => access(builder, handle),
            Self::Choice(index, handles) => {
                let index = builder.values.resolve(*index);
                branch_over(builder, index, handles.len(), ty, |builder, index| access(builder, &handles[index]))
            }
            Self::Array { offset, offsets, handles, .. } => {
                let aligned = word_offset(builder, *offset);
                branch_by_value(builder, aligned, offsets, ty, |builder, index| access(builder, &handles[index]))
            }
            Self::Pool => Err(Error::internal("the handles of the pool have no origin")),
        }
    }

    /// Builds an access for each handle, which all lanes run, and then selects the result.
    pub fn select(
        &self,
        builder: &mut Builder,
        ty: Type,
        mut access: impl FnMut(&mut Builder, &Origin) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let (selector, keys, handles) = match self {
            Self::Choice(index, handles) => {
                (builder.values.resolve(*index), Vec::from_iter(0..handles.len() as u32), handles)
            }
            Self::Array { offset, offsets, handles, .. } => (word_offset(builder, *offset), offsets.clone(), handles),
            _ => return self.branch(builder, ty, access),
        };
        let mut result = builder.zero(ty);
        for (key, handle) in keys.into_iter().zip(handles) {
            let own = access(builder, handle)?.unwrap_or(result);
            let is_picked = builder.compare(Op::IEqual, selector, key);
            result = builder.select_parts(is_picked, own, result)?;
        }
        Ok(Some(result))
    }
}

/// The offset of the word that a load from a bank reads.
fn word_offset(builder: &mut Builder, offset: Value) -> Value {
    let offset = builder.values.resolve(offset);
    builder.and(offset, !3)
}

#[derive(Clone, Default)]
pub(super) struct Handles {
    sources: FxHashMap<Value, Source>,
    /// The requests whose handles are elements of an array. Which of those name textures is up to the guest.
    pub arrays: Vec<(Value, Request, HandleArray)>,
    /// The first access to each storage image, and whether any writes it.
    pub images: FxHashMap<Origin, (ImageAccess, bool)>,
    pub writes_images: bool,
    pub writes_pool: bool,
    variables: FxHashMap<Resource, Value>,
}

impl Handles {
    /// The handle of a request, if there is only one that it can have.
    pub fn only_origin(&self, request: Value) -> Option<&Origin> {
        if let Source::One(only) = self.sources.get(&request)? { Some(only) } else { None }
    }

    pub fn add(&mut self, value: Value, request: Request, source: Source) {
        if let Request::Image(access) = request {
            let handles = match &source {
                Source::One(handle) => std::slice::from_ref(handle),
                Source::Choice(_, handles) | Source::Array { handles, .. } => handles,
                Source::Pool => {
                    self.writes_pool |= access.action.writes();
                    &[]
                }
            };
            for handle in handles {
                let (_, is_written) = self.images.entry(handle.clone()).or_insert((access, false));
                *is_written |= access.action.writes();
            }
        }
        self.sources.insert(value, source);
    }

    pub fn take(&mut self, request: Value) -> Result<Source> {
        self.sources.remove(&request).ok_or_else(|| Error::internal("a handle was not traced"))
    }
}

fn describe(handle: &Origin) -> String {
    match handle {
        Origin::Bank { bank, offset } => format!("c{bank}_{offset:x}"),
        Origin::Constant(handle) => format!("{handle:x}"),
        Origin::Or(a, b) | Origin::And(a, b) | Origin::Add(a, b) => format!("{}_{}", describe(a), describe(b)),
        Origin::Shift(word, _) => describe(word),
        _ => String::new(),
    }
}

pub(super) fn image_type(kind: TextureKind, component: Type) -> ImageType {
    ImageType {
        component,
        dim: kind.dim(),
        depth: 0,
        arrayed: kind.is_array(),
        multisampled: kind.is_multisample(),
        sampled: SAMPLED,
        format: ImageFormat::Unknown,
    }
}

impl Binder<'_, '_> {
    pub(super) fn survey_handle(
        &mut self,
        module: &mut Module,
        function: &mut Function,
        tracer: &mut Tracer,
        value: Value,
        request: Request,
    ) -> Result<()> {
        if let Request::Image(access) = request {
            self.is_coherent |= access.is_coherent;
            self.handles.writes_images |= access.action.writes();
        }
        let handle = module.values.ids(value)[0];
        let source = match tracer.trace(module, function, &[handle]) {
            Trace::One(mut origins) => Source::One(origins.remove(0)),
            Trace::Choice { selector, options } => Source::Choice(selector, options.concat()),
            Trace::Untraceable => {
                if let Some(array) = HandleArray::of(module, tracer, handle, self.shader.state.texture_bank) {
                    self.handles.arrays.push((value, request, array));
                    return Ok(());
                }
                let purpose = "a handle that cannot be traced to a constant bank";
                self.shader.target.require(Feature::DescriptorIndexing, purpose)?;
                Source::Pool
            }
        };
        // Binding would find a missing texture too, but only after all else is done.
        if let Source::One(handle) = &source
            && self.guest.peek(&Origin::TextureHeader(Box::new(handle.clone()), 0)) == Some(0)
        {
            let key = if matches!(request, Request::Image(_)) { "images" } else { "textures" };
            self.header(handle, TextureHeader::KIND_BITS, key)?;
        }
        self.handles.add(value, request, source);
        Ok(())
    }

    pub(super) fn find_header(&mut self, handle: &Origin, bits: u32) -> Result<Option<TextureHeader>> {
        self.guest.read(&Origin::TextureHeader(Box::new(handle.clone()), 0), bits).map(TextureHeader::from_word)
    }

    /// The header of a handle, as far as `bits` tell. `key` is where an env file lists it.
    pub(super) fn header(&mut self, handle: &Origin, bits: u32, key: &str) -> Result<TextureHeader> {
        match self.find_header(handle, bits)? {
            Some(header) if bits != TextureHeader::STORAGE_BITS || header.format.is_some() => Ok(header),
            _ => {
                let word = self.guest.read(handle, u32::MAX)?;
                Err(Error::new(ErrorKind::Guest, format!("`{key}` lacks the handle {word}, from {}", describe(handle))))
            }
        }
    }

    /// The variable of a texture or an image.
    pub(super) fn opaque_variable(&mut self, module: &mut Module, resource: Resource, image: ImageType) -> Value {
        if let Some(&known) = self.handles.variables.get(&resource) {
            return known;
        }
        let mut ty = module.types.intern(TypeKind::Image(image));
        let name = match &resource {
            Resource::Image { handle, format, .. } => format!("image_{}_{format:?}", describe(handle)).to_lowercase(),
            Resource::Texture { handle, compares: true, .. } => format!("shadow_{}", describe(handle)),
            Resource::Texture { handle, .. } => format!("texture_{}", describe(handle)),
            _ => String::new(),
        };
        // A handle names a texture together with its sampler.
        if matches!(resource, Resource::Texture { kind, .. } if kind != TextureKind::Buffer) {
            ty = module.types.intern(TypeKind::SampledImage { image: ty });
        }
        let variable = self.next_binding().add_variable(module, StorageClass::UniformConstant, ty, &name);
        if let Resource::Image { is_written, .. } = resource {
            // Two handles may name one image, and one handle may be seen in two formats.
            self.sharing(is_written, self.handles.writes_images).decorate(module, variable);
        }
        self.lifted.resources.push((variable, resource.clone()));
        self.handles.variables.insert(resource, variable);
        variable
    }
}

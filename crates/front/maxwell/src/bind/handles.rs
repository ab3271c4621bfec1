//! Tracing the handles of textures and images, and declaring what they name.

use relume_ir::spirv::{ImageFormat, StorageClass};
use relume_ir::{Builder, Error, ErrorKind, Function, ImageType, Module, Op, Result, Type, TypeKind, Value};
use relume_lift::control::branch_over;
use relume_lift::image::SAMPLED;
use relume_lift::trace::{Trace, Tracer};
use relume_target::Origin;
use rustc_hash::FxHashMap;

use super::{Binder, Progression};
use crate::api::{Resource, TextureHeader, TextureKind};
use crate::request::{BANK_BYTES, ImageAccess, ImageAction, Request, bank_read};

/// The most elements of an array of handles that the shader indexes.
const MAX_ARRAY_LENGTH: u32 = 1024;

/// How a request picks among its handles.
#[derive(Clone, Copy)]
enum Selector {
    Index(Value),
    /// By an offset into a bank.
    Offset(Value, Progression),
}

#[derive(Default)]
pub(super) struct Handles {
    choices: FxHashMap<Value, (Selector, Vec<Origin>)>,
    /// The first access to each storage image, and whether any writes it.
    pub images: FxHashMap<Origin, (ImageAccess, bool)>,
    variables: FxHashMap<Resource, Value>,
}

impl Handles {
    /// The handle of a request, if there is only one that it can have.
    pub fn only_origin(&self, request: Value) -> Option<&Origin> {
        if let [only] = &self.choices.get(&request)?.1[..] { Some(only) } else { None }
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
        let handle = module.values.ids(value)[0];
        let (selector, options) = match (tracer.trace(module, function, &[handle]), bank_read(module, handle)) {
            (Trace::One(origins), _) => (Selector::Index(module.u32(0)), origins),
            (Trace::Choice { selector, options }, _) => (Selector::Index(selector), options.concat()),
            (Trace::Untraceable, Some((bank, offset))) => {
                let known = Progression::of(module, offset);
                let array = Progression { stride: known.stride.max(4), ..known };
                (Selector::Offset(offset, array), self.array_of_handles(bank, array)?)
            }
            (Trace::Untraceable, None) => return Err(Error::unsupported("cannot trace the handle to a constant bank")),
        };
        if let Request::Image(access) = request {
            for handle in &options {
                let (_, is_written) = self.handles.images.entry(handle.clone()).or_insert((access, false));
                *is_written |= access.action != ImageAction::Load;
            }
        }
        self.handles.choices.insert(value, (selector, options));
        Ok(())
    }

    /// The code does not say how long an array is, so it ends at the first handle that names another kind or nothing.
    fn array_of_handles(&mut self, bank: u32, array: Progression) -> Result<Vec<Origin>> {
        let offsets = (array.displacement..BANK_BYTES).step_by(array.stride as usize);
        let mut handles = Vec::new();
        let mut first_kind = None;
        for handle in offsets.map(|offset| Origin::Bank { bank, offset }) {
            let Some(header) = self.find_header(&handle, TextureHeader::KIND_BITS)? else { break };
            if first_kind.is_some_and(|first| first != header.kind) {
                break;
            }
            first_kind = Some(header.kind);
            if handles.len() == MAX_ARRAY_LENGTH as usize {
                return Err(Error::limit(format!("an indexed array has more than {MAX_ARRAY_LENGTH} handles")));
            }
            handles.push(handle);
        }
        if handles.is_empty() {
            let cause = format!("the array of handles at c[{bank}][{:#x}] names no texture", array.displacement);
            return Err(Error::new(ErrorKind::Guest, cause));
        }
        Ok(handles)
    }

    fn find_header(&mut self, handle: &Origin, bits: u32) -> Result<Option<TextureHeader>> {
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

    /// Builds an access once for each handle that a request may have.
    pub(super) fn for_each_handle(
        &mut self,
        builder: &mut Builder,
        value: Value,
        mut access: impl FnMut(&mut Self, &mut Builder, &Origin) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let (selector, options) =
            self.handles.choices.remove(&value).ok_or_else(|| Error::internal("a handle was not traced"))?;
        let selector = match selector {
            Selector::Index(index) => builder.values.resolve(index),
            Selector::Offset(offset, array) => {
                let offset = builder.values.resolve(offset);
                let distance = builder.binary_with(Op::ISub, offset, array.displacement.into());
                builder.binary_with(Op::ShiftRightLogical, distance, array.stride.ilog2().into())
            }
        };
        let ty = builder.ty(value);
        branch_over(builder, selector, options.len(), ty, |builder, index| access(self, builder, &options[index]))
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
            self.sharing(is_written).decorate(module, variable);
        }
        self.lifted.resources.push((variable, resource.clone()));
        self.handles.variables.insert(resource, variable);
        variable
    }
}

//! What a pointer or a handle stands for, since GLSL has no values of those kinds.

use std::rc::Rc;

use relume_ir::{Result, Type, Value};

use super::inexpressible;
use crate::syntax::{Expr, Family, Name};

/// Something in memory, or an image, a sampler or the like.
#[derive(Clone, Debug)]
pub struct Place {
    /// The variable, parameter or buffer reference that it is a part of.
    pub root: Value,
    pub expr: Expr,
    /// The type of what is there.
    pub ty: Type,
    pub form: Form,
    /// The family of a built-in's components, which may differ in sign from the type's.
    pub family: Option<Family>,
    /// Where a built-in is interpolated, which its declaration cannot say.
    pub interpolation: Option<Interpolation>,
    /// The sampler that an image is combined with.
    pub sampler: Option<Box<Place>>,
    /// The coordinate, and perhaps the sample, of a texel in an image.
    pub texel: Vec<Expr>,
}

#[derive(Clone, Copy, Debug)]
pub enum Interpolation {
    Centroid,
    Sample,
}

/// How GLSL's view of a place differs from its type.
#[derive(Clone, Debug)]
pub enum Form {
    /// It does not.
    Plain,
    /// It has the same parts but is no value: a block, an array of blocks, or a built-in array.
    Parted,
    /// Each part is a global: a block without an instance name, or a varying that had to be taken apart.
    Scattered(Rc<[Place]>),
    /// A struct of built-ins, or an array such as `gl_in`.
    BuiltIns { is_arrayed: bool },
    /// An array that is one field of each element of an array such as `gl_in`.
    Column(Name),
}

impl Place {
    pub fn new(root: Value, expr: Expr, ty: Type) -> Self {
        Self { root, expr, ty, form: Form::Plain, family: None, interpolation: None, sampler: None, texel: Vec::new() }
    }

    pub fn scattered(root: Value, parts: Vec<Place>, ty: Type) -> Self {
        Self::new(root, Expr::default(), ty).with_form(Form::Scattered(parts.into()))
    }

    pub fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.form, Form::Plain)
    }

    /// The place as one variable, as an `inout` argument or an atomic operation needs it.
    pub fn into_variable(self) -> Result<Expr> {
        if !self.is_plain() || !self.texel.is_empty() {
            return Err(inexpressible("a reference to a whole block, to a built-in array or to a texel"));
        }
        Ok(self.expr)
    }
}

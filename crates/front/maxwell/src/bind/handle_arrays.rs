//! Handles that the shader loads from a bank at a computed offset.
//!
//! The code does not say how long such an array is. Its index may show that. Otherwise it must lie in the driver's table
//! of a stage's textures, whose length is known, or the handle is one of the pool.

use std::ops::RangeInclusive;

use relume_ir::{Error, ErrorKind, Module, Op, Result, Value};
use relume_lift::trace::Tracer;
use relume_target::Origin;

use super::Binder;
use super::handles::Source;
use crate::api::{TextureHeader, TextureKind};
use crate::idioms::is_uniform;
use crate::progression::{Progression, bounds};
use crate::request::{BANK_BYTES, Request, Requests, TextureAction, bank_read};

/// The most elements of an array of handles.
const MAX_LENGTH: u32 = 1024;
/// The most words of banks that are looked at as elements, with an array counted for each instruction that uses it.
const MAX_CANDIDATES: u32 = 1 << 18;
/// The textures that a stage can have bound.
const TABLE_LENGTH: u32 = 32;
/// The most operations between an element and the handle.
const MAX_STEPS: usize = 4;

/// What is done to an element to make the handle, such as adding a sampler to it.
#[derive(Clone)]
enum Step {
    Or(Origin),
    And(Origin),
    Add(Origin),
    ShiftLeft(i8),
}

/// A word of a bank, and what makes a handle of it.
struct Element {
    bank: u32,
    offset: Value,
    /// The last step comes first.
    steps: Vec<Step>,
}

impl Element {
    fn behind(module: &Module, tracer: &Tracer, handle: Value) -> Option<Self> {
        let mut steps = Vec::new();
        let mut word = module.values.uncast(handle);
        while steps.len() <= MAX_STEPS {
            if let Some((bank, offset)) = bank_read(module, word) {
                return Some(Self { bank, offset, steps });
            }
            let (step, operand) = step_of(module, tracer, word)?;
            steps.push(step);
            word = module.values.uncast(operand);
        }
        None
    }
}

#[derive(Clone)]
pub(super) struct HandleArray {
    bank: u32,
    /// The byte offset of the element that the shader loads.
    offset: Value,
    is_uniform: bool,
    stride: u32,
    /// The offsets of the first and of the last element that it may be.
    extent: RangeInclusive<u32>,
    /// Whether it goes on beyond that, for as long as its handles name textures.
    is_open: bool,
    /// The last step comes first.
    steps: Vec<Step>,
}

impl HandleArray {
    /// The array that a handle is made of one element of, if its extent can be told.
    pub fn of(module: &Module, tracer: &Tracer, handle: Value, texture_bank: Option<u32>) -> Option<Self> {
        let Element { bank, offset, steps } = Element::behind(module, tracer, handle)?;
        let Progression { displacement, stride } = Progression::of(module, offset).aligned(4);
        let (mut least, mut greatest) = bounds(module, offset).into_inner();
        let is_open = (greatest - least) / stride >= MAX_LENGTH;
        if !is_open {
            least &= !3;
        } else if texture_bank == Some(bank) {
            // The index may be negative, since compilers fold its constant part into the displacement.
            let middle = (displacement as i32).max(0) as u32;
            let reach = (TABLE_LENGTH - 1) * stride;
            least = middle.saturating_sub(reach);
            greatest = middle.saturating_add(reach);
        } else {
            return None;
        }
        let first = least.checked_add(displacement.wrapping_sub(least) % stride)?;
        let extent = first..=greatest.min(BANK_BYTES - 4);
        Some(Self { bank, offset, is_uniform: is_uniform(module, offset), stride, extent, is_open, steps })
    }

    fn handle_at(&self, offset: u32) -> Origin {
        let mut handle = Origin::Bank { bank: self.bank, offset };
        for step in self.steps.iter().rev().cloned() {
            handle = match step {
                Step::Or(other) => Origin::Or(handle.into(), other.into()),
                Step::And(other) => Origin::And(handle.into(), other.into()),
                Step::Add(other) => Origin::Add(handle.into(), other.into()),
                Step::ShiftLeft(count) => Origin::Shift(handle.into(), count),
            };
        }
        handle
    }
}

/// The step that a word is, and its operand that has no origin.
fn step_of(module: &Module, tracer: &Tracer, word: Value) -> Option<(Step, Value)> {
    let op = module.values.op(word);
    let &[left, right] = module.values.ids(word) else { return None };
    let (open, other) = match tracer.origin(module, right) {
        Some(origin) => (left, origin),
        None if op.is_commutative() => (right, tracer.origin(module, left)?),
        None => return None,
    };
    let step = match (op, other) {
        (Op::BitwiseOr, other) => Step::Or(other),
        (Op::BitwiseAnd, other) => Step::And(other),
        (Op::IAdd, other) => Step::Add(other),
        (Op::ShiftLeftLogical, Origin::Constant(count @ 0..32)) => Step::ShiftLeft(count as i8),
        (Op::ShiftRightLogical, Origin::Constant(count @ 0..32)) => Step::ShiftLeft(-(count as i8)),
        _ => return None,
    };
    Some((step, open))
}

/// Whether a texture of a kind can be an element of the array that a request indexes.
fn suits(request: Request, kind: TextureKind) -> bool {
    let named = match request {
        Request::Texture(access) if matches!(access.action, TextureAction::QuerySize | TextureAction::QuerySamples) => {
            return true;
        }
        Request::Texture(access) if access.action == TextureAction::Fetch && kind == TextureKind::Buffer => {
            return access.kind == TextureKind::D1;
        }
        Request::Texture(access) => access.kind,
        Request::Image(access) if kind.is_cube() => return access.kind == TextureKind::D2Array,
        Request::Image(access) => access.kind,
        _ => return false,
    };
    named.dim() == kind.dim() && named.is_multisample() == kind.is_multisample()
}

impl Binder<'_, '_> {
    /// Finds the elements of each array that name textures.
    pub(super) fn resolve_arrays(&mut self, module: &Module, requests: &Requests) -> Result<()> {
        let mut candidates = 0;
        for (value, request, array) in std::mem::take(&mut self.handles.arrays) {
            let source = self
                .resolve_array(request, &array, &mut candidates)
                .map_err(|error| requests.blame(module, value, error))?;
            self.handles.add(value, request, source);
        }
        Ok(())
    }

    fn resolve_array(&mut self, request: Request, array: &HandleArray, candidates: &mut u32) -> Result<Source> {
        let mut offsets = Vec::new();
        let mut handles = Vec::new();
        for offset in (*array.extent.start()..BANK_BYTES).step_by(array.stride as usize) {
            let goes_on = array.is_open && offsets.last().is_some_and(|&last| last + array.stride == offset);
            if !array.extent.contains(&offset) && !goes_on {
                break;
            }
            *candidates += 1;
            if *candidates > MAX_CANDIDATES {
                return Err(Error::limit(format!("the indexed arrays span more than {MAX_CANDIDATES} handles in all")));
            }
            let handle = array.handle_at(offset);
            if !self.is_element(request, &handle)? {
                continue;
            }
            if handles.len() == MAX_LENGTH as usize {
                return Err(Error::limit(format!("an indexed array has more than {MAX_LENGTH} handles")));
            }
            offsets.push(offset);
            handles.push(handle);
        }
        if handles.is_empty() {
            let place = format!("c[{}][{:#x}]", array.bank, array.extent.start());
            return Err(Error::new(ErrorKind::Guest, format!("the array of handles from {place} on names no texture")));
        }
        Ok(Source::Array { offset: array.offset, offsets, handles, is_uniform: array.is_uniform })
    }

    fn is_element(&mut self, request: Request, handle: &Origin) -> Result<bool> {
        let Request::Image(access) = request else {
            let header = self.find_header(handle, TextureHeader::KIND_BITS)?;
            return Ok(header.is_some_and(|header| suits(request, header.kind)));
        };
        let Some(header) = self.find_header(handle, TextureHeader::STORAGE_BITS)? else { return Ok(false) };
        let has_view =
            header.format.is_some_and(|format| access.raw_bytes().is_none_or(|bytes| bytes == format.bytes()));
        Ok(has_view && suits(request, header.kind))
    }
}

//! The T#s and S#s that an image instruction may meet, and what is known of each before the shader runs.
//!
//! A traced descriptor is read from the guest. One that is not traced is looked up in a [`table`](super::table), and
//! the instruction gets an arm for each type of image and of number, since those shape the host's instruction.

use relume_ir::{Builder, Error, Op, Result, Type, Value};
use relume_lift::control::{branch_over, only_if};
use relume_target::Feature;
use smallvec::{SmallVec, smallvec};

use super::handles::{DescriptorId, Handle};
use super::resources::{Usage, View};
use super::{Binder, table};
use crate::access::ImageAction;
use crate::fields::Field;
use crate::fields::image::{DATA_FORMAT, NUMBER_FORMAT, TYPE};
use crate::words::Words;

/// The values of a T#'s type and number format that decide which arm it takes.
const TYPES: std::ops::Range<u32> = 8..16;
const FIRST_MULTISAMPLED: u32 = 14;
pub const UNSIGNED: u32 = 4;
pub const SIGNED: u32 = 5;
const FLOAT: u32 = 7;
/// The data formats of FMASK images, which say where the samples of another image lie.
const FMASK_FORMATS: std::ops::Range<u32> = 44..57;

/// What is known of a descriptor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Known {
    Traced(DescriptorId),
    /// A T# of the table, with its type and a number format that stands for its own.
    TableImage {
        image_type: u32,
        number: u32,
    },
    TableSampler,
    /// An FMASK image, of which the host has no view.
    Fmask,
}

/// One descriptor that an instruction meets.
#[derive(Clone, Copy)]
pub struct Picked<'a> {
    pub known: Known,
    words: &'a [Value],
    /// Its element, if its binding is an array.
    pub element: Option<Value>,
}

/// All that it may meet.
pub struct Candidates<'a> {
    options: SmallVec<[Known; 1]>,
    selector: Value,
    words: &'a [Value],
    element: Option<Value>,
    /// Whether it is any of them. Otherwise it counts as null.
    pub is_found: Value,
}

impl<'a> Candidates<'a> {
    /// Builds an arm for each, and joins their results.
    pub fn for_each(
        &self,
        builder: &mut Builder,
        ty: Type,
        mut arm: impl FnMut(&mut Builder, Picked<'a>) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        branch_over(builder, self.selector, self.options.len(), ty, |builder, option| {
            arm(builder, Picked { known: self.options[option], words: self.words, element: self.element })
        })
    }
}

impl Binder<'_, '_> {
    /// A field that shapes the code.
    pub(super) fn fixed(&mut self, descriptor: Picked, field: Field) -> Result<u32> {
        match (descriptor.known, field) {
            (Known::Traced(id), _) => Ok(field.get(self.field(id, field)?)),
            (Known::TableImage { image_type, .. }, TYPE) => Ok(image_type),
            (Known::TableImage { number, .. }, NUMBER_FORMAT) => Ok(number),
            _ => Err(Error::unsupported(
                "its code depends on the levels or the format of a descriptor that cannot be traced to user data",
            )),
        }
    }

    /// A field that the code can also take while it runs. It is a constant if the descriptor is traced.
    pub(super) fn variable_field(&mut self, builder: &mut Builder, descriptor: Picked, field: Field) -> Result<Value> {
        if !matches!(descriptor.known, Known::Traced(_)) {
            return Ok(field.of(builder, descriptor.words));
        }
        let number = self.fixed(descriptor, field)?;
        Ok(builder.u32(number))
    }

    /// Whether a load from a traced T# reads an FMASK.
    pub(super) fn is_fmask(&mut self, image: Picked) -> Result<bool> {
        Ok(match image.known {
            Known::Traced(_) => {
                (TYPES.start..FIRST_MULTISAMPLED).contains(&self.fixed(image, TYPE)?)
                    && FMASK_FORMATS.contains(&self.fixed(image, DATA_FORMAT)?)
            }
            known => known == Known::Fmask,
        })
    }

    pub(super) fn samplers<'a>(
        &mut self,
        builder: &mut Builder,
        handle: &Handle,
        words: &'a [Value],
    ) -> Result<Candidates<'a>> {
        if !handle.options.is_empty() {
            return self.traced(builder, handle, words);
        }
        let always = builder.bool(true);
        let (element, is_found) = self.look_up(builder, View::SamplerTable, words, always)?;
        Ok(Candidates { options: smallvec![Known::TableSampler], selector: builder.u32(0), words, element, is_found })
    }

    pub(super) fn images<'a>(
        &mut self,
        builder: &mut Builder,
        handle: &Handle,
        words: &'a [Value],
        action: ImageAction,
    ) -> Result<Candidates<'a>> {
        if !handle.options.is_empty() {
            for &id in &handle.options {
                self.find_model(id)?;
            }
            return self.traced(builder, handle, words);
        }
        let numbers: &[u32] = if action.is_raw() { &[UNSIGNED] } else { &[UNSIGNED, SIGNED, FLOAT] };
        let of_type = |image_type| numbers.iter().map(move |&number| Known::TableImage { image_type, number });
        let mut options: SmallVec<_> = TYPES.flat_map(of_type).collect();

        let image_type = TYPE.of(builder, words);
        let row = builder.binary(Op::ISub, image_type, TYPES.start);
        let number = NUMBER_FORMAT.of(builder, words);
        let column = builder.binary(Op::ISub, number, UNSIGNED);
        let column = builder.binary(Op::UMin, column, numbers.len() as u32 - 1);
        let first = builder.binary(Op::IMul, row, numbers.len() as u32);
        let selector = builder.add(first, column);

        let mut is_fmask = builder.bool(false);
        let fmask_option = options.len() as u32;
        if matches!(action, ImageAction::Load { .. }) {
            let data_format = DATA_FORMAT.of(builder, words);
            let has_format = is_within(builder, data_format, FMASK_FORMATS);
            let has_type = is_within(builder, image_type, TYPES.start..FIRST_MULTISAMPLED);
            is_fmask = builder.both(has_format, has_type);
            options.push(Known::Fmask);
        }
        let is_image = is_within(builder, image_type, TYPES);
        let is_other = builder.not(is_fmask);
        let needs_view = builder.both(is_image, is_other);
        let (element, has_view) = self.look_up(builder, View::ImageTable, words, needs_view)?;
        let selector = builder.choose(is_fmask, fmask_option, selector);
        Ok(Candidates { options, selector, words, element, is_found: builder.either(has_view, is_fmask) })
    }

    fn traced<'a>(&self, builder: &mut Builder, handle: &Handle, words: &'a [Value]) -> Result<Candidates<'a>> {
        let selector = handle.choice.map(|selector| builder.values.resolve(selector));
        Ok(Candidates {
            options: handle.options.iter().copied().map(Known::Traced).collect(),
            selector: selector.unwrap_or_else(|| builder.u32(0)),
            words,
            element: self.element(builder, handle)?,
            is_found: builder.bool(true),
        })
    }

    /// The element of a descriptor, and whether there is one.
    fn look_up(
        &mut self,
        builder: &mut Builder,
        table: View,
        words: &[Value],
        is_wanted: Value,
    ) -> Result<(Option<Value>, Value)> {
        self.shader.target.require(Feature::DescriptorIndexing, "a descriptor that cannot be traced to user data")?;
        let table = self.variable(builder, table, Usage::default());
        let number = only_if(builder, is_wanted, Type::U32, |builder| table::look_up(builder, table, words).map(Some))?;
        let number = number.ok_or_else(|| Error::internal("a search without a result"))?;
        let element = builder.binary(Op::ISub, number, 1);
        builder.mark_non_uniform(element);
        Ok((Some(element), builder.compare(Op::INotEqual, number, 0)))
    }
}

fn is_within(builder: &mut Builder, number: Value, range: std::ops::Range<u32>) -> Value {
    let distance = builder.binary(Op::ISub, number, range.start);
    builder.compare(Op::ULessThan, distance, range.end - range.start)
}

//! The structs that the state of a Switch stage points to.

use std::mem::MaybeUninit;

use relume::maxwell;

use super::values::{
    RelumeMaxwellComponentType, RelumeMaxwellDomain, RelumeMaxwellSpacing, RelumeMaxwellTessellationOutput,
};
use crate::error::Result;
use crate::mirror::Read;
use crate::pointers::list;

/// The settings of the tessellator.
#[repr(C)]
pub struct RelumeMaxwellTessellation {
    /// What it divides.
    pub domain: MaybeUninit<RelumeMaxwellDomain>,
    /// How it divides an edge.
    pub spacing: MaybeUninit<RelumeMaxwellSpacing>,
    /// What it makes.
    pub output: MaybeUninit<RelumeMaxwellTessellationOutput>,
}

/// A vertex attribute or a render target whose format holds integers.
#[repr(C)]
pub struct RelumeMaxwellIntegerLocation {
    /// The number of the attribute or target.
    pub location: u32,
    /// What its components are.
    pub component: MaybeUninit<RelumeMaxwellComponentType>,
}

/// A place in a constant bank.
#[repr(C)]
pub struct RelumeMaxwellBankWord {
    /// The number of the bank.
    pub bank: u32,
    /// The byte offset in it.
    pub offset: u32,
}

/// What a special register reads that describes the hardware.
#[repr(C)]
pub struct RelumeMaxwellSpecialRegister {
    /// Its number in `S2R`.
    pub number: u32,
    /// What it reads.
    pub value: u32,
}

/// A buffer that transform feedback fills.
#[repr(C)]
pub struct RelumeMaxwellFeedbackBuffer {
    /// The number of the buffer.
    pub buffer: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The geometry stream that it records.
    pub stream: u32,
    /// For each word of a vertex in turn, the attribute's address divided by 4. A word with 0 is left as it is.
    pub attributes: *const u8,
    /// The length of `attributes`.
    pub attributes_count: usize,
}

/// A second output for an attribute, which lets a fragment shader interpolate its components in different ways.
#[repr(C)]
pub struct RelumeMaxwellAttributeCopy {
    /// The address of the attribute's first component, divided by 4.
    pub attribute: u8,
    /// The location of the copy.
    pub location: u32,
}

impl Read<Option<maxwell::Tessellation>> for *const RelumeMaxwellTessellation {
    unsafe fn read(&self) -> Result<Option<maxwell::Tessellation>> {
        let Some(given) = (unsafe { self.as_ref() }) else { return Ok(None) };
        Ok(Some(unsafe {
            maxwell::Tessellation::new(given.domain.read()?, given.spacing.read()?, given.output.read()?)
        }))
    }
}

impl Read<maxwell::IntegerLocation> for RelumeMaxwellIntegerLocation {
    unsafe fn read(&self) -> Result<maxwell::IntegerLocation> {
        Ok(maxwell::IntegerLocation::new(self.location, unsafe { self.component.read() }?))
    }
}

impl Read<maxwell::BankWord> for RelumeMaxwellBankWord {
    unsafe fn read(&self) -> Result<maxwell::BankWord> {
        Ok(maxwell::BankWord { bank: self.bank, offset: self.offset })
    }
}

impl Read<maxwell::SpecialRegister> for RelumeMaxwellSpecialRegister {
    unsafe fn read(&self) -> Result<maxwell::SpecialRegister> {
        Ok(maxwell::SpecialRegister { number: self.number, value: self.value })
    }
}

impl Read<maxwell::FeedbackBuffer> for RelumeMaxwellFeedbackBuffer {
    unsafe fn read(&self) -> Result<maxwell::FeedbackBuffer> {
        let attributes = unsafe { list(self.attributes, self.attributes_count, "attributes") }?;
        Ok(maxwell::FeedbackBuffer::new(self.buffer, self.stride, attributes).with_stream(self.stream))
    }
}

impl Read<maxwell::AttributeCopy> for RelumeMaxwellAttributeCopy {
    unsafe fn read(&self) -> Result<maxwell::AttributeCopy> {
        Ok(maxwell::AttributeCopy { attribute: self.attribute, location: self.location })
    }
}

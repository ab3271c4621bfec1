//! The structs that the state of a PS4 stage points to.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use relume::gcn;

use super::values::RelumeGcnNumberFormat;
use crate::error::Result;
use crate::mirror::Read;
use crate::pointers::bytes;

/// What feeds one attribute of a pixel shader: `SPI_PS_INPUT_CNTL_n`.
#[repr(C)]
pub struct RelumeGcnAttribute {
    /// The parameter export, which is also the location, or RELUME_ABSENT for a constant.
    pub param: u32,
    /// The constant: 0 to 3 stand for (0, 0, 0, 0), (0, 0, 0, 1), (1, 1, 1, 0) and (1, 1, 1, 1).
    pub constant: u32,
    /// Whether it is not interpolated.
    pub flat: bool,
    /// Whether it is the coordinate in a point sprite.
    pub point_coord: bool,
    /// Whether the shader reads the values at the three vertices, and not their differences.
    pub passthrough: bool,
}

/// What the shader does to a colour, for a render target whose format the host lacks.
#[repr(C)]
pub struct RelumeGcnColorConversion {
    /// For each channel of the host's target, the channel of the export that it gets.
    pub swizzle: [u8; 4],
    /// The guest's number format, if the shader has to encode it.
    pub number_format: MaybeUninit<RelumeGcnNumberFormat>,
    /// The bits that the format has for each channel of the export.
    pub bits: [u8; 4],
}

/// The program that the hardware runs as VS behind a geometry shader.
#[repr(C)]
pub struct RelumeGcnCopyShader {
    /// Its machine code.
    pub code: *const c_void,
    /// The size of that in bytes.
    pub size: usize,
    /// The guest address of the code.
    pub code_address: u64,
    /// How many registers of user data it has.
    pub user_data_count: u32,
    /// Whether the clamp modifier turns NaN into 0.
    pub dx10_clamp: bool,
    /// Whether signalling NaNs are quieted, and the output modifier is ignored.
    pub ieee_mode: bool,
}

impl Read<gcn::Attribute> for RelumeGcnAttribute {
    unsafe fn read(&self) -> Result<gcn::Attribute> {
        let mut attribute = gcn::Attribute::default();
        attribute.param = unsafe { self.param.read() }?;
        if attribute.param.is_none() {
            attribute.default = Some(self.constant);
        }
        attribute.flat = self.flat;
        attribute.point_coord = self.point_coord;
        attribute.passthrough = self.passthrough;
        Ok(attribute)
    }
}

impl Read<gcn::ColorConversion> for RelumeGcnColorConversion {
    unsafe fn read(&self) -> Result<gcn::ColorConversion> {
        let mut conversion = gcn::ColorConversion::default();
        conversion.swizzle = self.swizzle;
        conversion.number_format = unsafe { self.number_format.read() }?;
        conversion.bits = self.bits;
        Ok(conversion)
    }
}

impl Read<Option<gcn::CopyShader>> for *const RelumeGcnCopyShader {
    unsafe fn read(&self) -> Result<Option<gcn::CopyShader>> {
        let Some(given) = (unsafe { self.as_ref() }) else { return Ok(None) };
        let mut copy = gcn::CopyShader::new(unsafe { bytes(given.code.cast(), given.size, "code") }?);
        copy.code_address = given.code_address;
        copy.user_data_count = given.user_data_count;
        copy.dx10_clamp = given.dx10_clamp;
        copy.ieee_mode = given.ieee_mode;
        Ok(Some(copy))
    }
}

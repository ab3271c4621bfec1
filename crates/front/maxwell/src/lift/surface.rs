//! Loads, stores and atomics on storage images.

use relume_ir::{Error, Result, Type, Value, ValueList};

use super::Lifter;
use super::memory::COHERENT;
use crate::api::TextureKind;
use crate::decode::choices::{Size, SurfaceClamp, SurfaceDimension, SurfaceType};
use crate::decode::{Field as F, Form, Mnemonic, PT};
use crate::request::{ImageAccess, ImageAction, Number, Request};

impl Lifter<'_> {
    /// The access and its operands up to the data.
    fn surface(&mut self, action: ImageAction, raw: Option<Size>) -> Result<(ImageAccess, ValueList)> {
        let inst = self.inst;
        let handle = if inst.row.form == Form::Bindless { self.c() } else { self.slot_handle()? };
        let [mut x, second, third] = self.run(F::A);
        let zero = self.u32(0);
        // With `.BA`, x counts bytes. An atomic without a type of its own works on words.
        if inst.is(F::Ba) {
            x = self.shr(x, raw.map_or(4, Size::bytes).ilog2());
        }
        let (kind, [y, z, layer]) = match inst.choice(F::Dim) {
            SurfaceDimension::D1 => (TextureKind::D1, [zero; 3]),
            SurfaceDimension::D1Buffer => (TextureKind::Buffer, [zero; 3]),
            SurfaceDimension::D1Array => (TextureKind::D1Array, [zero, zero, self.and(second, 0xffff)]),
            SurfaceDimension::D2 => (TextureKind::D2, [second, zero, zero]),
            SurfaceDimension::D2Array => (TextureKind::D2Array, [second, zero, self.and(third, 0xffff)]),
            SurfaceDimension::D3 => (TextureKind::D3, [second, third, zero]),
        };
        let clamps = inst.choice::<SurfaceClamp>(F::Clamp) == SurfaceClamp::Near;
        let is_coherent = action == ImageAction::Load && COHERENT.contains(&inst.get(F::Cache));
        let access = ImageAccess { action, raw, clamps, kind, is_coherent };
        let ids = ValueList::from_slice(&[handle, x, y, z, layer]);
        Ok((access, ids))
    }

    /// Tells the predicate of the instruction, if it has one, whether the texel lacks memory.
    fn probe_surface(&mut self, access: ImageAccess, ids: &[Value]) {
        if !self.inst.is(F::PdInverted) {
            return;
        }
        // An atomic goes through a view as integers.
        let raw = if access.action.writes() { Some(Size::B32) } else { access.raw };
        let probe = Request::Image(ImageAccess { action: ImageAction::Probe, raw, ..access });
        let is_absent = self.request(probe, Type::BOOL, &ids[..5]);
        self.set_predicate(PT - self.inst.get(F::PdInverted), is_absent);
    }

    /// SULD and SUST.
    pub(super) fn surface_transfer(&mut self) -> Result<()> {
        let inst = self.inst;
        let raw = inst.find_choice::<Size>(F::Size);
        let mask = raw.map_or(inst.get(F::Mask), |size| (1 << size.words()) - 1);
        if matches!(inst.mnemonic(), Mnemonic::SUST_P | Mnemonic::SUST_D) {
            if !(mask + 1).is_power_of_two() || mask == 0 {
                return Err(Error::unsupported("a store that skips components is not supported"));
            }
            let (access, mut ids) = self.surface(ImageAction::Store, raw)?;
            ids.extend(self.run::<4>(F::Data).into_iter().take(mask.count_ones() as usize));
            self.request(Request::Image(access), Type::VOID, &ids);
            return Ok(());
        }
        let (access, ids) = self.surface(ImageAction::Load, raw)?;
        let ty = self.types.vector(Type::U32, 4);
        let texel = self.request(Request::Image(access), ty, &ids);
        self.probe_surface(access, &ids);
        let mut words = [0, 1, 2, 3].map(|index| self.extract(texel, index));
        match raw {
            Some(size) => {
                words[0] = self.bit_field(words[0], 0, 8 * size.bytes().min(4), size.is_signed());
                self.set_run(F::D, &words[..size.words() as usize]);
            }
            None => self.set_masked(words),
        }
        Ok(())
    }

    pub(super) fn surface_atomic(&mut self) -> Result<()> {
        // Without a type of its own, an atomic takes the sign of the image.
        let (number, raw) = match self.inst.find_choice(F::Type) {
            None | Some(SurfaceType::Sd32) => (Number::U32, None),
            Some(SurfaceType::U32) => (Number::U32, Some(Size::B32)),
            Some(SurfaceType::S32) => (Number::S32, Some(Size::B32)),
            Some(SurfaceType::F32) => (Number::F32, Some(Size::B32)),
            Some(SurfaceType::F16x2) => (Number::F16x2, Some(Size::B32)),
            Some(_) => return Err(Error::unsupported("64-bit atomics on images are not supported")),
        };
        let atomic = self.atomic(number)?;
        let (access, mut ids) = self.surface(ImageAction::Atomic(atomic), raw)?;
        ids.extend(self.atomic_operands(atomic));
        let old = self.request(Request::Image(access), Type::U32, &ids);
        self.probe_surface(access, &ids);
        if self.inst.mnemonic() != Mnemonic::SURED {
            self.set_d(old);
        }
        Ok(())
    }
}

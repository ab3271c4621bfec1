//! Flat and `addr64` accesses, whose address is a pointer of 64 bits in vector registers.

use relume_ir::{Builder, Error, Op, Result, Value};
use relume_lift::control::branch_over;
use relume_target::Origin;

use super::{Request, displaced, rebased};
use crate::api::Stage;
use crate::bind::Binder;
use crate::bind::handles::Handle;
use crate::bind::memory::Address;
use crate::bind::resources::View;
use crate::fields::buffer::HIGH_ADDRESS;
use crate::private::slot;

impl Request<'_> {
    /// The base in the V#, which is 0 for a flat access.
    fn scalar_pointer(&self) -> [Value; 2] {
        [self.ids[slot::BUFFER.start], self.ids[slot::BUFFER.start + 1]]
    }

    fn vector_pointer(&self) -> [Value; 2] {
        [self.ids[slot::INDEX], self.ids[slot::OFFSET]]
    }
}

fn constant_address(builder: &Builder, [low, high]: [Value; 2]) -> Option<u64> {
    let high = HIGH_ADDRESS.get(builder.values.bits(high)? as u32);
    Some(u64::from(high) << 32 | builder.values.bits(low)?)
}

impl Binder<'_, '_> {
    /// A flat access, which goes to the LDS if the high word of its address is `aperture`.
    pub(super) fn at_flat_address(
        &mut self,
        builder: &mut Builder,
        request: &Request,
        aperture: u32,
        [scalar, vector]: [&Handle; 2],
    ) -> Result<Option<Value>> {
        const IN_DATA_SHARE: usize = 0;
        if self.shader.state.stage != Stage::Compute {
            return Err(Error::unsupported("only a compute shader can reach the LDS by a flat address"));
        }
        let [low, high] = request.vector_pointer();
        let distance = builder.binary(Op::ISub, high, aperture);
        branch_over(builder, distance, 2, request.ty, |builder, arm| {
            if arm != IN_DATA_SHARE {
                return self.at_pointer(builder, request, scalar, vector);
            }
            let memory = self.local_data_share(builder)?;
            let address = Address::new(builder, low, 0);
            request.perform(builder, memory, address, None)
        })
    }

    /// An access at the sum of a scalar and a vector pointer. It gets a binding if one of the two is traced, and the
    /// other is an offset of 32 bits.
    pub(super) fn at_pointer(
        &mut self,
        builder: &mut Builder,
        request: &Request,
        scalar: &Handle,
        vector: &Handle,
    ) -> Result<Option<Value>> {
        let last_word = builder.values.bits(request.last_word()).map(|word| Origin::Constant(word as u32));
        let format = self.format(request, last_word.as_ref())?;
        let scalar_offset = request.ids[slot::SCALAR_OFFSET];
        let [low, high] = request.vector_pointer();
        let (handle, displacement) = match constant_address(builder, request.scalar_pointer()) {
            Some(0) => (vector, builder.u32(0)),
            Some(base) if self.is_in_code(base) => (scalar, low),
            _ if builder.values.bits(high) == Some(0) => (scalar, low),
            _ => (&Handle::default(), low),
        };
        if handle.options.is_empty() {
            let [base_low, base_high] = request.scalar_pointer();
            let base = [base_low, builder.and(base_high, HIGH_ADDRESS.mask)];
            let pointer = builder.add_wide(base, [low, high]);
            let memory = self.device(builder, pointer, request.usage)?;
            let address = Address::new(builder, scalar_offset, request.fixed_offset());
            let (memory, address) = rebased(builder, memory, address);
            return request.perform(builder, memory, address, format);
        }

        let computed = builder.add(displacement, scalar_offset);
        self.for_options(builder, handle, request.ty, |binder, builder, descriptor| {
            let view = View::Buffer { descriptor, is_sized: false, element: request.element() };
            let (memory, lead) = binder.bound(builder, handle, view, request.usage)?;
            let address = displaced(builder, handle, computed, lead + request.fixed_offset());
            request.perform(builder, memory, address, format)
        })
    }

    fn is_in_code(&self, address: u64) -> bool {
        address.wrapping_sub(self.shader.state.code_address) < self.shader.code_bytes as u64
    }
}

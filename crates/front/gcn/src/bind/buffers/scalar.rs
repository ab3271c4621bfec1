//! Scalar loads, which ignore the format and the swizzle of a V#.

use relume_ir::{Builder, Error, Op, PrivateOp, Result, Type, Value};
use relume_lift::control::only_if;

use super::displaced;
use crate::bind::Binder;
use crate::bind::handles::Handle;
use crate::bind::memory::{Address, Memory};
use crate::bind::resources::{Usage, View};
use crate::fields::buffer::STRIDE;
use crate::private::Private;

impl Binder<'_, '_> {
    pub(in crate::bind) fn scalar_load(&mut self, builder: &mut Builder, op: Value) -> Result<Option<Value>> {
        let [handle, _] = self.handles.of(op);
        let ids = builder.values.copy_ids(op);
        let fixed = builder.values.literals(op)[1];
        let offset = ids[ids.len() - 1];
        let is_sized = Private::of(&builder.values, op) == Some(Private::ScalarBufferLoad);
        let name = |error: Error| error.about("a scalar load");
        if !handle.options.is_empty() {
            let loaded = self.for_options(builder, handle, Type::U32, |binder, builder, descriptor| {
                let view = View::Buffer { descriptor, is_sized, element: Type::U32 };
                let (memory, lead) = binder.bound_for_scalars(builder, handle, view)?;
                let address = displaced(builder, handle, offset, lead & !3).plus(fixed);
                memory.load(builder, address, 4, false).map(Some)
            });
            return loaded.map_err(name);
        }
        let memory = self.device(builder, [ids[0], ids[1]], Usage::default()).map_err(name)?;
        let mut is_inside = builder.bool(true);
        if is_sized {
            let stride = STRIDE.of(builder, &ids);
            let start = builder.add(offset, fixed);
            let stride = builder.binary(Op::UMax, stride, 1);
            let record = builder.binary(Op::UDiv, start, stride);
            is_inside = builder.compare(Op::ULessThan, record, ids[2]);
        }
        let address = Address::new(builder, offset, fixed);
        only_if(builder, is_inside, Type::U32, |builder| memory.load(builder, address, 4, false).map(Some))
    }

    /// The binding of a scalar load. Most follow another from the same buffer.
    fn bound_for_scalars(&mut self, builder: &mut Builder, handle: &Handle, view: View) -> Result<(Memory, u32)> {
        if let Some((known, bound)) = self.last_scalar_view
            && known == view
        {
            return Ok(bound);
        }
        let bound = self.bound(builder, handle, view, Usage::default())?;
        if let (Memory::Buffer { element: None, .. }, _) = bound {
            self.last_scalar_view = Some((view, bound));
        }
        Ok(bound)
    }
}

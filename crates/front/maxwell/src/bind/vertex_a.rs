//! Two vertex programs in one function. The generic attributes that A writes are what B reads at the same addresses.

use relume_ir::{Builder, Op, Result, Type, Value};

use super::Binder;
use super::inputs::default_of;
use super::interface::Side;
use crate::header::attribute::{GENERIC, GENERIC_END};

impl Binder<'_, '_> {
    pub(super) fn declare_handed_over(&mut self, builder: &mut Builder) {
        let Some(first) = self.shader.program.vertex_a else { return };
        for address in (GENERIC..GENERIC_END).step_by(4) {
            if first.header.writes(address) || self.interface.handed_over.contains(&address) {
                let initial = builder.f32(default_of(address));
                self.outputs.handed_over.insert(address, builder.add_local(Type::F32, Some(initial)));
            }
        }
    }

    pub(super) fn hand_over(&mut self, builder: &mut Builder, address: Value, word: Value) {
        let aligned = builder.and(address, !3);
        for candidate in self.candidates(builder, Side::OUTPUT, address) {
            let Some(&variable) = self.outputs.handed_over.get(&candidate) else { continue };
            let is_named = builder.compare(Op::IEqual, aligned, candidate);
            let old = builder.load(variable);
            let new = builder.select(is_named, word, old);
            builder.store(variable, new);
        }
    }

    pub(super) fn take_over(&mut self, builder: &mut Builder, address: Value) -> Result<Value> {
        let no_vertex = builder.u32(0);
        self.read_indexed(builder, Side::INPUT, address, |binder, builder, address| {
            match binder.outputs.handed_over.get(&address) {
                Some(&variable) => Ok(builder.load(variable)),
                None => binder.load_word(builder, Side::INPUT, address, no_vertex),
            }
        })
    }
}

//! Passthrough geometry shaders, which emit nothing themselves. Their primitive goes on with what they have written.

use relume_ir::spirv::BuiltIn;
use relume_ir::{Builder, Error, ErrorKind, Op, Result, Type};
use relume_lift::control::only_if;
use relume_lift::stage::StripAction;

use super::Binder;
use super::interface::{MaskForm, Side};
use crate::entry_point::passed_primitive;
use crate::header::attribute::{GENERIC, POSITION, PRIMITIVE_ID, VIEWPORT_MASK};

impl Binder<'_, '_> {
    /// Finds the attributes that pass unchanged.
    pub(super) fn survey_passthrough(&mut self) -> Result<()> {
        let can_pass =
            |&address: &u32| [Side::INPUT, Side::OUTPUT].iter().all(|&side| self.varying_at(side, address).is_ok());
        let listed = Vec::from_iter(self.shader.state.passed_attributes.iter().map(|&word| 4 * u32::from(word)));
        if let Some(address) = listed.iter().find(|address| !can_pass(address)) {
            let cause = format!("`passed_attributes` has {}, which cannot pass", address / 4);
            return Err(Error::new(ErrorKind::Guest, cause));
        }
        // A fragment shader gets the primitive id from a geometry shader, if there is one.
        let mut passed = Vec::from_iter((POSITION..GENERIC).step_by(4).chain([PRIMITIVE_ID]).chain(listed));
        passed.extend(self.addresses_in_use(Side::INPUT).filter(can_pass));
        passed.retain(|&address| self.interface.access_count(Side::OUTPUT, address) == 0);
        passed.sort_unstable();
        passed.dedup();
        for &address in &passed {
            self.interface.count_access(Side::INPUT, address);
            self.interface.count_access(Side::OUTPUT, address);
        }
        self.interface.passed = passed;
        Ok(())
    }

    pub(super) fn pass_vertices(&mut self, builder: &mut Builder) -> Result<()> {
        let mut is_wanted = builder.bool(true);
        if self.interface.mask_form == MaskForm::Instances {
            let word = self.stored_word(builder, VIEWPORT_MASK);
            let mask = builder.bitcast(Type::U32, word);
            let viewport = self.built_in_word(builder, BuiltIn::InvocationId, 0);
            let bit = builder.bit_field(mask, viewport, 1, false);
            is_wanted = builder.compare(Op::INotEqual, bit, 0);
        }
        let (_, vertices) = passed_primitive(self.shader)?;
        only_if(builder, is_wanted, Type::VOID, |builder| {
            for &vertex in vertices {
                self.pass_vertex(builder, vertex)?;
            }
            Ok(None)
        })?;
        Ok(())
    }

    fn pass_vertex(&mut self, builder: &mut Builder, vertex: u32) -> Result<()> {
        let vertex = builder.u32(vertex);
        for address in self.interface.passed.clone() {
            let place = self.varying_at(Side::INPUT, address)?;
            let mut word = self.load_component(builder, Side::INPUT, place, vertex);
            if address == PRIMITIVE_ID && self.shader.state.quads_as_triangles {
                word = builder.shr(word, 1);
            }
            let word = builder.bitcast(Type::F32, word);
            if let Some(&variable) = self.outputs.pending.get(&address) {
                builder.store(variable, word);
            }
        }
        self.flush(builder)?;
        StripAction::Emit.emit(builder, None, self.shader.target)
    }
}

//! What the divergence analysis is told about the lanes of a wave. For pixels the wave is one quad, the smallest that
//! the hardware makes.

use relume_ir::analysis::{LaneModel, Variance};
use relume_ir::{Block, Module, Op, PrivateOp, Value};
use relume_lift::wave::Wave;

use super::{Subject, is_vote};
use crate::masks::Equalities;
use crate::private::Private;
use crate::shader::Shader;
use crate::variance::PrivateLanes;

pub(super) struct WaveLanes<'a> {
    private: PrivateLanes<'a>,
    subject: Subject<'a>,
    equalities: &'a Equalities,
}

impl<'a> WaveLanes<'a> {
    pub fn new(shader: Shader<'a>, subject: Subject<'a>, equalities: &'a Equalities) -> Self {
        Self { private: PrivateLanes { shader, is_one_wave: true }, subject, equalities }
    }
}

impl LaneModel for WaveLanes<'_> {
    fn variance<'a>(&self, module: &'a Module, inst: Value) -> Variance<'a> {
        match Wave::of(&module.values, inst) {
            Some(Wave::Start) => Variance::Pure(&[]),
            Some(_) => Variance::Divergent,
            None => self.private.variance(module, inst),
        }
    }

    fn matters(&self, value: Value) -> bool {
        self.subject.is_live[value]
    }

    /// Lanes that end without looking at another, as killed pixels do, are of no concern.
    fn end_matters(&self, block: Block) -> bool {
        let Subject { values, function, is_live, .. } = self.subject;
        let looks = |inst| {
            is_vote(values, inst)
                || Wave::Barrier.matches(values, inst)
                || matches!(Private::of(values, inst), Some(Private::Read | Private::Swizzle))
        };
        function[block].insts.iter().any(|&inst| is_live[inst] && looks(inst))
    }

    fn equal_in(&self, value: Value, block: Block) -> Value {
        if self.subject.values.op(value) != Op::Parameter {
            return value;
        }
        self.looked_at(self.equalities.get(&(value, block, None))).unwrap_or(value)
    }

    fn equal_on_edge(&self, argument: Value, from: Block, to: Block) -> Value {
        self.looked_at(self.equalities.get(&(argument, from, Some(to)))).unwrap_or(argument)
    }
}

impl WaveLanes<'_> {
    /// The analysis knows nothing of a value that does not matter.
    fn looked_at(&self, equal: Option<&Value>) -> Option<Value> {
        equal.copied().filter(|&equal| self.subject.is_live[equal] || self.subject.values.is_constant(equal))
    }
}

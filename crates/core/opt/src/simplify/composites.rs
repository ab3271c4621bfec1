//! Rules for parts of composites, for access chains, and for copies.

use relume_ir::limits::MAX_OPERANDS;
use relume_ir::spirv::ImageOperands;
use relume_ir::{Attrs, Flags, Inst, Op, Value, ValueList};
use smallvec::SmallVec;

use super::Sweep;

/// An extract looks through this many inserts into other parts.
const MAX_SKIPPED_INSERTS: usize = 32;

type Path = SmallVec<[u32; 4]>;

/// Whether an operation takes a computed offset only with `maintenance8`. A gather always does.
fn takes_plain_offset(op: Op) -> bool {
    op.name().starts_with("ImageSample")
        || op.name().starts_with("ImageSparseSample")
        || matches!(op, Op::ImageFetch | Op::ImageSparseFetch)
}

impl Sweep<'_> {
    pub(super) fn composites(&mut self, inst: Inst, ids: &[Value], literals: &[u32]) -> Option<Value> {
        let is_vector = || self.module.types.shape(inst.ty).is_some_and(|shape| shape.lanes > 1);
        match (inst.op, ids) {
            (Op::CompositeExtract, &[composite]) => {
                self.extract(inst, composite, literals).or_else(|| self.lane_of_cast(inst.ty, composite, literals))
            }
            (Op::CompositeConstruct | Op::CompositeInsert | Op::VectorShuffle, _) if is_vector() => {
                self.rebuild_vector(inst, ids, literals)
            }
            (Op::CompositeConstruct, _) => self.reassembled(inst, ids),
            // v[constant] = v.constant
            (Op::VectorExtractDynamic, &[vector, index]) => {
                let lane = self.constant_lane(vector, index)?;
                Some(self.emit_with(Op::CompositeExtract, inst.ty, &[vector], &[lane]))
            }
            (Op::VectorInsertDynamic, &[vector, part, index]) => {
                let lane = self.constant_lane(vector, index)?;
                Some(self.emit_with(Op::CompositeInsert, inst.ty, &[part, vector], &[lane]))
            }
            (Op::Bitcast, &[source]) => self.cast(inst.ty, source),
            (Op::CopyLogical, &[source]) => self
                .operands(source, Op::CopyLogical)
                .map(|[original]| self.emit(Op::CopyLogical, inst.ty, &[original])),
            // image(sampled(i, s)) = i
            (Op::Image, &[sampled]) => self
                .operands(sampled, Op::SampledImage)
                .map(|[image, _]| image)
                .filter(|&image| self.ty(image) == inst.ty),
            (Op::AccessChain | Op::InBoundsAccessChain, [base, indices @ ..]) => {
                self.access_chain(inst, *base, indices)
            }
            (Op::Load, &[pointer]) if literals.is_empty() => self.widen_load(inst, pointer),
            (op, _)
                if let &[mask] = literals
                    && mask & ImageOperands::OFFSET.bits() != 0
                    && takes_plain_offset(op) =>
            {
                self.constant_offset(inst, ids, ImageOperands::from_bits_retain(mask))
            }
            _ => None,
        }
    }

    /// An offset that has become constant says so, which spares the device a feature.
    fn constant_offset(&mut self, inst: Inst, ids: &[Value], mask: ImageOperands) -> Option<Value> {
        let earlier = mask & (ImageOperands::BIAS | ImageOperands::LOD | ImageOperands::GRAD);
        let slot = inst.op.required_ids()
            + earlier.bits().count_ones() as usize
            + usize::from(mask.contains(ImageOperands::GRAD));
        if !self.module.values.is_constant(*ids.get(slot)?) || mask.contains(ImageOperands::CONST_OFFSET) {
            return None;
        }
        let mask = (mask - ImageOperands::OFFSET) | ImageOperands::CONST_OFFSET;
        Some(self.emit_with(inst.op, inst.ty, ids, &[mask.bits()]))
    }

    fn constant_lane(&self, vector: Value, index: Value) -> Option<u32> {
        self.bits(index)?.try_into().ok().filter(|&lane| lane < self.module.types.lanes(self.ty(vector)))
    }

    fn extract(&mut self, inst: Inst, original: Value, original_path: &[u32]) -> Option<Value> {
        use Op::*;
        let is_put_together = matches!(
            self.op(original),
            CompositeInsert | CompositeConstruct | CompositeExtract | VectorShuffle | ConstantComposite | CopyLogical
        );
        if !is_put_together {
            return None;
        }
        let mut composite = original;
        let mut path = Path::from_slice(original_path);
        for _ in 0..MAX_SKIPPED_INSERTS {
            let Some((source, source_path)) = self.source_of_part(composite, &path) else { break };
            composite = source;
            path = source_path;
            if path.is_empty() {
                return Some(composite).filter(|&part| self.ty(part) == inst.ty);
            }
        }
        if composite == original {
            return None;
        }
        Some(self.emit_with(Op::CompositeExtract, inst.ty, &[composite], &path))
    }

    /// Where the part at `path` of a composite came from.
    fn source_of_part(&self, composite: Value, path: &[u32]) -> Option<(Value, Path)> {
        let values = &self.module.values;
        let types = &self.module.types;
        let ids = values.ids(composite);
        let literals = values.literals(composite);
        let ty = self.ty(composite);
        if types.is_vector(ty) {
            let (source, lane) = self.source_of_lane(composite, *path.first()?)?;
            return Some((source, lane.into_iter().collect()));
        }
        match self.op(composite) {
            Op::CompositeInsert if path.starts_with(literals) => Some((ids[0], path[literals.len()..].into())),
            Op::CompositeInsert if !literals.starts_with(path) => Some((ids[1], path.into())),
            Op::CompositeConstruct if self.module.part_count(ty).is_some() => {
                Some((ids[path[0] as usize], path[1..].into()))
            }
            Op::CompositeExtract => Some((ids[0], literals.iter().chain(path).copied().collect())),
            // A copy changes the layout of aggregates, and nothing else.
            Op::CopyLogical => {
                let part = |ty| path.iter().try_fold(ty, |ty, &index| types.part(ty, index));
                let is_same_type = part(ty)? == part(self.ty(ids[0]))?;
                if is_same_type { Some((ids[0], path.into())) } else { None }
            }
            _ => None,
        }
    }

    /// { x.0, x.1, ... } = x
    fn reassembled(&mut self, inst: Inst, parts: &[Value]) -> Option<Value> {
        let origin = |part: Value| {
            let [whole] = self.operands(part, Op::CompositeExtract)?;
            let (&last, prefix) = self.module.values.literals(part).split_last()?;
            Some((whole, prefix, last))
        };
        let (whole, prefix, _) = origin(*parts.first()?)?;
        let ty = prefix.iter().try_fold(self.ty(whole), |ty, &index| self.module.types.part(ty, index))?;
        let is_complete = self.module.part_count(ty) == Some(parts.len() as u32);
        if ty != inst.ty
            || !is_complete
            || !(0..).zip(parts).all(|(index, &part)| origin(part) == Some((whole, prefix, index)))
        {
            return None;
        }
        let prefix = Path::from_slice(prefix);
        Some(if prefix.is_empty() { whole } else { self.emit_with(Op::CompositeExtract, ty, &[whole], &prefix) })
    }

    /// chain(chain(base, a), b) = chain(base, a, b)
    fn access_chain(&mut self, inst: Inst, base: Value, indices: &[Value]) -> Option<Value> {
        if indices.is_empty() {
            return Some(base).filter(|&base| self.ty(base) == inst.ty);
        }
        let inner = self.module.values[base];
        let first = self.module.values.ids(base);
        if !inner.op.is_access_chain() || inner.attrs != Attrs::NONE || first.len() + indices.len() > MAX_OPERANDS {
            return None;
        }
        let ids: ValueList = first.iter().chain(indices).copied().collect();
        let chain = self.emit(if inner.op == inst.op { inst.op } else { Op::AccessChain }, inst.ty, &ids);
        self.module.values[chain].flags |= inner.flags & Flags::NON_UNIFORM;
        Some(chain)
    }
}

//! The components of untyped registers.
//!
//! A [`Lane`] says where 32 bits are to be found, in whatever type they were computed. Moves, masks and swizzles only
//! rearrange lanes. Instructions appear when a use asks for a scalar or a vector of a certain type.

use relume_ir::{Builder, Op, Type, Value, ValueList};

use super::operand::Mask;

/// What a comparison writes for true.
const TRUE: u32 = u32::MAX;

/// One component of a register. A boolean stands for 0 or [`TRUE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    Bits(u32),
    Scalar(Value),
    Of(Value, u8),
}

impl Lane {
    /// A component of a vector. A scalar is each of its own components.
    pub(super) fn of(builder: &Builder, value: Value, index: usize) -> Self {
        let values = &builder.values;
        if builder.types.is_vector(values.ty(value)) {
            return Lane::Of(value, index as u8);
        }
        if let Some([whole]) = values.operands_of(value, Op::CompositeExtract)
            && builder.types.is_vector(values.ty(whole))
        {
            return Lane::Of(whole, values.literals(value)[0] as u8);
        }
        match values.bits(value) {
            Some(bits) if values.ty(value) == Type::BOOL => Lane::Bits(if bits == 0 { 0 } else { TRUE }),
            Some(bits) => Lane::Bits(bits as u32),
            None => Lane::Scalar(value),
        }
    }

    /// The type that the bits were computed in.
    fn own_type(self, builder: &Builder) -> Option<Type> {
        match self {
            Lane::Bits(_) => None,
            Lane::Scalar(value) | Lane::Of(value, _) => Some(builder.types.component(builder.ty(value))),
        }
    }

    /// The bits as a 32-bit scalar, or as a boolean that tells whether any is set.
    pub(super) fn scalar(self, builder: &mut Builder, ty: Type) -> Value {
        let value = match self {
            Lane::Bits(bits) if ty == Type::BOOL => return builder.bool(bits != 0),
            Lane::Bits(bits) => return builder.constant(ty, bits.into()),
            Lane::Scalar(value) => value,
            Lane::Of(vector, index) => builder.extract(vector, index.into()),
        };
        convert(builder, value, ty)
    }
}

/// Up to four lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanes {
    lanes: [Lane; 4],
    count: usize,
}

impl Lanes {
    pub(super) const EMPTY: Lanes = Lanes { lanes: [Lane::Bits(0); 4], count: 0 };

    pub(super) fn push(&mut self, lane: Lane) {
        self.lanes[self.count] = lane;
        self.count += 1;
    }

    /// One lane for each component of a mask.
    pub(super) fn for_mask(mask: Mask, lane: impl FnMut(usize) -> Lane) -> Self {
        mask.components().map(lane).collect()
    }

    /// The first components of a vector, or copies of a scalar.
    pub(super) fn of(builder: &Builder, value: Value, count: usize) -> Self {
        (0..count).map(|index| Lane::of(builder, value, index)).collect()
    }

    /// The lanes, of which there is at least one, as a scalar or vector with this component type.
    pub(super) fn gather(&self, builder: &mut Builder, component: Type) -> Value {
        if let [only] = self[..] {
            return only.scalar(builder, component);
        }
        let common = self.common_type(builder).unwrap_or(component);
        let vector = if let Some(whole) = self.whole_vector(builder) {
            whole
        } else if let Some(shuffled) = self.shuffle(builder, common) {
            shuffled
        } else {
            let scalars: ValueList = self.iter().map(|lane| lane.scalar(builder, common)).collect();
            builder.vector(&scalars)
        };
        convert(builder, vector, component)
    }

    /// The lanes as scalars, at the components of a mask. Where the type changes, a vector is converted as a whole.
    pub(super) fn scatter(&self, builder: &mut Builder, mask: Mask, ty: Type) -> [Option<Value>; 4] {
        let mut lanes = *self;
        if self.common_type(builder).is_some_and(|own| own != ty) && !self.is_splat() {
            let vector = self.gather(builder, ty);
            lanes = Lanes::of(builder, vector, self.count);
        }
        let mut scalars = [None; 4];
        for (component, lane) in mask.components().zip(lanes.iter()) {
            scalars[component] = Some(lane.scalar(builder, ty));
        }
        scalars
    }

    /// Whether all the lanes are the same.
    pub(super) fn is_splat(&self) -> bool {
        self.iter().all(|&lane| lane == self[0])
    }

    /// How many instructions make scalars of the lanes.
    pub(super) fn scatter_cost(&self) -> usize {
        let is_first_extract =
            |&(index, lane): &(usize, &Lane)| matches!(lane, Lane::Of(..)) && !self[..index].contains(lane);
        self.iter().enumerate().filter(is_first_extract).count()
    }

    /// About how many instructions make a vector of the lanes.
    pub(super) fn gather_cost(&self, builder: &Builder) -> usize {
        if self.iter().all(|lane| matches!(lane, Lane::Bits(_))) || self.whole_vector(builder).is_some() {
            0
        } else if self.iter().any(|lane| matches!(lane, Lane::Scalar(_))) {
            1 + self.scatter_cost()
        } else {
            1
        }
    }

    /// The vector whose components the lanes are, all and in order.
    fn whole_vector(&self, builder: &Builder) -> Option<Value> {
        let Lane::Of(vector, _) = self[0] else { return None };
        let is_in_order = (0..).zip(self.iter()).all(|(index, &lane)| lane == Lane::Of(vector, index));
        let is_complete = builder.types.lanes(builder.ty(vector)) as usize == self.count;
        if is_in_order && is_complete { Some(vector) } else { None }
    }

    /// The type that all the lanes can have without a conversion.
    pub(super) fn common_type(&self, builder: &Builder) -> Option<Type> {
        let ty = self.iter().find_map(|lane| lane.own_type(builder))?;
        let fits = |&lane: &Lane| match lane {
            Lane::Bits(bits) => ty != Type::BOOL || matches!(bits, 0 | TRUE),
            _ => lane.own_type(builder) == Some(ty),
        };
        if self.iter().all(fits) { Some(ty) } else { None }
    }

    /// The lanes as a shuffle, if they all come from one vector.
    fn shuffle(&self, builder: &mut Builder, component: Type) -> Option<Value> {
        let Lane::Of(source, _) = self[0] else { return None };
        let mut picks = [0; 4];
        for (pick, &lane) in picks.iter_mut().zip(self.iter()) {
            match lane {
                Lane::Of(vector, index) if vector == source => *pick = index.into(),
                _ => return None,
            }
        }
        let ty = builder.types.vector(component, self.count as u32);
        Some(builder.emit_with(Op::VectorShuffle, ty, &[source, source], &picks[..self.count]))
    }
}

impl std::ops::Deref for Lanes {
    type Target = [Lane];

    fn deref(&self) -> &[Lane] {
        &self.lanes[..self.count]
    }
}

impl FromIterator<Lane> for Lanes {
    fn from_iter<I: IntoIterator<Item = Lane>>(source: I) -> Self {
        let mut lanes = Lanes::EMPTY;
        for lane in source {
            lanes.push(lane);
        }
        lanes
    }
}

/// Reads the bits of a scalar or vector with another component type.
fn convert(builder: &mut Builder, value: Value, component: Type) -> Value {
    let source = builder.ty(value);
    let own = builder.types.component(source);
    if own == component {
        return value;
    }
    let ty = builder.types.with_component(source, component);
    if own == Type::BOOL {
        let set = builder.constant(ty, TRUE.into());
        let clear = builder.constant(ty, 0);
        return builder.select(value, set, clear);
    }
    if component == Type::BOOL {
        let bits = if own == Type::F32 { convert(builder, value, Type::U32) } else { value };
        return builder.compare_with(Op::INotEqual, bits, 0);
    }
    builder.bitcast(ty, value)
}

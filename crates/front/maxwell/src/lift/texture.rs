//! Texture instructions: which register holds which operand, and where the results go.

use relume_ir::{Error, Result, Type, Value, ValueList};

use super::Lifter;
use crate::api::{Stage, TextureKind};
use crate::decode::choices::{Dimension, FetchShape, GatherOffsets, LodMode, Query, SampleShape};
use crate::decode::{Field as F, Form, Mnemonic, RZ};
use crate::missing;
use crate::request::{Level, Request, TextureAccess, TextureAction, TextureOperands};

/// What a register holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Item {
    Handle,
    U,
    V,
    W,
    /// The layer in the low half, and with `.LC` the least level above it.
    Layer,
    Lod,
    Offsets,
    MoreOffsets,
    Reference,
    /// The layer in the low half, and the offsets above it. With `.LC`, the layer has 12 bits and the offsets 8, and
    /// the least level follows.
    LayerAndOffsets,
    Gradient(usize),
}

type Items = smallvec::SmallVec<[Item; 6]>;

/// The items that are present, in order.
fn present<const N: usize>(items: [(Item, bool); N]) -> Items {
    items.into_iter().filter(|&(_, is_present)| is_present).map(|(item, _)| item).collect()
}

impl Lifter<'_> {
    /// The handle that the slot of the instruction names.
    pub(super) fn slot_handle(&mut self) -> Result<Value> {
        let bank = self.shader.state.texture_bank.ok_or_else(|| missing("texture_bank"))?;
        let offset = self.builder.u32(4 * self.inst.get(F::Slot));
        Ok(self.bank_word(bank, offset))
    }

    /// Reads the registers from A and from B, which hold these items.
    fn texture_operands(&mut self, items: [&[Item]; 2]) -> Result<TextureOperands> {
        let zero = self.u32(0);
        let mut operands = TextureOperands::from_ids(&[zero; TextureOperands::COUNT]);
        if self.inst.row.form != Form::Bindless {
            operands.handle = self.slot_handle()?;
        }
        for (field, items) in [F::A, F::B].into_iter().zip(items) {
            for (number, &item) in (self.inst.get(field)..).zip(items) {
                let word = self.register(number);
                match item {
                    Item::Handle => operands.handle = word,
                    Item::U => operands.coordinates[0] = word,
                    Item::V => operands.coordinates[1] = word,
                    Item::W => operands.coordinates[2] = word,
                    Item::Layer => self.unpack_layer(word, &mut operands),
                    Item::Lod => operands.lod = word,
                    Item::Offsets => operands.offsets[0] = word,
                    Item::MoreOffsets => operands.offsets[1] = word,
                    Item::Reference => operands.reference = word,
                    Item::Gradient(index) => operands.gradients[index] = word,
                    Item::LayerAndOffsets => self.unpack_layer_and_offsets(word, &mut operands),
                }
            }
        }
        Ok(operands)
    }

    /// Whether the instruction names an array. A short form has a register for the layer only if it does.
    fn has_layer(&self) -> bool {
        self.inst.find(F::Dim).is_none_or(|dimension| dimension % 2 == 1)
    }

    fn unpack_layer(&mut self, word: Value, operands: &mut TextureOperands) {
        if self.has_layer() {
            operands.layer = self.and(word, 0xffff);
        }
        if self.inst.is(F::Lc) {
            operands.min_level = self.bit_field(word, 16, 12, false);
        }
    }

    fn unpack_layer_and_offsets(&mut self, word: Value, operands: &mut TextureOperands) {
        let (layer_bits, offset_bits) = if self.inst.is(F::Lc) { (12, 8) } else { (16, 16) };
        if self.has_layer() {
            operands.layer = self.bit_field(word, 0, layer_bits, false);
        }
        if self.inst.is(F::Aoffi) {
            operands.offsets[0] = self.bit_field(word, layer_bits, offset_bits, false);
        }
        if self.inst.is(F::Lc) {
            operands.min_level = self.shr(word, 20);
        }
    }

    /// Makes the request, and gives its four results.
    fn access(&mut self, mut action: TextureAction, kind: TextureKind, items: [&[Item]; 2]) -> Result<[Value; 4]> {
        let operands = self.texture_operands(items)?;
        match action {
            _ if self.stage() == Stage::Fragment => {}
            // Without quads the level is 0, plus any bias.
            TextureAction::Sample(Level::Implicit | Level::Bias) => action = TextureAction::Sample(Level::Explicit),
            TextureAction::QueryLod => return Err(self.wrong_stage()),
            _ => {}
        }
        let compares = action != TextureAction::Fetch && items[1].contains(&Item::Reference);
        let ty = self.types.vector(Type::F32, 4);
        let access = TextureAccess { action, kind, compares, probes: false };
        let texel = self.request(Request::Texture(access), ty, &operands.to_ids());
        if let Some(pd) = self.destination(F::Pd) {
            let probe = Request::Texture(TextureAccess { probes: true, ..access });
            let is_absent = self.request(probe, Type::BOOL, &operands.to_ids());
            self.set_predicate(pd, is_absent);
        }
        Ok([0, 1, 2, 3].map(|index| self.extract(texel, index)))
    }

    /// Writes the components in the mask of the instruction to consecutive registers.
    pub(super) fn set_masked(&mut self, components: [Value; 4]) {
        self.set_run(F::D, &masked(components, self.inst.get(F::Mask)));
    }

    /// The kind of texture that one of the long forms names.
    fn named_kind(&self) -> Result<TextureKind> {
        let is_multisample = self.inst.is(F::Ms);
        Ok(match self.inst.choice(F::Dim) {
            Dimension::D2 if is_multisample => TextureKind::D2Multisample,
            Dimension::Array2d if is_multisample => TextureKind::D2MultisampleArray,
            Dimension::D1 => TextureKind::D1,
            Dimension::Array1d => TextureKind::D1Array,
            Dimension::D2 => TextureKind::D2,
            Dimension::Array2d => TextureKind::D2Array,
            Dimension::D3 => TextureKind::D3,
            Dimension::Array3d => return Err(Error::unsupported("there are no arrays of 3D textures")),
            Dimension::Cube => TextureKind::Cube,
            Dimension::ArrayCube => TextureKind::CubeArray,
        })
    }

    /// TEX, TLD, TLD4, TXD and TMML.
    pub(super) fn tex(&mut self) -> Result<()> {
        let inst = self.inst;
        let kind = self.named_kind()?;
        if inst.is(F::Cl) {
            return Err(Error::unsupported("a fetch that clamps its coordinates is not supported"));
        }
        if inst.is(F::Lc) && inst.mnemonic() == Mnemonic::TLD4 {
            return Err(Error::unsupported("a gather that clamps its level is not supported"));
        }
        let action = self.named_action();
        let [from_a, from_b] = self.long_form_items(kind, action);
        let texel = self.access(action, kind, [&from_a, &from_b])?;
        self.set_masked(texel);
        Ok(())
    }

    /// What one of the long forms does.
    fn named_action(&self) -> TextureAction {
        let inst = self.inst;
        match (inst.mnemonic(), inst.choice(F::Lod)) {
            (Mnemonic::TLD, _) => TextureAction::Fetch,
            (Mnemonic::TLD4, _) => {
                let has_four_offsets = inst.choice::<GatherOffsets>(F::Offsets) == GatherOffsets::Ptp;
                TextureAction::Gather { component: inst.get(F::Comp), has_four_offsets }
            }
            (Mnemonic::TXD, _) => TextureAction::Sample(Level::Gradients),
            (Mnemonic::TMML, _) => TextureAction::QueryLod,
            (_, LodMode::Auto) => TextureAction::Sample(Level::Implicit),
            (_, LodMode::Lb | LodMode::Lba) => TextureAction::Sample(Level::Bias),
            _ => TextureAction::Sample(Level::Explicit),
        }
    }

    /// What the registers from A and from B hold in one of the long forms.
    fn long_form_items(&self, kind: TextureKind, action: TextureAction) -> [Items; 2] {
        use Item::*;
        let inst = self.inst;
        let is_bindless = inst.row.form == Form::Bindless;
        let axes = kind.axes();
        let has_layer_word = kind.is_array() || inst.is(F::Lc);
        if action == TextureAction::Sample(Level::Gradients) {
            let has_last = has_layer_word || inst.is(F::Aoffi);
            let from_a =
                present([(Handle, is_bindless), (U, true), (V, axes > 1), (W, axes > 2), (LayerAndOffsets, has_last)]);
            return [from_a, (0..2 * axes).map(Gradient).collect()];
        }

        let has_lod = match action {
            TextureAction::Fetch => inst.is(F::Ll),
            TextureAction::Sample(Level::Bias) => true,
            TextureAction::Sample(Level::Explicit) => inst.choice::<LodMode>(F::Lod) != LodMode::Lz,
            _ => false,
        };
        let offsets: GatherOffsets = inst.choice(F::Offsets);
        let from_a = present([(Layer, has_layer_word), (U, true), (V, axes > 1), (W, axes > 2)]);
        let from_b = present([
            (Handle, is_bindless),
            (Lod, has_lod),
            (Offsets, inst.is(F::Aoffi) || offsets != GatherOffsets::None),
            (MoreOffsets, offsets == GatherOffsets::Ptp),
            // The number of a sample takes the place of the reference.
            (Reference, inst.is(F::Dc) || inst.is(F::Ms)),
        ]);
        [from_a, from_b]
    }

    pub(super) fn txq(&mut self) -> Result<()> {
        let action = match self.inst.choice(F::Query) {
            Query::Dimension => TextureAction::QuerySize,
            Query::TextureType if self.inst.get(F::Mask) == 1 << 2 => TextureAction::QuerySamples,
            query => return Err(Error::unsupported(format!("this query of {query:?} is not supported"))),
        };
        let items = present([(Item::Handle, self.inst.row.form == Form::Bindless), (Item::Lod, true)]);
        let answer = self.access(action, TextureKind::D2, [&items, &[]])?;
        self.set_masked(answer);
        Ok(())
    }

    /// TEXS, TLDS and TLD4S.
    pub(super) fn texs(&mut self) -> Result<()> {
        use Item::*;
        let inst = self.inst;
        let (results, is_packed) = match inst.mnemonic() {
            Mnemonic::TEXS => {
                let shape = inst.choice(F::Shape);
                let (level, items) = sample_layout(shape);
                let texel = self.access(TextureAction::Sample(level), sampled_kind(shape), items)?;
                (masked(texel, self.short_mask()?), !inst.is(F::F32))
            }
            Mnemonic::TLDS => {
                let shape = inst.choice(F::Shape);
                let texel = self.access(TextureAction::Fetch, fetched_kind(shape), fetch_layout(shape))?;
                (masked(texel, self.short_mask()?), !inst.is(F::F32))
            }
            _ => {
                let action = TextureAction::Gather { component: inst.get(F::Comp), has_four_offsets: false };
                let extras = present([(Offsets, inst.is(F::Aoffi)), (Reference, inst.is(F::Dc))]);
                let items: [&[Item]; 2] = if extras.is_empty() { [&[U], &[V]] } else { [&[U, V], &extras] };
                (self.access(action, TextureKind::D2, items)?.into(), inst.is(F::F16))
            }
        };
        for (field, pair) in [F::D, F::D2].into_iter().zip(results.chunks(2)) {
            if is_packed {
                let lanes = [pair[0], pair.get(1).copied().unwrap_or_else(|| self.f32(0.0))];
                let packed = self.pack_halves(lanes);
                self.set_run(field, &[packed]);
            } else {
                self.set_run(field, pair);
            }
        }
        Ok(())
    }

    /// The components that a short form selects. Its second destination says whether they are more than two.
    fn short_mask(&self) -> Result<u32> {
        const UP_TO_TWO: &[u32] = &[0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1001, 0b1010, 0b1100];
        const MORE: &[u32] = &[0b0111, 0b1011, 0b1101, 0b1110, 0b1111];
        let masks = if self.inst.get(F::D2) == RZ { UP_TO_TWO } else { MORE };
        masks
            .get(self.inst.get(F::Select) as usize)
            .copied()
            .ok_or_else(|| Error::malformed("it selects no components"))
    }
}

fn masked(components: [Value; 4], mask: u32) -> ValueList {
    (0..4).filter(|index| mask >> index & 1 != 0).map(|index| components[index]).collect()
}

fn sample_layout(shape: SampleShape) -> (Level, [&'static [Item]; 2]) {
    use Item::*;
    use SampleShape::*;
    let items: [&[Item]; 2] = match shape {
        D1Lz => [&[U], &[]],
        D2 | D2Lz => [&[U], &[V]],
        D2Ll => [&[U, V], &[Lod]],
        D2Dc | D2LzDc => [&[U, V], &[Reference]],
        D2LlDc => [&[U, V], &[Lod, Reference]],
        Array2d | Array2dLz => [&[Layer, U], &[V]],
        Array2dLzDc => [&[Layer, U], &[V, Reference]],
        D3 | D3Lz | Cube => [&[U, V], &[W]],
        CubeLl => [&[U, V], &[W, Lod]],
    };
    (if matches!(shape, D2 | D2Dc | Array2d | D3 | Cube) { Level::Implicit } else { Level::Explicit }, items)
}

fn fetch_layout(shape: FetchShape) -> [&'static [Item]; 2] {
    use FetchShape::*;
    use Item::*;
    match shape {
        D1Lz => [&[U], &[]],
        D1Ll => [&[U], &[Lod]],
        D2Lz => [&[U], &[V]],
        D2LzAoffi => [&[U, V], &[Offsets]],
        D2Ll => [&[U, V], &[Lod]],
        D2LzMs => [&[U, V], &[Reference]],
        D3Lz => [&[U, V], &[W]],
        Array2dLz => [&[Layer], &[U, V]],
        D2LlAoffi => [&[U, V], &[Lod, Offsets]],
    }
}

fn sampled_kind(shape: SampleShape) -> TextureKind {
    use SampleShape::*;
    match shape {
        D1Lz => TextureKind::D1,
        D2 | D2Lz | D2Ll | D2Dc | D2LzDc | D2LlDc => TextureKind::D2,
        Array2d | Array2dLz | Array2dLzDc => TextureKind::D2Array,
        D3 | D3Lz => TextureKind::D3,
        Cube | CubeLl => TextureKind::Cube,
    }
}

fn fetched_kind(shape: FetchShape) -> TextureKind {
    use FetchShape::*;
    match shape {
        D1Lz | D1Ll => TextureKind::D1,
        D2Lz | D2LzAoffi | D2Ll | D2LlAoffi => TextureKind::D2,
        D2LzMs => TextureKind::D2Multisample,
        D3Lz => TextureKind::D3,
        Array2dLz => TextureKind::D2Array,
    }
}

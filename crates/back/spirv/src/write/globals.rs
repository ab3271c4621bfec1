//! Types, global values, and the names and decorations of everything.

use relume_ir::analysis::Declaration;
use relume_ir::spirv::{Decoration as Kind, StorageClass};
use relume_ir::{Attrs, DecorationOperand, Flags, Op, Result, Symbol, Type, TypeKind, Value};

use super::functions::encode;
use super::{Sections, Writing};

const FLAG_DECORATIONS: [(Flags, Kind); 3] = [
    (Flags::PRECISE, Kind::NoContraction),
    (Flags::NON_UNIFORM, Kind::NonUniform),
    (Flags::RELAXED_PRECISION, Kind::RelaxedPrecision),
];

impl Writing<'_> {
    pub(super) fn declare(&mut self, declaration: Declaration) -> Result<()> {
        match declaration {
            Declaration::Type(ty) => self.ty(ty),
            Declaration::Value(value) => self.global(value),
            Declaration::ForwardPointer(ty) => {
                let class = self.module.types.pointee(ty).map(|(class, _)| class as u32);
                self.sections.globals.begin(Op::TypeForwardPointer).push(self.ids.ty(ty)).extend(class).end();
                Ok(())
            }
        }
    }

    fn ty(&mut self, ty: Type) -> Result<()> {
        let module = self.module;
        let ids = &mut *self.ids;
        let out = &mut self.sections.globals;
        let id = ids.ty(ty);
        match module.types.kind(ty) {
            TypeKind::Void => out.emit(Op::TypeVoid, &[id]),
            TypeKind::Bool => out.emit(Op::TypeBool, &[id]),
            TypeKind::Int { bits, signed } => out.emit(Op::TypeInt, &[id, bits.into(), signed.into()]),
            TypeKind::Float { bits } => out.emit(Op::TypeFloat, &[id, bits.into()]),
            TypeKind::Vector { component, count } => out.emit(Op::TypeVector, &[id, ids.ty(component), count]),
            TypeKind::Matrix { column, count } => out.emit(Op::TypeMatrix, &[id, ids.ty(column), count]),
            TypeKind::Array { element, length } => {
                out.emit(Op::TypeArray, &[id, ids.ty(element), ids.value(module.values.resolve(length))]);
            }
            TypeKind::RuntimeArray { element } => out.emit(Op::TypeRuntimeArray, &[id, ids.ty(element)]),
            TypeKind::Struct { .. } => {
                out.begin(Op::TypeStruct)
                    .push(id)
                    .extend(module.types.members(ty).iter().map(|member| ids.ty(member.ty)))
                    .end();
            }
            TypeKind::Pointer { class, pointee } => out.emit(Op::TypePointer, &[id, class as u32, ids.ty(pointee)]),
            TypeKind::Image(image) => {
                out.begin(Op::TypeImage).extend([id, ids.ty(image.component), image.dim as u32, image.depth.into()]);
                out.extend([
                    image.arrayed.into(),
                    image.multisampled.into(),
                    image.sampled.into(),
                    image.format as u32,
                ])
                .end();
            }
            TypeKind::Sampler => out.emit(Op::TypeSampler, &[id]),
            TypeKind::SampledImage { image } => out.emit(Op::TypeSampledImage, &[id, ids.ty(image)]),
            TypeKind::AccelerationStructure => out.emit(Op::TypeAccelerationStructureKHR, &[id]),
            TypeKind::RayQuery => out.emit(Op::TypeRayQueryKHR, &[id]),
            TypeKind::Other(declaration) => {
                ids.values[declaration] = id;
                encode(module, ids, out, declaration)?;
            }
        }
        self.annotate(id, module.types.name(ty), Flags::empty(), module.types.attrs(ty));
        for (index, member) in (0..).zip(module.types.members(ty)).filter(|(_, member)| member.name != Symbol::NONE) {
            self.sections.names.emit_text(Op::MemberName, &[id, index], &module.symbols[member.name]);
        }
        Ok(())
    }

    fn global(&mut self, value: Value) -> Result<()> {
        let module = self.module;
        let inst = &module.values[value];
        let Sections { sources, processes, globals, .. } = self.sections;
        match inst.op {
            Op::FunctionRef if let Some(function) = module.values.callee(value) => {
                self.ids.values[value] = self.ids.function(function);
                self.trailing.insert(value, function);
            }
            Op::TypeRef => self.ids.values[value] = self.ids.ty(inst.ty),
            Op::String => _ = self.string(value),
            Op::Constant | Op::SpecConstant => self.number(value),
            Op::Source | Op::SourceContinued | Op::SourceExtension => encode(module, self.ids, sources, value)?,
            Op::ModuleProcessed => encode(module, self.ids, processes, value)?,
            // It is part of the preamble.
            Op::SamplerImageAddressingModeNV => {}
            Op::Variable if is_zeroed_shared_variable(module, value) => self.zeroed_variable(value),
            Op::ExtInst
                if let Some(&function) =
                    module.values.ids(value).iter().filter_map(|id| self.trailing.get(id)).max() =>
            {
                self.trailing.insert(value, function);
                self.followers.entry(function).or_default().push(value);
            }
            _ => encode(module, self.ids, globals, value)?,
        }
        self.annotate_value(value);
        Ok(())
    }

    /// The IR spells a zero scalar or vector as a number, but shared memory may only start as `OpConstantNull`.
    fn zeroed_variable(&mut self, variable: Value) {
        let values = &self.module.values;
        let pointee = self.ids.ty(values.ty(values.ids(variable)[0]));
        let null = self.ids.fresh();
        self.sections.globals.emit(Op::ConstantNull, &[pointee, null]);
        let operands =
            [self.ids.ty(values.ty(variable)), self.ids.value(variable), StorageClass::Workgroup as u32, null];
        self.sections.globals.emit(Op::Variable, &operands);
    }

    fn number(&mut self, value: Value) {
        let values = &self.module.values;
        let inst = &self.module.values[value];
        let op = match (inst.op, inst.ty == Type::BOOL, values.literal_bits(value) != 0) {
            (op, false, _) => op,
            (Op::Constant, _, true) => Op::ConstantTrue,
            (Op::Constant, _, false) => Op::ConstantFalse,
            (_, _, true) => Op::SpecConstantTrue,
            (_, _, false) => Op::SpecConstantFalse,
        };
        let out = self.sections.globals.begin(op).extend([self.ids.ty(inst.ty), self.ids.value(value)]);
        match self.module.types.shape(inst.ty) {
            Some(_) if inst.ty == Type::BOOL => out.end(),
            Some(_) => out.extend(number_words(self.module, inst.ty, values.literal_bits(value))).end(),
            None => out.extend(values.literals(value).iter().copied()).end(),
        }
    }

    /// The id of an `OpString`, which is written at its first mention.
    pub(super) fn string(&mut self, value: Value) -> u32 {
        if self.ids.values[value] == 0 {
            self.sections.strings.emit_text(
                Op::String,
                &[self.ids.value(value)],
                self.module.string_text(value).unwrap_or_default(),
            );
        }
        self.ids.values[value]
    }

    #[inline]
    pub(super) fn annotate_value(&mut self, value: Value) {
        let inst = &self.module.values[value];
        let name = self.unused_name(value);
        let mut flags = inst.flags & (Flags::PRECISE | Flags::NON_UNIFORM | Flags::RELAXED_PRECISION);
        if (name != Symbol::NONE || inst.attrs != Attrs::NONE || !flags.is_empty()) && inst.op.has_result() {
            // A rewrite may have left the flag on what is no arithmetic.
            if !inst.op.is_float_arithmetic() && inst.op.signature().is_none() {
                flags -= Flags::PRECISE;
            }
            let id = self.ids.value(value);
            self.annotate(id, name, flags, inst.attrs);
        }
    }

    /// The name of a value, unless another value of the same variable has been written with it.
    #[inline]
    pub(super) fn unused_name(&mut self, value: Value) -> Symbol {
        let name = self.module.values.name(value);
        let inst = &self.module.values[value];
        if name == Symbol::NONE || inst.is_global() || inst.op.is_variable() {
            return name;
        }
        let is_new = self.ids.names.insert(name);
        if is_new { name } else { Symbol::NONE }
    }

    pub(super) fn annotate(&mut self, id: u32, name: Symbol, flags: Flags, attrs: Attrs) {
        let module = self.module;
        let out = &mut self.sections.annotations;
        if name != Symbol::NONE {
            self.sections.names.emit_text(Op::Name, &[id], &module.symbols[name]);
        }
        for &(_, kind) in FLAG_DECORATIONS.iter().filter(|&&(flag, _)| flags.contains(flag)) {
            out.emit(Op::Decorate, &[id, kind as u32]);
        }
        for decoration in module.decorations(attrs) {
            out.begin(match (decoration.operand, decoration.member) {
                (DecorationOperand::Id(_), None) => Op::DecorateId,
                (DecorationOperand::Id(_), Some(_)) => Op::MemberDecorateIdEXT,
                (DecorationOperand::Text(_), None) => Op::DecorateString,
                (DecorationOperand::Text(_), Some(_)) => Op::MemberDecorateString,
                (_, None) => Op::Decorate,
                (_, Some(_)) => Op::MemberDecorate,
            });
            out.push(id).extend(decoration.member.map(u32::from));
            if decoration.kind != relume_ir::Decoration::NEWER {
                out.push(decoration.kind as u32);
            }
            match decoration.operand {
                DecorationOperand::None => out.end(),
                DecorationOperand::Word(word) => out.push(word).end(),
                DecorationOperand::Words(words) => out.extend(module.words(words).iter().copied()).end(),
                DecorationOperand::Id(operand) => out.push(self.ids.value(module.values.resolve(operand))).end(),
                DecorationOperand::Text(text) => out.text(&module.symbols[text]).end(),
            }
        }
    }
}

fn is_zeroed_shared_variable(module: &relume_ir::Module, variable: Value) -> bool {
    let initializer = module.values.ids(variable).first();
    module.storage_class(variable) == Some(StorageClass::Workgroup)
        && initializer.is_some_and(|&initializer| module.values.splat_bits(initializer) == Some(0))
}

/// A literal number as SPIR-V has it: one or two words, with a narrow signed integer sign-extended.
pub(super) fn number_words(module: &relume_ir::Module, ty: Type, bits: u64) -> impl Iterator<Item = u32> {
    let scalar = module.types.shape(ty).expect("a number has a scalar type").scalar;
    let bits = if module.types.is_signed(ty) { scalar.signed(bits) as u64 } else { bits };
    [bits as u32, (bits >> 32) as u32].into_iter().take(scalar.bits.div_ceil(32).into())
}

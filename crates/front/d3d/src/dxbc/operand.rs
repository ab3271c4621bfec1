//! Operands: a register, its indices, the components that are meant, and modifiers.

use relume_ir::Error;

use super::numbered::numbered;

numbered! {
    /// The kind of register that an operand names.
    enum File {
        0 Temporary "r",
        1 Input "v",
        2 Output "o",
        3 IndexableTemporary "x",
        4 Immediate "l",
        5 Immediate64 "d",
        6 Sampler "s",
        7 Resource "t",
        8 ConstantBuffer "cb",
        9 ImmediateConstantBuffer "icb",
        10 Label "label",
        11 PrimitiveId "vPrim",
        12 Depth "oDepth",
        13 Null "null",
        14 Rasterizer "rasterizer",
        15 OutputCoverage "oMask",
        16 Stream "m",
        17 FunctionBody "fb",
        18 FunctionTable "ft",
        19 Interface "fp",
        20 FunctionInput "fi",
        21 FunctionOutput "fo",
        22 OutputControlPointId "vOutputControlPointID",
        23 ForkInstanceId "vForkInstanceID",
        24 JoinInstanceId "vJoinInstanceID",
        25 InputControlPoint "vicp",
        26 OutputControlPoint "vocp",
        27 PatchConstant "vpc",
        28 DomainLocation "vDomain",
        29 This "this",
        30 UnorderedAccess "u",
        31 Shared "g",
        32 ThreadId "vThreadID",
        33 GroupId "vThreadGroupID",
        34 ThreadIdInGroup "vThreadIDInGroup",
        35 InputCoverage "vCoverage",
        36 FlatThreadIdInGroup "vThreadIDInGroupFlattened",
        37 GeometryInstanceId "vGSInstanceID",
        38 DepthGreaterEqual "oDepthGE",
        39 DepthLessEqual "oDepthLE",
        40 CycleCounter "vCycleCounter",
        41 StencilReference "oStencilRef",
        42 InnerCoverage "vInnerCoverage",
    }
}

/// A set of the components x, y, z and w.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mask(pub(super) u8);

impl Mask {
    pub(super) const X: Mask = Mask(1);
    pub(super) const W: Mask = Mask(8);
    pub(super) const ALL: Mask = Mask(0xf);

    /// The first `count` components.
    pub(super) fn first(count: usize) -> Self {
        Mask((1 << count.min(4)) - 1)
    }

    pub(super) fn contains(self, component: usize) -> bool {
        self.0 >> component & 1 != 0
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of components up to the last that it has.
    pub(super) fn reach(self) -> u32 {
        u8::BITS - self.0.leading_zeros()
    }

    pub(super) fn components(self) -> impl Iterator<Item = usize> {
        (0..4).filter(move |&component| self.contains(component))
    }
}

/// How an operand's token chooses components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Selection {
    /// The register has no components.
    None,
    /// It has one.
    Scalar,
    Mask(Mask),
    /// Two bits for each component.
    Swizzle(u8),
    One(u8),
}

/// A constant, plus perhaps the value of another operand.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Index {
    pub(super) offset: u32,
    /// The place of that operand among the program's nested operands.
    pub(super) relative: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub(super) file: File,
    pub(super) selection: Selection,
    pub(super) negate: bool,
    /// It applies before `negate`.
    pub(super) absolute: bool,
    pub(super) non_uniform: bool,
    /// 0 for full precision.
    pub(super) minimum_precision: u8,
    pub(super) index_count: u8,
    pub(super) indices: [Index; 3],
    /// The words of an immediate, repeated to fill all four.
    pub(super) immediate: [u32; 4],
}

impl Operand {
    pub(super) fn indices(&self) -> &[Index] {
        &self.indices[..self.index_count.into()]
    }

    /// The first index, which for most files is the number of the register.
    pub(super) fn number(&self) -> u32 {
        self.indices[0].offset
    }

    /// The components that the operand writes or declares.
    pub(super) fn mask(&self) -> Mask {
        match self.selection {
            _ if self.file == File::Null => Mask::default(),
            Selection::None | Selection::Scalar => Mask::X,
            Selection::Mask(mask) => mask,
            Selection::Swizzle(_) => Mask::ALL,
            Selection::One(component) => Mask(1 << component),
        }
    }

    /// The component of the register that a source supplies as `component`.
    pub(super) fn swizzle(&self, component: usize) -> usize {
        match self.selection {
            _ if self.file == File::Immediate64 => component,
            Selection::None | Selection::Scalar => 0,
            Selection::Mask(_) => component,
            Selection::Swizzle(bits) => usize::from(bits >> (2 * component) & 3),
            Selection::One(only) => only.into(),
        }
    }

    /// The register, for messages.
    pub(super) fn name(&self) -> String {
        if self.index_count == 0 {
            self.file.name().to_owned()
        } else {
            format!("{}{}", self.file.name(), self.number())
        }
    }

    pub(super) fn undeclared(&self) -> Error {
        Error::malformed(format!("{} is not declared", self.name()))
    }

    pub(super) fn has_modifier(&self) -> bool {
        self.negate || self.absolute
    }
}

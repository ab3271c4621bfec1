//! The operations that tie a shader to the stages around it. They exist from lifting until [`stages`](crate::stages)
//! has replaced them, before any resource is bound.

relume_ir::private_ops! {
    /// Each is described with its value operands, and after a semicolon its literals.
    pub enum Link in "link" {
        /// `; ring`: where the wave's part of a [`Ring`] starts. It is 0, and marks the addresses that it goes into.
        RingStart: PrivatePure,
        /// `; vertex`: where an input of a geometry or a copy shader starts in its ring, in dwords. It is the number of
        /// the vertex, and marks addresses too.
        InputVertex: PrivatePure,
        /// The number of the patch among those that share an LDS. It is 0.
        PatchInGroup: PrivatePure,
        /// `EXEC; stream`
        Emit: PrivateEffect,
        /// `EXEC; stream`
        Cut: PrivateEffect,
        /// `EXEC, x, y, z, w; target`: an export of a copy shader.
        Export: PrivateEffect,
        /// The start of a run of a hull shader. No branch is threaded past it, so that the blocks stay in the order in
        /// which the wave runs them.
        RunStart: PrivateEffect,
    }
}

/// Memory through which one stage hands data to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ring {
    /// From ES to GS, or from GS to its copy shader as the latter sees it.
    Vertices,
    /// What GS writes.
    Emitted,
    /// From HS to the tessellator.
    Factors,
    /// From HS to the domain shader.
    OffChip,
    /// From LS to HS, and on chip from HS to the domain shader.
    DataShare,
}

impl Ring {
    pub const ALL: [Self; 5] = [Self::Vertices, Self::Emitted, Self::Factors, Self::OffChip, Self::DataShare];

    pub fn name(self) -> &'static str {
        match self {
            Self::Vertices => "the ring of vertices",
            Self::Emitted => "the ring of emitted vertices",
            Self::Factors => "the buffer of tessellation factors",
            Self::OffChip => "the off-chip buffer",
            Self::DataShare => "the LDS",
        }
    }
}

//! The named values of the fields that choose among alternatives, each with its spelling in listings.

/// The values that a field may have, with their names.
pub type Names = &'static [(u32, &'static str)];

/// An enum that a field holds.
pub trait Choice: Copy {
    const NAMES: Names;
    /// The decoder refuses other values. An absent field reads 0, or else gives the first alternative.
    fn from_field(value: u32) -> Self;
}

macro_rules! choices {
    ($($set:ident { $($name:ident $value:literal $text:literal,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $set { $($name = $value,)* }

        impl Choice for $set {
            const NAMES: Names = &[$(($value, $text),)*];

            fn from_field(value: u32) -> Self {
                match value {
                    $($value => Self::$name,)*
                    _ => [$(Self::$name,)*][0],
                }
            }
        }
    )*};
}

choices! {
    AtomicOp {
        Add 0 "ADD", Min 1 "MIN", Max 2 "MAX", Inc 3 "INC", Dec 4 "DEC", And 5 "AND", Or 6 "OR", Xor 7 "XOR",
        Exch 8 "EXCH", Safeadd 10 "SAFEADD",
    }
    AtomicType { U32 0 "U32", S32 1 "S32", U64 2 "U64", F32 3 "F32", F16x2 4 "F16x2", S64 5 "S64", }
    SharedAtomicType { U32 0 "U32", S32 1 "S32", U64 2 "U64", S64 3 "S64", }
    AttributeBits { B32 0 "32", B64 1 "64", B96 2 "96", B128 3 "128", }
    BarrierFact { Bar 0 "BAR", Result 1 "RESULT", Warp 2 "WARP", }
    BarrierMode { Sync 0 "SYNC", Arv 1 "ARV", Red 2 "RED", Scan 3 "SCAN", }
    BarrierReduction { Popc 0 "POPC", And 1 "AND", Or 2 "OR", }
    BoolOp { And 0 "AND", Or 1 "OR", Xor 2 "XOR", }
    FlagTest {
        F 0 "F", Lt 1 "LT", Eq 2 "EQ", Le 3 "LE", Gt 4 "GT", Ne 5 "NE", Ge 6 "GE", Num 7 "NUM", Nan 8 "NAN",
        Ltu 9 "LTU", Equ 10 "EQU", Leu 11 "LEU", Gtu 12 "GTU", Neu 13 "NEU", Geu 14 "GEU", T 15 "T", Off 16 "OFF",
        Lo 17 "LO", Sff 18 "SFF", Ls 19 "LS", Hi 20 "HI", Sft 21 "SFT", Hs 22 "HS", Oft 23 "OFT", CsmTa 24 "CSM_TA",
        CsmTr 25 "CSM_TR", CsmMx 26 "CSM_MX", FcsmTa 27 "FCSM_TA", FcsmTr 28 "FCSM_TR", FcsmMx 29 "FCSM_MX",
        Rle 30 "RLE", Rgt 31 "RGT",
    }
    Component { R 0 "R", G 1 "G", B 2 "B", A 3 "A", }
    Dimension {
        D1 0 "1D", Array1d 1 "ARRAY_1D", D2 2 "2D", Array2d 3 "ARRAY_2D", D3 4 "3D", Array3d 5 "ARRAY_3D",
        Cube 6 "CUBE", ArrayCube 7 "ARRAY_CUBE",
    }
    FloatTest {
        F 0 "F", Lt 1 "LT", Eq 2 "EQ", Le 3 "LE", Gt 4 "GT", Ne 5 "NE", Ge 6 "GE", Num 7 "NUM", Nan 8 "NAN",
        Ltu 9 "LTU", Equ 10 "EQU", Leu 11 "LEU", Gtu 12 "GTU", Neu 13 "NEU", Geu 14 "GEU", T 15 "T",
    }
    Flush { None 0 "", Ftz 1 "FTZ", Fmz 2 "FMZ", }
    FloatType { F16 1 "F16", F32 2 "F32", F64 3 "F64", }
    Half { Whole 0 "", H0 1 "H0", H1 2 "H1", }
    HalfOutput { Both 0 "", F32 1 "F32", MrgH0 2 "MRG_H0", MrgH1 3 "MRG_H1", }
    HalfSwizzle { H1H0 0 "H1_H0", F32 1 "F32", H0H0 2 "H0_H0", H1H1 3 "H1_H1", }
    SumShift { None 0 "", Rs 1 "RS", Ls 2 "LS", }
    IntegerTest { F 0 "F", Lt 1 "LT", Eq 2 "EQ", Le 3 "LE", Gt 4 "GT", Ne 5 "NE", Ge 6 "GE", T 7 "T", }
    SamplePoint { Center 0 "", Centroid 1 "CENTROID", Offset 2 "OFFSET", }
    InterpolationMode { Pass 0 "PASS", Multiply 1 "", Constant 2 "CONSTANT", Sc 3 "SC", }
    StageBuffer { Map 0 "MAP", Patch 1 "PATCH", Prim 2 "PRIM", Attr 3 "ATTR", }
    IntegerType { U8 0 "U8", U16 1 "U16", U32 2 "U32", U64 3 "U64", S8 4 "S8", S16 5 "S16", S32 6 "S32", S64 7 "S64", }
    BankMode { None 0 "", Il 1 "IL", Is 2 "IS", Isl 3 "ISL", }
    LodMode { Auto 0 "", Lz 1 "LZ", Lb 2 "LB", Ll 3 "LL", Lba 6 "LBA", Lla 7 "LLA", }
    LogicOp { And 0 "AND", Or 1 "OR", Xor 2 "XOR", PassB 3 "PASS_B", }
    FenceScope { Cta 0 "CTA", Gl 1 "GL", Sys 2 "SYS", Vc 3 "VC", }
    Function {
        Cos 0 "COS", Sin 1 "SIN", Ex2 2 "EX2", Lg2 3 "LG2", Rcp 4 "RCP", Rsq 5 "RSQ", Rcp64h 6 "RCP64H",
        Rsq64h 7 "RSQ64H", Sqrt 8 "SQRT",
    }
    OutKind { Emit 1 "EMIT", Cut 2 "CUT", EmitThenCut 3 "EMIT_THEN_CUT", }
    PixelFact {
        Mscount 0 "MSCOUNT", Covmask 1 "COVMASK", Covered 2 "COVERED", Offset 3 "OFFSET",
        CentroidOffset 4 "CENTROID_OFFSET", MyIndex 5 "MY_INDEX",
    }
    PermuteMode { Idx 0 "IDX", F4e 1 "F4E", B4e 2 "B4E", Rc8 3 "RC8", Ecl 4 "ECL", Ecr 5 "ECR", Rc16 6 "RC16", }
    ResultTest { F 0 "F", T 1 "T", Z 2 "Z", Nz 3 "NZ", }
    Rounding { Rn 0 "RN", Rm 1 "RM", Rp 2 "RP", Rz 3 "RZ", }
    Reduction { Sincos 0 "SINCOS", Ex2 1 "EX2", }
    Scale { None 0 "", D2 1 "D2", D4 2 "D4", D8 3 "D8", M8 4 "M8", M4 5 "M4", M2 6 "M2", }
    FunnelType { B32 0 "32", U64 2 "U64", S64 3 "S64", }
    ShuffleMode { Idx 0 "IDX", Up 1 "UP", Down 2 "DOWN", Bfly 3 "BFLY", }
    ShiftPart { None 0 "", X 2 "X", Xhi 3 "XHI", }
    Size { U8 0 "U8", S8 1 "S8", U16 2 "U16", S16 3 "S16", B32 4 "32", B64 5 "64", B128 6 "128", U128 7 "U.128", }
    Special {
        Laneid 0 "LANEID", Clock 1 "CLOCK", Virtcfg 2 "VIRTCFG", Virtid 3 "VIRTID", Pm0 4 "PM0", Pm1 5 "PM1",
        Pm2 6 "PM2", Pm3 7 "PM3", Pm4 8 "PM4", Pm5 9 "PM5", Pm6 10 "PM6", Pm7 11 "PM7",
        OrderingTicket 15 "ORDERING_TICKET", PrimType 16 "PRIM_TYPE", InvocationId 17 "INVOCATION_ID",
        YDirection 18 "Y_DIRECTION", ThreadKill 19 "THREAD_KILL",
        Directcbewriteaddresslow 21 "DIRECTCBEWRITEADDRESSLOW",
        Directcbewriteaddresshigh 22 "DIRECTCBEWRITEADDRESSHIGH", Directcbewriteenabled 23 "DIRECTCBEWRITEENABLED",
        MachineId0 24 "MACHINE_ID_0", MachineId1 25 "MACHINE_ID_1", MachineId2 26 "MACHINE_ID_2",
        MachineId3 27 "MACHINE_ID_3", Affinity 28 "AFFINITY", InvocationInfo 29 "INVOCATION_INFO",
        WscalefactorXy 30 "WSCALEFACTOR_XY", WscalefactorZ 31 "WSCALEFACTOR_Z", Tid 32 "TID", TidX 33 "TID.X",
        TidY 34 "TID.Y", TidZ 35 "TID.Z", CtaParam 36 "CTA_PARAM", CtaidX 37 "CTAID.X", CtaidY 38 "CTAID.Y",
        CtaidZ 39 "CTAID.Z", Ntid 40 "NTID", Cirqueueincrminusone 41 "CirQueueIncrMinusOne", Nlatc 42 "NLATC",
        Swinlo 48 "SWINLO", Swinsz 49 "SWINSZ", Smemsz 50 "SMEMSZ", Smembanks 51 "SMEMBANKS", Lwinlo 52 "LWINLO",
        Lwinsz 53 "LWINSZ", Lmemlosz 54 "LMEMLOSZ", Lmemhioff 55 "LMEMHIOFF", Eqmask 56 "EQMASK", Ltmask 57 "LTMASK",
        Lemask 58 "LEMASK", Gtmask 59 "GTMASK", Gemask 60 "GEMASK", Regalloc 61 "REGALLOC", Ctxaddr 62 "CTXADDR",
        Globalerrorstatus 64 "GLOBALERRORSTATUS", Warperrorstatus 66 "WARPERRORSTATUS",
        Warperrorstatusclear 67 "WARPERRORSTATUSCLEAR", PmHi0 72 "PM_HI0", PmHi1 73 "PM_HI1", PmHi2 74 "PM_HI2",
        PmHi3 75 "PM_HI3", PmHi4 76 "PM_HI4", PmHi5 77 "PM_HI5", PmHi6 78 "PM_HI6", PmHi7 79 "PM_HI7",
        Clocklo 80 "CLOCKLO", Clockhi 81 "CLOCKHI", Globaltimerlo 82 "GLOBALTIMERLO", Globaltimerhi 83 "GLOBALTIMERHI",
    }
    SurfaceClamp { Ign 0 "IGN", Near 1 "NEAR", Trap 2 "TRAP", }
    SurfaceDimension {
        D1 0 "1D", D1Buffer 1 "1D_BUFFER", D1Array 2 "1D_ARRAY", D2 3 "2D", D2Array 4 "2D_ARRAY", D3 5 "3D",
    }
    SurfaceType {
        U32 0 "U32", S32 1 "S32", U64 2 "U64", F32 3 "F32", F16x2 4 "F16x2", S64 5 "S64", Sd32 6 "SD32", Sd64 7 "SD64",
    }
    SampleShape {
        D1Lz 0 "1D.LZ", D2 1 "2D", D2Lz 2 "2D.LZ", D2Ll 3 "2D.LL", D2Dc 4 "2D.DC", D2LlDc 5 "2D.LL.DC",
        D2LzDc 6 "2D.LZ.DC", Array2d 7 "ARRAY_2D", Array2dLz 8 "ARRAY_2D.LZ", Array2dLzDc 9 "ARRAY_2D.LZ.DC",
        D3 10 "3D", D3Lz 11 "3D.LZ", Cube 12 "CUBE", CubeLl 13 "CUBE.LL",
    }
    GatherOffsets { None 0 "", Aoffi 1 "AOFFI", Ptp 2 "PTP", }
    FetchShape {
        D1Lz 0 "1D.LZ", D1Ll 1 "1D.LL", D2Lz 2 "2D.LZ", D2LzAoffi 4 "2D.LZ.AOFFI", D2Ll 5 "2D.LL", D2LzMs 6 "2D.LZ.MS",
        D3Lz 7 "3D.LZ", Array2dLz 8 "ARRAY_2D.LZ", D2LlAoffi 12 "2D.LL.AOFFI",
    }
    Query {
        Dimension 1 "DIMENSION", TextureType 2 "TEXTURE_TYPE", SamplerPos 5 "SAMPLER_POS", Filter 16 "FILTER",
        Lod 18 "LOD", Wrap 20 "WRAP", BorderColor 22 "BORDER_COLOR",
    }
    VideoOp {
        Mrg16h 0 "MRG_16H", Mrg16l 1 "MRG_16L", Mrg8b0 2 "MRG_8B0", Mrg8b2 3 "MRG_8B2", Acc 4 "ACC", Min 5 "MIN",
        Max 6 "MAX", None 7 "",
    }
    VoteMode { All 0 "ALL", Any 1 "ANY", Eq 2 "EQ", }
    VideoSelect { B0 0 "B0", B1 1 "B1", B2 2 "B2", B3 3 "B3", H0 4 "H0", H1 5 "H1", Whole 6 "", }
    VideoShift { None 0 "", Shr7 1 "SHR_7", Shr15 2 "SHR_15", }
    Addend { None 0 "", Clo 1 "CLO", Chi 2 "CHI", Csfu 3 "CSFU", Cbcc 4 "CBCC", }
    WidePart { None 0 "", Xlo 1 "XLO", Xmed 2 "XMED", Xhi 3 "XHI", }
}

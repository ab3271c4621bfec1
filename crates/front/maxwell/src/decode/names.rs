//! The mnemonics and the names of the fields.

macro_rules! named {
    ($(#[$attribute:meta])* $set:ident { $($name:ident $text:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $set { $($name,)* }

        impl $set {
            #[allow(dead_code, reason = "only the fields are counted")]
            pub const COUNT: usize = [$($text,)*].len();

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }
        }
    };
}

named! {
    /// An instruction, as nvdisasm spells it.
    #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
    Mnemonic {
        FADD "FADD", FADD32I "FADD32I", FMUL "FMUL", FMUL32I "FMUL32I", FFMA "FFMA", FFMA32I "FFMA32I", FMNMX "FMNMX",
        FSET "FSET", FSETP "FSETP", FCMP "FCMP", FCHK "FCHK", RRO "RRO", MUFU "MUFU", FSWZADD "FSWZADD", DADD "DADD",
        DMUL "DMUL", DFMA "DFMA", DMNMX "DMNMX", DSET "DSET", DSETP "DSETP", HADD2 "HADD2", HADD2_32I "HADD2_32I",
        HMUL2 "HMUL2", HMUL2_32I "HMUL2_32I", HFMA2 "HFMA2", HFMA2_32I "HFMA2_32I", HSET2 "HSET2", HSETP2 "HSETP2",
        F2F "F2F", F2I "F2I", I2F "I2F", I2I "I2I", IADD "IADD", IADD32I "IADD32I", IADD3 "IADD3", ISCADD "ISCADD",
        ISCADD32I "ISCADD32I", LEA "LEA", LEA_HI "LEA.HI", IMUL "IMUL", IMUL32I "IMUL32I", IMAD "IMAD",
        IMAD32I "IMAD32I", XMAD "XMAD", IMNMX "IMNMX", ISET "ISET", ISETP "ISETP", ICMP "ICMP", LOP "LOP",
        LOP32I "LOP32I", LOP3 "LOP3", SHL "SHL", SHR "SHR", SHF_L "SHF.L", SHF_R "SHF.R", BFE "BFE", BFI "BFI",
        FLO "FLO", POPC "POPC", PRMT "PRMT", MOV "MOV", MOV32I "MOV32I", SEL "SEL", VMAD "VMAD", VMNMX "VMNMX",
        VADD "VADD", VABSDIFF "VABSDIFF", VSHL "VSHL", VSHR "VSHR", VSET "VSET", VSETP "VSETP", PSET "PSET",
        PSETP "PSETP", CSET "CSET", CSETP "CSETP", P2R "P2R", R2P "R2P", S2R "S2R", CS2R "CS2R", VOTE "VOTE",
        VOTE_VTG "VOTE.VTG", SHFL "SHFL", BRA "BRA", BRX "BRX", JMP "JMP", JMX "JMX", CAL "CAL", JCAL "JCAL",
        PRET "PRET", SSY "SSY", PBK "PBK", PCNT "PCNT", PLONGJMP "PLONGJMP", PEXIT "PEXIT", SYNC "SYNC", BRK "BRK",
        CONT "CONT", RET "RET", KIL "KIL", LONGJMP "LONGJMP", EXIT "EXIT", SAM "SAM", RAM "RAM", BPT "BPT", NOP "NOP",
        DEPBAR "DEPBAR", BAR "BAR", B2R "B2R", MEMBAR "MEMBAR", CCTL "CCTL", LDC "LDC", LDG "LDG", STG "STG", LDL "LDL",
        STL "STL", LDS "LDS", STS "STS", LD "LD", ST "ST", ATOM "ATOM", ATOM_CAS "ATOM.CAS", RED "RED", ATOMS "ATOMS",
        ATOMS_CAS "ATOMS.CAS", ATOMS_CAST "ATOMS.CAST", ALD "ALD", AST "AST", AL2P "AL2P", ISBERD "ISBERD", IPA "IPA",
        OUT "OUT", PIXLD "PIXLD", TEX "TEX", TLD "TLD", TLD4 "TLD4", TXD "TXD", TMML "TMML", TXQ "TXQ", TEXS "TEXS",
        TLDS "TLDS", TLD4S "TLD4S", SULD_P "SULD.P", SULD_D "SULD.D", SUST_P "SUST.P", SUST_D "SUST.D", SURED "SURED",
        SUATOM "SUATOM", SUATOM_CAS "SUATOM.CAS", SUATOM_P "SUATOM.P", SUATOM_P_CAS "SUATOM.P.CAS",
    }
}

named! {
    /// A field of an instruction. `A`, `B` and `C` are the sources, `D` the destination, and `P*` are predicates.
    Field {
        A "a", AIsImm "a_is_imm", Abs "abs", AbsA "abs_a", AbsB "abs_b", Addr "addr", Aoffi "aoffi", At "at", B "b",
        BIsImm "b_is_imm", BIsReg "b_is_reg", Ba "ba", Bank "bank", Base "base", Bf "bf", Board "board",
        Boards "boards", Bop "bop", BopAb "bop_ab", BoundImm "bound_imm", Brev "brev", Byte "byte", C "c",
        CIsImm "c_is_imm", Cache "cache", CbBank "cb_bank", CbByte "cb_byte", CbWord "cb_word", Cc "cc", Cl "cl",
        Clamp "clamp", Cmp "cmp", Comp "comp", Count "count", D "d", D2 "d2", Data "data", Dc "dc", Dim "dim",
        Dimm20 "dimm20", E "e", F16 "f16", F32 "f32", Fimm20 "fimm20", Flags "flags", Fmz "fmz", From "from",
        FromConst "from_const", Ftz "ftz", Func "func", H1 "h1", H1A "h1_a", H1B "h1_b", HAnd "h_and", HalfA "half_a",
        HalfB "half_b", HalfC "half_c", Hi "hi", HimmHi "himm_hi", HimmLo "himm_lo", Idx "idx", Imm12 "imm12",
        Imm16 "imm16", Imm20 "imm20", Imm28 "imm28", Imm32 "imm32", Imm6 "imm6", Inc "inc", Integral "integral",
        Invalidate "invalidate", Keeprefcount "keeprefcount", Kind "kind", LaneImm "lane_imm", Lanes "lanes", Lc "lc",
        Le "le", Ll "ll", Lmt "lmt", Lod "lod", Lut "lut", Mask "mask", Max "max", Mode "mode", Mrg "mrg", Ms "ms",
        Ndv "ndv", NegA "neg_a", NegAb "neg_ab", NegB "neg_b", NegC "neg_c", Nodep "nodep", NotA "not_a", NotB "not_b",
        Offset "offset", OffsetWords "offset_words", Offsets "offsets", Op "op", Op2 "op2", Out "out", Pa "pa",
        PaNot "pa_not", Part "part", Patch "patch", Pb "pb", PbNot "pb_not", Pd "pd", PdInverted "pd_inverted",
        Pg "pg", Pq "pq", Ps "ps", PsNot "ps_not", Psl "psl", Ptest "ptest", Quad "quad", Query "query", Red "red",
        Rel "rel", Rnd "rnd", Sat "sat", Scale "scale", Scope "scope", SelA "sel_a", SelB "sel_b", Select "select",
        Sh "sh", Shape "shape", Shift "shift", Signed "signed", SignedA "signed_a", SignedB "signed_b",
        SignedD "signed_d", Size "size", Skew "skew", Slot "slot", Spin "spin", Sr "sr", SwzA "swz_a", SwzB "swz_b",
        SwzC "swz_c", Test "test", To "to", Trig "trig", Type "type", Uniform "uniform", Unused "unused",
        Vertex "vertex", What "what", Wide "wide", Wrap "wrap", X "x", Zero "zero",
    }
}

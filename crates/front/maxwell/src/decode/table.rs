//! The encodings. A row matches when `word >> 48 & mask` equals its pattern, and no two rows overlap.
//!
//! A row reads: mnemonic, form, pattern, mask, whether it has a guard, and the fields as `low:width`. `+bit` appends a
//! top bit that lies elsewhere, and `/Set` names the values that the field may have. `Unused` is for
//! bits that compilers are known to set, and that NVIDIA's disassembler passes over.

use super::choices::*;
use super::{Field, Form, Mnemonic, Row, Slot};

macro_rules! rows {
    ($($mnemonic:ident $form:ident $pattern:literal $mask:literal $has_guard:literal {
        $($field:ident $low:literal : $width:literal $(+ $top:literal)? $(/ $set:ident)?,)*
    })*) => {
        pub(super) static ROWS: &[Row] = &[$(Row::new(
            Mnemonic::$mnemonic,
            Form::$form,
            [$pattern, $mask],
            $has_guard,
            &[$(Slot::new(Field::$field, $low, $width)$(.with_top($top))?$(.with_names($set::NAMES))?,)*],
        ),)*];
    };
}

rows! {
    FADD Reg 0x5c58 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Rnd 39:2/Rounding, Ftz 44:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1, AbsB 49:1,
        Sat 50:1, }
    FADD Imm 0x3858 0xfef8 true {
        D 0:8, A 8:8, Fimm20 20:19+56, Rnd 39:2/Rounding, Ftz 44:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1,
        AbsB 49:1, Sat 50:1, }
    FADD Const 0x4c58 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Rnd 39:2/Rounding, Ftz 44:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1,
        AbsB 49:1, Sat 50:1, }
    FADD32I Plain 0x0800 0xfc00 true {
        D 0:8, A 8:8, Imm32 20:32, Cc 52:1, NegB 53:1, AbsA 54:1, Ftz 55:1, NegA 56:1, AbsB 57:1, }
    FMUL Reg 0x5c68 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Rnd 39:2/Rounding, Scale 41:3/Scale, Fmz 44:2/Flush, Cc 47:1, NegB 48:1, Sat 50:1, }
    FMUL Imm 0x3868 0xfef8 true {
        D 0:8, A 8:8, Fimm20 20:19+56, Rnd 39:2/Rounding, Scale 41:3/Scale, Fmz 44:2/Flush, Cc 47:1, NegB 48:1,
        Sat 50:1, }
    FMUL Const 0x4c68 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Rnd 39:2/Rounding, Scale 41:3/Scale, Fmz 44:2/Flush, Cc 47:1,
        NegB 48:1, Sat 50:1, }
    FMUL32I Plain 0x1e00 0xff00 true { D 0:8, A 8:8, Imm32 20:32, Cc 52:1, Fmz 53:2/Flush, Sat 55:1, }
    FFMA Reg 0x5980 0xff80 true {
        D 0:8, A 8:8, B 20:8, C 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Sat 50:1, Rnd 51:2/Rounding, Fmz 53:2/Flush, }
    FFMA Imm 0x3280 0xfe80 true {
        D 0:8, A 8:8, Fimm20 20:19+56, C 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Sat 50:1, Rnd 51:2/Rounding,
        Fmz 53:2/Flush, }
    FFMA Const 0x4980 0xff80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Sat 50:1, Rnd 51:2/Rounding,
        Fmz 53:2/Flush, }
    FFMA RegConst 0x5180 0xff80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Sat 50:1, Rnd 51:2/Rounding,
        Fmz 53:2/Flush, }
    FFMA32I Plain 0x0c00 0xfc00 true {
        D 0:8, A 8:8, Imm32 20:32, Cc 52:1, Fmz 53:2/Flush, Sat 55:1, NegA 56:1, NegC 57:1, }
    FMNMX Reg 0x5c60 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, Ftz 44:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1, AbsB 49:1, }
    FMNMX Imm 0x3860 0xfef8 true {
        D 0:8, A 8:8, Fimm20 20:19+56, Ps 39:3, PsNot 42:1, Ftz 44:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1,
        AbsB 49:1, }
    FMNMX Const 0x4c60 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, Ftz 44:1, NegB 45:1, AbsA 46:1, Cc 47:1,
        NegA 48:1, AbsB 49:1, }
    FSET Reg 0x5800 0xff00 true {
        D 0:8, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp, Cc 47:1, Cmp 48:4/FloatTest,
        Bf 52:1, NegB 53:1, AbsA 54:1, Ftz 55:1, }
    FSET Imm 0x3000 0xfe00 true {
        D 0:8, A 8:8, Fimm20 20:19+56, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp, Cc 47:1,
        Cmp 48:4/FloatTest, Bf 52:1, NegB 53:1, AbsA 54:1, Ftz 55:1, }
    FSET Const 0x4800 0xff00 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp, Cc 47:1,
        Cmp 48:4/FloatTest, Bf 52:1, NegB 53:1, AbsA 54:1, Ftz 55:1, }
    FSETP Reg 0x5bb0 0xfff0 true {
        Pq 0:3, Pd 3:3, NegB 6:1, AbsA 7:1, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp,
        Ftz 47:1, Cmp 48:4/FloatTest, }
    FSETP Imm 0x36b0 0xfef0 true {
        Pq 0:3, Pd 3:3, NegB 6:1, AbsA 7:1, A 8:8, Fimm20 20:19+56, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1,
        Bop 45:2/BoolOp, Ftz 47:1, Cmp 48:4/FloatTest, }
    FSETP Const 0x4bb0 0xfff0 true {
        Pq 0:3, Pd 3:3, NegB 6:1, AbsA 7:1, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, NegA 43:1,
        AbsB 44:1, Bop 45:2/BoolOp, Ftz 47:1, Cmp 48:4/FloatTest, }
    FCMP Reg 0x5ba0 0xfff0 true { D 0:8, A 8:8, B 20:8, C 39:8, Ftz 47:1, Cmp 48:4/FloatTest, }
    FCMP Imm 0x36a0 0xfef0 true { D 0:8, A 8:8, Fimm20 20:19+56, C 39:8, Ftz 47:1, Cmp 48:4/FloatTest, }
    FCMP Const 0x4ba0 0xfff0 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Ftz 47:1, Cmp 48:4/FloatTest, }
    FCMP RegConst 0x53a0 0xfff0 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Ftz 47:1, Cmp 48:4/FloatTest, }
    FCHK Reg 0x5c88 0xfff8 true { Pd 3:3, A 8:8, B 20:8, NegB 45:1, AbsA 46:1, NegA 48:1, AbsB 49:1, }
    FCHK Imm 0x3888 0xfef8 true { Pd 3:3, A 8:8, Fimm20 20:19+56, NegB 45:1, AbsA 46:1, NegA 48:1, AbsB 49:1, }
    FCHK Const 0x4c88 0xfff8 true {
        Pd 3:3, A 8:8, CbWord 20:14, CbBank 34:5, NegB 45:1, AbsA 46:1, NegA 48:1, AbsB 49:1, }
    RRO Reg 0x5c90 0xfff8 true { D 0:8, B 20:8, Func 39:1/Reduction, NegB 45:1, AbsB 49:1, }
    RRO Imm 0x3890 0xfef8 true { D 0:8, Fimm20 20:19+56, Func 39:1/Reduction, NegB 45:1, AbsB 49:1, }
    RRO Const 0x4c90 0xfff8 true { D 0:8, CbWord 20:14, CbBank 34:5, Func 39:1/Reduction, NegB 45:1, AbsB 49:1, }
    MUFU Plain 0x5080 0xfff8 true { D 0:8, A 8:8, Func 20:4/Function, AbsA 46:1, NegA 48:1, Sat 50:1, }
    FSWZADD Plain 0x50f8 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Lanes 28:8, Ndv 38:1, Rnd 39:2/Rounding, Ftz 44:1, Cc 47:1, }
    DADD Reg 0x5c70 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Rnd 39:2/Rounding, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1, AbsB 49:1, }
    DADD Imm 0x3870 0xfef8 true {
        D 0:8, A 8:8, Dimm20 20:19+56, Rnd 39:2/Rounding, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1, AbsB 49:1, }
    DADD Const 0x4c70 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Rnd 39:2/Rounding, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1,
        AbsB 49:1, }
    DMUL Reg 0x5c80 0xfff8 true { D 0:8, A 8:8, B 20:8, Rnd 39:2/Rounding, Cc 47:1, NegB 48:1, }
    DMUL Imm 0x3880 0xfef8 true { D 0:8, A 8:8, Dimm20 20:19+56, Rnd 39:2/Rounding, Cc 47:1, NegB 48:1, }
    DMUL Const 0x4c80 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Rnd 39:2/Rounding, Cc 47:1, NegB 48:1, }
    DFMA Reg 0x5b70 0xfff0 true { D 0:8, A 8:8, B 20:8, C 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Rnd 50:2/Rounding, }
    DFMA Imm 0x3670 0xfef0 true {
        D 0:8, A 8:8, Dimm20 20:19+56, C 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Rnd 50:2/Rounding, }
    DFMA Const 0x4b70 0xfff0 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Rnd 50:2/Rounding, }
    DFMA RegConst 0x5370 0xfff0 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Cc 47:1, NegB 48:1, NegC 49:1, Rnd 50:2/Rounding, }
    DMNMX Reg 0x5c50 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1, AbsB 49:1, }
    DMNMX Imm 0x3850 0xfef8 true {
        D 0:8, A 8:8, Dimm20 20:19+56, Ps 39:3, PsNot 42:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1, AbsB 49:1, }
    DMNMX Const 0x4c50 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, NegB 45:1, AbsA 46:1, Cc 47:1, NegA 48:1,
        AbsB 49:1, }
    DSET Reg 0x5900 0xff80 true {
        D 0:8, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp, Cc 47:1, Cmp 48:4/FloatTest,
        Bf 52:1, NegB 53:1, AbsA 54:1, }
    DSET Imm 0x3200 0xfe80 true {
        D 0:8, A 8:8, Dimm20 20:19+56, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp, Cc 47:1,
        Cmp 48:4/FloatTest, Bf 52:1, NegB 53:1, AbsA 54:1, }
    DSET Const 0x4900 0xff80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp, Cc 47:1,
        Cmp 48:4/FloatTest, Bf 52:1, NegB 53:1, AbsA 54:1, }
    DSETP Reg 0x5b80 0xfff0 true {
        Pq 0:3, Pd 3:3, NegB 6:1, AbsA 7:1, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1, Bop 45:2/BoolOp,
        Cmp 48:4/FloatTest, }
    DSETP Imm 0x3680 0xfef0 true {
        Pq 0:3, Pd 3:3, NegB 6:1, AbsA 7:1, A 8:8, Dimm20 20:19+56, Ps 39:3, PsNot 42:1, NegA 43:1, AbsB 44:1,
        Bop 45:2/BoolOp, Cmp 48:4/FloatTest, }
    DSETP Const 0x4b80 0xfff0 true {
        Pq 0:3, Pd 3:3, NegB 6:1, AbsA 7:1, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, NegA 43:1,
        AbsB 44:1, Bop 45:2/BoolOp, Cmp 48:4/FloatTest, }
    HADD2 Reg 0x5d10 0xfff8 true {
        D 0:8, A 8:8, B 20:8, SwzB 28:2/HalfSwizzle, AbsB 30:1, NegB 31:1, Sat 32:1, Ftz 39:1, NegA 43:1, AbsA 44:1,
        SwzA 47:2/HalfSwizzle, Out 49:2/HalfOutput, }
    HADD2 Imm 0x7a00 0xfe80 true {
        D 0:8, A 8:8, HimmLo 20:10, HimmHi 30:9+56, Ftz 39:1, NegA 43:1, AbsA 44:1, SwzA 47:2/HalfSwizzle,
        Out 49:2/HalfOutput, Sat 52:1, }
    HADD2 Const 0x7a80 0xfe80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ftz 39:1, NegA 43:1, AbsA 44:1, SwzA 47:2/HalfSwizzle,
        Out 49:2/HalfOutput, Sat 52:1, AbsB 54:1, NegB 56:1, }
    HADD2_32I Plain 0x2c00 0xfe00 true {
        D 0:8, A 8:8, Imm32 20:32, Sat 52:1, SwzA 53:2/HalfSwizzle, Ftz 55:1, NegA 56:1, }
    HMUL2 Reg 0x5d08 0xfff8 true {
        D 0:8, A 8:8, B 20:8, SwzB 28:2/HalfSwizzle, AbsB 30:1, NegB 31:1, Sat 32:1, Fmz 39:2/Flush, AbsA 44:1,
        SwzA 47:2/HalfSwizzle, Out 49:2/HalfOutput, }
    HMUL2 Imm 0x7800 0xfe80 true {
        D 0:8, A 8:8, HimmLo 20:10, HimmHi 30:9+56, Fmz 39:2/Flush, NegA 43:1, AbsA 44:1, SwzA 47:2/HalfSwizzle,
        Out 49:2/HalfOutput, Sat 52:1, }
    HMUL2 Const 0x7880 0xfe80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Fmz 39:2/Flush, NegA 43:1, AbsA 44:1, SwzA 47:2/HalfSwizzle,
        Out 49:2/HalfOutput, Sat 52:1, AbsB 54:1, }
    HMUL2_32I Plain 0x2a00 0xfe00 true { D 0:8, A 8:8, Imm32 20:32, Sat 52:1, SwzA 53:2/HalfSwizzle, Fmz 55:2/Flush, }
    HFMA2 Reg 0x5d00 0xfff8 true {
        D 0:8, A 8:8, B 20:8, SwzB 28:2/HalfSwizzle, NegC 30:1, NegB 31:1, Sat 32:1, SwzC 35:2/HalfSwizzle,
        Fmz 37:2/Flush, C 39:8, SwzA 47:2/HalfSwizzle, Out 49:2/HalfOutput, }
    HFMA2 Imm 0x7000 0xf880 true {
        D 0:8, A 8:8, HimmLo 20:10, HimmHi 30:9+56, C 39:8, SwzA 47:2/HalfSwizzle, Out 49:2/HalfOutput, NegC 51:1,
        Sat 52:1, SwzC 53:2/HalfSwizzle, Fmz 57:2/Flush, }
    HFMA2 Const 0x7080 0xf880 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, SwzA 47:2/HalfSwizzle, Out 49:2/HalfOutput, NegC 51:1,
        Sat 52:1, SwzC 53:2/HalfSwizzle, NegB 56:1, Fmz 57:2/Flush, }
    HFMA2 RegConst 0x6080 0xf880 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, SwzA 47:2/HalfSwizzle, Out 49:2/HalfOutput, NegC 51:1,
        Sat 52:1, SwzB 53:2/HalfSwizzle, NegB 56:1, Fmz 57:2/Flush, }
    HFMA2_32I Plain 0x2800 0xfe00 true { D 0:8, A 8:8, Imm32 20:32, NegC 52:1, SwzA 53:2/HalfSwizzle, Fmz 55:2/Flush, }
    HSET2 Reg 0x5d18 0xfff8 true {
        D 0:8, A 8:8, B 20:8, SwzB 28:2/HalfSwizzle, AbsB 30:1, NegB 31:1, Cmp 35:4/FloatTest, Ps 39:3, PsNot 42:1,
        NegA 43:1, AbsA 44:1, Bop 45:2/BoolOp, SwzA 47:2/HalfSwizzle, Bf 49:1, Ftz 50:1, }
    HSET2 Imm 0x7c00 0xfe80 true {
        D 0:8, A 8:8, HimmLo 20:10, HimmHi 30:9+56, Ps 39:3, PsNot 42:1, NegA 43:1, AbsA 44:1, Bop 45:2/BoolOp,
        SwzA 47:2/HalfSwizzle, Cmp 49:4/FloatTest, Bf 53:1, Ftz 54:1, }
    HSET2 Const 0x7c80 0xfe80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, NegA 43:1, AbsA 44:1, Bop 45:2/BoolOp,
        SwzA 47:2/HalfSwizzle, Cmp 49:4/FloatTest, Bf 53:1, Ftz 54:1, NegB 56:1, }
    HSETP2 Reg 0x5d20 0xfff8 true {
        Pq 0:3, Pd 3:3, Ftz 6:1, A 8:8, B 20:8, SwzB 28:2/HalfSwizzle, AbsB 30:1, NegB 31:1, Cmp 35:4/FloatTest,
        Ps 39:3, PsNot 42:1, NegA 43:1, AbsA 44:1, Bop 45:2/BoolOp, SwzA 47:2/HalfSwizzle, HAnd 49:1, }
    HSETP2 Imm 0x7e00 0xfe80 true {
        Pq 0:3, Pd 3:3, Ftz 6:1, A 8:8, HimmLo 20:10, HimmHi 30:9+56, Ps 39:3, PsNot 42:1, NegA 43:1, AbsA 44:1,
        Bop 45:2/BoolOp, SwzA 47:2/HalfSwizzle, Cmp 49:4/FloatTest, HAnd 53:1, }
    HSETP2 Const 0x7e80 0xfe80 true {
        Pq 0:3, Pd 3:3, Ftz 6:1, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, NegA 43:1, AbsA 44:1,
        Bop 45:2/BoolOp, SwzA 47:2/HalfSwizzle, Cmp 49:4/FloatTest, HAnd 53:1, AbsB 54:1, NegB 56:1, }
    F2F Reg 0x5ca8 0xfff8 true {
        D 0:8, To 8:2/FloatType, From 10:2/FloatType, B 20:8, Rnd 39:2/Rounding, H1 41:1, Integral 42:1, Ftz 44:1,
        NegB 45:1, Cc 47:1, AbsB 49:1, Sat 50:1, }
    F2F Imm 0x38a8 0xfef8 true {
        D 0:8, To 8:2/FloatType, From 10:2/FloatType, Fimm20 20:19+56, Rnd 39:2/Rounding, H1 41:1, Integral 42:1,
        Ftz 44:1, NegB 45:1, Cc 47:1, AbsB 49:1, Sat 50:1, }
    F2F Const 0x4ca8 0xfff8 true {
        D 0:8, To 8:2/FloatType, From 10:2/FloatType, CbWord 20:14, CbBank 34:5, Rnd 39:2/Rounding, H1 41:1,
        Integral 42:1, Ftz 44:1, NegB 45:1, Cc 47:1, AbsB 49:1, Sat 50:1, }
    F2I Reg 0x5cb0 0xfff8 true {
        D 0:8, To 8:2+12/IntegerType, From 10:2/FloatType, B 20:8, Rnd 39:2/Rounding, H1 41:1, Unused 42:1,
        Ftz 44:1, NegB 45:1, Cc 47:1, AbsB 49:1, }
    F2I Imm 0x38b0 0xfef8 true {
        D 0:8, To 8:2+12/IntegerType, From 10:2/FloatType, Fimm20 20:19+56, Rnd 39:2/Rounding, H1 41:1,
        Unused 42:1, Ftz 44:1, NegB 45:1, Cc 47:1, AbsB 49:1, }
    F2I Const 0x4cb0 0xfff8 true {
        D 0:8, To 8:2+12/IntegerType, From 10:2/FloatType, CbWord 20:14, CbBank 34:5, Rnd 39:2/Rounding, H1 41:1,
        Unused 42:1, Ftz 44:1, NegB 45:1, Cc 47:1, AbsB 49:1, }
    I2F Reg 0x5cb8 0xfff8 true {
        D 0:8, To 8:2/FloatType, From 10:2+13/IntegerType, B 20:8, Rnd 39:2/Rounding, Byte 41:2, NegB 45:1, Cc 47:1,
        AbsB 49:1, }
    I2F Imm 0x38b8 0xfef8 true {
        D 0:8, To 8:2/FloatType, From 10:2+13/IntegerType, Imm20 20:19+56, Rnd 39:2/Rounding, Byte 41:2, NegB 45:1,
        Cc 47:1, AbsB 49:1, }
    I2F Const 0x4cb8 0xfff8 true {
        D 0:8, To 8:2/FloatType, From 10:2+13/IntegerType, CbWord 20:14, CbBank 34:5, Rnd 39:2/Rounding, Byte 41:2,
        NegB 45:1, Cc 47:1, AbsB 49:1, }
    I2I Reg 0x5ce0 0xfff8 true {
        D 0:8, To 8:2+12/IntegerType, From 10:2+13/IntegerType, B 20:8, Byte 41:2, NegB 45:1, Cc 47:1, AbsB 49:1,
        Sat 50:1, }
    I2I Imm 0x38e0 0xfef8 true {
        D 0:8, To 8:2+12/IntegerType, From 10:2+13/IntegerType, Imm20 20:19+56, Byte 41:2, NegB 45:1, Cc 47:1,
        AbsB 49:1, Sat 50:1, }
    I2I Const 0x4ce0 0xfff8 true {
        D 0:8, To 8:2+12/IntegerType, From 10:2+13/IntegerType, CbWord 20:14, CbBank 34:5, Byte 41:2, NegB 45:1,
        Cc 47:1, AbsB 49:1, Sat 50:1, }
    IADD Reg 0x5c10 0xfff8 true { D 0:8, A 8:8, B 20:8, X 43:1, Cc 47:1, NegB 48:1, NegA 49:1, Sat 50:1, }
    IADD Imm 0x3810 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, X 43:1, Cc 47:1, NegB 48:1, NegA 49:1, Sat 50:1, }
    IADD Const 0x4c10 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, X 43:1, Cc 47:1, NegB 48:1, NegA 49:1, Sat 50:1, }
    IADD32I Plain 0x1c00 0xfe00 true { D 0:8, A 8:8, Imm32 20:32, Cc 52:1, X 53:1, Sat 54:1, NegB 55:1, NegA 56:1, }
    IADD3 Reg 0x5cc0 0xfff0 true {
        D 0:8, A 8:8, B 20:8, HalfC 31:2/Half, HalfB 33:2/Half, HalfA 35:2/Half, Shift 37:2/SumShift, C 39:8, Cc 47:1,
        X 48:1, NegC 49:1, NegB 50:1, NegA 51:1, }
    IADD3 Imm 0x38c0 0xfef0 true {
        D 0:8, A 8:8, Imm20 20:19+56, C 39:8, Cc 47:1, X 48:1, NegC 49:1, NegB 50:1, NegA 51:1, }
    IADD3 Const 0x4cc0 0xfff0 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, X 48:1, NegC 49:1, NegB 50:1, NegA 51:1, }
    ISCADD Reg 0x5c18 0xfff8 true { D 0:8, A 8:8, B 20:8, Shift 39:5, Cc 47:1, NegB 48:1, NegA 49:1, }
    ISCADD Imm 0x3818 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Shift 39:5, Cc 47:1, NegB 48:1, NegA 49:1, }
    ISCADD Const 0x4c18 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Shift 39:5, Cc 47:1, NegB 48:1, NegA 49:1, }
    ISCADD32I Plain 0x1400 0xfc00 true { D 0:8, A 8:8, Imm32 20:32, Cc 52:1, Shift 53:5, }
    LEA Reg 0x5bd0 0xfff8 true { D 0:8, A 8:8, B 20:8, Shift 39:5, NegA 45:1, X 46:1, Cc 47:1, Pd 48:3, }
    LEA Imm 0x36d0 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Shift 39:5, NegA 45:1, X 46:1, Cc 47:1, Pd 48:3, }
    LEA Const 0x4bd0 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Shift 39:5, NegA 45:1, X 46:1, Cc 47:1, Pd 48:3, }
    LEA_HI Reg 0x5bd8 0xfff8 true { D 0:8, A 8:8, B 20:8, Shift 28:5, NegA 37:1, X 38:1, C 39:8, Cc 47:1, Pd 48:3, }
    LEA_HI Const 0x1800 0xfc00 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, Pd 48:3, Shift 51:5, NegA 56:1, X 57:1, }
    IMUL Reg 0x5c38 0xfff8 true { D 0:8, A 8:8, B 20:8, Hi 39:1, SignedA 40:1, SignedB 41:1, Cc 47:1, }
    IMUL Imm 0x3838 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Hi 39:1, SignedA 40:1, SignedB 41:1, Cc 47:1, }
    IMUL Const 0x4c38 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Hi 39:1, SignedA 40:1, SignedB 41:1, Cc 47:1, }
    IMUL32I Plain 0x1f00 0xff00 true { D 0:8, A 8:8, Imm32 20:32, Cc 52:1, Hi 53:1, SignedA 54:1, SignedB 55:1, }
    IMAD Reg 0x5a00 0xff80 true {
        D 0:8, A 8:8, B 20:8, C 39:8, Cc 47:1, SignedA 48:1, X 49:1, Sat 50:1, NegC 51:1, NegAb 52:1, SignedB 53:1,
        Hi 54:1, }
    IMAD Imm 0x3400 0xfe80 true {
        D 0:8, A 8:8, Imm20 20:19+56, C 39:8, Cc 47:1, SignedA 48:1, X 49:1, Sat 50:1, NegC 51:1, NegAb 52:1,
        SignedB 53:1, Hi 54:1, }
    IMAD Const 0x4a00 0xff80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, SignedA 48:1, X 49:1, Sat 50:1, NegC 51:1,
        NegAb 52:1, SignedB 53:1, Hi 54:1, }
    IMAD RegConst 0x5200 0xff80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Cc 47:1, SignedA 48:1, X 49:1, Sat 50:1, NegC 51:1,
        NegAb 52:1, SignedB 53:1, Hi 54:1, }
    IMAD32I Plain 0x1000 0xfc00 true {
        D 0:8, A 8:8, Imm32 20:32, Cc 52:1, Hi 53:1, SignedA 54:1, NegC 55:1, NegAb 56:1, SignedB 57:1, }
    XMAD Reg 0x5b00 0xffc0 true {
        D 0:8, A 8:8, B 20:8, H1B 35:1, Psl 36:1, Mrg 37:1, X 38:1, C 39:8, Cc 47:1, SignedA 48:1, SignedB 49:1,
        Mode 50:3/Addend, H1A 53:1, }
    XMAD Imm 0x3600 0xfec0 true {
        D 0:8, A 8:8, Imm16 20:16, Psl 36:1, Mrg 37:1, X 38:1, C 39:8, Cc 47:1, SignedA 48:1, SignedB 49:1,
        Mode 50:3/Addend, H1A 53:1, }
    XMAD Const 0x4e00 0xfe00 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, SignedA 48:1, SignedB 49:1, Mode 50:2/Addend,
        H1B 52:1, H1A 53:1, X 54:1, Psl 55:1, Mrg 56:1, }
    XMAD RegConst 0x5100 0xff80 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Cc 47:1, SignedA 48:1, SignedB 49:1, Mode 50:2/Addend,
        H1B 52:1, H1A 53:1, X 54:1, }
    IMNMX Reg 0x5c20 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, Part 43:2/WidePart, Cc 47:1, Signed 48:1, }
    IMNMX Imm 0x3820 0xfef8 true {
        D 0:8, A 8:8, Imm20 20:19+56, Ps 39:3, PsNot 42:1, Part 43:2/WidePart, Cc 47:1, Signed 48:1, }
    IMNMX Const 0x4c20 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, Part 43:2/WidePart, Cc 47:1, Signed 48:1, }
    ISET Reg 0x5b50 0xfff0 true {
        D 0:8, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, X 43:1, Bf 44:1, Bop 45:2/BoolOp, Cc 47:1, Signed 48:1,
        Cmp 49:3/IntegerTest, }
    ISET Imm 0x3650 0xfef0 true {
        D 0:8, A 8:8, Imm20 20:19+56, Ps 39:3, PsNot 42:1, X 43:1, Bf 44:1, Bop 45:2/BoolOp, Cc 47:1, Signed 48:1,
        Cmp 49:3/IntegerTest, }
    ISET Const 0x4b50 0xfff0 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, X 43:1, Bf 44:1, Bop 45:2/BoolOp, Cc 47:1,
        Signed 48:1, Cmp 49:3/IntegerTest, }
    ISETP Reg 0x5b60 0xfff0 true {
        Pq 0:3, Pd 3:3, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, X 43:1, Bop 45:2/BoolOp, Signed 48:1, Cmp 49:3/IntegerTest,
        }
    ISETP Imm 0x3660 0xfef0 true {
        Pq 0:3, Pd 3:3, A 8:8, Imm20 20:19+56, Ps 39:3, PsNot 42:1, X 43:1, Bop 45:2/BoolOp, Signed 48:1,
        Cmp 49:3/IntegerTest, }
    ISETP Const 0x4b60 0xfff0 true {
        Pq 0:3, Pd 3:3, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, X 43:1, Bop 45:2/BoolOp, Signed 48:1,
        Cmp 49:3/IntegerTest, }
    ICMP Reg 0x5b40 0xfff0 true { D 0:8, A 8:8, B 20:8, C 39:8, Signed 48:1, Cmp 49:3/IntegerTest, }
    ICMP Imm 0x3640 0xfef0 true { D 0:8, A 8:8, Imm20 20:19+56, C 39:8, Signed 48:1, Cmp 49:3/IntegerTest, }
    ICMP Const 0x4b40 0xfff0 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Signed 48:1, Cmp 49:3/IntegerTest, }
    ICMP RegConst 0x5340 0xfff0 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Signed 48:1, Cmp 49:3/IntegerTest, }
    LOP Reg 0x5c40 0xfff8 true {
        D 0:8, A 8:8, B 20:8, NotA 39:1, NotB 40:1, Op 41:2/LogicOp, X 43:1, Ptest 44:2/ResultTest, Cc 47:1, Pd 48:3, }
    LOP Imm 0x3840 0xfef8 true {
        D 0:8, A 8:8, Imm20 20:19+56, NotA 39:1, NotB 40:1, Op 41:2/LogicOp, X 43:1, Ptest 44:2/ResultTest, Cc 47:1,
        Pd 48:3, }
    LOP Const 0x4c40 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, NotA 39:1, NotB 40:1, Op 41:2/LogicOp, X 43:1, Ptest 44:2/ResultTest,
        Cc 47:1, Pd 48:3, }
    LOP32I Plain 0x0400 0xfc00 true {
        D 0:8, A 8:8, Imm32 20:32, Cc 52:1, Op 53:2/LogicOp, NotA 55:1, NotB 56:1, X 57:1, }
    LOP3 Reg 0x5be0 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Lut 28:8, Ptest 36:2/ResultTest, X 38:1, C 39:8, Cc 47:1, Pd 48:3, }
    LOP3 Imm 0x3c00 0xfc00 true { D 0:8, A 8:8, Imm20 20:19+56, C 39:8, Cc 47:1, Lut 48:8, X 57:1, }
    LOP3 Const 0x0200 0xfe00 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, Lut 48:8, X 56:1, }
    SHL Reg 0x5c48 0xfff8 true { D 0:8, A 8:8, B 20:8, Wrap 39:1, X 43:1, Cc 47:1, }
    SHL Imm 0x3848 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Wrap 39:1, X 43:1, Cc 47:1, }
    SHL Const 0x4c48 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Wrap 39:1, X 43:1, Cc 47:1, }
    SHR Reg 0x5c28 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Wrap 39:1, Brev 40:1, Part 43:2/ShiftPart, Cc 47:1, Signed 48:1, }
    SHR Imm 0x3828 0xfef8 true {
        D 0:8, A 8:8, Imm20 20:19+56, Wrap 39:1, Brev 40:1, Part 43:2/ShiftPart, Cc 47:1, Signed 48:1, }
    SHR Const 0x4c28 0xfff8 true {
        D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Wrap 39:1, Brev 40:1, Part 43:2/ShiftPart, Cc 47:1, Signed 48:1, }
    SHF_L Reg 0x5bf8 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Type 37:2/FunnelType, C 39:8, Cc 47:1, Hi 48:1, X 49:1, Wrap 50:1, }
    SHF_L Imm 0x36f8 0xfef8 true {
        D 0:8, A 8:8, Imm6 20:6, Type 37:2/FunnelType, C 39:8, Cc 47:1, Hi 48:1, X 49:1, Wrap 50:1, }
    SHF_R Reg 0x5cf8 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Type 37:2/FunnelType, C 39:8, Cc 47:1, Hi 48:1, X 49:1, Wrap 50:1, }
    SHF_R Imm 0x38f8 0xfef8 true {
        D 0:8, A 8:8, Imm6 20:6, Type 37:2/FunnelType, C 39:8, Cc 47:1, Hi 48:1, X 49:1, Wrap 50:1, }
    BFE Reg 0x5c00 0xfff8 true { D 0:8, A 8:8, B 20:8, Brev 40:1, Cc 47:1, Signed 48:1, }
    BFE Imm 0x3800 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Brev 40:1, Cc 47:1, Signed 48:1, }
    BFE Const 0x4c00 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Brev 40:1, Cc 47:1, Signed 48:1, }
    BFI Reg 0x5bf0 0xfff8 true { D 0:8, A 8:8, B 20:8, C 39:8, Cc 47:1, }
    BFI Imm 0x36f0 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, C 39:8, Cc 47:1, }
    BFI Const 0x4bf0 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Cc 47:1, }
    BFI RegConst 0x53f0 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Cc 47:1, }
    FLO Reg 0x5c30 0xfff8 true { D 0:8, B 20:8, NotB 40:1, Sh 41:1, Cc 47:1, Signed 48:1, }
    FLO Imm 0x3830 0xfef8 true { D 0:8, Imm20 20:19+56, NotB 40:1, Sh 41:1, Cc 47:1, Signed 48:1, }
    FLO Const 0x4c30 0xfff8 true { D 0:8, CbWord 20:14, CbBank 34:5, NotB 40:1, Sh 41:1, Cc 47:1, Signed 48:1, }
    POPC Reg 0x5c08 0xfff8 true { D 0:8, B 20:8, NotB 40:1, }
    POPC Imm 0x3808 0xfef8 true { D 0:8, Imm20 20:19+56, NotB 40:1, }
    POPC Const 0x4c08 0xfff8 true { D 0:8, CbWord 20:14, CbBank 34:5, NotB 40:1, }
    PRMT Reg 0x5bc0 0xfff0 true { D 0:8, A 8:8, B 20:8, C 39:8, Mode 48:4/PermuteMode, }
    PRMT Imm 0x36c0 0xfef0 true { D 0:8, A 8:8, Imm20 20:19+56, C 39:8, Mode 48:4/PermuteMode, }
    PRMT Const 0x4bc0 0xfff0 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, C 39:8, Mode 48:4/PermuteMode, }
    PRMT RegConst 0x53c0 0xfff0 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, B 39:8, Mode 48:4/PermuteMode, }
    MOV Reg 0x5c98 0xfff8 true { D 0:8, B 20:8, Quad 39:4, }
    MOV Imm 0x3898 0xfef8 true { D 0:8, Imm20 20:19+56, Quad 39:4, }
    MOV Const 0x4c98 0xfff8 true { D 0:8, CbWord 20:14, CbBank 34:5, Quad 39:4, }
    MOV32I Plain 0x0100 0xfff0 true { D 0:8, Quad 12:4, Imm32 20:32, }
    SEL Reg 0x5ca0 0xfff8 true { D 0:8, A 8:8, B 20:8, Ps 39:3, PsNot 42:1, }
    SEL Imm 0x38a0 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Ps 39:3, PsNot 42:1, }
    SEL Const 0x4ca0 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Ps 39:3, PsNot 42:1, }
    VMAD Plain 0x5f00 0xff00 true {
        D 0:8, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, C 39:8, Cc 47:1, SignedA 48:1,
        SignedB 49:1, BIsReg 50:1, Shift 51:2/VideoShift, NegC 53:1, NegAb 54:1, Sat 55:1, }
    VMNMX Plain 0x3a00 0xfe00 true {
        D 0:8, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, C 39:8, Cc 47:1, SignedA 48:1,
        SignedB 49:1, BIsReg 50:1, Op2 51:3/VideoOp, SignedD 54:1, Sat 55:1, Max 56:1, }
    VADD Plain 0x2000 0xfc00 true {
        D 0:8, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, C 39:8, Cc 47:1, SignedA 48:1,
        SignedB 49:1, BIsReg 50:1, Op2 51:3/VideoOp, SignedD 54:1, Sat 55:1, NegB 56:1, NegA 57:1, }
    VABSDIFF Plain 0x5400 0xff00 true {
        D 0:8, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, C 39:8, Cc 47:1, SignedA 48:1,
        SignedB 49:1, BIsReg 50:1, Op2 51:3/VideoOp, SignedD 54:1, Sat 55:1, }
    VSHL Plain 0x5700 0xff00 true {
        D 0:8, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, C 39:8, Cc 47:1, SignedA 48:1,
        Wrap 49:1, BIsReg 50:1, Op2 51:3/VideoOp, SignedD 54:1, Sat 55:1, }
    VSHR Plain 0x5600 0xff00 true {
        D 0:8, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, C 39:8, Cc 47:1, SignedA 48:1,
        Wrap 49:1, BIsReg 50:1, Op2 51:3/VideoOp, SignedD 54:1, Sat 55:1, }
    VSET Plain 0x4000 0xfe00 true {
        D 0:8, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, C 39:8, Cc 47:1, SignedA 48:1,
        SignedB 49:1, BIsReg 50:1, Op2 51:3/VideoOp, Cmp 54:3/IntegerTest, }
    VSETP Plain 0x50f0 0xfff8 true {
        Pq 0:3, Pd 3:3, A 8:8, B 20:8, Imm16 20:16, SelB 28:3/VideoSelect, SelA 36:3/VideoSelect, Ps 39:3, PsNot 42:1,
        Cmp 43:2+47/IntegerTest, Bop 45:2/BoolOp, SignedA 48:1, SignedB 49:1, BIsReg 50:1, }
    PSET Plain 0x5088 0xfff8 true {
        D 0:8, Pa 12:3, PaNot 15:1, BopAb 24:2/BoolOp, Pb 29:3, PbNot 32:1, Ps 39:3, PsNot 42:1, Bf 44:1,
        Bop 45:2/BoolOp, Cc 47:1, }
    PSETP Plain 0x5090 0xfff8 true {
        Pq 0:3, Pd 3:3, Pa 12:3, PaNot 15:1, BopAb 24:2/BoolOp, Pb 29:3, PbNot 32:1, Ps 39:3, PsNot 42:1,
        Bop 45:2/BoolOp, }
    CSET Plain 0x5098 0xfff8 true { D 0:8, Test 8:5/FlagTest, Ps 39:3, PsNot 42:1, Bf 44:1, Bop 45:2/BoolOp, Cc 47:1, }
    CSETP Plain 0x50a0 0xfff8 true { Pq 0:3, Pd 3:3, Test 8:5/FlagTest, Ps 39:3, PsNot 42:1, Bop 45:2/BoolOp, }
    P2R Reg 0x5ce8 0xfff8 true { D 0:8, A 8:8, B 20:8, Flags 40:1, Byte 41:2, }
    P2R Imm 0x38e8 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Flags 40:1, Byte 41:2, }
    P2R Const 0x4ce8 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Flags 40:1, Byte 41:2, }
    R2P Reg 0x5cf0 0xfff8 true { A 8:8, B 20:8, Flags 40:1, Byte 41:2, }
    R2P Imm 0x38f0 0xfef8 true { A 8:8, Imm20 20:19+56, Flags 40:1, Byte 41:2, }
    R2P Const 0x4cf0 0xfff8 true { A 8:8, CbWord 20:14, CbBank 34:5, Flags 40:1, Byte 41:2, }
    S2R Plain 0xf0c8 0xfff8 true { D 0:8, Sr 20:8/Special, }
    CS2R Plain 0x50c8 0xfff8 true { D 0:8, Sr 20:8/Special, }
    VOTE Plain 0x50d8 0xfff8 true { D 0:8, Ps 39:3, PsNot 42:1, Pd 45:3, Mode 48:2/VoteMode, }
    VOTE_VTG Plain 0x50e0 0xfff8 true { Imm28 20:28, Mode 48:2, }
    SHFL Plain 0xef10 0xfff8 true {
        D 0:8, A 8:8, B 20:8, LaneImm 20:5, BIsImm 28:1, CIsImm 29:1, Mode 30:2/ShuffleMode, BoundImm 34:13, C 39:8,
        Pd 48:3, }
    BRA Plain 0xe240 0xfff0 true {
        Test 0:5/FlagTest, FromConst 5:1, Lmt 6:1, Uniform 7:1, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    BRX Plain 0xe250 0xfff0 true {
        Test 0:5/FlagTest, FromConst 5:1, Lmt 6:1, A 8:8, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    JMP Plain 0xe210 0xfff0 true {
        Test 0:5/FlagTest, FromConst 5:1, Lmt 6:1, Uniform 7:1, Abs 20:32, CbByte 20:16, CbBank 36:5, }
    JMX Plain 0xe200 0xfff0 true {
        Test 0:5/FlagTest, FromConst 5:1, Lmt 6:1, A 8:8, Abs 20:32, CbByte 20:16, CbBank 36:5, }
    CAL Plain 0xe260 0xfff0 false { FromConst 5:1, Inc 6:1, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    JCAL Plain 0xe220 0xfff0 false { FromConst 5:1, Inc 6:1, Abs 20:32, CbByte 20:16, CbBank 36:5, }
    PRET Plain 0xe270 0xfff0 false { FromConst 5:1, Inc 6:1, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    SSY Plain 0xe290 0xfff0 false { FromConst 5:1, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    PBK Plain 0xe2a0 0xfff0 false { FromConst 5:1, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    PCNT Plain 0xe2b0 0xfff0 false { FromConst 5:1, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    PLONGJMP Plain 0xe280 0xfff0 false { FromConst 5:1, Rel 20:24, CbByte 20:16, CbBank 36:5, }
    PEXIT Plain 0xe230 0xfff0 false { Rel 20:24, }
    SYNC Plain 0xf0f8 0xfff8 true { Test 0:5/FlagTest, }
    BRK Plain 0xe340 0xfff0 true { Test 0:5/FlagTest, }
    CONT Plain 0xe350 0xfff0 true { Test 0:5/FlagTest, }
    RET Plain 0xe320 0xfff0 true { Test 0:5/FlagTest, }
    KIL Plain 0xe330 0xfff0 true { Test 0:5/FlagTest, }
    LONGJMP Plain 0xe310 0xfff0 true { Test 0:5/FlagTest, }
    EXIT Plain 0xe300 0xfff0 true { Test 0:5/FlagTest, Keeprefcount 5:1, }
    SAM Plain 0xe370 0xfff0 false {  }
    RAM Plain 0xe380 0xfff0 false {  }
    BPT Plain 0xe3a0 0xfff0 false { Mode 6:3, Imm20 20:20, }
    NOP Plain 0x50b0 0xfff8 true { Test 8:5/FlagTest, Trig 13:1, Imm16 20:16, }
    DEPBAR Plain 0xf0f0 0xfff8 true { Boards 0:6, Count 20:6, Board 26:3, Le 29:1, }
    BAR Plain 0xf0a8 0xfff8 true {
        A 8:8, B 20:8, Imm12 20:12, Mode 32:3/BarrierMode, Red 35:2/BarrierReduction, Ps 39:3, PsNot 42:1, AIsImm 43:1,
        BIsImm 44:1, }
    B2R Plain 0xf0b8 0xfff8 true { D 0:8, A 8:8, Mode 32:2/BarrierFact, Pd 45:3, }
    MEMBAR Plain 0xef98 0xfff8 true { Invalidate 0:2, Scope 8:2/FenceScope, }
    CCTL Plain 0xef60 0xffe0 true { Op 0:4, Cache 4:3, A 8:8, OffsetWords 22:30, E 52:1, }
    LDC Plain 0xef90 0xfff8 true { D 0:8, A 8:8, Offset 20:16, Bank 36:5, Mode 44:2/BankMode, Size 48:3/Size, }
    LDG Plain 0xeed0 0xfff8 true { D 0:8, A 8:8, Offset 20:24, E 45:1, Cache 46:2, Size 48:3/Size, }
    STG Plain 0xeed8 0xfff8 true { Data 0:8, A 8:8, Offset 20:24, E 45:1, Cache 46:2, Size 48:3/Size, }
    LDL Plain 0xef40 0xfff8 true { D 0:8, A 8:8, Offset 20:24, Cache 44:2, Size 48:3/Size, }
    STL Plain 0xef50 0xfff8 true { Data 0:8, A 8:8, Offset 20:24, Cache 44:2, Size 48:3/Size, }
    LDS Plain 0xef48 0xfff8 true { D 0:8, A 8:8, Offset 20:24, Uniform 44:1, Size 48:3/Size, }
    STS Plain 0xef58 0xfff8 true { Data 0:8, A 8:8, Offset 20:24, Size 48:3/Size, }
    LD Plain 0x8000 0xe000 true { D 0:8, A 8:8, Offset 20:32, E 52:1, Size 53:3/Size, Cache 56:2, Pg 58:3, }
    ST Plain 0xa000 0xe000 true { Data 0:8, A 8:8, Offset 20:32, E 52:1, Size 53:3/Size, Cache 56:2, Pg 58:3, }
    ATOM Plain 0xed00 0xff00 true {
        D 0:8, A 8:8, B 20:8, Offset 28:20, E 48:1, Type 49:3/AtomicType, Op 52:4/AtomicOp, }
    ATOM_CAS Plain 0xeef0 0xfff0 true { D 0:8, A 8:8, B 20:8, Offset 28:20, E 48:1, Wide 49:1, Zero 50:2, }
    RED Plain 0xebf8 0xfff8 true { Data 0:8, A 8:8, Type 20:3/AtomicType, Op 23:3/AtomicOp, Offset 28:20, E 48:1, }
    ATOMS Plain 0xec00 0xff00 true {
        D 0:8, A 8:8, B 20:8, Type 28:2/SharedAtomicType, OffsetWords 30:22, Op 52:4/AtomicOp, }
    ATOMS_CAS Plain 0xee40 0xffe0 true { D 0:8, A 8:8, B 20:8, Zero 28:2, OffsetWords 30:22, Wide 52:1, }
    ATOMS_CAST Plain 0xee00 0xffc0 true { D 0:8, A 8:8, B 20:8, Zero 28:2, OffsetWords 30:22, Wide 52:1, Spin 53:1, }
    ALD Plain 0xefd8 0xfff8 true {
        D 0:8, A 8:8, Addr 20:10, Patch 31:1, Out 32:1, Vertex 39:8, Count 47:2/AttributeBits, }
    AST Plain 0xeff0 0xfff8 true { Data 0:8, A 8:8, Addr 20:10, Patch 31:1, Vertex 39:8, Count 47:2/AttributeBits, }
    AL2P Plain 0xefa0 0xfff8 true { D 0:8, A 8:8, Offset 20:11, Out 32:1, Pd 44:3, Count 47:2/AttributeBits, }
    ISBERD Plain 0xefd0 0xfff8 true { D 0:8, A 8:8, Skew 31:1, Out 32:1, Base 33:2/StageBuffer, Size 47:2, }
    IPA Plain 0xe000 0xff00 true {
        D 0:8, A 8:8, B 20:8, Addr 28:10, Idx 38:1, C 39:8, Ps 47:3, PsNot 50:1, Sat 51:1, At 52:2/SamplePoint,
        Mode 54:2/InterpolationMode, }
    OUT Reg 0xfbe0 0xfff8 true { D 0:8, A 8:8, B 20:8, Kind 39:2/OutKind, }
    OUT Imm 0xf6e0 0xfef8 true { D 0:8, A 8:8, Imm20 20:19+56, Kind 39:2/OutKind, }
    OUT Const 0xebe0 0xfff8 true { D 0:8, A 8:8, CbWord 20:14, CbBank 34:5, Kind 39:2/OutKind, }
    PIXLD Plain 0xefe8 0xfff8 true { D 0:8, A 8:8, Offset 20:8, What 31:3/PixelFact, Pd 45:3, }
    TEX Plain 0xc000 0xf800 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Ndv 35:1, Slot 36:13, Nodep 49:1, Dc 50:1, Pd 51:3,
        Aoffi 54:1, Lod 55:3/LodMode, Lc 58:1, }
    TEX Bindless 0xde80 0xffc0 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Ndv 35:1, Aoffi 36:1, Lod 37:3/LodMode, Lc 40:1,
        Nodep 49:1, Dc 50:1, Pd 51:3, }
    TLD Plain 0xdc00 0xff00 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Aoffi 35:1, Slot 36:13, Nodep 49:1, Ms 50:1, Pd 51:3,
        Cl 54:1, Ll 55:1, }
    TLD Bindless 0xdd00 0xff00 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Aoffi 35:1, Nodep 49:1, Ms 50:1, Pd 51:3, Cl 54:1,
        Ll 55:1, }
    TLD4 Plain 0xc800 0xfc00 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Ndv 35:1, Slot 36:13, Nodep 49:1, Dc 50:1, Pd 51:3,
        Offsets 54:2/GatherOffsets, Comp 56:2/Component, }
    TLD4 Bindless 0xdec0 0xffc0 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Ndv 35:1, Offsets 36:2/GatherOffsets, Comp 38:2/Component,
        Lc 40:1, Nodep 49:1, Dc 50:1, Pd 51:3, }
    TXD Plain 0xde00 0xffc0 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Aoffi 35:1, Slot 36:13, Nodep 49:1, Lc 50:1, Pd 51:3, }
    TXD Bindless 0xde40 0xffc0 true {
        D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Aoffi 35:1, Nodep 49:1, Lc 50:1, Pd 51:3, }
    TMML Plain 0xdf58 0xfff8 true {
        D 0:8, A 8:8, Unused 20:8, Dim 28:3/Dimension, Mask 31:4, Ndv 35:1, Slot 36:13, Nodep 49:1, }
    TMML Bindless 0xdf60 0xfff8 true { D 0:8, A 8:8, B 20:8, Dim 28:3/Dimension, Mask 31:4, Ndv 35:1, Nodep 49:1, }
    TXQ Plain 0xdf48 0xfff8 true { D 0:8, A 8:8, Query 22:6/Query, Mask 31:4, Slot 36:13, Nodep 49:1, }
    TXQ Bindless 0xdf50 0xfff8 true { D 0:8, A 8:8, Query 22:6/Query, Mask 31:4, Nodep 49:1, }
    TEXS Plain 0xd000 0xf600 true {
        D 0:8, A 8:8, B 20:8, D2 28:8, Slot 36:13, Nodep 49:1, Select 50:3, Shape 53:4/SampleShape, F32 59:1, }
    TLDS Plain 0xd200 0xf600 true {
        D 0:8, A 8:8, B 20:8, D2 28:8, Slot 36:13, Nodep 49:1, Select 50:3, Shape 53:4/FetchShape, F32 59:1, }
    TLD4S Plain 0xdf00 0xff40 true {
        D 0:8, A 8:8, B 20:8, D2 28:8, Slot 36:13, Nodep 49:1, Dc 50:1, Aoffi 51:1, Comp 52:2/Component, F16 55:1, }
    SULD_P Plain 0xeb08 0xfff8 true {
        D 0:8, A 8:8, Mask 20:4, Cache 24:2, PdInverted 30:3, Dim 33:3/SurfaceDimension, Slot 36:13,
        Clamp 49:2/SurfaceClamp, }
    SULD_D Plain 0xeb18 0xfff8 true {
        D 0:8, A 8:8, Size 20:3/Size, Ba 23:1, Cache 24:2, PdInverted 30:3, Dim 33:3/SurfaceDimension, Slot 36:13,
        Clamp 49:2/SurfaceClamp, }
    SUST_P Plain 0xeb28 0xfff8 true {
        Data 0:8, A 8:8, Mask 20:4, Cache 24:2, Dim 33:3/SurfaceDimension, Slot 36:13, Clamp 49:2/SurfaceClamp, }
    SUST_D Plain 0xeb38 0xfff8 true {
        Data 0:8, A 8:8, Size 20:3/Size, Ba 23:1, Cache 24:2, Dim 33:3/SurfaceDimension, Slot 36:13,
        Clamp 49:2/SurfaceClamp, }
    SURED Plain 0xeb58 0xfff8 true {
        Data 0:8, A 8:8, Type 20:3/SurfaceType, Ba 23:1, Op 24:3/AtomicOp, Dim 33:3/SurfaceDimension, Slot 36:13,
        Clamp 49:2/SurfaceClamp, }
    SULD_P Bindless 0xeb00 0xfff8 true {
        D 0:8, A 8:8, Mask 20:4, Cache 24:2, PdInverted 30:3, Dim 33:3/SurfaceDimension, C 39:8,
        Clamp 49:2/SurfaceClamp, }
    SULD_D Bindless 0xeb10 0xfff8 true {
        D 0:8, A 8:8, Size 20:3/Size, Ba 23:1, Cache 24:2, PdInverted 30:3, Dim 33:3/SurfaceDimension, C 39:8,
        Clamp 49:2/SurfaceClamp, }
    SUST_P Bindless 0xeb20 0xfff8 true {
        Data 0:8, A 8:8, Mask 20:4, Cache 24:2, Dim 33:3/SurfaceDimension, C 39:8, Clamp 49:2/SurfaceClamp, }
    SUST_D Bindless 0xeb30 0xfff8 true {
        Data 0:8, A 8:8, Size 20:3/Size, Ba 23:1, Cache 24:2, Dim 33:3/SurfaceDimension, C 39:8,
        Clamp 49:2/SurfaceClamp, }
    SURED Bindless 0xeb50 0xfff8 true {
        Data 0:8, A 8:8, Type 20:3/SurfaceType, Ba 23:1, Op 24:3/AtomicOp, Dim 33:3/SurfaceDimension, C 39:8,
        Clamp 49:2/SurfaceClamp, }
    SUATOM Plain 0xea00 0xffc0 true {
        D 0:8, A 8:8, B 20:8, Ba 28:1, Op 29:4/AtomicOp, Dim 33:3/SurfaceDimension, Slot 36:13,
        Clamp 49:2/SurfaceClamp, Type 51:3/SurfaceType, }
    SUATOM Bindless 0xea70 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Ba 28:1, Op 29:4/AtomicOp, Dim 33:3/SurfaceDimension, Type 36:3/SurfaceType, C 39:8,
        Clamp 49:2/SurfaceClamp, }
    SUATOM Bindless 0xeb80 0xffc0 true {
        D 0:8, A 8:8, B 20:8, Ba 28:1, Op 29:4/AtomicOp, Dim 33:3/SurfaceDimension, Type 36:3/SurfaceType, C 39:8,
        Clamp 49:2/SurfaceClamp, PdInverted 51:3, }
    SUATOM_CAS Plain 0xea80 0xffc0 true {
        D 0:8, A 8:8, B 20:8, Ba 28:1, PdInverted 30:3, Dim 33:3/SurfaceDimension, Slot 36:13, Clamp 49:2/SurfaceClamp,
        Type 51:3/SurfaceType, }
    SUATOM_CAS Bindless 0xead0 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Ba 28:1, PdInverted 30:3, Dim 33:3/SurfaceDimension, Type 36:3/SurfaceType, C 39:8,
        Clamp 49:2/SurfaceClamp, }
    SUATOM_P Plain 0xea68 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Op 29:4/AtomicOp, Dim 33:3/SurfaceDimension, Slot 36:13, Clamp 49:2/SurfaceClamp, }
    SUATOM_P Bindless 0xea60 0xfff8 true {
        D 0:8, A 8:8, B 20:8, Op 29:4/AtomicOp, Dim 33:3/SurfaceDimension, C 39:8, Clamp 49:2/SurfaceClamp, }
    SUATOM_P_CAS Plain 0xeac8 0xfff8 true {
        D 0:8, A 8:8, B 20:8, PdInverted 30:3, Dim 33:3/SurfaceDimension, Slot 36:13, Clamp 49:2/SurfaceClamp, }
    SUATOM_P_CAS Bindless 0xeac0 0xfff8 true {
        D 0:8, A 8:8, B 20:8, PdInverted 30:3, Dim 33:3/SurfaceDimension, C 39:8, Clamp 49:2/SurfaceClamp, }
}

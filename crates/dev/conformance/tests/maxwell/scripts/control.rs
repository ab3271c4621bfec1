//! Branches, the stack of tokens, barriers and special registers, in a workgroup of two warps.

use relume::Target;
use relume::maxwell::SpecialRegister;

use super::{Script, run_all};
use crate::assembler::label_in;
use crate::rig::Rig;

const THREADS: u32 = 64;

/// Checks R16.
fn gives(text: &str, expected: fn(u32) -> u32) {
    Rig::compute(THREADS, text).assert_registers(text, |thread| [expected(thread), 0, 0, 0]);
}

/// The same, with the addresses of the labels `first`, `second` and `third` at the start of bank 1.
fn with_table(text: &str) {
    let mut rig = Rig::compute(THREADS, text);
    rig.set_words(1, 0, &["first", "second", "third"].map(|label| label_in(&Rig::whole_text(text), label)));
    rig.assert_registers(text, |thread| [[7, 6, 4][thread.min(2) as usize], 0, 0, 0]);
}

pub const SCRIPTS: &[Script] = &[
    ("ISETP/imm pd=0 a=0 imm20=5 cmp=1; R16=1; @P0 BRA rel=end; R16=2; end: NOP", |text| {
        gives(text, |thread| if thread < 5 { 1 } else { 2 });
    }),
    // The branch needs both its guard and its test, which is that the difference is zero.
    ("ISETP/imm pd=0 a=0 imm20=9 cmp=1; LOP/imm d=1 a=0 imm20=1; IADD/imm a=1 imm20=-1 cc=1; @!P0 JMP abs=end test=2; R16=2; end: NOP", |text| {
        gives(text, |thread| if thread >= 9 && thread % 2 == 1 { 0 } else { 2 });
    }),
    ("IMNMX/imm d=1 a=0 imm20=2; SHL/imm d=1 a=1 imm20=2; LDC d=1 a=1 bank=1 size=4; BRX a=1 rel=zero
      first: IADD/imm d=16 a=16 imm20=1; second: IADD/imm d=16 a=16 imm20=2; third: IADD/imm d=16 a=16 imm20=4", with_table),
    ("IMNMX/imm d=1 a=0 imm20=2; SHL/imm d=1 a=1 imm20=2; LDC d=1 a=1 bank=1 size=4; JMX a=1
      first: IADD/imm d=16 a=16 imm20=1; second: IADD/imm d=16 a=16 imm20=2; third: IADD/imm d=16 a=16 imm20=4", with_table),
    // A subroutine that adds 3 or, for the first thread, 1, and another that calls it and doubles.
    ("CAL rel=add; JCAL abs=twice; OUTPUT; twice: CAL rel=add; IADD d=16 a=16 b=16; RET
      add: IADD/imm d=16 a=16 imm20=1; ISETP pd=0 a=0 cmp=2; @P0 RET; IADD/imm d=16 a=16 imm20=2; RET", |text| {
        gives(text, |thread| if thread == 0 { 4 } else { 12 });
    }),
    // The lanes meet again behind the branch, so all 32 vote.
    ("SSY rel=join; ISETP/imm pd=0 a=0 imm20=7 cmp=1; @P0 SYNC; R16=100; SYNC; join: VOTE d=1 mode=1; POPC d=1 b=1; IADD d=16 a=16 b=1", |text| {
        gives(text, |thread| if thread < 7 { 32 } else { 132 });
    }),
    // The sum of the odd numbers below the thread's. The break discards the token of the next iteration.
    ("PBK rel=end; R1=-1; again: PCNT rel=again; IADD/imm d=1 a=1 imm20=1; ISETP pd=0 a=1 b=0 cmp=6; @P0 BRK
      LOP/imm pd=1 a=1 imm20=1 ptest=2; @P1 CONT; IADD d=16 a=16 b=1; CONT; end: NOP", |text| {
        gives(text, |thread| (thread / 2).pow(2));
    }),
    ("PRET rel=back; PLONGJMP rel=far; SSY rel=never; ISETP/imm pd=0 a=0 imm20=3 cmp=1; @P0 LONGJMP; R16=10; RET
      never: R16=1000; far: IADD/imm d=16 a=16 imm20=20; RET; back: IADD/imm d=16 a=16 imm20=1", |text| {
        gives(text, |thread| if thread < 3 { 21 } else { 11 });
    }),
    ("PEXIT rel=end; R16=5; ISETP/imm pd=0 a=0 imm20=3 cmp=1; @P0 EXIT; R16=6; EXIT; end: NOP", |text| {
        gives(text, |thread| if thread < 3 { 5 } else { 6 });
    }),
    ("R16=5; ISETP/imm pd=0 a=0 imm20=3 cmp=1; @P0 EXIT", |text| gives(text, |thread| if thread < 3 { 0 } else { 5 })),
    ("MOV d=16 b=0; NOP; DEPBAR boards=3; CCTL a=16 op=5; SAM; RAM; VOTE.VTG imm28=16; MEMBAR; BRA rel=end test=28; IADD d=16 a=16 b=16; end: NOP", |text| {
        gives(text, |thread| 2 * thread);
    }),
    ("SHL/imm d=1 a=0 imm20=2; STS data=0 a=1 size=4; BAR a_is_imm=1 b_is_imm=1 imm12=0; LOP/imm d=1 a=1 imm20=252 op=2; LDS d=16 a=1 size=4", |text| {
        gives(text, |thread| 63 - thread);
    }),
    // Barriers that count, and that ask whether all and whether any. The threads that have ended take no part.
    ("ISETP/imm pd=0 a=0 imm20=50 cmp=6; @P0 EXIT; ISETP/imm pd=0 a=0 imm20=40 cmp=1; ISETP/imm pd=1 a=0 imm20=50 cmp=1
      BAR mode=2 red=0 ps=0 a_is_imm=1 b_is_imm=1 imm12=0; B2R d=16 mode=1
      BAR mode=2 red=1 ps=0 a_is_imm=1 b_is_imm=1 imm12=0; B2R pd=2 mode=1; @P2 IADD/imm d=16 a=16 imm20=0x100
      BAR mode=2 red=1 ps=1 a_is_imm=1 b_is_imm=1 imm12=0; B2R pd=2 mode=1; @P2 IADD/imm d=16 a=16 imm20=0x200
      BAR mode=2 red=2 ps=0 ps_not=1 a_is_imm=1 b_is_imm=1 imm12=64; B2R pd=2 mode=1; @P2 IADD/imm d=16 a=16 imm20=0x400
      BAR mode=2 red=2 ps=1 ps_not=1 a_is_imm=1 b_is_imm=1 imm12=0; B2R pd=2 mode=1; @P2 IADD/imm d=16 a=16 imm20=0x800", |text| {
        gives(text, |thread| if thread < 50 { 0x600 + 40 } else { 0 });
    }),
    ("CS2R d=16 sr=56; S2R d=1 sr=80", |text| gives(text, |thread| 1 << (thread % 32))),
    ("CS2R d=16 sr=80", |text| {
        let mut rig = Rig::compute(THREADS, text);
        let error = rig.translate(0, &Target::default()).unwrap_err();
        assert!(error.cause().starts_with("CS2R") && error.cause().contains("`special_registers`"), "{error}");
        rig.last_state().special_registers.push(SpecialRegister { number: 80, value: 1234 });
        rig.assert_registers(text, |_| [1234, 0, 0, 0]);
    }),
    ("R16=1; MOV d=16 b=0 quad=5", |text| gives(text, |thread| if thread % 2 == 0 { thread } else { 1 })),
    // The lanes of a quad add, subtract A, subtract B, and take B.
    ("I2F d=1 b=0 to=2 from=2; R2=100f; FSWZADD d=1 a=1 b=2 lanes=0x1b; F2I d=16 b=1 to=6 from=2", |text| {
        gives(text, |thread| [100 + thread, 100 - thread, thread.wrapping_sub(100), 100][thread as usize % 4]);
    }),
    // A predicate that is false sends a generic access to shared memory. That of `LEA` leaves it to the address.
    ("SHL/imm d=2 a=0 imm20=2; STS data=0 a=2 size=4; ISETP pd=0 cmp=0; LD d=16 a=2 e=1 size=4 pg=0
      LEA/const d=4 a=0 cb_word=0x50 shift=4 cc=1; LEA.HI/const d=5 a=0 cb_word=0x51 shift=4 x=1 pd=1
      ST data=0 a=4 e=1 size=4 pg=1; LD d=1 a=4 e=1 size=4 pg=1; IADD d=16 a=16 b=1", |text| gives(text, |thread| 2 * thread)),
    ("LEA d=4 a=0 pd=0; @P0 MOV32I d=16 imm32=1", |text| {
        assert!(Rig::compute(THREADS, text).translate(0, &Target::default()).unwrap_err().cause().starts_with("LEA"));
    }),
    // Odd threads read the next bank.
    ("LOP/imm d=1 a=0 imm20=1; SHL/imm d=1 a=1 imm20=16; LDC d=16 a=1 bank=3 offset=4 size=4 mode=1; LDC d=17 bank=3 offset=9 size=1
      SHR/imm d=1 a=1 imm20=13; LDC d=18 a=1 bank=4 size=5", |text| {
        let mut rig = Rig::compute(THREADS, text);
        rig.set_words(3, 0, &[30, 31, 0x8000]);
        rig.set_words(4, 0, &[40, 41, 42, 43]);
        rig.assert_registers(text, |thread| [[31, 0xffff_ff80, 40, 41], [41, 0xffff_ff80, 42, 43]][thread as usize % 2]);
    }),
];

#[test]
fn control_flow() {
    run_all(SCRIPTS, |text, check| check(text));
}

//! Registers across branches, loops, switches and subroutines.

use crate::device::compute;

/// Runs the body once for each input in `r0.x`, and gives what it leaves in `r1.x`.
fn map(body: &str, subroutines: &str, inputs: &[u32]) -> Vec<u32> {
    let text = format!(
        "dcl_temps 8; mov r7.x, l(0)
         loop
           uge r7.y, r7.x, l({}); breakc_nz r7.y
           ld_raw r0.x, r7.x, t0.xxxx; mov r1, l(0)
           {body}
           store_raw u0.x, r7.x, r1.x; iadd r7.x, r7.x, l(4)
         endloop
         ret
         {subroutines}",
        4 * inputs.len()
    );
    compute(&text, inputs, inputs.len())
}

#[test]
fn an_arm_sees_nothing_of_the_other() {
    let body = "mov r2.x, l(5); if_z r0.x; mov r2.x, l(7); mov r1.x, r2.x; else; iadd r1.x, r2.x, l(100); endif
                iadd r1.x, r1.x, r2.x";
    assert_eq!(map(body, "", &[0, 1]), [14, 110]);
}

#[test]
fn a_loop_sees_what_its_last_round_wrote() {
    let body = "mov r2.xy, l(0,1,0,0)
                loop
                  breakc_z r0.x; iadd r0.x, r0.x, l(-1)
                  ieq r3.x, r0.x, l(2); continuec_nz r3.x
                  iadd r2.z, r2.x, r2.y; mov r2.xy, r2.yzzz
                endloop
                mov r1.x, r2.x";
    assert_eq!(map(body, "", &[0, 1, 2, 3, 8]), [0, 1, 1, 1, 13]);
}

#[test]
fn break_leaves_the_switch_and_continue_the_loop() {
    let body = "loop
                  switch r0.x
                    case l(0); case l(1); iadd r1.x, r1.x, l(1); break
                    case l(2); mov r0.x, l(0); iadd r1.x, r1.x, l(10); continue
                    default; case l(3); ieq r2.x, r0.x, l(3); breakc_nz r2.x; iadd r1.x, r1.x, l(20)
                    case l(4); iadd r1.x, r1.x, l(40); break; mov r1.x, l(999)
                  endswitch
                  iadd r1.x, r1.x, l(100); break
                endloop";
    assert_eq!(map(body, "", &[0, 1, 2, 3, 4, 5]), [101, 101, 111, 100, 140, 160]);
}

#[test]
fn subroutines_share_the_registers() {
    let body = "mov r1.x, l(1); if_nz r0.x; call label0; endif; iadd r1.x, r1.x, r1.x; callc_z r0.x, label1";
    let subroutines = "label label0
                         loop; iadd r0.x, r0.x, l(-1); call label1; ult r2.x, r0.x, l(2); retc_nz r2.x; endloop; ret
                       label label1; iadd r1.x, r1.x, l(10); ret";
    assert_eq!(map(body, subroutines, &[0, 1, 2, 4]), [12, 32, 22, 62]);
}

#[test]
fn arrays_take_computed_indices() {
    let text = ".icb 1 2 3 4 5 6 7 8
                dcl_temps 3; dcl_indexable_temp 1 3 2
                ld_raw r0, l(0), t0
                mov x1[0].xy, l(10,11,0,0); mov x1[1].xy, l(20,21,0,0); mov x1[2].xy, l(30,1,0,0)
                mov x1[r0.x+0].y, icb[r0.x+0].z
                mov r1.xy, x1[r0.y+1].yxxx; mov r1.z, icb[x1[2].y+0].w; mov r1.w, icb[r0.z+0].x
                mov x1[r0.w+0].x, l(9)
                store_raw u0, l(0), r1; ret";
    assert_eq!(compute(text, &[1, 0, 2, 0x1000_0000], 4), [7, 20, 8, 0]);
}

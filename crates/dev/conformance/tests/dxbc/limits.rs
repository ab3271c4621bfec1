//! Input just within a limit compiles on the small stack of a game's worker, and just beyond it is refused.

use relume::{Compiler, Options, Output, Result};
use relume_testkit::assert_limit;
use relume_testkit::dxbc::assemble;

fn compute(code: &str) -> Result<Output> {
    Compiler::new().compile(&assemble(&format!("cs_5_0; dcl_thread_group 1 1 1; {code}")), &Options::new())
}

#[test]
fn instructions() {
    // The declaration counts too.
    assert_limit(1 << 20, "instructions", |count| compute(&format!(".repeat {} nop; ret", count - 2)));
}

#[test]
fn registers() {
    assert_limit(1 << 16, "registers", |count| compute(&format!("dcl_temps {count}; mov r{}, l(1); ret", count - 1)));
    assert_limit(1 << 16, "registers", |count| compute(&format!("dcl_indexable_temp 0 {count} 4; ret")));
}

#[test]
fn immediate_constants() {
    assert_limit(65_531, "rows", |rows| {
        let table = "1 2 3 4 ".repeat(rows);
        compute(&format!(
            ".icb {table}; dcl_input vThreadID.x; dcl_uav_raw u0; store_raw u0.x, l(0), icb[vThreadID.x+0]; ret"
        ))
    });
}

#[test]
fn nesting() {
    const DECLARATIONS: &str = "dcl_input vThreadID.x; dcl_uav_raw u0";
    const STORE: &str = "store_raw u0.x, l(0), l(1)";
    assert_limit(1023, "deeper", |depth| {
        compute(&format!("{DECLARATIONS}; .repeat {depth} if_z vThreadID.x; {STORE}; .repeat {depth} endif; ret"))
    });
}

#[test]
fn subroutines_that_call_each_other() {
    // The main program counts too.
    assert_limit((1 << 14) - 1, "subroutines", |count| {
        let callers: String =
            (1..count).map(|next| format!("label label{}; call label{next}; ret;", next - 1)).collect();
        compute(&format!("call label0; ret; {callers} label label{}; ret", count - 1))
    });
}

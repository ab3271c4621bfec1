//! Input just within a limit compiles on the small stack of a game's worker, and just beyond it is refused.

use relume::{Output, Result};
use relume_testkit::assert_limit;
use relume_testkit::dxil::*;

use crate::device::*;

/// A shader that has a variable of this type.
fn with_variable(ty: impl Fn(&mut Program) -> Type) -> Result<Output> {
    let mut p = Program::new();
    let ty = ty(&mut p);
    let (main, []) = p.function([]);
    p.allocate(ty);
    try_compile(&p.compute(main, 1), &shifted())
}

#[test]
fn nested_types() {
    // The word is one more level.
    assert_limit(31, "deeper", |depth| with_variable(|p| (0..depth).fold(WORD, |inner, _| p.array(inner, 1))));
}

#[test]
fn members_of_a_struct() {
    assert_limit(16_383, "members", |count| with_variable(|p| p.structure(&vec![WORD; count])));
}

#[test]
fn a_huge_array_costs_nothing() {
    let output = with_variable(|p| p.array(WORD, 1 << 30)).unwrap();
    assert!(output.code.bytes().len() < 1000);
}

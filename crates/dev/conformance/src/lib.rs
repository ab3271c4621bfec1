//! What the tests of the whole pipeline share. The tests themselves are in `tests/`, with a folder for each format.

pub mod cases;
pub mod draws;

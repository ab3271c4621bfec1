//! SPIR-V input stays valid and keeps its meaning.

mod cases;

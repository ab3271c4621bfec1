//! Runs AArch64 code.

//! Compares two programs in the reference interpreter.

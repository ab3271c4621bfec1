//! **Internal:** it has no stable API; use the `relume` crate.

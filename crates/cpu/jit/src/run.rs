//! What runs translated code.
//!
//! An `engine` is what the threads of a machine share. Each guest thread has a `dispatch`er, which enters generated
//! code on its own `thread` state and serves it when it leaves. `profile` picks the loops that are worth optimizing,
//! and `signals` turns the host's faults into the guest's.

mod dispatch;
mod engine;
mod profile;
mod signals;
mod thread;

pub use dispatch::{Dispatcher, Outcome};
pub use engine::{Engine, Statistics};
pub use thread::Interrupter;

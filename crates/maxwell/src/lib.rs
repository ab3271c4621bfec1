//! The Maxwell front end. **Internal:** it has no stable API; use the `relume` crate.
#![forbid(unsafe_code)]

use relume_host::{Lifted, Recorder, Simplify, Target};
use relume_ir::{Error, Module, Result};

/// The types that `relume::maxwell` exports.
pub mod api {
    use relume_host::{Guest, GuestLocation, Unmapped};

    /// The registers that the guest set for a stage.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
    #[non_exhaustive]
    pub struct State {}

    /// The guest resource behind a binding.
    #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
    #[non_exhaustive]
    pub struct Resource {}

    /// An env file: a stage's state with a snapshot of the guest.
    #[derive(Clone, Debug)]
    pub struct Env {
        state: State,
    }

    impl Env {
        /// Reads the text of an env file.
        pub fn parse(_text: &str) -> relume_ir::Result<Self> {
            Ok(Self { state: State {} })
        }

        /// The state of the stage.
        pub fn state(&self) -> &State {
            &self.state
        }
    }

    impl Guest for Env {
        fn read(&self, _at: GuestLocation, _words: &mut [u32]) -> Result<(), Unmapped> {
            Err(Unmapped)
        }
    }
}

/// Whether the bytes say that they are Maxwell code.
pub fn detect(_bytes: &[u8]) -> bool {
    false
}

/// Lifts a shader into an empty module, simplifies it and binds its resources.
pub fn translate(
    _bytes: &[u8],
    _state: &api::State,
    _guest: &mut Recorder,
    _target: &Target,
    _module: &mut Module,
    _simplify: Simplify,
) -> Result<Lifted<api::Resource>> {
    Err(Error::unsupported("Maxwell input is not supported yet"))
}

/// Lists a shader.
pub fn disassemble(_bytes: &[u8]) -> Result<String> {
    Err(Error::unsupported("Maxwell input is not supported yet"))
}

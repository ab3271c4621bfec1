//! Keys and entries for a cache of compiled shaders.
//!
//! An entry is the SHA-256 of the rest, a line that names its format, a line of JSON with everything but the code, and
//! the code. Every format keeps the first two, so a release tells a later format from a damaged entry.

use std::fmt;

use relume_ir::{Error, Result};
use relume_target::Assumption;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::input::Console;
use crate::{Code, Format, Input, Options, Output, Reflection};

const FORMAT_LINE: &str = "relume entry 1\n";
const DIGEST_BYTES: usize = 32;

/// Names the output for an input, its options and the source code of the parts of relume that compile it. It is the
/// same on every platform, and changes with any update that could change the output.
///
/// It does not cover the guest of a console shader: keep a list of entries for each key, and take the one for which
/// [`Output::is_valid_for`] holds. It displays as hexadecimal, which suits a file name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CacheKey([u8; DIGEST_BYTES]);

impl CacheKey {
    /// The key for compiling this input with these options.
    pub fn new<'a>(input: impl Into<Input<'a>>, options: &Options) -> Self {
        let input = input.into();
        let state = match input.console.map(|(console, _)| console) {
            #[cfg(feature = "gcn")]
            Some(Console::Gcn(state, _)) => to_json(state),
            #[cfg(feature = "maxwell")]
            Some(Console::Maxwell(state, _)) => to_json(state),
            None | Some(Console::Absent(_)) => String::new(),
        };
        let format = input.format().ok();
        let settings =
            format!("relume {:?}\n{format:?}\n{state}\n{}\n", fingerprints(format, options), options.describe());
        Self(Sha256::new().chain_update(settings).chain_update(input.bytes).finalize().into())
    }

    /// The bytes of the key.
    pub fn as_bytes(&self) -> &[u8; DIGEST_BYTES] {
        &self.0
    }
}

/// The digests of the crates that have a say in an output. A change to one front end leaves the keys of the others.
#[allow(unused_variables, reason = "which crates there are depends on the features")]
fn fingerprints(format: Option<Format>, options: &Options) -> Vec<&'static str> {
    let mut digests = vec![
        env!("RELUME_FINGERPRINT"),
        relume_ir::FINGERPRINT,
        relume_opt::FINGERPRINT,
        relume_spirv::FINGERPRINT,
        relume_target::FINGERPRINT,
    ];
    digests.extend::<&[&str]>(match format {
        #[cfg(feature = "direct3d")]
        Some(Format::Dxil | Format::Dxbc) => &[relume_d3d::FINGERPRINT, relume_lift::FINGERPRINT],
        #[cfg(feature = "gcn")]
        Some(Format::Gcn) => &[relume_gcn::FINGERPRINT, relume_lift::FINGERPRINT],
        #[cfg(feature = "maxwell")]
        Some(Format::Maxwell) => &[relume_maxwell::FINGERPRINT, relume_lift::FINGERPRINT],
        _ => &[],
    });
    #[cfg(feature = "glsl")]
    if options.language == crate::Language::Glsl {
        digests.push(relume_glsl::FINGERPRINT);
    }
    digests
}

impl fmt::Display for CacheKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("relume's plain data has a JSON form")
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    is_spirv: bool,
    reflection: Option<Reflection>,
    assumptions: Vec<Assumption>,
    notices: Vec<String>,
}

impl Output {
    /// The output as an entry for a cache.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Output { code, reflection, assumptions, notices } = self.clone();
        let metadata = to_json(&Metadata { is_spirv: code.words().is_some(), reflection, assumptions, notices });
        let mut body = format!("{FORMAT_LINE}{metadata}\n").into_bytes();
        match code {
            Code::Spirv(words) => body.extend(words.iter().flat_map(|word| word.to_le_bytes())),
            Code::Text(text) => body.extend(text.bytes()),
        }
        [&Sha256::digest(&body)[..], &body].concat()
    }

    /// Reads an entry of this or an earlier release. A later format gives `None`: compile again. Damage is an error.
    pub fn from_bytes(entry: &[u8]) -> Result<Option<Output>> {
        let damaged = || Error::malformed("the cache entry is damaged");
        let is_intact = |(digest, body): &(&[u8], &[u8])| Sha256::digest(body)[..] == **digest;
        let (_, body) = entry.split_at_checked(DIGEST_BYTES).filter(is_intact).ok_or_else(damaged)?;
        let Some(body) = body.strip_prefix(FORMAT_LINE.as_bytes()) else { return Ok(None) };
        let (metadata, code) = body.split_at(body.iter().position(|&byte| byte == b'\n').ok_or_else(damaged)? + 1);
        // The entry is intact, so what does not parse comes from a later release, or from a build with more features.
        let Ok(Metadata { is_spirv, reflection, assumptions, notices }) = serde_json::from_slice(metadata) else {
            return Ok(None);
        };
        let code = if is_spirv {
            Code::Spirv(code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
        } else {
            Code::Text(String::from_utf8(code.to_vec()).map_err(|_| damaged())?)
        };
        Ok(Some(Output { code, reflection, assumptions, notices }))
    }
}

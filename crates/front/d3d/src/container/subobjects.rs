//! The subobjects of a library, from its `RDAT` part.
//!
//! That part is a list of sections. A table has a record for each subobject, and three pools hold the strings, the
//! lists of strings and the root signatures that records refer to.

use relume_ir::{Error, Result};

use super::{Container, Part};
use crate::api::{Subobject, SubobjectContent};

const STRINGS: u32 = 1;
const LISTS: u32 = 2;
const BLOBS: u32 = 5;
const SUBOBJECTS: u32 = 6;

/// Records may share their strings, so the size of the input does not bound what is copied.
const MAX_TEXT_BYTES: usize = 64 << 20;

struct Pools<'a> {
    strings: Part<'a>,
    lists: Part<'a>,
    blobs: Part<'a>,
    text_bytes: usize,
}

impl Container<'_> {
    pub fn subobjects(&self) -> Result<Vec<Subobject>> {
        let Some(part) = self.find(&[b"RDAT"]) else { return Ok(Vec::new()) };
        let empty = part.slice(0, 0)?;
        let mut pools = Pools { strings: empty, lists: empty, blobs: empty, text_bytes: 0 };
        let mut table = None;
        for index in 0..part.word(4)? as usize {
            let offset = part.word(8 + 4 * index)? as usize;
            let [kind, size] = part.words(offset)?;
            let section = part.slice(offset + 8, size as usize)?;
            match kind {
                STRINGS => pools.strings = section,
                LISTS => pools.lists = section,
                BLOBS => pools.blobs = section,
                SUBOBJECTS => table = Some(section),
                _ => {}
            }
        }
        let Some(table) = table else { return Ok(Vec::new()) };
        let [count, stride] = table.words(0)?.map(|word| word as usize);
        let mut subobjects = Vec::new();
        for index in 0..count {
            let record = table.slice(8 + index * stride, stride)?;
            subobjects.push(pools.subobject(record).map_err(|error| error.at(record.place(0)))?);
        }
        Ok(subobjects)
    }
}

impl Pools<'_> {
    fn subobject(&mut self, record: Part) -> Result<Subobject> {
        const STATE_OBJECT_CONFIG: u32 = 0;
        const GLOBAL_ROOT_SIGNATURE: u32 = 1;
        const LOCAL_ROOT_SIGNATURE: u32 = 2;
        const ASSOCIATION: u32 = 8;
        const SHADER_CONFIG: u32 = 9;
        const PIPELINE_CONFIG: u32 = 10;
        const HIT_GROUP: u32 = 11;
        const PIPELINE_CONFIG_1: u32 = 12;
        let [kind, name, first, second, third, fourth] = record.words(0)?;
        let content = match kind {
            STATE_OBJECT_CONFIG => SubobjectContent::StateObjectConfig { flags: first },
            GLOBAL_ROOT_SIGNATURE | LOCAL_ROOT_SIGNATURE => {
                let blob = self.blobs.slice(first as usize, second as usize)?;
                let is_local = kind == LOCAL_ROOT_SIGNATURE;
                SubobjectContent::RootSignature { is_local, offset: blob.start, size: blob.data.len() }
            }
            ASSOCIATION => {
                SubobjectContent::Association { subobject: self.string(first)?, exports: self.list(second)? }
            }
            SHADER_CONFIG => SubobjectContent::ShaderConfig { max_payload_bytes: first, max_attribute_bytes: second },
            PIPELINE_CONFIG => SubobjectContent::PipelineConfig { max_recursion_depth: first, flags: None },
            PIPELINE_CONFIG_1 => SubobjectContent::PipelineConfig { max_recursion_depth: first, flags: Some(second) },
            HIT_GROUP => SubobjectContent::HitGroup {
                is_procedural: first != 0,
                any_hit: self.string(second)?,
                closest_hit: self.string(third)?,
                intersection: self.string(fourth)?,
            },
            _ => return Err(Error::unsupported(format!("subobject kind {kind} is unknown"))),
        };
        Ok(Subobject { name: self.string(name)?, content })
    }

    fn string(&mut self, offset: u32) -> Result<String> {
        let rest = self.strings.data.get(offset as usize..).unwrap_or_default();
        let length = rest.iter().position(|&byte| byte == 0);
        let length = length.ok_or_else(|| Error::malformed("a name in a subobject has no end"))?;
        self.text_bytes += length + size_of::<String>();
        if self.text_bytes > MAX_TEXT_BYTES {
            return Err(Error::limit(format!("the names in the subobjects take more than {MAX_TEXT_BYTES} bytes")));
        }
        Ok(String::from_utf8_lossy(&rest[..length]).into_owned())
    }

    /// A list is its length, and then the offsets of its strings. `start` counts words.
    fn list(&mut self, start: u32) -> Result<Vec<String>> {
        const ABSENT: u32 = u32::MAX;
        if start == ABSENT {
            return Ok(Vec::new());
        }
        let start = (start as usize).saturating_mul(4);
        let count = self.lists.word(start)? as usize;
        (1..=count).map(|index| self.string(self.lists.word(start + 4 * index)?)).collect()
    }
}

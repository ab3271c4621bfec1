//! The container that holds DXIL and DXBC: tagged parts in any order, behind a digest that nobody checks.

mod signature;
mod subobjects;

use relume_ir::{Error, Place, Result};

pub(crate) use signature::Signatures;

pub(crate) const MAGIC: &[u8; 4] = b"DXBC";

const VERSION_OFFSET: usize = 20;
const SIZE_OFFSET: usize = 24;
const PART_COUNT_OFFSET: usize = 28;
const PART_HEADER_BYTES: usize = 8;

/// Bytes that know their place in the input, for errors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part<'a> {
    pub tag: [u8; 4],
    pub data: &'a [u8],
    /// The offset of the data in the input.
    pub start: usize,
}

impl<'a> Part<'a> {
    /// The whole input as one part.
    pub fn whole(tag: &[u8; 4], data: &'a [u8]) -> Self {
        Self { tag: *tag, data, start: 0 }
    }

    pub fn place(&self, offset: usize) -> Place {
        Place::Offset((self.start + offset.min(self.data.len())) as u64)
    }

    pub fn slice(&self, offset: usize, length: usize) -> Result<Part<'a>> {
        let data = self.data.get(offset..).and_then(|rest| rest.get(..length)).ok_or_else(|| self.cut_short(offset))?;
        Ok(Part { tag: self.tag, data, start: self.start + offset })
    }

    pub fn word(&self, offset: usize) -> Result<u32> {
        let bytes = self.data.get(offset..).and_then(<[u8]>::first_chunk).ok_or_else(|| self.cut_short(offset))?;
        Ok(u32::from_le_bytes(*bytes))
    }

    pub fn words<const N: usize>(&self, offset: usize) -> Result<[u32; N]> {
        let (words, _) = self.slice(offset, 4 * N)?.data.as_chunks();
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
    }

    fn cut_short(&self, offset: usize) -> Error {
        let what = match &self.tag {
            MAGIC => "container".to_owned(),
            tag => format!("{} part", tag.escape_ascii()),
        };
        Error::malformed(format!("the {what} is cut short")).at(self.place(offset))
    }
}

#[derive(Debug)]
pub(crate) struct Container<'a> {
    pub parts: Vec<Part<'a>>,
}

impl<'a> Container<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let whole = Part::whole(MAGIC, bytes);
        if !bytes.starts_with(MAGIC) {
            return Err(Error::malformed("this is not a Direct3D container").at(Place::Offset(0)));
        }
        let major_version = whole.word(VERSION_OFFSET)? & 0xffff;
        if major_version != 1 {
            let cause = format!("container version {major_version} is unknown");
            return Err(Error::unsupported(cause).at(whole.place(VERSION_OFFSET)));
        }
        let size = whole.word(SIZE_OFFSET)? as usize;
        if size > bytes.len() {
            return Err(whole.cut_short(size));
        }
        let part = |index: u32| {
            let offset = whole.word(PART_COUNT_OFFSET + 4 * (index as usize + 1))? as usize;
            let [tag, size] = whole.words(offset)?;
            Part { tag: tag.to_le_bytes(), ..whole }.slice(offset + PART_HEADER_BYTES, size as usize)
        };
        Ok(Self { parts: (0..whole.word(PART_COUNT_OFFSET)?).map(part).collect::<Result<_>>()? })
    }

    /// The part with the first of these tags that is present.
    pub fn find(&self, tags: &[&[u8; 4]]) -> Option<Part<'a>> {
        tags.iter().find_map(|&tag| self.parts.iter().find(|part| part.tag == *tag)).copied()
    }
}

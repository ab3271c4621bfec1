//! Derives a [`Layout`] from a serialized root signature.

use relume_ir::{Error, Result};

use crate::api::{Class, Layout, Mapping, Source, Stage};
use crate::container::{self, Container, Part};

const TAG: &[u8; 4] = b"RTS0";

const VERSION_1_0: u32 = 1;
const VERSION_1_2: u32 = 3;

const TABLE: u32 = 0;
const CONSTANTS: u32 = 1;
const CBV: u32 = 2;
const SRV: u32 = 3;
const UAV: u32 = 4;

const PARAMETER_BYTES: usize = 12;
// The sizes in version 1.0, and what later versions add to them.
const RANGE_BYTES: usize = 20;
const SAMPLER_BYTES: usize = 52;
const FLAGS_BYTES: usize = 4;
/// The bytes of a static sampler before its register.
const SAMPLER_STATE_BYTES: usize = 40;
/// The offset of a range that follows the one before it.
const APPEND: u32 = u32::MAX;

/// The size and the alignment of a device address, and of the handle of a local table.
const ADDRESS_WORDS: u32 = 2;

const STATIC_SAMPLER_SET: u32 = 1;
const LOCAL_STATIC_SAMPLER_SET: u32 = 2;
/// Tables may share their ranges, so the size of the input does not bound their number.
const MAX_MAPPINGS: usize = 1 << 16;

struct Parameter {
    kind: u32,
    stage: Option<Stage>,
    /// Where its details are.
    offset: usize,
}

struct Reader<'a> {
    part: Part<'a>,
    version: u32,
    is_local: bool,
    layout: Layout,
    next_word: u32,
}

impl Layout {
    /// Appends the mappings of a serialized root signature of version 1.0 to 1.2: a bare one, or a container that
    /// holds one, such as a shader.
    ///
    /// The root block gets the addresses of the root descriptors, then the root constants, then one word for each
    /// table, each in the order of the parameters. Static sampler `n` is binding `n` of set 1.
    pub fn with_root_signature(self, bytes: &[u8]) -> Result<Self> {
        read(bytes, self, false)
    }

    /// Like [`with_root_signature`](Self::with_root_signature), for the shader record. The parameters lie as in
    /// Direct3D, and the low word of a table's handle is its heap index. Static samplers go to set 2.
    pub fn with_local_root_signature(self, bytes: &[u8]) -> Result<Self> {
        read(bytes, self, true)
    }
}

/// Appends the mappings of a root signature to a layout.
pub(crate) fn read(bytes: &[u8], layout: Layout, is_local: bool) -> Result<Layout> {
    let part = if bytes.starts_with(container::MAGIC) {
        let missing = || Error::new(relume_ir::ErrorKind::Options, "the container holds no root signature");
        Container::read(bytes)?.find(&[TAG]).ok_or_else(missing)?
    } else {
        Part::whole(TAG, bytes)
    };
    let [version, parameter_count, parameters, sampler_count, samplers] = part.words(0)?;
    if !(VERSION_1_0..=VERSION_1_2).contains(&version) {
        return Err(Error::unsupported(format!("root signature version {version} is unknown")).at(part.place(0)));
    }
    let parameter = |index: usize| {
        let place = (parameters as usize).saturating_add(index * PARAMETER_BYTES);
        let [kind, visibility, offset] = part.words(place)?;
        Ok(Parameter {
            kind,
            stage: stage(visibility).map_err(|error| error.at(part.place(place)))?,
            offset: offset as usize,
        })
    };
    let mut parameters: Vec<Parameter> = (0..parameter_count as usize).map(parameter).collect::<Result<_>>()?;
    if !is_local {
        // Addresses come first, so that the host can write them aligned.
        parameters.sort_by_key(|parameter| (parameter.kind == TABLE, parameter.kind == CONSTANTS));
    }
    let mut reader = Reader { part, version, is_local, next_word: layout.words(is_local), layout };
    for parameter in &parameters {
        reader.parameter(parameter).map_err(|error| error.at(part.place(parameter.offset)))?;
    }
    reader.static_samplers(samplers as usize, sampler_count)?;
    Ok(reader.layout)
}

fn stage(visibility: u32) -> Result<Option<Stage>> {
    use Stage::*;
    let Some(index) = visibility.checked_sub(1) else { return Ok(None) };
    let stage = [Vertex, Hull, Domain, Geometry, Pixel, Amplification, Mesh].get(index as usize).copied();
    stage.map(Some).ok_or_else(|| Error::malformed(format!("shader visibility {visibility} is unknown")))
}

impl Reader<'_> {
    fn add(&mut self, mapping: Mapping, stage: Option<Stage>) -> Result<()> {
        if self.layout.mappings.len() >= MAX_MAPPINGS {
            return Err(Error::limit(format!("the root signature has more than {MAX_MAPPINGS} ranges")));
        }
        self.layout.mappings.push(Mapping { stage, local: self.is_local, ..mapping });
        Ok(())
    }

    fn allocate(&mut self, words: u32, alignment: u32) -> u32 {
        let first = self.next_word.checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
        self.next_word = first.saturating_add(words);
        first
    }

    fn parameter(&mut self, parameter: &Parameter) -> Result<()> {
        let (class, source) = match parameter.kind {
            TABLE => return self.table(parameter),
            CONSTANTS => {
                let [_, _, words] = self.part.words(parameter.offset)?;
                (Class::Cbv, Source::Constants { word: self.allocate(words, 1), words })
            }
            CBV | SRV | UAV => {
                let class = [Class::Cbv, Class::Srv, Class::Uav][(parameter.kind - CBV) as usize];
                (class, Source::Address { word: self.allocate(ADDRESS_WORDS, ADDRESS_WORDS) })
            }
            kind => return Err(Error::malformed(format!("root parameter type {kind} is unknown"))),
        };
        let [register, space] = self.part.words(parameter.offset)?;
        self.add(Mapping::new(class, space, register, source), parameter.stage)
    }

    fn table(&mut self, parameter: &Parameter) -> Result<()> {
        let word = if self.is_local { self.allocate(ADDRESS_WORDS, ADDRESS_WORDS) } else { self.allocate(1, 1) };
        let [count, first] = self.part.words(parameter.offset)?;
        // Version 1.1 puts a word of flags before the offset, which is the last.
        let size = if self.version == VERSION_1_0 { RANGE_BYTES } else { RANGE_BYTES + FLAGS_BYTES };
        let mut end = 0;
        for index in 0..count as usize {
            let range = self.part.slice((first as usize).saturating_add(index * size), size)?;
            let [kind, count, register, space] = range.words(0)?;
            let class = [Class::Srv, Class::Uav, Class::Cbv, Class::Sampler].get(kind as usize).copied();
            let class = class.ok_or_else(|| Error::malformed(format!("descriptor range type {kind} is unknown")))?;
            let offset = match range.word(size - 4)? {
                APPEND => end,
                offset => offset,
            };
            end = offset.saturating_add(count);
            self.add(
                Mapping::new(class, space, register, Source::Table { word, offset }).with_count(count),
                parameter.stage,
            )?;
        }
        Ok(())
    }

    fn static_samplers(&mut self, first: usize, count: u32) -> Result<()> {
        let size = if self.version == VERSION_1_2 { SAMPLER_BYTES + FLAGS_BYTES } else { SAMPLER_BYTES };
        let set = if self.is_local { LOCAL_STATIC_SAMPLER_SET } else { STATIC_SAMPLER_SET };
        for binding in 0..count {
            let sampler = self.part.slice(first.saturating_add(binding as usize * size), size)?;
            let [register, space, visibility] = sampler.words(SAMPLER_STATE_BYTES)?;
            let stage = stage(visibility).map_err(|error| error.at(sampler.place(0)))?;
            let source = Source::Fixed { set, binding, counter: None };
            self.add(Mapping::new(Class::Sampler, space, register, source).with_single(true), stage)?;
        }
        Ok(())
    }
}

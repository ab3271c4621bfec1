//! A job with its files read, and checked as a whole.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use relume::{Env, Format, Input};
use relume_plan::{BlockRange, Filter, Numeric, Plan, Sampler, Stage, TextureId, Work};

use crate::work::work_and_stages;
use crate::{Register, RegisterClass, Topology, syntax};

/// The most bytes of a job or env file.
const MAX_TEXT_BYTES: u64 = 16 << 20;
/// The most bytes of all the files of a job together.
const MAX_TOTAL_BYTES: u64 = 1 << 30;
/// The most buffers, textures and attributes together.
const MAX_RESOURCES: usize = 4096;

/// A job. The bytes of its buffers, textures and attributes are blocks of its plan.
#[derive(Clone, Debug)]
pub struct Job {
    /// The job file.
    pub path: PathBuf,
    /// The format of every stage.
    pub format: Format,
    /// The stages, in the order of the pipeline.
    pub stages: Vec<Source>,
    /// The topology, if the job is a draw.
    pub topology: Option<Topology>,
    /// The buffers, in the order of the file.
    pub buffers: Vec<Buffer>,
    /// The textures, in the order of the file.
    pub textures: Vec<Texture>,
    /// The vertex attributes, in the order of the file.
    pub attributes: Vec<Attribute>,
    /// Every file that was read for the job, its own included.
    pub files: Vec<PathBuf>,
    /// The work, the blocks and the textures, with nothing bound yet.
    pub(crate) plan: Plan,
}

/// A stage before it is compiled.
#[derive(Clone, Debug)]
pub struct Source {
    /// The stage.
    pub stage: Stage,
    /// The shader's file.
    pub path: PathBuf,
    /// Its format.
    pub format: Format,
    /// Its bytes.
    pub bytes: Vec<u8>,
    /// Its guest state. Exactly the console formats have one.
    pub env: Option<Env>,
}

/// Where the guest sees a resource. A key is present only if the job's format has it, and always if it needs it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// SPIR-V: the descriptor set, which counts as 0 if absent.
    pub set: Option<u32>,
    /// SPIR-V: the binding.
    pub binding: Option<u32>,
    /// Direct3D: the register.
    pub register: Option<Register>,
    /// Direct3D: the register space, which counts as 0 if absent.
    pub space: Option<u32>,
    /// Direct3D: the register of a texture's sampler, in the same space.
    pub sampler: Option<Register>,
    /// Direct3D: whether the buffer is the counter of the UAV at its register.
    pub counter: Option<bool>,
    /// Consoles: the guest address.
    pub address: Option<u64>,
    /// Maxwell: the constant bank that the buffer fills.
    pub bank: Option<u32>,
    /// Maxwell: the one stage whose bank it fills.
    pub stage: Option<Stage>,
    /// Maxwell: the handle of a texture.
    pub handle: Option<u32>,
}

/// A buffer, which a run writes out under its name.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Its name, which is safe as the name of a file.
    pub name: String,
    /// The whole of its block.
    pub range: BlockRange,
    /// The format of a typed buffer.
    pub format: Option<relume_plan::Format>,
    /// Where the guest sees it.
    pub place: Place,
}

/// A 2D RGBA8 texture.
#[derive(Clone, Debug)]
pub struct Texture {
    /// Its name.
    pub name: String,
    /// The whole of its block.
    pub range: BlockRange,
    /// The texture in the plan.
    pub id: TextureId,
    /// Its filter, repeating.
    pub sampler: Sampler,
    /// Where the guest sees it.
    pub place: Place,
}

/// Packed `f32` values for each vertex.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Its location, block and format, ready for `Plan::add_attribute`.
    pub input: relume_plan::Attribute,
    /// Its guest address, which GCN has.
    pub address: Option<u64>,
}

impl Source {
    /// The shader, with its env if it has one.
    pub fn input(&self) -> Input<'_> {
        match &self.env {
            Some(env) => env.input(&self.bytes),
            None => Input::new(&self.bytes).with_format(self.format),
        }
    }
}

impl Job {
    /// Reads a job file and the files that it names.
    pub fn load(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let load = || Self::from_syntax(path, &relume_target::parse_json(&text)?);
        load().with_context(|| path.display().to_string())
    }

    /// The width and height of the picture, if the job is a draw. Its layers lie one below the other.
    pub fn draw_size(&self) -> Option<(u32, u32)> {
        if let Work::Draw(draw) = &self.plan.work { Some((draw.width, draw.height * draw.layers)) } else { None }
    }

    fn from_syntax(path: &Path, written: &syntax::Job) -> Result<Self> {
        let count = written.buffers.len() + written.textures.len() + written.attributes.len();
        ensure!(count <= MAX_RESOURCES, "a job has at most {MAX_RESOURCES} buffers, textures and attributes");
        let (work, stages) = work_and_stages(written)?;
        let mut files =
            Files { folder: path.parent().unwrap_or(path), bytes_left: MAX_TOTAL_BYTES, read: vec![path.to_owned()] };
        let mut job = Job {
            path: path.to_owned(),
            format: written.format.into(),
            stages: Vec::new(),
            topology: written.draw.as_ref().map(|draw| draw.topology),
            buffers: Vec::new(),
            textures: Vec::new(),
            attributes: Vec::new(),
            files: Vec::new(),
            plan: Plan::new(work),
        };
        for (key, stage, source) in stages {
            job.add_stage(stage, source, &mut files).with_context(|| format!("stages.{key}"))?;
        }
        for (index, buffer) in written.buffers.iter().enumerate() {
            job.add_buffer(buffer, &mut files).with_context(|| format!("buffers[{index}]"))?;
        }
        for (index, texture) in written.textures.iter().enumerate() {
            job.add_texture(texture, &mut files).with_context(|| format!("textures[{index}]"))?;
        }
        for (index, attribute) in written.attributes.iter().enumerate() {
            job.add_attribute(attribute, &mut files).with_context(|| format!("attributes[{index}]"))?;
        }
        job.check_output_names()?;
        job.files = files.read;
        Ok(job)
    }

    fn add_stage(&mut self, stage: Stage, source: &syntax::Source, files: &mut Files) -> Result<()> {
        let format = self.format;
        let path = files.folder.join(&source.file);
        let bytes = files.read(&source.file)?;
        let env_path = match &source.env {
            Some(env) => Some(files.folder.join(env)),
            None if format.is_console() => Some(path.with_extension("env.json")),
            None => None,
        };
        files.read.extend(env_path.clone());
        let read_env = |path: PathBuf| Env::parse(format, &read_text(&path)?).context(path.display().to_string());
        let mut env = env_path.map(read_env).transpose()?;
        let may_have_copy = format == Format::Gcn && stage == Stage::Geometry;
        ensure!(may_have_copy || source.copy.is_none(), "only the geometry stage of a GCN job has a `copy`");
        if let (Some(copy), Some(Env::Gcn(env))) = (&source.copy, &mut env) {
            env.set_copy_code(files.read(copy)?);
        }
        self.stages.push(Source { stage, path, format, bytes, env });
        Ok(())
    }

    fn add_buffer(&mut self, buffer: &syntax::Buffer, files: &mut Files) -> Result<()> {
        let place = Place {
            set: buffer.set,
            binding: buffer.binding,
            register: buffer.register,
            space: buffer.space,
            counter: buffer.counter,
            address: buffer.address,
            bank: buffer.bank,
            stage: buffer.stage.map(Stage::from),
            ..Place::default()
        };
        place.check(self.format)?;
        let name = buffer.name.0.clone();
        let range = self.plan.add_block(&name, files.read(&buffer.file)?);
        check_address(place.address, range)?;
        self.buffers.push(Buffer { name, range, format: buffer.format.map(|format| format.0), place });
        Ok(())
    }

    fn add_texture(&mut self, texture: &syntax::Texture, files: &mut Files) -> Result<()> {
        let place = Place {
            set: texture.set,
            binding: texture.binding,
            register: texture.register,
            space: texture.space,
            sampler: texture.sampler,
            address: texture.address,
            handle: texture.handle,
            ..Place::default()
        };
        place.check(self.format)?;
        let name = texture.name.0.clone();
        let width = texture.width.0;
        let height = texture.height.0;
        let range = self.plan.add_block(&name, files.read(&texture.file)?);
        check_address(place.address, range)?;
        let mut image = relume_plan::Texture::new_2d(range, relume_plan::Format::RGBA8_UNORM, width, height);
        image.levels = texture.levels.map_or(1, |levels| levels.0);
        let most = width.max(height).ilog2() + 1;
        ensure!(image.levels <= most, "{width} x {height} texels have at most {most} levels");
        let needed = image.range().size;
        let found = range.size;
        ensure!(needed == found, "{width} x {height} RGBA8 texels take {needed} bytes, but the file has {found}");
        let id = self.plan.add_texture(image);
        let sampler = Sampler { mip_filter: texture.mip_filter.into(), ..Sampler::new(texture.filter.into()) };
        self.textures.push(Texture { name, range, id, sampler, place });
        Ok(())
    }

    fn add_attribute(&mut self, attribute: &syntax::Attribute, files: &mut Files) -> Result<()> {
        ensure!(self.draw_size().is_some(), "only a draw has attributes");
        let location = attribute.location;
        let address = attribute.address;
        ensure!(address.is_some() == (self.format == Format::Gcn), "an attribute has an `address` in GCN jobs alone");
        let range = self.plan.add_block(format!("attribute {location}"), files.read(&attribute.file)?);
        check_address(address, range)?;
        let format = relume_plan::Format::words(attribute.components.0, Numeric::Float);
        let format = format.context("an attribute has 1 to 4 components")?;
        self.attributes.push(Attribute { input: relume_plan::Attribute::packed(location, range, format), address });
        Ok(())
    }

    /// Some file systems do not tell upper case from lower.
    fn check_output_names(&self) -> Result<()> {
        let mut names = HashSet::new();
        if self.draw_size().is_some() {
            names.insert("color".to_owned());
        }
        for (index, buffer) in self.buffers.iter().enumerate() {
            let is_new = names.insert(buffer.name.to_lowercase());
            ensure!(is_new, "buffers[{index}]: another output has the name {:?}", buffer.name);
        }
        Ok(())
    }
}

impl Place {
    fn check(&self, format: Format) -> Result<()> {
        let keys = [
            ("set", self.set.is_some()),
            ("binding", self.binding.is_some()),
            ("register", self.register.is_some()),
            ("space", self.space.is_some()),
            ("sampler", self.sampler.is_some()),
            ("counter", self.counter.is_some()),
            ("address", self.address.is_some()),
            ("bank", self.bank.is_some()),
            ("stage", self.stage.is_some()),
            ("handle", self.handle.is_some()),
        ];
        let present: Vec<_> = keys.into_iter().filter(|&(_, is_present)| is_present).map(|(key, _)| key).collect();
        let (one_of, optional): (&[&str], &[&str]) = match format {
            Format::Spirv => (&["binding"], &["set"]),
            Format::Gcn => (&["address"], &[]),
            Format::Maxwell => (&["address", "bank", "handle"], &["stage"]),
            _ => (&["register"], &["space", "sampler", "counter"]),
        };
        let format = format!("{format:?}").to_lowercase();
        if let Some(key) = present.iter().find(|key| !one_of.contains(key) && !optional.contains(key)) {
            bail!("the key `{key}` has no meaning in a {format} job");
        }
        ensure!(present.iter().any(|key| one_of.contains(key)), "a {format} job needs `{}`", one_of.join("` or `"));
        ensure!(self.sampler.is_none_or(|it| it.class == RegisterClass::S), "`sampler` needs a register such as s0");
        ensure!(self.register.is_none_or(|it| it.class != RegisterClass::S), "`register` cannot be a sampler's");
        Ok(())
    }
}

fn check_address(address: Option<u64>, range: BlockRange) -> Result<()> {
    ensure!(address.unwrap_or(0).checked_add(range.size).is_some(), "the file ends beyond the last guest address");
    Ok(())
}

/// The files beside a job, read within one budget.
struct Files<'a> {
    folder: &'a Path,
    bytes_left: u64,
    read: Vec<PathBuf>,
}

impl Files<'_> {
    fn read(&mut self, name: &Path) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        let too_large = || format!("{}: the job's files exceed {MAX_TOTAL_BYTES} bytes", path.display());
        let bytes = read_at_most(&path, self.bytes_left)?.with_context(too_large)?;
        self.bytes_left -= bytes.len() as u64;
        self.read.push(path);
        Ok(bytes)
    }
}

/// Gives `None` for a longer file.
fn read_at_most(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let read = || -> std::io::Result<_> {
        let file = File::open(path)?;
        if file.metadata()?.len() > limit {
            return Ok(None);
        }
        // A pipe or a device has no length to ask for.
        let mut bytes = Vec::new();
        file.take(limit + 1).read_to_end(&mut bytes)?;
        Ok(if bytes.len() as u64 <= limit { Some(bytes) } else { None })
    };
    read().with_context(|| path.display().to_string())
}

fn read_text(path: &Path) -> Result<String> {
    let too_large = || format!("{}: the file is larger than {MAX_TEXT_BYTES} bytes", path.display());
    let bytes = read_at_most(path, MAX_TEXT_BYTES)?.with_context(too_large)?;
    String::from_utf8(bytes).with_context(|| format!("{}: the file is not UTF-8", path.display()))
}

impl From<syntax::Format> for Format {
    fn from(format: syntax::Format) -> Self {
        match format {
            syntax::Format::Spirv => Format::Spirv,
            syntax::Format::Dxil => Format::Dxil,
            syntax::Format::Dxbc => Format::Dxbc,
            syntax::Format::Gcn => Format::Gcn,
            syntax::Format::Maxwell => Format::Maxwell,
        }
    }
}

impl From<syntax::Stage> for Stage {
    fn from(stage: syntax::Stage) -> Self {
        match stage {
            syntax::Stage::Compute => Stage::Compute,
            syntax::Stage::Vertex => Stage::Vertex,
            syntax::Stage::TessControl => Stage::TessControl,
            syntax::Stage::TessEval => Stage::TessEval,
            syntax::Stage::Geometry => Stage::Geometry,
            syntax::Stage::Fragment => Stage::Fragment,
        }
    }
}

impl From<syntax::Filter> for Filter {
    fn from(filter: syntax::Filter) -> Self {
        match filter {
            syntax::Filter::Nearest => Filter::Nearest,
            syntax::Filter::Linear => Filter::Linear,
        }
    }
}

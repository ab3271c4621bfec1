//! Shaders on disk: one file with its env, or all under a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use relume::{Env, Format, Input, gcn};
use walkdir::{DirEntry, WalkDir};

use crate::files;

const EXTENSIONS: [&str; 6] = ["spv", "dxil", "dxbc", "cso", "dksh", "cubin"];

/// Where the env of a console shader is, unless a flag names it.
pub fn env_beside(shader: &Path) -> PathBuf {
    shader.with_extension("env.json")
}

/// The values of `--from`.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum From {
    Spirv,
    Dxil,
    Dxbc,
    Gcn,
    Maxwell,
}

impl From {
    pub fn format(self) -> Format {
        match self {
            From::Spirv => Format::Spirv,
            From::Dxil => Format::Dxil,
            From::Dxbc => Format::Dxbc,
            From::Gcn => Format::Gcn,
            From::Maxwell => Format::Maxwell,
        }
    }
}

/// The bytes as a shader, of the format that `--from` names if it is given.
pub fn input(bytes: &[u8], from: Option<From>) -> Input<'_> {
    match from {
        Some(from) => Input::new(bytes).with_format(from.format()),
        None => Input::new(bytes),
    }
}

/// The flags that say how to read a shader.
#[derive(clap::Args, Default)]
pub struct Source {
    /// The format of the input. Only raw console code needs this
    #[arg(long, value_name = "FORMAT")]
    from: Option<From>,
    /// The guest state of a console shader [default: NAME.env.json beside it]
    #[arg(long, value_name = "FILE")]
    env: Option<PathBuf>,
    /// The copy shader of a GCN geometry shader [default: NAME.copy.bin beside it, or copy.bin beside geometry.bin]
    #[arg(long, value_name = "FILE")]
    copy: Option<PathBuf>,
    /// Compile not a GCN vertex shader, but one of the two shaders that draw its rect or quad list
    #[arg(long, value_name = "SHADER")]
    companion: Option<Companion>,
}

/// The values of `--companion`.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Companion {
    TessControl,
    TessEval,
}

/// A shader that was read, with its env if it is a console's.
pub struct Shader {
    bytes: Vec<u8>,
    format: Format,
    env: Option<Env>,
}

impl Shader {
    pub fn format(&self) -> Format {
        self.format
    }
    pub fn input(&self) -> Input<'_> {
        self.env.as_ref().map_or(Input::new(&self.bytes).with_format(self.format), |env| env.input(&self.bytes))
    }
}

impl Source {
    /// Like [`load`](Self::load) for the only input of a command, to which `--env` has to apply.
    pub fn load_single(&self, path: &Path) -> Result<Shader> {
        let shader = self.load(path)?;
        if self.env.is_some() && !shader.format.is_console() {
            crate::wrong_command_line(format!("--env does not apply to {:?} input", shader.format));
        }
        let stage = if let Some(Env::Gcn(env)) = &shader.env { Some(env.state().stage) } else { None };
        if self.copy.is_some() && stage != Some(gcn::Stage::Geometry) {
            crate::wrong_command_line("--copy applies only to a GCN geometry shader");
        }
        if self.companion.is_some() && stage != Some(gcn::Stage::Vertex) {
            crate::wrong_command_line("--companion applies only to a GCN vertex shader");
        }
        Ok(shader)
    }

    /// Where the env of a shader is, if it needs one.
    pub fn env_of(&self, shader: &Path) -> PathBuf {
        self.env.clone().unwrap_or_else(|| env_beside(shader))
    }

    /// Where the copy shader of a GCN geometry shader is.
    pub fn copy_of(&self, shader: &Path) -> PathBuf {
        let named = shader.with_extension("copy.bin");
        let is_of_job = shader.file_name().is_some_and(|name| name == "geometry.bin") && !named.exists();
        self.copy.clone().unwrap_or(if is_of_job { shader.with_file_name("copy.bin") } else { named })
    }

    /// Adds what a GCN shader has besides its env file.
    fn complete(&self, path: &Path, env: &mut gcn::Env) -> Result<()> {
        match env.state().stage {
            gcn::Stage::Geometry => {
                let missing = || format!("{}: a geometry shader needs its copy shader", path.display());
                env.set_copy_code(files::read(&self.copy_of(path)).with_context(missing)?);
            }
            gcn::Stage::Vertex if let Some(companion) = self.companion => {
                env.state_mut().companion = Some(match companion {
                    Companion::TessControl => gcn::Companion::TessControl,
                    Companion::TessEval => gcn::Companion::TessEval,
                });
            }
            _ => {}
        }
        Ok(())
    }

    pub fn load(&self, path: &Path) -> Result<Shader> {
        self.interpret(path, files::read(path)?)
    }

    /// Like [`load`](Self::load) for a file in a folder, which may turn out not to be a shader.
    pub fn load_found(&self, found: &Found) -> Result<Option<Shader>> {
        let bytes = files::read(&found.path)?;
        if !found.is_named_as_shader && Format::detect(&bytes).is_none() {
            return Ok(None);
        }
        self.interpret(&found.path, bytes).map(Some)
    }

    fn interpret(&self, path: &Path, bytes: Vec<u8>) -> Result<Shader> {
        let format = input(&bytes, self.from).format().with_context(|| path.display().to_string())?;
        if !format.is_console() {
            return Ok(Shader { bytes, format, env: None });
        }
        let env_path = self.env_of(path);
        let text = files::read_text(&env_path)
            .with_context(|| format!("{}: a console shader needs its env file", path.display()))?;
        let mut env = Env::parse(format, &text).with_context(|| env_path.display().to_string())?;
        if let Env::Gcn(env) = &mut env {
            self.complete(path, env)?;
        }
        Ok(Shader { bytes, format, env: Some(env) })
    }
}

/// A file under a folder that may be a shader.
pub struct Found {
    pub path: PathBuf,
    /// Whether its extension or an env file beside it says that it is one. Otherwise its first bytes decide.
    pub is_named_as_shader: bool,
    pub is_link: bool,
}

impl Found {
    /// The format that its bytes tell.
    pub fn detect(&self) -> Option<Format> {
        Format::detect(&files::read(&self.path).ok()?)
    }

    /// A file that cannot be read may be one, and gets its error later.
    pub fn may_be_shader(&self) -> bool {
        self.is_named_as_shader || files::read(&self.path).map_or(true, |bytes| Format::detect(&bytes).is_some())
    }
}

/// The files under a folder in the order of their names, and the errors on the way. `skipped` is not entered.
pub fn find(folder: &Path, skipped: Option<&Path>) -> Vec<Result<Found>> {
    let skipped = skipped.and_then(|skipped| skipped.canonicalize().ok());
    let is_skipped = |entry: &DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && skipped.is_some()
            && entry.path().canonicalize().ok() == skipped
    };
    let mut entries = Vec::new();
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| !is_skipped(entry)) {
        match entry {
            Ok(entry) if !entry.file_type().is_file() => {}
            Ok(entry) if entry.file_name().as_encoded_bytes().ends_with(files::PARTIAL_SUFFIX.as_bytes()) => {}
            Ok(entry) => entries.push(entry),
            Err(error) => found.push(Err(anyhow::anyhow!("{error}"))),
        }
    }
    entries.sort_unstable_by(|one, other| one.path().as_os_str().cmp(other.path().as_os_str()));
    let is_env = |entry: &mut DirEntry| entry.path().as_os_str().as_encoded_bytes().ends_with(b".env.json");
    let envs: HashSet<PathBuf> = entries.extract_if(.., is_env).map(DirEntry::into_path).collect();
    for entry in entries {
        let is_link = entry.path_is_symlink();
        let path = entry.into_path();
        let has_extension =
            path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)));
        let is_named_as_shader = has_extension || (!envs.is_empty() && envs.contains(&env_beside(&path)));
        found.push(Ok(Found { path, is_named_as_shader, is_link }));
    }
    found
}

//! Options from a list of spirv-opt's flags, which is how compilers configure it.

use std::collections::BTreeSet;

use relume_ir::{Error, ErrorKind, Result};
use relume_opt::{Level, Transform};

use super::Options;
use super::flag_table::{self, Meaning};

fn wrong(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Options, cause)
}

/// The options while the flags are read. Whether bindings go is known only at the end.
struct Reader {
    options: Options,
    prunes: bool,
    preserves: bool,
}

impl Options {
    /// Sets what a list of spirv-opt's flags asks for. As there, nothing is optimized unless a pass is named.
    ///
    /// ```
    /// let options = relume::Options::new().with_spirv_opt_flags(["--legalize-hlsl", "-O", "--switch-descriptorset=0:2"])?;
    /// # Ok::<(), relume::Error>(())
    /// ```
    ///
    /// # Errors
    /// A flag is unknown, or its value is wrong.
    pub fn with_spirv_opt_flags<S: AsRef<str>>(self, flags: impl IntoIterator<Item = S>) -> Result<Self> {
        let mut reader = Reader { options: self.with_level(Level::None), prunes: false, preserves: false };
        let mut flags = flags.into_iter();
        while let Some(flag) = flags.next() {
            let (name, attached) = match flag.as_ref().split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (flag.as_ref(), None),
            };
            let meaning = flag_table::look_up(name).ok_or_else(|| wrong(format!("{name:?} is not a flag")))?;
            let next = if meaning.needs_value() && attached.is_none() { flags.next() } else { None };
            let value = attached.or(next.as_ref().map(AsRef::as_ref));
            check_value(name, &meaning, value)?;
            reader.apply(meaning, value.unwrap_or_default()).map_err(|error| error.about(name))?;
        }
        reader.options.removes_unused_bindings |= reader.prunes && !reader.preserves;
        Ok(reader.options)
    }

    /// Whether one of spirv-opt's flags takes the next argument as its value.
    #[doc(hidden)]
    pub fn spirv_opt_flag_takes_next(flag: &str) -> bool {
        flag_table::look_up(flag).is_some_and(|meaning| meaning.needs_value())
    }
}

fn check_value(name: &str, meaning: &Meaning, value: Option<&str>) -> Result<()> {
    let is_number = |text: &str| {
        text.parse::<f64>().is_ok()
            || text.strip_prefix("0x").is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok())
    };
    match value {
        None | Some("") if meaning.needs_value() => Err(wrong(format!("{name} needs a value"))),
        Some(value) if meaning.takes_number() && !is_number(value) => {
            Err(wrong(format!("{name} takes a number, not {value:?}")))
        }
        Some(_) if !meaning.needs_value() && !meaning.takes_number() => Err(wrong(format!("{name} takes no value"))),
        _ => Ok(()),
    }
}

impl Reader {
    fn apply(&mut self, meaning: Meaning, value: &str) -> Result<()> {
        let options = &mut self.options;
        if matches!(
            meaning,
            Meaning::Optimize { .. } | Meaning::OptimizeAndPrune | Meaning::InlineAll | Meaning::Legalize
        ) {
            options.level = Level::Full;
        }
        match meaning {
            Meaning::Optimize { .. } | Meaning::Nothing { .. } => {}
            Meaning::OptimizeAndPrune => self.prunes = true,
            Meaning::InlineAll => options.inlines_all = true,
            Meaning::Legalize => {
                options.legalizes = true;
                self.prunes = true;
            }
            Meaning::PreserveBindings => self.preserves = true,
            Meaning::StripDebug => options.strips_debug = true,
            Meaning::StripNonSemantic => {
                options.strips_non_semantic = true;
                options.strips_reflect = true;
            }
            Meaning::StripReflect => options.strips_reflect = true,
            Meaning::TrimCapabilities => options.trims_capabilities = true,
            Meaning::FreezeConstants => options.specialization.freezes_all = true,
            Meaning::CanonicalizeIds => options.has_canonical_ids = true,
            Meaning::SetDefaults => self.set_defaults(value)?,
            Meaning::TargetEnvironment => {
                let unknown =
                    || wrong(format!("{value:?} is not an environment for shaders, such as vulkan1.3 or spv1.5"));
                options.newest_version = Some(flag_table::newest_minor_version(value).ok_or_else(unknown)?);
            }
            Meaning::Plain(transform) => self.add(transform),
            Meaning::WithValue(read) => {
                self.add(read(value).map_err(|form| wrong(format!("{value:?} is not {form}")))?)
            }
        }
        Ok(())
    }

    fn add(&mut self, transform: Transform) {
        if transform.needs_inlining() {
            self.options.inlines_all = true;
            self.options.level = Level::Full;
        }
        self.options.transforms.push(transform);
    }

    fn set_defaults(&mut self, pairs: &str) -> Result<()> {
        let specialization = &mut self.options.specialization;
        let mut ids = BTreeSet::new();
        for pair in pairs.split_whitespace() {
            let parts = pair.split_once(':').and_then(|(id, value)| Some((id.parse::<u32>().ok()?, value)));
            let (id, value) = parts.ok_or_else(|| wrong(format!("{pair:?} is not ID:VALUE")))?;
            let is_new = ids.insert(id);
            if !is_new {
                return Err(wrong(format!("the id {id} has two values")));
            }
            let value = value.parse()?;
            // Flags act in their order, and a frozen constant has no default any more.
            if !specialization.freezes_all {
                specialization.defaults.insert(id, value);
            }
        }
        Ok(())
    }
}

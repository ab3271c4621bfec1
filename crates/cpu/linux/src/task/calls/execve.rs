//! Starts another program. An Arm one runs under a new JIT, and any other is the host's to run.

use std::ffi::{CString, OsStr, c_int};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use super::{Arguments, Task};
use crate::host::{self, Errno, Outcome, address_of};
use crate::image::is_guest_program;
use crate::prefix::as_path;
use crate::task::lock;

/// The most arguments, or variables, of `execve`.
const MAX_STRINGS: u64 = 1 << 18;
/// How much of a script's first line Linux reads.
const SCRIPT_LINE_BYTES: u64 = 256;

/// What the host's `execve` is given.
#[derive(Default)]
pub struct Command {
    path: CString,
    arguments: Vec<CString>,
    environment: Vec<CString>,
    /// The addresses of the arguments, a null, those of the environment, and a null.
    lists: Vec<u64>,
}

impl Command {
    /// It returns only if it fails.
    fn run(&mut self) -> Outcome {
        for strings in [&self.arguments, &self.environment] {
            self.lists.extend(strings.iter().map(|string| string.as_ptr() as u64));
            self.lists.push(0);
        }
        let (arguments, environment) = self.lists.split_at_mut(self.arguments.len() + 1);
        // SAFETY: these are a string and two lists of strings that end in a null.
        unsafe {
            host::call(libc::SYS_execve, &[self.path.as_ptr() as u64, address_of(arguments), address_of(environment)])
        }
    }
}

fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).unwrap_or_default()
}

/// The program and the optional argument that follow the `#!` of a script.
fn interpreter_of(script: &CString) -> Option<Vec<CString>> {
    if !as_path(script).is_file() {
        return None;
    }
    let mut head = Vec::new();
    File::open(as_path(script)).ok()?.take(SCRIPT_LINE_BYTES).read_to_end(&mut head).ok()?;
    let line = head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?.trim_ascii();
    line.splitn(2, u8::is_ascii_whitespace).map(|word| CString::new(word.trim_ascii()).ok()).collect()
}

fn require_executable(path: &CString) -> Outcome {
    // SAFETY: the path is a string.
    unsafe { host::call(libc::SYS_access, &[path.as_ptr() as u64, libc::X_OK as u64]) }
}

impl Task {
    fn read_strings(&self, list: u64) -> Outcome<Vec<CString>> {
        let mut strings = Vec::new();
        if list == 0 {
            return Ok(strings);
        }
        for index in 0..MAX_STRINGS {
            match self.read_word(list, index)? {
                0 => return Ok(strings),
                address => strings.push(self.read_string(address)?),
            }
        }
        Err(Errno(libc::E2BIG))
    }

    pub(super) fn execve(&mut self, [path, arguments, environment, ..]: Arguments) -> Outcome {
        let path = self.read_string(path)?;
        self.start_program(path, arguments, environment)
    }

    pub(super) fn execveat(&mut self, [folder, path, arguments, environment, flags, _]: Arguments) -> Outcome {
        let mut path = self.read_string(path)?;
        if path.is_empty() && flags as c_int & libc::AT_EMPTY_PATH == 0 {
            return Err(Errno(libc::ENOENT));
        }
        if folder as c_int != libc::AT_FDCWD && !as_path(&path).is_absolute() {
            let folder =
                std::fs::read_link(format!("/proc/self/fd/{}", folder as c_int)).map_err(|_| Errno(libc::EBADF))?;
            path = c_string(if path.is_empty() { folder } else { folder.join(as_path(&path)) });
        }
        self.start_program(path, arguments, environment)
    }

    fn start_program(&mut self, path: CString, arguments: u64, environment: u64) -> Outcome {
        self.command = Command {
            path: self.resolve(path),
            arguments: self.read_strings(arguments)?,
            environment: self.read_strings(environment)?,
            lists: Vec::new(),
        };
        self.call_guest_interpreter()?;
        if is_guest_program(as_path(&self.command.path)) {
            require_executable(&self.command.path)?;
            self.call_new_jit();
            self.save_cache();
            return self.command.run();
        }
        let limits = *lock(&self.limits);
        // A hard limit cannot be taken back, so the commonest failure is ruled out first.
        require_executable(&self.command.path)?;
        limits.impose();
        let failure = self.command.run();
        limits.lift();
        failure
    }

    /// If the command is a script whose interpreter is the guest's, does what Linux would.
    fn call_guest_interpreter(&mut self) -> Outcome<()> {
        let Some(mut words) = interpreter_of(&self.command.path) else { return Ok(()) };
        let interpreter = self.resolve(words[0].clone());
        if is_guest_program(as_path(&interpreter)) {
            require_executable(&self.command.path)?;
            let command = &mut self.command;
            words.push(std::mem::replace(&mut command.path, interpreter));
            command.arguments.splice(..command.arguments.len().min(1), words);
        }
        Ok(())
    }

    /// Makes the command that of a JIT which runs its program.
    fn call_new_jit(&mut self) {
        let mut words: Vec<CString> = self.process.relaunch.iter().map(c_string).collect();
        words.extend([c"--prefix".into(), self.process.prefix.folder().map(c_string).unwrap_or_default()]);
        for limit in lock(&self.limits).all() {
            words.extend([c"--limit".into(), c_string(limit.to_string())]);
        }
        let command = &mut self.command;
        let program = std::mem::replace(&mut command.path, words[0].clone());
        let name = command.arguments.first().cloned().unwrap_or_default();
        words.extend([c"--argv0".into(), name, c"--".into(), program]);
        command.arguments.splice(..command.arguments.len().min(1), words);
    }
}

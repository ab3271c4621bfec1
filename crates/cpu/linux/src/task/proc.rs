//! The files of `/proc` that would tell of the JIT or of the host, as they should be for the guest.

use std::ffi::CString;
use std::io::Write;
use std::ops::Range;

use relume_arm::Protection;

use super::{Task, lock};
use crate::host::Outcome;
use crate::memory::Memory;

/// The number of `startstack` among the fields of `stat` that follow the name.
const STACK_FIELD: usize = 25;

/// The name of a file in the process's own folder.
fn own_file(path: &CString) -> Option<&str> {
    let (folder, name) = path.to_str().ok()?.strip_prefix("/proc/")?.split_once('/')?;
    let is_own = matches!(folder, "self" | "thread-self") || folder.parse() == Ok(std::process::id());
    if is_own { Some(name) } else { None }
}

/// A line of the host's `maps`.
struct HostMapping<'a> {
    range: Range<u64>,
    /// `p` or `s`.
    sharing: &'a str,
    offset: u64,
    /// The device, the inode and the path, where there is a file.
    file: Option<&'a str>,
}

impl<'a> HostMapping<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let [range, rights, offset, file] = line.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
        let (start, end) = range.split_once('-')?;
        let [start, end, offset] = [start, end, offset].map(|digits| u64::from_str_radix(digits, 16).ok());
        let file = if file.starts_with("00:00 0") { None } else { Some(file) };
        Some(Self { range: start?..end?, sharing: rights.get(3..)?, offset: offset?, file })
    }
}

/// Joins the steps by which the stack or the heap has grown, which the host keeps apart. The guest's memory is at `base`.
fn join_steps(mappings: &mut Vec<HostMapping>, memory: &Memory, base: u64) {
    mappings.dedup_by(|upper, lower| {
        let seam = upper.range.start.wrapping_sub(base);
        let is_within = [&memory.stack, &memory.heap].iter().any(|area| area.start < seam && seam < area.end);
        let joins = is_within && upper.file.is_none() && lower.file.is_none();
        if joins {
            lower.range.end = upper.range.end;
        }
        joins
    });
}

fn letters_of(protection: Protection) -> String {
    let rights = [(Protection::READ, 'r'), (Protection::WRITE, 'w'), (Protection::EXECUTE, 'x')];
    rights.into_iter().map(|(right, letter)| if protection.contains(right) { letter } else { '-' }).collect()
}

fn processors(is_aarch32: bool) -> Vec<u8> {
    let features = if is_aarch32 {
        "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae"
    } else {
        "fp asimd"
    };
    let count = std::thread::available_parallelism().map_or(1, usize::from);
    let describe = |number| {
        format!(
            "processor\t: {number}\nBogoMIPS\t: 38.40\nFeatures\t: {features} aes pmull sha1 sha2 crc32\n\
             CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x1\nCPU part\t: 0xd07\nCPU revision\t: 1\n\n"
        )
    };
    (0..count).map(describe).collect::<String>().into()
}

impl Task {
    pub(super) fn is_link_to_program(path: &CString) -> bool {
        own_file(path) == Some("exe")
    }

    /// The contents of a file, if it is one of these.
    pub(super) fn proc_file(&self, path: &CString) -> Outcome<Option<Vec<u8>>> {
        let start = &self.process.start;
        Ok(Some(match own_file(path) {
            Some("maps") => self.maps()?,
            Some("stat") => self.status_line()?,
            Some("auxv") => start.auxiliary.clone(),
            Some("cmdline") => {
                let mut strings = vec![0; (start.arguments.end - start.arguments.start) as usize];
                self.machine().read(start.arguments.start, &mut strings)?;
                strings
            }
            _ if path.as_c_str() == c"/proc/cpuinfo" => processors(self.machine().is_aarch32()),
            _ => return Ok(None),
        }))
    }

    /// The host's line, with the guest's stack.
    fn status_line(&self) -> Outcome<Vec<u8>> {
        let line = std::fs::read("/proc/self/stat")?;
        let name_end = line.iter().rposition(|&byte| byte == b')').map_or(0, |index| index + 2);
        let stack = self.process.start.stack_pointer.to_string();
        let mut fields: Vec<&[u8]> = line[name_end..].split(|&byte| byte == b' ').collect();
        if let Some(field) = fields.get_mut(STACK_FIELD) {
            *field = stack.as_bytes();
        }
        Ok([&line[..name_end], &fields.join(&b' ')].concat())
    }

    /// The host's kernel knows the files, and the machine knows what is mapped and with which rights.
    fn maps(&self) -> Outcome<Vec<u8>> {
        let memory = lock(&self.process.memory);
        let machine = self.machine();
        let base = machine.host_address(0, 0).map_or(0, |base| base.as_ptr() as u64);
        let host_maps = std::fs::read("/proc/self/maps")?;
        let host_maps = String::from_utf8_lossy(&host_maps);
        let mut mappings: Vec<HostMapping> = host_maps.lines().filter_map(HostMapping::parse).collect();
        join_steps(&mut mappings, &memory, base);

        let mut text = Vec::new();
        for host in mappings {
            let first = host.range.start.saturating_sub(base);
            let last = host.range.end.saturating_sub(base).min(memory.end());
            for (range, protection) in machine.engine().space().mappings_in(first..last) {
                let rights = letters_of(protection);
                write!(text, "{:08x}-{:08x} {rights}{} ", range.start, range.end, host.sharing)?;
                match host.file {
                    Some(file) => writeln!(text, "{:08x} {file}", host.offset + range.start - first),
                    None if memory.stack.contains(&range.start) => writeln!(text, "00000000 00:00 0 {:>32}", "[stack]"),
                    None if memory.heap.contains(&range.start) => writeln!(text, "00000000 00:00 0 {:>31}", "[heap]"),
                    None => writeln!(text, "00000000 00:00 0"),
                }?;
            }
        }
        Ok(text)
    }
}

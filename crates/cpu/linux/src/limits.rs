//! The limits on memory. They bind the guest alone, so they are kept here and not by the host's kernel.

use std::fmt;
use std::str::FromStr;

use crate::host::{self, Errno, Outcome};

const RESOURCES: [u32; 3] = [libc::RLIMIT_AS, libc::RLIMIT_DATA, libc::RLIMIT_STACK];

/// The soft and the hard limit of a resource. Its text is `RESOURCE:SOFT:HARD`, in Linux's numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    resource: u32,
    soft: u64,
    hard: u64,
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.resource, self.soft, self.hard)
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Result<Vec<u64>, _> = text.split(':').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[resource, soft, hard]) if RESOURCES.map(u64::from).contains(&resource) => {
                Ok(Self { resource: resource as u32, soft, hard })
            }
            _ => Err("a limit is RESOURCE:SOFT:HARD, for the address space, the data or the stack"),
        }
    }
}

/// In the order of [`RESOURCES`].
#[derive(Clone, Copy)]
pub struct Limits([Limit; 3]);

impl Limits {
    /// Takes the given limits and otherwise this process's, and lifts those that would bind the JIT as far as it may.
    pub fn take_over(given: &[Limit]) -> Self {
        Self(RESOURCES.map(|resource| {
            let [soft, hard] = host::exchange_limit(resource, None).unwrap_or([libc::RLIM_INFINITY; 2]);
            if resource != libc::RLIMIT_STACK && soft < hard {
                _ = host::exchange_limit(resource, Some([hard; 2]));
            }
            given.iter().copied().rfind(|limit| limit.resource == resource).unwrap_or(Limit { resource, soft, hard })
        }))
    }

    pub fn all(&self) -> [Limit; 3] {
        self.0
    }

    pub fn address_space(&self) -> u64 {
        self.0[0].soft
    }

    pub fn data(&self) -> u64 {
        self.0[1].soft
    }

    pub fn stack(&self) -> u64 {
        self.0[2].soft
    }

    /// Like `prlimit`. Gives nothing for a resource that the host's kernel is to limit.
    pub fn exchange(&mut self, resource: u32, new: Option<[u64; 2]>) -> Option<Outcome<[u64; 2]>> {
        let limit = self.0.iter_mut().find(|limit| limit.resource == resource)?;
        let old = [limit.soft, limit.hard];
        match new {
            Some([soft, hard]) if soft > hard => return Some(Err(Errno(libc::EINVAL))),
            Some([_, hard]) if hard > limit.hard && !host::is_superuser() => return Some(Err(Errno(libc::EPERM))),
            Some([soft, hard]) => *limit = Limit { resource, soft, hard },
            None => {}
        }
        Some(Ok(old))
    }

    /// Makes them this process's own, just before it becomes a program of the host's.
    pub fn impose(&self) {
        for Limit { resource, soft, hard } in self.0 {
            _ = host::exchange_limit(resource, Some([soft, hard]));
        }
    }

    /// Takes back what it may of that, if the program could not be started.
    pub fn lift(&self) {
        for Limit { resource, hard, .. } in self.0 {
            if host::exchange_limit(resource, Some([libc::RLIM_INFINITY; 2])).is_err() {
                _ = host::exchange_limit(resource, Some([hard; 2]));
            }
        }
    }
}

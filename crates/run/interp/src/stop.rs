//! Why a run ended early.

use std::fmt;

use relume_ir::{Error, ErrorKind, Module, Op, Place, Source, Value};

pub(crate) type Result<T, E = Stop> = std::result::Result<T, E>;

/// The kinds of [`Stop`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    /// On these inputs the program does what SPIR-V leaves undefined.
    Undefined,
    /// The step limit was reached.
    Endless,
    /// The program or its resources are beyond the interpreter, whatever the inputs.
    Unsupported,
}

/// A run that did not reach its end. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: StopKind,
    cause: String,
    place: Place,
}

impl Stop {
    /// What kind of stop this is.
    pub fn kind(&self) -> StopKind {
        self.0.kind
    }

    #[cold]
    pub(crate) fn new(kind: StopKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, cause: cause.into(), place: Place::Whole }))
    }

    pub(crate) fn undefined(cause: impl Into<String>) -> Self {
        Self::new(StopKind::Undefined, cause)
    }

    pub(crate) fn unsupported(cause: impl Into<String>) -> Self {
        Self::new(StopKind::Unsupported, cause)
    }

    pub(crate) fn lacks(op: Op) -> Self {
        Self::unsupported(format!("the interpreter does not run {op}"))
    }

    /// An undefined value has reached something that needs a defined one.
    pub(crate) fn reaches(module: &Module, culprit: Value, what: impl fmt::Display) -> Self {
        Self::undefined(format!("an undefined value from {} reaches {what}", describe(module, culprit)))
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        if self.0.place == Place::Whole {
            self.0.place = place;
        }
        self
    }

    pub(crate) fn within(mut self, invocation: impl fmt::Display) -> Self {
        self.0.cause = format!("{} in {invocation}", self.0.cause);
        self
    }
}

/// Names a value by its operation, its name and its place, as far as they are known.
fn describe(module: &Module, value: Value) -> String {
    let what = match (module.values.op(value), module.name_of(value).escape_debug().to_string()) {
        (Op::Variable, name) if name.is_empty() => "an uninitialized variable".to_owned(),
        (Op::Variable, name) => format!("the uninitialized variable `{name}`"),
        (op, name) if name.is_empty() => op.to_string(),
        (op, name) => format!("{op} `{name}`"),
    };
    match module.source(module.values[value].location) {
        Source::Unknown => what,
        Source::Line { line, .. } => format!("{what} on line {line}"),
        Source::Address(address) => format!("{what} at address {address:#x}"),
        Source::Offset(offset) => format!("{what} at offset {offset:#x}"),
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.0.place, self.0.cause)
    }
}

impl std::error::Error for Stop {}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::unsupported(error.cause()).at(error.place())
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        let kind = match stop.kind() {
            StopKind::Undefined => ErrorKind::Malformed,
            StopKind::Endless => ErrorKind::Limit,
            StopKind::Unsupported => ErrorKind::Unsupported,
        };
        Error::new(kind, stop.0.cause).at(stop.0.place)
    }
}

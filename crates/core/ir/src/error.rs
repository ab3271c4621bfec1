//! The one error type of the compiler: a kind, a place and a cause.

use std::fmt;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an input was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks the rules of its format.
    Malformed,
    /// The input is well formed, but uses something that relume or the target cannot express.
    Unsupported,
    /// The input exceeds a stated limit on size or nesting.
    Limit,
    /// The guest state that the shader depends on is missing or unusable.
    Guest,
    /// The options do not fit the input.
    Options,
    /// A fault in relume itself.
    Internal,
}

/// Where in the input an error lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The input as a whole.
    Whole,
    /// A byte offset from the start of the input.
    Offset(u64),
    /// The address of a guest instruction.
    Address(u64),
    /// A line of a text input, counted from 1.
    Line(u32),
}

/// An input that could not be translated. It displays as one line: the place, then the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", .0.place, .0.cause)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    place: Place,
    cause: String,
}

impl Error {
    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the input it lies.
    pub fn place(&self) -> Place {
        self.0.place
    }

    /// The cause in words, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

/// Constructors, for the crates of relume only.
#[doc(hidden)]
impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        let mut cause: String = cause.into();
        // Causes quote names from the input, which must not break the line or drive a terminal.
        if cause.contains(char::is_control) {
            cause = cause.replace(char::is_control, "\u{fffd}");
        }
        Error(Box::new(Details { kind, place: Place::Whole, cause }))
    }

    pub fn malformed(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    pub fn unsupported(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    pub fn limit(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, cause)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {cause}"))
    }

    /// Puts what the cause is about, such as a mnemonic, before it.
    #[must_use]
    pub fn about(mut self, subject: &str) -> Self {
        self.0.cause.insert_str(0, &format!("{subject}: "));
        self
    }

    /// Sets the place, unless an inner caller knew a better one.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        if self.0.place == Place::Whole {
            self.0.place = place;
        }
        self
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Whole => Ok(()),
            Place::Offset(offset) => write!(out, "offset {offset:#x}: "),
            Place::Address(address) => write!(out, "address {address:#x}: "),
            Place::Line(line) => write!(out, "line {line}: "),
        }
    }
}

//! Splits the text form into tokens. `//` starts a comment, and the end of a line is a token.

use std::str::FromStr;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, a number, or a name with its sigil.
    Word(&'a str),
    /// The inside of a quoted string, still escaped.
    Text(&'a str),
    Mark(char),
    End,
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
    pub token: Token<'a>,
    pub line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, token: Token::Mark('\n'), line: 0 }
    }

    /// Takes the current token and moves to the next.
    pub fn advance(&mut self) -> Token<'a> {
        self.line += u32::from(self.token == Token::Mark('\n'));
        let mut rest = self.rest.trim_start_matches([' ', '\t', '\r', '\u{feff}']);
        if rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        }
        let in_word = |character: char| character.is_ascii_alphanumeric() || "_.%$@+-".contains(character);
        let word = rest.find(|character| !in_word(character)).unwrap_or(rest.len());
        let (token, length) = match (rest.chars().next(), quoted_length(rest)) {
            (None, _) => (Token::End, 0),
            (_, Some(length)) => (Token::Text(&rest[1..length - 1]), length),
            (Some(mark), _) if word == 0 => (Token::Mark(mark), mark.len_utf8()),
            _ => (Token::Word(&rest[..word]), word),
        };
        self.rest = &rest[length..];
        std::mem::replace(&mut self.token, token)
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let found = match self.token {
            Token::Word(text) | Token::Text(text) => format!("`{text}`"),
            Token::Mark('\n') | Token::End => "the end of the line".to_owned(),
            Token::Mark(mark) => format!("`{mark}`"),
        };
        Error::malformed(format!("expected {expected}, found {found}"))
    }

    pub fn eat(&mut self, mark: char) -> bool {
        self.eat_token(Token::Mark(mark))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    fn eat_token(&mut self, wanted: Token) -> bool {
        let is_next = self.token == wanted;
        if is_next {
            self.advance();
        }
        is_next
    }

    /// Takes the name of a value, such as `%0`.
    pub fn try_value_name(&mut self) -> Option<&'a str> {
        self.try_word(|word| if word.starts_with('%') { Some(word) } else { None })
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"))) }
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token, Token::Mark('\n') | Token::End)
    }

    /// Takes the current token if it is a word that `read` accepts.
    pub fn try_word<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let Token::Word(word) = self.token else { return None };
        let accepted = read(word)?;
        self.advance();
        Some(accepted)
    }

    pub fn word<T>(&mut self, expected: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.try_word(read).ok_or_else(|| self.unexpected(expected))
    }

    pub fn enumerant<T: FromStr>(&mut self, expected: &str) -> Result<T> {
        self.word(expected, |word| word.parse().ok())
    }

    /// An unsigned number. A function's `@` may precede it.
    pub fn try_number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.try_word(|word| parse_unsigned(word.strip_prefix('@').unwrap_or(word))?.try_into().ok())
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.try_number().ok_or_else(|| self.unexpected("a number in range"))
    }

    pub fn text(&mut self) -> Result<String> {
        let Token::Text(escaped) = self.token else { return Err(self.unexpected("a quoted string")) };
        self.advance();
        unescape(escaped).ok_or_else(|| Error::malformed("a string has an unknown escape"))
    }
}

pub(super) fn parse_unsigned(word: &str) -> Option<u64> {
    word.strip_prefix("0x").map_or_else(|| word.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

fn quoted_length(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    let closes = |character: char| {
        let closes = character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        closes
    };
    Some(text.strip_prefix('"')?.find(closes)? + 2)
}

/// Undoes Rust's `{:?}`.
fn unescape(mut escaped: &str) -> Option<String> {
    let mut text = String::new();
    while let Some((plain, rest)) = escaped.split_once('\\') {
        text += plain;
        escaped = rest.get(1..)?;
        text.push(match rest.chars().next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => {
                let (digits, rest) = escaped.strip_prefix('{')?.split_once('}')?;
                escaped = rest;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            quoted @ ('\\' | '"' | '\'') => quoted,
            _ => return None,
        });
    }
    Some(text + escaped)
}

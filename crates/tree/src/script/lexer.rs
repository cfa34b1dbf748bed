//! Splits a script into tokens that remember where they stand.

use std::ops::Range;

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A whole number, decimal or hexadecimal. A minus sign is a token of its own.
    Integer(i64),
    /// A number with a point or an exponent.
    Real(f64),
    /// `true` or `false`.
    Boolean(bool),
    /// A quoted string; the token's text includes the quotes.
    Text,
    /// A blackboard key or the name of an enum value.
    Name,
    /// An operator, a bracket or `;`.
    Symbol,
    /// Something that the language does not have, such as `5.` or an unclosed string.
    Invalid,
}

/// One token of a script.
#[derive(Clone, Debug, PartialEq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: Kind,
    /// How it is written.
    pub text: &'a str,
    /// Its bytes in the script. [`crate::xml::Attribute::source_span`] turns them into bytes of the file.
    pub span: Range<usize>,
}

const PAIRS: [&str; 12] = [":=", "+=", "-=", "*=", "/=", "==", "!=", "<=", ">=", "&&", "||", ".."];
const SINGLES: &str = "+-*/&|^~!<>=?:();";

/// The tokens of a script, whose XML entities are already decoded. Never fails: see [`Kind::Invalid`].
pub fn tokens(script: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut rest = script.trim_ascii_start();
    while let Some(first) = rest.chars().next() {
        let (kind, length) = match first {
            '0'..='9' => number(rest),
            '\'' | '"' => rest[1..].find(first).map_or((Kind::Invalid, rest.len()), |n| (Kind::Text, n + 2)),
            '@' | '_' | 'a'..='z' | 'A'..='Z' => word(rest),
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (Kind::Symbol, 2),
            _ if SINGLES.contains(first) => (Kind::Symbol, 1),
            '.' => (Kind::Invalid, run_end(rest, 1, is_word_byte)),
            _ => (Kind::Invalid, first.len_utf8()),
        };
        let start = script.len() - rest.len();
        found.push(Token { kind, text: &rest[..length], span: start..start + length });
        rest = rest[length..].trim_ascii_start();
    }
    found
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn run_end(text: &str, from: usize, belongs: fn(&u8) -> bool) -> usize {
    from + text.as_bytes()[from..].iter().take_while(|byte| belongs(byte)).count()
}

fn word(text: &str) -> (Kind, usize) {
    let length = run_end(text, 1, is_word_byte);
    (text[..length].parse().map_or(Kind::Name, Kind::Boolean), length)
}

fn number(text: &str) -> (Kind, usize) {
    if text.starts_with("0x") || text.starts_with("0X") {
        let end = run_end(text, 2, is_word_byte);
        return (i64::from_str_radix(&text[2..end], 16).map_or(Kind::Invalid, Kind::Integer), end);
    }
    let whole = run_end(text, 0, u8::is_ascii_digit);
    let mut end = whole;
    if text[end..].starts_with('.') && !text[end..].starts_with("..") {
        end = run_end(text, end + 1, u8::is_ascii_digit);
    }
    let bare_point = end == whole + 1;
    if text[end..].starts_with(['e', 'E']) {
        end += 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
    }
    end = run_end(text, end, is_word_byte);
    let kind = match &text[..end] {
        _ if bare_point => None,
        digits if end == whole => digits.parse().ok().map(Kind::Integer),
        digits => digits.parse().ok().filter(|real: &f64| real.is_finite()).map(Kind::Real),
    };
    (kind.unwrap_or(Kind::Invalid), end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numbers_spelling_is_its_type() {
        let kinds: Vec<_> = tokens("7 0x1F 2.5 1e-3 'a 1' x2 true").into_iter().map(|t| t.kind).collect();
        let numbers = [Kind::Integer(7), Kind::Integer(31), Kind::Real(2.5), Kind::Real(0.001)];
        assert_eq!(kinds[..4], numbers);
        assert_eq!(kinds[4..], [Kind::Text, Kind::Name, Kind::Boolean(true)]);
    }

    #[test]
    fn malformed_pieces_are_single_invalid_tokens() {
        for script in ["5.", ".5", "3x", "1e", "0x", "'open", "é", "99999999999999999999"] {
            assert_eq!(tokens(script), [Token { kind: Kind::Invalid, text: script, span: 0..script.len() }]);
        }
    }

    #[test]
    fn operators_take_the_longest_match() {
        let texts: Vec<_> = tokens("a:=-1..b<=2").into_iter().map(|token| token.text).collect();
        assert_eq!(texts, ["a", ":=", "-", "1", "..", "b", "<=", "2"]);
    }
}

//! The numbers inside a piece of text: `0 0 0.1`, `[[0.2, 0.1], [0.2, -0.1]]`, `deg(35)`, `$(env PACE 0.4)`.
//!
//! Sentences, paths, dates and versions hold digits too, and give nothing.

use std::ops::Range;

use crate::findings::{Findings, Rank, append_index};
use crate::{Error, MAX_DEPTH, MAX_VALUES, Typing, Value};

/// Why a value that is text has no place.
pub(crate) const IS_TEXT: &str = "it is text, and only numbers and switches are written into files; a \
    `regex:` address can mark a number inside it";

/// A number in a text.
struct Number {
    /// What it adds to the text's address, such as `[1][0]`.
    suffix: String,
    value: Value,
    span: Range<usize>,
}

/// Offers the numbers in a `text` that stands at `start` in the file. Returns whether there were any.
pub(crate) fn offer_numbers(
    at: &str,
    text: &str,
    start: usize,
    typing: Typing,
    found: &mut Findings,
) -> Result<bool, Error> {
    let numbers = if text.bytes().any(|byte| byte.is_ascii_digit()) { numbers(text) } else { None };
    let Some(numbers) = numbers.filter(|numbers| !numbers.is_empty()) else { return Ok(false) };
    // A list has one type, so the zeros in `0 0 0.1` are real.
    let real = typing == Typing::Open && numbers.iter().any(|number| matches!(number.value, Value::Real(_)));
    for Number { suffix, value, span } in numbers {
        let value = if real { Value::Real(value.number()) } else { value };
        found.offer([at, &suffix].concat(), value, start + span.start..start + span.end, typing)?;
    }
    Ok(true)
}

fn numbers(text: &str) -> Option<Vec<Number>> {
    let text = &text[..text.find(" //").unwrap_or(text.len())];
    // The index of the present item, in the text itself and in each open bracket.
    let mut indices = vec![0];
    let (mut numbers, mut items, mut words, mut start) = (Vec::new(), 0, 0, 0);
    while let Some(&byte) = text.as_bytes().get(start).filter(|_| numbers.len() <= MAX_VALUES) {
        let mut end = start + 1;
        match byte {
            b'[' | b'(' | b'{' if indices.len() > MAX_DEPTH => return None,
            b'[' | b'(' | b'{' => indices.push(0),
            b']' | b')' | b'}' => {
                indices.pop();
                *indices.last_mut()? += 1;
            }
            _ if is_separator(byte) => {}
            _ => {
                end = start + item_length(&text[start..]);
                let item = &text[start..end];
                let is_formula = item.contains(['(', '{', '*']);
                let spans = match Value::decimal(item) {
                    Some(value) => vec![(value, 0..item.len())],
                    None if is_formula => standing_alone(item),
                    None if items == 0 => return None,
                    None => Vec::new(),
                };
                *if spans.is_empty() && !is_formula { &mut words } else { &mut items } += 1;
                let total = spans.len();
                for (position, (value, span)) in (1..).zip(spans) {
                    let mut suffix = String::new();
                    indices.iter().for_each(|&index| append_index(&mut suffix, index));
                    Rank { position, total, first: 0 }.append_to(&mut suffix);
                    numbers.push(Number { suffix, value, span: start + span.start..start + span.end });
                }
                *indices.last_mut()? += 1;
            }
        }
        start = end;
    }
    // A lone item, with or without its unit, is no list.
    if indices == [1] || (indices == [2] && words == 1) {
        numbers.iter_mut().for_each(|number| number.suffix.replace_range(.."[0]".len(), ""));
    }
    (indices.len() == 1 && words <= items).then_some(numbers)
}

fn is_separator(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == b',' || byte == b';'
}

/// An item runs to the next separator outside the brackets that it opens itself.
fn item_length(text: &str) -> usize {
    let mut depth = 0;
    let ends = |byte: u8| {
        match byte {
            b'[' | b'(' | b'{' => depth += 1,
            b']' | b')' | b'}' => depth -= 1,
            _ => return depth == 0 && is_separator(byte),
        }
        depth < 0
    };
    text.bytes().position(ends).unwrap_or(text.len())
}

/// The numbers of a formula that are no part of a name or a path, and no index.
fn standing_alone(formula: &str) -> Vec<(Value, Range<usize>)> {
    // What follows the last bracket of `$(find maps)/floor/2` is a path.
    let is_substitution = formula.contains('$');
    let bytes = formula.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | 0x80..);
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    while start < bytes.len() {
        let mut end = start + 1;
        match bytes[start] {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth -= 1,
            byte if in_word(byte) => {
                let in_exponent = |at: usize| {
                    byte.is_ascii_digit() && matches!(bytes[at - 1..=at], [b'e' | b'E', b'-' | b'+'])
                };
                end = (end..bytes.len())
                    .find(|&at| !in_word(bytes[at]) && !in_exponent(at))
                    .unwrap_or(bytes.len());
                let is_signed = formula[..start].strip_suffix('-').is_some_and(|before| {
                    before.trim_end().bytes().next_back().is_none_or(|last| b"({,*/+-=<>?:%".contains(&last))
                        || (before.ends_with(' ') && formula.starts_with("$("))
                });
                let span = start - usize::from(is_signed)..end;
                if !formula[..span.start].ends_with('[') && (depth > 0 || !is_substitution) {
                    found.extend(Value::decimal(&formula[span.clone()]).map(|value| (value, span)));
                }
            }
            _ => {}
        }
        start = end;
    }
    found
}

//! Numbers that the user marks with a regular expression, in a file of any kind.
//!
//! The address is `regex:EXPRESSION`, or `regex[2 of 3]:EXPRESSION` for one of several matches.

use regex::RegexBuilder;
use regex_syntax::ast::{self, Ast, Visitor};

use crate::findings::{Findings, Rank};
use crate::{Error, MAX_ADDRESS, MAX_VALUES, Place, Typing, Value};

/// Takes the place of the user's group, so that the expression still matches whatever number a trial writes.
const ANY_NUMBER: &str =
    r"(?-x:[ \t]*([-+]?(?:[0-9]+\.[0-9]+|\.[0-9]+|[0-9]+)(?:[eE][-+]?[0-9]+)?)\.?[ \t]*?)";

/// The regular expression of an address, if it has one.
pub fn expression(at: &str) -> Option<&str> {
    let (rank, expression) = at.strip_prefix("regex")?.split_once(':')?;
    (rank.is_empty() || (rank.starts_with('[') && rank.ends_with(']'))).then_some(expression)
}

/// Every number that an expression marks.
pub(crate) fn places(expression: &str, text: &str, found: &Findings) -> Result<Vec<Place>, Error> {
    let refused = |cause: &str| Error::refused(&found.file, format!("`regex:{expression}` {cause}"));
    if expression.len() > MAX_ADDRESS {
        return Err(Error::refused(&found.file, format!("the address is longer than {MAX_ADDRESS} bytes")));
    }
    let syntax = ast::parse::Parser::new().parse(expression);
    let syntax =
        syntax.map_err(|error| refused(&format!("is not a regular expression: {}", error.kind())))?;
    let Ok(groups) = ast::visit(&syntax, Groups(Vec::new()));
    let [group] = groups[..] else {
        return Err(refused(
            r"must have one group, around the number, as in `regex:gain = (\S+)`; write other brackets as `\(` or `(?:`",
        ));
    };
    let widened = [&expression[..group.start.offset], ANY_NUMBER, &expression[group.end.offset..]].concat();
    let regex = RegexBuilder::new(&widened).multi_line(true).crlf(true).build();
    let regex = regex.map_err(|error| refused(&format!("cannot be used: {error}")))?;
    let body = text.trim_start_matches('\u{feff}');
    let mut places: Vec<Place> = Vec::new();
    for number in regex.captures_iter(body).filter_map(|groups| groups.get(1)) {
        let span = whole_number(body, number.range());
        let (value, mark) = (Value::decimal(&body[span.clone()]), text.len() - body.len());
        let span = mark + span.start..mark + span.end;
        let is_new = places.last().is_none_or(|last| last.span.end <= span.start);
        if let Some(value) = value.filter(|_| is_new) {
            let line = found.line(span.start);
            places.push(Place { at: String::new(), value, line, span, typing: Typing::Open });
        }
        if places.len() * (expression.len() / 50 + 1) > MAX_VALUES {
            return Err(refused("matches too many numbers; give more of the text around the one to tune"));
        }
    }
    let total = places.len();
    for (position, place) in (1..).zip(&mut places) {
        place.at = "regex".into();
        Rank { position, total, first: 0 }.append_to(&mut place.at);
        place.at.extend([":", expression]);
    }
    match places[..] {
        [] => Err(refused(
            "matches no number; its group must stand where the number does, without a suffix or unit",
        )),
        _ => Ok(places),
    }
}

/// A greedy `.*` before the group leaves it only the end of the number, so the rest is taken back.
fn whole_number(text: &str, span: std::ops::Range<usize>) -> std::ops::Range<usize> {
    let in_number = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut start = span.start;
    for _ in 0..2 {
        let before = &text[..start];
        if text[start..].starts_with(in_number) {
            start = before.trim_end_matches(in_number).len();
            let signed = text[..start].strip_suffix(['-', '+']);
            start -= usize::from(signed.is_some());
        }
        match text[..start].strip_suffix(['e', 'E']).filter(|mantissa| mantissa.ends_with(in_number)) {
            Some(mantissa) => start = mantissa.len() - 1,
            None => break,
        }
    }
    let has_point = text[span.end..].starts_with('.') && !text[start..span.end].contains(['.', 'e', 'E']);
    start..span.end + usize::from(has_point)
}

/// Collects where the capturing groups stand.
struct Groups(Vec<ast::Span>);

impl Visitor for Groups {
    type Output = Vec<ast::Span>;
    type Err = std::convert::Infallible;

    fn visit_pre(&mut self, part: &Ast) -> Result<(), Self::Err> {
        if let Ast::Group(group) = part
            && group.is_capturing()
        {
            self.0.push(group.span);
        }
        Ok(())
    }

    fn finish(self) -> Result<Self::Output, Self::Err> {
        Ok(self.0)
    }
}

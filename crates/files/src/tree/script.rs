//! The numbers in scripts and in pre- and post-conditions.

use std::ops::Range;

use retrim_tree::script::{Kind, Token, tokens};

use crate::Value;

/// The tokens of a script, with the minus sign of a negative number made part of it.
pub(super) fn signed_tokens(script: &str) -> Vec<Token<'_>> {
    let mut signed = tokens(script);
    let mut follows_operand = false;
    // Each token comes with the last one that was kept, and is dropped once it is merged into that.
    signed.dedup_by(|token, last| {
        let is_sign = last.text == "-" && !follows_operand;
        follows_operand = last.kind != Kind::Symbol || last.text == ")";
        last.kind = match token.kind {
            Kind::Integer(integer) if is_sign => Kind::Integer(-integer),
            Kind::Real(real) if is_sign => Kind::Real(-real),
            _ => return false,
        };
        (last.text, last.span.end) = (token.text, token.span.end);
        true
    });
    signed
}

fn value(token: &Token) -> Option<Value> {
    match token.kind {
        Kind::Integer(integer) => Some(Value::Integer(integer)),
        Kind::Real(real) => Some(Value::Real(real)),
        _ => None,
    }
}

/// Each number with its bytes, named after the variable that it follows in its clause, or else precedes.
pub(super) fn numbers<'a>(tokens: &[Token<'a>]) -> Vec<(&'a str, Value, Range<usize>)> {
    let mut found = Vec::new();
    for statement in tokens.split(|token| token.text == ";") {
        let first_name =
            |tokens: &[Token<'a>]| tokens.iter().find(|token| token.kind == Kind::Name).map(|name| name.text);
        let subject = first_name(statement);
        for clause in statement.split(|token| matches!(token.text, "&&" | "||" | "?" | ":")) {
            let mut name = first_name(clause).or(subject).unwrap_or("number");
            for token in clause {
                if token.kind == Kind::Name {
                    name = token.text;
                }
                found.extend(value(token).map(|value| (name, value, token.span.clone())));
            }
        }
    }
    found
}

/// Writes the script without its spacing and its numbers, so that it stays the same through tuning.
pub(super) fn outline(tokens: &[Token], out: &mut String) {
    out.clear();
    out.extend(tokens.iter().map(|token| if value(token).is_some() { "#" } else { token.text }));
}

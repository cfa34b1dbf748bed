//! Hides from a parser what it cannot read. No mask moves a byte, so every position holds for the original.

use std::borrow::Cow;

/// The tags of Jinja and ERB, each with whether it stands for a value.
const TEMPLATE_TAGS: [(&str, &str, bool); 5] =
    [("{{", "}}", true), ("{%", "%}", false), ("{#", "#}", false), ("<%=", "%>", true), ("<%", "%>", false)];

/// A blank line takes the place of a byte order mark.
pub(super) fn without_mark(text: &str) -> Cow<'_, str> {
    text.strip_prefix('\u{feff}').map_or(text.into(), |body| format!("  \n{body}").into())
}

/// If the text has a template's tags: where the first stands, and the text with words and blanks for them.
pub(super) fn without_template(text: &str) -> Option<(usize, String)> {
    let (mut plain, mut first) = (String::with_capacity(text.len()), None);
    while let Some(next) = text[plain.len()..].find(['{', '<']) {
        plain += &text[plain.len()..][..next];
        let rest = &text[plain.len()..];
        let Some((_, close, is_value)) = TEMPLATE_TAGS.iter().find(|(open, ..)| rest.starts_with(open))
        else {
            plain += &rest[..1];
            continue;
        };
        let Some(length) = rest.find(close) else { break };
        first.get_or_insert(plain.len());
        let filler = |byte| match byte {
            b'\n' | b'\r' if !is_value => char::from(byte),
            _ if *is_value => 'x',
            _ => ' ',
        };
        plain.extend(rest[..length + close.len()].bytes().map(filler));
    }
    plain += &text[plain.len()..];
    Some((first?, plain))
}

/// OpenCV's files open with `%YAML:1.0`, and may have `key:1` with no space. The key's last letter makes
/// room for one, so keys must be read from the original.
pub(super) fn without_opencv(text: &str) -> Option<String> {
    text.trim_start().starts_with("%YAML:").then_some(())?;
    let line = |line: &str| {
        let is_key = |key: &str| {
            let key = key.trim_start();
            key.len() > 1 && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        match line.split_once(':') {
            Some((directive, _)) if directive.trim_start() == "%YAML" => line.replacen('%', "#", 1),
            Some((key, value)) if is_key(key) && value.starts_with(|first: char| !first.is_whitespace()) => {
                format!("{}: {value}", &key[..key.len() - 1])
            }
            _ => line.into(),
        }
    };
    Some(text.split_inclusive('\n').map(line).collect())
}

/// Keeps the YAML parser from the two inputs on which it panics: a tag that a comma follows at once, which
/// becomes a word, and a last line without its end.
pub(super) fn for_libyaml(text: &str) -> String {
    let word = |word: &str, safe: &mut String| match word.rfind(',') {
        Some(comma) if !word.starts_with("!<") || word.contains(">,") => {
            safe.extend([&word[..comma].replace('!', "_"), &word[comma..]]);
        }
        _ => *safe += word,
    };
    let mut safe = String::with_capacity(text.len() + 1);
    if text.contains('!') {
        text.split_inclusive([' ', '\n']).for_each(|piece| word(piece, &mut safe));
    } else {
        safe += text;
    }
    safe + "\n"
}

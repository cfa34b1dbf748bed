//! Hides from the grammars what they would misread. No mask moves a byte.

use std::borrow::Cow;

use crate::Language;

/// Macros that stand where the grammar takes only a keyword.
const ATTRIBUTE_MACROS: [&str; 8] = [
    "PROGMEM",
    "EEMEM",
    "DMAMEM",
    "IRAM_ATTR",
    "DRAM_ATTR",
    "FAST_DATA",
    "Q_OBJECT",
    "EIGEN_MAKE_ALIGNED_OPERATOR_NEW",
];
/// The endings of the macros between `class` and its name.
const EXPORT_MACROS: [&str; 3] = ["_EXPORT", "_PUBLIC", "_API"];

/// The text to parse. Compilers end a line at a carriage return alone, and the grammars do not.
pub(super) fn readable(text: &str, language: Language) -> Cow<'_, [u8]> {
    let mut readable = Cow::from(text.as_bytes());
    for end in memchr::memchr_iter(b'\r', text.as_bytes()).filter(|&end| !text[end..].starts_with("\r\n")) {
        readable.to_mut()[end] = b'\n';
    }
    if language == Language::C {
        hide_false_templates(text, &mut readable);
        hide_macros(text, &mut readable);
    }
    readable
}

/// Without types, `a < 1 && b > -1` reads as the template `a<1 && b>` minus 1. Turning the `<` round tells
/// the parser otherwise.
fn hide_false_templates(text: &str, readable: &mut Cow<[u8]>) {
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let rest = &text[start + 1..];
        let mut ends = rest.match_indices([';', '{', '}', '<', '>']).map(|(end, _)| rest.split_at(end));
        let Some((between, after)) =
            ends.find(|(between, after)| !(between.ends_with('-') && after.starts_with('>')))
        else {
            break;
        };
        let is_number = |text: &str| {
            text.trim_start_matches([' ', '('])
                .starts_with(|first: char| first.is_ascii_digit() || "-+.".contains(first))
        };
        if (between.contains("&&") || between.contains("||"))
            && after.strip_prefix('>').is_some_and(is_number)
            && !text[..start].ends_with('<')
        {
            readable.to_mut()[start] = b'>';
        }
    }
}

/// Blanks attribute macros, an `#if` inside a list, and a directive's `//` comment, in which `/*` would count.
fn hide_macros(text: &str, readable: &mut Cow<[u8]>) {
    let mut blank = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        readable.to_mut()[start..start + part.len()].fill(b' ');
    };
    let mut is_in_list = false;
    for line in text.split(['\n', '\r']) {
        let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
        // Blanking the start or the end of a block comment would turn comment into code.
        let is_plain = !code.contains("/*") && !line.contains("*/") && !line.ends_with('\\');
        match code.trim().strip_prefix('#').map(str::trim_start) {
            Some(directive)
                if is_plain
                    && is_in_list
                    && ["if", "el", "endif"].iter().any(|word| directive.starts_with(word)) =>
            {
                blank(line)
            }
            Some(_) if is_plain && !code.contains('"') && comment.contains("/*") => blank(comment),
            Some(_) => {}
            None if code.trim().is_empty() => {}
            None => {
                let code = code.trim_end();
                is_in_list = code.ends_with(',')
                    || code.strip_suffix('{').is_some_and(|before| before.trim_end().ends_with('='));
                let declaration = code.split(['=', '"']).next().unwrap_or_default();
                let is_class = declaration.trim_start().starts_with("class ");
                let is_macro = |word: &&str| {
                    ATTRIBUTE_MACROS.contains(word)
                        || (is_class && EXPORT_MACROS.iter().any(|end| word.ends_with(end)))
                };
                declaration.split_whitespace().filter(is_macro).for_each(&mut blank);
            }
        }
    }
}

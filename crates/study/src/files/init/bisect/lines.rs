//! The differences between two versions of a file that are not values, comments, spacing or the order of keys.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use retrim_files::{Document, Format, Language};
use serde::Serialize;

/// The longest excerpt of a line, in characters.
const MAX_EXCERPT_CHARS: usize = 100;
/// Starts each line of Klipper's SAVE_CONFIG block, which holds settings.
const SAVED_PREFIX: &str = "#*#";

/// A run of lines, or a whole file, that differs in more than values, comments, spacing and the order of keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OtherDifference {
    /// The bad file, relative to the study.
    pub file: PathBuf,
    /// Its line, from 1; `None` for a whole file that was added, was removed or is not text.
    pub line: Option<usize>,
    /// The lines of the good version, shortened.
    pub good: Vec<String>,
    /// The lines of the bad version, shortened.
    pub bad: Vec<String>,
}

impl OtherDifference {
    pub(super) fn from_file(file: &Path) -> Self {
        Self { file: file.into(), line: None, good: Vec::new(), bad: Vec::new() }
    }

    /// `file:line`, or the file alone.
    pub fn format_location(&self) -> String {
        format!("{}{}", self.file.display(), self.line.map(|line| format!(":{line}")).unwrap_or_default())
    }
}

/// A line that has code.
struct CodeLine {
    /// From 1.
    number: usize,
    /// The key that it belongs to, with its parents. Lines are ordered only within one entry.
    entry: String,
    /// Its code without insignificant spacing.
    normalized: String,
}

/// The code of each line, without comments.
fn strip_comments(text: &str, format: Format) -> Vec<String> {
    let (line_markers, block_markers): (&[&str], _) = match format {
        Format::Tree | Format::Xml => (&[], Some(("<!--", "-->"))),
        Format::Json | Format::Source(Language::C | Language::Java) => (&["//"], Some(("/*", "*/"))),
        Format::Source(Language::Lua) => (&["--"], None),
        Format::Ini => (&["#", ";"], None),
        // In an unknown language, `#define` may be code.
        Format::Text => (&["# "], None),
        _ => (&["#"], None),
    };
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    let mut offset = 0;
    while let Some((opening, closing)) = block_markers
        && let Some(start) = text[offset..].find(opening).map(|index| offset + index)
        && let Some(end) = text[start..].find(closing).map(|index| start + index + closing.len())
    {
        // An odd number of quotes before the marker puts it in a string.
        let line_start = text[..start].rfind('\n').unwrap_or(0);
        if text[line_start..start].matches('"').count().is_multiple_of(2) {
            let blank: String =
                text[start..end].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
            text.replace_range(start..end, &blank);
        }
        offset = start + opening.len();
    }
    let strip_comment = |line: &str| {
        let saved = line.strip_prefix(SAVED_PREFIX).filter(|_| format == Format::Ini);
        let line = saved.map_or(line, |rest| rest.strip_prefix(' ').unwrap_or(rest));
        let is_comment = |&start: &usize| {
            !line[..start].ends_with(|letter: char| !letter.is_whitespace())
                && ['"', '\''].iter().all(|&quote| line[..start].matches(quote).count().is_multiple_of(2))
        };
        let starts = line_markers
            .iter()
            .filter_map(|marker| line.match_indices(marker).map(|found| found.0).find(is_comment));
        line[..starts.min().unwrap_or(line.len())].trim_end().to_owned()
    };
    text.lines().map(strip_comment).collect()
}

/// Keeps the spaces inside double quotes, and one between two words.
fn normalize_spacing(code: &str) -> String {
    let mut normalized = String::new();
    for (index, part) in code.split_inclusive('"').enumerate() {
        if index % 2 == 1 {
            normalized += part;
            continue;
        }
        for word in part.split_whitespace() {
            if normalized.ends_with(char::is_alphanumeric) && word.starts_with(char::is_alphanumeric) {
                normalized.push(' ');
            }
            normalized += word;
        }
    }
    normalized
}

/// An enclosing line of YAML or JSON.
struct Parent {
    indent: usize,
    entry: String,
    /// Whether the lines below it are the keys of a mapping that is in no list.
    is_mapping: bool,
}

/// The entry of a line of YAML or JSON, from its indentation, and whether the line starts that entry.
fn find_nested_entry(parents: &mut Vec<Parent>, indent: usize, code: &str) -> (String, bool) {
    let is_item = code.starts_with('-');
    // YAML allows a list at the indentation of its key.
    let is_closed = |parent: &mut Parent| {
        parent.indent > indent || (parent.indent == indent && !(is_item && parent.is_mapping))
    };
    while parents.pop_if(is_closed).is_some() {}
    let (mut entry, is_in_mapping) =
        parents.last().map_or((String::new(), true), |parent| (parent.entry.clone(), parent.is_mapping));
    let is_key_line = is_in_mapping && !is_item && !code.starts_with(['{', '[']);
    let key = code.split_once(':').filter(|_| is_key_line).map(|(key, _)| key.trim());
    entry.extend(key.into_iter().flat_map(|key| ["\n", key]));
    let is_mapping = (key.is_some() && code.ends_with([':', '{'])) || (parents.is_empty() && code == "{");
    parents.push(Parent { indent, entry: entry.clone(), is_mapping });
    (entry, key.is_some())
}

/// The lines of `text`, which has the lines and addresses of `document`.
fn list_code_lines(text: &str, document: &Document, format: Format) -> Vec<CodeLine> {
    let addresses: HashMap<usize, &str> =
        document.places().iter().map(|place| (place.line, place.at.as_str())).collect();
    let (mut lines, mut parents) = (Vec::new(), Vec::new());
    let (mut section, mut entry) = (String::new(), String::new());
    for (number, line) in (1..).zip(strip_comments(text, format)) {
        let code = if format == Format::Json { line.trim().trim_end_matches(',') } else { line.trim() };
        if code.is_empty() || (format == Format::Json && ["}", "]"].contains(&code)) {
            continue;
        }
        let (indent, mut normalized) = (line.len() - line.trim_start().len(), normalize_spacing(code));
        let mut has_significant_indent = format == Format::Source(Language::Python);
        match format {
            Format::Yaml | Format::Json => {
                let starts_entry;
                (entry, starts_entry) = find_nested_entry(&mut parents, indent, code);
                has_significant_indent = format == Format::Yaml && !starts_entry;
            }
            Format::Ini | Format::Toml if indent == 0 && code.starts_with('[') => {
                (section, entry) = (normalized.clone(), normalized.clone());
            }
            Format::Ini if indent == 0 => {
                let (key, value) = normalized.split_once(['=', ':']).unwrap_or((&normalized, ""));
                entry = format!("{section}{}", key.to_lowercase());
                normalized = value.to_owned();
            }
            Format::Toml if indent == 0 && !section.starts_with("[[") => {
                if let Some((key, _)) = normalized.split_once('=') {
                    entry = format!("{section}{key}");
                }
            }
            Format::Autopilot => entry = addresses.get(&number).copied().unwrap_or_default().to_owned(),
            _ => {}
        }
        if has_significant_indent {
            normalized.insert_str(0, &line[..indent]);
        }
        lines.push(CodeLine { number, entry: entry.clone(), normalized });
    }
    lines
}

fn group_by_entry(lines: &[CodeLine]) -> HashMap<&str, Vec<&str>> {
    let mut entries: HashMap<&str, Vec<&str>> = HashMap::new();
    lines.iter().for_each(|line| entries.entry(&line.entry).or_default().push(&line.normalized));
    entries
}

/// Compares `good` with `reverted_text`, which is the text of `bad` with the good values.
pub(super) fn list_other_differences(
    good: &Document,
    bad: &Document,
    reverted_text: &str,
) -> Vec<OtherDifference> {
    let format = bad.format();
    let versions = [list_code_lines(good.text(), good, format), list_code_lines(reverted_text, bad, format)];
    let [good_entries, bad_entries] = versions.each_ref().map(|lines| group_by_entry(lines));
    let changed_entries = good_entries.keys().chain(bad_entries.keys());
    let changed_entries: HashSet<&str> =
        changed_entries.filter(|&entry| good_entries.get(entry) != bad_entries.get(entry)).copied().collect();
    let [good_keys, bad_keys] = versions.each_ref().map(|lines| -> Vec<String> {
        lines.iter().map(|line| format!("{}\0{}", line.entry, line.normalized)).collect()
    });
    let originals = [good, bad].map(|document| strip_comments(document.text(), format));
    let describe_hunk = |ranges: [Range<usize>; 2]| {
        let numbers = [0, 1].map(|side| -> Vec<usize> {
            let lines = versions[side][ranges[side].clone()].iter();
            lines
                .filter(|line| changed_entries.contains(line.entry.as_str()))
                .map(|line| line.number)
                .collect()
        });
        let [good_lines, bad_lines] = [0, 1].map(|side| -> Vec<String> {
            let codes = numbers[side].iter().filter_map(|number| originals[side].get(number - 1));
            codes.map(|code| code.trim().chars().take(MAX_EXCERPT_CHARS).collect()).collect()
        });
        let nearest = versions[1].get(ranges[1].start).or(versions[1].last()).map_or(1, |line| line.number);
        let line = Some(numbers[1].first().copied().unwrap_or(nearest));
        let is_moved_only = numbers.iter().all(Vec::is_empty);
        (!is_moved_only).then(|| OtherDifference {
            file: bad.name().into(),
            line,
            good: good_lines,
            bad: bad_lines,
        })
    };
    retrim_files::list_hunks(&good_keys, &bad_keys).into_iter().filter_map(describe_hunk).collect()
}

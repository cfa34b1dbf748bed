//! YAML, as libyaml reads it and with scalars typed as ROS 2 types them. Aliases are never expanded.

use std::ops::Range;

use foldhash::HashMap;
use libyaml_safer::{EventData as Event, Parser, ScalarStyle};

use super::{Content, Dialect, Node, Walk, mask, ros, scan_or_as_template};
use crate::findings::Findings;
use crate::{Error, MAX_DEPTH, MAX_VALUES, Value};

/// A list or a map that has not ended yet. A map's keys and values alternate.
struct Open<'a> {
    start: usize,
    items: Vec<Node<'a>>,
}

/// Turns the parser's events into documents.
struct Reader<'a> {
    /// Without masks.
    text: &'a str,
    /// Where the text stands in the file.
    offset: usize,
    is_ros: bool,
    is_opencv: bool,
}

/// Scans a text that stands at `offset` in the file. Its addresses start with `outer`.
pub(crate) fn scan(text: &str, offset: usize, outer: &str, found: &mut Findings) -> Result<(), Error> {
    let masked = mask::without_mark(text);
    let opencv = mask::without_opencv(&masked);
    let is_ros = offset == 0 && ros::is_parameter_file(text);
    let reader = Reader { text, offset, is_ros, is_opencv: opencv.is_some() };
    let offer = |readable: &str, is_template, found: &mut Findings| {
        let documents = reader.read(&mask::for_libyaml(readable), found)?;
        let dialect = match documents.first().map(|document| &document.content) {
            _ if is_ros => Dialect::Ros,
            Some(Content::Map(top)) if matches!(&top[..], [(key, ..)] if key == "launch") => Dialect::Launch,
            _ => Dialect::Yaml,
        };
        Walk::new(text, offset, dialect, is_template, found).documents(&documents, outer)
    };
    scan_or_as_template(text, opencv.as_deref().unwrap_or(&masked), offer, found)
}

impl<'a> Reader<'a> {
    fn read(&self, readable: &str, found: &mut Findings) -> Result<Vec<Node<'a>>, Error> {
        let mut parser = Parser::new();
        parser.set_input(readable.as_bytes());
        let (mut documents, mut open, mut scalars) = (Vec::new(), Vec::<Open>::new(), 0);
        // The line of each anchor, until an alias of it has been reported.
        let mut anchors: HashMap<String, usize> = HashMap::default();
        loop {
            let event = parser.parse().map_err(|error| self.refusal(&error, found))?;
            let byte = |index: u64| self.text.len().min(index as usize);
            let mut span = byte(event.start_mark.index)..byte(event.end_mark.index);
            let start = self.offset + span.start;
            if let Event::Scalar { anchor: Some(anchor), .. }
            | Event::SequenceStart { anchor: Some(anchor), .. }
            | Event::MappingStart { anchor: Some(anchor), .. } = &event.data
            {
                anchors.insert(anchor.clone(), found.line(start));
            }
            let content = match event.data {
                Event::StreamEnd => return Ok(documents),
                Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() == MAX_DEPTH => {
                    return Err(found.too_deep(start, MAX_DEPTH));
                }
                Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                    open.push(Open { start: span.start, items: Vec::new() });
                    continue;
                }
                end @ (Event::SequenceEnd | Event::MappingEnd) => {
                    let Some(Open { start, items }) = open.pop() else { continue };
                    span.start = start;
                    if end == Event::SequenceEnd { Content::List(items) } else { self.map(items) }
                }
                // Keys are scalars too.
                Event::Scalar { .. } if scalars > 4 * MAX_VALUES => {
                    return Err(found.too_many(found.line(start)));
                }
                Event::Scalar { value, style, tag, .. } => {
                    scalars += 1;
                    self.scalar(value, style, tag.as_deref(), &mut span)
                }
                Event::Alias { anchor } => {
                    if let Some(line) = anchors.remove(&anchor) {
                        let message = format!(
                            "the alias `*{anchor}` repeats what is anchored on line {line}, so tuning a value \
                             there changes it here too; ROS 2 does not accept aliases in parameter files"
                        );
                        found.warn(found.line(start), message);
                    }
                    Content::Withheld("it is an alias; tune the value at its anchor, or write it out here")
                }
                _ => continue,
            };
            open.last_mut().map_or(&mut documents, |parent| &mut parent.items).push(Node { span, content });
        }
    }

    fn refusal(&self, error: &libyaml_safer::Error, found: &Findings) -> Error {
        let line = |mark: libyaml_safer::Mark| found.line(self.offset + mark.index as usize);
        let control = || self.text.find(|letter: char| letter.is_control() && !letter.is_whitespace());
        let at = error.problem_mark().map(line).or_else(|| Some(found.line(self.offset + control()?)));
        let context = error.context().zip(error.context_mark().map(line));
        let context = context.map(|(context, line)| format!(", {context} from line {line}"));
        let at = at.unwrap_or(1).min(found.line(self.offset + self.text.len()));
        found.error(at, format!("{}{}", error.problem(), context.unwrap_or_default()))
    }

    /// Pairs keys with values. An entry whose key is a list or a map has no address, and is dropped.
    fn map(&self, items: Vec<Node<'a>>) -> Content<'a> {
        let mut entries = Vec::with_capacity(items.len() / 2);
        let mut items = items.into_iter();
        while let (Some(key), Some(value)) = (items.next(), items.next()) {
            let from_key = self.text.get(key.span.start..).unwrap_or_default();
            let name = match key.content {
                Content::Map(_) | Content::List(_) => continue,
                _ if self.is_opencv && !from_key.starts_with(['"', '\'']) => {
                    from_key.split([':', '\n', ',']).next().unwrap_or_default().trim_end().into()
                }
                Content::Text(name) => name,
                _ => from_key.get(..key.span.len()).unwrap_or_default().into(),
            };
            entries.push((name, key.span.start, value));
        }
        Content::Map(entries)
    }

    /// Types a scalar, and takes the tag or the anchor off the start of its span.
    fn scalar(
        &self,
        word: String,
        style: ScalarStyle,
        tag: Option<&str>,
        span: &mut Range<usize>,
    ) -> Content<'a> {
        let mut spelled = self.text.get(span.clone()).unwrap_or_default();
        while spelled.starts_with(['!', '&']) {
            spelled = spelled.trim_start_matches(|letter: char| !letter.is_whitespace()).trim_start();
        }
        let is_plain = style == ScalarStyle::Plain && spelled.ends_with(&word);
        span.start = span.end - if is_plain { word.len() } else { spelled.len() };
        if !is_plain {
            return Content::Text(word.into());
        }
        let switch = || Value::switch(&word).filter(|_| self.is_ros || word.len() > 1);
        let value = match tag.and_then(|tag| tag.strip_prefix("tag:yaml.org,2002:")) {
            Some("float") if !self.is_ros => number(&word).map(|number| Value::Real(number.number())),
            None | Some("int" | "bool" | "float") => number(&word).or_else(switch),
            Some(_) => return Content::Withheld("its tag makes it text"),
        };
        match value {
            Some(value) => Content::Value(value),
            None if word.contains('_')
                && !word.starts_with('_')
                && number(&word.replace('_', "")).is_some() =>
            {
                Content::Withheld("ROS 2 takes digits with `_` for text; write it without")
            }
            None => Content::Text(word.into()),
        }
    }
}

/// Integers follow C, as in both ROS 2 and PyYAML: `010` is 8 and `0x10` is 16. ROS 2 takes `08` for a real.
fn number(word: &str) -> Option<Value> {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let (digits, radix) = match unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None if unsigned.starts_with('0') && unsigned.bytes().all(|byte| byte.is_ascii_digit()) => {
            if unsigned.contains(['8', '9']) {
                return word.parse().ok().map(Value::Real);
            }
            (unsigned, 8)
        }
        None => return Value::decimal(word),
    };
    let size = i64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(Value::Integer(if word.starts_with('-') { -size } else { size }))
}

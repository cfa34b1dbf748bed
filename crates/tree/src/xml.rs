//! An XML reader as lenient as that of BehaviorTree.CPP, which keeps the position of every value.
//!
//! It accepts raw `&&` and `<` in attributes, `--` in comments, missing spaces between attributes and a
//! byte order mark. No external entity is ever read. [`Flat`] borrows the document, and [`parse`] copies it into a tree.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

/// The largest document, in bytes.
pub const MAX_BYTES: usize = 16 << 20;
/// The deepest nesting of elements.
pub const MAX_DEPTH: usize = 256;
/// The most attributes on one element.
pub const MAX_ATTRIBUTES: usize = 1024;

/// An element, with all that it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// The tag.
    pub name: String,
    /// In the order of the file.
    pub attributes: Vec<Attribute>,
    /// In the order of the file.
    pub children: Vec<Element>,
    /// The line of the opening `<`, from 1.
    pub line: usize,
}

/// An attribute of an element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// The name.
    pub name: String,
    /// The value, with entities such as `&lt;` decoded.
    pub value: String,
    /// The bytes between the quotes, in the text given to [`parse`].
    pub span: Range<usize>,
    /// The line on which the value starts, from 1.
    pub line: usize,
    /// For each entity, where it ends in the decoded value and in the file.
    entity_ends: Vec<(usize, usize)>,
}

/// Why a document cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct XmlError {
    /// From 1.
    pub line: usize,
    /// The cause.
    pub message: String,
}

impl Element {
    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// The decoded value of the attribute of this name.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.attribute(name).map(|attribute| attribute.value.as_str())
    }
}

impl Attribute {
    /// The bytes of the file that spell this part of the decoded value.
    pub fn source_span(&self, decoded: Range<usize>) -> Range<usize> {
        let locate = |offset: usize| {
            let passed = self.entity_ends.partition_point(|&(end, _)| end <= offset);
            let (end, source) = passed.checked_sub(1).map_or((0, self.span.start), |n| self.entity_ends[n]);
            source + offset - end
        };
        locate(decoded.start)..locate(decoded.end)
    }

    fn decode(&RawAttribute { name, raw }: &RawAttribute, start: usize, line: usize) -> Self {
        let (mut value, mut entity_ends) = (String::with_capacity(raw.len()), Vec::new());
        let mut rest = raw;
        while let Some(ampersand) = rest.find('&') {
            let (character, length) = entity(&rest[ampersand..]).unwrap_or(('&', 1));
            value.push_str(&rest[..ampersand]);
            value.push(character);
            rest = &rest[ampersand + length..];
            entity_ends.push((value.len(), start + raw.len() - rest.len()));
        }
        value.push_str(rest);
        Self { name: name.to_owned(), value, span: start..start + raw.len(), line, entity_ends }
    }
}

/// The character and the length of the entity that `text` starts with.
fn entity(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(12).position(|byte| byte == b';')?;
    let named = quick_xml::escape::resolve_xml_entity(&text[1..end]).map(Cow::from);
    let decoded = named.or_else(|| quick_xml::escape::unescape(&text[..=end]).ok())?;
    Some((decoded.chars().next()?, end + 1))
}

/// A document as lists that borrow its text, which is much quicker to make than a tree of [`Element`]s.
#[derive(Debug)]
pub struct Flat<'a> {
    text: &'a str,
    /// The elements in the order of the file.
    records: Vec<Record<'a>>,
    attributes: Vec<RawAttribute<'a>>,
}

#[derive(Debug)]
struct Record<'a> {
    name: &'a str,
    text: &'a str,
    attributes: Range<u32>,
    /// The index after its last descendant.
    end: u32,
}

/// An element of a [`Flat`] document.
#[derive(Clone, Copy, Debug)]
pub struct Tag<'a> {
    /// Its name.
    pub name: &'a str,
    /// In the order of the file.
    pub attributes: &'a [RawAttribute<'a>],
    /// The first text right inside it that is not blank, as the file spells it.
    pub text: &'a str,
    /// Its number in the order of the file, from 0.
    pub index: usize,
    flat: &'a Flat<'a>,
}

/// An attribute as the file spells it.
#[derive(Clone, Copy, Debug)]
pub struct RawAttribute<'a> {
    /// The name.
    pub name: &'a str,
    /// What stands between the quotes.
    pub raw: &'a str,
}

impl<'a> RawAttribute<'a> {
    /// The value, with entities such as `&lt;` decoded.
    pub fn value(&self) -> Cow<'a, str> {
        if self.raw.contains('&') { Attribute::decode(self, 0, 0).value.into() } else { self.raw.into() }
    }
}

impl<'a> Tag<'a> {
    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&'a RawAttribute<'a>> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// The decoded value of the attribute of this name.
    pub fn value(&self, name: &str) -> Option<Cow<'a, str>> {
        self.attribute(name).map(RawAttribute::value)
    }

    /// The elements right inside it.
    pub fn children(&self) -> impl Iterator<Item = Self> + Clone + use<'a> {
        let flat = self.flat;
        let end = move |index: usize| flat.records[index].end as usize;
        let (mut next, last) = (self.index + 1, end(self.index));
        std::iter::from_fn(move || {
            let child = (next < last).then(|| flat.tag(next))?;
            next = end(next);
            Some(child)
        })
    }
}

impl<'a> Flat<'a> {
    /// Reads a document.
    pub fn parse(text: &'a str) -> Result<Self, XmlError> {
        let mut flat = Self { text, records: Vec::new(), attributes: Vec::new() };
        if text.len() > MAX_BYTES {
            return Err(flat.error(0, format!("the file is larger than {} MB", MAX_BYTES >> 20)));
        }
        let body = text.trim_start_matches('\u{feff}');
        let mut reader = Reader::from_str(body);
        reader.config_mut().allow_dangling_amp = true;
        let mut open: Vec<usize> = Vec::new();
        loop {
            let event = reader.read_event().map_err(|error| {
                let cause = std::error::Error::source(&error).unwrap_or(&error).to_string();
                flat.error(flat.offset(body) + reader.error_position() as usize, cause)
            })?;
            match event {
                Event::Start(tag) if open.len() == MAX_DEPTH => {
                    let message = format!("elements are nested more than {MAX_DEPTH} deep");
                    return Err(flat.error(flat.offset(&tag), message));
                }
                Event::Start(tag) => open.push(flat.push(&tag)?),
                Event::Empty(tag) => _ = flat.push(&tag)?,
                Event::End(_) => {
                    let end = flat.records.len() as u32;
                    open.pop().into_iter().for_each(|index| flat.records[index].end = end);
                }
                Event::Text(inner) => flat.keep_text(open.last(), &inner),
                Event::CData(inner) => flat.keep_text(open.last(), &inner),
                Event::Eof => break,
                _ => {}
            }
        }
        match open.pop().map(|index| flat.records[index].name) {
            Some(name) => Err(flat.error(flat.offset(name), format!("<{name}> is never closed"))),
            None if flat.records.is_empty() => {
                Err(flat.error(0, "there is no XML element in the file".into()))
            }
            None => Ok(flat),
        }
    }

    /// The first top-level element.
    pub fn root(&self) -> Tag<'_> {
        self.tag(0)
    }

    /// Every element, in the order of the file.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = Tag<'_>> {
        (0..self.records.len()).map(|index| self.tag(index))
    }

    /// Where a name, a raw value or a text of this document starts in it.
    pub fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr())
    }

    /// An attribute with its entities decoded and located, but without its line.
    pub fn decoded(&self, attribute: &RawAttribute) -> Attribute {
        Attribute::decode(attribute, self.offset(attribute.raw), 0)
    }

    fn tag(&self, index: usize) -> Tag<'_> {
        let Record { name, text, attributes, .. } = &self.records[index];
        let attributes = &self.attributes[attributes.start as usize..attributes.end as usize];
        Tag { name, attributes, text, index, flat: self }
    }

    /// A slice that the reader took from the text, with the text's lifetime.
    fn borrowed(&self, part: &str) -> &'a str {
        self.text.get(self.offset(part)..).and_then(|rest| rest.get(..part.len())).unwrap_or_default()
    }

    fn error(&self, offset: usize, message: String) -> XmlError {
        XmlError { line: 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count(), message }
    }

    fn keep_text(&mut self, element: Option<&usize>, text: &str) {
        if let Some(&index) = element
            .filter(|&&index| self.records[index].text.is_empty() && !text.trim_ascii_start().is_empty())
        {
            self.records[index].text = self.borrowed(text);
        }
    }

    fn push(&mut self, tag: &BytesStart) -> Result<usize, XmlError> {
        let (name, first) = (self.borrowed(tag.name().into_inner()), self.attributes.len());
        let fail =
            |flat: &Self, cause: String| flat.error(flat.offset(name), format!("in <{name}>: {cause}"));
        for attribute in tag.attributes().with_checks(false) {
            let attribute =
                attribute.map_err(|_| fail(self, "write each attribute as name=\"value\"".into()))?;
            let (key, earlier) = (self.borrowed(attribute.key.into_inner()), &self.attributes[first..]);
            if earlier.iter().any(|earlier| earlier.name == key) {
                return Err(fail(self, format!("the attribute `{key}` is given twice")));
            }
            if earlier.len() == MAX_ATTRIBUTES {
                return Err(fail(self, format!("more than {MAX_ATTRIBUTES} attributes")));
            }
            self.attributes.push(RawAttribute { name: key, raw: self.borrowed(&attribute.value) });
        }
        let (index, attributes) = (self.records.len(), first as u32..self.attributes.len() as u32);
        self.records.push(Record { name, text: "", attributes, end: index as u32 + 1 });
        Ok(index)
    }
}

/// Reads a document and returns its first top-level element. Text between elements is dropped.
pub fn parse(text: &str) -> Result<Element, XmlError> {
    fn element(tag: Tag, line_ends: &[usize]) -> Element {
        let line = |part: &str| 1 + line_ends.partition_point(|&end| end < tag.flat.offset(part));
        let attribute = |raw: &RawAttribute| Attribute::decode(raw, tag.flat.offset(raw.raw), line(raw.raw));
        Element {
            name: tag.name.into(),
            attributes: tag.attributes.iter().map(attribute).collect(),
            children: tag.children().map(|child| element(child, line_ends)).collect(),
            line: line(tag.name),
        }
    }
    let flat = Flat::parse(text)?;
    Ok(element(flat.root(), &Vec::from_iter(text.match_indices('\n').map(|(at, _)| at))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_strict_parsers_refuse_and_keeps_positions() {
        let text =
            "\u{feff}<!-- a -- b -->\r\n<root>R&D\r\n<If a='é'code=\"x&lt;1 && y<&#50;;z>3.5\"/></root>";
        let root = parse(text).unwrap();
        let code = root.children[0].attribute("code").unwrap();
        assert_eq!((code.value.as_str(), code.line), ("x<1 && y<2;z>3.5", 3));
        assert_eq!(&text[code.span.clone()], "x&lt;1 && y<&#50;;z>3.5");
        assert_eq!(&text[code.source_span(9..10)], "&#50;");
        assert_eq!(&text[code.source_span(13..16)], "3.5");
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        let deep = "<a>".repeat(300);
        for (text, line, cause) in [
            ("<a>\n<b>\n</a>", 3, "</b>"),
            ("<a>\n<b>", 2, "never closed"),
            ("\n<a x='1' x='2'/>", 2, "twice"),
            ("<a x=1/>", 1, "name=\"value\""),
            ("", 1, "no XML element"),
            (&deep, 1, "nested"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.line == line && error.message.contains(cause), "{error}");
        }
    }
}

//! What can be said about a node to tell it from others of its kind.
//!
//! No fact depends on a tunable value, on spacing or on the order of attributes, so an address made of
//! facts survives tuning and reformatting.

use std::borrow::Cow;
use std::ops::Range;

use indexmap::IndexSet;
use retrim_tree::xml::Tag;

/// Longer text is cut, and ends in a checksum instead.
const MAX_LETTERS: usize = 48;
/// Bounds the work spent on a node with very many attributes.
pub(super) const MAX_ATTRIBUTES: usize = 32;

/// A text's number in a [`Texts`]. Comparing and counting these is much quicker than doing so with strings.
pub(super) type Id = u32;

/// Every distinct fact and name of a file, once.
#[derive(Debug, Default)]
pub(super) struct Texts {
    all: IndexSet<Box<str>, foldhash::fast::RandomState>,
    joined: String,
}

impl Texts {
    /// The number of the text that these parts make together.
    pub fn id(&mut self, parts: &[&str]) -> Id {
        self.joined.clear();
        parts.iter().for_each(|part| self.joined += part);
        let known = self.all.get_index_of(self.joined.as_str());
        known.unwrap_or_else(|| self.all.insert_full(self.joined.as_str().into()).0) as Id
    }

    pub fn find(&self, text: &str) -> Option<Id> {
        self.all.get_index_of(text).map(|index| index as Id)
    }

    pub fn text(&self, id: Id) -> &str {
        &self.all[id as usize]
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }
}

/// One node's facts. The ranges are parts of one list that all nodes share.
#[derive(Debug, Default)]
pub(super) struct Facts {
    /// `name=…`, which is part of the address whether it is needed or not.
    pub name: Option<Id>,
    /// `attribute=text` and `over Child`, the most telling first.
    pub own: Range<u32>,
    /// `in …`, which hold for every node below this one.
    pub inherited: Range<u32>,
    /// The names of its attributes.
    pub attributes: Range<u32>,
    pub parent: Option<u32>,
    /// The `BehaviorTree` that it is in.
    pub tree: Option<u32>,
}

/// `<Foo/>`, `<Action ID="Foo"/>` and `<SubTree ID="Foo"/>` are all a `Foo`.
pub(super) fn kind(element: Tag<'_>) -> Cow<'_, str> {
    let is_generic =
        matches!(element.name, "Action" | "Condition" | "Control" | "Decorator" | "SubTree" | "SubTreePlus");
    is_generic.then(|| element.value("ID")).flatten().unwrap_or(element.name.into())
}

/// A kind, as it starts an address.
pub(super) fn label(kind: &str) -> Cow<'_, str> {
    if kind.contains('@') { shorten(&kind.replace('@', " ")).into_owned().into() } else { shorten(kind) }
}

/// Groot names a node after its kind if the user does not.
pub(super) fn name<'a>(element: Tag<'a>, kind: &str) -> Option<Cow<'a, str>> {
    element.value("name").filter(|name| !name.is_empty() && name != kind)
}

/// Users' text as it may stand between an address's brackets.
pub(crate) fn shorten(text: &str) -> Cow<'_, str> {
    let mut last = b' ';
    let is_plain = |byte: u8| {
        let after_space = std::mem::replace(&mut last, byte) == b' ';
        (byte.is_ascii_graphic() && !matches!(byte, b'[' | b']' | b'"')) || (byte == b' ' && !after_space)
    };
    if text.len() <= MAX_LETTERS && text.bytes().all(is_plain) && last != b' ' {
        return text.into();
    }
    let words: Vec<&str> = text.split(|letter: char| letter.is_whitespace() || letter.is_control()).collect();
    let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty()).collect();
    let plain = words.join(" ").replace('[', "(").replace(']', ")").replace('"', "'");
    if plain.chars().count() <= MAX_LETTERS {
        return plain.into();
    }
    // FNV-1a, since a study file keeps the address and needs the same sum from every release.
    let sum =
        plain.bytes().fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let start: String = plain.chars().take(MAX_LETTERS - 8).collect();
    format!("{start}~{:04x}", sum >> 16).into()
}

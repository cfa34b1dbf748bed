//! Picks numbers out of CDR messages, given their types.

use std::collections::HashMap;

use crate::readers::packed::{Scalar, read_unsigned};
use crate::{Address, Fault, Index};

const MAX_DEPTH: usize = 32;

/// The fields of each message type, by the type's name.
pub(crate) type Types = HashMap<String, Vec<Field>>;

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub kind: Kind,
    pub count: Count,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Number(Scalar),
    Text,
    Message(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Count {
    One,
    Fixed(usize),
    /// Its length comes before it.
    Varying,
}

impl Field {
    /// From a type such as `float32[3]` in a .msg file. `qualify` gives the full name of a nested type.
    pub fn new(written: &str, name: &str, qualify: impl Fn(&str) -> String) -> Self {
        let (base, count) = match written.split_once('[') {
            None => (written, Count::One),
            Some((base, length)) => {
                let length = length.trim_end_matches(']').parse().ok().filter(|&length| length > 0);
                (base, length.map_or(Count::Varying, Count::Fixed))
            }
        };
        let kind = match base.split('<').next().unwrap_or(base) {
            "string" => Kind::Text,
            name => Scalar::parse(name).map_or_else(|| Kind::Message(qualify(base)), Kind::Number),
        };
        Self { name: name.into(), kind, count }
    }

    /// The name, with `[*]` if the field is a list.
    pub fn to_address_part(&self) -> String {
        format!("{}{}", self.name, if self.count == Count::One { "" } else { "[*]" })
    }
}

/// The way to some numbers in a message: at each depth, a field's position and its elements.
#[derive(Clone, Debug)]
pub(crate) struct Route(Vec<(usize, Index)>);

impl Route {
    pub fn find(types: &Types, root: &str, address: &Address, signal: &str) -> Result<Self, Fault> {
        let fields_of = |name: &str| {
            types.get(name).ok_or_else(|| {
                Fault::unusable(signal, format!("has the type {name}, which the file does not define"))
            })
        };
        let (mut kind, mut route) = (&Kind::Message(root.into()), Vec::new());
        for part in &address.path {
            let Kind::Message(name) = kind else {
                return Err(Fault::unusable(
                    signal,
                    format!("goes on past a plain value; leave out `.{}`", part.field),
                ));
            };
            let fields = fields_of(name)?;
            let names = || fields.iter().map(|field| field.name.as_str());
            let position = names().position(|name| name == part.field);
            let position = position.ok_or_else(|| Fault::unknown("field", &part.field, names()))?;
            let field = &part.field;
            let index = match (fields[position].count, part.index) {
                (Count::One, None) => Ok(Index::All),
                (Count::One, Some(_)) => Err(format!("gives an index to `{field}`, which is not a list")),
                (_, None) => Err(format!("needs an index, as in `{field}[0]` or `{field}[*]`")),
                (Count::Fixed(length), Some(Index::At(at))) if at >= length => {
                    Err(format!("is past the end of `{field}`, whose indices are 0 to {}", length - 1))
                }
                (_, Some(index)) => Ok(index),
            };
            route.push((position, index.map_err(|cause| Fault::unusable(signal, cause))?));
            kind = &fields[position].kind;
        }
        match kind {
            Kind::Text => Err(Fault::unusable(signal, "is text, not a number")),
            Kind::Message(name) => {
                let names: Vec<_> = fields_of(name)?.iter().map(|field| field.name.as_str()).collect();
                Err(Fault::unusable(
                    signal,
                    format!("is not a number; add one of its fields: {}", names.join(", ")),
                ))
            }
            _ => Ok(Self(route)),
        }
    }

    /// Gives each number on the route to `found`. `None` if the message is not of this type.
    pub fn follow(
        &self,
        types: &Types,
        root: &Kind,
        mut message: Cursor,
        found: &mut dyn FnMut(f64),
    ) -> Option<()> {
        message.pick(types, root, &self.0, found)
    }
}

/// A position in a message.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    big_endian: bool,
}

impl<'a> Cursor<'a> {
    /// Reads the four bytes that name the encoding (DDS-XTypes 1.3, 7.6.3.1.2). ROS 2 writes plain CDR.
    pub fn cdr(message: &'a [u8]) -> Option<Self> {
        let [0, encoding @ (0 | 1), _, _, bytes @ ..] = message else { return None };
        Some(Self { bytes, at: 0, big_endian: *encoding == 0 })
    }

    fn advance(&mut self, size: usize, count: usize) -> Option<&'a [u8]> {
        // An empty list has no padding.
        let start = if count == 0 { self.at } else { self.at.next_multiple_of(size) };
        self.at = start.checked_add(size.checked_mul(count)?)?;
        self.bytes.get(start..self.at)
    }

    /// A string, without its terminator.
    pub fn read_string(&mut self) -> Option<&'a str> {
        let length = self.length(Count::Varying)?;
        Some(str::from_utf8(self.advance(1, length)?).ok()?.trim_end_matches('\0'))
    }

    pub fn bits(&mut self, size: usize) -> Option<u64> {
        let bits = read_unsigned(self.advance(size, 1)?);
        Some(if self.big_endian { bits.swap_bytes() >> (64 - 8 * size) } else { bits })
    }

    fn length(&mut self, count: Count) -> Option<usize> {
        match count {
            Count::One => Some(1),
            Count::Fixed(length) => Some(length),
            Count::Varying => self.bits(4).map(|length| length as usize),
        }
    }

    fn skip(&mut self, types: &Types, kind: &Kind, count: usize, depth: usize) -> Option<()> {
        match kind {
            Kind::Number(scalar) => self.advance(scalar.get_size(), count).map(drop),
            Kind::Text => (0..count).try_for_each(|_| {
                let length = self.length(Count::Varying)?;
                self.advance(1, length).map(drop)
            }),
            Kind::Message(_) if depth == MAX_DEPTH => None,
            Kind::Message(name) => (0..count).try_for_each(|_| match types.get(name)?.as_slice() {
                // ROS 2 gives an empty message one byte.
                [] => self.advance(1, 1).map(drop),
                fields => self.skip_fields(types, fields, depth + 1),
            }),
        }
    }

    fn skip_fields(&mut self, types: &Types, fields: &[Field], depth: usize) -> Option<()> {
        fields.iter().try_for_each(|field| {
            let length = self.length(field.count)?;
            self.skip(types, &field.kind, length, depth)
        })
    }

    fn pick(
        &mut self,
        types: &Types,
        kind: &Kind,
        route: &[(usize, Index)],
        found: &mut dyn FnMut(f64),
    ) -> Option<()> {
        match kind {
            Kind::Number(scalar) => found(scalar.decode(self.bits(scalar.get_size())?)),
            Kind::Text => return None,
            Kind::Message(name) => {
                let (&(position, index), rest) = route.split_first()?;
                let (before, [field, ..]) = types.get(name)?.split_at_checked(position)? else { return None };
                self.skip_fields(types, before, 0)?;
                let length = self.length(field.count)?;
                let elements = match index {
                    Index::At(at) if at < length => at..at + 1,
                    Index::At(_) => 0..0,
                    Index::All => 0..length,
                };
                for element in elements.clone() {
                    self.skip(types, &field.kind, if element == elements.start { element } else { 1 }, 0)?;
                    { *self }.pick(types, &field.kind, rest, found)?;
                }
            }
        }
        Some(())
    }
}

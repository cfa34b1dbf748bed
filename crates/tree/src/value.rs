//! What a blackboard entry can hold, and how one kind is read as another.

use core::fmt;
use core::ops::Deref;
#[cfg(feature = "std")]
use std::{any::Any, collections::VecDeque, sync::Arc};

/// A string that is copied without allocating.
#[derive(Clone)]
#[non_exhaustive]
pub enum Text {
    /// Part of the executable.
    Static(&'static str),
    /// On the heap.
    #[cfg(feature = "std")]
    Shared(Arc<str>),
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Static(text) => text,
            #[cfg(feature = "std")]
            Self::Shared(text) => text,
        }
    }
}

/// Prints the Rust expression for this text, which exported tables rely on.
impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Text::Static({:?})", &**self)
    }
}

#[cfg(feature = "std")]
impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Shared(text.into())
    }
}

/// The content of a blackboard entry, or a constant of a tree.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[repr(u8)]
pub enum Value {
    /// There is no such entry yet, so a script must create it with `:=`.
    #[default]
    Absent,
    /// A port declares the entry, but nothing has been written to it.
    Empty,
    /// Counts as 0 or 1 in arithmetic.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// A real number.
    Real(f64),
    /// A string.
    Text(Text),
    /// A queue for the `Loop` nodes.
    #[cfg(feature = "std")]
    List(Arc<VecDeque<Value>>),
    /// Anything else that leaves pass to each other.
    #[cfg(feature = "std")]
    Object(Arc<dyn Any + Send + Sync>),
}

impl Value {
    /// Whether something has been written.
    #[inline]
    pub fn is_set(&self) -> bool {
        !matches!(self, Self::Absent | Self::Empty)
    }

    /// The value, if it is a number or a boolean.
    #[inline(always)]
    pub fn number(&self) -> Option<f64> {
        // Reals come first and alone, because a jump table here would cost more than the rest of a node.
        if let Self::Real(real) = *self {
            return Some(real);
        }
        core::hint::cold_path();
        self.whole().map(|whole| whole as f64)
    }

    /// The value, if it is a string.
    #[inline]
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The value as a port of type `double` reads it: a string counts up to the end of its first number.
    pub fn to_real(&self) -> Option<f64> {
        let Some(text) = self.text() else { return self.number() };
        let length = text.bytes().take(64).take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
        (1..=length).rev().find_map(|end| text[..end].parse().ok()).filter(|_| !text.starts_with('+'))
    }

    /// The value as a port of type `int` reads it: the string `2.9` is 2, but the real 2.9 is refused.
    pub fn to_integer(&self) -> Option<i64> {
        match self {
            Self::Real(real) => Some(*real as i64).filter(|&whole| whole as f64 == *real),
            Self::Text(text) => {
                let sign = usize::from(text.starts_with('-'));
                text[..sign + text[sign..].bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
            }
            _ => self.whole(),
        }
    }

    /// The value as a condition or a port of type `bool` reads it.
    #[inline]
    pub fn to_boolean(&self) -> Option<bool> {
        match self.text() {
            Some("1" | "true" | "True" | "TRUE") => Some(true),
            Some("0" | "false" | "False" | "FALSE") => Some(false),
            _ => self.number().map(|number| number != 0.0),
        }
    }

    #[inline]
    fn whole(&self) -> Option<i64> {
        match *self {
            Self::Boolean(boolean) => Some(boolean.into()),
            Self::Integer(integer) => Some(integer),
            _ => None,
        }
    }
}

/// Objects are equal only to themselves.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Absent, Self::Absent) | (Self::Empty, Self::Empty) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Real(a), Self::Real(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => **a == **b,
            #[cfg(feature = "std")]
            (Self::List(a), Self::List(b)) => a == b,
            #[cfg(feature = "std")]
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl From<bool> for Value {
    #[inline]
    fn from(boolean: bool) -> Self {
        Self::Boolean(boolean)
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(real: f64) -> Self {
        Self::Real(real)
    }
}

#[cfg(feature = "std")]
impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

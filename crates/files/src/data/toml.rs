//! TOML.

use toml::Spanned;
use toml::de::DeValue;

use super::{Content, Node};
use crate::findings::Findings;
use crate::{Error, Value};

pub(crate) fn read<'a>(text: &'a str, found: &mut Findings) -> Result<Vec<Node<'a>>, Error> {
    let table = toml::de::DeTable::parse(text).map_err(|error| {
        found.error(found.line(error.span().map_or(0, |span| span.start)), error.message())
    })?;
    Ok(vec![node(Spanned::new(table.span(), DeValue::Table(table.into_inner())))])
}

fn node(toml: Spanned<DeValue>) -> Node {
    let span = toml.span();
    let content = match toml.into_inner() {
        DeValue::Table(table) => Content::Map(
            (table.into_iter())
                .map(|(key, value)| (key.get_ref().clone(), key.span().start, node(value)))
                .collect(),
        ),
        DeValue::Array(items) => Content::List(items.into_iter().map(node).collect()),
        DeValue::Integer(integer) => i64::from_str_radix(integer.as_str(), integer.radix())
            .map_or(Content::Other, |integer| Content::Value(Value::Integer(integer))),
        DeValue::Float(real) => Value::decimal(real.as_str()).map_or(Content::Other, Content::Value),
        DeValue::Boolean(on) => Content::Value(Value::Switch(on)),
        DeValue::String(text) => Content::Text(text),
        DeValue::Datetime(_) => Content::Other,
    };
    Node { span, content }
}

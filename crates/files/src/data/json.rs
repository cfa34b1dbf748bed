//! JSON. Comments and trailing commas are let through, as many robots' readers do.

use jsonc_parser::ast::{ObjectPropName, Value as Json};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::{Content, Node};
use crate::findings::Findings;
use crate::{Error, Value};

pub(crate) fn read<'a>(text: &'a str, found: &mut Findings) -> Result<Vec<Node<'a>>, Error> {
    // With commas optional, a slip such as `1 000` would be read as two values.
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options)
        .map_err(|error| found.error(found.line(error.range().start), error.kind()))?;
    Ok(parsed.value.into_iter().map(node).collect())
}

fn node(json: Json) -> Node {
    let span = json.start()..json.end();
    let content = match json {
        Json::Object(object) => Content::Map(
            (object.properties.into_iter())
                .map(|entry| {
                    let start = entry.start();
                    let key = match entry.name {
                        ObjectPropName::String(key) => key.value,
                        ObjectPropName::Word(key) => key.value.into(),
                    };
                    (key, start, node(entry.value))
                })
                .collect(),
        ),
        Json::Array(array) => Content::List(array.elements.into_iter().map(node).collect()),
        Json::NumberLit(number) => Value::decimal(number.value).map_or(Content::Other, Content::Value),
        Json::BooleanLit(switch) => Content::Value(Value::Switch(switch.value)),
        Json::StringLit(text) => Content::Text(text.value),
        Json::NullKeyword(_) => Content::Other,
    };
    Node { span, content }
}

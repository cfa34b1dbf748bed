//! Reads files back with parsers that share no code with those under test.

use retrim_files::{Document, Format, Place, Value};
use serde_json::{Value as Json, json};

/// Every scalar of a file, with the way to it.
fn leaves(format: Format, text: &str) -> Vec<(String, Json)> {
    let text = text.trim_start_matches('\u{feff}');
    let whole = match format {
        Format::Tree | Format::Xml => return xml_leaves(text),
        Format::Yaml => untagged(serde_yaml_ng::from_str(text).unwrap()),
        Format::Json => serde_json::from_str(text).unwrap(),
        Format::Toml => basic_toml::from_str(text).unwrap(),
        other => panic!("{other:?} is read back by the program that runs it"),
    };
    let mut found = Vec::new();
    flatten(whole, String::new(), &mut found);
    found
}

fn untagged(yaml: serde_yaml_ng::Value) -> Json {
    use serde_yaml_ng::Value as Yaml;
    match yaml {
        Yaml::Tagged(tagged) => untagged(tagged.value),
        Yaml::Sequence(items) => items.into_iter().map(untagged).collect(),
        Yaml::Mapping(map) => {
            map.into_iter().map(|(key, value)| (key.as_str().unwrap().to_owned(), untagged(value))).collect()
        }
        scalar => serde_json::to_value(scalar).unwrap(),
    }
}

fn flatten(json: Json, way: String, found: &mut Vec<(String, Json)>) {
    match json {
        Json::Object(map) => {
            map.into_iter().for_each(|(key, value)| flatten(value, format!("{way}.{key}"), found))
        }
        Json::Array(items) => {
            items
                .into_iter()
                .enumerate()
                .for_each(|(index, item)| flatten(item, format!("{way}[{index}]"), found));
        }
        // A list in quotes, as Nav2 writes a footprint.
        Json::String(text) if text.starts_with('[') && serde_json::from_str::<Json>(&text).is_ok() => {
            flatten(serde_json::from_str(&text).unwrap(), way, found);
        }
        scalar => found.push((way[1..].to_owned(), scalar)),
    }
}

/// Each attribute and text, cut into words and the text between them.
fn xml_leaves(text: &str) -> Vec<(String, Json)> {
    let strict = text.replace("&&", "&amp;&amp;");
    let xml = roxmltree::Document::parse(&strict).unwrap();
    let in_word = |letter: char| letter.is_alphanumeric() || "-._".contains(letter);
    let mut found = Vec::new();
    let attributes =
        xml.descendants().flat_map(|node| node.attributes()).map(|one| (one.name(), one.value()));
    let texts = xml.descendants().filter(|node| node.is_text()).filter_map(|node| Some(("", node.text()?)));
    for (name, value) in attributes.chain(texts) {
        let letters: Vec<char> = value.chars().collect();
        for piece in letters.chunk_by(|&a, &b| in_word(a) == in_word(b)).map(String::from_iter) {
            let leaf = serde_json::from_str(&piece.to_lowercase()).unwrap_or(Json::String(piece));
            found.push((name.to_owned(), leaf));
        }
    }
    found
}

fn json_of(value: Value) -> Json {
    match value {
        Value::Real(real) => json!(real),
        Value::Integer(integer) => json!(integer),
        Value::Switch(on) => json!(on),
    }
}

/// Writing a place's own value changes nothing; writing `other` changes that value and nothing else.
pub fn check(document: &Document, place: &Place, other: Value) {
    let (format, old) = (document.format(), document.text());
    let context = format!("{} in {}", place.at, document.name().display());
    assert_eq!(document.find(&place.at).unwrap(), place);
    assert_eq!(document.with_values(&[(place, place.value)]).unwrap(), old, "{context}");
    assert_eq!(place.line, 1 + old[..place.span.start].matches('\n').count(), "{context}");

    let new = document.with_values(&[(place, other)]).unwrap();
    assert!(new.starts_with(&old[..place.span.start]) && new.ends_with(&old[place.span.end..]), "{context}");
    let (before, after) = (leaves(format, old), leaves(format, &new));
    assert_eq!(before.len(), after.len(), "{context}");
    let changes: Vec<_> = before.iter().zip(&after).filter(|(was, is)| was != is).collect();
    let [((_, was), (way, is))] = changes[..] else { panic!("{context}: {changes:?}") };
    assert_eq!(*is, json_of(other), "{context}");
    assert_eq!(was.as_f64().or(was.as_bool().map(f64::from)), Some(place.value.number()), "{context}");
    match format {
        Format::Tree => assert!(way == "default" || place.at.contains(&format!("@{way}")), "{context}"),
        Format::Xml => {
            assert!(["", "value", "default"].contains(&&**way) || place.at.contains(&format!("@{way}")))
        }
        _ => assert_eq!(*way, place.at),
    }

    let again = Document::parse(document.name(), new).unwrap();
    assert_eq!(again.find(&place.at).unwrap().value, other, "{context}");
    assert!(again.places().iter().map(|place| &place.at).eq(document.places().iter().map(|place| &place.at)));
}

/// The addresses of all the numbers and switches in YAML, JSON or TOML, sorted.
pub fn tunable(document: &Document) -> Vec<String> {
    let all = leaves(document.format(), document.text()).into_iter();
    let mut ways: Vec<_> =
        all.filter(|(_, leaf)| leaf.is_number() || leaf.is_boolean()).map(|(way, _)| way).collect();
    ways.sort();
    ways
}

/// The addresses that the scan offers, sorted.
pub fn offered(document: &Document) -> Vec<String> {
    let mut addresses: Vec<_> = document.places().iter().map(|place| place.at.clone()).collect();
    addresses.sort();
    addresses
}

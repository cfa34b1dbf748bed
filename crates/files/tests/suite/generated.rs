//! The corpus's promises, on generated files in many styles.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use retrim_files::{Document, Format, Value};

use crate::{oracle, parse, tree};

#[derive(Clone, Debug)]
enum Data {
    Scalar(String),
    List(Vec<Data>),
    Map(Vec<Data>),
}

fn number() -> impl Strategy<Value = String> + Clone {
    prop_oneof!["-?[1-9][0-9]{0,4}", "-?[0-9]\\.[0-9]{1,4}", "[1-9]\\.[0-9]e-0?[1-9]"]
}

fn data() -> impl Strategy<Value = Data> {
    let scalar = prop_oneof![3 => number(), 1 => "true|false", 1 => "\"[aé机🤖#:][aé机🤖#:, 1.]{0,6}\""];
    let nested = scalar.prop_map(Data::Scalar).prop_recursive(3, 24, 4, |inner| {
        let items = prop::collection::vec(inner, 1..4);
        prop_oneof![items.clone().prop_map(Data::List), items.prop_map(Data::Map)]
    });
    prop::collection::vec(nested, 1..5).prop_map(Data::Map)
}

fn key(index: usize) -> &'static str {
    ["gain", "größe", "/**", "Critic.scale", "two words"][index]
}

fn inline(data: &Data, sign: &str, comma: &str) -> String {
    let entry = |(index, item)| format!("\"{}\"{sign}{}", key(index), inline(item, sign, comma));
    match data {
        Data::Scalar(text) => text.clone(),
        Data::List(items) => format!(
            "[{}]",
            items.iter().map(|item| inline(item, sign, comma)).collect::<Vec<_>>().join(comma)
        ),
        Data::Map(items) => {
            format!("{{{}}}", items.iter().enumerate().map(entry).collect::<Vec<_>>().join(comma))
        }
    }
}

fn block_yaml(data: &Data, indent: usize) -> String {
    let line = |lead: &str, item| format!("\n{:indent$}{lead}{}", "", block_yaml(item, indent + 2));
    match data {
        Data::Scalar(text) => format!("  {text} # was 1.5 – 速度"),
        Data::List(items) if items.len() == 3 => format!(" !list {}", inline(data, ": ", ", ")),
        Data::List(items) => items.iter().map(|item| line("-", item)).collect(),
        Data::Map(items) => {
            items.iter().enumerate().map(|(index, item)| line(&format!("{}:", key(index)), item)).collect()
        }
    }
}

fn toml(data: &Data) -> String {
    let Data::Map(items) = data else { unreachable!() };
    let entry = |(index, item)| format!("\"{}\" = {} # é 2\n", key(index), inline(item, " = ", ", "));
    let entries: String = items.iter().enumerate().map(entry).collect();
    format!("{entries}[table]\n{entries}[[rows]]\n{entries}[[rows]]\n{entries}")
}

fn nodes() -> impl Strategy<Value = String> {
    let attributes = (
        "( name=\"[aé]\")?( mode='(fast|slow)')?",
        prop::option::of(number().prop_map(|n| format!("\n  speed = \"{n}\""))),
        prop::option::of(
            prop::collection::vec("-?[0-9]\\.[0-9]", 2..4).prop_map(|n| format!(" pose='{}'", n.join(";"))),
        ),
        prop::option::of(
            (number(), number()).prop_map(|(a, b)| format!(" _while=\"é &lt; {a} && y&gt;({b})\"")),
        ),
    );
    let attributes =
        attributes.prop_map(|(a, b, c, d)| a + &[b, c, d].into_iter().flatten().collect::<String>());
    let leaf = prop_oneof![
        ("Move|Action ID=\"Move\"|SubTree ID=\"Dock\"", attributes.clone())
            .prop_map(|(tag, rest)| format!("<{tag}{rest}/>")),
        (number(), number())
            .prop_map(|(a, b)| format!("<Script code=\"x:={a}; x += {b} * y\"/><!-- 3 -->\n")),
    ];
    leaf.prop_recursive(3, 16, 4, move |inner| {
        ("Sequence|Fallback", attributes.clone(), prop::collection::vec(inner, 1..4))
            .prop_map(|(tag, rest, children)| format!("<{tag}{rest}>\n{}</{tag}>", children.concat()))
    })
}

fn elements() -> impl Strategy<Value = String> {
    let list = prop::collection::vec("-?[0-9]\\.[0-9]", 2..4).prop_map(|items| items.join("  "));
    let leaf = prop_oneof![
        ("gain|größe", number()).prop_map(|(name, n)| format!("<param value = '{n}'\n name=\"{name}\"/>")),
        (list.clone(), number())
            .prop_map(|(list, n)| format!("<origin xyz=\"{list}\" k=\"deg({n})\"/><!-- 3 -->")),
        prop_oneof![number(), list].prop_map(|text| format!("<pose>\n  {text} </pose>\n")),
        Just("<mesh file='arm_2.stl' on='true'>R&amp;D</mesh>".to_owned()),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        ("link|x:joint", "( name='[aé]')?", prop::collection::vec(inner, 1..4))
            .prop_map(|(tag, name, children)| format!("<{tag}{name}>\n{}</{tag}>", children.concat()))
    })
}

fn check_all(name: &str, text: &str, windows: bool, (digits, exponent): (i64, i32)) {
    let text = if windows { format!("\u{feff}{}", text.replace('\n', "\r\n")) } else { text.to_owned() };
    let document = parse(name, &text);
    if !matches!(document.format(), Format::Tree | Format::Xml) {
        assert_eq!(oracle::offered(&document), oracle::tunable(&document));
    }
    for place in document.places() {
        let other = match place.value {
            Value::Real(_) => Value::Real(format!("{digits}e{exponent}").parse().unwrap()),
            Value::Integer(_) => Value::Integer(digits),
            Value::Switch(on) => Value::Switch(!on),
        };
        if other != place.value {
            oracle::check(&document, place, other);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn data_values_change_alone(data in data(), windows: bool, other in (-999..999_i64, -12..9)) {
        check_all("a.yaml", &block_yaml(&data, 0)[1..], windows, other);
        check_all("a.json", &inline(&data, " : ", ",\n\t"), windows, other);
        check_all("a.toml", &toml(&data), windows, other);
    }

    #[test]
    fn tree_values_change_alone(nodes in nodes(), windows: bool, other in (-999..999_i64, -12..9)) {
        check_all("a.xml", &tree(&nodes), windows, other);
    }

    #[test]
    fn xml_values_change_alone(elements in elements(), windows: bool, other in (-999..999_i64, -12..9)) {
        check_all("a.urdf", &format!("<robot xmlns:x='x'>{elements}</robot>"), windows, other);
    }

    #[test]
    fn a_damaged_file_is_refused_or_stays_writable(
        data in data(),
        nodes in nodes(),
        elements in elements(),
        slips in prop::collection::vec((any::<prop::sample::Index>(), "[-\\[\\]{}&*!:\"'<>|%,($\\\\\n\r\té#]{0,2}"), 40),
    ) {
        let json = inline(&data, ":", ",");
        for (name, text) in [("a.yaml", block_yaml(&data, 0)), ("a.json", json), ("a.toml", toml(&data)), ("a.xml", tree(&nodes)), ("a.urdf", elements), ("a.cfg", toml(&data))] {
            for (index, slip) in &slips {
                let (at, letter) = *index.get(&text.char_indices().collect::<Vec<_>>());
                let damaged = format!("{}{slip}{}", &text[..at], &text[at + letter.len_utf8()..]);
                let Ok(document) = Document::parse(name, damaged) else { continue };
                let same: Vec<_> = document.places().iter().map(|place| (place, place.value)).collect();
                prop_assert_eq!(document.with_values(&same).unwrap(), document.text());
            }
        }
    }
}

//! An address follows its value through edits, or fails; it never moves to another value.

use retrim_files::{Error, Value, select};

use crate::{listing, parse, tree};

const KICK: &str = r#"<Kick _while="decision == 'kick'" speed="0.8"/>"#;
const CROSS: &str = r#"<Kick _while="decision == 'cross'" speed="0.4"/>"#;
const AT: &str = "Kick[_while=decision=='cross']@speed";

fn value_at(nodes: &str, at: &str) -> Result<Value, Error> {
    parse("a.xml", &tree(nodes)).find(at).map(|place| place.value)
}

#[test]
fn an_address_survives_reformatting_reordering_and_new_neighbours() {
    assert_eq!(parse("a.xml", &tree(&format!("{KICK}{CROSS}"))).places()[1].at, AT);
    let from_groot =
        "<Action speed='0.4'\r\n name=\"Kick\" _while=\"decision==&apos;cross&apos;\" ID=\"Kick\"/>";
    for nodes in
        [format!("{CROSS}{KICK}"), format!("{KICK}<Inverter>{from_groot}</Inverter>{KICK}"), CROSS.into()]
    {
        assert_eq!(value_at(&nodes, AT).unwrap(), Value::Real(0.4));
    }
}

#[test]
fn an_address_that_is_gone_or_doubled_is_an_error_with_candidates() {
    let gone = value_at(KICK, AT).unwrap_err();
    assert!(
        matches!(&gone, Error::NoMatch { nearest, .. } if nearest[0].starts_with("Kick@speed")),
        "{gone}"
    );
    let doubled = value_at(&format!("{CROSS}{KICK}{CROSS}"), AT).unwrap_err();
    assert!(matches!(&doubled, Error::Ambiguous { matches, .. } if matches.len() == 2), "{doubled}");
    let slip = parse("a.yaml", "a:\n  vx_min: 1\n  vx_max: 2\nb: 3").find("a.vx_mx").unwrap_err();
    assert!(matches!(&slip, Error::NoMatch { nearest, .. } if nearest[2].starts_with('b')), "{slip}");
}

#[test]
fn twins_are_told_apart_by_their_surroundings_and_last_by_position() {
    let nodes = r#"<Sequence name="dock"><Wait s="1"/></Sequence><Fallback><Wait s="2"/><Wait s="3"/></Fallback>
        <Delay ms="4"><Spin/></Delay><Delay ms="5"><BackUp/></Delay>"#;
    let expected = [
        "Wait[in dock]@s = 1",
        "Wait[in Fallback][1 of 2]@s = 2",
        "Wait[in Fallback][2 of 2]@s = 3",
        "Delay[over Spin]@ms = 4",
        "Delay[over BackUp]@ms = 5",
    ];
    assert_eq!(listing(&parse("a.xml", &tree(nodes))), expected);
    let one_more = nodes.replace("<Fallback>", "<Fallback><Wait s=\"9\"/>");
    assert!(value_at(&one_more, "Wait[in Fallback][1 of 2]@s").is_err());
}

#[test]
fn a_pattern_prefers_whole_words() {
    let yaml = parse("a.yaml", "Follow:\n  v: 1\n  v_max: 2\n  w_max: 3\n  limits: [4, 5]");
    let xml = parse("a.xml", &tree(&format!("{KICK}{CROSS}")));
    let selected = |pattern| -> Vec<f64> {
        select(&[&yaml, &xml], pattern).iter().map(|(_, place)| place.value.number()).collect()
    };
    assert_eq!(selected("v"), [1.0]);
    assert_eq!(selected("Follow.*_max"), [2.0, 3.0]);
    assert_eq!(selected("limits"), [4.0, 5.0]);
    assert_eq!(selected("limits[1]"), [5.0]);
    assert_eq!(selected("MAX"), [2.0, 3.0]);
    assert_eq!(selected("Kick@speed"), [0.8, 0.4]);
    assert_eq!(selected(AT), [0.4]);
    assert_eq!(selected("cross*speed"), [0.4]);
    assert!(selected("nothing").is_empty());
}

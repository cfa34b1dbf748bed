//! Numbers that a regular expression marks, and patterns for several places.

use retrim_files::{Document, Error, Value, covers};

use crate::parse;

#[test]
fn an_expression_finds_its_number_again_whatever_was_written() {
    let text = "\u{feff}// é\r\nconst GAIN: f32 = 12;\r\n";
    for at in [r"regex:GAIN: f32 = (\d+);$", r"regex:^const GAIN.*(\d)", r"regex:f32 =(.*);"] {
        let document = parse("a.rs", text);
        let place = document.find(at).unwrap();
        assert_eq!((place.value, place.line), (Value::Integer(12), 2));
        let tuned = document.with_reals(&[(place, Value::Real(-0.25))]).unwrap();
        assert_eq!(tuned, text.replace("12", "-0.25"));
        assert_eq!(parse("a.rs", &tuned).find(at).unwrap().value, Value::Real(-0.25));
    }
}

#[test]
fn several_matches_have_addresses_of_their_own() {
    let document = parse("a.m", "k = 1.5e-1; k = 2.;");
    assert!(matches!(document.find(r"regex:k = (\S+)"), Err(Error::Ambiguous { .. })));
    let second = document.find(r"regex[2 of 2]:k = (\S+)").unwrap();
    assert_eq!(document.with_reals(&[(second, Value::Real(0.5))]).unwrap(), "k = 1.5e-1; k = 0.5;");
    assert!(document.find(r"regex[2 of 3]:k = (\S+)").is_err());
}

#[test]
fn every_refusal_names_the_way_round_and_that_way_works() {
    let unknown = parse("a.rs", "let k = 1.5;").find("k").unwrap_err();
    let broken = Document::parse("a.yaml", "k: 1.5\n@{ oops".into()).unwrap_err();
    assert!([unknown, broken].iter().all(|error| error.to_string().contains("regex:")));
    let lenient = Document::parse_leniently("a.yaml", "k: 1.5\n@{ oops".into()).unwrap();
    assert_eq!(lenient.find(r"regex:k: (\S+)").unwrap().value, Value::Real(1.5));
    for (at, cause) in [
        ("regex:k", "one group"),
        ("regex:(k)(.)", "one group"),
        ("regex:(", "not a regular"),
        ("regex:x(.)", "no number"),
    ] {
        assert!(lenient.find(at).unwrap_err().to_string().contains(cause), "{at}");
    }
}

#[test]
fn a_pattern_covers_whole_addresses_and_the_items_of_lists() {
    for (pattern, at, expected) in [
        ("kd[*]", "kd[12]", true),
        ("kd", "kd[1][0]", true),
        ("kd", "kd_max", false),
        ("kd", "kd[1].limit", false),
        ("*.p", "gains.hip.p", true),
        ("*.p", "gains.hip.pose", false),
        ("/**.kd", "/**.kd[0]", true),
        ("/**.kd", "/arm.kd[0]", false),
        ("Wait@s", "Wait[in dock]@s", true),
        ("regex:k=(.)", "regex[1 of 2]:k=(.)", true),
        ("*", "regex:k=(.)", false),
    ] {
        assert_eq!(covers(pattern, at), expected, "{pattern} {at}");
    }
}

//! Rounding, constraints and exact statistics.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use retrim_tune::*;

use crate::support::*;

#[test]
fn constraints_read_as_mathematics() {
    let mut parameters = unit_space(&[0.1, 0.2]).parameters;
    parameters.push(choice("planner", &["grid", "tree"]));
    let holds =
        |text| Constraint::parse(text, &parameters).map(|constraint| constraint.holds(&[0.1, 0.2, 1.0]));
    for text in [
        "x0 + x1 <= 0.3",
        "0 < x0 < x1",
        "-x0^2 < 0",
        "max(x0, x1) / 2 == x0 or x0 > 0.1",
        "planner == 'grid' or x0 < 1e0",
    ] {
        assert_eq!(holds(text), Ok(true), "{text}");
    }
    for text in
        ["x0 + x1 < 0.3", "0 < x1 < x0", "sqrt(-x0) < 1", "planner != 'tree' && x0 < 1", "1 - x0 - x1 > 0.8"]
    {
        assert_eq!(holds(text), Ok(false), "{text}");
    }
    assert!(holds("x_1 < 1").unwrap_err().to_string().contains("did you mean `x1`"));
    assert_eq!(holds("x0 + x1"), Err(ConstraintError::NotACondition));
}

fn constrained(texts: &[&str]) -> Result<Space, ConstraintError> {
    let mut space = unit_space(&[0.5, 0.5, 0.5]);
    space.parameters.extend(
        [("n", 4.0), ("m", 2.0)].map(|(name, start)| number(name, start, (0.0, 40.0), true, None, false)),
    );
    space.parameters.push(choice("planner", &["grid", "tree"]));
    space.constraints =
        texts.iter().map(|text| Constraint::parse(text, &space.parameters)).collect::<Result<_, _>>()?;
    space.check_room().map(|()| space)
}

#[test]
fn constraints_that_leave_no_room_are_refused() {
    let pinning: [&[&str]; 6] = [
        &["x0 == 0.25 / x1"],
        &["x0 + x1 + x2 == 1.5"],
        &["x0 <= x1", "x0 >= x1"],
        &["abs(x0 - x1) < 1e-9"],
        &["x0 <= x1 <= x2", "x2 <= x0"],
        &["x0 == 0.5"],
    ];
    for texts in pinning {
        assert_eq!(constrained(texts), Err(ConstraintError::NoRoom("x0".into())), "{texts:?}");
    }
    for text in
        ["x0 <= x1 <= x2", "abs(x0 - x1) <= 0.01", "planner == 'grid'", "planner == 'tree' or x0 == 0.5"]
    {
        assert!(constrained(&[text]).is_ok(), "{text}");
    }
    let alone = [choice("planner", &["grid", "tree"])];
    assert_eq!(
        Constraint::parse("planner == 'grid'", &alone),
        Err(ConstraintError::NoRoom("planner".into()))
    );
}

#[test]
fn an_equality_of_whole_numbers_is_followed() {
    let (space, history) = (constrained(&["n == 2 * m", "planner == 'grid'"]).unwrap(), History::default());
    let enforced = |wanted: [f64; 6]| Limits::new(&space, &history).enforce(&wanted);
    assert_eq!(enforced([0.9, 0.5, 0.5, 4.0, 9.0, 1.0]), [0.9, 0.5, 0.5, 18.0, 9.0, 0.0]);
    assert_eq!(enforced([0.5, 0.5, 0.5, 30.0, 2.0, 0.0]), [0.5, 0.5, 0.5, 30.0, 15.0, 0.0]);
}

#[test]
fn exact_statistics_match_known_values() {
    assert!((Interval::exact(14, 14).low - 0.05f64.powf(1.0 / 14.0)).abs() < 1e-9);
    assert!((Interval::exact(5, 10).high - 0.7776).abs() < 1e-4);
    assert!((statistics::chance_of_lead((4, 4), (0, 4)) - 1.0 / 70.0).abs() < 1e-12);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_is_wanted_the_result_is_allowed(
        wanted in prop::array::uniform3(prop_oneof![-2.0..12.0, prop::num::f64::ANY]),
        anchor in prop::array::uniform3(-1.0..3.0),
    ) {
        let mut space = Space::new(vec![
            Parameter { max_step: Some(0.07), ..Parameter::real("a", 0.31, 0.0, 1.0) },
            Parameter { max_step: Some(0.4), ..number("b", 0.33, (0.1, 2.0), false, Some(0.15), true) },
            number("c", 2.0, (0.0, 9.0), true, None, false),
        ]);
        space.constraints.push(Constraint::parse("a * c < b + 0.5", &space.parameters).unwrap());
        let mut history = History::default();
        history.push(Trial { state: State::Done(Ending::Success.into()), ..Trial::of(anchor.to_vec()) });
        let limits = Limits::new(&space, &history);
        let setting = limits.enforce(&wanted);
        prop_assert_eq!(limits.check(&setting), Ok(()));
        prop_assert_eq!(limits.enforce(&setting), setting);
    }

    #[test]
    fn no_constraint_text_panics(text in "[x01 ()<>=+*^.,é'-]{0,24}") {
        let parameters = unit_space(&[0.1, 0.2]).parameters;
        if let Ok(constraint) = Constraint::parse(&text, &parameters) {
            constraint.holds(&[0.1, 0.2]);
            prop_assert!(text.contains(['<', '>', '=']));
        }
    }
}

//! Exact properties of the bisection and of the sequential test.

use retrim_benchmark::regressions::{SCENARIOS, Scenario, simulate_tests};
use retrim_tune::sequential::SequentialTest;

#[test]
fn bisection_of_a_deterministic_robot_concludes_with_the_true_cause() {
    for scenario in
        SCENARIOS.iter().filter(|scenario| scenario.change_count == 14 && scenario.rates == [0.95, 0.1])
    {
        for (seed, change_count) in [scenario.culprit_count.max(1), 9].into_iter().enumerate() {
            let scenario = Scenario { rates: [1.0, 0.0], checkpoint: 60, change_count, ..*scenario };
            let record = scenario.run_bisection(seed as u64);
            assert!(
                record.conclusion == Some(true) && record.is_minimal_at_checkpoint,
                "{scenario:?} {record:?}"
            );
        }
    }
}

#[test]
fn sequential_test_has_walds_boundaries_and_error_rates() {
    let test = SequentialTest::new(0.9, None);
    let counts = [(11, 0), (12, 0), (0, 2), (0, 3), (49, 11), (48, 12)];
    let expected = [None, Some(true), None, Some(false), Some(true), Some(false)];
    assert_eq!(counts.map(|(successes, failures)| test.decide(successes, failures)), expected);
    assert_eq!(SequentialTest::new(1.0, None).decide(90, 1), Some(false));
    assert!(
        simulate_tests(0.9, 0.9, 5000).0 > 0.94 && simulate_tests(0.9, test.regressed_rate, 5000).0 < 0.06
    );
}

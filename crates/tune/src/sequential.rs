//! Wald's sequential probability ratio test of a success rate, truncated at a trial count.

/// Wald's bound on the probability of either wrong decision.
const ERROR_RATE: f64 = 0.05;
/// A regression multiplies the odds of a failure at the target by this.
const REGRESSION_ODDS_RATIO: f64 = 4.0;
/// The default limit on trials, as a multiple of the fewest that can pass.
const TRUNCATION_FACTOR: usize = 5;

/// Tests "the success rate is `target`" against "it is `regressed_rate`".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SequentialTest {
    /// The rate that should pass, from 0 to 1.
    pub target: f64,
    /// The rate that should fail, from 0 to 1.
    pub regressed_rate: f64,
    /// The trial count at which the more likely of the two rates decides.
    pub max_trials: usize,
    /// The log likelihood ratio of one success and of one failure, positive in favour of `target`.
    increments: [f64; 2],
}

impl SequentialTest {
    /// No number of trials shows a rate of 1, so that target needs the successes of 0.99, and allows no failure.
    pub fn new(target: f64, max_trials: Option<usize>) -> Self {
        let rate = if target < 1.0 { target.max(0.01) } else { 0.99 };
        let regressed_rate = rate / (rate + REGRESSION_ODDS_RATIO * (1.0 - rate));
        let failure_increment =
            if target < 1.0 { libm::log((1.0 - rate) / (1.0 - regressed_rate)) } else { f64::MIN };
        let increments = [libm::log(rate / regressed_rate), failure_increment];
        // At a low target a failure says less than a success, so it sets the limit.
        let fewest_trials = (compute_threshold() / increments[0].min(-increments[1])).ceil() as usize;
        let max_trials = max_trials.unwrap_or(fewest_trials.saturating_mul(TRUNCATION_FACTOR));
        Self { target, regressed_rate, max_trials, increments }
    }

    /// Whether the test passes with these counts; `None` if it needs another trial.
    pub fn decide(&self, success_count: usize, failure_count: usize) -> Option<bool> {
        let ratio = success_count as f64 * self.increments[0] + failure_count as f64 * self.increments[1];
        (ratio.abs() >= compute_threshold() || success_count + failure_count >= self.max_trials)
            .then_some(ratio > 0.0)
    }
}

/// ln(1 / α), which bounds both error rates by α without the approximation in ln((1 - β) / α).
fn compute_threshold() -> f64 {
    -libm::log(ERROR_RATE)
}

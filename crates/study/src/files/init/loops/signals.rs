//! The setpoints, feedbacks and commands in a recording, found by their names and by how their samples relate.

use retrim_trace::RecordingInfo;

use super::series::{Series, compute_correlation, compute_mean, list_differences};
use super::tokens::{Tokens, select_maxima};

const SETPOINTS: &str =
    "setpoint* set sp sv target* tgt tar ref reference goal desired des demand* wanted request*";
/// These name a setpoint or a controller's output.
const DEMANDS: &str = "cmd command*";
const COMMANDS: &str = "output out u cmd command* pwm duty volt* effort torque force power throttle thrust drive control applied elevator";
const FEEDBACKS: &str =
    "actual act measure* meas feedback fb input pv process present current sensor value data y";
/// Quantities that loops control, and units.
const QUANTITIES: &str = "position speed temperature height depth level pressure flow heading distance \
    c deg degrees rad radians m mm meters s per";
/// Signals that derive from a loop's own, and clocks.
const DERIVED: &str = "err error* term pterm iterm dterm integral derivative kp ki kd gain* dot \
    time timestamp stamp millis micros seq battery vbat";
/// The most signals whose samples are compared.
const MAX_CANDIDATES: usize = 200;
/// The most setpoints among them.
const MAX_SETPOINTS: usize = 48;
/// The fewest samples of a feedback.
const MIN_SAMPLES: usize = 5;
/// Without evidence from its name, a feedback must remove this share of the error that it would have if it stood still.
const MIN_TRACKING: f64 = 0.25;

/// The signals of one loop.
#[derive(Clone, Debug)]
pub(super) struct SignalSet<'a> {
    pub setpoint: &'a Series,
    pub feedback: &'a Series,
    pub command: Option<&'a Series>,
}

fn is_setpoint_name(tokens: &Tokens) -> bool {
    tokens.contains_any(SETPOINTS) && !tokens.contains_any(DERIVED)
}

/// The names of the signals that may belong to a loop: those most like a setpoint's or one of `hints` are first.
pub(super) fn list_candidates(info: &RecordingInfo, hints: &Tokens) -> Vec<String> {
    let names = info.groups.iter().filter(|group| group.sample_count > 0).flat_map(|group| &group.signals);
    let (mut setpoints, mut others): (Vec<_>, Vec<_>) =
        names.map(|name| (name, Tokens::parse(name))).partition(|(_, tokens)| is_setpoint_name(tokens));
    setpoints.sort_by_cached_key(|(_, tokens)| usize::MAX - tokens.count_shared(hints));
    setpoints.truncate(MAX_SETPOINTS);
    others.sort_by_cached_key(|(_, tokens)| {
        let similarity = setpoints.iter().map(|(_, setpoint)| setpoint.count_shared(tokens)).max();
        (!tokens.contains_any("enabled armed"), usize::MAX - similarity.unwrap_or(0))
    });
    setpoints.into_iter().chain(others).take(MAX_CANDIDATES).map(|(name, _)| name.clone()).collect()
}

/// The mean error of `feedback`, weighted by the evidence of the names. `None` if it does not follow `setpoint`.
fn score_feedback(setpoint: &Series, feedback: &Series) -> Option<f64> {
    let stem = setpoint.tokens.remove_all(SETPOINTS).remove_all(DEMANDS).remove_all(FEEDBACKS);
    let own = feedback.tokens.remove_all(FEEDBACKS);
    let is_named = setpoint.tokens.contains_any(SETPOINTS) || setpoint.tokens.contains_any(DEMANDS);
    let is_extension =
        own.count_shared(&stem) == stem.0.len() && own.remove_all(QUANTITIES) == stem.remove_all(QUANTITIES);
    let weight = match () {
        () if is_named && own == stem => 0.2,
        () if is_named && is_extension => 0.4,
        () if own.remove_all(&stem.0.join(" ")).contains_any(COMMANDS) => 4.0,
        () => 1.0,
    };
    let error = compute_mean(feedback.list_errors(setpoint).into_iter().map(f64::abs));
    let idle_error = compute_mean(setpoint.values.iter().map(|target| (target - feedback.values[0]).abs()));
    let (tracking, level) = (1.0 - error / idle_error, compute_mean(setpoint.values.iter().copied()));
    let [low, high] = feedback.get_range();
    // A loop that oscillates or holds a level has no tracking to show, but its feedback is in the setpoint's unit.
    let is_comparable = tracking > 0.05 || (low..=high).contains(&level) || error < 0.2 * level.abs();
    let is_following = tracking > MIN_TRACKING && feedback.is_smooth();
    (error > 0.0 && (is_following || (weight < 1.0 && is_comparable))).then_some(weight * error)
}

impl<'a> SignalSet<'a> {
    pub fn get_tokens(&self) -> Tokens {
        self.setpoint.tokens.merge(&self.feedback.tokens)
    }

    /// The correlation of `signal` with the loop's error, and that of their differences.
    pub fn correlate_with_error(&self, signal: &Series) -> [f64; 2] {
        let errors = self.feedback.list_errors(self.setpoint);
        [
            compute_correlation(&errors, &signal.values),
            compute_correlation(&list_differences(&errors), &list_differences(&signal.values)),
        ]
    }

    /// The mean error divided by the distance that the setpoint demands, as a share of the recording's length.
    /// For a step response without overshoot, this is its mean residence time.
    pub fn estimate_response_share(&self) -> f64 {
        let errors = self.feedback.list_errors(self.setpoint);
        let travel = errors[0].abs()
            + list_differences(&self.setpoint.values).iter().map(|step| step.abs()).sum::<f64>();
        (compute_mean(errors.iter().map(|error| error.abs())) / travel).clamp(0.001, 0.25)
    }

    /// A wrong command misleads the identification, and a missing one costs little. So it must move with the error.
    fn find_command(&self, unused: &[&'a Series]) -> Option<&'a Series> {
        let tokens = self.get_tokens();
        let is_named =
            |signal: &&&Series| signal.tokens.remove_all(&tokens.0.join(" ")).contains_any(COMMANDS);
        let named = select_maxima(unused.iter().filter(is_named).copied(), |signal| {
            signal.tokens.count_shared(&tokens)
        });
        let errors = self.feedback.list_errors(self.setpoint);
        let is_error = |signal: &Series| {
            let distance =
                compute_mean(errors.iter().zip(&signal.values).map(|(a, b)| (a.abs() - b.abs()).abs()));
            distance < 0.01 * compute_mean(errors.iter().map(|error| error.abs()))
        };
        let score = |signal: &'a Series| {
            let [level, change] = self.correlate_with_error(signal);
            let is_command =
                if named.is_empty() { change > 0.6 && !is_error(signal) } else { level.max(change) > 0.2 };
            is_command.then_some((level.max(change), signal))
        };
        // In a recording of many signals, one moves with the error by chance.
        let candidates = if named.is_empty() && unused.len() <= 4 { unused } else { &named };
        candidates
            .iter()
            .copied()
            .filter_map(score)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, signal)| signal)
    }
}

/// Pairs each of `setpoints` with its best feedback. A feedback with several keeps the nearest: a profile's
/// setpoint, and not its goal.
fn pair_signals<'a>(setpoints: Vec<&'a Series>, signals: &[&'a Series]) -> Vec<SignalSet<'a>> {
    let is_feedback = |signal: &&&Series| {
        signal.sample_count >= MIN_SAMPLES
            && signal.change_count > 0
            && !setpoints.iter().any(|setpoint| setpoint.name == signal.name)
    };
    let find_feedback = |&setpoint: &&'a Series| {
        let scored = signals
            .iter()
            .filter(is_feedback)
            .filter_map(|&signal| Some((score_feedback(setpoint, signal)?, signal)));
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(score, feedback)| (score, setpoint, feedback))
    };
    let pairs: Vec<_> = setpoints.iter().filter_map(find_feedback).collect();
    let is_nearest = |&(index, &(score, _, feedback)): &(usize, &(f64, &Series, &Series))| {
        pairs.iter().enumerate().all(|(other_index, other)| {
            other.2.name != feedback.name || (score, index) <= (other.0, other_index)
        })
    };
    let nearest = pairs.iter().enumerate().filter(is_nearest);
    nearest.map(|(_, &(_, setpoint, feedback))| SignalSet { setpoint, feedback, command: None }).collect()
}

/// The loops that ran in a recording. `constants` are the setpoints that the files state, for one that logs none.
pub(super) fn find_signal_sets<'a>(series: &'a [Series], constants: &'a [Series]) -> Vec<SignalSet<'a>> {
    let is_relevant = |signal: &&Series| {
        !signal.tokens.contains_any(DERIVED)
            && !signal.tokens.contains_any("enabled armed")
            && !signal.is_clock()
    };
    let signals: Vec<&Series> = series.iter().filter(is_relevant).collect();
    let select = |is_selected: &dyn Fn(&Series) -> bool| -> Vec<&'a Series> {
        signals.iter().copied().filter(|signal| is_selected(signal)).collect()
    };
    let setpoints_by_evidence = [
        select(&|signal| is_setpoint_name(&signal.tokens)),
        select(&|signal| signal.tokens.contains_any(DEMANDS)),
        // A setpoint mostly holds its value, and a measurement does not.
        select(&|signal| {
            signal.sample_count >= MIN_SAMPLES
                && 10 * signal.change_count < signal.sample_count
                && !signal.tokens.contains_any(COMMANDS)
        }),
        constants.iter().collect(),
    ];
    let mut pairings = setpoints_by_evidence.into_iter().map(|setpoints| pair_signals(setpoints, &signals));
    let mut sets = pairings.find(|sets| !sets.is_empty()).unwrap_or_default();
    let is_used = |signal: &Series| {
        sets.iter().any(|set| [set.setpoint, set.feedback].iter().any(|used| used.name == signal.name))
    };
    let unused = select(&|signal| !is_used(signal) && !is_setpoint_name(&signal.tokens));
    sets.iter_mut().for_each(|set| set.command = set.find_command(&unused));
    // A second heater that is switched off is in the log too.
    let is_active = |set: &SignalSet| set.command.is_some() || set.setpoint.get_range() != [0.0; 2];
    select_maxima(sets, |set| usize::from(is_active(set)))
}

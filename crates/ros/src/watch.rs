//! A trial's topics: its measurements, and the conditions that end it.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use retrim_trace::{Fault, Reduced, Reducer, TREE_LOG_TOPIC, TreeLog, Unmeasured};
use serde_json::json;

use crate::link::Link;
use crate::protocol::{Cdr, Content, Line, Peer};
use crate::signal::{RESULT, Signal, get_feedback_topic, subscribe};
use crate::state::State;
use crate::{Condition, Config, Ending, Error, Result, Trial};

/// How long a condition that held before a trial gets to show that it is over.
const CLEARING: Duration = Duration::from_secs(1);
/// How long a trial's start is delayed for the first sample of a periodic signal of `crash_when`.
const FIRST_SAMPLE_TIMEOUT: Duration = Duration::from_secs(2);

/// A condition with its signal.
struct Trigger {
    signal: Signal,
    condition: Condition,
    /// `Crash` or `Success`.
    ending: Ending,
    /// Whether the condition held in the latest message.
    holds: bool,
}

impl Trigger {
    fn evaluate_message(&mut self, time: f64, cdr: &Cdr) -> Result<bool, Fault> {
        self.holds =
            self.signal.read_samples(time, cdr)?.into_iter().any(|value| self.condition.holds(value));
        if self.holds {
            self.signal.liveness.record_event();
        }
        Ok(self.holds)
    }
}

pub(crate) struct Watch {
    reducer: Reducer,
    /// In the order of the reducer's signals.
    measured: Vec<Signal>,
    /// Each measurement's name and signal, and whether it has a limit.
    measurements: Vec<(String, String, bool)>,
    triggers: Vec<Trigger>,
    /// The last message of each topic from before the trial.
    standing: HashMap<String, Cdr>,
    feedback: Option<String>,
    /// The trial's latest time on the bridge's clock, in seconds.
    time: f64,
    /// Whether the action has given feedback, if that is listened to.
    pub had_feedback: bool,
    /// Nav2's log of its tree, if it has a publisher.
    tree_log_topic: Option<String>,
    pub tree_log: TreeLog,
}

/// The topic of Nav2's tree log beside the action, if it has a publisher and its type is installed.
fn subscribe_to_tree_log(link: &mut Link, config: &Config) -> Result<Option<String>> {
    let action_namespace = config.mover.action().and_then(|action| Some(action.rsplit_once('/')?.0));
    let topic = format!("{}/{TREE_LOG_TOPIC}", action_namespace.unwrap_or(&config.namespace));
    let publisher_count: usize =
        link.ask(Peer::Topic(&topic), json!({ "do": "count_publishers", "topic": topic }))?;
    Ok((publisher_count > 0 && subscribe(link, &topic).is_ok()).then_some(topic))
}

impl Watch {
    /// Subscribes, and checks every field. `result` is the definition of the trial's last response.
    pub fn open(
        link: &mut Link,
        config: &Config,
        trial: &Trial,
        result: Option<&str>,
        state: &State,
    ) -> Result<Self> {
        let feedback = get_feedback_topic(config);
        if let Some(topic) = feedback.as_deref().filter(|_| config.expects_feedback()) {
            subscribe(link, topic)?;
        }
        let reducer = Reducer::with_captures(&trial.wanted, &trial.captures);
        let measured = reducer.signals().iter().map(|name| Signal::open(link, config, name, result));
        let measured = measured.collect::<Result<_>>()?;
        let mut triggers = Vec::new();
        for (conditions, ending) in
            [(&config.crash_when, Ending::Crash), (&config.success_when, Ending::Success)]
        {
            for condition in conditions {
                let mut signal = Signal::open(link, config, condition.signal(), result)?;
                if ending == Ending::Crash && signal.topic != RESULT {
                    signal.liveness.requires_samples = condition.is_threshold();
                    signal.liveness.stored_period = state.message_periods.get(&signal.name).copied();
                }
                triggers.push(Trigger {
                    signal,
                    condition: condition.clone(),
                    ending: ending.clone(),
                    holds: false,
                });
            }
        }
        let measurements = (trial.wanted.iter())
            .map(|spec| (spec.name.clone(), spec.from.clone(), trial.limited.contains(&spec.name)))
            .collect();
        let standing = HashMap::new();
        Ok(Self {
            reducer,
            measured,
            measurements,
            triggers,
            standing,
            feedback,
            time: 0.0,
            had_feedback: false,
            tree_log_topic: subscribe_to_tree_log(link, config)?,
            tree_log: TreeLog::default(),
        })
    }

    pub fn topics(&self) -> Vec<String> {
        let signals = self.measured.iter().chain(self.triggers.iter().map(|trigger| &trigger.signal));
        let topics: BTreeSet<_> =
            signals.map(|signal| signal.topic.clone()).chain(self.tree_log_topic.clone()).collect();
        topics.into_iter().filter(|topic| topic != RESULT).collect()
    }

    fn get_crash_signals(&self) -> impl Iterator<Item = &Signal> {
        let crash_triggers = self.triggers.iter().filter(|trigger| trigger.ending == Ending::Crash);
        crash_triggers.map(|trigger| &trigger.signal).filter(|signal| signal.topic != RESULT)
    }

    /// The message period in seconds of each periodic signal of `crash_when`.
    pub fn get_periods(&self) -> impl Iterator<Item = (String, f64)> {
        self.get_crash_signals()
            .filter_map(|signal| Some((signal.name.clone(), signal.liveness.estimate_period()?)))
    }

    /// Starts the messages, and refuses a robot that is still where the last trial left it.
    pub fn arm(&mut self, link: &mut Link) -> Result<()> {
        let histories: HashMap<String, Vec<(f64, Cdr)>> =
            link.ask(Peer::Bridge, json!({ "do": "stream", "on": true, "after": 0 }))?;
        for (topic, history) in histories {
            history.into_iter().for_each(|(time, cdr)| self.record_before_trial(&topic, time, cdr));
        }
        let (start_time, mut renewed) = (Instant::now(), Vec::new());
        while (start_time.elapsed() < CLEARING && self.triggers.iter().any(|trigger| trigger.holds))
            || (start_time.elapsed() < FIRST_SAMPLE_TIMEOUT
                && self.get_crash_signals().any(|signal| signal.liveness.awaits_first_sample()))
        {
            if let Some(Line { at, content: Content::Message { topic, cdr } }) = link.next()? {
                self.record_before_trial(&topic, at, cdr);
                // The first messages may be the tail of the last trial.
                renewed.extend((start_time.elapsed() > CLEARING / 4).then_some(topic));
            }
        }
        // An old message on an event topic, such as a bumper's, says nothing about the present.
        let is_current = |signal: &Signal| signal.liveness.is_latched || renewed.contains(&signal.topic);
        match self.triggers.iter().find(|trigger| trigger.holds && is_current(&trigger.signal)) {
            Some(trigger) => Err(Error::AlreadyHolds(trigger.condition.to_string())),
            None => Ok(()),
        }
    }

    /// A malformed message is ignored here, and reported if it recurs during the trial.
    fn record_before_trial(&mut self, topic: &str, time: f64, cdr: Cdr) {
        for signal in self.measured.iter_mut().filter(|signal| signal.topic == topic) {
            signal.read_samples(time, &cdr).ok();
        }
        for trigger in self.triggers.iter_mut().filter(|trigger| trigger.signal.topic == topic) {
            trigger.evaluate_message(time, &cdr).ok();
        }
        self.standing.insert(topic.into(), cdr);
    }

    /// Latched topics give their standing value as the first sample.
    pub fn begin(&mut self, at: f64) {
        self.time = at;
        let trigger_signals = self.triggers.iter_mut().map(|trigger| &mut trigger.signal);
        self.measured.iter_mut().chain(trigger_signals).for_each(|signal| signal.liveness.start_trial(at));
        for (topic, cdr) in std::mem::take(&mut self.standing) {
            if self.measured.iter().any(|signal| signal.liveness.is_latched && signal.topic == topic) {
                self.measure_message(&topic, at, &cdr);
            }
        }
    }

    /// Returns why the trial must end at `time`, if a signal of `crash_when` has timed out.
    pub fn advance_time(&mut self, time: f64) -> Option<String> {
        self.time = time;
        self.get_crash_signals()
            .find_map(|signal| Some(signal.describe_gap(signal.liveness.find_gap(time)?).to_string()))
    }

    fn measure_message(&mut self, topic: &str, time: f64, cdr: &Cdr) {
        for (index, signal) in
            self.measured.iter_mut().enumerate().filter(|(_, signal)| signal.topic == topic)
        {
            match signal.read_samples(time, cdr) {
                Ok(samples) => samples.into_iter().for_each(|sample| self.reducer.push(index, time, sample)),
                Err(fault) => self.reducer.fail(index, fault),
            }
        }
    }

    /// Takes a message, and gives the ending that it brings about, with the condition.
    pub fn hear(&mut self, topic: &str, at: f64, cdr: &Cdr) -> Option<(Ending, String)> {
        self.had_feedback |= self.feedback.as_deref() == Some(topic);
        if self.tree_log_topic.as_deref() == Some(topic) {
            self.tree_log.record_nav2_message(&cdr.0);
        }
        self.measure_message(topic, at, cdr);
        self.triggers.iter_mut().filter(|trigger| trigger.signal.topic == topic).find_map(|trigger| {
            match trigger.evaluate_message(at, cdr) {
                Ok(holds) => holds.then(|| (trigger.ending.clone(), trigger.condition.to_string())),
                Err(fault) => Some((Ending::NoEvidence, fault.to_string())),
            }
        })
    }

    /// Why a condition that would have changed `ending` could not be evaluated for the whole trial.
    pub fn find_unobserved_condition(&self, link: &mut Link, ending: &Ending) -> Result<Option<String>> {
        let is_relevant = |trigger: &&Trigger| {
            trigger.signal.topic != RESULT && (trigger.ending == Ending::Crash || *ending == Ending::Timeout)
        };
        for Trigger { signal, condition, .. } in self.triggers.iter().filter(is_relevant) {
            if let Some(gap) = signal.liveness.find_final_gap(self.time) {
                return Ok(Some(signal.describe_gap(gap).to_string()));
            }
            let order = json!({ "do": "count_publishers", "topic": signal.topic });
            if link.ask::<usize>(Peer::Topic(&signal.topic), order)? == 0 {
                return Ok(Some(format!(
                    "{} lost its publisher, so `{condition}` was not observed",
                    signal.topic
                )));
            }
        }
        Ok(None)
    }

    /// A trial that was cut short has no result, and may not have lasted until a topic's first message.
    pub fn finish(self, ending: &Ending) -> Reduced {
        let find_signal = |name: &str| self.measured.iter().find(|signal| signal.name == name);
        let mut reduced = self.reducer.finish();
        reduced.errors.retain(|error| match &error.fault {
            Fault::Silent(name) => {
                *ending != Ending::Crash && find_signal(name).is_none_or(|signal| signal.topic != RESULT)
            }
            _ => true,
        });
        for (name, from, is_limited) in self.measurements {
            let Some(signal) = find_signal(&from).filter(|_| reduced.value(&name).is_some()) else {
                continue;
            };
            let Some(gap) = signal.liveness.find_gap(self.time) else { continue };
            // A command topic pauses while the robot waits, which matters only where a limit must be shown.
            reduced.measured.retain(|measured| measured.name != name || !(is_limited || gap.is_open));
            let unmeasured = Unmeasured { name, fault: signal.describe_gap(gap) };
            match (is_limited, gap.is_open) {
                (true, _) => reduced.errors.push(unmeasured),
                (false, true) => reduced.warnings.push(unmeasured.to_string()),
                (false, false) => reduced.warnings.push(unmeasured.fault.to_string()),
            }
        }
        for Trigger { signal, condition, .. } in &self.triggers {
            if let Some([min, max]) = signal.latest_limits
                && condition.is_threshold()
                && min < max
                && !condition.holds(min)
                && !condition.holds(max)
            {
                reduced.warnings.push(format!(
                    "`{condition}` can never hold, since the sensor measures only {min:.3} to {max:.3} m"
                ));
            }
        }
        reduced
    }
}

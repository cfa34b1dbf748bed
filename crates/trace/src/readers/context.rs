//! What every reader shares: matching the requested names, sending samples, and describing the recording.

use std::collections::BTreeMap;
use std::io;

use crate::{Fault, MAX_SIGNALS, SampleSink, Sampling, TimeBase};

/// In a binary log, a timestamp this many seconds from all recent ones is damaged.
const MAX_TIME_JUMP: f64 = 3600.0;

/// What a recording holds, and what went wrong in reading it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordingInfo {
    /// The format's name.
    pub format: &'static str,
    /// Every numeric signal, requested or not.
    pub groups: Vec<SignalGroup>,
    /// The numeric parameters that the logger recorded, by their names in the vehicle's parameter file.
    pub parameters: BTreeMap<String, LoggedParameter>,
    /// The statuses of a behavior tree, if a bag has Nav2's log of one.
    pub tree_log: crate::TreeLog,
    /// Whether the times are seconds.
    pub time_base: TimeBase,
    /// For a text file, where the times come from, as in "`t_ms`, in milliseconds".
    pub time_source: Option<String>,
    /// Whether nothing gave the unit of the time, so that it was taken to be seconds.
    pub is_time_unit_assumed: bool,
    /// Whether the clock restarted. Later samples were shifted to follow the earlier ones.
    pub has_clock_restart: bool,
    /// The requested signals that cannot be read, by index.
    pub faults: BTreeMap<usize, Fault>,
    /// What was skipped or is doubtful, as sentences without their full stop.
    pub warnings: Vec<String>,
}

/// Signals that are sampled together: a table's columns, or a topic's fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SignalGroup {
    /// The names, as `from` takes them.
    pub signals: Vec<String>,
    /// The number of rows or messages.
    pub sample_count: u64,
    /// The earliest and the latest time.
    pub span: Option<[f64; 2]>,
}

/// A parameter's values in a log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoggedParameter {
    /// When the log began.
    pub initial: f64,
    /// When the log ended.
    pub last: f64,
}

impl RecordingInfo {
    /// The earliest and the latest time of any sample.
    pub fn get_span(&self) -> Option<[f64; 2]> {
        let spans = self.groups.iter().filter_map(|group| group.span);
        spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}

/// A group, and which of its fields are requested.
#[derive(Clone, Debug)]
pub(super) struct Stream {
    pub group: usize,
    /// Pairs of a requested signal's index and a field's index.
    pub bindings: Vec<(usize, usize)>,
}

pub(super) struct Context<'a> {
    pub signals: &'a [String],
    pub info: RecordingInfo,
    sink: &'a mut dyn SampleSink,
    /// `signals` as paths.
    paths: Vec<String>,
    /// For each of `signals`, the name that it matched.
    matches: Vec<Option<String>>,
    signal_count: usize,
    /// The number of damaged records, and the location of the first.
    damage: Option<(u64, String)>,
    /// The latest accepted and rejected timestamps.
    recent_times: [Option<f64>; 2],
}

/// A name's segments joined by `/`, so that `a.b[0]`, `/a/b/0` and `a/b[0]` are equal.
fn to_path(name: &str) -> String {
    name.trim().trim_start_matches('/').replace(['.', '['], "/").replace(']', "")
}

impl<'a> Context<'a> {
    pub fn new(format: &'static str, signals: &'a [String], sink: &'a mut dyn SampleSink) -> Self {
        Self {
            signals,
            info: RecordingInfo { format, ..RecordingInfo::default() },
            sink,
            paths: signals.iter().map(|name| to_path(name)).collect(),
            matches: vec![None; signals.len()],
            signal_count: 0,
            damage: None,
            recent_times: [None; 2],
        }
    }

    pub fn set_sampling(&mut self, sampling: Sampling) {
        self.sink.set_sampling(sampling);
    }

    /// Adds a group of these signals, with no bindings.
    pub fn add_group(&mut self, signals: Vec<String>) -> io::Result<Stream> {
        self.count_signals(signals.len().max(1))?;
        self.info.groups.push(SignalGroup { signals, ..SignalGroup::default() });
        Ok(Stream { group: self.info.groups.len() - 1, bindings: Vec::new() })
    }

    /// Enforces [`MAX_SIGNALS`].
    pub fn count_signals(&mut self, count: usize) -> io::Result<()> {
        self.signal_count += count;
        if self.signal_count > MAX_SIGNALS {
            return Err(io::Error::other(format!("it is damaged, or has more than {MAX_SIGNALS} signals")));
        }
        Ok(())
    }

    /// Adds `fields` to a stream, each with its index, and binds the requested ones. A signal's name is
    /// `prefixes[0]` followed by the field's name; the other prefixes are aliases.
    pub fn add_fields(
        &mut self,
        stream: &mut Stream,
        prefixes: &[&str],
        fields: impl IntoIterator<Item = (usize, impl AsRef<str>)>,
    ) -> io::Result<()> {
        let prefix_paths: Vec<String> = prefixes.iter().map(|prefix| to_path(prefix)).collect();
        let candidates: Vec<usize> = (0..self.paths.len())
            .filter(|&signal| prefix_paths.iter().any(|prefix| self.paths[signal].starts_with(prefix)))
            .collect();
        for (index, field) in fields {
            self.count_signals(1)?;
            let name = format!("{}{}", prefixes[0], field.as_ref());
            let list_paths = || prefixes.iter().map(|prefix| to_path(&format!("{prefix}{}", field.as_ref())));
            let paths: Vec<String> = if candidates.is_empty() { Vec::new() } else { list_paths().collect() };
            for &signal in &candidates {
                if paths.iter().any(|path| matches_pattern(&self.paths[signal], path)) {
                    self.bind(stream, signal, index, &name);
                }
            }
            self.info.groups[stream.group].signals.push(name);
        }
        Ok(())
    }

    /// Binds a requested signal to the field `name`. A request that matches two names is a fault.
    pub fn bind(&mut self, stream: &mut Stream, signal: usize, field: usize, name: &str) {
        let known = self.matches[signal].get_or_insert_with(|| name.into());
        if known != name && !self.signals[signal].contains("[*]") {
            let cause = format!("could be `{known}` or `{name}`; write the full name");
            self.fail(signal, Fault::unusable(&self.signals[signal], cause));
        }
        stream.bindings.push((signal, field));
    }

    /// Notes that a requested signal exists, for a reader that matches names itself.
    pub fn mark_found(&mut self, signal: usize) {
        self.matches[signal] = Some(String::new());
    }

    /// Counts one row or message of `stream`, and sends the fields for which `read_field` has a value.
    #[inline]
    pub fn emit(&mut self, stream: &Stream, time: f64, mut read_field: impl FnMut(usize) -> Option<f64>) {
        let group = &mut self.info.groups[stream.group];
        let [first, last] = group.span.get_or_insert([time; 2]);
        (*first, *last) = (first.min(time), last.max(time));
        group.sample_count += 1;
        for &(signal, field) in &stream.bindings {
            if let Some(value) = read_field(field) {
                self.sink.push(signal, time, value);
            }
        }
    }

    pub fn push(&mut self, signal: usize, time: f64, value: f64) {
        self.sink.push(signal, time, value);
    }

    /// Whether a binary record's timestamp is near an earlier one. A jump is accepted once a second record confirms it.
    #[inline]
    pub fn accept_time(&mut self, stream: &Stream, time: f64) -> bool {
        let is_near = |other: Option<f64>| other.is_some_and(|other| (time - other).abs() <= MAX_TIME_JUMP);
        let [accepted, rejected] = self.recent_times;
        let is_accepted = is_near(accepted)
            || accepted.is_none()
            || is_near(rejected)
            || is_near(self.info.groups[stream.group].span.map(|[_, last]| last));
        self.recent_times = if is_accepted { [Some(time), None] } else { [accepted, Some(time)] };
        if !is_accepted && !stream.bindings.is_empty() {
            self.note_damage(|| format!("the timestamp {time} s"));
        }
        is_accepted
    }

    /// The signal's first fault is the one reported.
    pub fn fail(&mut self, signal: usize, fault: Fault) {
        self.info.faults.entry(signal).or_insert(fault);
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.info.warnings.push(warning.into());
    }

    pub fn warn_of_truncation(&mut self) {
        self.warn("the recording is cut short; the samples before the cut were used");
    }

    /// Counts a skipped record. `describe_location` gives text such as "byte 12".
    pub fn note_damage(&mut self, describe_location: impl FnOnce() -> String) {
        self.damage.get_or_insert_with(|| (0, describe_location())).0 += 1;
    }

    pub fn set_parameter(&mut self, name: &str, value: f64) {
        if value.is_finite() && self.info.parameters.len() < MAX_SIGNALS {
            let logged = LoggedParameter { initial: value, last: value };
            self.info.parameters.entry(name.into()).or_insert(logged).last = value;
        }
    }

    pub fn finish(mut self) -> io::Result<RecordingInfo> {
        if self.info.groups.is_empty() {
            return Err(io::Error::other("it holds no samples"));
        }
        match self.damage.take() {
            Some((1, location)) => self.warn(format!("a damaged record was skipped, at {location}")),
            Some((count, location)) => {
                self.warn(format!("{count} damaged records were skipped, the first at {location}"))
            }
            None => {}
        }
        for (signal, name) in
            self.signals.iter().enumerate().filter(|(signal, _)| self.matches[*signal].is_none())
        {
            let known = self.info.groups.iter().flat_map(|group| &group.signals).map(String::as_str);
            self.info.faults.entry(signal).or_insert_with(|| Fault::unknown("signal", name, known));
        }
        Ok(self.info)
    }
}

/// Whether `path` equals `pattern`, in which a segment `*` stands for any index.
fn matches_pattern(pattern: &str, path: &str) -> bool {
    let mut segments = path.split('/');
    let matches_segment =
        |expected: &str, actual: &str| expected == actual || expected == "*" && actual.parse::<u32>().is_ok();
    pattern.split('/').all(|expected| segments.next().is_some_and(|actual| matches_segment(expected, actual)))
        && segments.next().is_none()
}

//! Which column of a text file is the time, and in which unit.

use std::io;

use retrim_text::normalize_name;

use super::columns::{find_column, match_columns};
use crate::readers::context::Context;
use crate::{ReadOptions, TimeBase};

/// Names for the time, the most certain first. A unit may follow: `t_ms`, `Time (s)`.
const TIME_NAMES: [&str; 8] =
    ["time", "t", "elapsedtime", "elapsed", "timestamp", "stamp", "simtime", "datetime"];
/// Words that mark a time within a longer name.
const TIME_WORDS: [&str; 6] = ["time", "timestamp", "stamp", "elapsed", "uptime", "runtime"];
const UNITS: [(f64, &str); 6] = [
    (1e-9, "nanoseconds"),
    (1e-6, "microseconds"),
    (1e-3, "milliseconds"),
    (1.0, "seconds"),
    (60.0, "minutes"),
    (3600.0, "hours"),
];
/// Without a unit, rows this far apart may be milliseconds or a row counter.
const AMBIGUOUS_INTERVAL: f64 = 0.9;
/// Rows this many seconds apart suggest that an apparent Unix time is an uptime in a smaller unit.
const AMBIGUOUS_EPOCH_INTERVAL: f64 = 10.0;
/// The modulus of a 32-bit timer. Arduino's `micros()` overflows after 71.6 minutes.
const TIMER_MODULUS: f64 = 4_294_967_296.0;
const SECONDS_PER_DAY: f64 = 86_400.0;

/// The seconds in a unit such as `ms` or `microseconds`.
pub fn parse_time_unit(name: &str) -> Option<f64> {
    match normalize_name(name).as_str() {
        "millis" | "millisecond" => Some(1e-3),
        "us" | "µs" | "μs" | "usec" | "micros" | "microsecond" | "microseconds" => Some(1e-6),
        "ns" | "nsec" | "nanos" | "nanosecond" | "nanoseconds" => Some(1e-9),
        _ => retrim_text::parse_time_unit(name),
    }
}

/// Seconds from an ISO 8601 date and time, or from a clock time such as `12:03:04.5`, `03:04.5` or
/// `1/4/27 9:30:04 PM`. A date in any other form is ignored.
pub(super) fn parse_written_time(text: &str) -> Option<f64> {
    if text.as_bytes().get(4) == Some(&b'-') && text.contains(':') {
        let parse_civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
        if let Some(instant) = text.parse::<jiff::Timestamp>().ok().or_else(parse_civil) {
            return Some(instant.as_duration().as_secs_f64());
        }
    }
    let mut words =
        text.split_whitespace().skip_while(|word| !word.contains(':') && word.contains(['/', '.', '-']));
    let clock = words
        .next()
        .filter(|word| word.contains(':') && word.starts_with(|letter: char| letter.is_ascii_digit()))?;
    let parse_part = |part: &str| part.parse::<f64>().or_else(|_| part.replace(',', ".").parse()).ok();
    let mut parts = clock.split(':');
    let mut seconds =
        parts.by_ref().take(3).try_fold(0.0, |total, part| Some(60.0 * total + parse_part(part)?))?;
    // Some loggers put a colon before the milliseconds.
    seconds += parts.next().map_or(Some(0.0), parse_part)? / 1000.0;
    match words.next().map(str::to_ascii_lowercase).as_deref() {
        Some("am") => seconds %= SECONDS_PER_DAY / 2.0,
        Some("pm") => seconds = seconds % (SECONDS_PER_DAY / 2.0) + SECONDS_PER_DAY / 2.0,
        Some(_) => return None,
        None => {}
    }
    seconds.is_finite().then_some(seconds)
}

/// What the top of a file shows of a column that may be the time.
#[derive(Default)]
pub(super) struct Candidate {
    /// The cells above it, the header's first.
    pub names: Vec<String>,
    pub values: Vec<f64>,
    /// Seconds per unit, if the file's layout tells.
    pub unit: Option<f64>,
}

/// Where a row's time is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TimeSource {
    Column(usize),
    LinePrefix,
    RowIndex,
}

/// Converts the times in a file to seconds from the first.
pub(super) struct Clock {
    pub source: TimeSource,
    /// The median positive interval at the top of the file, in seconds; `None` unless those rows are in order.
    pub typical_interval: Option<f64>,
    unit: f64,
    /// The first and the latest time in the file's unit.
    recent: Option<[f64; 2]>,
    /// The sum of the midnights or timer overflows so far, in the file's unit.
    rollover_offset: f64,
    is_time_of_day: bool,
}

impl Clock {
    /// Chooses among `columns`, and notes in `context` how far the choice can be trusted.
    pub fn choose(
        columns: &[Candidate],
        prefix: &Candidate,
        options: &ReadOptions,
        context: &mut Context,
    ) -> io::Result<Self> {
        let header: Vec<String> =
            columns.iter().map(|column| column.names.first().cloned().unwrap_or_default()).collect();
        let is_signal =
            |index: usize| context.signals.iter().any(|signal| match_columns(&header, signal) == [index]);
        let ranked = columns
            .iter()
            .enumerate()
            .filter_map(|(index, column)| Some((column.rank(index, || is_signal(index))?, index)));
        let source = match (&options.time_column, ranked.min()) {
            (Some(name), _) => {
                let found = find_column(&header, name).or_else(|fault| {
                    columns
                        .iter()
                        .position(|column| match_columns(&column.names, name).len() == 1)
                        .ok_or(fault)
                });
                TimeSource::Column(
                    found.map_err(|fault| io::Error::other(format!("`time` under [trace]: {fault}")))?,
                )
            }
            _ if options.period.is_some() => TimeSource::RowIndex,
            (None, Some((rank, index))) if rank < TIME_NAMES.len() || prefix.values.is_empty() => {
                TimeSource::Column(index)
            }
            _ if !prefix.values.is_empty() => TimeSource::LinePrefix,
            _ => TimeSource::RowIndex,
        };
        let mut clock = Self {
            source,
            typical_interval: None,
            unit: 1.0,
            recent: None,
            rollover_offset: 0.0,
            is_time_of_day: false,
        };
        let (candidate, name) = match (source, options.period) {
            (TimeSource::Column(index), _) => {
                let name = columns[index]
                    .names
                    .iter()
                    .find(|name| rank_name(name, index).is_some())
                    .unwrap_or(&header[index]);
                (
                    &columns[index],
                    if name.is_empty() { format!("column {}", index + 1) } else { format!("`{name}`") },
                )
            }
            (TimeSource::LinePrefix, _) => (prefix, "the start of each line".into()),
            (TimeSource::RowIndex, Some(period)) => {
                context.info.time_source = Some(format!("the `period` of {period} s"));
                return Ok(Self { unit: period, ..clock });
            }
            (TimeSource::RowIndex, None) => {
                let cause = "no column is known to be the time; under [trace], give `time` and `time_unit`, or the seconds per row as `period`";
                context.info.time_base = TimeBase::Unknown(cause.into());
                return Ok(clock);
            }
        };
        let interval = candidate.estimate_interval();
        let stated_unit = candidate.unit.or(options.time_unit).or_else(|| candidate.find_named_unit());
        clock.unit = stated_unit.unwrap_or_else(|| candidate.infer_epoch_unit());
        clock.is_time_of_day = candidate.unit == Some(1.0);
        let seconds = interval.unwrap_or(0.0) * clock.unit;
        let [forward, backward] = candidate.count_directions();
        clock.typical_interval = interval
            .filter(|_| 4 * backward <= forward.max(4))
            .map(|_| seconds)
            .filter(|_| forward > backward);
        // Rows in reverse order are sorted later. Rows in no order may be several runs.
        context.info.has_clock_restart = 4 * backward > forward.max(4) && forward > 0;
        let is_ambiguous = if clock.unit < 1.0 || candidate.is_epoch_seconds() {
            seconds >= AMBIGUOUS_EPOCH_INTERVAL
        } else {
            seconds >= AMBIGUOUS_INTERVAL
        };
        if stated_unit.is_none() && is_ambiguous {
            context.info.time_base = TimeBase::Unknown(format!(
                "{name} has no unit and advances by {} a row; give `time_unit` under [trace], such as \"s\", \"ms\" or \"us\"",
                round_for_message(interval.unwrap_or(0.0))
            ));
        } else if stated_unit.is_none() && candidate.is_spreadsheet_date(seconds) {
            context.info.time_base = TimeBase::Unknown(format!(
                "{name} may be a spreadsheet's dates, in days; export it as clock times, or give `period` or `time_unit` under [trace]"
            ));
        }
        let unit_name =
            UNITS.iter().find(|(unit, _)| *unit == clock.unit).map(|(_, name)| (*name).to_owned());
        context.info.is_time_unit_assumed = stated_unit.is_none()
            && clock.unit == 1.0
            && !candidate.is_epoch_seconds()
            && !matches!(context.info.time_base, TimeBase::Unknown(_));
        context.info.time_source = Some(match &context.info.time_base {
            TimeBase::Unknown(_) => format!("{name}, in an unknown unit"),
            _ if context.info.is_time_unit_assumed => {
                format!(
                    "{name}, in seconds by assumption, since it has no unit; if that is wrong, give `time_unit` under [trace]"
                )
            }
            _ => format!("{name}, in {}", unit_name.unwrap_or_else(|| format!("units of {} s", clock.unit))),
        });
        Ok(clock)
    }

    #[inline]
    pub fn convert_to_seconds(&mut self, time: f64) -> f64 {
        let [first, latest] = self.recent.get_or_insert([time; 2]);
        let (modulus, min_fraction) =
            if self.is_time_of_day { (SECONDS_PER_DAY, 0.9) } else { (TIMER_MODULUS, 0.999) };
        if (min_fraction * modulus..modulus).contains(&(*latest - time)) {
            self.rollover_offset += modulus;
        }
        *latest = time;
        // Dividing by a whole number gives the nearest float to a decimal time.
        let elapsed = time - *first + self.rollover_offset;
        if self.unit < 1.0 { elapsed / self.unit.recip() } else { elapsed * self.unit }
    }
}

fn round_for_message(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

/// The lower-case words of a name such as `TimeUS` or `time_boot_ms`.
fn split_words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        if previous.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(letter);
        previous = letter;
    }
    spaced
        .to_lowercase()
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// How certainly `name` means the time, from 0 for the most certain.
fn rank_name(name: &str, column: usize) -> Option<usize> {
    let normalized = normalize_name(name);
    let has_stem = |stem: &&str| {
        normalized.strip_prefix(stem).is_some_and(|unit| unit.is_empty() || parse_time_unit(unit).is_some())
    };
    TIME_NAMES.iter().position(has_stem).or_else(|| {
        let words = split_words(name);
        let has_time_word = words.iter().any(|word| TIME_WORDS.contains(&word.as_str()));
        // A unit may stand for the time, as in `millis`, `ms_today` or an oscilloscope's `Second`.
        let is_unit =
            |word: &String| parse_time_unit(word).is_some() && !["h", "min"].contains(&word.as_str());
        let starts_with_unit =
            words.first().is_some_and(|word| is_unit(word) && (column == 0 && word != "s" || word.len() > 5));
        (has_time_word || starts_with_unit || normalized == "sequence" && column == 0)
            .then_some(TIME_NAMES.len())
    })
}

impl Candidate {
    /// `None` unless both the name and the values are those of a time.
    fn rank(&self, column: usize, is_signal: impl Fn() -> bool) -> Option<usize> {
        let is_unit_row = |name: &String| column == 0 && parse_time_unit(name).is_some();
        let by_name = self.names.iter().filter_map(|name| rank_name(name, column)).min();
        let by_layout = (self.unit.is_some() || self.names.iter().skip(1).any(is_unit_row))
            .then_some(TIME_NAMES.len() + 1);
        let rank = by_name.or(by_layout)?;
        let [forward, backward] = self.count_directions();
        let interval_count = self.values.len().checked_sub(1)?;
        let is_increasing = 10 * backward <= forward.max(10) && forward > backward;
        let is_time = match TIME_NAMES.get(rank) {
            _ if interval_count == 0 => true,
            // A lone `t` may be a target or a temperature.
            Some(&"t") if self.find_named_unit().is_none() => {
                (is_increasing || forward == 0)
                    && 2 * (forward + backward) > interval_count
                    && (column == 0 && self.names.iter().all(|name| name != "T") || !is_signal())
            }
            Some(_) => forward + backward > 0,
            None => is_increasing && (2 * forward > interval_count || self.unit.is_some()),
        };
        is_time.then_some(rank)
    }

    /// How many consecutive values increase, and how many decrease.
    fn count_directions(&self) -> [usize; 2] {
        [f64::lt, f64::gt]
            .map(|compare| self.values.windows(2).filter(|pair| compare(&pair[0], &pair[1])).count())
    }

    fn estimate_interval(&self) -> Option<f64> {
        let intervals = self.values.windows(2).map(|pair| (pair[1] - pair[0]).abs());
        let mut intervals: Vec<f64> = intervals.filter(|&interval| interval > 0.0).collect();
        intervals.sort_by(f64::total_cmp);
        intervals.get(intervals.len().saturating_sub(1) / 2).copied()
    }

    fn find_named_unit(&self) -> Option<f64> {
        self.names.iter().find_map(|name| {
            let normalized = normalize_name(name);
            // `ts` is a timestamp, not `t` in seconds.
            let suffix = TIME_NAMES
                .iter()
                .filter(|_| name != "ts")
                .find_map(|stem| parse_time_unit(normalized.strip_prefix(stem)?));
            suffix.or_else(|| split_words(name).iter().rev().find_map(|word| parse_time_unit(word)))
        })
    }

    fn is_epoch_seconds(&self) -> bool {
        self.values.first().is_some_and(|first| (1e9..4e9).contains(first))
    }

    /// Whether the values fit a spreadsheet's day numbers from 2000 to 2099, with rows at most 10 s apart.
    fn is_spreadsheet_date(&self, interval: f64) -> bool {
        interval > 0.0
            && interval * SECONDS_PER_DAY < 10.5
            && self.values.first().is_some_and(|first| (36_526.0..73_051.0).contains(first))
    }

    /// The unit in which the first value is a date between 2001 and 2096, or else seconds.
    fn infer_epoch_unit(&self) -> f64 {
        let is_date =
            |unit: &f64| self.values.first().is_some_and(|first| (1e9..4e9).contains(&(first * unit)));
        [1e-9, 1e-6, 1e-3].into_iter().find(is_date).unwrap_or(1.0)
    }
}

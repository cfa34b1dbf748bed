//! The keys of `[trace]` that give a text recording its times, as far as the user's files tell them.

use retrim_files::{Format, Language};
use retrim_trace::RecordingInfo;

use super::super::Located;
use super::super::classify::{has_word, split_last_names};
use super::series::Series;

/// Keys of `[trace]`, and the evidence for them.
pub(super) struct ClockKeys {
    pub keys: Vec<(&'static str, toml::Value)>,
    /// `None` if the keys do not yet give seconds.
    pub evidence: Option<String>,
}

/// The control period in seconds that a value states.
fn parse_period((document, place): Located) -> Option<f64> {
    let ([words, _], number) = (split_last_names(&place.at), place.value.number());
    let has = |vocabulary| has_word(&words, vocabulary);
    let is_of_loop = has("sample sampling loop control update pid");
    let is_period =
        has("dt") || words == ["period"] || words == ["ts"] || (is_of_loop && has("time period interval"));
    // Arduino's `SetSampleTime` takes milliseconds.
    let is_milliseconds =
        document.format() == Format::Source(Language::C) && place.value.type_name() == "integer";
    let seconds = match () {
        () if is_of_loop && has("rate hz freq*") => 1.0 / number,
        () if !is_period => return None,
        () if has("us micros*") => number * 1e-6,
        () if has("ms millis*") || (is_milliseconds && !has("s sec*")) => number / 1000.0,
        () => number,
    };
    (seconds > 0.0 && seconds.is_finite()).then_some(seconds)
}

/// The unit of a sketch's clock, if it reads only one.
fn find_clock_function(values: &[Located]) -> Option<(&'static str, &'static str)> {
    let mut documents: Vec<_> = values.iter().map(|&(document, _)| document).collect();
    documents.dedup_by_key(|document| document.name());
    let is_called =
        |(call, _): &(&str, &str)| documents.iter().any(|document| document.text().contains(call));
    let called: Vec<_> = [("millis()", "ms"), ("micros()", "us")].into_iter().filter(is_called).collect();
    <[_; 1]>::try_from(called).ok().map(|[function]| function)
}

/// For a recording whose times are not seconds.
pub(super) fn infer_clock_keys(values: &[Located], info: &RecordingInfo, series: &[Series]) -> ClockKeys {
    // A column that counts the rows is no time.
    let is_time = |signal: &&Series| {
        let [low, high] = signal.get_range();
        signal.is_clock() && high - low != signal.change_count as f64
    };
    let column = series.iter().find(is_time).filter(|_| info.time_source.is_none());
    let mut keys: Vec<_> = column.iter().map(|column| ("time", column.name.as_str().into())).collect();
    let evidence = if column.is_some() || info.time_source.is_some() {
        find_clock_function(values).map(|(call, unit)| {
            keys.push(("time_unit", unit.into()));
            format!("The times are taken to be in {unit}, since the code calls `{call}`.")
        })
    } else {
        let stated: Vec<_> =
            values.iter().filter_map(|&value| Some((parse_period(value)?, &value.1.at))).collect();
        stated.first().filter(|(first, _)| stated.iter().all(|(other, _)| other == first)).map(
            |&(period, at)| {
                keys.push(("period", period.into()));
                format!("The recording has no times, so a row is taken to last {period} s, as `{at}` says.")
            },
        )
    };
    ClockKeys { keys, evidence }
}

//! `retrim scan RECORDING` and `retrim check --trace FILE`

use std::path::{Path, PathBuf};

use retrim_study::trace::{self, ReadOptions, RecordingInfo};
use retrim_study::{Error, Study, describe};
use retrim_views::recording::{
    compute_rate, describe_measured, describe_recording, format_signal_table, render_trace_check,
};
use serde_json::json;

use crate::{Context, Result, output};

/// Files that are recordings, although their first bytes do not show a supported format.
const RECORDING_EXTENSIONS: [&str; 9] = ["bag", "tlog", "mat", "h5", "npy", "parquet", "zstd", "gz", "bin"];
/// Files that may hold either parameters or a recording.
const TEXT_EXTENSIONS: [&str; 8] = ["csv", "tsv", "txt", "log", "dat", "jsonl", "out", ""];
/// A text file with tunable values is a recording if two named signals have this many samples.
const MIN_SAMPLES: u64 = 10;

/// Describes `path` if it is a recording, and not a file of parameters.
pub fn inspect_file(path: &Path, has_tunable_values: impl Fn() -> bool) -> Option<Result<RecordingInfo>> {
    let read = || {
        Ok(trace::read_recording(path, &ReadOptions::default(), &[], &mut Vec::new()).map_err(Error::from)?)
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if trace::detect_format(path).is_some() || RECORDING_EXTENSIONS.contains(&extension.as_str()) {
        return Some(read());
    }
    let result = (TEXT_EXTENSIONS.contains(&extension.as_str()) && path.is_file()).then(read)?;
    let Ok(info) = result else {
        return ["csv", "tsv"]
            .contains(&extension.as_str())
            .then_some(result)
            .filter(|_| !has_tunable_values());
    };
    let signals =
        info.groups.iter().filter(|group| group.sample_count >= MIN_SAMPLES).flat_map(|group| &group.signals);
    let is_series = signals.filter(|name| name.parse::<usize>().is_err()).count() >= 2;
    (is_series || !has_tunable_values()).then_some(Ok(info))
}

pub fn print_signals(recordings: &[(&PathBuf, RecordingInfo)], context: &Context) -> Result<()> {
    let records = recordings.iter().flat_map(|(path, info)| {
        info.groups.iter().flat_map(move |group| {
            let rate = compute_rate(info, group);
            let seconds = rate.and(group.span).map(|[start, end]| end - start);
            group.signals.iter().map(move |name| {
                let file = path.to_string_lossy();
                json!({ "file": file, "format": info.format, "from": name, "samples": group.sample_count, "rate": rate, "seconds": seconds, "time_unit_assumed": info.is_time_unit_assumed })
            })
        })
    });
    context.print(&records.collect::<Vec<_>>(), || {
        let format_recording = |(path, info): &(&PathBuf, RecordingInfo)| {
            format!("{}\n{}\n{}", path.display(), describe_recording(info), format_signal_table(info))
        };
        recordings.iter().map(format_recording).collect::<Vec<_>>().join("\n\n")
    })?;
    for (_, info) in recordings {
        info.warnings.iter().for_each(output::warning);
    }
    Ok(())
}

/// Shows what `study` would measure in the recording at `path`, and plots it in `page_path`.
pub fn check_trace(study: &Study, path: &Path, page_path: &Path, context: &Context) -> Result<()> {
    let definition = study.definition();
    let (reduced, info) = definition.reduce_recording(path)?;
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
    retrim_views::write_markup(page_path, &render_trace_check(definition, &name, &reduced, &info))?;
    let logged = definition.get_logged_values(&info);
    let mut lines = vec![describe_recording(&info)];
    lines.extend((!logged.is_empty()).then(|| format!("It was recorded with {}.", describe(&logged))));
    lines.extend(reduced.measured.iter().map(|measured| describe_measured(definition, measured)));
    lines.push(format!("Plotted in {}. No trial was recorded.", page_path.display()));
    reduced.warnings.iter().for_each(output::warning);
    if let Some((last, others)) = reduced.errors.split_last() {
        output::message(lines.join("\n"));
        others.iter().for_each(|error| output::message(format!("error: {error}")));
        return Err(Error::from(trace::Error::from(last.clone())).into());
    }
    let values: serde_json::Map<_, _> =
        reduced.measured.iter().map(|measured| (measured.name.clone(), measured.value.into())).collect();
    let lower_bounds: Vec<_> = reduced
        .measured
        .iter()
        .filter(|measured| measured.is_lower_bound)
        .map(|measured| &measured.name)
        .collect();
    let span = info.get_span().filter(|_| !matches!(info.time_base, trace::TimeBase::Unknown(_)));
    let seconds = span.map(|[start, end]| end - start);
    let result = json!({
        "format": info.format, "measurements": values, "unfinished": lower_bounds, "parameters": logged,
        "seconds": seconds, "time_unit_assumed": info.is_time_unit_assumed,
        "warnings": reduced.warnings, "plot": page_path.to_string_lossy(),
    });
    context.print(&result, || lines.join("\n"))
}

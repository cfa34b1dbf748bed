//! A first study for users' own files.

pub(super) mod bisect;
mod bounds;
mod classify;
mod guess;
mod kind;
mod known;
mod live;
mod loops;
mod names;
mod readers;
mod related;
mod script;
mod select;
#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use retrim_files::{Document, Place, relative, tidy};
use retrim_tune::MAX_PARAMETERS;
use serde::Serialize;

use super::list_of;
use super::load::{Found, list_warnings, load_files};
use crate::{Definition, Error, Result, Value, template};
pub use live::{Allowed, Live};
use loops::Proposal;
pub use loops::{DraftedLoop, FirstRecording};
use script::Script;
pub(super) use select::select_values;

/// With no pattern, nothing is tuned in files that hold more quantities than this.
const FEW: usize = 8;
/// The most values that a study lists for the user to choose from.
const MAX_LISTED: usize = 1500;
/// The column at which comments start.
const COMMENT_COLUMN: usize = 27;

const ROBOT: &str = r#"
# Remove [robot] to run each trial yourself, and enter its result by hand.
[robot]
command = ["./trial.sh"]    # must print "RETRIM success", or failure, timeout or crash
# setup = ["./deploy.sh"]   # before each trial: build or upload its tuned files
# stop = ["./stop.sh"]      # after each trial, however it ended
# restore = ["./deploy.sh"] # when a run ends, with the start's values
time_limit = 120            # seconds
unattended = false          # false: wait for Enter before each trial
"#;

const ADVICE: &str = r#"
# Each start is read from its file. Ranges and steps are guessed from names: set them to what is safe.
# No trial leaves its `range`, or goes further than `max_step` from the start or from a trial that did not crash.
# If you know which way a value must go, say so with its `hint`. That saves many trials.
"#;

/// What [`init`] wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Initialised {
    /// The study file.
    pub study: PathBuf,
    /// The trial script, unless there was one already.
    pub script: Option<PathBuf>,
    /// The parameters; none if the study only lists values to choose from.
    pub parameters: Vec<Drafted>,
    /// What was passed over in the files, and why.
    pub warnings: Vec<String>,
    /// The recording from which its loops were drafted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<FirstRecording>,
}

/// A parameter of a new study.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Drafted {
    /// Its name.
    pub name: String,
    /// Its place, with the file relative to the study.
    #[serde(flatten)]
    pub place: Found,
    /// Its limits, unless it is a switch.
    pub range: Option<(Value, Value)>,
    /// Whether its scale is logarithmic.
    pub log: bool,
    /// The distance between the values that the robot takes.
    pub step: Option<Value>,
    /// How far a trial may go from one that did not crash.
    pub max_step: Option<Value>,
    /// Whether it multiplies every item of a list.
    pub factor: bool,
    /// Whether whole numbers in the file are tuned as reals.
    pub as_real: bool,
    /// What its name was taken to mean, which gave the limits.
    pub guess: &'static str,
    /// The places that follow it.
    pub also_at: Vec<Follower>,
    /// The behaviors that seem to read it, unless it is in a tree.
    pub used_by: Vec<String>,
    /// What the user should check.
    pub notes: Vec<String>,
}

/// A place that holds a parameter's value times a factor.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Follower {
    /// The file, relative to the study.
    pub file: PathBuf,
    /// The address in it.
    pub at: String,
    /// 1, or -1 for a mirror.
    pub factor: f64,
}

/// A place with its file.
type Located<'a> = (&'a Document, &'a Place);

/// Writes a commented study that tunes the values that the `patterns` name, and a trial script beside it.
/// With no pattern, it tunes a tree's quantities, and the gains, offsets and limits of small files. It lists the other
/// values in comments.
pub fn init(study: &Path, files: &[PathBuf], patterns: &[String]) -> Result<Initialised> {
    write(study, files, patterns, None, None)
}

/// The same for the control loops that a recording shows. With no pattern, it tunes their gains.
/// The recording becomes the study's first trial.
pub fn init_from_trace(
    study: &Path,
    files: &[PathBuf],
    patterns: &[String],
    trace: &Path,
) -> Result<Initialised> {
    write(study, files, patterns, None, Some(trace))
}

/// The same for a robot that is running, which needs no script.
pub fn init_live(study: &Path, files: &[PathBuf], patterns: &[String], live: &Live) -> Result<Initialised> {
    write(study, files, patterns, Some(live), None)
}

fn write(
    study: &Path,
    files: &[PathBuf],
    patterns: &[String],
    live: Option<&Live>,
    trace: Option<&Path>,
) -> Result<Initialised> {
    let set = load_files(files, patterns)?;
    let mut selection = select_values(&set, patterns)?;
    let selected = (!patterns.is_empty()).then_some(&selection.values[..]);
    let proposal = trace.map(|path| Proposal::new(&set, selected, path)).transpose()?;
    if let Some(proposal) = proposal.as_ref().filter(|_| patterns.is_empty()) {
        selection.values = proposal.list_tuned_values();
    }
    let mut warnings = [selection.warnings, list_warnings(&set)].concat();
    let groups = match &selection.values[..] {
        values if values.len() > select::MAX_CLASSIFIED || proposal.is_some() => values.chunks(1).collect(),
        values => group_gains(values),
    };
    if groups.is_empty() {
        return Err(Error::Unusable(match warnings.first() {
            Some(_) if !patterns.is_empty() => {
                format!("no value is left to tune:\n  {}", warnings.join("\n  "))
            }
            warning => format!(
                "these files hold no number or switch that can be tuned{}; a pattern such as \
                 `regex:gain = (\\S+)` marks a number in any text",
                warning.map(|warning| format!(" ({warning})")).unwrap_or_default()
            ),
        }));
    } else if groups.len() > if patterns.is_empty() { MAX_LISTED } else { MAX_PARAMETERS } {
        return Err(Error::Unusable(format!(
            "that is {} values, and a study may tune at most {MAX_PARAMETERS}; name the few that matter \
             with patterns, which a scan of the files can try first",
            groups.len()
        )));
    }
    let is_quantity = |group: &&&[Located]| {
        let kind = classify::classify_value(group[0]);
        kind != kind::Kind::Constant && !classify::may_be_discrete(kind, group[0])
    };
    let is_small = groups.iter().filter(is_quantity).nth(FEW).is_none();
    // Trials say which of a tree's nodes ran, so its values need no choice by hand.
    let takes_trees =
        groups.iter().filter(|group| select::is_tree_quantity(group[0])).count() <= MAX_PARAMETERS;
    let (groups, listed_groups): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| {
        !patterns.is_empty()
            || proposal.is_some()
            || (is_small && select::is_tuned_by_default(group[0]))
            || (takes_trees && select::is_tree_quantity(group[0]))
    });
    let behavior_names = readers::list_behavior_names(&set);
    let is_runnable = !groups.is_empty();
    let geometry: Vec<Located> = set
        .documents()
        .into_iter()
        .flat_map(|document| document.places().iter().map(move |place| (document, place)))
        .filter(|(_, place)| bounds::is_geometry(place))
        .collect();
    let draft_parameter = |group: &&[Located]| {
        let mut parameter = guess::draft_parameter(group, &geometry);
        proposal.iter().for_each(|proposal| proposal.adjust_limits(group[0], &mut parameter));
        parameter.used_by = readers::propose_readers(&behavior_names, group[0]);
        live.and_then(|live| (live.allowed)(&parameter.place.at))
            .inspect(|allowed| allowed.narrow(&mut parameter));
        parameter
    };
    let mut parameters: Vec<Drafted> = groups.iter().map(draft_parameter).collect();
    let is_huge = |place: &&Found| match place.value {
        Value::Integer(whole) => whole.unsigned_abs() > 100_000_000_000_000,
        Value::Real(real) => real.abs() > 1e90,
        _ => false,
    };
    if let Some(Found { file, line, at, .. }) =
        parameters.iter().map(|parameter| &parameter.place).find(is_huge)
    {
        return Err(Error::Unusable(format!(
            "{}:{line}: `{at}` is so large that it must mean \"no limit\"; name the other values with patterns, or write a \
             real limit there",
            file.display()
        )));
    }
    let folder = study.parent().unwrap_or(Path::new(""));
    let real =
        |folder: &Path| std::fs::canonicalize(Path::new(".").join(folder)).map_err(Error::writing(folder));
    let (here, there) = (real(Path::new(""))?, real(folder)?);
    let from_study = |given: &Path| {
        let file = tidy(&here.join(given));
        if given.is_relative() || file.starts_with(&there) { relative(&file, &there) } else { file }
    };
    let orders = related::relate(&set, &groups, &mut parameters, &mut warnings);
    let tuned_count = parameters.len();
    parameters.extend(listed_groups.iter().map(draft_parameter));
    let names = names::names(parameters.iter().map(|parameter| &parameter.place));
    let constraints: Vec<_> =
        orders.iter().map(|&(low, high)| format!("{} <= {}", names[low], names[high])).collect();
    for (parameter, name) in parameters.iter_mut().zip(names) {
        (parameter.name, parameter.place.file) = (name, from_study(&parameter.place.file));
        parameter.also_at.iter_mut().for_each(|follower| follower.file = from_study(&follower.file));
    }
    let follows = parameters.first().map(|parameter| parameter.name.clone()).unwrap_or_default();
    let listed = parameters.split_off(tuned_count);
    let mut tables: String = parameters.iter().map(|parameter| table(parameter, true)).collect();
    if !listed.is_empty() {
        tables += "\n# These are not tuned. Uncomment the few that matter, or start again with patterns that name them.\n";
        tables.extend(listed.iter().map(|parameter| table(parameter, false)));
    }
    // The robot needs these too: the tree that includes a tuned subtree, say.
    let untuned = files.iter().map(|file| from_study(file));
    let untuned = untuned.filter(|file| parameters.iter().all(|tuned| tuned.place.file != *file));
    let untuned: Vec<_> = untuned.map(|file| file.to_string_lossy().into_owned()).collect();
    let others = match untuned[..] {
        [] => String::new(),
        _ => format!(
            "\n# Copied for each trial, whether or not a value in them is tuned.\nfiles = {}\n",
            toml::Value::from(untuned)
        ),
    };
    let constraints = match constraints[..] {
        [] => String::new(),
        _ => format!(
            "\n# No lower limit may pass its upper one.\nconstraints = {}\n",
            toml::Value::from(constraints)
        ),
    };
    let robot = live.map_or_else(|| Script::NATIVE.named_in(ROBOT), |live| live.robot.into());
    let gains = proposal.iter().flat_map(Proposal::list_tuned_values);
    let gain_names: Vec<_> = gains
        .filter_map(|value| {
            let file = from_study(value.0.name());
            let is_match = |drafted: &&Drafted| drafted.place.file == file && drafted.place.at == value.1.at;
            Some((value, parameters.iter().find(is_match)?.name.as_str()))
        })
        .collect();
    let measurements = match &proposal {
        Some(proposal) => proposal.format_tables(&gain_names),
        None => template::MEASUREMENTS.replace("top_speed", &follows),
    };
    let text = format!("{}{constraints}{others}{robot}{ADVICE}{tables}{measurements}", template::HEAD);
    let copies = if is_runnable { Definition::parse(&text, study)?.files.at_start()? } else { Vec::new() };
    template::write_new(study, &text)?;
    let script = match live {
        Some(_) => None,
        None => Script::NATIVE.write(folder, copies.iter().map(|file| file.copy.as_path()))?,
    };
    let trace = proposal.map(|proposal| proposal.finish(study, &gain_names));
    Ok(Initialised { study: study.into(), script, parameters, warnings, trace })
}

/// Each place alone, but the items of a whole list of gains together, since one factor can scale them.
fn group_gains<'a, 'b>(chosen: &'b [Located<'a>]) -> Vec<&'b [Located<'a>]> {
    let list = |(document, place): &Located<'a>| Some((document.name(), list_of(&place.at)?));
    let is_whole_list = |items: &[Located]| {
        let (document, first) = items[0];
        let next = format!("{}[{}]", list_of(&first.at).unwrap_or_default(), items.len());
        let after = document
            .places()
            .partition_point(|place| place.span.start <= items[items.len() - 1].1.span.start);
        first.at.ends_with("[0]") && document.places().get(after).is_none_or(|place| place.at != next)
    };
    let mut groups = Vec::new();
    for items in chosen.chunk_by(|a, b| list(a).is_some() && list(a) == list(b)) {
        if items.len() > 1 && is_whole_list(items) && guess::is_list_of_gains(items) {
            groups.push(items);
        } else {
            groups.extend(items.chunks(1));
        }
    }
    groups
}

fn table(parameter: &Drafted, active: bool) -> String {
    let Drafted { name, place, guess, .. } = parameter;
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let commented = |code: String, comment: &str| format!("{code:COMMENT_COLUMN$} # {comment}");
    let mut lines = vec![
        format!("[parameters.{name}]"),
        format!("file = {}", quoted(&place.file.to_string_lossy())),
        format!("at = {}", quoted(&place.at)),
    ];
    if parameter.factor {
        lines.push(commented(
            "as = \"factor\"".into(),
            "multiplies every item; name one item to tune it alone",
        ));
    }
    if parameter.as_real {
        lines.push(commented(
            "type = \"real\"".into(),
            "the file has a whole number; \"integer\" keeps it so",
        ));
    }
    if !parameter.also_at.is_empty() {
        let followers =
            parameter.also_at.iter().map(|follower| format!("  {},\n", follower.written(&place.file)));
        lines.push(format!("also_at = [\n{}]", followers.collect::<String>()));
    }
    if !parameter.used_by.is_empty() {
        let code = format!("used_by = {}", toml::Value::from(parameter.used_by.clone()));
        lines.push(commented(code, "guessed from names: the behaviors that read it"));
    }
    let now = format!("{}, now {} (line {})", place.type_name, place.value, place.line);
    lines.push(match &parameter.range {
        Some((low, high)) => commented(format!("range = [{low}, {high}]"), &format!("{now}; {guess}")),
        None => format!("# {now}"),
    });
    lines.extend(parameter.log.then(|| "scale = \"log\"".into()));
    lines.extend(parameter.step.as_ref().map(|step| format!("step = {step}")));
    lines.extend(parameter.max_step.as_ref().map(|step| format!("max_step = {step}")));
    if active && parameter.range.is_some() {
        lines.push(commented("# hint = \"up\"".into(), "or \"down\""));
    }
    lines.extend(parameter.notes.iter().map(|note| format!("# {}", note.replace(char::is_control, " "))));
    let (mut table, mark) = (String::from("\n"), if active { "" } else { "# " });
    lines.iter().flat_map(|line| line.lines()).for_each(|line| _ = writeln!(table, "{mark}{line}"));
    table
}

impl Follower {
    /// As an item of the `also_at` of a parameter that lives in `own_file`.
    fn written(&self, own_file: &Path) -> String {
        let mut item = toml::Table::new();
        item.extend(
            (self.file != own_file).then(|| ("file".into(), self.file.to_string_lossy().as_ref().into())),
        );
        item.insert("at".into(), self.at.as_str().into());
        item.extend((self.factor != 1.0).then(|| ("factor".into(), self.factor.into())));
        toml::Value::from(item).to_string()
    }
}

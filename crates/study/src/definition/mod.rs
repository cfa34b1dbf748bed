//! The study file.

mod behaviors;
mod bisect;
mod entry;
mod excluded_start;
mod keys;
mod loops;
mod measurements;
mod method;
mod outcomes;
mod parameters;
mod recording;
mod runners;
mod syntax_hints;
mod ties;
mod trace;

use std::path::{Path, PathBuf};

use retrim_tune::dips::DipsTuner;
use retrim_tune::{
    Behavior, Constraint, ConstraintError, Ending, Loop, Method, Parameter, Problem, Setting, Space,
};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};
use crate::files::Files;
use crate::outcome::VOID;
use crate::store::{Binding, EventStore, Start, Version};
use crate::values::{Parameters, file_path};
use entry::{Entry, Source};
use excluded_start::ExcludedStarts;
pub(crate) use excluded_start::replace_exclusion_remedy;
pub use measurements::{Declared, Goal};
pub use runners::{Driver, RosDefinition, RunnerDefinition, SimulatorDefinition, WorldDefinition};
pub use trace::TraceDefinition;

/// The largest study file, in bytes.
pub(crate) const MAX_BYTES: usize = 1 << 20;
const MAX_TRIALS: u64 = 1_000_000_000;
const DEFAULT_BUDGET: usize = 40;
/// A verification with fewer successes than this is inconclusive.
pub(crate) const MIN_SUCCESSES: usize = 5;
/// The most simulated trials of one rehearsal.
pub(crate) const MAX_REHEARSAL_TRIALS: usize = 10_000_000;
pub(crate) const MAX_VERIFICATION_TRIALS: usize = 100_000;

/// A study file, read and checked.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The file's text.
    pub text: String,
    /// Its path, as messages give it.
    pub path: PathBuf,
    /// The folder that its paths are relative to.
    pub folder: PathBuf,
    /// The most real trials to spend on tuning.
    pub budget: usize,
    /// The seed, if the file gives one.
    pub seed: Option<u64>,
    /// What "better" means.
    pub goal: Goal,
    /// The success rate that is good enough, from 0 to 1.
    pub target: f64,
    /// No new trial is given after this many crashes.
    pub max_crashes: Option<usize>,
    /// Trials in a row of one setting.
    pub repeats: u32,
    /// The situations that trials rotate through; may be empty.
    pub situations: Vec<String>,
    /// The parameters and constraints.
    pub space: Space,
    /// The starts that the ranges, choices or constraints exclude. `space` has the nearest allowed values instead.
    pub excluded_starts: Parameters,
    /// The files that parameters live in.
    pub files: Files,
    /// The measurements that it names.
    pub measurements: Vec<Declared>,
    /// The feedback loops that its trials record.
    pub loops: Vec<Loop>,
    /// The goals that were added for the loops, since the file declares none.
    pub default_goals: Vec<String>,
    /// The nodes of its trees and the names in `used_by`, each with the parameters that it reads.
    pub behaviors: Vec<Behavior>,
    /// How its recordings are read.
    pub trace: TraceDefinition,
    /// Every outcome's name and kind, the four built-in ones first.
    pub outcomes: Vec<(String, Ending)>,
    /// What runs a real trial; `None` if a person does.
    pub robot: Option<RunnerDefinition>,
    /// What runs a rehearsal.
    pub simulator: Option<SimulatorDefinition>,
    /// Earlier studies to learn from.
    pub learn_from: Vec<PathBuf>,
    /// The search method.
    pub method: Method,
    /// Whether the world may change.
    pub drift: bool,
}

impl Definition {
    /// Reads the text of the study file at `path`, which names it in messages and locates its folder.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        Self::parse_with(text, path, &[], &[])
    }

    /// The same for a text that is to replace the file at `path`, in the light of the history beside it.
    pub fn parse_edit(text: &str, path: &Path) -> Result<Self> {
        let history = path.with_extension("db");
        let state =
            history.exists().then(|| EventStore::read_foreign(&history)).transpose()?.unwrap_or_default();
        Self::parse_with(text, path, state.frozen_starts(), &state.versions)
    }

    /// The same in mid-study, after these `versions`, when places in files keep their `frozen` starts.
    pub(crate) fn parse_with(
        text: &str,
        path: &Path,
        frozen: &[Start],
        versions: &[Version],
    ) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let source = Source { path, text };
        if text.len() > MAX_BYTES {
            return Err(source.error(0, "a study file may hold at most 1 MiB; is this the right file?"));
        }
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            let hint = syntax_hints::syntax(text, line).unwrap_or_default();
            source.error(offset, format!("not valid TOML: {}{hint}", error.message()))
        })?;
        let value = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        let root = Entry { source, key: "the study", value: &value }.with_keys(syntax_hints::ROOT_KEYS)?;
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let files = ties::read(root, folder, frozen)?;
        let mut excluded = ExcludedStarts::new(root, versions)?;
        let mut space = Space::new(parameters::read(root, &files, &mut excluded)?);
        root.read("constraints", |list| read_constraints(list, &mut space, &mut excluded))?;
        space.excluded_starts = excluded.encode(&space);
        let (mut method, drift) = method::read(root, &space)?;
        bisect::read_good_codes(root, &space, &mut method)?;
        let count = |key, least| root.read(key, |entry| Ok(entry.whole(least..=MAX_TRIALS)? as usize));
        let (mut measurements, goal) = measurements::read(root, &space)?;
        let loops = loops::read(root, &space)?;
        let default_goals = loops::add_default_goals(&loops, &mut measurements);
        let paths = |list: Entry| list.list(|item| Ok(folder.join(item.text()?)));
        let mut definition = Self {
            text: text.into(),
            path: path.into(),
            folder: folder.into(),
            budget: 0,
            seed: root.read("seed", |entry| entry.whole(0..=i64::MAX as u64))?,
            goal: if default_goals.is_empty() { goal } else { Goal::Measurements },
            measurements,
            loops,
            default_goals,
            behaviors: behaviors::read(root, &space, &files)?,
            trace: root.read("trace", trace::read_table)?.unwrap_or_default(),
            target: root.read("target", |entry| entry.within(0.0..=1.0))?.unwrap_or(0.9),
            max_crashes: count("max_crashes", 0)?,
            repeats: root.read("repeats", |entry| entry.whole(1..=1000))?.unwrap_or(1) as u32,
            situations: root.read("situations", Entry::distinct_names)?.unwrap_or_default(),
            outcomes: outcomes(root)?,
            robot: root.read("robot", |table| RunnerDefinition::read_robot(table, root, &space))?,
            simulator: root.read("simulator", |table| SimulatorDefinition::read(table, &space))?,
            learn_from: root.read("learn_from", paths)?.unwrap_or_default(),
            space,
            excluded_starts: excluded.values,
            files,
            method,
            drift,
        };
        definition.budget = count("budget", 0)?.unwrap_or_else(|| definition.default_budget());
        Ok(definition)
    }

    /// What tuners are told.
    pub fn problem(&self, seed: u64) -> Problem {
        let Self { target, repeats, drift, .. } = *self;
        Problem {
            space: self.space.clone(),
            measurements: self.measurements.iter().map(|known| known.measurement.clone()).collect(),
            behaviors: self.behaviors.clone(),
            target,
            seed,
            situations: self.situations.len().max(1),
            repeats,
            drift,
            loops: self.build_loops(),
        }
    }

    /// A parameter by name, with its place in the study's order.
    pub fn parameter(&self, name: &str) -> Result<(usize, &Parameter)> {
        let parameters = || self.space.parameters.iter();
        let unknown = || Error::unknown("parameter", name, parameters().map(|known| known.name.as_str()));
        parameters().enumerate().find(|(_, parameter)| parameter.name == name).ok_or_else(unknown)
    }

    /// A situation's place in the study's order, by its name in any letter case.
    pub fn situation(&self, name: &str) -> Result<usize> {
        let names = || self.situations.iter().map(String::as_str);
        let found = names()
            .position(|known| known == name)
            .or_else(|| names().position(|known| known.eq_ignore_ascii_case(name.trim())));
        found.ok_or_else(|| {
            if self.situations.is_empty() {
                Error::NoSituations
            } else {
                Error::unknown("situation", name, names())
            }
        })
    }

    /// The setting that the robot had before tuning, even if the limits now exclude it.
    pub fn start(&self) -> Parameters {
        let mut start = self.named(&self.space.start());
        start.extend(self.excluded_starts.clone());
        start
    }

    /// An error that points at the value under these keys, or at the nearest table that the file has.
    pub fn error_at(&self, keys: &[&str], message: impl std::fmt::Display) -> Error {
        let table = DeTable::parse(&self.text).map(Spanned::into_inner).unwrap_or_default();
        let mut found = keys.first().and_then(|key| table.get(*key));
        for key in keys.iter().skip(1) {
            found = found.map(|value| value.get_ref().get(*key).unwrap_or(value));
        }
        Source { path: &self.path, text: &self.text }
            .error(found.map_or(0, |value| value.span().start), message)
    }

    /// `setting` with some values replaced.
    pub(crate) fn changed(&self, mut setting: Setting, values: &Parameters) -> Result<Setting> {
        for (name, value) in values {
            let (index, parameter) = self.parameter(name)?;
            setting[index] = parameter.code(value)?;
        }
        Ok(setting)
    }

    /// A setting's values by name.
    pub fn named(&self, setting: &[f64]) -> Parameters {
        let parameters = self.space.parameters.iter().zip(setting);
        parameters.map(|(parameter, &code)| (parameter.name.clone(), parameter.value(code))).collect()
    }

    /// What the event store keeps of it.
    pub(crate) fn version(&self) -> Version {
        let bindings = self.files.ties.iter().map(|tie| Binding {
            parameter: tie.parameter.clone(),
            file: tie.file.clone(),
            at: tie.at.clone(),
            factor: tie.factor,
            good: tie.good.as_ref().and_then(|good| Some([good.parameter, good.value.number()?])),
        });
        let measurements = self.measurements.iter().map(|known| &known.measurement);
        Version {
            text: self.text.clone(),
            parameters: self.space.parameters.clone(),
            restart: false,
            bindings: bindings.collect(),
            outcomes: self.outcomes.clone(),
            requirements: measurements.filter(|known| known.is_limited()).cloned().collect(),
        }
    }

    /// The fewest consecutive successes whose exact one-sided 95% bound reaches `target`: n = ln 0.05 / ln target.
    /// No count shows a rate of 1, so that target gets the count for 0.99.
    pub fn default_verification_trials(&self) -> usize {
        let target = if self.target < 1.0 { self.target } else { 0.99 };
        let trial_count = retrim_tune::statistics::TAIL.log(target).ceil() as usize;
        trial_count.max(self.situations.len()).clamp(MIN_SUCCESSES, MAX_VERIFICATION_TRIALS)
    }

    fn default_budget(&self) -> usize {
        match &self.method {
            Method::Dips(settings) if settings.online.is_some() => MAX_TRIALS as usize,
            Method::Dips(settings) => DipsTuner::new(self.problem(0), settings.clone()).most_trials(),
            _ if self.drift => MAX_TRIALS as usize,
            _ => DEFAULT_BUDGET,
        }
    }

    /// Whether a tuner that followed the `earlier` text would plan its rounds the same way under this one.
    pub(crate) fn plans_like(&self, earlier: &str) -> bool {
        let plan = |text: &str| {
            let mut table: toml::Table = text.parse().unwrap_or_default();
            if let Some(tuner) = table.get_mut("tuner").and_then(toml::Value::as_table_mut) {
                tuner.remove("episodes");
            }
            ["seed", "goal", "repeats", "constraints", "tuner"].map(|key| table.remove(key))
        };
        plan(&self.text) == plan(earlier)
    }
}

fn read_constraints(list: Entry, space: &mut Space, excluded: &mut ExcludedStarts) -> Result<()> {
    let constraints = list.list(|entry| Ok((entry, parse_constraint(entry, space)?)))?;
    space.constraints = constraints.iter().map(|(_, constraint)| constraint.clone()).collect();
    let start = space.start();
    if let Some((entry, broken)) = constraints.iter().find(|(_, constraint)| !constraint.holds(&start))
        && !excluded.try_meet_constraints(space)
    {
        let remedy = match space.find_nearest_allowed() {
            Some(_) => excluded_start::REMEDY,
            None => "no setting within the ranges was found that meets all constraints",
        };
        return Err(entry.error(format!("the start breaks the constraint `{}`; {remedy}", broken.text)));
    }
    space.check_room().map_err(|error| list.error(error))
}

fn parse_constraint(entry: Entry, space: &Space) -> Result<Constraint> {
    Constraint::parse(&entry.text()?, &space.parameters).map_err(|error| match &error {
        ConstraintError::UnknownName { name, .. } => entry.error(format!(
            "{error} If trials measure it, give it a `min` or a `max` under [measurements.{name}] instead."
        )),
        _ => entry.error(error),
    })
}

fn outcomes(root: Entry) -> Result<Vec<(String, Ending)>> {
    let kinds = Ending::ALL.map(|ending| (ending.name(), ending));
    let mut outcomes: Vec<_> = kinds.iter().map(|&(name, ending)| (name.to_string(), ending)).collect();
    for entry in root.read("outcomes", |table| table.entries())?.unwrap_or_default() {
        let name = entry.key.trim();
        let taken = outcomes.iter().map(|(known, _)| known.as_str()).chain([VOID, ""]);
        if taken.into_iter().any(|known| known.to_lowercase() == name.to_lowercase()) {
            return Err(entry.error(format!("the outcome name `{name}` is taken; choose another")));
        }
        outcomes.push((name.into(), entry.word("kind of outcome", &kinds)?));
    }
    Ok(outcomes)
}

//! The study file and the tuned files, as they are on disk now.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use retrim_tune::sequential::SequentialTest;
use uuid::Uuid;

use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::lock::{is_locked, lock};
use crate::outcome::{Series, Signal};
use crate::robot::{ByHand, Robot, Robots};
use crate::store::{Event, EventStore, FilesEvent, Start, StudyState, Version};
use crate::trial::Trial;

/// What messages call a study that has no file.
const IN_MEMORY: &str = "(study in memory)";
const LEGACY_SERIES: &str = "series.json";
const RUN_LOCK: &str = "run.lock";
const ROBOT_LOCK: &str = "robot.lock";
/// `is_running` holds the run lock briefly, which must not make a new run fail.
const RUN_LOCK_TIMEOUT: Duration = Duration::from_millis(500);

/// The study file, the tuned files and the work directory.
#[derive(Clone)]
pub struct StudyFiles {
    /// The last text that had no mistake.
    pub(crate) definition: Arc<Definition>,
    /// The mistake in the text that is on disk, if it has one.
    pub(crate) trouble: Option<String>,
    pub(crate) robots: Option<Arc<dyn Robots>>,
    /// Replaces the file's budget for as long as the study is open.
    pub(crate) budget: Option<usize>,
    /// The folder for trials' logs and files, and for caches.
    pub(crate) work_directory: PathBuf,
    /// The stopping rule, if the study is open for a regression test.
    pub(crate) test: Option<SequentialTest>,
    on_disk: bool,
    /// The starts that the definition was read with.
    frozen: Vec<Start>,
}

impl StudyFiles {
    pub(crate) fn open(path: &Path, state: &StudyState, robots: Option<Arc<dyn Robots>>) -> Result<Self> {
        let (text, frozen) = (retrim_files::read_text(path)?, state.frozen_starts().to_vec());
        let definition = Arc::new(parse(&text, path, &frozen, &state.versions, robots.as_deref())?);
        let work_directory = path.with_extension("retrim");
        Ok(Self {
            definition,
            trouble: None,
            robots,
            budget: None,
            work_directory,
            test: None,
            on_disk: true,
            frozen,
        })
    }

    pub(crate) fn in_memory(text: &str, folder: &Path, robots: Option<Arc<dyn Robots>>) -> Result<Self> {
        let definition = Arc::new(parse(text, &folder.join(IN_MEMORY), &[], &[], robots.as_deref())?);
        let work_directory = std::env::temp_dir().join(format!("retrim-{}", Uuid::new_v4()));
        Ok(Self {
            definition,
            trouble: None,
            robots,
            budget: None,
            work_directory,
            test: None,
            on_disk: false,
            frozen: Vec::new(),
        })
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.on_disk.then_some(&self.definition.path)
    }

    pub(crate) fn budget(&self) -> usize {
        self.budget.unwrap_or(self.definition.budget)
    }

    /// The file's seed, or else the one drawn when the study was created.
    pub(crate) fn seed(&self, state: &StudyState) -> u64 {
        let seed = self.definition.seed.unwrap_or(state.created.unwrap_or_default().1);
        // A test must not repeat the seeds of the trials that the setting was tuned on.
        if self.test.is_some() { retrim_math::derive_seed(seed, u64::MAX) } else { seed }
    }

    /// The directory for trials' logs and files, and for caches: `<stem>.retrim` beside the study file.
    pub fn work_directory(&self) -> &Path {
        &self.work_directory
    }

    /// The path of the rehearsal, unless the study is in memory. Copy it with the study file.
    pub fn rehearsal_path(&self) -> Option<PathBuf> {
        self.path().map(|path| path.with_extension("rehearsal.json"))
    }

    /// Creates the directory for one trial's logs and files.
    pub fn create_trial_directory(&self, number: usize) -> Result<PathBuf> {
        let directory = self.trial_directory(number);
        self.create_directory(&directory).map(|()| directory)
    }

    /// Whether a run, or a trial that has outlived its run, holds the robot's locks.
    pub fn is_running(&self) -> bool {
        [RUN_LOCK, ROBOT_LOCK].iter().any(|name| is_locked(&self.work_directory.join(name)))
    }

    pub(crate) fn robot_lock_path(&self) -> PathBuf {
        self.work_directory.join(ROBOT_LOCK)
    }

    /// Excludes other runs, which would drive the same robot, until the file is closed or the process ends.
    pub(crate) fn lock_run(&self) -> Result<Option<File>> {
        if self.path().is_none() {
            return Ok(None);
        }
        let (path, start_time) = (self.work_directory.join(RUN_LOCK), Instant::now());
        self.create_directory(&self.work_directory)?;
        lock(&path, || (start_time.elapsed() >= RUN_LOCK_TIMEOUT).then(|| Error::Busy(path.clone())))
            .map(Some)
    }

    pub(crate) fn create_robot(&self) -> Result<Box<dyn Robot>> {
        match (&self.definition.robot, &self.robots) {
            (None, _) => Ok(Box::new(ByHand)),
            (Some(_), Some(robots)) => robots.robot(&self.definition),
            (Some(_), None) => Err(Error::NoRobots("robot")),
        }
    }

    pub(crate) fn trial_directory(&self, number: usize) -> PathBuf {
        self.get_log_directory().join(format!("trial-{number:04}"))
    }

    /// Each recording has a file of its own, so that an undo brings back the earlier signals too.
    fn get_series_path(&self, trial: &Trial) -> PathBuf {
        let digest = trial.outcome().and_then(|outcome| outcome.analysis.digest.as_deref());
        let name =
            format!("series-{:016x}.json", retrim_math::digest(0, digest.unwrap_or_default().as_bytes()));
        self.trial_directory(trial.number).join(name)
    }

    pub(crate) fn series(&self, trial: &Trial) -> Series {
        match std::fs::read(self.get_series_path(trial)) {
            Ok(text) => serde_json::from_slice(&text).unwrap_or_default(),
            Err(_) => self.read_legacy_series(trial.number),
        }
    }

    /// The file of version 0.2 has no setpoints, and holds the signal minus its setpoint unless `take` is a step metric.
    fn read_legacy_series(&self, number: usize) -> Series {
        let text = std::fs::read(self.trial_directory(number).join(LEGACY_SERIES)).unwrap_or_default();
        let stored: HashMap<String, Vec<[f64; 2]>> = serde_json::from_slice(&text).unwrap_or_default();
        let specs = self.definition.traced().into_iter();
        let convert = |spec: retrim_trace::MeasurementSpec| {
            let samples = stored.get(&spec.name)?.clone();
            (spec.setpoint.is_none() || spec.take.is_step_metric())
                .then(|| (spec.name, Signal { samples, ..Signal::default() }))
        };
        specs.filter_map(convert).collect()
    }

    /// Only plots need the signals, so a failure to keep them costs no result.
    pub(crate) fn keep_series(&self, trial: &Trial, series: &Series) {
        if !series.is_empty() && self.create_trial_directory(trial.number).is_ok() {
            std::fs::write(self.get_series_path(trial), serde_json::json!(series).to_string()).ok();
        }
    }

    /// Reads the study again if it or a tuned file has changed, and says whether it means something else now.
    /// `thoroughly` also finds an include that has appeared.
    pub(crate) fn reload(&mut self, state: &StudyState, thoroughly: bool) -> bool {
        let old = &self.definition;
        let text = self.text();
        let is_same = text.as_ref().is_ok_and(|text| text.trim_start_matches('\u{feff}') == old.text)
            && self.frozen == state.frozen_starts()
            && (old.files.is_empty() || (!thoroughly && self.has_files_as_on_disk()));
        if is_same && self.trouble.is_none() {
            return false;
        }
        self.frozen = state.frozen_starts().to_vec();
        let parsed = text
            .and_then(|text| parse(&text, &old.path, &self.frozen, &state.versions, self.robots.as_deref()));
        self.trouble = parsed.as_ref().err().map(ToString::to_string);
        let Ok(new) = parsed else { return false };
        let is_other = old.text != new.text || old.space != new.space || old.files.differs_from(&new.files);
        if is_other {
            self.definition = Arc::new(new);
        }
        is_other
    }

    /// Puts this text on record, unless it is.
    pub(crate) fn record(&self, store: &mut EventStore) -> Result<()> {
        if self.unrecorded(&store.state).is_empty() {
            return Ok(());
        }
        store.path().map_or(Ok(()), |history| self.protect(history))?;
        store.write(|state| Ok(self.unrecorded(state)))
    }

    /// Puts the tuned files on record as they are, unless they are, with some `more` events.
    pub(crate) fn record_files(&self, store: &mut EventStore, mut more: Vec<Event>) -> Result<()> {
        self.trouble.clone().map_or(Ok(()), |trouble| Err(Error::Unusable(trouble)))?;
        let files = &self.definition.files;
        let now = files.set().map(|_| files.snapshot(&store.state))?;
        if !files.is_empty() && store.state.snapshots.last() != Some(&now) {
            store.path().map_or(Ok(()), |history| self.protect(history))?;
            more.push(Event::Files(FilesEvent::Seen(now)));
        }
        if more.is_empty() { Ok(()) } else { store.write(|_| Ok(more)) }
    }

    /// Fails if the study could not start from the files as they are.
    pub(crate) fn check_afresh(&self, state: &StudyState) -> Result<()> {
        parse(&self.text()?, &self.definition.path, &[], &state.versions, self.robots.as_deref()).map(drop)
    }

    fn text(&self) -> Result<String> {
        Ok(self.path().map_or_else(|| Ok(self.definition.text.clone()), retrim_files::read_text)?)
    }

    fn unrecorded(&self, state: &StudyState) -> Vec<Event> {
        let definition = &self.definition;
        let created = state.created.is_none().then(|| {
            let drawn = || Uuid::new_v4().as_u64_pair().0 >> 33;
            Event::Created { study: Uuid::new_v4(), seed: definition.seed.unwrap_or_else(drawn) }
        });
        let (last, mut version) = (state.versions.last(), definition.version());
        let is_recorded = last.is_some_and(|last| {
            (&last.text, &last.parameters, &last.bindings)
                == (&version.text, &version.parameters, &version.bindings)
        });
        let defined = (!is_recorded && self.trouble.is_none()).then(|| {
            version.restart = last.is_some_and(|last| {
                last.parameters != version.parameters || !definition.plans_like(&last.text)
            });
            Event::Defined(version)
        });
        created.into_iter().chain(defined).collect()
    }

    /// Lets nobody read `target` who may not read the study file and every tuned file.
    pub(crate) fn protect(&self, target: &Path) -> Result<()> {
        Ok(self.sources().try_for_each(|source| retrim_files::protect_like(source, target))?)
    }

    /// Whether the study file or a tuned file may hold a secret.
    pub fn is_private(&self) -> bool {
        self.sources().any(retrim_files::is_private)
    }

    /// Makes a folder within the work directory. A study whose own folder was removed does not bring that back.
    pub(crate) fn create_directory(&self, folder: &Path) -> Result<()> {
        match std::fs::create_dir(&self.work_directory) {
            Err(cause) if !self.work_directory.is_dir() => {
                return Err(Error::writing(&self.work_directory)(cause));
            }
            _ => self.protect(&self.work_directory)?,
        }
        std::fs::create_dir_all(folder).map_err(Error::writing(folder))
    }

    /// Before a new history is begun, keeps the trials' logs of an earlier one out of its way.
    pub(crate) fn set_old_logs_aside(&self, history: &Path) -> Result<()> {
        let entries = self.work_directory.read_dir().into_iter().flatten().flatten();
        let logs: Vec<_> =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("trial-")).collect();
        let mut folders = (1..).map(|number| self.work_directory.join(format!("earlier-{number}")));
        let Some(aside) =
            folders.find(|folder| !folder.exists()).filter(|_| !logs.is_empty() && !history.exists())
        else {
            return Ok(());
        };
        self.create_directory(&aside)?;
        logs.iter()
            .try_for_each(|log| std::fs::rename(log.path(), aside.join(log.file_name())))
            .map_err(Error::writing(&aside))
    }

    fn sources(&self) -> impl Iterator<Item = &Path> {
        self.path().into_iter().chain(self.definition.files.originals().map(|(real, _)| real))
    }

    fn has_files_as_on_disk(&self) -> bool {
        let (files, folder) = (&self.definition.files, &self.definition.folder);
        let is_same = |document: &retrim_files::Document| {
            std::fs::read(folder.join(document.name())).is_ok_and(|bytes| bytes == document.text().as_bytes())
        };
        files.set().is_ok() && files.originals().all(|(_, document)| is_same(document))
    }
}

/// A `fixed` parameter is not tuned, so it follows its file even in mid-study.
fn parse(
    text: &str,
    path: &Path,
    frozen: &[Start],
    versions: &[Version],
    robots: Option<&dyn Robots>,
) -> Result<Definition> {
    let mut definition = Definition::parse_with(text, path, frozen, versions)?;
    let is_fixed = |start: &&Start| {
        let tie = definition.files.ties.iter().find(|tie| tie.file == start.file && tie.at == start.at);
        tie.is_some_and(|tie| definition.parameter(&tie.parameter).is_ok_and(|(_, known)| known.is_fixed()))
    };
    let tuned: Vec<Start> = frozen.iter().filter(|start| !is_fixed(start)).cloned().collect();
    if tuned.len() < frozen.len() && definition.files.set().is_ok() {
        definition = Definition::parse_with(text, path, &tuned, versions).unwrap_or(definition);
    }
    robots.map_or(Ok(()), |robots| robots.check(&definition))?;
    Ok(definition)
}

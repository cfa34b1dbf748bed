//! The results of an unfinished rehearsal, one a line, so that a kill loses only the runs under way.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;

use retrim_tune::{Ending, MAX_MEASUREMENTS, Observation};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::lock::lock;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    /// A task's index, ending and measurements; no ending means void.
    Result(usize, Option<Ending>, Vec<Option<f64>>),
    /// The name of the next measurement.
    Name(String),
}

/// Nothing until the task has run; then its result, unless the run failed.
type Slot = Option<Option<Observation>>;

pub(crate) struct Journal {
    /// None for a study in memory. It is locked while this lives.
    file: Option<(BufWriter<File>, PathBuf)>,
    slots: Vec<Slot>,
    /// The names of the results' measurements, in their order.
    names: Vec<String>,
    /// Failed runs are not saved until a later one works, so that those of a broken simulator are tried again.
    unsaved: Vec<usize>,
    recorded: usize,
    void: usize,
}

impl Journal {
    /// Waits until no other process has the journal.
    pub fn lock(path: Option<PathBuf>, is_interrupted: impl Fn() -> bool) -> Result<Self> {
        let open = |path: PathBuf| {
            let file = lock(&path, || is_interrupted().then_some(Error::Interrupted))?;
            Ok::<_, Error>((BufWriter::new(file), path))
        };
        Ok(Self {
            file: path.map(open).transpose()?,
            slots: Vec::new(),
            names: Vec::new(),
            unsaved: Vec::new(),
            recorded: 0,
            void: 0,
        })
    }

    /// Reads the results that were saved under this `key`, up to any line that a kill cut short.
    pub fn resume(&mut self, key: &str, trials: usize, afresh: bool) -> Result<()> {
        self.slots = vec![None; trials];
        let (mut bytes, header) = (Vec::new(), format!("{key}\n"));
        self.with_file(|file| file.get_mut().read_to_end(&mut bytes).map(drop))?;
        let Some(lines) = bytes.strip_prefix(header.as_bytes()).filter(|_| !afresh) else {
            self.cut(0)?;
            return self.with_file(|file| file.write_all(header.as_bytes()));
        };
        let mut length = header.len();
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            match serde_json::from_slice(line).ok().filter(|_| line.ends_with(b"\n")) {
                Some(Line::Name(name)) => self.names.push(name),
                Some(Line::Result(index, ending, measurements)) if index < trials => {
                    self.fill(
                        index,
                        ending.map(|ending| Observation { measurements, ..Observation::from(ending) }),
                    );
                }
                _ => break,
            }
            length += line.len();
        }
        self.cut(length)
    }

    pub fn has(&self, index: usize) -> bool {
        self.slots[index].is_some()
    }

    pub fn recorded(&self) -> usize {
        self.recorded
    }

    pub fn void(&self) -> usize {
        self.void
    }

    pub fn successes(&self) -> usize {
        self.slots.iter().filter(|slot| matches!(slot, Some(Some(result)) if result.succeeded())).count()
    }

    /// A measurement's place in every result; none past the most that are modelled.
    pub fn place_of(&mut self, name: &str) -> Result<Option<usize>> {
        let known = self.names.iter().position(|known| known == name);
        if known.is_some() || self.names.len() == MAX_MEASUREMENTS {
            return Ok(known);
        }
        self.write(Line::Name(name.into()))?;
        self.names.push(name.into());
        Ok(Some(self.names.len() - 1))
    }

    pub fn add(&mut self, index: usize, result: Option<Observation>) -> Result<()> {
        match &result {
            None => self.unsaved.push(index),
            Some(Observation { ending, measurements, .. }) if self.file.is_some() => {
                for failed in std::mem::take(&mut self.unsaved) {
                    self.write(Line::Result(failed, None, Vec::new()))?;
                }
                self.write(Line::Result(index, Some(*ending), measurements.clone()))?;
            }
            Some(_) => {}
        }
        self.fill(index, result);
        Ok(())
    }

    /// The results of a round that has them all. `names` gains those that first come in it, in the order of the tasks
    /// and not of their ends, so that the number of workers changes nothing.
    pub fn results(&self, round: Range<usize>, names: &mut Vec<String>) -> Vec<Option<Observation>> {
        let mut places: Vec<Option<usize>> =
            self.names.iter().map(|name| names.iter().position(|known| known == name)).collect();
        let mut reordered = |result: &Observation| {
            let mut told: Vec<usize> = (0..result.measurements.len().min(places.len()))
                .filter(|&at| result.get(at).is_some())
                .collect();
            if told.iter().any(|&at| places[at].is_none()) {
                told.sort_by_key(|&at| &self.names[at]);
            }
            let mut measurements = Vec::new();
            for at in told {
                let place =
                    *places[at].get_or_insert_with(|| (names.len(), names.push(self.names[at].clone())).0);
                measurements.resize(measurements.len().max(place + 1), None);
                measurements[place] = result.get(at);
            }
            Observation { measurements, ..result.ending.into() }
        };
        self.slots[round].iter().map(|slot| slot.as_ref()?.as_ref().map(&mut reordered)).collect()
    }

    pub fn flush(&mut self) -> Result<()> {
        self.with_file(Write::flush)
    }

    /// The file stays, since another process may be waiting for its lock.
    pub fn clear(&mut self) -> Result<()> {
        self.cut(0)
    }

    fn fill(&mut self, index: usize, result: Option<Observation>) {
        if !self.has(index) {
            self.recorded += 1;
            self.void += usize::from(result.is_none());
            self.slots[index] = Some(result);
        }
    }

    fn write(&mut self, line: Line) -> Result<()> {
        self.with_file(|file| {
            serde_json::to_writer(&mut *file, &line)?;
            file.write_all(b"\n")
        })
    }

    fn cut(&mut self, length: usize) -> Result<()> {
        self.with_file(|file| {
            file.seek(std::io::SeekFrom::Start(length as u64))?;
            file.get_ref().set_len(length as u64)
        })
    }

    fn with_file(&mut self, work: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
        self.file.as_mut().map_or(Ok(()), |(file, path)| work(file).map_err(Error::writing(path)))
    }
}

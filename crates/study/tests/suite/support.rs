//! A study on disk, and a robot that is a formula.

use std::path::PathBuf;

use retrim_study::{Ending, Parameters, Study, Trial};

pub const METHODS: [&str; 4] = ["auto", "dips", "cmaes", "random"];

pub const PARAMETERS: &str = "
[parameters.speed]
start = 0.6
range = [0.0, 1.0]

[parameters.gain]
start = 4
range = [1, 9]
";

pub fn with_method(method: &str) -> String {
    format!("seed = 3\nbudget = 60\n{PARAMETERS}\n[tuner]\nmethod = \"{method}\"")
}

/// A folder with a study file, removed when dropped.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new(text: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(text);
        folder
    }

    pub fn with_method(method: &str) -> Self {
        Self::new(&with_method(method))
    }

    /// With a tuned file, `p.yaml`.
    pub fn with_file(text: &str, file: &str) -> Self {
        let folder = Self::new(text);
        folder.put("p.yaml", file);
        folder
    }

    pub fn put(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, text: &str) {
        self.put("retrim.toml", text);
    }

    pub fn file(&self) -> PathBuf {
        self.0.path().join("retrim.toml")
    }

    pub fn store(&self) -> PathBuf {
        self.0.path().join("retrim.db")
    }

    pub fn open(&self) -> Study {
        Study::open(self.file()).unwrap()
    }
}

pub fn fly(trial: &Trial) -> Ending {
    let noise = (trial.seed % 100) as f64 / 500.0;
    match trial.number_of("speed").unwrap() + noise {
        ..0.25 => Ending::Timeout,
        0.65.. => Ending::Crash,
        _ => Ending::Success,
    }
}

pub fn fly_next(study: &mut Study, count: usize) {
    for _ in 0..count {
        let trial = study.ask().unwrap();
        study.tell(trial.number, fly(&trial)).unwrap();
    }
}

/// All that two studies must share if they went the same way.
pub fn course(study: &Study) -> Vec<(u64, Parameters, Option<Ending>)> {
    study.trials().iter().map(|trial| (trial.seed, trial.parameters.clone(), trial.ending())).collect()
}

pub fn in_memory(text: &str) -> Study {
    Study::in_memory(text, ".").unwrap()
}

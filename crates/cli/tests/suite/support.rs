//! A folder to run `retrim` in.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const RETRIM: &str = env!("CARGO_BIN_EXE_retrim");

pub const PARAMETERS: &str = "
[parameters.speed]
start = 0.6
range = [0.0, 1.0]

[parameters.gain]
start = 4
range = [1, 9]
";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The folder in which `retrim demo` ran, and its result. It takes seconds, so the tests share one run.
pub static DEMO: LazyLock<(PathBuf, Value)> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("demo");
    std::fs::remove_dir_all(&folder).ok();
    std::fs::create_dir_all(&folder).unwrap();
    let demo = Lab::empty().command(RETRIM).current_dir(&folder).args(["demo", "--json"]).spawn().unwrap();
    (folder, Ran::of(demo).json())
});

/// A shell line that leaves what `retrim demo` would.
pub fn copy_of_demo() -> String {
    format!("cp -R '{}/retrim-demo' .", DEMO.0.display())
}

/// What a finished command left.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, words: &str) -> Self {
        assert!(self.code == Some(code) && self.err.contains(words), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }
}

/// A temporary folder, removed when dropped.
pub struct Lab(tempfile::TempDir);

impl Lab {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn new(study: &str) -> Self {
        let lab = Self::empty();
        lab.write("retrim.toml", study);
        lab
    }

    /// A study whose robot runs this shell script; `robot` holds the table's other keys.
    pub fn scripted(budget: usize, script: &str, robot: &str) -> Self {
        let command = "command = [\"sh\", \"trial.sh\", \"{speed}\"]";
        let lab =
            Self::new(&format!("seed = 5\nbudget = {budget}\n{PARAMETERS}\n[robot]\n{command}\n{robot}"));
        lab.write("trial.sh", &format!("echo $RETRIM_TRIAL >> flown\n{script}\n"));
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts `retrim` with these words, which are split at spaces.
    pub fn spawn(&self, words: &str) -> Child {
        self.command(RETRIM).args(words.split(' ')).spawn().unwrap()
    }

    pub fn run(&self, words: &str) -> Ran {
        Ran::of(self.spawn(words))
    }

    pub fn run_typing(&self, words: &str, input: &str) -> Ran {
        let mut child = self.command(RETRIM).args(words.split(' ')).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Ran::of(child)
    }

    /// Runs a shell script in which `retrim` is the command under test.
    pub fn shell(&self, script: &str) -> Ran {
        let path =
            format!("{}:{}", Path::new(RETRIM).parent().unwrap().display(), std::env::var("PATH").unwrap());
        Ran::of(self.command("sh").env("PATH", path).args(["-ec", script]).spawn().unwrap())
    }

    pub fn history(&self) -> Vec<Value> {
        serde_json::from_value(self.run("history --json").json()).unwrap()
    }

    /// Each trial's outcome, or `pending`, with spaces between.
    pub fn outcomes(&self) -> String {
        let history = self.history();
        history
            .iter()
            .map(|trial| trial["outcome"].as_str().unwrap_or("pending"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The numbers of the trials that a scripted robot has flown.
    pub fn flown(&self) -> Vec<usize> {
        self.read("flown").lines().map(|line| line.parse().unwrap()).collect()
    }

    pub fn wait_for(&self, name: &str) {
        self.wait_until(|| !self.read(name).is_empty());
    }

    #[track_caller]
    pub fn wait_until(&self, is_so: impl Fn() -> bool) {
        let begun = Instant::now();
        while !is_so() {
            assert!(begun.elapsed() < Duration::from_secs(120), "it never came to that");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Whether any of the processes listed in a file still runs.
    pub fn any_alive(&self, name: &str) -> bool {
        assert!(!self.read(name).is_empty());
        self.read(name).split_whitespace().any(|id| {
            let state = Ran::of(self.command("ps").args(["-o", "stat=", "-p", id]).spawn().unwrap()).out;
            !state.is_empty() && !state.trim().starts_with('Z')
        })
    }
}

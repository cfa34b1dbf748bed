//! The two versions of the files: the bad one on disk, and the good one on disk or in git.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use retrim_files::{MAX_BYTES, relative, tidy};

use crate::{Error, Result};

/// The most files below a directory that is compared.
const MAX_DIRECTORY_FILES: usize = 20_000;

/// Where the version that worked is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GoodVersion {
    /// A file or a directory.
    Path(PathBuf),
    /// A git revision of the bad files.
    Revision(String),
}

/// A bad file or directory with its good version. All paths are absolute.
pub(super) struct VersionPair {
    pub bad: PathBuf,
    good: GoodVersion,
}

impl VersionPair {
    pub fn new(good: &GoodVersion, bad: &Path) -> Result<Self> {
        // A link keeps its own name, which is the one that the robot loads.
        let locate = |path: &Path| {
            let resolved = match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) => {
                    Path::new(".").join(parent).canonicalize().map(|parent| parent.join(name))
                }
                _ => path.canonicalize(),
            };
            path.metadata().and(resolved).map_err(Error::reading(path))
        };
        let bad = locate(bad)?;
        let good = match good {
            GoodVersion::Path(good) => locate(good)?,
            GoodVersion::Revision(revision) => {
                let directory = if bad.is_dir() { &bad } else { bad.parent().unwrap_or(&bad) };
                let commit = format!("{revision}^{{commit}}");
                let hash = run_git(directory, ["rev-parse", "--verify", "--end-of-options", &commit])
                    .map_err(|cause| {
                        Error::Unusable(format!(
                            "cannot find the git revision `{revision}` in {}: {cause}",
                            directory.display()
                        ))
                    })?;
                return Ok(Self {
                    bad,
                    good: GoodVersion::Revision(String::from_utf8_lossy(&hash).trim().into()),
                });
            }
        };
        let join_name =
            |directory: &Path, file: &Path| locate(&directory.join(file.file_name().unwrap_or_default()));
        let (good, bad) = match (good.is_dir(), bad.is_dir()) {
            (true, false) => (join_name(&good, &bad)?, bad),
            (false, true) => (good.clone(), join_name(&bad, &good)?),
            _ => (good, bad),
        };
        Ok(Self { bad, good: GoodVersion::Path(good) })
    }

    /// For a directory, each file of either version by its path in the bad one, and whether the versions differ.
    pub fn list_files(&self) -> Result<Vec<(PathBuf, bool)>> {
        let mut names = BTreeSet::new();
        let changed: BTreeSet<PathBuf> = match &self.good {
            GoodVersion::Path(good) => {
                walk_directory(good, Path::new(""), &self.bad, &mut names)?;
                walk_directory(&self.bad, Path::new(""), good, &mut names)?;
                let differs = |name: &&PathBuf| {
                    read_fingerprint(&good.join(name)) != read_fingerprint(&self.bad.join(name))
                };
                names.iter().filter(differs).cloned().collect()
            }
            GoodVersion::Revision(hash) => {
                let list_names = |arguments: &[&str]| -> Result<BTreeSet<PathBuf>> {
                    let output = run_git(&self.bad, arguments).map_err(Error::Unusable)?;
                    Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(PathBuf::from).collect())
                };
                names = list_names(&["ls-files", "-z"])?;
                list_names(&["diff", "--name-only", "--no-renames", "--relative", "-z", hash, "--", "."])?
            }
        };
        Ok(names.union(&changed).map(|name| (self.bad.join(name), changed.contains(name))).collect())
    }

    /// The good text of the bad file at `path`, or why there is none.
    pub fn read_good_text(&self, path: &Path) -> Result<String> {
        match &self.good {
            GoodVersion::Path(good) => {
                Ok(retrim_files::read_text(&tidy(&good.join(relative(path, &self.bad))))?)
            }
            GoodVersion::Revision(hash) => {
                // Git stores a link's target path, and not its content.
                let real = path.canonicalize().map_err(Error::reading(path))?;
                let object = format!("{hash}:./{}", real.file_name().unwrap_or_default().display());
                let bytes = run_git(real.parent().unwrap_or(&real), ["cat-file", "blob", &object]);
                let text =
                    bytes.and_then(|bytes| String::from_utf8(bytes).map_err(|error| error.to_string()));
                text.map_err(|cause| {
                    Error::Unusable(format!("cannot read {} from git: {cause}", path.display()))
                })
            }
        }
    }
}

/// Git's standard output, or its error message.
fn run_git(
    directory: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Vec<u8>, String> {
    let output = Command::new("git").current_dir(directory).args(arguments).output();
    let output = output.map_err(|cause| format!("cannot run `git`: {cause}"))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().into())
    }
}

/// The git revision before the latest change to `files`, which are relative to `directory`.
pub fn find_previous_revision(directory: &Path, files: &[&Path]) -> Option<String> {
    let run_on_files = |arguments: &[&str]| {
        let arguments = arguments.iter().map(OsStr::new).chain(files.iter().map(|file| file.as_os_str()));
        run_git(directory, arguments).ok().and_then(|output| String::from_utf8(output).ok())
    };
    let is_modified = !run_on_files(&["diff", "--name-only", "HEAD", "--"])?.is_empty();
    run_on_files(&["log", "-2", "--format=%h", "--"])?
        .lines()
        .nth(usize::from(!is_modified))
        .map(String::from)
}

/// A file's length, and its content unless it is too large to hold values.
fn read_fingerprint(path: &Path) -> Option<(u64, Option<Vec<u8>>)> {
    let length = path.metadata().ok()?.len();
    Some((length, (length <= MAX_BYTES as u64).then(|| std::fs::read(path).ok()).flatten()))
}

/// Adds the files below `root`/`prefix`, apart from hidden ones, work directories and the directory `excluded`.
fn walk_directory(root: &Path, prefix: &Path, excluded: &Path, names: &mut BTreeSet<PathBuf>) -> Result<()> {
    let directory = root.join(prefix);
    for entry in directory.read_dir().map_err(Error::reading(&directory))?.flatten() {
        let (name, path) = (prefix.join(entry.file_name()), entry.path());
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if is_hidden || path == excluded || name.extension().is_some_and(|extension| extension == "retrim") {
            continue;
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            walk_directory(root, &name, excluded, names)?;
        } else if path.is_file() && names.insert(name) && names.len() > MAX_DIRECTORY_FILES {
            let message = format!(
                "{} holds more than {MAX_DIRECTORY_FILES} files; name a subdirectory",
                root.display()
            );
            return Err(Error::Unusable(message));
        }
    }
    Ok(())
}

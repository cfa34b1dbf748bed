//! Reading within the size limit, and writing without a moment at which the file is half there.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use crate::{Error, MAX_BYTES};

pub(crate) fn too_large(file: &Path) -> Error {
    Error::refused(file, format!("the file is larger than the limit of {} MB", MAX_BYTES >> 20))
}

pub(crate) fn read_bytes(file: &Path) -> Result<Vec<u8>, Error> {
    let unreadable = |cause| Error::Read { file: file.into(), cause };
    // Opening a pipe would wait for ever.
    if !fs::metadata(file).map_err(unreadable)?.is_file() {
        return Err(Error::refused(file, "this is a folder or a pipe; name a file"));
    }
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|open| open.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() > MAX_BYTES { Err(too_large(file)) } else { Ok(bytes) }
}

/// The text of a UTF-8 file within the size limit, with its byte order mark if it has one.
pub fn read_text(file: &Path) -> Result<String, Error> {
    String::from_utf8(read_bytes(file)?).map_err(|error| {
        let readable = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + readable.iter().filter(|&&byte| byte == b'\n').count();
        Error::Malformed {
            file: file.into(),
            line,
            cause: "this is not UTF-8 text; save the file as UTF-8".into(),
        }
    })
}

/// Writes a copy that nobody may read who may not read its original.
pub(crate) fn write_like(original: &Path, copy: &Path, text: &str) -> std::io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        options.mode(fs::metadata(original).map_or(0o600, |original| original.mode() & 0o777 | 0o600));
    }
    options.write(true).create(true).truncate(true).open(copy)?.write_all(text.as_bytes())
}

/// New content for a file, on disk beside it and not yet in its place.
pub(crate) struct Staged {
    target: PathBuf,
    draft: tempfile::NamedTempFile,
}

impl Staged {
    /// A symbolic link stays a link: it is the file behind it that is replaced.
    pub fn new(file: &Path, content: impl AsRef<[u8]>) -> Result<Self, Error> {
        let target = fs::canonicalize(file).map_err(Error::writing(file))?;
        let original = fs::metadata(&target).map_err(Error::writing(file))?;
        if original.permissions().readonly() {
            return Err(Error::refused(file, "the file is read-only; make it writable, or write a copy"));
        }
        let write = || {
            let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
            draft.write_all(content.as_ref())?;
            // Only root may give a file away; for anyone else the new file is their own, as after an editor.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                _ = fchown(draft.as_file(), None, Some(original.gid()));
                _ = fchown(draft.as_file(), Some(original.uid()), None);
            }
            draft.as_file().set_permissions(original.permissions())?;
            draft.as_file().sync_all()?;
            Ok(draft)
        };
        Ok(Self { draft: write().map_err(Error::writing(file))?, target })
    }

    pub fn commit(self) -> Result<(), Error> {
        let failed = Error::writing(&self.target);
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::nlink(&fs::metadata(&self.target).map_err(&failed)?) > 1 {
            // A rename would part the file from its other names, so the draft is copied over it. Should that
            // be cut short, the draft stays beside it.
            let (_, draft) = self.draft.keep().map_err(|error| failed(error.error))?;
            let copied = fs::copy(&draft, &self.target).and_then(|_| File::open(&self.target)?.sync_all());
            return copied.and_then(|()| fs::remove_file(draft)).map_err(failed);
        }
        self.draft.persist(&self.target).map(drop).map_err(|error| failed(error.error))
    }
}

/// Writes a file in one step. One that exists keeps its permissions and its links.
pub fn write_atomically(file: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    if file.exists() {
        return Staged::new(file, content)?.commit();
    }
    let written = draft_beside(file).and_then(|mut draft| {
        draft.write_all(content.as_ref())?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(file)?)
    });
    written.map(drop).map_err(Error::writing(file))
}

/// An empty file that can take the place of `file` in one step, with the permissions of any new file.
pub fn draft_beside(file: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(Path::new(".").join(file.parent().unwrap_or(Path::new(""))))
}

/// Whether some users of this machine may not read a file, which may then hold a secret.
pub fn is_private(file: &Path) -> bool {
    barred(file) != 0
}

/// Takes from `target` the permissions of whoever may not read `source`.
pub fn protect_like(source: &Path, target: &Path) -> Result<(), Error> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(target).map_err(Error::writing(target))?.permissions().mode();
        if mode & barred(source) != 0 {
            let narrowed = fs::Permissions::from_mode(mode & !barred(source));
            fs::set_permissions(target, narrowed).map_err(Error::writing(target))?;
        }
    }
    Ok(())
}

/// All the permission bits of the group and of others, where they may not read a file.
fn barred(file: &Path) -> u32 {
    #[cfg(unix)]
    if let Ok(metadata) = fs::metadata(file) {
        let mode = std::os::unix::fs::MetadataExt::mode(&metadata);
        return [0o070, 0o007].into_iter().filter(|class| mode & class & 0o044 == 0).sum();
    }
    0
}

/// The path without `.`, and with `..` only at its start.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match (part, tidy.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = tidy.pop(),
            _ => tidy.push(part),
        }
    }
    tidy
}

/// The way from a folder to a file; both are tidy, and both absolute or both below one folder.
pub fn relative(file: &Path, folder: &Path) -> PathBuf {
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir)
        .chain(file.components().skip(shared))
        .collect()
}

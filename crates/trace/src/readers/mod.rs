//! One streaming reader for each format. A reader yields timed samples, and knows no aggregation.

mod blackbox;
mod context;
mod dataflash;
mod input;
mod packed;
mod ros;
mod text;
mod tree_log;
mod ulog;
mod wpilog;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use context::Context;
pub use context::{LoggedParameter, RecordingInfo, SignalGroup};
use input::Input;
pub use ros::{Address, Index, Part, Picker, is_valid_range};
pub use text::parse_time_unit;
pub use tree_log::{LoggedNode, TREE_LOG_TOPIC, TreeLog, is_tree_log, parse_node_status, read_tree_log};

use crate::{Error, ReadOptions, SampleSink};

/// How many bytes from the start of a file identify its format.
const SIGNATURE_BYTES: u64 = 4096;

/// Formats that are not read, by their first bytes, with the remedy.
const UNSUPPORTED_FORMATS: [(&[u8], &str); 11] = [
    (b"#ROSBAG", "it is a ROS 1 bag; convert it with `rosbags-convert --src FILE --dst DIRECTORY`"),
    (b"PK\x03\x04", "it is a workbook or a zip archive; save the trace as CSV"),
    (b"\xd0\xcf\x11\xe0", "it is an Excel workbook; save the trace as CSV"),
    (b"\x28\xb5\x2f\xfd", "it is compressed with zstd; decompress it with `zstd -d FILE`"),
    (b"\x1f\x8b", "it is compressed with gzip; decompress it with `gzip -d FILE`"),
    (b"\xfd7zXZ", "it is compressed with xz; decompress it with `xz -d FILE`"),
    (b"\x89HDF", "it is an HDF5 file; export the trace as CSV"),
    (b"MATLAB ", "it is a MATLAB file; export the trace as CSV with `writetable`"),
    (b"\x93NUMPY", "it is a NumPy array; export it as CSV with `numpy.savetxt`"),
    (b"PAR1", "it is a Parquet file; export the trace as CSV"),
    (b"ULogEnc", "it is an encrypted ULog; decrypt it first"),
];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Mcap,
    SqliteBag,
    Ulog,
    DataFlash,
    DataFlashText,
    Wpilog,
    Blackbox,
    Text,
}

impl Format {
    fn detect(path: &Path) -> io::Result<Self> {
        // Opening a pipe would block.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut head = Vec::new();
        File::open(path)?.take(SIGNATURE_BYTES).read_to_end(&mut head)?;
        if let Some((_, remedy)) = UNSUPPORTED_FORMATS.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(io::Error::other(*remedy));
        }
        let contains = |marker: &[u8]| memchr::memmem::find(&head, marker).is_some();
        // Each packet of a telemetry log follows its time, in big-endian microseconds since 1970.
        if let [0, 4..=7, _, _, _, _, _, _, 0xfd | 0xfe, ..] = head[..] {
            return Err(io::Error::other(
                "it is a MAVLink telemetry log; give the vehicle's own .bin or .ulg log",
            ));
        }
        Ok(match () {
            () if head.starts_with(mcap::MAGIC) => Self::Mcap,
            () if head.starts_with(b"SQLite format 3\0") => Self::SqliteBag,
            () if head.starts_with(ulog::MAGIC) => Self::Ulog,
            () if head.starts_with(wpilog::MAGIC) => Self::Wpilog,
            () if head.starts_with(&dataflash::SYNC) => Self::DataFlash,
            () if contains(blackbox::MARKER) || contains(b"H Field I name:") => Self::Blackbox,
            () if contains(b"\xa3\x95\x80") && head.contains(&0) => Self::DataFlash,
            () if dataflash::is_text_log(&head) => Self::DataFlashText,
            () => Self::Text,
        })
    }

    fn get_name(self) -> &'static str {
        match self {
            Self::Mcap => "ROS 2 bag in MCAP",
            Self::SqliteBag => "ROS 2 bag in SQLite",
            Self::Ulog => "PX4 ULog",
            Self::DataFlash => "ArduPilot DataFlash log",
            Self::DataFlashText => "ArduPilot text log",
            Self::Wpilog => "WPILOG",
            Self::Blackbox => "Blackbox log",
            Self::Text => "text table",
        }
    }
}

/// The name of the format of `path`, if its content shows it to be a recording. Plain text gives `None`.
pub fn detect_format(path: &Path) -> Option<&'static str> {
    let format = Format::detect(list_files(path).ok()?.first()?).ok()?;
    (format != Format::Text).then(|| format.get_name())
}

/// Sends the samples of `signals` to `sink`, and describes the whole recording. `signals` may be empty.
pub fn read_recording(
    path: &Path,
    options: &ReadOptions,
    signals: &[String],
    sink: &mut dyn SampleSink,
) -> Result<RecordingInfo, Error> {
    let mut read = || {
        let files = list_files(path)?;
        let (file, format) = (&files[0], Format::detect(&files[0])?);
        let mut context = Context::new(format.get_name(), signals, sink);
        let open = || File::open(file).map(Input::new);
        let result = match format {
            Format::Mcap => ros::read_mcap(&files, &mut context),
            Format::SqliteBag => ros::read_sqlite(&files, &mut context),
            Format::Ulog => ulog::read(open()?, &mut context),
            Format::DataFlash => dataflash::read_binary(open()?, &mut context),
            Format::DataFlashText => dataflash::read_text(text::Lines::open(file)?, &mut context),
            Format::Wpilog => wpilog::read(open()?, &mut context),
            Format::Blackbox => blackbox::read(file, options.log_number, &mut context),
            Format::Text => text::read(file, options, &mut context),
        };
        result.and_then(|()| context.finish()).map_err(|cause| match format {
            Format::Text => cause,
            _ => io::Error::other(format!("{cause} (its format is {})", format.get_name())),
        })
    };
    read().map_err(|cause| Error::Unreadable { path: path.into(), cause })
}

/// The file itself, or the files of the bag in this directory, in order. Never empty.
fn list_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files: Vec<PathBuf> =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    // A split bag's files end in _0 to _9, then _10.
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    let select = |extension: &str| -> Vec<PathBuf> {
        files
            .iter()
            .filter(|file| file.is_file() && file.extension() == Some(extension.as_ref()))
            .cloned()
            .collect()
    };
    let found = ["mcap", "db3", "zstd"].into_iter().map(select).find(|files| !files.is_empty());
    found.ok_or_else(|| io::Error::other("it is a directory with no .mcap or .db3 file in it"))
}

/// Identifies a recording by its bytes: their count, and the CRC-32 of each half of each file. It detects a
/// recording that is given twice by mistake, and is not cryptographic.
pub fn compute_digest(path: &Path) -> Result<String, Error> {
    let compute = || {
        let (mut halves, mut total_size) = ([crc32fast::Hasher::new(), crc32fast::Hasher::new()], 0);
        for file in list_files(path)? {
            Format::detect(&file)?;
            let (file, size) = (File::open(&file)?, file.metadata()?.len());
            for (hasher, length) in halves.iter_mut().zip([size / 2, size - size / 2]) {
                let mut input = Input::new(file.try_clone()?.take(length));
                while let chunk @ [_, ..] = input.peek(1)? {
                    let length = chunk.len();
                    hasher.update(chunk);
                    input.consume(length);
                }
            }
            total_size += size;
        }
        let [first, second] = halves.map(crc32fast::Hasher::finalize);
        Ok(format!("{first:08x}{second:08x}-{total_size}"))
    };
    compute().map_err(|cause| Error::Unreadable { path: path.into(), cause })
}

//! A store that cannot be trusted is refused, and left as it is.

use std::sync::LazyLock;

use retrim_study::{Error, Study};

use crate::support::{Folder, fly_next};

fn refusal(harm: impl FnOnce(&Folder)) -> Error {
    static SOUND: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = Folder::with_method("random");
        fly_next(&mut folder.open(), 30);
        std::fs::read(folder.store()).unwrap()
    });
    let folder = Folder::with_method("random");
    std::fs::write(folder.store(), &*SOUND).unwrap();
    harm(&folder);
    let before = std::fs::read(folder.store()).unwrap();
    let error = Study::open(folder.file()).err().expect("a refusal");
    assert_eq!(std::fs::read(folder.store()).unwrap(), before);
    assert!(!error.is_bad_input() && error.to_string().contains("retrim.db"), "{error}");
    error
}

fn after_sql(statement: &str) -> Error {
    refusal(|folder| rusqlite::Connection::open(folder.store()).unwrap().execute_batch(statement).unwrap())
}

fn after_bytes(harm: fn(&mut Vec<u8>)) -> Error {
    refusal(|folder| {
        let mut bytes = std::fs::read(folder.store()).unwrap();
        harm(&mut bytes);
        std::fs::write(folder.store(), bytes).unwrap();
    })
}

#[test]
fn a_newer_store_asks_for_an_upgrade() {
    assert!(matches!(after_sql("PRAGMA user_version = 99"), Error::NewerStore { found: 99, .. }));
}

#[test]
fn a_damaged_store_is_never_read_in_part() {
    for error in [
        after_bytes(|bytes| *bytes = b"trial,outcome\n".repeat(40)),
        after_bytes(|bytes| bytes.truncate(bytes.len() - 4096)),
        after_bytes(|bytes| bytes.truncate(bytes.len() - 1000)),
        after_bytes(|bytes| bytes.truncate(50)),
        after_bytes(Vec::clear),
        after_sql("UPDATE events SET event = replace(event, '\"gain\":4', '\"gain\":5')"),
        after_bytes(|bytes| bytes[8192..12288].fill(0)),
        after_sql("DELETE FROM events WHERE seq = 9"),
        after_sql("UPDATE events SET event = '{' WHERE seq = 9"),
        after_sql("DROP TABLE events"),
        after_sql("PRAGMA application_id = 7"),
    ] {
        assert!(matches!(error, Error::DamagedStore { .. }), "{error}");
    }
}

/// The fixtures' JSON gives a success with an unmeasured limit the kind `success`. That kind is derived, not stored.
fn restore_reported_kind(result: &mut serde_json::Value) {
    let unmeasured = result.as_object_mut().unwrap().remove("unmeasured");
    if unmeasured.is_some_and(|names| names != serde_json::json!([])) {
        assert!(result["kind"].is_null());
        result["kind"] = "success".into();
    }
}

/// The fixtures hold every kind of event. None is ever rewritten: a new format adds one of its own.
fn opened_whole(text: &str, store: &[u8], trials: &str) -> (Folder, Study) {
    let folder = Folder::new(text);
    std::fs::write(folder.store(), store).unwrap();
    folder.put("robot.yaml", include_str!("../fixtures/robot.yaml"));
    let study = folder.open();
    let saved: Vec<serde_json::Map<_, _>> = serde_json::from_str(trials).unwrap();
    assert_eq!(study.trials().len(), saved.len());
    for (mut trial, saved) in study.trials().iter().map(|trial| serde_json::json!(trial)).zip(saved) {
        trial["corrections"].as_array_mut().unwrap().iter_mut().for_each(restore_reported_kind);
        restore_reported_kind(&mut trial);
        saved.iter().for_each(|(key, value)| assert_eq!(&trial[key], value, "{key} of {trial}"));
    }
    (folder, study)
}

#[test]
fn a_store_of_format_3_opens_whole() {
    let (text, trials) =
        (include_str!("../fixtures/format-3.toml"), include_str!("../fixtures/format-3.json"));
    let (_directory, mut study) = opened_whole(text, include_bytes!("../fixtures/format-3.db"), trials);
    assert_eq!(study.best(false).loops[0].traces, 1);
}

#[test]
fn a_store_of_format_2_opens_whole() {
    let (text, trials) =
        (include_str!("../fixtures/format-2.toml"), include_str!("../fixtures/format-2.json"));
    let (directory, mut study) = opened_whole(text, include_bytes!("../fixtures/format-2.db"), trials);
    assert_eq!(study.history().measurement_names(), ["miss", "battery"]);
    assert_eq!(study.trials()[6].unmeasured_limits(), ["miss"]);
    assert!(study.best(false).verifications[0].abandoned);
    study.validator().check_files().unwrap();
    // SQLite's header holds `user_version` in bytes 60 to 63.
    let read_format = || std::fs::read(directory.store()).unwrap()[63];
    assert_eq!(read_format(), 2);
    fly_next(&mut study, 2);
    assert_eq!((read_format(), directory.open().trials()), (3, study.trials()));
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let (text, trials) =
        (include_str!("../fixtures/format-1.toml"), include_str!("../fixtures/format-1.json"));
    let (folder, mut study) = opened_whole(text, include_bytes!("../fixtures/format-1.db"), trials);
    let attempts: Vec<_> =
        study.best(false).verifications.iter().map(|attempt| (attempt.abandoned, attempt.finished)).collect();
    assert_eq!(attempts, [(true, false), (false, true)]);
    study.validator().check_files().unwrap();
    fly_next(&mut study, 2);
    assert_eq!(study.best(false).trials, 8);
    assert_eq!(folder.open().trials(), study.trials(), "after its migration");
}

#[test]
fn a_new_history_leaves_the_logs_of_an_old_one_alone() {
    let folder = Folder::with_method("random");
    std::fs::create_dir_all(folder.0.path().join("retrim.retrim/trial-0001")).unwrap();
    folder.put("retrim.retrim/trial-0001/output.log", "RETRIM crash");
    fly_next(&mut folder.open(), 1);
    assert_eq!(folder.read("retrim.retrim/earlier-1/trial-0001/output.log"), "RETRIM crash");
}

//! Exact properties of the benchmark, and one short run of the default tuner.

use std::path::Path;
use std::process::Command;

use retrim_benchmark::REPOSITORY_DIRECTORY;
use retrim_benchmark::families::{FAMILIES, Family, TaskSet};
use retrim_benchmark::peers::{PeerRecord, plan_runs};
use retrim_benchmark::publish::{DOCUMENTS, Publication, replace_tables};
use retrim_benchmark::ranking::Series;
use retrim_benchmark::runner::Record;
use retrim_benchmark::store::Store;
use retrim_benchmark::summary::Estimate;

#[test]
fn each_family_generates_reproducible_tasks_and_the_sets_share_no_kind() {
    for family in FAMILIES.iter().filter(|family| family.runs_by_default()) {
        let [development, reporting] = [TaskSet::Development, TaskSet::Reporting].map(|set| {
            let [first, second] = [(); 2].map(|()| family.generate_task(set, 1).unwrap());
            let start = first.problem.space.start();
            assert_eq!(first.problem, second.problem);
            assert_eq!(first.robot.run_trial(&start, 1.0, 7), second.robot.run_trial(&start, 1.0, 7));
            first
        });
        assert_ne!(development.problem.seed, reporting.problem.seed);
        assert!(development.kind != reporting.kind || family.name == "noise", "{}", family.name);
    }
}

#[test]
fn standard_errors_match_hand_computed_values() {
    let estimate = Estimate::from_values(&[1.0, 3.0, 5.0, 7.0]).unwrap();
    assert_eq!(estimate.mean, 4.0);
    assert!((estimate.error - (20.0_f64 / 3.0 / 4.0).sqrt()).abs() < 1e-12);
    let combined =
        Estimate::combine(&[Estimate { mean: 1.0, error: 3.0 }, Estimate { mean: 2.0, error: 4.0 }]);
    assert_eq!(combined, Some(Estimate { mean: 1.5, error: 2.5 }));
}

#[test]
fn a_build_does_not_differ_from_its_own_stored_results() {
    let directory = tempfile::tempdir().unwrap();
    let run_benchmark = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_retrim-benchmark"));
        command.args(["follows", "--share", "0.02", "--baseline", "first", "--results-directory"]);
        let output = command.arg(directory.path()).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run_benchmark(&["--label", "first"]);
    let records = Store(directory.path().into()).read_build(TaskSet::Development, "first").unwrap();
    assert!(records.len() > 1 && records.iter().all(|record| record.scores.len() == 3));
    let table = run_benchmark(&[]);
    assert!(table.contains("Overall difference: +0.0 ± 0.0"), "{table}");
}

#[test]
fn interleaving_permutes_the_runs_and_varies_the_variant_at_once() {
    let family = Family::find("quality").unwrap();
    let mut indices: Vec<usize> = (0..70).map(|position| family.interleave_index(position)).collect();
    assert_eq!(indices[..6], [0, 6, 12, 18, 24, 5]);
    indices.sort_unstable();
    assert!(indices.into_iter().eq(0..70));
}

#[test]
fn peer_plan_has_the_same_count_for_each_robot() {
    let count_runs = |share, peer_name, robot_index| {
        let runs = plan_runs(share).into_iter();
        runs.filter(|(peer, family, index)| {
            (peer.name, family.name, index % 3) == (peer_name, "third-party-quality", robot_index)
        })
        .count()
    };
    assert_eq!([0, 1, 2].map(|robot_index| count_runs(1.0, "optuna-gp", robot_index)), [20; 3]);
    assert_eq!([0, 1, 2].map(|robot_index| count_runs(0.5, "xopt-turbo", robot_index)), [4; 3]);
}

#[test]
fn peer_takes_its_best_readout_on_each_robot_and_differences_are_paired() {
    let family = Family::find("third-party-quality").unwrap();
    let build_peer_record = |(run_index, kind, own, smoothed): (usize, &str, f64, f64)| PeerRecord {
        family: family.name.into(),
        run_index,
        kind: kind.into(),
        scores: [("own".into(), [(40, own)].into()), ("smoothed".into(), [(40, smoothed)].into())].into(),
        crash_counts: [(40, run_index)].into(),
        ..PeerRecord::default()
    };
    let runs =
        [(0, "arm", 10.0, 35.0), (3, "arm", 30.0, 0.0), (1, "crane", 0.0, 50.0), (4, "crane", 0.0, 70.0)];
    let peer = Series::from_peer_records("peer".into(), family, &runs.map(build_peer_record));
    assert_eq!(peer.select_stratum("arm").estimate_score(40), Some(Estimate { mean: 20.0, error: 10.0 }));
    assert_eq!(peer.estimate_score(40).unwrap().mean, 40.0);
    assert_eq!(peer.estimate_crashes().unwrap().mean, 2.0);
    assert_eq!((peer.estimate_score(20), peer.count_runs()), (None, 2));

    let build_record = |(run_index, kind, score): (usize, &str, f64)| Record {
        family: family.name.into(),
        run_index,
        kind: kind.into(),
        scores: vec![0.0, 0.0, 0.0, score],
        ..Record::default()
    };
    let runs = [(0, "arm", 15.0), (3, "arm", 35.0), (6, "arm", 99.0), (1, "crane", 55.0), (4, "crane", 75.0)];
    let own = Series::from_records("own".into(), family, &runs.map(build_record));
    assert_eq!(peer.estimate_difference(&own), Some(Estimate { mean: -5.0, error: 0.0 }));
}

#[test]
fn replacing_tables_keeps_the_prose_and_rejects_bad_markers() {
    let tables = [("first".to_owned(), "new\n".to_owned())].into();
    let replaced = replace_tables("a\n<!-- table: first -->\nold\n<!-- end -->\nb", &tables);
    assert_eq!(replaced.unwrap(), "a\n<!-- table: first -->\nnew\n\n<!-- end -->\nb");
    assert_eq!(replace_tables("<!-- table: other -->\n<!-- end -->", &tables), Err("other".into()));
    assert_eq!(replace_tables("<!-- table: first -->\nprose", &tables), Err("first".into()));
}

#[test]
fn published_tables_match_the_stored_results() {
    let repository = Path::new(REPOSITORY_DIRECTORY);
    let documents = DOCUMENTS.map(|document| std::fs::read_to_string(repository.join(document)).unwrap());
    let label = documents[1].split_once("<!-- table: label -->").unwrap().1.split('`').nth(1).unwrap();
    let tables =
        Publication::load(&Store(repository.join("benchmarks/results")), label).unwrap().format_tables();
    for document in &documents {
        assert!(
            replace_tables(document, &tables).unwrap() == *document,
            "run the benchmark with `--publish {label}`"
        );
    }
}

#[test]
fn missing_interpreter_is_reported_with_its_remedy() {
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrim-benchmark"));
    command.args(["third-party-repair", "--set", "reporting", "--quick"]);
    let output = command.env("RETRIM_BENCHMARK_PYTHON", directory.path().join("python")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("set RETRIM_BENCHMARK_PYTHON"));
}

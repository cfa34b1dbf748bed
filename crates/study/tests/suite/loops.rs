//! Studies with `[loops]`.

use std::fmt::Write;
use std::path::Path;

use retrim_study::{Ask, LoopState, Outcome, Parameters, Study, Value};

use crate::support::{Folder, in_memory};

const STUDY: &str = r#"
seed = 1
[parameters]
kp = { start = 4.0, range = [0.5, 300.0], scale = "log" }
ki = { start = 0.0, range = [0.0, 50.0] }
kd = { start = 2.0, range = [0.1, 40.0], scale = "log" }

[loops.height]
setpoint = "target"
feedback = "height"
command = "force"
gains = { p = "kp", i = "ki", d = "kd" }
"#;
const PERIOD: f64 = 0.01;
const DELAY_STEPS: usize = 4;

/// A damped mass with a weight and a delayed motor, under a PID controller. Each row is the target, height and force.
fn simulate_mass(gains: &Parameters, step_size: f64, row_count: usize) -> Vec<[f64; 3]> {
    let [kp, ki, kd] = ["kp", "ki", "kd"].map(|name| gains[name].number().unwrap());
    let (mut rows, [mut height, mut velocity, mut integral]) = (Vec::<[f64; 3]>::new(), [0.0; 3]);
    for index in 0..row_count {
        let target = step_size * f64::from(index >= 10);
        let rate = rows.last().map_or(0.0, |previous| (height - previous[1]) / PERIOD);
        integral += ki * (target - height) * PERIOD;
        rows.push([target, height, kp * (target - height) + integral - kd * rate]);
        let force = index.checked_sub(DELAY_STEPS).map_or(0.0, |delayed| rows[delayed][2]);
        for _ in 0..10 {
            velocity += 0.1 * PERIOD * (force - 0.5 * step_size - 2.0 * velocity);
            height += 0.1 * PERIOD * velocity;
        }
    }
    rows
}

fn write_trace(directory: &Folder, rows: impl IntoIterator<Item = (usize, [f64; 3])>) -> Outcome {
    let mut text = String::from("time_s,target,height,force\n");
    for (index, [target, height, force]) in rows {
        writeln!(text, "{},{target},{height},{force}", PERIOD * index as f64).unwrap();
    }
    directory.put("trace.csv", &text);
    Outcome { trace: Some(directory.0.path().join("trace.csv")), .."success".into() }
}

fn run_trial(directory: &Folder, study: &mut Study, step_size: f64) -> f64 {
    let trial = study.ask().unwrap();
    let outcome =
        write_trace(directory, simulate_mass(&trial.parameters, step_size, 300).into_iter().enumerate());
    study.tell(trial.number, outcome).unwrap().measured("height_error").unwrap()
}

fn is_stable(gains: &Parameters, factor: f64) -> bool {
    let scale =
        |(name, value): (&String, &Value)| (name.clone(), Value::Real(factor * value.number().unwrap()));
    let rows = simulate_mass(&gains.iter().map(scale).collect(), 1.0, 3000);
    rows[2900..].windows(2).all(|pair| (pair[1][1] - pair[0][1]).abs() < 1e-3)
}

#[test]
fn three_traces_identify_the_delay_and_the_margin() {
    let directory = Folder::new(STUDY);
    let mut study = directory.open();
    let errors = [1.0; 3].map(|step_size| run_trial(&directory, &mut study, step_size));
    assert!(errors[2] < 0.6 * errors[0], "{errors:?}");
    let best = study.best(false);
    let (plant, margins) = (best.loops[0].plant.as_ref().unwrap(), best.loops[0].margins.unwrap());
    // The controller's hold adds half a period.
    assert!((plant.delay.estimate - 0.045).abs() < 0.012, "{plant:?}");
    assert!(is_stable(&best.parameters, 2.0));
    assert!(
        is_stable(&best.parameters, 0.85 * margins.gain.estimate)
            && !is_stable(&best.parameters, 1.2 * margins.gain.estimate)
    );
    assert!(
        best.loops[0].prediction.is_some_and(|prediction| prediction.trial == 3 && prediction.error < 0.05)
    );
    assert!(
        best.explanation
            .iter()
            .any(|line| line.contains("declares no goal") && line.contains("`height_error`"))
    );
    std::fs::remove_file(directory.0.path().join("trace.csv")).unwrap();
    assert_eq!(directory.open().best(false).loops, best.loops, "the store holds the signals");
    assert!(!serde_json::to_string(study.trials()).unwrap().contains("captures"));
}

#[test]
fn gains_are_compared_on_one_input() {
    let directory = Folder::new(STUDY);
    let mut study = directory.open();
    let errors = [1.0, 5.0].map(|step_size| run_trial(&directory, &mut study, step_size));
    assert!(errors[1] > errors[0]);
    let (second, best) = (study.trials()[1].parameters.clone(), study.best(true));
    assert_eq!((&best.parameters, best.loops[0].common_input), (&second, Some(1)));
    let predicted = study.model().predict_measurements(&[second]).unwrap()[0]["height_error"];
    assert!((predicted.estimate * 5.0 / errors[1] - 1.0).abs() < 0.1, "{predicted:?} against {errors:?}");
}

#[test]
fn gains_that_never_reach_the_robot_are_noticed() {
    let directory = Folder::new(&format!("trace = {{ allow_identical = true }}\n{STUDY}"));
    let mut study = directory.open();
    let rows = simulate_mass(&study.definition().start(), 1.0, 300);
    for _ in 0..2 {
        let number = study.ask().unwrap().number;
        study.tell(number, write_trace(&directory, rows.iter().copied().enumerate())).unwrap();
    }
    let best = study.best(false);
    assert!(
        best.loops[0].state == LoopState::Unresponsive && best.changed.is_empty(),
        "{:?}",
        best.explanation
    );
}

#[test]
fn a_parameter_that_is_no_gain_is_varied_too() {
    let directory = Folder::new(&STUDY.replace(
        "[parameters]",
        "trace = { allow_identical = true }\n[parameters]\nother = { start = 1.0, range = [0.0, 10.0] }",
    ));
    let mut study = directory.open();
    let is_varied = |_| {
        run_trial(&directory, &mut study, 1.0);
        study.trials().last().unwrap().number_of("other") != Some(1.0)
    };
    assert!((0..7).any(is_varied));
}

#[test]
fn unusable_logs_get_advice() {
    let start = in_memory(STUDY).definition().start();
    let ringing: Parameters = start.keys().cloned().zip([60.0, 0.0, 2.0].map(Value::Real)).collect();
    let noise = |index: usize| (index * index * 7919 % 1009) as f64 * 1e-5;
    let cases: [(Vec<_>, &str); 5] = [
        (
            simulate_mass(&start, 1.0, 300)
                .into_iter()
                .map(|[target, height, force]| [height, target, force])
                .enumerate()
                .collect(),
            "swapped",
        ),
        (
            (0..300).map(|index| (index, [1.0, -1e-4 * (index * index) as f64, 4.0])).collect(),
            "check the signs",
        ),
        (simulate_mass(&start, 1.0, 300).into_iter().enumerate().step_by(30).collect(), "Record 20 or more"),
        (simulate_mass(&ringing, 1.0, 1500).into_iter().enumerate().step_by(35).collect(), "too slow"),
        ((0..300).map(|index| (index, [0.0, noise(index), -4.0 * noise(index)])).collect(), "too quiet"),
    ];
    for (rows, advice) in cases {
        let directory = Folder::new(STUDY);
        let mut study = directory.open();
        let number = study.ask().unwrap().number;
        study.tell(number, write_trace(&directory, rows)).unwrap();
        let best = study.best(false);
        assert!(best.loops[0].state != LoopState::Identified && best.loops[0].margins.is_none(), "{advice}");
        assert!(
            best.explanation.iter().any(|line| line.contains(advice)),
            "{advice}: {:?}",
            best.explanation
        );
        assert!(study.ask().unwrap().reason.unwrap().contains(advice));
    }
}

#[test]
fn invalid_loops_name_their_cause() {
    let second_loop = "[loops.other]\nsetpoint = \"force\"\nfeedback = \"speed\"\ncommand = \"target\"\ngains = { p = 1 }\n[loops.height]";
    for (old, new, expected) in [
        ("p = \"kp\"", "p = \"kq\"", "kq"),
        ("p = \"kp\", i = \"ki\",", "", "needs `p` or `i`"),
        ("d = \"kd\"", "d = \"kd\", td = 0.1", "both `d` and `td`"),
        ("feedback = \"height\"", "", "needs `feedback`"),
        ("\"force\"", "\"height\"", "stands twice"),
        ("[loops.height]", "[loops]", "needs a name"),
        ("[loops.height]", second_loop, "circle"),
        ("gains =", "gain_margin = 0.5\ngains =", "from 1 to 20"),
    ] {
        let error = Study::in_memory(&STUDY.replace(old, new), ".").err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

/// Fits the chamber's runs with these numbers. Gives each other run's relative error, and whether its interval held.
fn predict_chamber(recordings: &Path, fitted: [usize; 3]) -> Vec<(f64, bool)> {
    let mut study = in_memory(
        r#"seed = 1
        trace = { period = 1.0 }
        [parameters]
        kp = { start = 4.0, range = [1.0, 20.0] }
        ki = { start = 0.0, range = [0.0, 2.0] }
        kd = { start = 0.0, range = [0.0, 2.0] }
        [loops.oven]
        setpoint = "set_c"
        feedback = "oven_c"
        command = "output"
        gains = { p = "kp", i = "ki", d = "kd" }
        # The step comes at 60 s. The error before it depends on the temperature that the previous run left.
        [measurements]
        oven_error = { from = "oven_c", setpoint = "set_c", take = "rms", goal = "min", when = "time >= 60" }"#,
    );
    let table = std::fs::read_to_string(recordings.join("gains.csv")).unwrap();
    let parse_row = |row: &str| {
        ["kp", "ki", "kd"]
            .map(String::from)
            .into_iter()
            .zip(row.split(',').skip(2).map(|cell| Value::Real(cell.parse().unwrap())))
            .collect()
    };
    let settings: Vec<Parameters> = table.lines().skip(1).map(parse_row).collect();
    let locate_run = |number: usize| recordings.join(format!("run{number}.csv"));
    for number in fitted {
        let trial = study.ask_for(&Ask { set: settings[number - 1].clone(), ..Ask::default() }).unwrap();
        study.tell(trial.number, Outcome { trace: Some(locate_run(number)), .."success".into() }).unwrap();
    }
    let predictions = study.model().predict_measurements(&settings).unwrap();
    let compare_run = |number: usize| {
        let (reduced, _) = study.definition().reduce_recording(&locate_run(number)).unwrap();
        let (predicted, measured) =
            (predictions[number - 1]["oven_error"], reduced.value("oven_error").unwrap());
        ((predicted.estimate / measured - 1.0).abs(), (predicted.low..=predicted.high).contains(&measured))
    };
    (1..=settings.len()).filter(|number| !fitted.contains(number)).map(compare_run).collect()
}

#[test]
#[ignore = "it takes several seconds"]
fn three_runs_of_a_physical_chamber_predict_the_others() {
    let recordings = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/recordings/chamber");
    if !recordings.is_dir() {
        return eprintln!("skipped: {} is absent", recordings.display());
    }
    let triples = (1..=8).flat_map(|a| (a + 1..=8).flat_map(move |b| (b + 1..=8).map(move |c| [a, b, c])));
    let mut results: Vec<(f64, bool)> =
        triples.flat_map(|fitted| predict_chamber(&recordings, fitted)).collect();
    results.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (count, covered_count) = (results.len(), results.iter().filter(|result| result.1).count());
    let [median, upper] = [count / 2, count * 9 / 10].map(|rank| results[rank].0);
    eprintln!(
        "{count} predictions: median error {median:.3}, 90th percentile {upper:.3}, {covered_count} covered"
    );
    assert!(median < 0.05 && 10 * covered_count >= 8 * count);
}

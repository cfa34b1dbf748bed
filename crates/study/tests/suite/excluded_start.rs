//! A study goes on after its limits are narrowed past the start, which stays the reference and is not run.

use retrim_study::files::Target;
use retrim_study::{Error, Notice, Parameters, Study, Value};

use crate::support::{Folder, METHODS, PARAMETERS, fly_next, with_method};

fn get_number(values: &Parameters, name: &str) -> f64 {
    values[name].number().unwrap()
}

#[test]
fn every_method_continues_within_the_narrowed_limits() {
    for method in METHODS {
        let text = with_method(method);
        let constrained = format!("constraints = ['speed < 0.45']\n{text}");
        for narrowed in [text.replace("[0.0, 1.0]", "[0.0, 0.45]\nmax_step = 0.1"), constrained] {
            let directory = Folder::new(&text);
            fly_next(&mut directory.open(), 3);
            directory.write(&narrowed);
            let mut study = directory.open();
            fly_next(&mut study, 6);
            assert!(study.trials()[3..].iter().all(|trial| get_number(&trial.parameters, "speed") <= 0.45));

            let (best, start) = (study.best(false), study.definition().start());
            assert!(get_number(&best.parameters, "speed") <= 0.45, "{narrowed}");
            assert_eq!((&best.changed[0].from, get_number(&start, "gain")), (&Value::Real(0.6), 4.0));
            assert_eq!(best.start_success, study.model().predict(&[start]).unwrap()[0]);
            assert!(best.notices.iter().any(|notice| matches!(notice, Notice::ExcludedStart { .. })));
            assert!(matches!(study.begin_verification(2, true), Err(Error::ExcludedStart(_))));
        }
    }
}

#[test]
fn excluded_start_can_be_written_back_to_its_file() {
    let text = "[parameters.speed]\nfile = 'p.yaml'\nat = 'speed'\n";
    for (wide, narrow, first) in [
        ("range = [0.0, 1.0]\nstep = 0.2", "range = [0.0, 0.45]\nstep = 0.2", "0.4"),
        ("choices = [0.1, 0.3, 0.6]", "choices = [0.1, 0.3]", "0.3"),
    ] {
        let directory = Folder::with_file(&format!("{text}{wide}"), "speed: 0.6\n");
        directory.open();
        directory.write(&format!("{text}{narrow}"));
        let mut study = directory.open();
        let trial = study.ask().unwrap();
        assert_eq!(trial.parameters["speed"].to_string(), first);
        let in_place = Target::InPlace { force: false };
        assert!(matches!(study.apply(&trial.parameters, in_place), Err(Error::UnprovenSetting(_))));
        study.tell(1, "success").unwrap();
        study.apply(&trial.parameters, in_place).unwrap();
        assert_eq!(directory.read("p.yaml"), format!("speed: {first}\n"));
        study.apply(&study.definition().start(), in_place).unwrap();
        assert_eq!(directory.read("p.yaml"), "speed: 0.6\n");
    }
}

#[test]
fn new_study_must_allow_an_excluded_start() {
    let text = PARAMETERS.replace("[0.0, 1.0]", "[0.0, 0.45]");
    assert!(
        Study::in_memory(&text, ".").is_err_and(|error| error.to_string().contains("allow_excluded_start"))
    );
    let mut study = Study::in_memory(&format!("allow_excluded_start = true{text}"), ".").unwrap();
    assert_eq!(get_number(&study.ask().unwrap().parameters, "speed"), 0.45);
}

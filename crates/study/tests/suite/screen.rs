//! A trial belongs to one robot, and an undo to one operator.

use retrim_study::{Ask, Error, FIRST_ROBOT, Outcome, RunOptions, Study, Trial, Unattended};

use crate::support::{Folder, METHODS, PARAMETERS, course, fly, in_memory, with_method};

const OPERATOR: &str = "day shift";

fn show_next(study: &mut Study, robot: &str) -> Trial {
    study.screen(robot, OPERATOR).show_next().unwrap();
    study.pending().find(|trial| trial.robot == robot).unwrap().clone()
}

fn build_outcome(name: &str) -> Outcome {
    Outcome { operator: Some(OPERATOR.into()), ..name.into() }
}

fn ask_robot(study: &mut Study, robot: &str) -> retrim_study::Result<usize> {
    study.ask_for(&Ask { robot: Some(robot.into()), ..Ask::default() }).map(|trial| trial.number)
}

#[test]
fn undone_result_does_not_affect_later_proposals() {
    for method in METHODS {
        let [mut screen, mut typed] = [(); 2].map(|()| in_memory(&with_method(method)));
        for number in 1..=12 {
            let outcome = fly(&show_next(&mut screen, FIRST_ROBOT));
            screen.tell(number, build_outcome("failure")).unwrap();
            show_next(&mut screen, FIRST_ROBOT);
            screen.undo(number, Some(OPERATOR)).unwrap();
            screen.undo(number, Some(OPERATOR)).unwrap();
            screen.tell(number, outcome).unwrap();
            typed.ask().unwrap();
            typed.tell(number, outcome).unwrap();
        }
        assert_eq!(course(&screen), course(&typed), "{method}");
        assert_eq!(screen.best(false), typed.best(false), "{method}");
    }
}

#[test]
fn undo_keeps_trials_that_were_asked_for_or_belong_to_another_robot() {
    for robot in [FIRST_ROBOT, "left"] {
        let mut study = in_memory(PARAMETERS);
        show_next(&mut study, FIRST_ROBOT);
        study.tell(1, build_outcome("crash")).unwrap();
        let second = show_next(&mut study, robot);
        if robot == FIRST_ROBOT {
            assert_eq!(study.ask().unwrap().id, second.id);
        }
        study.undo(1, Some(OPERATOR)).unwrap();
        assert_eq!(study.pending().map(|trial| trial.number).collect::<Vec<_>>(), [1, 2]);
    }
}

#[test]
fn each_robot_gets_only_its_own_trials() {
    let directory = Folder::new(&format!("budget = 4{PARAMETERS}"));
    let mut study = directory.open();
    assert_eq!([ask_robot(&mut study, "Left").unwrap(), study.ask().unwrap().number], [1, 2]);
    assert_eq!(study.ask_for(&Ask { new: true, ..Ask::default() }).unwrap().robot, "new-3");
    study.tell(2, "failure").unwrap();

    let mut study = directory.open();
    assert_eq!([study.ask().unwrap().number, ask_robot(&mut study, "left").unwrap()], [4, 1]);
    study.tell(1, "failure").unwrap();
    assert!(matches!(ask_robot(&mut study, "left"), Err(Error::BudgetSpent(4))));
    assert_eq!(ask_robot(&mut study, "new-3").unwrap(), 3);
    assert!(matches!(ask_robot(&mut study, "a&b"), Err(Error::OutOfRange { .. })));
}

#[test]
fn only_the_recording_operator_can_undo() {
    let mut study = in_memory(PARAMETERS);
    study.ask().unwrap();
    study.tell(1, build_outcome("crash")).unwrap();
    study.amend(1, "timeout").unwrap();
    assert!(matches!(study.undo(1, Some(OPERATOR)), Err(Error::OtherOperator(1))));
    assert_eq!(study.undo(1, None).unwrap().outcome().unwrap().name, "crash");
    assert!(matches!(study.undo(1, None), Err(Error::OtherOperator(1))));
    assert_eq!(study.undo(1, Some(OPERATOR)).unwrap().result, None);
}

#[test]
fn undo_restores_the_trace_and_its_series() {
    let directory =
        Folder::new(&format!("{PARAMETERS}[measurements.peak]\nfrom = 'y'\ntake = 'max'\nmax = 2.0"));
    let build_traced = |peak: f64| {
        directory.put("trace.csv", &format!("time,y\n0,0\n1,{peak}\n"));
        Outcome { trace: Some(directory.0.path().join("trace.csv")), .."success".into() }
    };
    let mut study = directory.open();
    study.ask().unwrap();
    study.tell(1, build_traced(3.0)).unwrap();
    study.amend(1, build_traced(1.0)).unwrap();
    study.undo(1, None).unwrap();
    study.undo(1, None).unwrap();
    let trial = study.tell(1, "success").unwrap();
    assert!(trial.violates_limit());
    assert_eq!(study.history().series(&trial)["peak"].samples, [[0.0, 0.0], [1.0, 3.0]]);

    study.undo(1, None).unwrap();
    let trial = study.tell(1, Outcome { discards_trace: true, .."success".into() }).unwrap();
    assert!(trial.unmeasured_limits() == ["peak"] && study.history().series(&trial).is_empty());

    study.ask().unwrap();
    study.tell(2, build_traced(1.5)).unwrap();
    study.undo(2, None).unwrap();
    let options = RunOptions { again: true, budget: Some(2), ..RunOptions::default() };
    study.run_with(options, &mut Unattended, |_| Ok::<_, Error>("failure".into())).unwrap();
    assert_eq!(study.trial(2).unwrap().measured("peak"), None);
}

//! Nothing past a limit leaves, whenever the limit was set.

use retrim_study::files::Target;
use retrim_study::{Ask, Error, Next, Obstacle, Outcome, RunEnd, RunOptions, Trial, Unattended, Value};

use crate::support::{Folder, METHODS, PARAMETERS, with_method};

const WHOLE: RunOptions = RunOptions { budget: None, whole_budget: true, again: false, verifying: false };
const IN_FILE: &str = "[parameters.speed]\nfile = 'p.yaml'\nat = 'speed'\nrange = [0.0, 1.0]\n";

fn own(speed: f64) -> Ask {
    Ask { set: [("speed".to_string(), Value::Real(speed))].into(), ..Ask::default() }
}

#[test]
fn a_range_narrowed_in_mid_run_holds_from_the_next_trial() {
    for method in METHODS {
        let (folder, mut later) = (Folder::with_method(method), Vec::new());
        let run = |trial: &Trial| {
            later.extend(trial.number_of("speed").filter(|_| trial.number > 3));
            if trial.number == 3 {
                folder.write(&with_method(method).replace("[0.0, 1.0]", "[0.59, 0.61]"));
            }
            Ok::<_, Error>(Outcome::from("failure"))
        };
        folder.open().run_with(RunOptions { budget: Some(12), ..WHOLE }, &mut Unattended, run).unwrap();
        assert!(
            later.len() == 9 && later.iter().all(|speed| (0.59..=0.61).contains(speed)),
            "{method}: {later:?}"
        );
    }
}

#[test]
fn a_limit_on_crashes_or_trials_set_in_mid_run_ends_it() {
    for (limit, end, trials) in [("max_crashes = 2", RunEnd::Crashes, 2), ("budget = 4", RunEnd::Budget, 4)] {
        let folder = Folder::new(PARAMETERS);
        let run = |_: &Trial| {
            folder.write(&format!("{limit}\n{PARAMETERS}"));
            Ok::<_, Error>(Outcome::from("crash"))
        };
        assert_eq!(folder.open().run_with(WHOLE, &mut Unattended, run).unwrap(), end);
        assert_eq!(folder.open().trials().len(), trials);
    }
}

#[test]
fn a_mistake_typed_in_mid_run_ends_it_and_costs_no_result() {
    let folder = Folder::new(PARAMETERS);
    let run = |_: &Trial| {
        folder.write(&format!("max_crahses = 1\n{PARAMETERS}"));
        Ok::<_, Error>(Outcome::from("crash"))
    };
    let error = folder.open().run_with(WHOLE, &mut Unattended, run).unwrap_err();
    assert!(error.to_string().contains("did you mean `max_crashes`"), "{error}");
    folder.write(PARAMETERS);
    assert_eq!((folder.open().trials().len(), folder.open().tally().crashes), (1, 1));
}

#[test]
fn a_pending_trial_is_held_back_at_every_limit_and_can_still_be_told() {
    for limit in ["max_crashes = 1", "budget = 1", "constraints = ['speed > 0.2']", "situations = ['b']"] {
        let text = |limit: &str| {
            format!(
                "{limit}\n{}{PARAMETERS}",
                if limit.contains("situations") { "" } else { "situations = ['a']\n" }
            )
        };
        let folder = Folder::new(&text(""));
        let mut study = folder.open();
        study.ask().unwrap();
        study.ask_for(&own(0.1)).unwrap();
        study.tell(1, "crash").unwrap();
        folder.write(&text(limit));
        assert!(
            study.ask().is_err() && study.screen(retrim_study::FIRST_ROBOT, "ada").show(2).is_err(),
            "{limit}"
        );
        let never = |_: &Trial| -> Result<Outcome, Error> { panic!("{limit} was passed") };
        study.run_with(RunOptions { again: true, ..WHOLE }, &mut Unattended, never).ok();
        assert_eq!(study.tell(2, "success").unwrap().number, 2);
    }
}

#[test]
fn no_setting_past_the_limits_is_written() {
    let folder = Folder::with_file(IN_FILE, "speed: 0.5\n");
    let mut study = folder.open();
    let trial = study.ask_for(&own(0.9)).unwrap();
    study.tell(1, "success").unwrap();
    folder.write(&IN_FILE.replace("1.0]", "0.8]"));
    assert!(matches!(study.apply(&trial.parameters, Target::InPlace { force: false }), Err(Error::Limit(_))));
    assert_eq!(folder.read("p.yaml"), "speed: 0.5\n");
}

#[test]
fn what_an_outcome_counts_as_holds_for_earlier_trials() {
    let text = |outcomes: &str| format!("max_crashes = 2\n{PARAMETERS}[outcomes]\n{outcomes}");
    let folder = Folder::new(&text("fell = 'failure'"));
    let mut study = folder.open();
    for number in 1..=2 {
        study.ask().unwrap();
        study.tell(number, "fell").unwrap();
    }
    for outcomes in ["fell = 'crash'", "toppled = 'crash'"] {
        folder.write(&text(outcomes));
        assert!(matches!(study.ask(), Err(Error::TooManyCrashes(2))), "{outcomes}");
    }
    study.amend(1, Outcome { note: Some("on the ramp".into()), .."fell".into() }).unwrap();
    let best = folder.open().best(false);
    assert_eq!((best.crashes, best.next, best.obstacle), (2, Next::Stopped, Some(Obstacle::Crashes)));
    assert!(best.explanation.iter().all(|sentence| !sentence.contains("Keep going")));
}

#[test]
fn constraints_that_leave_no_room_are_refused() {
    let two =
        "[parameters.a]\nstart = 0.5\nrange = [0.0, 1.0]\n[parameters.b]\nstart = 0.5\nrange = [0.0, 1.0]";
    for constraints in ["'a == b'", "'a <= b', 'a >= b'"] {
        let opened = retrim_study::Study::in_memory(&format!("constraints = [{constraints}]\n{two}"), ".");
        assert!(matches!(opened.err(), Some(Error::Definition { .. })), "{constraints}");
    }
}

#[test]
fn the_trial_in_progress_is_neither_handed_out_nor_told_from_outside() {
    let folder = Folder::new(&format!("budget = 1\n{PARAMETERS}"));
    let run = |_: &Trial| {
        let mut other = folder.open();
        assert!(matches!(other.ask(), Err(Error::InProgress(1))));
        assert!(matches!(other.tell(1, "crash"), Err(Error::InProgress(1))));
        Ok::<_, Error>(Outcome::from("success"))
    };
    folder.open().run_with(WHOLE, &mut Unattended, run).unwrap();
    assert_eq!(folder.open().tally().successes, 1);
}

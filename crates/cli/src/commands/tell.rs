//! `retrim tell`

use std::path::PathBuf;

use retrim_study::{DURATION, Ending, NOTE, Outcome, SCORE};

use crate::{Context, Result, output};

#[derive(clap::Args)]
pub struct Tell {
    /// The trial's number
    trial: usize,
    /// success, failure, timeout, crash, a name from the study's outcomes, or void if it says nothing about the setting
    outcome: String,
    /// What the trial measured, as in miss_x=0.021; with --amend, NAME= takes a measurement away
    #[arg(value_name = "NAME=NUMBER", value_parser = super::assignment)]
    measurements: Vec<(String, String)>,
    /// The measurement `score`: your own measure of the trial, in any unit
    #[arg(long, allow_hyphen_values = true)]
    score: Option<String>,
    /// The measurement `duration`: seconds until it ended
    #[arg(long, allow_hyphen_values = true)]
    duration: Option<String>,
    /// A recording of the trial (text, a ROS 2 bag, or a PX4, ArduPilot, Betaflight or WPILib log), for the measurements that have a `from`; or a behavior tree's log
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The behavior that the trial failed in: a tree's node, or a name in `used_by`; with --amend, "" clears the trial's behaviors
    #[arg(long, value_name = "NAME")]
    failed_in: Option<String>,
    /// A value that really ran, where it was not the one asked for
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::assignment)]
    set: Vec<(String, String)>,
    /// The situation that really held
    #[arg(long, value_name = "NAME")]
    situation: Option<String>,
    /// Free text
    #[arg(long, allow_hyphen_values = true)]
    note: Option<String>,
    /// Your name, if several people record results; only the same operator can undo this one
    #[arg(long, value_name = "NAME")]
    operator: Option<String>,
    /// Correct a result; the old one stays in the history
    #[arg(long)]
    amend: bool,
}

impl Tell {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut study = context.open()?;
        let definition = study.definition();
        let own = [(SCORE, self.score), (DURATION, self.duration)]
            .into_iter()
            .filter_map(|(name, text)| Some((name.into(), text?)));
        let typed: Vec<(String, String)> = own.chain(self.measurements.clone()).collect();
        if let Some((_, (name, _))) = typed
            .iter()
            .enumerate()
            .find(|(at, (name, _))| typed[..*at].iter().any(|(earlier, _)| earlier == name))
        {
            return Err(crate::Error::Usage(format!("`{name}` is given twice; give it once")));
        }
        let is_parameter =
            |name: &str| definition.declared(name).is_none() && definition.parameter(name).is_ok();
        if let Some((name, _)) = self.measurements.iter().find(|(name, _)| is_parameter(name)) {
            return Err(crate::Error::Usage(format!(
                "`{name}` is a parameter. To say which value really ran, use `--set {name}=VALUE`"
            )));
        }
        let (ran, note) =
            (super::values(&study, &self.set)?, self.note.clone().filter(|note| !note.is_empty()));
        let failed_in = self.failed_in.as_deref().filter(|name| !name.is_empty());
        let behaviors = failed_in.map(|name| definition.build_failure_report(name)).transpose()?;
        if behaviors.is_some()
            && definition.check_outcome(self.outcome.as_str().into())?.1 == Some(Ending::Success)
        {
            return Err(crate::Error::Usage(format!(
                "`--failed-in` is for a trial that failed, and `{}` is a success",
                self.outcome
            )));
        }
        let said = Outcome {
            behaviors: behaviors.unwrap_or_default().into(),
            note,
            ran,
            situation: self.situation,
            trace: self.trace,
            operator: self.operator,
            ..self.outcome.as_str().into()
        };
        let outcome = typed.iter().try_fold(said, |outcome, (name, text)| outcome.with_typed(name, text))?;
        let cleared = typed.into_iter().map(|(name, _)| name).chain(self.note.map(|_| NOTE.into()));
        let cleared = cleared.chain(self.failed_in.map(|_| retrim_study::BEHAVIORS.into()));
        let trial = match self.amend {
            true => study.amend_clearing(self.trial, outcome, &cleared.collect::<Vec<_>>()),
            false => study.tell(self.trial, outcome),
        }?;
        study.history().warnings(&trial).iter().for_each(output::warning);
        context.print(&trial, || {
            let (name, spent) = (trial.outcome().map_or("", |outcome| &outcome.name), study.tally().spent);
            let budget = if study.definition().drift {
                String::new()
            } else {
                format!(" {spent} of {} trials spent.", study.budget())
            };
            let values = retrim_views::recording::describe_traced_values(study.definition(), &trial);
            format!(
                "{}Trial {}: {name}{}.{budget}",
                values.map_or(String::new(), |values| values + "\n"),
                trial.number,
                crate::progress::describe_location(&study, &trial)
            )
        })
    }
}

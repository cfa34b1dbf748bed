//! `retrim ask`

use retrim_study::{Study, Trial};

use crate::{Context, Result, output};

#[derive(clap::Args)]
pub struct Ask {
    /// The robot that the trial is for, if several share the study; each has its own pending trial [default: 1]
    #[arg(long, value_name = "NAME")]
    robot: Option<String>,
    /// A new trial even if one is pending; without --robot, for another robot that has no name
    #[arg(long)]
    new: bool,
    /// A new trial with the last trial's setting
    #[arg(long)]
    again: bool,
    /// Your own value; the others are the recommendation's, or with --again the last trial's
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::assignment)]
    set: Vec<(String, String)>,
    /// A trial in the situation that holds now, instead of the next in turn
    #[arg(long, value_name = "NAME")]
    situation: Option<String>,
}

impl Ask {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut study = context.open()?;
        let set = super::values(&study, &self.set)?;
        super::rehearse::if_needed(&mut study)?;
        let trial = study.ask_for(&retrim_study::Ask {
            robot: self.robot,
            new: self.new,
            again: self.again,
            set,
            situation: self.situation,
        })?;
        context.print(&trial, || {
            let typed = study.definition().measurements.iter().filter(|known| known.traced.is_none());
            let numbers: String = typed.map(|known| format!(" {}=NUMBER", known.measurement.name)).collect();
            let trace = if study.definition().reads_traces() { " --trace FILE" } else { "" };
            let tell = context.typed(&format!("tell {} success{numbers}{trace}", trial.number));
            let reason = trial.reason.as_ref().map(|reason| format!("{reason}\n")).unwrap_or_default();
            format!("{}{reason}Then: {tell} (or failure, timeout, crash, void)", trial_text(&study, &trial))
        })?;
        if study.should_stop() {
            let best = study.best(false);
            output::message(format!(
                "The recommendation is ready. {}",
                retrim_views::commands::advice(&study, &best)
            ));
        }
        Ok(())
    }
}

/// A trial's setting, with each parameter's type and what differs from its robot's previous trial.
pub fn trial_text(study: &Study, trial: &Trial) -> String {
    let before = study
        .history()
        .find_previous_trial(&trial.robot, trial.number)
        .map(|before| study.history().values(before));
    let rows = trial.parameters.iter().map(|(name, value)| {
        let kind = study.definition().parameter(name).map_or("", |(_, parameter)| parameter.type_name());
        let was = before.as_ref().and_then(|before| before.get(name)).filter(|was| *was != value);
        vec![
            format!("  {name}"),
            value.to_string(),
            kind.into(),
            was.map(|was| format!("was {was}")).unwrap_or_default(),
        ]
    });
    let situation = trial.situation.as_ref().map(|name| format!(", in \"{name}\"")).unwrap_or_default();
    let files = trial.files.as_ref().map(|folder| format!("Its files: {}\n", folder.display()));
    let files = files.unwrap_or_default();
    let robot = if trial.is_on_first_robot() { String::new() } else { format!(", on robot {}", trial.robot) };
    format!(
        "Trial {}{robot}{situation} (seed {})\n{}{files}",
        trial.number,
        trial.seed,
        output::table(&rows.collect::<Vec<_>>())
    )
}

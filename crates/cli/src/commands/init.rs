//! `retrim init`

use std::path::PathBuf;

use retrim_study::files::{self, Drafted, DraftedLoop, FirstRecording, Initialised};
use retrim_study::template;

use crate::{Context, Result, output};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("values").args(["files", "node"]).multiple(true).conflicts_with("world")))]
pub struct Init {
    /// The parameter files, trees, robot descriptions or source code that hold the values to tune
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Which values: an address from `retrim scan` or a word of one, with * for any text, or
    /// 'regex:gain = (\S+)' in a file of any kind; may be repeated. Switches, ids, pins and modes need their
    /// exact name
    #[arg(long, value_name = "PATTERN", requires = "values")]
    tune: Vec<String>,
    /// A recording of the robot with these files. Declares the PID loops that it shows, tunes their gains, and
    /// adds it as the first trial
    #[arg(long, value_name = "RECORDING", requires = "files", conflicts_with_all = ["node", "world"])]
    trace: Option<PathBuf>,
    /// Tune a built-in world's controller, such as delfly/env2
    #[arg(long)]
    world: Option<String>,
    #[command(flatten)]
    node: super::node::Node,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<()> {
        let path = context.study_path();
        if !self.files.is_empty() || self.node.name.is_some() {
            let written = match (&self.node.name, &self.trace) {
                (Some(name), _) => {
                    retrim_robots::ros::init(&path, &self.files, &self.tune, &self.node.shell(), name)?
                }
                (None, Some(trace)) => files::init_from_trace(&path, &self.files, &self.tune, trace)?,
                (None, None) => files::init(&path, &self.files, &self.tune)?,
            };
            written.warnings.iter().for_each(|warning| output::message(format!("warning: {warning}")));
            return context.print(&written, || text(&written, self.node.name.is_some()));
        }
        let text = match &self.world {
            Some(world) => format!("{}{}", template::HEAD, retrim_robots::world_tables(world)?),
            None => template::blank(),
        };
        template::write_new(&path, &text)?;
        context.print(&serde_json::json!({ "study": path.to_string_lossy() }), || {
            format!("Wrote {}. Fill in your parameters, then `retrim run`.", path.display())
        })
    }
}

fn text(Initialised { study, script, parameters, trace, .. }: &Initialised, is_live: bool) -> String {
    let study = study.display();
    let script = match script {
        Some(script) => format!("fill in {}", script.display()),
        None if is_live => "say under [robot.ros] what a trial is".into(),
        None => "check the trial script, which was there already".into(),
    };
    if parameters.is_empty() {
        return format!(
            "Wrote {study}, with every value in a comment. Uncomment the few that matter, {script}, then `retrim run`."
        );
    }
    let row = |parameter: &Drafted| {
        let Drafted { name, place, range, log, max_step, .. } = parameter;
        let scale = if *log { " (log)" } else { "" };
        let range = range.as_ref().map(|(low, high)| format!("{low} to {high}{scale}")).unwrap_or_default();
        let max_step = max_step.as_ref().map(ToString::to_string).unwrap_or_default();
        let kind = if parameter.factor { "factor" } else { place.type_name };
        let guess = parameter.guess.split([':', ',']).next().unwrap_or_default();
        vec![
            name.clone(),
            kind.into(),
            place.value.to_string(),
            range,
            max_step,
            guess.into(),
            place.at.clone(),
        ]
    };
    let header =
        ["parameter", "type", "start", "range", "max_step", "guessed as", "at"].map(String::from).to_vec();
    let rows: Vec<_> = [header].into_iter().chain(parameters.iter().map(row)).collect();
    let notes = parameters
        .iter()
        .flat_map(|Drafted { name, notes, .. }| notes.iter().map(move |note| format!("{name}: {note}\n")));
    let (table, notes) = (output::table(&rows), notes.collect::<String>());
    let gap = if notes.is_empty() { "" } else { "\n" };
    match trace {
        Some(trace) => {
            format!("{table}\n{notes}{gap}{}", describe_recording(trace, &study.to_string(), &script))
        }
        None => format!("{table}\n{notes}{gap}Wrote {study}. Check its ranges, {script}, then `retrim run`."),
    }
}

/// The loops that a recording showed, and the next step. `script` is the advice on the trial script.
fn describe_recording(recording: &FirstRecording, study: &str, script: &str) -> String {
    let format_row = |found: &DraftedLoop| {
        let format_key = |key| match found.keys.get(key) {
            Some(value) => value.as_str().map_or_else(|| value.to_string(), String::from),
            None => String::new(),
        };
        vec![found.name.clone(), format_key("setpoint"), format_key("feedback"), format_key("command")]
    };
    let header = ["loop", "setpoint", "feedback", "command"].map(String::from).to_vec();
    let rows: Vec<_> = [header].into_iter().chain(recording.loops.iter().map(format_row)).collect();
    let notes: String = recording.notes.iter().map(|note| format!("{note}\n")).collect();
    let path = recording.path.display();
    let next_step = match &recording.not_imported {
        None => format!(
            "Wrote {study}, with {path} as trial 1. Check its loops and ranges. Then `retrim ask` proposes the next \
             gains; or {script}, and `retrim run`."
        ),
        Some(cause) => format!(
            "Wrote {study}, but {path} is not a trial yet: {cause}.\nThen run `retrim ask`, which starts with the \
             files' gains, and `retrim tell 1 success --trace RECORDING`."
        ),
    };
    format!("{}\n{notes}{next_step}", output::table(&rows))
}

//! The `[loops]` tables.

use retrim_trace::{MeasurementSpec, Reducer, Take};
use retrim_tune::{Direction, GainSource, Loop, Loops, MAX_MEASUREMENTS, Measurement, Role, Space, Value};

use super::entry::Entry;
use super::trace::{read_conditions, read_setpoint, read_signal_name};
use super::{Declared, Definition};
use crate::error::{Error, Result};
use crate::outcome::is_measurement_name;

const KEYS: &[&str] = &["setpoint", "feedback", "command", "gains", "gain_margin", "when", "wrap"];
const MAX_LOOPS: usize = 12;
/// Pairs of keys that state one number in two forms.
const ALTERNATIVES: [[&str; 2]; 3] = [["i", "ti"], ["d", "td"], ["d_filter", "d_cutoff"]];

pub(super) fn read(root: Entry, space: &Space) -> Result<Vec<Loop>> {
    let tables = root.read("loops", |table| table.entries())?.unwrap_or_default();
    if let Some(extra) = tables.get(MAX_LOOPS) {
        return Err(extra.error(format!(
            "a study may declare at most {MAX_LOOPS} loops; tune the others in another study"
        )));
    }
    if let Some(stray) =
        tables.iter().find(|table| KEYS.contains(&table.key) && table.get("feedback").is_none())
    {
        return Err(stray.error(format!(
            "each loop needs a name; put `{}` under a table such as [loops.height]",
            stray.key
        )));
    }
    let loops = tables.iter().map(|&table| read_loop(table, space)).collect::<Result<Vec<_>>>()?;
    let declared = Loops { declared: loops.clone(), specs: Vec::new() };
    let members = declared.list_cascades().concat();
    for (own, table) in loops.iter().zip(tables) {
        if members.iter().filter(|member| member.name == own.name).count() != 1 {
            let remedy = "a cascade is a chain, in which one loop's `command` is the next one's `setpoint`";
            return Err(
                table.error(format!("the loop `{}` is in a circle or a branch of loops; {remedy}", own.name))
            );
        }
    }
    Ok(loops)
}

fn read_loop(table: Entry, space: &Space) -> Result<Loop> {
    let (name, table) = (table.key, table.with_keys(KEYS)?);
    let require = |key, meaning: &str| {
        table.get(key).ok_or_else(|| table.error(format!("the loop `{name}` needs `{key}`, {meaning}")))
    };
    if !is_measurement_name(&name_default_goal(name)) {
        return Err(table.error("a loop's name may not hold `=`, or be longer than 90 bytes"));
    }
    let own = Loop {
        name: name.into(),
        setpoint: read_setpoint(require("setpoint", "the signal or the number that it follows")?)?,
        feedback: read_signal_name(require("feedback", "the signal that it controls")?)?,
        command: table.read("command", read_signal_name)?,
        gains: read_gains(require("gains", r#"as in { p = "kp", i = "ki", d = 0.0 }"#)?, space)?,
        gain_margin: table
            .read("gain_margin", |entry| entry.within(1.0..=20.0))?
            .unwrap_or(Loop::DEFAULT_GAIN_MARGIN),
        when: table.read("when", read_conditions)?.unwrap_or_default(),
        wrap: table.read("wrap", Entry::positive)?,
    };
    let signals: Vec<&String> =
        [Some(&own.feedback), own.get_setpoint_name(), own.command.as_ref()].into_iter().flatten().collect();
    match (1..signals.len()).find(|&index| signals[..index].contains(&signals[index])) {
        Some(index) => Err(table.error(format!("`setpoint`, `feedback` and `command` of `{name}` must be different signals, but `{}` stands twice", signals[index]))),
        None => Ok(own),
    }
}

fn read_gains(table: Entry, space: &Space) -> Result<Vec<(Role, GainSource)>> {
    let table = table.with_keys(&Role::ALL.map(|(key, _)| key))?;
    if let Some([first, second]) =
        ALTERNATIVES.into_iter().find(|keys| keys.iter().all(|key| table.get(key).is_some()))
    {
        return Err(table.error(format!(
            "`gains` has both `{first}` and `{second}`, which are two forms of one number; remove one"
        )));
    }
    if table.get("p").or(table.get("i")).is_none() {
        return Err(table.error("`gains` needs `p` or `i`: a parameter's name, or a fixed number"));
    }
    let names = || space.parameters.iter().map(|parameter| parameter.name.as_str());
    let read_source = |entry: Entry| {
        let Value::Choice(name) = entry.scalar()? else { return entry.number().map(GainSource::Fixed) };
        match names().position(|known| known == name) {
            None => Err(entry.error(Error::unknown("parameter", &name, names()))),
            Some(index) if space.parameters[index].levels().is_some() => {
                Err(entry.error(format!("a gain must be a number, but `{name}` is a switch or a choice")))
            }
            Some(index) => Ok(GainSource::Parameter(index)),
        }
    };
    let entries = Role::ALL.into_iter().filter_map(|(key, role)| Some((role, table.get(key)?)));
    entries.map(|(role, entry)| Ok((role, read_source(entry)?))).collect()
}

fn name_default_goal(loop_name: &str) -> String {
    format!("{loop_name}_error")
}

/// If no measurement has a goal, adds the RMS tracking error of each outermost loop as one. Returns their names.
pub(super) fn add_default_goals(loops: &[Loop], measurements: &mut Vec<Declared>) -> Vec<String> {
    if measurements.iter().any(|known| known.measurement.goal.is_some()) {
        return Vec::new();
    }
    let mut names = Vec::new();
    for own in loops.iter().filter(|inner| !loops.iter().any(|outer| outer.drives(inner))) {
        let is_free = |name: &String| measurements.iter().all(|known| known.measurement.name != *name);
        let candidates = [name_default_goal(&own.name), format!("{}_rms", own.name)];
        let Some(name) =
            candidates.into_iter().find(is_free).filter(|_| measurements.len() + 2 < MAX_MEASUREMENTS)
        else {
            continue;
        };
        let spec = MeasurementSpec {
            setpoint: Some(own.setpoint.clone()),
            when: own.when.clone(),
            wrap: own.wrap,
            ..MeasurementSpec::new(&name, &own.feedback, Take::Rms)
        };
        let measurement = Measurement { goal: Some(Direction::Min), ..Measurement::named(&name) };
        measurements.push(Declared { measurement, unit: String::new(), traced: Some(spec) });
        names.push(name);
    }
    names
}

impl Definition {
    /// The loops, each with the conditions of `[trace]`, and with the `wrap` of a measurement of its feedback.
    pub fn build_loops(&self) -> Loops {
        let specs = if self.loops.is_empty() { Vec::new() } else { self.traced() };
        let complete_loop = |own: &Loop| Loop {
            when: [&self.trace.when[..], &own.when].concat(),
            wrap: own
                .wrap
                .or(specs.iter().filter(|spec| spec.from == own.feedback).find_map(|spec| spec.wrap)),
            ..own.clone()
        };
        Loops { declared: self.loops.iter().map(complete_loop).collect(), specs }
    }

    /// Whether the study takes anything from a trial's trace.
    pub fn reads_traces(&self) -> bool {
        !self.loops.is_empty() || self.measurements.iter().any(|known| known.traced.is_some())
    }

    /// A reducer of these measurements that also captures the loops' signals.
    pub fn create_reducer(&self, specs: &[MeasurementSpec]) -> Reducer {
        Reducer::with_captures(specs, &self.build_loops().list_captures())
    }
}

//! The one table of trials, for the terminal, the report, the page, CSV and Python.

use maud::{Html, html};
use retrim_study::{DURATION, Ending, Origin, Outcome, PENDING, SCORE, Study, Trial, describe, heading_of};

/// What a column holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Column {
    Trial,
    Outcome,
    Parameter(String),
    Measurement(String),
    Situation,
    /// The note alone.
    Note,
    /// The note, who chose the trial unless the tuner did, and what it was recorded as before.
    Remarks,
    Origin,
    Asked,
    Seed,
    Id,
}

/// Some trials, as text.
pub struct TrialTable<'a> {
    /// Each column, with its heading.
    pub columns: Vec<(Column, String)>,
    /// Each trial, with a cell for each column.
    pub rows: Vec<(&'a Trial, Vec<String>)>,
}

impl<'a> TrialTable<'a> {
    /// For people: the `latest` trials, with the parameters that the study has lost, and without empty columns.
    pub fn shown(study: &'a Study, latest: usize) -> Self {
        let trials = &study.trials()[study.trials().len().saturating_sub(latest)..];
        let lost = trials.first().map(|trial| study.history().former_values(trial)).unwrap_or_default();
        let columns = [Column::Trial, Column::Outcome]
            .into_iter()
            .chain(study.definition().start().into_keys().chain(lost.into_keys()).map(Column::Parameter))
            .chain(
                study.history().measurement_names().into_iter().map(|name| Column::Measurement(name.into())),
            )
            .chain([Column::Situation, Column::Remarks]);
        let heading = |column: &Column| match column {
            Column::Measurement(name) => label(study, name),
            other => other.name().into(),
        };
        let mut table = Self::new(
            study,
            trials,
            columns.map(|column| (column.clone(), heading(&column))).collect(),
            shortened,
        );
        for at in (0..table.columns.len()).rev() {
            if table.rows.iter().all(|(_, cells)| cells[at].is_empty()) {
                table.columns.remove(at);
                table.rows.iter_mut().for_each(|(_, cells)| drop(cells.remove(at)));
            }
        }
        table
    }

    /// For programs: every trial with every digit, under the headings that an import reads.
    pub fn whole(study: &'a Study) -> Self {
        let others =
            study.history().measurement_names().into_iter().filter(|name| ![SCORE, DURATION].contains(name));
        let columns = [Column::Trial, Column::Outcome]
            .into_iter()
            .chain(study.definition().start().into_keys().map(Column::Parameter))
            .chain([SCORE, DURATION].into_iter().chain(others).map(|name| Column::Measurement(name.into())))
            .chain([
                Column::Situation,
                Column::Note,
                Column::Origin,
                Column::Asked,
                Column::Seed,
                Column::Id,
            ]);
        let heading = |column: &Column| match column {
            Column::Parameter(name) | Column::Measurement(name) => {
                heading_of(study.definition(), name, matches!(column, Column::Parameter(_)))
            }
            other => other.name().into(),
        };
        Self::new(
            study,
            study.trials(),
            columns.map(|column| (column.clone(), heading(&column))).collect(),
            |number| number.to_string(),
        )
    }

    fn new(
        study: &Study,
        trials: &'a [Trial],
        columns: Vec<(Column, String)>,
        number: fn(f64) -> String,
    ) -> Self {
        let row = |trial: &'a Trial| {
            let (values, lost) = (study.history().values(trial), study.history().former_values(trial));
            let cell = |(column, _): &(Column, String)| match column {
                Column::Trial => Some(trial.number.to_string()),
                Column::Outcome => Some(trial.outcome().map_or(PENDING, |outcome| &outcome.name).into()),
                Column::Parameter(name) => values.get(name).or(lost.get(name)).map(ToString::to_string),
                Column::Measurement(name) => trial.measured(name).map(number),
                Column::Situation => trial.situation.clone(),
                Column::Note => trial.outcome().and_then(|outcome| outcome.note.clone()),
                Column::Remarks => Some(remarks(trial)),
                Column::Origin => Some(trial.origin.name().into()),
                Column::Asked => Some(trial.asked.clone()),
                Column::Seed => Some(trial.seed.to_string()),
                Column::Id => Some(trial.id.to_string()),
            };
            (trial, columns.iter().map(cell).map(Option::unwrap_or_default).collect())
        };
        Self { rows: trials.iter().map(row).collect(), columns }
    }

    /// The headings, and then each row.
    pub fn lines(&self) -> Vec<Vec<String>> {
        let headings = self.columns.iter().map(|(_, heading)| heading.clone()).collect();
        [headings].into_iter().chain(self.rows.iter().map(|(_, cells)| cells.clone())).collect()
    }

    /// The table as HTML; nothing if it has no row.
    pub fn html(&self) -> String {
        if self.rows.is_empty() { String::new() } else { self.part(0..self.columns.len()).into_string() }
    }

    /// The table with only the first two columns and those in `range`, so that a wide one can be printed in parts.
    pub(crate) fn part(&self, range: std::ops::Range<usize>) -> Html {
        let shown = || (0..2).chain(range.start.max(2)..range.end.min(self.columns.len()));
        let class = |at: usize| (self.columns[at].0 == Column::Remarks).then_some("text");
        html! { table {
            thead { tr { @for at in shown() { th class=[class(at)] { (self.columns[at].1) } } } }
            tbody { @for (trial, cells) in &self.rows { tr { @for at in shown() {
                td class=[class(at)] { @if self.columns[at].0 == Column::Outcome { (outcome_tag(trial)) } @else { (cells[at]) } }
            } } } }
        } }
    }
}

impl Column {
    fn name(&self) -> &str {
        match self {
            Self::Parameter(name) | Self::Measurement(name) => name,
            Self::Trial => "trial",
            Self::Outcome => "outcome",
            Self::Situation => "situation",
            Self::Note => "note",
            Self::Remarks => "notes",
            Self::Origin => "origin",
            Self::Asked => "asked",
            Self::Seed => "seed",
            Self::Id => "id",
        }
    }
}

/// Rows in aligned columns, each cell on one line.
pub fn text_table(rows: &[Vec<String>]) -> String {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(100)).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{:width$}  ", cell.replace(['\n', '\r'], " ")));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// A measurement's name with its unit.
pub(crate) fn label(study: &Study, name: &str) -> String {
    let declared =
        study.definition().declared(name).map(|known| known.unit.as_str()).filter(|unit| !unit.is_empty());
    // The stored values have another unit.
    let declared = declared.filter(|_| !study.validator().is_measurement_changed(name));
    declared.or((name == DURATION).then_some("s")).map_or(name.into(), |unit| format!("{name} ({unit})"))
}

pub(crate) fn outcome_tag(trial: &Trial) -> Html {
    if !trial.unmeasured_limits().is_empty() {
        return html! { span class="tag bad" { (trial.outcome().map_or("", |outcome| &outcome.name)) "?" } };
    }
    if trial.result.as_ref().is_some_and(|result| result.is_demoted) {
        return html! { span class="tag bad" { @if trial.violates_limit() { "past a limit" } @else { "goal not reached" } } };
    }
    let class = trial
        .ending()
        .map_or("tag note", |kind| if kind == Ending::Success { "tag good" } else { "tag bad" });
    html! { span class=(class) { (trial.outcome().map_or(PENDING, |outcome| &outcome.name)) } }
}

/// A measurement to six digits, which is more than any robot measures.
pub fn shortened(number: f64) -> String {
    format!("{number:.5e}").parse().unwrap_or(number).to_string()
}

fn remarks(trial: &Trial) -> String {
    let now = trial.outcome();
    let origin = match trial.origin {
        Origin::Tuner => None,
        Origin::Person => Some("chosen by hand"),
        Origin::Verification { control: true, .. } => Some("verification of the start"),
        other => Some(other.name()),
    };
    let unmeasured = Some(trial.unmeasured_limits()).filter(|names| !names.is_empty());
    let unmeasured = unmeasured.map(|names| format!("no success: {} not measured", names.join(", ")));
    let missed = trial
        .result
        .iter()
        .filter(|told| !told.missed.is_empty())
        .map(|told| format!("no success: past the limit of {}", told.missed.join(", ")));
    let earlier = |old: &Outcome| {
        let changed = old.measurements.iter().filter(|(name, value)| trial.measured(name) != Some(**value));
        let note = old
            .note
            .iter()
            .filter(|old| now.and_then(|now| now.note.as_ref()) != Some(old))
            .map(|old| format!("“{old}”"));
        let parts = [format!("was {}", old.name)]
            .into_iter()
            .chain(changed.map(|(name, value)| format!("{name} {}", shortened(*value))))
            .chain(note);
        parts.collect::<Vec<_>>().join(", ")
    };
    let asked = trial.restated.first().map(|asked| {
        let differing = asked.iter().filter(|(name, value)| trial.parameters.get(*name) != Some(value));
        format!(
            "was to run {}",
            describe(&differing.map(|(name, value)| (name.clone(), value.clone())).collect())
        )
    });
    let asides: Vec<String> = origin
        .map(String::from)
        .into_iter()
        .chain(
            (!trial.is_on_first_robot() && !trial.is_on_unnamed_robot())
                .then(|| format!("robot {}", trial.robot)),
        )
        .chain(missed)
        .chain(unmeasured)
        .chain(asked)
        .chain(trial.corrections.iter().map(|told| earlier(&told.outcome)))
        .collect();
    let asides = (!asides.is_empty()).then(|| format!("({})", asides.join("; ")));
    asides.into_iter().chain(now.and_then(|now| now.note.clone())).collect::<Vec<_>>().join(" ")
}

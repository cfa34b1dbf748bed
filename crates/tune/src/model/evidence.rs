//! Results, arranged for the likelihood's inner loops.

use super::datum::{Datum, Kinds, Run};
use super::layout::Point;
use super::signal::Signal;

/// Results by column, own ones first.
pub(crate) struct Evidence<'a> {
    pub rows: Vec<&'a Datum>,
    /// `units[axis][row]` is that row's place along that axis.
    pub units: Vec<Vec<f32>>,
    /// `levels[category][row]` is that row's level of that category.
    pub levels: Vec<Vec<usize>>,
    /// The number of rows that are not foreign.
    pub own: usize,
    pub runs: Vec<Run>,
    pub signals: Vec<Signal>,
}

impl<'a> Evidence<'a> {
    /// `data` is not empty. With `scores_are_goal`, the scores of successes say nothing about success.
    pub fn new(data: &'a [Datum], scores_are_goal: bool) -> Self {
        let kinds = Kinds::of(data);
        let key = |datum: &Datum| (datum.foreign, kinds.class(datum.result.ending));
        let mut rows: Vec<&Datum> = data.iter().collect();
        rows.sort_by_key(|datum| key(datum));
        let mut runs: Vec<Run> = Vec::new();
        for alike in rows.chunk_by(|a, b| key(a) == key(b)) {
            let (first, (foreign, class)) = (runs.last().map_or(0, |run| run.rows.end), key(alike[0]));
            runs.push(Run { rows: first..first + alike.len(), foreign, class });
        }
        let Point { units, levels } = &data[0].point;
        Self {
            units: (0..units.len())
                .map(|axis| rows.iter().map(|row| row.point.units[axis]).collect())
                .collect(),
            levels: (0..levels.len())
                .map(|at| rows.iter().map(|row| row.point.levels[at]).collect())
                .collect(),
            own: rows.iter().filter(|row| !row.foreign).count(),
            signals: Signal::find(&rows, &runs, scores_are_goal),
            runs,
            rows,
        }
    }
}

//! Prior means of a measurement, from sources other than the robot's own trials.

use std::sync::Arc;

use super::regression::Regression;
use super::rows::{MAX_ROWS, Row, subsample};
use crate::model::layout::{Layout, Point};
use crate::model::loops::LoopPosterior;
use crate::model::mixture::Models;

/// A source with fewer values of a measurement gives no prior mean.
const MIN_ROWS: usize = 6;
/// This many of the robot's trials are compared with this many of the rehearsed worlds.
const MATCHED_ROWS: usize = 4;
const MATCHED_WORLDS: usize = 48;

/// A prediction of a measurement that the robot's trials then correct, by an offset, a factor and a residual.
pub(super) trait PriorMean: Send + Sync {
    /// The expected value at a point, in the measurement's unit.
    fn predict_value(&self, point: &Point) -> f64;
}

/// What a rehearsal expects in one of its worlds, or what an earlier study expects.
pub(super) struct TransferPrior {
    pub regression: Arc<Regression>,
    pub world: Vec<f64>,
}

impl PriorMean for TransferPrior {
    fn predict_value(&self, point: &Point) -> f64 {
        self.regression.scale.invert(self.regression.predict_mean(point, &self.world).into())
    }
}

/// What the most probable loop model simulates.
pub(super) struct LoopPrior {
    loops: Arc<LoopPosterior>,
    layout: Arc<Layout>,
    index: usize,
    /// It stands in where a simulated trace gives no value.
    start_value: f64,
}

impl LoopPrior {
    /// `None` unless the model is trusted, and simulates the measurement with this index.
    pub fn new(loops: &Arc<LoopPosterior>, layout: &Arc<Layout>, index: usize) -> Option<Self> {
        loops.select_trusted(None)?;
        let start_value = loops.find_predictor(index, None)?.simulate_value(&layout.problem.space.start())?;
        Some(Self { loops: loops.clone(), layout: layout.clone(), index, start_value })
    }
}

impl PriorMean for LoopPrior {
    fn predict_value(&self, point: &Point) -> f64 {
        let situation = point.levels.last().copied().filter(|_| self.layout.problem.situations > 1);
        let predictor =
            self.loops.find_predictor(self.index, situation).or(self.loops.find_predictor(self.index, None));
        predictor.and_then(|own| own.simulate_value(&self.layout.setting(point))).unwrap_or(self.start_value)
    }
}

/// The regression of the rehearsal or earlier study with the most values, if the parameters move them there.
pub(super) fn fit_source(models: &Models, index: usize) -> Option<Arc<Regression>> {
    let sources = models.priors.iter().map(|prior| {
        let trials = prior.knowledge.record().trials.iter().filter(|trial| trial.result.get(index).is_some());
        let rows = trials.map(|trial| Row {
            number: 0,
            point: models.layout.point(&trial.setting, Some(trial.situation)),
            world: &trial.world,
            epoch: 0,
            result: &trial.result,
        });
        rows.collect::<Vec<_>>()
    });
    let rows = sources.max_by_key(Vec::len)?;
    if rows.len() < MIN_ROWS || rows.iter().all(|row| row.point == rows[0].point) {
        return None;
    }
    let regression = Regression::fit(&models.layout, index, &subsample(rows, MAX_ROWS), None)?;
    (regression.get_response_probability() > 0.5).then(|| Arc::new(regression))
}

/// The rehearsed world whose measurements are most like the robot's. `sources` pairs each regression with the
/// index of its measurement.
pub(super) fn match_world(models: &Models, sources: &[(usize, &Arc<Regression>)], rows: &[Row]) -> Vec<f64> {
    let trials = models.priors.iter().flat_map(|prior| &prior.knowledge.record().trials);
    let worlds = trials.map(|trial| &trial.world).filter(|world| !world.is_empty()).take(MATCHED_WORLDS);
    let rows = subsample(rows.iter().collect(), MATCHED_ROWS.min(rows.len()));
    let compute_misfit = |world: &Vec<f64>| {
        let errors = sources.iter().flat_map(|&(index, regression)| {
            rows.iter().filter_map(move |row| {
                Some(
                    (regression.predict_mean(&row.point, world)
                        - regression.scale.transform(row.result.get(index)?))
                    .abs(),
                )
            })
        });
        // Of worlds that fit alike, the middle one is the safest guess.
        errors.sum::<f32>() + 0.1 * world.iter().map(|position| (position - 0.5).powi(2) as f32).sum::<f32>()
    };
    let best = worlds.map(|world| (compute_misfit(world), world)).min_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, world)| world.clone()).unwrap_or_default()
}

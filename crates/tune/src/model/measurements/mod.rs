//! One Gaussian process per measurement, fitted afresh to a bounded number of [`rows`].

mod findings;
pub mod jumps;
mod kernel;
mod prior_mean;
mod regression;
mod rows;
mod sampling;
mod scale;

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use self::prior_mean::{LoopPrior, PriorMean, TransferPrior, fit_source, match_world};
pub(crate) use self::regression::{Forecast, Normal, Regression};
use self::rows::{Row, select_own_rows};
use super::gates::Aim;
use super::loops::LoopPosterior;
use super::mixture::Models;
use crate::History;

/// The fits that have been requested so far, by measurement.
#[derive(Default)]
pub(crate) struct RegressionCache {
    /// The aims that `sources` were fitted with.
    aims: Vec<Aim>,
    sources: Vec<OnceLock<Option<Arc<Regression>>>>,
    /// The digest of the results that `regressions` were fitted on.
    digest: Option<u64>,
    regressions: Vec<OnceLock<Option<Regression>>>,
    /// The rehearsed world that is most like the robot's.
    world: OnceLock<Vec<f64>>,
}

/// The regressions for one history. Each is fitted when it is first requested.
pub(crate) struct MeasurementModels<'a> {
    models: &'a Models,
    cache: &'a RegressionCache,
    rows: Vec<Row<'a>>,
    loops: Option<&'a Arc<LoopPosterior>>,
}

impl RegressionCache {
    /// `digest` identifies the history's results.
    pub fn update<'a>(
        &'a mut self,
        models: &'a Models,
        history: &'a History,
        digest: u64,
    ) -> MeasurementModels<'a> {
        let count = models.layout.problem.measurements.len();
        // The scale of a source depends on the aims.
        if self.sources.len() != count || self.aims != models.layout.aims {
            self.sources = (0..count).map(|_| OnceLock::new()).collect();
            self.aims.clone_from(&models.layout.aims);
        }
        if self.digest.replace(digest) != Some(digest) {
            self.regressions = (0..count).map(|_| OnceLock::new()).collect();
            self.world = OnceLock::new();
        }
        let rows = if count == 0 { Vec::new() } else { select_own_rows(&models.layout, history) };
        MeasurementModels { models, cache: self, rows, loops: None }
    }
}

impl<'a> MeasurementModels<'a> {
    /// The same with the loop model as a prior mean, and with each result as it would have been on the common input.
    pub fn with_loops(mut self, loops: Option<&'a Arc<LoopPosterior>>) -> Self {
        for row in &mut self.rows {
            row.result =
                loops.and_then(|loops| loops.get_adjusted_result(row.number - 1)).unwrap_or(row.result);
        }
        Self { loops, ..self }
    }

    fn get_source(&self, index: usize) -> Option<&'a Arc<Regression>> {
        self.cache.sources[index].get_or_init(|| fit_source(self.models, index)).as_ref()
    }

    fn build_prior_mean(&self, index: usize) -> Option<Arc<dyn PriorMean>> {
        if let Some(prior) = self.loops.and_then(|loops| LoopPrior::new(loops, &self.models.layout, index)) {
            return Some(Arc::new(prior));
        }
        let regression = self.get_source(index)?.clone();
        let world = self.cache.world.get_or_init(|| {
            let sources =
                self.models.layout.list_modelled().filter_map(|index| Some((index, self.get_source(index)?)));
            match_world(self.models, &sources.collect::<Vec<_>>(), &self.rows)
        });
        Some(Arc::new(TransferPrior { regression, world: world.clone() }))
    }

    /// `None` if no trial has reported the measurement.
    pub fn get_regression(&self, index: usize) -> Option<&'a Regression> {
        let fit = || {
            self.rows.iter().find(|row| row.result.get(index).is_some())?;
            Regression::fit(&self.models.layout, index, &self.rows, self.build_prior_mean(index))
        };
        self.cache.regressions.get(index)?.get_or_init(fit).as_ref()
    }

    /// Fits the regressions of these measurements in parallel.
    pub fn fit_regressions(&self, indices: Vec<usize>) -> Vec<Option<&'a Regression>> {
        indices.into_par_iter().map(|index| self.get_regression(index)).collect()
    }
}

//! What scores and durations say about how near a setting is to working.
//!
//! Only their ranks among trials that ended alike are used, so units and outliers do not matter.

use retrim_math::{fast, keep_lanes};

use super::Block;
use super::datum::{Class, Datum, Run};
use crate::statistics::normal_quantile;

/// g / (1 + g) of the regression's prior.
const MOST_EXPLAINED: f32 = 0.8;
/// Values also depend on things other than success, so their evidence counts at this rate.
const TEMPERING: f32 = 0.6;
/// Added to the variance of the distances, so that differences too small to affect success explain nothing.
const LEAST_SPREAD: f32 = 0.003;

/// Values that may follow a trial's distance from the plateau.
pub(crate) struct Signal {
    /// For each run of rows, the rows that have a value, and its normal score.
    groups: Vec<Vec<(usize, f32)>>,
    /// The prior log odds that the values rise, and that they fall, with the distance.
    log_odds: [f32; 2],
    /// Whether only the distance past walls that end in mild failures counts.
    mild_only: bool,
}

/// Ties share a rank. The scores have mean 0.
fn normal_scores(mut values: Vec<(usize, f64)>) -> Vec<(usize, f32)> {
    values.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut scores = Vec::with_capacity(values.len());
    for tied in values.chunk_by(|a, b| a.1 == b.1) {
        let score = normal_quantile((scores.len() as f64 + 0.5 * tied.len() as f64) / values.len() as f64);
        scores.extend(tied.iter().map(|&(row, _)| (row, score as f32)));
    }
    let mean = scores.iter().map(|(_, score)| score).sum::<f32>() / scores.len().max(1) as f32;
    scores.into_iter().map(|(row, score)| (row, score - mean)).collect()
}

impl Signal {
    pub fn find(rows: &[&Datum], runs: &[Run], scores_are_goal: bool) -> Vec<Self> {
        let score = |datum: &Datum| datum.result.score;
        let duration = |datum: &Datum| datum.result.duration;
        let groups = |wanted: &dyn Fn(Class) -> bool, value: &dyn Fn(&Datum) -> Option<f64>| {
            let group = |run: &Run| {
                normal_scores(run.rows.clone().filter_map(|row| Some((row, value(rows[row])?))).collect())
            };
            let groups = runs.iter().filter(|run| wanted(run.class)).map(group);
            groups.filter(|group| group.iter().any(|(_, score)| score.abs() > 1e-4)).collect()
        };
        let mean_score = |succeeded| {
            let scores =
                rows.iter().filter(|row| row.result.succeeded() == succeeded).filter_map(|row| score(row));
            let (count, sum) = scores.fold((0.0, 0.0), |(count, sum), score| (count + 1.0, sum + score));
            sum / count
        };
        let score_odds = match mean_score(true).partial_cmp(&mean_score(false)) {
            Some(std::cmp::Ordering::Greater) => [-6.0, 1.0],
            Some(std::cmp::Ordering::Less) => [1.0, -6.0],
            _ if scores_are_goal => [-5.0, 1.0],
            _ => [-0.5, 0.5],
        };
        let signals = [
            Self {
                groups: groups(&|class| class != Class::Success || !scores_are_goal, &score),
                log_odds: score_odds,
                mild_only: false,
            },
            // A slow success was nearly a timeout.
            Self {
                groups: groups(&|class| class == Class::Success, &duration),
                log_odds: [-1.2, -20.0],
                mild_only: true,
            },
            // A robot that lasts longer before it crashes is usually nearer to working.
            Self {
                groups: groups(&|class| class == Class::Severe, &duration),
                log_odds: [-3.0, 0.0],
                mild_only: false,
            },
        ];
        signals.into_iter().filter(|signal| !signal.groups.is_empty()).collect()
    }

    /// The log Bayes factor of a regression on ln(1 + distance), under Zellner's g-prior (Liang et al. 2008,
    /// eq. 6), mixed with no relation at all. `distance` gives a row's whole distance, and its severe part.
    #[inline(always)]
    pub fn fit(&self, distance: impl Fn(usize) -> (Block, Block)) -> Block {
        let (mut product, mut spread, mut squares, mut freedom) = (Block::ZERO, Block::ZERO, 0.0, 0.0);
        let left_out = f32::from(self.mild_only);
        for group in &self.groups {
            let (mut sum, mut sum_of_squares) = (Block::ZERO, Block::ZERO);
            for &(row, score) in group {
                keep_lanes();
                let (all, severe) = distance(row);
                let feature = ((all - severe * left_out).max(0.0) + 1.0).ln();
                sum += feature;
                sum_of_squares += feature * feature;
                product += feature * score;
                squares += score * score;
            }
            spread += sum_of_squares - sum * sum / group.len() as f32;
            freedom += group.len() as f32 - 1.0;
        }
        let explained = product * product / ((spread.max(0.0) + LEAST_SPREAD * freedom) * squares);
        let gain = (Block::ONE - explained.min(1.0) * MOST_EXPLAINED).ln() * (-0.5 * TEMPERING * freedom);
        let log_odds = gain
            + product.select(self.log_odds[0].into(), self.log_odds[1].into())
            + 0.5 * fast::ln(1.0 - MOST_EXPLAINED);
        log_odds.max(0.0) + (log_odds.map(|odds| -odds.abs()).exp() + 1.0).ln()
    }
}

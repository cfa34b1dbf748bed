//! Where the loop model enters the default tuner.

use std::sync::Arc;

use super::loops::LoopPolicy;
use super::recommendation::Choice;
use super::{Auto, Scope};
use crate::model::loops::{LoopPlots, LoopPosterior, LoopReport, describe_loops};
use crate::{Assessment, Estimate, History, Parameter, Setting, Side, Verdict, Widen};

/// The gains in the goals' logarithm that count as better than the start, and as a parameter that mattered.
const GOAL_GAIN: f64 = 0.005;
const GOAL_LOSS: f64 = 0.03;

impl Auto {
    /// The loops' posterior, which is fitted once for each state of the history.
    pub(super) fn fit_loops(&mut self, history: &History) -> Option<Arc<LoopPosterior>> {
        let revision = history.told().len();
        if self.loops.0 != revision {
            self.loops = (revision, LoopPosterior::fit(&self.models.layout.problem, history).map(Arc::new));
        }
        self.loops.1.clone()
    }

    /// Calls `decide` if the loop model is trusted.
    pub(super) fn with_loop_policy<T>(
        &mut self,
        history: &History,
        situation: Option<usize>,
        decide: impl FnOnce(&LoopPolicy, &LoopPosterior) -> T,
    ) -> Option<T> {
        let posterior = self.fit_loops(history)?;
        let policy =
            LoopPolicy::new(&self.models.layout.problem, history, posterior.select_trusted(situation)?);
        policy.has_stable_setting().then(|| decide(&policy, &posterior))
    }

    /// The loop model's recommendation, if it is trusted.
    pub(super) fn choose_by_loops(
        &mut self,
        history: &History,
        situation: Option<usize>,
        scope: &Scope,
    ) -> Option<Choice> {
        let recommended = self.with_loop_policy(history, situation, |policy, _| {
            policy.recommend(!matches!(scope, Scope::Anywhere))
        })?;
        Some(Choice { leader: recommended.clone(), recommended })
    }

    /// Replaces the parts of an assessment that a trusted loop model knows better.
    pub(super) fn refine_assessment(
        &mut self,
        history: &History,
        situation: Option<usize>,
        assessment: &mut Assessment,
    ) {
        let (start, setting) = (self.models.layout.problem.space.start(), assessment.setting.clone());
        let bounds: Vec<_> =
            self.models.layout.problem.space.parameters.iter().map(Parameter::bounds).collect();
        self.with_loop_policy(history, situation, |policy, posterior| {
            assessment.chance_better = policy.compare_settings(&setting, &start, GOAL_GAIN);
            for (index, importance) in
                assessment.importance.iter_mut().enumerate().filter(|(index, _)| policy.is_gain(*index))
            {
                let mut reverted = setting.clone();
                reverted[index] = start[index];
                *importance = policy.compare_settings(&setting, &reverted, GOAL_LOSS);
            }
            for (index, estimate) in assessment.measurements.iter_mut().enumerate() {
                if let [Some(value), Some(start)] =
                    [&setting, &start].map(|own| posterior.estimate_measurement(index, own, situation))
                {
                    *estimate = Some(Estimate { value, start });
                }
            }
            // A gain of 0 cannot be lowered, and the model would have taken any other to a limit that binds.
            assessment.widen.retain(|&Widen { parameter: index, side }| {
                let (low, high) = bounds[index];
                !policy.is_gain(index)
                    || setting[index] != 0.0 && setting[index] == if side == Side::Low { low } else { high }
            });
            if assessment.verdict == Verdict::KeepGoing && policy.is_converged(&setting) {
                assessment.verdict = Verdict::LittleToGain;
            }
        });
    }

    /// What is known of each loop, with its margins at `setting`. Without one, only its state and its fit.
    pub fn describe_loops(
        &mut self,
        history: &History,
        setting: Option<&[f64]>,
        situation: Option<usize>,
    ) -> Vec<LoopReport> {
        let posterior = self.fit_loops(history);
        describe_loops(&self.models.layout.problem, history, posterior.as_deref(), setting, situation)
    }

    /// The plots of each loop that has a trace, with the responses at `settings`.
    pub fn plot_loops(&mut self, history: &History, settings: &[Setting]) -> Vec<LoopPlots> {
        self.fit_loops(history)
            .map_or_else(Vec::new, |posterior| posterior.plot_loops(&self.models.layout.problem, settings))
    }
}

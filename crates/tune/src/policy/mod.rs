//! The default tuner's decisions: the next trial, the recommendation and when to stop. They rest on the
//! posterior alone. `docs/method.md` explains them.

mod acquisition;
mod assessment;
mod auto_loops;
mod loops;
mod phases;
mod proof;
mod recommendation;
pub mod search;
mod stages;
mod utility;
mod widen;

use std::sync::Arc;

use rayon::prelude::*;
use retrim_math::{Random, digest};

use self::recommendation::Choice;
use self::utility::Policy;
use crate::model::cache;
use crate::model::checkpoint::{Checkpoint, Checkpoints};
use crate::model::knowledge::Prior;
use crate::model::layout::Layout;
use crate::model::loops::LoopPosterior;
use crate::model::measurements::{MeasurementModels, RegressionCache};
use crate::model::mixture::Models;
use crate::model::posterior::Posterior;
use crate::{Assessment, Estimate, History, Interval, Limits, Problem, Proposal, Reason, Setting, Tuner};

/// Where a recommendation may lie.
pub enum Scope {
    /// Anywhere within the limits.
    Anywhere,
    /// At a setting that was run.
    Tried,
    /// At this setting.
    Only(Setting),
}

/// The default tuner, and the model behind every estimate.
pub struct Auto {
    models: Models,
    checkpoints: Checkpoints,
    regressions: RegressionCache,
    /// With the number of results that it was fitted to.
    loops: (usize, Option<Arc<LoopPosterior>>),
}

/// The fitted models that a [`Policy`] was built from.
struct Fit<'a> {
    models: &'a Models,
    checkpoint: &'a Checkpoint,
    measurements: &'a MeasurementModels<'a>,
}

impl Fit<'_> {
    /// Its random stream depends on the results alone, so proposals and reports agree on the recommendation.
    fn choose_setting(&self, policy: &mut Policy, tried_only: bool) -> Choice {
        policy.search.random = Random::stream(policy.problem.seed, self.checkpoint.taught_digest);
        policy.recommend(tried_only)
    }
}

impl Auto {
    /// A tuner for the problem. Priors that do not [fit](crate::auto::Knowledge::fits) it are ignored.
    pub fn new(problem: Problem, mut priors: Vec<Prior>) -> Self {
        priors.retain(|prior| prior.knowledge.fits(&problem));
        priors.iter_mut().for_each(|prior| prior.knowledge.reorder(&problem));
        let Problem { space, measurements, seed, situations, drift, .. } = &problem;
        let modelled = format!("{:?}", (&space.parameters, measurements, seed, situations, drift));
        let digest = priors
            .iter()
            .fold(digest(0, modelled.as_bytes()), |digest, prior| cache::digest_of(digest, &prior.knowledge));
        let models = Models {
            layout: Arc::new(Layout { has_priors: !priors.is_empty(), ..Layout::new(problem) }),
            priors,
        };
        Self {
            models,
            checkpoints: Checkpoints::new(digest),
            regressions: RegressionCache::default(),
            loops: (0, None),
        }
    }

    /// A fingerprint of what [`Auto::save`] would give, once the history has been looked at.
    pub fn progress(&self) -> Option<u64> {
        self.checkpoints.kept.last().map(Checkpoint::digest)
    }

    /// The work done so far, as a cache.
    pub fn save(&self) -> Vec<u8> {
        cache::encode(&self.checkpoints.kept)
    }

    /// Takes up saved work. It changes no answer: what is damaged, or is about another history, is ignored.
    pub fn restore(&mut self, bytes: &[u8]) {
        self.checkpoints.kept = cache::decode(bytes).unwrap_or_default();
    }

    /// Brings the models up to date with the history, and calls `decide` with them.
    fn with_policy<T>(
        &mut self,
        history: &History,
        situation: Option<usize>,
        decide: impl FnOnce(&mut Policy, Fit) -> T,
    ) -> T {
        let loops = self.fit_loops(history);
        let (models, checkpoint) = self.checkpoints.follow(&mut self.models, history);
        let measurements =
            &self.regressions.update(models, history, checkpoint.taught_digest).with_loops(loops.as_ref());
        let mut posterior =
            Posterior::new(&models.layout, checkpoint.build_ensemble(models), measurements, history);
        posterior.situation = situation;
        let limits = Limits::from_problem(&models.layout.problem, history);
        decide(&mut Policy::new(posterior, history, &limits), Fit { models, checkpoint, measurements })
    }

    /// The modelled success rate of each setting.
    pub fn predict(&mut self, history: &History, settings: &[Setting]) -> Vec<Interval> {
        self.with_policy(history, None, |Policy { posterior, .. }, _| {
            settings.par_iter().map(|setting| posterior.estimate_success(setting, None)).collect()
        })
    }

    /// The modelled mean of a measurement at each setting; `None` if no trial has reported it.
    pub fn predict_measurement(
        &mut self,
        history: &History,
        measurement: usize,
        settings: &[Setting],
    ) -> Option<Vec<Interval>> {
        if let Some(loops) = self.fit_loops(history).filter(|_| !settings.is_empty())
            && let estimates @ Some(_) = settings
                .par_iter()
                .map(|setting| loops.estimate_measurement(measurement, setting, None))
                .collect()
        {
            return estimates;
        }
        self.with_policy(history, None, |Policy { posterior, .. }, fit| {
            let regression = fit.measurements.get_regression(measurement)?;
            Some(
                settings
                    .par_iter()
                    .map(|setting| posterior.estimate_measurement(regression, setting))
                    .collect(),
            )
        })
    }

    /// The best setting within the scope, and the evidence for it.
    pub fn assess(&mut self, history: &History, scope: Scope) -> Assessment {
        self.assess_in(history, scope, None)
    }

    /// The same for one situation alone, or with `None` for the mean over all.
    pub fn assess_in(&mut self, history: &History, scope: Scope, situation: Option<usize>) -> Assessment {
        let by_loops = self.choose_by_loops(history, situation, &scope);
        let mut assessment = self.with_policy(history, situation, |policy, fit| {
            let choice =
                by_loops.unwrap_or_else(|| fit.choose_setting(policy, matches!(scope, Scope::Tried)));
            let setting = if let Scope::Only(setting) = scope { setting } else { choice.recommended.clone() };
            let mut assessment = policy.assess(setting, &choice);
            add_details(&mut assessment, policy, &fit);
            assessment
        });
        self.refine_assessment(history, situation, &mut assessment);
        assessment
    }

    /// The best setting anywhere with the verdict, but without the details that only a report needs.
    pub(crate) fn decide(&mut self, history: &History) -> Assessment {
        let by_loops = self.choose_by_loops(history, None, &Scope::Anywhere);
        let mut assessment = self.with_policy(history, None, |policy, fit| {
            let choice = by_loops.unwrap_or_else(|| fit.choose_setting(policy, false));
            policy.assess(choice.recommended.clone(), &choice)
        });
        self.refine_assessment(history, None, &mut assessment);
        assessment
    }

    /// The next trial for one situation alone, or with `None` for the mean over all.
    pub fn propose_in(&mut self, history: &History, situation: Option<usize>) -> Proposal {
        if history.counted() == 0 {
            return Proposal { reason: Reason::Start, ..self.models.layout.problem.space.start().into() };
        }
        if let Some(Some(proposal)) = self.with_loop_policy(history, situation, |policy, _| {
            policy.propose_trial().or_else(|| policy.propose_probe())
        }) {
            return proposal;
        }
        let proposal = self.propose_by_posterior(history, situation);
        let safe = self.with_loop_policy(history, situation, |policy, _| policy.make_safe(&proposal.setting));
        Proposal { setting: safe.unwrap_or(proposal.setting), ..proposal }
    }

    fn propose_by_posterior(&mut self, history: &History, situation: Option<usize>) -> Proposal {
        let by_loops = self.choose_by_loops(history, situation, &Scope::Tried);
        self.with_policy(history, situation, |policy, fit| {
            let choice = by_loops.unwrap_or_else(|| fit.choose_setting(policy, false));
            if let Some(proposal) = policy.propose_after_search(&choice.recommended) {
                return proposal;
            }
            if let Some(point) = fit.checkpoint.recall(policy.predict_success(&choice.recommended)) {
                return Proposal { reason: Reason::Recall, ..fit.models.layout.setting(point).into() };
            }
            policy.search.random = Random::stream(!policy.problem.seed, fit.checkpoint.digest());
            policy.propose_search(&choice)
        })
    }
}

/// Adds what only a report needs.
fn add_details(assessment: &mut Assessment, policy: &mut Policy, fit: &Fit) {
    let (problem, history, setting) = (policy.problem, policy.history, assessment.setting.clone());
    let (start, situation) = (problem.space.get_reference(), policy.posterior.situation);
    assessment.findings =
        fit.measurements.collect_findings(&fit.models.layout.point(&setting, situation.or(Some(0))));
    let estimate_measurement = |index| {
        let regression = fit.measurements.get_regression(index)?;
        let [value, start] =
            [&setting, &start].map(|setting| policy.posterior.estimate_measurement(regression, setting));
        Some(Estimate { value, start })
    };
    assessment.measurements = (0..problem.measurements.len()).map(estimate_measurement).collect();
    assessment.suspects = policy.list_suspects();
    assessment.trade_off = policy.find_pareto_points(&setting);
    if problem.situations > 1 {
        assessment.specialists = policy.find_specialists();
        assessment.conflict = situation.is_none() && policy.is_conflict(&setting, &assessment.specialists);
    }
    assessment.priors = fit.checkpoint.trust(fit.models);
    assessment.changes = fit.checkpoint.list_changes(problem, history);
    assessment.start_before = assessment.changes.first().and_then(|change| {
        let before = history.trials()[..change.since - 1].iter().filter(|trial| trial.setting == start);
        let results: Vec<bool> = before.filter_map(|trial| Some(trial.result()?.succeeded())).collect();
        let success_count = results.iter().filter(|&&succeeded| succeeded).count();
        (!results.is_empty()).then(|| Interval::exact(success_count, results.len()))
    });
}

impl Tuner for Auto {
    fn propose(&mut self, history: &History) -> Proposal {
        self.propose_in(history, None)
    }
}

//! A method, the model of success and the limits, put together: the door that studies use.

use retrim_math::derive_seed;

use crate::bisect::{BisectSettings, Bisector, Diagnosis};
use crate::cmaes::{CmaesSettings, CmaesTuner};
use crate::dips::{DipsSettings, DipsTuner};
use crate::model::knowledge::Prior;
use crate::model::loops::PredictedGain;
use crate::policy::{Auto, Scope};
use crate::random::RandomTuner;
use crate::{
    Assessment, History, Interval, Limits, Problem, Proposal, Reason, Setting, State, Tag, Trial, Tuner,
    Verdict,
};

/// A search method with its own settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Method {
    /// The Bayesian model of a peak on a plateau.
    #[default]
    Auto,
    /// Directed Increment Policy Search.
    Dips(DipsSettings),
    /// CMA-ES.
    Cmaes(CmaesSettings),
    /// Uniformly random settings.
    Random,
    /// Group testing of the changes since a version that worked.
    Bisect(BisectSettings),
}

impl Method {
    /// The name that users type.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Dips(_) => "dips",
            Self::Cmaes(_) => "cmaes",
            Self::Random => "random",
            Self::Bisect(_) => "bisect",
        }
    }
}

/// The next trial.
#[derive(Clone, Debug, PartialEq)]
pub struct Next {
    /// What to fly, within the limits; push it on the history.
    pub trial: Trial,
    /// What the tuner asked for.
    pub proposed: Setting,
    /// The seed for whatever is random in the trial; under 2³¹, which every simulator accepts.
    pub seed: u64,
    /// Why it was chosen.
    pub reason: Reason,
}

/// Says what to try next and what to keep. Like a [`Tuner`], it must always be given the same history.
pub struct Advisor {
    problem: Problem,
    model: Auto,
    /// The method, unless it is the model's own.
    other: Option<Box<dyn Tuner>>,
    /// Under [`Method::Bisect`], it gives the trials and the estimates in place of `model`.
    bisector: Option<Bisector>,
}

impl Advisor {
    /// An advisor that knows nothing but the problem.
    pub fn new(problem: Problem, method: &Method) -> Self {
        Self::with_priors(problem, method, Vec::new())
    }

    /// An advisor whose model also draws on rehearsals and earlier studies.
    pub fn with_priors(mut problem: Problem, method: &Method, priors: Vec<Prior>) -> Self {
        (problem.situations, problem.repeats) = (problem.situations.max(1), problem.repeats.max(1));
        let mut bisector = None;
        let other: Option<Box<dyn Tuner>> = match method {
            Method::Auto => None,
            Method::Dips(settings) => Some(Box::new(DipsTuner::new(problem.clone(), settings.clone()))),
            Method::Cmaes(settings) => Some(Box::new(CmaesTuner::new(problem.clone(), *settings))),
            Method::Random => Some(Box::new(RandomTuner(problem.clone()))),
            Method::Bisect(settings) => {
                bisector = Some(Bisector::new(problem.clone(), settings));
                Some(Box::new(Bisector::new(problem.clone(), settings)))
            }
        };
        Self { model: Auto::new(problem.clone(), priors), problem, other, bisector }
    }

    /// The problem being solved.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The model of success, whose fold can be saved and restored.
    pub fn model(&mut self) -> &mut Auto {
        &mut self.model
    }

    /// The next trial, given that the pending ones are being flown.
    pub fn next(&mut self, history: &History) -> Next {
        self.next_within(history, None)
    }

    /// The next trial when this situation is known to hold, in search of the best setting for it alone.
    pub fn next_in(&mut self, history: &History, situation: usize) -> Next {
        let mut next = self.next_within(history, self.known(situation));
        next.trial.situation = situation.min(self.problem.situations);
        next
    }

    fn next_within(&mut self, history: &History, situation: Option<usize>) -> Next {
        let mut chosen_situation = None;
        let proposal = match (unfinished_repeat(history, self.problem.repeats), &mut self.other) {
            (Some(last), _) => {
                Proposal { tag: last.tag, reason: Reason::Repeat, ..last.setting.clone().into() }
            }
            (None, _) if let Some(bisector) = &mut self.bisector => {
                let (proposal, index) = bisector.propose_in(history, situation);
                chosen_situation = Some(index);
                proposal
            }
            (None, Some(tuner)) => tuner.propose(history),
            (None, None) => self.model.propose_in(history, situation),
        };
        let setting = Limits::from_problem(&self.problem, history).enforce(&proposal.setting);
        let mut next = self.trial_of(history, setting);
        next.trial.situation = chosen_situation.unwrap_or(next.trial.situation);
        if let Some(start) = proposal.shared_start {
            next.seed = self.trial_seed(1, start);
            next.trial.situation = start as usize % self.problem.situations;
        }
        (next.trial.tag, next.trial.proposed) = (proposal.tag, true);
        Next { proposed: proposal.setting, reason: proposal.reason, ..next }
    }

    /// The next trial, with a setting that is not the tuner's. The caller checks it against the [`Limits`].
    pub fn trial_of(&self, history: &History, setting: Setting) -> Next {
        let trial = Trial { situation: history.turn(self.problem.situations), ..Trial::of(setting.clone()) };
        Next {
            trial,
            proposed: setting,
            seed: self.trial_seed(0, history.trials().len() as u64),
            reason: Reason::External,
        }
    }

    /// The setting to keep, without the cost of an [`Assessment`] where the method has its own.
    pub fn recommend(&mut self, history: &History) -> Setting {
        self.own_choice(history).unwrap_or_else(|| self.model.decide(history).setting)
    }

    /// The setting to keep and the evidence for it; with `tried`, among settings that were flown.
    pub fn assess(&mut self, history: &History, tried: bool) -> Assessment {
        let scope =
            if tried { Scope::Tried } else { self.own_choice(history).map_or(Scope::Anywhere, Scope::Only) };
        self.assess_within(history, scope)
    }

    /// The same for one situation alone. Whatever the method, the model chooses.
    pub fn assess_in(&mut self, history: &History, situation: usize, tried: bool) -> Assessment {
        let scope = if tried { Scope::Tried } else { Scope::Anywhere };
        if self.bisector.is_some() {
            return self.assess_within(history, scope);
        }
        let assessment = self.model.assess_in(history, scope, self.known(situation));
        self.under_method(history, assessment)
    }

    /// The same within any scope, for all situations.
    pub fn assess_within(&mut self, history: &History, scope: Scope) -> Assessment {
        let assessment = match &mut self.bisector {
            Some(bisector) => bisector.assess(history, scope),
            None => self.model.assess(history, scope),
        };
        self.under_method(history, assessment)
    }

    /// The most probable cause of the regression; `None` unless the method is [`Method::Bisect`].
    pub fn diagnose_regression(&mut self, history: &History) -> Option<Diagnosis> {
        Some(self.bisector.as_mut()?.diagnose(history))
    }

    /// Another method runs its own course, whatever the model would do.
    fn under_method(&mut self, history: &History, mut assessment: Assessment) -> Assessment {
        assessment.holding &= self.other.is_none();
        if self.other.is_some() && assessment.verdict.stops() {
            assessment.verdict = Verdict::KeepGoing;
        }
        if self.other.as_mut().is_some_and(|tuner| tuner.is_finished(history)) {
            assessment.verdict = Verdict::Finished;
        }
        assessment
    }

    /// Whether the stopping rule ends a run here. Methods other than the model's run their own course.
    pub fn should_stop(&mut self, history: &History) -> Option<Verdict> {
        match &mut self.other {
            Some(tuner) => tuner.is_finished(history).then_some(Verdict::Finished),
            None if self.problem.drift || unfinished_repeat(history, self.problem.repeats).is_some() => None,
            None => Some(self.model.decide(history).verdict).filter(|verdict| verdict.stops()),
        }
    }

    /// The modelled success rate of each setting.
    pub fn predict(&mut self, history: &History, settings: &[Setting]) -> Vec<Interval> {
        match &mut self.bisector {
            Some(bisector) => bisector.predict(history, settings),
            None => self.model.predict(history, settings),
        }
    }

    /// The modelled mean of a measurement at each setting; `None` if no trial has reported it.
    pub fn predict_measurement(
        &mut self,
        history: &History,
        measurement: usize,
        settings: &[Setting],
    ) -> Option<Vec<Interval>> {
        self.model.predict_measurement(history, measurement, settings)
    }

    /// The situation, if it is one of several.
    fn known(&self, situation: usize) -> Option<usize> {
        (self.problem.situations > 1 && situation < self.problem.situations).then_some(situation)
    }

    fn own_choice(&mut self, history: &History) -> Option<Setting> {
        let setting = self.other.as_mut()?.recommend(history)?;
        Some(Limits::from_problem(&self.problem, history).enforce(&setting))
    }

    fn trial_seed(&self, family: u64, index: u64) -> u64 {
        derive_seed(derive_seed(!self.problem.seed, family), index) >> 33
    }
}

/// The tuner's last trial, if its setting has not been flown a whole number of `repeats` times in a row.
fn unfinished_repeat(history: &History, repeats: u32) -> Option<&Trial> {
    let is_unplanned = |trial: &Trial| {
        trial.tag.is_none_or(|tag| {
            [Tag::HELD, Tag::PUT_BACK].contains(&tag) || PredictedGain::from_tag(tag).is_some()
        })
    };
    let recent = history.trials()[history.restart()..].iter().rev();
    let mut counted = recent.filter(|trial| trial.proposed && trial.state != State::Void);
    let last = counted.next().filter(|last| repeats > 1 && is_unplanned(last))?;
    let run = 1 + counted.take_while(|trial| is_unplanned(trial) && trial.setting == last.setting).count();
    (run % repeats as usize != 0).then_some(last)
}

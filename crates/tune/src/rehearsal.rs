//! Spending simulated trials, and what is kept of them.
//!
//! A few hundred trials are chosen by the tuner itself and kept as they are. Many more train an
//! [`Emulator`], round by round, and crowd around each world's best setting as it becomes known.

use retrim_math::{Random, derive_seed};

use crate::model::LANES;
use crate::model::datum::Summary;
use crate::model::emulator::network::{BATCH, Network};
use crate::model::emulator::{BANDS, CLASSES, Champion, Emulator, Grading, input_count, inputs};
use crate::model::knowledge::{Knowledge, PastTrial, Record};
use crate::model::layout::{Layout, Point};
use crate::policy::search::Search;
use crate::{Advisor, History, Limits, Measurement, Method, Observation, Problem, Setting, State, Trial};

/// With fewer trials than this a network learns less than the model of the peak does.
const EMULATOR_FROM: usize = 1500;
const EMULATOR_ROUNDS: usize = 8;
const TUNER_ROUNDS: usize = 40;
/// An emulator keeps this many trials of each round, for what they measured.
const SAMPLED_PER_ROUND: usize = 36;
const HIDDEN_UNITS: usize = 48;
/// A round trains for this many passes over the trials so far, within these numbers of batches.
const EPOCHS: usize = 8;
const BATCHES: (usize, usize) = (600, 6000);

/// One simulated trial.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// The values to fly.
    pub setting: Setting,
    /// The varied constants.
    pub world: Vec<f64>,
    /// The index of the situation.
    pub situation: usize,
    /// Under 2³¹.
    pub seed: u64,
}

/// Plans a rehearsal. Its rounds are a function of the problem and of the results so far.
pub struct Rehearser {
    layout: Layout,
    vary: Vec<(String, (f64, f64))>,
    trials: usize,
    planned: usize,
    learner: Learner,
    /// The trials that are kept as they are.
    kept: Vec<PastTrial>,
}

enum Learner {
    Tuner(Box<Advisor>, History),
    Network { emulator: Option<Emulator>, inputs: Vec<f32>, results: Vec<Summary> },
}

impl Rehearser {
    /// A plan for `trials` simulated trials in worlds whose constants lie in these ranges.
    pub fn new(problem: &Problem, vary: Vec<(String, (f64, f64))>, trials: usize) -> Self {
        let seed = derive_seed(problem.seed, u64::MAX);
        let mut problem = Problem { seed, target: 1.0, repeats: 1, drift: false, ..problem.clone() };
        // Nothing breaks in a simulator.
        problem.space.parameters.iter_mut().for_each(|parameter| parameter.max_step = None);
        let learner = if trials < EMULATOR_FROM {
            // The tuner looks for what works by the endings, which is quick. Scattered trials show the slopes.
            let measurements = [Measurement::SCORE, Measurement::DURATION].map(Measurement::named).into();
            let advisor = Advisor::new(Problem { measurements, ..problem.clone() }, &Method::Auto);
            Learner::Tuner(Box::new(advisor), History::default())
        } else {
            Learner::Network { emulator: None, inputs: Vec::new(), results: Vec::new() }
        };
        Self { layout: Layout::new(problem), vary, trials, planned: 0, learner, kept: Vec::new() }
    }

    /// The next round, which is empty once all trials are spent. [`Rehearser::learn`] must follow.
    pub fn next_round(&mut self) -> Vec<Task> {
        let rounds = if self.trials < EMULATOR_FROM { TUNER_ROUNDS } else { EMULATOR_ROUNDS };
        let numbers = self.planned..self.trials.min(self.planned + self.trials.div_ceil(rounds));
        self.planned = numbers.end;
        let (problem, no_history) = (&self.layout.problem, History::default());
        let limits = Limits::new(&problem.space, &no_history);
        let task = |number: usize| {
            let mut random = Random::stream(problem.seed, number as u64);
            let places: Vec<f32> = self.vary.iter().map(|_| random.uniform() as f32).collect();
            let setting = match &mut self.learner {
                Learner::Tuner(advisor, history) => {
                    // Simulated trials are cheap, so some look far afield, and more while none has succeeded.
                    // What a trial measures has a slope even where nothing works.
                    let is_measured = problem.measurements.iter().any(|it| !it.is_built_in());
                    let has_worked = history.done().any(|(_, result)| result.succeeded());
                    let astray = if has_worked && !is_measured { 0.1 } else { 0.5 };
                    let trial = match number > 0 && random.chance(astray) {
                        true => Trial::of(limits.enforce(&self.layout.setting(&scatter(
                            &self.layout,
                            None,
                            &places,
                            &mut random,
                        )))),
                        false => advisor.next(history).trial,
                    };
                    history.push(trial.clone());
                    trial.setting
                }
                Learner::Network { emulator, .. } => limits.enforce(&self.layout.setting(&scatter(
                    &self.layout,
                    emulator.as_ref(),
                    &places,
                    &mut random,
                ))),
            };
            let world = self
                .vary
                .iter()
                .zip(places)
                .map(|((_, (low, high)), place)| low + (high - low) * f64::from(place));
            Task {
                setting,
                world: world.collect(),
                situation: number % problem.situations,
                seed: random.bits() >> 33,
            }
        };
        numbers.map(task).collect()
    }

    /// Takes the results of a round; `None` is a run of the simulator that failed. `measurements` names their
    /// values.
    pub fn learn(&mut self, tasks: &[Task], outcomes: &[Option<Observation>], measurements: &[String]) {
        let problem = &mut self.layout.problem;
        for name in measurements {
            problem
                .measurements
                .extend(problem.measurement(name).is_none().then(|| Measurement::named(name)));
        }
        let past = |(task, outcome): (&Task, &Option<Observation>)| {
            let place = |((_, (low, high)), value): (&(String, (f64, f64)), &f64)| {
                (value - low) / (high - low).max(1e-300)
            };
            let world = self.vary.iter().zip(&task.world).map(place).collect();
            Some(PastTrial {
                setting: task.setting.clone(),
                situation: task.situation,
                result: outcome.clone()?,
                world,
            })
        };
        let mut round = Record {
            measurements: measurements.to_vec(),
            trials: tasks.iter().zip(outcomes).filter_map(past).collect(),
        };
        round.reorder(problem);
        let layout = &self.layout;
        let (emulator, rows, results) = match &mut self.learner {
            Learner::Tuner(_, history) => {
                let mut told = round.trials.iter().map(|trial| {
                    let Summary { ending, score, duration } = Summary::new(&layout.problem, &trial.result);
                    State::Done(Observation { measurements: vec![score, duration], ..ending.into() })
                });
                for (index, outcome) in (self.planned - tasks.len()..).zip(outcomes) {
                    history.tell(index, outcome.as_ref().and_then(|_| told.next()).unwrap_or(State::Void));
                }
                return self.kept.extend(round.trials);
            }
            Learner::Network { emulator, inputs, results } => (emulator, inputs, results),
        };
        for trial in &round.trials {
            let places: Vec<f32> = trial.world.iter().map(|&place| place as f32).collect();
            rows.extend(inputs(layout, &layout.point(&trial.setting, Some(trial.situation)), &places));
            results.push(Summary::new(&layout.problem, &trial.result));
        }
        if layout.problem.measurements.iter().any(|measurement| !measurement.is_built_in()) {
            self.kept.extend(round.trials.into_iter().take(SAMPLED_PER_ROUND));
        }
        if results.is_empty() {
            return;
        }
        let (mut random, grading) =
            (Random::stream(!layout.problem.seed, self.planned as u64), Grading::new(results));
        let class = |result| {
            let (class, band) = grading.grade(result);
            (class as usize * BANDS + band.unwrap_or(0)) as u8
        };
        let classes: Vec<u8> = results.iter().map(class).collect();
        let emulator =
            emulator.get_or_insert_with(|| first_emulator(layout, &self.vary, grading.clone(), &mut random));
        emulator.grading = grading;
        // The last round trains longest, since only its network is kept.
        let batches = (EPOCHS * classes.len() / BATCH).clamp(BATCHES.0, BATCHES.1);
        emulator.network.train(
            rows,
            &classes,
            batches * if self.planned == self.trials { 4 } else { 1 },
            &mut random,
        );
        improve_champions(layout, emulator, random);
    }

    /// What was learnt, unless every run failed.
    pub fn finish(self) -> Option<Knowledge> {
        let measurements = self.layout.problem.measurements.into_iter().map(|it| it.name).collect();
        match self.learner {
            Learner::Tuner(..) => Knowledge::of_trials(measurements, self.kept.into_iter()),
            Learner::Network { emulator, .. } => {
                let sample = Record { measurements, trials: self.kept };
                Some(Knowledge::Emulator(Emulator { sample, ..emulator? }.into()))
            }
        }
    }
}

fn first_emulator(
    layout: &Layout,
    vary: &[(String, (f64, f64))],
    grading: Grading,
    random: &mut Random,
) -> Emulator {
    let network =
        Network::new(vec![input_count(layout, vary.len()), HIDDEN_UNITS, HIDDEN_UNITS, CLASSES], random);
    let point = layout.point(&layout.problem.space.start(), None);
    let champion =
        |_| Champion { world: vary.iter().map(|_| random.uniform() as f32).collect(), point: point.clone() };
    Emulator {
        parameters: layout.problem.space.parameters.len(),
        vary: vary.to_vec(),
        grading,
        sample: Record::default(),
        network,
        champions: (0..BATCH).map(champion).collect(),
    }
}

/// A setting to simulate in a world: near its own best, near another world's, or anywhere around the start.
/// Real trials fly all three kinds before the world is known.
fn scatter(layout: &Layout, emulator: Option<&Emulator>, world: &[f32], random: &mut Random) -> Point {
    let kind = random.uniform();
    let (mut point, spread) = match emulator.filter(|_| kind < 0.8) {
        Some(emulator) if kind < 0.45 && !world.is_empty() => {
            (emulator.champion_near(world).point.clone(), (0.03, 0.2))
        }
        Some(emulator) => (emulator.champions[random.below(BATCH)].point.clone(), (0.03, 0.2)),
        None => (layout.point(&layout.problem.space.start(), None), (0.06, 0.6)),
    };
    let is_anywhere = kind > 0.95 || (emulator.is_none() && kind > 0.7);
    let spread = spread.0 * libm::pow(spread.1 / spread.0, random.uniform());
    for unit in &mut point.units {
        let place = if is_anywhere { random.uniform() } else { f64::from(*unit) + spread * random.normal() };
        *unit = place.clamp(0.0, 1.0) as f32;
    }
    for (level, category) in point.levels.iter_mut().zip(&layout.categories) {
        if is_anywhere || random.chance(2.0 * spread) {
            *level = random.below(category.levels);
        }
    }
    point
}

/// Climbs the emulator's success in all champions' worlds at once.
fn improve_champions(layout: &Layout, emulator: &mut Emulator, random: Random) {
    let (space, no_history) = (&layout.problem.space, History::default());
    let limits = Limits::new(space, &no_history);
    let (mut search, mut pass) = (Search::new(space, &limits, random), emulator.network.pass());
    let start = layout.point(&space.start(), None);
    let mut settings: Vec<Setting> =
        emulator.champions.iter().map(|champion| layout.setting(&champion.point)).collect();
    let mut values = vec![f32::MIN; BATCH];
    for step in 0..200 {
        let candidate = |own: usize| {
            let other = &settings[search.random.below(BATCH)];
            let setting = match step {
                0 => settings[own].clone(),
                _ if step % 10 == 0 => other.clone(),
                _ => search.vary(&settings[own], other),
            };
            search.allowed(setting)
        };
        let candidates: Vec<Setting> = (0..BATCH).map(candidate).collect();
        let points: Vec<Point> = candidates.iter().map(|setting| layout.point(setting, None)).collect();
        for (case, (point, champion)) in points.iter().zip(&emulator.champions).enumerate() {
            for (unit, value) in pass.inputs().iter_mut().zip(inputs(layout, point, &champion.world)) {
                unit[case / LANES].0[case % LANES] = value;
            }
        }
        let chances = emulator.chances(&mut pass);
        for (case, (setting, point)) in candidates.into_iter().zip(points).enumerate() {
            // A small price on distance keeps idle numbers near the start, where the network has data.
            let distance = point.squared_distance(&start);
            let value = chances[case / LANES].success.0[case % LANES] * (1.0 - 0.03 * distance);
            if value > values[case] {
                (values[case], settings[case], emulator.champions[case].point) = (value, setting, point);
            }
        }
    }
}

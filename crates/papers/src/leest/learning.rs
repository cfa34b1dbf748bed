//! Many runs of DIPS side by side, and the thesis's summaries of them.

use retrim_math::derive_seed;
use retrim_tune::dips::{self, Axis, Dips, Direction, Gains, reward};
use retrim_worlds::delfly::{RANGES, START};

use super::rooms::{Performance, Policy, Room, ending};
use crate::statistics::{deviation, index_of_largest, mean, median};
use crate::{Error, Options};

/// A form of DIPS. The default is the thesis's choice: polytonic, with a threshold and the designer's directions.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub options: dips::Options,
    pub gains: [Gains; 5],
    /// The direction of every parameter, in place of the designer's.
    pub direction: Option<Direction>,
}

impl Default for Variant {
    fn default() -> Self {
        Self { options: dips::Options::default(), gains: [Gains::THESIS; 5], direction: None }
    }
}

impl Variant {
    pub fn monotonic(self) -> Self {
        Self { options: dips::Options { monotonic: true, ..self.options }, ..self }
    }

    pub fn without_threshold(self) -> Self {
        Self { gains: self.gains.map(|gains| Gains { threshold: 0.0, ..gains }), ..self }
    }

    pub fn directed(self, direction: Direction) -> Self {
        Self { direction: Some(direction), ..self }
    }

    fn search(&self, room: &Room) -> Dips<5> {
        let axis = |index: usize| {
            let designed =
                [Direction::Down, Direction::Fixed, Direction::Up][(1 + room.directions[index]) as usize];
            let (low, high) = RANGES[index];
            Axis {
                gains: self.gains[index],
                ..Axis::new(START[index], low, high, self.direction.unwrap_or(designed))
            }
        };
        Dips::new(std::array::from_fn(axis), self.options)
    }
}

/// How much is run.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub seed: u64,
    pub runs: usize,
    pub episodes: usize,
    /// The flights, unseen by the search, on which each episode's policy is measured.
    pub flights: usize,
}

/// The state of a run between two episodes.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    /// Flown so far.
    pub trials: f64,
    pub policy: Policy,
    pub performance: Performance,
}

impl Plan {
    /// The counts of the thesis's Figure 7.
    pub fn new(options: Options) -> Self {
        Self {
            seed: options.seed,
            runs: options.count(100, 4),
            episodes: 20,
            flights: options.count(100, 16),
        }
    }

    pub fn at_most(self, runs: usize) -> Self {
        Self { runs: self.runs.min(runs), ..self }
    }

    /// The flights on which a single policy is rated.
    pub fn rating_flights(&self) -> usize {
        20 * self.flights
    }

    /// A single policy's performance. Every table rates from these same starts, so that equal policies agree.
    pub fn rate(&self, room: &Room, policy: Policy) -> Result<Performance, Error> {
        Ok(room.measure([(policy, derive_seed(self.seed, 0))], self.rating_flights())?[0])
    }

    /// The seed of a run, from which stream 0 gives its trials and stream 1 its measurements.
    pub fn run_seed(&self, room: &Room, run: usize) -> u64 {
        derive_seed(derive_seed(self.seed, 10 + room.number as u64), run as u64)
    }

    pub fn learn(&self, room: &Room, variant: Variant) -> Result<Learning, Error> {
        let mut searches = vec![variant.search(room); self.runs];
        let mut runs =
            vec![vec![Stage { trials: 0.0, policy: START, performance: Performance::default() }]; self.runs];
        for _ in 0..self.episodes {
            let flights = searches.iter().enumerate().flat_map(|(run, search)| {
                let seed = derive_seed(self.run_seed(room, run), 0);
                (0..search.episode_length())
                    .map(move |slot| (search.policy_at(slot), derive_seed(seed, search.start_at(slot))))
            });
            let mut flights = room.fly(flights)?.into_iter();
            for (search, stages) in searches.iter_mut().zip(&mut runs) {
                let (length, last) = (search.episode_length(), stages[stages.len() - 1]);
                flights
                    .by_ref()
                    .take(length as usize)
                    .for_each(|flight| search.record(reward(ending(&flight))));
                stages.push(Stage {
                    trials: last.trials + f64::from(length),
                    policy: search.policy(),
                    ..last
                });
            }
        }
        self.measured(room, runs)
    }

    /// Fills in the performance of every stage. A policy that has not changed is not flown again.
    pub fn measured(&self, room: &Room, mut runs: Vec<Vec<Stage>>) -> Result<Learning, Error> {
        let same = |a: &Stage, b: &Stage| a.policy == b.policy;
        let policies = runs.iter().enumerate().flat_map(|(run, stages)| {
            stages
                .chunk_by(same)
                .map(move |stages| (stages[0].policy, derive_seed(self.run_seed(room, run), 1)))
        });
        let performances = room.measure(policies, self.flights)?;
        for (stages, performance) in
            runs.iter_mut().flat_map(|stages| stages.chunk_by_mut(same)).zip(performances)
        {
            stages.iter_mut().for_each(|stage| stage.performance = performance);
        }
        Ok(Learning { room: room.clone(), runs })
    }

    pub fn learn_in(&self, rooms: &[Room], variant: Variant) -> Result<Vec<Learning>, Error> {
        rooms.iter().map(|room| self.learn(room, variant)).collect()
    }
}

/// Runs of one method in one environment, all with the same number of stages.
pub(super) struct Learning {
    pub room: Room,
    pub runs: Vec<Vec<Stage>>,
}

/// All runs after one episode: medians, unless named otherwise.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub reward: f64,
    /// The standard deviation of the reward.
    pub spread: f64,
    pub success: f64,
    /// The mean number of trials so far.
    pub trials: f64,
    pub policy: Policy,
}

impl Learning {
    /// Every run's stage after `episode`.
    pub fn at(&self, episode: usize) -> impl Iterator<Item = &Stage> + Clone {
        self.runs.iter().map(move |stages| &stages[episode])
    }

    pub fn episodes(&self) -> std::ops::Range<usize> {
        0..self.runs[0].len()
    }

    pub fn summary(&self, episode: usize) -> Summary {
        let rewards: Vec<f64> = self.at(episode).map(|stage| stage.performance.reward).collect();
        Summary {
            spread: deviation(&rewards),
            reward: median(rewards),
            success: median(self.at(episode).map(|stage| stage.performance.success)),
            trials: mean(self.at(episode).map(|stage| stage.trials)),
            policy: std::array::from_fn(|index| median(self.at(episode).map(|stage| stage.policy[index]))),
        }
    }

    pub fn summaries(&self) -> Vec<Summary> {
        self.episodes().map(|episode| self.summary(episode)).collect()
    }

    /// The episode of the highest median reward.
    pub fn peak(&self) -> Summary {
        let summaries = self.summaries();
        summaries[index_of_largest(&summaries.iter().map(|summary| summary.reward).collect::<Vec<_>>())]
    }

    /// The first episode whose median reward is within 5% of the highest (section VII-A).
    pub fn converged(&self) -> Summary {
        let peak = self.peak();
        self.summaries().into_iter().find(|summary| summary.reward >= 0.95 * peak.reward).unwrap_or(peak)
    }

    pub fn last(&self) -> Summary {
        self.summary(self.episodes().end - 1)
    }

    /// Each run's success, in percent, with the policy that it holds after `trials` trials.
    pub fn success_after(&self, trials: f64) -> Vec<f64> {
        let held = |stages: &Vec<Stage>| stages[stages.partition_point(|stage| stage.trials <= trials) - 1];
        self.runs.iter().map(|stages| held(stages).performance.success).collect()
    }
}

/// A figure for each run, averaged over the environments.
pub(super) fn across(learnings: &[Learning], by_run: impl Fn(&Learning) -> Vec<f64>) -> Vec<f64> {
    let each: Vec<Vec<f64>> = learnings.iter().map(by_run).collect();
    (0..each[0].len()).map(|run| mean(each.iter().map(|figures| figures[run]))).collect()
}

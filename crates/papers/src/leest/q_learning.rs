//! Chapter 4's learner: Q(λ) whose state is the activated condition, and whose action is a new test for it.
//!
//! Where the thesis can be read in several ways, the reading that was fitted along with the world is marked.

use retrim_learn::{QLambda, QSettings};
use retrim_math::{Random, derive_seed};
use retrim_worlds::trash::{CONDITIONS, Collector, Grid, SENSORS, SETTINGS, STEPS, THRESHOLDS, Test};

use crate::Error;
use crate::statistics::mean;

/// The tree is kept after every so many episodes (section 4-3-2).
pub(super) const CHECKPOINT: usize = 10;

pub(super) type Tests = [Test; CONDITIONS];

#[derive(Clone, Copy)]
pub(super) struct Method {
    pub settings: QSettings,
    pub episodes: usize,
    /// Whether some conditions are changed at random at the start of each episode.
    pub mutations: bool,
    /// Whether the rewards of wandering, which has no state, are credited to the last choice.
    pub credits_wandering: bool,
}

pub(super) struct Run {
    /// For each episode: its total reward, and the mean Q-value after it.
    pub episodes: Vec<(f64, f64)>,
    pub checkpoints: Vec<Tests>,
    /// The tree as the last episode left it, with any exploring choice that is still in it (section 4-3-2; fitted).
    pub last: Tests,
}

impl Method {
    pub fn run(&self, seed: u64) -> Result<Run, Error> {
        let mut learner = QLambda::new(CONDITIONS, SETTINGS, self.settings)?;
        let random = &mut Random::stream(seed, 0);
        let (mut episodes, mut checkpoints) = (Vec::new(), Vec::new());
        let mut tests: Tests = std::array::from_fn(|_| Test::numbered(random.below(SETTINGS)));
        for episode in 0..self.episodes {
            if episode % CHECKPOINT == 0 {
                checkpoints.push(tests);
            }
            if episode > 0 {
                tests = std::array::from_fn(|condition| Test::numbered(learner.greedy(condition)));
            }
            let progress = episode as f64 / self.episodes as f64;
            if self.mutations {
                mutate(&mut tests, progress, random);
            }
            learner.start_episode(progress);
            let reward = self.episode(&mut learner, &mut tests, random);
            episodes.push((reward, mean(learner.values().iter().copied())));
        }
        checkpoints.push(tests);
        Ok(Run { episodes, checkpoints, last: tests })
    }

    fn episode(&self, learner: &mut QLambda, tests: &mut Tests, random: &mut Random) -> f64 {
        let (mut grid, mut collector) = (Grid::new(random.bits()), Collector::new(*tests));
        let mut total = 0.0;
        for _ in 0..STEPS {
            let readings = grid.sense();
            let mut decision = collector.decide(&readings);
            let credited = self.credits_wandering || decision.activated.is_some();
            if let Some(state) = decision.activated {
                let test = Test::numbered(learner.choose(state, random));
                if std::mem::replace(&mut tests[state], test) != test {
                    collector.set(state, test);
                    decision = collector.decide(&readings);
                }
            } else {
                // Fitted: the last choice waits for the next state, while the traces fade.
                learner.pass();
            }
            let reward = grid.step(decision.action);
            if credited {
                learner.reward(reward);
            }
            total += reward;
        }
        learner.end_episode();
        total
    }
}

/// The number of mutations falls exponentially from eleven to one, half-way through.
fn mutate(tests: &mut Tests, progress: f64, random: &mut Random) {
    let count = libm::pow(CONDITIONS as f64, 1.0 - 2.0 * progress).round().max(1.0) as usize;
    for _ in 0..count {
        // Fitted: a mutation redraws one of a condition's two values, and two may fall on one condition.
        let test = &mut tests[random.below(CONDITIONS)];
        *test = if random.chance(0.5) {
            Test::new(test.sensor(), random.below(THRESHOLDS))
        } else {
            Test::new(random.below(SENSORS.len()), test.threshold())
        };
    }
}

/// The mean score of a tree over `episodes` episodes of `seed`.
pub(super) fn score(tests: Tests, episodes: usize, seed: u64) -> f64 {
    let mut collector = Collector::new(tests);
    mean((0..episodes as u64).map(|episode| collector.score(derive_seed(seed, episode))))
}

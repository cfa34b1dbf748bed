//! One learner, stepped by a robot's own loop.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::brain::Brain;
use crate::error::{Error, require};
use crate::learner::{Learners, Link, Signal};
use crate::reward_scale::RewardScale;

/// Format 1 had neither a rule nor a reward scale.
const FORMAT: u32 = 2;

/// A brain in the middle of its life. A step allocates nothing.
#[derive(Clone, Debug)]
pub struct Agent {
    born_with: Brain,
    learner: Learners<1>,
    last: LastStep,
}

/// What the next step learns from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LastStep {
    observation: Vec<f32>,
    wellbeing: f32,
    action: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    format: u32,
    brain: Brain,
    /// A string, because many JSON readers round 64-bit integers.
    stream: String,
    last: LastStep,
    #[serde(default)]
    reward_scale: RewardScale,
}

impl Agent {
    /// A newborn agent whose choices follow from `seed`.
    pub fn new(brain: Brain, seed: u64) -> Result<Self, Error> {
        brain.check()?;
        let mut learner = Learners::new(&brain, brain.most_hidden(), brain.learning.is_some());
        learner.load(0, &brain, seed);
        let last = LastStep { observation: vec![0.0; brain.actor.inputs()], wellbeing: 0.0, action: None };
        Ok(Self { born_with: brain, learner, last })
    }

    /// Learns from the result of its last action, if any, and chooses the next. An error changes nothing.
    pub fn step(&mut self, observation: &[f32], mut signal: Signal) -> Result<usize, Error> {
        self.born_with.actor.check_inputs(observation)?;
        require(
            observation.iter().all(|value| value.is_finite()),
            "every value of an observation",
            "finite",
        )?;
        require((0.0..=1.0).contains(&signal.wellbeing), "wellbeing", "from 0 to 1")?;
        require(signal.reward.is_finite(), "the reward", "finite")?;
        require((0.0..f32::INFINITY).contains(&signal.duration), "the duration", "finite, and 0 or more")?;
        if self.last.action.is_none() {
            signal.link = Link::Restarted;
        }
        self.learner.sense(0, observation, signal);
        self.learner.step();
        let action = self.learner.action(0);
        self.last.observation.copy_from_slice(observation);
        (self.last.wellbeing, self.last.action) = (signal.wellbeing, Some(action));
        Ok(action)
    }

    /// The probability that each action had at the last step.
    pub fn probabilities(&self) -> Vec<f32> {
        self.learner.probabilities.iter().map(|probability| probability.0[0]).collect()
    }

    /// Its brain, with all that it has learned.
    pub fn brain(&self) -> Brain {
        let mut brain = Brain { actor: self.learner.actor.unload(0), ..self.born_with.clone() };
        if let Some(learning) = &mut brain.learning {
            learning.critic = self.learner.critic.unload(0);
        }
        brain
    }

    /// Writes [`Agent::to_json`] to a file. A loss of power leaves the old file or the new one, whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let partial = path.with_added_extension("partial");
        let write = || {
            let mut file = std::fs::File::create(&partial)?;
            file.write_all(self.to_json().as_bytes())?;
            file.sync_all()?;
            std::fs::rename(&partial, path)
        };
        write().map_err(|source| {
            std::fs::remove_file(&partial).ok();
            Error::File { verb: "write", path: path.to_owned(), source }
        })
    }

    /// The agent that [`Agent::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let unreadable = |source| Error::File { verb: "read", path: path.to_owned(), source };
        Self::from_json(&std::fs::read_to_string(path).map_err(unreadable)?)
    }

    /// Its whole state as JSON. Once loaded, it goes on exactly as it would have.
    pub fn to_json(&self) -> String {
        let stream = self.learner.streams[0].to_string();
        let reward_scale = self.learner.reward_scale.unload(0);
        let saved =
            Saved { format: FORMAT, brain: self.brain(), stream, last: self.last.clone(), reward_scale };
        serde_json::to_string(&saved).expect("plain numbers and lists")
    }

    /// The agent that [`Agent::to_json`] wrote.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let Saved { format, brain, stream, last, reward_scale } =
            serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        reward_scale.check()?;
        require(
            (1..=FORMAT).contains(&format),
            "a saved agent's format",
            "1 or 2; a newer one needs a newer Retrim",
        )?;
        let mut agent = Self::new(brain, 0)?;
        if let Some(action) = last.action {
            require(
                action < agent.born_with.actor.outputs.len(),
                "the last action",
                "one of the brain's actions",
            )?;
            // A first step learns nothing, and leaves the networks as the saved step left them.
            agent.step(&last.observation, Signal::new(last.wellbeing, 0.0))?;
            (agent.learner.actions.0[0], agent.last.action) = (action as f32, Some(action));
        }
        agent.learner.reward_scale.load(0, reward_scale);
        let not_a_number = Error::Invalid { name: "the stream", rule: "a whole number" };
        agent.learner.streams[0] = stream.parse().or(Err(not_a_number))?;
        Ok(agent)
    }
}

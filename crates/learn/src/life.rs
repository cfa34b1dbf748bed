//! Whole lives, many at once: one in each vector lane, on every core.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use retrim_math::Width;

use crate::brain::Brain;
use crate::error::{Error, require};
use crate::learner::{Learners, Link, Signal};

const LANES: usize = 16;

/// A world that one agent lives in, from birth to death.
///
/// Mark the methods `#[inline(always)]` to have them compiled for the processor's widest vectors.
pub trait Environment {
    /// What the agent sees now. It learns best from values within about ±1.
    fn observation(&self) -> &[f32];

    /// The agent's wellbeing now, and the reward for its last action.
    fn signal(&self) -> Signal;

    /// Carries out an action. False ends the life.
    fn act(&mut self, action: usize) -> bool;

    /// How good the life was, once it has ended; higher is better.
    fn fitness(&self) -> f64;
}

/// Runs each brain for one life in `birth(seed)`, and returns the environments as those lives left them.
///
/// Each life is exactly that of an [`Agent`](crate::Agent) with the same brain and seed, at any number of threads.
pub fn live<E: Environment + Send>(
    lives: &[(&Brain, u64)],
    birth: impl Fn(u64) -> E + Sync,
) -> Result<Vec<E>, Error> {
    live_at_width(Width::widest(), lives, birth)
}

/// [`live`] with the given vector instructions, which change only its speed.
pub fn live_at_width<E: Environment + Send>(
    width: Width,
    lives: &[(&Brain, u64)],
    birth: impl Fn(u64) -> E + Sync,
) -> Result<Vec<E>, Error> {
    let Some(&(first, _)) = lives.first() else { return Ok(Vec::new()) };
    let shape = |brain: &Brain| (brain.actor.inputs(), brain.actor.outputs.len());
    for (brain, _) in lives {
        brain.check()?;
        require(
            shape(brain) == shape(first),
            "the brains of one batch",
            "alike in their inputs and actions",
        )?;
    }
    let most_hidden = lives.iter().map(|(brain, _)| brain.most_hidden()).max().unwrap_or(0);
    let learns = lives.iter().any(|(brain, _)| brain.learning.is_some());
    let queue = Queue { lives, next: AtomicUsize::new(0) };
    let by_worker = (0..rayon::current_num_threads().min(lives.len().div_ceil(LANES)))
        .into_par_iter()
        .map(|_| {
            let learners = Learners::new(first, most_hidden, learns);
            width.run(
                #[inline(always)]
                || queue.work(learners, &birth),
            )
        })
        .collect::<Result<Vec<_>, _>>()?;
    let mut ended: Vec<(usize, E)> = by_worker.into_iter().flatten().collect();
    ended.sort_by_key(|(index, _)| *index);
    Ok(ended.into_iter().map(|(_, environment)| environment).collect())
}

struct Queue<'a> {
    lives: &'a [(&'a Brain, u64)],
    next: AtomicUsize,
}

impl Queue<'_> {
    /// Starts the next waiting life in `lane`.
    fn admit<E: Environment>(
        &self,
        learners: &mut Learners<LANES>,
        lane: usize,
        birth: &impl Fn(u64) -> E,
    ) -> Result<Option<(usize, E)>, Error> {
        let index = self.next.fetch_add(1, Ordering::Relaxed);
        let Some(&(brain, seed)) = self.lives.get(index) else { return Ok(None) };
        let environment = birth(seed);
        brain.actor.check_inputs(environment.observation())?;
        learners.load(lane, brain, seed);
        learners.sense(
            lane,
            environment.observation(),
            Signal { link: Link::Restarted, ..environment.signal() },
        );
        Ok(Some((index, environment)))
    }

    #[inline(always)]
    fn work<E: Environment>(
        &self,
        mut learners: Learners<LANES>,
        birth: &impl Fn(u64) -> E,
    ) -> Result<Vec<(usize, E)>, Error> {
        let mut living =
            (0..LANES).map(|lane| self.admit(&mut learners, lane, birth)).collect::<Result<Vec<_>, _>>()?;
        let mut ended = Vec::new();
        while living.iter().any(Option::is_some) {
            learners.step();
            for (lane, slot) in living.iter_mut().enumerate() {
                let Some((_, environment)) = slot else { continue };
                if environment.act(learners.action(lane)) {
                    learners.sense(lane, environment.observation(), environment.signal());
                } else {
                    ended.extend(std::mem::replace(slot, self.admit(&mut learners, lane, birth)?));
                }
            }
        }
        Ok(ended)
    }
}

//! The explanations of a regression, and their prior probabilities.

/// Sets of more than three changes are enumerated only while there are at most this many of one size.
const MAX_SETS_PER_SIZE: f64 = 5000.0;
const GOOD_FAILS_PRIOR: f64 = 0.12;
const BAD_WORKS_PRIOR: f64 = 0.03;
const INTERACTION_PRIOR: f64 = 0.10;
/// The prior of one, two and three independent culprits. Each further culprit multiplies it by `SIZE_DECAY`.
const SIZE_PRIORS: [f64; 3] = [0.60, 0.22, 0.025];
const SIZE_DECAY: f64 = 0.35;
/// The prior that a regression affects every situation.
const ALL_SITUATIONS_PRIOR: f64 = 0.5;
/// Only this many situations get an [`Extent`] of their own.
const MAX_SITUATIONS: usize = 64;
/// Sets of more than two culprits get every [`Extent`] only if that gives at most this many explanations.
const MAX_EXPLANATIONS: usize = 200_000;

/// A set of changes, with one bit for each.
pub(super) type ChangeSet = u64;

/// Which reverts make the robot work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hypothesis {
    /// No revert does.
    GoodFails,
    /// The robot works with any revert, and with none.
    BadWorks,
    /// Each of these changes breaks it, so all must be reverted.
    Independent(ChangeSet),
    /// These two changes break it only together, so either may be reverted.
    Interaction(ChangeSet),
    /// Stands for all sets that are too large to enumerate. It holds every change.
    Unresolved(ChangeSet),
}

impl Hypothesis {
    /// Returns whether a revert makes the robot work. It has no branch, since it runs in the innermost loops.
    #[inline]
    pub fn build_predicate(self) -> impl Fn(ChangeSet) -> bool + Copy {
        let (changes, needs_any) = match self {
            Self::GoodFails => (0, true),
            Self::BadWorks => (0, false),
            Self::Independent(changes) | Self::Unresolved(changes) => (changes, false),
            Self::Interaction(changes) => (changes, true),
        };
        let inversion = if needs_any { 0 } else { changes };
        move |reverted| ((changes & reverted) ^ inversion != 0) == needs_any
    }

    pub fn get_culprits(self) -> ChangeSet {
        match self {
            Self::Independent(culprits) | Self::Interaction(culprits) => culprits,
            Self::GoodFails | Self::BadWorks | Self::Unresolved(_) => 0,
        }
    }

    /// The smallest reverts that make the robot work; the empty one if none does.
    pub fn list_minimal_reverts(self) -> Vec<ChangeSet> {
        match self {
            Self::GoodFails | Self::BadWorks => vec![0],
            Self::Independent(changes) | Self::Unresolved(changes) => vec![changes],
            Self::Interaction(pair) => iter_indices(pair).map(|index| 1 << index).collect(),
        }
    }
}

/// The situations in which the robot is broken, by index. In the others it works with any revert.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    All,
    Only(usize),
    AllExcept(usize),
}

impl Extent {
    pub fn contains(self, situation: usize) -> bool {
        match self {
            Self::All => true,
            Self::Only(index) => situation == index,
            Self::AllExcept(index) => situation != index,
        }
    }
}

/// Every hypothesis with each of its extents and their unnormalised prior. Those of one hypothesis are adjacent.
pub(super) fn list_explanations(
    change_count: usize,
    situation_count: usize,
) -> Vec<(Hypothesis, Extent, f64)> {
    let indices = 0..situation_count.min(MAX_SITUATIONS);
    let mut partial_extents: Vec<Extent> = Vec::new();
    partial_extents.extend(indices.clone().filter(|_| situation_count > 1).map(Extent::Only));
    partial_extents.extend(indices.filter(|_| situation_count > 2).map(Extent::AllExcept));
    let hypotheses = list_hypotheses(change_count);
    let is_small = hypotheses.len() * (1 + partial_extents.len()) <= MAX_EXPLANATIONS;
    let mut explanations = Vec::new();
    for (hypothesis, prior) in hypotheses {
        let is_split = !partial_extents.is_empty()
            && hypothesis != Hypothesis::BadWorks
            && (is_small || hypothesis.get_culprits().count_ones() <= 2);
        if is_split {
            let partial_prior = prior * (1.0 - ALL_SITUATIONS_PRIOR) / partial_extents.len() as f64;
            explanations.push((hypothesis, Extent::All, prior * ALL_SITUATIONS_PRIOR));
            explanations.extend(partial_extents.iter().map(|&extent| (hypothesis, extent, partial_prior)));
        } else {
            explanations.push((hypothesis, Extent::All, prior));
        }
    }
    explanations
}

pub(super) fn iter_indices(mut changes: ChangeSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = changes.lowest_one()?;
        changes &= changes - 1;
        Some(index as usize)
    })
}

pub(super) fn get_full_set(change_count: usize) -> ChangeSet {
    !ChangeSet::MAX.unbounded_shl(change_count as u32)
}

/// Every hypothesis about `change_count` changes, with its unnormalised prior.
fn list_hypotheses(change_count: usize) -> Vec<(Hypothesis, f64)> {
    let mut hypotheses =
        vec![(Hypothesis::GoodFails, GOOD_FAILS_PRIOR), (Hypothesis::BadWorks, BAD_WORKS_PRIOR)];
    let (mut sets, mut size_prior): (Vec<ChangeSet>, f64) = (vec![0], 0.0);
    for size in 1..=change_count {
        size_prior = SIZE_PRIORS.get(size - 1).copied().unwrap_or(size_prior * SIZE_DECAY);
        let set_count = (sets.len() * (change_count + 1 - size) / size) as f64;
        if size > SIZE_PRIORS.len() && set_count > MAX_SETS_PER_SIZE {
            let remainder = size_prior / (1.0 - SIZE_DECAY);
            hypotheses.push((Hypothesis::Unresolved(get_full_set(change_count)), remainder));
            break;
        }
        let extend_set =
            |set: ChangeSet| (set.bit_width() as usize..change_count).map(move |index| set | 1 << index);
        sets = sets.into_iter().flat_map(extend_set).collect();
        hypotheses.extend(sets.iter().map(|&set| (Hypothesis::Independent(set), size_prior / set_count)));
        if size == 2 {
            let prior = INTERACTION_PRIOR / set_count;
            hypotheses.extend(sets.iter().map(|&set| (Hypothesis::Interaction(set), prior)));
        }
    }
    hypotheses
}

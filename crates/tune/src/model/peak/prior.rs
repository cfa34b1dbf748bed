//! The prior over shapes, as a map from standard normal latents. Its constants are the hyperparameters.

use std::f32::consts::{FRAC_1_SQRT_2, PI};
use std::ops::Range;
use std::sync::Arc;

use retrim_math::{Width, fast, keep_lanes};

use super::hyperparameters::{CHANGE, EXPLAINED, HEIGHTS, LEVELS, SHARP, SITUATIONS, WALLS};
use super::shape::{Costs, Heights, Ridge, Shape, Walls};
use crate::model::gates::{AimSource, Gates, WINDOW_LATENTS, Window};
use crate::model::layout::{Axis, Category, Layout};
use crate::model::{Block, width};
use crate::statistics::normal_quantile;

const HEIGHT_LATENTS: usize = 7;
const SHARED_LATENTS: usize = 10;
const WALL_LATENTS: usize = 6;
const AXIS_LATENTS: usize = WALL_LATENTS + 5;
const CATEGORY_LATENTS: usize = 3;
/// The windows are moved in at most this many groups, since each move takes a pass over all of them.
const MAX_GATE_PARTS: usize = 4;

/// A part of a shape that can be changed alone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// What the others have in common, such as how wide walls tend to be.
    Shared,
    /// The heights of the peak, its twin and the plateau.
    Heights,
    Axis(usize),
    Ridge(usize),
    Category(usize),
    /// A group of the measurements' windows, from the aim with this index on.
    Gates(usize),
}

/// What all shapes of a problem have in common.
pub(super) struct Plan {
    pub layout: Arc<Layout>,
    pub width: Width,
    pub parts: Vec<(Part, Range<usize>)>,
    /// The typical distance, in ranges, by which the peak has moved since the foreign results.
    gap: f32,
    /// A parameter matters, and its best value has moved, if the latent for each is above this.
    threshold: f32,
    log_width: f32,
    /// The aims and limits are trusted to account for most failures if the latent for that is below this.
    trust_threshold: f32,
    /// 0 under a goal, which pushes settings toward a wall. A soft wall taken for a sharp one then costs crashes.
    most_sharpness: f32,
}

impl Plan {
    pub fn new(layout: Arc<Layout>, gap: f32) -> Self {
        let (axes, free) = (layout.axes.len(), layout.free() as f32);
        let ridges = WALLS.ridges.min(axes.saturating_sub(1));
        let mut lengths = vec![(Part::Heights, HEIGHT_LATENTS), (Part::Shared, SHARED_LATENTS)];
        let offsets = if layout.problem.situations > 1 { 1 + layout.problem.situations } else { 0 };
        lengths.extend((0..axes).map(|axis| (Part::Axis(axis), AXIS_LATENTS + offsets)));
        lengths.extend((0..ridges).map(|ridge| (Part::Ridge(ridge), WALL_LATENTS + axes)));
        let categories = layout.categories.iter().enumerate();
        lengths.extend(
            categories
                .map(|(at, category)| (Part::Category(at), CATEGORY_LATENTS + 2 * (category.levels + 1))),
        );
        let group_size = layout.aims.len().div_ceil(MAX_GATE_PARTS).max(1);
        let groups = layout.aims.chunks(group_size).enumerate();
        lengths.extend(
            groups.map(|(index, aims)| (Part::Gates(index * group_size), WINDOW_LATENTS * aims.len())),
        );
        // The limits share one latent, for their severity.
        lengths.extend((!layout.limited.is_empty()).then_some((Part::Gates(layout.aims.len()), 1)));
        let mut next = 0;
        let parts = lengths.into_iter().map(|(part, length)| {
            next += length;
            (part, next - length..next)
        });
        // The more parameters there are, the smaller the share that matters and that has moved.
        let share = f64::from(CHANGE.few / (CHANGE.few + free));
        let [if_declared, if_learnt, if_goal, if_guessed] = EXPLAINED.trust_thresholds;
        Self {
            parts: parts.collect(),
            trust_threshold: match layout.aims.first().map(|aim| aim.source) {
                Some(AimSource::Guessed) => if_guessed,
                Some(AimSource::Learnt) if layout.limited.is_empty() => if_learnt,
                None if layout.limited.is_empty() => if_goal,
                _ => if_declared,
            },
            most_sharpness: f32::from(!layout.problem.has_goal()),
            gap,
            width: width(),
            threshold: normal_quantile(1.0 - share) as f32,
            log_width: libm::logf(WALLS.width * libm::powf(free / 5.0, 0.25)),
            layout,
        }
    }

    pub fn has_gates(&self) -> bool {
        !self.layout.aims.is_empty() || !self.layout.limited.is_empty()
    }

    pub fn latents(&self) -> usize {
        self.parts.last().map_or(0, |(_, latents)| latents.end)
    }
}

/// The first latents, for naming them.
#[inline(always)]
fn first<const N: usize>(latents: &[Block]) -> [Block; N] {
    latents.first_chunk().copied().unwrap_or([Block::ZERO; N])
}

#[inline(always)]
fn steepness(matters: Block, log_width: Block) -> Block {
    matters.select((log_width * -2.0).exp().min(4000.0) * 0.5, Block::ZERO)
}

/// Reflects a place into the span, so that large shifts spread over all of it. The outer half of the
/// margin is stretched past the end.
#[inline(always)]
fn folded(place: Block, (low, high): (f32, f32)) -> Block {
    let (from, length) = (low - CHANGE.margin, high - low + 2.0 * CHANGE.margin);
    let angle = ((place - from) * (PI / length)).map(fast::wrap_angle);
    let place = angle.map(f32::abs) * (length / PI) + from;
    let edge = CHANGE.margin / 2.0;
    place.clamp(low, high) + (place - place.clamp(low - edge, high + edge)) * CHANGE.beyond
}

/// What [`Part::Shared`] stands for.
struct Shared {
    log_width: Block,
    idle_below: Block,
    /// Above 0 if failures have a cause that no parameter touches.
    untunable: Block,
    steady_below: Block,
    shift: Block,
    crash_bias: Block,
    gap: Block,
    /// How far hints are believed; below 0 they are all wrong.
    hint_trust: Block,
    /// From 0, for a robot whose luck blurs its walls, to 1 for one that does the same every time.
    sharpness: Block,
    /// Above 0 if the declared aims can be trusted.
    aim_trust: Block,
    /// 1 if aims or limits account for the main causes of failure, which leaves fewer and wider walls; else 0.
    is_explained: Block,
    /// 1 if they account for all that is wrong with the start; else 0.
    is_start_sound: Block,
}

impl Shared {
    #[inline(always)]
    fn new(plan: &Plan, latents: &[Block]) -> Self {
        let [width, idle, steady, shift, crashes, gap, hints, sharp, distrust, hidden_fault] =
            first(&latents[HEIGHT_LATENTS..]);
        let sharpness = SHARP.share.at(sharp).clamp(0.0, plan.most_sharpness);
        let is_explained = distrust.below(plan.trust_threshold)
            * f32::from(plan.has_gates() || plan.layout.problem.has_goal());
        let is_start_sound = is_explained * hidden_fault.below(EXPLAINED.hidden_fault_above);
        let has_moved = (CHANGE.has_moved.at(shift)).clamp(0.0, 1.0) * (Block::ONE - is_start_sound);
        Self {
            aim_trust: Block::from(plan.trust_threshold) - distrust,
            is_explained,
            is_start_sound,
            log_width: width * WALLS.shared_spread + plan.log_width + is_start_sound * EXPLAINED.widening,
            idle_below: idle * CHANGE.share_spread + plan.threshold + is_explained * EXPLAINED.idle,
            untunable: idle - CHANGE.untunable_above,
            steady_below: steady * CHANGE.share_spread - shift * CHANGE.breadth
                + plan.threshold
                + sharpness * SHARP.steady,
            shift: (shift * CHANGE.shift_spread + (shift - CHANGE.anywhere_above).max(0.0)).exp()
                * has_moved
                * CHANGE.shift,
            sharpness,
            crash_bias: crashes * WALLS.shared_severity_spread,
            gap: (gap * CHANGE.gap_spread).exp() * plan.gap,
            hint_trust: CHANGE.hint_trust.at(hints).min(CHANGE.most_hint_trust),
        }
    }

    #[inline(always)]
    fn matters(&self, otherwise: Block) -> Block {
        self.untunable.select(Block::ZERO, otherwise)
    }

    #[inline(always)]
    fn severity(&self, latent: Block) -> Block {
        (latent * WALLS.severity_spread + self.crash_bias).logistic() * 0.98 + 0.01
    }

    #[inline(always)]
    fn heights(&self, latents: &[Block], gap: f32) -> Heights {
        let [peak, plateau, severity, foreign, has_twin, twin, twin_steepness] = first(latents);
        let (low, high) = (HEIGHTS.low_peak.at(peak * -1.0), HEIGHTS.high_plateau.at(plateau));
        let own = self
            .untunable
            .select(HEIGHTS.untunable.at(peak), HEIGHTS.peak.at(peak) - low + self.sharpness * SHARP.peak);
        let foreign = own + HEIGHTS.foreign.at(foreign) * gap;
        Heights {
            peak: [own.logistic() * 0.997 + 0.001, foreign.logistic() * 0.997 + 0.001],
            twin: self
                .matters(has_twin - HEIGHTS.twin_above)
                .select(HEIGHTS.peak.at(twin).logistic() * 0.997, Block::ZERO),
            twin_steepness: (twin_steepness * HEIGHTS.twin_spread).exp(),
            plateau: (HEIGHTS.plateau.at(plateau) + high - self.sharpness * SHARP.plateau)
                .logistic()
                .max(0.002),
            severity: (severity * HEIGHTS.severity_spread + self.crash_bias).logistic(),
        }
    }

    /// Walls with no centre yet, and their typical width.
    #[inline(always)]
    fn walls(&self, latents: &[Block], idle_below: Block, log_narrowing: f32) -> (Walls, Block) {
        let [width, matters, skew, flat, low_side, high_side] = first(latents);
        let (log_width, matters) =
            (self.log_width + width * WALLS.own_spread - log_narrowing, self.matters(matters - idle_below));
        let (width, log_slope) = (log_width.exp(), log_width - self.sharpness * SHARP.narrowing);
        // A wall is absent on the side that the skew makes gentle, if the skew is large.
        let open = self.sharpness * skew.map(f32::abs) - SHARP.open_above;
        let walls = Walls {
            centre: [Block::ZERO; 2],
            twin_centre: Block::ZERO,
            half_flat: (log_width + flat * WALLS.flat.deviation + WALLS.flat.mean).exp()
                + width * self.sharpness * SHARP.flat,
            steepness: [
                steepness(matters.min(open.min(skew) * -1.0), log_slope + skew * WALLS.skew),
                steepness(matters.min(open.min(skew * -1.0) * -1.0), log_slope - skew * WALLS.skew),
            ],
            severity: [self.severity(low_side), self.severity(high_side)],
        };
        (walls, width)
    }

    #[inline(always)]
    fn axis(&self, axis: &Axis, latents: &[Block]) -> Walls {
        let [moved, shift, change, change_size, twin] = first(&latents[WALL_LATENTS..]);
        let (hinted, free) = (axis.lean.abs(), f32::from(!axis.fixed));
        // What a followed parameter does is mostly measured, and it is the first suspect if it is not.
        let followed = f32::from(axis.is_followed);
        let idle_below = self.idle_below - CHANGE.hint_matters * hinted
            + self.is_start_sound * (EXPLAINED.followed_idle * followed);
        let (walls, width) = self.walls(latents, idle_below, 0.0);
        let far = (shift + self.hint_trust * axis.lean) * self.shift;
        let near = shift * (width * CHANGE.steady_shift).min(self.shift);
        let (low, high) = axis.span;
        let shift = (moved + hinted.max(EXPLAINED.followed_moved * followed) - self.steady_below)
            .select(far * (high - low), near);
        let foreign = folded(shift * free + axis.start, axis.span);
        let own = foreign + change * (change_size * CHANGE.gap_spread).exp() * self.gap * free;
        // The logistic curve spreads a normal latent nearly evenly over the range.
        let twin_centre = ((twin * 1.6).logistic() * (high - low) + low - axis.start) * free + axis.start;
        Walls { centre: [own.max(foreign.min(low)).min(foreign.max(high)), foreign], twin_centre, ..walls }
    }

    /// How far each situation moves the walls of one number.
    #[inline(always)]
    fn offsets(&self, axis: &Axis, offsets: &mut Vec<Block>, latents: &[Block]) {
        offsets.clear();
        let moved = latents[WALL_LATENTS];
        let Some((&differs, latents)) = latents[AXIS_LATENTS..].split_first() else { return };
        // A number whose best value has moved is the most likely to differ between situations.
        let excess = (differs + moved) * FRAC_1_SQRT_2 - self.steady_below - SITUATIONS.pulls_above;
        let size = excess.max(0.0) * (SITUATIONS.offset * f32::from(!axis.fixed));
        for &latent in latents {
            keep_lanes();
            offsets.push(latent * size);
        }
    }

    #[inline(always)]
    fn ridge(&self, ridge: &mut Ridge, latents: &[Block]) {
        ridge.walls = self
            .walls(
                latents,
                self.sharpness * SHARP.ridges + self.is_explained * EXPLAINED.ridges,
                WALLS.ridge_narrowing,
            )
            .0;
        // Cubes make most of the mix fall on two or three numbers.
        let mut squares = Block::from(1e-12);
        for (weight, &latent) in ridge.direction.iter_mut().zip(&latents[WALL_LATENTS..]) {
            keep_lanes();
            *weight = latent * latent * latent;
            squares += *weight * *weight;
        }
        let scale = Block::ONE / squares.map(f32::sqrt);
        for weight in &mut ridge.direction {
            keep_lanes();
            *weight *= scale;
        }
    }

    #[inline(always)]
    fn category(&self, category: &Category, costs: &mut Costs, latents: &[Block]) {
        let [matters, size, severity] = first(latents);
        let scale = match category.parameter {
            Some(_) => {
                self.matters(matters - self.idle_below).select((size * LEVELS.spread).exp(), Block::ZERO)
            }
            None => {
                (matters - SITUATIONS.costs_above).select((size * SITUATIONS.cost_spread).exp(), Block::ZERO)
            }
        };
        costs.severity = self.severity(severity);
        let mut lowest = [Block::from(f32::MAX); 2];
        for (level, (cost, latents)) in
            costs.levels.iter_mut().zip(latents[CATEGORY_LATENTS..].chunks(2)).enumerate()
        {
            keep_lanes();
            let [own, change] = first(latents);
            let is_start = category.parameter.is_some() && level == category.start;
            let leaning = category.lean * (level as f32 - category.start as f32).clamp(-1.0, 1.0);
            let foreign = own - if is_start { LEVELS.start_bonus } else { LEVELS.hint_bonus * leaning };
            *cost = [foreign + change * self.gap * LEVELS.gap, foreign];
            if level < category.levels && (is_start || !category.fixed) {
                lowest = [lowest[0].min(cost[0]), lowest[1].min(cost[1])];
            }
        }
        for cost in &mut costs.levels {
            keep_lanes();
            *cost = [(cost[0] - lowest[0]).max(0.0) * scale, (cost[1] - lowest[1]).max(0.0) * scale];
        }
    }
}

impl Plan {
    pub fn shape(&self, latents: &[Block]) -> Shape {
        let (zero, pair, Layout { axes, categories, .. }) = (Block::ZERO, [Block::ZERO; 2], &*self.layout);
        let walls =
            Walls { centre: pair, twin_centre: zero, half_flat: zero, steepness: pair, severity: pair };
        let ridges = self.parts.iter().filter(|(part, _)| matches!(part, Part::Ridge(_))).count();
        let costs = |category: &Category| Costs { levels: vec![pair; category.levels + 1], severity: zero };
        let mut shape = Shape {
            heights: Heights { peak: pair, twin: zero, twin_steepness: zero, plateau: zero, severity: zero },
            axes: vec![walls; axes.len()],
            offsets: vec![Vec::new(); axes.len()],
            ridges: vec![Ridge { walls, direction: vec![zero; axes.len()] }; ridges],
            categories: categories.iter().map(costs).collect(),
            gates: Gates {
                windows: vec![
                    Window { low: zero, high: zero, steepness: zero, severity: pair };
                    self.layout.aims.len()
                ],
                limit_severity: zero,
            },
        };
        self.update(&mut shape, &self.parts, latents);
        shape
    }

    /// Follows a change to the latents of these parts.
    pub fn update(&self, shape: &mut Shape, parts: &[(Part, Range<usize>)], latents: &[Block]) {
        vectorised!(self.width, {
            let shared = Shared::new(self, latents);
            for (part, range) in parts {
                let own = &latents[range.clone()];
                match *part {
                    Part::Shared => {}
                    Part::Heights => shape.heights = shared.heights(own, self.gap),
                    Part::Axis(at) => {
                        shape.axes[at] = shared.axis(&self.layout.axes[at], own);
                        shared.offsets(&self.layout.axes[at], &mut shape.offsets[at], own);
                    }
                    Part::Gates(first_aim) if first_aim == self.layout.aims.len() => {
                        shape.gates.limit_severity = shared.severity(own[0])
                    }
                    Part::Gates(first_aim) => {
                        for (index, &latents) in (first_aim..).zip(own.as_chunks::<WINDOW_LATENTS>().0) {
                            let [.., below, above] = latents;
                            let severity = [shared.severity(below), shared.severity(above)];
                            shape.gates.windows[index] =
                                Window::decode(&self.layout.aims[index], latents, shared.aim_trust, severity);
                        }
                    }
                    Part::Ridge(at) => shared.ridge(&mut shape.ridges[at], own),
                    Part::Category(at) => {
                        shared.category(&self.layout.categories[at], &mut shape.categories[at], own)
                    }
                }
            }
            // Ridges run through the centre.
            for ridge in &mut shape.ridges {
                ridge.walls.centre = [Block::ZERO; 2];
                for (&weight, walls) in ridge.direction.iter().zip(&shape.axes) {
                    keep_lanes();
                    ridge.walls.centre[0] += weight * walls.centre[0];
                    ridge.walls.centre[1] += weight * walls.centre[1];
                }
            }
        });
    }
}

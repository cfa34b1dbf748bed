//! The prior over missions, as a map from standard normal latents. Lengths are in ranges, and each pair of
//! constants is the mean and the standard deviation of a logarithm, or of log odds.

use retrim_math::fast;

use super::structure::Structure;
use crate::model::layout::{Layout, Point};

pub(super) const SHARED_LATENTS: usize = 8;
pub(super) const FAULT_LATENTS: usize = 11;
pub(super) const EDGE_LATENTS: usize = 4;
pub(super) const FAULT_SLOTS: usize = 5;

/// A slot holds a fault if its latent is below this, which is 27% of the time.
const FAULT_THRESHOLD: f32 = -0.6;
/// How far a faulty value must move, as a share of its distance from that end of its range.
const FAULT_GAP: (f32, f32) = (-0.9, 0.9);
/// The width of the window beyond that gap, and the probability that it has a far edge at all.
const FAULT_WINDOW: (f32, f32) = (-1.4, 0.6);
const FAR_EDGE_RATE: f32 = 0.6;
/// A fault's hazard at its largest. It is low where the start sometimes works.
const FAULT_HAZARD: (f32, f32) = (1.7, 0.9);
const MAX_HAZARD: f32 = 6.0;
/// The probability that a fault lies the way that a `hint` points.
const HINT_TRUST: f32 = 0.9;
/// The distance from a sound start to an edge, between robots, and its further spread between edges.
const MARGIN: (f32, f32) = (-1.8, 0.45);
const MARGIN_SPREAD: f32 = 0.6;
/// A side has an edge if its latent is below a threshold with this mean and deviation.
const EDGE_THRESHOLD: (f32, f32) = (0.0, 0.55);
/// An edge's failures show at another site than its reader's with this factor on that site's weight.
const REMOTE_EDGE_FACTOR: f32 = 0.4;
/// The distance over which an edge takes success from all to half.
const SOFTNESS: (f32, f32) = (-3.1, 0.7);
/// The hazard of a whole mission at its best setting.
const BASE_HAZARD: (f32, f32) = (-3.8, 1.1);
/// The probability that one site fails for a cause that no parameter touches, and its hazard.
const FLAKY_RATE: f32 = 0.15;
const FLAKY_HAZARD: (f32, f32) = (-0.7, 1.3);
/// The spreads of the severe share of failures: between robots, and between edges.
const SEVERITY_SPREADS: (f32, f32) = (1.5, 3.5);
/// The distance past a fault's gap at which its parameter's own edge can begin.
const MIN_WINDOW: f32 = 0.03;

/// The standard normal distribution function, to 2e-4 (Bowling et al. 2009, eq. 9).
#[inline(always)]
fn to_uniform(latent: f32) -> f32 {
    fast::logistic(latent * (1.5976 + 0.070_566 * latent * latent))
}

#[inline(always)]
fn to_log_normal((mean, deviation): (f32, f32), latent: f32) -> f32 {
    fast::exp(mean + deviation * latent)
}

/// A categorical distribution, by its cumulative weights.
struct Categorical(Vec<f32>);

impl Categorical {
    fn new(weights: impl Iterator<Item = f32>) -> Self {
        let accumulate = |sum: &mut f32, weight| {
            *sum += weight;
            Some(*sum)
        };
        Self(weights.scan(0.0, accumulate).collect())
    }

    fn get_total(&self) -> f32 {
        self.0.last().copied().unwrap_or(0.0)
    }

    #[inline(always)]
    fn decode(&self, latent: f32) -> usize {
        let threshold = to_uniform(latent) * self.get_total();
        self.0.partition_point(|&sum| sum <= threshold).min(self.0.len().saturating_sub(1))
    }
}

/// A parameter as an ordered number. The levels of a choice are taken in their listed order.
pub(super) struct Dimension {
    /// Its index among a point's units, or else among its levels.
    source: Result<usize, usize>,
    start: f32,
    /// The distance from the start to the lower and to the upper end.
    pub room: [f32; 2],
    /// The distance between neighbouring values; 0 for a real.
    grain: f32,
    /// The probability that a fault needs a higher value.
    upward_rate: f32,
}

impl Dimension {
    pub fn get_offset(&self, point: &Point) -> f32 {
        self.source.map_or_else(|index| point.levels[index] as f32 * self.grain, |index| point.units[index])
            - self.start
    }

    pub fn set_offset(&self, point: &mut Point, offset: f32) {
        let unit = self.start + offset.clamp(-self.room[0], self.room[1]);
        match self.source {
            Ok(index) => point.units[index] = unit,
            Err(index) => point.levels[index] = (unit / self.grain.max(1e-6)).round() as usize,
        }
    }

    /// The first allowed distance from the start that is at least `distance`.
    #[inline(always)]
    pub fn round_up(&self, distance: f32) -> f32 {
        if self.grain > 0.0 { (distance / self.grain).ceil() * self.grain } else { distance }
    }
}

/// A boundary on one parameter, past which one site starts to fail. See equation 1 of [`super`].
#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    /// 1 if higher values fail, -1 if lower ones do, and 0 if there is no edge.
    pub sign: f32,
    /// The signed offset from the start, times `sign`, at which the hazard leaves 0.
    pub onset: f32,
    pub max_hazard: f32,
    pub site: usize,
    /// The share of its failures that are severe.
    pub severity: f32,
    /// The one situation in which it applies, if it does not in all.
    pub situation: Option<usize>,
}

/// A parameter whose start lies outside of its window.
#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub parameter: usize,
    pub near_edge: Edge,
    pub far_edge: Edge,
}

/// What all edges of a particle have in common.
#[derive(Clone, Copy)]
pub(super) struct Shared {
    pub softness: f32,
    margin: f32,
    edge_threshold: f32,
    severity_bias: f32,
    /// Summed over the sites.
    pub base_hazard: f32,
    pub base_severity: f32,
    /// A site and its further hazard, which is usually 0.
    pub flaky: (usize, f32),
}

impl Shared {
    #[inline(always)]
    fn decode_severity(&self, latent: f32) -> f32 {
        0.01 + 0.98 * fast::logistic(self.severity_bias + SEVERITY_SPREADS.1 * latent)
    }
}

pub(super) struct MissionPrior {
    pub dimensions: Vec<Dimension>,
    pub site_count: usize,
    pub situation_count: usize,
    /// Faults at sites that no trial has reached are summed out, as this hazard. No trial could fix them but by luck.
    pub unreached_hazard: f32,
    is_reached: Vec<bool>,
    fault_sites: Categorical,
    /// By site.
    fault_parameters: Vec<Categorical>,
    /// By parameter.
    edge_sites: Vec<Categorical>,
}

impl MissionPrior {
    pub fn new(layout: &Layout, Structure { weights, is_reached, .. }: &Structure) -> Self {
        let build_dimension = |(index, parameter): (usize, &crate::Parameter)| {
            let axis = layout.axes.iter().position(|axis| axis.parameter == index);
            let category = layout.categories.iter().position(|category| category.parameter == Some(index));
            let start = parameter.to_unit(parameter.start) as f32;
            let room = if parameter.is_fixed() { [0.0; 2] } else { [start.max(0.0), (1.0 - start).max(0.0)] };
            let upward_rate = match parameter.hint {
                _ if room[0] < 1e-3 => 1.0,
                _ if room[1] < 1e-3 => 0.0,
                Some(crate::Hint::Up) => HINT_TRUST,
                Some(crate::Hint::Down) => 1.0 - HINT_TRUST,
                _ => 0.5,
            };
            let grain = parameter
                .grain()
                .map_or(0.0, |grain| parameter.to_unit(parameter.start + grain) as f32 - start);
            Dimension { source: axis.ok_or(category.unwrap_or(0)), start, room, grain, upward_rate }
        };
        let parameters = &layout.problem.space.parameters;
        let fault_parameters: Vec<_> =
            weights.iter().map(|row| Categorical::new(row.iter().copied())).collect();
        let build_edge_sites = |index: usize| {
            let column = weights.iter().map(|row| row[index]);
            Categorical::new(
                column.map(|weight| if weight < 1.0 { REMOTE_EDGE_FACTOR * weight } else { weight }),
            )
        };
        let fault_sites = Categorical::new(fault_parameters.iter().map(Categorical::get_total));
        let unreached = fault_parameters.iter().zip(is_reached).filter(|(_, is_reached)| !**is_reached);
        let unreached_share =
            unreached.map(|(row, _)| row.get_total()).sum::<f32>() / fault_sites.get_total().max(1e-9);
        Self {
            unreached_hazard: -(FAULT_SLOTS as f32)
                * fast::ln(1.0 - to_uniform(FAULT_THRESHOLD) * unreached_share),
            is_reached: is_reached.clone(),
            dimensions: parameters.iter().enumerate().map(build_dimension).collect(),
            site_count: weights.len(),
            situation_count: layout.problem.situations,
            fault_sites,
            fault_parameters,
            edge_sites: (0..parameters.len()).map(build_edge_sites).collect(),
        }
    }

    /// The index of a point's situation.
    pub fn get_situation(&self, point: &Point) -> usize {
        point
            .levels
            .last()
            .copied()
            .filter(|_| self.situation_count > 1)
            .unwrap_or(0)
            .min(self.situation_count)
    }

    #[inline(always)]
    pub fn decode_shared(&self, latents: &[f32; SHARED_LATENTS]) -> Shared {
        let [softness, margin, edge_threshold, severity, base, is_flaky, flaky_site, flaky_hazard] = *latents;
        let flaky_hazard =
            f32::from(to_uniform(is_flaky) < FLAKY_RATE) * to_log_normal(FLAKY_HAZARD, flaky_hazard);
        Shared {
            softness: to_log_normal(SOFTNESS, softness),
            margin: to_log_normal(MARGIN, margin),
            edge_threshold: EDGE_THRESHOLD.0 + EDGE_THRESHOLD.1 * edge_threshold,
            severity_bias: SEVERITY_SPREADS.0 * severity,
            base_hazard: to_log_normal(BASE_HAZARD, base),
            base_severity: fast::logistic(SEVERITY_SPREADS.0 * severity),
            flaky: (self.fault_sites.decode(flaky_site), flaky_hazard.min(MAX_HAZARD)),
        }
    }

    /// The edge on the lower (`side` 0) or the upper side of a sound start, unless it lies beyond `extent`.
    #[inline(always)]
    pub fn decode_edge(
        &self,
        shared: &Shared,
        (parameter, side): (usize, usize),
        extent: f32,
        latents: &[f32; EDGE_LATENTS],
    ) -> Edge {
        let [exists, margin, site, severity] = *latents;
        if extent <= 0.0 || exists >= shared.edge_threshold {
            return Edge::default();
        }
        let scale = (2.0 * self.dimensions[parameter].room[side]).max(0.1).sqrt();
        let onset = shared.margin * scale * fast::exp(MARGIN_SPREAD * margin);
        if onset >= extent {
            return Edge::default();
        }
        Edge {
            sign: [-1.0, 1.0][side],
            onset,
            max_hazard: MAX_HAZARD,
            site: self.edge_sites[parameter].decode(site),
            severity: shared.decode_severity(severity),
            situation: None,
        }
    }

    /// The first two latents say whether there is a fault and at which site, and the next two on which value.
    #[inline(always)]
    pub fn decode_fault(&self, shared: &Shared, latents: &[f32; FAULT_LATENTS]) -> Option<Fault> {
        let [exists, site, parameter, side, gap, window, has_far_edge, hazard, near, far, situation] =
            *latents;
        if exists >= FAULT_THRESHOLD {
            return None;
        }
        let site = self.fault_sites.decode(site);
        if !self.is_reached[site] {
            return None;
        }
        let parameter = self.fault_parameters[site].decode(parameter);
        let dimension = self.dimensions.get(parameter)?;
        let side = usize::from(to_uniform(side) < dimension.upward_rate);
        let sign = [-1.0, 1.0][side];
        let gap = dimension.room[side] * fast::logistic(FAULT_GAP.0 + FAULT_GAP.1 * gap) + shared.softness;
        // Half of the faults show in one situation alone.
        let situation = (2.0 * to_uniform(situation) * self.situation_count as f32) as usize;
        let near_edge = Edge {
            sign: -sign,
            onset: -gap,
            max_hazard: to_log_normal(FAULT_HAZARD, hazard).min(MAX_HAZARD),
            site,
            severity: shared.decode_severity(near),
            situation: Some(situation)
                .filter(|&index| self.situation_count > 1 && index < self.situation_count),
        };
        let far_edge = Edge {
            sign: sign * f32::from(to_uniform(has_far_edge) < FAR_EDGE_RATE),
            onset: (gap + to_log_normal(FAULT_WINDOW, window)).max(dimension.round_up(gap)),
            max_hazard: MAX_HAZARD,
            site,
            severity: shared.decode_severity(far),
            situation: None,
        };
        Some(Fault { parameter, near_edge, far_edge })
    }

    /// A parameter's edges: its lower and its upper one, then those of its first fault, if it has one.
    #[inline(always)]
    pub fn collect_edges(&self, parameter: usize, mut own: [Edge; 2], faults: &[Option<Fault>]) -> [Edge; 4] {
        let Some(fault) = faults.iter().flatten().find(|fault| fault.parameter == parameter) else {
            return [own[0], own[1], Edge::default(), Edge::default()];
        };
        // The edge on the side of the window moves out with it.
        let (edge, gap) = (&mut own[usize::from(fault.near_edge.sign < 0.0)], -fault.near_edge.onset);
        edge.onset += self.dimensions[parameter].round_up(gap) + MIN_WINDOW;
        [own[0], own[1], fault.near_edge, fault.far_edge]
    }
}

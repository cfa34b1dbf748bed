//! Values that cap, mirror or repeat a tuned one, and would spoil its trials if nobody noticed.

use retrim_files::{FileSet, Place};

use super::{Drafted, Follower, Located};
use crate::Value;

/// Nav2's velocity smoother clips what its controllers command. Each row has the smoother's limits for one
/// motion, where `-` marks the one for the other direction, and then the controllers' names for that limit.
const SMOOTHED: [(&[&str], &[&str]); 8] = [
    (
        &["max_velocity[0]"],
        &["vx_max", "max_vel_x", "max_speed_xy", "desired_linear_vel", "max_linear_vel", "v_linear_max"],
    ),
    (&["min_velocity[0]"], &["vx_min"]),
    (&["max_velocity[1]", "-min_velocity[1]"], &["vy_max", "max_vel_y"]),
    (
        &["max_velocity[2]", "-min_velocity[2]"],
        &["wz_max", "max_vel_theta", "max_angular_vel", "v_angular_max"],
    ),
    (&["max_accel[0]"], &["ax_max", "acc_lim_x"]),
    (&["max_decel[0]"], &["ax_min", "decel_lim_x"]),
    (&["max_accel[1]"], &["ay_max", "acc_lim_y"]),
    (&["max_accel[2]"], &["az_max", "acc_lim_theta"]),
];
/// The words for the two ends of an interval.
const ENDS: [[&str; 2]; 5] =
    [["min", "max"], ["Min", "Max"], ["MIN", "MAX"], ["lower", "upper"], ["Lower", "Upper"]];
/// Parameters of Klipper and the autopilots, in chains that must ascend.
const ASCENDING: [&[&str]; 8] = [
    &["position_min", "position_endstop", "position_max"],
    &["MOT_SPIN_ARM", "MOT_SPIN_MIN"],
    &["Q_M_SPIN_ARM", "Q_M_SPIN_MIN"],
    &["AIRSPEED_STALL", "AIRSPEED_MIN", "AIRSPEED_CRUISE", "AIRSPEED_MAX"],
    &["FW_AIRSPD_STALL", "FW_AIRSPD_MIN", "FW_AIRSPD_TRIM", "FW_AIRSPD_MAX"],
    &["THR_MIN", "TRIM_THROTTLE", "THR_MAX"],
    &["FW_THR_MIN", "FW_THR_TRIM", "FW_THR_MAX"],
    &["MPC_THR_MIN", "MPC_THR_HOVER", "MPC_THR_MAX"],
];
/// A value that stands in more places than this is a common one, and no copy.
const MAX_COPIES: usize = 2;

/// An address as the way to its last name, and that name.
fn split(at: &str) -> (&str, &str) {
    at.split_at(at.rfind(['.', '@']).map_or(0, |dot| dot + 1))
}

fn describe((document, place): Located) -> String {
    format!("`{}` ({}:{})", place.at, document.name().display(), place.line)
}

fn follower((document, place): Located, factor: f64) -> Follower {
    Follower { file: document.name().into(), at: place.at.clone(), factor }
}

/// Ties each parameter to the limits that would cap it, drops those that are then tied, and notes the rest.
/// Returns the pairs of parameters, by their new indices, of which the first must not pass the second.
pub(super) fn relate(
    set: &FileSet,
    groups: &[&[Located]],
    parameters: &mut Vec<Drafted>,
    warnings: &mut Vec<String>,
) -> Vec<(usize, usize)> {
    let documents = set.documents();
    let all =
        documents.iter().flat_map(|&document| document.places().iter().map(move |place| (document, place)));
    let is_among = |places: &[&Place], place: &Place| places.iter().any(|other| std::ptr::eq(*other, place));
    let (mut tied, mut kept): (Vec<&Place>, Vec<Located>) = (Vec::new(), Vec::new());
    let mut owners = groups.iter().map(|group| group[0]);
    parameters.retain_mut(|parameter| {
        let Some(own) = owners.next().filter(|(_, place)| !is_among(&tied, place)) else { return false };
        tied.push(own.1);
        kept.push(own);
        for (cap, sign) in caps(own.1, all.clone()) {
            let (start, limit) = (own.1.value.number(), sign * cap.1.value.number());
            if start == limit && !is_among(&tied, cap.1) {
                tied.push(cap.1);
                parameter.also_at.push(follower(cap, sign));
                parameter.notes.push(format!("{} would cap it, so it follows.", describe(cap)));
            } else if limit.abs() < start.abs() {
                let (own, cap) = (describe(own), describe(cap));
                warnings.push(format!("{own} has no effect beyond {limit}, since {cap} caps it; make the two equal, and start again"));
            } else if limit != start && stop_at(parameter, limit, limit > start) {
                parameter.notes.push(format!("The range ends where {} caps it.", describe(cap)));
            }
        }
        true
    });
    let mut orders = Vec::new();
    for (index, (parameter, &own)) in parameters.iter_mut().zip(&kept).enumerate() {
        let (start, name) = (own.1.value.number(), split(&own.1.at).1);
        if parameter.factor || parameter.range.is_none() {
            continue;
        }
        let to_tie = |other, factor| {
            format!("To keep it so, put {} in `also_at`.", follower(other, factor).written(own.0.name()))
        };
        for (end, is_upper) in list_chain_members(own).unwrap_or_else(|| Vec::from_iter(other_end(own))) {
            let (limit, tuned) =
                (end.1.value.number(), kept.iter().position(|(_, place)| std::ptr::eq(*place, end.1)));
            match tuned {
                Some(upper) if is_upper && start <= limit && start * limit > 0.0 => {
                    orders.push((index, upper))
                }
                None if limit == -start && start != 0.0 && !is_among(&tied, end.1) => {
                    parameter.notes.push(format!("{} mirrors it. {}", describe(end), to_tie(end, -1.0)));
                }
                None if (limit == start || (limit > start) == is_upper)
                    && stop_at(parameter, limit, is_upper) =>
                {
                    parameter.notes.push(format!("The range ends at {}.", describe(end)));
                }
                _ => {}
            }
        }
        // Short names such as `p` or `x` are equal by chance.
        let is_copy = |(_, other): &Located| {
            other.value == own.1.value && split(&other.at).1 == name && !std::ptr::eq(*other, own.1)
        };
        let copies: Vec<Located> = all.clone().filter(is_copy).take(MAX_COPIES + 1).collect();
        if name.len() > 5 && !name.contains('[') && start != 0.0 && copies.len() <= MAX_COPIES {
            for copy in copies
                .into_iter()
                .filter(|(_, copy)| !is_among(&tied, copy) || copy.span.start > own.1.span.start)
            {
                let own_parameter =
                    if is_among(&tied, copy.1) { " Remove its own parameter then." } else { "" };
                parameter.notes.push(format!(
                    "{} has the same value. {}{own_parameter}",
                    describe(copy),
                    to_tie(copy, 1.0)
                ));
            }
        }
    }
    orders
}

/// The other limits on the same motion, each with its sign: the smoother's, and those of the same controller.
pub(super) fn caps<'a>(
    own: &Place,
    all: impl Iterator<Item = Located<'a>> + Clone,
) -> Vec<(Located<'a>, f64)> {
    let (outer, name) = split(&own.at);
    let is_smoother = |outer: &str| outer.contains("smoother");
    let is_listed = |(smoother, controllers): &&(&[&str], &[&str])| {
        controllers.contains(&name) || (smoother[0] == name && is_smoother(outer))
    };
    let Some((smoother, controllers)) = SMOOTHED.iter().find(is_listed) else { return Vec::new() };
    let cap = |other: Located<'a>| {
        let (other_outer, other_name) = split(&other.1.at);
        let is_controller = controllers.contains(&other_name) && (other_outer == outer || is_smoother(outer));
        let sign = match smoother.iter().find(|limit| limit.trim_start_matches('-') == other_name) {
            Some(limit) if is_smoother(other_outer) => {
                if limit.starts_with('-') {
                    -1.0
                } else {
                    1.0
                }
            }
            _ => is_controller.then_some(1.0)?,
        };
        (!std::ptr::eq(other.1, own) && other.1.value.type_name() == own.value.type_name())
            .then_some((other, sign))
    };
    all.filter_map(cap).collect()
}

/// If `own` is in one of [`ASCENDING`], the chain's other values, each with whether it is above `own`.
fn list_chain_members((document, own): Located) -> Option<Vec<(Located, bool)>> {
    let find_rank = |chain: &[&str], place: &Place| {
        let name = place.at.strip_prefix(split(&own.at).0)?;
        chain.iter().position(|member| *member == name)
    };
    let (chain, own_rank) = ASCENDING.iter().find_map(|chain| Some((chain, find_rank(chain, own)?)))?;
    let members = document.places().iter().filter_map(|place| {
        let rank = find_rank(chain, place).filter(|&rank| rank != own_rank)?;
        Some(((document, place), rank > own_rank))
    });
    Some(members.collect())
}

/// The place beside this one whose name has `min` for its `max` or the reverse, and whether it is the upper end.
pub(super) fn other_end((document, own): Located) -> Option<(Located, bool)> {
    let (outer, name) = split(&own.at);
    // A costmap's inflation must cover the robot.
    if name == "robot_radius" {
        let is_inflation =
            |other: &&Place| other.at.starts_with(outer) && split(&other.at).1 == "inflation_radius";
        return Some(((document, document.places().iter().find(is_inflation)?), true));
    }
    let swaps = ENDS.iter().flat_map(|&[lower, upper]| [(lower, upper, true), (upper, lower, false)]);
    swaps.filter(|(old, ..)| name.contains(old)).find_map(|(old, new, is_upper)| {
        let at = format!("{outer}{}", name.replacen(old, new, 1));
        let end =
            document.places().iter().find(|place| place.at == at && place.value.type_name() != "switch")?;
        Some(((document, end), is_upper))
    })
}

/// Moves the high end of a range if `is_upper`, or else its low end, to a `limit` inside it. Returns whether it did.
fn stop_at(parameter: &mut Drafted, limit: f64, is_upper: bool) -> bool {
    let number = |value: &Value| value.number().unwrap_or_default();
    let Some((low, high)) =
        parameter.range.as_mut().filter(|(low, high)| number(low) < limit && limit < number(high))
    else {
        return false;
    };
    let (end, opposite, whole) =
        if is_upper { (high, low, limit.floor()) } else { (low, high, limit.ceil()) };
    match end {
        Value::Integer(_) if whole == number(opposite) => return false,
        Value::Integer(_) => *end = Value::Integer(whole as i64),
        _ => *end = Value::Real(limit),
    }
    true
}

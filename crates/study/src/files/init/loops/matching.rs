//! Which controller in the files drives which signals in the recording.

use super::super::Located;
use super::controllers::Controller;
use super::signals::SignalSet;
use super::tokens::{Tokens, select_maxima};
use super::{Gain, Loop};

/// An outer loop's command correlates at least this much with its error.
const MIN_CASCADE_CORRELATION: f64 = 0.5;
/// Words of a signal's name that make no name for its loop.
const GENERIC_WORDS: &str =
    "nt real outputs smart dashboard controller state states dof feedback actual measure* input data value";

/// SimpleFOC's monitor has no header, but the sketch selects the outermost controller.
fn find_mode_tokens((document, _): Located) -> Tokens {
    let statements = document.text().lines().filter_map(|line| line.split("//").next());
    let mode = statements.filter_map(|line| line.split_once("MotionControlType::")).next_back();
    mode.map(|(_, mode)| Tokens::parse(mode)).unwrap_or_default()
}

/// The pairs in which each is the other's only best match by name.
fn match_names<'c, 's>(
    controllers: &'c [Controller<'c>],
    sets: &'s [SignalSet<'s>],
) -> Vec<(usize, &'s SignalSet<'s>)> {
    let similarities: Vec<Vec<usize>> = controllers
        .iter()
        .map(|controller| {
            let mode = find_mode_tokens(controller.gains["p"]);
            let compare = |set: &SignalSet| {
                2 * controller.tokens.count_shared(&set.get_tokens())
                    + controller.tokens.count_shared(&mode).min(1)
            };
            sets.iter().map(compare).collect()
        })
        .collect();
    let (mut free_controllers, mut free_sets): (Vec<_>, Vec<_>) =
        ((0..controllers.len()).collect(), (0..sets.len()).collect());
    let mut matches = Vec::new();
    let find_match = |free_controllers: &[usize], free_sets: &[usize]| {
        free_controllers.iter().find_map(|&controller| {
            let [&set] = select_maxima(free_sets, |&&set| similarities[controller][set])[..] else {
                return None;
            };
            let rivals = select_maxima(free_controllers, |&&rival| similarities[rival][set]);
            // What is left over matches only if nothing else is.
            let is_supported = similarities[controller][set] > 0 || controllers.len() == sets.len();
            (rivals == [&controller] && is_supported).then_some((controller, set))
        })
    };
    while let Some((controller, set)) = find_match(&free_controllers, &free_sets) {
        free_controllers.retain(|&index| index != controller);
        free_sets.retain(|&index| index != set);
        matches.push((controller, &sets[set]));
    }
    matches.sort_by_key(|&(controller, _)| controller);
    matches
}

/// The setpoint of another loop that `outer` commands. It moves with the error of `outer`, and not only in steps.
fn find_inner_setpoint<'s>(outer: &SignalSet, sets: &[&'s SignalSet]) -> Option<&'s str> {
    let inner_sets = sets.iter().filter(|inner| {
        inner.feedback.name != outer.feedback.name
            && inner.setpoint.change_count > outer.setpoint.change_count
            && !outer.get_tokens().contains_any("speed")
            && inner.get_tokens().contains_any("speed current")
    });
    let scored =
        inner_sets.map(|inner| (outer.correlate_with_error(inner.setpoint)[0], inner.setpoint.name.as_str()));
    scored
        .filter(|&(correlation, _)| correlation > MIN_CASCADE_CORRELATION)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

fn create_loop_name(feedback: &str) -> String {
    let is_specific = |part: &&str| !Tokens::parse(part).remove_all(GENERIC_WORDS).0.is_empty();
    let parts: Vec<_> =
        feedback.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(is_specific).collect();
    match parts.join("_").to_lowercase() {
        name if name.starts_with(|first: char| first.is_ascii_alphabetic()) => name,
        name if name.is_empty() => "main".into(),
        name => format!("loop_{name}"),
    }
}

/// The loops that can be told apart. `duration` is the recording's length in seconds, if that is known.
pub(super) fn build_loops<'a>(
    controllers: &[Controller<'a>],
    sets: &[SignalSet],
    duration: Option<f64>,
) -> Vec<Loop<'a>> {
    let matches = match_names(controllers, sets);
    let all_sets: Vec<&SignalSet> = sets.iter().collect();
    let mut loops: Vec<Loop> = Vec::new();
    for (index, set) in matches {
        let (setpoint, feedback) = (set.setpoint, set.feedback);
        let is_free = |name: &&str| loops.iter().all(|other| other.command.as_deref() != Some(name));
        let inner_setpoint = find_inner_setpoint(set, &all_sets).filter(is_free);
        let command = inner_setpoint.or(set.command.map(|command| command.name.as_str()));
        // A heater's target of 0 switches it off.
        let is_switched_off = feedback.tokens.contains_any("temperature")
            && matches!(setpoint.get_range(), [0.0, high] if high > 0.0 && feedback.get_range()[0] > 0.0);
        let mut name = create_loop_name(&feedback.name);
        if loops.iter().any(|other| other.name == name) {
            name += &format!("_{}", loops.len() + 1);
        }
        loops.push(Loop {
            name,
            setpoint: if setpoint.sample_count == 0 {
                setpoint.values[0].into()
            } else {
                setpoint.name.as_str().into()
            },
            feedback: feedback.name.clone(),
            command: command.map(String::from),
            gains: controllers[index]
                .gains
                .iter()
                .map(|(&role, &value)| (role, Gain::InFile(value)))
                .collect(),
            when: is_switched_off.then(|| format!("{} > 0", setpoint.name)),
            wrap: feedback.find_wrap_period(),
            response_time: duration
                .map(|duration| duration * set.estimate_response_share())
                .filter(|time| *time > 0.0),
        });
    }
    loops
}

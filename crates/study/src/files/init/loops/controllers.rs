//! The PID controllers in a user's files, found by the names of their gains.

use std::collections::BTreeMap;

use retrim_files::Format;

use super::super::Located;
use super::super::classify::{has_word, split_last_names, split_words};
use super::super::names::readable;
use super::tokens::{Tokens, select_maxima};
use crate::files::list_of;

/// The keys of `gains` that a single word names. `kV` and its like are joined first.
const ROLE_WORDS: [(&str, &str); 10] = [
    ("p", "p kp kps pgain proportional kc"),
    ("i", "i ki kis igain integral"),
    ("d", "d kd kds dgain derivative"),
    ("ti", "ti"),
    ("td", "td"),
    ("feedforward", "f ff kf kff feedforward"),
    ("gravity", "kg"),
    ("velocity", "kv"),
    ("acceleration", "ka"),
    ("friction", "ks"),
];
pub(super) const FEEDFORWARD_ROLES: [&str; 5] =
    ["feedforward", "gravity", "velocity", "acceleration", "friction"];
/// With one of these, a name such as `i_clamp` or `mass_kg` is no gain.
const NOT_GAINS: &str = "clamp zone max* min* lim* windup range band relax tol* thresh* term sum err* last prev* \
    pin port id mass weight ramp enable* use filt* cutoff";
/// These do not tell one controller from another.
const FILLERS: &str = "k m set with gain gains pid default value ros parameters";
/// The number of bytes before an argument in which its call is sought.
const MAX_CALL_BYTES: usize = 400;

/// The values that make up one control law.
#[derive(Clone, Debug)]
pub(super) struct Controller<'a> {
    /// What its gains' addresses have in common.
    pub tokens: Tokens,
    /// The values, by their key in `gains`. There is always a `p`.
    pub gains: BTreeMap<&'static str, Located<'a>>,
}

impl Controller<'_> {
    pub fn get_address(&self) -> &str {
        self.gains.get("p").map_or("", |(_, place)| &place.at)
    }
}

/// The role that the `words` of a name give, and the words that remain.
fn parse_role(mut words: Vec<String>) -> Option<(&'static str, Vec<String>)> {
    if let Some(index) = words.windows(2).position(|pair| pair[0] == "k" && pair[1].len() == 1) {
        let letter = words.remove(index + 1);
        words[index] += &letter;
    }
    let has = |vocabulary| has_word(&words, vocabulary);
    let is_derivative = has("d kd derivative dterm");
    let (role, role_words) = match () {
        () if is_derivative && has("cutoff hz") => {
            ("d_cutoff", "d kd derivative dterm cutoff hz filt* freq*")
        }
        () if is_derivative && has("tau tf time") && has("tau tf filt*") => {
            ("d_filter", "d kd derivative dterm tau tf time const* filt*")
        }
        () if has("setpoint") && has("weight*") => ("setpoint_weight", "setpoint weight*"),
        () if words == ["limit"] || (has("u out output") && has("max limit") && !has("min ramp rate")) => {
            ("limit", "u out output max limit clamp")
        }
        () if has(NOT_GAINS) => return None,
        () if has("time") && has("integral reset") => ("ti", "time integral reset"),
        () if has("time") && is_derivative => ("td", "time d derivative"),
        () if has("ff feedforward") && has("vel velocity") && has("scale") => {
            ("velocity", "ff feedforward vel* scale")
        }
        () => {
            // In `current_d_kp`, the last such word is the role.
            let (index, role) = (0..words.len()).rev().find_map(|index| {
                let (role, _) =
                    ROLE_WORDS.iter().find(|(_, known)| has_word(&words[index..=index], known))?;
                Some((index, *role))
            })?;
            words.remove(index);
            (role, "")
        }
    };
    words.retain(|word| !has_word(std::slice::from_ref(word), role_words));
    Some((role, words))
}

/// The words before the bracket that encloses a value, such as those of `new PIDController` or `PID oven`.
fn find_callee_words((document, place): Located) -> Vec<String> {
    let text = document.text();
    let before =
        &text[text.floor_char_boundary(place.span.start.saturating_sub(MAX_CALL_BYTES))..place.span.start];
    let mut depth = 0;
    let is_opening = |letter: char| {
        depth += i32::from(")]}".contains(letter)) - i32::from("([{".contains(letter));
        depth < 0
    };
    let head = &before[..before.rfind(is_opening).unwrap_or(0)];
    let statement = head.rsplit(['\n', ';', '=', ')', ',']).next().unwrap_or_default();
    split_words(statement)
}

/// The role of an item of a list or a call, from its index.
fn find_positional_role(value @ (document, place): Located) -> Option<&'static str> {
    let list = list_of(&place.at)?;
    let index: usize = place.at[list.len()..].trim_matches(['[', ']']).parse().ok()?;
    let is_source = matches!(document.format(), Format::Source(_));
    let [own, _] = split_last_names(list);
    let callee = if is_source { find_callee_words(value) } else { Vec::new() };
    let words = [&own[..], &callee].concat();
    let has = |vocabulary| has_word(&words, vocabulary);
    let roles: &[&str] = match () {
        () if has("limit* range constraint* tolerance input ports pins") || list.ends_with(']') => &[],
        () if has_word(&callee, "feedforward") && has("simple") => &["friction", "velocity", "acceleration"],
        () if has_word(&callee, "feedforward") => &["friction", "gravity", "velocity", "acceleration"],
        () if has("pidf") => &["p", "i", "d", "feedforward"],
        // Arduino's `PID(&input, &output, &setpoint, kp, ki, kd, DIRECT)`
        () if has("pid") && is_source && document.find(&format!("{list}[0]")).is_err() && index >= 3 => {
            &["", "", "", "p", "i", "d"]
        }
        () if has("pid tunings") || own == ["gains"] => &["p", "i", "d"],
        () => &[],
    };
    roles.get(index).copied().filter(|role| !role.is_empty())
}

/// The role of a value, and the tokens that identify its controller.
fn parse_gain(value @ (document, place): Located) -> Option<(&'static str, Tokens)> {
    if place.value.type_name() == "switch" || document.get_operand(place).is_some() {
        return None;
    }
    let (at, [own, _]) = (readable(&place.at), split_last_names(&place.at));
    let is_state = matches!(document.format(), Format::Source(_))
        && place.value.number() == 0.0
        && matches!(&own[..], [word] if ["integral", "derivative", "proportional"].contains(&word.as_str()));
    let (role, tokens) = match (find_positional_role(value), parse_role(own.clone())) {
        (Some(role), None | Some(("feedforward", _))) => (role, Tokens::parse(list_of(&at)?)),
        (_, Some((role, remaining))) if !is_state => {
            // The last name is followed at most by an index, or by a generic name such as `value`.
            let mut words = split_words(&at);
            let start = words.windows(own.len()).rposition(|window| window == own)?;
            words.splice(start..start + own.len(), remaining);
            let numbers = Tokens::parse(&at.replace(char::is_alphabetic, " "));
            (role, Tokens::from_words(words).merge(&numbers))
        }
        _ => return None,
    };
    Some((role, tokens.remove_all(FILLERS)))
}

/// The index of a ros2_control joint in its controller's list, by which the controller's state names it.
fn find_joint_index((document, place): Located) -> Option<(usize, &'static str)> {
    let joint = place.at.split_once("gains.")?.1.split('.').next()?;
    let (before, after) = document.text().split_at(place.span.start);
    [("dof_names:", "dof"), ("joints:", "position")].into_iter().find_map(|(key, token)| {
        let start = before.rfind(key).or_else(|| Some(before.len() + after.find(key)?))? + key.len();
        let lines = document.text()[start..].lines().filter_map(|line| line.split('#').next());
        let items = lines.take_while(|line| !line.contains(':')).flat_map(|line| line.split(','));
        let names = items.map(|item| item.trim_matches([' ', '\t', '-', '[', ']', '"', '\'']));
        Some((names.filter(|name| !name.is_empty()).position(|name| name == joint)?, token))
    })
}

/// Every controller among `values`. Of two values with one role, the later one overrides the earlier.
pub(super) fn find_controllers<'a>(values: &[Located<'a>]) -> Vec<Controller<'a>> {
    let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
    for &value in values {
        if let Some((role, tokens)) = parse_gain(value) {
            groups.entry((value.0.name(), tokens)).or_default().insert(role, value);
        }
    }
    let (mut controllers, others): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .map(|((_, tokens), gains)| Controller { tokens, gains })
        .partition(|group| group.gains.contains_key("p"));
    // Feedforward terms often have an object or a prefix of their own.
    for group in others {
        let nearest =
            select_maxima(&mut controllers, |controller| controller.tokens.count_shared(&group.tokens));
        if let Ok([controller]) = <[_; 1]>::try_from(nearest) {
            for (role, value) in group.gains.into_iter().filter(|(role, _)| FEEDFORWARD_ROLES.contains(role))
            {
                controller.gains.entry(role).or_insert(value);
            }
        }
    }
    for controller in &mut controllers {
        // A study takes one form of each number.
        for [kept, alternative] in [["i", "ti"], ["d", "td"], ["d_filter", "d_cutoff"]] {
            if controller.gains.contains_key(kept) {
                controller.gains.remove(alternative);
            }
        }
        if let Some((index, token)) = find_joint_index(controller.gains["p"]) {
            // The number in a joint's name is not its index.
            let prefix = controller.get_address().split("gains.").next().unwrap_or_default();
            controller.tokens = Tokens::parse(&format!("{prefix} {token} {index}"));
        }
    }
    controllers.sort_by_key(|controller| controller.gains["p"].1.span.start);
    controllers
}

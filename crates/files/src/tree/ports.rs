//! Which attributes hold tunable values, and the values in a port's text.

use std::ops::Range;

use retrim_tree::xml::Tag;

use crate::Value;

pub(super) const PRECONDITIONS: [&str; 4] = ["_while", "_skipIf", "_successIf", "_failureIf"];
const POSTCONDITIONS: [&str; 4] = ["_onSuccess", "_onFailure", "_post", "_onHalted"];

pub(super) enum Role {
    Port,
    Script,
    /// Structure or a sentinel, with the reason.
    Withheld(&'static str),
    /// A number that BehaviorTree.CPP 3 takes for the name of a blackboard key.
    Remapping,
    Other,
}

fn is_script(kind: &str, attribute: &str) -> bool {
    (attribute.starts_with('_')
        && (PRECONDITIONS.contains(&attribute) || POSTCONDITIONS.contains(&attribute)))
        || matches!((kind, attribute), ("Script" | "ScriptCondition", "code") | ("Precondition", "if"))
}

pub(super) fn role(element: Tag, kind: &str, name: &str, value: &str, version_4: bool) -> Role {
    let not_positive = || Value::decimal(value.trim()).is_some_and(|count| count.number() <= 0.0);
    let is_switch = kind.strip_prefix("Switch").is_some_and(|cases| cases.parse::<u8>().is_ok());
    match (kind, name) {
        _ if is_script(kind, name) => Role::Script,
        _ if name.starts_with('_') || name == "name" || name == "ID" => Role::Other,
        _ if is_switch => Role::Withheld("the cases of a Switch are the tree's structure"),
        ("Parallel" | "ParallelAll", _) => {
            Role::Withheld("the counts of a Parallel are the tree's structure")
        }
        ("RunOnce" | "TryCatch" | "Precondition", _) | ("RoundRobin", "wrap_around") => {
            Role::Withheld("it is the tree's structure")
        }
        ("SetBlackboard", "output_key") | ("UnsetBlackboard", _) => Role::Other,
        // BehaviorTree.CPP 3 also registers the misspelled name.
        ("Repeat", "num_cycles") | ("RetryUntilSuccessful" | "RetryUntilSuccesful", "num_attempts")
            if not_positive() =>
        {
            Role::Withheld("-1 means for ever and 0 never; neither is a point on a scale")
        }
        ("TruncatePathLocal", "distance_forward") if value.trim().starts_with('-') => {
            Role::Withheld("-1 means the whole path")
        }
        ("Timeout", "msec") if not_positive() => Role::Withheld("0 turns the timeout off"),
        _ if element.name == "SubTree" && !version_4 && element.attribute("_autoremap").is_none() => {
            if literals(value, None).next().is_none() {
                Role::Other
            } else {
                Role::Remapping
            }
        }
        _ => Role::Port,
    }
}

/// What a `TreeNodesModel` says that a port, or each item of it, is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Real,
    Integer,
    Switch,
}

impl Type {
    pub fn declared(cpp: &str) -> Option<Self> {
        cpp.split(|letter: char| !letter.is_ascii_alphanumeric()).find_map(|word| {
            match word.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
                "double" | "float" => Some(Self::Real),
                "int" | "uint" | "unsigned" | "long" | "short" => Some(Self::Integer),
                "bool" => Some(Self::Switch),
                _ => None,
            }
        })
    }
}

/// A value in a port.
pub(super) struct Literal {
    /// Its index, if the port holds a vector.
    pub item: Option<usize>,
    pub value: Value,
    /// Its bytes in the port's text.
    pub span: Range<usize>,
}

/// The values in a port: one alone, or the items of `1;2;3` or `json:[1,2,3]`.
pub(super) fn literals(text: &str, declared: Option<Type>) -> impl Iterator<Item = Literal> {
    let json = text.strip_prefix("json:[").and_then(|rest| rest.strip_suffix(']'));
    let json = json.filter(|items| !items.contains(['[', '{', '"']));
    let (items, separator, mut start) = json.map_or((text, b';', 0), |items| (items, b',', "json:[".len()));
    let is_vector = json.is_some() || items.bytes().any(|byte| byte == separator);
    // A vector has one type, so the zero in `0.5;0;1.5` is real.
    let all = move || items.split(move |letter| letter == char::from(separator));
    let is_real = |item: &str| matches!(literal(item.trim(), declared), Some(Value::Real(_)));
    let has_reals = is_vector && all().any(is_real);
    all().enumerate().filter_map(move |(index, item)| {
        let (word, first) = (item.trim(), start + item.len() - item.trim_start().len());
        start += item.len() + 1;
        let value = literal(word, declared)?;
        let value = value.in_type_of(Value::Real(0.0)).filter(|_| has_reals).unwrap_or(value);
        Some(Literal { item: is_vector.then_some(index), value, span: first..first + word.len() })
    })
}

fn literal(word: &str, declared: Option<Type>) -> Option<Value> {
    match (declared, Value::literal(word)?) {
        (_, switch @ Value::Switch(_)) => Some(switch),
        (Some(Type::Switch), _) => Value::switch(word),
        (Some(Type::Real), value) => Some(Value::Real(value.number())),
        // An integer port reads as far as the digits go: `2.9` is 2.
        (Some(Type::Integer), _) => Value::decimal(word.split(['.', 'e', 'E']).next()?),
        (None, value) => Some(value),
    }
}

//! The built-in nodes: their children, their ports, and the names from version 3 that are refused.

use std::ops::RangeInclusive;

use crate::program::{ExprId, Item, Kind};

/// How the attribute of a port is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// A literal of this type, or `{key}`.
    Of(Item),
    /// A whole number that is not negative, or `{key}`.
    Milliseconds,
    /// The name of a status, or `{key}`.
    Status,
    /// A bare key.
    Key,
    /// A key, with or without braces.
    Watched,
    /// A script. It gets no row among the node's ports.
    Code,
}

/// What happens when a port's attribute is left out.
#[derive(Clone, Copy)]
pub(super) enum Missing {
    Refuse,
    Unset,
    Use(&'static str),
}

/// A port's name, form and default.
pub(super) type PortRule = (&'static str, Form, Missing);

/// A built-in node's ID, kind, number of children and ports. The compiler fills in what the kind carries.
pub(super) type Builtin = (&'static str, Kind, RangeInclusive<usize>, &'static [PortRule]);

use Missing::{Refuse, Unset, Use};

const MANY: usize = usize::MAX;
const LATER: ExprId = ExprId(0);
const INTEGER: Form = Form::Of(Item::Integer);
const BOOLEAN: Form = Form::Of(Item::Boolean);
const TEXT: Form = Form::Of(Item::Text);
const CODE: &[PortRule] = &[("code", Form::Code, Refuse)];
const MSEC: &[PortRule] = &[("msec", Form::Milliseconds, Refuse)];
const ENTRY: &[PortRule] = &[("entry", Form::Watched, Refuse)];
const LOOP: &[PortRule] =
    &[("queue", TEXT, Refuse), ("if_empty", Form::Status, Use("SUCCESS")), ("value", TEXT, Unset)];
const SWITCH: &[PortRule] = &[
    ("variable", TEXT, Unset),
    ("case_1", TEXT, Unset),
    ("case_2", TEXT, Unset),
    ("case_3", TEXT, Unset),
    ("case_4", TEXT, Unset),
    ("case_5", TEXT, Unset),
    ("case_6", TEXT, Unset),
];

const fn switch(id: &'static str, cases: usize) -> Builtin {
    (id, Kind::Switch, cases + 1..=cases + 1, SWITCH.split_at(cases + 1).0)
}

pub(super) const BUILTINS: &[Builtin] = &[
    ("Sequence", Kind::Sequence, 1..=MANY, &[]),
    ("Fallback", Kind::Fallback, 1..=MANY, &[]),
    ("AsyncSequence", Kind::AsyncSequence, 1..=MANY, &[]),
    ("AsyncFallback", Kind::AsyncFallback, 1..=MANY, &[]),
    ("SequenceWithMemory", Kind::SequenceWithMemory, 1..=MANY, &[]),
    ("ReactiveSequence", Kind::ReactiveSequence, 1..=MANY, &[]),
    ("ReactiveFallback", Kind::ReactiveFallback, 1..=MANY, &[]),
    (
        "Parallel",
        Kind::Parallel,
        1..=MANY,
        &[("success_count", INTEGER, Use("-1")), ("failure_count", INTEGER, Use("1"))],
    ),
    ("ParallelAll", Kind::ParallelAll, 1..=MANY, &[("max_failures", INTEGER, Use("1"))]),
    ("IfThenElse", Kind::IfThenElse, 2..=3, &[]),
    ("WhileDoElse", Kind::WhileDoElse, 2..=3, &[]),
    switch("Switch2", 2),
    switch("Switch3", 3),
    switch("Switch4", 4),
    switch("Switch5", 5),
    switch("Switch6", 6),
    ("TryCatch", Kind::TryCatch, 2..=MANY, &[("catch_on_halt", BOOLEAN, Use("false"))]),
    ("RecoveryNode", Kind::RecoveryNode, 2..=2, &[("number_of_retries", INTEGER, Use("1"))]),
    ("PipelineSequence", Kind::PipelineSequence, 1..=MANY, &[]),
    ("RoundRobin", Kind::RoundRobin, 1..=MANY, &[("wrap_around", BOOLEAN, Use("false"))]),
    ("RateController", Kind::RateController, 1..=1, &[("hz", Form::Of(Item::Real), Use("10.0"))]),
    ("Inverter", Kind::Inverter, 1..=1, &[]),
    ("ForceSuccess", Kind::ForceSuccess, 1..=1, &[]),
    ("ForceFailure", Kind::ForceFailure, 1..=1, &[]),
    ("Repeat", Kind::Repeat, 1..=1, &[("num_cycles", INTEGER, Refuse)]),
    ("RetryUntilSuccessful", Kind::RetryUntilSuccessful, 1..=1, &[("num_attempts", INTEGER, Refuse)]),
    ("KeepRunningUntilFailure", Kind::KeepRunningUntilFailure, 1..=1, &[]),
    ("Timeout", Kind::Timeout, 1..=1, MSEC),
    ("Delay", Kind::Delay, 1..=1, &[("delay_msec", Form::Milliseconds, Refuse)]),
    ("RunOnce", Kind::RunOnce, 1..=1, &[("then_skip", BOOLEAN, Use("true"))]),
    (
        "Precondition",
        Kind::Precondition(LATER),
        1..=1,
        &[("if", Form::Code, Refuse), ("else", Form::Status, Use("FAILURE"))],
    ),
    ("LoopInt", Kind::Loop(Item::Integer, None), 1..=1, LOOP),
    ("LoopBool", Kind::Loop(Item::Boolean, None), 1..=1, LOOP),
    ("LoopDouble", Kind::Loop(Item::Real, None), 1..=1, LOOP),
    ("LoopString", Kind::Loop(Item::Text, None), 1..=1, LOOP),
    ("SkipUnlessUpdated", Kind::SkipUnlessUpdated, 1..=1, ENTRY),
    ("WaitValueUpdate", Kind::WaitValueUpdate, 1..=1, ENTRY),
    ("AlwaysSuccess", Kind::AlwaysSuccess, 0..=0, &[]),
    ("AlwaysFailure", Kind::AlwaysFailure, 0..=0, &[]),
    ("Script", Kind::Script(LATER), 0..=0, CODE),
    ("ScriptCondition", Kind::ScriptCondition(LATER), 0..=0, CODE),
    (
        "SetBlackboard",
        Kind::SetBlackboard,
        0..=0,
        &[("value", TEXT, Refuse), ("output_key", Form::Key, Refuse)],
    ),
    ("UnsetBlackboard", Kind::UnsetBlackboard(true), 0..=0, &[("key", Form::Key, Refuse)]),
    ("Sleep", Kind::Sleep, 0..=0, MSEC),
    ("WasEntryUpdated", Kind::WasEntryUpdated, 0..=0, ENTRY),
];

/// The refusal of a node or an attribute that only version 3 has.
pub(super) fn version_3_refusal(name: &str) -> Option<String> {
    let replacement = match name {
        "SequenceStar" => "SequenceWithMemory, which keeps its place when halted",
        "FallbackStar" => "Fallback",
        "RetryUntilSuccesful" => "RetryUntilSuccessful",
        "SubTreePlus" => "SubTree",
        "BlackboardCheckInt" | "BlackboardCheckDouble" | "BlackboardCheckString" | "BlackboardCheckBool" => {
            "Precondition"
        }
        "ManualSelector" => "a Switch",
        "success_threshold" => "success_count",
        "failure_threshold" => "failure_count",
        "__shared_blackboard" | "__autoremap" => "_autoremap",
        _ => return None,
    };
    Some(format!("`{name}` belongs to BehaviorTree.CPP 3; in version 4, use {replacement}"))
}

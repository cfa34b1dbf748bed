//! Which leaves each built-in node ticks and halts, and in what order.

use std::time::Duration;

use retrim_tree::{Cause, Entry, Host, Leaf, NodeId, Status, Value};

use crate::support::{Run, assert_says, check, load};

const SKIPPED: &str = "<p _skipIf='true'/>";

#[test]
fn sequences_and_fallbacks_resume_at_the_running_child() {
    check("<Sequence><a/><b do='RFS'/><c/></Sequence>", "ab:R b:F abc:S");
    check("<Fallback><a do='F'/><b do='RSF'/><c/></Fallback>", "ab:R b:S abc:S");
    check("<Sequence><a/><b do='R'/></Sequence>", "ab:R !B ab:R");
    check(&format!("<Sequence>{SKIPPED}{SKIPPED}</Sequence>"), ":-");
    check(&format!("<Fallback>{SKIPPED}<a do='F'/></Fallback>"), "a:F");
}

#[test]
fn a_sequence_with_memory_keeps_its_place_after_a_failure_and_a_halt() {
    check("<SequenceWithMemory><a/><b do='FRS'/></SequenceWithMemory>", "ab:F b:R !B b:S ab:S");
}

#[test]
fn nodes_that_give_way_let_a_reactive_parent_look_again() {
    let under_guard = |node: &str| format!("<ReactiveSequence><p/>{node}</ReactiveSequence>");
    check(&under_guard("<Sequence><a/><b/></Sequence>"), "pab:S");
    check(&under_guard("<AsyncSequence><a/><b/></AsyncSequence>"), "papb:S");
    check(&under_guard("<AsyncFallback><a do='F'/><b/></AsyncFallback>"), "papb:S");
    check(&under_guard("<Repeat num_cycles='3'><a/></Repeat>"), "papapa:S");

    let tree = load("<AsyncSequence><a/><b/></AsyncSequence>").unwrap();
    let mut succeed = |_: &mut Leaf| Status::Success;
    let once = tree.instance().tick_exactly_once(&tree.program(), &mut succeed, Duration::ZERO);
    assert_eq!(once, Ok(Status::Running));
}

#[test]
fn reactive_nodes_tick_the_new_child_before_they_halt_the_old() {
    check("<ReactiveSequence><a do='SR'/><b do='R'/></ReactiveSequence>", "ab:R aB:R");
    check("<ReactiveFallback><p do='FFS'/><b do='R'/></ReactiveFallback>", "pb:R pb:R pB:S");
}

#[test]
fn parallel_checks_its_thresholds_after_each_child() {
    check("<Parallel success_count='1'><a do='R'/><b/><c/></Parallel>", "abA:S");
    check("<Parallel><a/><b do='RS'/></Parallel>", "ab:R b:S");
    check("<Parallel failure_count='2' success_count='1'><a do='F'/><b do='RF'/></Parallel>", "ab:R b:F");
    check(&format!("<Parallel>{SKIPPED}{SKIPPED}</Parallel>"), ":S");
    assert_says(Run::new("<Parallel success_count='2'><a/></Parallel>").tick().unwrap_err(), "larger than");
}

#[test]
fn parallel_all_waits_for_every_child() {
    check("<ParallelAll><a do='F'/><b do='RS'/></ParallelAll>", "ab:R b:F");
    check("<ParallelAll max_failures='2'><a do='F'/><b/></ParallelAll>", "ab:S");
    check("<ParallelAll max_failures='0'><a/></ParallelAll>", "a:F");
}

#[test]
fn only_while_do_else_checks_its_condition_again() {
    check("<IfThenElse><p do='SF'/><a do='RS'/><b/></IfThenElse>", "pa:R a:S pb:S");
    check("<WhileDoElse><p do='SF'/><a do='R'/><b/></WhileDoElse>", "pa:R pAb:S");
    check("<IfThenElse><p do='F'/><a/></IfThenElse>", "p:F");
    assert_says(Run::new(&format!("<IfThenElse>{SKIPPED}<a/></IfThenElse>")).tick().unwrap_err(), "skipped");
}

#[test]
fn a_switch_matches_text_or_number_and_halts_the_case_it_leaves() {
    let mut run = Run::new("<Switch2 variable='{v}' case_1='go' case_2='2'><a do='R'/><b/><c/></Switch2>");
    run.expect("c:S").set("v", "go").expect("a:R").set("v", 2.0).expect("Ab:S").set("v", 3).expect("c:S");
}

#[test]
fn try_catch_fails_after_its_handler() {
    check("<TryCatch><a/><b do='SF'/><c do='RS'/></TryCatch>", "ab:S abc:R c:F");
    check("<TryCatch><a do='R'/><c/></TryCatch>", "a:R !A");
    check("<TryCatch catch_on_halt='true'><a do='R'/><c do='R'/></TryCatch>", "a:R !AcC");
    check("<TryCatch catch_on_halt='true'><a do='F'/><c do='R'/></TryCatch>", "ac:R !C");
}

#[test]
fn simple_decorators_change_only_finished_results() {
    check("<Inverter><a do='RSF'/></Inverter>", "a:R a:F a:S");
    check("<ForceSuccess><a do='RF'/></ForceSuccess>", "a:R a:S");
    check(&format!("<ForceFailure>{SKIPPED}</ForceFailure>"), ":-");
    check("<KeepRunningUntilFailure><a do='SRF'/></KeepRunningUntilFailure>", "a:R a:R a:F");
}

#[test]
fn repeats_and_retries_count_every_attempt() {
    check("<Repeat num_cycles='3'><a do='SRSF'/></Repeat>", "aa:R aa:F");
    check("<Repeat num_cycles='0'><a/></Repeat>", ":S");
    check("<RetryUntilSuccessful num_attempts='2.9'><a do='F'/></RetryUntilSuccessful>", "aa:F");
    check("<RetryUntilSuccessful num_attempts='-1'><a do='FFFS'/></RetryUntilSuccessful>", "aaaa:S");
}

#[test]
fn a_loop_that_never_waits_is_an_error_and_not_a_hang() {
    let mut run = Run::new("<Repeat num_cycles='-1'><AlwaysSuccess/></Repeat>");
    assert_says(run.tick().unwrap_err(), "does not end");
}

#[test]
fn run_once_and_precondition_remember_through_a_halt() {
    check("<RunOnce><a do='RS'/></RunOnce>", "a:R a:S ! :-");
    check("<RunOnce then_skip='false'><a do='F'/></RunOnce>", "a:F :F");
    let mut run = Run::new("<Precondition if='ok' else='SKIPPED'><a do='RRS'/></Precondition>");
    run.set("ok", true).expect("a:R !A").set("ok", false).expect("a:R a:S :-");
}

#[test]
fn a_literal_queue_is_refilled_and_one_on_the_blackboard_is_used_up() {
    check("<LoopInt queue='4;5' value='{v}'><a say='{v}'/></LoopInt>", "a(4):R a(5):R :S a(4):R");
    let mut run =
        Run::new("<LoopString queue='{q}' value='{v}' if_empty='FAILURE'><a say='{v}'/></LoopString>");
    run.set("q", "x;y").expect("a(x):R a(y):R :F :F");
}

#[test]
fn a_loop_that_its_parent_did_not_reset_does_not_refill_its_queue() {
    let unreset = "<IfThenElse><LoopInt queue='1' _failureIf='true'><a/></LoopInt><b/></IfThenElse>";
    check(unreset, ":F b:S");
}

#[test]
fn watchers_see_each_write_once() {
    let mut run = Run::new("<SkipUnlessUpdated entry='{v}'><a do='RS'/></SkipUnlessUpdated>");
    run.expect(":-").set("v", 1).expect("a:R a:S :-").set("v", 1).expect("a:S");
    Run::new("<WaitValueUpdate entry='v'><a/></WaitValueUpdate>").expect(":R").set("v", 1).expect("a:S :R");
    Run::new("<WasEntryUpdated entry='v'/>").expect(":F").set("v", 1).expect(":S :F");
}

#[test]
fn only_while_is_checked_again_during_a_run() {
    let mut run = Run::new("<a do='R' _skipIf='skip' _while='go' _onHalted='halted := 1'/>");
    run.set("skip", false).set("go", true).expect("a:R").set("skip", true).expect("a:R");
    assert_eq!(run.set("go", false).expect("A:-").get("halted"), Value::Integer(1));
}

#[test]
fn post_conditions_follow_a_result_that_a_pre_condition_imposed() {
    let node =
        "<a _successIf='true' _failureIf='true' _onFailure='n := 1' _onSuccess='n := 5' _post='n += 10'/>";
    assert_eq!(Run::new(node).expect(":F").get("n"), Value::Integer(11));
}

#[test]
fn a_gate_is_asked_unless_its_child_is_running() {
    check("<g do='RSF'><a do='RS'/></g>", "g:R ga:R a:S g:F");
    assert_says(Run::new("<p do='R'/>").tick().unwrap_err(), "line 2: in `p`: it returned a status");
}

#[test]
fn a_trace_shows_children_before_parents_and_halts_as_idle() {
    struct Tracer(Vec<(NodeId, Status)>);
    impl Host for Tracer {
        const TRACES: bool = true;
        fn tick(&mut self, leaf: &mut Leaf) -> Result<Status, Cause> {
            Ok(if leaf.id() == "a" { Status::Running } else { Status::Success })
        }
        fn trace(&mut self, node: NodeId, status: Status, _: &[Entry]) {
            self.0.push((node, status));
        }
    }
    let tree =
        load("<Parallel success_count='1'><a/><Inverter><AlwaysFailure/></Inverter></Parallel>").unwrap();
    let mut tracer = Tracer(Vec::new());
    tree.tick(&mut tree.instance(), &mut tracer, Duration::ZERO).unwrap();
    let seen = tracer.0.iter().map(|&(node, status)| format!("{} {status:?}", tree.info(node).label()));
    let expected = ["a Running", "AlwaysFailure Failure", "Inverter Success", "a Idle", "Parallel Success"];
    assert_eq!(Vec::from_iter(seen), expected);
}

//! Nav2's own nodes.

use crate::support::check;

#[test]
fn a_recovery_node_counts_retries_and_not_attempts() {
    check("<RecoveryNode number_of_retries='2'><a do='F'/><b/></RecoveryNode>", "ababa:F ababa:F");
    check("<RecoveryNode><a do='FS'/><b do='RS'/></RecoveryNode>", "ab:R ba:S");
    check("<RecoveryNode><a do='F'/><b do='F'/></RecoveryNode>", "ab:F");
    check("<RecoveryNode number_of_retries='0'><a do='F'/><b/></RecoveryNode>", "a:F");
    check("<RecoveryNode><a do='F'/><b do='R'/></RecoveryNode>", "ab:R !B ab:R");
}

#[test]
fn a_pipeline_passes_over_an_earlier_running_child_without_halting_it() {
    check("<PipelineSequence><g do='RSR'><p/></g><b do='RRS'/></PipelineSequence>", "g:R gpb:R gb:R gb:S");
    check("<PipelineSequence><p do='SF'/><b do='R'/></PipelineSequence>", "pb:R pB:F");
}

#[test]
fn a_round_robin_moves_on_after_every_finished_child() {
    check("<RoundRobin wrap_around='true'><a/><b do='FS'/><c/></RoundRobin>", "a:S bc:S a:S b:S");
    check("<RoundRobin wrap_around='true'><a do='F'/><b do='F'/></RoundRobin>", "ab:F ab:F");
    check("<RoundRobin><a/><b do='RS'/></RoundRobin>", "a:S b:R b:F a:S");
}

#[test]
fn a_rate_controller_rests_its_child_for_a_period_after_each_success() {
    let replanning = "<PipelineSequence><RateController hz='4'><a do='SRS'/></RateController><b do='R'/></PipelineSequence>";
    check(replanning, "ab:R b:R b:R ab:R ab:R b:R b:R ab:R");
    check("<RateController hz='1'><a/></RateController>", "a:S a:S");
}

//! The nodes that read the time. Ticks are 100 ms apart.

use crate::support::{Run, check};

#[test]
fn a_timeout_halts_its_child_and_starts_afresh() {
    check("<Timeout msec='200'><a do='R'/></Timeout>", "a:R a:R A:F a:R a:R A:F");
    check("<Timeout msec='200'><a do='RSR'/></Timeout>", "a:R a:S a:R a:R A:F");
    check("<Timeout msec='200'><a do='R'/></Timeout>", "a:R !A a:R a:R A:F");
}

#[test]
fn a_timeout_of_zero_never_ends() {
    check("<Timeout msec='0'><a do='R'/></Timeout>", "a:R a:R a:R");
}

#[test]
fn a_delay_waits_once_for_each_run_of_its_child() {
    check("<Delay delay_msec='150'><a do='RS'/></Delay>", ":R :R a:R a:S :R :R a:S");
    check("<Delay delay_msec='150'><a/></Delay>", ":R ! :R :R a:S");
    check("<Delay delay_msec='0'><a/></Delay>", "a:S");
}

#[test]
fn sleep_reads_its_port_when_it_starts() {
    check("<Sleep msec='0'/>", ":S");
    Run::new("<Sleep msec='{t}'/>").set("t", 200).expect(":R").set("t", 100).expect(":R :S :R :S");
}

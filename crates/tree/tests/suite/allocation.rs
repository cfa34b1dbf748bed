//! A tree of numbers allocates nothing while it runs.

use std::time::Duration;

use retrim_math::Random;
use retrim_tree::{Leaf, Status};

use crate::support::loader;

#[test]
fn ticking_halting_and_resetting_every_kind_of_node_allocates_nothing() {
    let tree = loader().load_text(include_str!("every_node.xml")).unwrap();
    let (mut instance, mut random, mut calls) = (tree.instance(), Random::new(1), 0);
    let mut robot = |leaf: &mut Leaf| {
        calls += 1;
        leaf.set("speed", random.uniform());
        if leaf.id() == "a" && random.chance(0.5) { Status::Running } else { random.chance(0.7).into() }
    };
    let allocations = allocation_counter::measure(|| {
        for tick in 0..5000 {
            let now = Duration::from_millis(tick * 100);
            tree.tick(&mut instance, &mut robot, now).unwrap();
            match tick % 50 {
                20 => instance.halt(&tree.program(), &mut robot, now).unwrap(),
                49 => instance.reset(&tree.program()),
                _ => {}
            }
        }
    });
    assert_eq!(allocations.count_total, 0);
    assert!(calls > 5000);
    assert!(allocation_counter::measure(|| drop(std::hint::black_box(tree.instance()))).count_total > 0);
}

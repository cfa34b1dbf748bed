//! The engine's ticks and loads a second, from Rust: `cargo bench -p retrim-tree --bench ticks`.
//!
//! `python -m benchmarks.trees` runs trees of the same shape beside BehaviorTree.CPP and py_trees.

use std::hint::black_box;
use std::time::{Duration, Instant};

use retrim_tree::{Leaf, Loader, Status};

/// The least time that `job` takes, over several batches, in nanoseconds.
fn nanoseconds(batch: u32, mut job: impl FnMut()) -> f64 {
    let mut once = || {
        let start = Instant::now();
        (0..batch).for_each(|_| job());
        start.elapsed().as_secs_f64() * 1e9 / f64::from(batch)
    };
    (0..20).map(|_| once()).fold(f64::MAX, f64::min)
}

fn main() {
    let loader = Loader::new().condition("Check").action("Act");
    let mut robot = |leaf: &mut Leaf| Status::from(leaf.number("x") < leaf.number("under"));
    for (leaves, leaf) in [
        ("scripts", "<ScriptCondition code='x &lt; LIMIT'/>"),
        ("arithmetic", "<ScriptCondition code='x * 2 + 1 &lt; LIMIT * 3 &amp;&amp; x != 7'/>"),
        ("assignments", "<ScriptCondition code='x &lt; LIMIT' _post='y := x * 2; y += 1'/>"),
        ("conditions", "<Check x='{x}' under='LIMIT'/>"),
        ("actions", "<Act x='{x}' under='LIMIT'/>"),
    ] {
        for (branches, width) in [(2, 2), (40, 4)] {
            let failing = leaf.replace("LIMIT", "0.0").repeat(width - 1);
            let branch = format!("<Fallback>{failing}{}</Fallback>", leaf.replace("LIMIT", "1.0"));
            let xml = format!(
                "<root><BehaviorTree><Sequence>{}</Sequence></BehaviorTree></root>",
                branch.repeat(branches)
            );
            let tree = loader.load_text(&xml).unwrap();
            let (mut instance, nodes) = (tree.instance(), tree.nodes().count());
            instance.set(tree.key("x").unwrap(), 0.5);
            let tick = nanoseconds(200_000 / nodes as u32, || {
                assert_eq!(
                    black_box(&tree).tick(&mut instance, &mut robot, Duration::ZERO),
                    Ok(Status::Success)
                );
            });
            let load = nanoseconds(10, || drop(black_box(loader.load_text(&xml)))) / 1e3;
            println!("{leaves:<12}{nodes:>4} nodes{tick:>9.1} ns a tick{load:>8.1} µs a load");
        }
    }
}

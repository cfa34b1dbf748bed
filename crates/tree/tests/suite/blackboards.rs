//! Ports, and the blackboards of subtrees.

use std::time::Duration;

use retrim_tree::{Leaf, LoadError, Status, Value};

use crate::support::{Run, assert_says, check, file, load, loader};

fn with_subtree(nodes: &str, subtree: &str, model: &str) -> Result<Run, LoadError> {
    let rest = format!(
        "<BehaviorTree ID='Sub'>{subtree}</BehaviorTree>\
         <TreeNodesModel><SubTree ID='Sub'>{model}</SubTree></TreeNodesModel>"
    );
    loader().load_text(&file(nodes, &rest)).map(Run::of)
}

#[test]
fn a_remapped_key_is_shared_both_ways_and_the_others_are_private() {
    let nodes = "<Sequence><Script code='n := 1; own := 1'/><SubTree ID='Sub' m='{n}' by='2.5'/></Sequence>";
    let mut run = with_subtree(nodes, "<Script code='m += by * 2; own := 7; @seen := m'/>", "").unwrap();
    run.expect(":S");
    assert_eq!(["n", "own", "seen"].map(|key| run.get(key)), [6, 1, 6].map(Value::Integer));
}

#[test]
fn each_use_of_a_subtree_has_its_own_blackboard() {
    let nodes = "<Sequence><SubTree ID='Sub' n='1'/><SubTree ID='Sub' n='10'/></Sequence>";
    with_subtree(nodes, "<p say='{n}' _post='n += 1'/>", "").unwrap().expect("p(1)p(10):S p(2)p(11):S");
}

#[test]
fn autoremap_shares_all_but_keys_that_start_with_an_underscore() {
    let nodes = "<Sequence><Script code='n := 1; _n := 1'/><SubTree ID='Sub' _autoremap='true'/></Sequence>";
    let mut run = with_subtree(nodes, "<Script code='n := 2; _n := 2'/>", "").unwrap();
    assert_eq!((run.expect(":S").get("n"), run.get("_n")), (2.into(), 1.into()));
}

#[test]
fn a_subtrees_model_gives_defaults_and_makes_the_other_ports_mandatory() {
    let (leaf, port) = ("<p say='{n}'/>", "<input_port name='n' default='3'/>");
    with_subtree("<SubTree ID='Sub'/>", leaf, port).unwrap().expect("p(3):S");
    with_subtree("<SubTree ID='Sub' n='4'/>", leaf, port).unwrap().expect("p(4):S");
    let refusal = with_subtree("<SubTree ID='Sub'/>", leaf, "<input_port name='n'/>").err().unwrap();
    assert_says(refusal, "no default for `n`");
}

#[test]
fn entries_are_set_copied_and_unset() {
    let nodes = "<Sequence><SetBlackboard output_key='x' value='go'/><SetBlackboard output_key='say' value='{x}'/>\
        <UnsetBlackboard key='x'/><p say='{=}'/><q say='{x}'/></Sequence>";
    check(nodes, "p(go)q:S");
}

#[test]
fn a_leaf_reads_literals_by_their_spelling_and_writes_only_to_keys() {
    let tree = load("<p count='3' gain='0.50' on='True' place='dock' out='{result}'/>").unwrap();
    let mut instance = tree.instance();
    let mut host = |leaf: &mut Leaf| {
        let ports = ["count", "gain", "on", "place", "out"].map(|port| leaf.get(port).cloned());
        assert_eq!(ports, [Some(3.into()), Some(0.5.into()), Some(true.into()), Some("dock".into()), None]);
        assert_eq!(leaf.text("gain"), Some("0.50"));
        Status::from(leaf.set("out", 9) && !leaf.set("count", 9))
    };
    assert_eq!(tree.tick(&mut instance, &mut host, Duration::ZERO), Ok(Status::Success));
    assert_eq!(*instance.get(tree.key("result").unwrap()), 9.into());
}

//! A drawn tree shows what changed, and stays small.

use retrim_report::{Node, Port};

fn leaf(old: &str, new: &str) -> Node {
    let ports = vec![Port { name: "code".into(), old: old.into(), new: new.into() }];
    Node { kind: "Script".into(), name: "<b>".into(), ports, ..Node::default() }
}

fn branch(children: Vec<Node>) -> Node {
    Node { kind: "Sequence".into(), children, ..Node::default() }
}

fn lines(tree: &Node) -> Vec<String> {
    let svg = tree.svg("a & b");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|element| element.has_tag_name("text"));
    texts.map(|line| line.children().filter_map(|piece| piece.text()).collect()).collect()
}

#[test]
fn only_the_changed_number_is_shown_twice() {
    assert_eq!(
        lines(&leaf("a < 0.2 && b < 3", "a < 0.25 && b < 3")),
        ["Script <b>", "code: a < 0.2 → 0.25 && b < 3"]
    );
}

#[test]
fn a_large_tree_folds_the_branches_that_did_not_change() {
    let tree = branch(vec![branch(vec![leaf("1", "1"); 500]), leaf("1", "2")]);
    assert_eq!(lines(&tree), ["Sequence", "Sequence (+500 unchanged)", "Script <b>", "code: 1 → 2"]);
}

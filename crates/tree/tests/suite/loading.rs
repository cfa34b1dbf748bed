//! Files, includes, and what is refused.

use std::fs;

use retrim_tree::Loader;

use crate::support::{Run, assert_says, file, load, loader};

fn library(includes: &str, id: &str, nodes: &str) -> String {
    format!("<root BTCPP_format='4'>{includes}<BehaviorTree ID='{id}'>{nodes}</BehaviorTree></root>")
}

#[test]
fn what_cannot_run_is_refused_by_name_and_line() {
    for (nodes, words) in [
        ("<Sequense><a/><b/></Sequense>", "unknown control node `Sequense` (did you mean `Sequence`?)"),
        ("<Drive/>", "unknown leaf `Drive`"),
        ("<Action ID='Drive'/>", "unknown leaf `Drive`"),
        ("<SpeedController><a/></SpeedController>", "unknown decorator `SpeedController`"),
        ("<Inverter><a/><b/></Inverter>", "children of `Inverter` must be 1, not 2"),
        ("<Sequence/>", "at least 1"),
        ("<Repeat><a/></Repeat>", "needs the port `num_cycles`"),
        ("<Repeat num_cycle='2'><a/></Repeat>", "did you mean `num_cycles`"),
        ("<Repeat num_cycles=' 2'><a/></Repeat>", "must be a whole number"),
        ("<Sleep msec='-1'/>", "0 or more"),
        ("<LoopInt queue='1;x'><a/></LoopInt>", "items of its type"),
        ("<Script code='{code}'/>", "cannot come from the blackboard"),
        ("<SubTree ID='Main'/>", "contains itself"),
        ("<SubTree ID='Other'/>", "no tree with the ID `Other`"),
    ] {
        let error = load(nodes).unwrap_err();
        assert_eq!(error.place.line, 2, "{error}");
        assert_says(error, words);
    }
}

#[test]
fn version_3_is_refused_where_it_differs_and_runs_where_it_does_not() {
    let unversioned = |nodes: &str| {
        let xml = file(nodes, "<BehaviorTree ID='Sub'><a/></BehaviorTree>");
        loader().load_text(&xml.replace("BTCPP_format='4'", ""))
    };
    for (nodes, words) in [
        ("<SequenceStar><a/></SequenceStar>", "use SequenceWithMemory"),
        ("<Parallel success_threshold='1'><a/></Parallel>", "use success_count"),
        ("<SubTreePlus ID='Sub'/>", "use SubTree"),
        ("<SubTree ID='Sub' __shared_blackboard='true'/>", "use _autoremap"),
        ("<SubTree ID='Sub' goal='target'/>", "names a key in BehaviorTree.CPP 3"),
        ("<BlackboardCheckInt><a/></BlackboardCheckInt>", "use Precondition"),
        ("<RoundRobin><a/></RoundRobin>", "give it a `wrap_around`"),
    ] {
        assert_says(unversioned(nodes).unwrap_err(), words);
    }
    Run::of(unversioned("<Sequence><SubTree ID='Sub'/><Action ID='b'/></Sequence>").unwrap()).expect("ab:S");
    assert_says(loader().load_text("<root BTCPP_format='3'/>").unwrap_err(), "only version 4");
}

#[test]
fn includes_are_relative_to_their_file_and_a_later_tree_replaces_an_earlier() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("parts")).unwrap();
    let main = file(
        "<Sequence><SubTree ID='One'/><SubTree ID='Two'/></Sequence>",
        "<include path='parts/one.xml'/>",
    );
    fs::write(path("main.xml"), main).unwrap();
    fs::write(path("parts/one.xml"), library("<include path='../two.xml'/>", "One", "<a/>")).unwrap();
    let replaced = "<BehaviorTree ID='One'><c/></BehaviorTree>";
    fs::write(path("two.xml"), library(replaced, "Two", "<b/>")).unwrap();
    Run::of(loader().load_file(path("main.xml")).unwrap()).expect("ab:S");
    Run::of(loader().main_tree("Two").load_file(path("main.xml")).unwrap()).expect("b:S");
    assert_says(loader().load_file(path("two.xml")).unwrap_err(), "choose a main tree");

    let with_two =
        |text: String| loader().file_text(path("parts/../two.xml"), text).load_file(path("main.xml"));
    Run::of(with_two(library("", "Two", "<c/>")).unwrap()).expect("ac:S");
    assert_says(with_two(library("", "Two", "\n\n<d/>")).unwrap_err(), "two.xml, line 3");
    assert_says(
        with_two(library("<include path='main.xml'/>", "Two", "<b/>")).unwrap_err(),
        "includes itself",
    );
    assert_says(with_two(library("<include path='gone.xml'/>", "Two", "<b/>")).unwrap_err(), "gone.xml");

    let by_package = file("<SubTree ID='Two'/>", "<include ros_pkg='robot' path='two.xml'/>");
    assert_says(loader().load_text(&by_package).unwrap_err(), "ros_pkg `robot`");
    Run::of(loader().package("robot", folder.path()).load_text(&by_package).unwrap()).expect("b:S");
}

#[test]
fn stand_ins_take_the_place_of_unknown_leaves_decorators_and_subtrees() {
    let nodes = "<Sequence><x/><y><z/></y><SubTree ID='w'/></Sequence>";
    Run::of(Loader::new().stand_ins().load_text(&file(nodes, "")).unwrap()).expect("xyzw:S");
}

/// Trees `T0` to `T{count}`, each of which holds `nodes` with `NEXT` for the following one.
fn chain(count: usize, nodes: &str) -> String {
    let tree = |n: usize| {
        let body = if n == count {
            "<a/>".into()
        } else {
            nodes.replace("NEXT", &format!("<SubTree ID='T{}'/>", n + 1))
        };
        format!("<BehaviorTree ID='T{n}'>{body}</BehaviorTree>")
    };
    file("<SubTree ID='T0'/>", &(0..=count).map(tree).collect::<String>())
}

#[test]
fn trees_past_the_limits_are_refused_and_the_deepest_one_runs() {
    assert_says(loader().load_text(&chain(60, "<Sequence>NEXTNEXT</Sequence>")).unwrap_err(), "exceeds");
    assert_says(loader().load_text(&chain(300, "NEXT")).unwrap_err(), "nested more than 256");
    Run::of(loader().load_text(&chain(254, "NEXT")).unwrap()).expect("a:S");
}

#[test]
fn a_tree_that_needs_an_allocator_is_not_exported() {
    for nodes in ["<Script code=\"s := 'a' .. n\"/>", "<LoopInt queue='{q}'><a/></LoopInt>"] {
        assert_says(load(nodes).unwrap().to_rust().unwrap_err(), "needs an allocator");
    }
    let source = load("<Script name='top speed' code='v := 0.5'/>").unwrap().to_rust().unwrap();
    assert_says(source, "pub const TOP_SPEED: retrim_tree::Slot");
}

//! What the fuzzer and the tests do with any text: nothing in it may panic or hang.

use std::time::Duration;

use retrim_tree::{Cause, Host, Leaf, Loader, Status, script};

/// Its results follow from its number of calls, so two robots agree if they are called in the same order.
struct Robot<const TRACES: bool>(u64);

impl<const TRACES: bool> Host for Robot<TRACES> {
    const TRACES: bool = TRACES;

    fn tick(&mut self, leaf: &mut Leaf) -> Result<Status, Cause> {
        self.0 = (self.0 + u64::from(leaf.node.0) + 1) * 31 % 1009;
        let results = [Status::Success, Status::Failure, Status::Success, Status::Running];
        Ok(results[self.0 as usize % if leaf.id() == "p" { 3 } else { 4 }])
    }
}

/// Loads, exports and runs a tree, and checks that tracing, which takes no shortcuts, changes nothing.
/// True if it loaded.
pub fn tree(xml: &str) -> bool {
    // An include would read whichever file the text happens to name.
    let loader = Loader::new().condition("p").enum_value("E", 1).stand_ins();
    let Ok(tree) = loader.load_text(&xml.replace("include", "")) else { return false };
    let _ = tree.to_rust();
    let program = tree.program();
    let (mut quick, mut traced) = ((tree.instance(), Robot::<false>(0)), (tree.instance(), Robot::<true>(0)));
    for tick in 0..8 {
        let now = Duration::from_millis(tick * 300);
        let results = if tick == 5 {
            let idle = |()| Status::Idle;
            [
                quick.0.halt(&program, &mut quick.1, now).map(idle),
                traced.0.halt(&program, &mut traced.1, now).map(idle),
            ]
        } else {
            [quick.0.tick(&program, &mut quick.1, now), traced.0.tick(&program, &mut traced.1, now)]
        };
        if let Some(fault) = results.into_iter().find_map(Result::err) {
            // Only the traced run visits every node, so it may be the only one to run out of visits.
            assert!(tree.explain(fault).cause == Cause::Endless || results[0] == results[1], "{xml}");
            // A caller should reset now, but one who does not must be safe too.
            let _ = quick.0.tick(&program, &mut quick.1, now);
            break;
        }
        let keys =
            tree.keys().map(|(_, slot)| [quick.0.get(slot), traced.0.get(slot)].map(|v| format!("{v:?}")));
        keys.for_each(|[a, b]| assert_eq!(a, b, "{xml}"));
        assert_eq!((results[0], quick.1.0), (results[1], traced.1.0), "{xml}");
    }
    true
}

/// The same for a script, with an entry of each type in place.
pub fn code(code: &str) -> bool {
    script::tokens(code).iter().for_each(|token| assert_eq!(&code[token.span.clone()], token.text));
    let code = code.replace('&', "&amp;").replace('"', "&quot;");
    tree(&format!(
        "<root><BehaviorTree><Sequence><Script code=\"i := 2; r := 0.5; s := 'a'; b := true\"/>\
         <ScriptCondition code=\"{code}\"/></Sequence></BehaviorTree></root>"
    ))
}

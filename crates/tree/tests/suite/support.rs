//! A robot whose leaves follow a plan, and a transcript of what the tree does with it.

use std::collections::HashMap;
use std::time::Duration;

use retrim_tree::{Cause, Host, Instance, Leaf, LoadError, Loader, NodeId, Status, Tree, Value};

/// The time between two ticks.
const PERIOD: Duration = Duration::from_millis(100);

/// A version 4 file whose main tree holds `nodes`, followed by `rest`.
pub fn file(nodes: &str, rest: &str) -> String {
    format!(
        "<root BTCPP_format='4' main_tree_to_execute='Main'><BehaviorTree ID='Main'>\n\
         {nodes}</BehaviorTree>{rest}</root>"
    )
}

/// Knows the actions `a` to `c`, the conditions `p` and `q`, and the gate `g`.
pub fn loader() -> Loader {
    let loader = ["a", "b", "c"].into_iter().fold(Loader::new(), Loader::action);
    loader.condition("p").condition("q").gate("g")
}

pub fn load(nodes: &str) -> Result<Tree, LoadError> {
    loader().load_text(&file(nodes, ""))
}

/// A leaf returns the letters of its port `do` in turn, and then the last one for ever.
#[derive(Default)]
struct Robot {
    calls: HashMap<NodeId, usize>,
    log: String,
}

impl Host for Robot {
    fn tick(&mut self, leaf: &mut Leaf) -> Result<Status, Cause> {
        self.log += leaf.id();
        if let Some(value) = leaf.get("say") {
            self.log +=
                &value.text().map_or_else(|| format!("({})", value.number().unwrap()), |t| format!("({t})"));
        }
        let calls = self.calls.entry(leaf.node).or_default();
        let plan = leaf.text("do").unwrap_or("S").as_bytes();
        *calls += 1;
        Ok(match plan[plan.len().min(*calls) - 1] {
            b'S' => Status::Success,
            b'F' => Status::Failure,
            _ => Status::Running,
        })
    }

    fn halt(&mut self, leaf: &mut Leaf) -> Result<(), Cause> {
        self.log += &leaf.id().to_uppercase();
        Ok(())
    }
}

pub struct Run {
    pub tree: Tree,
    pub instance: Instance,
    robot: Robot,
    now: Duration,
}

impl Run {
    pub fn new(nodes: &str) -> Self {
        Self::of(load(nodes).unwrap())
    }

    pub fn of(tree: Tree) -> Self {
        Self { instance: tree.instance(), tree, robot: Robot::default(), now: Duration::ZERO }
    }

    /// Ticks once for each word of `expected`, which lists the leaves ticked (in capitals, halted) and then the
    /// result: `ab:R b:S`. A word that starts with `!` halts the tree instead.
    #[track_caller]
    pub fn expect(&mut self, expected: &str) -> &mut Self {
        let words = expected.split(' ').map(|word| {
            if word.starts_with('!') {
                self.instance.halt(&self.tree.program(), &mut self.robot, self.now).unwrap();
                return format!("!{}", std::mem::take(&mut self.robot.log));
            }
            let letter = match self.tick().unwrap() {
                Status::Skipped => "-".into(),
                status => format!("{status:?}")[..1].to_owned(),
            };
            format!("{}:{letter}", std::mem::take(&mut self.robot.log))
        });
        assert_eq!(words.collect::<Vec<_>>().join(" "), expected);
        self
    }

    pub fn tick(&mut self) -> Result<Status, String> {
        let result = self.tree.tick(&mut self.instance, &mut self.robot, self.now);
        self.now += PERIOD;
        result.map_err(|error| error.to_string())
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.instance.set(self.tree.key(key).unwrap(), value);
        self
    }

    pub fn get(&self, key: &str) -> Value {
        self.instance.get(self.tree.key(key).unwrap()).clone()
    }
}

#[track_caller]
pub fn check(nodes: &str, expected: &str) {
    Run::new(nodes).expect(expected);
}

#[track_caller]
pub fn assert_says(message: impl ToString, words: &str) {
    let message = message.to_string();
    assert!(message.contains(words), "`{message}` lacks `{words}`");
}

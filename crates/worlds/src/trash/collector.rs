//! The trash collector's behavior tree, whose conditions are patched while it runs.

use std::sync::LazyLock;
use std::time::Duration;

use retrim_tree::{Instance, Leaf, Loader, Slot, Status, Tree, Value};

use super::grid::{Cell, Grid, Move, SENSORS, STEPS};

/// The tree with its reference conditions, in the format of BehaviorTree.CPP.
pub const TRASH_TREE: &str = include_str!("collector.xml");
/// The number of conditions in the tree.
pub const CONDITIONS: usize = 11;
/// The number of thresholds that a condition can have: one for each kind of cell.
pub const THRESHOLDS: usize = 3;
/// The number of tests that a condition can make.
pub const SETTINGS: usize = THRESHOLDS * SENSORS.len();

/// The tests of the reference tree.
pub static REFERENCE: LazyLock<[Test; CONDITIONS]> = LazyLock::new(|| {
    let number = |slot| LOADED.tree.initial(slot).to_integer().unwrap_or(1) as usize - 1;
    LOADED.ports.map(|[sensor, threshold]| Test::new(number(sensor), number(threshold)))
});

static LOADED: LazyLock<Loaded> = LazyLock::new(|| Loaded::new().expect("the built-in tree is complete"));

struct Loaded {
    tree: Tree,
    action: Slot,
    /// Each condition's two constants.
    ports: [[Slot; 2]; CONDITIONS],
    /// For each node of the tree, its number as a condition.
    conditions: Vec<usize>,
}

impl Loaded {
    fn new() -> Option<Self> {
        let tree = Loader::new().condition("ReadsAtMost").load_text(TRASH_TREE).ok()?;
        let (mut ports, mut conditions) = (Vec::new(), vec![0; tree.nodes().count()]);
        for condition in 0..CONDITIONS {
            let node = tree.find(&format!("c{}", condition + 1))?;
            ports.push([tree.port(node, "sensor")?, tree.port(node, "threshold")?]);
            conditions[node.index()] = condition;
        }
        Some(Self { action: tree.key("move")?, ports: ports.try_into().ok()?, conditions, tree })
    }
}

/// What a condition asks: whether one sensor's reading is at most a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test(usize);

impl Test {
    /// The test of this number, counted around [`SETTINGS`].
    pub fn numbered(number: usize) -> Self {
        Self(number % SETTINGS)
    }

    /// The test of this sensor and threshold, both from 0.
    pub fn new(sensor: usize, threshold: usize) -> Self {
        Self(sensor % SENSORS.len() * THRESHOLDS + threshold % THRESHOLDS)
    }

    /// Its place in [`SENSORS`].
    pub fn sensor(self) -> usize {
        self.0 / THRESHOLDS
    }

    /// 0 passes trash, 1 passes trash or a wall, and 2 passes anything.
    pub fn threshold(self) -> usize {
        self.0 % THRESHOLDS
    }
}

impl std::fmt::Display for Test {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match ["trash", "trash or wall"].get(self.threshold()) {
            Some(cells) => write!(out, "{cells} {}", SENSORS[self.sensor()].0),
            None => write!(out, "always"),
        }
    }
}

/// The result of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    /// What to do.
    pub action: Move,
    /// The condition, from 0, that made a branch hold; none when it wanders.
    pub activated: Option<usize>,
}

/// One instance of the tree.
#[derive(Clone, Debug)]
pub struct Collector(Instance);

impl Collector {
    /// The tree with these tests in its conditions.
    pub fn new(tests: [Test; CONDITIONS]) -> Self {
        let mut collector = Self(LOADED.tree.instance());
        tests.into_iter().enumerate().for_each(|(condition, test)| collector.set(condition, test));
        collector
    }

    /// Patches a condition, counted from 0, if there is such a one.
    pub fn set(&mut self, condition: usize, test: Test) {
        if let Some(&[sensor, threshold]) = LOADED.ports.get(condition) {
            self.0.set(sensor, Value::Integer(1 + test.sensor() as i64));
            self.0.set(threshold, Value::Integer(1 + test.threshold() as i64));
        }
    }

    /// Ticks the tree.
    pub fn decide(&mut self, readings: &[Cell; 8]) -> Decision {
        let loaded = &*LOADED;
        // A branch that holds ends with a condition that held, and wandering follows one that failed.
        let mut activated = None;
        let mut reads = |leaf: &mut Leaf| {
            let condition = loaded.conditions[leaf.node.index()];
            let number =
                |slot| if let Value::Integer(number) = leaf.read(slot) { *number as usize } else { 1 };
            let [sensor, threshold] = loaded.ports[condition];
            let holds = readings[number(sensor) - 1] as usize <= number(threshold);
            activated = holds.then_some(condition);
            Status::from(holds)
        };
        loaded
            .tree
            .tick(&mut self.0, &mut reads, Duration::ZERO)
            .expect("the built-in tree has no step that can fail");
        let action = match self.0.get(loaded.action) {
            Value::Integer(1) => Move::Left,
            Value::Integer(2) => Move::Right,
            _ => Move::Forward,
        };
        Decision { action, activated }
    }

    /// The total reward of the episode of `seed`.
    pub fn score(&mut self, seed: u64) -> f64 {
        let mut grid = Grid::new(seed);
        (0..STEPS).map(|_| grid.step(self.decide(&grid.sense()).action)).sum()
    }
}

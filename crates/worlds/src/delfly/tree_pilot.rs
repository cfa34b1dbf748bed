//! Flies by ticking a behavior tree over the keys `disparity`, `window` and `rudder`.

use std::collections::HashMap;
use std::time::Duration;

use retrim_tree::{
    Cause, Entry, Host, Instance, Leaf, LoadError, Loader, NodeId, Program, Slot, Status, Tree, Value,
};

use super::controller::Pilot;
use super::{Constants, Observation, PARAMETERS, RANGES, TICK_SECONDS};
use crate::{Tunable, WorldError};

const KEYS: [&str; 3] = ["disparity", "window", "rudder"];

#[derive(Debug)]
pub(super) struct FlownTree {
    tree: Tree,
    /// The slots of [`KEYS`].
    keys: [Slot; 3],
    /// For each parameter, its constant in every use of its node.
    parameters: Vec<Vec<Slot>>,
    /// Each name that nodes have, in the file's order, and for each node its place in that list.
    names: Vec<String>,
    name_of: Vec<Option<usize>>,
}

impl FlownTree {
    pub(super) fn load(
        load: impl FnOnce(Loader) -> Result<Tree, LoadError>,
    ) -> Result<(Self, Vec<Tunable>), WorldError> {
        let mut tree = load(KEYS.into_iter().fold(Loader::new(), Loader::key))?;
        let keys = KEYS.map(|key| tree.key(key).expect("declared keys have slots"));
        keys.into_iter().for_each(|key| tree.set_initial(key, 0.0));
        let (tunables, parameters): (Vec<Tunable>, _) = named_numbers(&tree).into_iter().unzip();
        match tunables.iter().find(|tunable| Constants::names().any(|name| name == tunable.name)) {
            Some(taken) => Err(WorldError::NameTaken(taken.name.clone())),
            None => {
                let (names, name_of) = node_names(&tree);
                Ok((Self { tree, keys, parameters, names, name_of }, tunables))
            }
        }
    }

    pub(super) fn pilot(&self) -> TreePilot<'_> {
        TreePilot { flown: self, program: self.tree.program(), instance: self.tree.instance(), tracer: None }
    }
}

fn node_names(tree: &Tree) -> (Vec<String>, Vec<Option<usize>>) {
    let (mut names, mut rows) = (Vec::new(), HashMap::new());
    let mut name_of = vec![None; tree.program().nodes.len()];
    for node in tree.nodes() {
        let Some(name) = &tree.info(node).name else { continue };
        let row = *rows.entry(name).or_insert(names.len());
        if row == names.len() {
            names.push(name.clone());
        }
        name_of[node.index()] = Some(row);
    }
    (names, name_of)
}

/// The named nodes that hold one number. Nodes of one name are one parameter, unless their numbers differ.
fn named_numbers(tree: &Tree) -> Vec<(Tunable, Vec<Slot>)> {
    let mut found: Vec<(Tunable, Vec<Slot>)> = Vec::new();
    let mut rows = HashMap::new();
    for node in tree.nodes() {
        let (Some(name), &[slot]) = (&tree.info(node).name, tree.numbers(node)) else { continue };
        let row = *rows.entry(name).or_insert(found.len());
        if row == found.len() {
            let start = tree.initial(slot).number().unwrap_or_default();
            let range = PARAMETERS.iter().position(|known| known == name).map(|index| RANGES[index]);
            let range = range.filter(|&(low, high)| low <= start && start <= high);
            found.push((Tunable { name: name.clone(), start, range }, Vec::new()));
        }
        found[row].1.push(slot);
    }
    found.retain(|(tunable, slots)| {
        slots.iter().all(|&slot| tree.initial(slot).number() == Some(tunable.start))
    });
    found
}

pub(super) struct TreePilot<'a> {
    flown: &'a FlownTree,
    program: Program<'a>,
    instance: Instance,
    /// Only in a flight that is traced.
    tracer: Option<Tracer<'a>>,
}

/// Watches which node last wrote the rudder, and which nodes are ticked.
struct Tracer<'a> {
    flown: &'a FlownTree,
    tick: u32,
    writes: u32,
    in_control: NodeId,
    /// For each name, the number of ticks that reached it, and the last of them.
    visits: Vec<(u32, Option<u32>)>,
}

impl<'a> Tracer<'a> {
    fn new(flown: &'a FlownTree) -> Self {
        // The rudder's initial value counts as its first write.
        Self { flown, tick: 0, writes: 1, in_control: NodeId(0), visits: vec![(0, None); flown.names.len()] }
    }
}

impl Host for Tracer<'_> {
    const TRACES: bool = true;

    fn tick(&mut self, leaf: &mut Leaf) -> Result<Status, Cause> {
        ().tick(leaf)
    }

    fn trace(&mut self, node: NodeId, status: Status, entries: &[Entry]) {
        let writes = entries[self.flown.keys[2].index()].writes;
        if writes != self.writes {
            (self.writes, self.in_control) = (writes, node);
        }
        let was_ticked = !matches!(status, Status::Idle | Status::Skipped);
        if let Some(row) = self.flown.name_of[node.index()].filter(|_| was_ticked) {
            let (count, last) = &mut self.visits[row];
            *count += u32::from(last.replace(self.tick) != Some(self.tick));
        }
    }
}

impl TreePilot<'_> {
    #[inline(always)]
    fn tick(&mut self, seen: Observation, tick: u32, host: &mut impl Host) -> Result<f32, WorldError> {
        let [disparity, window, rudder] = self.flown.keys;
        self.instance.set(disparity, f64::from(seen.disparity));
        self.instance.set(window, f64::from(seen.window));
        let now = Duration::from_millis(u64::from(tick) * (1000.0 * TICK_SECONDS) as u64);
        match self.instance.tick(&self.program, host, now) {
            Ok(_) => Ok(self.instance.get(rudder).number().unwrap_or(0.0) as f32),
            Err(fault) => Err(Box::new(self.flown.tree.explain(fault)).into()),
        }
    }
}

impl Pilot for TreePilot<'_> {
    fn start(&mut self, parameters: &[f64]) {
        self.instance.reset(&self.program);
        self.tracer = None;
        for (slots, &value) in self.flown.parameters.iter().zip(parameters) {
            for &slot in slots {
                // A number that is written as an integer stays one for as long as it is whole.
                let was_whole = matches!(self.instance.get(slot), Value::Integer(_));
                let whole = Value::Real(value).to_integer().filter(|_| was_whole);
                self.instance.set(slot, whole.map_or(Value::Real(value), Value::Integer));
            }
        }
    }

    #[inline(always)]
    fn steer(&mut self, seen: Observation, tick: u32) -> Result<f32, WorldError> {
        self.tick(seen, tick, &mut ())
    }

    fn steer_and_tell(&mut self, seen: Observation, tick: u32) -> Result<(f32, &str), WorldError> {
        let mut tracer = Tracer { tick, ..self.tracer.take().unwrap_or_else(|| Tracer::new(self.flown)) };
        let rudder = self.tick(seen, tick, &mut tracer)?;
        Ok((rudder, self.flown.tree.info(self.tracer.insert(tracer).in_control).label()))
    }

    fn visits(&self) -> Vec<(String, u32)> {
        let counts = self.tracer.iter().flat_map(|tracer| &tracer.visits).map(|&(count, _)| count);
        self.flown.names.iter().cloned().zip(counts).collect()
    }
}

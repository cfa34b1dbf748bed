//! The three kinds of controller behind one interface.

use retrim_tree::{LoadError, Loader, Tree};

use super::network::Network;
use super::state_machine::StateMachine;
use super::tree_pilot::FlownTree;
use super::{Flights, Observation, Stepper, Trace};
use crate::{Tunable, WorldError};

/// A controller in one flight.
pub(super) trait Pilot {
    /// Forgets the last flight.
    fn start(&mut self, parameters: &[f64]);

    /// The rudder for this tick.
    fn steer(&mut self, seen: Observation, tick: u32) -> Result<f32, WorldError>;

    /// The same rudder, and the name of what chose it.
    fn steer_and_tell(&mut self, seen: Observation, tick: u32) -> Result<(f32, &str), WorldError>;

    /// For each named node, how many calls of `steer_and_tell` ticked it.
    fn visits(&self) -> Vec<(String, u32)> {
        Vec::new()
    }
}

#[derive(Debug)]
enum Design {
    Tree(Box<FlownTree>),
    StateMachine,
    Network,
}

#[derive(Debug)]
pub(crate) struct Controller {
    design: Design,
    pub(crate) tunables: Vec<Tunable>,
}

impl Controller {
    /// What follows a preset's name to choose the tree, the state machine or the network.
    pub(crate) const SUFFIXES: [&str; 3] = ["", "/state-machine", "/network"];

    pub(crate) fn tree(load: impl FnOnce(Loader) -> Result<Tree, LoadError>) -> Result<Self, WorldError> {
        let (tree, tunables) = FlownTree::load(load)?;
        Ok(Self { design: Design::Tree(Box::new(tree)), tunables })
    }

    pub(crate) fn state_machine() -> Self {
        Self { design: Design::StateMachine, tunables: StateMachine::tunables() }
    }

    pub(crate) fn network() -> Self {
        Self { design: Design::Network, tunables: Network::tunables() }
    }

    pub(crate) fn fly(&self, flights: Flights) -> Result<(), WorldError> {
        match &self.design {
            Design::Tree(tree) => flights.fly(|| tree.pilot()),
            Design::StateMachine => flights.fly(StateMachine::default),
            Design::Network => flights.fly(Network::default),
        }
    }

    pub(crate) fn trace(&self, mut stepper: Stepper, parameters: &[f64]) -> Result<Trace, WorldError> {
        let pilot: &mut dyn Pilot = match &self.design {
            Design::Tree(tree) => &mut tree.pilot(),
            Design::StateMachine => &mut StateMachine::default(),
            Design::Network => &mut Network::default(),
        };
        pilot.start(parameters);
        let position = |stepper: &Stepper| (stepper.pose().x, stepper.pose().y);
        let (mut positions, mut nodes) = (vec![position(&stepper)], Vec::new());
        loop {
            let (rudder, node) = pilot.steer_and_tell(stepper.observation(), stepper.ticks())?;
            nodes.push(node.into());
            let result = stepper.step(rudder.into());
            positions.push(position(&stepper));
            if let Some(flight) = result {
                let share = |(name, ticks)| (name, f64::from(ticks) / f64::from(flight.ticks));
                let shares = pilot.visits().into_iter().map(share).collect();
                return Ok(Trace {
                    flight,
                    room: stepper.room(),
                    positions,
                    nodes,
                    log: stepper.log(),
                    shares,
                });
            }
        }
    }
}

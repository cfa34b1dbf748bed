//! Behavior trees in the format of BehaviorTree.CPP 4.10.
//!
//! A [`Loader`] turns XML into a [`Tree`]: flat tables in which every name has become an index. Any number
//! of [`Instance`]s run it, each with its own blackboard and its own copy of the constants. The caller
//! supplies the time, and its own leaves through a [`Host`].
//!
//! ```
//! use std::time::Duration;
//! use retrim_tree::{Leaf, Loader, Status};
//!
//! let tree = Loader::new().action("Drive").load_text(
//!     r#"<root BTCPP_format="4"><BehaviorTree ID="Main">
//!          <ReactiveSequence>
//!            <ScriptCondition name="clear" code="range > 0.5"/>
//!            <Drive speed="0.3"/>
//!          </ReactiveSequence>
//!        </BehaviorTree></root>"#,
//! )?;
//! let range = tree.key("range").unwrap();
//! let mut instance = tree.instance();
//! let mut speed = 0.0;
//! let mut robot = |leaf: &mut Leaf| {
//!     speed = leaf.number("speed").unwrap_or(0.0);
//!     Status::Running
//! };
//!
//! instance.set(range, 2.0);
//! assert_eq!(tree.tick(&mut instance, &mut robot, Duration::ZERO)?, Status::Running);
//!
//! let margin = tree.numbers(tree.find("clear").unwrap())[0];
//! instance.set(margin, 2.5);
//! assert_eq!(tree.tick(&mut instance, &mut robot, Duration::from_millis(100))?, Status::Failure);
//! assert_eq!(speed, 0.3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Without the `std` feature only the engine is left. It runs tables written by [`Tree::to_rust`].
#![cfg_attr(not(feature = "std"), no_std)]

mod engine;
#[cfg(feature = "std")]
mod export;
mod fault;
mod host;
#[cfg(feature = "std")]
mod load;
pub mod program;
#[cfg(feature = "std")]
mod recorder;
#[cfg(feature = "std")]
pub mod script;
mod state;
#[cfg(feature = "std")]
mod tree;
mod value;
#[cfg(feature = "std")]
pub mod xml;

pub use fault::{Cause, Fault};
pub use host::{Host, Leaf};
#[cfg(feature = "std")]
pub use load::{LoadError, Loader};
pub use program::{NodeId, Program, Slot};
#[cfg(feature = "std")]
pub use recorder::{StatusRecorder, build_unique_names};
pub use state::{Entry, FixedInstance, NodeState, State, Status};
#[cfg(feature = "std")]
pub use tree::{Instance, NodeInfo, Place, TickError, Tree};
pub use value::{Text, Value};

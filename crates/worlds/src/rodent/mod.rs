//! The Cyber Rodent of Capi, Toda and Kaneko (2011), which must stay charged while two habitats alternate.
//!
//! - **Actions:** capture the nearest active pack in view, search by turning clockwise, or wait.
//! - **Observation:** the battery level, and the distance to the nearest active pack in view as a share of the
//!   arena's diagonal (1 when there is none).
//! - **Start:** a random pose. **End:** an empty battery, or the end of the last phase.
//!
//! Charge is counted in the paper's "virtual time": seconds of running.

mod life;
mod packs;
mod settings;
mod steering;

pub use life::{Action, Phase, Rodent};
pub use settings::{Habitat, Settings, SettingsError, World};
pub use steering::{Drive, Steering};

//! What is believed about the robot. Nothing here chooses a trial.
//!
//! Each [`interface::Model`] is fitted by [`particles`]. The fitted models form a [`mixture`], which the policy
//! reads, with the [`measurements`], as one [`posterior`]. `docs/method.md` explains them.

/// Runs a block with the given vector instructions.
macro_rules! vectorised {
    ($width:expr, $body:block) => {
        $width.run(
            #[inline(always)]
            || $body,
        )
    };
}

pub mod cache;
mod change;
pub mod checkpoint;
pub mod datum;
pub mod emulator;
mod ensemble;
mod evidence;
pub mod gates;
pub mod interface;
pub mod knowledge;
pub mod layout;
pub mod loops;
pub mod measurements;
pub mod mixture;
mod particles;
mod peak;
pub mod posterior;
mod sampler;
mod screening;
mod signal;
mod stages;

use retrim_math::{Lanes, Width};

/// Particles are worked on in blocks of this many, which fill the widest vector.
pub const LANES: usize = 16;
pub type Block = Lanes<LANES>;

/// The vector instructions that the models use. No result depends on them.
fn width() -> Width {
    Width::widest()
}

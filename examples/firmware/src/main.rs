//! A DelFly that retunes its own tree between flights, with no operating system and no allocator.
#![no_std]
#![no_main]
#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod board;
mod window {
    include!(concat!(env!("OUT_DIR"), "/window.rs"));
}

use retrim_tree::Slot;
use retrim_tune::dips::{Axis, Dips, Direction, Options, reward};

use board::{Board, Event};
use window::{PROGRAM, key, number};

/// Each tuned number of the tree, its limits, and the thesis's direction for a smaller room.
const TUNED: [(Slot, f64, f64, Direction); 5] = [
    (number::CRUISE_RUDDER, -0.2, 0.6, Direction::Down),
    (number::WALL_DISPARITY, 1.0, 8.0, Direction::Up),
    (number::EVADE_RUDDER, 0.2, 1.0, Direction::Fixed),
    (number::WINDOW_RESPONSE, 40.0, 100.0, Direction::Fixed),
    (number::APPROACH_RUDDER, -1.0, 0.0, Direction::Fixed),
];

#[cortex_m_rt::entry]
fn main() -> ! {
    let board = Board::start();
    let mut tree = window::Instance::new(&PROGRAM);
    let axes = TUNED.map(|(slot, low, high, direction)| {
        Axis::new(tree.get(slot).number().unwrap_or(low), low, high, direction)
    });
    let mut search = Dips::new(axes, Options::default());
    loop {
        tree.reset(&PROGRAM);
        for ((slot, ..), value) in TUNED.into_iter().zip(search.next_policy()) {
            tree.set(slot, value);
        }
        let ending = fly(&board, &mut tree);
        search.record(reward(ending));
        board.report(&search.policy());
    }
}

fn fly(board: &Board, tree: &mut window::Instance) -> retrim_tune::Ending {
    loop {
        match board.next_event() {
            Event::Ended(ending) => return ending,
            Event::Frame { time, disparity, window } => {
                tree.set(key::DISPARITY, disparity);
                tree.set(key::WINDOW, window);
                let ticked = tree.tick(&PROGRAM, &mut (), time);
                // A tree that cannot be ticked leaves the rudder centred.
                board.set_rudder(ticked.ok().and_then(|_| tree.get(key::RUDDER).number()).unwrap_or(0.0));
            }
        }
    }
}

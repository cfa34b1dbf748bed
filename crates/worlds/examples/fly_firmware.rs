//! Lets `examples/firmware` fly `delfly/env2` from an emulated Cortex-M4, and checks that every flight and
//! every policy equals, bit for bit, what the same tree and DIPS give on this machine.
//!
//! `.ci/firmware [FLIGHTS]` builds the firmware and runs this with its path.

use std::error::Error;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};

use retrim_tune::dips::{Axis, Dips, Direction, Options, reward};
use retrim_worlds::delfly::{PARAMETERS, RANGES, START, TICK_SECONDS};
use retrim_worlds::{Ending, Flight, World};

const RAM_BYTES: f64 = 8192.0;

/// QEMU, with the board's serial port on its standard streams.
struct Board(Child);

impl Board {
    fn start(firmware: &str) -> io::Result<Self> {
        let mut qemu = Command::new("qemu-system-arm");
        qemu.args("-machine mps2-an386 -display none -monitor none -serial stdio -kernel".split(' '));
        qemu.arg(firmware).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map(Self)
    }

    fn ask<const N: usize>(&mut self, letter: u8, numbers: &[f64]) -> io::Result<[f64; N]> {
        let message =
            Vec::from_iter([letter].into_iter().chain(numbers.iter().flat_map(|n| n.to_le_bytes())));
        self.0.stdin.as_mut().expect("it is piped").write_all(&message)?;
        let mut answer = [[0; 8]; N];
        self.0.stdout.as_mut().expect("it is piped").read_exact(answer.as_flattened_mut())?;
        Ok(answer.map(f64::from_le_bytes))
    }

    fn fly(&mut self, world: &World, seed: u64) -> io::Result<Flight> {
        let mut stepper = world.stepper(seed);
        loop {
            let (seen, milliseconds) =
                (stepper.observation(), f64::from(stepper.ticks()) * (1e3 * TICK_SECONDS));
            let [rudder] = self.ask(b'F', &[milliseconds, seen.disparity.into(), seen.window.into()])?;
            if let Some(flight) = stepper.step(rudder) {
                return Ok(flight);
            }
        }
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, firmware, flights] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give the firmware's path and a number of flights".into());
    };
    let (mut board, mut world) = (Board::start(firmware)?, World::open("delfly/env2", None)?);
    let before = world.tally(10_000, 1)?.success_rate();
    let directions = [Direction::Down, Direction::Up, Direction::Fixed, Direction::Fixed, Direction::Fixed];
    let axes = std::array::from_fn(|n| Axis::new(START[n], RANGES[n].0, RANGES[n].1, directions[n]));
    let (mut twin, mut most_ram) = (Dips::<5>::new(axes, Options::default()), 0.0);
    for number in 0..flights.parse::<u32>()? {
        let seed = twin.start_at(number % twin.episode_length());
        let flight = board.fly(&world, seed)?;
        assert_eq!([flight], world.fly(&PARAMETERS, &twin.next_policy(), &[seed])?[..], "flight {number}");
        let (letter, ending) = match flight.ending {
            Ending::Success => (b'S', retrim_tune::Ending::Success),
            Ending::Crash => (b'C', retrim_tune::Ending::Crash),
            Ending::Timeout => (b'T', retrim_tune::Ending::Timeout),
        };
        twin.record(reward(ending));
        let [policy @ .., ram] = board.ask::<6>(letter, &[])?;
        assert_eq!(policy, twin.policy(), "after flight {number}");
        most_ram = ram;
    }
    assert!(most_ram < RAM_BYTES, "the firmware uses all of its RAM");
    PARAMETERS.iter().zip(twin.policy()).try_for_each(|(name, value)| world.set(name, value))?;
    let after = world.tally(10_000, 1)?.success_rate();
    println!("RAM, with the stack at its deepest: {most_ram} of {RAM_BYTES} bytes");
    println!("success: {:.0}% at the start, {:.0}% after {flights} flights", 100.0 * before, 100.0 * after);
    Ok(())
}

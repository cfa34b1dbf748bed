//! Flies many flights on one thread, refilling each lane as soon as its flight ends.

use retrim_math::Width;

use super::camera::ELEVATIONS;
use super::controller::Pilot;
use super::fleet::Fleet;
use super::{Flight, Log, Setting};
use crate::WorldError;

/// Enough `f32` values to fill the widest vector.
const LANES: usize = 16;
/// Up to this many flights are quicker one by one, each with its columns of rays in the lanes.
const FEW: usize = 5;

/// A number of flights to be flown.
pub(crate) struct Flights<'a> {
    pub(crate) width: Width,
    pub(crate) setting: Setting,
    pub(crate) count: usize,
    /// Changes the setting for the flight of this index, and gives its seed.
    pub(crate) prepare: &'a dyn Fn(usize, &mut Setting) -> u64,
    /// Takes each result, in the order in which the flights end.
    pub(crate) record: &'a mut dyn FnMut(usize, Flight, Log),
}

impl Flights<'_> {
    pub(super) fn fly<P: Pilot>(self, new_pilot: impl Fn() -> P) -> Result<(), WorldError> {
        if self.count <= FEW {
            self.in_lanes::<1, P>(new_pilot)
        } else {
            self.in_lanes::<LANES, P>(new_pilot)
        }
    }

    fn in_lanes<const N: usize, P: Pilot>(mut self, new_pilot: impl Fn() -> P) -> Result<(), WorldError> {
        let mut fleet = Fleet::<N>::new();
        (0..N).for_each(|lane| fleet.park(lane));
        let mut waiting = 0..self.count;
        let mut crews = Vec::with_capacity(N);
        for (lane, flight) in (0..N).zip(&mut waiting) {
            crews.push(Crew { lane, flight, pilot: new_pilot() });
            self.launch(&mut fleet, &mut crews[lane]);
        }
        if !crews.is_empty() {
            fleet.sense_on(self.width);
        }
        while !crews.is_empty() {
            for Crew { lane, pilot, .. } in &mut crews {
                fleet.rudder[*lane] = pilot.steer(fleet.observation(*lane), fleet.ticks(*lane))?;
            }
            if fleet.advance_on(self.width) {
                crews.retain_mut(|crew| {
                    let Some(result) = fleet.result(crew.lane) else { return true };
                    (self.record)(crew.flight, result, fleet.log(crew.lane));
                    fleet.park(crew.lane);
                    let Some(next) = waiting.next() else { return false };
                    crew.flight = next;
                    self.launch(&mut fleet, crew);
                    true
                });
            }
            fleet.sense_on(self.width);
        }
        Ok(())
    }

    fn launch<const N: usize>(&mut self, fleet: &mut Fleet<N>, crew: &mut Crew<impl Pilot>) {
        let seed = (self.prepare)(crew.flight, &mut self.setting);
        fleet.launch(crew.lane, &self.setting.constants, seed);
        crew.pilot.start(&self.setting.parameters);
    }
}

/// A lane that is in use.
struct Crew<P> {
    lane: usize,
    flight: usize,
    pilot: P,
}

impl<const N: usize> Fleet<N> {
    #[inline(never)]
    pub(super) fn sense_on(&mut self, width: Width) {
        let rows = &*ELEVATIONS;
        width.run(
            #[inline(always)]
            || self.sense(rows),
        );
    }

    #[inline(never)]
    pub(super) fn advance_on(&mut self, width: Width) -> bool {
        width.run(
            #[inline(always)]
            || self.advance(),
        )
    }
}

//! Driving to a pack on two wheels, steered by the pack's bearing alone.

use std::f32::consts::{PI, TAU};

/// The rule is sampled at this many bearings around the circle.
const BEARINGS: usize = 721;

/// A steering rule and the body that it drives.
#[derive(Clone, Debug, PartialEq)]
pub struct Steering {
    /// The distance between the wheels, in m; default 0.2.
    pub track: f32,
    /// The time between two looks at the pack, in s; default 0.2.
    pub period: f32,
    /// It gives up after this many looks; default 150.
    pub patience: u32,
    /// By bearing, as shares of the top speed: towards the pack, across the line to it, the difference of the
    /// wheels, and their mean effort.
    motion: Vec<[f32; 4]>,
}

/// Where a drive ended. Angles are in radians, anticlockwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drive {
    /// Whether it reached the pack.
    pub docked: bool,
    /// How long it took, in s.
    pub time: f32,
    /// The mean distance that the wheels rolled, in m.
    pub travel: f32,
    /// The distance left to the pack, in m.
    pub distance: f32,
    /// The pack's bearing from the heading.
    pub bearing: f32,
    /// How far the line of sight to the pack has turned.
    pub swing: f32,
}

impl Steering {
    /// `wheels` gives the left and right wheel's speed, each from -1 to 1, for a bearing in radians, positive to
    /// the left.
    pub fn new(wheels: impl Fn(f32) -> (f32, f32)) -> Self {
        let motion = |index| {
            let bearing = index as f32 / (BEARINGS - 1) as f32 * TAU - PI;
            let (left, right) = wheels(bearing);
            let (forward, (sine, cosine)) = ((left + right) / 2.0, libm::sincosf(bearing));
            [forward * cosine, forward * sine, right - left, (left.abs() + right.abs()) / 2.0]
        };
        Self { track: 0.2, period: 0.2, patience: 150, motion: (0..BEARINGS).map(motion).collect() }
    }

    /// Drives at up to `speed` m/s until the pack, now at `distance` m and `bearing`, is within `docking` m.
    pub fn drive(&self, distance: f32, bearing: f32, speed: f32, docking: f32) -> Drive {
        let mut drive = Drive { docked: false, time: 0.0, travel: 0.0, distance, bearing, swing: 0.0 };
        let stride = speed * self.period;
        for _ in 0..self.patience {
            if drive.distance <= docking {
                break;
            }
            if drive.bearing.abs() > PI {
                drive.bearing -= TAU.copysign(drive.bearing);
            }
            let index = ((drive.bearing + PI) * ((BEARINGS - 1) as f32 / TAU) + 0.5) as usize;
            let [towards, across, difference, effort] = self.motion[index.min(BEARINGS - 1)];
            let swing = across * (stride / drive.distance);
            drive.swing += swing;
            drive.bearing += swing - difference * (stride / self.track);
            drive.distance -= stride * towards;
            drive.travel += stride * effort;
            drive.time += self.period;
        }
        Drive { docked: drive.distance <= docking, ..drive }
    }
}

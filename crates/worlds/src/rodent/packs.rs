//! The camera: all battery packs are sensed at once, one in each vector lane.

use retrim_math::fast::{max, min};

use super::settings::World;

pub(super) const MOST_PACKS: usize = 8;
/// The bits of a key that hold the pack's number.
const NUMBER: u32 = MOST_PACKS as u32 - 1;

/// The packs, measured from the rodent's position. A slot without a pack is never ready.
#[derive(Clone, Debug, Default)]
#[repr(align(32))]
pub(super) struct Packs {
    x: [f32; MOST_PACKS],
    y: [f32; MOST_PACKS],
    dx: [f32; MOST_PACKS],
    dy: [f32; MOST_PACKS],
    distance: [f32; MOST_PACKS],
    /// A pack is in view when it lies at least this far along the heading.
    threshold: [f32; MOST_PACKS],
    /// The distance's bits, which sort as it does, with the pack's number in place of the lowest.
    key: [u32; MOST_PACKS],
    ready_at: [f32; MOST_PACKS],
}

/// What the camera shows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct View {
    /// The key of the nearest active pack, or all ones.
    key: u32,
    /// When the first inactive pack becomes active, in s.
    pub next_ready: f32,
}

impl View {
    #[inline(always)]
    pub fn nearest(self) -> Option<usize> {
        (self.key != u32::MAX).then_some((self.key & NUMBER) as usize)
    }

    /// The nearest active pack's distance times `scale`, or 1 if there is none.
    #[inline(always)]
    pub fn distance_share(self, scale: f32) -> f32 {
        // All ones is not a number, for which `min` gives its second argument.
        min(f32::from_bits(self.key) * scale, 1.0)
    }
}

impl Packs {
    /// Active packs at these positions.
    pub fn new(positions: impl Iterator<Item = (f32, f32)>) -> Self {
        let mut packs = Self { ready_at: [f32::INFINITY; MOST_PACKS], ..Self::default() };
        for (pack, (x, y)) in positions.enumerate() {
            (packs.x[pack], packs.y[pack], packs.ready_at[pack]) = (x, y, 0.0);
        }
        packs
    }

    #[inline(always)]
    pub fn measure_from(&mut self, (x, y): (f32, f32), world: &World) {
        let (view_cosine, sight) = (world.view_cosine, world.settings.sight);
        for pack in 0..MOST_PACKS {
            let (dx, dy) = (self.x[pack] - x, self.y[pack] - y);
            let distance = max((dx * dx + dy * dy).sqrt(), f32::MIN_POSITIVE);
            (self.dx[pack], self.dy[pack], self.distance[pack]) = (dx, dy, distance);
            self.threshold[pack] = if distance <= sight { view_cosine * distance } else { f32::INFINITY };
            self.key[pack] = distance.to_bits() & !NUMBER | pack as u32;
        }
    }

    #[inline(always)]
    pub fn place(&self, pack: usize) -> (f32, f32) {
        (self.x[pack], self.y[pack])
    }

    /// The unit vector towards a pack, and its distance.
    #[inline(always)]
    pub fn locate(&self, pack: usize) -> ((f32, f32), f32) {
        let distance = self.distance[pack];
        ((self.dx[pack] / distance, self.dy[pack] / distance), distance)
    }

    #[inline(always)]
    pub fn deactivate(&mut self, pack: usize, until: f32) {
        self.ready_at[pack] = until;
    }

    /// Both searches are minima over integers, which the compiler may reorder into vector operations.
    #[inline(always)]
    pub fn view(&self, heading: (f32, f32), clock: f32) -> View {
        let ones_if_negative = |value: f32| (value.to_bits() as i32 >> 31) as u32;
        let (mut keys, mut times) = ([0; MOST_PACKS], [0; MOST_PACKS]);
        for pack in 0..MOST_PACKS {
            let unseen = ones_if_negative(
                self.dx[pack] * heading.0 + self.dy[pack] * heading.1 - self.threshold[pack],
            );
            let inactive = ones_if_negative(clock - self.ready_at[pack]);
            keys[pack] = self.key[pack] | unseen | inactive;
            times[pack] = self.ready_at[pack].to_bits() | unseen | !inactive;
        }
        // Without this barrier the compiler merges the minima into the loop, and then gives up on vectors.
        let (keys, times) = std::hint::black_box((&keys, &times));
        let least = |values: &[u32; MOST_PACKS], bound| values.iter().copied().fold(bound, u32::min);
        View { key: least(keys, u32::MAX), next_ready: f32::from_bits(least(times, f32::INFINITY.to_bits())) }
    }
}

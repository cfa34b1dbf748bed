//! The two readings of the stereo camera.
//!
//! The mean disparity is that of 17 × 17 rays, each giving min(16, 7.61 d^-1.17) at range d. A ray at
//! elevation e meets a wall at horizontal distance h at d = h / cos e, and the floor or the ceiling at
//! d = 1.5 / |sin e|. So the power splits into a factor for the column and a constant for the row, and
//! the rows above and below the horizon are alike: 17 powers serve for 289.

use std::sync::LazyLock;

use retrim_math::fast::{max, min, sin_cos};

use super::fleet::Fleet;

pub(super) const COLUMNS: usize = 17;
/// The rows from the horizon upwards.
const ROWS: usize = 9;
const VERTICAL_VIEW_DEGREES: f64 = 45.0;
/// Metres from the camera to the floor, and to the ceiling.
const HEADROOM: f64 = 1.5;
const DISPARITY_AT_1_M: f64 = 7.61;
const DISPARITY_POWER: f64 = 1.17;
const MAX_DISPARITY: f32 = 16.0;
/// Beyond this many metres the detector no longer tells distances apart.
const DETECTOR_RANGE: f32 = 5.0;

/// What depends only on a ray's elevation.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// The disparity of a wall 1 m away.
    wall: f32,
    /// The disparity of the floor or the ceiling.
    floor: f32,
    /// The ray's rise for each metre.
    slope: f32,
}

pub(super) static ELEVATIONS: LazyLock<[Row; ROWS]> = LazyLock::new(|| {
    std::array::from_fn(|row| {
        let (sin, cos) = libm::sincos((row as f64 * VERTICAL_VIEW_DEGREES / COLUMNS as f64).to_radians());
        let disparity = |nearness| (DISPARITY_AT_1_M * libm::pow(nearness, DISPARITY_POWER)) as f32;
        Row { wall: disparity(cos), floor: disparity(sin / HEADROOM), slope: (sin / cos) as f32 }
    })
});

/// Each lane's heading, and how near each wall is: one over the distance, negative behind and to the right.
struct View<const N: usize> {
    sin: [f32; N],
    cos: [f32; N],
    east: [f32; N],
    west: [f32; N],
    north: [f32; N],
    south: [f32; N],
    /// The far wall of the room behind the window.
    far_east: [f32; N],
}

/// Where a column of rays ends in each lane, as nearness: one over the horizontal distance.
struct Hits<const N: usize> {
    near: [f32; N],
    /// In the room behind the window.
    beyond: [f32; N],
    /// Rays less steep than this pass through the window; 0 if the column misses it.
    opening: [f32; N],
}

impl<const N: usize> Fleet<N> {
    pub(super) fn aim_camera(&mut self, lane: usize, field_of_view: f32) {
        for column in 0..COLUMNS {
            let angle = field_of_view * (column as f32 - (COLUMNS / 2) as f32) / COLUMNS as f32;
            (self.column_sin[column][lane], self.column_cos[column][lane]) = sin_cos(angle);
        }
        self.view_slope[lane] = libm::tanf(field_of_view / 2.0);
    }

    /// Takes both readings in every lane.
    #[inline(always)]
    pub(super) fn sense(&mut self, rows: &[Row; ROWS]) {
        let (mut sin, mut cos, mut noise) = ([0.0; N], [0.0; N], [0.0; N]);
        for (noise, random) in noise.iter_mut().zip(&mut self.noise) {
            *noise = (random.bits() >> 32) as i32 as f32 / -(i32::MIN as f32);
        }
        for lane in 0..N {
            (sin[lane], cos[lane]) = sin_cos(self.heading[lane]);
            self.window[lane] = self.window_response(lane, sin[lane], cos[lane], noise[lane]);
        }
        let view = self.view(sin, cos);
        let mut sums = [[0.0; N]; COLUMNS];
        for (column, sums) in sums.iter_mut().enumerate() {
            let Hits { near, beyond, opening } = self.cast(&view, column);
            // Both branches give the same bits for a column that misses the window. A lone flight takes
            // the first, so that its columns can share the vector lanes instead.
            if N == 1 || opening.iter().fold(false, |any, &opening| any | (opening > 0.0)) {
                for lane in 0..N {
                    sums[lane] = column_sum(rows, falloff(near[lane]), falloff(beyond[lane]), opening[lane]);
                }
            } else {
                for lane in 0..N {
                    let wall = falloff(near[lane]);
                    sums[lane] = column_sum(rows, wall, wall, 0.0);
                }
            }
        }
        let mut total = [0.0; N];
        for sums in &sums {
            for lane in 0..N {
                total[lane] += sums[lane];
            }
        }
        for (lane, total) in total.into_iter().enumerate() {
            self.disparity[lane] = total * self.disparity_gain[lane] * (1.0 / (COLUMNS * COLUMNS) as f32);
        }
    }

    #[inline(always)]
    fn view(&self, sin: [f32; N], cos: [f32; N]) -> View<N> {
        let [mut east, mut west, mut north, mut south, mut far_east] = [[0.0; N]; 5];
        for lane in 0..N {
            east[lane] = nearness(-self.x[lane]);
            west[lane] = -nearness(self.depth[lane] + self.x[lane]);
            north[lane] = nearness(self.half_wall[lane] - self.y[lane]);
            south[lane] = -nearness(self.half_wall[lane] + self.y[lane]);
            far_east[lane] = nearness(self.depth[lane] - self.x[lane]);
        }
        View { sin, cos, east, west, north, south, far_east }
    }

    /// Follows a column to the walls. The nearest wall has the largest nearness, so no ray needs a division.
    #[inline(always)]
    fn cast(&self, view: &View<N>, column: usize) -> Hits<N> {
        let View { sin, cos, east, west, north, south, far_east } = view;
        let mut hits = Hits { near: [0.0; N], beyond: [0.0; N], opening: [0.0; N] };
        for lane in 0..N {
            let (column_sin, column_cos) = (self.column_sin[column][lane], self.column_cos[column][lane]);
            let dx = cos[lane] * column_cos - sin[lane] * column_sin;
            let dy = sin[lane] * column_cos + cos[lane] * column_sin;
            let (ahead, side) = (dx * east[lane], max(dy * north[lane], dy * south[lane]));
            let half_window = self.half_window[lane];
            let in_window = (self.y[lane] * dx - self.x[lane] * dy).abs() < half_window * dx;
            hits.near[lane] = max(max(ahead, dx * west[lane]), side);
            hits.beyond[lane] = max(dx * far_east[lane], side);
            hits.opening[lane] = if in_window { half_window * ahead } else { 0.0 };
        }
        hits
    }

    /// The thesis's fit to its window detector. The window is in view when both its upright edges are.
    #[inline(always)]
    fn window_response(&self, lane: usize, sin: f32, cos: f32, noise: f32) -> f32 {
        let (ahead, y, half_window) = (-self.x[lane], self.y[lane], self.half_window[lane]);
        let mut in_view = true;
        for across in [half_window - y, -half_window - y] {
            in_view &=
                (cos * across - sin * ahead).abs() <= self.view_slope[lane] * (cos * ahead + sin * across);
        }
        let distance = (ahead * ahead + y * y).sqrt();
        let seen = if distance < DETECTOR_RANGE { (41.42 - 4.37 * distance) * distance - 25.0 } else { 70.0 };
        if in_view { seen + 2.5 * noise } else { 90.0 + 10.0 * noise }
    }
}

#[inline(always)]
fn nearness(distance: f32) -> f32 {
    1.0 / max(distance, 1e-6)
}

/// `nearness` to the power 1.17, within 2e-5, as the power of its mantissa times that of its exponent.
///
/// Going through `ln` and `exp` is one long chain of dependent steps, which took half of a tick's time.
#[inline(always)]
fn falloff(nearness: f32) -> f32 {
    /// The Chebyshev interpolant of m^1.17 from 1 to 2.
    const SERIES: [f32; 5] = [-0.046_259_463, 0.891_877_3, 0.189_016_92, -0.038_847_126, 0.004_208_359_4];
    /// 2^1.17, squared again and again.
    const DOUBLINGS: [f32; 4] = [2.250_117, 5.063_026_4, 25.634_235, 657.114_1];
    /// Exponents count from that of 2^-14, or 16 km; this is its power.
    const FARTHEST: f32 = 1.1725427e-05;
    // Nearer than a quarter of a metre, every ray is saturated.
    let bits = min(nearness, 3.9).to_bits().wrapping_sub((127 - 14) << 23);
    let factor = |bit: usize| if bits & (1 << (23 + bit)) == 0 { 1.0 } else { DOUBLINGS[bit] };
    let m = f32::from_bits(bits & 0x007F_FFFF | 1f32.to_bits());
    let c = |term: usize| SERIES[term] * FARTHEST;
    let series = (c(0) + c(1) * m) + (m * m) * ((c(2) + c(3) * m) + c(4) * (m * m));
    series * ((factor(0) * factor(1)) * (factor(2) * factor(3)))
}

/// The sum of the disparities of a column's 17 rays.
#[inline(always)]
fn column_sum(rows: &[Row; ROWS], near: f32, beyond: f32, opening: f32) -> f32 {
    let mut rays = [0.0; ROWS];
    for (ray_disparity, row) in rays.iter_mut().zip(rows) {
        *ray_disparity = ray(row, near, beyond, opening);
    }
    // Summing in pairs keeps the chain of additions short.
    let [horizon, a, b, c, d, e, f, g, h] = rays;
    horizon + 2.0 * (((a + b) + (c + d)) + ((e + f) + (g + h)))
}

#[inline(always)]
fn ray(row: &Row, near: f32, beyond: f32, opening: f32) -> f32 {
    let falloff = if row.slope < opening { beyond } else { near };
    min(max(falloff * row.wall, row.floor), MAX_DISPARITY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn falloff_keeps_its_stated_error_from_saturation_to_the_largest_room() {
        for step in 0..9000 {
            let nearness = 3.9 * 0.999f64.powi(step);
            assert!(
                (f64::from(falloff(nearness as f32)) / nearness.powf(DISPARITY_POWER) - 1.0).abs() < 2e-5
            );
        }
    }
}

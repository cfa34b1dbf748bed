//! Several numbers that go through the same arithmetic.

use core::ops::{Add, AddAssign, Div, Mul, MulAssign, Sub};

use crate::fast;

/// Call this in the body of a loop over [`Lanes`]. It costs nothing, and stops the compiler from
/// vectorising across the loop's turns, with slow gathers, in place of across the lanes.
#[inline(always)]
pub fn keep_lanes() {
    core::hint::black_box(());
}

/// One number for each of `L` independent computations. Lanes never mix, so each gives the same result
/// alone as among others.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Lanes<const L: usize>(pub [f32; L]);

impl<const L: usize> Lanes<L> {
    /// 0 in every lane.
    pub const ZERO: Self = Self([0.0; L]);
    /// 1 in every lane.
    pub const ONE: Self = Self([1.0; L]);

    /// Each lane combined with the same lane of `other`.
    #[inline(always)]
    pub fn zip(mut self, other: impl Into<Self>, combine: impl Fn(f32, f32) -> f32) -> Self {
        let other = other.into();
        for lane in 0..L {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    /// Each lane changed alike.
    #[inline(always)]
    pub fn map(mut self, change: impl Fn(f32) -> f32) -> Self {
        for value in &mut self.0 {
            *value = change(*value);
        }
        self
    }

    /// The larger in each lane.
    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.zip(other, fast::max)
    }

    /// The smaller in each lane.
    #[inline(always)]
    pub fn min(self, other: impl Into<Self>) -> Self {
        self.zip(other, fast::min)
    }

    /// Each lane held within limits.
    #[inline(always)]
    pub fn clamp(self, low: f32, high: f32) -> Self {
        self.max(low).min(high)
    }

    /// See [`fast::exp`].
    #[inline(always)]
    pub fn exp(self) -> Self {
        self.map(fast::exp)
    }

    /// See [`fast::ln`].
    #[inline(always)]
    pub fn ln(self) -> Self {
        self.map(fast::ln)
    }

    /// The input is held within ±30, which keeps later products clear of the slow subnormal numbers.
    #[inline(always)]
    pub fn logistic(self) -> Self {
        Self::ONE / (Self::ONE + (Self::ZERO - self.clamp(-30.0, 30.0)).exp())
    }

    /// 1 where `self` is below `other`, else 0.
    #[inline(always)]
    pub fn below(self, other: impl Into<Self>) -> Self {
        self.zip(other, |a, b| if a < b { 1.0 } else { 0.0 })
    }

    /// `then` where `self` is above 0, else `otherwise`.
    #[inline(always)]
    pub fn select(mut self, then: Self, otherwise: Self) -> Self {
        for lane in 0..L {
            self.0[lane] = if self.0[lane] > 0.0 { then.0[lane] } else { otherwise.0[lane] };
        }
        self
    }

    /// -1, 0 or 1.
    #[inline(always)]
    pub fn sign(self) -> Self {
        Self::ZERO.below(self) - self.below(Self::ZERO)
    }
}

impl Lanes<16> {
    /// The sum of the lanes, by halves.
    #[inline(always)]
    pub fn total(self) -> f32 {
        // Else the compiler splits the arithmetic that led here into narrow vectors, to suit these sums.
        let Self(lanes) = core::hint::black_box(self);
        let eight: [f32; 8] = core::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
        let four: [f32; 4] = core::array::from_fn(|lane| eight[lane] + eight[lane + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    }
}

impl<const L: usize> From<f32> for Lanes<L> {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; L])
    }
}

macro_rules! lane_by_lane {
    ($($name:ident $method:ident),*) => {$(
        impl<const L: usize, Other: Into<Self>> $name<Other> for Lanes<L> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                self.zip(other, f32::$method)
            }
        }
    )*};
}

lane_by_lane!(Add add, Sub sub, Mul mul, Div div);

impl<const L: usize> AddAssign for Lanes<L> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const L: usize> MulAssign for Lanes<L> {
    #[inline(always)]
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

#[cfg(feature = "serde")]
impl<const L: usize> serde::Serialize for Lanes<L>
where
    [f32; L]: serde::Serialize,
{
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de, const L: usize> serde::Deserialize<'de> for Lanes<L>
where
    [f32; L]: serde::Deserialize<'de>,
{
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde::Deserialize::deserialize(deserializer).map(Self)
    }
}

//! The choice of vector instructions, made at run time.

extern crate std;

use core::cell::Cell;

use fearless_simd::Level;

std::thread_local! {
    static HELD: Cell<Option<Width>> = const { Cell::new(None) };
}

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Width(Level);

impl Width {
    /// The widest set, unless this thread is [held](Self::hold) to another.
    pub fn widest() -> Self {
        HELD.get().unwrap_or_else(|| Self(Level::new()))
    }

    /// Every set, narrowest first, for showing that results do not depend on it.
    pub fn all() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let wider = [Level::new().as_avx2().map(Level::Avx2), Level::new().as_avx512().map(Level::Avx512)];
        #[cfg(not(target_arch = "x86_64"))]
        let wider: [Option<Level>; 0] = [];
        [Level::baseline()].into_iter().chain(wider.into_iter().flatten()).map(Self)
    }

    /// Makes this set the widest from now on, on this thread.
    pub fn hold(self) {
        HELD.set(Some(self));
    }

    /// Runs `kernel`, compiled for this set. The closure and all it calls must be `#[inline(always)]`.
    #[inline]
    pub fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        // Each set compiles every kernel once more, so those that are no wider than the baseline are left out.
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.0.as_avx512() {
            return fearless_simd::Simd::vectorize(simd, kernel);
        } else if let Some(simd) = self.0.as_avx2() {
            return fearless_simd::Simd::vectorize(simd, kernel);
        }
        on_baseline(kernel)
    }
}

#[inline(never)]
fn on_baseline<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

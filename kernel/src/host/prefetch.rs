//! Asking for memory before it is needed.

/// Where the memory should wait.
#[derive(Clone, Copy, Debug)]
pub enum Cache {
    /// The first level, for what is needed in a moment.
    Near,
    /// The second level, which can have many more lines on their way.
    Far,
}

/// Starts to fetch so many values, which need not exist.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(first: *const T, len: usize, cache: Cache) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..(len * size_of::<T>()).div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let address = first.cast::<i8>().wrapping_add(64 * line);
        // SAFETY: SSE is part of x86-64, and a prefetch may name any address.
        unsafe {
            match cache {
                Cache::Near => _mm_prefetch::<_MM_HINT_T0>(address),
                Cache::Far => _mm_prefetch::<_MM_HINT_T1>(address),
            }
        }
    }
}

//! Chooses the instruction set that the host's loops run with.
//!
//! An optimised build compiles each loop once for every set. `WINDROW_SIMD` caps the choice, and no choice changes a
//! deterministic bit.

use std::sync::LazyLock;

/// From the narrowest vectors to the widest. Each set includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// What the program was built for.
    Baseline,
    /// With FMA and BMI.
    Avx2,
    /// The foundation, with BW, CD, DQ and VL.
    Avx512,
}

/// `WINDROW_SIMD` names no instruction set.
#[derive(Clone, Debug, thiserror::Error)]
#[error("WINDROW_SIMD: `{0}` is not an instruction set: give `baseline`, `avx2` or `avx512`")]
pub struct UnknownInstructionSet(String);

impl InstructionSet {
    /// The widest set that the processor has and `WINDROW_SIMD` allows.
    ///
    /// # Errors
    /// If the variable has a value that it cannot have.
    pub fn chosen() -> Result<Self, UnknownInstructionSet> {
        let setting = std::env::var_os("WINDROW_SIMD").unwrap_or_default();
        let cap = match setting.to_string_lossy().trim().to_ascii_lowercase().as_str() {
            "baseline" => Self::Baseline,
            "avx2" => Self::Avx2,
            "avx512" | "" => Self::Avx512,
            other => return Err(UnknownInstructionSet(other.to_owned())),
        };
        Ok(cap.min(Self::of_processor()))
    }

    #[inline]
    fn active() -> Self {
        // Opening a host device reports the error.
        static ACTIVE: LazyLock<InstructionSet> =
            LazyLock::new(|| InstructionSet::chosen().unwrap_or(InstructionSet::Baseline));
        *ACTIVE
    }

    fn of_processor() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt") {
                return if has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl") {
                    Self::Avx512
                } else {
                    Self::Avx2
                };
            }
        }
        Self::Baseline
    }
}

const BASELINE_HAS_FMA: bool = cfg!(any(target_feature = "fma", target_arch = "aarch64"));

/// Whether a fused multiply-add is one instruction.
#[inline]
pub fn has_fma() -> bool {
    BASELINE_HAS_FMA || InstructionSet::active() >= InstructionSet::Avx2
}

/// Runs `work`, which must be `#[inline(always)]`, compiled for the chosen set. It is told [`has_fma`].
#[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
#[inline]
pub fn vectorised<F: FnOnce(bool) -> T, T>(work: F) -> T {
    #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    #[inline]
    fn avx512<F: FnOnce(bool) -> T, T>(work: F) -> T {
        work(true)
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    #[inline]
    fn avx2<F: FnOnce(bool) -> T, T>(work: F) -> T {
        work(true)
    }

    #[inline(never)]
    fn baseline<F: FnOnce(bool) -> T, T>(work: F) -> T {
        work(BASELINE_HAS_FMA)
    }

    match InstructionSet::active() {
        // SAFETY: the active set is at most the processor's.
        InstructionSet::Avx512 => unsafe { avx512(work) },
        // SAFETY: as above.
        InstructionSet::Avx2 => unsafe { avx2(work) },
        InstructionSet::Baseline => baseline(work),
    }
}

/// Runs `work`, and tells it [`has_fma`]. This build has only the baseline.
#[cfg(not(all(target_arch = "x86_64", not(debug_assertions))))]
#[inline]
pub fn vectorised<F: FnOnce(bool) -> T, T>(work: F) -> T {
    work(has_fma())
}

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

/// That of code which has only one copy. It contracts as the others do, though that takes a call.
#[inline]
pub fn plainly() -> Compiled {
    Compiled {
        set: InstructionSet::Baseline,
        has_fma: BASELINE_HAS_FMA || InstructionSet::active() >= InstructionSet::Avx2,
    }
}

/// Whether loops should ask for their elements ahead. Intel's servers stream a fifth faster with that, and AMD's slower.
#[inline]
pub fn gains_from_prefetching() -> bool {
    static IS_INTEL: LazyLock<bool> = LazyLock::new(|| {
        cfg_select! {
            all(target_arch = "x86_64", not(miri)) => { std::arch::x86_64::__cpuid(0).ebx == u32::from_le_bytes(*b"Genu") }
            _ => { false }
        }
    });
    *IS_INTEL
}

/// What a copy of some code is compiled for. Only this module makes one, and only where the processor has that set.
#[derive(Clone, Copy, Debug)]
pub struct Compiled {
    set: InstructionSet,
    has_fma: bool,
}

impl Compiled {
    /// The instructions that the copy may use.
    #[inline(always)]
    pub fn set(self) -> InstructionSet {
        self.set
    }

    /// Whether the processor has a fused multiply-add.
    #[inline(always)]
    pub fn has_fma(self) -> bool {
        self.has_fma
    }
}

/// Whether this build compiles each loop for several sets.
const HAS_SETS: bool = cfg!(all(target_arch = "x86_64", not(debug_assertions)));

/// Runs `work`, which must be `#[inline(always)]`, compiled for the chosen set. It is told which that is.
#[inline]
pub fn vectorised<F: FnOnce(Compiled) -> T, T>(work: F) -> T {
    compiled_for::<true, true, _, _>(work)
}

/// Whether a kernel's fast forms can run. Each copy adds to a user's build, so x86-64 has none for the baseline.
#[inline]
pub fn has_fast_forms() -> bool {
    !HAS_SETS || InstructionSet::active() >= InstructionSet::Avx2
}

/// Like [`vectorised`], with a copy for the baseline only if `BASELINE` and one for AVX-512 only if `WIDEST`.
///
/// # Panics
/// Without `BASELINE`, unless [`has_fast_forms`].
#[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
#[inline]
pub fn compiled_for<const BASELINE: bool, const WIDEST: bool, F: FnOnce(Compiled) -> T, T>(work: F) -> T {
    #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    #[inline]
    fn avx512<F: FnOnce(Compiled) -> T, T>(work: F) -> T {
        work(Compiled { set: InstructionSet::Avx512, has_fma: true })
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    #[inline]
    fn avx2<F: FnOnce(Compiled) -> T, T>(work: F) -> T {
        work(Compiled { set: InstructionSet::Avx2, has_fma: true })
    }

    #[inline(never)]
    fn baseline<F: FnOnce(Compiled) -> T, T>(work: F) -> T {
        work(Compiled { set: InstructionSet::Baseline, has_fma: BASELINE_HAS_FMA })
    }

    let active = InstructionSet::active();
    // Only a test of a constant alone keeps rustc from compiling what it guards.
    #[allow(clippy::collapsible_if)]
    if WIDEST {
        if active == InstructionSet::Avx512 {
            // SAFETY: the active set is at most the processor's.
            return unsafe { avx512(work) };
        }
    }
    if active >= InstructionSet::Avx2 {
        // SAFETY: as above.
        return unsafe { avx2(work) };
    }
    if BASELINE { baseline(work) } else { unreachable!("the caller has asked `has_fast_forms`") }
}

/// Runs `work`, and tells it how it is compiled. This build has only the baseline.
#[cfg(not(all(target_arch = "x86_64", not(debug_assertions))))]
#[inline]
pub fn compiled_for<const BASELINE: bool, const WIDEST: bool, F: FnOnce(Compiled) -> T, T>(work: F) -> T {
    work(plainly())
}

//! Where checks are written, and how values become text.

use std::mem::MaybeUninit;
use std::panic::RefUnwindSafe;

/// A file, a line and a column.
pub type Source = (&'static str, u32, u32);

/// Where a check is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    /// Its place in the source.
    pub source: Source,
    /// What the source calls the thing that it indexes, if that has a name.
    pub indexed: &'static str,
}

impl Origin {
    /// For a check that is written nowhere.
    pub const NONE: &Self = &Self { source: ("", 0, 0), indexed: "" };

    /// Whether it is in a user's code. A check inside the language's own methods is blamed on their caller.
    pub fn is_users(&self) -> bool {
        let ours = &file!()[..file!().len() - "ir/origin.rs".len()];
        !self.source.0.is_empty() && !self.source.0.starts_with(ours)
    }
}

/// The most bytes of values that one text can show.
pub const MAX_SHOWN_BYTES: usize = 192;

/// Where a kernel prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Error,
}

/// Makes text, on the host, of values that a device has left.
pub struct Format(Box<OfBytes>);

/// A `Kernel` refers to its program, and so has only the auto traits that this has.
type OfBytes = dyn Fn(&[MaybeUninit<u8>]) -> String + Send + Sync + RefUnwindSafe;

impl Format {
    pub(crate) fn new<T: Copy + 'static>(format: fn(T) -> String) -> Self {
        // SAFETY: only `apply` calls this, whose caller vouches for the bytes.
        Self(Box::new(move |bytes| format(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })))
    }

    /// # Safety
    /// The bytes must start with the values of a statement that has this format.
    pub unsafe fn apply(&self, values: &[MaybeUninit<u8>]) -> String {
        self.0(values)
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Format")
    }
}

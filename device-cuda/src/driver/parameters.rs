//! The structs of `launch.cuh` and `tree.cuh`, as the host fills them in.

use std::mem::MaybeUninit;

use smallvec::SmallVec;
use windrow_kernel::__private::bytes_of;

use crate::layout::TARGET_WORDS;

pub const MAX_GUARDS: usize = 8;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Guard {
    pub flag: u64,
    pub sequence: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Report {
    pub sequence: u64,
    pub check: u64,
    pub index: u64,
    pub len: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Meeting {
    pub tickets: u64,
    pub roots: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Launch {
    pub offset: [usize; 3],
    pub shape: [usize; 3],
    pub local: [usize; 3],
    pub count: usize,
    pub vectors: usize,
    pub units: usize,
    pub step: usize,
    pub chunks: usize,
    pub shift: usize,
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
    pub ordered: Meeting,
    pub free: Meeting,
    pub own: Guard,
    pub report: u64,
    pub guard_count: usize,
    pub guards: [Guard; MAX_GUARDS],
}

impl Launch {
    /// A pass over `count` accumulators in scratch, under the same guards.
    pub fn over(self, count: usize) -> Self {
        Self { count, offset: [0; 3], shape: [1, 1, count], local: [1; 3], vectors: 0, ..self }
    }
}

/// Without its identity, whose type only the kernel knows.
#[derive(Clone, Copy, Default)]
pub struct Target {
    pub buffer: u64,
    pub result: u64,
    pub scratch: u64,
    pub partials: u64,
    pub locks: u64,
    pub outputs: usize,
    pub drops_old: bool,
    pub spills: bool,
    pub len: usize,
    pub inner: usize,
    pub shared_offset: usize,
    pub copies: usize,
}

impl Target {
    pub fn words(&self) -> [u64; TARGET_WORDS] {
        let &Self { buffer, result, scratch, partials, locks, .. } = self;
        let [outputs, len, inner, shared_offset, copies] =
            [self.outputs, self.len, self.inner, self.shared_offset, self.copies].map(|n| n as u64);
        [
            buffer,
            result,
            scratch,
            partials,
            locks,
            outputs,
            self.drops_old.into(),
            self.spills.into(),
            len,
            inner,
            shared_offset,
            copies,
        ]
    }
}

/// The bytes of a struct that only the kernel has a type for.
pub struct Blob(SmallVec<[MaybeUninit<u8>; 512]>);

impl Blob {
    pub fn new(size: usize) -> Self {
        Self(SmallVec::from_elem(MaybeUninit::new(0), size))
    }

    pub fn put(&mut self, offset: usize, bytes: &[MaybeUninit<u8>]) {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn put_words(&mut self, offset: usize, words: impl IntoIterator<Item = u64>) {
        words.into_iter().enumerate().for_each(|(k, word)| self.put(offset + 8 * k, bytes_of(&word)));
    }

    pub fn as_ptr(&self) -> *const MaybeUninit<u8> {
        self.0.as_ptr()
    }
}

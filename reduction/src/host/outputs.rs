//! Where the host stores a reduction's results.

use crate::operators::algebra::{Rules, from_value, join, to_value};

/// A reduction's target in host memory.
pub struct Outputs<A: Rules> {
    first: *mut A::Value,
    len: usize,
    /// What replaces the old values, if they are dropped.
    identity: Option<A::Accumulator>,
}

// SAFETY: the pointer is to elements, which are `Send`, and each output is stored by one thread.
unsafe impl<A: Rules> Send for Outputs<A> {}

impl<A: Rules> Outputs<A> {
    /// # Safety
    /// `first` must point to `len` elements for as long as any is stored.
    pub unsafe fn new(first: *mut A::Value, len: usize, identity: Option<A::Accumulator>) -> Self {
        Self { first, len, identity }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the result goes to the event instead.
    pub fn is_by_value(&self) -> bool {
        self.first.is_null()
    }

    #[inline]
    pub fn update(&self, output: usize, finish: impl FnOnce(A::Accumulator) -> A::Accumulator) {
        assert!(output < self.len);
        // SAFETY: `new` was promised `len` elements. Only the thread that holds a whole line stores its output.
        let element = unsafe { &mut *self.first.add(output) };
        *element = to_value::<A>(finish(self.identity.unwrap_or_else(|| from_value::<A>(*element))));
    }

    #[inline]
    pub fn store(&self, output: usize, tree: A::Accumulator) {
        self.update(output, |start| join::<A>(start, tree));
    }
}

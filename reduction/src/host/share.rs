//! One host thread's state for all the reductions of a kernel, without their types.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use windrow::host::argument::Binding;

use super::passes::Passes;
use crate::placement::WhenFull;

/// What a share is made for.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The leaves that it needs room for: a power of two.
    pub capacity: usize,
    /// The items that run. A counted range has more.
    pub items: usize,
    /// Where the command's accesses lie.
    pub bindings: &'a [Binding],
    /// The same for all shares of one run of the kernel.
    pub commons: &'a Commons,
}

/// What the shares of one run of a kernel have in common, by the slot of each reduction's target.
#[derive(Default)]
pub struct Commons(Mutex<Vec<(usize, Arc<dyn Any + Send + Sync>)>>);

impl Commons {
    pub(super) fn get_or_make<T: Any + Send + Sync>(&self, slot: usize, make: impl FnOnce() -> T) -> Arc<T> {
        // Lack of memory unwinds from `make`, and leaves the list as it was.
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, common)) = made.iter().find(|(known, _)| *known == slot) {
            return common.clone().downcast().expect("a target belongs to one reduction");
        }
        let common = Arc::new(make());
        made.push((slot, common.clone()));
        common
    }
}

/// The passes that must still run before a kernel's targets hold their results.
pub type Sequels = Vec<Box<dyn Passes>>;

/// What a kernel's event gives, as the `Output` of its reductions.
pub type Results = Box<dyn Any + Send>;

/// A thread flushes its share after each piece, and ends it after the last. One share then absorbs the others.
pub trait Share: Any + Send {
    /// Folds these leaves, which belong to the items from `linear` on. If `clear`, they become holes.
    fn flush(&mut self, leaves: Range<usize>, linear: usize, clear: bool);

    /// Like `flush`, after a piece that folds.
    fn flush_folded(&mut self, linear: usize, len: usize);

    /// Whether it holds so many subtrees, whose siblings other threads have, that it should shed them.
    fn is_crowded(&self) -> bool;

    /// Gives those subtrees to an ended share of the same run.
    fn shed(&mut self, keeper: &mut dyn Share);

    /// Ends the thread's part.
    fn end(&mut self);

    /// Takes in another thread's ended share of the same run.
    fn absorb(&mut self, other: Box<dyn Share>);

    /// Stores the results that go to buffers, or adds the passes that will, and gives the others.
    fn conclude(self: Box<Self>, sequels: &mut Sequels) -> Results;
}

/// What a selection unwinds with if its target is too short.
#[derive(Debug)]
pub struct Overflow {
    /// The number of items that keep a value.
    pub selected: usize,
    /// The target's length.
    pub room: usize,
    /// What the target is for.
    pub when_full: WhenFull,
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { selected, room, when_full } = self;
        match when_full {
            WhenFull::LacksOffsets => write!(f, "{selected} runs need {} offsets, not {}", selected + 1, room + 1),
            _ => write!(f, "{selected} values are selected, but the output has room for {room}"),
        }
    }
}

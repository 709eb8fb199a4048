//! One host thread's state for all the reductions of a kernel, without their types.

use std::any::Any;
use std::ops::Range;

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

    /// Stores the results that go to buffers, and gives the others.
    fn conclude(self: Box<Self>) -> Results;
}

/// What a share unwinds with if its working memory cannot be had, with the bytes that it asked for.
#[derive(Debug)]
pub struct NoRoom(pub usize);

//! The running work-item on the host.

use std::marker::PhantomData;

use crate::extents::flatten;
use crate::lang::blame::Running;
use crate::lang::range::Id;
use crate::lang::space::Space;
use crate::seal::SEAL;

/// A work-item, which answers a kernel's questions about its id and its range.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a, I> {
    pub(crate) id: [usize; 3],
    pub(crate) space: &'a Space,
    /// Whether the loop has checked that every hoisted view has an element for this item.
    pub(crate) inside: bool,
    pub(crate) has_fma: bool,
    /// In a phase, the position within the group.
    pub(crate) member: usize,
    /// In a group kernel, the local id and the group's, which would otherwise take divisions.
    pub(crate) in_group: Option<[[usize; 3]; 2]>,
    pub(crate) rank: PhantomData<I>,
}

/// The index that opens the running item's own element.
#[derive(Clone, Copy, Debug)]
pub struct Own<I> {
    pub(crate) id: I,
    pub(crate) inside: bool,
    pub(crate) member: usize,
}

impl<I> Own<I> {
    /// The id itself, for a user's `Index`.
    #[inline(always)]
    pub fn id(self) -> I {
        self.id
    }
}

/// The index that opens the running group's own element.
#[derive(Clone, Copy, Debug)]
pub struct OwnGroup<I>(pub(crate) I);

macro_rules! queries {
    ($($name:ident($item:ident) -> $ty:ty = $body:expr;)*) => {$(
        #[doc = concat!("Answers the query `", stringify!($name), "`.")]
        #[inline(always)]
        pub fn $name(&self) -> $ty {
            let $item = self;
            $body
        }
    )*};
}

impl<I: Id> Item<'_, I> {
    queries! {
        id(item) -> I = I::from_axes(item.id, SEAL);
        range(item) -> I = I::from_axes(item.space.shape, SEAL);
        offset(item) -> I = I::from_axes(item.space.offset, SEAL);
        linear(item) -> usize = item.space.linear(item.id);
        local(item) -> I = I::from_axes(item.local_and_group()[0], SEAL);
        local_range(item) -> I = I::from_axes(item.space.local, SEAL);
        local_len(item) -> usize = item.space.group_len();
        local_linear(item) -> usize = flatten(item.local().to_axes(0, SEAL), item.space.local);
        group(item) -> I = I::from_axes(item.local_and_group()[1], SEAL);
        group_range(item) -> I = I::from_axes(item.space.groups(), SEAL);
        group_linear(item) -> usize = flatten(item.group().to_axes(0, SEAL), item.space.groups());
        own(item) -> Own<I> = Own { id: item.id(), inside: item.inside, member: item.member };
        own_group(item) -> OwnGroup<I> = OwnGroup(item.group());
        running(item) -> Running = Running(item.id, I::RANK);
        has_fma(item) -> bool = item.has_fma;
    }

    #[inline(always)]
    fn local_and_group(&self) -> [[usize; 3]; 2] {
        match self.in_group {
            Some(known) => known,
            None => [self.per_axis(|at, local| at % local), self.per_axis(|at, local| at / local)],
        }
    }

    #[inline(always)]
    fn per_axis(&self, split: impl Fn(usize, usize) -> usize) -> [usize; 3] {
        // A local size is never zero; saying so lets unused queries vanish.
        let axis = |k: usize| split(self.id[k] - self.space.offset[k], self.space.local[k].max(1));
        [axis(0), axis(1), axis(2)]
    }
}

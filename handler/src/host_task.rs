//! Host tasks: ordinary Rust as a node of the DAG.

use std::pin::Pin;

use windrow::__private::{Slot, Token, Usage};
use windrow::{Element, Read, Write};

use crate::access::{Access, Mode, Pins};
use crate::command::Action;
use crate::error::user_error;
use crate::event::Outcome;
use crate::node::Runner;
use crate::validate::{self, Claim};
use crate::{BoxError, CommandGroup, Error, Handler, RecordError};

/// The accessors of a host task: `()`, a `Read`, a `Write`, or a tuple of up to eight. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a host task cannot take a `{Self}` as its accessors",
    note = "give `()`, a `Read` or `Write` accessor, or a tuple of them"
)]
pub trait HostAccessors: Claims {
    /// What the task gets: a row-major `&[T]` for a `Read`, and a `&mut [T]` for a `Write`.
    type Slices<'a>: Send;

    #[doc(hidden)]
    /// # Safety
    /// The memory must be that of this group's accesses, and the claims free of conflicts. Call it once.
    unsafe fn slices(self, memory: &HostMemory) -> Self::Slices<'_>;
}

pub trait Claims: Send + 'static {
    fn claims(&self, visit: &mut dyn FnMut(Slot, Usage));
}

/// The host copies of a command's accesses, kept alive.
#[allow(missing_debug_implementations)]
pub struct HostMemory(Pins);

impl HostMemory {
    pub(crate) fn pin(accesses: &[Access]) -> Result<Self, Error> {
        Access::pin_on_host(accesses).map(Self)
    }

    /// Also clears what was to be overwritten.
    pub(crate) fn pin_cleared(accesses: &[Access]) -> Result<Self, Error> {
        let memory = Self::pin(accesses)?;
        for (slot, access) in accesses.iter().enumerate().filter(|(_, access)| access.mode == Mode::Overwrite) {
            // SAFETY: the command may write these bytes, and zeros are valid elements.
            unsafe { memory.start(slot).write_bytes(0, access.bytes().len()) };
        }
        Ok(memory)
    }

    pub(crate) fn start(&self, slot: usize) -> *mut u8 {
        let (block, offset) = &self.0[slot];
        block.start.as_ptr().wrapping_add(*offset)
    }
}

macro_rules! accessors {
    ($($token:ident $usage:ident $make:ident [$($mutable:tt)?];)*) => {$(
        impl<T: Element, const D: usize> Claims for $token<T, D> {
            fn claims(&self, visit: &mut dyn FnMut(Slot, Usage)) {
                visit(self.slot(), Usage::$usage);
            }
        }

        impl<T: Element, const D: usize> HostAccessors for $token<T, D> {
            type Slices<'a> = &'a $($mutable)? [T];

            unsafe fn slices(self, memory: &HostMemory) -> Self::Slices<'_> {
                // SAFETY: the slot has this many valid elements, and no other claim or command conflicts with it.
                unsafe { std::slice::$make(memory.start(self.slot().index).cast(), self.len()) }
            }
        }
    )*};
}

accessors! {
    Read Read from_raw_parts [];
    Write Exclusive from_raw_parts_mut [mut];
}

macro_rules! tuples {
    ($($count:literal: ($($member:ident $k:tt),*))*) => {$(
        #[allow(unused_variables)]
        impl<$($member: HostAccessors),*> Claims for ($($member,)*) {
            fn claims(&self, visit: &mut dyn FnMut(Slot, Usage)) {
                $(self.$k.claims(visit);)*
            }
        }

        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($member: HostAccessors),*> HostAccessors for ($($member,)*) {
            type Slices<'a> = ($($member::Slices<'a>,)*);

            unsafe fn slices(self, memory: &HostMemory) -> Self::Slices<'_> {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$k.slices(memory),)*) }
            }
        }
    )*};
}

windrow::for_each_tuple!(tuples);

/// The buffers lent to an async host task, until its future ends.
pub struct Lent<'a, A: HostAccessors>(A::Slices<'a>);

impl<'a, A: HostAccessors> Lent<'a, A> {
    /// The accessors as slices.
    pub fn slices(self) -> A::Slices<'a> {
        self.0
    }
}

impl<A: HostAccessors> std::fmt::Debug for Lent<'_, A> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lent").finish_non_exhaustive()
    }
}

type TaskFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, BoxError>> + Send + 'a>>;

impl Handler {
    /// Runs a closure on the host, on a thread that may block and is none of the device's, with the accessors as slices.
    ///
    /// Its error or panic fails the event.
    ///
    /// # Errors
    /// If two accessors overlap and one writes, or one belongs to another group.
    #[track_caller]
    pub fn host_task<A: HostAccessors, T: Clone + Send + Sync + 'static>(
        mut self,
        accessors: A,
        task: impl for<'a> FnOnce(A::Slices<'a>) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<CommandGroup<T>, RecordError> {
        self.claim_for_task(&accessors)?;
        Ok(self.call(Runner::Blocking, |accesses| {
            let memory = HostMemory::pin_cleared(accesses)?;
            // SAFETY: the claims were checked, and the DAG keeps other commands away while this runs.
            task(unsafe { accessors.slices(&memory) }).map_err(user_error)
        }))
    }

    /// Like [`host_task`](Self::host_task), for a future: write `|lent| Box::pin(async move { lent.slices() .. })`.
    ///
    /// It runs on the tokio runtime that is current now, and fails if that shuts down first. Without one, it gets a
    /// thread of its own.
    ///
    /// # Errors
    /// If two accessors overlap and one writes, or one belongs to another group.
    #[track_caller]
    pub fn async_host_task<A: HostAccessors, T: Clone + Send + Sync + 'static>(
        mut self,
        accessors: A,
        task: impl for<'a> FnOnce(Lent<'a, A>) -> TaskFuture<'a, T> + Send + 'static,
    ) -> Result<CommandGroup<T>, RecordError> {
        self.claim_for_task(&accessors)?;
        Ok(self.call_async(accessors, task))
    }

    #[track_caller]
    fn claim_for_task(&mut self, accessors: &impl Claims) -> Result<(), Error> {
        let mut claims = Vec::new();
        accessors.claims(&mut |slot, usage| claims.push(Claim { slot, usage, name: "" }));
        match validate::check_claims(&claims, self.id, &self.accesses, 1) {
            Err(problem) => Err(self.refusal(problem)),
            Ok(()) => Ok(()),
        }
    }

    #[track_caller]
    pub(crate) fn call<T: Send + Sync + 'static>(
        self,
        runner: Runner,
        call: impl FnOnce(&[Access]) -> Result<T, Error> + Send + 'static,
    ) -> CommandGroup<T> {
        let outcome = Outcome::new();
        let result = outcome.clone();
        self.into_group(
            Action::Call(Box::new(move |accesses| call(accesses).map(|value| result.fill(value)))),
            runner,
            outcome,
        )
    }

    /// The accessors' claims must have been checked.
    #[track_caller]
    pub(crate) fn call_async<A: HostAccessors, T: Send + Sync + 'static>(
        self,
        accessors: A,
        task: impl for<'a> FnOnce(Lent<'a, A>) -> TaskFuture<'a, T> + Send + 'static,
    ) -> CommandGroup<T> {
        let outcome = Outcome::new();
        let result = outcome.clone();
        let action = Action::AsyncCall(Box::new(move |memory| {
            // SAFETY: the claims were checked, and the DAG keeps other commands away until the future is dropped.
            let task = task(Lent(unsafe { accessors.slices(memory) }));
            Box::pin(async move { task.await.map(|value| result.fill(value)).map_err(user_error) })
        }));
        self.into_group(action, Runner::Async(tokio::runtime::Handle::try_current().ok()), outcome)
    }
}

//! How a host task's accessors become slices.

use windrow::lang::accessor::{Claim, Token, Usage};
use windrow::seal::{SEAL, Seal};
use windrow::{Element, Read, Write};
use windrow_dag::memory::pinned::HostMemory;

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
    unsafe fn slices(self, memory: &HostMemory, _: Seal) -> Self::Slices<'_>;
}

pub trait Claims: Send + 'static {
    fn claims(&self, visit: &mut dyn FnMut(Claim), _: Seal);
}

macro_rules! accessors {
    ($($token:ident $usage:ident $make:ident [$($mutable:tt)?];)*) => {$(
        impl<T: Element, const D: usize> Claims for $token<T, D> {
            fn claims(&self, visit: &mut dyn FnMut(Claim), _: Seal) {
                visit(self.claim(Usage::$usage));
            }
        }

        impl<T: Element, const D: usize> HostAccessors for $token<T, D> {
            type Slices<'a> = &'a $($mutable)? [T];

            unsafe fn slices(self, memory: &HostMemory, _: Seal) -> Self::Slices<'_> {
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
            fn claims(&self, visit: &mut dyn FnMut(Claim), _: Seal) {
                $(self.$k.claims(visit, SEAL);)*
            }
        }

        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        impl<$($member: HostAccessors),*> HostAccessors for ($($member,)*) {
            type Slices<'a> = ($($member::Slices<'a>,)*);

            unsafe fn slices(self, memory: &HostMemory, _: Seal) -> Self::Slices<'_> {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$k.slices(memory, SEAL),)*) }
            }
        }
    )*};
}

windrow::for_each_tuple!(tuples);

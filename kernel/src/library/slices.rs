//! The methods of slices, which arrays, chunks and read accessors of rank 1 have too.

use std::cmp::Ordering;

use crate::host::view::View;
use crate::lang::layout::{Layout, Object};
use crate::lang::number::Integer;
use crate::trace::handle::{Erased, Handle, Val};
use crate::trace::tracer::with;

mod written {
    use std::cmp::Ordering;

    use windrow_macros::device;

    use crate::lang::number::Integer;

    #[device]
    pub fn as_slice<T>(values: &[T]) -> &[T] {
        values
    }

    #[device]
    pub fn as_mut_slice<T>(values: &mut [T]) -> &mut [T] {
        values
    }

    #[device]
    pub fn get<T>(values: &[T], position: usize) -> Option<&T> {
        if position < values.len() { Some(&values[position]) } else { None }
    }

    #[device]
    pub fn get_mut<T>(values: &mut [T], position: usize) -> Option<&mut T> {
        if position < values.len() { Some(&mut values[position]) } else { None }
    }

    #[device]
    pub fn first<T>(values: &[T]) -> Option<&T> {
        get(values, 0)
    }

    #[device]
    pub fn last<T>(values: &[T]) -> Option<&T> {
        get(values, values.len() - 1)
    }

    #[device]
    pub fn split_first<T>(values: &[T]) -> Option<(&T, &[T])> {
        if let [first, rest @ ..] = values { Some((first, rest)) } else { None }
    }

    #[device]
    pub fn split_last<T>(values: &[T]) -> Option<(&T, &[T])> {
        if let [rest @ .., last] = values { Some((last, rest)) } else { None }
    }

    #[device]
    pub fn split_at<T>(values: &[T], middle: usize) -> (&[T], &[T]) {
        (&values[..middle], &values[middle..])
    }

    #[device]
    pub fn contains<T: PartialEq>(values: &[T], wanted: &T) -> bool {
        values.iter().any(|value| value == wanted)
    }

    #[device]
    pub fn partition_point<T>(values: &[T], mut is_before: impl FnMut(&T) -> bool) -> usize {
        let mut low = 0;
        let mut high = values.len();
        while low < high {
            let middle = low + (high - low) / 2;
            if is_before(&values[middle]) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    #[device]
    pub fn swap<T: Copy>(values: &mut [T], a: usize, b: usize) {
        (values[b], values[a]) = (values[a], values[b]);
    }

    #[device]
    pub fn reverse<T: Copy>(values: &mut [T]) {
        for k in 0..values.len() / 2 {
            swap(values, k, values.len() - 1 - k);
        }
    }

    #[device]
    pub fn fill<T: Copy>(values: &mut [T], value: T) {
        values.iter_mut().for_each(|place| *place = value);
    }

    #[device]
    pub fn copy_from_slice<T: Copy>(values: &mut [T], source: &[T]) {
        assert!(values.len() == source.len(), "copy_from_slice needs slices of one length");
        values.iter_mut().zip(source).for_each(|(place, value)| *place = *value);
    }

    /// By insertion, which is stable, and quickest for the few values that one work-item has.
    #[device]
    pub fn sort_by<T: Copy>(values: &mut [T], mut compare: impl FnMut(&T, &T) -> Ordering) {
        for next in 1..values.len() {
            let mut hole = next;
            while hole > 0 && compare(&values[hole], &values[hole - 1]).is_lt() {
                swap(values, hole, hole - 1);
                hole -= 1;
            }
        }
    }

    #[device]
    pub fn sort<T: Integer>(values: &mut [T]) {
        sort_by(values, |a, b| a.cmp(b));
    }
}

macro_rules! methods {
    ($(
        $host:ident $twin:ident = $function:ident(
            &$($mutable:ident)? $(, $parameter:ident: $ty:ty => $handle:ty)*
        ) -> $result:ty $(where T: $bound:path)?;
    )*) => {
        /// The methods of slices on the host.
        #[allow(clippy::needless_lifetimes, reason = "the results of only some borrow")]
        pub trait SliceMethods<T: Layout>: AsRef<[T]> + AsMut<[T]> {
            $(
                #[doc = concat!("`", stringify!($function), "`.")]
                #[inline(always)]
                fn $host<'a>(&'a $($mutable)? self $(, $parameter: $ty)*) -> $result $(where T: $bound + Object)? {
                    written::$function(methods!(@slice self $($mutable)?) $(, $parameter)*)
                }
            )*

            /// `split_at_mut`.
            #[inline(always)]
            fn __windrow_host_split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
                written::split_at(self.as_ref(), middle);
                self.as_mut().split_at_mut(middle)
            }
        }

        /// Their twins. Each takes its stand-in by value, and so comes after any device trait's method, as on the host.
        #[allow(clippy::extra_unused_lifetimes, reason = "the results of only some borrow")]
        pub trait SliceTwins<T: Layout, This: ?Sized>: Sized {
            $(
                #[doc = concat!("Records `", stringify!($function), "`.")]
                fn $twin<'a>(self, this: Val<This>, ($($parameter,)*): ($($handle,)*)) -> Val<$result>
                $(where T: $bound + Object)? {
                    let slice = whole_slice(this.erase(), methods!(@is $($mutable)?)).typed::<&$($mutable)? [T]>();
                    written::$function::trace((), (slice, $($parameter,)*))
                }
            )*

            /// Records `split_at_mut`.
            fn __windrow_method_split_at_mut<'a>(
                self,
                this: Val<This>,
                (middle,): (Val<usize>,),
            ) -> Val<(&'a mut [T], &'a mut [T])> {
                let slice = whole_slice(this.erase(), true).typed::<&[T]>();
                written::split_at::trace((), (slice, middle)).erase().typed()
            }
        }
    };
    (@slice $this:ident) => { <Self as AsRef<[T]>>::as_ref($this) };
    (@slice $this:ident mut) => { <Self as AsMut<[T]>>::as_mut($this) };
    (@is) => { false };
    (@is mut) => { true };
}

methods! {
    __windrow_host_as_slice __windrow_method_as_slice = as_slice(&) -> &'a [T];
    __windrow_host_as_mut_slice __windrow_method_as_mut_slice = as_mut_slice(&mut) -> &'a mut [T];
    __windrow_host_get __windrow_method_get = get(&, position: usize => Val<usize>) -> Option<&'a T>;
    __windrow_host_get_mut __windrow_method_get_mut = get_mut(&mut, position: usize => Val<usize>) -> Option<&'a mut T>;
    __windrow_host_first __windrow_method_first = first(&) -> Option<&'a T>;
    __windrow_host_last __windrow_method_last = last(&) -> Option<&'a T>;
    __windrow_host_split_first __windrow_method_split_first = split_first(&) -> Option<(&'a T, &'a [T])>;
    __windrow_host_split_last __windrow_method_split_last = split_last(&) -> Option<(&'a T, &'a [T])>;
    __windrow_host_split_at __windrow_method_split_at = split_at(&, middle: usize => Val<usize>) -> (&'a [T], &'a [T]);
    __windrow_host_contains __windrow_method_contains = contains(&, wanted: &T => Val<&T>) -> bool where T: Equatable;
    __windrow_host_partition_point __windrow_method_partition_point =
        partition_point(&, is_before: impl FnMut(&T) -> bool => &dyn Fn((Val<&T>,)) -> Val<bool>) -> usize;
    __windrow_host_swap __windrow_method_swap = swap(&mut, a: usize => Val<usize>, b: usize => Val<usize>) -> () where T: Copy;
    __windrow_host_reverse __windrow_method_reverse = reverse(&mut) -> () where T: Copy;
    __windrow_host_fill __windrow_method_fill = fill(&mut, value: T => Val<T>) -> () where T: Copy;
    __windrow_host_copy_from_slice __windrow_method_copy_from_slice =
        copy_from_slice(&mut, source: &[T] => Val<&[T]>) -> () where T: Copy;
    __windrow_host_sort __windrow_method_sort = sort(&mut) -> () where T: Integer;
    __windrow_host_sort_unstable __windrow_method_sort_unstable = sort(&mut) -> () where T: Integer;
    __windrow_host_sort_by __windrow_method_sort_by =
        sort_by(&mut, compare: impl FnMut(&T, &T) -> Ordering => Comparison<'_, T>) -> () where T: Copy;
    __windrow_host_sort_unstable_by __windrow_method_sort_unstable_by =
        sort_by(&mut, compare: impl FnMut(&T, &T) -> Ordering => Comparison<'_, T>) -> () where T: Copy;
}

type Comparison<'a, T> = &'a dyn Fn((Val<&T>, Val<&T>)) -> Val<Ordering>;

/// What has `==`, in Rust and in a kernel.
pub trait Equatable: PartialEq + super::traits::PartialEq {}

impl<T: PartialEq + super::traits::PartialEq> Equatable for T {}

fn whole_slice(this: Erased, is_mutable: bool) -> Erased {
    with(|tracer| {
        let slice = tracer.whole_slice(this, is_mutable);
        tracer.value(slice, true)
    })
}

impl<T: Layout> SliceMethods<T> for [T] {}
impl<T: Layout> SliceTwins<T, [T]> for Handle<[T]> {}
impl<T: Layout, const N: usize> SliceTwins<T, Self> for [T; N] {}
impl<T: Layout> SliceTwins<T, Self> for View<'_, T> {}

//! Working memory. It can be many times that of the results, so lack of it unwinds and fails the event, where `vec!`
//! would end the process.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use aligned_vec::{AVec, ConstAlign};

/// What unwinds if working memory cannot be had, with the bytes that were asked for.
#[derive(Debug)]
pub struct NoRoom(pub usize);

/// Values that start at a cache line.
pub type Aligned<T> = AVec<T, ConstAlign<64>>;

/// Unwinds for lack of so many bytes.
#[cold]
pub fn lack(bytes: usize) -> ! {
    std::panic::resume_unwind(Box::new(NoRoom(bytes)))
}

fn lack_of<T>(len: usize) -> ! {
    lack(len.saturating_mul(size_of::<T>()))
}

/// So many copies of a value.
pub fn filled<T: Copy>(value: T, len: usize) -> Aligned<T> {
    let mut values = Aligned::<T>::new(64);
    values.try_reserve_exact(len).unwrap_or_else(|_| lack_of::<T>(len));
    // SAFETY: there is room for so many.
    let room = unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast::<MaybeUninit<T>>(), len) };
    ask_for_huge_pages(NonNull::from(&*room));
    // `resize` would store them one by one.
    room.fill(MaybeUninit::new(value));
    // SAFETY: they have just been written.
    unsafe { values.set_len(len) };
    values
}

/// Room for so many values, which touches none of its pages.
pub fn uninitialised<T>(len: usize) -> Box<[MaybeUninit<T>]> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).unwrap_or_else(|_| lack_of::<T>(len));
    // SAFETY: there is room for so many, and they need no initialising.
    unsafe { values.set_len(len) };
    let values = values.into_boxed_slice();
    ask_for_huge_pages(NonNull::from(&*values));
    values
}

/// So many zeros. Pages that are never touched take no memory.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    bytemuck::try_zeroed_vec(len).unwrap_or_else(|()| lack_of::<T>(len))
}

/// So many zeros, most of which will be touched.
pub fn zeroed_for_dense_use<T: bytemuck::Zeroable>(len: usize) -> Vec<T> {
    let values = zeroed(len);
    ask_for_huge_pages(NonNull::from(&values[..]));
    values
}

/// For memory that is used densely. They save most page faults, and most misses in the TLB. The system may decline.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn ask_for_huge_pages<T>(memory: NonNull<[T]>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, bytes) = (memory.as_ptr().cast::<u8>(), memory.len() * size_of::<T>());
        let skipped = start.align_offset(HUGE_PAGE);
        if bytes >= 2 * HUGE_PAGE {
            let whole = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the advice changes the contents of no page.
            unsafe { libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
        }
    }
}

/// Makes room for more values.
pub fn reserve<T>(values: &mut Vec<T>, more: usize) {
    values.try_reserve(more).unwrap_or_else(|_| lack_of::<T>(values.len().saturating_add(more)));
}

/// A vector of the same values.
pub fn copy_of<T: Copy>(values: &[T]) -> Vec<T> {
    let mut copy = Vec::new();
    reserve(&mut copy, values.len());
    copy.extend_from_slice(values);
    copy
}

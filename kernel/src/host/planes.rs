//! Values with each of their words in a plane of its own, so that one field of neighbouring values makes a whole vector.
//!
//! `len` values take the same room as they would in an array.

use std::mem::MaybeUninit;

const fn word_size<T>() -> usize {
    if align_of::<T>() < 8 { align_of::<T>() } else { 8 }
}

/// # Safety
/// There must be room for `len` values, and the position must be below that.
#[inline(always)]
pub unsafe fn write<T>(planes: *mut T, len: usize, position: usize, value: &T) {
    let size = const { word_size::<T>() };
    for word in 0..size_of::<T>() / size {
        // SAFETY: the caller's promise, and the word is within the value.
        unsafe {
            let place = planes.cast::<u8>().add((word * len + position) * size);
            place.copy_from_nonoverlapping(std::ptr::from_ref(value).cast::<u8>().add(word * size), size);
        }
    }
}

/// # Safety
/// A value must have been written there, with the same `len`, and the type must own nothing.
#[inline(always)]
pub unsafe fn read<T>(planes: *const T, len: usize, position: usize) -> T {
    let size = const { word_size::<T>() };
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the caller's promise, and these are all the bytes of that value.
    unsafe {
        for word in 0..size_of::<T>() / size {
            let place = planes.cast::<u8>().add((word * len + position) * size);
            place.copy_to_nonoverlapping(value.as_mut_ptr().cast::<u8>().add(word * size), size);
        }
        value.assume_init()
    }
}

//! Conversions between buffers and the arrays of `ndarray`.

use ndarray::{Array, ArrayView, Dim, Dimension, IntoDimension};
use windrow::Element;
use windrow_dag::error::{ErrorKind, error};

use crate::buffer::Buffer;
use crate::readback::{Readback, vec_of};

fn shape_of<const D: usize>(extents: &[usize]) -> [usize; D] {
    std::array::from_fn(|axis| extents[axis])
}

macro_rules! ranks {
    ($($rank:literal),*) => {$(
        /// Takes over the array's memory if it is in standard layout, and otherwise copies it in row-major order.
        impl<T: Element> From<Array<T, Dim<[usize; $rank]>>> for Buffer<T, $rank> {
            fn from(array: Array<T, Dim<[usize; $rank]>>) -> Self {
                if !array.is_standard_layout() {
                    return array.view().into();
                }
                let shape = shape_of(array.shape());
                let len = array.len();
                // An array that was sliced in place is only a part of its allocation.
                let (mut elements, first) = array.into_raw_vec_and_offset();
                let first = first.unwrap_or(0);
                elements.truncate(first + len);
                Self::from_part_of(elements, first, shape)
            }
        }

        /// Copies the elements in row-major order, whatever the view's layout.
        impl<T: Element> From<ArrayView<'_, T, Dim<[usize; $rank]>>> for Buffer<T, $rank> {
            fn from(view: ArrayView<'_, T, Dim<[usize; $rank]>>) -> Self {
                let elements = view.as_slice().map_or_else(|| view.iter().copied().collect(), <[T]>::to_vec);
                Self::from_part_of(elements, 0, shape_of(view.shape()))
            }
        }
    )*};
}

ranks!(1, 2, 3);

impl<T: Element, const D: usize> Buffer<T, D> {
    /// Gives the contents as an array of the buffer's shape, with no copy where [`into_vec`](Self::into_vec) makes none.
    ///
    /// It needs the feature `ndarray`, as does `Buffer::from(array)`.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let grid = Buffer::from(ndarray::array![[1.0, 2.0], [3.0, 4.0]]);
    /// queue.submit_blocking(|mut h| {
    ///     let grid = h.write(&grid);
    ///     h.parallel_for(grid.shape(), (), kernel!(|i| grid[i] *= 2.0_f32))
    /// })?;
    /// assert_eq!(grid.into_array().wait()?, ndarray::array![[2.0, 4.0], [6.0, 8.0]]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    #[track_caller]
    pub fn into_array(self) -> Readback<Array<T, Dim<[usize; D]>>>
    where
        [usize; D]: IntoDimension<Dim = Dim<[usize; D]>>,
        Dim<[usize; D]>: Dimension,
    {
        let shape = self.shape();
        self.read_back(false, move |access| {
            // Only an empty buffer can have extents that are too large for an array.
            Array::from_shape_vec(shape, vec_of(access)?)
                .map_err(|_| error(ErrorKind::InvalidArgument, format_args!("no array has the shape {shape:?}")))
        })
    }
}

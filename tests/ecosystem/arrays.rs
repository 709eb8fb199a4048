//! Arrays to buffers and back.

use ndarray::{Array, Array3, Axis, ShapeBuilder, s};
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run};

fn random() -> Array3<f32> {
    Array::from_shape_vec([4, 5, 6], random_f32(1, 120)).unwrap()
}

#[test]
fn an_owned_array_in_standard_layout_is_not_copied() {
    let array = random();
    let (address, expected) = (array.as_ptr(), array.clone());
    let back = Buffer::from(array).into_array().wait().unwrap();
    assert_eq!((back.as_ptr(), back), (address, expected));
}

#[test]
fn every_layout_reaches_a_kernel_by_its_indices() {
    let mut reversed = random();
    reversed.invert_axis(Axis(1));
    let layouts = [
        random(),
        Array::from_shape_vec([4, 5, 6].f(), random_f32(2, 120)).unwrap(),
        random().permuted_axes([1, 2, 0]),
        reversed,
        random().slice_move(s![1..3, .., ..]),
        random().slice_move(s![.., 1..;2, ..;-1]),
        random().slice_move(s![2..2, .., ..]),
    ];
    for array in layouts {
        let expected = Array::from_shape_fn(array.raw_dim(), |at @ (plane, row, column)| {
            array[at] + (100 * plane + 10 * row + column) as f32
        });
        for buffer in [Buffer::from(array.view()), Buffer::from(array)] {
            let ran = run(&queue(), |mut h| {
                let y = h.write(&buffer);
                h.parallel_for(y.shape(), (), kernel!(|i| y[i] += (100 * i[0] + 10 * i[1] + i[2]) as f32))
            });
            ran.unwrap();
            assert_eq!(buffer.into_array().wait().unwrap(), expected);
        }
    }
}

#[test]
fn a_broadcast_view_is_spelled_out() {
    let row = ndarray::array![1_u8, 2, 3];
    assert_eq!(contents(&Buffer::from(row.broadcast([2, 3]).unwrap())), [1, 2, 3, 1, 2, 3]);
}

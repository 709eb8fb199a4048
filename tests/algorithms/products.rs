use windrow::prelude::*;
use windrow::{ErrorKind, Matrices};

use crate::common::{contents, queue, random_f32, run, tree};
use crate::model::{assert_refused, assert_same, bits};

/// The manual's order for one output.
fn dot<T: Float>(terms: &[(T, T)], mul_add: fn(T, T, T) -> T, add: fn(T, T) -> T) -> T {
    let chain = |run: &[(T, T)]| Some(run.iter().fold(T::ZERO, |sum, &(left, right)| mul_add(left, right, sum)));
    tree(&Vec::from_iter(terms.chunks(4096).map(chain)), &add).unwrap_or(T::ZERO)
}

/// A batch of matrices, and how it is stored.
struct Factor<T> {
    values: Vec<T>,
    shape: [usize; 3],
    is_transposed: bool,
}

impl<T: Float> Factor<T> {
    fn random(seed: u64, shape: [usize; 3], is_transposed: bool, widen: fn(f32) -> T) -> Self {
        Self { values: random_f32(seed, shape.iter().product()).into_iter().map(widen).collect(), shape, is_transposed }
    }

    fn at(&self, matrix: usize, row: usize, column: usize) -> T {
        let [batch, rows, columns] = self.shape;
        let within = if self.is_transposed { column * rows + row } else { row * columns + column };
        self.values[matrix % batch * rows * columns + within]
    }

    fn on_device(&self) -> Matrices<T> {
        let [batch, rows, columns] = self.shape;
        let elements = Buffer::from_vec(self.values.clone());
        if self.is_transposed {
            elements.reshape([batch, columns, rows]).unwrap().transposed()
        } else {
            Matrices::from(&elements.reshape(self.shape).unwrap())
        }
    }
}

/// Compares at most about so many terms of a product with the model.
const CHECKED_TERMS: usize = 400_000;

fn check<T: Float>(queue: &Queue, left: &Factor<T>, right: &Factor<T>, model: impl Fn(&[(T, T)]) -> T) {
    let ([_, rows, terms], [_, _, columns]) = (left.shape, right.shape);
    let shape = [left.shape[0].max(right.shape[0]), rows, columns];
    let product = Buffer::from_vec(vec![T::ONE; shape.iter().product()]).reshape(shape).unwrap();
    run(queue, |h| h.matmul(left.on_device(), right.on_device(), &product)).unwrap();
    let found = contents(&product);
    let step = (found.len() * terms / CHECKED_TERMS) | 1;
    for output in (0..found.len()).rev().step_by(step) {
        let (matrix, row, column) = (output / columns / rows, output / columns % rows, output % columns);
        let pairs = Vec::from_iter((0..terms).map(|k| (left.at(matrix, row, k), right.at(matrix, k, column))));
        assert_eq!(found[output], model(&pairs), "at {:?} of {shape:?} with {terms} terms", [matrix, row, column]);
    }
}

/// The two batches, the rows, the terms and the columns.
const SHAPES: [[usize; 5]; 17] = [
    [1, 1, 1, 1, 1],
    [1, 1, 7, 5, 3],
    [1, 1, 13, 257, 70],
    [1, 1, 250, 33, 1],
    [1, 1, 1, 40, 600],
    [1, 1, 3, 4096, 2],
    [1, 1, 2, 4097, 17],
    [1, 1, 2, 22_000, 1],
    [3, 3, 9, 4100, 4],
    [1, 50, 6, 20, 16],
    [13, 1, 70, 3, 129],
    [1, 1, 0, 5, 4],
    [2, 2, 4, 0, 3],
    [1, 1, 259, 2, 530],
    [2, 1, 70, 67, 21],
    [1, 1, 37, 4100, 1],
    [1, 1, 40, 35, 50],
];

fn check_shapes<T: Float>(widen: fn(f32) -> T, model: impl Fn(&[(T, T)]) -> T) {
    let queue = queue();
    for [left_batch, right_batch, rows, terms, columns] in SHAPES {
        for [left_is, right_is] in [[false, false], [true, false], [false, true], [true, true]] {
            let left = Factor::random(13, [left_batch, rows, terms], left_is, widen);
            let right = Factor::random(14, [right_batch, terms, columns], right_is, widen);
            check(&queue, &left, &right, &model);
        }
    }
}

fn model_f32(terms: &[(f32, f32)]) -> f32 {
    dot(terms, f32::mul_add, |a, b| a + b)
}

#[test]
fn an_f32_product_has_the_fixed_order() {
    check_shapes(|value| value, model_f32);
}

#[test]
fn an_f64_product_has_the_fixed_order() {
    check_shapes(|value| f64::from(value) / 3.0, |terms| dot(terms, f64::mul_add, |a, b| a + b));
}

#[test]
fn huge_products_have_it_too() {
    let queue = queue();
    for [left_is, right_is] in [[false, false], [true, true]] {
        let left = Factor::random(15, [1, 1409, 19], left_is, |value| value);
        check(&queue, &left, &Factor::random(16, [1, 19, 1301], right_is, |value| value), model_f32);
    }
}

#[test]
fn a_row_does_not_depend_on_the_rows_beside_it() {
    let queue = queue();
    let weights = Buffer::from_vec(random_f32(17, 300 * 24)).reshape([300, 24]).unwrap();
    let inputs = Buffer::from_vec(random_f32(18, 140 * 300)).reshape([140, 300]).unwrap();
    let (all, one) = (Buffer::zeros([140, 24]), Buffer::zeros([1, 24]));
    run(&queue, |h| h.matmul(&inputs, &weights, &all)).unwrap();
    run(&queue, |h| h.matmul(&inputs.slice(77..78)?, &weights, &one)).unwrap();
    assert_same(&bits(&contents(&one)), &bits(&contents(&all.slice(77..78).unwrap())), "row 77");
}

#[test]
fn signed_zeros_and_infinities_survive_the_edges() {
    let queue = queue();
    let product_of = |left: Vec<f32>, right: Vec<f32>| {
        let terms = left.len();
        let (left, right) = (Buffer::from_vec(left).reshape([1, terms]).unwrap(), Buffer::from_vec(right));
        let product = Buffer::zeros([1, 1]);
        run(&queue, |h| h.matmul(&left, &right.reshape([terms, 1])?, &product)).unwrap();
        contents(&product)[0]
    };
    for terms in [3, 4099] {
        assert_eq!(product_of(vec![-1e-30; terms], vec![1e-30; terms]).to_bits(), (-0.0_f32).to_bits());
        assert_eq!(product_of(vec![-0.0; terms], vec![1.0; terms]).to_bits(), 0);
        assert_eq!(product_of(vec![f32::INFINITY; terms], vec![2.0; terms]), f32::INFINITY);
    }
    assert!(product_of(vec![f32::INFINITY, 1.0], vec![0.0, 1.0]).is_nan());
}

#[test]
fn shapes_that_do_not_fit_are_named() {
    let queue = queue();
    let matrix = |shape: [usize; 2]| Buffer::<f32, 2>::zeros(shape);
    let batch = |len: usize| Buffer::<f32, 3>::zeros([len, 2, 2]);
    let invalid = ErrorKind::InvalidArgument;
    let inner = run(&queue, |h| h.matmul(&matrix([2, 3]), matrix([5, 4]).transposed(), &matrix([2, 5])));
    assert_refused(inner, invalid, "cannot multiply [2, 3] by [4, 5]: the left one's columns");
    let output = run(&queue, |h| h.matmul(&matrix([2, 3]), &matrix([3, 5]), &matrix([5, 2])));
    assert_refused(output, invalid, "that gives [2, 5], but the product's buffer is [5, 2]");
    assert_refused(run(&queue, |h| h.matmul(&batch(2), &batch(3), &batch(3))), invalid, "their batches differ");
    assert_refused(run(&queue, |h| h.matmul(&batch(1), &matrix([2, 2]), &matrix([2, 2]))), invalid, "gives [1, 2, 2]");
    let square = matrix([2, 2]);
    assert_refused(run(&queue, |h| h.matmul(&square, &square, &square)), ErrorKind::AccessConflict, "its left factor");
}

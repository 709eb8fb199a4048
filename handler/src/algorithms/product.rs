//! The matrix product. A routine computes each run's chain, and an ordinary reduction joins the runs.

use std::fmt;

use windrow::{Float, kernel};
use windrow_algorithms::routine::{Factor, Product, RUN, Routine};
use windrow_dag::error::RecordError;
use windrow_dag::memory::access::Mode;
use windrow_reduction::{sum, without_start};

use crate::buffer::Buffer;
use crate::group::CommandGroup;
use crate::groups::multi_kernel::MultiKernel;
use crate::handler::Handler;
use crate::record::draft::Draft;

/// A factor of [`Handler::matmul`]: a `&Buffer` of rank 2 or 3, or what `transposed` gives of one.
///
/// Rank 3 is a batch of matrices, along the first axis.
#[derive(Clone)]
pub struct Matrices<T: Float> {
    elements: Buffer<T>,
    /// `None` for rank 2.
    batch: Option<usize>,
    /// The rows and the columns as the product sees them, and how many elements apart each are.
    extents: [usize; 2],
    strides: [usize; 2],
}

impl<T: Float> Matrices<T> {
    fn new(elements: Buffer<T>, batch: Option<usize>, extents: [usize; 2]) -> Self {
        Self { elements, batch, extents, strides: [extents[1], 1] }
    }

    fn transposed(mut self) -> Self {
        self.extents.reverse();
        self.strides.reverse();
        self
    }

    fn shape(&self) -> Vec<usize> {
        self.batch.into_iter().chain(self.extents).collect()
    }

    /// Adds its access. Its lines are its rows.
    fn add_to(&self, draft: &mut Draft) -> Factor {
        let [lines, terms] = self.extents;
        let [line_stride, term_stride] = self.strides;
        let matrix_stride = if self.batch.is_some_and(|batch| batch > 1) { lines.saturating_mul(terms) } else { 0 };
        Factor { slot: self.elements.add_to(draft, Mode::Read), lines, matrix_stride, line_stride, term_stride }
    }
}

impl<T: Float> From<&Buffer<T, 2>> for Matrices<T> {
    fn from(matrix: &Buffer<T, 2>) -> Self {
        Self::new(matrix.flatten(), None, matrix.shape())
    }
}

impl<T: Float> From<&Buffer<T, 3>> for Matrices<T> {
    fn from(matrices: &Buffer<T, 3>) -> Self {
        let [batch, rows, columns] = matrices.shape();
        Self::new(matrices.flatten(), Some(batch), [rows, columns])
    }
}

impl<T: Float> fmt::Debug for Matrices<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matrices").field("shape", &self.shape()).finish_non_exhaustive()
    }
}

impl<T: Float, const D: usize> Buffer<T, D> {
    /// This matrix, or each of this batch, with its rows as columns. It is for [`Handler::matmul`], and moves nothing.
    pub fn transposed(&self) -> Matrices<T>
    where
        for<'a> &'a Self: Into<Matrices<T>>,
    {
        self.into().transposed()
    }
}

impl Handler {
    /// Multiplies matrices of `f32` or `f64`: `[m, k]` by `[k, n]` into `[m, n]`, whose old values take no part.
    ///
    /// If a factor is a batch, so is the product. A factor of rank 2, or a batch of one, goes with each of the other's.
    ///
    /// Each run of 4096 terms is a chain of `mul_add` from +0, in order, and the runs are joined by the deterministic
    /// tree. So an output has the same bits on every device, and depends only on its own row and column.
    ///
    /// ```
    /// # use windrow::prelude::*;
    /// # let queue = Queue::new(Device::best()?);
    /// let points = Buffer::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0]).reshape([3, 2])?;
    /// let gram = Buffer::<f32, 2>::zeros([2, 2]);
    /// queue.submit_blocking(|h| h.matmul(points.transposed(), &points, &gram))?;
    /// assert_eq!(*gram.read().wait()?, [35.0, 44.0, 44.0, 56.0]);
    /// # Ok::<(), windrow::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shapes do not fit, or the product overlaps a factor.
    #[track_caller]
    pub fn matmul<T: Float, const D: usize>(
        self,
        left: impl Into<Matrices<T>>,
        right: impl Into<Matrices<T>>,
        product: &Buffer<T, D>,
    ) -> Result<CommandGroup, RecordError> {
        let mut group = self.multi_kernel();
        group.matmul(left, right, product)?;
        group.finish(())
    }
}

/// The shape of a product, or why there is none.
fn shape_of_product<T: Float>(left: &Matrices<T>, right: &Matrices<T>) -> Result<Vec<usize>, &'static str> {
    if left.extents[1] != right.extents[0] {
        return Err("the left one's columns must be as many as the right one's rows");
    }
    let batch = match (left.batch, right.batch) {
        (None, batch) | (batch, None) | (Some(1), batch) | (batch, Some(1)) => batch,
        (one, other) if one == other => one,
        _ => return Err("their batches differ, and neither is of one matrix"),
    };
    Ok(batch.into_iter().chain([left.extents[0], right.extents[1]]).collect())
}

impl MultiKernel {
    /// Adds a matrix product.
    ///
    /// # Errors
    /// Those of [`Handler::matmul`].
    #[track_caller]
    pub fn matmul<T: Float, const D: usize>(
        &mut self,
        left: impl Into<Matrices<T>>,
        right: impl Into<Matrices<T>>,
        product: &Buffer<T, D>,
    ) -> Result<(), RecordError> {
        let (left, right) = (left.into(), right.into());
        let problem = match shape_of_product(&left, &right) {
            Ok(shape) if shape == product.shape() => None,
            Ok(shape) => Some(format!("that gives {shape:?}, but the product's buffer is {:?}", product.shape())),
            Err(problem) => Some(problem.to_owned()),
        };
        if let Some(problem) = problem {
            let message = format_args!("cannot multiply {:?} by {:?}: {problem}", left.shape(), right.shape());
            return Err(self.invalid(message).into());
        }
        self.check_apart(product, &left.elements, "the product and its left factor")?;
        self.check_apart(product, &right.elements, "the product and its right factor")?;
        let before = self.draft().mark();
        // SAFETY: these have just been checked.
        let added = unsafe { self.add_product(left, right, &product.flatten()) };
        self.one_stage("matmul", before, added)
    }

    /// # Safety
    /// The shapes must fit, and the product must overlap neither factor.
    #[track_caller]
    unsafe fn add_product<T: Float>(
        &mut self,
        left: Matrices<T>,
        right: Matrices<T>,
        product: &Buffer<T>,
    ) -> Result<(), RecordError> {
        let [rows, terms] = left.extents;
        if product.is_empty() || terms == 0 {
            return self.fill(product, T::ZERO);
        }
        let runs = terms.div_ceil(RUN);
        let chains =
            if runs == 1 { product.reshape([1, product.len()])? } else { self.temporary([runs, product.len()]) };
        let before = self.draft().mark();
        let routine = Product {
            is_double: size_of::<T>() == size_of::<f64>(),
            batch: product.len() / rows / right.extents[1],
            terms,
            left: left.add_to(self.draft()),
            right: right.transposed().add_to(self.draft()),
            chains: chains.add_to(self.draft(), Mode::Replace),
        };
        // SAFETY: the caller vouches for the factors, and the chains are the product or a new buffer of their shape.
        unsafe { self.draft().add_routine(Routine::Product(routine), before) };
        if runs > 1 {
            let chains = self.read(&chains);
            let tree = without_start(sum::<T>()).deterministic().along(0, product).initialize_to_identity();
            self.parallel_for(chains.shape(), tree, kernel!(|i, total| total += chains[i]))?;
        }
        Ok(())
    }
}

//! The two languages in which kernels are printed.

/// A language, with what its devices promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// CUDA C++. One kind of pointer reaches all memory, and the blocks of a launch can meet.
    Cuda,
    /// OpenCL C 1.2. Each kind of memory has its own pointers, and no block sees what another of its launch has written.
    OpenCl,
}

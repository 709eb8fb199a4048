#![doc = include_str!("../README.md")]

mod backends;
pub mod cuda;
mod device;
mod dump;
mod explanation;
#[cfg(feature = "mpi")]
pub mod mpi;
mod queue;
mod queue_builder;

pub use device::Device;
pub use explanation::{CheckReason, Explanation, KeptCheck};
pub use queue::Queue;
pub use queue_builder::QueueBuilder;
pub use windrow_algorithms::keys::{Direction, SortKey};
pub use windrow_dag::device::DeviceKind;
pub use windrow_dag::error::{BoxError, Error, ErrorKind, RecordError};
pub use windrow_dag::graph::progress::{Profile, Status};
pub use windrow_handler::{
    Buffer, CommandGroup, Counted, CountedRange, Event, Handler, HostAccessors, Lent, Matrices, MultiKernel, Readback,
    Recording, Replay, Snapshot, StageResult, StageResults,
};
pub use windrow_kernel::{
    Atomic, AtomicElement, Chunks, Element, Fault, FaultSite, Float, Id, Integer, IterationRange, Kernel, KernelBody,
    NdRange, Number, Parameter, Philox, Read, SUB_GROUP_LEN, Scatter, Shape, View, Write, arithmetic_fence, bf16,
    device, f16, group_kernel, host_kernel, kernel,
};
pub use windrow_queue::Timeline;

/// Operators, their properties, and shards.
pub mod reduction {
    pub use windrow_reduction::{
        Algebra, ArgMax, ArgMin, BitAnd, BitOr, BitXor, Count, Custom, List, Max, MeanVariance, MeanVarianceWide, Min,
        Moments, Monoid, NanMax, NanMin, Offset, Operator, Partial, PartialError, Product, Reduction, Reductions,
        Select, Sum, SumWide, Target, Widen, all, any, argmax, argmin, bit_and, bit_or, bit_xor, count, fold, max,
        mean_variance, mean_variance_wide, min, nan_max, nan_min, product, property, reduce, select, sum, sum_wide,
    };
}

/// What most programs use. Later releases may add to it.
pub mod prelude {
    pub use crate::reduction::{
        Monoid, Operator, all, any, argmax, argmin, bit_and, bit_or, bit_xor, count, fold, max, mean_variance, min,
        nan_max, nan_min, product, reduce, select, sum, sum_wide,
    };
    pub use crate::{
        Buffer, Counted, Device, Direction, Element, Event, Float, Handler, Integer, NdRange, Number, Parameter,
        Philox, Queue, Recording, View, arithmetic_fence, device, group_kernel, host_kernel, kernel,
    };
}

#[doc(hidden)]
pub use windrow_kernel::__private;

/// Runs the manual's examples as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident $path:literal),*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages!(
        algorithms "../docs/algorithms.md",
        cuda "../docs/cuda.md",
        failure "../docs/failure.md",
        fast_kernels "../docs/fast-kernels.md",
        guide "../docs/guide.md",
        kernels "../docs/kernels.md",
        maths "../docs/maths.md",
        opencl "../docs/opencl.md",
        recordings "../docs/recordings.md",
        reductions "../docs/reductions.md",
        sycl "../docs/sycl.md",
        work_groups "../docs/work-groups.md"
    );
}

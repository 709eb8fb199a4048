//! One launch of a kernel, as the driver takes it.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use cust::function::Function;
use smallvec::SmallVec;
use windrow_dag::error::Error;

use super::api::{CUfunction, CUstream, Raw, cuLaunchKernel};

/// One of a parameter, which may be padding.
pub type Byte = MaybeUninit<u8>;

pub struct KernelCall<'a> {
    pub function: CUfunction,
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    pub parameters: SmallVec<[*const c_void; 3]>,
    borrowed: PhantomData<&'a [Byte]>,
}

impl<'a> KernelCall<'a> {
    /// `sizes` are the blocks, the threads of each, and its bytes of shared memory.
    pub fn new(function: &'static Function, sizes: [usize; 3], parameters: impl Iterator<Item = &'a [Byte]>) -> Self {
        let [blocks, threads, shared_bytes] = sizes.map(|size| size as u32);
        let parameters = parameters.map(|parameter| parameter.as_ptr().cast()).collect();
        Self { function: function.to_raw(), blocks, threads, shared_bytes, parameters, borrowed: PhantomData }
    }

    /// # Safety
    /// The parameters must be those of the function, and every address in them valid until it has run.
    pub unsafe fn launch(&self, stream: Raw<CUstream>) -> Result<(), Error> {
        let Self { function, blocks, threads, shared_bytes, .. } = *self;
        let parameters = self.parameters.as_ptr();
        let extra = std::ptr::null();
        // SAFETY: the caller vouches for the parameters, which the driver copies.
        unsafe { cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream.0, parameters, extra) }
            .check("launching a kernel")
    }
}

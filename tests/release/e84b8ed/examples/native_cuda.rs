//! Launches a plain `cust` module between two Windrow kernels, on memory that `cust` owns.
//!
//! `cargo run --release --features cuda --example native_cuda`

use cust::memory::{CopyDestination, DeviceBuffer};
use cust::module::Module;
use cust::sys::{CUresult, cuLaunchKernel};
use windrow::BoxError;
use windrow::prelude::*;

/// `x[i] *= x[i]`, one block per element.
const SQUARE: &str = r"
.version 7.0
.target sm_70
.address_size 64
.visible .entry square(.param .u64 x) {
    .reg .u32 %block, %value;
    .reg .u64 %address;
    ld.param.u64 %address, [x];
    mov.u32 %block, %ctaid.x;
    mad.wide.u32 %address, %block, 4, %address;
    ld.u32 %value, [%address];
    mul.lo.u32 %value, %value, %value;
    st.u32 [%address], %value;
    ret;
}";

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    const LEN: u32 = 1000;
    let queue = Queue::new(Device::cuda(0)?);
    // `cust` and Windrow both use the device's primary context.
    let _context = cust::context::Context::new(cust::device::Device::get_device(0)?)?;
    let module = std::sync::Arc::new(Module::from_ptx(SQUARE, &[])?);
    let memory = std::sync::Arc::new(DeviceBuffer::from_slice(&Vec::from_iter(0..LEN))?);
    cust::context::CurrentContext::synchronize()?;
    // SAFETY: the memory holds `LEN` elements, its upload has finished, and the buffer keeps it alive.
    let x: Buffer<u32> =
        unsafe { windrow::cuda::import(memory.as_device_ptr().as_raw(), memory.len(), memory.clone())? };

    queue
        .submit(async |mut h| {
            let x = h.write(&x);
            h.parallel_for(x.len(), (), kernel!(|i| x[i] += 1))
        })
        .await?;
    queue
        .submit(async |mut h| {
            let (x, module) = (h.write(&x), module.clone());
            windrow::cuda::native_command(h, move |cuda| {
                let (square, mut address) = (module.get_function("square")?.to_raw(), cuda.address(x)?);
                let (mut parameters, extra) = ([(&raw mut address).cast()], std::ptr::null_mut());
                // SAFETY: the kernel takes one pointer, and touches the `LEN` elements that this command may write.
                let status = unsafe {
                    cuLaunchKernel(square, LEN, 1, 1, 1, 1, 1, 0, cuda.stream().cast(), parameters.as_mut_ptr(), extra)
                };
                if status == CUresult::CUDA_SUCCESS {
                    Ok(())
                } else {
                    Err(format!("the launch failed: {status:?}").into())
                }
            })
        })
        .await?;
    let total = queue.submit(async |mut h| {
        let x = h.read(&x);
        h.parallel_for(x.len(), sum_wide::<u32>(), kernel!(|i, total| total.combine(x[i])))
    });
    let total = total.await?.await?;

    let mut squares = vec![0; memory.len()];
    memory.copy_to(&mut squares)?;
    let expected = (1..=LEN).map(|k| k * k);
    if !expected.clone().eq(squares) || total != expected.map(u64::from).sum::<u64>() {
        return Err(format!("wrong squares, which sum to {total}").into());
    }
    println!("the first {LEN} squares sum to {total}");
    Ok(())
}

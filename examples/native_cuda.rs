//! Launches a plain `cust` module between two Windrow kernels, on memory that `cust` allocated.
//!
//! `cargo run --release --features cuda --example native_cuda`

use windrow::BoxError;
use windrow::cuda::cust::memory::DeviceBuffer;
use windrow::cuda::cust::module::Module;
use windrow::cuda::cust::{self, launch};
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
    let module = Module::from_ptx(SQUARE, &[])?;
    let x = windrow::cuda::import_buffer(DeviceBuffer::from_slice(&Vec::from_iter(0..LEN))?)?;

    queue
        .submit(async |mut h| {
            let x = h.write(&x);
            h.parallel_for(x.len(), (), kernel!(|i| x[i] += 1))
        })
        .await?;
    queue
        .submit(async |mut h| {
            let x = h.write(&x);
            // The command keeps the closure, and so the module, until the kernel has run.
            windrow::cuda::enqueue(h, move |cuda| {
                let stream = cuda.cust_stream()?;
                let x = cuda.pointer(x)?;
                // SAFETY: the kernel takes one pointer, and touches the `LEN` elements that this command may write.
                Ok(unsafe { launch!(module.square<<<LEN, 1, 0, stream>>>(x)) }?)
            })
        })
        .await?;
    let total = queue.submit(async |mut h| {
        let x = h.read(&x);
        h.parallel_for(x.len(), sum_wide::<u32>(), kernel!(|i, total| total.combine(x[i])))
    });
    let total = total.await?.await?;

    let squares = x.into_vec().await?;
    let expected = (1..=LEN).map(|k| k * k);
    if !expected.clone().eq(squares) || total != expected.map(u64::from).sum::<u64>() {
        return Err(format!("wrong squares, which sum to {total}").into());
    }
    println!("the first {LEN} squares sum to {total}");
    Ok(())
}

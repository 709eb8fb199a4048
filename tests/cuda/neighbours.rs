//! Windrow beside other users of the driver: their graph captures, their contexts and their need for memory.

use std::ffi::c_void;
use std::ptr;
use std::time::{Duration, Instant};

use windrow::cuda::cust::sys::{self, CUcontext, CUresult, CUstreamCaptureMode};
use windrow::cuda::{cust, enqueue};
use windrow::prelude::*;
use windrow::{BoxError, ErrorKind};

use crate::common::{contents, in_own_process, run};
use crate::{alone, check, gpu_queue, increment, slowly_write};

const GLOBAL_CAPTURE: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;

fn current_context() -> CUcontext {
    let mut context = ptr::null_mut();
    // SAFETY: the place for the result is valid.
    check(unsafe { sys::cuCtxGetCurrent(&mut context) }).unwrap();
    context
}

/// Uploads, allocates, launches, polls and downloads.
fn assert_works(queue: &Queue, len: u32) {
    let x = Buffer::from_iter(0..len);
    increment(queue, &x);
    assert!(contents(&x).into_iter().eq(1..=len));
}

#[test]
fn another_librarys_graph_capture_harms_neither_side() -> Result<(), BoxError> {
    let _alone = alone();
    let (queue, x) = (gpu_queue(), Buffer::<u32>::zeros(1));
    assert_works(&queue, 10);
    slowly_write(&queue, &x, 0).wait()?;
    let _context = cust::context::Context::new(cust::device::Device::get_device(0)?)?;
    let mut stream = ptr::null_mut();
    let mut graph = ptr::null_mut();
    let slow = slowly_write(&queue, &x, 0);
    // SAFETY: the places for the results are valid, and the stream and the graph are this test's own.
    unsafe {
        check(sys::cuStreamCreate(&mut stream, 1))?;
        check(sys::cuStreamBeginCapture_v2(stream, GLOBAL_CAPTURE))?;
        assert_works(&queue, 5 << 20);
        slow.wait()?;
        // Our thread is back in the strict mode that the capture counts on.
        let mut mode = GLOBAL_CAPTURE;
        check(sys::cuThreadExchangeStreamCaptureMode(&mut mode))?;
        assert_eq!(mode, GLOBAL_CAPTURE);
        check(sys::cuStreamEndCapture(stream, &mut graph))?;
        check(sys::cuGraphDestroy(graph))?;
        check(sys::cuStreamDestroy_v2(stream))
    }
}

#[test]
fn provoked_closures_that_leave_the_thread_or_the_stream_changed_harm_nothing() -> Result<(), BoxError> {
    let _alone = alone();
    let queue = gpu_queue();
    for _ in 0..20 {
        // SAFETY: no context is a valid choice.
        run(&queue, |h| enqueue(h, |_| check(unsafe { sys::cuCtxSetCurrent(ptr::null_mut()) })))?;
    }
    let capture = |stream: *mut c_void| {
        // SAFETY: the stream is live.
        check(unsafe { sys::cuStreamBeginCapture_v2(stream.cast(), GLOBAL_CAPTURE) })
    };
    let left_open = run(&queue, |h| enqueue(h, move |cuda| capture(cuda.stream())));
    assert_eq!(left_open.unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert_works(&queue, 1000);
    Ok(())
}

#[test]
fn a_thread_without_a_context_is_left_without_one() {
    let _alone = alone();
    let queue = gpu_queue();
    let check = move || {
        (0..3).for_each(|_| assert_works(&queue, 1000));
        assert!(current_context().is_null());
    };
    std::thread::spawn(check).join().unwrap();
}

/// What the GPU has free. Other processes may use it too, so only large changes count.
fn free_bytes() -> usize {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the places for the results are valid.
    assert_eq!(unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }, CUresult::CUDA_SUCCESS);
    free
}

fn assert_memory_comes_back() {
    const GIB: usize = 1 << 30;
    let queue = gpu_queue();
    let _context = cust::context::Context::new(cust::device::Device::get_device(0).unwrap()).unwrap();
    assert_works(&queue, 1000);
    let before = free_bytes();
    let x = Buffer::<u32>::zeros(GIB / 2);
    increment(&queue, &x).wait().unwrap();
    assert!(free_bytes() < before - GIB);
    drop(x);
    let start = Instant::now();
    while free_bytes() < before - GIB / 4 {
        assert!(start.elapsed() < Duration::from_secs(60), "the memory never came back");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn huge_buffers_go_back_to_the_system_once_the_process_is_idle() {
    let _alone = alone();
    assert_memory_comes_back();
}

#[test]
fn huge_jobs_run_without_a_memory_pool() {
    let _alone = alone();
    in_own_process("neighbours::huge_jobs_run_without_a_memory_pool", &[("WINDROW_CUDA_POOL", "0")], || {
        assert_memory_comes_back();
        // A group kernel's sum needs more scratch than a stream has of its own.
        let total = run(&gpu_queue(), |h| {
            h.parallel_for(
                NdRange::new(1 << 24, 64),
                sum::<u32>(),
                group_kernel!(|g, total| {
                    g.each(|_| total.combine(3));
                }),
            )
        });
        assert_eq!(total.unwrap(), 3 << 24);
    });
}

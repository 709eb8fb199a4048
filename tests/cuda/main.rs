//! What only a GPU can show: native commands, foreign memory, launching ahead, and device faults.

#[path = "../common/mod.rs"]
mod common;

mod neighbours;

use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use common::{contents, run};
use windrow::cuda::cust::launch;
use windrow::cuda::cust::memory::DeviceBuffer;
use windrow::cuda::cust::sys::{CUresult, cuLaunchKernel, cuMemsetD32Async};
use windrow::cuda::{cust, enqueue, import, import_buffer, native_command};
use windrow::prelude::*;
use windrow::{BoxError, ErrorKind, Status};

/// Loading a module or synchronising the context can hold up other threads' launches, so these tests take turns.
fn alone() -> MutexGuard<'static, ()> {
    static GPU: Mutex<()> = Mutex::new(());
    GPU.lock().unwrap_or_else(PoisonError::into_inner)
}

fn gpu_queue() -> Queue {
    Queue::new(Device::cuda(0).expect("a GPU"))
}

fn check(status: CUresult) -> Result<(), BoxError> {
    if status == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(format!("{status:?}").into()) }
}

/// Keeps the device busy for some tenths of a second, and then writes `x[at]`.
fn slowly_write(queue: &Queue, x: &Buffer<u32>, at: usize) -> Event {
    let submitted = queue.submit_blocking(|mut h| {
        let x = h.write(x);
        h.single_task(kernel!(|| {
            let mut state = 1_u32;
            for _ in 0..20_000_000 {
                state = (state ^ state >> 7) * 0x9e37_79b1;
            }
            x[at] = state | 1;
        }))
    });
    submitted.unwrap()
}

fn increment(queue: &Queue, x: &Buffer<u32>) -> Event {
    let submitted = queue.submit_blocking(|mut h| {
        let x = h.write(x);
        h.parallel_for(x.len(), (), kernel!(|i| x[i] += 1))
    });
    submitted.unwrap()
}

#[test]
fn a_native_command_takes_its_place_in_the_dag() {
    let _alone = alone();
    let (queue, x) = (gpu_queue(), Buffer::from_iter(1..=8_u32));
    increment(&queue, &x);
    let set = |mut h: windrow::Handler| {
        let middle = h.write(&x.slice(2..5)?);
        native_command(h, move |cuda| {
            // SAFETY: the accessor has three elements.
            check(unsafe { cuMemsetD32Async(cuda.address(middle)?, 40, 3, cuda.stream().cast()) })
        })
    };
    queue.submit_blocking(set).unwrap();
    increment(&queue, &x);
    assert_eq!(contents(&x), [3, 4, 41, 41, 41, 8, 9, 10]);
    assert_eq!(Queue::new(Device::host().unwrap()).submit_blocking(set).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_native_command_fails_like_any_other_and_never_runs_on_garbage() {
    let _alone = alone();
    let (queue, x) = (gpu_queue(), Buffer::<u32>::zeros(4));
    assert_eq!(run(&queue, |h| native_command(h, |_| Err("refused".into()))).unwrap_err().kind(), ErrorKind::User);
    assert_eq!(run(&queue, |h| native_command(h, |_| panic!("on purpose"))).unwrap_err().kind(), ErrorKind::Panic);

    let (ran, has_run) = mpsc::channel();
    slowly_write(&queue, &x, 4);
    let skipped = run(&queue, |mut h| {
        h.read(&x);
        native_command(h, move |_| Ok(ran.send(())?))
    });
    assert_eq!(skipped.unwrap_err().kind(), ErrorKind::Fault);
    assert!(has_run.try_recv().is_err());
}

#[test]
fn dependents_are_launched_behind_a_running_kernel_and_see_its_failure() {
    let _alone = alone();
    for (at, fails) in [(0, false), (9, true)] {
        let (queue, x) = (gpu_queue(), Buffer::<u32>::zeros(4));
        increment(&queue, &x).wait().unwrap();
        let slow = slowly_write(&queue, &x, at);
        let last = Vec::from_iter((0..5).map(|_| increment(&queue, &x))).pop().unwrap();
        while last.status() == Status::Submitted {
            std::thread::yield_now();
        }
        assert_eq!(slow.status(), Status::Running, "the dependents waited on the host");
        assert_eq!(last.wait().map_err(|error| error.kind()), if fails { Err(ErrorKind::Fault) } else { Ok(()) });
    }
}

#[test]
fn transfers_overlap_with_a_running_kernel() {
    let _alone = alone();
    let (queue, x) = (gpu_queue(), Buffer::<u32>::zeros(1));
    let round_trip = || {
        let y = Buffer::from_iter(0..1_u32 << 18);
        increment(&queue, &y);
        assert!(contents(&y).into_iter().eq(1..=1 << 18));
    };
    round_trip();
    slowly_write(&queue, &x, 0).wait().unwrap();
    let slow = slowly_write(&queue, &x, 0);
    while slow.status() == Status::Submitted {
        std::thread::yield_now();
    }
    round_trip();
    assert_eq!(slow.status(), Status::Running, "the transfers waited for the kernel");
}

#[test]
fn imported_memory_is_used_in_place_and_released_with_the_buffer() -> Result<(), BoxError> {
    let _alone = alone();
    let queue = gpu_queue();
    let _context = cust::context::Context::new(cust::device::Device::get_device(0)?)?;
    let memory = Arc::new(DeviceBuffer::from_slice(&[5_u32, 6, 7, 8, 9])?);
    cust::context::CurrentContext::synchronize()?;
    let address = memory.as_device_ptr().as_raw();
    // SAFETY: these are the last four elements, whose upload has finished.
    let x: Buffer<u32> = unsafe { import(address + 4, 4, memory.clone())? };
    x.modify(|x| x[0] = 60);
    increment(&queue, &x).wait()?;
    assert_eq!(memory.as_host_vec()?, [5, 61, 8, 9, 10]);
    drop(x);
    assert_eq!(Arc::strong_count(&memory), 1);
    // SAFETY: it is refused before any use.
    assert_eq!(unsafe { import::<u32, 1>(address + 1, 1, ()) }.unwrap_err().kind(), ErrorKind::InvalidArgument);
    Ok(())
}

#[test]
fn a_cust_buffer_is_imported_by_type_and_used_on_a_cust_stream() -> Result<(), BoxError> {
    use cust::memory::{AsyncCopyDestination, DeviceSlice};

    let _alone = alone();
    let queue = gpu_queue();
    let _context = cust::context::Context::new(cust::device::Device::get_device(0)?)?;
    let values = Vec::from_iter((0..1 << 20).map(|k: u32| k.wrapping_mul(0x9e37_79b1) | 1));
    let x = import_buffer(DeviceBuffer::from_slice(&values)?)?;
    let y = Buffer::<u32>::zeros(x.len());
    // The copy must wait for this, and the last increment for the copy.
    slowly_write(&queue, &x, 0);
    queue.submit_blocking(|mut h| {
        let (x, y) = (h.read(&x), h.overwrite(&y));
        enqueue(h, move |cuda| {
            // SAFETY: both accessors have this many elements, and the command keeps them until the copy has ended.
            unsafe {
                let from = DeviceSlice::from_raw_parts(cuda.pointer(x)?, x.len());
                Ok(DeviceSlice::from_raw_parts(cuda.pointer(y)?, y.len())
                    .async_copy_from(&from, cuda.cust_stream()?)?)
            }
        })
    })?;
    increment(&queue, &y);
    let (x, y) = (contents(&x), contents(&y));
    assert!(x[0] != values[0] && x[1..] == values[1..]);
    assert!(x.iter().map(|x| x.wrapping_add(1)).eq(y));
    assert!(import_buffer(DeviceBuffer::<f32>::from_slice(&[])?)?.is_empty());
    Ok(())
}

#[test]
fn what_a_closure_captured_lives_until_its_work_has_finished() {
    /// Takes a tenth of a second.
    const SPIN: &str = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry spin() {
        .reg .u64 %now, %end; .reg .pred %early;
        mov.u64 %end, %globaltimer; add.u64 %end, %end, 100000000;
        again: mov.u64 %now, %globaltimer; setp.lt.u64 %early, %now, %end; @%early bra again;
        ret; }";
    let _alone = alone();
    let queue = gpu_queue();
    let _context = cust::context::Context::new(cust::device::Device::get_device(0).unwrap()).unwrap();
    for fails in [false, true] {
        let captured = Arc::new(cust::module::Module::from_ptx(SPIN, &[]).unwrap());
        let (ran, has_run) = mpsc::channel();
        let native = queue.submit_blocking(|h| {
            let captured = captured.clone();
            enqueue(h, move |cuda| {
                let stream = cuda.cust_stream()?;
                // SAFETY: the kernel has no parameters, and touches no memory.
                unsafe { launch!(captured.spin<<<1, 1, 0, stream>>>())? };
                ran.send(Arc::strong_count(&captured))?;
                if fails { Err("refused".into()) } else { Ok(()) }
            })
        });
        assert_eq!(has_run.recv(), Ok(2));
        std::thread::sleep(std::time::Duration::from_millis(10));
        let holders = Arc::strong_count(&captured);
        let native = native.unwrap();
        assert_eq!((native.status(), holders), (Status::Running, 2));
        assert_eq!(native.wait().is_err(), fails);
        assert_eq!(Arc::strong_count(&captured), 1);
    }
}

#[test]
fn provoked_import_of_host_memory_is_refused() {
    let on_host = [0_u32; 4];
    // SAFETY: it is refused before any use.
    let refused = unsafe { import::<u32, 1>(on_host.as_ptr() as u64, 4, ()) };
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
}

/// A fault ends the process's use of the GPU, so the test runs in a process of its own.
#[test]
fn provoked_device_fault_fails_all_pending_and_later_work() {
    const IS_CHILD: &str = "WINDROW_TEST_FAULT";
    const TRAP: &str = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry stop() { trap; }";
    let _alone = alone();
    if std::env::var_os(IS_CHILD).is_none() {
        let child = Command::new(std::env::current_exe().unwrap())
            .arg("provoked_device_fault")
            .env(IS_CHILD, "1")
            .output()
            .unwrap();
        let output = String::from_utf8_lossy(&child.stdout);
        return assert!(child.status.success() && output.contains("1 passed"), "{output}");
    }
    let (queue, x, y) = (gpu_queue(), Buffer::<u32>::zeros(4), Buffer::<u32>::zeros(4));
    increment(&queue, &y).wait().unwrap();
    let trap = queue.submit_blocking(|mut h| {
        h.write(&x);
        native_command(h, |cuda| {
            let module = Box::leak(Box::new(cust::module::Module::from_ptx(TRAP, &[])?));
            let (stop, none) = (module.get_function("stop")?.to_raw(), std::ptr::null_mut());
            // SAFETY: the kernel has no parameters, and touches no memory.
            check(unsafe { cuLaunchKernel(stop, 1, 1, 1, 1, 1, 1, 0, cuda.stream().cast(), none, none) })
        })
    });
    let pending = Vec::from_iter((0..1000).map(|_| increment(&queue, &x)));
    for event in [trap.unwrap()].into_iter().chain(pending) {
        assert_eq!(event.wait().unwrap_err().kind(), ErrorKind::Device);
    }
    assert_eq!(increment(&queue, &y).wait().unwrap_err().kind(), ErrorKind::Device);
    assert_eq!(y.read().wait().unwrap_err().kind(), ErrorKind::Device);
    let host = Queue::new(Device::host().unwrap());
    run(&host, |h| h.fill(&x, 7)).unwrap();
    assert_eq!(contents(&x), [7; 4]);
}

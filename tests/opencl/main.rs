//! What only OpenCL can show: missing and broken drivers, inexact arithmetic, and its own limits. Some of it needs a device.

#[path = "../common/mod.rs"]
mod common;

use common::{contents, in_own_process, random_f32, run, tree};
use windrow::prelude::*;
use windrow::{DeviceKind, Error, ErrorKind};

fn opencl_queue() -> Queue {
    Queue::new(Device::opencl(0).expect("an OpenCL device"))
}

fn check_does_no_harm() {
    let refusal = Device::opencl(0).unwrap_err();
    assert!(refusal.kind() == ErrorKind::Unavailable && refusal.to_string().contains("install"), "{refusal}");
    assert!(Device::all().unwrap().iter().all(|device| device.kind() != DeviceKind::OpenCl));
    let queue = Queue::new(Device::best().unwrap());
    assert_eq!(run(&queue, |h| h.parallel_for(9, count(), kernel!(|_, n| n.combine(true)))).unwrap(), 9);
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_or_broken_driver_does_no_harm() {
    let name = "a_missing_or_broken_driver_does_no_harm";
    // The process that checks must name the same folders.
    let root = std::env::temp_dir().join("windrow-test-drivers");
    for (folder, library) in [("none", None), ("missing", Some("libnot-there.so")), ("broken", Some("libm.so.6"))] {
        let vendors = root.join(folder);
        std::fs::create_dir_all(&vendors).unwrap();
        library.inspect(|library| std::fs::write(vendors.join("vendor.icd"), library).unwrap());
        let variables =
            [("OCL_ICD_VENDORS", vendors.to_str().unwrap()), ("OCL_ICD_FILENAMES", ""), ("WINDROW_DEVICE", "")];
        in_own_process(name, &variables, check_does_no_harm);
    }
    in_own_process(name, &[("OPENCL_DYLIB_PATH", "libm.so.6"), ("WINDROW_DEVICE", "")], check_does_no_harm);
}

/// PoCL can be made to compute wrongly, and still reports that it does not. Other drivers stay exact.
#[test]
fn what_a_device_cannot_keep_is_refused_by_name() {
    let flags = [("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero")];
    in_own_process("what_a_device_cannot_keep_is_refused_by_name", &flags, || {
        let queue = opencl_queue();
        let x = Buffer::from_vec(vec![f32::MIN_POSITIVE, 3.0]);
        let halved = run(&queue, |mut h| {
            let x = h.write(&x);
            h.parallel_for(2, (), kernel!(|i| x[i] *= 0.5))
        });
        let roots =
            run(&queue, |h| h.parallel_for(5, max::<f64>(), kernel!(|i, most| most.combine((i as f64).sqrt()))));
        if !queue.device_name().contains("(cpu-") {
            return assert_eq!((contents(&x), roots.unwrap()), (vec![f32::MIN_POSITIVE / 2.0, 1.5], 2.0));
        }
        for (refusal, words) in [(halved.unwrap_err(), "`f32` subnormals"), (roots.unwrap_err(), "exact `f64`")] {
            assert!(refusal.kind() == ErrorKind::Unsupported && refusal.to_string().contains(words), "{refusal}");
        }
        assert_eq!(contents(&x), [f32::MIN_POSITIVE, 3.0]);

        // What promises no bits, or only moves floats, still runs.
        let moved = Buffer::<f32>::zeros(2);
        run(&queue, |h| h.sort(&x, &moved, Direction::Descending)).unwrap();
        assert_eq!(contents(&moved), [3.0, f32::MIN_POSITIVE]);
        run(&queue, |mut h| {
            let moved = h.write(&moved);
            h.parallel_for(1, (), kernel!(fast_math, |i| moved[i] *= 2.0))
        })
        .unwrap();
        assert_eq!(contents(&moved)[0], 6.0);
    });
}

#[test]
fn a_buffer_above_the_largest_allocation_fails_its_command() {
    let queue = opencl_queue();
    let refusal = run(&queue, |h| h.fill(&Buffer::<u8>::zeros(1 << 39), 1)).unwrap_err();
    assert!(
        refusal.kind() == ErrorKind::OutOfMemory && refusal.to_string().contains("largest allocation"),
        "{refusal}"
    );
    let small = Buffer::<u8>::zeros(3);
    run(&queue, |h| h.fill(&small, 1)).unwrap();
    assert_eq!(contents(&small), [1; 3]);
}

#[test]
fn parts_of_a_buffer_move_between_all_devices() -> Result<(), Error> {
    const PART: usize = 10_007;
    let queues = Vec::from_iter(Device::all()?.into_iter().chain([opencl_queue().device()]).map(Queue::new));
    let mut expected = random_f32(1, 4 * PART);
    let x = Buffer::from_vec(expected.clone());
    // Nothing waits, so parts are on several queues at once.
    for (round, part) in (0..queues.len()).flat_map(|round| (0..4).map(move |part| (round, part))) {
        let range = part * PART..(part + 1) * PART;
        let own = x.slice(range.clone())?;
        queues[(round + part) % queues.len()].submit_blocking(|mut h| {
            let own = h.write(&own);
            h.parallel_for(PART, (), kernel!(|i| own[i] = own[i] / 3.0 + round as f32))
        })?;
        expected[range].iter_mut().for_each(|value| *value = *value / 3.0 + round as f32);
    }
    let total = run(&opencl_queue(), |mut h| {
        let x = h.read(&x);
        h.parallel_for(x.len(), sum::<f32>().deterministic(), kernel!(|i, total| total += x[i]))
    })?;
    assert_eq!(Some(total), tree(&Vec::from_iter(expected.iter().copied().map(Some)), &|a, b| a + b));
    assert_eq!(contents(&x), expected);
    Ok(())
}

#[test]
#[cfg(feature = "cuda")]
fn a_native_cuda_command_is_refused() {
    let refusal = run(&opencl_queue(), |h| windrow::cuda::enqueue(h, |_| Ok(()))).unwrap_err();
    assert!(refusal.kind() == ErrorKind::Unsupported && refusal.to_string().contains("native CUDA"), "{refusal}");
}

//! Choosing a device, and what a host pool costs when idle or gone.

use std::collections::HashSet;

use windrow::prelude::*;
use windrow::{DeviceKind, ErrorKind};

use crate::common::{device, run};
use crate::fake_accelerator::FakeAccelerator;
use crate::support::{in_own_process, total};

#[test]
fn devices_are_listed_and_parsed() {
    let names = Vec::from_iter(Device::all().unwrap().iter().map(Device::to_string));
    assert!(names[0].starts_with("host (") && names.contains(&device().to_string()), "{names:?}");
    assert_eq!(" HOST ".parse::<Device>().unwrap().name(), names[0]);
    assert_eq!(Queue::new(Queue::new(device())).device_name(), device().name());
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:x", "opencl:", "opencl:x", "host:0"] {
        assert_eq!(name.parse::<Device>().unwrap_err().kind(), ErrorKind::InvalidArgument, "{name}");
    }
    for name in ["cuda:9999", "opencl:9999"] {
        assert_eq!(name.parse::<Device>().unwrap_err().kind(), ErrorKind::Unavailable, "{name}");
    }
    for threads in [0, 1025] {
        assert_eq!(Device::host_with_threads(threads).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn a_queue_gives_its_device_which_equals_no_other() {
    let pools = [(); 2].map(|()| Device::host_with_threads(1).unwrap());
    let fakes = [(); 2].map(|()| Queue::new(FakeAccelerator::new()).device());
    let devices = [&Device::all().unwrap()[..], &pools, &fakes].concat();
    for device in &devices {
        assert_eq!(Queue::new(device).device(), *device);
        assert_eq!(Queue::builder(Queue::new(device)).in_order().build().unwrap().device(), *device);
        assert_eq!(device.kind() == DeviceKind::Cuda, device.name().starts_with("cuda:"));
        assert_eq!(device.kind() == DeviceKind::OpenCl, device.name().starts_with("opencl:"));
        assert_eq!(device.kind() == DeviceKind::Cuda, device.cuda_ordinal().is_some());
    }
    assert_eq!(HashSet::<Device>::from_iter([devices.clone(), Device::all().unwrap()].concat()).len(), devices.len());
}

#[test]
fn a_back_end_refuses_at_submit_and_nothing_is_lost() {
    let queue = Queue::builder(FakeAccelerator::new()).in_flight_limit(1).build().unwrap();
    let x = Buffer::from_vec(vec![2_u32, 3]);
    let grouped = |mut h: Handler| {
        h.label("grouped");
        let x = h.overwrite(&x);
        h.parallel_for(NdRange::new(2, 2), (), group_kernel!(|g| _ = g.each(|i| x[i] = 1)))
    };
    for refusal in [queue.submit_blocking(grouped).unwrap_err(), queue.precompile(grouped).unwrap_err()] {
        assert_eq!((refusal.kind(), refusal.label()), (ErrorKind::Unsupported, Some("grouped")));
    }
    assert_eq!(run(&queue, |h| total(h, &x)).unwrap(), 5);
}

#[test]
fn an_unknown_instruction_set_is_refused() {
    in_own_process("devices::an_unknown_instruction_set_is_refused", &[("WINDROW_SIMD", "sse9")], || {
        let error = Device::host().unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains("`sse9`"), "{error:?}");
    });
}

/// `fast_math` shows which code ran: it contracts only with a set that has FMA.
#[cfg(all(target_arch = "x86_64", not(target_feature = "fma")))]
#[test]
fn the_baseline_is_held_to() {
    in_own_process("devices::the_baseline_is_held_to", &[("WINDROW_SIMD", "baseline")], || {
        let nearly_one = 1.0 + f32::EPSILON;
        let square = nearly_one * nearly_one;
        let residue = run(&Queue::new(Device::host().unwrap()), |h| {
            h.parallel_for(
                1000,
                max::<f32>(),
                kernel!(fast_math, |_, most| most.combine(nearly_one * nearly_one - square)),
            )
        });
        assert!(nearly_one.mul_add(nearly_one, -square) > 0.0);
        assert_eq!(residue.unwrap(), 0.0);
    });
}

#[test]
fn the_environment_chooses_the_device_or_gets_a_clear_error() {
    let name = "devices::the_environment_chooses_the_device_or_gets_a_clear_error";
    in_own_process(name, &[("WINDROW_DEVICE", "host"), ("WINDROW_THREADS", "7")], || {
        assert_eq!(device().name(), "host (7 threads)");
        assert_eq!(run(&Queue::new(device()), |h| total(h, &Buffer::from_vec(vec![2, 3]))).unwrap(), 5);
    });
    let refused = [
        ("tpu", "", ErrorKind::InvalidArgument, "WINDROW_DEVICE: `tpu` is not a device: give `host`"),
        ("pocl", "", ErrorKind::InvalidArgument, "WINDROW_DEVICE: `pocl` is not a device: give `opencl`"),
        ("cuda:9999", "", ErrorKind::Unavailable, "WINDROW_DEVICE: "),
        ("host", "many", ErrorKind::InvalidArgument, "WINDROW_THREADS: `many` is not a number"),
        ("host", "-1", ErrorKind::InvalidArgument, "WINDROW_THREADS: `-1` is not a number"),
        ("host", "0", ErrorKind::InvalidArgument, "WINDROW_THREADS: a host device has 1 to 1024 threads"),
    ];
    for (device, threads, kind, text) in refused {
        in_own_process(name, &[("WINDROW_DEVICE", device), ("WINDROW_THREADS", threads)], || {
            let error = Device::best().unwrap_err();
            assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_pool_uses_no_cpu_and_a_dropped_one_no_threads() {
    use std::time::Duration;

    use crate::support::{add, eventually};

    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let cpu_ticks = || {
        let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
        let after_name = stat.rsplit_once(')').unwrap().1.split_whitespace();
        after_name.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum::<u64>()
    };
    in_own_process("devices::an_idle_pool_uses_no_cpu_and_a_dropped_one_no_threads", &[], || {
        let before = threads();
        let x = Buffer::<u32>::zeros(200_000);
        let queue = Queue::new(Device::host_with_threads(4).unwrap());
        run(&queue, |h| add(h, &x, 1)).unwrap();
        assert_eq!(threads(), before + 4);

        std::thread::sleep(Duration::from_millis(50));
        let start = cpu_ticks();
        std::thread::sleep(Duration::from_millis(500));
        assert!(cpu_ticks() - start <= 2, "one spinning thread would use 50 ticks");

        drop(queue);
        eventually(|| threads() == before);
        assert_eq!(x.read().wait().unwrap()[199_999], 1);
    });
}

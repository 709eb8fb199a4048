//! Choosing a device, and what a host pool costs when idle or gone.

use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{device, run};
use crate::support::{in_own_process, total};

#[test]
fn devices_are_listed_and_parsed() {
    let names = Vec::from_iter(Device::all().unwrap().iter().map(Device::to_string));
    assert!(names[0].starts_with("host (") && names.contains(&device().to_string()), "{names:?}");
    assert_eq!(" HOST ".parse::<Device>().unwrap().name(), names[0]);
    assert_eq!(Queue::new(Queue::new(device())).device_name(), device().name());
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:x", "host:0"] {
        assert_eq!(name.parse::<Device>().unwrap_err().kind(), ErrorKind::InvalidArgument, "{name}");
    }
    assert_eq!("cuda:9999".parse::<Device>().unwrap_err().kind(), ErrorKind::Unavailable);
    for threads in [0, 1025] {
        assert_eq!(Device::host_with_threads(threads).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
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
        let (before, x) = (threads(), Buffer::<u32>::zeros(200_000));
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

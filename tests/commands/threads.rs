//! Host work neither hangs for lack of threads nor keeps them.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, limit_address_space, queue, run};
use crate::support::{Gate, eventually, in_own_process, random_u32, total};

const CROWD: usize = 600;

fn assert_host_work_runs(queue: &Queue) {
    let x = Buffer::from_vec(vec![1_u32; 100_000]);
    x.modify(|x| x[0] = 5).wait().unwrap();
    assert_eq!(x.slice(..50_000).unwrap().read().wait().unwrap()[0], 5);
    assert_eq!(run(queue, |h| h.host_task((), |()| Ok(7))).unwrap(), 7);
    assert_eq!(Event::from_future(async { 8 }).wait().unwrap(), 8);
}

fn threads_named(prefix: &str) -> usize {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    tasks
        .filter(|task| std::fs::read_to_string(task.path().join("comm")).is_ok_and(|name| name.starts_with(prefix)))
        .count()
}

#[test]
fn pending_futures_take_no_threads() {
    let (senders, events): (Vec<_>, Vec<_>) = (0..20_000)
        .map(|_| futures::channel::oneshot::channel::<usize>())
        .map(|(sender, receiver)| (sender, Event::from_future(receiver)))
        .unzip();
    assert_host_work_runs(&queue());
    senders.into_iter().enumerate().for_each(|(k, sender)| sender.send(k).unwrap());
    assert!(Event::join(events).wait().unwrap().into_iter().eq((0..20_000).map(Ok)));
}

#[test]
fn blocked_host_tasks_hold_up_nothing() {
    let gates = Vec::from_iter((0..1100).map(|_| Gate::new()));
    assert_host_work_runs(&queue());
    drop(gates);
}

#[test]
fn host_tasks_can_all_wait_for_other_work_at_once() -> Result<(), Error> {
    let queue = queue();
    let data = random_u32(1, 20_000);
    let x = Buffer::from_vec(data.clone());
    let everyone = Arc::new(Barrier::new(CROWD));
    let tasks = (0..CROWD).map(|k| {
        let (x, everyone) = (x.clone(), everyone.clone());
        let task = move |()| {
            everyone.wait();
            Ok(x.slice(k..)?.read().wait()?[0] + Buffer::from_vec(vec![1]).modify(|one| one[0]).wait()?)
        };
        queue.submit_blocking(|h| h.host_task((), task)).unwrap()
    });
    assert!(Event::join(tasks).wait()?.into_iter().eq(data[..CROWD].iter().map(|value| value + 1)));
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn idle_threads_exit() {
    in_own_process("threads::idle_threads_exit", &[], || {
        let gates = Vec::from_iter((0..50).map(|_| Gate::new()));
        eventually(|| threads_named("windrow-task") >= 50);
        drop(gates);
        // A trickle of work keeps no more threads than it needs.
        let queue = queue();
        eventually(|| {
            assert_host_work_runs(&queue);
            threads_named("windrow-task") <= 5
        });
        eventually(|| threads_named("windrow-task") + threads_named("windrow-chore") == 0);
        assert_host_work_runs(&queue);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn without_room_for_more_threads_tasks_run_or_are_refused() {
    let name = "threads::without_room_for_more_threads_tasks_run_or_are_refused";
    // A GPU's driver needs address space without end.
    in_own_process(name, &[("WINDROW_DEVICE", "host"), ("MALLOC_ARENA_MAX", "1")], || {
        let queue = queue();
        let x = Buffer::from_vec(vec![2, 3]);
        let sleep = |()| {
            std::thread::sleep(Duration::from_millis(1));
            Ok(())
        };
        let nap = || queue.submit_blocking(|h| h.host_task((), sleep));

        // Not one thread can start.
        limit_address_space(1 << 20);
        assert_eq!(nap().unwrap().wait().unwrap_err().kind(), ErrorKind::Unavailable);
        assert_eq!(Event::from_future(async { 8 }).wait().unwrap(), 8);
        assert_eq!(run(&queue, |h| total(h, &x)).unwrap(), 5);

        // A few can, which is enough for tasks that end.
        limit_address_space(80 << 20);
        Event::join((0..400).map(|_| nap().unwrap())).wait().unwrap();

        // It is not for these, so the last are refused.
        let gates = Vec::from_iter((0..400).map(|_| Gate::new()));
        assert_eq!(gates[399].event.wait().unwrap_err().kind(), ErrorKind::Unavailable);
        drop(gates);
        assert_host_work_runs(&queue);
        assert_eq!(contents(&x), [2, 3]);
    });
}

use windrow::Error;
use windrow::prelude::*;

use crate::common::{contents, queue, run};
use crate::support::{Gate, add, assert_held, host_queue};
use crate::{counting, replay, total_stage};

#[test]
fn a_recording_keeps_its_buffers_and_a_replay_its_recording() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::from_vec(vec![5; 1000]);
    let recording = counting(&x);
    assert_eq!(x.into_vec().wait()?, [5; 1000]);
    assert_eq!(replay(&queue, &recording)?, 6000);
    // These would get its memory, if that were free.
    for _ in 0..8 {
        run(&queue, |h| h.fill(&Buffer::<u32>::zeros(1000), 99))?;
    }
    let gate = Gate::new();
    let last = queue.submit_blocking(|h| crate::support::after(h, &gate.event).replay(&recording))?;
    drop(recording);
    gate.open();
    assert_eq!(last.wait()?, 7000);
    Ok(())
}

#[test]
fn a_replay_sees_what_others_have_written_and_leaves_snapshots_alone() -> Result<(), Error> {
    let (queue, host) = (queue(), host_queue());
    let x = Buffer::from_vec(vec![10, 20]);
    let recording = counting(&x);
    assert_eq!(replay(&queue, &recording)?, 32);
    x.modify(|x| x[0] = 100).wait()?;
    assert_eq!(replay(&queue, &recording)?, 123);

    let snapshot = x.read().wait()?;
    assert_eq!(replay(&queue, &recording)?, 125);
    assert_eq!(replay(&host, &recording)?, 127);
    assert_eq!(*snapshot, [101, 22]);

    host.submit_blocking(|h| add(h, &x.slice(1..)?, 1000))?;
    assert_eq!(replay(&queue, &recording)?, 1129);
    assert_eq!(contents(&x), [104, 1025]);
    Ok(())
}

#[test]
fn a_replay_waits_for_every_buffer_of_its_stages_and_of_its_handler() -> Result<(), Error> {
    let queue = queue();
    let [written, read, other] = [(); 3].map(|()| Buffer::from_vec(vec![1_u32; 4]));
    let recording = Recording::new(|group| {
        total_stage(group, &written)?;
        crate::add_stage(group, &written.slice(1..3)?, 1)?;
        total_stage(group, &read)
    })?;
    let submit = || {
        queue.submit_blocking(|mut h| {
            h.read(&other);
            h.replay(&recording)
        })
    };
    let _reader = Gate::reading(&read);
    assert_eq!(submit()?.wait()?, 4);
    drop(_reader);
    for hold in [
        |[written, ..]: [_; 3]| Gate::reading(written),
        |[_, read, _]: [_; 3]| Gate::writing(read),
        |[.., other]: [_; 3]| Gate::writing(other),
    ] {
        let gate = hold([&written, &read, &other]);
        let event = submit()?;
        assert_held(&event);
        gate.open();
        assert_eq!(event.wait()?, 4);
    }
    assert_eq!(contents(&written), [1, 5, 5, 1]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn many_tasks_replay_one_recording_at_once() -> Result<(), Error> {
    let (x, counter, factor) = (Buffer::from_iter(1..=30_000_u64), Buffer::zeros(1), Parameter::<u64>::new());
    // It writes no buffer, so nothing orders its replays.
    let reading = Recording::new(|group| {
        let x = group.read(&x);
        let total = || sum::<u64>().deterministic();
        group.repeat(3, |group| group.parallel_for(x.len(), total(), kernel!(|i, total| total += x[i] * factor)))
    })?;
    let writing = counting(&counter);
    let task = |number: u64| {
        let (queue, reading, writing) = (queue(), reading.clone(), writing.clone());
        tokio::spawn(async move {
            let mut counts = Vec::new();
            for value in 100 * number..100 * number + 25 {
                let total = queue.submit(async |h| h.replay(reading.with(factor, value))).await?;
                counts.push(queue.submit(async |h| h.replay(&writing)).await?.await?);
                assert_eq!(total.await?, 450_015_000 * value);
            }
            Ok::<_, Error>(counts)
        })
    };
    let mut counts = Vec::new();
    for task in Vec::from_iter((0..8).map(task)) {
        counts.extend(task.await.unwrap()?);
    }
    counts.sort_unstable();
    assert_eq!(counts, Vec::from_iter(1..=200));
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(debug_assertions, ignore = "it takes a minute unoptimised")]
fn huge_numbers_of_replays_leave_memory_flat() {
    crate::common::in_own_process("staleness::huge_numbers_of_replays_leave_memory_flat", &[], || {
        let resident_pages = || -> usize {
            std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap()
        };
        let queue = Queue::builder(crate::common::device()).in_flight_limit(64).build().unwrap();
        let x = Buffer::zeros(1);
        let recording = counting(&x);
        let pages_after = |replays| {
            (0..replays).for_each(|_| drop(queue.submit_blocking(|h| h.replay(&recording)).unwrap()));
            queue.wait_blocking().unwrap();
            resident_pages()
        };
        let [early, late] = [100_000, 900_000].map(pages_after);
        assert_eq!(contents(&x), [1_000_000]);
        assert!(late < early + 512, "{early} pages became {late}");
    });
}

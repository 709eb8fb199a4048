use windrow::prelude::*;
use windrow::{Error, ErrorKind, MultiKernel, RecordError, Status};

use crate::common::{contents, in_own_process, queue, run};
use crate::support::{Gate, add, after, assert_caused_by, bad_index, eventually, labelled};
use crate::{add_stage, assert_refused, counting, replay, total_stage};

/// Counts up, and fails once the count reaches `fatal`.
fn count_up(group: &mut MultiKernel, x: &Buffer<u32>, fatal: Parameter<u32>) -> Result<(), RecordError> {
    add_stage(group, x, 1)?;
    let x = group.read(x);
    group.single_task(kernel!(|| assert!(x[0] != fatal, "the count is {}", x[0])))
}

#[test]
fn a_fault_names_its_stage_and_round_and_the_next_replay_is_unharmed() -> Result<(), Error> {
    let queue = queue();
    let (x, flag, fatal) = (Buffer::<u32>::zeros(1), Buffer::from_vec(vec![true]), Parameter::new());
    for (rounds, has_flag) in [(20, false), (3001, false), (20, true)] {
        let recording = Recording::new(|group| {
            group.fill(&x, 0)?;
            if has_flag {
                group.repeat_while(&flag, rounds, |group| count_up(group, &x, fatal))?;
            } else {
                group.repeat(rounds, |group| count_up(group, &x, fatal))?;
            }
            total_stage(group, &x)
        })?;
        for round in [0, 7, rounds / 2, rounds - 1] {
            let failed = run(&queue, |h| labelled(h, "count").replay(recording.with(fatal, round as u32 + 1)));
            let error = failed.unwrap_err();
            assert_eq!((error.kind(), error.stage(), error.round()), (ErrorKind::Fault, Some(2), Some(round)));
            let text = error.to_string();
            assert!(text.contains(&format!("stage 2 (single_task at {}:12), round {round}: ", file!())), "{text}");
            assert!(text.ends_with(&format!("the count is {}", round + 1)), "{text}");
            assert_caused_by(x.read().wait(), "count");
            assert_eq!(run(&queue, |h| h.replay(recording.with(fatal, 0)))?, rounds as u32);
        }
    }
    queue.wait_blocking()
}

#[test]
fn a_fault_ends_every_loop_around_it() -> Result<(), Error> {
    let (x, flag, fatal) = (Buffer::<u32>::zeros(1), Buffer::from_vec(vec![true]), Parameter::new());
    let recording = Recording::new(|group| {
        group.repeat(usize::MAX, |group| group.repeat_while(&flag, 10, |group| count_up(group, &x, fatal)))
    })?;
    let error = run(&queue(), |h| h.replay(recording.with(fatal, 1235))).unwrap_err();
    assert!(error.to_string().contains("round 4 of round 123: "), "{error}");
    Ok(())
}

#[test]
fn working_buffers_keep_no_failure() -> Result<(), Error> {
    let queue = queue();
    let keys = Buffer::from_iter((0..100_000).map(|k| k * 7919 % 100_003_u32));
    let (x, best, flag, fatal) = (Buffer::zeros(1), Buffer::zeros(1), Buffer::from_vec(vec![true]), Parameter::new());
    let recording = Recording::new(|group| {
        group.fill(&x, 0)?;
        group.fill(&best, 0)?;
        group.repeat_while(&flag, 2, |group| {
            let own = group.scratch(3);
            add_stage(group, &own, 1)?;
            group.top_k(&keys, &best)?;
            count_up(group, &x, fatal)
        })
    })?;
    let error = run(&queue, |h| h.replay(recording.with(fatal, 2))).unwrap_err();
    assert_eq!((error.stage(), error.round()), (Some(5), Some(1)));
    assert_eq!(run(&queue, |h| h.replay(recording.with(fatal, 0)))?, 2);
    assert_eq!(contents(&keys)[contents(&best)[0]], contents(&keys).into_iter().max().unwrap());
    Ok(())
}

#[test]
fn bad_data_for_a_stage_is_blamed_on_it() -> Result<(), Error> {
    let (offsets, totals) = (Buffer::from_vec(vec![0_u32, 5, 3]), Buffer::<u32>::zeros(2));
    let recording = Recording::new(|group| {
        group.fill(&totals, 0)?;
        group.parallel_for(8, sum::<u32>().into_segments(&offsets, &totals), kernel!(|_, total| total += 1))
    })?;
    let error = replay(&queue(), &recording).unwrap_err();
    assert_eq!((error.kind(), error.stage(), error.round()), (ErrorKind::InvalidArgument, Some(1), None));
    Ok(())
}

#[test]
fn failure_passes_into_a_replay_and_out_of_it() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::<u32>::zeros(4);
    let recording = counting(&x);
    let fatal = Parameter::new();
    let failing = Recording::new(|group| count_up(group, &x, fatal))?;
    for is_replay in [false, true, false] {
        run(&queue, |h| h.fill(&x, 0))?;
        assert_eq!(replay(&queue, &recording)?, 4);
        // On a GPU, all are launched before the first has failed.
        let gate = Gate::new();
        queue.submit_blocking(|h| {
            let h = labelled(after(h, &gate.event), "culprit");
            if is_replay { h.replay(failing.with(fatal, 2)) } else { bad_index(h, &x) }
        })?;
        let replayed = queue.submit_blocking(|h| h.replay(&recording))?;
        let later = queue.submit_blocking(|h| add(h, &x, 1))?;
        gate.open();
        assert_caused_by(replayed.wait(), "culprit");
        assert_caused_by(later.wait(), "culprit");
    }
    Ok(())
}

/// Alone, since loading another test's kernel would wait for a loop that never ends.
#[test]
fn a_replay_stops_in_mid_loop_and_can_run_again() {
    in_own_process("failure::a_replay_stops_in_mid_loop_and_can_run_again", &[], || stop_replays().unwrap());
}

fn stop_replays() -> Result<(), Error> {
    let queue = queue();
    let (x, never, limit) = (Buffer::<u64>::zeros(1), Buffer::<bool>::zeros(1), Parameter::<u64>::new());
    let counting = Recording::new(|group| {
        let flag = group.scratch(1);
        group.fill(&x, 0)?;
        group.fill(&flag, true)?;
        let (x, goes_on) = (group.write(&x), group.write(&flag));
        group.repeat_while(&flag, usize::MAX, |group| {
            group.single_task(kernel!(|| {
                x[0] += 1;
                goes_on[0] = x[0] < limit;
            }))
        })
    })?;
    let idle = Recording::new(|group| {
        group.repeat(usize::MAX, |group| group.repeat_while(&never, 1, |group| group.fill(&Buffer::zeros(1), 1_u8)))
    })?;
    let one_long_kernel = Recording::new(|group| {
        group.parallel_for(1 << 46, sum::<u64>(), kernel!(|i, total| total += (i * i) as u64)).map(drop)
    })?;

    fn check_stops<T: Clone + Send + Sync + std::fmt::Debug + 'static>(event: Event<T>) {
        eventually(|| event.status() == Status::Running);
        std::thread::sleep(std::time::Duration::from_millis(50));
        event.stop();
        assert_refused(event.wait(), ErrorKind::Cancelled, "stopped");
    }
    // The second time, nothing is left to compile.
    for _ in 0..2 {
        check_stops(queue.submit_blocking(|h| h.replay(counting.with(limit, u64::MAX)))?);
        assert_eq!(run(&queue, |h| h.replay(counting.with(limit, 30)))?, 30);
        check_stops(queue.submit_blocking(|h| h.replay(&one_long_kernel))?);
    }
    check_stops(queue.submit_blocking(|h| h.replay(&idle))?);
    let keys = Buffer::<u64>::zeros(1 << 25);
    let sorts = Recording::new(|group| group.repeat(1000, |group| group.sort(&keys, &keys, Direction::Ascending)))?;
    queue.precompile(|h| h.replay(&sorts))?.wait()?;
    check_stops(queue.submit_blocking(|h| h.replay(&sorts))?);
    queue.wait_blocking()
}

#[test]
fn what_cannot_be_recorded_is_refused_by_name() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::<u32>::zeros(4);
    let event = queue.submit_blocking(|h| h.fill(&x, 1))?;
    let unsupported = ErrorKind::Unsupported;
    let with = |call: &dyn Fn(&mut MultiKernel)| {
        Recording::new(|group| {
            call(group);
            Ok(())
        })
    };
    assert_refused(with(&|group| group.depends_on(&event)), unsupported, "`depends_on`");
    assert_refused(with(&|group| group.label("name")), unsupported, "`label`");
    let recording = counting(&x);
    let overwriting = run(&queue, |mut h| {
        h.overwrite(&x);
        h.replay(&recording)
    });
    assert_refused(overwriting, unsupported, "`overwrite`");

    let foreign = run(&queue, |mut h| {
        let outer = h.read(&x);
        Recording::new(|group| group.parallel_for(4, sum::<u32>(), kernel!(|i, total| total += outer[i])))?;
        h.empty()
    });
    assert_refused(foreign, ErrorKind::AccessConflict, "`outer` belongs to another command group");
    let swapped = run(&queue, |h| {
        let mut other = h.multi_kernel();
        let amount = Parameter::<u32>::new();
        let refused = Recording::new(|group| {
            group.parallel_for(1, sum::<u32>(), kernel!(|_, total| total += amount))?;
            std::mem::swap(group, &mut other);
            Ok(())
        });
        assert_refused(refused, ErrorKind::InvalidArgument, "swapped");
        other.finish(())
    });
    assert_refused(swapped, ErrorKind::InvalidArgument, "swapped");
    assert_eq!(replay(&queue, &recording)?, 8);
    Ok(())
}

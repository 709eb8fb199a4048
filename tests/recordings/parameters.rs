use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, queue, random_f32, run};
use crate::support::{Gate, after};
use crate::{assert_refused, replay};

#[derive(Clone, Copy, Element)]
struct Line {
    is_on: bool,
    slope: f64,
    shift: i16,
}

#[test]
fn each_pending_replay_keeps_its_own_values() -> Result<(), Error> {
    let queue = queue();
    let (small, line, nothing) = (Parameter::<u8>::new(), Parameter::<Line>::new(), Parameter::<()>::new());
    let recording = Recording::new(|group| {
        let first = group.parallel_for(3, sum::<u32>(), kernel!(|_, total| total += small as u32))?;
        let second = group.parallel_for(
            NdRange::new(64, 32),
            sum::<f64>(),
            group_kernel!(|g, total| {
                let () = nothing;
                let Line { is_on, slope, shift } = line;
                let slope = if is_on { slope } else { 0.0 };
                g.each(|i| total += slope * i.linear() as f64 + (shift + small as i16) as f64);
            }),
        )?;
        Ok((first, second))
    })?;
    let gate = Gate::new();
    let submit = |k: u8| {
        let value = Line { is_on: k % 2 == 1, slope: k.into(), shift: -7 };
        let replay = recording.with(line, value).with(small, 0).with(nothing, ()).with(small, k);
        queue.submit_blocking(|h| after(h, &gate.event).replay(replay))
    };
    let events = (0..100).map(submit).collect::<Result<Vec<_>, _>>()?;
    gate.open();
    for (k, event) in (0..).zip(events) {
        assert_eq!(event.wait()?, (3 * k, f64::from(k % 2 * k * 2016) + 64.0 * (f64::from(k) - 7.0)));
    }
    Ok(())
}

#[test]
fn an_index_that_depends_on_a_parameter_is_checked_in_each_replay() -> Result<(), Error> {
    let queue = queue();
    let values = random_f32(3, 50_000);
    let (x, y) = (Buffer::from_vec(values.clone()), Buffer::<f32>::zeros(40_000));
    let shift = Parameter::<usize>::new();
    let recording = Recording::new(|group| {
        let (x, y) = (group.read(&x), group.overwrite(&y));
        group.parallel_for(y.len(), (), kernel!(|i| y[i] = x[i + shift]))
    })?;
    for distance in [0, 10_000, 10_001, 1 << 40, 17] {
        let outcome = run(&queue, |h| h.replay(recording.with(shift, distance)));
        match values.get(distance..distance + 40_000) {
            Some(expected) => assert!(outcome.is_ok() && contents(&y) == expected, "at {distance}"),
            None => assert_refused(outcome, ErrorKind::Fault, "out of bounds for length 50000"),
        }
    }
    Ok(())
}

#[test]
fn fused_stages_and_loops_see_a_parameter() -> Result<(), Error> {
    let queue = queue();
    let (x, rows) = (Buffer::<f32, 2>::zeros([40, 256]), Buffer::<f32>::zeros(40));
    let step = Parameter::<f32>::new();
    let recording = Recording::new(|group| {
        group.repeat(2, |group| {
            let (read, written) = (group.read(&x), group.write(&x));
            let peaks = max::<f32>().along(1, &rows).initialize_to_identity();
            group.parallel_for([40, 256], peaks, kernel!(|i, peak| peak.combine(read[i] + step)))?;
            let peaks = group.read(&rows);
            group.parallel_for([40, 256], (), kernel!(|i @ [row, _]| written[i] = peaks[row] * step))
        })
    })?;
    for (value, expected) in [(2.0, 12.0), (0.5, 3.375)] {
        run(&queue, |h| h.replay(recording.with(step, value)))?;
        assert!(contents(&x).iter().all(|&found| found == expected));
    }
    Ok(())
}

#[test]
fn a_missing_or_misplaced_parameter_is_refused() -> Result<(), Error> {
    let queue = queue();
    let x = Buffer::<u32>::zeros(2);
    let (amount, other) = (Parameter::<u32>::new(), Parameter::<u32>::new());
    let recording = Recording::new(|group| {
        // A stage that is refused leaves no parameter behind.
        let (twice, written) = (group.write(&x), group.write(&x));
        group.parallel_for(2, (), kernel!(|i| twice[i] = written[i] + other)).unwrap_err();
        group.parallel_for(2, (), kernel!(|i| written[i] += amount))
    })?;
    assert_refused(replay(&queue, &recording), ErrorKind::InvalidArgument, "`amount` has no value");
    let stranger = run(&queue, |h| h.replay(recording.with(amount, 1).with(other, 1)));
    assert_refused(stranger, ErrorKind::InvalidArgument, "`Parameter<u32>` that no stage captures");

    let alone = run(&queue, |h| h.parallel_for(2, sum::<u32>(), kernel!(|_, total| total += amount)));
    assert_refused(alone, ErrorKind::Unsupported, "`amount` is a `Parameter`");
    let in_a_group = run(&queue, |h| {
        let mut group = h.multi_kernel();
        group.repeat(2, |group| group.parallel_for(2, sum::<u32>(), kernel!(|_, total| total += amount)))?;
        group.finish(())
    });
    assert_refused(in_a_group, ErrorKind::Unsupported, "`amount` is a `Parameter`");
    assert_eq!(contents(&x), [0, 0]);
    Ok(())
}

#[test]
fn parameters_have_room_for_2048_bytes() -> Result<(), Error> {
    let (table, extra) = (Parameter::<[u64; 256]>::new(), Parameter::<u8>::new());
    let record = |has_extra: bool| {
        Recording::new(|group| {
            let total = group.parallel_for(256, sum::<u64>(), kernel!(|i, total| total += table[i]))?;
            if has_extra {
                group.parallel_for(1, max::<u8>(), kernel!(|_, most| most.combine(extra)))?;
            }
            Ok(total)
        })
    };
    assert_refused(record(true), ErrorKind::LimitExceeded, "with `extra`");
    let recording = record(false)?;
    assert_eq!(run(&queue(), |h| h.replay(recording.with(table, std::array::from_fn(|k| k as u64))))?, 32_640);
    Ok(())
}

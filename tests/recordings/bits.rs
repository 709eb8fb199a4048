use windrow::prelude::*;
use windrow::{Error, MultiKernel, RecordError, StageResult};

use crate::common::{contents, queue, random_f32, run};
use crate::replay;

#[test]
fn a_recorded_dot_product_gives_five_each_time() -> Result<(), Error> {
    let queue = queue();
    let (x, output) = (Buffer::from_vec(vec![1.0_f32, 2.0]), Buffer::<f32>::zeros(1));
    let dot = Recording::new(|group| {
        let x = group.read(&x);
        group.parallel_for(2, sum::<f32>().into_buffer(&output), kernel!(|i, total| total += x[i] * x[i]))
    })?;
    assert_eq!(contents(&output), [0.0], "recording runs nothing");
    for _ in 0..3 {
        run(&queue, |h| h.fill(&output, 0.0))?;
        replay(&queue, &dot)?;
        assert_eq!(contents(&output), [5.0]);
    }
    Ok(())
}

const ROWS: usize = 300;
const COLUMNS: usize = 256;
const LEN: usize = ROWS * COLUMNS;

/// A job with every kind of stage, whose output is its next input.
struct Job {
    x: Buffer<f32>,
    y: Buffer<f32>,
    kept: Counted<f32>,
    best: Buffer<usize>,
    rows: Buffer<f32>,
    bins: Buffer<f32>,
    gram: Buffer<f32, 2>,
}

type Results = (StageResult<f32>, StageResult<usize>);

impl Job {
    const STEPS: usize = 5;

    fn new() -> Self {
        Self {
            x: Buffer::from_vec(random_f32(1, LEN)),
            y: Buffer::zeros(LEN),
            kept: Counted::with_capacity(LEN),
            best: Buffer::zeros(5),
            rows: Buffer::zeros(ROWS),
            bins: Buffer::zeros(7),
            gram: Buffer::zeros([3, 3]),
        }
    }

    fn add(&self, group: &mut MultiKernel, step: usize) -> Result<(), RecordError> {
        match step {
            0 => {
                let x = group.read(&self.x);
                let sums = sum::<f32>().deterministic().inclusive_scan(&self.y);
                group.parallel_for(LEN, sums, kernel!(|i, total| total += x[i]))?;
                group.top_k(&self.y, &self.best)
            }
            1 => group.sort(&self.y, &self.x, Direction::Descending),
            2 => {
                // A GPU fuses these two.
                let x = self.x.reshape([ROWS, COLUMNS])?;
                let (read, written) = (group.read(&x), group.write(&x));
                let peaks = max::<f32>().along(1, &self.rows).initialize_to_identity();
                group.parallel_for([ROWS, COLUMNS], peaks, kernel!(|i, peak| peak.combine(read[i].abs())))?;
                let peaks = group.read(&self.rows);
                group.parallel_for(
                    [ROWS, COLUMNS],
                    (),
                    kernel!(|i @ [r, _]| written[i] = written[i] / peaks[r] + 0.25),
                )?;
                Ok(())
            }
            3 => {
                let wide = self.x.reshape([3, LEN / 3])?;
                group.matmul(&wide, wide.transposed(), &self.gram)?;
                group.fill(&self.y.slice(3..1000)?, 0.5)?;
                group.copy(&self.y.slice(..2000)?, &self.x.slice(1..2001)?)
            }
            _ => {
                let x = group.read(&self.x);
                let bins = sum::<f32>().deterministic().into_bins(&self.bins);
                group.parallel_for(LEN, bins, kernel!(|i, bins| bins[i % 7] += x[i])).map(drop)
            }
        }
    }

    fn add_results(&self, group: &mut MultiKernel) -> Result<Results, RecordError> {
        let x = group.read(&self.x);
        let count = group.parallel_for(
            LEN,
            select(&self.kept),
            kernel!(|i, kept| if x[i] > 0.0 {
                kept.combine(x[i])
            }),
        )?;
        let kept = group.read(self.kept.elements());
        let total = sum::<f32>().deterministic();
        Ok((group.parallel_for(self.kept.range(), total, kernel!(|i, total| total += kept[i]))?, count))
    }

    fn add_all(&self, group: &mut MultiKernel) -> Result<Results, RecordError> {
        (0..Self::STEPS).try_for_each(|step| self.add(group, step))?;
        self.add_results(group)
    }

    fn run_one_by_one(&self, queue: &Queue) -> Result<(f32, usize), Error> {
        for step in 0..Self::STEPS {
            queue.submit_blocking(|h| {
                let mut group = h.multi_kernel();
                self.add(&mut group, step)?;
                group.finish(())
            })?;
        }
        run(queue, |h| {
            let mut group = h.multi_kernel();
            let results = self.add_results(&mut group)?;
            group.finish(results)
        })
    }

    fn state(&self) -> (Vec<u32>, Vec<usize>) {
        let floats = [&self.x, &self.y, &self.rows, &self.bins, &self.gram.flatten()].map(contents);
        (floats.concat().into_iter().map(f32::to_bits).collect(), contents(&self.best))
    }
}

#[test]
fn a_replay_has_the_bits_of_its_commands_one_by_one() -> Result<(), Error> {
    let queue = queue();
    let [separate, replayed, looped] = [(); 3].map(|()| Job::new());
    let once = Recording::new(|group| replayed.add_all(group))?;
    let thrice = Recording::new(|group| group.repeat(3, |group| looped.add_all(group)))?;
    let mut expected = (0.0, 0);
    for round in 0..3 {
        expected = separate.run_one_by_one(&queue)?;
        assert!(expected.0.is_finite() && expected.1 > 0);
        assert_eq!(replay(&queue, &once)?, expected, "in round {round}");
        assert!(replayed.state() == separate.state(), "in round {round}");
    }
    assert_eq!(replay(&queue, &thrice)?, expected);
    assert!(looped.state() == separate.state());
    Ok(())
}

#[test]
fn so_has_a_loop_with_a_flag() -> Result<(), Error> {
    let queue = queue();
    let [separate, looped] = [(); 2].map(|()| Job::new());
    let flag = Buffer::from_vec(vec![true]);
    let twice = Recording::new(|group| group.repeat_while(&flag, 2, |group| looped.add_all(group).map(drop)))?;
    for _ in 0..2 {
        separate.run_one_by_one(&queue)?;
        separate.run_one_by_one(&queue)?;
        assert_eq!(replay(&queue, &twice)?, 2);
        assert!(looped.state() == separate.state());
    }
    Ok(())
}

#[test]
fn scratch_and_overwritten_buffers_start_each_replay_from_zeros() -> Result<(), Error> {
    let queue = queue();
    let (whole, part) = (Buffer::from_vec(vec![7_u8; 40]), Buffer::from_vec(vec![7_u8; 100]));
    let recording = Recording::new(|group| {
        let total: Buffer<u32> = group.scratch(1);
        group.parallel_for(10, sum::<u32>().into_buffer(&total), kernel!(|i, total| total += i as u32))?;
        let (whole, part) = (group.overwrite(&whole), group.overwrite(&part.slice(3..98)?));
        group.parallel_for(40, (), kernel!(|i| whole[i] += 1))?;
        group.parallel_for(2, (), kernel!(|i| part[i] += 1))?;
        crate::total_stage(group, &total)
    })?;
    for _ in 0..3 {
        run(&queue, |h| h.fill(&part, 7))?;
        assert_eq!(replay(&queue, &recording)?, 45);
        assert_eq!(contents(&whole), [1; 40]);
        assert_eq!(contents(&part), [&[7, 7, 7, 1, 1][..], &[0; 93], &[7, 7]].concat());
    }
    Ok(())
}

#[test]
fn a_recording_may_be_empty_or_print() -> Result<(), Error> {
    let queue = queue();
    replay(&queue, &Recording::new(|_| Ok(()))?)?;
    let x = Buffer::<u32>::zeros(1);
    let printing = Recording::new(|group| {
        let counter = group.write(&x);
        group.repeat(2, |group| {
            group.single_task(kernel!(|| {
                counter[0] += 1;
                eprintln!("round {}", counter[0]);
            }))
        })?;
        crate::total_stage(group, &x)
    })?;
    assert_eq!((replay(&queue, &printing)?, replay(&queue, &printing)?), (2, 4));
    Ok(())
}

//! Random indices, on ranges and captures around every place where something wraps, against plain Rust.
//!
//! With debug assertions on the host, or `WINDROW_VERIFY_PROOFS` on a GPU, a wrong proof cannot pass unseen.

use std::ops::Range;

use windrow::prelude::*;
use windrow::{Atomic, CommandGroup, ErrorKind, Read, RecordError};
use windrow_device_gpu::Dialect;
use windrow_device_gpu::plan::treatment::treatments;
use windrow_handler::internal::command_of;

use crate::common::{contents, is_held_to_baseline, queue};

const LAUNCHES: usize = 60;

#[device]
fn behind(at: usize, by: usize) -> usize {
    if at < by {
        return 0;
    }
    at - by
}

struct Matrix {
    values: Vec<u32>,
    shape: [usize; 2],
}

impl Matrix {
    fn shape(&self) -> [usize; 2] {
        self.shape
    }

    fn get(&self, [row, column]: [usize; 2]) -> Option<u32> {
        (row < self.shape[0] && column < self.shape[1]).then(|| self.values[row * self.shape[1] + column])
    }
}

#[derive(Debug)]
struct Launch {
    range: [Range<usize>; 2],
    len: usize,
    shape: [usize; 2],
    captures: (usize, usize, i32),
}

type Accessors = (Read<u32>, Read<u32, 2>, Atomic<u32>);
/// What an item gives in plain Rust, or `None` where it faults.
type Plain = fn([usize; 2], &[u32], &Matrix, (usize, usize, i32)) -> Option<u32>;

struct Case {
    source: &'static str,
    record: fn(Handler, &Launch, Accessors) -> Result<CommandGroup, RecordError>,
    plain: Plain,
}

macro_rules! case {
    (|$r:ident, $c:ident, $x:ident, $m:ident, $a:ident, $b:ident, $s:ident, $out:ident| $kernel:block, $plain:block, $source:literal) => {
        Case {
            source: $source,
            record: |h, launch, ($x, $m, $out)| {
                let ($a, $b, $s) = launch.captures;
                h.parallel_for(launch.range.clone(), (), kernel!(|[$r, $c]| $kernel))
            },
            plain: |[$r, $c], $x, $m, ($a, $b, $s)| $plain,
        }
    };
}

#[allow(unused, clippy::all)]
const CASES: &[Case] = &windrow_test_generator::indexings!(96);

impl Launch {
    /// Most are ordinary, or miss by one. The rest have something extreme.
    fn random(random: &mut fastrand::Rng) -> Self {
        let mut pick = |usual: &[usize], extreme: &[usize]| {
            let choices = if random.usize(..12) == 0 { extreme } else { usual };
            choices[random.usize(..choices.len())]
        };
        let far = [(1 << 31) - 150, (1 << 31) - 70, (1 << 32) - 70, (1 << 63) - 70, usize::MAX - 150];
        let [rows, columns] = [pick(&[5, 9], &[0, 1]), pick(&[70, 140], &[0, 1])];
        let range = [rows, columns].map(|len| {
            let start = pick(&[0, 0, 1, 3], &far);
            start..start + len
        });
        let end = range[1].end.min(200);
        let len = pick(&[end, end + 1, end + 11, 3000], &[0, 1, 12, end.saturating_sub(1)]);
        let shape = [pick(&[12, 160], &[0, 1, 9]), pick(&[end, end + 1, 300], &[0, 1, 11])];
        let [a, b] = [(); 2].map(|()| pick(&[0, 1, 2, 3, 11, end], &[1 << 31, 1 << 32, 1 << 63, usize::MAX]));
        let s = pick(&[0, 1, usize::MAX, usize::MAX - 2], &[i32::MAX as usize, 1 << 31]) as i32;
        Self { range, len, shape, captures: (a, b, s) }
    }
}

#[test]
fn a_kernel_fails_exactly_when_plain_rust_does() -> Result<(), windrow::Error> {
    let queue = queue();
    let mut random = fastrand::Rng::with_seed(1);
    let [mut proven, mut proven_for_gpu, mut failed] = [0; 3];
    for case in CASES.iter().flat_map(|case| [case; LAUNCHES]) {
        let launch = Launch::random(&mut random);
        let mut values = |len| Vec::from_iter((0..len).map(|_| random.u32(1..60)));
        let vector = values(launch.len);
        let matrix = Matrix { values: values(launch.shape[0] * launch.shape[1]), shape: launch.shape };
        let mut ids = launch.range[0].clone().flat_map(|r| launch.range[1].clone().map(move |c| [r, c]));
        let expected = ids.try_fold(vec![0_u32; 64], |mut totals, id @ [_, c]| {
            totals[c % 64] = totals[c % 64].wrapping_add((case.plain)(id, &vector, &matrix, launch.captures)?);
            Some(totals)
        });

        let x = Buffer::from_vec(vector);
        let m = Buffer::from_vec(matrix.values).reshape(launch.shape)?;
        let out = Buffer::zeros(64);
        let record = |mut h: Handler| {
            let accessors = (h.read(&x), h.read(&m), h.atomic(&out));
            (case.record)(h, &launch, accessors)
        };
        proven += usize::from(queue.explain(record)?[0].fallback().is_none());
        // A GPU omits more checks than the host, and its verdict needs none.
        let mut gpu_omits_all = false;
        let outcome = queue.submit_blocking(|h| {
            let group = record(h)?;
            let omitted = treatments(&command_of(&group).work, Dialect::Cuda).remove(0).omitted;
            gpu_omits_all = omitted.len() > 1 && omitted[1..].iter().all(|is_omitted| *is_omitted);
            Ok(group)
        });
        let found = outcome?.wait().map(|()| contents(&out)).map_err(|error| error.kind());
        let context = format!("{launch:?}\nin {}", case.source);
        assert!(expected.is_some() || !gpu_omits_all, "a GPU would not notice the fault of {context}");
        proven_for_gpu += usize::from(gpu_omits_all);
        failed += usize::from(expected.is_none());
        assert_eq!(found, expected.ok_or(ErrorKind::Fault), "{context}");
    }
    let counts =
        if is_held_to_baseline() { vec![proven_for_gpu, failed] } else { vec![proven, proven_for_gpu, failed] };
    assert!(counts.iter().all(|count| count * 6 > CASES.len() * LAUNCHES), "too few of one kind: {counts:?}");
    Ok(())
}

/// The host's form has one constant and the IR another, so no proof of the one holds for the other.
#[test]
fn a_kernel_whose_forms_may_differ_keeps_its_checks() -> Result<(), windrow::Error> {
    #[device]
    fn shifted(x: View<u32>, at: usize) -> u32 {
        x[at + const { windrow_test_generator::counted!() }]
    }
    let x = Buffer::<u32>::zeros(1 << 20);
    let explanations = queue().explain(|h| {
        let mut group = h.multi_kernel();
        let x = group.read(&x);
        let direct = kernel!(|i| assert!(x[i + const { windrow_test_generator::counted!() }] == 0));
        group.parallel_for(10_000, (), direct)?;
        group.parallel_for(10_000, (), kernel!(|i| assert!(shifted(x, i) == x[i + 1])))?;
        group.finish(())
    })?;
    assert!(explanations.iter().all(|explanation| explanation.removed_checks() == 0), "{explanations:?}");
    Ok(())
}

/// A position from 2^31 on is no `i32`, and one from 2^32 on no `u32`.
#[test]
fn huge_buffers_are_reached_at_their_ends() -> Result<(), windrow::Error> {
    let queue = queue();
    for len in [(1_usize << 31) - 1, 1 << 31, (1 << 32) + 5000] {
        let x = Buffer::<u8>::zeros(len);
        let tail = len - 10_000..len;
        queue.submit_blocking(|mut h| {
            let x = h.write(&x);
            h.parallel_for(tail.clone(), (), kernel!(|i| x[i] = (i % 251) as u8))
        })?;
        let y = Buffer::<u8>::zeros(10_000);
        queue.submit_blocking(|mut h| {
            let (x, y) = (h.read(&x), h.write(&y));
            h.parallel_for(y.len(), (), kernel!(|i| y[i] = x[x.len() - 1 - i]))
        })?;
        assert_eq!(contents(&y), Vec::from_iter(tail.rev().map(|k| (k % 251) as u8)));
    }
    Ok(())
}

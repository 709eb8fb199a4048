//! Which stages are fused, for a GPU that is not there.

use std::ops::Range;

use windrow::{NdRange, kernel};
use windrow_dag::error::RecordError;
use windrow_handler::internal::{command_of, new_handler};
use windrow_handler::{Buffer, MultiKernel};
use windrow_reduction::sum;

use super::fusion::fusions_of;
use super::parts::{Part, parts_of};
use crate::dialect::Dialect;

type Recording = Result<(), RecordError>;

struct Buffers {
    shape: [usize; 2],
    x: Buffer<f32, 2>,
    y: Buffer<f32, 2>,
    /// The first `shape[0]` of them take the sums of the rows of `x`.
    sums: Buffer<f32>,
}

/// The stages that could be fused and those that are, where `later` follows a stage that sums the rows.
fn fused(shape: [usize; 2], later: impl FnOnce(&mut MultiKernel, &Buffers) -> Recording) -> [Vec<Range<usize>>; 2] {
    let [x, y] = [(); 2].map(|()| Buffer::zeros(shape));
    let buffers = Buffers { shape, x, y, sums: Buffer::zeros(shape[0] + 4) };
    let mut g = new_handler().multi_kernel();
    let x = g.read(&buffers.x);
    let into_sums = sum::<f32>().along(1, &buffers.row_sums(0));
    g.parallel_for(shape, into_sums, kernel!(|i, total| total.combine(x[i]))).unwrap();
    later(&mut g, &buffers).unwrap();
    let group = g.finish(()).unwrap();
    let work = &command_of(&group).work;
    let stages_of = |part| if let Part::Fused(launch) = part { Some(launch.0.stages) } else { None };
    let possible = fusions_of(work).into_iter().map(|fusion| fusion.stages);
    [possible.collect(), parts_of(work, Dialect::Cuda).into_iter().filter_map(stages_of).collect()]
}

impl Buffers {
    fn row_sums(&self, first: usize) -> Buffer<f32> {
        self.sums.slice(first..first + self.shape[0]).unwrap()
    }
}

/// A stage that stores a value in `y`, of `x` and the sums from `first` on.
macro_rules! storing {
    ($first:literal, |$i:ident, $r:ident, $c:ident, $x:ident, $sums:ident| $value:expr) => {
        |g: &mut MultiKernel, buffers: &Buffers| {
            let ($x, $sums, y) = (g.read(&buffers.x), g.read(&buffers.row_sums($first)), g.write(&buffers.y));
            g.parallel_for(buffers.shape, (), kernel!(|$i @ [$r, $c]| y[$i] = $value)).map(drop)
        }
    };
}

fn scale(g: &mut MultiKernel, buffers: &Buffers) -> Recording {
    storing!(0, |i, r, _c, x, sums| x[i].clamp(-1.0, 1.0).exp() / sums[r])(g, buffers)
}

#[test]
fn lengths_decide_whether_but_not_which_stages_are_fused() {
    for (shape, suits) in [([9, 128], true), ([1, 8192], true), ([9, 124], false), ([9, 130], false), ([0, 0], false)] {
        let [possible, launched] = fused(shape, scale);
        assert_eq!(possible.first(), Some(&(0..2)), "{shape:?}");
        assert_eq!(launched == possible, suits, "{shape:?}");
    }
    let smaller = |g: &mut MultiKernel, buffers: &Buffers| {
        let (x, y) = (g.read(&buffers.x), g.write(&buffers.y));
        g.parallel_for([8, 256], (), kernel!(|i| y[i] = x[i])).map(drop)
    };
    assert_eq!(fused([9, 256], smaller)[1], []);
    let in_groups = |g: &mut MultiKernel, buffers: &Buffers| {
        let (x, y) = (g.read(&buffers.x), g.write(&buffers.y));
        g.parallel_for(NdRange::new([9, 256], [1, 64]), (), kernel!(|i| y[i] = x[i] + i.local()[1] as f32)).map(drop)
    };
    assert_eq!(fused([9, 256], in_groups).map(|runs| runs.len()), [1, 0]);
}

#[test]
fn a_long_run_is_cut_and_a_stranger_ends_it() {
    let many = |g: &mut MultiKernel, buffers: &Buffers| (0..8).try_for_each(|_| scale(g, buffers));
    assert_eq!(fused([9, 256], many)[1].first(), Some(&(0..6)));
    let interrupted = |g: &mut MultiKernel, buffers: &Buffers| {
        g.fill(&Buffer::<f32>::zeros(3), 1.0)?;
        scale(g, buffers)
    };
    assert_eq!(fused([9, 256], interrupted)[0], []);
}

#[test]
fn nothing_is_fused_that_ties_rows_together_or_can_fail() {
    let shape = [256, 256];
    let reshaped = |g: &mut MultiKernel, buffers: &Buffers| {
        let x = g.write(&buffers.x.reshape([128, 512])?);
        g.parallel_for([128, 512], (), kernel!(|i| x[i] = 1.0)).map(drop)
    };
    let flat = |g: &mut MultiKernel, buffers: &Buffers| {
        let (flat, x) = (g.read(&buffers.y.reshape([256 * 256])?), g.write(&buffers.x));
        g.parallel_for(shape, (), kernel!(|i @ [r, _]| x[i] = flat[r]))?;
        scale(g, buffers)
    };
    let columns = |g: &mut MultiKernel, buffers: &Buffers| {
        let x = g.read(&buffers.x);
        let into = sum::<f32>().along(0, &Buffer::zeros(256));
        g.parallel_for(shape, into, kernel!(|i, total| total.combine(x[i]))).map(drop)
    };
    let refused = [
        fused(shape, storing!(0, |i, _r, c, x, sums| x[i] / sums[c])),
        fused(shape, storing!(0, |i, r, _c, x, sums| x[i] / sums[255 - r])),
        fused(shape, storing!(4, |i, r, _c, x, sums| x[i] / sums[r])),
        fused(shape, storing!(0, |i, r, c, x, sums| x[[c, r]] / sums[r])),
        fused(shape, storing!(0, |i, r, _c, x, sums| (7 / x[i] as i32) as f32 + sums[r])),
        fused(shape, storing!(0, |i, r, _c, x, sums| x[i].clamp(1.0, -1.0) / sums[r])),
        fused(shape, storing!(0, |i, r, _c, x, sums| x[i].clamp(0.0, sums[r]))),
        fused(shape, reshaped),
        fused(shape, columns),
    ];
    for (case, [_, launched]) in refused.into_iter().enumerate() {
        assert_eq!(launched, [], "case {case}");
    }
    // The third stage writes what the second reads as a vector.
    assert_eq!(fused(shape, flat)[1].first(), Some(&(0..2)));
}

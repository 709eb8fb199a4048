//! Stages that a GPU runs as one launch give what they give one after another.

use windrow::prelude::*;
use windrow::reduction::{Operator, reduce};
use windrow::{CommandGroup, Error, ErrorKind, RecordError};
use windrow_device_gpu::Dialect;
use windrow_device_gpu::plan::treatment::treatments;
use windrow_handler::internal::{command_of, new_handler};

use crate::common::{contents, queue, random_f32, run, tree};

type Recorded = Result<CommandGroup, RecordError>;

/// Rows of one chunk, ragged ones, several to a band with some left over, and the longest.
const FUSED: [[usize; 2]; 7] = [[1, 128], [70, 128], [33, 132], [11, 768], [9, 1000], [5, 2048], [3, 8192]];
/// Too short, no multiple of a vector, too long, and empty.
const APART: [[usize; 2]; 4] = [[40, 64], [7, 1001], [2, 8196], [0, 256]];

/// Runs a command, of which a GPU must fuse so many stages.
fn run_fusing(stages: usize, record: impl Fn(Handler) -> Recorded) -> Result<(), Error> {
    let planned = treatments(&command_of(&record(new_handler())?).work, Dialect::Cuda);
    assert_eq!(planned.iter().filter(|treatment| treatment.mapping.contains("fused")).count(), stages, "{planned:?}");
    run(&queue(), record)
}

fn row_tree<T: Copy>(row: impl Iterator<Item = T>, combine: impl Fn(T, T) -> T) -> T {
    tree(&Vec::from_iter(row.map(Some)), &combine).unwrap()
}

/// The kernels' own `exp`, on the host.
#[device]
fn exp(x: f32) -> f32 {
    x.exp()
}

fn softmax(h: Handler, x: &Buffer<f32, 2>, y: &Buffer<f32, 2>) -> Recorded {
    let shape = x.shape();
    let [peaks, totals] = [(); 2].map(|()| Buffer::<f32>::zeros(shape[0]));
    let mut g = h.multi_kernel();
    let x = g.read(x);
    g.parallel_for(shape, max::<f32>().along(1, &peaks).initialize_to_identity(), kernel!(|i, p| p.combine(x[i])))?;
    let peaks = g.read(&peaks);
    let into_totals = sum::<f32>().deterministic().along(1, &totals).initialize_to_identity();
    g.parallel_for(shape, into_totals, kernel!(|i @ [r, _], total| total.combine((x[i] - peaks[r]).exp())))?;
    let (totals, y) = (g.read(&totals), g.overwrite(y));
    g.parallel_for(shape, (), kernel!(|i @ [r, _]| y[i] = (x[i] - peaks[r]).exp() / totals[r]))?;
    g.finish(())
}

#[test]
fn a_softmax_has_the_same_bits_fused_and_apart() -> Result<(), Error> {
    for shape @ [rows, len] in FUSED.into_iter().chain(APART) {
        let values = Vec::from_iter(random_f32(1, rows * len).iter().map(|x| x % 8.0));
        let x = Buffer::from_vec(values.clone()).reshape(shape)?;
        let y = Buffer::from_vec(vec![7.0; rows * len]).reshape(shape)?;
        run_fusing(if FUSED.contains(&shape) { 3 } else { 0 }, |h| softmax(h, &x, &y))?;

        let expected = values.chunks(len).flat_map(|row| {
            let peak = row.iter().copied().fold(f32::MIN, f32::max);
            let total = row_tree(row.iter().map(|x| exp(x - peak)), |a, b| a + b);
            row.iter().map(move |x| exp(x - peak) / total)
        });
        assert!(contents(&y).into_iter().eq(expected), "{shape:?}");
    }
    Ok(())
}

#[test]
fn rows_of_f64_are_changed_in_place_and_added_to_old_results() -> Result<(), Error> {
    for shape @ [rows, len] in [[50, 64], [13, 390], [3, 4096]] {
        let random = |seed, len| Vec::from_iter(random_f32(seed, len).into_iter().map(f64::from));
        let [values, gains, old] = [(2, rows * len), (3, len), (4, rows)].map(|(seed, len)| random(seed, len));
        let x = Buffer::from_vec(values.clone()).reshape(shape)?;
        let (gain, sums) = (Buffer::from_vec(gains.clone()), Buffer::from_vec(old.clone()));
        run_fusing(3, |h| {
            let mut g = h.multi_kernel();
            let (x, gain) = (g.write(&x), g.read(&gain));
            g.parallel_for(shape, (), kernel!(|i @ [_, c]| x[i] *= gain[c]))?;
            let into_sums = sum::<f64>().deterministic().along(1, &sums);
            g.parallel_for(shape, into_sums, kernel!(|i, total| total.combine(x[i])))?;
            let sums = g.read(&sums);
            g.parallel_for(shape, (), kernel!(|i @ [r, _]| x[i] -= sums[r]))?;
            g.finish(())
        })?;

        let (found, found_sums) = (contents(&x), contents(&sums));
        for (r, row) in values.chunks(len).enumerate() {
            let scaled = || row.iter().zip(&gains).map(|(x, gain)| x * gain);
            let total = old[r] + row_tree(scaled(), |a, b| a + b);
            assert_eq!(found_sums[r], total, "{shape:?}");
            assert!(scaled().map(|x| x - total).eq(found[r * len..][..len].iter().copied()), "{shape:?}");
        }
    }
    Ok(())
}

/// Not associative, so that its result spells out the shape of the tree, holes included.
struct Spelling;

#[device]
impl Operator for Spelling {
    type Value = u32;
    const NAME: &'static str = "spelling";

    fn combine(left: u32, right: u32) -> u32 {
        left.wrapping_mul(31_421).rotate_left(5).wrapping_add(right.wrapping_mul(3)).wrapping_add(1)
    }
}

#[test]
fn a_fused_stage_keeps_the_tree_of_each_of_its_reductions() -> Result<(), Error> {
    for shape @ [rows, len] in FUSED {
        let keys = Vec::from_iter(random_f32(5, rows * len).into_iter().map(f32::to_bits));
        let x = Buffer::from_vec(keys.clone()).reshape(shape)?;
        let [spelled, xors] = [(); 2].map(|()| Buffer::from_vec(vec![9_u32; rows]));
        let y = Buffer::<u32, 2>::zeros(shape);
        run_fusing(2, |h| {
            let mut g = h.multi_kernel();
            let x = g.read(&x);
            let both = (reduce(Spelling).along(1, &spelled), bit_xor::<u32>().along(1, &xors));
            g.parallel_for(
                shape,
                both,
                kernel!(|i, spelling, xor| {
                    if x[i] % 3 != 0 {
                        spelling.combine(x[i]);
                    }
                    xor.combine(x[i]);
                }),
            )?;
            let (spelled, xors, y) = (g.read(&spelled), g.read(&xors), g.write(&y));
            g.parallel_for(shape, (), kernel!(|i @ [r, _]| y[i] = x[i] ^ spelled[r] ^ xors[r]))?;
            g.finish(())
        })?;

        let expected = keys.chunks(len).flat_map(|row| {
            let leaves = Vec::from_iter(row.iter().map(|&key| (key % 3 != 0).then_some(key)));
            let spelled = Spelling::combine(9, tree(&leaves, &Spelling::combine).unwrap());
            let xor = row.iter().fold(9, |xor, key| xor ^ key);
            row.iter().map(move |key| key ^ spelled ^ xor)
        });
        assert!(contents(&y).into_iter().eq(expected), "{shape:?}");
    }
    Ok(())
}

#[test]
fn a_stage_that_needs_another_row_waits_for_all() -> Result<(), Error> {
    let shape @ [rows, len] = [300, 256];
    let keys = Vec::from_iter(random_f32(6, rows * len).into_iter().map(f32::to_bits));
    let x = Buffer::from_vec(keys.clone()).reshape(shape)?;
    let (xors, y) = (Buffer::<u32>::zeros(rows), Buffer::<u32, 2>::zeros(shape));
    run_fusing(0, |h| {
        let mut g = h.multi_kernel();
        let x = g.read(&x);
        g.parallel_for(shape, bit_xor::<u32>().along(1, &xors), kernel!(|i, xor| xor.combine(x[i])))?;
        let (xors, y) = (g.read(&xors), g.write(&y));
        g.parallel_for(shape, (), kernel!(|i @ [r, _]| y[i] = x[i] ^ xors[rows - 1 - r]))?;
        g.finish(())
    })?;
    let xors = keys.chunks(len).rev().map(|row| row.iter().fold(0, |xor, key| xor ^ key));
    let expected = keys.chunks(len).zip(xors).flat_map(|(row, xor)| row.iter().map(move |key| key ^ xor));
    assert!(contents(&y).into_iter().eq(expected));
    Ok(())
}

#[test]
fn fused_stages_get_the_error_of_what_they_need() -> Result<(), Error> {
    let queue = queue();
    let [x, y] = [(); 2].map(|()| Buffer::<f32, 2>::zeros([64, 512]));
    queue.precompile(|h| softmax(h, &Buffer::zeros([0, 0]), &Buffer::zeros([0, 0])))?.wait()?;
    let places = Buffer::from_vec(vec![5_usize]);
    let faulty = queue.submit_blocking(|mut h| {
        let (x, places) = (h.write(&x), h.read(&places));
        h.parallel_for(x.shape(), (), kernel!(|i| x[i] = places[places[0]] as f32))
    })?;
    let dependent = queue.submit_blocking(|h| softmax(h, &x, &y))?;
    for event in [faulty, dependent] {
        assert_eq!(event.wait().unwrap_err().kind(), ErrorKind::Fault);
    }
    Ok(())
}

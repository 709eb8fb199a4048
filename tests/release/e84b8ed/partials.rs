//! `write` prints the bytes of partials, a line each. `read FILE` opens, merges and finishes those that it printed.
#![forbid(unsafe_code)]

use std::fmt::Debug;
use std::ops::Range;

use windrow::prelude::*;
use windrow::reduction::property::Identity;
use windrow::reduction::{Algebra, Partial};
use windrow::{BoxError, bf16, f16};

const LEN: usize = 1000;
/// An empty shard, and then uneven ones that cover all items.
const SHARDS: [Range<usize>; 5] = [0..0, 0..333, 333..334, 334..700, 700..LEN];

/// Both signs and mixed magnitudes, so that any change of order shows in a sum's bits.
#[device]
fn value(item: usize) -> f64 {
    let mut random = Philox::new(84, item as u64);
    (random.uniform_f64() - 0.5) * (1_u32 << (random.next_u32() % 12)) as f64
}

/// `x -> scale * x + shift`. Its padding must stay out of the bytes.
#[derive(Clone, Copy, Debug, Element)]
struct Affine {
    scale: u8,
    shift: u64,
}

struct Compose;

#[device]
impl Operator for Compose {
    type Value = Affine;
    const NAME: &'static str = "compose";

    fn combine(first: Affine, then: Affine) -> Affine {
        Affine { scale: first.scale * then.scale, shift: first.shift * then.scale as u64 + then.shift }
    }
}

struct AddPairs;

#[device]
impl Operator for AddPairs {
    type Value = [f32; 2];
    const NAME: &'static str = "add pairs";
    const COMMUTATIVE: bool = true;

    fn combine(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }
}

impl Monoid for AddPairs {
    const IDENTITY: [f32; 2] = [0.0; 2];
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

enum Mode {
    Write,
    /// What `Write` printed.
    Read(String),
}

impl Mode {
    /// Takes the partials that this build made of `SHARDS`.
    fn visit<A: Algebra, I: Identity>(&self, name: &str, fresh: Vec<Partial<A, I>>) -> Result<(), BoxError>
    where
        I::Output<A::Value>: Debug,
    {
        // Only an exact sum can hold ranges that are apart.
        let mut apart = fresh[1].clone();
        let is_exact = apart.merge(&fresh[4]).is_ok();
        let Self::Read(stored) = self else {
            for (items, partial) in SHARDS.iter().zip(&fresh) {
                println!("{name} {items:?} {}", hex(&partial.to_bytes()));
            }
            if is_exact {
                println!("{name} apart {}", hex(&apart.to_bytes()));
            }
            return Ok(());
        };

        let old = SHARDS.iter().map(|items| open(stored, &format!("{name} {items:?} ")));
        let old: Vec<Partial<A, I>> = old.collect::<Result<_, _>>()?;
        let whole = merged(&old)?;
        // A float's `Debug` text identifies its bits.
        println!("{name}: {:?} over {:?}", whole.finish()?, whole.items());
        println!("  empty: {:?}", old[0].finish()?);
        println!("  merged: {}", hex(&whole.to_bytes()));
        let backwards = merged(old.iter().rev())?;
        assert_eq!(backwards.to_bytes(), whole.to_bytes(), "{name}, backwards");
        let mixed = merged([&fresh[0], &old[1], &fresh[2], &old[3], &fresh[4]])?;
        assert_eq!(mixed.to_bytes(), whole.to_bytes(), "{name}, old with new");
        if is_exact {
            let apart = open::<A, I>(stored, &format!("{name} apart "))?;
            println!("  apart: {:?}", apart.finish());
            assert_eq!(merged([&apart, &old[3], &fresh[2]])?.to_bytes(), whole.to_bytes(), "{name}, apart");
        }
        Ok(())
    }
}

fn open<A: Algebra, I: Identity>(stored: &str, key: &str) -> Result<Partial<A, I>, BoxError> {
    let digits = stored.lines().find_map(|line| line.strip_prefix(key)).ok_or(format!("no line starts `{key}`"))?;
    let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16));
    let bytes: Vec<u8> = bytes.collect::<Result<_, _>>()?;
    let partial = Partial::from_bytes(&bytes)?;
    assert_eq!(partial.to_bytes(), bytes, "{key}, written again");
    Ok(partial)
}

fn merged<'a, A: Algebra, I: Identity>(
    partials: impl IntoIterator<Item = &'a Partial<A, I>>,
) -> Result<Partial<A, I>, BoxError> {
    let mut partials = partials.into_iter();
    let mut whole = partials.next().ok_or("no partials")?.clone();
    partials.try_for_each(|partial| whole.merge(partial))?;
    Ok(whole)
}

fn main() -> Result<(), BoxError> {
    let mode = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [mode] if mode == "write" => Mode::Write,
        [mode, file] if mode == "read" => Mode::Read(std::fs::read_to_string(file)?),
        _ => return Err("give `write`, or `read FILE`".into()),
    };
    let queue = Queue::new(Device::best()?);

    macro_rules! case {
        ($name:literal, $reduction:expr, $($kernel:tt)*) => {
            let shard = |items: Range<usize>| {
                let reduction = $reduction.shard(items.start);
                queue.submit_blocking(|h| h.parallel_for(items, reduction, kernel!($($kernel)*)))?.wait()
            };
            mode.visit($name, SHARDS.into_iter().map(shard).collect::<Result<_, _>>()?)?;
        };
    }

    // Trees.
    case!("sum_f32", sum::<f32>().deterministic(), |i, r| r.combine(value(i) as f32));
    case!("sum_f64_with_holes", sum::<f64>(), |i, r| if i % 3 != 0 { r.combine(value(i)) });
    case!("product_f64", product::<f64>().deterministic(), |i, r| r.combine(1.0 + value(i) / 8192.0));
    case!("sum_wide_f32", sum_wide::<f32>().deterministic(), |i, r| r.combine(value(i) as f32));
    case!("sum_wide_f16", sum_wide::<f16>().deterministic(), |i, r| r.combine(f16::from_f32(value(i) as f32)));
    case!("mean_variance_f32", mean_variance::<f32>().deterministic(), |i, r| r.combine(value(i) as f32));
    case!("mean_variance_f64", mean_variance::<f64>().deterministic(), |i, r| r.combine(value(i)));
    case!("custom_without_identity", reduce(Compose), |i, r| if i % 37 == 5 {
        r.combine(Affine { scale: i as u8 | 1, shift: i as u64 })
    });
    case!("custom_with_identity", reduce(Compose).identity(Affine { scale: 1, shift: 0 }), |i, r| {
        r.combine(Affine { scale: i as u8 | 1, shift: i as u64 })
    });
    case!("custom_monoid", fold(AddPairs), |i, r| r.combine([value(i) as f32, 0.1]));

    // Any order.
    case!("sum_i32", sum::<i32>(), |i, r| r.combine((value(i) * 1e6) as i32));
    case!("product_u64", product::<u64>(), |i, r| r.combine(2 * i as u64 + 1));
    case!("sum_wide_i8", sum_wide::<i8>(), |i, r| r.combine(value(i) as i8));
    case!("min_f32", min::<f32>(), |i, r| r.combine(value(i) as f32));
    case!("max_i16", max::<i16>(), |i, r| r.combine(value(i) as i16));
    case!("nan_min_f32", nan_min::<f32>(), |i, r| r.combine(if i % 4 == 0 { f32::NAN } else { value(i) as f32 }));
    case!("nan_max_f64", nan_max::<f64>(), |i, r| r.combine(value(i)));
    case!("argmin_f32", argmin::<f32>(), |i, r| r.combine((value(i) as f32, i)));
    case!("argmax_u8", argmax::<u8>(), |i, r| r.combine((value(i) as u8, i)));
    case!("bit_and_u16", bit_and::<u16>(), |i, r| r.combine(!(i as u16)));
    case!("bit_or_usize", bit_or::<usize>(), |i, r| r.combine(i << 40));
    case!("bit_xor_u64", bit_xor::<u64>(), |i, r| r.combine(value(i).to_bits()));
    case!("all", all(), |i, r| r.combine(i != 333));
    case!("any", any(), |i, r| r.combine(i == 333));
    case!("count", count(), |i, r| r.combine(value(i) > 0.0));

    // Exact sums.
    case!("exact_f32", sum::<f32>().exact(), |i, r| r.combine(value(i) as f32));
    case!("exact_f64", sum::<f64>().exact(), |i, r| r.combine(value(i) * if i % 2 == 0 { 1e300 } else { 1e-310 }));
    case!("exact_wide_bf16", sum_wide::<bf16>().exact(), |i, r| r.combine(bf16::from_f32(value(i) as f32)));
    case!("exact_infinite", sum::<f32>().exact(), |i, r| r.combine(if i == 400 { f32::NEG_INFINITY } else { 1.5 }));
    Ok(())
}

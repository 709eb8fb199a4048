//! The portable `exp` and `ln`, against the peer `std`: the standard library's, called on the same threads.

use windrow::Handler;
use windrow::prelude::*;

use crate::support::cases::{Case, Recorded, Sizes};
use crate::support::data::{Rig, SEED_X};
use crate::support::reference::Want;
use crate::support::timing::{Contestant, contestant};
use crate::support::{Result, reference};

fn map_of_x<T: Float>(
    rig: Rig,
    n: usize,
    record: fn(Handler, &Buffer<T>, &Buffer<T>) -> Recorded,
) -> Result<Contestant> {
    let x = rig.input(n, SEED_X)?.pool;
    let y = Buffer::zeros(n);
    let checker = rig.clone();
    Ok(contestant(move |_| rig.run(|h| record(h, &x, &y)).map(|()| y.clone()), move |y| checker.checksum(&y)))
}

macro_rules! cases {
    ($($name:ident: $function:ident $float:ty, within $error:expr;)*) => {
        $(pub mod $name {
            use super::*;

            const BYTES: usize = 2 * size_of::<$float>();
            pub const CASE: Case = Case::new(stringify!($name), Sizes::Log2(&[20]), &["std"], BYTES, portable, wants);

            fn portable(rig: Rig, n: usize) -> Result<Contestant> {
                map_of_x::<$float>(rig, n, |mut h, x, y| {
                    let x = h.read(x);
                    let y = h.write(y);
                    h.parallel_for(x.len(), (), kernel!(|i| y[i] = x[i].$function()))
                })
            }

            pub fn with_std(rig: Rig, n: usize) -> Result<Contestant> {
                map_of_x::<$float>(rig, n, |mut h, x, y| {
                    let x = h.read(x);
                    let y = h.write(y);
                    h.parallel_for(x.len(), (), host_kernel!([x, y], |i| *y = x[i].$function()))
                })
            }

            fn wants(n: usize) -> Vec<Want> {
                vec![Want::within(reference::checksum(n, |i| f64::from(reference::x(i)).$function()).value, $error)]
            }
        })*

        pub fn with_std(case: &str, rig: Rig, n: usize) -> Result<Contestant> {
            match case {
                $(stringify!($name) => $name::with_std(rig, n),)*
                _ => Err(format!("unknown case {case}").into()),
            }
        }
    };
}

cases! {
    exp_f32: exp f32, within 3e-7;
    exp_f64: exp f64, within reference::F64_ERROR;
    ln_f32: ln f32, within 3e-7;
    ln_f64: ln f64, within reference::F64_ERROR;
}

//! Tiny commands that come faster than a device takes them one by one.

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, queue};
use crate::support::{Gate, add, after, random_u32};

const LEN: usize = 300;
const COMMANDS: usize = 3000;

fn stir(value: u32, with: u32) -> u32 {
    value.wrapping_mul(3).wrapping_add(with)
}

#[test]
fn a_flood_of_mixed_commands_keeps_its_order_and_its_results() -> Result<(), Error> {
    let queue = queue();
    let mut model = random_u32(1, LEN);
    let x = Buffer::from_vec(model.clone());
    let mut random = fastrand::Rng::with_seed(2);
    let (mut totals, mut exact_sums) = (Vec::new(), Vec::new());
    // The first pass compiles, which is no flood.
    for _ in 0..2 {
        let gate = Gate::new();
        queue.submit_blocking(|h| add(after(h, &gate.event), &x, 0))?;
        for _ in 0..COMMANDS {
            let (at, with) = (random.usize(..LEN), random.u32(1..));
            match random.u32(..100) {
                0 => {
                    let event = queue.submit_blocking(|mut h| {
                        let x = h.write(&x);
                        h.parallel_for(LEN, sum::<f64>().exact(), kernel!(|i, sum| sum += f64::from(x[i])))
                    })?;
                    exact_sums.push((event, model.iter().copied().map(f64::from).sum::<f64>()));
                }
                1..20 => {
                    let event = queue.submit_blocking(|mut h| {
                        let x = h.write(&x);
                        h.parallel_for(LEN, sum::<u32>(), kernel!(|i, sum| sum += x[i] % 1000))
                    })?;
                    totals.push((event, model.iter().map(|value| value % 1000).sum::<u32>()));
                }
                20..50 => {
                    queue.submit_blocking(|mut h| {
                        let x = h.write(&x);
                        h.parallel_for(LEN, (), kernel!(|i| x[i] = x[i].wrapping_mul(3).wrapping_add(with)))
                    })?;
                    model.iter_mut().for_each(|value| *value = stir(*value, with));
                }
                _ => {
                    queue.submit_blocking(|mut h| {
                        let x = h.write(&x);
                        h.single_task(kernel!(|| x[at] = x[at].wrapping_mul(3).wrapping_add(with)))
                    })?;
                    model[at] = stir(model[at], with);
                }
            }
        }
        gate.open();
        assert_eq!(contents(&x), model);
    }
    for (event, expected) in totals {
        assert_eq!(event.wait()?, expected);
    }
    for (event, expected) in exact_sums {
        assert_eq!(event.wait()?, expected);
    }
    Ok(())
}

#[test]
fn a_fault_in_a_flood_fails_only_what_follows_it() -> Result<(), Error> {
    let queue = queue();
    for faulty in [1, 500, 509] {
        let counts = Buffer::<u32>::zeros(2);
        let gate = Gate::new();
        let count_once = |number| {
            queue.submit_blocking(|h| {
                let mut h = after(h, &gate.event);
                let counts = h.write(&counts);
                let at = if number == faulty { 2 } else { number % 2 };
                h.single_task(kernel!(|| counts[at] += 1))
            })
        };
        let events = (0..600_usize).map(count_once).collect::<Result<Vec<_>, _>>()?;
        gate.open();
        for (number, event) in events.into_iter().enumerate() {
            let expected = if number < faulty { Ok(()) } else { Err(ErrorKind::Fault) };
            assert_eq!(event.wait().map_err(|error| error.kind()), expected, "command {number}");
        }
    }
    Ok(())
}

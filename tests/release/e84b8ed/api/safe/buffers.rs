//! Buffers, snapshots and accessors.

use windrow::prelude::*;
use windrow::{Atomic, Chunks, Read, Readback, Snapshot, Write, bf16, f16};

use crate::{Outcome, contents, show};

#[derive(Clone, Copy, Debug, Element)]
struct Mixed<T: Element, const N: usize> {
    flag: bool,
    values: [T; N],
    halves: (f16, bf16),
}

#[derive(Clone, Copy, Debug, windrow::Element)]
struct Metres(f32);

pub fn run(queue: &Queue) -> Outcome {
    handles()?;
    accessors(queue)?;
    atomics(queue)
}

fn handles() -> Outcome {
    let cube: Buffer<u16, 3> = Buffer::from_iter(0..12).reshape([3, 2, 2])?;
    show!("sizes", (cube.len(), cube.is_empty(), cube.shape(), cube.flatten().shape()));
    show!("slices", [cube.slice(..)?, cube.slice(1..)?, cube.slice(..=1)?, cube.slice(2..2)?].map(|x| contents(&x)));

    let pending: Readback<Snapshot<u16>> = cube.read();
    let changed: Event<usize> = cube.clone().slice(1..2)?.modify(|plane| {
        plane.reverse();
        plane.len()
    });
    let snapshot = pending.wait()?;
    show!("snapshot", (&snapshot.clone(), snapshot.as_ref().len(), (&snapshot).into_iter().max(), snapshot[4]));
    show!("modified", (changed.wait()?, futures::executor::block_on(cube.into_vec())?));

    show!("from", contents(&Buffer::from(vec![Metres(1.5)])));
    show!("zeros", contents(&Buffer::<Mixed<i8, 2>>::zeros(1)));
    show!("empty", Buffer::<f64>::from_vec(Vec::new()).into_vec().wait()?);
    Ok(())
}

fn accessors(queue: &Queue) -> Outcome {
    let x = Buffer::from_iter(1..=6_i32).reshape([2, 3])?;
    let y = Buffer::from_vec(vec![Mixed { flag: false, values: [9; 2], halves: (f16::ONE, bf16::ONE) }; 2]);
    queue.submit_blocking(|mut h| {
        let (x, y): (Read<i32, 2>, Write<Mixed<i32, 2>>) = (h.read(&x), h.overwrite(&y));
        show!("read", (x.len(), x.is_empty(), x.shape()));
        show!("write", (y.len(), y.is_empty(), y.shape()));
        h.parallel_for(2, (), kernel!(|i| {
            y[i].flag = !x.is_empty() && x.len() == 2 * x.shape()[1];
            y[i].values[i] = x[[i, 2]];
            y[i].halves = (f16::from_f32(0.1 + i as f32), bf16::from_bits(bf16::from_f32(0.3).to_bits() + 1));
        }))
    })?;
    show!("structs", contents(&y));

    queue.submit_blocking(|mut h| {
        let rows: Chunks<i32> = h.write(&x).rows();
        show!("rows", (rows.len(), rows.is_empty()));
        h.parallel_for(rows.len(), (), kernel!(|i| for k in 1..rows[i].len() {
            rows[i][k] += rows[i][k - 1];
        }))
    })?;
    show!("running sums", contents(&x));

    let lengths = Buffer::<usize>::zeros(3);
    Queue::new(Device::host()?).submit_blocking(|mut h| {
        let digits = String::from("0123456789");
        let table = h.read(&y);
        let pairs = h.write(&x).chunks(2);
        let lengths = h.write(&lengths);
        h.parallel_for(3, (), host_kernel!([table, pairs, lengths], |i| {
            pairs.swap(0, 1);
            *lengths = digits[i..].len() + table.iter().filter(|entry| entry.flag).count();
        }))
    })?;
    show!("host kernel", (contents(&x), contents(&lengths)));
    Ok(())
}

fn atomics(queue: &Queue) -> Outcome {
    let integers = Buffer::from_vec(vec![100_u32; 11]);
    let floats = Buffer::<f64>::zeros(3);
    queue.submit_blocking(|mut h| {
        let (n, x): (Atomic<u32>, Atomic<f64>) = (h.atomic(&integers), h.atomic(&floats));
        show!("atomic", (n.len(), n.is_empty(), n.shape()));
        h.parallel_for(1..9, (), kernel!(|i| {
            let k = i as u32;
            n[0].fetch_add(k);
            n[1].fetch_sub(k);
            n[2].fetch_min(k);
            n[3].fetch_max(k * k * k);
            n[4].fetch_and(!k);
            n[5].fetch_or(k);
            n[6].fetch_xor(k);
            if i == 1 {
                n[7].store(n[8].swap(5) + n[9].compare_exchange(100, 6) + n[10].load());
            }
            x[0].fetch_add(0.5);
            x[1].fetch_min(-(i as f64));
            x[2].fetch_max(i as f64);
        }))
    })?;
    show!("atomics", (contents(&integers), contents(&floats)));
    Ok(())
}

//! The host's working memory is in proportion to the results, and its lack is an error.
#![cfg(target_os = "linux")]

use windrow::prelude::*;
use windrow::{Error, ErrorKind};

use crate::common::{contents, in_own_process, limit_address_space, queue, run, tree};

/// A GPU's driver needs address space without end, and so do the allocator's arenas.
const ON_HOST: &[(&str, &str)] = &[("WINDROW_DEVICE", "host"), ("WINDROW_THREADS", "3"), ("MALLOC_ARENA_MAX", "1")];

#[device]
fn value(position: usize) -> f32 {
    (position * 0x9e37_79b1 % 1009) as f32 * 0.37 - 150.0
}

/// Checks some lines along an axis against the definition.
fn check_lines(lines: &Buffer<f32>, shape: [usize; 3], axis: usize) {
    let inner: usize = shape[axis + 1..].iter().product();
    for (line, found) in contents(lines).into_iter().enumerate().step_by(997) {
        let first = line / inner * shape[axis] * inner + line % inner;
        let leaves = Vec::from_iter((0..shape[axis]).map(|k| Some(value(first + k * inner))));
        assert_eq!(Some(found), tree(&leaves, &|a, b| a + b), "line {line} along {axis} of {shape:?}");
    }
}

fn sum_along_every_axis(shape: [usize; 3], local: Option<[usize; 3]>) -> Result<(), Error> {
    let count: usize = shape.iter().product();
    let lines = shape.map(|len| Buffer::<f32>::zeros(count / len));
    let along = |axis: usize| sum::<f32>().along(axis, &lines[axis]);
    let reductions = (along(0), along(1), along(2));
    run(&queue(), |h| match local {
        None => h.parallel_for(
            shape,
            reductions,
            kernel!(|i, a, b, c| {
                let x = value(i.linear());
                a.combine(x);
                b.combine(x);
                c.combine(x);
            }),
        ),
        Some(local) => h.parallel_for(
            NdRange::new(shape, local),
            reductions,
            group_kernel!(|g, a, b, c| {
                g.each(|i| {
                    let x = value(i.linear());
                    a.combine(x);
                    b.combine(x);
                    c.combine(x);
                });
            }),
        ),
    })?;
    (0..3).for_each(|axis| check_lines(&lines[axis], shape, axis));
    Ok(())
}

#[test]
fn sums_along_several_axes_keep_nothing_for_each_item() {
    in_own_process("memory::sums_along_several_axes_keep_nothing_for_each_item", ON_HOST, || {
        queue();
        // Less than one root for each item.
        let (side, room) = if cfg!(debug_assertions) { (128, 24 << 20) } else { (512, 96 << 20) };
        limit_address_space(room);
        sum_along_every_axis([side; 3], None).unwrap();
        sum_along_every_axis([side / 2 + 3, 45, 700], None).unwrap();
        sum_along_every_axis([side, 128, 128], Some([1, 2, 8])).unwrap();
    });
}

#[test]
fn bins_that_do_not_fit_fail_their_command() {
    in_own_process("memory::bins_that_do_not_fit_fail_their_command", ON_HOST, || {
        let queue = queue();
        limit_address_space(96 << 20);
        let bins = Buffer::<f32>::zeros(16 << 20);
        let binned =
            run(&queue, |h| h.parallel_for(9, sum::<f32>().into_bins(&bins), kernel!(|i, b| b[i].combine(1.0))));
        assert_eq!(binned.unwrap_err().kind(), ErrorKind::OutOfMemory);
        assert_eq!(run(&queue, |h| h.parallel_for(9, count(), kernel!(|_, n| n.combine(true)))).unwrap(), 9);
    });
}

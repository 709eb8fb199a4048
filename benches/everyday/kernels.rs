//! Eleven everyday kernels, written the obvious way, each with the same loop on rayon. `peers/everyday.cu` has them in CUDA.

use windrow::prelude::*;

use crate::bench::{Bench, noise, rows};
use crate::support::Result;

pub fn stencil2(b: &mut Bench) -> Result {
    let n = b.size(4096, 16384);
    let data = noise(n * n);
    let (u, v) = (Buffer::from_vec(data.clone()).reshape([n, n])?, Buffer::<f32, 2>::zeros([n, n]));
    let ours = |mut h: Handler| {
        let (u, v) = (h.read(&u), h.write(&v));
        h.parallel_for(
            [1..n - 1, 1..n - 1],
            (),
            kernel!(|i @ [r, c]| {
                v[i] = 0.25 * (u[[r - 1, c]] + u[[r + 1, c]] + u[[r, c - 1]] + u[[r, c + 1]]);
            }),
        )
    };
    b.case("stencil2", &v, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |r, out| {
                if r == 0 || r == n - 1 {
                    return;
                }
                let row = |r: usize| &data[r * n..][..n];
                let (up, mid, down, out) = (row(r - 1), row(r), row(r + 1), &mut out[..n]);
                for c in 1..n - 1 {
                    out[c] = 0.25 * (up[c] + down[c] + mid[c - 1] + mid[c + 1])
                }
            },
        )
    })
}

pub fn stencil3(b: &mut Bench) -> Result {
    let n = b.size(256, 512);
    let data = noise(n * n * n);
    let (u, v) = (Buffer::from_vec(data.clone()).reshape([n, n, n])?, Buffer::<f32, 3>::zeros([n, n, n]));
    let ours = |mut h: Handler| {
        let (u, v) = (h.read(&u), h.write(&v));
        h.parallel_for(
            [1..n - 1, 1..n - 1, 1..n - 1],
            (),
            kernel!(|i @ [z, y, x]| {
                v[i] = u[[z - 1, y, x]]
                    + u[[z + 1, y, x]]
                    + u[[z, y - 1, x]]
                    + u[[z, y + 1, x]]
                    + u[[z, y, x - 1]]
                    + u[[z, y, x + 1]]
                    - 6.0 * u[[z, y, x]];
            }),
        )
    };
    b.case("stencil3", &v, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |r, out| {
                if [r / n, r % n].iter().any(|&k| k == 0 || k == n - 1) {
                    return;
                }
                let row = |r: usize| &data[r * n..][..n];
                let (a, b, c, d, m, out) = (row(r - n), row(r + n), row(r - 1), row(r + 1), row(r), &mut out[..n]);
                for x in 1..n - 1 {
                    out[x] = a[x] + b[x] + c[x] + d[x] + m[x - 1] + m[x + 1] - 6.0 * m[x]
                }
            },
        )
    })
}

pub fn transpose(b: &mut Bench) -> Result {
    let n = b.size(3000, 16384);
    let data = noise(n * n);
    let (u, v) = (Buffer::from_vec(data.clone()).reshape([n, n])?, Buffer::<f32, 2>::zeros([n, n]));
    let ours = |mut h: Handler| {
        let (u, v) = (h.read(&u), h.overwrite(&v));
        h.parallel_for([n, n], (), kernel!(|i @ [r, c]| v[i] = u[[c, r]]))
    };
    b.case("transpose", &v, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |r, out| out.iter_mut().enumerate().for_each(|(c, out)| *out = data[c * n + r]),
        )
    })
}

pub fn nbody(b: &mut Bench) -> Result {
    let n = b.size(8192, 131072);
    let data = noise(4 * n).as_chunks::<4>().0.to_vec();
    let (p, f) = (Buffer::from_vec(data.clone()), Buffer::<f32>::zeros(n));
    let ours = |mut h: Handler| {
        let (p, f) = (h.read(&p), h.overwrite(&f));
        h.parallel_for(
            n,
            (),
            kernel!(|i| {
                let ([x, y, z, _], mut a) = (p[i], [0.0_f32; 3]);
                for j in 0..p.len() {
                    let q = p[j];
                    let (dx, dy, dz) = (q[0] - x, q[1] - y, q[2] - z);
                    let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
                    let s = q[3] * inverse * inverse * inverse;
                    a = [a[0] + dx * s, a[1] + dy * s, a[2] + dz * s];
                }
                f[i] = a[0] + a[1] + a[2];
            }),
        )
    };
    // 64 bodies at a time, as OpenMP's `simd` on the outer loop and SYCL's CPU device run it. Each keeps its order.
    b.case("nbody", &f, ours, |out| {
        rows(
            out,
            64,
            #[inline(always)]
            |r, out| {
                let ([mut x, mut y, mut z], mut a) = ([[0.0_f32; 64]; 3], [[0.0_f32; 64]; 3]);
                for k in 0..64 {
                    [x[k], y[k], z[k], _] = data[64 * r + k];
                }
                // With a constant count the compiler unrolls the lanes first, and then fails to vectorise them.
                let lanes = out.len().min(64);
                for q in &data {
                    for k in 0..lanes {
                        let (dx, dy, dz) = (q[0] - x[k], q[1] - y[k], q[2] - z[k]);
                        let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
                        let s = q[3] * inverse * inverse * inverse;
                        (a[0][k], a[1][k], a[2][k]) = (a[0][k] + dx * s, a[1][k] + dy * s, a[2][k] + dz * s);
                    }
                }
                (0..lanes).for_each(|k| out[k] = a[0][k] + a[1][k] + a[2][k]);
            },
        )
    })
}

pub fn spmv(b: &mut Bench) -> Result {
    let n = b.size(1 << 20, 1 << 23);
    let starts = Vec::from_iter((0..=n as u32).map(|r| r * 16));
    let columns = Vec::from_iter((0..n * 16).map(|k| ((k / 16 + k % 16 * 37) % n) as u32));
    let (values, x) = (noise(n * 16), noise(n));
    let (s, c) = (Buffer::from_vec(starts.clone()), Buffer::from_vec(columns.clone()));
    let (v, u, y) = (Buffer::from_vec(values.clone()), Buffer::from_vec(x.clone()), Buffer::<f32>::zeros(n));
    let ours = |mut h: Handler| {
        let (s, c, v, u, y) = (h.read(&s), h.read(&c), h.read(&v), h.read(&u), h.overwrite(&y));
        h.parallel_for(
            n,
            (),
            kernel!(|i| {
                let mut total = 0.0;
                for k in s[i] as usize..s[i + 1] as usize {
                    total += v[k] * u[c[k] as usize];
                }
                y[i] = total;
            }),
        )
    };
    b.case("spmv", &y, ours, |out| {
        rows(
            out,
            1024,
            #[inline(always)]
            |r, out| {
                for (out, ends) in out.iter_mut().zip(starts[r * 1024..].windows(2)) {
                    let at = ends[0] as usize..ends[1] as usize;
                    *out = values[at.clone()].iter().zip(&columns[at]).map(|(v, &c)| v * x[c as usize]).sum();
                }
            },
        )
    })
}

pub fn matmul(b: &mut Bench) -> Result {
    let n = b.size(512, 4096);
    let data = noise(n * n);
    let (a, c) = (Buffer::from_vec(data.clone()).reshape([n, n])?, Buffer::<f32, 2>::zeros([n, n]));
    let peer = |out: &mut [f32]| {
        rows(
            out,
            n,
            #[inline(always)]
            |r, out| {
                out.fill(0.0);
                for (factor, row) in data[r * n..][..n].iter().zip(data.chunks(n)) {
                    out.iter_mut().zip(row).for_each(|(sum, other)| *sum = factor.mul_add(*other, *sum));
                }
            },
        )
    };
    let plain = |mut h: Handler| {
        let (a, c) = (h.read(&a), h.overwrite(&c));
        h.parallel_for(
            [n, n],
            (),
            kernel!(|i @ [row, column]| {
                let mut total = 0.0_f32;
                for k in 0..n {
                    total = a[[row, k]].mul_add(a[[k, column]], total);
                }
                c[i] = total;
            }),
        )
    };
    b.case("matmul", &c, plain, peer)?;
    let tiled = |mut h: Handler| {
        let (a, c) = (h.read(&a), h.overwrite(&c));
        h.parallel_for(
            NdRange::new([n, n], [16, 16]),
            (),
            group_kernel!(|g| {
                let mut sums = g.each(|_| 0.0_f32);
                for step in 0..n / 16 {
                    let tiles = g.each(|i @ [row, column]| {
                        let [y, x] = i.local();
                        (a[[row, step * 16 + x]], a[[step * 16 + y, column]])
                    });
                    sums = g.each(|i| {
                        let ([y, x], mut total) = (i.local(), sums[i]);
                        for k in 0..16 {
                            total = tiles[[y, k]].0.mul_add(tiles[[k, x]].1, total);
                        }
                        total
                    });
                }
                g.each(|i| c[i] = sums[i]);
            }),
        )
    };
    b.case("matmul_tiled", &c, tiled, peer)
}

pub fn softmax(b: &mut Bench) -> Result {
    let (m, n) = (b.size(4096, 65536), 2048);
    let data = noise(m * n);
    let (u, v) = (Buffer::from_vec(data.clone()).reshape([m, n])?, Buffer::<f32, 2>::zeros([m, n]));
    let (peaks, totals) = (Buffer::<f32>::zeros(m), Buffer::<f32>::zeros(m));
    let ours = |h: Handler| {
        let mut g = h.multi_kernel();
        let u = g.read(&u);
        g.parallel_for(
            [m, n],
            max::<f32>().along(1, &peaks).initialize_to_identity(),
            kernel!(|i, peak| peak.combine(u[i])),
        )?;
        let peaks = g.read(&peaks);
        let into = sum::<f32>().deterministic().along(1, &totals).initialize_to_identity();
        g.parallel_for([m, n], into, kernel!(|i @ [r, _], total| total.combine((u[i] - peaks[r]).exp())))?;
        let (totals, v) = (g.read(&totals), g.overwrite(&v));
        g.parallel_for([m, n], (), kernel!(|i @ [r, _]| v[i] = (u[i] - peaks[r]).exp() / totals[r]))?;
        g.finish(())
    };
    b.case("softmax", &v, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |r, out| {
                let row = &data[r * n..][..n];
                let peak = row.iter().fold(f32::MIN, |a, &b| a.max(b));
                out.iter_mut().zip(row).for_each(|(out, x)| *out = (x - peak).exp());
                let total: f32 = out.iter().sum();
                out.iter_mut().for_each(|out| *out /= total);
            },
        )
    })
}

pub fn gemv(b: &mut Bench) -> Result {
    let (m, n) = (b.size(50_000, 700_000), 384);
    let (data, x) = (noise(m * n), noise(n));
    let (a, u, y) =
        (Buffer::from_vec(data.clone()).reshape([m, n])?, Buffer::from_vec(x.clone()), Buffer::<f32>::zeros(m));
    let ours = |mut h: Handler| {
        let (a, u) = (h.read(&a), h.read(&u));
        let into = sum::<f32>().deterministic().along(1, &y).initialize_to_identity();
        h.parallel_for([m, n], into, kernel!(|i @ [_, c], total| total.combine(a[i] * u[c])))
    };
    b.case("gemv", &y, ours, |out| {
        rows(
            out,
            100,
            #[inline(always)]
            |r, out| {
                for (out, row) in out.iter_mut().zip(data[r * 100 * n..].chunks(n)) {
                    let mut lanes = [0.0; 32];
                    for (a, x) in row.as_chunks::<32>().0.iter().zip(x.as_chunks::<32>().0) {
                        for k in 0..32 {
                            lanes[k] += a[k] * x[k];
                        }
                    }
                    *out = lanes.iter().sum();
                }
            },
        )
    })
}

#[device]
fn escape(x: f32, y: f32) -> f32 {
    let (mut a, mut b, mut steps) = (0.0_f32, 0.0_f32, 0_u32);
    while steps < 256 && a * a + b * b < 4.0 {
        (a, b) = (a * a - b * b + x, 2.0 * a * b + y);
        steps += 1;
    }
    steps as f32
}

pub fn mandelbrot(b: &mut Bench) -> Result {
    let n = b.size(1024, 8192);
    let (v, step) = (Buffer::<f32, 2>::zeros([n, n]), 3.0 / n as f32);
    let ours = |mut h: Handler| {
        let v = h.overwrite(&v);
        h.parallel_for([n, n], (), kernel!(|i @ [r, c]| v[i] = escape(c as f32 * step - 2.0, r as f32 * step - 1.5)))
    };
    b.case("mandelbrot", &v, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |r, out| {
                out.iter_mut()
                    .enumerate()
                    .for_each(|(c, out)| *out = escape(c as f32 * step - 2.0, r as f32 * step - 1.5))
            },
        )
    })
}

pub fn scatter_add(b: &mut Bench) -> Result {
    let (n, bins) = (b.size(1 << 22, 1 << 26), 1 << 20);
    let (data, keys) = (noise(n), Vec::from_iter((0..n as u32).map(|i| i.wrapping_mul(0x85eb_ca6b) >> 12)));
    let (v, k, y) = (Buffer::from_vec(data.clone()), Buffer::from_vec(keys.clone()), Buffer::<f32>::zeros(bins));
    let ours = |mut h: Handler| {
        let (v, k) = (h.read(&v), h.read(&k));
        let into = sum::<f32>().deterministic().into_bins(&y).initialize_to_identity();
        h.parallel_for(n, into, kernel!(|i, bin| bin[k[i] as usize].combine(v[i])))
    };
    // One thread in order, which is deterministic too.
    b.case("scatter_add", &y, ours, |out| {
        out.fill(0.0);
        keys.iter().zip(&data).for_each(|(&k, v)| out[k as usize] += v);
    })
}

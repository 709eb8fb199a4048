//! Six kernels of other shapes, on which nothing was tuned.

use windrow::prelude::*;

use crate::bench::{Bench, noise, rows};
use crate::support::Result;

/// An image filter of any radius, whose edges repeat.
pub fn blur(b: &mut Bench) -> Result {
    let (n, radius) = (b.size(2048, 8192), 3_usize);
    let side = 2 * radius + 1;
    let (data, taps) = (noise(n * n), noise(side * side));
    let image = Buffer::from_vec(data.clone()).reshape([n, n])?;
    let (weights, blurred) = (Buffer::from_vec(taps.clone()).reshape([side, side])?, Buffer::<f32, 2>::zeros([n, n]));
    let ours = |mut h: Handler| {
        let (image, weights, blurred) = (h.read(&image), h.read(&weights), h.overwrite(&blurred));
        h.parallel_for(
            [n, n],
            (),
            kernel!(|i @ [r, c]| {
                let mut total = 0.0;
                for dy in 0..side {
                    let y = (r + dy).saturating_sub(radius).min(n - 1);
                    for dx in 0..side {
                        total += weights[[dy, dx]] * image[[y, (c + dx).saturating_sub(radius).min(n - 1)]];
                    }
                }
                blurred[i] = total;
            }),
        )
    };
    b.case("blur", &blurred, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |r, out| {
                for (c, out) in out.iter_mut().enumerate() {
                    let mut total = 0.0;
                    for (dy, taps) in taps.chunks(side).enumerate() {
                        let row = &data[(r + dy).saturating_sub(radius).min(n - 1) * n..][..n];
                        for (dx, tap) in taps.iter().enumerate() {
                            total += tap * row[(c + dx).saturating_sub(radius).min(n - 1)];
                        }
                    }
                    *out = total;
                }
            },
        )
    })
}

/// Bilinear sampling at places that are computed in floats.
pub fn resize(b: &mut Bench) -> Result {
    let (n, m) = (b.size(1500, 6000), b.size(2048, 8192));
    let scale = (n - 1) as f32 / m as f32;
    let data = noise(n * n);
    let (image, resized) = (Buffer::from_vec(data.clone()).reshape([n, n])?, Buffer::<f32, 2>::zeros([m, m]));
    let ours = |mut h: Handler| {
        let (image, resized) = (h.read(&image), h.overwrite(&resized));
        h.parallel_for(
            [m, m],
            (),
            kernel!(|i @ [r, c]| {
                let (y, x) = (r as f32 * scale, c as f32 * scale);
                let (top, left) = (y as usize, x as usize);
                let (down, right) = (y - top as f32, x - left as f32);
                let upper = image[[top, left]] * (1.0 - right) + image[[top, left + 1]] * right;
                let lower = image[[top + 1, left]] * (1.0 - right) + image[[top + 1, left + 1]] * right;
                resized[i] = upper * (1.0 - down) + lower * down;
            }),
        )
    };
    b.case("resize", &resized, ours, |out| {
        rows(
            out,
            m,
            #[inline(always)]
            |r, out| {
                let y = r as f32 * scale;
                let top = y as usize;
                let (down, above, below) = (y - top as f32, &data[top * n..][..n], &data[(top + 1) * n..][..n]);
                for (c, out) in out.iter_mut().enumerate() {
                    let x = c as f32 * scale;
                    let left = x as usize;
                    let right = x - left as f32;
                    let upper = above[left] * (1.0 - right) + above[left + 1] * right;
                    let lower = below[left] * (1.0 - right) + below[left + 1] * right;
                    *out = upper * (1.0 - down) + lower * down;
                }
            },
        )
    })
}

#[device]
fn pair_energy(a: [f32; 4], b: [f32; 4]) -> f32 {
    let (dx, dy, dz) = (a[0] - b[0], a[1] - b[1], a[2] - b[2]);
    let squared = dx * dx + dy * dy + dz * dz + 0.5;
    let sixth = 1.0 / (squared * squared * squared);
    if squared < 1.5 { sixth * (sixth + 1.0) } else { 0.0 }
}

/// Lennard-Jones-like energies of particles, from a list of 32 neighbours for each.
pub fn neighbours(b: &mut Bench) -> Result {
    let (n, count) = (b.size(1 << 18, 1 << 22), 32);
    let data = noise(4 * n).as_chunks::<4>().0.to_vec();
    let near = Vec::from_iter((0..count * n).map(|k| ((k % n + (k / n + 1) * 17) % n) as u32));
    let (places, list) = (Buffer::from_vec(data.clone()), Buffer::from_vec(near.clone()).reshape([count, n])?);
    let energies = Buffer::<f32>::zeros(n);
    let ours = |mut h: Handler| {
        let (places, list, energies) = (h.read(&places), h.read(&list), h.overwrite(&energies));
        h.parallel_for(
            n,
            (),
            kernel!(|i| {
                let mut total = 0.0;
                for k in 0..count {
                    total += pair_energy(places[i], places[list[[k, i]] as usize]);
                }
                energies[i] = total;
            }),
        )
    };
    b.case("neighbours", &energies, ours, |out| {
        rows(
            out,
            1024,
            #[inline(always)]
            |r, out| {
                out.fill(0.0);
                for list in near.chunks(n) {
                    for ((out, own), &other) in out.iter_mut().zip(&data[r * 1024..]).zip(&list[r * 1024..]) {
                        *out += pair_energy(*own, data[other as usize]);
                    }
                }
            },
        )
    })
}

/// One step of all-pairs shortest paths in a dense graph: a product in the (min, +) algebra.
pub fn shortest_paths(b: &mut Bench) -> Result {
    let n = b.size(512, 2048);
    let data = noise(n * n);
    let (old, new) = (Buffer::from_vec(data.clone()).reshape([n, n])?, Buffer::<f32, 2>::zeros([n, n]));
    let ours = |mut h: Handler| {
        let (old, new) = (h.read(&old), h.overwrite(&new));
        h.parallel_for(
            [n, n],
            (),
            kernel!(|i @ [from, to]| {
                let mut best = old[i];
                for via in 0..n {
                    let length = old[[from, via]] + old[[via, to]];
                    if length < best {
                        best = length;
                    }
                }
                new[i] = best;
            }),
        )
    };
    b.case("shortest_paths", &new, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |from, out| {
                let own = &data[from * n..][..n];
                out.copy_from_slice(own);
                for (first, onward) in own.iter().zip(data.chunks(n)) {
                    for (best, second) in out.iter_mut().zip(onward) {
                        *best = best.min(first + second);
                    }
                }
            },
        )
    })
}

/// The value of a bond's cash flows, along each of many simulated paths of the interest rate.
pub fn discount(b: &mut Bench) -> Result {
    let (n, periods) = (b.size(1 << 17, 1 << 22), 60);
    let (shocks, coupons) = (noise(periods * n), noise(periods));
    let (paths, flows) = (Buffer::from_vec(shocks.clone()).reshape([periods, n])?, Buffer::from_vec(coupons.clone()));
    let values = Buffer::<f32>::zeros(n);
    let ours = |mut h: Handler| {
        let (paths, flows, values) = (h.read(&paths), h.read(&flows), h.overwrite(&values));
        h.parallel_for(
            n,
            (),
            kernel!(|i| {
                let (mut rate, mut factor, mut value) = (0.03_f32, 1.0, 0.0);
                for t in 0..periods {
                    rate += 0.1 * (0.03 - rate) + 0.01 * (paths[[t, i]] - 0.5);
                    factor /= 1.0 + 0.25 * rate;
                    value += factor * flows[t];
                }
                values[i] = value;
            }),
        )
    };
    b.case("discount", &values, ours, |out| {
        rows(
            out,
            1024,
            #[inline(always)]
            |r, out| {
                let (mut rates, mut factors) = ([0.03_f32; 1024], [1.0_f32; 1024]);
                out.fill(0.0);
                for (shocks, flow) in shocks.chunks(n).zip(&coupons) {
                    for (((value, rate), factor), shock) in
                        out.iter_mut().zip(&mut rates).zip(&mut factors).zip(&shocks[r * 1024..])
                    {
                        *rate += 0.1 * (0.03 - *rate) + 0.01 * (shock - 0.5);
                        *factor /= 1.0 + 0.25 * *rate;
                        *value += *factor * flow;
                    }
                }
            },
        )
    })
}

/// A 3 by 3 convolution layer of a neural network, with its rectifier.
pub fn convolution(b: &mut Bench) -> Result {
    let (channels, n) = (b.size(16, 64), b.size(256, 512));
    let (data, taps) = (noise(channels * (n + 2) * (n + 2)), noise(channels * channels * 9));
    let input = Buffer::from_vec(data.clone()).reshape([channels, n + 2, n + 2])?;
    let filters = Buffer::from_vec(taps.clone()).reshape([channels, channels, 9])?;
    let output = Buffer::<f32, 3>::zeros([channels, n, n]);
    let ours = |mut h: Handler| {
        let (input, filters, output) = (h.read(&input), h.read(&filters), h.overwrite(&output));
        h.parallel_for(
            [channels, n, n],
            (),
            kernel!(|i @ [filter, r, c]| {
                let mut total = -1.0_f32;
                for channel in 0..channels {
                    for dy in 0..3 {
                        for dx in 0..3 {
                            total = filters[[filter, channel, 3 * dy + dx]]
                                .mul_add(input[[channel, r + dy, c + dx]], total);
                        }
                    }
                }
                output[i] = total.max(0.0);
            }),
        )
    };
    b.case("convolution", &output, ours, |out| {
        rows(
            out,
            n,
            #[inline(always)]
            |row, out| {
                out.fill(-1.0);
                for (channel, taps) in taps[row / n * channels * 9..].chunks(9).take(channels).enumerate() {
                    for (k, tap) in taps.iter().enumerate() {
                        let line = &data[(channel * (n + 2) + row % n + k / 3) * (n + 2) + k % 3..];
                        out.iter_mut().zip(line).for_each(|(total, x)| *total = tap.mul_add(*x, *total));
                    }
                }
                out.iter_mut().for_each(|total| *total = total.max(0.0));
            },
        )
    })
}

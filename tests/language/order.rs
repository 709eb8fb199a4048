//! Side effects happen in Rust's order, though device code keeps a value as an expression for as long as it can.

use windrow::Error;
use windrow::prelude::*;

use crate::common::{contents, queue, run};
use crate::differential::small_pairs;

#[device]
fn bump(value: &mut u32) -> u32 {
    *value += 1;
    *value
}

#[device]
fn digits(first: u32, second: u32, third: u32) -> u32 {
    (first * 10 + second) * 10 + third
}

#[device]
fn add_to(amount: u32, total: &mut u32) -> u32 {
    *total += amount;
    amount
}

#[derive(Clone, Copy, Debug, Element)]
struct Counter {
    count: u32,
    step: u32,
}

#[device]
impl Counter {
    fn tick(&mut self) -> u32 {
        self.count += self.step;
        self.count
    }

    fn add(&mut self, amount: u32) -> u32 {
        self.count += amount;
        self.tick()
    }

    fn plus(self, amount: u32) -> u32 {
        self.count + amount
    }

    fn spend(mut self) -> u32 {
        self.tick()
    }
}

const COUNTER: Counter = Counter { count: 5, step: 2 };

#[test]
fn an_operand_keeps_the_value_that_it_had() {
    compare!(small_pairs(), |(a, b)| [
        {
            let mut v = a;
            v + {
                v = b;
                v * 2
            } + v
        },
        {
            let mut v = a;
            v * 2 + bump(&mut v) * 3 + v
        },
        {
            let mut v = a;
            digits(v, bump(&mut v), v)
        },
        {
            let mut v = a;
            digits(bump(&mut v), bump(&mut v), bump(&mut v))
        },
        {
            let mut v = a;
            digits(v, 0, 1) + bump(&mut v)
        },
        {
            let mut v = a;
            add_to(v, &mut v) + v * 2
        },
        {
            let mut v = a;
            v += bump(&mut v);
            v
        },
        {
            let mut v = a;
            v + if b > 5 { bump(&mut v) } else { 0 } + v
        },
        {
            let mut v = a;
            v + loop {
                v += 7;
                if v > b {
                    break v;
                }
            }
        },
        {
            let mut v = a;
            v + (b > 5 && bump(&mut v) > 3) as u32 + v
        },
        {
            let mut v = a;
            let parts = (v, bump(&mut v), [v, bump(&mut v)]);
            digits(parts.0, parts.1, parts.2[0])
        },
        {
            let mut v = a;
            let made = Counter { step: bump(&mut v), count: bump(&mut v) };
            made.count * 2 - made.step
        },
        {
            let mut c = COUNTER;
            let made = Counter { step: c.tick(), ..c };
            made.count + made.step
        },
        {
            let mut v = a;
            let copies = [bump(&mut v); 3];
            copies[0] + copies[2] + v
        },
        {
            let mut v = a;
            [v, b][bump(&mut v) as usize % 2]
        },
        {
            let mut v = a;
            ({ v }) + bump(&mut v)
        },
        {
            let mut v = a;
            v / bump(&mut v) + v % bump(&mut v)
        },
        {
            let mut v = a;
            bump(&mut v);
            let _ = bump(&mut v);
            _ = bump(&mut v);
            v
        },
    ]);
}

#[test]
fn a_place_is_found_once_and_after_the_value() {
    compare!(small_pairs(), |(a, b)| [
        {
            let (mut t, mut k) = ([0; 4], a);
            t[bump(&mut k) as usize % 4] = k;
            t[0] + t[1] * 2 + k
        },
        {
            let (mut t, mut k) = ([1; 4], a);
            t[k as usize % 4] += bump(&mut k);
            t[0] + t[1] * 2
        },
        {
            let (mut t, mut k) = ([1; 4], a);
            t[bump(&mut k) as usize % 4] *= b;
            t[0] + t[1] * 2 + k
        },
        {
            let (t, mut k) = ([[1, 2], [3, 4]], a);
            t[k as usize % 2][bump(&mut k) as usize % 2]
        },
        {
            let (mut t, mut k) = ([a, b], 0);
            let first = &mut t[k];
            k += 1;
            *first += 1;
            t[k] + t[0] * 2
        },
        {
            let mut t = [a, b];
            t[0] + bump(&mut t[b as usize % 2]) + t[0]
        },
        {
            let mut t = [a % 3, b % 3, 2];
            t[t[0] as usize] = 1;
            t[t[1] as usize] += 7;
            digits(t[0], t[1], t[2])
        },
        {
            let mut t = [a, b, 2];
            t[t.len() - 1] += 1;
            bump(&mut t[t[0] as usize % 3]) + t[2]
        },
        {
            let (mut p, mut q) = (a, b);
            let mut r = &mut p;
            let old = *r + {
                r = &mut q;
                *r
            };
            *r = 0;
            old + p + q
        },
        {
            let mut v = a;
            let r = &mut v;
            *r + bump(r) + *r
        },
    ]);
}

#[test]
fn names_hold_copies() {
    compare!(small_pairs(), |(a, b)| [
        { let mut v = a; let old = v; v += 1; old * v },
        { let v = a; let v = v + { let v = b; v * 2 }; let mut v = v; v += 1; v },
        { let mut pair = (a, b); let (p, q) = pair; pair.0 = 0; p + q + pair.0 },
        { let mut v = a; let (whole, matched) = (v, v); v = b; whole + matched + v },
        { let mut v = a; match v { 0 => 0, old => { v = 1; old + v } } },
        { let mut v = a; match bump(&mut v) { 1 => 0, 2 | 3 => v, _ if bump(&mut v) > b => v, _ => v * 2 } },
        { let (mut p, mut q) = (a, b); for _ in 0..3 { (p, q) = (q, p + q); } p },
        { let mut t = [a, b]; t = [t[1], t[0]]; t[0] * 2 + t[1] },
        { let mut c = Counter { count: a, step: b }; c = Counter { count: c.step, step: c.count }; c.count * 2 + c.step },
        { let mut t = [a, b]; let mut sum = 0; for value in t { t[1] = 0; sum += value; } sum + t[1] },
        { let mut sum = 0; for k in 0..3 { let mut fresh = [0; 3]; fresh[k] += a; sum += fresh[0] + fresh[1]; } sum },
        // Only the last pattern says which type this is.
        { let v = 200; match v * 3 / 4 { 0..=100 => 1, 101..=255_u8 => 2 } } => 1,
    ]);
}

#[test]
#[allow(const_item_mutation)]
fn a_method_changes_its_receiver_only_if_that_is_a_place() {
    compare!(small_pairs().into_iter().map(|(count, step)| Counter { count, step }), |start| [
        {
            let mut c = start;
            c.count + c.tick() + c.count
        },
        {
            let mut c = start;
            c.plus(c.tick())
        },
        {
            let mut c = start;
            c.add(c.count) + c.count
        },
        {
            let mut c = start;
            c.count.max(c.tick() % 7)
        },
        start.spend() + start.count,
        {
            let mut many = [start; 2];
            let k = start.count as usize % 2;
            many[k].add(if k == 0 { 1 } else { 2 });
            many[0].count
        },
        {
            let mut c = start;
            let r = &mut c;
            r.tick();
            r.tick() + c.count
        },
        COUNTER.tick() + COUNTER.count,
        ({ start }).tick() + start.count,
        (start, 1).0.tick() + start.count,
        [start, start][0].tick() + start.count,
        {
            let nested = (start, 1);
            ({ nested }).0.tick() + nested.0.count
        },
        {
            let many = [start; 2];
            bump(&mut { many }[1].count) + many[1].count
        },
        {
            ({ start }).count = 7;
            (start, 1).0.step += 1;
            start.count + start.step
        },
    ]);
}

#[test]
fn a_load_from_a_buffer_comes_before_a_later_store() -> Result<(), Error> {
    let [own, chunks, anywhere, atomic] = [50, 100, 50, 50].map(|len| Buffer::from_iter(1..=len));
    let seen = Buffer::<[u32; 5]>::zeros(50);
    run(&queue(), |mut h| {
        let (own, chunks, atomic, seen) =
            (h.write(&own), h.write(&chunks).chunks(2), h.atomic(&atomic), h.write(&seen));
        // SAFETY: each item uses its own element.
        let anywhere = unsafe { h.scatter(&anywhere) };
        h.parallel_for(
            50,
            (),
            kernel!(|i| {
                let (before, _) = (own[i], 0);
                seen[i] = [
                    digits(own[i], bump(&mut own[i]), own[i]),
                    digits(chunks[i][1], bump(&mut chunks[i][1]), chunks[i][1]),
                    digits(
                        anywhere[i],
                        {
                            anywhere[i] = 0;
                            1
                        },
                        anywhere[i],
                    ),
                    digits(atomic[i].load(), atomic[i].fetch_add(atomic[i].swap(3)), atomic[i].load()),
                    before,
                ];
            }),
        )
    })?;
    let expected = (1..=50).map(|n| [111 * n + 11, 222 * n + 11, 100 * n + 10, 101 * n + 33, n]);
    assert_eq!(contents(&seen), Vec::from_iter(expected));
    Ok(())
}

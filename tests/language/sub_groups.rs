//! Shuffles, votes and reductions within sub-groups, against their definitions.

use windrow::SUB_GROUP_LEN;
use windrow::prelude::*;

use crate::common::{contents, queue, random_f32, run, tree};

#[test]
fn sub_groups_mean_the_same_in_whole_and_in_ragged_groups() {
    for group_len in [1, 20, 32, 77, 256] {
        let values = random_f32(group_len as u64, 3 * group_len);
        let x = Buffer::from_vec(values.clone());
        let y = Buffer::<([f32; 4], u32, [bool; 2])>::zeros(values.len());
        let ran = run(&queue(), |mut h| {
            let (x, y) = (h.read(&x), h.write(&y));
            h.parallel_for(
                NdRange::new(x.len(), group_len),
                (),
                group_kernel!(|g| {
                    let own = g.each(|i| x[i]);
                    let total = g.sub_groups().reduce(&own, |a, b| a + b);
                    let so_far = g.sub_groups().inclusive_scan(&own, |a, b| a + b);
                    let partner = g.sub_groups().shuffle(&own, |i| i.local() ^ 5);
                    let chosen = g.sub_groups().shuffle(&own, |i| own[i].to_bits() as usize);
                    let signs = g.sub_groups().ballot(|i| own[i] < 0.0);
                    let any = g.sub_groups().any(|i| own[i] > 240.0);
                    let all = g.sub_groups().all(|i| own[i] < 240.0);
                    g.each(|i| y[i] = ([total[i], so_far[i], partner[i], chosen[i]], signs[i], [any[i], all[i]]));
                }),
            )
        });
        ran.unwrap();

        let sum = |values: &[f32]| tree(&Vec::from_iter(values.iter().copied().map(Some)), &|a, b| a + b).unwrap();
        let sub_groups = values.chunks(group_len).flat_map(|group| group.chunks(SUB_GROUP_LEN));
        let expected = sub_groups.flat_map(|values| {
            let signs = values.iter().enumerate().map(|(lane, &value)| u32::from(value < 0.0) << lane).sum();
            let votes = [values.iter().any(|&value| value > 240.0), values.iter().all(|&value| value < 240.0)];
            values.iter().enumerate().map(move |(lane, &own)| {
                let from = |source: usize| values.get(source % SUB_GROUP_LEN).copied().unwrap_or(own);
                ([sum(values), sum(&values[..=lane]), from(lane ^ 5), from(own.to_bits() as usize)], signs, votes)
            })
        });
        assert_eq!(contents(&y), Vec::from_iter(expected), "in groups of {group_len}");
    }
}

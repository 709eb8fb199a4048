use windrow::prelude::*;
use windrow::{CountedRange, ErrorKind};

use crate::common::{contents, queue, random_f32, run, tree};
use crate::model::{add, assert_refused, assert_same, bits, scan};

const BOUND: usize = 70_000;
const COUNTS: [usize; 6] = [0, 1, 4097, 8192, 33_333, BOUND];

fn range_of(count: usize) -> CountedRange {
    CountedRange::new(&Buffer::from_vec(vec![count]), BOUND)
}

#[test]
fn a_counted_range_gives_the_results_of_a_plain_one() {
    let queue = queue();
    let values = random_f32(10, BOUND);
    let leaves = Vec::from_iter(values.iter().copied().map(Some));
    let x = Buffer::from_vec(values.clone());
    for len in COUNTS {
        let (copy, sums) = (Buffer::from_vec(vec![5.0; BOUND]), Buffer::from_vec(vec![5.0; BOUND]));
        let (reversed, least) = (Buffer::from_vec(vec![5.0; BOUND]), Buffer::<f32>::zeros(1));
        let results = run(&queue, |h| {
            let mut group = h.multi_kernel();
            let (x, copy, reversed) = (group.read(&x), group.overwrite(&copy), group.write(&reversed));
            let minimum = min::<f32>().into_buffer(&least).initialize_to_identity();
            let reductions = (sum::<f32>().deterministic(), count(), minimum);
            let totals = group.parallel_for(
                range_of(len),
                reductions,
                kernel!(|i, total, ran, least| {
                    copy[i] = x[i];
                    total += x[i];
                    ran += true;
                    least.combine(x[i]);
                }),
            )?;
            group.parallel_for(range_of(len), (), kernel!(|i| reversed[i] = x[BOUND - 1 - i]))?;
            let running = sum::<f32>().deterministic().inclusive_scan(&sums);
            group.parallel_for(range_of(len), running, kernel!(|i, total| total += x[i]))?;
            group.finish(totals)
        });
        assert_eq!(results.unwrap(), (tree(&leaves[..len], &add).unwrap_or(0.0), len as u64, ()));
        assert_eq!(contents(&least), [values[..len].iter().copied().fold(f32::INFINITY, f32::min)]);
        let padded = |mut front: Vec<f32>, rest: f32| {
            front.resize(BOUND, rest);
            bits(&front)
        };
        assert_same(&bits(&contents(&copy)), &padded(values[..len].to_vec(), 0.0), len);
        assert_same(&bits(&contents(&reversed)), &padded(values.iter().rev().take(len).copied().collect(), 5.0), len);
        assert_same(&bits(&contents(&sums)), &padded(scan(&leaves[..len], 0.0, false, &add), 5.0), len);
    }
}

#[test]
fn filter_sort_and_group_by_are_one_command() {
    let queue = queue();
    let mut random = fastrand::Rng::with_seed(11);
    let rows = Vec::from_iter((0..BOUND).map(|_| (random.i16(-40..40), random.u32(1..1000))));
    let table = Buffer::from_vec(rows.clone());
    for floor in [0, 600, 5000] {
        let (chosen, distinct) = (Counted::<usize>::with_capacity(BOUND), Counted::<i16>::with_capacity(100));
        let (totals, best) = (Buffer::<u64>::zeros(100), Buffer::<usize>::zeros(usize::from(floor < 1000)));
        let groups = run(&queue, |h| {
            let mut group = h.multi_kernel();
            let table = group.read(&table);
            group.parallel_for(
                BOUND,
                select(&chosen),
                kernel!(|i, kept| if table[i].1 > floor {
                    kept.combine(i)
                }),
            )?;
            let (shops, prices): (Buffer<i16>, Buffer<u32>) = (group.scratch(BOUND), group.scratch(BOUND));
            let (row, shop, price) = (group.read(chosen.elements()), group.write(&shops), group.write(&prices));
            group.parallel_for(chosen.range(), (), kernel!(|i| (shop[i], price[i]) = table[row[i]]))?;

            let keys = Counted::new(&shops, chosen.count());
            group.sort_pairs((&keys, &prices), (&shops, &prices), Direction::Ascending)?;
            let offsets = group.scratch(101);
            group.runs(&keys, &offsets)?;
            let groups = group.unique(&keys, &distinct)?;
            let price = group.read(&prices);
            let per_shop = sum_wide::<u32>().into_segments(&offsets, &totals);
            group.parallel_for(chosen.range(), per_shop, kernel!(|i, total| total += price[i]))?;
            group.top_k(&Counted::new(&totals, distinct.count()), &best)?;
            group.finish(groups)
        })
        .unwrap();

        let mut expected = std::collections::BTreeMap::<i16, u64>::new();
        for &(shop, price) in rows.iter().filter(|(_, price)| *price > floor) {
            *expected.entry(shop).or_default() += u64::from(price);
        }
        let totals = contents(&totals);
        let found = contents(distinct.elements()).into_iter().zip(totals.clone()).take(groups);
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected.clone()));
        assert_eq!(contents(&best).first().map(|&shop| &totals[shop]), expected.values().max());
    }
}

#[test]
fn a_counted_sort_leaves_the_other_elements_alone() {
    let queue = queue();
    let keys = Vec::from_iter((0..BOUND).map(|i| (i * 2_654_435_761 % 5003) as u32));
    for len in COUNTS {
        let list = Counted::new(&Buffer::from_vec(keys.clone()), &Buffer::from_vec(vec![len]));
        let tags = Buffer::from_iter((0..BOUND).map(|i| [i as u16, 1, 2]));
        run(&queue, |h| h.sort_pairs((&list, &tags), (list.elements(), &tags), Direction::Ascending)).unwrap();
        let mut order = Vec::from_iter(0..BOUND);
        order[..len].sort_by_key(|&i| keys[i]);
        assert_same(&contents(list.elements()), &Vec::from_iter(order.iter().map(|&i| keys[i])), len);
        assert_same(&contents(&tags), &Vec::from_iter(order.iter().map(|&i| [i as u16, 1, 2])), len);
    }
}

#[test]
fn a_count_that_does_not_fit_is_named() {
    let queue = queue();
    let invalid = ErrorKind::InvalidArgument;
    let ran = |range: CountedRange| run(&queue, |h| h.parallel_for(range, count(), kernel!(|_, n| n += true)));
    assert_refused(ran(range_of(BOUND + 1)), invalid, "the count 70001 is above its bound of 70000");
    assert_refused(ran(CountedRange::new(&Buffer::zeros(2), 5)), invalid, "a count is one element");
    assert_refused(ran(CountedRange::new(&Buffer::zeros(0), 5)), invalid, "a count is one element");

    let keys = Buffer::from_vec(vec![3_u32, 1, 2]);
    let list_of = |count: usize| Counted::new(&keys, &Buffer::from_vec(vec![count]));
    let sorted = run(&queue, |h| h.sort(&list_of(4), &Buffer::zeros(3), Direction::Ascending));
    assert_refused(sorted, invalid, "the count 4 is above its bound of 3");
    assert_refused(run(&queue, |h| h.top_k(&list_of(1), &Buffer::zeros(2))), invalid, "the top 2 of 1 keys");
    assert_eq!(contents(&keys), [3, 1, 2]);

    let (offsets, totals) = (Buffer::from_vec(vec![0_u32, 6]), Buffer::<u64>::zeros(1));
    let segments = count().into_segments(&offsets, &totals);
    let overrun = run(&queue, |h| h.parallel_for(range_of(5), segments, kernel!(|_, n| n += true)));
    assert_refused(overrun, invalid, "offset 1 is 6, and there are 5 items");
}

#[test]
fn a_list_whose_count_is_not_one_element_is_refused_by_all() {
    let queue = queue();
    let keys = Buffer::from_vec(vec![3_usize, 1, 2]);
    let beside = Buffer::from_vec(vec![7; 4]);
    for len in [0, 2] {
        let list = Counted::new(&Buffer::zeros(3), &beside.slice(1..1 + len).unwrap());
        let outcomes = [
            run(&queue, |h| h.parallel_for(3, select(&list), kernel!(|i, kept| kept.combine(i)))).map(drop),
            run(&queue, |h| h.unique(&keys, &list)).map(drop),
            run(&queue, |h| h.unique(&list, &keys)).map(drop),
            run(&queue, |h| h.runs(&list, &keys)).map(drop),
            run(&queue, |h| h.argsort(&list, &keys, Direction::Ascending)),
            run(&queue, |h| h.top_k(&list, &Buffer::zeros(0))),
        ];
        outcomes.into_iter().for_each(|outcome| assert_refused(outcome, ErrorKind::InvalidArgument, "a count is one"));
    }
    assert_eq!(contents(&beside), [7; 4]);
    let list = Counted::new(&keys, &beside.slice(..1).unwrap());
    assert_refused(run(&queue, |h| h.top_k(&list, list.count())), ErrorKind::AccessConflict, "the keys' count");
    assert_refused(run(&queue, |h| h.runs(&list, &beside)), ErrorKind::AccessConflict, "the keys' count");
}

#[test]
fn what_needs_a_known_length_is_refused_and_adds_no_stage() {
    let list = Counted::<usize>::with_capacity(8);
    let outcome = run(&queue(), |h| {
        let mut group = h.multi_kernel();
        // Had its check stayed, this would fail the command.
        let over = || range_of(BOUND + 1);
        let refusals = [
            group.parallel_for(NdRange::new(over(), 100), (), kernel!(|_| {})).map(drop),
            group.parallel_for(over(), count().shard(0), kernel!(|_, n| n += true)).map(drop),
            group.parallel_for(list.range(), select(&list), kernel!(|i, s| s.combine(i))).map(drop),
        ];
        let [groups, shard, own_count] = refusals.map(|refusal| refusal.map_err(windrow::Error::from));
        assert_refused(groups, ErrorKind::Unsupported, "cannot be cut into work-groups");
        assert_refused(shard, ErrorKind::InvalidArgument, "not a counted one");
        assert_refused(own_count, ErrorKind::AccessConflict, "the range's count");
        group.finish(())
    });
    outcome.unwrap();
}

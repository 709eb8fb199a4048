use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{contents, queue, run};
use crate::model::{assert_refused, assert_same};

#[test]
fn runs_are_those_of_equal_neighbours() {
    let queue = queue();
    let mut random = fastrand::Rng::with_seed(12);
    for (len, kinds) in [(0, 1), (1, 1), (9000, 1), (50_001, 2), (20_000, 1000)] {
        let keys = Vec::from_iter((0..len).map(|_| random.i64(-kinds..0)));
        let (x, distinct, offsets) = (Buffer::from_vec(keys.clone()), Buffer::zeros(len), Buffer::zeros(len + 1));
        let mut expected = keys.clone();
        expected.dedup();
        assert_eq!(run(&queue, |h| h.unique(&x, &distinct)).unwrap(), expected.len());
        assert_same(&contents(&distinct)[..expected.len()], &expected, len);

        assert_eq!(run(&queue, |h| h.runs(&x, &offsets)).unwrap(), expected.len());
        let offsets = contents(&offsets);
        let lengths = Vec::from_iter(offsets.windows(2).map(|ends| ends[1] - ends[0]));
        let mut expected = Vec::from_iter(keys.chunk_by(i64::eq).map(<[i64]>::len));
        expected.resize(len, 0);
        assert_eq!(offsets[0], 0);
        assert_same(&lengths, &expected, len);
    }
}

#[test]
fn both_zeros_are_one_run_and_so_are_all_nans() {
    let keys = Buffer::from_vec(vec![-1.0, -0.0, 0.0, f64::INFINITY, f64::NAN, -f64::NAN]);
    let offsets = Buffer::zeros(5);
    assert_eq!(run(&queue(), |h| h.runs(&keys, &offsets)).unwrap(), 4);
    assert_eq!(contents(&offsets), [0, 1, 3, 4, 6]);
}

#[test]
fn too_little_room_for_the_runs_is_named() {
    let queue = queue();
    let keys = Buffer::from_vec(vec![1_i64, 2, 2, 3]);
    let invalid = ErrorKind::InvalidArgument;
    assert_refused(run(&queue, |h| h.unique(&keys, &Buffer::zeros(2))), invalid, "3 values are selected");
    assert_refused(run(&queue, |h| h.runs(&keys, &Buffer::zeros(3))), invalid, "3 runs need 4 offsets, not 3");
    assert_refused(run(&queue, |h| h.runs(&keys, &Buffer::zeros(0))), invalid, "at least one element");
    assert_refused(
        run(&queue, |h| h.unique(&keys, &keys)),
        ErrorKind::AccessConflict,
        "the distinct keys and the keys",
    );
    assert_eq!(contents(&keys), [1, 2, 2, 3]);
}

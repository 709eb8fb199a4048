//! How a recording's loops become a graph. A round of a `while` node costs as much as several tiny launches, so a loop
//! without a flag is unrolled, wholly or in part.

use std::ops::Range;

use windrow_dag::stage::{Loop, Stage};

/// A loop of at most so many launches has no `while` node.
const MAX_UNROLLED: usize = 1024;
/// The launches that make a round's own cost small.
const LONG_BODY: usize = 128;

/// `rounds` of a loop run in a `while` node whose body holds `copies` of them, and `rest` more follow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unrolling {
    pub rounds: usize,
    pub copies: usize,
    pub rest: usize,
}

impl Unrolling {
    /// That of a loop whose body has about so many launches.
    fn new(head: &Loop, body_len: usize) -> Self {
        if head.flag.is_some() {
            return Self { rounds: head.bound, copies: 1, rest: 0 };
        }
        let copies = (LONG_BODY / body_len).max(1);
        let rest = if head.bound.saturating_mul(body_len) <= MAX_UNROLLED { head.bound } else { head.bound % copies };
        Self { rounds: head.bound - rest, copies, rest }
    }

    /// That of the loop that starts at this position.
    pub fn of(stages: &[Stage], position: usize) -> Self {
        Self::with_len(stages, position).0
    }

    /// Also gives about how many launches it comes to.
    fn with_len(stages: &[Stage], position: usize) -> (Self, usize) {
        let head = stages[position].head().expect("a loop starts with its head");
        let body_len = launches_in(stages, body_of(head, position)).max(1);
        let unrolling = Self::new(head, body_len);
        let of_node = if unrolling.rounds > 0 { 3 + unrolling.copies * body_len } else { 0 };
        (unrolling, of_node + unrolling.rest * body_len)
    }
}

/// The stages in the loop that starts at this position.
pub fn body_of(head: &Loop, position: usize) -> Range<usize> {
    position + 1..position + 1 + head.len
}

fn launches_in(stages: &[Stage], mut left: Range<usize>) -> usize {
    let mut launches = 0;
    while let Some(position) = left.next() {
        if let Some(head) = stages[position].head() {
            launches += Unrolling::with_len(stages, position).1;
            left.start = body_of(head, position).end + 1;
        } else {
            launches += 1;
        }
    }
    launches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nest(bounds: &[usize]) -> Vec<Stage> {
        let Some((&bound, inner)) = bounds.split_first() else { return vec![Stage::Zero(0), Stage::Zero(1)] };
        let body = nest(inner);
        let len = body.len();
        let head = Stage::Head(Box::new(Loop { number: 0, len, bound, flag: None }));
        [head].into_iter().chain(body).chain([Stage::Tail(len)]).collect()
    }

    #[test]
    fn every_round_runs_and_the_graph_stays_small() {
        assert_eq!(Unrolling::of(&nest(&[512]), 0), Unrolling { rounds: 0, copies: 64, rest: 512 });
        assert_eq!(Unrolling::of(&nest(&[513]), 0), Unrolling { rounds: 512, copies: 64, rest: 1 });
        for bound in [0, 1, 2, 7, 500, 1 << 40, usize::MAX] {
            for depth in 1..=8 {
                let (unrolling, len) = Unrolling::with_len(&nest(&vec![bound; depth]), 0);
                assert_eq!(unrolling.rounds + unrolling.rest, bound);
                assert_eq!(unrolling.rounds % unrolling.copies, 0);
                assert!(len <= MAX_UNROLLED + 3 * depth, "{len} launches for {depth} loops of {bound}");
            }
        }
    }
}

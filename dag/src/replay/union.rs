//! The few accesses that order a replay as all those of its stages would.

use std::collections::HashMap;
use std::sync::Arc;

use crate::memory::access::{Access, Mode};

/// Leaves out each access that one used no later covers, which is to the same run or to the whole buffer, and which writes
/// if it does. Gives the positions of the others, and for every access, which of those holds it and at which byte.
pub fn union_of(slots: &[Access]) -> (Vec<usize>, Vec<(usize, usize)>) {
    let mut in_order = Vec::from_iter(0..slots.len());
    in_order.sort_by_key(|&slot| slots[slot].first_use);
    let mut kept = Vec::<usize>::new();
    let mut homes = vec![(0, 0); slots.len()];
    let mut latest_of_run = HashMap::<_, usize>::new();
    for slot in in_order {
        let access = &slots[slot];
        let buffer = Arc::as_ptr(&access.storage);
        let runs = [access.elements.clone(), 0..access.storage.element_count()];
        let covers = |&home: &usize| access.mode == Mode::Read || slots[kept[home]].mode != Mode::Read;
        let found = runs.into_iter().filter_map(|run| latest_of_run.get(&(buffer, run)).copied()).find(covers);
        let home = found.unwrap_or_else(|| {
            latest_of_run.insert((buffer, access.elements.clone()), kept.len());
            kept.push(slot);
            kept.len() - 1
        });
        homes[slot] = (home, access.bytes().start - slots[kept[home]].bytes().start);
    }
    (kept, homes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::storage::Storage;

    #[test]
    fn an_access_is_left_out_if_an_earlier_one_covers_it() {
        let [x, y] = [(); 2].map(|()| Storage::new::<u32>(8, None));
        let uses = [
            (&x, 0..8, Mode::Read),
            (&x, 2..4, Mode::Read),
            (&x, 2..4, Mode::Overwrite),
            (&x, 2..4, Mode::Write),
            (&y, 0..8, Mode::Overwrite),
            (&y, 5..6, Mode::Write),
            (&x, 0..8, Mode::Write),
        ];
        let access = |((storage, run, mode), stage): ((&Arc<Storage>, _, _), _)| Access {
            first_use: Some(stage),
            ..Access::new(storage.clone(), run, mode)
        };
        let (kept, homes) = union_of(&Vec::from_iter(uses.into_iter().zip(0..).map(access)));
        assert_eq!(kept, [0, 2, 4, 6]);
        assert_eq!(homes, [(0, 0), (0, 8), (1, 0), (1, 0), (2, 0), (2, 20), (3, 0)]);
    }
}

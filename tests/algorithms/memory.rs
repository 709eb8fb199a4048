//! What happens where the host lacks working memory.
#![cfg(target_os = "linux")]

use windrow::ErrorKind;
use windrow::prelude::*;

use crate::common::{in_own_process, limit_address_space, run};
use crate::model::{Span, assert_refused};

#[test]
fn lack_of_memory_fails_the_command_and_leaves_its_input() {
    in_own_process(
        "memory::lack_of_memory_fails_the_command_and_leaves_its_input",
        &[("MALLOC_ARENA_MAX", "1")],
        || {
            const LEN: usize = 1 << 24;
            let queue = Queue::new(Device::host_with_threads(2).unwrap());
            let mut keys = vec![0_u64; LEN];
            keys[0] = 7;
            let keys = Buffer::from_vec(keys);
            let (sorted, spans) = (Buffer::from_vec(vec![0; LEN]), Buffer::from_vec(vec![(0, 0); LEN]));
            limit_address_space(64 << 20);

            let sort = run(&queue, |h| h.sort(&keys, &sorted, Direction::Ascending));
            assert_refused(sort, ErrorKind::OutOfMemory, "134217728 bytes of working memory");
            let scan =
                run(&queue, |h| h.parallel_for(LEN, reduce(Span).inclusive_scan(&spans), kernel!(|_, _span| {})));
            assert_refused(scan, ErrorKind::OutOfMemory, "bytes of working memory");
            let few = Buffer::<[u64; 8]>::zeros(4);
            let selection =
                run(&queue, |h| h.parallel_for(LEN / 4, select(&few), kernel!(|_, kept| kept.combine([1; 8]))));
            assert_refused(selection, ErrorKind::InvalidArgument, "4194304 values are selected");
            assert_eq!(keys.read().wait().unwrap()[..2], [7, 0]);
        },
    );
}

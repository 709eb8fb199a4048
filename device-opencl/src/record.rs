//! The structs of `launch.cl`, as the host fills them in and reads them.

use windrow_device_gpu::mirrored;
use windrow_device_gpu::plan::record::{Boxes, Grid, Mirrored, Report};

mirrored! {
    /// The first parameter of every kernel. In C the grid's fields are its own.
    Launch {
        grid: Grid,
        /// The units of this slice.
        first_unit: usize,
        end_unit: usize,
        /// What the stage leaves in the mailbox if it fails. It is never zero.
        ticket: usize,
        /// One if an earlier stage may have failed since the host last looked.
        is_guarded: usize,
        /// Where a counted range has its length.
        counter: u64,
        log: u64,
        /// What the blocks have in place of local memory.
        room: u64,
        /// Where the second parameter lies, if it is too large to be passed.
        stored_arguments: u64,
        boxes: Boxes,
    }

    /// The first failure since the host last cleared it.
    Mailbox {
        ticket: u32,
        report: Report,
    }
}

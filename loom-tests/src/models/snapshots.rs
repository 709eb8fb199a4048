//! Copy-on-write: a writer that finds a snapshot must leave its memory alone.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use windrow::{Buffer, Snapshot};
use windrow_dag::memory::pinned::HostMemory;

use super::rig::{Device, Log, model, spawn, submit};

/// Loom cannot see a buffer's bytes, so each address stands for a cell that it can.
#[derive(Clone, Default)]
struct Cells(Arc<Mutex<HashMap<usize, Log>>>);

impl Cells {
    fn of(&self, address: *const u32) -> Log {
        self.0.lock().unwrap().entry(address.addr()).or_default().clone()
    }

    fn read(&self, snapshot: &Snapshot<u32>) -> u32 {
        self.of(snapshot.as_ptr()).entries();
        snapshot[0]
    }

    /// Runs a command that adds one to `x[at]` on this thread, as a worker of the host would.
    fn increment(&self, x: &Buffer<u32>, at: usize) -> impl FnOnce() -> usize + Send + use<> {
        let (device, queue, _) = Device::with_queue();
        let part = x.slice(at..=at).unwrap();
        submit(&queue, "held", |h| _ = h.write(&part));
        let mut task = device.take_held();
        let cells = self.clone();
        move || {
            let (work, _) = task.begin().unwrap();
            let element = HostMemory::pin(&work.accesses).unwrap().start(0).cast::<u32>();
            cells.of(element).push("write");
            // SAFETY: the command may write this element, and its access keeps the buffer's current block.
            unsafe { *element += 1 };
            task.finish(work.end(Ok(Default::default())), None);
            element.wrapping_sub(at).addr()
        }
    }
}

fn frozen(cells: &Cells) -> (Buffer<u32>, Snapshot<u32>) {
    let x = Buffer::from_vec(vec![7, 20]);
    let snapshot = x.read().wait().unwrap();
    cells.read(&snapshot);
    (x, snapshot)
}

#[test]
fn a_writer_against_a_snapshot_that_is_cloned_and_dropped() {
    model(4, || {
        let cells = Cells::default();
        let (x, snapshot) = frozen(&cells);
        let write = cells.increment(&x, 0);
        let reader = spawn(move || {
            let clone = snapshot.clone();
            drop(snapshot);
            cells.read(&clone)
        });
        write();
        assert_eq!(reader.join().unwrap(), 7);
    });
}

#[test]
fn writers_of_two_parts_agree_on_one_copy() {
    model(3, || {
        let cells = Cells::default();
        let (x, snapshot) = frozen(&cells);
        let first = cells.increment(&x, 0);
        let second = spawn(cells.increment(&x, 1));
        let reader = spawn(move || cells.read(&snapshot));
        assert_eq!(first(), second.join().unwrap(), "they wrote to different blocks");
        assert_eq!(reader.join().unwrap(), 7);
    });
}

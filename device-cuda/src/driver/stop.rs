//! How a request to stop reaches kernels that are running.
//!
//! A command that may run for long has a number, and its kernels watch one word on the device for it. They then fail of
//! themselves, so all that follows is as after any failure. Words are shared and never cleared: a request that comes
//! late means nothing to the next command, whose number is another.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Wake;

use windrow_dag::error::Error;
use windrow_dag::graph::node::Node;

use super::api::{CUdeviceptr, cuMemcpyHtoDAsync_v2};
use super::context::Context;
use super::memory::allocate_for_good;
use windrow_device_gpu::plan::record::Guard;

/// Far more than there are commands in flight.
const WORDS: u64 = 4096;

pub struct StopWords {
    context: &'static Context,
    first: CUdeviceptr,
    last_number: AtomicU64,
}

impl StopWords {
    pub fn new(context: &'static Context) -> Result<Self, Error> {
        let first = allocate_for_good(context, WORDS as usize * size_of::<u64>())?;
        Ok(Self { context, first, last_number: AtomicU64::new(0) })
    }

    /// Gives a running node its word, which is written once the node is asked to stop.
    pub fn watch(&self, node: &Node) -> Guard {
        let sequence = self.last_number.fetch_add(1, Ordering::Relaxed) + 1;
        let word = Guard { flag: self.first + sequence % WORDS * size_of::<u64>() as u64, sequence };
        let request = Arc::new(Request { context: self.context, word });
        node.wake_on_stop(&request.clone().into());
        if node.is_asked_to_stop() {
            request.wake();
        }
        word
    }
}

struct Request {
    context: &'static Context,
    word: Guard,
}

impl Wake for Request {
    fn wake(self: Arc<Self>) {
        let _bound = self.context.bind();
        let number = self.word.sequence.to_ne_bytes();
        // SAFETY: the word is never freed, and the driver has read pageable memory when the call returns. A copy needs
        // no multiprocessor, all of which may be taken. If it fails, the command just runs on.
        let _ = unsafe { cuMemcpyHtoDAsync_v2(self.word.flag, number.as_ptr(), number.len(), self.context.service.0) };
    }
}

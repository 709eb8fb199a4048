//! A stream for commands, on which all work keeps its order, even launches that wait in a convoy.

use std::sync::OnceLock;

use cust::function::Function;
use parking_lot::Mutex;
use windrow_dag::error::Error;

use super::api::{CUdeviceptr, CUstream, Raw};
use super::context::{Context, Event};
use super::convoy::Convoy;
use super::kernel_call::Byte;

/// Enough for the trees of most launches, which then allocate nothing.
pub const WORKSPACE_BYTES: usize = 4 << 20;

pub struct Stream {
    raw: Raw<CUstream>,
    convoy: Mutex<Convoy>,
    /// Memory that each stage has to itself, since the stream runs them in order.
    pub workspace: CUdeviceptr,
    /// For native commands: `cust` cannot wrap a stream that it did not make.
    pub companion: OnceLock<cust::stream::Stream>,
}

/// The point after some commands.
pub(crate) struct End {
    pub event: Event,
    /// Why one of their launches never reached the stream, which fails them all.
    pub failure: Option<Error>,
}

impl Stream {
    pub fn new(raw: Raw<CUstream>, workspace: CUdeviceptr) -> Self {
        Self { raw, convoy: Mutex::default(), workspace, companion: OnceLock::new() }
    }

    /// The driver's stream, which has been given all launches so far.
    pub fn raw(&self) -> Raw<CUstream> {
        self.convoy.lock().send(self.raw);
        self.raw
    }

    /// Launches a kernel no later than any other use of the stream.
    ///
    /// # Safety
    /// The parameters must be those of the function, and every address in them valid until it has run.
    pub unsafe fn launch_in_convoy(&self, function: &'static Function, sizes: [usize; 3], parameters: &[&[Byte]]) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.convoy.lock().add(function, sizes, parameters, self.raw) };
    }

    /// Marks the work since the last end. An error means that the context is dead.
    pub fn end(&self, context: &'static Context, timed: bool) -> Result<End, Error> {
        let event = context.record(self.raw(), timed)?;
        Ok(End { event, failure: self.convoy.lock().take_failure() })
    }
}

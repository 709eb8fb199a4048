//! Launches that go straight to a stream.

use cust::function::Function;
use smallvec::SmallVec;
use windrow_dag::error::Error;

use super::api::CUdeviceptr;
use super::gpu::Gpu;
use super::guard::Guards;
use super::kernel_call::{Byte, KernelCall};
use super::launcher::Venue;
use super::memory::clear;
use super::printout::Printout;
use super::receipt::Receipt;
use super::scratch::Scratch;
use super::stream::Stream;
use windrow_device_gpu::plan::record::{Guard, Launch, Log, MAX_GUARDS};
use windrow_device_gpu::plan::stage::{Region, ResultPlace};

pub type Receipts = SmallVec<[Receipt; 1]>;

/// Takes the launches of one command.
pub struct OnStream<'a> {
    pub gpu: &'static Gpu,
    pub stream: &'static Stream,
    /// The word that the launches watch, if any.
    pub stop: Option<Guard>,
    /// Whether they may wait for later ones.
    pub joins_convoy: bool,
    /// Those that the next launch must check on entry.
    pub guards: &'a mut Guards,
    /// One for each kernel and routine so far. They keep the host's memory that is given out.
    pub receipts: &'a mut Receipts,
    scratch: Scratch,
}

impl<'a> OnStream<'a> {
    /// Nothing else may be enqueued on the stream until it is dropped.
    pub fn new(gpu: &'static Gpu, stream: &'static Stream, guards: &'a mut Guards, receipts: &'a mut Receipts) -> Self {
        Self {
            gpu,
            stream,
            stop: None,
            joins_convoy: false,
            guards,
            receipts,
            scratch: Scratch::new(gpu.context, stream),
        }
    }

    fn last_receipt(&mut self) -> &mut Receipt {
        self.receipts.last_mut().expect("a stage starts with its receipt")
    }
}

impl Venue for OnStream<'_> {
    fn begin_stage(&mut self, position: usize) {
        self.scratch = Scratch::new(self.gpu.context, self.stream);
        self.receipts.push(Receipt::new(position, self.guards.clone()));
    }

    fn take(&mut self, region: Region, place: Option<ResultPlace>) -> Result<u64, Error> {
        match region {
            Region::Scratch(bytes) => self.scratch.take(bytes),
            Region::Zeroed(bytes) => self.scratch.take_zeroed(bytes),
            Region::Tickets(bytes) => self.scratch.take_tickets(bytes),
            Region::Result(bytes) => {
                let lease = self.gpu.pinned.lease(bytes)?;
                let address = lease.start() as u64;
                self.last_receipt().results.push((place.expect("every result has its place"), lease));
                Ok(address)
            }
        }
    }

    fn guarded_record(&mut self, can_fail: bool) -> Result<Launch, Error> {
        assert!(self.guards.len() <= MAX_GUARDS, "the scheduler waits until they fit");
        let stop = self.stop.unwrap_or_default();
        let mut record = Launch { guard_count: self.guards.len(), stop, ..Launch::default() };
        record.guards.iter_mut().zip(&*self.guards).for_each(|(place, guard)| *place = guard.on_device);
        if can_fail || self.stop.is_some() {
            let own = self.gpu.flags.guard()?;
            record.own = own.on_device;
            record.report = own.report_address();
            self.last_receipt().guard = Some(own.clone());
            *self.guards = Guards::from_elem(own, 1);
        }
        Ok(record)
    }

    fn log(&mut self) -> Result<Log, Error> {
        let printout = Printout::new(self.gpu.pinned)?;
        let reports = self.last_receipt().printout.insert(printout).address();
        Ok(Log { count: self.scratch.take_zeroed(size_of::<u32>())?, reports })
    }

    unsafe fn clear(&mut self, address: CUdeviceptr, bytes: usize) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same.
        unsafe { clear(address, bytes, self.stream.raw()) }
    }

    unsafe fn launch(
        &mut self,
        function: &'static Function,
        sizes: [usize; 3],
        parameters: &[&[Byte]],
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches for the parameters. Scratch is freed in stream order.
        unsafe {
            if self.joins_convoy {
                self.stream.launch_in_convoy(function, sizes, parameters);
                return Ok(());
            }
            KernelCall::new(function, sizes, parameters.iter().copied()).launch(self.stream.raw())
        }
    }
}

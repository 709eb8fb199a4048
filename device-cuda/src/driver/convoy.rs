//! Tiny launches that wait to go to their stream together.
//!
//! Launching a kernel costs the host about 3 µs, and giving a graph's node other arguments about 0.5. So a full convoy goes as
//! one graph, which is rewritten each time. Any other goes launch by launch, and so does one for which the driver refuses a
//! graph.

use std::ops::Range;

use cust::function::Function;
use smallvec::SmallVec;
use windrow_dag::error::Error;

use super::api::{CUstream, Raw};
use super::graphs::{GraphNode, Handles};
use super::kernel_call::{Byte, KernelCall};
use crate::streams::BATCH_LEN;

struct Held {
    function: &'static Function<'static>,
    sizes: [usize; 3],
    /// Where each lies among the convoy's bytes.
    parameters: SmallVec<[Range<usize>; 3]>,
}

/// A chain of [`BATCH_LEN`] launches.
struct Carrier {
    handles: Handles,
    nodes: Vec<GraphNode>,
}

#[derive(Default)]
pub struct Convoy {
    launches: Vec<Held>,
    bytes: Vec<Byte>,
    carrier: Option<Carrier>,
    failure: Option<Error>,
}

impl Carrier {
    /// # Safety
    /// Each call must have the parameters of its function.
    unsafe fn new(calls: &[KernelCall]) -> Result<Self, Error> {
        let (mut handles, mut chain) = Handles::new()?;
        // SAFETY: the caller's promise is the same, and the graph is alive.
        let nodes = calls.iter().map(|call| unsafe { chain.add_kernel(call) }).collect::<Result<_, _>>()?;
        handles.instantiate()?;
        Ok(Self { handles, nodes })
    }
}

impl Convoy {
    /// Copies a launch, and sends the convoy off if that fills it.
    ///
    /// # Safety
    /// As for [`KernelCall::launch`], and the stream must always be the same.
    pub unsafe fn add(
        &mut self,
        function: &'static Function,
        sizes: [usize; 3],
        parameters: &[&[Byte]],
        stream: Raw<CUstream>,
    ) {
        let keep = |parameter: &&[Byte]| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(parameter);
            start..self.bytes.len()
        };
        let parameters = parameters.iter().map(keep).collect();
        self.launches.push(Held { function, sizes, parameters });
        if self.launches.len() == BATCH_LEN {
            self.send(stream);
        }
    }

    /// Launches all that waits, in order. A failure is kept until it is asked for, and until then nothing more is
    /// launched: it might rely on what was lost.
    pub fn send(&mut self, stream: Raw<CUstream>) {
        if self.launches.is_empty() {
            return;
        }
        if self.failure.is_none() {
            self.failure = self.launch_all(stream).err();
        }
        self.launches.clear();
        self.bytes.clear();
    }

    fn launch_all(&mut self, stream: Raw<CUstream>) -> Result<(), Error> {
        let call_of = |held: &Held| {
            let parameters = held.parameters.iter().map(|range| &self.bytes[range.clone()]);
            KernelCall::new(held.function, held.sizes, parameters)
        };
        let calls = SmallVec::<[_; BATCH_LEN]>::from_iter(self.launches.iter().map(call_of));
        // SAFETY: whoever added each launch has vouched for it.
        unsafe {
            let has_gone = calls.len() == BATCH_LEN && carry(&mut self.carrier, &calls, stream).is_ok();
            if has_gone { Ok(()) } else { calls.iter().try_for_each(|call| call.launch(stream)) }
        }
    }

    /// Why some launch since the last call did not reach the stream, if one did not.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }
}

/// Launches all of the calls as one graph, or none.
///
/// # Safety
/// As for [`KernelCall::launch`], for each.
unsafe fn carry(carrier: &mut Option<Carrier>, calls: &[KernelCall], stream: Raw<CUstream>) -> Result<(), Error> {
    // SAFETY: the caller's promise is the same, and every node gets its call.
    unsafe {
        let Carrier { handles, nodes } = match carrier {
            Some(carrier) => carrier,
            None => carrier.insert(Carrier::new(calls)?),
        };
        handles.launch(nodes.iter().copied().zip(calls), stream)
    }
}

//! What commands on one GPU share. It lives as long as the process, like the primary context that it uses.

use windrow_dag::error::Error;

use super::api::{CUstream, Raw};
use super::context::{Context, Priority, new_stream};
use super::graphs::Graphs;
use super::guard::Flags;
use super::memory::allocate_for_good;
use super::modules::Modules;
use super::pinned::PinnedPool;
use super::stop::StopWords;
use super::stream::{Stream, WORKSPACE_BYTES};
use crate::streams::{EXPRESS_STREAMS, ORDINARY_STREAMS};

const STREAMS: usize = ORDINARY_STREAMS + EXPRESS_STREAMS;

pub(crate) struct Gpu {
    pub context: &'static Context,
    pub modules: Modules,
    pub graphs: Graphs,
    pub pinned: &'static PinnedPool,
    pub flags: Flags,
    pub stop_words: StopWords,
    pub streams: Vec<Stream>,
    /// Runs nothing, so that an event on it tells the time.
    pub idle_stream: Raw<CUstream>,
}

impl Gpu {
    pub fn open(ordinal: usize) -> Result<&'static Self, Error> {
        let context = Context::open(ordinal)?;
        let modules = Modules::new(&context)?;
        let context: &'static Context = Box::leak(Box::new(context));
        let _bound = context.bind();
        let workspaces = allocate_for_good(context, STREAMS * WORKSPACE_BYTES)?;
        let stream = |position| {
            let workspace = workspaces + (position * WORKSPACE_BYTES) as u64;
            let priority = if position < ORDINARY_STREAMS { Priority::Ordinary } else { Priority::High };
            Ok(Stream::new(new_stream(priority)?, workspace))
        };
        let streams = (0..STREAMS).map(stream).collect::<Result<_, Error>>()?;
        let pinned: &'static PinnedPool = Box::leak(Box::new(PinnedPool::new()));
        let flags = Flags::new(context, pinned)?;
        let stop_words = StopWords::new(context)?;
        let idle_stream = new_stream(Priority::High)?;
        let graphs = Graphs::find(context, modules.compiler_version());
        Ok(Box::leak(Box::new(Self { context, modules, graphs, pinned, flags, stop_words, streams, idle_stream })))
    }
}

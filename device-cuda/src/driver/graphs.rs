//! The driver's graphs, as chains of launches and loops.

use std::ffi::c_void;
use std::ptr;

use libloading::Library;
use windrow_dag::error::Error;

use super::api::{CUcontext, CUfunction, CUstream, Raw, Status, create, cuGraphDestroy};
use super::context::Context;
use super::kernel_call::KernelCall;

type Handle = *mut c_void;

pub type GraphNode = Raw<Handle>;

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
struct KernelNode {
    function: CUfunction,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    parameters: *const *const c_void,
    unused: [usize; 3],
}

impl KernelNode {
    /// It points into the call.
    fn of(call: &KernelCall) -> Self {
        Self {
            function: call.function,
            grid: [call.blocks, 1, 1],
            block: [call.threads, 1, 1],
            shared_bytes: call.shared_bytes,
            parameters: call.parameters.as_ptr(),
            unused: [0; 3],
        }
    }
}

/// `CUgraphNodeParams`, for a conditional node.
#[repr(C)]
struct LoopNode {
    node_type: [u32; 4],
    handle: u64,
    loop_type: u32,
    body_count: u32,
    bodies: *const Handle,
    context: CUcontext,
    unused: [u64; 26],
}

/// `CUgraphEdgeData` for a launch that starts once the one before it has taken its turn. See `launch.cuh`.
const EARLY_EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];
const CONDITIONAL: u32 = 13;
const WHILE: u32 = 1;

unsafe extern "C" {
    fn cuGraphCreate(graph: *mut Handle, flags: u32) -> Status;
    fn cuGraphAddKernelNode_v2(
        node: *mut Handle,
        graph: Handle,
        after: *const Handle,
        count: usize,
        kernel: *const KernelNode,
    ) -> Status;
    fn cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64) -> Status;
    fn cuGraphExecKernelNodeSetParams_v2(executable: Handle, node: Handle, kernel: *const KernelNode) -> Status;
    fn cuGraphLaunch(executable: Handle, stream: CUstream) -> Status;
    fn cuGraphExecDestroy(executable: Handle) -> Status;
}

/// What a GPU's graphs can hold.
pub enum Graphs {
    /// `WINDROW_CUDA_GRAPHS=0` does without them.
    Unused,
    Straight,
    WithLoops(RecentCalls),
}

/// They are looked up when a GPU is opened, since older drivers lack them.
pub struct RecentCalls {
    create_handle: unsafe extern "C" fn(*mut u64, Handle, CUcontext, u32, u32) -> Status,
    add_node: unsafe extern "C" fn(*mut Handle, Handle, *const Handle, *const c_void, usize, *mut LoopNode) -> Status,
    add_edges: unsafe extern "C" fn(Handle, *const Handle, *const Handle, *const [u8; 8], usize) -> Status,
    context: Raw<CUcontext>,
    _library: Library,
}

impl Graphs {
    pub fn find(context: &Context, compiler_version: (i32, i32)) -> Self {
        if std::env::var_os("WINDROW_CUDA_GRAPHS").is_some_and(|value| value == "0") {
            return Self::Unused;
        }
        let is_recent = context.driver_version >= 12040 && compiler_version >= (12, 4);
        is_recent.then(|| RecentCalls::find(context).ok()).flatten().map_or(Self::Straight, Self::WithLoops)
    }
}

impl RecentCalls {
    fn find(context: &Context) -> Result<Self, libloading::Error> {
        // SAFETY: this is the driver, which is loaded already, and the types are those of `cuda.h`.
        unsafe {
            let library = Library::new("libcuda.so.1")?;
            Ok(Self {
                create_handle: *library.get(b"cuGraphConditionalHandleCreate")?,
                add_node: *library.get(b"cuGraphAddNode_v2")?,
                add_edges: *library.get(b"cuGraphAddDependencies_v2")?,
                context: context.raw,
                _library: library,
            })
        }
    }
}

const BUILDING: &str = "building a recording's graph";

/// The end of a graph or of a loop's body, where the next node goes.
pub struct Chain {
    graph: Raw<Handle>,
    last: Option<Handle>,
    ends_with_launch: bool,
}

impl Chain {
    fn new(graph: Raw<Handle>) -> Self {
        Self { graph, last: None, ends_with_launch: false }
    }

    /// Adds a launch, and gives its node.
    ///
    /// # Safety
    /// The graph must be alive, and the parameters those of the function, which the driver copies.
    pub unsafe fn add_kernel(&mut self, call: &KernelCall) -> Result<GraphNode, Error> {
        let after = self.last.as_slice();
        let kernel = KernelNode::of(call);
        // SAFETY: the caller's promise is the same, and the last node is one of this graph's.
        let add = |node| unsafe { cuGraphAddKernelNode_v2(node, self.graph.0, after.as_ptr(), after.len(), &kernel) };
        let node = create(BUILDING, add)?;
        self.last = Some(node);
        self.ends_with_launch = true;
        Ok(Raw(node))
    }

    /// The same, for a launch that starts while the one before it runs, if there is one.
    ///
    /// # Safety
    /// As for [`add_kernel`](Self::add_kernel), and the function must start with a `take_turn` that waits.
    pub unsafe fn add_early_kernel(&mut self, calls: &RecentCalls, call: &KernelCall) -> Result<GraphNode, Error> {
        let earlier = self.last.take_if(|_| self.ends_with_launch);
        // SAFETY: the caller's promise is the same, and both nodes are launches of this graph.
        unsafe {
            let node = self.add_kernel(call)?;
            if let Some(earlier) = earlier {
                (calls.add_edges)(self.graph.0, &earlier, &node.0, &EARLY_EDGE, 1).check(BUILDING)?;
            }
            Ok(node)
        }
    }

    /// What a launch sets, to steer a loop that will be added here.
    ///
    /// # Safety
    /// The graph must be alive.
    pub unsafe fn new_handle(&self, calls: &RecentCalls) -> Result<u64, Error> {
        // SAFETY: the caller's promise is the same.
        create(BUILDING, |handle| unsafe { (calls.create_handle)(handle, self.graph.0, calls.context.0, 0, 0) })
    }

    /// Adds a loop, and gives its body.
    ///
    /// # Safety
    /// The graph must be alive, and the handle one of this chain's.
    pub unsafe fn add_loop(&mut self, calls: &RecentCalls, handle: u64) -> Result<Self, Error> {
        let mut described = LoopNode {
            node_type: [CONDITIONAL, 0, 0, 0],
            handle,
            loop_type: WHILE,
            body_count: 1,
            bodies: ptr::null(),
            context: calls.context.0,
            unused: [0; 26],
        };
        let after = self.last.as_slice();
        // SAFETY: the caller's promise is the same. The driver leaves a pointer to the one body, which the graph owns.
        unsafe {
            let add =
                |node| (calls.add_node)(node, self.graph.0, after.as_ptr(), ptr::null(), after.len(), &mut described);
            self.last = Some(create(BUILDING, add)?);
            self.ends_with_launch = false;
            Ok(Self::new(Raw(*described.bodies)))
        }
    }
}

/// A graph, and in time its executable form. The context must be current when it is dropped.
pub struct Handles {
    graph: Raw<Handle>,
    executable: Option<Raw<Handle>>,
}

impl Handles {
    pub fn new() -> Result<(Self, Chain), Error> {
        // SAFETY: the place for the result is valid.
        let graph = Raw(create(BUILDING, |graph| unsafe { cuGraphCreate(graph, 0) })?);
        Ok((Self { graph, executable: None }, Chain::new(graph)))
    }

    pub fn instantiate(&mut self) -> Result<(), Error> {
        // SAFETY: the graph is alive.
        let made = create(BUILDING, |executable| unsafe { cuGraphInstantiateWithFlags(executable, self.graph.0, 0) })?;
        self.executable = Some(Raw(made));
        Ok(())
    }

    /// Gives some nodes other parameters, and launches. The driver leaves earlier launches as they were, and runs this one
    /// after them, on whichever streams they are.
    ///
    /// # Safety
    /// The nodes must be this graph's, with the parameters of their functions. Every address in the graph must be valid until
    /// it has run.
    pub unsafe fn launch<'a>(
        &mut self,
        changes: impl IntoIterator<Item = (GraphNode, &'a KernelCall<'a>)>,
        stream: Raw<CUstream>,
    ) -> Result<(), Error> {
        let Raw(executable) = self.executable.expect("it has been instantiated");
        // SAFETY: the caller's promise is the same.
        unsafe {
            for (node, call) in changes {
                cuGraphExecKernelNodeSetParams_v2(executable, node.0, &KernelNode::of(call))
                    .check("setting up a graph")?;
            }
            cuGraphLaunch(executable, stream.0).check("launching a graph")
        }
    }
}

impl Drop for Handles {
    fn drop(&mut self) {
        // SAFETY: both are this value's own.
        unsafe {
            let _ = self.executable.map(|executable| cuGraphExecDestroy(executable.0));
            let _ = cuGraphDestroy(self.graph.0);
        }
    }
}

//! The nodes and edges, and the protocol that starts and finishes them. It knows nothing of buffers or back ends.

pub mod node;
pub mod progress;
pub mod span;
pub mod task;
pub mod waiter;

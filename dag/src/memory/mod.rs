//! Buffers' memory on the host and on accelerators. It holds no record of which copy is up to date: trackers do.

pub mod access;
pub mod block;
pub mod pinned;
pub mod storage;

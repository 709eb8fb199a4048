//! The part that needs a device.
//!
//! Each file uses only those before it: `api`, `devices`, `modules`, `memory` and `lane`, `probe`, `gpu`, then what runs a command
//! (`pace`, `run`), and last `backend`.

mod api;
mod backend;
mod devices;
mod gpu;
mod lane;
mod memory;
mod modules;
mod pace;
mod probe;
mod run;

pub use self::backend::OpenClBackend;
pub use self::devices::{device_count, is_gpu};

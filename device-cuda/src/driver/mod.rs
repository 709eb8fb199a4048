//! The part that needs a GPU.
//!
//! Each file uses only those before it: `api`, `context`, `kernel_call`, `graphs` and `modules`, `convoy`, `stream`, `memory` and
//! `pinned`, `guard`, `gpu`, then what runs a command (`launcher`, `on_stream`, `replay`, `native`, `command`), and last
//! `scheduler`, `transfer`, `backend` and `import`.
//! Every driver call needs the context to be current, which the entry points of the last four see to.

mod api;
mod backend;
mod command;
mod context;
mod convoy;
mod gpu;
mod graphs;
mod guard;
mod import;
mod kernel_call;
mod launcher;
mod memory;
mod modules;
mod native;
mod on_stream;
mod pinned;
mod pool;
mod printout;
mod receipt;
mod replay;
mod scheduler;
mod scratch;
mod stock;
mod stop;
mod stream;
mod transfer;

pub use self::backend::CudaBackend;
pub use self::context::device_count;
pub use self::import::{import, import_buffer};
pub use self::native::{NativeContext, enqueue, native_command};

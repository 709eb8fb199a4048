//! The source of each program. OpenCL C has no templates, so generated macros describe a kernel to the files in `include/`, which
//! are pasted after them.

mod headers;
mod kernel;
mod operator;
mod routine;

pub use self::headers::probe;
use crate::code::{Code, Limits};

/// Its one kernel is called `run`.
pub fn source(code: &Code, limits: Limits) -> String {
    match *code {
        Code::Kernel(code) => kernel::source(code, limits),
        Code::Sort(code, pass) => routine::sort(code, pass),
        Code::Product(code) => routine::product(code, limits),
    }
}

//! What the two dialects spell differently.
//!
//! C has no templates, references, methods or closures. So the headers of OpenCL have a function for each type, and generated
//! code there has the pointers `context`, `item` and `status` where that of CUDA has the references `args` and `it`.

use windrow_kernel::ir::Query;

use crate::dialect::Dialect;

impl Dialect {
    pub(super) fn pick<T>(self, cuda: T, opencl: T) -> T {
        match self {
            Self::Cuda => cuda,
            Self::OpenCl => opencl,
        }
    }

    /// A function of the headers that is chosen by the type of its operands.
    pub(super) fn overloaded(self, function: &str, ty: &str) -> String {
        self.pick(function.to_owned(), format!("{function}_{ty}"))
    }

    /// One for which that type must be named.
    pub(super) fn instance(self, function: &str, ty: &str) -> String {
        self.pick(format!("{function}<{ty}>"), format!("{function}_{ty}"))
    }

    /// One that makes one type of another.
    pub(super) fn conversion(self, function: &str, from: &str, to: &str) -> String {
        self.pick(format!("{function}<{to}>"), format!("{function}_{from}_{to}"))
    }

    /// A value of these members.
    pub(super) fn aggregate(self, ty: &str, members: &str) -> String {
        // The outer parentheses keep its commas from a macro.
        self.pick(format!("{ty}{{{members}}}"), format!("(({ty}){{{members}}})"))
    }

    pub(super) fn zero(self, ty: &str) -> String {
        self.aggregate(ty, self.pick("", "0"))
    }

    /// The same, where it is stored or returned. Not every name of a type in C++ can stand before braces.
    pub(super) fn blank(self, ty: &str) -> String {
        self.pick("{}".to_owned(), self.zero(ty))
    }

    /// What ends a signed literal of 64 bits.
    pub(super) fn long_suffix(self) -> &'static str {
        self.pick("ll", "l")
    }

    pub(super) fn query(self, query: Query) -> String {
        let (item, launch) = self.pick(("it.", "it.launch."), ("item->", "context->launch->"));
        // `local` is a keyword of OpenCL.
        let local = self.pick("local", "in_group");
        match query {
            Query::Id(axis) => format!("{item}id[{axis}]"),
            Query::Local(axis) => format!("{item}{local}[{axis}]"),
            Query::Group(axis) => format!("{item}group[{axis}]"),
            Query::Range(axis) => format!("{launch}shape[{axis}]"),
            Query::Offset(axis) => format!("{launch}offset[{axis}]"),
            Query::LocalRange(axis) => format!("{launch}group_shape[{axis}]"),
            Query::Linear => self.status("linear"),
            Query::LocalLinear => format!("{item}member"),
        }
    }

    /// A field of the running item's `Status`.
    pub(super) fn status(self, field: &str) -> String {
        format!("{}{field}", self.pick("it.", "status->"))
    }

    /// A member of the kernel's `Arguments`.
    pub(super) fn argument(self, name: &str) -> String {
        format!("{}{name}", self.pick("args.", "context->args->"))
    }

    /// A statement that hands the values of a text to `fail_showing` or to `print`.
    pub(super) fn show(self, function: &str, position: usize, ty: &str, shown: &str) -> String {
        match self {
            Self::Cuda => format!("it.{function}({position}, {shown});"),
            Self::OpenCl => {
                format!("{{ {ty} shown = {shown}; {function}(status, {position}, &shown, sizeof shown); }}")
            }
        }
    }

    pub(super) fn barrier(self) -> &'static str {
        self.pick("__syncthreads();", "sync_group();")
    }

    /// The device's own approximation of a portable `f32` function.
    pub(super) fn fast_function(self, name: &str) -> Option<&'static str> {
        Some(match name {
            "exp" => self.pick("__expf", "native_exp"),
            "exp2" => self.pick("exp2f", "exp2"),
            "ln" => self.pick("__logf", "native_log"),
            "log2" => self.pick("__log2f", "native_log2"),
            "sin" => self.pick("__sinf", "native_sin"),
            "cos" => self.pick("__cosf", "native_cos"),
            "tanh" => self.pick("tanhf", "tanh"),
            "erf" => self.pick("erff", "erf"),
            _ => return None,
        })
    }
}

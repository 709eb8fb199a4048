//! What the algorithms have in common.

use std::fmt::Display;

use windrow::Element;
use windrow_dag::error::{Error, ErrorKind, error};

use crate::buffer::Buffer;
use crate::groups::multi_kernel::MultiKernel;

impl MultiKernel {
    #[track_caller]
    pub(super) fn invalid(&mut self, message: impl Display) -> Error {
        self.draft().refusal(error(ErrorKind::InvalidArgument, message))
    }

    /// Refuses an output that shares elements with another buffer. `names` says which two they are.
    #[track_caller]
    pub(super) fn check_apart<T: Element, U: Element, const D: usize, const E: usize>(
        &mut self,
        output: &Buffer<T, D>,
        other: &Buffer<U, E>,
        names: &str,
    ) -> Result<(), Error> {
        if output.overlaps(other) {
            let message = format_args!("{names} use the same elements of a buffer: write to another buffer");
            return Err(self.draft().refusal(error(ErrorKind::AccessConflict, message)));
        }
        Ok(())
    }
}

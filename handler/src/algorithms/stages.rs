//! What the algorithms have in common.

use std::fmt::Display;

use windrow::Element;
use windrow_dag::error::{Error, ErrorKind, RecordError, error};

use crate::buffer::Buffer;
use crate::multi_kernel::MultiKernel;
use crate::record::draft::Mark;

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

    /// Takes back all that was added since the mark, if some of it was refused.
    pub(super) fn all_or_nothing<T>(&mut self, before: Mark, added: Result<T, RecordError>) -> Result<T, RecordError> {
        added.inspect_err(|_| self.draft().rewind(before))
    }
}

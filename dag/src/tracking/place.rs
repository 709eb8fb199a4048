//! Where a copy of a buffer can be.

use std::sync::Arc;

use crate::backend::Accelerator;
use crate::device::DeviceId;

/// The host, or an accelerator.
#[derive(Clone)]
pub(crate) struct Place(pub Option<Arc<dyn Accelerator>>);

impl Place {
    pub const HOST: Self = Self(None);

    /// `None` for the host.
    pub fn id(&self) -> Option<DeviceId> {
        self.0.as_ref().map(|accelerator| accelerator.id())
    }
}

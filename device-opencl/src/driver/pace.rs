//! How a launch that may run for long is cut into slices.
//!
//! OpenCL has no way to tell a running kernel anything. Between two slices, the host can heed a request to stop, other queues
//! get their turns, and a display's watchdog is content.

use std::time::Duration;

use super::devices::Described;

const SLICE: Duration = Duration::from_millis(20);
/// Later units may take longer than the first ones did.
const MAX_GROWTH: f64 = 64.0;
/// The compute units of the GPU whose times are estimated, and how many cores of a processor are as fast.
const REFERENCE_UNITS: f32 = 132.0;
const REFERENCE_CORES: f32 = 4000.0;
/// Twice the blocks that a GPU's compute unit runs at once.
const FIRST_BLOCKS: usize = 16;

pub struct Pace {
    /// The units of the first slice, which just fill the device. None is shorter.
    first: usize,
    next: usize,
}

impl Pace {
    /// `None` for a stage that is sure to be short, given its time on a large GPU.
    pub fn of(device: &Described, milliseconds: f32) -> Option<Self> {
        let units = device.limits.compute_units;
        let (reference, first) =
            if device.is_gpu { (REFERENCE_UNITS, FIRST_BLOCKS * units) } else { (REFERENCE_CORES, units) };
        let expected = milliseconds * reference / units as f32;
        (expected > SLICE.as_millis() as f32).then_some(Self { first, next: first })
    }

    /// Those of the next slice.
    pub fn units(&self) -> usize {
        self.next
    }

    /// Takes in how long a slice has taken.
    pub fn learn(&mut self, taken: Duration) {
        let growth = SLICE.div_duration_f64(taken).min(MAX_GROWTH);
        self.next = ((self.next as f64 * growth) as usize).max(self.first);
    }
}

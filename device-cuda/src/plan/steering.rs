//! The launches that steer a recording's graph, with their arguments. See `replay.cuh` and `loops.cuh`.

use std::mem::MaybeUninit;

use windrow_device_gpu::mirrored;
use windrow_device_gpu::plan::record::{Guard, Mirrored, Report};

pub const PARAMETER_WORDS: usize = 256;

/// The name of a module of such launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SteeringCode {
    /// What every graph needs.
    Replay,
    Loops,
}

/// One of those launches.
#[derive(Clone, Copy)]
pub enum Steer {
    Open,
    Close,
    Clear,
    Lap,
    Decide,
}

impl SteeringCode {
    /// Each function that becomes an entry point, with the type of its argument.
    pub fn entries(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Replay => {
                &[("open_replay", "Opening"), ("close_replay", "Closing"), ("clear_span", "Span"), ("count_lap", "Lap")]
            }
            Self::Loops => &[("decide", "Decision")],
        }
    }
}

impl Steer {
    /// Its module, and its position among the entries of that.
    pub fn entry(self) -> (SteeringCode, usize) {
        match self {
            Self::Decide => (SteeringCode::Loops, 0),
            _ => (SteeringCode::Replay, self as usize),
        }
    }
}

mirrored! {
    /// Where one launch of a graph reports its failure.
    Post {
        flag: u64,
        report: Report,
    }

    /// The start of the mailbox.
    Verdict {
        /// One more than the position of the post that has the cause of a failure, or zero.
        post: usize,
        report: Report,
    }

    Current {
        stop: Guard,
        clock: u64,
    }

    Opening {
        current: u64,
        mailbox: u64,
        mailbox_words: usize,
        parameters: u64,
        parameter_words: usize,
        values: Values,
    }

    Closing {
        posts: u64,
        post_count: usize,
        mailbox: u64,
        mailbox_words: usize,
        delivery: u64,
    }

    Span {
        start: u64,
        bytes: usize,
    }

    Lap {
        current: u64,
        nanoseconds: u64,
    }

    Decision {
        handle: u64,
        rounds: u64,
        total: u64,
        flag: u64,
        bound: usize,
        step: usize,
    }
}

/// The values of a replay's parameters.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Values(pub [MaybeUninit<u8>; 8 * PARAMETER_WORDS]);

impl Default for Values {
    fn default() -> Self {
        Self([MaybeUninit::uninit(); 8 * PARAMETER_WORDS])
    }
}

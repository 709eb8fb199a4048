//! What stands for a pointer in a kernel's arguments, where OpenCL allows none.
//!
//! The low bits of an address are an offset, which the kernel adds to a buffer that it is given. The high bits tell the host
//! which buffer to give. Zero is no address.

pub const OFFSET_BITS: u32 = 40;
/// A command can have fewer accesses than this.
pub const MAX_ACCESSES: usize = (1 << (64 - OFFSET_BITS)) - 2;
/// A buffer must be smaller than this.
pub const MAX_BYTES: usize = 1 << OFFSET_BITS;

/// The buffer that an address lies in.
#[derive(Clone, Copy)]
pub enum Home {
    /// The working memory of the current stage.
    Scratch,
    /// That of the command's access at this position.
    Access(usize),
}

impl Home {
    /// An offset that is too large is cut short. No buffer that has it can be allocated, so that address is never used.
    pub fn at(self, offset: usize) -> u64 {
        let number = match self {
            Self::Scratch => 1,
            Self::Access(position) => 2 + position as u64,
        };
        number << OFFSET_BITS | (offset % MAX_BYTES) as u64
    }

    pub fn of(address: u64) -> Option<Self> {
        match address >> OFFSET_BITS {
            0 => None,
            1 => Some(Self::Scratch),
            number => Some(Self::Access(number as usize - 2)),
        }
    }
}

pub fn offset_of(address: u64) -> usize {
    address as usize % MAX_BYTES
}

//! The structs of the headers, as the host fills them in. Generated code asserts their layout.
//!
//! In a plan an address is the [`Region`](super::stage::Region) that it will point to, so some of them are generic.

use std::mem::MaybeUninit;

use windrow_kernel::ir::MAX_SHOWN_BYTES;

pub const MAX_GUARDS: usize = 8;

/// A struct whose fields have the same names in C++.
pub trait Mirrored: Sized {
    /// Every field, with its offset.
    const FIELDS: &[(&str, usize)];
}

#[doc(hidden)]
#[macro_export]
macro_rules! mirrored {
    ($($(#[$doc:meta])* $name:ident$(<$address:ident>)? { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        #[repr(C)]
        pub struct $name$(<$address>)? {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl$(<$address>)? Mirrored for $name$(<$address>)? {
            const FIELDS: &[(&str, usize)] = &[$((stringify!($field), std::mem::offset_of!(Self, $field))),*];
        }
    )*};
}

mirrored! {
    /// A launch has failed if its flag holds its sequence number.
    Guard {
        flag: u64,
        sequence: u64,
    }

    /// What a launch writes to the host when it fails or prints. For a print, `check` is its position.
    Report {
        sequence: u64,
        check: u64,
        index: u64,
        len: u64,
        /// The row-major position of the work-item, if it is known.
        item: u64,
        shown: Shown,
    }

    /// Where a launch prints.
    Log {
        count: u64,
        reports: u64,
    }

    /// Where the roots of blocks meet.
    Meeting<Address> {
        tickets: Address,
        roots: Address,
    }

    /// Divides numbers below 2^31 by a product and a shift.
    Divisor {
        value: u32,
        factor: u32,
        shift: u32,
    }

    /// Items that the blocks from `first_block` on take.
    Boxed {
        first_block: u32,
        /// Counted from the range's first item.
        start: [u32; 3],
        threads: [u32; 3],
        /// The logarithms of a block's extents.
        levels: [u32; 3],
        /// The blocks along the last two axes.
        rows: Divisor,
        columns: Divisor,
    }

    /// How a launch shares out its items. In C++ these are the first fields of `Launch`.
    Grid {
        offset: [usize; 3],
        shape: [usize; 3],
        group_shape: [usize; 3],
        count: usize,
        /// One if every own element exists at its item's linear position, aligned for whole vectors.
        vectors: usize,
        /// The units of work that blocks take in turn.
        units: usize,
        /// The tiles that each warp takes of a flat unit.
        warp_tiles: usize,
        /// The logarithm of a chunk's length: in items along a row, in a thread's turns down a column, and in the tiles
        /// of a long flat unit.
        chunk_level: usize,
        group_len: usize,
        /// The chunks of each line.
        chunks: usize,
        /// How many items early a shard's first unit starts.
        shift: usize,
        outer: usize,
        len: usize,
        inner: usize,
        /// The short lines that each warp takes of a unit.
        warp_lines: usize,
        /// The most chunks that the board has room for. Where blocks never meet, the roots that a free reduction has room for.
        slots: usize,
        /// For a proven form: the last two extents of the range or of its groups, and `chunks`.
        divisors: [Divisor; 3],
    }

    /// The first parameter of every entry point.
    Launch {
        grid: Grid,
        ordered: Meeting<u64>,
        free: Meeting<u64>,
        own: Guard,
        /// The launch is asked to stop if this flag holds its number. It is null for one that does not look.
        /// Without a number, it points to another such guard.
        stop: Guard,
        report: u64,
        log: Log,
        /// Where a counted range has its length. Otherwise it is null.
        counter: u64,
        /// In a graph, a post that is checked while the launch waits for its turn. Otherwise it is null.
        settled_flag: u64,
        guard_count: usize,
        guards: [Guard; MAX_GUARDS],
    }

    /// One reduction's arguments. Its identity follows them, whose type only the kernel knows.
    Target<Address> {
        buffer: u64,
        result: Address,
        scratch: Address,
        partials: Address,
        locks: Address,
        outputs: usize,
        drops_old: usize,
        /// One if the main launch leaves its leaves in scratch, for a later pass.
        spills: usize,
        len: usize,
        inner: usize,
        shared_offset: usize,
        /// The copies of the bins in each block's shared memory.
        copies: usize,
        /// The copies of the bins in scratch, which blocks take in turn.
        replicas: usize,
        offsets: u64,
        /// Where a selection leaves its count on the device, if it does.
        counter: u64,
        board: Address,
        segments: usize,
        has_narrow_offsets: usize,
        is_exclusive: usize,
        truncates: usize,
    }

    /// The second parameter of a sort's launches.
    Round {
        keys: u64,
        values: u64,
        sorted_keys: u64,
        sorted_values: u64,
        totals: u64,
        board: u64,
        number: usize,
        /// The bits that turn an integer, or a float's ascending rank, into the rank.
        flips: u64,
        padding: u64,
    }

    Factor {
        data: u64,
        lines: usize,
        matrix_stride: usize,
        line_stride: usize,
        term_stride: usize,
    }

    /// The second parameter of a product's launch.
    Factors {
        left: Factor,
        right: Factor,
        chains: u64,
        batch: usize,
        terms: usize,
    }

    /// What follows the address and the extents of a captured accessor.
    AccessorTail {
        fresh: usize,
        len: usize,
        chunk_len: usize,
    }
}

/// The values that a text shows. Their padding is uninitialised.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Shown(pub [MaybeUninit<u8>; MAX_SHOWN_BYTES]);

impl Default for Shown {
    fn default() -> Self {
        Self([MaybeUninit::uninit(); MAX_SHOWN_BYTES])
    }
}

/// The third parameter of `traverse_blocks`. In the last box a thread takes several items.
pub type Boxes = [Boxed; 3];

impl Divisor {
    /// A value that is not from 1 to 2^31 - 1 gives one that must not be used.
    pub fn new(value: usize) -> Self {
        let value = value.clamp(1, (1 << 31) - 1) as u64;
        let shift = 31 + value.next_power_of_two().ilog2();
        Self { value: value as u32, factor: (1_u64 << shift).div_ceil(value) as u32, shift }
    }
}

impl Report {
    /// The `check` of a launch that has heeded a request to stop.
    pub const STOPPED: u64 = u64::MAX - 1;
    /// That of a selection of `index` values, where there is room for `len`.
    pub const OVERFLOWED: u64 = u64::MAX - 2;
    pub const NO_ITEM: u64 = u64::MAX;
}

impl Grid {
    /// A pass over `count` accumulators in scratch.
    pub fn over(count: usize) -> Self {
        Self { count, shape: [1, 1, count], group_shape: [1; 3], ..Self::default() }
    }
}

impl<A> Meeting<A> {
    pub fn resolve(self, address: impl Fn(A) -> u64) -> Meeting<u64> {
        Meeting { tickets: address(self.tickets), roots: address(self.roots) }
    }
}

impl<A> Target<A> {
    pub fn resolve(self, address: impl Fn(A) -> u64) -> Target<u64> {
        Target {
            buffer: self.buffer,
            result: address(self.result),
            scratch: address(self.scratch),
            partials: address(self.partials),
            locks: address(self.locks),
            outputs: self.outputs,
            drops_old: self.drops_old,
            spills: self.spills,
            len: self.len,
            inner: self.inner,
            shared_offset: self.shared_offset,
            copies: self.copies,
            replicas: self.replicas,
            offsets: self.offsets,
            counter: self.counter,
            board: address(self.board),
            segments: self.segments,
            has_narrow_offsets: self.has_narrow_offsets,
            is_exclusive: self.is_exclusive,
            truncates: self.truncates,
        }
    }
}

//! What every program starts with, and the pieces of C that its parts are made of.

use std::fmt::Display;

use windrow_device_gpu::codegen::{offset_assertions, struct_assertions};
use windrow_device_gpu::plan::record::{Boxed, Grid, Mirrored, Report};
use windrow_kernel::ir::MAX_SHOWN_BYTES;
use windrow_kernel::lang::launch::MAX_PRINTS;

use crate::address::OFFSET_BITS;
use crate::record::{Launch, Mailbox};

/// The text of a file in `include/`.
macro_rules! header {
    ($name:literal) => {
        include_str!(concat!("../../include/", $name, ".cl"))
    };
}

pub(super) use header;

pub fn define(name: &str, value: impl Display) -> String {
    format!("#define {name} {value}\n")
}

/// One that `#if` can test.
pub fn flag(name: &str, holds: bool) -> String {
    define(name, u8::from(holds))
}

/// The vector that moves so many bytes at once, if there is one.
pub fn vector_of(bytes: usize) -> Option<&'static str> {
    [(1, "uchar"), (2, "ushort"), (4, "uint"), (8, "uint2"), (16, "uint4")]
        .into_iter()
        .find_map(|(size, name)| (size == bytes).then_some(name))
}

/// For a kernel whose blocks have so many threads.
pub fn prelude(threads: usize) -> String {
    let (_, own_fields) = Launch::FIELDS.split_first().expect("the grid comes first");
    let assertions = [
        offset_assertions("Launch", 0, Grid::FIELDS),
        offset_assertions("Launch", 0, own_fields),
        format!("HAS_SIZE(Launch, {})", size_of::<Launch>()),
        struct_assertions::<Boxed>("Boxed"),
        struct_assertions::<Report>("Report"),
        struct_assertions::<Mailbox>("Mailbox"),
    ];
    [
        &define("OFFSET_BITS", OFFSET_BITS),
        &define("MAX_PRINTS", MAX_PRINTS),
        &define("MAX_SHOWN_BYTES", MAX_SHOWN_BYTES),
        &define("ENTRY", format_args!("__kernel __attribute__((reqd_work_group_size({threads}, 1, 1)))")),
        header!("arithmetic"),
        header!("launch"),
        &assertions.join("\n"),
        "\n",
    ]
    .concat()
}

/// The program that tries a device's arithmetic on `f32` or `f64`.
pub fn probe(real: &str) -> String {
    [header!("arithmetic"), &define("Real", real), header!("probe")].concat()
}

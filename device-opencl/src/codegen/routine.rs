//! The source of a sort or a matrix product.

use windrow_algorithms::routine::RUN;
use windrow_device_gpu::codegen::struct_assertions;
use windrow_device_gpu::plan::layout::THREADS;
use windrow_device_gpu::plan::product::ProductCode;
use windrow_device_gpu::plan::record::{Factor, Factors, Round};
use windrow_device_gpu::plan::sort::SortCode;

use super::headers::{define, flag, header, prelude, vector_of};
use crate::code::{Limits, SortPass, sorted_per_thread};

/// What the deepest slabs of a product need.
const AMPLE_LOCAL_BYTES: usize = 48 << 10;

pub fn sort(code: SortCode, pass: SortPass) -> String {
    let (value, position) = match (code.value.size(), code.value.align()) {
        (8, 8) => ("u64", "(position)"),
        (8, _) => ("struct { u32 halves[2]; }", "(Value){0}"),
        _ => ("u32", "0"),
    };
    let pass = match pass {
        SortPass::CountDigits => "COUNT_DIGITS",
        SortPass::SumSpans => "SUM_SPANS",
        SortPass::MoveByDigit => "MOVE_BY_DIGIT",
    };
    [
        &prelude(THREADS),
        &format!("typedef u{} Key;\ntypedef u{} Word;\n", 8 * code.key_bytes, 8 * code.key_bytes.max(4)),
        &format!("typedef {value} Value;\n"),
        &define("POSITION(position)", position),
        &flag("IS_FLOAT", code.infinity.is_some()),
        &define("INFINITE", format_args!("{:#x}ul", code.infinity.unwrap_or(0))),
        &flag("HAS_VALUES", code.value.size() > 0),
        &define("ITEMS", sorted_per_thread(code)),
        &flag(pass, true),
        header!("sums"),
        header!("sort"),
        &struct_assertions::<Round>("Round"),
    ]
    .concat()
}

pub fn product(code: ProductCode, limits: Limits) -> String {
    let real_bytes = if code.is_double { 8 } else { 4 };
    let depth = if limits.local_bytes < AMPLE_LOCAL_BYTES { code.depth() / 2 } else { code.depth() };
    let mut text = prelude(THREADS) + &format!("typedef f{} Real;\n", 8 * real_bytes);
    text += &[&define("RUN", RUN), &define("DEPTH", depth), header!("factors")].concat();
    text += &[struct_assertions::<Factor>("Factor"), struct_assertions::<Factors>("Factors")].concat();
    for (k, side) in ["left", "right"].into_iter().enumerate() {
        let (lines, shares) = (code.block[k], code.threads()[k]);
        let lanes = (lines / shares).min(16 / real_bytes);
        let vector = vector_of(lanes * real_bytes).expect("a patch is a power of two");
        text += &format!("\n#undef S\n#define S(name) {side}_##name\ntypedef {vector} {side}_Vector;\n");
        let figures = [("LINES", lines), ("SHARES", shares), ("PATCH", lines / shares), ("LANES", lanes)];
        text.extend(figures.map(|(name, value)| define(&format!("{side}_{name}"), value)));
        text += &flag(&format!("{side}_BY_TERMS"), code.by_terms[k]);
        text += header!("factor");
    }
    text + header!("product")
}

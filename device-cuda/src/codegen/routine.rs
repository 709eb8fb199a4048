//! The source of a sort or a matrix product: a description for the templates of its header.

use windrow_algorithms::routine::RUN;

use windrow_device_gpu::codegen::struct_assertions;
use windrow_device_gpu::plan::layout::THREADS;
use windrow_device_gpu::plan::product::ProductCode;
use windrow_device_gpu::plan::record::{Factor, Factors, Round};
use windrow_device_gpu::plan::routine::RoutineCode;
use windrow_device_gpu::plan::sort::SortCode;

/// The entry point that runs a template.
pub fn entry_name(template: &str) -> String {
    format!("routine_{template}")
}

pub fn source(code: RoutineCode) -> String {
    let (mut text, argument, least_blocks) = match code {
        RoutineCode::Sort(code) => (sort(code), "Round", code.resident_blocks()),
        RoutineCode::Product(code) => (product(code), "Factors", 2),
    };
    for template in code.entries() {
        text += &format!("\nextern \"C\" __global__ void __launch_bounds__({THREADS}, {least_blocks})\n");
        text += &entry_name(template);
        text += &format!("(const __grid_constant__ Launch launch, const __grid_constant__ {argument} args) {{\n");
        text += &format!("  if (take_turn(launch)) {template}<Routine>(launch, args);\n}}\n");
    }
    text
}

fn sort(code: SortCode) -> String {
    let key_bits = 8 * code.key_bytes;
    let value = match (code.value.size(), code.value.align()) {
        (8, 8) => "u64",
        (8, _) => "Array<u32, 2>",
        _ => "u32",
    };
    let is_float = code.infinity.is_some();
    let has_values = code.value.size() > 0;
    let infinity = code.infinity.unwrap_or(0);
    let rounds = code.rounds();
    let items = code.items();
    let assertions = struct_assertions::<Round>("Round");
    format!(
        "#include \"sort.cuh\"

struct Routine {{
  using Key = u{key_bits};
  using Value = {value};
  static constexpr bool IS_FLOAT = {is_float}, HAS_VALUES = {has_values};
  static constexpr Key INFINITE = {infinity:#x};
  static constexpr u32 ROUNDS = {rounds}, ITEMS = {items};
}};

{assertions}
"
    )
}

fn product(code: ProductCode) -> String {
    let ProductCode { is_double, block: [rows, columns], by_terms: [left, right] } = code;
    let real = if is_double { "f64" } else { "f32" };
    let ([down, across], depth) = (code.threads(), code.depth());
    let assertions = [struct_assertions::<Factor>("Factor"), struct_assertions::<Factors>("Factors")].join("\n");
    format!(
        "#include \"product.cuh\"

struct Routine {{
  using Real = {real};
  static constexpr u32 ROWS = {rows}, COLUMNS = {columns}, DOWN = {down}, ACROSS = {across}, DEPTH = {depth};
  static constexpr bool LEFT_BY_TERMS = {left}, RIGHT_BY_TERMS = {right}, STOPS = true;
}};

static_assert(RUN == {RUN});
{assertions}
"
    )
}

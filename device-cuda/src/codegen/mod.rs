//! From IR to CUDA C++. The generated part is the user's code and a description of it for the templates in `include/`.

mod assertions;
mod description;
mod routine;
mod steering;

use windrow_device_gpu::Dialect;
use windrow_device_gpu::codegen::Generator;
use windrow_kernel::ir::Program;

use self::description::Description;
#[cfg(feature = "driver")]
pub use self::routine::entry_name;
use crate::plan::code::Code;
use windrow_device_gpu::plan::layout::{Layout, THREADS};

/// The entry point of fused stages. Its parameters are the launch, and then each stage's arguments.
pub const FUSED_ENTRY: &str = "stages_traverse_bands";

/// The CUDA C++ of a module. It includes one of the headers.
pub fn source(code: &Code) -> String {
    let turns = if code.takes_turns() { "#define TAKES_TURNS\n" } else { "" };
    let rest = match code {
        Code::Kernel(program, form, _) => {
            let header = if program.grouped { "groups.cuh" } else { "windrow.cuh" };
            let is_positional = program.reductions.iter().any(|reduction| reduction.spread.is_positional());
            let more = if is_positional { "#include \"selection.cuh\"\n" } else { "" };
            let layout = Layout::new(program, *form, Dialect::Cuda);
            let streams = if layout.streams { "#define STREAMS_ITEMS\n" } else { "" };
            format!("{streams}#include \"{header}\"\n{more}\n{}", definitions(program, &layout, ""))
        }
        Code::Fused(programs) => fused_source(programs),
        Code::Routine(code) => routine::source(*code),
        Code::Steering(code) => steering::source(*code),
    };
    format!("{turns}{rest}")
}

fn fused_source(programs: &[&Program]) -> String {
    let mut text = "#include \"bands.cuh\"\n\n".to_owned();
    for (k, program) in programs.iter().enumerate() {
        let definitions = definitions(program, &Layout::fused(program), &format!("stage{k}"));
        text += &format!("namespace stage{k} {{\n\n{definitions}\n}}\n\n");
    }
    let each = |text: fn(usize) -> String| Vec::from_iter((0..programs.len()).map(text)).join(", ");
    let parameters = each(|k| format!("const __grid_constant__ stage{k}::Arguments args{k}"));
    let kernels = each(|k| format!("stage{k}::Kernel"));
    let arguments = each(|k| format!("args{k}"));
    text += &format!("extern \"C\" __global__ void __launch_bounds__({THREADS}, 4)\n");
    text += &format!("{FUSED_ENTRY}(const __grid_constant__ Launch launch, {parameters}) {{\n");
    text + &format!("  if (take_turn(launch)) traverse_bands<{kernels}>(launch, {arguments});\n}}\n")
}

/// All of one kernel, for the namespace that it will stand in.
fn definitions(program: &Program, layout: &Layout, namespace: &str) -> String {
    let mut description = Description(Generator::new(program, layout));
    (0..program.reductions.len()).for_each(|k| description.operator(k));
    description.arguments();
    description.kernel(namespace);
    description.entries();
    description.assertions();
    let functions = description.functions();
    format!("{}\n{functions}{}", description.types.definitions, description.code)
}

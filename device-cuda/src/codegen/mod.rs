//! From IR to CUDA C++. The generated part is the user's code and a description of it for the templates in `include/`.

mod assertions;
mod description;
mod expression;
mod generator;
mod groups;
mod names;
mod narrow;
mod statement;
mod together;
mod unrolled;

use windrow_kernel::ir::{Form, Program};

use self::generator::Generator;
use crate::plan::layout::Layout;

/// The CUDA C++ of one form of a kernel. It includes one of the headers.
pub fn source(program: &Program, form: Form) -> String {
    let layout = Layout::new(program, form);
    let mut generator = Generator::new(program, &layout);
    (0..program.reductions.len()).for_each(|k| generator.operator(k));
    generator.arguments();
    generator.kernel();
    generator.entries();
    generator.assertions();
    // A function stands before its callers, so going backwards finds each one named by the time that it is reached.
    let mut parts = vec![std::mem::take(&mut generator.code)];
    for function in (0..program.functions.len()).rev() {
        generator.function(function);
        parts.push(std::mem::take(&mut generator.code));
    }
    let header = if program.grouped { "groups.cuh" } else { "windrow.cuh" };
    parts.extend([generator.types.definitions + "\n", format!("#include \"{header}\"\n\n")]);
    parts.into_iter().rev().collect()
}

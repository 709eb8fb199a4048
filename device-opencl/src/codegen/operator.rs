//! Describes one reduction to the headers. All its names start with that of its target among the arguments.

use windrow_device_gpu::codegen::{Generator, atomic_function, offset_assertions};
use windrow_device_gpu::plan::layout::{Role, SMALL, target_layout};
use windrow_device_gpu::plan::record::{Mirrored, Target};
use windrow_kernel::ir::{AtomicOperation, Reduction, Scalar, Type, Upkeep};
use windrow_reduction::order::exact::words_for;

use super::headers::{define, flag, header};

pub struct Operator {
    pub name: String,
    pub reduction: &'static Reduction,
    pub role: Role,
}

impl Operator {
    /// What the arguments need.
    pub fn types(&self, generator: &mut Generator<'_>) -> String {
        let Self { name, reduction, .. } = self;
        let [accumulator, value] = [&reduction.accumulator, &reduction.value].map(|ty| generator.types.name(ty));
        let target = format!("{name}_Target");
        let assertions = offset_assertions(&target, 0, Target::<u64>::FIELDS);
        let (identity, size, _) = target_layout(reduction);
        format!(
            "typedef {accumulator} {name}_Accumulator;\ntypedef {value} {name}_Value;\nTARGET_OF({target}, {name}_Accumulator)\n\
             {assertions} AT({target}, identity, {identity}) HAS_SIZE({target}, {size})\n"
        )
    }

    /// Makes it the one that `R` names, and gives it its algebra.
    pub fn functions(&self, generator: &mut Generator<'_>) -> String {
        let Self { name, reduction, .. } = self;
        let program = generator.program;
        let input = generator.types.name(&program.variables[program.functions[reduction.lift].parameters[0]].ty);
        let neutral = generator.whole(&reduction.neutral);
        let mut text =
            format!("\n#undef R\n#undef REDUCTION\n#define R(name) {name}_##name\n#define REDUCTION {name}\n");
        // Each inlined function would bring its own copies of a large accumulator. They take long to compile, and fill a
        // processor's stack.
        let qualifier = if reduction.accumulator.size() <= SMALL { "INLINE" } else { "OUTLINED" };
        text += &format!("{qualifier} ACCUMULATOR R(neutral)(void) {{ return {neutral}; }}\n");
        let mut forward = |head: &str, function, arguments| {
            forward(generator, &format!("{qualifier} {head}"), function, arguments, "return $;")
        };
        text += &forward(&format!("ACCUMULATOR R(lift)(const Context *context, {input} x)"), reduction.lift, "x");
        text += &forward(
            "ACCUMULATOR R(join)(const Context *context, ACCUMULATOR a, ACCUMULATOR b)",
            reduction.combine,
            "a, b",
        );
        text += &forward("ACCUMULATOR R(from_value)(const Context *context, R(Value) x)", reduction.from_value, "x");
        text += &forward("R(Value) R(to_value)(const Context *context, ACCUMULATOR x)", reduction.to_value, "x");
        text + header!("target")
    }

    /// What `cells.cl` needs, with that file.
    pub fn cells(&self, generator: &mut Generator<'_>) -> String {
        let Self { name, reduction, role } = self;
        let bytes = reduction.bin_size();
        let word = if bytes == 8 { "u64" } else { "u32" };
        let atomic = self.atomic(generator);
        let flags = [
            ("IS_EXACT", *role == Role::Exact),
            ("HAS_BINS", *role == Role::Bins),
            ("WIDENS", reduction.upkeep == Upkeep::Widening),
            ("HAS_ATOMIC", atomic.is_some()),
            ("HAS_LOCKS", *role == Role::Bins && ![1, 2, 4, 8].contains(&bytes)),
        ];
        let words = if *role == Role::Exact { words_for(reduction.accumulator.size()) } else { 1 };
        let macros = [
            ("WORDS", words.to_string()),
            ("ATOMIC", atomic.unwrap_or_default()),
            ("GUESS", format!("guess_{word}")),
            ("COMPARE_EXCHANGE", format!("atomic_compare_exchange_{word}")),
        ];
        let mut text = format!("typedef {word} R(Word);\n");
        text.extend(flags.map(|(what, holds)| flag(&format!("{name}_{what}"), holds)));
        text.extend(macros.map(|(what, value)| define(&format!("{name}_{what}"), value)));
        text + &self.exact_functions(generator) + header!("cells")
    }

    /// The function that joins a value to a cell, if there is one for that.
    fn atomic(&self, generator: &mut Generator<'_>) -> Option<String> {
        let Reduction { accumulator, upkeep, atomic, .. } = self.reduction;
        let (operation, ty) = match accumulator {
            _ if *upkeep == Upkeep::Widening => (AtomicOperation::Add, "f64".to_owned()),
            Type::Scalar(Scalar::Signed(32 | 64) | Scalar::Unsigned(32 | 64) | Scalar::Float(_)) => {
                ((*atomic)?, generator.types.name(accumulator))
            }
            _ => return None,
        };
        Some(format!("{}_{ty}", atomic_function(operation)))
    }

    fn exact_functions(&self, generator: &mut Generator<'_>) -> String {
        let Some([split, round]) = self.reduction.exact else { return String::new() };
        let program = generator.program;
        let parts = generator.types.of_record(program.functions[split].result.as_ref().expect("a split has a result"));
        let named = format!("const {} s = $; return (Split){{s.{}}};", parts.name, parts.field_names.join(", s."));
        let words = generator.types.name(&program.variables[program.functions[round].parameters[0]].ty);
        let rounded = "INLINE R(Value) R(rounded)(const Context *context, R(Words) words, R(Value) start)";
        [
            format!("typedef {words} R(Words);\n"),
            forward(generator, "INLINE Split R(split)(const Context *context, R(Value) x)", split, "x", &named),
            forward(generator, rounded, round, "words, start", "return $;"),
        ]
        .concat()
    }
}

/// A function that calls one of the reduction's device functions. In its body, `$` stands for that call.
fn forward(generator: &mut Generator<'_>, head: &str, function: usize, arguments: &str, body: &str) -> String {
    let can_fail = generator.program.functions[function].fallible;
    let status = if can_fail { "Status own = status_of(context, NO_ITEM), *const status = &own; " } else { "" };
    format!("{head} {{ {status}{} }}\n", body.replace('$', &generator.call_text(function, arguments)))
}

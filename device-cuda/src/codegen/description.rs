//! Describes a kernel to the templates in `include/`: its operators, its arguments, its state and its entry points.

use windrow_kernel::ir::{Lines, Parameter, ParameterKind, Scalar, Spread, Strategy, Type, Upkeep};
use windrow_kernel::lang::space::Space;
use windrow_reduction::order::exact::words_for;

use std::ops::{Deref, DerefMut};
use windrow_device_gpu::codegen::{Generator, atomic_function};
use windrow_device_gpu::plan::layout::{Layout, Role, THREADS, Traversal, is_empty, is_held};
use windrow_device_gpu::plan::mapping::Mapping;
use windrow_device_gpu::plan::one_pass::entries;
use windrow_device_gpu::plan::pass::{Entry, Pass};

/// Of a parameter's value.
const MAX_COPIED_BYTES: usize = 64;

/// A generator that prints for the templates.
pub struct Description<'a>(pub Generator<'a>);

impl<'a> Deref for Description<'a> {
    type Target = Generator<'a>;

    fn deref(&self) -> &Generator<'a> {
        &self.0
    }
}

impl DerefMut for Description<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Description<'_> {
    /// A member of an operator that calls one of its device functions.
    fn forward(&mut self, head: &str, function: usize, arguments: &str, finish: impl FnOnce(String) -> String) {
        let status = if self.program.functions[function].fallible { "Status it{launch}; " } else { "" };
        let call = finish(self.call_text(function, arguments));
        self.line(format!("  static INLINE {head} {{ {status}{call} }}"));
    }

    pub fn operator(&mut self, k: usize) {
        let reduction = &self.program.reductions[k];
        let input = &self.program.variables[self.program.functions[reduction.lift].parameters[0]].ty;
        let [accumulator, value, input] =
            [&reduction.accumulator, &reduction.value, input].map(|ty| self.types.name(ty));
        let has_instruction = matches!(
            reduction.accumulator,
            Type::Scalar(Scalar::Signed(32 | 64) | Scalar::Unsigned(32 | 64) | Scalar::Float(_))
        );
        let atomic = reduction.atomic.filter(|_| has_instruction && self.layout.roles[k] == Role::Bins);
        let sharded = (reduction.strategy, reduction.spread) == (Strategy::Tree, Spread::Shard);
        // Users' own operators, whose accumulators carry a flag, may be undefined on values that are no neighbours.
        let is_partial = reduction.accumulator != reduction.value;
        let neutral = self.whole(&reduction.neutral);

        self.line(format!("struct Operator{k} {{"));
        self.line(format!("  using Accumulator = {accumulator};\n  using Value = {value};"));
        let cells = if reduction.upkeep == Upkeep::Widening { "WideSum".to_owned() } else { format!("Operator{k}") };
        self.line(format!("  using Cells = {cells};"));
        self.line(format!(
            "  static constexpr bool SHARDED = {sharded}, IS_PARTIAL = {is_partial}, HAS_ATOMIC = {};",
            atomic.is_some()
        ));
        let bins_keep = |upkeep| reduction.upkeep == upkeep && self.layout.roles[k] == Role::Bins;
        let [widens, shortens_runs] = [Upkeep::Widening, Upkeep::ShortRuns].map(bins_keep);
        self.line(format!("  static constexpr bool WIDENS = {widens}, SHORTENS_RUNS = {shortens_runs};"));
        self.line(format!("  static INLINE Accumulator neutral() {{ return {neutral}; }}"));
        let give = |call| format!("return {call};");
        self.forward(&format!("Accumulator lift(const Launch &launch, {input} x)"), reduction.lift, "x", give);
        self.forward(
            "Accumulator join(const Launch &launch, Accumulator a, Accumulator b)",
            reduction.combine,
            "a, b",
            give,
        );
        self.forward("Accumulator from_value(const Launch &launch, Value x)", reduction.from_value, "x", give);
        self.forward("Value to_value(const Launch &launch, Accumulator x)", reduction.to_value, "x", give);
        if let Some(atomic) = atomic {
            self.line(format!(
                "  static INLINE void atomic(Accumulator *cell, Accumulator x) {{ {}(cell, x); }}",
                atomic_function(atomic)
            ));
        }
        self.positions(k);
        if let Some([split, round]) = reduction.exact {
            self.line(format!("  static constexpr u32 WORDS = {};", words_for(reduction.accumulator.size())));
            let result = self.program.functions[split].result.as_ref().expect("a split has a result");
            let fields = self.types.of_record(result).field_names.join(", s.");
            let named = |call| format!("const auto s = {call}; return {{s.{fields}}};");
            self.forward("Split split(const Launch &launch, Value x)", split, "x", named);
            self.forward(
                "Value round(const Launch &launch, Array<i64, WORDS> words, Value start)",
                round,
                "words, start",
                give,
            );
        }
        self.line("};\n");
    }

    /// What the traversal of a scan, a selection or a reduction into segments must know of it.
    fn positions(&mut self, k: usize) {
        let reduction = &self.program.reductions[k];
        if let Some(lines) = reduction.spread.lines() {
            let cut = match lines {
                Lines::Whole => "NOWHERE",
                Lines::Axis => "ALONG_AXIS",
                Lines::Segments => "AT_OFFSETS",
            };
            self.line(format!("  static constexpr Cut CUT = Cut::{cut};"));
            self.line(format!("  static constexpr bool SCANS = {};", reduction.spread != Spread::Segments));
        } else if reduction.spread == Spread::Selection {
            let flag = self.types.of_record(&reduction.accumulator).field_names[1].clone();
            self.line(format!("  static INLINE bool is_kept(const Accumulator &leaf) {{ return leaf.{flag}; }}"));
        }
    }

    pub fn arguments(&mut self) {
        self.line("struct Arguments {");
        for (parameter, name) in self.program.parameters.iter().zip(self.parameter_names.clone()) {
            let ty = match &parameter.ty {
                Type::View(element, rank) => format!("Accessor<{}, {rank}>", self.types.name(element)),
                ty if is_empty(ty) => continue,
                ty if parameter.is_late => format!("const {} *", self.types.name(ty)),
                ty => self.types.name(ty),
            };
            self.line(format!("  {ty} {name};"));
        }
        (0..self.program.reductions.len()).for_each(|k| self.line(format!("  Target<Operator{k}> reduction{k};")));
        self.line("};\n");
    }

    fn with_role(&self, roles: &[Role]) -> Vec<usize> {
        (0..self.layout.roles.len()).filter(|&k| roles.contains(&self.layout.roles[k])).collect()
    }

    fn visitor(&mut self, qualifier: &str, visits: impl Iterator<Item = String>) {
        let visits: String = visits.map(|arguments| format!(" visit({arguments});")).collect();
        self.line(format!(
            "  template <class Visit> INLINE void each(const Arguments &args, Visit visit){qualifier} {{{visits} }}"
        ));
    }

    /// The struct of the accumulators of all reductions with one role.
    fn accumulators(&mut self, name: &str, role: Role) {
        let members = self.with_role(&[role]);
        if members.is_empty() {
            return self.line(format!("using {name} = Nothing;"));
        }
        let each = |text: &dyn Fn(usize) -> String, separator| {
            members.iter().map(|&k| text(k)).collect::<Vec<_>>().join(separator)
        };
        self.line(format!("struct {name} {{"));
        self.line(format!(
            "  static constexpr bool EMPTY = false, IS_PARTIAL = {};",
            each(&|k| format!("Operator{k}::IS_PARTIAL"), " || ")
        ));
        self.line(format!("  {}", each(&|k| format!("Operator{k}::Accumulator reduction{k};"), " ")));
        self.line(format!(
            "  static INLINE {name} neutral() {{ return {{{}}}; }}",
            each(&|k| format!("Operator{k}::neutral()"), ", ")
        ));
        let joins = each(&|k| format!("Operator{k}::join(launch, a.reduction{k}, b.reduction{k})"), ", ");
        self.line(format!("  static INLINE {name} join(const Launch &launch, const {name} &a, const {name} &b) {{ return {{{joins}}}; }}"));
        if let [k] = members[..] {
            self.line(format!("  INLINE const Operator{k}::Accumulator &only() const {{ return reduction{k}; }}"));
        }
        self.visitor(" const", members.iter().map(|k| format!("args.reduction{k}, reduction{k}")));
        self.line("};");
    }

    pub fn kernel(&mut self, namespace: &str) {
        let program = self.program;
        let layout = self.layout;
        self.line("struct Kernel {");
        self.depth = 1;
        self.line(format!("using Arguments = {namespace}::Arguments;"));
        self.shape_of_threads();
        let sharded = layout.traversal == Traversal::Flat { sharded: true };
        self.line(format!(
            "static constexpr bool IS_PROVEN = {}, STREAMS = {}, SHARDED = {sharded};",
            layout.is_proven, layout.streams
        ));
        self.line(format!("static constexpr bool IS_COUNTED = {};", layout.is_counted));
        let rounds_freely = layout.has_short_runs(program, Role::Free);
        self.line(format!("static constexpr bool STOPS = true, ROUNDS_FREELY = {rounds_freely};"));
        self.accumulators("Ordered", Role::Ordered);
        self.accumulators("Free", Role::Free);
        if let Traversal::Positional(k) = layout.traversal {
            self.line(format!(
                "static INLINE const auto &followed(const Arguments &args) {{ return args.reduction{k}; }}"
            ));
        }

        let spread = self.with_role(&[Role::Bins, Role::Exact]);
        self.line("struct State {\n    Free free;");
        for &k in &spread {
            self.line(format!(
                "  {}<Operator{k}> reduction{k};",
                if layout.roles[k] == Role::Bins { "Bins" } else { "ExactSums" }
            ));
        }
        self.visitor("", spread.iter().map(|k| format!("args.reduction{k}, reduction{k}")));
        self.line("};");

        let parameters = Vec::from_iter(program.parameters.iter().zip(self.parameter_names.clone()));
        let held = Vec::from_iter(parameters.iter().filter(|(parameter, _)| is_held(program, parameter)));
        self.line("struct Own {");
        for (parameter, name) in &held {
            let element = self.types.name(parameter.ty.element());
            self.line(format!("  Pack<{element}, WIDTH> {name};"));
        }
        let writes = |kind| kind != ParameterKind::Read;
        self.visitor(
            "",
            held.iter().map(|(parameter, name)| format!("args.{name}, {name}, Access<{}>{{}}", writes(parameter.kind))),
        );
        self.line("};\n");

        self.is_fast = program.fast_math;
        self.open_body("body", "Item &it, Own &own, int k, Ordered &leaf, State &state", "it, own, k, leaf, state");
        held.iter().for_each(|(_, name)| self.line(format!("  auto &{name}own = own.{name}.at[k];")));
        self.local_memory();
        self.tiles();
        self.body(&program.body.body, &Type::Unit);
        self.line("}");
        if let Traversal::Blocks(mapping @ Mapping { shares_loops: true, .. }) = layout.traversal {
            self.open_body("together", "Item *items, Own *owns", "items, owns");
            self.together(mapping);
            self.line("}");
        }
        self.is_fast = false;
        self.depth = 0;
        self.line("};\n");
    }

    /// Which items a thread takes.
    fn shape_of_threads(&mut self) {
        let Layout { tile, traversal, local, .. } = *self.layout;
        let rank = self.program.rank.max(1);
        self.line(format!("static constexpr int RANK = {rank}, WIDTH = {};", tile.width));
        if let Traversal::Blocks(mapping @ Mapping { row_axis, rows, columns, shares_loops, .. }) = traversal {
            self.line(format!("static constexpr int ROW_AXIS = {row_axis}, ROWS = {rows}, COLUMNS = {columns};"));
            self.line(format!("static constexpr bool SHARES_LOOPS = {shares_loops};"));
            let numbers = String::from_iter((0..mapping.items()).map(|number| format!(", {number}")));
            return self.line(format!("using Many = Items<Kernel, COLUMNS{numbers}>;"));
        }
        self.line(format!("static constexpr int ROWS = {};", tile.rows));
        if traversal == Traversal::Groups {
            let extents = [0, 1, 2]
                .map(|axis| local.map_or(format!("launch.group_shape[{axis}]"), |local| local[axis].to_string()));
            self.line(format!(
                "static INLINE Array<u64, 3> local(const Launch &launch) {{ return {{{{{}}}}}; }}",
                extents.join(", ")
            ));
        }
    }

    /// Starts a function in which each capture has its name. Only a parameter can tell the compiler that nothing writes
    /// what a kernel reads, so a proven form passes each such address on to a second function.
    fn open_body(&mut self, function: &str, parameters: &str, arguments: &str) {
        let captures = Vec::from_iter(self.program.parameters.iter().zip(self.parameter_names.clone()));
        // A fused stage may read what an earlier one of the same launch wrote.
        let is_alone = self.layout.is_proven && self.layout.traversal != Traversal::Bands;
        let is_restricted = |parameter: &Parameter| is_alone && parameter.kind == ParameterKind::Read;
        let (read, others): (Vec<_>, Vec<_>) =
            captures.into_iter().partition(|(parameter, _)| is_restricted(parameter));
        self.line(format!("static INLINE void {function}(const Arguments &args, {parameters}) {{"));
        if !read.is_empty() {
            let addresses = String::from_iter(read.iter().map(|(_, name)| format!(", args.{name}.data")));
            self.line(format!("  {function}(args, {arguments}{addresses});\n  }}\n"));
            let pointer = |(parameter, name): &(&Parameter, String)| {
                format!(", {} *__restrict__ {name}data", self.types.name(parameter.ty.element()))
            };
            let pointers = String::from_iter(read.iter().map(pointer));
            self.line(format!("static INLINE void {function}(const Arguments &args, {parameters}{pointers}) {{"));
        }
        for (_, name) in read {
            self.line(format!("  auto {name} = args.{name};\n    {name}.data = aligned({name}data);"));
        }
        for (parameter, name) in others.iter().filter(|(parameter, _)| !is_empty(&parameter.ty)) {
            let binding = match () {
                () if !parameter.is_late => format!("&{name} = "),
                // Only a copy is known not to change when the kernel stores, but a large one would not stay in registers.
                () if parameter.ty.size() <= MAX_COPIED_BYTES => format!("{name} = *"),
                () => format!("&{name} = *"),
            };
            self.line(format!("  const auto {binding}args.{name};"));
        }
    }

    pub fn entries(&mut self) {
        for entry @ Entry { reduction, pass } in entries(self.layout, self.program) {
            let (arguments, parameter) = match (reduction, pass) {
                (None, _) => ("Arguments".to_owned(), "Kernel".to_owned()),
                (Some(k), Pass::Flat | Pass::Rows | Pass::Columns | Pass::Lines | Pass::Selection) => {
                    (format!("Target<Operator{k}>"), format!("Reload<Operator{k}>"))
                }
                (Some(k), _) => (format!("Target<Operator{k}>"), format!("Operator{k}")),
            };
            let group_len = self.layout.local.map_or(Space::MAX_GROUP_LEN, |local| local.iter().product());
            let threads = if pass == Pass::Groups { group_len.next_multiple_of(32) } else { THREADS };
            // The path for ragged ends must not take the registers that keep enough loads in flight.
            let blocks = match pass {
                _ if !self.layout.streams || reduction.is_some() => "",
                Pass::Columns => "",
                _ if self.layout.tile.takes_turns() => ", 6",
                // It keeps a flag beside each value.
                Pass::Selection => ", 3",
                _ => ", 4",
            };
            self.line(format!("extern \"C\" __global__ void __launch_bounds__({threads}{blocks})"));
            let (boxes, last) =
                if pass == Pass::Blocks { (", const __grid_constant__ Boxes boxes", ", boxes") } else { ("", "") };
            self.line(format!(
                "{}(const __grid_constant__ Launch launch, const __grid_constant__ {arguments} args{boxes}) {{",
                entry.name()
            ));
            let lone = if pass == Pass::Single { ", true" } else { "" };
            self.line(format!(
                "  if (take_turn(launch{lone})) {}<{parameter}>(launch, args{last});\n}}",
                pass.function()
            ));
        }
    }
}

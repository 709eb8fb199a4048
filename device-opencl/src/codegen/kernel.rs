//! The source of one pass of a kernel: its own, or one over what a reduction has in scratch.
//!
//! The latter knows only that reduction, as number 0, so that kernels with the same operator have the same source for it.

use windrow_device_gpu::codegen::Generator;
use windrow_device_gpu::plan::form::element_alignment;
use windrow_device_gpu::plan::layout::{Layout, Role, SMALL, Tile, Traversal, is_empty, is_held};
use windrow_device_gpu::plan::many_passes::{VOTE_BYTES, group_bytes, has_long_units, lowest_level, votes_locally};
use windrow_device_gpu::plan::mapping::Mapping;
use windrow_device_gpu::plan::nodes::Nodes;
use windrow_device_gpu::plan::pass::Pass;
use windrow_kernel::ir::{Lines, Parameter, ParameterKind, Spread, Strategy, Type};

use super::headers::{define, flag, header, prelude, vector_of};
use super::operator::Operator;
use crate::code::{KernelCode, Limits};

/// What `sums.cl` needs of local memory.
const SUM_BYTES: usize = 288 * size_of::<u64>();

struct Description {
    generator: Generator<'static>,
    code: KernelCode,
    layout: &'static Layout,
    /// Whether it runs the kernel's items, and not leaves in scratch.
    is_own: bool,
    tile: Tile,
    /// Each with its name and its offset among the arguments.
    captures: Vec<(&'static Parameter, String, usize)>,
    operators: Vec<Operator>,
}

pub fn source(code: KernelCode, limits: Limits) -> String {
    let mut description = Description::new(code);
    let figures = description.figures();
    let arguments = description.arguments();
    let operators = description.operators();
    let traversal = description.traversal();
    let entry = description.entry(code.stores_arguments(limits));
    let functions = description.generator.functions();
    [
        &prelude(code.threads()),
        header!("references"),
        header!("atomics"),
        &figures,
        header!("arguments"),
        &description.generator.types.definitions,
        &arguments,
        header!("items"),
        &functions,
        &operators,
        &traversal,
        &entry,
    ]
    .concat()
}

impl Description {
    fn new(code: KernelCode) -> Self {
        let (program, layout) = (code.program, code.layout());
        let mut generator = Generator::new(program, layout);
        generator.group_shape = code.group_shape;
        let is_own = code.entry.reduction.is_none();
        let tile = code.entry.reduction.map_or(layout.tile, |k| Tile::reloading(&program.reductions[k]));
        let parameters = program.parameters.iter().zip(generator.parameter_names.clone()).zip(&layout.offsets);
        let present = parameters.filter(|((parameter, _), _)| is_own && !is_empty(&parameter.ty));
        let captures = present.map(|((parameter, name), &offset)| (parameter, name, offset)).collect();
        let reloads = !is_own && takes_items(code.entry.pass);
        let operator = |(number, k): (usize, usize)| Operator {
            name: format!("reduction{number}"),
            reduction: &program.reductions[k],
            role: if reloads { Role::Ordered } else { layout.roles[k] },
        };
        let operators = code.reductions().enumerate().map(operator).collect();
        Self { generator, code, layout, is_own, tile, captures, operators }
    }

    fn accessors(&self) -> Vec<(&'static Parameter, String)> {
        let accessors = self.captures.iter().filter(|(parameter, ..)| matches!(parameter.ty, Type::View(..)));
        accessors.map(|(parameter, name, _)| (*parameter, name.clone())).collect()
    }

    fn streams(&self) -> bool {
        self.is_own && self.layout.streams
    }

    /// The rows of nodes that each thread brings to a reduction's tree, if the pass folds one.
    fn node_rows(&self, operator: &Operator) -> Option<usize> {
        match operator.role {
            Role::Ordered if matches!(self.code.entry.pass, Pass::Flat | Pass::Rows | Pass::Rescan) => {
                Some(self.tile.rows)
            }
            Role::Free => Some(1),
            _ => None,
        }
    }

    fn nodes(&self) -> impl Iterator<Item = Nodes> {
        self.operators.iter().filter_map(|operator| Some(Nodes::of(operator.reduction, self.node_rows(operator)?)))
    }

    /// The macros that describe how items are shared out.
    fn figures(&self) -> String {
        let Self { code, layout, is_own, tile, .. } = *self;
        let is_sharded = match &self.operators[..] {
            [only] if !is_own => (only.reduction.strategy, only.reduction.spread) == (Strategy::Tree, Spread::Shard),
            _ => layout.traversal == Traversal::Flat { sharded: true },
        };
        let in_scratch = self.nodes().filter(|nodes| !nodes.are_local).map(|nodes| nodes.bytes);
        let mut text = [
            define("RANK", if is_own { code.program.rank.max(1) } else { 1 }),
            define("WIDTH", tile.width),
            define("ROWS", tile.rows),
            define("LEVELS", if tile.leaf_size <= SMALL { 6 } else { 2 }),
            define("SCRATCH_ROOM_BYTES", in_scratch.max().unwrap_or(0)),
            flag("IS_PROVEN", is_own && layout.is_proven),
            flag("IS_COUNTED", is_own && layout.is_counted),
            flag("IS_GROUPED", code.group_shape.is_some()),
            flag("IS_SHARDED", is_sharded),
            flag("TAKES_MANY_UNITS", code.takes_many_units()),
            flag("HAS_LONG_UNITS", is_own && has_long_units(layout, code.program)),
            flag("STREAMS", self.streams()),
        ]
        .concat();
        if let Traversal::Blocks(mapping @ Mapping { row_axis, rows, columns, shares_loops, .. }) = layout.traversal {
            let figures =
                [("MANY", mapping.items()), ("ROW_AXIS", row_axis), ("MANY_ROWS", rows), ("MANY_COLUMNS", columns)];
            text.extend(figures.map(|(name, value)| define(name, value)));
            text += &flag("SHARES_LOOPS", shares_loops);
        }
        if let Some([planes, rows, columns]) = code.group_shape {
            text += &define("GROUP_SHAPE", format_args!("{{{planes}, {rows}, {columns}}}"));
            text += &define("GROUP_BYTES", group_bytes(code.program, code.threads()).next_multiple_of(4));
            text += &flag("VOTES_LOCALLY", votes_locally(code.program, code.threads()));
            text += &define("VOTE_BYTES", VOTE_BYTES);
        }
        text
    }

    /// The structs `Arguments` and `Context`.
    fn arguments(&mut self) -> String {
        let mut text = String::new();
        let [mut members, mut pointers, mut assertions] = [(); 3].map(|()| String::new());
        for (parameter, name, offset) in &self.captures {
            let types = &mut self.generator.types;
            let ty = if let Type::View(element, rank) = &parameter.ty {
                // The compiler can then load an element whole.
                let alignment = if is_empty(element) { 1 } else { element_alignment(&parameter.ty) };
                text += &format!("typedef {} {name}Element ALIGNED({alignment});\n", types.name(element));
                pointers += &format!("  __global {name}Element *{name}data;\n");
                format!("Accessor{rank}")
            } else {
                types.name(&parameter.ty)
            };
            members += &format!("  {ty} {name};\n");
            assertions += &format!("AT(Arguments, {name}, {offset}) ");
        }
        for operator @ Operator { name, .. } in &self.operators {
            text += &operator.types(&mut self.generator);
            members += &format!("  {name}_Target {name};\n");
            pointers += &format!("  __global char *{name}_buffer, *{name}_companion;\n");
        }
        let members = if members.is_empty() { "  u8 nothing;\n" } else { &members };
        text += &format!("\ntypedef struct {{\n{members}}} Arguments;\n");
        text += &format!("{assertions}HAS_SIZE(Arguments, {})\n", self.code.arguments_size());
        text + &format!("\ntypedef struct {{\n  COMMON_CONTEXT\n{pointers}}} Context;\n\n")
    }

    fn operators(&mut self) -> String {
        let mut text = String::new();
        for operator in &self.operators {
            text += &operator.functions(&mut self.generator);
            if let Some(rows) = self.node_rows(operator) {
                text += &define(&format!("{}_NODE_ROWS", operator.name), rows);
                text +=
                    &flag(&format!("{}_HAS_LOCAL_NODES", operator.name), Nodes::of(operator.reduction, rows).are_local);
                text += header!("tree");
            }
            if self.is_own && operator.role.has_bins() {
                text += &(operator.cells(&mut self.generator) + header!("bins"));
            }
        }
        text
    }

    /// The function of the pass, with all that leads up to it.
    fn traversal(&mut self) -> String {
        let traversal = match self.code.entry.pass {
            Pass::Single => header!("single").to_owned(),
            Pass::Flat => header!("flat").to_owned(),
            Pass::Rows => header!("rows").to_owned(),
            Pass::Columns => header!("columns").to_owned(),
            Pass::Groups => header!("groups").to_owned(),
            Pass::Blocks => header!("blocks").to_owned(),
            Pass::Rescan => self.levels() + &self.result_pack() + header!("rescan"),
            Pass::Selection => self.selection(),
            Pass::Clear | Pass::StoreBins | Pass::StoreExact => {
                return self.operators[0].cells(&mut self.generator) + header!("scratch");
            }
            Pass::Raise => return self.levels(),
            Pass::Lines => return self.levels() + header!("lines"),
            Pass::SumCounts => return [header!("sums"), header!("counts")].concat(),
            Pass::ListChunks => unreachable!("only blocks that can meet need that list"),
        };
        [&self.lists(), header!("state"), &self.bodies(), header!("worker"), &traversal].concat()
    }

    fn levels(&self) -> String {
        let reduction = self.operators[0].reduction;
        let spread = reduction.spread;
        let figures = [
            define("LOWEST_LEVEL", lowest_level(reduction)),
            flag("CUTS_AT_OFFSETS", spread.lines() == Some(Lines::Segments)),
            flag("CUTS_ALONG_AXIS", spread.lines() == Some(Lines::Axis)),
            flag("SCANS", spread != Spread::Segments),
        ];
        figures.concat() + header!("levels")
    }

    fn result_pack(&self) -> String {
        let vector = vector_of(self.operators[0].reduction.value.size() * self.tile.width);
        flag("STORES_VECTORS", vector.is_some()) + &pack("ResultPack", "R(Value)", vector)
    }

    fn selection(&mut self) -> String {
        let is_kept = &self.generator.types.of_record(&self.operators[0].reduction.accumulator).field_names[1];
        [&define("IS_KEPT", is_kept), header!("sums"), header!("selection")].concat()
    }

    /// What `state.cl` needs.
    fn lists(&mut self) -> String {
        let mut text = String::new();
        let mut held = String::new();
        for (parameter, name) in self.accessors() {
            if is_held(self.code.program, parameter) {
                let vector = vector_of(parameter.ty.element().size() * self.tile.width).filter(|_| self.streams());
                text += &pack(&format!("{name}Pack"), &format!("{name}Element"), vector);
                held += &format!(" X({name}, {})", parameter.kind != ParameterKind::Read);
            }
        }
        text += &define("EACH_HELD(X)", held);
        let lists: [(&str, &[Role]); 3] =
            [("ORDERED", &[Role::Ordered]), ("FREE", &[Role::Free]), ("BINNED", &[Role::Bins, Role::Exact])];
        for (list, roles) in lists {
            let members = self.operators.iter().filter(|operator| roles.contains(&operator.role));
            text += &define(
                &format!("EACH_{list}(X)"),
                String::from_iter(members.map(|member| format!(" X({})", member.name))),
            );
        }
        text
    }

    /// The function `body`, and `together` if the traversal has items share their loops.
    fn bodies(&mut self) -> String {
        self.generator
            .line("INLINE void body(const Context *context, Item *item, Own *own, int k, Leaf *leaf, State *state) {");
        self.generator.line("  Status *const status = &item->status;");
        if self.is_own {
            self.generator.is_fast = self.code.program.fast_math;
            self.name_accessors();
            self.generator.depth = 1;
            self.generator.local_memory();
            self.generator.tiles();
            self.generator.depth = 0;
            self.generator.body(&self.code.program.body.body, &Type::Unit);
        } else {
            self.generator.line("  leaf->REDUCTION = IN_SCRATCH(ACCUMULATOR, TARGET.scratch)[status->linear];");
        }
        self.generator.line("}\n");
        if let Traversal::Blocks(mapping @ Mapping { shares_loops: true, .. }) = self.layout.traversal {
            self.generator.line("INLINE void together(const Context *context, Item *items, Own *owns) {");
            self.name_accessors();
            self.generator.together(mapping);
            self.generator.line("}\n");
        }
        self.generator.is_fast = false;
        std::mem::take(&mut self.generator.code)
    }

    fn name_accessors(&mut self) {
        for (parameter, name) in self.accessors() {
            let Type::View(_, rank) = parameter.ty else { unreachable!("an accessor is a view") };
            let extents =
                Vec::from_iter((0..rank).map(|axis| format!("context->args->{name}.extent[{axis}]"))).join(", ");
            self.generator.line(format!("  __global {name}Element *const {name}data = context->{name}data;"));
            self.generator.line(format!("  const View {name} = {{global_ref({name}data), {{{extents}}}}};"));
        }
    }

    /// The bytes of local memory that the kernel declares.
    fn local_bytes(&self) -> usize {
        let KernelCode { program, entry, .. } = self.code;
        let group_len = self.code.threads();
        match entry.pass {
            Pass::Groups if votes_locally(program, group_len) => {
                group_bytes(program, group_len).next_multiple_of(4) + 4
            }
            Pass::Groups => group_bytes(program, group_len),
            Pass::SumCounts | Pass::Selection => SUM_BYTES,
            _ => self.nodes().filter(|nodes| nodes.are_local).map(|nodes| nodes.bytes).max().unwrap_or(1),
        }
    }

    /// Its parameters are those that `steps::Call` lists.
    fn entry(&self, stores_arguments: bool) -> String {
        let mut parameters =
            "Launch launch, __global Mailbox *mailbox, __global char *scratch, __global const char *counter".to_owned();
        let mut start = String::new();
        if stores_arguments {
            start += "  const Arguments args = *ADDRESSED(const Arguments, scratch, launch.stored_arguments);\n";
        } else {
            parameters += ", Arguments args";
        }
        let mut members = String::new();
        for (parameter, name) in self.accessors() {
            // Nothing writes what a kernel reads.
            let pointer = if parameter.kind == ParameterKind::Read { "const char *restrict " } else { "char *" };
            parameters += &format!(",\n    __global {pointer}{name}buffer");
            members += &format!(",\n    ADDRESSED({name}Element, {name}buffer, args.{name}.data)");
        }
        for Operator { name, .. } in &self.operators {
            parameters += &format!(",\n    __global char *{name}_buffer, __global char *{name}_companion");
            members += &format!(",\n    {name}_buffer, {name}_companion");
        }
        let bins = if self.code.has_local_bins() {
            parameters += ", __local u64 *bins";
            "(__local char *)bins"
        } else {
            "0"
        };
        format!(
            "\nENTRY void run({parameters}) {{\n  __local char room[{}] ALIGNED(128);\n{start}  \
             const Context context = {{&launch, &args, mailbox, scratch, counter, room, {bins}{members}}};\n  \
             if (!is_skipped(&launch, mailbox)) {}(&context);\n}}\n",
            self.local_bytes(),
            self.code.entry.pass.function(),
        )
    }
}

/// Whether a pass over one reduction's scratch takes its leaves as the kernel's own pass takes items.
fn takes_items(pass: Pass) -> bool {
    matches!(pass, Pass::Flat | Pass::Rows | Pass::Columns | Pass::Rescan | Pass::Selection)
}

fn pack(name: &str, element: &str, vector: Option<&str>) -> String {
    match vector {
        Some(vector) => format!("PACK({name}, {element}, {vector})\n"),
        None => format!("LONE_PACK({name}, {element})\n"),
    }
}

//! How many items a thread takes in a kernel without reductions, and along which axes.
//!
//! Items of one thread share the loads that they have in common, and have more loads in flight. Nothing here depends on
//! the launch, or changes a bit.

use windrow_kernel::analysis::{LAST_AXIS, VERIFIES};
use windrow_kernel::ir::{ExprKind, Operation, ParameterKind, Program, Statement};

/// The registers that a thread's items may take with what they carry from turn to turn.
const CARRIED_WORDS: usize = 64;
/// The size of a thread's unrolled code.
const UNROLLED_OPERATIONS: usize = 1536;

/// A thread takes `rows` neighbours along `row_axis`, in each of `columns` columns that lie a warp apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub row_axis: usize,
    pub rows: usize,
    pub columns: usize,
    /// Whether those items go through one copy of each loop that they take alike.
    pub shares_loops: bool,
    /// The most threads of a block along the last axis.
    pub block_width: usize,
    /// With fewer threads than this, each takes one item.
    pub least_threads: usize,
}

impl Mapping {
    pub fn of(program: &Program) -> Self {
        let gathers = &program.proof.uniformity.gathers;
        let shared_along =
            |axis: usize| gathers.iter().filter(|gather| gather.is_repeated && !gather.varies_along(axis)).count();
        let row_axis = if program.rank == 3 && shared_along(0) >= shared_along(1) { 0 } else { 1 };
        let transposes = gathers.iter().any(|gather| gather.transposes(row_axis));
        let block_width = if transposes {
            16
        } else if program.has_loops {
            32
        } else {
            128
        };
        let single = Self { row_axis, rows: 1, columns: 1, shares_loops: false, block_width, least_threads: 1 << 16 };
        let has_loops = program.body.body.iter().any(|statement| statement.any(&is_loop));
        let most = most_items(program, has_loops);
        match program.rank {
            _ if has_loops => single.sharing_loops(program, most),
            // The loops of its functions cannot be shared, but its items can share the work of finding them.
            2.. if program.has_loops => Self { rows: most.min(4), least_threads: 1 << 20, ..single },
            _ if program.has_loops => single,
            1 => Self { columns: most.min(4), ..single },
            2 if !transposes && most >= 8 => Self { rows: 4, columns: 2, ..single },
            _ => Self { rows: most.min(4), ..single },
        }
    }

    fn sharing_loops(self, program: &Program, most: usize) -> Self {
        let repeated = || program.proof.uniformity.gathers.iter().filter(|gather| gather.is_repeated);
        let has_rows = program.rank > 1;
        let along_rows = has_rows && repeated().any(|gather| !gather.varies_along(self.row_axis));
        let along_columns =
            repeated().any(|gather| !gather.varies_along(2) && (!has_rows || gather.varies_along(self.row_axis)));
        let (rows, columns, least_threads) = match (along_rows, along_columns) {
            (true, true) => (most >> (most.ilog2() / 2), 1 << (most.ilog2() / 2), 1 << 14),
            (true, false) => (most.min(8), 1, 1 << 16),
            // A warp's threads share such a load as it is, so this would only leave fewer of them.
            (false, true) if *VERIFIES => (1, most.min(4), 1),
            (false, _) => return self,
        };
        let shared = Self { rows, columns, least_threads, shares_loops: true, block_width: 32, ..self };
        let labels = &program.proof.uniformity.labels;
        let is_shared = |statement: &Statement| matches!(statement, Statement::Labelled { label, repeats: true, .. } if labels[*label] & shared.axes() == 0);
        // After a `continue`, items would differ in which statements of a turn they run.
        let skips = |statement: &Statement| matches!(statement, Statement::Continue(_));
        let has = |test: &dyn Fn(&Statement) -> bool| program.body.body.iter().any(|statement| statement.any(&test));
        if shared.items() > 1 && has(&is_shared) && !has(&skips) && !has(&may_wait) { shared } else { self }
    }

    pub fn items(self) -> usize {
        self.rows * self.columns
    }

    /// The mask of the axes along which a thread's items differ.
    pub fn axes(self) -> u8 {
        u8::from(self.rows > 1) << self.row_axis | if self.columns > 1 { LAST_AXIS } else { 0 }
    }
}

fn is_loop(statement: &Statement) -> bool {
    matches!(statement, Statement::Labelled { repeats: true, .. })
}

/// Whether a loop looks at an atomic element. It may wait for another item, which in the same thread would never go on.
fn may_wait(statement: &Statement) -> bool {
    let is_used = |variable: usize| {
        statement.any(&|inner| inner.expressions().any(|expr| expr.any(&|part| part.as_variable() == Some(variable))))
    };
    let looks = |inner: &Statement| matches!(inner, Statement::Let(old, Some(value)) if matches!(*value.kind, ExprKind::Operation(Operation::Atomic(_), _)) && is_used(*old));
    is_loop(statement) && statement.any(&looks)
}

/// A power of two.
fn most_items(program: &Program, has_loops: bool) -> usize {
    let variables = program.variables.iter().zip(&program.proof.uniformity.variables);
    let carried =
        variables.filter(|(variable, pace)| pace.varies != 0 && variable.mutable && !variable.name.is_empty());
    let carried_bytes = carried.map(|(variable, _)| variable.ty.size()).sum::<usize>();
    let written = program.parameters.iter().filter(|parameter| parameter.kind == ParameterKind::Owned);
    let own_bytes = written.map(|parameter| parameter.ty.element().size()).sum::<usize>();
    let bytes = if has_loops { carried_bytes.max(own_bytes) } else { own_bytes } + program.private_memory.total;
    let most = (CARRIED_WORDS / bytes.div_ceil(4).max(1)).min(UNROLLED_OPERATIONS / program.operations.max(1));
    1 << most.clamp(1, 64).ilog2()
}

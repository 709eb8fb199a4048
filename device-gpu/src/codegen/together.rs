//! Runs a thread's items through one copy of each loop that they take alike.
//!
//! What is the same for all of them is printed once, and runs while any has not returned. Each run of other statements is
//! a loop over the items, and what it declares is an array. No such run is left by a `break`, since the label would then
//! differ between the items, and be inside the run.

use windrow_kernel::analysis::{VERIFIES, pace_of};
use windrow_kernel::ir::Statement;

use super::generator::{Exit, Generator};
use crate::dialect::Dialect;
use crate::plan::layout::{is_empty, is_held};
use crate::plan::mapping::Mapping;

impl Generator<'_> {
    /// The body of `together`, whose parameters are `items` and `owns`.
    pub fn together(&mut self, mapping: Mapping) {
        let names = self.variable_names.clone();
        self.depth += 1;
        self.name_item("0");
        match self.dialect {
            Dialect::Cuda => self.line(format!("auto alive = repeat<bool, {}>(true);", mapping.items())),
            Dialect::OpenCl => self.line("Alive alive = Aliverepeat(true);"),
        }
        self.depth -= 1;
        self.shared_block(&self.program.body.body, mapping);
        self.variable_names = names;
    }

    /// Makes one of the thread's items the running one.
    fn name_item(&mut self, position: &str) {
        self.line(self.dialect.pick(
            format!("Item &it = items[{position}];"),
            format!("Item *const item = &items[{position}]; Status *const status = &item->status;"),
        ));
    }

    fn is_uniform(&self, statement: &Statement, axes: u8) -> bool {
        let variables = &self.program.proof.uniformity.variables;
        !statement.any(&|inner| {
            let paces = inner.expressions().map(|expr| pace_of(expr, self.program, variables));
            paces.chain(inner.written().map(|variable| variables[variable])).any(|pace| pace.varies & axes != 0)
        })
    }

    /// Whether it runs once for all items, though statements inside it may not.
    fn is_shared(&self, statement: &Statement, axes: u8) -> bool {
        let uniformity = &self.program.proof.uniformity;
        match statement {
            Statement::If(condition, ..) => pace_of(condition, self.program, &uniformity.variables).varies & axes == 0,
            Statement::Labelled { label, .. } => uniformity.labels[*label] & axes == 0,
            _ => self.is_uniform(statement, axes),
        }
    }

    fn prints_nothing(&self, statement: &Statement) -> bool {
        !*VERIFIES && statement.as_check().is_some_and(|(_, check)| self.layout.omits(self.program, check))
    }

    fn shared_block(&mut self, statements: &[Statement], mapping: Mapping) {
        self.depth += 1;
        let axes = mapping.axes();
        let runs = Vec::from_iter(statements.chunk_by(|a, b| !self.is_shared(a, axes) && !self.is_shared(b, axes)));
        for run in runs {
            if run.iter().all(|statement| self.prints_nothing(statement)) {
                continue;
            }
            match &run[0] {
                first if !self.is_shared(first, axes) => self.each_item(run, mapping),
                first if self.is_uniform(first, axes) => self.statement(first),
                Statement::If(condition, then, otherwise) => {
                    self.branch(condition, [then, otherwise], &mut |this, arm| this.shared_block(arm, mapping));
                }
                first => {
                    if self.is_long_and_innermost(first) {
                        // The compiler finds the turn too large, but each item's loads then share one address.
                        self.line(format!("_Pragma(\"unroll {}\")", self.unrolled_shared_turns()));
                    }
                    self.labelled(first, &mut |this, body| this.shared_block(body, mapping));
                }
            }
        }
        self.depth -= 1;
    }

    /// A branch for each item in each turn takes the compiler seconds, and an assertion for each minutes.
    fn unrolled_shared_turns(&self) -> usize {
        let returns = |statement: &Statement| statement.any(&|inner| matches!(inner, Statement::Return(_)));
        let leaves_early = self.program.body.body.iter().flat_map(Statement::children).any(returns);
        match () {
            () if *VERIFIES => 1,
            () if leaves_early || self.layout.fallible => 2,
            () => 8,
        }
    }

    /// A loop with a constant end is left to the compiler, which must unroll it wholly to keep an array in registers.
    fn is_long_and_innermost(&self, statement: &Statement) -> bool {
        let Some(counted) = statement.as_counted() else { return false };
        let is_loop = |inner: &Statement| matches!(inner, Statement::Labelled { repeats: true, .. });
        let fixes_end = |inner: &Statement| matches!(inner, Statement::Let(variable, Some(value)) if counted.end.as_variable() == Some(*variable) && value.is_constant());
        let has_constant_end =
            counted.end.is_constant() || self.program.body.body.iter().any(|outer| outer.any(&fixes_end));
        !has_constant_end && !counted.body.iter().any(|outer| outer.any(&is_loop))
    }

    fn each_item(&mut self, statements: &[Statement], mapping: Mapping) {
        let program = self.program;
        let count = mapping.items();
        for statement in statements {
            if let &Statement::Let(variable, _) = statement
                && !is_empty(&program.variables[variable].ty)
            {
                let ty = self.variable_type(variable);
                let name = self.variable(variable);
                self.line(format!("{ty} {name}[{count}];"));
                self.variable_names[variable] = Some(format!("{name}[k]"));
            }
        }
        let has_closures = self.dialect == Dialect::Cuda;
        let opening = self.dialect.pick("[&]() INLINED {", "{ {");
        self.line(format!("UNROLL for (int k = 0; k < {count}; k++) if (alive.at[k]) {opening}"));
        self.depth += 1;
        self.name_item("k");
        for (parameter, name) in program.parameters.iter().zip(self.parameter_names.clone()) {
            if has_closures && is_held(program, parameter) {
                self.line(format!("auto &{name}own = owns[k].{name}.at[0];"));
            }
        }
        self.depth -= 1;
        self.item_runs += 1;
        self.block_with_exit(statements, Exit::Item(self.item_runs));
        self.line(if has_closures { "}();".to_owned() } else { format!("}} item{}:; }}", self.item_runs) });
        let returns = statements.iter().any(|statement| statement.any(&|inner| matches!(inner, Statement::Return(_))));
        if returns || self.layout.can_fail(program, statements) {
            self.line("if (none(alive)) return;");
        }
        if returns {
            self.line("blame_one_alive(items, alive);");
        }
    }
}

//! The state of printing one program.

use std::collections::HashMap;

use windrow_kernel::ir::{Program, Type};

use super::names::Types;
use crate::dialect::Dialect;
use crate::plan::layout::Layout;

/// A loop or a block that is being printed.
pub(super) struct Scope {
    pub label: usize,
    pub repeats: bool,
    pub has_break_label: bool,
    pub has_continue_label: bool,
}

/// What the statements that are being printed leave when they return.
#[derive(Clone)]
pub(super) enum Exit {
    /// A function or a closure, with this result.
    Function(Type),
    /// The phase whose result is this variable, in a dialect without closures.
    Phase(usize),
    /// This run of statements for one of a thread's items, among others that share their loops.
    Item(usize),
}

pub struct Generator<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    pub types: Types,
    pub parameter_names: Vec<String>,
    pub code: String,
    pub depth: usize,
    /// Whether this is the body of a `fast_math` kernel. Its device functions stay strict.
    pub is_fast: bool,
    /// The extents of a work-group, if the code is for just one size.
    pub group_shape: Option<[usize; 3]>,
    pub(super) dialect: Dialect,
    /// The name of each constant table, by its text.
    pub(super) tables: HashMap<String, String>,
    pub(super) function_names: Vec<Option<String>>,
    pub(super) variable_names: Vec<Option<String>>,
    pub(super) scopes: Vec<Scope>,
    pub(super) exit: Exit,
    /// The runs of statements for single items so far.
    pub(super) item_runs: usize,
    /// Whether these are turns of a loop that will be taken back if an index is bad.
    pub(super) is_tentative: bool,
    /// In such turns: each parameter that is known to have an element at a variable, with that variable.
    pub(super) walked: Vec<(usize, usize)>,
}

impl<'a> Generator<'a> {
    pub fn new(program: &'a Program, layout: &'a Layout) -> Self {
        let mut types = Types::new(layout.dialect);
        let parameter_names = program.parameters.iter().map(|parameter| types.names.fresh(parameter.name)).collect();
        Self {
            program,
            layout,
            types,
            tables: HashMap::new(),
            parameter_names,
            function_names: vec![None; program.functions.len()],
            variable_names: vec![None; program.variables.len()],
            code: String::new(),
            depth: 0,
            scopes: Vec::new(),
            exit: Exit::Function(Type::Unit),
            dialect: layout.dialect,
            group_shape: layout.local,
            is_fast: false,
            item_runs: 0,
            is_tentative: false,
            walked: Vec::new(),
        }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.code.extend(["  ".repeat(self.depth).as_str(), text.as_ref(), "\n"]);
    }

    /// The device functions that the code so far calls, each before its callers. That code itself is kept.
    pub fn functions(&mut self) -> String {
        let callers = std::mem::take(&mut self.code);
        // Going backwards finds each one named by the time that it is reached.
        let mut parts = Vec::new();
        for function in (0..self.program.functions.len()).rev() {
            self.function(function);
            parts.push(std::mem::take(&mut self.code));
        }
        self.code = callers;
        parts.into_iter().rev().collect()
    }

    pub(super) fn is_one_of_many(&self) -> bool {
        matches!(self.exit, Exit::Item(_))
    }

    pub(super) fn variable(&mut self, variable: usize) -> String {
        self.variable_names[variable]
            .get_or_insert_with(|| self.types.names.fresh(self.program.variables[variable].name))
            .clone()
    }
}

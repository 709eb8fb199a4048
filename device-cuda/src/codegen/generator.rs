//! The state of printing one program.

use std::collections::HashMap;

use windrow_kernel::ir::Program;

use super::names::Types;
use crate::plan::layout::Layout;

/// A loop or a block that is being printed.
pub struct Scope {
    pub label: usize,
    pub repeats: bool,
    pub has_break_label: bool,
    pub has_continue_label: bool,
}

pub struct Generator<'a> {
    pub program: &'a Program,
    pub layout: &'a Layout,
    pub types: Types,
    /// The name of each constant table, by its text.
    pub tables: HashMap<String, String>,
    pub parameter_names: Vec<String>,
    pub function_names: Vec<Option<String>>,
    pub variable_names: Vec<Option<String>>,
    pub code: String,
    pub depth: usize,
    pub scopes: Vec<Scope>,
    pub returns_value: bool,
    /// Whether this is the body of a `fast_math` kernel. Its device functions stay strict.
    pub is_fast: bool,
    /// Whether these are statements for one of a thread's items, among others that share their loops.
    pub is_one_of_many: bool,
    /// Whether these are turns of a loop that will be taken back if an index is bad.
    pub is_tentative: bool,
    /// In such turns: each parameter that is known to have an element at a variable, with that variable.
    pub walked: Vec<(usize, usize)>,
}

impl<'a> Generator<'a> {
    pub fn new(program: &'a Program, layout: &'a Layout) -> Self {
        let mut types = Types::default();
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
            returns_value: false,
            is_fast: false,
            is_one_of_many: false,
            is_tentative: false,
            walked: Vec::new(),
        }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.code.extend(["  ".repeat(self.depth).as_str(), text.as_ref(), "\n"]);
    }

    pub fn variable(&mut self, variable: usize) -> String {
        self.variable_names[variable]
            .get_or_insert_with(|| self.types.names.fresh(self.program.variables[variable].name))
            .clone()
    }
}

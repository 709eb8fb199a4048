//! Statements.

use windrow_kernel::analysis::VERIFIES;
use windrow_kernel::ir::{Expr, ExprKind, Spread, Statement, Type};

use super::generator::{Generator, Scope};
use super::unrolled::checked_element;
use crate::plan::layout::{Role, is_empty};

/// Prints the statements inside another.
type PrintBlock<'a, 'b> = &'a mut dyn FnMut(&mut Generator<'b>, &[Statement]);

/// The `value` of a long `[value; N]`. That is filled in place, since the compiler takes seconds over a copy of it.
fn element_of_long_array(array: &Expr) -> Option<&Expr> {
    match (&*array.kind, &array.ty) {
        (ExprKind::Repeat(element), Type::Array(_, 257..)) => Some(element),
        _ => None,
    }
}

impl<'b> Generator<'b> {
    /// Prints a device function, if anything calls it.
    pub(super) fn function(&mut self, position: usize) {
        let Some(name) = self.function_names[position].clone() else { return };
        let function = &self.program.functions[position];
        let result = function.result.as_ref().unwrap_or(&Type::Unit);
        let mut parameters = Vec::from_iter(function.fallible.then(|| "Status &it".to_owned()));
        for &variable in &function.parameters {
            parameters.push(format!(
                "{} {}",
                self.types.name(&self.program.variables[variable].ty),
                self.variable(variable)
            ));
        }
        let head = format!("inline {} {name}({}) {{", self.result_name(result), parameters.join(", "));
        self.line(head);
        self.body(&function.body, result);
        self.line("}\n");
    }

    /// The body of a function or a phase.
    pub(super) fn body(&mut self, statements: &[Statement], result: &Type) {
        let outer = (std::mem::take(&mut self.scopes), std::mem::replace(&mut self.returns_value, !is_empty(result)));
        let last = statements.len().saturating_sub(1);
        let ends_in_return = matches!(statements.last(), Some(Statement::Return(_)));
        self.block(if ends_in_return && !self.returns_value { &statements[..last] } else { statements });
        if self.returns_value && !ends_in_return {
            self.line("  return {};");
        }
        (self.scopes, self.returns_value) = outer;
    }

    pub(super) fn result_name(&mut self, result: &Type) -> String {
        if is_empty(result) { "void".to_owned() } else { self.types.name(result) }
    }

    pub(super) fn block(&mut self, statements: &[Statement]) {
        self.depth += 1;
        statements.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    fn bail(&self) -> &'static str {
        match (self.returns_value, self.is_one_of_many) {
            (true, _) => "return {};",
            (_, true) => "return void(alive[k] = false);",
            _ => "return;",
        }
    }

    pub(super) fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(variable, value) => self.declaration(*variable, value.as_ref()),
            Statement::Assign(place, _) if is_empty(&place.ty) => {}
            Statement::Assign(place, value) => match place.as_variable() {
                Some(variable) => {
                    let line = format!("{} = {};", self.variable(variable), self.stored(variable, value));
                    self.line(line);
                    self.share(variable);
                }
                None => {
                    let line = format!("{} = {};", self.whole(place), self.whole(value));
                    self.line(line);
                }
            },
            Statement::If(condition, then, otherwise) => match statement.as_check() {
                Some((_, check)) => self.check(check, condition, then),
                None => self.branch(condition, [then, otherwise], &mut Self::block),
            },
            Statement::Labelled { .. } => {
                self.unrolled_turns(statement);
                self.labelled(statement, &mut Self::block);
            }
            Statement::Break(label) => self.jump(*label, "break"),
            Statement::Continue(label) => self.jump(*label, "continue"),
            Statement::Return(value) if self.returns_value => {
                let value = self.whole(value);
                self.line(format!("return {value};"));
            }
            Statement::Return(_) => self.line(self.bail()),
            Statement::Fail { check, shown: Some(shown), .. } => {
                let shown = self.whole(shown);
                self.line(format!("it.fail_showing({check}, {shown});"));
                self.line(self.bail());
            }
            Statement::Print(position, shown) => {
                let shown = self.whole(shown);
                self.line(format!("it.print({position}, {shown});"));
            }
            Statement::Fail { check, values, .. } => {
                let values =
                    values.iter().flatten().map(|value| format!(", {}", self.whole(value))).collect::<String>();
                self.line(format!("it.fail({check}{values});"));
                self.line(self.bail());
            }
            Statement::CheckOwn { .. } if self.layout.is_proven && !self.program.grouped => {}
            &Statement::CheckOwn { parameter, check } => {
                let [name, owner] = [&self.parameter_names[parameter], self.owner(parameter)];
                // In a report, these checks are numbered after all others.
                let check = self.program.checks.len() + check;
                self.line(format!("if (it.lacks({name}, {owner}, {check})) {}", self.bail()))
            }
            Statement::Combine { reduction, bin, value } => self.combine(*reduction, bin.as_ref(), value),
            Statement::Phase { result, body } => self.phase(*result, body),
        }
    }

    fn check(&mut self, check: usize, fails: &Expr, failure: &[Statement]) {
        let is_walked = checked_element(fails).is_some_and(|(view, index)| self.is_walked(view, index));
        let is_omitted = is_walked || self.layout.omits(self.program, check);
        if is_omitted && !*VERIFIES {
            return;
        }
        let fails = self.whole(fails);
        if is_omitted {
            self.line(format!("assert_proven(!({fails}));"));
        } else if self.is_tentative {
            self.line(format!("is_bad |= {fails};"));
        } else {
            self.line(format!("if (UNLIKELY({fails})) {{"));
            self.block(failure);
            self.line("}");
        }
    }

    pub(super) fn branch(&mut self, condition: &Expr, [then, otherwise]: [&[Statement]; 2], block: PrintBlock<'_, 'b>) {
        let condition = self.whole(condition);
        self.line(format!("if ({condition}) {{"));
        block(self, then);
        if !otherwise.is_empty() {
            self.line("} else {");
            block(self, otherwise);
        }
        self.line("}");
    }

    pub(super) fn variable_type(&mut self, variable: usize) -> String {
        if self.is_narrow_variable(variable) {
            "i32".to_owned()
        } else {
            self.types.name(&self.program.variables[variable].ty)
        }
    }

    fn stored(&mut self, variable: usize, value: &Expr) -> String {
        if self.is_narrow_variable(variable) { self.shortest(value) } else { self.whole(value) }
    }

    fn declaration(&mut self, variable: usize, value: Option<&Expr>) {
        let ty = &self.program.variables[variable].ty;
        let call = value.and_then(|value| {
            if let ExprKind::Call(function, arguments) = &*value.kind { Some((*function, arguments)) } else { None }
        });
        if !is_empty(ty) {
            let name = self.variable(variable);
            // The array for all of a thread's items is declared already.
            let ty = if name.ends_with(']') { String::new() } else { self.variable_type(variable) + " " };
            if let Some(element) = value.and_then(element_of_long_array) {
                let element = self.whole(element);
                self.line(format!("{ty}{name}; fill({name}, {element});"));
            } else {
                let value = value.map_or("{}".to_owned(), |value| self.stored(variable, value));
                self.line(format!("{ty}{name} = {value};"));
            }
            self.share(variable);
        } else if let Some((function, arguments)) = call {
            let call = self.call(function, arguments);
            self.line(format!("{call};"));
        }
        if call.is_some_and(|(function, _)| self.layout.failing_functions[function]) {
            self.line(format!("if (it.failed) {}", self.bail()));
        }
    }

    pub(super) fn labelled(&mut self, statement: &Statement, block: PrintBlock<'_, 'b>) {
        let &Statement::Labelled { label, repeats, ref body } = statement else { unreachable!("it has a label") };
        let (head, body) = match statement.as_while() {
            Some((condition, rest)) => (format!("while ({}) {{", self.whole(condition)), rest),
            None => (if repeats { "while (true) {" } else { "{" }.to_owned(), &body[..]),
        };
        self.line(head);
        let start = self.code.len();
        self.scopes.push(Scope { label, repeats, has_break_label: false, has_continue_label: false });
        block(self, body);
        let scope = self.scopes.pop().expect("it was pushed");
        if scope.has_continue_label {
            // A `goto` may not skip a declaration that is still in scope.
            self.code.insert(start - 1, '{');
            self.line(format!("}} continue{label}:;"));
        }
        self.line("}");
        if scope.has_break_label {
            self.line(format!("break{label}:;"));
        }
    }

    fn jump(&mut self, label: usize, keyword: &str) {
        if self.scopes.iter().rev().find(|scope| scope.repeats).is_some_and(|innermost| innermost.label == label) {
            return self.line(format!("{keyword};"));
        }
        for scope in self.scopes.iter_mut().filter(|scope| scope.label == label) {
            *if keyword == "break" { &mut scope.has_break_label } else { &mut scope.has_continue_label } = true;
        }
        self.line(format!("goto {keyword}{label};"));
    }

    fn combine(&mut self, k: usize, bin: Option<&Expr>, value: &Expr) {
        let name = format!("reduction{k}");
        let operator = format!("Operator{k}");
        let value = format!("{operator}::lift(it.launch, {})", self.whole(value));
        let bin = match bin {
            Some(bin) => self.whole(bin),
            None if self.layout.roles[k] == Role::Exact && self.program.reductions[k].spread == Spread::Axis => {
                format!("line_of(it, args.{name})")
            }
            None => "0".to_owned(),
        };
        let join = |holder: &str| format!("{holder}.{name} = {operator}::join(it.launch, {holder}.{name}, {value});");
        let spill = format!("args.{name}.spill(it, {bin}, {value});");
        let may_spill = self.layout.passes(self.program, k).contains(&crate::plan::layout::Pass::Clear);
        match self.layout.roles[k] {
            Role::Ordered if may_spill => {
                self.line(format!("if (args.{name}.spills) {spill}"));
                self.line(format!("else {}", join("leaf")));
            }
            Role::Ordered => self.line(join("leaf")),
            Role::Free => self.line(join("state.free")),
            Role::Spilled => self.line(spill),
            Role::Bins | Role::Exact => self.line(format!("state.{name}.combine(it, args.{name}, {bin}, {value});")),
        }
    }
}

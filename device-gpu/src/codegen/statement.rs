//! Statements.

use windrow_kernel::analysis::VERIFIES;
use windrow_kernel::ir::{Expr, ExprKind, Spread, Statement, Type};

use super::generator::{Exit, Generator, Scope};
use super::unrolled::checked_element;
use crate::dialect::Dialect;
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
        let mut parameters =
            Vec::from_iter(function.fallible.then(|| self.dialect.pick("Status &it", "Status *status").to_owned()));
        for &variable in &function.parameters {
            parameters.push(format!(
                "{} {}",
                self.types.name(&self.program.variables[variable].ty),
                self.variable(variable)
            ));
        }
        let mut types =
            function.parameters.iter().map(|&variable| &self.program.variables[variable].ty).chain([result]);
        // Only inlining shows which memory a `Ref` leads to.
        let qualifier =
            self.dialect.pick("inline", if types.any(Type::holds_references) { "INLINE" } else { "FUNCTION" });
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        let head = format!("{qualifier} {} {name}({parameters}) {{", self.result_name(result));
        self.line(head);
        self.body(&function.body, result);
        self.line("}\n");
    }

    /// The body of a function or a closure.
    pub fn body(&mut self, statements: &[Statement], result: &Type) {
        let ends_in_return = matches!(statements.last(), Some(Statement::Return(_)));
        let is_needless = ends_in_return && is_empty(result);
        let statements = &statements[..statements.len() - usize::from(is_needless)];
        self.block_with_exit(statements, Exit::Function(result.clone()));
        if !is_empty(result) && !ends_in_return {
            let blank = self.dialect.blank(&self.types.name(result));
            self.line(format!("  return {blank};"));
        }
    }

    pub(super) fn block_with_exit(&mut self, statements: &[Statement], exit: Exit) {
        let outer = (std::mem::take(&mut self.scopes), std::mem::replace(&mut self.exit, exit));
        self.block(statements);
        (self.scopes, self.exit) = outer;
    }

    pub(super) fn result_name(&mut self, result: &Type) -> String {
        if is_empty(result) { "void".to_owned() } else { self.types.name(result) }
    }

    pub(super) fn block(&mut self, statements: &[Statement]) {
        self.depth += 1;
        statements.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    /// The statement that returns, with this value or else with any.
    fn leave(&mut self, value: Option<&Expr>) -> String {
        let value = value.filter(|value| !is_empty(&value.ty)).map(|value| self.whole(value));
        match (self.exit.clone(), value) {
            (Exit::Function(result), _) if is_empty(&result) => "return;".to_owned(),
            (Exit::Function(_), Some(value)) => format!("return {value};"),
            (Exit::Function(result), None) => format!("return {};", self.dialect.blank(&self.types.name(&result))),
            (Exit::Phase(result), Some(value)) => {
                format!("{{ {} = {value}; goto phase{result}; }}", self.variable(result))
            }
            (Exit::Phase(result), None) => format!("goto phase{result};"),
            (Exit::Item(_), _) if self.dialect == Dialect::Cuda => "return void(alive[k] = false);".to_owned(),
            (Exit::Item(run), _) => format!("{{ alive.at[k] = false; goto item{run}; }}"),
        }
    }

    /// Leaves an item that has failed, if the condition holds.
    fn bail_if(&mut self, condition: &str) {
        let bail = self.leave(None);
        self.line(format!("if ({condition}) {bail}"));
    }

    fn show(&mut self, function: &str, position: usize, shown: &Expr) {
        let line = self.dialect.show(function, position, &self.types.name(&shown.ty), &self.whole(shown));
        self.line(line);
    }

    fn fail(&mut self, check: usize, values: Option<&[Expr; 2]>, shown: Option<&Expr>) {
        if let Some(shown) = shown {
            self.show("fail_showing", check, shown);
        } else {
            let values =
                values.map_or(["0", "0"].map(String::from), |values| values.each_ref().map(|value| self.whole(value)));
            let function = self.dialect.pick("it.fail(", "fail(status, ");
            self.line(format!("{function}{check}, {});", values.join(", ")));
        }
        let bail = self.leave(None);
        self.line(bail);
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
                    let value = self.whole(value);
                    let line = match self.dialect {
                        Dialect::Cuda => format!("{} = {value};", self.whole(place)),
                        Dialect::OpenCl => self.write(place, &value),
                    };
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
            Statement::Return(value) => {
                let line = self.leave(Some(value));
                self.line(line);
            }
            Statement::Fail { check, values, shown } => self.fail(*check, values.as_ref(), shown.as_ref()),
            Statement::Print(position, shown) => self.show("print", *position, shown),
            Statement::CheckOwn { .. } if self.layout.is_proven && !self.program.grouped => {}
            &Statement::CheckOwn { parameter, check } => {
                let [name, owner] = [&self.parameter_names[parameter], self.owner(parameter)];
                // In a report, these checks are numbered after all others.
                let check = self.program.checks.len() + check;
                let lacks = self.dialect.pick("it.lacks", "LACKS");
                self.bail_if(&format!("{lacks}({name}, {owner}, {check})"));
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
                let array = self.variable_type(variable);
                let fill = self.dialect.pick("fill(".to_owned(), format!("{array}fill(&"));
                self.line(format!("{ty}{name}; {fill}{name}, {element});"));
            } else {
                let blank = self.dialect.blank(&self.variable_type(variable));
                let value = value.map_or(blank, |value| self.stored(variable, value));
                self.line(format!("{ty}{name} = {value};"));
            }
            self.share(variable);
        } else if let Some((function, arguments)) = call {
            let call = self.call(function, arguments);
            self.line(format!("{call};"));
        }
        if call.is_some_and(|(function, _)| self.layout.failing_functions[function]) {
            self.bail_if(&self.dialect.status("failed"));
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
        let dialect = self.dialect;
        let name = format!("reduction{k}");
        let target = dialect.argument(&name);
        let call = |function: &str, arguments: &str| {
            dialect.pick(
                format!("Operator{k}::{function}(it.launch, {arguments})"),
                format!("{name}_{function}(context, {arguments})"),
            )
        };
        let value = call("lift", &self.whole(value));
        let bin = match bin {
            Some(bin) => self.whole(bin),
            None if self.layout.roles[k] == Role::Exact && self.program.reductions[k].spread == Spread::Axis => {
                dialect.pick(format!("line_of(it, {target})"), call("line_of", "item"))
            }
            None => "0".to_owned(),
        };
        let join = |holder: &str| format!("{holder}{name} = {};", call("join", &format!("{holder}{name}, {value}")));
        let [leaf, free] = dialect.pick(["leaf.", "state.free."], ["leaf->", "state->"]);
        let spill = dialect
            .pick(format!("{target}.spill(it, {bin}, {value})"), call("spill", &format!("item, {bin}, {value}")));
        match self.layout.roles[k] {
            Role::Ordered if self.layout.may_spill(self.program, k) => {
                self.line(format!("if ({target}.spills) {spill};"));
                self.line(format!("else {}", join(leaf)));
            }
            Role::Ordered => self.line(join(leaf)),
            Role::Free => self.line(join(free)),
            Role::Spilled => self.line(spill + ";"),
            Role::Bins | Role::Exact => self.line(dialect.pick(
                format!("state.{name}.combine(it, {target}, {bin}, {value});"),
                call("combine", &format!("&state->{name}, {bin}, {value}")) + ";",
            )),
        }
    }
}

//! Statements.

use windrow_kernel::ir::{Expr, ExprKind, Operation, Spread, Statement, Type};

use super::generator::{Generator, Scope};
use crate::plan::layout::{Role, is_empty};

impl Generator<'_> {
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

    fn block(&mut self, statements: &[Statement]) {
        self.depth += 1;
        statements.iter().for_each(|statement| self.statement(statement));
        self.depth -= 1;
    }

    fn bail(&self) -> &'static str {
        if self.returns_value { "return {};" } else { "return;" }
    }

    fn share(&mut self, place: &Expr) {
        if let ExprKind::Variable(variable) = *place.kind {
            self.share_variable(variable);
        }
    }

    fn share_variable(&mut self, variable: usize) {
        if self.program.variables[variable].shared {
            let name = self.variable(variable);
            self.line(format!("share(it, {name}shared, {name});"));
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(variable, value) => self.declaration(*variable, value.as_ref()),
            Statement::Assign(place, _) if is_empty(&place.ty) => {}
            Statement::Assign(place, value) => {
                let line = format!("{} = {};", self.whole(place), self.whole(value));
                self.line(line);
                self.share(place);
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.whole(condition);
                let fails = matches!(then[..], [Statement::Fail { .. }]);
                self.line(if fails {
                    format!("if (UNLIKELY({condition})) {{")
                } else {
                    format!("if ({condition}) {{")
                });
                self.block(then);
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.block(otherwise);
                }
                self.line("}");
            }
            Statement::Labelled { label, repeats, body } => self.labelled(*label, *repeats, body),
            Statement::Break(label) => self.jump(*label, "break"),
            Statement::Continue(label) => self.jump(*label, "continue"),
            Statement::Return(value) if self.returns_value => {
                let value = self.whole(value);
                self.line(format!("return {value};"));
            }
            Statement::Return(_) => self.line("return;"),
            Statement::Fail { check, values } => {
                let values =
                    values.iter().flatten().map(|value| format!(", {}", self.whole(value))).collect::<String>();
                self.line(format!("it.fail({check}{values});"));
                self.line(self.bail());
            }
            &Statement::CheckOwn(k) => {
                self.line(format!("if (it.lacks({}, {})) {}", self.parameter_names[k], self.owner(k), self.bail()))
            }
            Statement::Combine { reduction, bin, value } => self.combine(*reduction, bin.as_ref(), value),
            Statement::Phase { result, body } => {
                let ty = &self.program.variables[*result].ty;
                let name = self.variable(*result);
                let result_name = self.result_name(ty);
                let target = if is_empty(ty) { String::new() } else { format!("{name} = ") };
                if !is_empty(ty) {
                    self.line(format!("{result_name} {name}{{}};"));
                }
                self.line(format!("if (it.active) {target}[&]() -> {result_name} {{"));
                self.body(body, ty);
                self.line("}();");
                self.line("if (__syncthreads_or(it.failed)) return;");
                if !is_empty(ty) {
                    self.share_variable(*result);
                }
            }
        }
    }

    fn declaration(&mut self, variable: usize, value: Option<&Expr>) {
        let ty = &self.program.variables[variable].ty;
        let call = value.and_then(|value| {
            if let ExprKind::Call(function, arguments) = &*value.kind { Some((*function, arguments)) } else { None }
        });
        if !is_empty(ty) {
            let ty = self.types.name(ty);
            let name = self.variable(variable);
            let value = value.map_or("{}".to_owned(), |value| format!(" = {}", self.whole(value)));
            self.line(format!("{ty} {name}{value};"));
            self.share_variable(variable);
        } else if let Some((function, arguments)) = call {
            let call = self.call(function, arguments);
            self.line(format!("{call};"));
        }
        if call.is_some_and(|(function, _)| self.program.functions[function].fallible) {
            self.line(format!("if (it.failed) {}", self.bail()));
        }
    }

    fn labelled(&mut self, label: usize, repeats: bool, mut body: &[Statement]) {
        let mut head = if repeats { "while (true) {" } else { "{" }.to_owned();
        if let (true, [Statement::If(stop, then, otherwise), rest @ ..]) = (repeats, body)
            && let (ExprKind::Operation(Operation::Not, condition), [Statement::Break(left)], []) =
                (&*stop.kind, &then[..], &otherwise[..])
            && *left == label
        {
            (head, body) = (format!("while ({}) {{", self.whole(&condition[0])), rest);
        }
        self.line(head);
        let start = self.code.len();
        self.scopes.push(Scope { label, repeats, has_break_label: false, has_continue_label: false });
        self.block(body);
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

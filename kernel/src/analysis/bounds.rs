//! Runs a program once, on symbols, and notes what each check and each narrow index demands of a launch.
//!
//! Every way into a fallible function is followed, so each check has a demand for every time that it can be reached. A
//! loop is run for one turn that stands for all: what it assigns is unknown at its head, unless that is its counter. A
//! mutable variable that is ever borrowed is always unknown. Nothing is learnt from a check of an index, so a back end
//! may put one off.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::formula::Formula;
use super::narrow::Wanted;
use super::symbols::{Definition, Symbol};
use super::values::{State, Value, Values, Whole, has_integers};
use crate::ir::{
    Check, Counted, Demand, Expr, ExprKind, Function, Input, Integers, Interval, Narrow, Node, Operation,
    ParameterKind, Program, Rule, Scalar, Statement, Term, Type,
};

/// Calls can multiply the work, and the first submit waits for it. This much takes some milliseconds.
const MAX_WORK: usize = 200_000;
/// Longer arrays are not followed element by element.
const MAX_PARTS: usize = 32;

pub struct Findings {
    pub formula: Formula,
    pub demands: Vec<Demand>,
    /// For each wanted expression, by its key: whether it is narrow, each time that it is computed.
    pub narrow: HashMap<usize, Vec<Term>>,
}

/// `None` if the program is too large.
pub fn find(program: &Program, wanted: &Wanted<'_>) -> Option<Findings> {
    let mut run = Run {
        program,
        wanted,
        borrowed: borrowed_variables(program),
        values: Values::default(),
        demands: Vec::new(),
        narrow: HashMap::new(),
        breaks: HashMap::new(),
        returns: Vec::new(),
        in_builtin: false,
    };
    run.block(&program.body.body, Some(State::default()));
    for function in program.reductions.iter().flat_map(|reduction| reduction.functions()) {
        run.call(&program.functions[function], Vec::new(), &mut State::default());
    }
    let Run { values, demands, narrow, .. } = run;
    (values.symbols.work <= MAX_WORK).then_some(Findings { formula: values.symbols.formula, demands, narrow })
}

/// The variables that can change through a pointer.
pub fn borrowed_variables(program: &Program) -> HashSet<usize> {
    let mut borrowed = HashSet::new();
    for statement in program.statements() {
        statement.visit_expressions(&mut |expr| {
            if let ExprKind::AddressOf(place) = &*expr.kind {
                borrowed.extend(place.holder());
            }
        });
    }
    borrowed.retain(|&variable| program.variables[variable].mutable);
    borrowed
}

struct Run<'a> {
    program: &'a Program,
    wanted: &'a Wanted<'a>,
    borrowed: HashSet<usize>,
    values: Values,
    demands: Vec<Demand>,
    narrow: HashMap<usize, Vec<Term>>,
    /// Where each open label is left.
    breaks: HashMap<usize, Option<State>>,
    returns: Vec<(State, Value)>,
    in_builtin: bool,
}

impl Run<'_> {
    /// `None` is a point that cannot be reached.
    fn block(&mut self, statements: &[Statement], state: Option<State>) -> Option<State> {
        statements.iter().try_fold(state?, |state, statement| self.statement(statement, state))
    }

    fn statement(&mut self, statement: &Statement, mut state: State) -> Option<State> {
        if self.values.symbols.work > MAX_WORK {
            return None;
        }
        match statement {
            Statement::Let(variable, None) => drop(state.variables.remove(variable)),
            Statement::Let(variable, Some(value)) => {
                let value = self.value(value, &mut state);
                self.bind(*variable, value, &mut state);
            }
            Statement::Assign(place, value) => self.assign(place, value, &mut state),
            Statement::If(condition, then, otherwise) => {
                let condition = self.integer(condition, &mut state);
                if self.check(statement, condition, &mut state) {
                    return Some(state);
                }
                self.values.symbols.work += state.variables.len() / 8;
                let truth = self.values.symbols.interval(condition, &state.facts);
                let truth = self.values.symbols.formula.nodes[truth];
                let [then, otherwise] = [(then, true), (otherwise, false)].map(|(arm, holds)| {
                    let never = Interval::point((!holds).into());
                    let is_dead = matches!(truth, Node::Constant(truth) if Integers::BOOL.exact(truth) == never);
                    let mut state = (!is_dead).then(|| state.clone())?;
                    self.values.symbols.assume(condition, holds, &mut state.facts);
                    self.block(arm, Some(state))
                });
                return self.values.join(then, otherwise, Some(condition));
            }
            Statement::Labelled { label, repeats, body } => {
                if *repeats {
                    self.enter_loop(statement, &mut state);
                }
                let end = self.block(body, Some(state)).filter(|_| !repeats);
                let left = self.breaks.remove(label).flatten();
                return self.values.join(left, end, None);
            }
            Statement::Break(label) => {
                let earlier = self.breaks.remove(label).flatten();
                let joined = self.values.join(earlier, Some(state), None);
                self.breaks.insert(*label, joined);
                return None;
            }
            Statement::Return(value) => {
                let value = self.value(value, &mut state);
                self.returns.push((state, value));
                return None;
            }
            Statement::Continue(_) => return None,
            Statement::Fail { .. } | Statement::Combine { .. } | Statement::CheckOwn { .. } | Statement::Print(..) => {
                statement.expressions().for_each(|expr| drop(self.value(expr, &mut state)));
                return (!matches!(statement, Statement::Fail { .. })).then_some(state);
            }
            // What one item learns says nothing of the group, and a phase assigns none of the group's variables.
            Statement::Phase { body, .. } => drop(self.block(body, Some(state.clone()))),
        }
        Some(state)
    }

    fn bind(&mut self, variable: usize, value: Value, state: &mut State) {
        if value == Value::Other || self.borrowed.contains(&variable) {
            state.variables.remove(&variable);
        } else {
            state.variables.insert(variable, value);
        }
    }

    fn forget(&mut self, variable: usize, state: &mut State) {
        let unknown = self.values.unknown(&self.program.variables[variable].ty);
        self.bind(variable, unknown, state);
    }

    fn assign(&mut self, place: &Expr, value: &Expr, state: &mut State) {
        let value = self.value(value, state);
        if let Some(variable) = place.as_variable() {
            return self.bind(variable, value, state);
        }
        self.value(place, state);
        if let Some(variable) = place.holder() {
            self.forget(variable, state);
        }
    }

    /// Notes the demand of a statement that is a check, and says whether nothing may be learnt from it.
    fn check(&mut self, statement: &Statement, fails: Symbol, state: &mut State) -> bool {
        let Some((_, check)) = statement.as_check() else { return false };
        let is_assertion = matches!(self.program.checks[check].kind, Check::Assertion(_));
        // Intervals say little of what users assert, and one unmet demand would cost a launch all the others.
        if is_assertion && !self.in_builtin {
            return false;
        }
        let Some(Statement::Fail { values, .. }) = statement.children().next() else { unreachable!("it is a check") };
        let values = Vec::from_iter(values.iter().flatten().map(|expr| self.interval(expr, state)));
        let fails = self.values.symbols.interval(fails, &state.facts);
        let truth = self.values.symbols.formula.negation(fails);
        self.demands.push(Demand { truth, check: Some(check), values: values.try_into().ok() });
        !is_assertion
    }

    /// Makes the state one that holds at the head of every turn.
    fn enter_loop(&mut self, statement: &Statement, state: &mut State) {
        let counter = statement.as_counted().and_then(|counted| self.counter(counted, state));
        statement.visit(&mut |inner| {
            self.values.symbols.work += 1;
            if let (Statement::Assign(..), Some(variable)) = (inner, inner.written()) {
                self.forget(variable, state);
            }
        });
        if let Some((variable, symbol)) = counter {
            self.bind(variable, Value::Integer(symbol), state);
        }
    }

    fn counter(&mut self, counted: Counted<'_>, state: &State) -> Option<(usize, Symbol)> {
        let ty = Integers::of(&counted.counter.ty)?;
        // The loop may never compute its step, so nothing that is learnt on the way may stay.
        let [start, end, step] =
            [counted.counter, counted.end, counted.step].map(|expr| self.interval(expr, &mut state.clone()));
        let formula = &mut self.values.symbols.formula;
        let any = formula.term(Node::Constant(ty.all()));
        let tested = formula.apply(if counted.is_inclusive { Rule::AtMost } else { Rule::Below }, ty, any, end);
        let reach = formula.apply(Rule::Reach, ty, tested, step);
        let rising = formula.apply(Rule::Rising, ty, start, reach);
        Some((counted.counter.as_variable()?, self.values.symbols.define(Definition::Opaque(rising), ty)))
    }

    fn integer(&mut self, expr: &Expr, state: &mut State) -> Symbol {
        let Value::Integer(symbol) = self.value(expr, state) else { unreachable!("an integer always has a symbol") };
        symbol
    }

    fn interval(&mut self, expr: &Expr, state: &mut State) -> Term {
        let symbol = self.integer(expr, state);
        self.values.symbols.interval(symbol, &state.facts)
    }

    fn value(&mut self, expr: &Expr, state: &mut State) -> Value {
        self.values.symbols.work += 1;
        let value = match self.known_value(expr, state) {
            Some(value) if value != Value::Other => value,
            _ => self.values.unknown(&expr.ty),
        };
        if let (&Value::Integer(symbol), true) = (&value, self.wanted.has(expr)) {
            let interval = self.values.symbols.interval(symbol, &state.facts);
            let is_narrow = self.values.symbols.formula.apply(Rule::IsNarrow, Integers::INDEX, interval, interval);
            self.narrow.entry(Narrow::key(expr)).or_default().push(is_narrow);
        }
        value
    }

    fn known_value(&mut self, expr: &Expr, state: &mut State) -> Option<Value> {
        let is_table = matches!(&*expr.kind, ExprKind::Aggregate(parts) if parts.len() > MAX_PARTS);
        if is_table && expr.is_constant() {
            return None;
        }
        let operands = Vec::from_iter(expr.operands().map(|operand| self.value(operand, state)));
        let ty = &expr.ty;
        let is_read = |parameter: usize| self.program.parameters[parameter].kind == ParameterKind::Read;
        let definition = match (&*expr.kind, &operands[..]) {
            (ExprKind::Variable(variable), _) => return state.variables.get(variable).cloned(),
            (&ExprKind::Parameter(parameter), _) if matches!(ty, Type::View(..)) => {
                return Some(Value::View(parameter));
            }
            (&ExprKind::Parameter(parameter), _) => return Some(self.values.inside(Whole::Capture(parameter), 0, ty)),
            (ExprKind::Aggregate(_), _) if has_integers(ty) && !is_table => return Some(Value::Parts(operands.into())),
            (ExprKind::Field(base, position), [value]) => {
                let Type::Record(record) = &base.ty else { return None };
                return Some(self.values.part(value, *position, record.fields[*position].offset, ty));
            }
            (ExprKind::Element(..), &[Value::View(parameter), Value::Integer(position)]) if is_read(parameter) => {
                return Some(self.values.read(parameter, Some(position), ty));
            }
            (ExprKind::Element(base, _), [value, Value::Integer(position)]) => {
                return self.element(&base.ty, value, *position, state);
            }
            (ExprKind::Own(_), &[Value::View(parameter)]) => {
                return match self.program.parameters[parameter].kind {
                    ParameterKind::Read => Some(self.values.read(parameter, None, ty)),
                    ParameterKind::Chunks => Some(Value::Chunk(parameter)),
                    _ => None,
                };
            }
            (&ExprKind::Call(function, _), _) => return self.call(&self.program.functions[function], operands, state),
            (
                ExprKind::Operation(Operation::Within, _),
                &[_, Value::Integer(start), Value::Integer(end), Value::Integer(is_inclusive)],
            ) => {
                let symbols = &mut self.values.symbols;
                let value = symbols.unknown(Integers::of(ty)?);
                symbols.assume_order(start, value, false, &mut state.facts);
                symbols.assume_order(value, end, symbols.as_constant(is_inclusive) == Some(0), &mut state.facts);
                return Some(Value::Integer(value));
            }
            (&ExprKind::Constant(bits), _) if *ty == Type::Scalar(Scalar::Float(32)) => {
                return Some(Value::Float(f32::from_bits(bits as u32).into()));
            }
            (&ExprKind::Constant(bits), _) if *ty == Type::Scalar(Scalar::Float(64)) => {
                return Some(Value::Float(f64::from_bits(bits)));
            }
            (ExprKind::Operation(Operation::Neg, _), &[Value::Float(a)]) => return Some(Value::Float(-a)),
            (ExprKind::Operation(Operation::Le, _), &[Value::Float(a), Value::Float(b)]) => {
                Definition::Constant(Interval::point((a <= b).into()))
            }
            (&ExprKind::Constant(bits), _) => Definition::Constant(Integers::of(ty)?.of_bits(bits)),
            (&ExprKind::Query(query), _) => Definition::Input(Input::Query(query)),
            (&ExprKind::BinCount(reduction), _) => Definition::Input(Input::Bins(reduction)),
            (&ExprKind::Extent(_, axis), &[Value::View(parameter)]) => {
                Definition::Input(Input::Extent { parameter, axis })
            }
            (ExprKind::Extent(..), &[Value::Chunk(parameter)]) => Definition::Input(Input::ChunkLen(parameter)),
            (&ExprKind::Operation(operation, _), &[Value::Integer(a)]) => Definition::Operation(operation, a, a),
            (&ExprKind::Operation(operation, _), &[Value::Integer(a), Value::Integer(b)]) => {
                Definition::Operation(operation, a, b)
            }
            _ => return None,
        };
        Some(Value::Integer(self.values.symbols.define(definition, Integers::of(ty)?)))
    }

    fn element(&mut self, array: &Type, value: &Value, position: Symbol, state: &State) -> Option<Value> {
        let Type::Array(ty, len) = array else { return None };
        match (self.values.symbols.as_constant(position), value) {
            (Some(position), _) => {
                let position = usize::try_from(position).ok().filter(|position| position < len)?;
                Some(self.values.part(value, position, position * ty.size(), ty))
            }
            (None, Value::Parts(parts)) => {
                let either = |a: Value, b: Value| self.values.either([&a, &b], [&state.facts; 2]);
                parts.iter().cloned().reduce(either)
            }
            (None, _) => None,
        }
    }

    /// Arguments that are missing may be anything.
    fn call(&mut self, function: &Function, arguments: Vec<Value>, state: &mut State) -> Option<Value> {
        if !function.fallible && !function.result.as_ref().is_some_and(has_integers) {
            return None;
        }
        let mut inner = State { variables: BTreeMap::new(), facts: state.facts.clone() };
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            self.bind(parameter, argument, &mut inner);
        }
        let outer_returns = std::mem::take(&mut self.returns);
        let was_in_builtin = std::mem::replace(&mut self.in_builtin, function.builtin);
        let end = self.block(&function.body, Some(inner));
        self.in_builtin = was_in_builtin;
        let returns = std::mem::replace(&mut self.returns, outer_returns);

        let mut ways = returns.into_iter().chain(end.map(|end| (end, Value::Other)));
        let (mut end, mut result) = ways.next()?;
        for (other_end, other) in ways {
            result = self.values.either([&result, &other], [&end.facts, &other_end.facts]);
            end = self.values.join(Some(end), Some(other_end), None)?;
        }
        state.facts = end.facts;
        Some(result)
    }
}

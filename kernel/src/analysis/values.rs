//! What the analysis knows of a value of any type, and of all variables at one point of the program.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::symbols::{Definition, Fact, Symbol, Symbols};
use crate::ir::{Input, Integers, Rule, Type};

#[derive(Clone, PartialEq)]
pub enum Value {
    /// It holds no integer, or none that can be followed.
    Other,
    Integer(Symbol),
    /// A float constant, such as a limit of `clamp`.
    Float(f64),
    /// A record's fields, or an array's elements.
    Parts(Rc<[Value]>),
    /// What lies at an offset in an aggregate that does not change.
    Inside(Whole, usize),
    /// The accessor that is the parameter at this position.
    View(usize),
    /// The running item's chunk of it.
    Chunk(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Whole {
    /// The parameter at this position.
    Capture(usize),
    /// One of which nothing is known but its number.
    Opaque(usize),
}

/// A point that can be reached. A variable that is missing may hold anything.
#[derive(Clone, Default)]
pub struct State {
    pub variables: BTreeMap<usize, Value>,
    pub facts: Vec<Fact>,
}

pub fn has_integers(ty: &Type) -> bool {
    match ty {
        Type::Array(element, _) => has_integers(element),
        Type::Record(record) => record.fields.iter().any(|field| has_integers(&field.ty)),
        _ => Integers::of(ty).is_some(),
    }
}

#[derive(Default)]
pub struct Values {
    pub symbols: Symbols,
    wholes: usize,
    /// The number of each element of a read accessor that was read: by parameter, and by position unless it is the own.
    reads: HashMap<(usize, Option<Symbol>), usize>,
}

impl Values {
    pub fn unknown(&mut self, ty: &Type) -> Value {
        self.wholes += 1;
        self.inside(Whole::Opaque(self.wholes), 0, ty)
    }

    /// Nothing writes what a kernel reads, so two reads of one place agree.
    pub fn read(&mut self, parameter: usize, position: Option<Symbol>, ty: &Type) -> Value {
        self.wholes += 1;
        let whole = *self.reads.entry((parameter, position)).or_insert(self.wholes);
        self.inside(Whole::Opaque(whole), 0, ty)
    }

    pub fn inside(&mut self, whole: Whole, offset: usize, ty: &Type) -> Value {
        let definition = match whole {
            Whole::Capture(parameter) => Definition::Input(Input::Capture { parameter, offset }),
            Whole::Opaque(number) => Definition::Part(number, offset),
        };
        match Integers::of(ty) {
            Some(integers) => Value::Integer(self.symbols.define(definition, integers)),
            None if has_integers(ty) => Value::Inside(whole, offset),
            None => Value::Other,
        }
    }

    /// The field or element at a position, which is at this offset.
    pub fn part(&mut self, base: &Value, position: usize, offset: usize, ty: &Type) -> Value {
        match *base {
            Value::Parts(ref parts) if position < parts.len() => parts[position].clone(),
            Value::Inside(whole, start) => self.inside(whole, start + offset, ty),
            _ => self.unknown(ty),
        }
    }

    /// A value that is one of two, each under its own facts.
    pub fn either(&mut self, [a, b]: [&Value; 2], facts: [&[Fact]; 2]) -> Value {
        match (a, b) {
            _ if a == b => a.clone(),
            (&Value::Integer(a), &Value::Integer(b)) => {
                let ty = self.symbols.type_of(a);
                let terms = [self.symbols.interval(a, facts[0]), self.symbols.interval(b, facts[1])];
                let either = self.symbols.formula.apply(Rule::Either, ty, terms[0], terms[1]);
                Value::Integer(self.symbols.define(Definition::Opaque(either), ty))
            }
            (Value::Parts(a), Value::Parts(b)) => {
                Value::Parts(a.iter().zip(b.iter()).map(|(a, b)| self.either([a, b], facts)).collect())
            }
            _ => Value::Other,
        }
    }

    /// The point that two ways lead to. If they are the arms of an `if`, `condition` is what chose the first.
    pub fn join(&mut self, a: Option<State>, b: Option<State>, condition: Option<Symbol>) -> Option<State> {
        let (mut a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        self.symbols.work += a.variables.len() / 8;
        a.variables.retain(|variable, value| {
            let Some(other) = b.variables.get(variable) else { return false };
            let logical = condition.and_then(|condition| self.short_circuit(condition, value, other));
            *value = logical.unwrap_or_else(|| self.either([value, other], [&a.facts, &b.facts]));
            true
        });
        let common = a.facts.iter().zip(&b.facts).take_while(|(a, b)| a == b).count();
        a.facts.truncate(common);
        Some(a)
    }

    /// `&&` and `||` are traced as an `if` that gives a constant in one arm.
    fn short_circuit(&mut self, condition: Symbol, then: &Value, otherwise: &Value) -> Option<Value> {
        let (&Value::Integer(then), &Value::Integer(otherwise)) = (then, otherwise) else { return None };
        let definition = match [then, otherwise].map(|arm| self.symbols.as_constant(arm)) {
            _ if then == otherwise || self.symbols.type_of(then) != Integers::BOOL => return None,
            [_, Some(0)] => Definition::Both(condition, then),
            [Some(1), _] => Definition::Either(condition, otherwise),
            _ => return None,
        };
        Some(Value::Integer(self.symbols.define(definition, Integers::BOOL)))
    }
}

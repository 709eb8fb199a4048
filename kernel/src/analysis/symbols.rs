//! Names for the integers that an item computes, and what the branches on its way say about them.
//!
//! One symbol is one value: in a loop, that of the current turn. Equal operations on equal symbols are one symbol, so a
//! test of `c + 1` speaks of a later `c + 1`. An interval is worked out where it is asked for, from the facts there.

use std::collections::HashMap;

use super::formula::Formula;
use crate::ir::{Input, Integers, Interval, Node, Operation, Rule, Term};

/// A longer chain of operations is a hash, and not an index.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Definition {
    Constant(Interval),
    Input(Input),
    /// A value with this interval, which is equal to no other.
    Opaque(Term),
    /// The integer at an offset in the aggregate with this number.
    Part(usize, usize),
    /// One with a single operand has that twice.
    Operation(Operation, Symbol, Symbol),
    /// `a && b`, where the second means nothing unless the first holds.
    Both(Symbol, Symbol),
    /// `a || b`, where the second means nothing if the first holds.
    Either(Symbol, Symbol),
}

/// `symbol` stands in the relation `rule` to `other`, whose interval was `bound` when that was learnt.
#[derive(Clone, Copy, PartialEq)]
pub struct Fact {
    symbol: Symbol,
    rule: Rule,
    other: Symbol,
    bound: Term,
}

struct Entry {
    definition: Definition,
    ty: Integers,
    depth: usize,
}

#[derive(Default)]
pub struct Symbols {
    pub formula: Formula,
    /// A measure of the time spent so far.
    pub work: usize,
    entries: Vec<Entry>,
    known: HashMap<(Definition, Integers), Symbol>,
}

impl Symbols {
    pub fn define(&mut self, definition: Definition, ty: Integers) -> Symbol {
        let depth = match definition {
            Definition::Operation(_, a, b) | Definition::Both(a, b) | Definition::Either(a, b) => {
                1 + self.entries[a.0].depth.max(self.entries[b.0].depth)
            }
            _ => 0,
        };
        if depth > MAX_DEPTH {
            return self.unknown(ty);
        }
        let mut add = || {
            self.entries.push(Entry { definition, ty, depth });
            Symbol(self.entries.len() - 1)
        };
        match definition {
            Definition::Opaque(_) => add(),
            _ => *self.known.entry((definition, ty)).or_insert_with(add),
        }
    }

    pub fn unknown(&mut self, ty: Integers) -> Symbol {
        let any = self.formula.term(Node::Data(ty));
        self.define(Definition::Opaque(any), ty)
    }

    pub fn type_of(&self, symbol: Symbol) -> Integers {
        self.entries[symbol.0].ty
    }

    pub fn as_constant(&self, symbol: Symbol) -> Option<i128> {
        match self.entries[symbol.0].definition {
            Definition::Constant(Interval { low, high }) if low == high => Some(low),
            _ => None,
        }
    }

    /// Adds what follows if a `bool` has this value.
    pub fn assume(&mut self, truth: Symbol, holds: bool, facts: &mut Vec<Fact>) {
        use Operation::*;
        self.work += 1;
        let (order, a, b) = match (self.entries[truth.0].definition, holds) {
            (Definition::Operation(Not, a, _), _) => return self.assume(a, !holds, facts),
            (Definition::Both(a, b) | Definition::Operation(And, a, b), true)
            | (Definition::Either(a, b) | Definition::Operation(Or, a, b), false) => {
                self.assume(a, holds, facts);
                return if a != b {
                    self.assume(b, holds, facts)
                };
            }
            (Definition::Operation(order, a, b), _) => (order, a, b),
            _ => return,
        };
        match (order, holds) {
            (Lt, true) | (Ge, false) => self.assume_order(a, b, true, facts),
            (Le, true) | (Gt, false) => self.assume_order(a, b, false, facts),
            (Gt, true) | (Le, false) => self.assume_order(b, a, true, facts),
            (Ge, true) | (Lt, false) => self.assume_order(b, a, false, facts),
            (Eq, true) | (Ne, false) => {
                self.assume_order(a, b, false, facts);
                self.assume_order(b, a, false, facts);
            }
            (Ne, true) | (Eq, false) => self.relate([a, b], [Rule::Unequal; 2], facts),
            _ => {}
        }
    }

    pub fn assume_order(&mut self, lesser: Symbol, greater: Symbol, is_strict: bool, facts: &mut Vec<Fact>) {
        let rules = if is_strict { [Rule::Below, Rule::Above] } else { [Rule::AtMost, Rule::AtLeast] };
        self.relate([lesser, greater], rules, facts);
    }

    fn relate(&mut self, sides: [Symbol; 2], rules: [Rule; 2], facts: &mut Vec<Fact>) {
        let bounds = sides.map(|side| self.interval(side, facts));
        for (own, other) in [(0, 1), (1, 0)] {
            facts.push(Fact { symbol: sides[own], rule: rules[own], other: sides[other], bound: bounds[other] });
        }
    }

    pub fn interval(&mut self, symbol: Symbol, facts: &[Fact]) -> Term {
        Inquiry { symbols: self, facts, answers: HashMap::new() }.interval(symbol)
    }
}

struct Inquiry<'a> {
    symbols: &'a mut Symbols,
    facts: &'a [Fact],
    answers: HashMap<Symbol, Term>,
}

impl Inquiry<'_> {
    fn interval(&mut self, symbol: Symbol) -> Term {
        if let Some(&answer) = self.answers.get(&symbol) {
            return answer;
        }
        self.symbols.work += 1 + self.facts.len() / 64;
        let Entry { definition, ty, .. } = self.symbols.entries[symbol.0];
        let mut term = match definition {
            // Facts add nothing to these, and would make each branch evaluate its own copy of what uses them.
            Definition::Constant(interval) => return self.symbols.formula.term(Node::Constant(interval)),
            Definition::Input(input @ (Input::Capture { .. } | Input::Extent { .. })) => {
                return self.symbols.formula.term(Node::Input(input, ty));
            }
            Definition::Input(input) => self.symbols.formula.term(Node::Input(input, ty)),
            Definition::Opaque(term) => term,
            Definition::Operation(operation, a, b) => self.operation(operation, ty, a, b),
            Definition::Part(..) | Definition::Both(..) | Definition::Either(..) => {
                self.symbols.formula.term(Node::Data(ty))
            }
        };
        for fact in self.facts.iter().filter(|fact| fact.symbol == symbol) {
            term = self.symbols.formula.apply(fact.rule, ty, term, fact.bound);
        }
        self.answers.insert(symbol, term);
        term
    }

    fn knows(&self, symbol: Symbol, rules: &[Rule], other: Symbol) -> bool {
        self.facts.iter().any(|fact| fact.symbol == symbol && fact.other == other && rules.contains(&fact.rule))
    }

    fn is_less(&mut self, a: Symbol, b: Symbol) -> Term {
        if self.knows(a, &[Rule::Below], b) {
            return self.symbols.formula.constant(1);
        }
        self.apply(Rule::IsLess, a, b)
    }

    fn apply(&mut self, rule: Rule, a: Symbol, b: Symbol) -> Term {
        let ty = self.symbols.type_of(a);
        let [a, b] = [a, b].map(|operand| self.interval(operand));
        self.symbols.formula.apply(rule, ty, a, b)
    }

    fn negation(&mut self, truth: impl FnOnce(&mut Self) -> Term) -> Term {
        let truth = truth(self);
        self.symbols.formula.negation(truth)
    }

    fn subtracted_from(&mut self, constant: i128, a: Symbol) -> Term {
        let ty = self.symbols.type_of(a);
        let terms = [self.symbols.formula.constant(constant), self.interval(a)];
        self.symbols.formula.apply(Rule::Sub, ty, terms[0], terms[1])
    }

    fn operation(&mut self, operation: Operation, result: Integers, a: Symbol, b: Symbol) -> Term {
        use Operation::*;
        let rule = match operation {
            Add => Rule::Add,
            Sub if self.knows(a, &[Rule::Above, Rule::AtLeast], b) => Rule::Excess,
            Sub => Rule::Sub,
            Mul => Rule::Mul,
            Div => Rule::Div,
            Rem => Rule::Rem,
            And => Rule::And,
            Or | Xor => Rule::Or,
            Shl => Rule::Shl,
            Shr => Rule::Shr,
            Min => Rule::Min,
            Max => Rule::Max,
            Eq => Rule::IsEqual,
            Cast | Bitcast if result.bits > self.symbols.type_of(a).bits => Rule::Exact,
            Cast | Bitcast => return self.interval(a),
            Neg => return self.subtracted_from(0, a),
            Not => return self.subtracted_from(-1, a),
            Lt => return self.is_less(a, b),
            Gt => return self.is_less(b, a),
            Ge => return self.negation(|inquiry| inquiry.is_less(a, b)),
            Le => return self.negation(|inquiry| inquiry.is_less(b, a)),
            Ne => return self.negation(|inquiry| inquiry.apply(Rule::IsEqual, a, b)),
            CountOnes | LeadingZeros | TrailingZeros => {
                let counts = Interval { low: 0, high: self.symbols.type_of(a).bits.into() };
                return self.symbols.formula.term(Node::Constant(counts));
            }
            _ => return self.symbols.formula.term(Node::Data(result)),
        };
        self.apply(rule, a, b)
    }
}

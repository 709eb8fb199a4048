//! One random program. It always ends and never faults, and its expressions have side effects, so that order matters.

mod idioms;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Kernel,
    /// Spells out each wrapping operation, and is otherwise the same text.
    Plain,
}

/// Each type with the variable that holds one. The float is last.
const VARIABLES: [(&str, &str); 5] = [("u32", "a"), ("i32", "b"), ("u8", "c"), ("i64", "d"), ("f32", "f")];
const FLOAT: usize = 4;
const OPERATORS: [(&str, &str); 10] = [
    ("+", "wrapping_add"),
    ("-", "wrapping_sub"),
    ("*", "wrapping_mul"),
    ("/", "wrapping_div"),
    ("%", "wrapping_rem"),
    ("<<", "wrapping_shl"),
    (">>", "wrapping_shr"),
    ("^", "bitxor"),
    ("&", "bitand"),
    ("|", "bitor"),
];
/// Programs from this seed on are uniform.
const FIRST_UNIFORM: u64 = 200;
/// Programs from this seed on have closures, iterators, enums and operators of their own. Every other one is uniform.
const FIRST_IDIOMATIC: u64 = 260;
/// Roughly the number of compound expressions and statements in a program, which sets its compile time.
const SIZE: usize = 14;

struct Label {
    name: String,
    repeats: bool,
    /// The type that `break` must give.
    value: Option<usize>,
}

struct Writer {
    random: fastrand::Rng,
    dialect: Dialect,
    budget: usize,
    labels: Vec<Label>,
    names: usize,
    /// Whether this is inside an index of the array, which may not be used there.
    indexing: bool,
    /// Whether most loops and some tests are the same for all items, which lets a device share them.
    is_uniform: bool,
    is_idiomatic: bool,
    /// Whether this is inside a closure, from which nothing can end the item.
    in_closure: bool,
}

/// A body that reads `x[i]`, and writes `y[i]`.
pub fn program(seed: u64, dialect: Dialect) -> String {
    let random = fastrand::Rng::with_seed(seed);
    let is_idiomatic = seed >= FIRST_IDIOMATIC;
    let is_uniform = seed >= FIRST_UNIFORM && (!is_idiomatic || seed.is_multiple_of(2));
    let mut writer = Writer {
        random,
        dialect,
        budget: SIZE,
        labels: Vec::new(),
        names: 0,
        indexing: false,
        is_uniform,
        is_idiomatic,
        in_closure: false,
    };
    let mut body = writer.repetition(3);
    while writer.budget > 0 {
        body += &writer.statement(2);
    }
    let variables = VARIABLES.iter().enumerate().map(|(k, (_, name))| format!("let mut {name} = x[i].{k}; "));
    format!("{}let mut t = x[i].5; let mut u = 1_u32; {body} y[i] = (a, b, c, d, f, t);", variables.collect::<String>())
}

impl Writer {
    /// Picks one of `count` compound forms, unless the program is deep or long enough.
    fn compound(&mut self, depth: usize, count: usize) -> Option<usize> {
        (depth > 0 && self.budget > 0).then(|| {
            self.budget -= 1;
            self.random.usize(..count)
        })
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn integer(&mut self) -> usize {
        self.random.usize(..FLOAT)
    }

    fn place(&mut self, ty: usize) -> String {
        if ty != 0 || self.indexing || self.random.bool() {
            return VARIABLES[ty].1.into();
        }
        self.indexing = true;
        let (ty, depth) = (self.integer(), self.random.usize(..2));
        let index = self.value(ty, depth);
        self.indexing = false;
        format!("t[{index} as usize % 4]")
    }

    fn leaf(&mut self, ty: usize) -> String {
        let (name, other) = (VARIABLES[ty].0, self.random.usize(..VARIABLES.len()));
        match self.random.usize(..6) {
            0 => format!("{}_{name}", self.random.u8(1..)),
            1 | 2 => format!("({} as {name})", self.place(other)),
            3 if ty == 0 => format!("advance(&mut {})", self.place(0)),
            _ => self.place(ty),
        }
    }

    /// An operator, and a right operand that it cannot fail on.
    fn operator(&mut self, ty: usize, depth: usize) -> ((&'static str, &'static str), String) {
        let operator = OPERATORS[self.random.usize(..if ty == FLOAT { 4 } else { OPERATORS.len() })];
        let right = match operator.0 {
            "<<" | ">>" => self.value(0, depth),
            "/" | "%" if ty != FLOAT => format!("({} | 1)", self.value(ty, depth)),
            _ => self.value(ty, depth),
        };
        (operator, right)
    }

    fn is_spelled_out(&self, ty: usize) -> bool {
        self.dialect == Dialect::Plain && ty != FLOAT
    }

    fn value(&mut self, ty: usize, depth: usize) -> String {
        let Some(form) = self.compound(depth, 9) else { return self.leaf(ty) };
        let (name, depth) = (VARIABLES[ty].0, depth - 1);
        if self.is_idiomatic && !self.indexing && self.random.bool() {
            return self.idiomatic_value(ty, depth);
        }
        match form {
            0 => {
                format!(
                    "(if {} {{ {} }} else {{ {} }})",
                    self.test(depth),
                    self.value(ty, depth),
                    self.value(ty, depth)
                )
            }
            1 => format!("({{ {} {} }})", self.statement(depth), self.value(ty, depth)),
            2 => format!("({})", self.choice(|writer| writer.value(ty, depth))),
            3 => {
                let (label, fuel) = (self.fresh("'l"), self.fresh("n"));
                let (last, body) = (self.leaf(ty), self.inside(&label, true, Some(ty), depth));
                let looped = format!("{label}: loop {{ {fuel} += 1; if {fuel} > 3 {{ break {last}; }} {body} }}");
                format!("({{ let mut {fuel} = 0; {looped} }})")
            }
            4 if ty != FLOAT => format!("{}.max({})", self.leaf(ty), self.value(ty, depth + 1)),
            _ => {
                let (left, ((symbol, method), right)) = (self.leaf(ty), self.operator(ty, depth + 1));
                if self.is_spelled_out(ty) {
                    format!("{name}::{method}({left}, {right})")
                } else {
                    format!("({left} {symbol} {right})")
                }
            }
        }
    }

    fn test(&mut self, depth: usize) -> String {
        if self.is_uniform && self.random.bool() {
            return format!("({{ u = u * 5 % 13; u }} > {})", self.random.u32(..13));
        }
        let ty = self.random.usize(..VARIABLES.len());
        match self.compound(depth, 4) {
            Some(0) => format!("({} && {})", self.test(depth - 1), self.test(depth - 1)),
            Some(1) => format!("({} || !{})", self.test(depth - 1), self.test(depth - 1)),
            Some(_) => {
                let comparison = ["<", "<=", ">", ">=", "!="][self.random.usize(..5)];
                format!("({} {comparison} {})", self.leaf(ty), self.value(ty, depth))
            }
            None => format!("({} & {} == 0)", self.leaf(ty % FLOAT), 1 << self.random.u32(..4)),
        }
    }

    fn choice(&mut self, mut arm: impl FnMut(&mut Self) -> String) -> String {
        let (value, guard) = (self.leaf(2), format!("{} as u8 % 8 > c", VARIABLES[self.integer()].1));
        let [first, second, last] = [(); 3].map(|()| arm(self));
        format!("match {value} % 8 {{ 0 | 5 => {first}, mut c @ 1..=4 if {guard} => {second}, _ => {last} }}")
    }

    /// Statements that may leave or repeat `label`.
    fn inside(&mut self, label: &str, repeats: bool, value: Option<usize>, depth: usize) -> String {
        self.labels.push(Label { name: label.into(), repeats, value });
        let body = self.statement(depth) + &self.jump() + &self.update(0);
        self.labels.pop();
        body
    }

    fn jump(&mut self) -> String {
        let (test, target) = (self.test(0), self.random.usize(..3 * self.labels.len() + 1));
        let jump = match self.labels.get(target / 3) {
            None if self.in_closure => return String::new(),
            None => "y[i] = (a, b, c, d, f, [0; 4]); return".into(),
            Some(Label { name, repeats: true, .. }) if target % 3 != 0 => format!("continue {name}"),
            Some(Label { name, value, .. }) => format!("break {name} {}", value.map_or("", |ty| VARIABLES[ty].1)),
        };
        format!("if {test} {{ {jump}; }} ")
    }

    fn update(&mut self, depth: usize) -> String {
        let ty = self.random.usize(..=VARIABLES.len()) % VARIABLES.len();
        let (place, ((symbol, method), right)) = (self.place(ty), self.operator(ty, depth));
        if self.is_spelled_out(ty) {
            format!("{{ let right = {right}; let place = &mut {place}; *place = (*place).{method}(right); }} ")
        } else {
            format!("{place} {symbol}= {right}; ")
        }
    }

    fn repetition(&mut self, depth: usize) -> String {
        let (label, counter, end) = (self.fresh("'l"), self.fresh("n"), self.leaf(2));
        let mut body = self.inside(&label, true, None, depth);
        let end = if self.is_uniform && self.random.usize(..5) > 0 { "TURNS".to_owned() } else { end };
        if self.is_uniform {
            body.insert_str(0, &format!("a ^= x[{counter} as usize].0; "));
        }
        let range = match self.random.usize(..7) {
            0 | 1 => {
                let head = format!("{label}: while {counter} < {end} % 5");
                return format!("let mut {counter} = 0; {head} {{ {counter} += 1; {body} }} ");
            }
            2 => format!("(1..={end} % 5).rev()"),
            3 => format!("(0..{end} % 9).step_by(2)"),
            4 => format!("({end} | 248..=255).rev().step_by(3)"),
            _ => format!("0..{end} % 5"),
        };
        format!("{label}: for {counter} in {range} {{ c ^= {counter}; {body} }} ")
    }

    fn statement(&mut self, depth: usize) -> String {
        let Some(form) = self.compound(depth, 11) else { return self.update(0) };
        let (ty, depth) = (self.random.usize(..VARIABLES.len()), depth - 1);
        if self.is_idiomatic && !self.indexing && self.random.bool() {
            return self.idiomatic_statement(ty, depth);
        }
        match form {
            0 | 1 => self.repetition(depth),
            2 | 3 => {
                format!("if {} {{ {} }} else {{ {} }} ", self.test(depth), self.statement(depth), self.statement(depth))
            }
            4 => self.choice(|writer| format!("{{ {} }}", writer.statement(depth))) + " ",
            5 => {
                let label = self.fresh("'l");
                format!("{label}: {{ {} }} ", self.inside(&label, false, None, depth))
            }
            6 => format!("{{ let mut {} = {}; {} }} ", VARIABLES[ty].1, self.value(ty, depth), self.statement(depth)),
            7 => format!("{} = {}; ", self.place(ty), self.value(ty, depth + 1)),
            8 => format!("(a, b) = ({}, {}); ", self.value(0, depth), self.value(1, depth + 1)),
            _ => self.update(depth + 1),
        }
    }
}

//! One random program that indexes buffers with what the analysis follows, and that often goes out of bounds.
//!
//! It has the ids `r` and `c`, the buffers `x` and `m` of rank 1 and 2, and the captures `a`, `b` and `s`, the last an `i32`.
//! As plain Rust it gives `None` where the kernel fails.

use crate::program::Dialect;

struct Writer {
    random: fastrand::Rng,
    dialect: Dialect,
    /// The `usize` variables in scope.
    names: Vec<String>,
}

pub fn program(seed: u64, dialect: Dialect) -> String {
    let names = ["r", "c", "c", "a", "b"].map(str::to_owned).to_vec();
    let mut writer = Writer { random: fastrand::Rng::with_seed(seed), dialect, names };
    format!("let mut total = 1_u32; {} {}", writer.statement(3), writer.finish())
}

impl Writer {
    fn either(&self, kernel: String, plain: String) -> String {
        if self.dialect == Dialect::Kernel { kernel } else { plain }
    }

    fn finish(&self) -> String {
        self.either("out[c % 64].fetch_add(total); return;".into(), "return Some(total);".into())
    }

    fn wrapping(&self, a: &str, symbol: char, b: &str) -> String {
        let method = if symbol == '+' {
            "add"
        } else if symbol == '-' {
            "sub"
        } else {
            "mul"
        };
        self.either(format!("({a} {symbol} {b})"), format!("{a}.wrapping_{method}({b})"))
    }

    fn leaf(&mut self) -> String {
        match self.random.usize(..8) {
            0 => format!("{}_usize", self.random.usize(..4)),
            1 => ["x.len()", "m.shape()[0]", "m.shape()[1]"][self.random.usize(..3)].to_owned(),
            2 | 3 => self.names[self.names.len() - 1].clone(),
            _ => self.names[self.random.usize(..self.names.len())].clone(),
        }
    }

    fn index(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.leaf();
        }
        let [a, b] = [self.index(depth - 1), self.leaf()];
        match self.random.usize(..17) {
            0..=2 => self.wrapping(&a, '+', &b),
            3 | 4 => self.wrapping(&a, '-', &b),
            5 => self.wrapping(&a, '*', &b),
            6 => format!("{a}.min({})", self.wrapping(&b, '-', "1")),
            7 => format!("{a}.max({b})"),
            8 => format!("{a}.saturating_sub({b})"),
            9 => self.either(format!("({a} % {b})"), format!("{a}.checked_rem({b})?")),
            10 => self.either(format!("({a} / {b})"), format!("{a}.checked_div({b})?")),
            11 => format!("({a} {} {b})", ["&", "|", "^"][self.random.usize(..3)]),
            12 => format!("({} as usize)", self.wrapping(&format!("({a} as i32)"), '+', "s")),
            13 => format!("({a} as {} as usize >> 1)", ["u8", "i8", "u32", "i16"][self.random.usize(..4)]),
            14 => format!("(if {} {{ {a} }} else {{ {b} }})", self.test(0)),
            15 => format!("behind({a}, {b})"),
            _ => self.either(format!("(x[{a}] as usize)"), format!("(*x.get({a})? as usize)")),
        }
    }

    fn test(&mut self, depth: usize) -> String {
        match self.random.usize(..if depth == 0 { 1 } else { 4 }) {
            0 | 1 => {
                let order = ["<", "<", "<=", ">", ">=", "!=", "=="][self.random.usize(..7)];
                format!("({} {order} {})", self.index(depth), self.leaf())
            }
            2 => format!("({} && {})", self.test(0), self.test(0)),
            _ => format!("!({} || {})", self.test(0), self.test(0)),
        }
    }

    fn read(&mut self) -> String {
        let depth = self.random.usize(..3);
        let [at, row] = [self.index(depth), self.index(depth / 2)];
        let element = if self.random.bool() {
            self.either(format!("x[{at}]"), format!("*x.get({at})?"))
        } else {
            self.either(format!("m[[{row}, {at}]]"), format!("m.get([{row}, {at}])?"))
        };
        format!("total = {}; ", self.wrapping(&self.wrapping("total", '*', "31"), '+', &element))
    }

    /// Statements that see one more variable, and that variable's name.
    fn with_name(&mut self, depth: usize) -> (String, String) {
        self.names.push(format!("k{}", self.names.len()));
        let body = self.statement(depth);
        (self.names.pop().expect("it was pushed"), body)
    }

    fn statement(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.read() };
        let start = format!("{}.min(5)", self.leaf());
        let end = format!("{}.min(11)", self.leaf());
        match self.random.usize(..10) {
            0 => format!("if {} {{ {} }} ", self.test(1), self.statement(depth)),
            1 => format!("if {} {{ {} }} {}", self.test(1), self.finish(), self.statement(depth)),
            2 => {
                let value = self.index(2);
                let (name, body) = self.with_name(depth);
                format!("let {name} = {value}; {body}")
            }
            3 | 4 => {
                let (name, body) = self.with_name(depth.min(1));
                format!("for {name} in {start}..{end} {{ {body} }} ")
            }
            5 => {
                let (name, body) = self.with_name(0);
                format!("for {name} in ({start}..={end}).rev().step_by(2) {{ {body} }} ")
            }
            6 => {
                let (name, body) = self.with_name(0);
                let step = format!("{name} += 1 + b % 3;");
                let turn = if self.random.bool() { format!("{body} {step}") } else { format!("{step} {body}") };
                format!("let mut {name} = {start}; while {name} < {end} {{ {turn} }} ")
            }
            7 => format!("{{ {} }} {}", self.statement(depth), self.read()),
            _ => self.read(),
        }
    }
}

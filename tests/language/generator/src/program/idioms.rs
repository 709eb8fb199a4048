//! Closures, iterators, `Option`, enums, slices and overloaded operators, around the writer's other forms.
//!
//! The test defines `Mixer`, `Choice`, `twice` and `stir`. A chain has one closure with side effects, since Rust would
//! refuse two that change the same variable.

use super::{VARIABLES, Writer};

impl Writer {
    fn in_closure(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let labels = std::mem::take(&mut self.labels);
        let was_in_closure = std::mem::replace(&mut self.in_closure, true);
        let body = body(self);
        self.labels = labels;
        self.in_closure = was_in_closure;
        body
    }

    fn pick(&mut self, forms: &[&str]) -> String {
        forms[self.random.usize(..forms.len())].to_owned()
    }

    /// An iterator over a few `u32`s, which borrows nothing.
    fn source(&mut self) -> String {
        let end = if self.is_uniform { "u".to_owned() } else { self.leaf(0) };
        let source = match self.random.usize(..3) {
            0 => "{ t }.into_iter()".to_owned(),
            1 => format!("(0..{end} % 7)"),
            _ => format!("(2..9_u32).take({end} as usize % 8)"),
        };
        let adapters = ["", ".rev()", ".skip(1)", ".step_by(2)", ".zip([5, 6, 7_u32]).map(|(p, q)| p ^ q)"];
        let last = ["", ".filter(|p| p % 3 != 1)", ".enumerate().map(|(k, p)| p ^ k as u32)", ".chain(1..3)"];
        format!("({source}{}{}{})", self.pick(&adapters), self.pick(&adapters), self.pick(&last))
    }

    fn option(&mut self, ty: usize, depth: usize) -> String {
        let name = VARIABLES[ty].0;
        match self.random.usize(..3) {
            0 => format!("{}.then_some({})", self.test(0), self.value(ty, depth)),
            1 => format!("{}.checked_sub({}).map(|p| p as {name})", self.leaf(2), self.leaf(2)),
            _ => format!("{}.then(|| {})", self.test(0), self.in_closure(|writer| writer.value(ty, depth))),
        }
    }

    pub(super) fn idiomatic_value(&mut self, ty: usize, depth: usize) -> String {
        let (name, variable) = VARIABLES[ty];
        match self.random.usize(..6) {
            0 | 1 => {
                let source = self.source();
                let mapped = self.in_closure(|writer| writer.value(0, depth + 1));
                let later = self.pick(&["", ".skip(1)", ".take(2)", ".step_by(2)", ".take_while(|p| p % 8 != 0)"]);
                let consumer = self.pick(&[
                    "fold(1_u32, |all, p| all.rotate_left(3) ^ p)",
                    "map(|p| p % 100).sum::<u32>()",
                    "filter(|p| p % 2 == 0).count()",
                    "any(|p| p % 4 == 0) as u8",
                    "all(|p| p % 4 != 0) as u8",
                    "position(|p| p % 3 == 0).unwrap_or(9)",
                    "max().unwrap_or(1)",
                ]);
                format!("({source}.map(|p| p ^ {mapped}){later}.{consumer} as {name})")
            }
            2 => format!("{}.unwrap_or({})", self.option(ty, depth), self.value(ty, depth)),
            3 => {
                let body = self.in_closure(|writer| writer.statement(depth) + &writer.value(ty, depth));
                format!("twice({}, |mut {variable}: {name}| {{ {body} }})", self.leaf(ty))
            }
            4 => {
                let [left, right, factor] = [(); 3].map(|()| self.value(0, depth));
                format!("((-Mixer({left}) + {factor} * Mixer({right})).0 as {name})")
            }
            _ => {
                let made = format!("Choice::of({}, {})", self.leaf(2), self.leaf(0));
                let guard = self.test(0);
                let [first, second, last] = [(); 3].map(|()| self.value(ty, depth));
                // A guard may change nothing that is matched, so the value is a temporary.
                format!(
                    "(match {made} {{ Choice::One(mut a) | Choice::Two {{ wide: mut a, narrow: 0..100 }} if a % 2 == 0 => {first}, \
                     Choice::Two {{ narrow: mut c, .. }} => if {guard} {{ {second} }} else {{ c as {name} }}, _ => {last} }})"
                )
            }
        }
    }

    pub(super) fn idiomatic_statement(&mut self, ty: usize, depth: usize) -> String {
        let variable = VARIABLES[ty].1;
        match self.random.usize(..7) {
            0 => {
                let [label, item] = [self.fresh("'l"), self.fresh("n")];
                let source = self.source();
                format!(
                    "{label}: for {item} in {source} {{ a ^= {item}; {} }} ",
                    self.inside(&label, true, None, depth)
                )
            }
            1 => {
                let head = format!("if let Some(mut {variable}) = {} && {}", self.option(ty, depth), self.test(0));
                format!(
                    "{head} {{ {} t[1] ^= {variable} as u32; }} else {{ {} }} ",
                    self.statement(depth),
                    self.update(0)
                )
            }
            2 => {
                let label = self.fresh("'l");
                let binding = format!("let Some(found) = {} else {{ break {label} }};", self.option(ty, depth));
                format!("{label}: {{ {binding} {variable} = found; {} }} ", self.inside(&label, false, None, depth))
            }
            3 => {
                let closure = self.fresh("step");
                let capture = self.pick(&["", "move "]);
                let body = self.in_closure(|writer| writer.statement(depth) + &writer.update(0));
                format!(
                    "{{ let mut {closure} = {capture}|by: u8| {{ c ^= by; {body} a }}; t[0] = {closure}(1) ^ {closure}(6); }} "
                )
            }
            4 => format!(
                "{{ let at = {} as usize % 4; t.swap(at, 1); stir(&mut t[at / 2..], b as u32); }} ",
                self.value(0, depth)
            ),
            5 => format!(
                "t = std::array::from_fn(|k| k as u32 ^ {}); ",
                self.in_closure(|writer| writer.value(0, depth + 1))
            ),
            _ => format!("{} = {}; ", variable, self.idiomatic_value(ty, depth)),
        }
    }
}

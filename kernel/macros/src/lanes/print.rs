//! Prints a plan.
//!
//! A variable that one loop over the lanes declares and another uses has a *carrier*, which has its type. Most also have room
//! for a value of each lane. A simple index has none, and is computed again, since LLVM must see that
//! neighbouring lanes read neighbouring elements. Every name that is carried has its own hidden one, so nothing shadows it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Ident, Lifetime, Pat};

use super::plan::{Line, Step};
use crate::lower::{Capture, list};
use crate::native::Native;
use crate::tree::{Kind, Local, Node, Origin, Statement, hidden, spelling};

/// The most nodes that are computed again for one variable.
const MAX_RECIPE: usize = 48;

/// `None` if some variable cannot be carried.
pub fn body(plan: &[Step<'_>], kernel: &Node, captures: &[Capture], reducers: &[&Pat]) -> Option<TokenStream> {
    let Kind::Block(prelude, _) = &kernel.kind else { return None };
    let mut printer = Printer {
        axes: prelude.iter().filter_map(Statement::declared).collect(),
        declarations: kernel.statements().filter_map(|statement| Some((statement.declared()?, statement))).collect(),
        captures,
        reducers,
        varying: BTreeSet::new(),
        carried: BTreeSet::new(),
        can_end_early: false,
    };
    printer.survey(plan)?;
    let steps = printer.steps(plan);
    let carriers = printer.carried.iter().map(|&local| carrier(local));
    let kept = printer.carried.iter().copied().filter(|&local| printer.recipe_len(local).is_none());
    let (kept, rooms): (Vec<_>, Vec<_>) = kept.map(|local| (carrier(local), room(local))).unzip();
    let alive = name("alive");
    let lanes = quote!(::windrow::__private::lanes);
    let item = name("item");
    // What runs once for all lanes fails for the first of them, unless that may have ended.
    let first = if printer.can_end_early { quote!(()) } else { quote!(::windrow::__private::Item::running(&#item)) };
    Some(quote!({
        #(let #carriers = ::windrow::__private::native::token();)*
        #(let mut #rooms = #lanes::PerLane::new();)*
        #(if !#lanes::PerLane::fits(#kept) { return false; })*
        let mut #alive = #lanes::Alive::new();
        ::windrow::__private::guarded(#first, { #steps });
        true
    }))
}

fn name(text: &str) -> Ident {
    hidden(text, Span::call_site())
}

fn carrier(local: Local) -> Ident {
    name(&format!("carrier{local}"))
}

fn room(local: Local) -> Ident {
    name(&format!("room{local}"))
}

/// Each local that the nodes use, with the name that they give it.
fn used<'a>(nodes: &[&'a Node]) -> BTreeMap<Local, &'a Ident> {
    nodes.iter().filter_map(|node| Some((node.as_local()?, &node.as_variable()?.name))).collect()
}

struct Printer<'a> {
    declarations: HashMap<Local, &'a Statement>,
    captures: &'a [Capture],
    reducers: &'a [&'a Pat],
    /// What the loops over the lanes declare, outside any block of their own.
    varying: BTreeSet<Local>,
    carried: BTreeSet<Local>,
    /// Those that the id's pattern declares, before the user's own code.
    axes: BTreeSet<Local>,
    /// Whether some lanes can be done while others go on.
    can_end_early: bool,
}

impl Printer<'_> {
    /// Finds what is carried.
    fn survey(&mut self, steps: &[Step<'_>]) -> Option<()> {
        // An index that is computed again must not see a `const` or a `use` that it did not see the first time.
        let has_items = steps.iter().any(|step| matches!(step, Step::Once(Line::Declaration(Statement::Item(_)))));
        if has_items && !self.varying.is_subset(&self.axes) {
            return None;
        }
        for step in steps {
            match step {
                Step::Once(_) => {}
                Step::Each(lines, _) => {
                    let nodes = Vec::from_iter(lines.iter().flat_map(|line| line.nodes()));
                    let has_item = lines.iter().any(|line| matches!(line, Line::Declaration(Statement::Item(_))));
                    let imported =
                        Vec::from_iter(used(&nodes).into_keys().filter(|local| self.varying.contains(local)));
                    if has_item || imported.iter().any(|&local| !self.can_carry(local)) {
                        return None;
                    }
                    imported.into_iter().for_each(|local| self.carry(local));
                    self.varying.extend(lines.iter().filter_map(|line| line.declared()));
                    self.can_end_early |= ends_lanes(lines);
                }
                Step::Block(inner) | Step::Loop(_, inner) => self.survey(inner)?,
                Step::If(_, then, otherwise) => {
                    self.survey(then)?;
                    self.survey(otherwise)?;
                }
            }
        }
        Some(())
    }

    /// The inputs of a recipe need carriers too, for their types.
    fn carry(&mut self, local: Local) {
        if self.varying.contains(&local) && self.carried.insert(local) && self.recipe_len(local).is_some() {
            let value = self.declarations[&local].node().expect("a recipe has a value");
            used(&value.all()).into_keys().for_each(|input| self.carry(input));
        }
    }

    fn can_carry(&self, local: Local) -> bool {
        self.declarations[&local].node().is_some()
    }

    /// The size of what computes a varying variable again, if it is simple enough. One that does not vary has a copy.
    fn recipe_len(&self, local: Local) -> Option<usize> {
        let Statement::Let { mutable: false, value: Some(value), .. } = self.declarations.get(&local)? else {
            return None;
        };
        if !self.varying.contains(&local) {
            return Some(1);
        }
        let len_of = |node: &Node| match &node.kind {
            Kind::Variable(variable) => match variable.origin {
                Origin::Local(other) => self.recipe_len(other),
                origin => matches!(origin, Origin::Capture(_)).then_some(1),
            },
            Kind::Index { base, index, .. } => {
                (base.as_local().is_some() && matches!(index.kind, Kind::Constant(_))).then_some(1)
            }
            Kind::Method { name, .. } => ["min", "max", "len"].contains(&spelling(name).as_str()).then_some(1),
            Kind::Query { query, .. } => (query != "own").then_some(1),
            Kind::Constant(_)
            | Kind::Cast(..)
            | Kind::Field(..)
            | Kind::Parts(..)
            | Kind::Operator("add" | "sub" | "mul" | "tie" | "product_add" | "add_product", _) => Some(1),
            _ => None,
        };
        value.all().into_iter().map(len_of).sum::<Option<usize>>().filter(|&len| len <= MAX_RECIPE)
    }

    /// The current lane's value of a variable from elsewhere.
    fn fetch(&self, local: Local) -> TokenStream {
        let carrier = carrier(local);
        let lanes = quote!(::windrow::__private::lanes);
        let lane = name("lane");
        let Statement::Let { value: Some(value), ty, .. } = self.declarations[&local] else {
            unreachable!("it can be carried")
        };
        if !self.varying.contains(&local) {
            return quote!(#lanes::copy(#carrier));
        }
        if self.recipe_len(local).is_none() {
            let room = room(local);
            return quote!(#lanes::PerLane::get(&#room, #carrier, #lane));
        }
        let inputs = used(&value.all()).into_iter().map(|(input, name)| {
            let input = self.fetch(input);
            quote!(let #name = #input;)
        });
        let ty = ty.as_ref().map(|ty| quote!(: #ty));
        let value = Native::default().print(value);
        quote!(::windrow::__private::native::tie(#carrier, { #(#inputs)* let #lane #ty = #value; #lane }))
    }

    fn steps(&self, steps: &[Step<'_>]) -> TokenStream {
        steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&self, step: &Step<'_>) -> TokenStream {
        let native = Native { on_return: Some(quote!(return true)), ..Native::default() };
        match step {
            Step::Once(line) => {
                let copy = match line {
                    Line::Declaration(Statement::Let {
                        name,
                        local: Some(local),
                        mutable: false,
                        value: Some(_),
                        ..
                    }) => {
                        let carrier = carrier(*local);
                        Some(quote!(let #carrier = &#name;))
                    }
                    _ => None,
                };
                let line = print_line(*line, &native);
                quote!(#line #copy)
            }
            Step::Each(lines, skipped) => self.each_lane(lines, *skipped),
            Step::Block(inner) => {
                let inner = self.steps(inner);
                quote!({ #inner })
            }
            Step::If(condition, then, otherwise) => {
                let condition = native.print(condition);
                let [then, otherwise] = [then, otherwise].map(|arm| self.steps(arm));
                quote!(if #condition { #then } else { #otherwise })
            }
            Step::Loop(label, turn) => {
                let turn = self.steps(turn);
                quote!(#label: loop { #turn };)
            }
        }
    }

    fn each_lane(&self, lines: &[Line<'_>], skipped: Option<&Lifetime>) -> TokenStream {
        let [all, lane, item, alive, open] = ["lanes", "lane", "item", "alive", "open"].map(name);
        let lanes = quote!(::windrow::__private::lanes);
        let label = Lifetime::new("'__lane", Span::mixed_site());
        let native = Native {
            on_return: Some(quote!({ #lanes::Alive::end(&mut #alive, #lane); break #label })),
            on_continue: skipped.map(|skipped| (skipped.clone(), quote!((break #label)))),
            ..Native::default()
        };
        let nodes = Vec::from_iter(lines.iter().flat_map(|line| line.nodes()));
        let declared = Vec::from_iter(lines.iter().filter_map(|line| line.declared()));
        let mut imported = used(&nodes);
        imported.retain(|local, _| self.carried.contains(local) && !declared.contains(local));
        let loads = imported.iter().map(|(&local, name)| {
            let value = self.fetch(local);
            quote!(let mut #name = #value;)
        });
        let is_changed = |local: Local| nodes.iter().any(|node| node.changed().and_then(Node::as_local) == Some(local));
        let is_mutable = |local: Local| matches!(self.declarations[&local], Statement::Let { mutable: true, .. });
        let stores = imported
            .iter()
            .filter(|(local, _)| is_mutable(**local) && is_changed(**local))
            .map(|(&local, name)| self.keep(local, name));
        let body = self.lines(lines, &native);
        let mut turn = quote!(#(#loads)* #label: { #body } #(#stores)*);

        let is_own = |node: &&Node| match &node.kind {
            Kind::Query { query, .. } => query == "own",
            _ => node.as_variable().is_some_and(|variable| variable.origin == Origin::Reducer),
        };
        if nodes.iter().any(is_own) {
            let views = list(
                self.captures
                    .iter()
                    .map(|capture| if capture.own_indexed { capture.name.to_token_stream() } else { quote!(_) }),
            );
            // One that these lines do not use may be hidden by a variable that they do.
            let used = Vec::from_iter(
                nodes.iter().filter_map(|node| node.as_variable()).filter(|used| used.origin == Origin::Reducer),
            );
            let reducers = self.reducers.iter().map(|reducer| match reducer {
                Pat::Ident(named) if used.iter().any(|used| spelling(&used.name) == spelling(&named.ident)) => {
                    reducer.to_token_stream()
                }
                _ => quote!(_),
            });
            turn = quote! {
                let mut #open = #lanes::Lanes::open(#all, #lane);
                { let (#views, (#(#reducers,)*)) = #lanes::Open::view(&mut #open); #turn }
                #lanes::Open::close(#open);
            };
        }
        let skip = self.can_end_early.then(|| quote!(if !#lanes::Alive::has(&#alive, #lane) { continue; }));
        // What runs once must run only if some item would run it.
        let finish = ends_lanes(lines)
            .then(|| quote!(if #lanes::Alive::is_empty(&#alive, #lanes::Lanes::all(#all)) { return true; }));
        // rustc must see that too, for a variable that only other ways initialise.
        let ends_all = skipped.is_none() && lines.iter().any(|line| matches!(line, Line::Run(node) if node.diverges()));
        let finish = if ends_all { Some(quote!(return true;)) } else { finish };
        quote! {
            for #lane in #lanes::Lanes::all(#all) { #skip
                let #item = #lanes::Lanes::item(#all, #lane);
                ::windrow::__private::guarded(::windrow::__private::Item::running(&#item), { #turn });
            }
            #finish
        }
    }

    /// The lines, with what hands on each variable that they declare for later.
    fn lines(&self, lines: &[Line<'_>], native: &Native) -> TokenStream {
        let mut printed = TokenStream::new();
        let mut at_end = TokenStream::new();
        for &line in lines {
            printed.extend(print_line(line, native));
            if let Line::Declaration(Statement::Let { name, local: Some(local), mutable, .. }) = line
                && self.carried.contains(local)
            {
                // A variable that is used later is not shadowed, unless only a recipe uses it.
                if *mutable { &mut at_end } else { &mut printed }.extend(self.keep(*local, name));
            }
        }
        quote!(#printed #at_end)
    }

    fn keep(&self, local: Local, value: &Ident) -> TokenStream {
        let [carrier, room, lane] = [carrier(local), room(local), name("lane")];
        let private = quote!(::windrow::__private);
        match self.recipe_len(local) {
            Some(_) => quote!(#private::native::tie(#carrier, #private::lanes::copy(&#value));),
            None => quote!(#private::lanes::PerLane::set(&mut #room, #carrier, #lane, &#value);),
        }
    }
}

fn ends_lanes(lines: &[Line<'_>]) -> bool {
    let returns = |line: &Line<'_>| line.nodes().iter().any(|node| matches!(node.kind, Kind::Return(_)));
    lines.iter().any(|line| matches!(line, Line::Guard(..)) || returns(line))
}

fn print_line(line: Line<'_>, native: &Native) -> TokenStream {
    match line {
        Line::Declaration(statement) => native.statement(statement),
        Line::Run(node) => {
            let node = native.print(node);
            quote!(#node;)
        }
        Line::Guard(condition, otherwise) => {
            let condition = native.print(condition);
            let otherwise = otherwise.map(|otherwise| native.print(otherwise));
            let end = &native.on_return;
            quote!(if #condition {} else { #otherwise; #end };)
        }
    }
}

//! Chooses which demands to make of a launch.
//!
//! A kernel has one proven form, so a demand that ordinary launches miss would cost them every other proof. Each is
//! therefore tried on a few made-up launches, and a check whose demand fails on all of them stays. That is a guess, on
//! which only speed depends: whatever is removed has its demands in the condition, unless no launch can miss them.

use super::bounds::Findings;
use super::formula::{Formula, evaluate, is_certain};
use super::narrow::Wanted;
use crate::ir::{Check, Demand, Input, Integers, Interval, Node, Program, Proof, Query, Term, Verdict};

/// Whether each input is large, by its position among the inputs.
const TRIALS: [u16; 8] = [0, 0xffff, 0x5555, 0xaaaa, 0x3333, 0xcccc, 0x0f0f, 0xf0f0];
/// An index that stays within this in a trial can be expected to stay within its buffer.
const MODEST: Interval = Interval { low: 0, high: 1 << 24 };

pub fn settle(program: &Program, findings: &Findings, wanted: &Wanted<'_>) -> Proof {
    let Findings { formula, demands, narrow } = findings;
    let trials = Trials::new(formula);
    let mut verdicts = vec![None; program.checks.len()];
    for demand in demands {
        let verdict = &mut verdicts[demand.check.expect("these are the demands of checks")];
        if matches!(verdict, None | Some(Verdict::Removed)) {
            *verdict = Some(trials.verdict(demand));
        }
    }
    // Any other check that made no demand cannot be reached. The first stands for those of own elements.
    let unasked = |check: usize| match program.checks[check].kind {
        Check::Assertion(_) => Verdict::Unproven,
        _ if check == 0 => Verdict::Unproven,
        _ => Verdict::Removed,
    };
    let verdicts =
        Vec::from_iter(verdicts.iter().enumerate().map(|(check, verdict)| verdict.unwrap_or(unasked(check))));
    let is_removed = |check: usize| verdicts[check] == Verdict::Removed;
    let is_omitted = |check: usize| program.checks[check].is_omitted_on_host;
    let open = demands.iter().copied().filter(|demand| !trials.is_always_met(demand.truth));
    let of_checks = |test: &dyn Fn(usize) -> bool| Vec::from_iter(open.clone().filter(|d| d.check.is_some_and(test)));

    let is_narrow = |key| narrow.get(&key).is_some_and(|truths| truths.iter().all(|&truth| trials.can_meet(truth)));
    let truths = narrow.iter().filter(|(key, _)| is_narrow(**key)).flat_map(|(_, truths)| truths);
    let of_widths = truths.filter(|&&truth| !trials.is_always_met(truth));
    let mut all = of_checks(&is_removed);
    all.extend(of_widths.map(|&truth| Demand { truth, check: None, values: None }));

    let host_can_trust = (0..verdicts.len()).all(|check| is_removed(check) || !is_omitted(check));
    Proof {
        narrow: wanted.chosen(is_narrow),
        condition: formula.condition(all),
        host_condition: host_can_trust.then(|| formula.condition(of_checks(&is_omitted))),
        verdicts,
        ..Proof::default()
    }
}

struct Trials {
    /// Each node's interval over all launches.
    of_any_launch: Vec<Interval>,
    of_trials: [Vec<Interval>; TRIALS.len()],
    has_inputs: Vec<bool>,
    has_data: Vec<bool>,
}

impl Trials {
    fn new(formula: &Formula) -> Self {
        let inputs_of = |input: &mut dyn FnMut(Input, Integers) -> Interval| {
            let of_node =
                |node: &Node| if let Node::Input(name, ty) = *node { input(name, ty) } else { Interval::EMPTY };
            Vec::from_iter(formula.nodes.iter().map(of_node))
        };
        let mut of_any_launch = inputs_of(&mut |_, ty| ty.all());
        evaluate(&formula.nodes, &mut of_any_launch, |ty| ty);
        let of_trials = TRIALS.map(|mut sizes| {
            let mut intervals = inputs_of(&mut |input, _| {
                sizes = sizes.rotate_right(1);
                made_up(input, sizes & 1 == 1)
            });
            // That a byte from memory is below 256 says nothing of a table with ten entries.
            evaluate(&formula.nodes, &mut intervals, |ty| Integers {
                bits: if ty.bits > 1 { ty.bits.max(32) } else { 1 },
                ..ty
            });
            intervals
        });
        let has_inputs = formula.depends_on(|node| matches!(node, Node::Input(..)));
        let has_data = formula.depends_on(|node| matches!(node, Node::Data(_)));
        Self { of_any_launch, of_trials, has_inputs, has_data }
    }

    fn is_always_met(&self, truth: Term) -> bool {
        is_certain(self.of_any_launch[truth])
    }

    /// Whether some trial reaches the term, and has it within the limits.
    fn can_keep(&self, term: Term, ty: Integers, limits: Interval) -> bool {
        self.of_trials.iter().any(|trial| !trial[term].is_empty() && limits.contains(ty.exact(trial[term])))
    }

    fn can_meet(&self, truth: Term) -> bool {
        self.is_always_met(truth)
            || (self.has_inputs[truth] && self.can_keep(truth, Integers::BOOL, Interval::point(1)))
    }

    fn verdict(&self, demand: &Demand) -> Verdict {
        let is_promising = match demand.values {
            Some([index, len]) if self.has_inputs[len] => {
                self.is_always_met(demand.truth) || self.can_keep(index, Integers::INDEX, MODEST)
            }
            _ => self.can_meet(demand.truth),
        };
        match () {
            () if is_promising => Verdict::Removed,
            () if self.has_data[demand.truth] => Verdict::Data,
            () => Verdict::Unproven,
        }
    }
}

/// The ids start above the small size and end below the large one, so that both `i - radius` and `n - i` can hold.
fn made_up(input: Input, is_large: bool) -> Interval {
    match input {
        Input::Query(Query::Id(_)) => Interval::span(8, 8),
        Input::Query(Query::Linear | Query::Group(_) | Query::Local(_) | Query::LocalLinear) => Interval::span(0, 8),
        Input::Query(Query::Range(_) | Query::Offset(_) | Query::LocalRange(_)) => Interval::point(8),
        _ => Interval::point(if is_large { 64 } else { 2 }),
    }
}

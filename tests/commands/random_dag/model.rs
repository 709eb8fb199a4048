//! The serial model: what each step gives if it runs to its end the moment it is submitted.

use super::plan::{Action, Step};

/// The steps that could be named as a failure's root cause, as a set of bits. It is empty without a failure.
pub type Causes = u32;

#[derive(Clone, Copy)]
pub struct Cell {
    pub value: u32,
    pub causes: Causes,
}

/// The values are a command's result, if it has one, or a snapshot's elements.
pub type Expected = Result<Vec<u32>, Causes>;

pub fn read(cells: &[Cell]) -> Expected {
    match cells.iter().fold(0, |causes, cell| causes | cell.causes) {
        0 => Ok(cells.iter().map(|cell| cell.value).collect()),
        causes => Err(causes),
    }
}

fn sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, value| sum.wrapping_add(*value))
}

/// `from` and `to` are empty if the step does not use them.
pub fn apply(step: &Step, from: &[Cell], to: &mut [Cell], dependency: Causes, cancelled: bool) -> Expected {
    if step.overwrites {
        to.fill(Cell { value: 0, causes: 0 });
    }
    let input = read(from);
    let old = read(to);
    let inherited = [&input, &old].iter().filter_map(|read| read.as_ref().err()).fold(dependency, |all, one| all | one);
    let causes = if inherited == 0 && (step.fails || cancelled) { 1 << step.id } else { inherited };
    if causes != 0 {
        to.fill(Cell { value: 0, causes });
        return Err(causes);
    }
    let input = input?;
    let old = old?;
    let mixed = |extra: u32| {
        let new = Vec::from_iter((0..old.len()).map(|k| sum(&[old[k], old[k], old[k], input[k], extra])));
        (vec![sum(&new)], new)
    };
    let (result, new) = match step.action {
        Action::Kernel | Action::HostTask | Action::AsyncHostTask => mixed(step.id),
        Action::Stages => mixed(2 * step.id),
        Action::Copy => (vec![], input),
        Action::Fill => (vec![], vec![step.id + 1; old.len()]),
        Action::Reduce => (vec![], vec![sum(&input).wrapping_add(old[0])]),
        Action::Modify => (vec![], old.into_iter().rev().collect()),
        Action::Empty => (vec![], vec![]),
        Action::Read => (input, vec![]),
    };
    to.iter_mut().zip(new).for_each(|(cell, value)| cell.value = value);
    Ok(result)
}

//! A step as a real command.

use futures::FutureExt;
use windrow::prelude::*;
use windrow::{BoxError, Error, Handler, MultiKernel, Read, Readback, RecordError, Snapshot, StageResult, Write};

use super::plan::{Action, Fate, Step};
use crate::support::Recorded;

pub enum Pending {
    Value(Event<u32>),
    Unit(Event),
    Read(Readback<Snapshot<u32>>),
}

impl Pending {
    pub fn cancel(&self) -> bool {
        match self {
            Self::Value(event) => event.cancel(),
            Self::Unit(event) => event.cancel(),
            Self::Read(_) => false,
        }
    }

    pub fn precede(&self, h: &mut Handler) {
        match self {
            Self::Value(event) => h.depends_on(event),
            Self::Unit(event) => h.depends_on(event),
            Self::Read(_) => {}
        }
    }

    pub async fn outcome(self) -> Result<Vec<u32>, Error> {
        match self {
            Self::Value(event) => event.await.map(|value| vec![value]),
            Self::Unit(event) => event.await.map(|()| vec![]),
            Self::Read(snapshot) => snapshot.await.map(|elements| elements.to_vec()),
        }
    }
}

/// A `skew` of the length makes every index bad.
macro_rules! mix {
    ($recorder:ident, $from:ident, $to:ident, $id:ident, $skew:ident) => {{
        $recorder.parallel_for(
            $to.len(),
            sum::<u32>(),
            kernel!(|i, total| {
                $to[i] = 3 * $to[i] + $from[i + $skew] + $id;
                total.combine($to[i]);
            }),
        )
    }};
}

fn mix_stage(
    group: &mut MultiKernel,
    (from, to): (Read<u32>, Write<u32>),
    id: u32,
    skew: usize,
) -> Result<StageResult<u32>, RecordError> {
    mix!(group, from, to, id, skew)
}

fn mix_slices((from, to): (&[u32], &mut [u32]), id: u32, fails: bool) -> Result<u32, BoxError> {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = to.wrapping_mul(3).wrapping_add(*from).wrapping_add(id));
    if fails { Err("as planned".into()) } else { Ok(to.iter().fold(0, |sum, value| value.wrapping_add(sum))) }
}

fn record_mix(mut h: Handler, step: &Step, from: &Buffer<u32>, to: &Buffer<u32>) -> Recorded<u32> {
    let id = step.id;
    let fails = step.fails;
    let skew = if step.fails { from.len() } else { 0 };
    let from = h.read(from);
    let to = if step.overwrites { h.overwrite(to) } else { h.write(to) };
    match step.action {
        Action::Kernel => mix!(h, from, to, id, skew),
        Action::HostTask => h.host_task((from, to), move |slices| mix_slices(slices, id, fails)),
        Action::AsyncHostTask => {
            h.async_host_task((from, to), move |lent| Box::pin(async move { mix_slices(lent.slices(), id, fails) }))
        }
        _ => {
            let mut group = h.multi_kernel();
            let scratch = group.scratch::<u32, 1>(to.len());
            let (filled, used) = (group.overwrite(&scratch), group.read(&scratch));
            mix_stage(&mut group, (from, filled), id, skew)?;
            let total = mix_stage(&mut group, (used, to), id, 0)?;
            group.finish(total)
        }
    }
}

fn record_plain(mut h: Handler, step: &Step, from: &Buffer<u32>, to: &Buffer<u32>) -> Recorded {
    match step.action {
        Action::Copy => h.copy(from, to),
        Action::Fill => h.fill(to, step.id + 1),
        Action::Reduce => {
            let from = h.read(from);
            h.parallel_for(from.len(), sum().into_buffer(to), kernel!(|i, total| total.combine(from[i])))
        }
        _ => {
            h.read(from);
            h.empty()
        }
    }
}

fn enqueue<T>(queue: &Queue, step: &Step, record: impl FnOnce(Handler) -> Recorded<T>) -> Option<Event<T>> {
    if step.fate != Fate::NeverSubmitted {
        return Some(queue.submit_blocking(record).unwrap());
    }
    let stuck = queue.submit(async |h| (record(h), std::future::pending::<()>().await).0);
    stuck.now_or_never().map(Result::unwrap)
}

pub fn submit(
    queue: &Queue,
    step: &Step,
    [from, to]: [Buffer<u32>; 2],
    prepare: impl FnOnce(Handler) -> Handler,
) -> Option<Pending> {
    match step.action {
        Action::Read => Some(Pending::Read(from.read())),
        Action::Modify => Some(Pending::Unit(to.modify(|elements| elements.reverse()))),
        Action::Copy | Action::Fill | Action::Reduce | Action::Empty => {
            enqueue(queue, step, |h| record_plain(prepare(h), step, &from, &to)).map(Pending::Unit)
        }
        _ => enqueue(queue, step, |h| record_mix(prepare(h), step, &from, &to)).map(Pending::Value),
    }
}

//! Interleaved rounds.

use std::fs;
use std::time::{Duration, Instant};

use super::Result;
use super::reference::Want;
use super::timing::Borrowing;

/// A contestant, and its time in each round so far, or why it dropped out.
pub struct Entry<'a> {
    pub name: String,
    pub times: Result<Vec<f64>>,
    is_windrow: bool,
    contestant: Option<Borrowing<'a>>,
}

impl<'a> Entry<'a> {
    pub fn windrow(name: impl ToString, contestant: Result<Borrowing<'a>>) -> Self {
        Self { is_windrow: true, ..Self::peer(name, contestant) }
    }

    pub fn peer(name: impl ToString, contestant: Result<Borrowing<'a>>) -> Self {
        let (contestant, times) = match contestant {
            Ok(contestant) => (Some(contestant), Ok(Vec::new())),
            Err(cause) => (None, Err(cause)),
        };
        Self { name: name.to_string(), times, is_windrow: false, contestant }
    }
}

pub struct Contest {
    pub rounds: u16,
    pub turn: Duration,
    /// Whether the contestants compete for the cores, so that one must be idle before the next starts.
    pub shares_cores: bool,
}

impl Contest {
    /// Runs the rounds, and then frees the contestants' data.
    pub fn run(&self, entries: &mut [Entry], wants: &[Want]) {
        for round in 0..usize::from(self.rounds) {
            // Each round starts with the next contestant.
            for place in 0..entries.len() {
                let entry = &mut entries[(round + place) % entries.len()];
                let (Some(contestant), Ok(times)) = (&mut entry.contestant, &mut entry.times) else { continue };
                match self.checked_turn(contestant, wants, entry.is_windrow) {
                    Ok(ns) => times.push(ns),
                    Err(cause) => entry.times = Err(cause),
                }
            }
        }
        entries.iter_mut().for_each(|entry| entry.contestant = None);
    }

    fn checked_turn(&self, contestant: &mut Borrowing<'_>, wants: &[Want], is_windrow: bool) -> Result<f64> {
        let turn = contestant(self.turn)?;
        if self.shares_cores {
            wait_until_idle(turn.process);
        }
        if turn.values.len() != wants.len() {
            return Err(format!("wrong result: {} values instead of {}", turn.values.len(), wants.len()).into());
        }
        match turn.values.iter().zip(wants).enumerate().find(|(_, (got, want))| !want.admits(**got, is_windrow)) {
            Some((k, (got, want))) => Err(format!("wrong result: value {k} is {got}, not {}", want.value).into()),
            None => Ok(turn.ns),
        }
    }
}

/// Thread pools spin for a while after their work, which would take cores from the next contestant.
fn wait_until_idle(process: u32) {
    let start = Instant::now();
    let this_thread = usize::from(process == std::process::id());
    while start.elapsed() < Duration::from_millis(200) && running_threads(process).is_none_or(|n| n > this_thread) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn running_threads(process: u32) -> Option<usize> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten();
    let states = threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
    Some(states.filter(|stat| stat.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with('R'))).count())
}

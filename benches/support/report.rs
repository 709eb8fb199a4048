//! The table, the TSV and the file of times.

use std::fmt::Display;
use std::fs::File;
use std::io::{IsTerminal, Write, stdout};

use super::Result;
use super::cases::{Case, Sizes};
use super::contest::Entry;
use super::options::Options;
use super::program::Missing;
use super::timing::median;

pub struct Report {
    tsv: bool,
    times: Option<File>,
    /// The measured memory bandwidth in GB/s.
    pub bandwidth: Option<f64>,
    pub all_right: bool,
}

/// What one run does, and the memory's speed if that is its limit.
struct Load {
    bytes: usize,
    commands: f64,
    bandwidth: Option<f64>,
}

pub fn time(ns: f64) -> String {
    match ns {
        ..1e3 => format!("{ns:.0} ns"),
        ..1e6 => format!("{:.2} µs", ns / 1e3),
        _ => format!("{:.2} ms", ns / 1e6),
    }
}

pub fn size(n: usize) -> String {
    if n > 1 && n.is_power_of_two() { format!("2^{}", n.ilog2()) } else { n.to_string() }
}

fn columns([case, n, ours, speed, share, peer, theirs, ratio]: [&str; 8]) -> String {
    format!("{case:<20} {n:>6} {ours:>10} {speed:>7} {share:>9}  {peer:<14} {theirs:>10} {ratio:>7}")
}

impl Report {
    /// A report that `resumes` a failed one adds to its file of times.
    pub fn new(options: &Options, resumes: bool) -> Result<Self> {
        let open = |path| {
            let file = if resumes { File::options().append(true).open(path) } else { File::create(path) };
            file.map_err(|cause| format!("--times {path:?}: {cause}"))
        };
        let mut times = options.times.as_ref().map(open).transpose()?;
        if !resumes && let Some(file) = &mut times {
            writeln!(file, "case\tn\tpeer\tratio\twindrow_ns\tpeer_ns\tbytes")?;
        }
        Ok(Self { tsv: options.tsv, times, bandwidth: None, all_right: !resumes })
    }

    /// Prints a line for people.
    pub fn note(&self, line: impl Display) {
        if self.tsv { eprintln!("{line}") } else { println!("{line}") }
    }

    fn table_line(&self, cells: [&str; 8]) {
        if !(self.tsv && stdout().is_terminal()) {
            self.note(columns(cells).trim_end());
        }
    }

    pub fn heading(&self, device: impl Display) {
        let bandwidth = self.bandwidth.map(|speed| format!(", whose memory reads at {speed:.1} GB/s"));
        self.note(format_args!("Windrow on {device}{}", bandwidth.unwrap_or_default()));
        self.table_line(["case", "n", "windrow", "GB/s", "of memory", "peer", "its time", "ratio"]);
    }

    /// The entry's times. If it has none, this says why.
    pub fn times_of<'a>(&mut self, case: &str, n: usize, entry: &'a Entry) -> Option<&'a [f64]> {
        if let Err(cause) = &entry.times {
            let verdict = if cause.is::<Missing>() { "is missing" } else { "FAILED" };
            self.note(format_args!("{case:<20} {:>6} {} {verdict}: {cause}", size(n), entry.name));
            self.all_right &= cause.is::<Missing>();
        }
        entry.times.as_deref().ok()
    }

    /// Reports a contest whose first entry is Windrow.
    pub fn row(&mut self, case: &Case, n: usize, entries: &[Entry]) -> Result<()> {
        let commands = if matches!(case.sizes, Sizes::Commands(_)) { n as f64 } else { 1.0 };
        let bandwidth = self.bandwidth.filter(|_| case.is_large(n));
        self.lines(case.name, n, entries, Load { bytes: case.item_bytes * n, commands, bandwidth }).map(drop)
    }

    /// The same for a case whose bytes say little. It gives each peer's ratio.
    #[allow(dead_code, reason = "not every benchmark has such cases")]
    pub fn plain_row(&mut self, name: &str, n: usize, entries: &[Entry]) -> Result<Vec<f64>> {
        self.lines(name, n, entries, Load { bytes: 0, commands: 1.0, bandwidth: None })
    }

    fn lines(
        &mut self,
        name: &str,
        n: usize,
        entries: &[Entry],
        Load { bytes, commands, bandwidth }: Load,
    ) -> Result<Vec<f64>> {
        let mut ratios = Vec::new();
        let ns = |times: &[f64]| median(times.to_vec()) / commands;
        let ours = self.times_of(name, n, &entries[0]);
        let speed = ours.filter(|_| bytes > 0).map(|times| bytes as f64 / ns(times));
        let share = speed.zip(bandwidth);
        let share = share.map(|(speed, most)| format!("{:.0}%", 100.0 * speed / most)).unwrap_or_default();
        let speed = speed.map(|speed| format!("{speed:.1}")).unwrap_or_default();
        let our_time = ours.map(|times| time(ns(times))).unwrap_or_default();
        for peer in &entries[1..] {
            let Some(theirs) = self.times_of(name, n, peer) else { continue };
            let ratio = ours.map(|ours| median(theirs.iter().zip(ours).map(|(theirs, ours)| theirs / ours).collect()));
            ratios.extend(ratio);
            let ratio = ratio.map(|ratio| format!("{ratio:.3}")).unwrap_or_default();
            self.table_line([name, &size(n), &our_time, &speed, &share, &peer.name, &time(ns(theirs)), &ratio]);
            let Some(ours) = ours else { continue };
            let fields = format!("{name}\t{n}\t{}\t{ratio}", peer.name);
            if self.tsv {
                println!("{fields}");
            }
            if let Some(file) = &mut self.times {
                writeln!(file, "{fields}\t{:.1}\t{:.1}\t{bytes}", ns(ours), ns(theirs))?;
            }
        }
        if ours.is_some() && entries[1..].iter().all(|peer| peer.times.is_err()) {
            self.table_line([name, &size(n), &our_time, &speed, &share, "", "", ""]);
        }
        Ok(ratios)
    }
}

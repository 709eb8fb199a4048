//! The command line.

use std::path::PathBuf;

use super::Result;
use super::cases::{Case, Sizes};

#[derive(clap::Args)]
pub struct Options {
    /// Cases to run, each a whole name or else part of one [default: all]
    cases: Vec<String>,
    /// Peers to run, or `none` [default: all]
    #[arg(long, value_delimiter = ',')]
    peers: Vec<String>,
    /// Sizes to run instead of each case's own, as powers of two
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u32).range(10..=28))]
    sizes: Vec<u32>,
    /// How many turns each contestant gets
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// Print case, n, peer and ratio, tab-separated. If that is redirected, the table goes to standard error
    #[arg(long)]
    pub tsv: bool,
    /// Also write the ratios with their times and bytes to this file, for scripts/plot-speed.py
    #[arg(long, value_name = "FILE")]
    pub times: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    /// Whether `cargo test --all-targets` started this unoptimised build, where the full sizes would take hours.
    pub fn is_test_run() -> bool {
        cfg!(debug_assertions) && std::env::args().len() == 1
    }

    /// The chosen ones of these names.
    pub fn choose<'a>(&self, names: &[&'a str]) -> Result<Vec<&'a str>> {
        let picks = |filter: &str, name: &str| name == filter || (!names.contains(&filter) && name.contains(filter));
        if let Some(filter) = self.cases.iter().find(|filter| !names.iter().any(|name| picks(filter, name))) {
            return Err(format!("no case matches `{filter}`; the cases are {}", names.join(", ")).into());
        }
        let is_chosen = |name: &&str| self.cases.is_empty() || self.cases.iter().any(|filter| picks(filter, name));
        Ok(names.iter().copied().filter(is_chosen).collect())
    }

    /// Each chosen case at each of its sizes.
    pub fn rows<'a>(&self, cases: &'a [Case], chosen: &[&str]) -> Result<Vec<(&'a Case, usize)>> {
        let is_known = |peer: &str| peer == "none" || cases.iter().any(|case| case.peers.contains(&peer));
        if let Some(peer) = self.peers.iter().find(|peer| !is_known(peer)) {
            return Err(format!("no case has the peer `{peer}`").into());
        }
        let sizes = |case: &Case| match case.sizes {
            Sizes::Commands(count) => vec![count],
            Sizes::Log2(own) => if self.sizes.is_empty() { own } else { &self.sizes }.iter().map(|s| 1 << s).collect(),
        };
        let cases = cases.iter().filter(|case| chosen.contains(&case.name));
        Ok(cases.flat_map(|case| sizes(case).into_iter().map(move |n| (case, n))).collect())
    }

    pub fn peers_of(&self, case: &Case) -> impl Iterator<Item = &'static str> {
        case.peers.iter().copied().filter(|peer| self.peers.is_empty() || self.peers.iter().any(|name| name == peer))
    }
}

//! A European call option, priced by simulation and by formula.

use windrow::prelude::*;
use windrow::reduction::Moments;
use windrow::{CommandGroup, Handler, Philox, RecordError};

use crate::common::Result;

/// The right to buy a share for `strike` after `years`. The rate and the volatility are per year.
#[derive(Clone, Copy, Debug, Element)]
pub struct Call {
    pub spot: f64,
    pub strike: f64,
    pub rate: f64,
    pub volatility: f64,
    pub years: f64,
}

#[device]
fn normal_cdf(x: f64) -> f64 {
    0.5 + 0.5 * (x * std::f64::consts::FRAC_1_SQRT_2).erf()
}

// Kernels and ordinary Rust can both call these, and get the same bits.
#[device]
impl Call {
    /// Today's value of the payoff, if the market moves by this many standard deviations.
    fn payoff(&self, shock: f64) -> f64 {
        let spread = self.volatility * self.years.sqrt();
        let share = self.spot * (spread * (shock - 0.5 * spread)).exp();
        (share - self.discounted_strike()).max(0.0)
    }

    pub fn black_scholes(&self) -> f64 {
        let (spread, strike) = (self.volatility * self.years.sqrt(), self.discounted_strike());
        let d1 = (self.spot / strike).ln() / spread + 0.5 * spread;
        self.spot * normal_cdf(d1) - strike * normal_cdf(d1 - spread)
    }

    fn discounted_strike(&self) -> f64 {
        self.strike * (-self.rate * self.years).exp()
    }
}

impl Call {
    pub const DEFAULT: Self = Self { spot: 100.0, strike: 100.0, rate: 0.05, volatility: 0.2, years: 1.0 };

    pub fn validate(&self) -> Result {
        let limits = [
            ("spot", self.spot, 1e-9..=1e12),
            ("strike", self.strike, 1e-9..=1e12),
            ("rate", self.rate, -1.0..=1.0),
            ("volatility", self.volatility, 1e-9..=5.0),
            ("years", self.years, 1e-9..=100.0),
        ];
        match limits.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => Err(format!("`{name}` must be in {range:?}, not {value}").into()),
            None => Ok(()),
        }
    }

    /// Records the simulation. Each path has a random stream of its own, so no buffer is needed.
    pub fn simulate(
        self,
        h: Handler,
        paths: usize,
        seed: u64,
    ) -> std::result::Result<CommandGroup<Moments<f64>>, RecordError> {
        h.parallel_for(
            paths,
            mean_variance::<f64>().deterministic(),
            kernel!(|path, payoffs| {
                let mut random = Philox::new(seed, path as u64);
                payoffs.combine(self.payoff(random.normal_f64()));
            }),
        )
    }
}

pub fn standard_error(payoffs: &Moments<f64>) -> f64 {
    (payoffs.sample_variance() / payoffs.count() as f64).sqrt()
}

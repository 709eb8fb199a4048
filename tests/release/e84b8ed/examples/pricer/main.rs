//! Monte Carlo option pricing: random numbers, `exp` and a variance that have the same bits on every device.

mod call;
#[path = "../common/mod.rs"]
mod common;

use std::process::ExitCode;

use call::{Call, standard_error};
use common::{DeviceOptions, Digest, Result};
use windrow::prelude::*;

/// Prices a European call by simulation, and checks the price against the Black-Scholes formula.
#[derive(clap::Parser)]
struct Options {
    /// The share's price today
    #[arg(long, default_value_t = Call::DEFAULT.spot)]
    spot: f64,
    /// The price that the option lets you buy at
    #[arg(long, default_value_t = Call::DEFAULT.strike)]
    strike: f64,
    /// The interest rate per year: 0.05 is 5%
    #[arg(long, default_value_t = Call::DEFAULT.rate, allow_negative_numbers = true)]
    rate: f64,
    /// The volatility per year: 0.2 is 20%
    #[arg(long, default_value_t = Call::DEFAULT.volatility)]
    volatility: f64,
    /// The time to expiry
    #[arg(long, default_value_t = Call::DEFAULT.years)]
    years: f64,
    /// How many paths to simulate
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(2..))]
    paths: u64,
    /// Selects the random numbers
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    device: DeviceOptions,
}

/// The simulated price and its standard error.
fn price(device: Device, call: Call, paths: usize, seed: u64) -> Result<[f64; 2]> {
    call.validate()?;
    let payoffs = Queue::new(device).submit_blocking(|h| call.simulate(h, paths, seed))?.wait()?;
    let (mean, error, exact) = (payoffs.mean(), standard_error(&payoffs), call.black_scholes());
    if (mean - exact).abs() <= 5.0 * error + 1e-12 * call.spot {
        Ok([mean, error])
    } else {
        Err(format!("{mean} is over 5 standard errors of {error} from the true {exact}: use more --paths").into())
    }
}

fn main() -> ExitCode {
    common::main(|Options { spot, strike, rate, volatility, years, paths, seed, device }| {
        let (device, call) = (device.open()?, Call { spot, strike, rate, volatility, years });
        println!("{paths} paths on {device}");
        let [mean, error] = price(device, call, paths as usize, seed)?;
        println!("mean: {mean:.6}\nstandard error: {error:.6}\nBlack-Scholes: {:.6}", call.black_scholes());
        println!("digest: {}", Digest::of([mean, error].map(f64::to_bits)));
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formula_gives_the_textbook_price() {
        assert!((Call::DEFAULT.black_scholes() - 10.450_583_572_185_565).abs() < 1e-12);
    }

    #[test]
    fn the_price_has_one_digest_on_every_device() -> Result {
        for device in common::test_devices()? {
            let [mean, error] = price(device, Call::DEFAULT, 30_001, 1)?;
            // This payoff's standard deviation is 14.72.
            assert!((error * 30_001_f64.sqrt() - 14.72).abs() < 0.5, "{error}");
            assert_eq!(Digest::of([mean, error].map(f64::to_bits)).to_string(), "c3ae80d197f5745f");
        }
        Ok(())
    }

    #[test]
    fn bad_input_and_too_few_paths_are_errors() -> Result {
        let message = |call| Result::Ok(price(Device::best()?, call, 100, 1).unwrap_err().to_string());
        assert!(message(Call { volatility: f64::NAN, ..Call::DEFAULT })?.contains("`volatility` must be"));
        assert!(message(Call { strike: 250.0, ..Call::DEFAULT })?.contains("use more --paths"));
        Ok(())
    }
}

//! A column of grains collapses in a box. Each step rebuilds the cell lists on the device, by a sort, a scan and segments.

#[path = "../common/mod.rs"]
mod common;
mod picture;
mod simulation;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::value_parser;
use windrow::prelude::*;

use crate::common::{DeviceOptions, Digest, Result};
use crate::simulation::{Grain, Simulation};

/// Simulates soft grains that push their neighbours away, and prints a digest that is the same on every device.
#[derive(clap::Parser)]
struct Options {
    /// How many grains there are
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=50_000_000))]
    particles: u32,
    /// How many time steps to take
    #[arg(long, default_value_t = 1500)]
    steps: u32,
    /// Also draw the last step into this file
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
}

fn simulate(device: Device, options: &Options) -> Result<(Vec<Grain>, usize)> {
    // The limit keeps a long run from queueing all of its steps at once.
    let queue = Queue::builder(device).in_flight_limit(64).build()?;
    let simulation = Simulation::new(options.particles as usize);
    queue.submit_blocking(|h| simulation.start(h))?;
    let step = simulation.record_step()?;
    for _ in 0..options.steps {
        queue.submit_blocking(|h| h.replay(&step))?;
    }
    Ok((simulation.grains.read().wait()?.to_vec(), simulation.side))
}

fn digest(grains: &[Grain]) -> Digest {
    Digest::of(grains.iter().flat_map(|grain| [grain.place, grain.velocity]).flatten().map(f32::to_bits))
}

fn main() -> ExitCode {
    common::main(|options: Options| {
        let device = options.device.open()?;
        println!("{} particles, {} steps, on {device}", options.particles, options.steps);
        let (grains, side) = simulate(device, &options)?;
        print!("{}", picture::as_text(&grains, side));
        if let Some(path) = &options.png {
            let image = picture::as_png(&grains, side)?;
            std::fs::write(path, image).map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
        }
        println!("digest: {}", digest(&grains));
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn the_grains_have_one_digest_on_every_device() -> Result {
        let options = Options::parse_from(["particles", "--particles=700", "--steps=12"]);
        for device in common::test_devices()? {
            assert_eq!(digest(&simulate(device, &options)?.0).to_string(), "355ac3ae6d7bca84");
        }
        Ok(())
    }

    #[test]
    fn the_picture_shows_the_column_on_the_left() -> Result {
        let options = Options::parse_from(["particles", "--particles=300", "--steps=1"]);
        let (grains, side) = simulate(Device::best()?, &options)?;
        let mut reader = png::Decoder::new(std::io::Cursor::new(picture::as_png(&grains, side)?)).read_info()?;
        let mut pixels = vec![0; reader.output_buffer_size().ok_or("too large")?];
        let width = reader.next_frame(&mut pixels)?.width as usize;
        let painted = pixels.chunks(3).enumerate().filter(|(_, colour)| *colour != [255; 3]);
        let rightmost = painted.map(|(pixel, _)| pixel % width).max().ok_or("it is blank")?;
        assert!((width / 4..width / 2).contains(&rightmost), "{rightmost} of {width}");
        Ok(())
    }
}

//! Heat spreading through a square plate: a recorded loop of 2D stencils, a host task, and a timeline.

mod common;

use std::f64::consts::PI;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::value_parser;
use common::{DeviceOptions, Digest, Result};
use windrow::prelude::*;
use windrow::{MultiKernel, RecordError, StageResult};

type Recorded<T> = std::result::Result<T, RecordError>;

/// Solves the heat equation on a plate whose edges are held at zero, and checks it against the exact solution.
#[derive(clap::Parser)]
struct Options {
    /// The grid has SIDE x SIDE points
    #[arg(long, default_value_t = 160, value_parser = value_parser!(u32).range(3..=32_768))]
    side: u32,
    /// How many time steps to take
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(1..))]
    steps: u32,
    /// Draw the final temperatures
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// Write the commands' times, for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
}

/// The diffusivity, in cells squared per step. Above 0.25 the scheme is unstable.
const RATE: f64 = 0.2;
/// The plate starts as a sum of sine waves: half-periods down, half-periods across, and amplitude.
const WAVES: [(f64, f64, f64); 3] = [(1.0, 1.0, 0.6), (3.0, 2.0, 0.3), (7.0, 9.0, 0.2)];

/// The temperature after some steps. Each step only scales each wave, so this is exact for the discrete scheme.
#[device]
fn exact(row: usize, column: usize, side: usize, steps: u32) -> f64 {
    let angle = PI / (side - 1) as f64;
    let mut total = 0.0;
    for wave in 0..3 {
        let (down, across, amplitude) = WAVES[wave];
        let decay = 1.0 - 2.0 * RATE * (2.0 - (down * angle).cos() - (across * angle).cos());
        let shape = (down * angle * row as f64).sin() * (across * angle * column as f64).sin();
        total += amplitude * decay.powf(steps as f64) * shape;
    }
    total
}

/// Adds one time step, which gives the sum of the squared changes.
fn step(group: &mut MultiKernel, old: &Buffer<f64, 2>, new: &Buffer<f64, 2>) -> Recorded<StageResult<f64>> {
    let [rows, columns] = old.shape();
    let (old, new) = (group.read(old), group.write(new));
    group.parallel_for(
        [1..rows - 1, 1..columns - 1],
        sum::<f64>().deterministic(),
        kernel!(|i @ [r, c], squares| {
            let around = (old[[r - 1, c]] + old[[r + 1, c]]) + (old[[r, c - 1]] + old[[r, c + 1]]);
            let change = RATE * (around - 4.0 * old[i]);
            new[i] = old[i] + change;
            squares += change * change;
        }),
    )
}

/// Steps to and fro between two plates, from the first. A replay gives the result of the last step.
fn record_steps([even, odd]: &[Buffer<f64, 2>; 2], steps: u32) -> Result<Recording<f64>> {
    let recording = Recording::new(|group| {
        let last = group.repeat(steps as usize / 2, |group| {
            step(group, even, odd)?;
            step(group, odd, even)
        })?;
        if steps.is_multiple_of(2) { Ok(last) } else { step(group, even, odd) }
    });
    Ok(recording?)
}

/// Encodes the plate as a PNG on the host: red is warm, and blue is cold.
async fn draw(queue: &Queue, plate: &Buffer<f64, 2>) -> Result<Event<Vec<u8>>> {
    let [height, width] = plate.shape();
    let event = queue.submit(async |mut h| {
        h.label("draw");
        let plate = h.read(plate);
        h.host_task(plate, move |plate| {
            let colours = plate.iter().flat_map(|t| [1.0 + t, 1.0 - t.abs(), 1.0 - t]);
            let mut image = Vec::new();
            let mut encoder = png::Encoder::new(&mut image, width as u32, height as u32);
            encoder.set_color(png::ColorType::Rgb);
            encoder.write_header()?.write_image_data(&Vec::from_iter(colours.map(|level| (255.0 * level) as u8)))?;
            Ok(image)
        })
    });
    Ok(event.await?)
}

fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result {
    std::fs::write(path, contents).map_err(|cause| format!("cannot write {}: {cause}", path.display()).into())
}

async fn simulate(device: Device, options: &Options) -> Result<Digest> {
    let side = options.side as usize;
    let steps = options.steps;
    let builder = Queue::builder(device);
    let queue = if options.timeline.is_some() { builder.timeline() } else { builder }.build()?;

    let plates = [(); 2].map(|()| Buffer::zeros([side, side]));
    let start = queue.submit(async |mut h| {
        h.label("start");
        let plate = h.write(&plates[0]);
        h.parallel_for([1..side - 1, 1..side - 1], (), kernel!(|i @ [r, c]| plate[i] = exact(r, c, side, 0)))
    });
    start.await?;
    let all_steps = record_steps(&plates, steps)?;
    let last_step = queue.submit(async |mut h| {
        h.label("steps");
        h.replay(&all_steps)
    });
    let last_step = last_step.await?;
    let plate = &plates[steps as usize % 2];

    // Both only read the plate, so the check and the drawing can run side by side.
    let worst = queue.submit(async |mut h| {
        h.label("check");
        let plate = h.read(plate);
        h.parallel_for(
            [side, side],
            max::<f64>(),
            kernel!(|i @ [r, c], worst| worst.combine((plate[i] - exact(r, c, side, steps)).abs())),
        )
    });
    let worst = worst.await?;
    if let Some(path) = &options.png {
        save(path, draw(&queue, plate).await?.await?)?;
    }
    let residual = last_step.await?.sqrt();
    let worst = worst.await?;
    if let (Some(path), Some(timeline)) = (&options.timeline, queue.timeline()) {
        save(path, timeline.to_perfetto())?;
    }

    if !(0.0..=1e-14 * f64::from(steps)).contains(&worst) {
        return Err(format!("a temperature is {worst:.1e} from the exact solution").into());
    }
    println!("residual: {residual:.6e}\nlargest error: {worst:.1e}");
    Ok(Digest::of(plate.read().await?.iter().chain([&residual]).map(|x| x.to_bits())))
}

fn main() -> ExitCode {
    common::main(|options: Options| {
        let device = options.device.open()?;
        println!("{0} x {0} points, {1} steps, on {device}", options.side, options.steps);
        println!("digest: {}", futures::executor::block_on(simulate(device, &options))?);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use futures::executor::block_on;

    use super::*;

    #[test]
    fn the_plate_has_one_digest_on_every_device() -> Result {
        let options = Options::parse_from(["heat", "--side=203", "--steps=4"]);
        for device in common::test_devices()? {
            assert_eq!(block_on(simulate(device, &options))?.to_string(), "f50f5436bf6c63eb");
        }
        Ok(())
    }

    #[test]
    fn it_writes_a_picture_and_a_timeline() -> Result {
        let file = |kind| std::env::temp_dir().join(format!("windrow-heat-{}.{kind}", std::process::id()));
        let small = Options::parse_from(["heat", "--side=3", "--steps=2"]);
        let options = Options { png: Some(file("png")), timeline: Some(file("json")), ..small };
        block_on(simulate(Device::best()?, &options))?;
        let image = std::fs::read(file("png"))?;
        let timeline = std::fs::read(file("json"))?;
        ["png", "json"].into_iter().try_for_each(|kind| std::fs::remove_file(file(kind)))?;

        let mut pixels = [0; 27];
        let mut expected = [255; 27];
        png::Decoder::new(std::io::Cursor::new(image)).read_info()?.next_frame(&mut pixels)?;
        // The one inner point starts at 0.4, and keeps a fifth of that in each step.
        expected[13..15].fill((255.0 * (1.0 - 0.4 / 25.0)) as u8);
        assert_eq!(pixels, expected);

        let timeline: serde_json::Value = serde_json::from_slice(&timeline)?;
        let events = timeline["traceEvents"].as_array().ok_or("no events")?.iter().filter(|event| event["ph"] == "X");
        let mut names = Vec::from_iter(events.filter_map(|event| event["name"].as_str()));
        names.sort_unstable();
        assert_eq!(names, ["check", "draw", "stage 0: parallel_for", "stage 1: parallel_for", "start", "steps"]);
        Ok(())
    }
}

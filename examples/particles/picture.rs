//! Draws the box, for a terminal or as a PNG.

use crate::common::Result;
use crate::simulation::Grain;

/// The pixel of a place, row-major from the top.
fn pixel_of(place: [f32; 2], side: usize, [width, height]: [usize; 2]) -> usize {
    let scaled = |coordinate: f32, pixels: usize| ((coordinate / side as f32 * pixels as f32) as usize).min(pixels - 1);
    (height - 1 - scaled(place[1], height)) * width + scaled(place[0], width)
}

/// Darker signs stand for more grains.
pub fn as_text(grains: &[Grain], side: usize) -> String {
    const SIZE: [usize; 2] = [64, 24];
    const SHADES: [char; 5] = [' ', '.', ':', 'o', '#'];
    let mut counts = [0_usize; SIZE[0] * SIZE[1]];
    for grain in grains {
        counts[pixel_of(grain.place, side, SIZE)] += 1;
    }
    let most = counts.into_iter().fold(1, usize::max);
    let shade = |count: &usize| SHADES[(count * (SHADES.len() - 1)).div_ceil(most)];
    let rows = counts.chunks(SIZE[0]).map(|row| format!("|{}|\n", String::from_iter(row.iter().map(shade))));
    String::from_iter(rows) + &format!("+{}+\n", "-".repeat(SIZE[0]))
}

/// The fastest grains are red, and those at rest blue.
pub fn as_png(grains: &[Grain], side: usize) -> Result<Vec<u8>> {
    const EDGE: usize = 800;
    let speed = |grain: &Grain| grain.velocity[0].hypot(grain.velocity[1]);
    let fastest = grains.iter().map(speed).fold(f32::MIN_POSITIVE, f32::max);
    let pixel = side as f32 / EDGE as f32;
    let reach = (0.5 / pixel) as i32;
    let square = (-reach..=reach).flat_map(|x| (-reach..=reach).map(move |y| [x, y]));
    let disc = Vec::from_iter(square.filter(|[x, y]| x * x + y * y <= reach * reach));

    let mut pixels = vec![[255; 3]; EDGE * EDGE];
    for grain in grains {
        let red = (255.0 * speed(grain) / fastest) as u8;
        for offset in &disc {
            let place = [0, 1].map(|axis| grain.place[axis] + offset[axis] as f32 * pixel);
            pixels[pixel_of(place, side, [EDGE; 2])] = [red, 60, 255 - red];
        }
    }
    let mut image = Vec::new();
    let mut encoder = png::Encoder::new(&mut image, EDGE as u32, EDGE as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels.as_flattened())?;
    Ok(image)
}

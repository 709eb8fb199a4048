//! The grains and their step. Lengths are in diameters, so a grain touches only those of the nine cells around it.

use windrow::prelude::*;
use windrow::{CommandGroup, MultiKernel, RecordError};

type Recorded<T> = Result<T, RecordError>;

const TIME_STEP: f32 = 0.02;
const STIFFNESS: f32 = 200.0;
/// How quickly a grain takes on the mean velocity of its cell.
const VISCOSITY: f32 = 4.0;
/// Gravity times the box's side. A larger box has less, so that the grains at the bottom bear the same weight.
const WEIGHT: f32 = 40.0;
/// The share of its speed that a grain keeps when it hits a wall.
const BOUNCE: f32 = 0.5;
/// How far apart the grains start. They overlap a little.
const SPACING: f32 = 0.95;

#[derive(Clone, Copy, Debug, Element)]
pub struct Grain {
    pub place: [f32; 2],
    pub velocity: [f32; 2],
}

pub struct Simulation {
    pub grains: Buffer<Grain>,
    /// The box has so many cells along each edge.
    pub side: usize,
    /// The grains of each row at the start.
    column_width: usize,
    /// The grains in the order of their cells, and the cell of each.
    sorted: Buffer<Grain>,
    cells: Buffer<u32>,
    /// By cell: its number of grains, where they start among the sorted ones, and the sum of their velocities.
    counts: Buffer<u32>,
    offsets: Buffer<u32>,
    momenta: Buffer<[f32; 2]>,
}

#[device]
fn cell_of(grain: Grain, side: usize) -> [usize; 2] {
    grain.place.map(|coordinate| (coordinate as usize).min(side - 1))
}

/// The force on a grain from another, which is none from itself.
#[device]
fn push(on: Grain, from: Grain) -> [f32; 2] {
    let apart = [on.place[0] - from.place[0], on.place[1] - from.place[1]];
    let distance = (apart[0] * apart[0] + apart[1] * apart[1]).sqrt();
    let strength = if 0.0 < distance && distance < 1.0 { STIFFNESS * (1.0 - distance) / distance } else { 0.0 };
    apart.map(|part| strength * part)
}

#[device]
fn moved(mut grain: Grain, force: [f32; 2], cell_velocity: [f32; 2], side: f32) -> Grain {
    let gravity = [0.0, -WEIGHT / side];
    for axis in 0..2 {
        let drag = VISCOSITY * (cell_velocity[axis] - grain.velocity[axis]);
        grain.velocity[axis] += TIME_STEP * (force[axis] + drag + gravity[axis]);
        let unhindered = grain.place[axis] + TIME_STEP * grain.velocity[axis];
        grain.place[axis] = unhindered.clamp(0.0, side);
        if grain.place[axis] != unhindered {
            grain.velocity[axis] *= -BOUNCE;
        }
    }
    grain
}

impl Simulation {
    pub fn new(grains: usize) -> Self {
        let column_width = (grains / 2).isqrt() + 1;
        let side = 5 * column_width / 2 + 1;
        Self {
            grains: Buffer::zeros(grains),
            side,
            column_width,
            sorted: Buffer::zeros(grains),
            cells: Buffer::zeros(grains),
            counts: Buffer::zeros(side * side),
            offsets: Buffer::zeros(side * side + 1),
            momenta: Buffer::zeros(side * side),
        }
    }

    /// Stacks the grains against the left wall, not quite evenly.
    pub fn start(&self, mut h: Handler) -> Recorded<CommandGroup> {
        let grains = h.overwrite(&self.grains);
        let width = self.column_width;
        h.parallel_for(
            grains.len(),
            (),
            kernel!(|i| {
                let mut random = Philox::new(1, i as u64);
                let place = [i % width, i / width].map(|slot| SPACING * (slot as f32 + 0.2 * random.uniform_f32()));
                grains[i] = Grain { place, velocity: [0.0; 2] };
            }),
        )
    }

    /// A replay takes one step, with no trip to the host.
    pub fn record_step(&self) -> Result<Recording, windrow::Error> {
        Recording::new(|group| {
            self.list_cells(group)?;
            self.move_grains(group)
        })
    }

    fn list_cells(&self, group: &mut MultiKernel) -> Recorded<()> {
        let side = self.side;
        let (grains, cells) = (group.read(&self.grains), group.overwrite(&self.cells));
        let histogram = sum::<u32>().into_bins(&self.counts).initialize_to_identity();
        group.parallel_for(
            grains.len(),
            histogram,
            kernel!(|i, counts| {
                let [column, row] = cell_of(grains[i], side);
                cells[i] = (row * side + column) as u32;
                counts[row * side + column] += 1;
            }),
        )?;
        group.sort_pairs((&self.cells, &self.grains), (&self.cells, &self.sorted), Direction::Ascending)?;

        let counts = group.read(&self.counts);
        let ends = sum::<u32>().inclusive_scan(&self.offsets.slice(1..)?);
        group.parallel_for(counts.len(), ends, kernel!(|cell, end| end += counts[cell]))?;

        let sorted = group.read(&self.sorted);
        let momenta =
            sum::<[f32; 2]>().deterministic().into_segments(&self.offsets, &self.momenta).initialize_to_identity();
        group.parallel_for(sorted.len(), momenta, kernel!(|i, momentum| momentum += sorted[i].velocity))?;
        Ok(())
    }

    fn move_grains(&self, group: &mut MultiKernel) -> Recorded<()> {
        let side = self.side;
        let (sorted, grains) = (group.read(&self.sorted), group.overwrite(&self.grains));
        let (counts, offsets, momenta) =
            (group.read(&self.counts), group.read(&self.offsets), group.read(&self.momenta));
        group.parallel_for(
            sorted.len(),
            (),
            kernel!(|i| {
                let own = sorted[i];
                let [column, row] = cell_of(own, side);
                let mut force = [0.0; 2];
                for near_row in row.max(1) - 1..side.min(row + 2) {
                    // The grains of neighbouring cells of one row stand together.
                    let first = offsets[near_row * side + column.max(1) - 1] as usize;
                    let end = offsets[near_row * side + side.min(column + 2)] as usize;
                    for other in first..end {
                        let [x, y] = push(own, sorted[other]);
                        force = [force[0] + x, force[1] + y];
                    }
                }
                let cell = row * side + column;
                let cell_velocity = momenta[cell].map(|part| part / counts[cell] as f32);
                grains[i] = moved(own, force, cell_velocity, side as f32);
            }),
        )?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cell_lists_find_what_trying_all_pairs_finds() -> Result<(), windrow::Error> {
        let queue = Queue::new(Device::best()?);
        let simulation = Simulation::new(400);
        let side = simulation.side;
        queue.submit_blocking(|h| simulation.start(h))?;
        let step = simulation.record_step()?;
        for _ in 0..8 {
            queue.submit_blocking(|h| h.replay(&step))?;
        }
        let mut before = simulation.grains.read().wait()?.to_vec();
        queue.submit_blocking(|h| h.replay(&step))?;
        let after = simulation.grains.read().wait()?;

        before.sort_by_key(|&grain| cell_of(grain, side).into_iter().rfold(0, |cell, index| cell * side + index));
        for (&own, found) in before.iter().zip(after.iter()) {
            let mates = Vec::from_iter(before.iter().filter(|&&other| cell_of(other, side) == cell_of(own, side)));
            let mean =
                [0, 1].map(|axis| mates.iter().map(|mate| mate.velocity[axis]).sum::<f32>() / mates.len() as f32);
            let force = [0, 1].map(|axis| before.iter().map(|&other| push(own, other)[axis]).sum());
            let expected = moved(own, force, mean, side as f32);
            let error = (found.velocity[0] - expected.velocity[0]).hypot(found.velocity[1] - expected.velocity[1]);
            assert!(error < 1e-4, "{found:?} is not {expected:?}");
        }
        Ok(())
    }
}

// docs/reductions.md, line 139
use windrow::prelude::*;
use windrow::reduction::Partial;
fn main() -> Result<(), Box<dyn std::error::Error>> {
let queue = Queue::new(Device::best()?);
let harmonic = |items: std::ops::Range<usize>| {
    let reduction = sum::<f32>().deterministic().shard(items.start);
    queue.submit_blocking(|h| h.parallel_for(items, reduction, kernel!(|i, s| s.combine(1.0 / (i + 1) as f32))))?.wait()
};
let mut merged = harmonic(0..333)?;
merged.merge(&Partial::from_bytes(&harmonic(333..1000)?.to_bytes())?)?;
assert_eq!(merged.finish()?, harmonic(0..1000)?.finish()?);
Ok(())
}

//! Generated CUDA can be read without a GPU.

mod common;

use windrow::prelude::*;

#[device]
fn damped(velocity: f32, friction: f32) -> f32 {
    velocity * (1.0 - friction)
}

#[test]
fn the_source_reads_like_the_kernel() {
    let (speeds, drag, mut sources) = (Buffer::from_vec(vec![2.0_f32, 8.0]), 0.25, Vec::new());
    common::run(&common::queue(), |mut h| {
        let speeds = h.write(&speeds);
        let kernel = kernel!(|i| {
            let slower = damped(speeds[i], drag);
            speeds[i] = slower + 0.5;
        });
        h.parallel_for(2, (), kernel).inspect(|group| sources = windrow::cuda::source(group))
    })
    .unwrap();
    let [source] = &sources[..] else { panic!("one kernel has one source") };
    for line in [
        "return velocity_ * (1.0f - friction_);",
        "f32 slower_ = damped_(speeds_own, drag_);",
        "speeds_own = slower_ + 0.5f;",
    ] {
        assert!(source.contains(line), "`{line}` is not in:\n{source}");
    }
    assert_eq!(common::contents(&speeds), [2.0, 6.5]);
}

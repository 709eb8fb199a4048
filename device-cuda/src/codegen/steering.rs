//! The source of the launches that steer a recording's graph.

use super::routine::entry_name;
use crate::plan::steering::{Closing, Current, Decision, Lap, Opening, Post, Span, SteeringCode, Verdict};
use windrow_device_gpu::codegen::struct_assertions;

pub fn source(code: SteeringCode) -> String {
    let (header, assertions) = match code {
        SteeringCode::Replay => (
            "replay.cuh",
            vec![
                struct_assertions::<Post>("Post"),
                struct_assertions::<Verdict>("Verdict"),
                struct_assertions::<Current>("Current"),
                struct_assertions::<Opening>("Opening"),
                struct_assertions::<Closing>("Closing"),
                struct_assertions::<Span>("Span"),
                struct_assertions::<Lap>("Lap"),
            ],
        ),
        SteeringCode::Loops => ("loops.cuh", vec![struct_assertions::<Decision>("Decision")]),
    };
    let mut text = format!("#include \"{header}\"\n\n{}\n", assertions.join("\n"));
    for (function, argument) in code.entries() {
        text += &format!("\nextern \"C\" __global__ void {}", entry_name(function));
        text += &format!("(const __grid_constant__ Launch launch, const __grid_constant__ {argument} args) {{\n");
        text += &format!("  if (take_turn(launch)) {function}(launch, args);\n}}\n");
    }
    text
}

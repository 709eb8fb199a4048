use serde_json::Value;
use windrow::Error;
use windrow::prelude::*;

use crate::common::{device, run};
use crate::support::{labelled, scramble};

#[test]
fn a_timeline_shows_a_replay_with_its_stages() -> Result<(), Error> {
    let queue = Queue::builder(device()).timeline().build()?;
    let (x, flag) = (Buffer::<u32>::zeros(64), Buffer::from_vec(vec![true]));
    let recording = Recording::new(|group| {
        group.fill(&x, 1)?;
        group.repeat_while(&flag, 3, |group| {
            scramble(group, &x, 100)?;
            group.sort(&x, &x, Direction::Ascending)
        })
    })?;
    run(&queue, |h| labelled(h, "solve").replay(&recording))?;
    queue.wait_blocking()?;
    let timeline = queue.timeline().unwrap();

    let trace: Value = serde_json::from_str(&timeline.to_perfetto()).unwrap();
    let slices = Vec::from_iter(trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X"));
    let names = Vec::from_iter(slices.iter().map(|slice| slice["name"].as_str().unwrap()));
    assert_eq!(names, ["solve", "stage 0: fill", "stage 1: parallel_for", "stage 2: sort"]);
    let span = |slice: &Value| [slice["ts"].as_f64().unwrap(), slice["dur"].as_f64().unwrap()];
    let [mut end, whole] = span(slices[0]);
    let limit = end + whole;
    for [start, time] in slices[1..].iter().map(|slice| span(slice)) {
        assert!((start - end).abs() < 1e-3 && time > 0.0 && start + time < limit + 1e-3, "{trace}");
        end = start + time;
    }

    let dot = timeline.to_graphviz();
    let id = &slices[0]["args"]["id"];
    for part in [
        format!("subgraph cluster_{id}"),
        format!("c{id}s2 [label=\"stage 2: sort at {}:", file!()),
        format!("c{id}s0 -> c{id}s1"),
        format!("c{id}s2 -> c{id}s1 [label=\"up to 3 rounds\""),
    ] {
        assert!(dot.contains(&part), "{part} is not in {dot}");
    }
    Ok(())
}

//! A timeline's labels, tracks and snapshots.

use serde_json::Value;
use windrow::prelude::*;
use windrow::{Error, Status};

use crate::common::{device, run};
use crate::support::{Gate, eventually};

fn graph_of(label: &str) -> Result<String, Error> {
    let queue = Queue::builder(device()).timeline().build()?;
    run(&queue, |mut h| {
        h.label(label.to_owned());
        h.empty()
    })?;
    Ok(queue.timeline().unwrap().to_graphviz())
}

#[test]
fn labels_have_graphvizs_escapes() -> Result<(), Error> {
    let cases = [
        ("a\tb", "a\tb"),
        ("a\nb\r\nc\rd", r"a\nb\nc\nd"),
        (r#""C:\Node\" \"#, r#"\"C:\\Node\\\" \\"#),
        ("&lt; &#65; R&D", "&amp;lt; &amp;#65; R&amp;D"),
        ("\0\u{8}\u{1b}\u{7f}\u{85}\u{ffff}", r"\\u{0}\\u{8}\\u{1b}\\u{7f}\\u{85}\\u{ffff}"),
        ("<é> {波|🌊} 'x'", "<é> {波|🌊} 'x'"),
    ];
    for (label, escaped) in cases {
        let dot = graph_of(label)?;
        assert!(dot.contains(&format!("[label=\"{escaped}\"];")), "{dot}");
    }
    Ok(())
}

#[test]
fn a_long_label_comes_in_pieces_that_graphviz_can_read() -> Result<(), Error> {
    let label = "🌊".repeat(5000);
    let dot = graph_of(&label)?;
    assert!(dot.split('"').all(|piece| piece.len() < 16_000));
    assert!(dot.replace("\" + \"", "").contains(&label));
    Ok(())
}

#[test]
fn a_command_takes_the_lowest_free_track() -> Result<(), Error> {
    let queue = Queue::builder(device()).timeline().build()?;
    let start = || {
        let gate = Gate::on(&queue, |_| ());
        eventually(|| gate.event.status() == Status::Running);
        gate
    };
    let end = |gate: Gate| {
        let event = gate.event.clone();
        gate.open();
        event.wait()
    };
    let [first, second, third, fourth] = [(); 4].map(|()| start());
    [third, first, fourth].into_iter().try_for_each(end)?;
    let later = [(); 4].map(|()| start());
    later.into_iter().chain([second]).try_for_each(end)?;

    let trace: Value = serde_json::from_str(&queue.timeline().unwrap().to_perfetto()).unwrap();
    let commands = &trace["traceEvents"].as_array().unwrap()[1..];
    assert_eq!(Vec::from_iter(commands.iter().map(|event| event["tid"].as_u64().unwrap())), [1, 2, 3, 4, 1, 3, 4, 5]);
    Ok(())
}

#[test]
fn a_timeline_does_not_change_once_taken() -> Result<(), Error> {
    let queue = Queue::builder(device()).timeline().build()?;
    let gate = Gate::on(&queue, |_| ());
    let earlier = queue.timeline().unwrap();
    gate.open();
    queue.wait_blocking()?;
    assert!(earlier.to_graphviz().contains("dashed"));
    assert!(!queue.timeline().unwrap().to_graphviz().contains("dashed"));
    Ok(())
}

// docs/guide.md, line 267
fn main() -> Result<(), windrow::Error> {
    use windrow::prelude::*;
    let queue = Queue::builder(Device::best()?).timeline().build()?;
    let x = Buffer::<f32>::zeros(1000);
    let event = queue.submit_blocking(|mut h| {
        h.label("ones");
        h.fill(&x, 1.0)
    })?;
    event.wait()?;

    println!("took {:?}", event.profile().expect("it has finished").duration());
    let timeline = queue.timeline().expect("the queue keeps one");
    assert!(timeline.to_perfetto().contains("ones") && timeline.to_graphviz().contains("ones"));
    Ok::<(), windrow::Error>(())
}

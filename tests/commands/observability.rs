//! Profiles, timelines and `tracing`.

use std::fmt::{Debug, Write};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::Value;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use windrow::Error;
use windrow::prelude::*;

use crate::common::{device, queue, run};
use crate::support::{Gate, add, after, bad_index, eventually, in_own_process, labelled, scramble, slow, total};

#[test]
fn a_profile_comes_with_profiling_once_the_command_has_finished() -> Result<(), Error> {
    let profiled = Queue::builder(device()).profiling().build()?;
    let x = Buffer::zeros(1);
    let gate = Gate::new();
    let start = Instant::now();
    let held = profiled.submit_blocking(|h| add(after(h, &gate.event), &x, 1))?;
    let submitted = Instant::now();
    assert_eq!(held.profile(), None);
    std::thread::sleep(Duration::from_millis(20));
    gate.open();
    held.wait()?;
    let profile = held.profile().unwrap();
    assert!((start..=submitted).contains(&profile.submitted()));
    // A GPU's clock is matched to the host's only roughly.
    assert!(profile.started() > submitted + Duration::from_millis(10));
    assert_eq!(profile.started() + profile.duration(), profile.ended());

    let plain = queue().submit_blocking(|h| add(h, &x, 1))?;
    plain.wait()?;
    assert!(plain.profile().is_none() && profiled.timeline().is_none());
    Ok(())
}

#[test]
fn a_groups_profile_spans_all_its_stages() -> Result<(), Error> {
    let queue = Queue::builder(device()).profiling().build()?;
    let x = Buffer::from_vec(vec![1]);
    run(&queue, |h| slow(h, &x, 1))?;
    // If only the last stage were timed, no number of rounds would do.
    let reaches_50_ms = |rounds: u32| {
        let start = Instant::now();
        let event = queue.submit_blocking(|h| {
            let mut group = h.multi_kernel();
            scramble(&mut group, &x, rounds)?;
            scramble(&mut group, &x, 1)?;
            group.finish(())
        });
        let duration = event.and_then(|event| event.wait().map(|()| event.profile())).unwrap().unwrap().duration();
        assert!(duration <= start.elapsed() + Duration::from_millis(1));
        duration >= Duration::from_millis(50)
    };
    assert!((16..30).any(|power| reaches_50_ms(1 << power)));
    Ok(())
}

#[test]
fn a_timeline_has_the_commands_their_times_and_their_edges() -> Result<(), Error> {
    let queue = Queue::builder(device()).timeline().build()?;
    let x = Buffer::zeros(4);
    let gate = Gate::new();
    let names = ["a \"quoted\" \\ name", "left", "right", "broken"];
    queue.submit_blocking(|h| add(after(labelled(h, names[0]), &gate.event), &x, 1))?;
    queue.submit_blocking(|h| total(labelled(h, names[1]), &x))?;
    queue.submit_blocking(|h| total(labelled(h, names[2]), &x))?;
    queue.submit_blocking(|h| bad_index(labelled(h, names[3]), &x))?;
    assert_eq!(queue.timeline().unwrap().to_graphviz().matches("style=dashed").count(), 4);
    gate.open();
    queue.wait_blocking().unwrap_err();

    let timeline = queue.timeline().unwrap();
    let trace: Value = serde_json::from_str(&timeline.to_perfetto()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert_eq!((events.len(), &events[0]["args"]["name"]), (5, &device().name().into()));
    let [first, left, right, broken] = names.map(|name| events.iter().find(|event| event["name"] == name).unwrap());
    let id = |event: &Value| event["args"]["id"].clone();
    let times = |event: &Value| ["ts", "dur"].map(|field| event[field].as_f64().unwrap());
    assert_eq!(broken["args"]["after"], Value::from_iter([first, left, right].map(id)));
    assert_eq!([first, broken].map(|event| event["args"]["failed"].as_bool()), [Some(false), Some(true)]);
    assert!(events[1..].iter().all(|event| event["ph"] == "X" && times(event).iter().all(|time| *time >= 0.0)));

    let dot = timeline.to_graphviz();
    assert!(dot.starts_with("digraph windrow {") && dot.ends_with("}\n") && !dot.contains("dashed"), "{dot}");
    assert!(dot.contains(r#"[label="a \"quoted\" \\ name"];"#) && dot.contains(r#"[label="broken", color=red];"#));
    let edges = [(first, left), (first, right), (first, broken), (left, broken), (right, broken)];
    assert!(edges.iter().all(|(from, to)| dot.contains(&format!("c{} -> c{};", id(from), id(to)))), "{dot}");
    assert_eq!(dot.matches("->").count(), edges.len());
    Ok(())
}

#[test]
fn overlapping_commands_get_a_track_each() -> Result<(), Error> {
    let queue = Queue::builder(device()).timeline().build()?;
    let gate = Gate::on(&queue, |_| ());
    eventually(|| gate.event.status() == windrow::Status::Running);
    for _ in 0..2 {
        run(&queue, |h| h.host_task((), |()| Ok(())))?;
    }
    gate.open();
    queue.wait_blocking()?;
    let trace: Value = serde_json::from_str(&queue.timeline().unwrap().to_perfetto()).unwrap();
    assert_eq!([1, 2, 3].map(|k| trace["traceEvents"][k]["tid"].as_u64().unwrap()), [1, 2, 2]);
    Ok(())
}

struct SpanRecord {
    text: String,
    handles: usize,
    depth: usize,
}

static SPANS: Mutex<Vec<SpanRecord>> = Mutex::new(Vec::new());
static LOG: Mutex<String> = Mutex::new(String::new());

fn spans() -> MutexGuard<'static, Vec<SpanRecord>> {
    SPANS.lock().unwrap()
}

fn with_span<T>(id: &Id, change: impl FnOnce(&mut SpanRecord) -> T) -> T {
    change(&mut spans()[id.into_u64() as usize - 1])
}

struct Recorder;

impl tracing::Subscriber for Recorder {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        metadata.target().starts_with("windrow")
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let mut text = attributes.metadata().name().to_owned();
        attributes.record(&mut |field: &Field, value: &dyn Debug| write!(text, " {field}={value:?}").unwrap());
        let mut spans = spans();
        spans.push(SpanRecord { text, handles: 1, depth: 0 });
        Id::from_u64(spans.len() as u64)
    }

    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |_: &Field, value: &dyn Debug| writeln!(LOG.lock().unwrap(), "{value:?}").unwrap());
    }

    fn enter(&self, id: &Id) {
        with_span(id, |span| span.depth += 1);
    }

    fn exit(&self, id: &Id) {
        with_span(id, |span| span.depth -= 1);
    }

    fn clone_span(&self, id: &Id) -> Id {
        with_span(id, |span| span.handles += 1);
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        with_span(&id, |span| {
            span.handles -= 1;
            span.handles == 0
        })
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}

#[test]
fn a_command_runs_in_a_span_and_a_lost_failure_is_logged() {
    in_own_process("observability::a_command_runs_in_a_span_and_a_lost_failure_is_logged", &[], || {
        tracing::subscriber::set_global_default(Recorder).unwrap();
        let queue = queue();
        let x = Buffer::zeros(4);
        let state = |label: &str| {
            let spans = spans();
            let field = format!("label={label:?} location=tests");
            let span = spans.iter().find(|span| span.text.starts_with("command id=") && span.text.contains(&field));
            span.map(|span| (span.handles > 0, span.depth > 0))
        };
        let inside = run(&queue, |h| labelled(h, "task").host_task((), move |()| Ok(state("task"))));
        assert_eq!((inside.unwrap(), state("task")), (Some((true, true)), Some((false, false))));

        // The buffer remembers its writer, which must keep neither the span open nor the queue alive.
        queue.submit_blocking(|h| bad_index(labelled(h, "lost"), &x)).unwrap();
        drop(queue);
        eventually(|| LOG.lock().unwrap().contains("`lost`"));
        eventually(|| state("lost") == Some((false, false)));
        assert_eq!(LOG.lock().unwrap().matches("nobody has awaited").count(), 1);
    });
}

#[test]
fn a_users_span_closes_under_a_scoped_subscriber() {
    use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
    use tracing_subscriber::registry::{LookupSpan, Registry};

    struct Closings(std::sync::mpsc::Sender<&'static str>);

    impl<S: tracing::Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Closings {
        fn on_close(&self, id: tracing::Id, context: Context<'_, S>) {
            let _ = self.0.send(context.span(&id).unwrap().name());
        }
    }

    // Which spans are enabled is cached for the whole process.
    crate::support::in_own_process("observability::a_users_span_closes_under_a_scoped_subscriber", &[], || {
        let (closed, closings) = std::sync::mpsc::channel();
        tracing::subscriber::with_default(Registry::default().with(Closings(closed)), || {
            let _request = tracing::info_span!("request").entered();
            let (queue, x) = (crate::common::queue(), Buffer::from_vec(vec![1; 1 << 20]));
            let gate = crate::support::Gate::writing(&x);
            queue.submit_blocking(|h| crate::support::add(h, &x, 1)).unwrap();
            let future = Event::from_future(x.read());
            gate.open();
            futures::executor::block_on(future.completion()).unwrap();
        });
        let mut names = std::iter::from_fn(|| closings.recv_timeout(std::time::Duration::from_secs(60)).ok());
        assert!(names.any(|name| name == "request"));
    });
}

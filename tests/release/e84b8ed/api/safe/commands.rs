//! Devices, queues, events, stages and host tasks.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use windrow::prelude::*;
use windrow::{Error, Kernel, KernelBody, MultiKernel, Profile, QueueBuilder, Status, Timeline, Write};

use crate::{Outcome, contents, show};

pub fn run(queue: &Queue) -> Outcome {
    devices(queue)?;
    events(queue)?;
    stages(queue)?;
    profiles(queue)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
    runtime.block_on(runtime.spawn(in_a_task(queue.clone())))??;
    Ok(())
}

fn devices(queue: &Queue) -> Outcome {
    let host = Device::host()?;
    let pool = Device::host_with_threads(3)?;
    show!("names", (pool.name(), pool.to_string(), &pool, Queue::new(&pool).device_name()));
    show!("ordinal", host.cuda_ordinal());
    show!("equal", (host == "host".parse()?, host == Device::all()?[0], host == pool, pool == pool.clone()));
    show!("best", queue.device_name() == Device::best()?.name());
    show!("no such GPU", Device::cuda(999).is_err());
    Ok(())
}

fn events(queue: &Queue) -> Outcome {
    let (open, opened) = oneshot::channel::<u8>();
    let gate = Event::from_future(opened);
    let behind = |value: u8| {
        queue.submit_blocking(|mut h| {
            h.depends_on(&gate);
            h.host_task((), move |()| Ok(value))
        })
    };
    let kept = behind(1)?;
    let withdrawn = behind(2)?;
    let both = Event::join([kept.clone(), behind(3)?]);
    show!("before", (kept.status(), withdrawn.cancel()));
    open.send(7).map_err(|_| "the gate is gone")?;
    show!("results", (gate.wait()?, both.wait()?, kept.completion().wait()?));
    show!("withdrawn", withdrawn.wait().map_err(|error| error.kind()));
    show!("after", (kept.status(), withdrawn.status(), kept.cancel(), kept.profile()));
    show!("statuses", [Status::Submitted, Status::Running, Status::Complete, Status::Failed]);
    show!("queue", queue.wait_blocking().is_ok());
    Ok(())
}

fn scaled<T: Number>(x: Write<T>, factor: T) -> Kernel<usize, (), impl KernelBody<usize, ()>> {
    kernel!(|i| x[i] *= factor)
}

fn stages(queue: &Queue) -> Outcome {
    let x = Buffer::<u32>::zeros(4);
    let y = Buffer::<u32>::zeros(2);
    // The closure that records need not be `Send`.
    let start = Rc::new(3);
    let filled = queue.submit_blocking(|h| h.fill(&x, *start))?;
    let event = queue.submit_blocking(|h| {
        let mut group: MultiKernel = h.multi_kernel();
        group.label(String::from("stages"));
        group.depends_on(&filled);
        let spare: Buffer<u32, 2> = group.scratch([2, 2]);
        group.fill(&spare, 1)?;
        let elements = group.write(&x);
        group.parallel_for(4, (), scaled(elements, 5))?;
        group.copy(&x.slice(..2)?, &spare.slice(1..)?)?;
        let (cells, out) = (group.read(&spare), group.overwrite(&y));
        group.single_task(kernel!(|| out[1] = cells[[0, 0]] + cells[[1, 1]]))?;
        let counter = group.atomic(&y);
        let total = group.parallel_for([2, 2], sum::<u32>(), kernel!(|i, total| {
            counter[0].fetch_add(1);
            total.combine(cells[i]);
        }))?;
        let rows = group.parallel_for(7, (count(),), kernel!(|i, odd| odd.combine(i % 2 == 1)))?;
        let recorded = group.finish((total, rows))?;
        show!("sources", windrow::cuda::source(&recorded).iter().any(|text| text.contains("counter_")));
        Ok(recorded)
    })?;
    show!("stages", (event.wait()?, contents(&x), contents(&y)));

    let record = |mut h: Handler| {
        let x = h.write(&x);
        h.single_task(kernel!(|| x[3] = x[0] + 1))
    };
    queue.precompile(record)?.wait()?;
    show!("precompiled", contents(&x));
    queue.submit_blocking(record)?;
    show!("single task", contents(&x));
    Ok(())
}

fn profiles(queue: &Queue) -> Outcome {
    let builder: QueueBuilder = Queue::builder(queue).in_order().profiling().timeline().in_flight_limit(2);
    let timed = builder.build()?;
    let x = Buffer::<u8>::zeros(8);
    let event = timed.submit_blocking(|mut h| {
        h.label(Cow::Borrowed("timed fill"));
        h.fill(&x, 1)
    })?;
    event.wait()?;
    let profile: Profile = event.profile().ok_or("no profile")?;
    let times: [Instant; 3] = [profile.submitted(), profile.started(), profile.ended()];
    let duration: Duration = profile.duration();
    show!("profile", (times[1] <= times[2], duration == times[2] - times[1]));
    let timeline: Timeline = timed.timeline().ok_or("no timeline")?;
    let trace: serde_json::Value = serde_json::from_str(&timeline.to_perfetto())?;
    let spans = trace["traceEvents"].as_array().ok_or("no events")?.iter().filter(|event| event["ph"] == "X");
    show!("perfetto", Vec::from_iter(spans.map(|span| span["name"].as_str())));
    show!("graphviz", timeline.to_graphviz().contains("timed fill"));
    show!("no timeline", queue.timeline().is_none());
    Ok(())
}

/// Spawning it needs every future here to be `Send`.
async fn in_a_task(queue: Queue) -> Result<(), Error> {
    let x = Buffer::<u32>::zeros(3);
    let y = Buffer::<u32>::zeros(3);
    queue.fill(&x, 2).await?;
    queue.copy(&x, &y).await?.await?;
    let total = queue.parallel_for(5, sum::<usize>(), kernel!(|i, total| total.combine(i))).await?;
    show!("shortcuts", (total.await?, y.read().await?));

    let blocking = queue.submit(async |mut h| {
        let amount = y.read().await?[0];
        let accessors = (h.read(&x), h.write(&y));
        h.host_task(accessors, move |(x, y)| {
            y[1] += x[1] * amount;
            Ok(format!("{y:?}"))
        })
    });
    show!("host task", blocking.await?.await?);

    let waiting = queue.try_submit(async |mut h| {
        let accessors = (h.read(&y), h.overwrite(&x));
        h.async_host_task(accessors, |lent| {
            Box::pin(async move {
                let (y, x) = lent.slices();
                tokio::time::sleep(Duration::from_millis(1)).await;
                x[2] = y.iter().sum();
                Ok(x.len())
            })
        })
    });
    show!("async host task", (waiting.await?.await?, x.into_vec().await?));

    queue.submit(|h| async move { h.empty() }).await?;
    queue.wait().await
}

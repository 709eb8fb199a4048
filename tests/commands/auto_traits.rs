//! The public types can cross threads, and their futures can be spawned.

use windrow::prelude::*;
use windrow::{
    Atomic, Chunks, CommandGroup, Error, ErrorKind, Fault, Handler, MultiKernel, Profile, QueueBuilder, Read, Readback,
    RecordError, Scatter, Snapshot, StageResult, Status, Timeline, Write,
};

use crate::common::queue;

const fn is_shared<T: Send + Sync + Unpin + std::fmt::Debug + 'static>() {}
const fn is_sent<T: Send + std::fmt::Debug + 'static>() {}
const fn is_error<T: std::error::Error + Clone>() {}

const _: () = {
    is_shared::<(Device, Queue, QueueBuilder, Timeline, Handler, MultiKernel, StageResult<f32>)>();
    is_shared::<(Buffer<f32, 3>, Snapshot<f32>, Readback<Snapshot<f32>>, Readback<Vec<f32>>)>();
    is_shared::<(Event<f32>, Status, Profile, Error, ErrorKind, RecordError, Fault)>();
    is_shared::<(Read<f32>, Write<f32, 2>, Atomic<u32>, Scatter<f32>, Chunks<f32>)>();
    is_sent::<CommandGroup<f32>>();
    is_error::<Error>();
};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_future_can_be_held_in_a_spawned_task() {
    let queue = queue();
    let task = tokio::spawn(async move {
        let x = Buffer::<u32>::zeros(3);
        let y = Buffer::<u32>::zeros(3);
        queue.fill(&x, 2).await?;
        queue.copy(&x, &y).await?;
        let recorded = queue.submit(async |mut h| {
            let x = h.write(&x);
            let amount = y.read().await?[0];
            h.parallel_for(3, (), kernel!(|i| x[i] += amount))
        });
        recorded.await?.await?;
        queue.try_submit(async |h| h.empty()).await?;
        let count = queue.parallel_for(4, sum::<usize>(), kernel!(|i, total| total.combine(i))).await?.await?;
        queue.wait().await?;
        Ok::<_, Error>((x.into_vec().await?, count))
    });
    assert_eq!(task.await.unwrap().unwrap(), (vec![4; 3], 6));
}

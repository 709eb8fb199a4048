//! The pool for blocking work. Every timeout has run out, so workers leave as early as they ever could.

use std::sync::Arc;
use std::time::Duration;

use loom::sync::mpsc;
use windrow_dag::device::QueueId;
use windrow_dag::threads::{Growth, Threads};

use super::rig::model;

fn pool(most: usize) -> Arc<Threads> {
    Threads::new("model", Growth { eager: most, most, patience: Duration::ZERO })
}

#[test]
fn a_job_against_a_worker_and_a_foreman_that_leave() {
    model(2, || {
        let pool = pool(1);
        let (ran, has_run) = mpsc::channel();
        let again = (pool.clone(), ran.clone());
        // A loom model has only so many threads, so the second job comes while the first worker is still there.
        let first = move |_| again.0.spawn(QueueId(2), Box::new(move |_| again.1.send("second").unwrap()));
        pool.spawn(QueueId(1), Box::new(first));
        assert_eq!(has_run.recv(), Ok("second"));
    });
}

#[test]
fn a_job_that_waits_for_a_later_one_gets_it_run_or_refused() {
    for most in [|| wait_for_later(1), || wait_for_later(2)] {
        model(2, most);
    }
}

fn wait_for_later(most: usize) {
    let pool = pool(most);
    let (release, released) = mpsc::channel();
    let (ended, has_ended) = mpsc::channel();
    let (started, has_started) = mpsc::channel();
    let first = move |_| {
        started.send(()).unwrap();
        ended.send(released.recv().unwrap()).unwrap();
    };
    pool.spawn(QueueId(1), Box::new(first));
    has_started.recv().unwrap();
    pool.spawn(QueueId(1), Box::new(move |thread| release.send(thread.is_ok()).unwrap()));
    assert_eq!(has_ended.recv(), Ok(most == 2));
}

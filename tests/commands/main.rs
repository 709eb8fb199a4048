//! The command model: actions, edges, events, host tasks, failure, limits and data movement.

#[path = "../common/mod.rs"]
mod common;

mod actions;
mod auto_traits;
mod devices;
mod executors;
mod failure;
mod fake_accelerator;
mod floods;
mod histories;
mod host_tasks;
mod lifetimes;
mod multi_kernel;
mod observability;
mod ordering;
mod random_dag;
mod services;
mod support;
mod threads;
mod timeline;
mod transfers;
mod unobserved;

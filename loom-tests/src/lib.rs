//! Loom models of the real scheduler, event, queue, pool, snapshot and GPU stream code. Run them with `cargo loom`.

// `RUSTFLAGS` replaces the alias's flags, and no models would look like success.
const _: () = assert!(
    cfg!(windrow_loom) || option_env!("WINDROW_EXPECTS_LOOM").is_none(),
    "unset RUSTFLAGS, or add `--cfg windrow_loom` to it"
);

#[cfg(all(test, windrow_loom))]
mod models {
    mod admission;
    mod deck;
    mod edges;
    mod events;
    mod launch_ahead;
    mod limit;
    mod pool;
    mod rig;
    mod snapshots;
    mod stopping;
    mod streams;
    mod threads;
}

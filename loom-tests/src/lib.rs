//! Loom models of the real scheduler, event, queue and pool code. Run them with `cargo loom`.

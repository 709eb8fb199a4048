//! A command's `tracing` span.

use tracing::{Span, dispatcher};

use crate::error::Origin;

/// A span that is entered and closed under its own subscriber, on whatever thread.
///
/// `tracing-subscriber` lets go of a span's parent through the thread's default subscriber. Under a scoped one, that is
/// not the span's own on our threads, and the parent would stay open for ever.
#[derive(Clone, Default)]
pub struct CommandSpan(Option<Box<Span>>);

impl CommandSpan {
    pub(crate) fn new(id: u64, origin: &Origin) -> Self {
        let span = tracing::debug_span!("command", id, label = origin.label.as_deref(), location = %origin.location);
        Self((!span.is_none()).then(|| Box::new(span)))
    }

    /// Runs a closure inside the span.
    #[inline]
    pub fn in_scope<T>(&self, run: impl FnOnce() -> T) -> T {
        let Some(span) = &self.0 else { return run() };
        let _subscriber = use_subscriber_of(span);
        span.in_scope(run)
    }
}

fn use_subscriber_of(span: &Span) -> Option<dispatcher::DefaultGuard> {
    span.with_subscriber(|(_, subscriber)| dispatcher::set_default(subscriber))
}

impl Drop for CommandSpan {
    #[inline]
    fn drop(&mut self) {
        if let Some(span) = self.0.take() {
            let _subscriber = use_subscriber_of(&span);
            drop(span);
        }
    }
}

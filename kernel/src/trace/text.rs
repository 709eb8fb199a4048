//! The twins of failing with a message, and of printing.

use super::handle::Val;
use super::tracer::{Tracer, with};
use crate::ir::{Check, Expr, Format, MAX_SHOWN_BYTES, Origin, Refusal, Statement, Stream};
use crate::lang::element::Element;

/// Records an assertion that has failed.
pub fn fail(message: &'static str, origin: &Origin) {
    with(|tracer| {
        tracer.locate(origin);
        let failure = tracer.failure(Check::Assertion(message), None);
        tracer.push(failure);
    });
}

/// The same for one whose message shows values.
pub fn fail_showing<T: Element>(values: Val<T>, format: fn(T) -> String, message: &'static str, origin: &Origin) {
    with(|tracer| {
        let shown = Some(tracer.shown(values));
        tracer.locate(origin);
        tracer.program.formats.push(Format::new(format));
        let check = tracer.add_check(Check::Assertion(message), Some(tracer.program.formats.len() - 1));
        tracer.push(Statement::Fail { check, values: None, shown });
    });
}

/// Records `print!` or one of its kin.
pub fn print<T: Element>(values: Val<T>, format: fn(T) -> String, stream: Stream) -> Val<()> {
    with(|tracer| {
        let shown = tracer.shown(values);
        // That keeps each call of this function in its place, and gives it the running item.
        tracer.frame.function.fallible = true;
        tracer.program.prints.push((stream, Format::new(format)));
        tracer.push(Statement::Print(tracer.program.prints.len() - 1, shown));
        tracer.unit().typed()
    })
}

impl Tracer {
    fn shown<T>(&mut self, values: Val<T>) -> Expr {
        if size_of::<T>() > MAX_SHOWN_BYTES {
            self.program.refusal.get_or_insert(Refusal::TooMuchShown(size_of::<T>()));
        }
        self.take(values.erase()).expr
    }
}

//! The twins of captures: each becomes a parameter of the program.

use std::sync::Arc;

use super::handle::Val;
use super::tracer::{self, parameter};
use crate::host::argument::{Anywhere, Argument, Shared, Value};
use crate::host::view::{AnywhereView, ChunkView, OwnedView, View};
use crate::ir::{ParameterKind, Type};
use crate::lang::accessor::{Chunks, Write};
use crate::lang::element::{Element, layout_of};
use crate::lang::parameter::Parameter;

pub trait TracedArgument: Argument {
    type Twin;

    /// Adds the parameters, in the order in which `describe` visits them.
    fn twin() -> Self::Twin;
}

impl TracedArgument for () {
    type Twin = ();

    fn twin() {}
}

impl<A: TracedArgument, B: TracedArgument> TracedArgument for (A, B) {
    type Twin = (A::Twin, B::Twin);

    fn twin() -> Self::Twin {
        (A::twin(), B::twin())
    }
}

impl<T: Element> TracedArgument for Value<T> {
    type Twin = Val<T>;

    fn twin() -> Val<T> {
        parameter(ParameterKind::Value, layout_of::<T>())
    }
}

impl<T: Element> TracedArgument for Parameter<T> {
    type Twin = Val<T>;

    fn twin() -> Val<T> {
        let value = Value::<T>::twin();
        tracer::with(|tracer| tracer.program.parameters.last_mut().expect("it was just added").is_late = true);
        value
    }
}

macro_rules! views {
    ($([$($generics:tt)*] $argument:ty => $view:ty, $kind:ident, $rank:expr;)*) => {$(
        impl<T: Element, $($generics)*> TracedArgument for $argument {
            type Twin = Val<$view>;

            fn twin() -> Self::Twin {
                parameter(ParameterKind::$kind, Type::View(Arc::new(layout_of::<T>()), $rank))
            }
        }
    )*};
}

views! {
    [const D: usize, const HOISTED: bool] Shared<T, D, HOISTED> => View<'static, T, D>, Read, D;
    [const D: usize] Write<T, D> => OwnedView<T, D>, Owned, D;
    [] Chunks<T> => ChunkView<T>, Chunks, 1;
    [Cell: 'static, const D: usize] Anywhere<T, Cell, D> => AnywhereView<Cell, D>, Anywhere, D;
}

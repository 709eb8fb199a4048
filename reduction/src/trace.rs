//! What a kernel's twin holds of a reduction.

use windrow::host::position::Position;
use windrow::ir::{self, Spread, Strategy, Upkeep};
use windrow::lang::element::layout_of;
use windrow::lang::layout::Samples;
use windrow::trace::calls::{outline, placeholder};
use windrow::trace::constant_expr;
use windrow::trace::handle::{Erased, Handle, HasMethods, StandIn, Val};
use windrow::trace::indexing::{Indexable, IndexableMut};
use windrow::trace::reducers::{beside_kernel, contribute, reducer, select_bin};

use crate::host::reducer::{Bins, Reducer};
use crate::kind::{Input, Kind};
use crate::operators::algebra::{Inside, Rules};
use crate::order::exact;

#[allow(missing_debug_implementations, reason = "only twins hold one")]
pub struct ReducerTwin<K>(Handle<K>);

impl<K> Clone for ReducerTwin<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for ReducerTwin<K> {}

impl<K> StandIn for ReducerTwin<K> {}

impl<K: Kind> ReducerTwin<K> {
    pub fn __windrow_method_combine(self, this: Val<Reducer<K>>, (input,): (Val<Input<K>>,)) -> Val<()> {
        contribute(this.erase(), input.erase())
    }

    pub fn __windrow_method_combine_as<const SYMBOL: char>(
        self,
        this: Val<Reducer<K>>,
        input: (Val<Input<K>>,),
    ) -> Val<()> {
        self.__windrow_method_combine(this, input)
    }
}

windrow::direct_operands! {
    [K: Kind] Reducer<K>;
    [K: Kind] Bins<K>;
}

impl<K: Kind> HasMethods for Reducer<K> {
    type StandIn = ReducerTwin<K>;

    fn stand_in(_: &mut Samples) -> *mut ReducerTwin<K> {
        std::ptr::dangling_mut()
    }
}

impl<K: Kind> HasMethods for Bins<K> {
    type StandIn = Handle<Self>;

    fn stand_in(_: &mut Samples) -> *mut Handle<Self> {
        std::ptr::dangling_mut()
    }
}

impl<K: Kind, I: Position<1>> IndexableMut<I> for Bins<K> {}

impl<K: Kind, I: Position<1>> Indexable<I> for Bins<K> {
    type Output = Reducer<K>;

    fn index(bins: Erased, bin: Erased) -> Erased {
        select_bin(bins, bin)
    }
}

/// Adds the reduction to the program being traced.
pub fn trace<K: Kind, R>() -> Val<R> {
    fn of_algebra<A: Rules>(strategy: Strategy, spread: Spread, upkeep: Upkeep, deterministic: bool) -> ir::Reduction {
        ir::Reduction {
            strategy,
            spread,
            upkeep,
            deterministic,
            accumulator: layout_of::<A::Accumulator>(),
            value: layout_of::<A::Value>(),
            neutral: constant_expr(&A::NEUTRAL),
            lift: outline(|| A::__windrow_fn_lift::<Inside>((placeholder(),))),
            combine: outline(|| A::__windrow_fn_join::<Inside>((placeholder(), placeholder()))),
            from_value: outline(|| A::__windrow_fn_from_value::<Inside>((placeholder(),))),
            to_value: outline(|| A::__windrow_fn_to_value::<Inside>((placeholder(),))),
            exact: (strategy == Strategy::Exact).then(|| beside_kernel(|| exact::trace(size_of::<A::Accumulator>()))),
            atomic: A::ATOMIC,
        }
    }
    reducer(of_algebra::<K::Algebra>(K::STRATEGY, K::SPREAD, K::UPKEEP, K::DETERMINISTIC))
}

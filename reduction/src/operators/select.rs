//! The operator of a selection, which only ever joins the contributions of one item.

use std::marker::PhantomData;

use windrow::lang::element::zeroed;
use windrow::{Element, device};

use super::algebra::{Key, Rules, Sensitivity};

/// The operator of [`select`](crate::select).
#[derive(Debug)]
pub struct Select<T>(PhantomData<T>);

// The flag says whether the item keeps a value.
#[device]
impl<T: Element> Rules for Select<T> {
    type Input = T;
    type Accumulator = (T, bool);
    type Value = T;

    const NAME: &'static str = "select";
    const NEUTRAL: (T, bool) = (zeroed(), false);
    const SENSITIVITY: Sensitivity = Sensitivity::Order;
    const IS_EMPTY: fn(&(T, bool)) -> bool = |(_, is_kept)| !is_kept;

    fn lift<K: Key>(input: T) -> (T, bool) {
        (input, true)
    }

    fn join<K: Key>(left: (T, bool), right: (T, bool)) -> (T, bool) {
        if right.1 { right } else { left }
    }

    fn from_value<K: Key>(value: T) -> (T, bool) {
        (value, true)
    }

    fn to_value<K: Key>(accumulator: (T, bool)) -> T {
        accumulator.0
    }
}

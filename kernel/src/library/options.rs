//! The methods of `Option` and `Result`, and what `?` does.

use windrow_macros::device;

use super::extension::extension;
use crate::lang::layout::{Layout, Object};

extension! {
    /// The methods of `Option`.
    trait OptionMethods[T] for [T] Option<T> {
        fn is_some(&self) -> bool { matches!(self, Some(_)) }
        fn is_none(&self) -> bool { matches!(self, None) }
        fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(false, test) }
        fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(true, test) }
        fn as_ref(&self) -> Option<&T> { if let Some(value) = self { Some(value) } else { None } }
        fn as_mut(&mut self) -> Option<&mut T> { if let Some(value) = self { Some(value) } else { None } }
        fn unwrap(self) -> T { self.expect("called `Option::unwrap()` on a `None` value") }
        fn unwrap_or(self, default: T) -> T { if let Some(value) = self { value } else { default } }
        fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
            if let Some(value) = self { value } else { default() }
        }
        fn unwrap_or_default(self) -> T where [T: Default] { self.unwrap_or_else(|| T::default()) }
        fn map[U](self, change: impl FnOnce(T) -> U) -> Option<U> { self.and_then(|value| Some(change(value))) }
        fn map_or[U](self, default: U, change: impl FnOnce(T) -> U) -> U {
            if let Some(value) = self { change(value) } else { default }
        }
        fn map_or_else[U](self, default: impl FnOnce() -> U, change: impl FnOnce(T) -> U) -> U {
            if let Some(value) = self { change(value) } else { default() }
        }
        fn and[U](self, other: Option<U>) -> Option<U> { if self.is_some() { other } else { None } }
        fn and_then[U](self, next: impl FnOnce(T) -> Option<U>) -> Option<U> { self.map_or(None, next) }
        fn filter(self, test: impl FnOnce(&T) -> bool) -> Option<T> {
            self.and_then(|value| if test(&value) { Some(value) } else { None })
        }
        fn or(self, other: Option<T>) -> Option<T> { if self.is_some() { self } else { other } }
        fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> { if self.is_some() { self } else { other() } }
        fn xor(self, other: Option<T>) -> Option<T> {
            if self.is_none() { other } else if other.is_none() { self } else { None }
        }
        fn zip[U](self, other: Option<U>) -> Option<(T, U)> { Some((self?, other?)) }
        fn ok_or[E](self, error: E) -> Result<T, E> { if let Some(value) = self { Ok(value) } else { Err(error) } }
        fn take(&mut self) -> Option<T> where [T: Copy] { std::mem::replace(self, None) }
        fn replace(&mut self, value: T) -> Option<T> where [T: Copy] { std::mem::replace(self, Some(value)) }
    }
}

extension! {
    /// The methods of an `Option` of a reference.
    trait ReferenceOptionMethods[T] for ['a, T: Object + Copy] Option<&'a T> {
        fn copied(self) -> Option<T> { Some(*self?) }
        fn cloned(self) -> Option<T> { self.copied() }
    }
}

extension! {
    /// The methods of an `Option` of an `Option`.
    trait NestedOptionMethods[T] for [T] Option<Option<T>> {
        fn flatten(self) -> Option<T> { self? }
    }
}

extension! {
    /// The methods of `Result`.
    trait ResultMethods[T, E] for [T, E] Result<T, E> {
        fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
        fn is_err(&self) -> bool { matches!(self, Err(_)) }
        fn unwrap(self) -> T { self.expect("called `Result::unwrap()` on an `Err` value") }
        fn ok(self) -> Option<T> { if let Ok(value) = self { Some(value) } else { None } }
        fn err(self) -> Option<E> { if let Err(error) = self { Some(error) } else { None } }
        fn unwrap_or(self, default: T) -> T { self.ok().unwrap_or(default) }
        fn map[U](self, change: impl FnOnce(T) -> U) -> Result<U, E> { Ok(change(self?)) }
        fn and_then[U](self, next: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> { next(self?) }
    }
}

extension! {
    /// The methods of `bool`.
    trait BoolMethods[] for [] bool {
        fn then[T](self, value: impl FnOnce() -> T) -> Option<T> { if self { Some(value()) } else { None } }
        fn then_some[T](self, value: T) -> Option<T> { if self { Some(value) } else { None } }
    }
}

/// What `?`, `unwrap` and `expect` take apart.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an `Option` nor a `Result`")]
#[device]
pub trait Outcome: Layout {
    /// What it holds if all went well.
    type Value: Layout;
    /// What `?` returns otherwise.
    type Failure: Layout;

    /// Tells the two apart.
    fn split(outcome: Self) -> Result<Self::Value, Self::Failure>;
}

/// What a function with `?` returns.
#[diagnostic::on_unimplemented(
    message = "`?` cannot return this failure from something that gives `{Self}`",
    note = "it needs an `Option` after an `Option`, and the same error after a `Result`; in a kernel's own body, write `let Some(x) = .. else {{ return }};`"
)]
#[device]
pub trait FromFailure<F: Layout>: Layout {
    /// Wraps the failure.
    fn from_failure(failure: F) -> Self;
}

/// The failure of an `Option`.
#[derive(Clone, Copy, Debug, windrow_macros::Element)]
pub struct Missing(());

#[device]
impl<T> Outcome for Option<T> {
    type Value = T;
    type Failure = Missing;

    fn split(outcome: Self) -> Result<T, Missing> {
        if let Some(value) = outcome { Ok(value) } else { Err(Missing(())) }
    }
}

#[device]
impl<T> FromFailure<Missing> for Option<T> {
    fn from_failure(_: Missing) -> Self {
        None
    }
}

#[device]
impl<T, E> Outcome for Result<T, E> {
    type Value = T;
    type Failure = (E,);

    fn split(outcome: Self) -> Result<T, (E,)> {
        match outcome {
            Ok(value) => Ok(value),
            Err(error) => Err((error,)),
        }
    }
}

#[device]
impl<T, E> FromFailure<(E,)> for Result<T, E> {
    fn from_failure((error,): (E,)) -> Self {
        Err(error)
    }
}

//! Keeps the methods of sealed traits from users.
//!
//! A bound such as `R: Reductions` brings along every method of the trait's supertraits, even though users can name
//! none of those. So each such method takes a [`Seal`], which `windrow` gives no way to make. No user's code may ever be
//! handed one.
//!
//! The one exception is the built-in methods of numbers, such as `__windrow_host_abs`: the macros call them from users'
//! crates. They are pure functions of their arguments.

/// Shows that the caller is one of Windrow's own crates.
#[derive(Clone, Copy, Debug)]
pub struct Seal(());

/// The one seal.
pub const SEAL: Seal = Seal(());

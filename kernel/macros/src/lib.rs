//! The procedural macros of Windrow.
//!
//! User code is first lowered to the small tree in `tree`, which is where unsupported Rust is refused. Two printers
//! then turn that one tree into native code and into its twin, which records IR. Both make the same calls with the
//! same type constraints, so rustc infers the same types in both and the macros never learn one.
//!
//! The output lands among the user's traits, any of which could take over a call such as `item.id()`. So it calls
//! Windrow's own items by their paths, and prints a method call only with a reserved name.

mod builtin;
mod derive;
mod desugar;
mod device;
mod foresee;
mod group;
mod hoist;
mod kernel;
mod lanes;
mod level;
mod lower;
mod native;
mod planar;
mod regroup;
mod tree;
mod twin;
mod walk;

use proc_macro::TokenStream;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Makes a kernel of a closure: `kernel!(|i, reducers..| ..)` for `parallel_for`, `kernel!(|| ..)` for `single_task`.
///
/// Write it inside the call that records it: the types of its reducers come from there.
/// `kernel!(fast_math, |i| ..)` allows contraction and the device's approximate functions.
///
/// The id is a `usize`, or an array that `|[row, column]|` or `|i @ [row, column]|` takes apart. It also answers
/// `linear()`, `range()` and `offset()`. The manual's `docs/kernels.md` has more, and `docs/kernel-language.md` what
/// is not supported.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let (y, step) = (Buffer::<f32>::zeros(4), 0.5);
/// let total = queue.submit_blocking(|mut h| {
///     let y = h.write(&y);
///     h.parallel_for(y.len(), sum::<f32>(), kernel!(|i, total| {
///         y[i] = step * i as f32;
///         total += y[i];
///     }))
/// })?;
/// assert_eq!(total.wait()?, 3.0);
/// assert_eq!(*y.read().wait()?, [0.0, 0.5, 1.0, 1.5]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    finish(kernel::expand(input.into(), false))
}

/// Makes a kernel that runs once per work-group of an `NdRange`: `group_kernel!(|g, reducers..| ..)`.
///
/// `g.each(|i| ..)` runs a phase over the group's items, waits for all of them, and gives their values as local memory.
/// The manual's `docs/work-groups.md` has the group's algorithms, its tiles and its sub-groups.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// let y = Buffer::from_iter(1..=6_u32);
/// queue.submit_blocking(|mut h| {
///     let y = h.write(&y);
///     h.parallel_for(NdRange::new(6, 3), (), group_kernel!(|g| {
///         let tile = g.each(|i| y[i]);
///         g.each(|i| y[i] = tile[g.local_len() - 1 - i.local()]);
///     }))
/// })?;
/// assert_eq!(*y.read().wait()?, [3, 2, 1, 6, 5, 4]);
/// # Ok::<(), windrow::Error>(())
/// ```
#[proc_macro]
pub fn group_kernel(input: TokenStream) -> TokenStream {
    finish(kernel::expand(input.into(), true))
}

/// Lets kernels call a function, or the functions of an `impl` block or a `trait`, or hold a struct or an enum.
///
/// They stay callable from ordinary Rust, and have the kernel's arithmetic there too.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// #[device]
/// fn square(x: u8) -> u8 {
///     x * x
/// }
///
/// let total = queue.submit_blocking(|h| {
///     h.parallel_for(4, sum::<u8>(), kernel!(|i, total| total.combine(square(i as u8))))
/// })?;
/// assert_eq!(total.wait()?, 14);
/// assert_eq!(square(16), 0); // It wraps in every build profile.
/// # Ok::<(), windrow::Error>(())
/// ```
///
/// Operators, and the other standard traits that kernels know, are implemented as usual:
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// #[device]
/// #[derive(Clone, Copy, PartialEq)]
/// struct Point(f32, f32);
///
/// #[device]
/// impl std::ops::Mul<Point> for f32 {
///     type Output = Point;
///
///     fn mul(self, Point(x, y): Point) -> Point {
///         Point(self * x, self * y)
///     }
/// }
///
/// let hits = queue.submit_blocking(|h| {
///     h.parallel_for(5, count(), kernel!(|i, hits| hits += i as f32 * Point(1.0, 2.0) == Point(3.0, 6.0)))
/// })?;
/// assert_eq!(hits.wait()?, 1);
/// # Ok::<(), windrow::Error>(())
/// ```
///
/// # Names in a kernel
/// A name means the same on every device. These rules hold in kernels and in device functions:
///
/// - A method call, `x.m()` or `T::m()`, sees only `#[device]` methods, and ranks those as Rust does. A plain method of
///   the same name is passed over, even where ordinary Rust would choose it.
/// - A free function's name may mean, where it is called, a plain function that hides the device function. That call is
///   refused when the kernel is recorded, with `ErrorKind::Unsupported`.
/// - So is a field that is reached through a `Deref` of your own. Name each field on the way to it.
///
/// ```
/// # use windrow::prelude::*;
/// mod library {
///     #[windrow::device]
///     pub fn answer() -> u32 {
///         42
///     }
/// }
/// use library::*;
///
/// // This hides the imported one.
/// fn answer() -> u32 {
///     7
/// }
///
/// # fn main() -> Result<(), windrow::Error> {
/// # let queue = Queue::new(Device::best()?);
/// let submitted = queue.submit_blocking(|h| {
///     h.parallel_for(1, sum::<u32>(), kernel!(|_, total| total.combine(answer())))
/// });
/// assert_eq!(submitted.unwrap_err().kind(), windrow::ErrorKind::Unsupported);
/// # Ok(())
/// # }
/// ```
///
/// # Panics
/// Called from ordinary Rust, a device function panics where it would fail a work-item: on a bad index, an integer
/// division by zero or a failed assertion.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    if let ("builtin", Ok(foreign)) = (options.to_string().as_str(), syn::parse2(item.clone())) {
        return finish(derive::foreign(&foreign));
    }
    // The item stays beside its error, so that its callers report nothing more.
    finish(device::expand(options.into(), item.clone()).or_else(|error| {
        let error = error.into_compile_error();
        Ok(quote::quote!(#error #item))
    }))
}

/// Lets a `Copy` struct or enum of elements be used in buffers, kernels and reductions.
///
/// ```
/// # use windrow::prelude::*;
/// # let queue = Queue::new(Device::best()?);
/// #[derive(Clone, Copy, Element)]
/// struct Particle {
///     position: f32,
///     speed: f32,
/// }
///
/// let particles = Buffer::from_vec(vec![Particle { position: 1.0, speed: 0.5 }]);
/// queue.submit_blocking(|mut h| {
///     let particles = h.write(&particles);
///     h.parallel_for(1, (), kernel!(|i| particles[i].position += particles[i].speed))
/// })?;
/// assert_eq!(particles.read().wait()?[0].position, 1.5);
/// # Ok::<(), windrow::Error>(())
/// ```
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derive::element))
}

/// What `#[device]` on a type becomes. Unlike an attribute, a derive sees the type after `cfg` and all other macros.
#[doc(hidden)]
#[proc_macro_derive(DeviceType, attributes(windrow_derived))]
pub fn derive_device_type(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(derive::device_type))
}

//! The twins of calls.
//!
//! The host must run the very function that was traced. For a method, both forms look up hidden names that only
//! `#[device]` defines, from receivers that rank the candidates alike. For a free function, the twin is found through
//! a type of the function's name, and so must confirm that the name, as a value, means its own function. The
//! call takes no result without that confirmation, since a module or a type of the user's could have the name too.

use std::any::TypeId;
use std::marker::PhantomData;

use super::control::Exit;
use super::handle::{Erased, Val};
use super::places::constant;
use super::tracer::{Frame, Tracer, with};
use crate::ir::{Expr, ExprKind, Function, Refusal, Type};
use crate::lang::element::{Element, layout_of, zeroed};

/// What a call hands to the twin that it found: the function that the host calls, and the arguments.
///
/// Only [`confirm_callee`] opens it. So whatever else has the function's name can at most pass it on unchanged.
pub struct Request<Called, Parameters, Output, Arguments> {
    arguments: Arguments,
    signature: PhantomData<fn(Called, Parameters) -> Output>,
}

impl<Called, Parameters, Output, Arguments> Request<Called, Parameters, Output, Arguments> {
    /// The witness calls the function, so that rustc infers its generic arguments from the twin's. It never runs.
    ///
    /// A bound on `Called` would not do: an `extern "C"` function has no `Fn` trait, and a bound cannot describe an
    /// `impl Trait` result that borrows from a parameter.
    pub fn new(_called: Called, _witness: impl FnOnce(Called, Parameters) -> Output, arguments: Arguments) -> Self {
        Self { arguments, signature: PhantomData }
    }
}

/// The answer to a [`Request`], which shows that it went through [`confirm_callee`].
pub struct Confirmed<T>(T);

impl Confirmed<()> {
    /// Attaches the call's result.
    pub fn with<R>(self, result: Val<R>) -> Confirmed<Val<R>> {
        Confirmed(result)
    }
}

impl<R> Confirmed<Val<R>> {
    /// The call's result.
    pub fn result(self) -> Val<R> {
        self.0
    }
}

/// Refuses the program unless the function that the host calls is the one being traced. Each function has its own type.
///
/// The witness fixes those generic arguments of `Traced` that have no name.
pub fn confirm_callee<Called, Traced, Parameters, Output, TracedOutput, Arguments>(
    request: Request<Called, Parameters, Output, Arguments>,
    _traced: Traced,
    _witness: impl FnOnce(Traced, Parameters) -> TracedOutput,
    name: &'static str,
) -> (Confirmed<()>, Arguments) {
    if typeid::of::<Called>() != typeid::of::<Traced>() {
        refuse_hidden(name);
    }
    (Confirmed(()), request.arguments)
}

fn refuse_hidden(name: &'static str) {
    with(|tracer| tracer.program.refusal = Some(Refusal::HiddenFunction(name)));
}

/// A call of a device function, whose body is traced the first time that a kernel meets it.
pub struct Call<R> {
    site: CallSite,
    result: PhantomData<R>,
}

struct CallSite {
    function: TypeId,
    name: &'static str,
    arguments: Vec<Erased>,
    /// The program's cost before the body was traced, if it is being traced now.
    cost_before: Option<usize>,
}

impl<R: Element> Call<R> {
    /// The closure's type identifies the function together with its generic arguments.
    pub fn new<Key: 'static>(_: Key, name: &'static str, builtin: bool, arguments: &[Erased]) -> Self {
        Self { site: CallSite::new(TypeId::of::<Key>(), name, builtin, arguments), result: PhantomData }
    }

    /// The function's way out, if its body must be traced now.
    pub fn first_time(&self) -> Option<Exit<R>> {
        self.site.cost_before.map(|_| Exit::new())
    }

    /// Declares the function's next parameter, with the type of its argument.
    pub fn parameter<T>(&self, name: &'static str, mutable: bool, argument: Val<T>) -> Val<T> {
        parameter(name, mutable, argument.erase()).typed()
    }

    /// Ends the body if it was being traced, and records the call.
    pub fn finish(self) -> Val<R> {
        with(|tracer| self.site.finish(tracer, layout_of::<R>())).typed()
    }
}

fn parameter(name: &'static str, mutable: bool, argument: Erased) -> Erased {
    with(|tracer| {
        let variable = tracer.variable(name, tracer.nodes[argument.0].expr.ty.clone(), mutable);
        tracer.frame.function.parameters.push(variable);
        tracer.place(tracer.variable_expr(variable), !mutable)
    })
}

impl CallSite {
    fn new(function: TypeId, name: &'static str, builtin: bool, arguments: &[Erased]) -> Self {
        let cost_before = with(|tracer| {
            if tracer.functions.contains_key(&function) {
                return None;
            }
            tracer.functions.insert(function, None);
            let function = Function { name, builtin, ..Function::default() };
            let caller =
                std::mem::replace(&mut tracer.frame, Frame { function, blocks: vec![Vec::new()], pending: Vec::new() });
            tracer.callers.push(caller);
            Some(tracer.program.operations)
        });
        Self { function, name, arguments: arguments.to_vec(), cost_before }
    }

    fn finish(self, tracer: &mut Tracer, result: Type) -> Erased {
        if let Some(cost_before) = self.cost_before {
            let body = tracer.close_block();
            let callee = std::mem::replace(&mut tracer.frame, tracer.callers.pop().expect("the caller was saved"));
            let cost = std::mem::replace(&mut tracer.program.operations, cost_before) - cost_before;
            tracer.functions.insert(self.function, Some((tracer.program.functions.len(), cost)));
            tracer.program.functions.push(Function { body, result: Some(result.clone()), ..callee.function });
        }
        let Some((position, cost)) = tracer.functions[&self.function] else {
            tracer.program.refusal = Some(Refusal::Recursion(self.name));
            return tracer.value(Expr::new(result, ExprKind::Constant(0)), true);
        };
        tracer.last_called = position;
        tracer.program.operations = tracer.program.operations.saturating_add(cost);
        let fallible = tracer.program.functions[position].fallible;
        let reaches_memory =
            |argument: &Erased| matches!(tracer.nodes[argument.0].expr.ty, Type::Pointer(_) | Type::View(..));
        let is_pure = !fallible && !self.arguments.iter().any(reaches_memory);
        let call = tracer.combine(&self.arguments, |arguments| Expr::new(result, ExprKind::Call(position, arguments)));
        if is_pure {
            return call;
        }
        let call = tracer.take(call).expr;
        tracer.frame.function.fallible |= fallible;
        tracer.settle();
        let result = tracer.define("", false, call);
        tracer.value(result, true)
    }
}

/// A value to call a device function on, inside [`outline`].
pub fn placeholder<T: Element>() -> Val<T> {
    constant(zeroed())
}

/// Traces the one device function that `call` calls, drops the call itself, and gives the function's position.
pub fn outline<R>(call: impl FnOnce() -> Val<R>) -> usize {
    let fallible = with(|tracer| {
        tracer.open_block();
        tracer.frame.function.fallible
    });
    call();
    with(|tracer| {
        tracer.close_block();
        tracer.frame.function.fallible = fallible;
        tracer.last_called
    })
}

/// What a call resolves to if its function has no twin.
pub enum PlainFunction {}

/// Nothing implements it. Its message is what calling a plain function gives.
#[diagnostic::on_unimplemented(
    message = "a kernel can call only functions marked `#[device]`",
    label = "not a device function",
    note = "put `#[device]` on the function, or call it before the kernel and capture the result"
)]
pub trait DeviceFunction {}

impl PlainFunction {
    /// Stands where a device function's twin would, so that rustc reports the bound.
    pub fn __windrow_trace<Arguments: DeviceFunction, R>(
        _: Request<impl Sized, impl Sized, impl Sized, Arguments>,
    ) -> Confirmed<Val<R>> {
        unreachable!("nothing implements `DeviceFunction`")
    }
}

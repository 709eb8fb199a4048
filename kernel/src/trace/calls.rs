//! The twins of calls.
//!
//! The host must run the very function that was traced. For a method, both forms look up hidden names that only
//! `#[device]` defines, from receivers that rank the candidates alike. For a free function, the twin is found through
//! a type of the function's name, and so must confirm that the name, as a value, means its own function. The
//! call takes no result without that confirmation, since a module or a type of the user's could have the name too.
//!
//! A function becomes one of the program's, unless it is *inlined*: traced anew into its caller, wherever it is called.
//! That is so if it takes a closure or part of an array or view, or if a reference could outlive the call.

use std::marker::PhantomData;

use super::constants::constant;
use super::control::Exit;
use super::handle::{Erased, Val};
use super::tracer::{Frame, FunctionKey, Tracer, with};
use crate::ir::{Expr, ExprKind, Function, Operation, Refusal, Type};
use crate::lang::element::{Element, zeroed};
use crate::lang::layout::{Layout, layout_of};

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

/// Inlined calls that are nested deeper than this are taken to be endless.
const MAX_INLINE_DEPTH: usize = 48;

/// What the macro knows of a device function.
#[derive(Clone, Copy)]
pub struct Callee {
    /// Its name, without a path.
    pub name: &'static str,
    /// Whether it is a method of the language.
    pub builtin: bool,
    /// Whether any parameter is a closure.
    pub takes_closures: bool,
    /// Whether it has a `return`, or never reaches its end.
    pub ends_otherwise: bool,
}

/// A call of a device function.
pub struct Call<R> {
    kind: CallKind,
    /// The function's way out, if its body must be traced now.
    exit: Option<Exit<R>>,
}

enum CallKind {
    Outlined(CallSite),
    Inlined(&'static str),
}

struct CallSite {
    function: FunctionKey,
    name: &'static str,
    arguments: Vec<Erased>,
    /// The program's cost before the body was traced, if it is being traced now.
    cost_before: Option<usize>,
}

impl<R: Layout> Call<R> {
    /// The closure's type identifies the function together with its generic arguments.
    pub fn new<Key>(_: Key, callee: Callee, arguments: &[Erased]) -> Self {
        let caller = with(|tracer| std::mem::take(&mut tracer.blames_caller).then_some(tracer.origin.source));
        if callee.takes_closures || R::__WINDROW_REFERENCES > 0 || need_inlining(arguments) {
            let may_go_on = with(|tracer| {
                tracer.inline_depth += 1;
                tracer.inline_depth <= MAX_INLINE_DEPTH && tracer.program.refusal.is_none()
            });
            let exit = may_go_on.then(|| Exit::inlined(layout_of::<R>(), callee.ends_otherwise));
            return Self { kind: CallKind::Inlined(callee.name), exit };
        }
        let site = CallSite::new((typeid::of::<Key>(), caller), callee.name, callee.builtin, arguments);
        Self { exit: site.cost_before.map(|_| Exit::new()), kind: CallKind::Outlined(site) }
    }

    /// The function's way out, if its body must be traced now.
    pub fn exit(&self) -> Option<&Exit<R>> {
        self.exit.as_ref()
    }

    /// Declares the function's next parameter, with the type of its argument.
    pub fn parameter<T>(&self, name: &'static str, mutable: bool, argument: Val<T>) -> Val<T> {
        match self.kind {
            CallKind::Outlined(_) => parameter(name, mutable, argument.erase()).typed(),
            CallKind::Inlined(_) => with(|tracer| tracer.bind(name, mutable, argument.erase())).typed(),
        }
    }

    /// Ends the body if it was being traced, and records the call.
    pub fn finish(self) -> Val<R> {
        let result = layout_of::<R>();
        match self.kind {
            CallKind::Outlined(site) => with(|tracer| site.finish(tracer, result)).typed(),
            CallKind::Inlined(name) => {
                with(|tracer| tracer.inline_depth -= 1);
                let refuse = || with(|tracer| tracer.refuse(Refusal::Recursion(name), result));
                self.exit.map_or_else(refuse, |exit| exit.close()).typed()
            }
        }
    }
}

fn need_inlining(arguments: &[Erased]) -> bool {
    let needs_it = |argument: &Expr| match &argument.ty {
        _ if matches!(*argument.kind, ExprKind::Operation(Operation::Slice, _)) => true,
        Type::Pointer(target) | Type::View(target, _) => target.holds_references(),
        ty => ty.holds_references(),
    };
    with(|tracer| arguments.iter().any(|argument| needs_it(&tracer.nodes[argument.0].expr)))
}

fn parameter(name: &'static str, mutable: bool, argument: Erased) -> Erased {
    with(|tracer| {
        let variable = tracer.variable(name, tracer.nodes[argument.0].expr.ty.clone(), mutable);
        tracer.frame.function.parameters.push(variable);
        tracer.place(tracer.variable_expr(variable), !mutable)
    })
}

impl CallSite {
    fn new(function: FunctionKey, name: &'static str, builtin: bool, arguments: &[Erased]) -> Self {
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
            return tracer.refuse(Refusal::Recursion(self.name), result);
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

    /// An argument whose name could have been that of a device function, and is a constant.
    pub fn __windrow_argument<T: Layout>(value: T) -> Val<T> {
        constant(value)
    }
}

/// Refuses the program unless a function that is passed by name is the one whose twin is passed.
pub fn confirm_argument<Passed, Traced>(_: Passed, _: Traced, name: &'static str) {
    if typeid::of::<Passed>() != typeid::of::<Traced>() {
        refuse_hidden(name);
    }
}

/// Holds only for one type, and so lets rustc infer that.
pub trait Is<T> {}

impl<T> Is<T> for T {}

//! Expressions.

use std::fmt::Write;

use windrow_kernel::ir::{AtomicOperation, Expr, ExprKind, Operation, ParameterKind, Query, Scalar, Type};

use super::generator::Generator;
use super::names::literal;
use crate::plan::layout::{is_empty, is_held};

pub fn atomic_function(operation: AtomicOperation) -> &'static str {
    match operation {
        AtomicOperation::Load => "atomic_load",
        AtomicOperation::Swap => "atomic_swap",
        AtomicOperation::CompareExchange => "atomic_compare_exchange",
        AtomicOperation::Add => "atomic_add",
        AtomicOperation::Min => "atomic_min",
        AtomicOperation::Max => "atomic_max",
        AtomicOperation::And => "atomic_and",
        AtomicOperation::Or => "atomic_or",
        AtomicOperation::Xor => "atomic_xor",
    }
}

/// The device's own approximation of a portable `f32` function.
fn fast_function(name: &str) -> Option<&'static str> {
    let known = [
        ("exp", "__expf"),
        ("exp2", "exp2f"),
        ("ln", "__logf"),
        ("log2", "__log2f"),
        ("sin", "__sinf"),
        ("cos", "__cosf"),
        ("tanh", "tanhf"),
        ("erf", "erff"),
    ];
    known.into_iter().find(|(portable, _)| *portable == name).map(|(_, fast)| fast)
}

enum Form {
    Infix(&'static str),
    Prefix(&'static str),
    Call(String),
}

impl Generator<'_> {
    /// An expression that needs no parentheses around it.
    pub(super) fn whole(&mut self, expr: &Expr) -> String {
        self.print(expr).0
    }

    pub(super) fn operand(&mut self, expr: &Expr) -> String {
        let (text, is_tight) = self.print(expr);
        if is_tight && !text.starts_with('-') { text } else { format!("({text})") }
    }

    fn list(&mut self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.whole(expr)).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn call(&mut self, function: usize, arguments: &[Expr]) -> String {
        let callee = &self.program.functions[function];
        let is_fast = self.is_fast && callee.builtin && callee.result == Some(Type::Scalar(Scalar::Float(32)));
        let arguments = self.list(arguments);
        match fast_function(callee.name).filter(|_| is_fast) {
            Some(fast) => format!("{fast}({arguments})"),
            None => self.call_text(function, &arguments),
        }
    }

    /// Only functions that are called get a name, and are then defined.
    pub(super) fn call_text(&mut self, function: usize, arguments: &str) -> String {
        let callee = &self.program.functions[function];
        let name = self.function_names[function].get_or_insert_with(|| self.types.names.fresh(callee.name));
        let status = match (callee.fallible, arguments.is_empty()) {
            (false, _) => "",
            (true, true) => "it",
            (true, false) => "it, ",
        };
        format!("{name}({status}{arguments})")
    }

    /// The id under which the running item, or group, owns an element of a parameter.
    pub(super) fn owner(&self, parameter: usize) -> &'static str {
        if self.program.parameters[parameter].group_scope { "it.group" } else { "it.id" }
    }

    /// The text, and whether it binds as tightly as a name.
    fn print(&mut self, expr: &Expr) -> (String, bool) {
        if is_empty(&expr.ty) {
            return (format!("{}{{}}", self.types.name(&expr.ty)), true);
        }
        if self.is_narrow_operation(expr)
            || expr.as_variable().is_some_and(|variable| self.is_narrow_variable(variable))
        {
            return (format!("{}({})", self.types.name(&expr.ty), self.narrow(expr).0), true);
        }
        let text = match (&*expr.kind, &expr.ty) {
            (&ExprKind::Variable(variable), _) => self.variable(variable),
            (&ExprKind::Parameter(parameter), _) => self.parameter_names[parameter].clone(),
            (&ExprKind::Constant(bits), &Type::Scalar(scalar)) => literal(scalar, bits),
            (ExprKind::Constant(_), ty) => format!("{}{{}}", self.types.name(ty)),
            (ExprKind::Aggregate(elements), Type::Array(..)) => {
                format!("{}{{{{{}}}}}", self.types.name(&expr.ty), self.list(elements))
            }
            (ExprKind::Aggregate(fields), ty) => {
                let members = self.types.of_record(ty).members.clone();
                let members: Vec<_> =
                    members.into_iter().map(|k| k.map_or("{}".to_owned(), |k| self.whole(&fields[k]))).collect();
                format!("{}{{{}}}", self.types.name(ty), members.join(", "))
            }
            (ExprKind::Repeat(element), ty) => {
                let Type::Array(_, len) = ty else { unreachable!("it makes an array") };
                format!("repeat<{}, {len}>({})", self.types.name(&element.ty), self.whole(element))
            }
            (ExprKind::Operation(Operation::Variant(k), fields), ty) => {
                format!("{}::make{k}({})", self.types.name(ty), self.list(fields))
            }
            (ExprKind::Operation(Operation::IsVariant(k), value), _) => format!("{}.is{k}()", self.operand(&value[0])),
            (ExprKind::Operation(Operation::Slice, parts), _) => format!("slice({})", self.list(parts)),
            (ExprKind::Field(base, k), _) => {
                format!("{}.{}", self.operand(base), self.types.of_record(&base.ty).field_names[*k])
            }
            (ExprKind::Element(base, position), _)
                if self.is_tentative && matches!(base.ty, Type::View(..)) && !self.is_walked(base, position) =>
            {
                let view = self.operand(base);
                format!("{view}[lesser(u32({}), u32({view}.len) - 1)]", self.shortest(position))
            }
            (ExprKind::Element(base, position), _) => format!("{}[{}]", self.indexed(base), self.shortest(position)),
            (ExprKind::Own(base), _) => match *base.kind {
                ExprKind::Parameter(k) => {
                    let parameter = &self.program.parameters[k];
                    let name = &self.parameter_names[k];
                    match parameter.kind {
                        ParameterKind::Chunks => format!("{name}.chunk(it.id)"),
                        _ if is_held(self.program, parameter) => format!("{name}own"),
                        _ if self.layout.is_proven => format!("{name}.narrow_at({})", self.owner(k)),
                        _ => format!("{name}.at({})", self.owner(k)),
                    }
                }
                _ => self.operand(base),
            },
            (ExprKind::Extent(view, axis), _) => format!("{}.extent[{axis}]", self.operand(view)),
            (ExprKind::Deref(pointer), _) => return (format!("*{}", self.operand(pointer)), false),
            (ExprKind::AddressOf(place), ty) if is_empty(&place.ty) => {
                format!("static_cast<{}>(nullptr)", self.types.name(ty))
            }
            (ExprKind::AddressOf(place), _) => return (format!("&{}", self.operand(place)), false),
            (ExprKind::Operation(operation, operands), ty) => return self.operation(*operation, operands, ty),
            (ExprKind::Call(function, arguments), _) => self.call(*function, arguments),
            (ExprKind::Tile(k), _) => format!("tile{k}"),
            (ExprKind::BinCount(k), _) => format!("args.reduction{k}.outputs"),
            (ExprKind::Query(query), _) => match query {
                Query::Id(axis) => format!("it.id[{axis}]"),
                Query::Local(axis) => format!("it.local[{axis}]"),
                Query::Group(axis) => format!("it.group[{axis}]"),
                Query::Range(axis) => format!("it.launch.shape[{axis}]"),
                Query::Offset(axis) => format!("it.launch.offset[{axis}]"),
                Query::LocalRange(axis) => match self.layout.local {
                    Some(local) => format!("{}ull", local[*axis]),
                    None => format!("it.launch.local[{axis}]"),
                },
                Query::Linear => "it.linear".to_owned(),
                Query::LocalLinear => "it.member".to_owned(),
            },
        };
        (text, true)
    }

    fn indexed(&mut self, base: &Expr) -> String {
        let text = self.operand(base);
        match base.ty {
            Type::Local(_) => format!("{text}shared"),
            // A table is kept once in device memory, not built by each thread.
            Type::Array(_, 5..) if base.is_constant() && !text.contains("bitcast") => {
                let ty = self.types.name(&base.ty);
                let Self { tables, types, .. } = self;
                let define = |text: &String| {
                    let name = types.names.fresh("table");
                    let _ = writeln!(types.definitions, "__device__ const {ty} {name} = {text};");
                    name
                };
                tables.entry(text).or_insert_with_key(define).clone()
            }
            _ => text,
        }
    }

    fn operation(&mut self, operation: Operation, operands: &[Expr], result: &Type) -> (String, bool) {
        use Operation::*;
        let scalar = |ty: &Type| if let Type::Scalar(scalar) = ty { *scalar } else { Scalar::Bool };
        let from = scalar(&operands[0].ty);
        let result_name = self.types.name(result);
        let is_float = matches!(from, Scalar::Float(_));
        let is_fast = self.is_fast && from == Scalar::Float(32);
        // For these types C++'s operators already mean the same.
        let is_plain = is_float || matches!(from, Scalar::Unsigned(32 | 64));
        let call = |name: &str| Form::Call(name.to_owned());
        let library = |name: &str| Form::Call(format!("{name}{}", if from == Scalar::Float(32) { "f" } else { "" }));
        let arithmetic = |symbol, name| if is_plain { Form::Infix(symbol) } else { call(name) };
        let form = match operation {
            Add => arithmetic("+", "add"),
            Sub => arithmetic("-", "sub"),
            Mul => arithmetic("*", "mul"),
            Div if is_fast => call("__fdividef"),
            Div => arithmetic("/", "quotient"),
            Rem if is_float => call("modulo"),
            Rem => arithmetic("%", "modulo"),
            And => Form::Infix("&"),
            Or => Form::Infix("|"),
            Xor => Form::Infix("^"),
            Shl => call("shl"),
            Shr => call("shr"),
            Neg if is_float => Form::Prefix("-"),
            Neg => call("neg"),
            Not => Form::Prefix(if from == Scalar::Bool { "!" } else { "~" }),
            Eq => Form::Infix("=="),
            Ne => Form::Infix("!="),
            Lt => Form::Infix("<"),
            Le => Form::Infix("<="),
            Gt => Form::Infix(">"),
            Ge => Form::Infix(">="),
            Cast if is_float && !matches!(scalar(result), Scalar::Float(_)) => {
                Form::Call(format!("saturate<{result_name}>"))
            }
            Cast => call(&result_name),
            Bitcast => Form::Call(format!("bitcast<{result_name}>")),
            Abs => library("fabs"),
            Sqrt if is_fast => call("approximate_sqrt"),
            Sqrt => library("sqrt"),
            MulAdd => library("fma"),
            Floor => library("floor"),
            Ceil => library("ceil"),
            Trunc => library("trunc"),
            RoundTiesEven => library("rint"),
            Min => call("lesser"),
            Max => call("greater"),
            Minimum => call("minimum"),
            Maximum => call("maximum"),
            CountOnes => call("count_ones"),
            LeadingZeros => call("leading_zeros"),
            TrailingZeros => call("trailing_zeros"),
            ReverseBits => call("reverse_bits"),
            MulHigh => call("mul_high"),
            Exchange => return (self.exchange(operands), true),
            Within => return self.print(&operands[0]),
            Fence => call("arithmetic_fence"),
            Variant(_) | IsVariant(_) | Slice => unreachable!("these have no scalar operands"),
            Atomic(operation) => call(atomic_function(operation)),
        };
        let text = match form {
            Form::Call(name) => return (format!("{name}({})", self.list(operands)), true),
            Form::Prefix(symbol) => format!("{symbol}{}", self.operand(&operands[0])),
            Form::Infix(symbol) if *result == Type::BOOL && operands.iter().all(|operand| self.is_narrow(operand)) => {
                self.narrow_comparison(symbol, [&operands[0], &operands[1]])
            }
            Form::Infix(symbol) => format!("{} {symbol} {}", self.operand(&operands[0]), self.operand(&operands[1])),
        };
        // C++ widens anything narrower to `int`.
        let is_widened =
            from.size() < 4 && (matches!(operation, And | Or | Xor) || (operation == Not && from != Scalar::Bool));
        if is_widened { (format!("{result_name}({text})"), true) } else { (text, false) }
    }
}

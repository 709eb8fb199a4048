//! Expressions.

use std::fmt::Write;

use windrow_kernel::ir::{AtomicOperation, Expr, ExprKind, Operation, ParameterKind, Query, Scalar, Type};

use super::generator::Generator;
use super::names::literal;
use crate::dialect::Dialect;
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

enum Form {
    Infix(&'static str),
    Prefix(&'static str),
    Call(String),
}

impl Generator<'_> {
    /// An expression that needs no parentheses around it.
    pub fn whole(&mut self, expr: &Expr) -> String {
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
        match self.dialect.fast_function(callee.name).filter(|_| is_fast) {
            Some(fast) => format!("{fast}({arguments})"),
            None => self.call_text(function, &arguments),
        }
    }

    /// Only functions that are called get a name, and are then defined.
    pub fn call_text(&mut self, function: usize, arguments: &str) -> String {
        let callee = &self.program.functions[function];
        let name = self.function_names[function].get_or_insert_with(|| self.types.names.fresh(callee.name));
        let status = callee.fallible.then(|| self.dialect.pick("it", "status"));
        let arguments = Vec::from_iter(status.into_iter().chain((!arguments.is_empty()).then_some(arguments)));
        format!("{name}({})", arguments.join(", "))
    }

    /// The id under which the running item, or group, owns an element of a parameter.
    pub(super) fn owner(&self, parameter: usize) -> &'static str {
        let [of_group, of_item] = self.dialect.pick(["it.group", "it.id"], ["item->group", "item->id"]);
        if self.program.parameters[parameter].group_scope { of_group } else { of_item }
    }

    /// The text, and whether it binds as tightly as a name.
    fn print(&mut self, expr: &Expr) -> (String, bool) {
        let dialect = self.dialect;
        if is_empty(&expr.ty) {
            return (dialect.zero(&self.types.name(&expr.ty)), true);
        }
        if self.is_narrow_operation(expr)
            || expr.as_variable().is_some_and(|variable| self.is_narrow_variable(variable))
        {
            return (format!("{}({})", self.types.name(&expr.ty), self.narrow(expr).0), true);
        }
        let text = match (&*expr.kind, &expr.ty) {
            (&ExprKind::Variable(variable), _) => self.variable(variable),
            (&ExprKind::Parameter(k), ty) if dialect == Dialect::OpenCl && !matches!(ty, Type::View(..)) => {
                dialect.argument(&self.parameter_names[k])
            }
            (&ExprKind::Parameter(parameter), _) => self.parameter_names[parameter].clone(),
            (&ExprKind::Constant(bits), &Type::Scalar(scalar)) => literal(scalar, bits, dialect),
            (ExprKind::Constant(_), ty) => dialect.zero(&self.types.name(ty)),
            (ExprKind::Aggregate(parts), ty @ Type::Array(..)) if dialect == Dialect::OpenCl && ty.size() > 16 => {
                // NVIDIA's compiler makes a global of such a literal if it is constant, and then reads that through a null
                // pointer. The call keeps it from being constant, and costs nothing.
                let (first, rest) = (self.whole(&parts[0]), self.list(&parts[1..]));
                dialect.aggregate(&self.types.name(ty), &format!("{{((void)get_work_dim(), {first}), {rest}}}"))
            }
            (ExprKind::Aggregate(parts), ty) => {
                let members = self.members(parts, ty, Self::whole);
                dialect.aggregate(&self.types.name(ty), &members)
            }
            (ExprKind::Repeat(element), ty) => {
                let element = self.whole(element);
                self.repeat(&element, ty)
            }
            (ExprKind::Operation(Operation::Variant(k), fields), ty) => {
                format!("{}make{k}({})", self.types.name(ty), self.list(fields))
            }
            (ExprKind::Operation(Operation::IsVariant(k), value), _) => {
                format!("{}is{k}({})", self.types.name(&value[0].ty), self.whole(&value[0]))
            }
            (ExprKind::Operation(Operation::Slice, parts), ty) => match dialect {
                Dialect::Cuda => format!("slice({})", self.list(parts)),
                Dialect::OpenCl => self.slice(parts[..].try_into().expect("a slice has three operands"), ty.element()),
            },
            (ExprKind::AddressOf(place), ty) if is_empty(&place.ty) => {
                let ty = self.types.name(ty);
                dialect.pick(format!("static_cast<{ty}>(nullptr)"), dialect.zero(&ty))
            }
            (ExprKind::AddressOf(place), _) if dialect == Dialect::OpenCl => self.reference_to(place),
            _ if dialect == Dialect::OpenCl && self.is_place(expr) => self.read(expr),
            (ExprKind::Field(base, k), _) => {
                format!("{}.{}", self.operand(base), self.types.of_record(&base.ty).field_names[*k])
            }
            (ExprKind::Element(base, position), _) => {
                format!("{}[{}]", self.indexed(base), self.position_in(base, position))
            }
            (ExprKind::Own(base), _) => match *base.kind {
                ExprKind::Parameter(k) => {
                    let parameter = &self.program.parameters[k];
                    let name = &self.parameter_names[k];
                    match parameter.kind {
                        ParameterKind::Chunks => {
                            dialect.pick(format!("{name}.chunk(it.id)"), format!("OWN_CHUNK({name})"))
                        }
                        _ if is_held(self.program, parameter) => format!("{name}own"),
                        _ if self.layout.is_proven => format!("{name}.narrow_at({})", self.owner(k)),
                        _ => format!("{name}.at({})", self.owner(k)),
                    }
                }
                _ => self.operand(base),
            },
            (ExprKind::Extent(view, axis), _) => format!("{}.extent[{axis}]", self.operand(view)),
            (ExprKind::Deref(pointer), _) => return (format!("*{}", self.operand(pointer)), false),
            (ExprKind::AddressOf(place), _) => return (format!("&{}", self.operand(place)), false),
            (ExprKind::Operation(operation, operands), ty) => return self.operation(*operation, operands, ty),
            (ExprKind::Call(function, arguments), _) => self.call(*function, arguments),
            (ExprKind::Tile(k), _) => format!("tile{k}"),
            (ExprKind::BinCount(k), _) => dialect.argument(&format!("reduction{k}.outputs")),
            (&ExprKind::Query(Query::LocalRange(axis)), _) if let Some(shape) = self.group_shape => {
                literal(Scalar::Unsigned(64), shape[axis] as u64, dialect)
            }
            (ExprKind::Query(query), _) => dialect.query(*query),
        };
        (text, true)
    }

    /// What stands between the braces of an array or a record.
    fn members(&mut self, parts: &[Expr], ty: &Type, print: fn(&mut Self, &Expr) -> String) -> String {
        if let Type::Array(..) = ty {
            return format!("{{{}}}", Vec::from_iter(parts.iter().map(|part| print(self, part))).join(", "));
        }
        let members = self.types.of_record(ty).members.clone();
        let member = |k: Option<usize>| k.map_or("{0}".to_owned(), |k| print(self, &parts[k]));
        Vec::from_iter(members.into_iter().map(member)).join(", ")
    }

    /// A constant as the initialiser of a global, in which C allows no compound literal.
    fn initialiser(&mut self, constant: &Expr) -> String {
        match (&*constant.kind, &constant.ty) {
            (_, ty) if is_empty(ty) => "{0}".to_owned(),
            (ExprKind::Aggregate(parts), ty) => format!("{{{}}}", self.members(parts, ty, Self::initialiser)),
            _ => self.whole(constant),
        }
    }

    /// `[element; N]`
    pub(super) fn repeat(&mut self, element: &str, array: &Type) -> String {
        let Type::Array(element_type, len) = array else { unreachable!("it makes an array") };
        match self.dialect {
            Dialect::Cuda => format!("repeat<{}, {len}>({element})", self.types.name(element_type)),
            Dialect::OpenCl => format!("{}repeat({element})", self.types.name(array)),
        }
    }

    /// The number of an accessor's elements.
    pub(super) fn len_of(&self, accessor: &str) -> String {
        format!("{}.len", self.dialect.pick(accessor.to_owned(), self.dialect.argument(accessor)))
    }

    pub(super) fn position_in(&mut self, base: &Expr, position: &Expr) -> String {
        let text = self.shortest(position);
        if !self.is_tentative || !matches!(base.ty, Type::View(..)) || self.is_walked(base, position) {
            return text;
        }
        let view = self.operand(base);
        format!("{}(u32({text}), u32({}) - 1)", self.dialect.overloaded("lesser", "u32"), self.len_of(&view))
    }

    fn indexed(&mut self, base: &Expr) -> String {
        match base.ty {
            Type::Local(_) => format!("{}shared", self.operand(base)),
            _ => self.table(base).unwrap_or_else(|| self.operand(base)),
        }
    }

    /// The name of a constant array that is kept once in device memory, and not built by each thread.
    pub(super) fn table(&mut self, array: &Expr) -> Option<String> {
        let is_long = matches!(array.ty, Type::Array(_, 5..)) && array.is_constant();
        let text = is_long.then(|| self.initialiser(array)).filter(|text| !text.contains("bitcast"))?;
        let ty = self.types.name(&array.ty);
        let memory = self.dialect.pick("__device__ const", "__constant");
        let Self { tables, types, .. } = self;
        let define = |_: &String| {
            let name = types.names.fresh("table");
            let _ = writeln!(types.definitions, "{memory} {ty} {name} = {text};");
            name
        };
        Some(tables.entry(format!("{ty}{text}")).or_insert_with_key(define).clone())
    }

    fn operation(&mut self, operation: Operation, operands: &[Expr], result: &Type) -> (String, bool) {
        use Operation::*;
        let scalar = |ty: &Type| if let Type::Scalar(scalar) = ty { *scalar } else { Scalar::Bool };
        let from = scalar(&operands[0].ty);
        let result_name = self.types.name(result);
        let is_float = matches!(from, Scalar::Float(_));
        let is_fast = self.is_fast && from == Scalar::Float(32);
        // For these types C's operators already mean the same.
        let is_plain = is_float || matches!(from, Scalar::Unsigned(32 | 64));
        let dialect = self.dialect;
        // An atomic operation goes by the type of its element.
        let from_name = self.types.name(operands[0].ty.element());
        let call = |name: &str| Form::Call(dialect.overloaded(name, &from_name));
        let plain_call = |name: &str| Form::Call(name.to_owned());
        let conversion = |name: &str| Form::Call(dialect.conversion(name, &from_name, &result_name));
        let has_suffix = from == Scalar::Float(32) && dialect == Dialect::Cuda;
        let library = |name: &str| Form::Call(format!("{name}{}", if has_suffix { "f" } else { "" }));
        let arithmetic = |symbol, name| if is_plain { Form::Infix(symbol) } else { call(name) };
        let form = match operation {
            Add => arithmetic("+", "add"),
            Sub => arithmetic("-", "sub"),
            Mul => arithmetic("*", "mul"),
            Div if is_fast => plain_call(dialect.pick("__fdividef", "native_divide")),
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
            Cast if is_float && !matches!(scalar(result), Scalar::Float(_)) => conversion("saturate"),
            Cast => plain_call(&result_name),
            Bitcast => conversion("bitcast"),
            Abs => library("fabs"),
            Sqrt if is_fast => plain_call(dialect.pick("approximate_sqrt", "native_sqrt")),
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
            Fence => plain_call("arithmetic_fence"),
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
        // C widens anything narrower to `int`.
        let is_widened =
            from.size() < 4 && (matches!(operation, And | Or | Xor) || (operation == Not && from != Scalar::Bool));
        if is_widened { (format!("{result_name}({text})"), true) } else { (text, false) }
    }
}

//! Indices in 32 bits.
//!
//! The proof says which 64-bit values are an `i32` extended with its sign. Their sums and products are printed as signed,
//! which tells the compiler that they do not overflow, and so lets it fold their constants into addresses.

use windrow_kernel::analysis::VERIFIES;
use windrow_kernel::ir::{Expr, ExprKind, Operation, Scalar, Type};

use super::generator::Generator;

impl Generator<'_> {
    pub(super) fn is_narrow(&self, expr: &Expr) -> bool {
        self.layout.is_proven && self.program.proof.narrow.has(expr)
    }

    pub(super) fn is_narrow_variable(&self, variable: usize) -> bool {
        self.layout.is_proven && self.program.proof.narrow.variables.contains(&variable)
    }

    /// Whether it is an operation that is done in 32 bits.
    pub(super) fn is_narrow_operation(&self, expr: &Expr) -> bool {
        use Operation::*;
        matches!(*expr.kind, ExprKind::Operation(Add | Sub | Mul | Min | Max, _))
            && self.is_narrow(expr)
            && expr.operands().all(|operand| self.is_narrow(operand))
    }

    /// A narrow expression as an `i32`, and whether the text binds as tightly as a name.
    pub(super) fn narrow(&mut self, expr: &Expr) -> (String, bool) {
        let text = match &*expr.kind {
            &ExprKind::Constant(bits) if bits as i32 >= 0 => bits.to_string(),
            &ExprKind::Variable(variable) if self.is_narrow_variable(variable) => self.variable(variable),
            ExprKind::Operation(operation, operands) if self.is_narrow_operation(expr) => {
                let [a, b] = [0, 1].map(|k| self.narrow_operand(&operands[k]));
                let symbol = match operation {
                    Operation::Add => '+',
                    Operation::Sub => '-',
                    Operation::Mul => '*',
                    _ => {
                        let function = if *operation == Operation::Min { "lesser" } else { "greater" };
                        let function = self.dialect.instance(function, ordered_as(&expr.ty));
                        return (format!("i32({function}({a}, {b}))"), true);
                    }
                };
                return if *VERIFIES {
                    (format!("verified(i64({a}) {symbol} {b})"), true)
                } else {
                    (format!("{a} {symbol} {b}"), false)
                };
            }
            _ => format!("{}({})", if *VERIFIES { "verified" } else { "i32" }, self.whole(expr)),
        };
        (text, true)
    }

    fn narrow_operand(&mut self, expr: &Expr) -> String {
        let (text, is_tight) = self.narrow(expr);
        if is_tight { text } else { format!("({text})") }
    }

    /// An index, or the value of a narrow variable.
    pub(super) fn shortest(&mut self, expr: &Expr) -> String {
        if self.is_narrow(expr) { self.narrow(expr).0 } else { self.whole(expr) }
    }

    /// A comparison of two narrow values.
    pub(super) fn narrow_comparison(&mut self, symbol: &str, [a, b]: [&Expr; 2]) -> String {
        let ty = ordered_as(&a.ty);
        format!("{ty}({}) {symbol} {ty}({})", self.narrow(a).0, self.narrow(b).0)
    }
}

/// Extending the sign keeps both orders.
fn ordered_as(ty: &Type) -> &'static str {
    if matches!(ty, Type::Scalar(Scalar::Signed(_))) { "i32" } else { "u32" }
}

//! Binary operators, and the contraction that `fast_math` allows.

use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, Result};

use super::Lowering;
use crate::desugar::unwrapped;
use crate::tree::{Kind, Node, generated};

impl Lowering {
    pub(super) fn binary(&mut self, syn::ExprBinary { left, op, right, .. }: &syn::ExprBinary) -> Result<Kind> {
        let (operator, updates) = match op {
            BinOp::And(_) | BinOp::Or(_) => {
                let condition = self.boxed(left)?;
                let right = Box::new(self.expression(right)?);
                let is_or = matches!(op, BinOp::Or(_));
                let decided = Box::new(Node { span: op.span(), kind: Kind::Constant(quote!(#is_or)) });
                let (then, otherwise) = if is_or { (decided, right) } else { (right, decided) };
                return Ok(Kind::If(condition, then, Some(otherwise)));
            }
            _ => operator(op).ok_or_else(|| Error::new_spanned(op, "a kernel cannot use this operator"))?,
        };
        if updates && self.is_reducer(left) {
            let symbol = op.to_token_stream().to_string().remove(0);
            let call = quote_spanned!(generated(op.span())=> #left.combine_as::<#symbol>(#right));
            return Ok(self.expression(&syn::parse2(call)?)?.kind);
        }
        let contracts = self.fast_math && matches!(operator, "add" | "sub");
        let (operator, left, right) = match (factors(left), factors(right)) {
            (Some(factors), _) if contracts && !updates => {
                (if operator == "add" { "product_add" } else { "product_sub" }, factors.to_vec(), vec![&**right])
            }
            (_, Some(factors)) if contracts => {
                (if operator == "add" { "add_product" } else { "sub_product" }, vec![&**left], factors.to_vec())
            }
            _ => (operator, vec![&**left], vec![&**right]),
        };
        Ok(if updates {
            Kind::Update { operator, place: self.assigned(left[0])?, operands: self.operands(right)? }
        } else {
            Kind::Operator(operator, self.operands(left.into_iter().chain(right))?)
        })
    }
}

fn factors(expr: &Expr) -> Option<[&Expr; 2]> {
    match unwrapped(expr) {
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Mul(_), right, .. }) => Some([left, right]),
        _ => None,
    }
}

/// The function behind an operator, and whether the operator assigns.
fn operator(op: &BinOp) -> Option<(&'static str, bool)> {
    const COMPARISONS: [(&str, &str); 6] =
        [("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")];
    const ARITHMETIC: [(&str, &str); 10] = [
        ("+", "add"),
        ("-", "sub"),
        ("*", "mul"),
        ("/", "div"),
        ("%", "rem"),
        ("&", "bitand"),
        ("|", "bitor"),
        ("^", "bitxor"),
        ("<<", "shl"),
        (">>", "shr"),
    ];
    let text = op.to_token_stream().to_string();
    let find =
        |table: &[(&str, &'static str)], text: &str| table.iter().find(|(symbol, _)| *symbol == text).map(|row| row.1);
    let plain = find(&COMPARISONS, &text).or_else(|| find(&ARITHMETIC, &text)).map(|name| (name, false));
    plain.or_else(|| find(&ARITHMETIC, text.strip_suffix('=')?).map(|name| (name, true)))
}

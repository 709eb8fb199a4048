//! What not every device can do exactly, and which of that a command needs.

use windrow_algorithms::routine::Routine;
use windrow_dag::work::Work;
use windrow_kernel::ir::{Expr, ExprKind, Operation, Program, Scalar, Spread, Strategy, Type, Upkeep};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ability {
    SingleArithmetic,
    SingleSubnormals,
    SingleDivision,
    Double,
    WideAtomics,
}

impl Ability {
    /// It can follow "lacks".
    pub fn name(self) -> &'static str {
        match self {
            Self::SingleArithmetic => "correctly rounded `f32` sums, products and `mul_add`",
            Self::SingleSubnormals => "`f32` subnormals",
            Self::SingleDivision => "exact `f32` division and square roots",
            Self::Double => "exact `f64` arithmetic",
            Self::WideAtomics => "atomics of 64 bits",
        }
    }

    pub fn is_needed_by(self, work: &Work) -> bool {
        let by_routine = |routine: &Routine| match routine {
            Routine::Product(product) if product.is_double => self == Self::Double,
            Routine::Product(_) => matches!(self, Self::SingleArithmetic | Self::SingleSubnormals),
            Routine::Sort(_) => false,
        };
        work.routines().any(by_routine) || work.kernels().any(|job| self.is_needed_in(job.program()))
    }

    fn is_needed_in(self, program: &Program) -> bool {
        let has = |test: &dyn Fn(&Expr) -> bool| {
            let in_statement =
                |statement: &_| windrow_kernel::ir::Statement::expressions(statement).any(|expr| expr.any(&test));
            program.statements().any(|outer| outer.any(&in_statement))
        };
        let binned = || {
            let has_cells = |strategy, spread| {
                strategy == Strategy::Exact || (strategy, spread) == (Strategy::AnyOrder, Spread::Bins)
            };
            program.reductions.iter().filter(move |reduction| has_cells(reduction.strategy, reduction.spread))
        };
        match self {
            // Its bits are not promised.
            Self::SingleArithmetic | Self::SingleSubnormals | Self::SingleDivision if program.fast_math => false,
            Self::SingleArithmetic | Self::SingleSubnormals => has(&|expr| single_operation(expr).is_some()),
            Self::SingleDivision => {
                has(&|expr| matches!(single_operation(expr), Some(Operation::Div | Operation::Sqrt)))
            }
            Self::Double => {
                let declared = program.variables.iter().map(|variable| &variable.ty);
                let captured = program.parameters.iter().map(|parameter| &parameter.ty);
                let tiled = program.tiles.iter().map(|tile| &tile.element);
                let widens = program.reductions.iter().any(|reduction| reduction.upkeep == Upkeep::Widening);
                widens || declared.chain(captured).chain(tiled).any(has_double) || has(&|expr| has_double(&expr.ty))
            }
            Self::WideAtomics => {
                let is_wide = |expr: &Expr| {
                    matches!(*expr.kind, ExprKind::Operation(Operation::Atomic(_), _)) && expr.ty.size() == 8
                };
                has(&is_wide)
                    || binned().any(|reduction| reduction.strategy == Strategy::Exact || reduction.bin_size() == 8)
            }
        }
    }
}

/// Its operation, if that computes with an `f32` or gives one.
fn single_operation(expr: &Expr) -> Option<Operation> {
    let ExprKind::Operation(operation, operands) = &*expr.kind else { return None };
    let only_moves = matches!(operation, Operation::Bitcast | Operation::Variant(_) | Operation::Exchange);
    let is_single = |expr: &Expr| expr.ty == Type::Scalar(Scalar::Float(32));
    (!only_moves && (is_single(expr) || operands.iter().any(is_single))).then_some(*operation)
}

fn has_double(ty: &Type) -> bool {
    match ty {
        Type::Unit => false,
        Type::Scalar(scalar) => *scalar == Scalar::Float(64),
        Type::Record(record) => record.fields.iter().any(|field| has_double(&field.ty)),
        Type::Enum(choice) => choice.fields().any(|(_, field)| has_double(&field.ty)),
        _ => has_double(ty.element()),
    }
}

#[cfg(test)]
mod tests {
    use windrow::kernel;
    use windrow_dag::error::RecordError;
    use windrow_handler::internal::{command_of, new_handler};
    use windrow_handler::{CommandGroup, Handler};
    use windrow_reduction::{max, sum};

    use super::Ability::{self, *};

    /// What a command needs, of the abilities that the tested drivers cannot be made to lose.
    fn needs<T>(record: impl FnOnce(Handler) -> Result<CommandGroup<T>, RecordError>) -> Vec<Ability> {
        let group = record(new_handler()).unwrap();
        let work = &command_of(&group).work;
        [SingleDivision, WideAtomics].into_iter().filter(|ability| ability.is_needed_by(work)).collect()
    }

    #[test]
    fn only_exact_f32_quotients_and_roots_need_exact_division() {
        macro_rules! needs_of {
            ($real:ty, $kernel:expr) => {
                needs(|h| h.parallel_for(9, max::<$real>(), $kernel))
            };
        }
        assert_eq!(needs_of!(f32, kernel!(|i, most| most.combine(1.0 / i as f32))), [SingleDivision]);
        assert_eq!(needs_of!(f32, kernel!(|i, most| most.combine((i as f32).sqrt()))), [SingleDivision]);
        assert_eq!(needs_of!(f32, kernel!(fast_math, |i, most| most.combine(1.0 / i as f32))), []);
        assert_eq!(needs_of!(f32, kernel!(|i, most| most.combine((i / 3) as f32 * 0.5))), []);
        assert_eq!(needs_of!(f64, kernel!(|i, most| most.combine(1.0 / i as f64))), []);
    }

    #[test]
    fn an_exact_sum_needs_wide_atomics() {
        let found = needs(|h| h.parallel_for(9, sum::<f32>().exact(), kernel!(|i, total| total.combine(i as f32))));
        assert_eq!(found, [WideAtomics]);
    }
}

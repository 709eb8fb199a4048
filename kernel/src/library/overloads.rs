//! Operators on anything but two numbers of one type: on users' types, and on references to numbers.
//!
//! rustc comes to these methods only where those of `host::operators` and `trace::operators` do not apply.

use std::ops;

use super::traits::*;
use crate::host::operators as host;
use crate::lang::layout::Layout;
use crate::lang::number::{Bits, Integer, Negatable, Number};
use crate::trace::handle::Val;
use crate::trace::operators as twin;
use crate::trace::places::read;
use crate::trace::references::{borrow_mut, deref};

macro_rules! fallbacks {
    ($($name:ident $method:ident $assign:ident $assign_method:ident;)*) => {
        /// The operators of the host that give a value.
        pub trait Operators<A, B>: Sized {
            /// Takes the operands apart.
            fn __windrow_operands(self) -> (A, B);

            $(
                #[doc = concat!("Calls [`", stringify!($name), "`].")]
                #[inline(always)]
                fn $method(self) -> A::Output where A: $name<B> {
                    let (a, b) = self.__windrow_operands();
                    <A as $name<B>>::__windrow_operate(a, b)
                }
            )*

            /// Calls [`Neg`].
            #[inline(always)]
            fn __windrow_neg(self) -> A::Output where A: Neg {
                <A as Neg>::__windrow_operate(self.__windrow_operands().0)
            }

            /// Calls [`Not`].
            #[inline(always)]
            fn __windrow_not(self) -> A::Output where A: Not {
                <A as Not>::__windrow_operate(self.__windrow_operands().0)
            }
        }

        /// The operators of the host that assign.
        pub trait Updates<'a, A: 'a, B>: Operators<&'a mut A, B> {$(
            #[doc = concat!("Calls [`", stringify!($assign), "`].")]
            #[inline(always)]
            fn $assign_method(self) where A: $assign<B> {
                let (a, b) = self.__windrow_operands();
                <A as $assign<B>>::__windrow_operate(a, b)
            }
        )*}

        /// The twins of [`Operators`] and [`Updates`].
        pub trait OperatorTwins<A, B>: Sized {
            /// Takes the operands apart.
            fn __windrow_operands(self) -> (Val<A>, Val<B>);

            $(
                #[doc = concat!("Records [`", stringify!($name), "`].")]
                fn $method(self) -> Val<A::Output> where A: $name<B> {
                    <A as $name<B>>::__windrow_record(self.__windrow_operands())
                }

                #[doc = concat!("Records [`", stringify!($assign), "`].")]
                fn $assign_method(self) -> Val<()> where A: $assign<B> + Layout {
                    let (a, b) = self.__windrow_operands();
                    <A as $assign<B>>::__windrow_record((borrow_mut(a), b))
                }
            )*

            /// Records [`Neg`].
            fn __windrow_neg(self) -> Val<A::Output> where A: Neg {
                <A as Neg>::__windrow_record((self.__windrow_operands().0,))
            }

            /// Records [`Not`].
            fn __windrow_not(self) -> Val<A::Output> where A: Not {
                <A as Not>::__windrow_record((self.__windrow_operands().0,))
            }
        }
    };
}

fallbacks! {
    Add __windrow_add AddAssign __windrow_add_assign;
    Sub __windrow_sub SubAssign __windrow_sub_assign;
    Mul __windrow_mul MulAssign __windrow_mul_assign;
    Div __windrow_div DivAssign __windrow_div_assign;
    Rem __windrow_rem RemAssign __windrow_rem_assign;
    BitAnd __windrow_bitand BitAndAssign __windrow_bitand_assign;
    BitOr __windrow_bitor BitOrAssign __windrow_bitor_assign;
    BitXor __windrow_bitxor BitXorAssign __windrow_bitxor_assign;
    Shl __windrow_shl ShlAssign __windrow_shl_assign;
    Shr __windrow_shr ShrAssign __windrow_shr_assign;
}

impl<A, B> Operators<A, B> for host::Operands<A, B> {
    #[inline(always)]
    fn __windrow_operands(self) -> (A, B) {
        (self.0, self.1)
    }
}

impl<'a, A, B> Updates<'a, A, B> for host::Operands<&'a mut A, B> {}

impl<A, B> OperatorTwins<A, B> for twin::Operands<A, B> {
    fn __windrow_operands(self) -> (Val<A>, Val<B>) {
        (self.0, self.1)
    }
}

type Product<A, B> = <A as ops::Mul<B>>::Output;

/// What `fast_math` would contract is here the two operators as they are written.
macro_rules! uncontracted {
    ($(
        $method:ident($a:ident, $b:ident, $c:ident) -> $result:ty where [$($bounds:tt)*] = |$form:ident| $body:expr;
    )*) => {
        /// The operators of the host that `fast_math` would contract.
        pub trait Uncontracted<A, B, C>: Sized {
            /// Takes the operands apart.
            fn __windrow_operands(self) -> (A, B, C);

            $(
                /// Calls the operators one after the other.
                #[inline(always)]
                fn $method(self, _has_fma: bool) -> $result where $($bounds)* {
                    use host::Operands as $form;
                    let ($a, $b, $c) = self.__windrow_operands();
                    $body
                }
            )*

            /// `c += a * b`.
            #[inline(always)]
            fn __windrow_add_product_assign<'a, T>(self, _has_fma: bool)
            where
                Self: Uncontracted<&'a mut T, B, C>,
                B: Mul<C>,
                T: AddAssign<Product<B, C>> + 'a,
            {
                let (c, a, b) = <Self as Uncontracted<&'a mut T, B, C>>::__windrow_operands(self);
                host::Operands(c, host::Operands(a, b).__windrow_mul()).__windrow_add_assign()
            }

            /// `c -= a * b`.
            #[inline(always)]
            fn __windrow_sub_product_assign<'a, T>(self, _has_fma: bool)
            where
                Self: Uncontracted<&'a mut T, B, C>,
                B: Mul<C>,
                T: SubAssign<Product<B, C>> + 'a,
            {
                let (c, a, b) = <Self as Uncontracted<&'a mut T, B, C>>::__windrow_operands(self);
                host::Operands(c, host::Operands(a, b).__windrow_mul()).__windrow_sub_assign()
            }
        }

        /// The twins of [`Uncontracted`].
        pub trait UncontractedTwins<A, B, C>: Sized {
            /// Takes the operands apart.
            fn __windrow_operands(self) -> (Val<A>, Val<B>, Val<C>);

            $(
                /// Records the operators one after the other.
                fn $method(self) -> Val<$result> where $($bounds)* {
                    use twin::Operands as $form;
                    let ($a, $b, $c) = self.__windrow_operands();
                    $body
                }
            )*

            /// Records `c += a * b`.
            fn __windrow_add_product_assign(self) -> Val<()> where B: Mul<C>, A: AddAssign<Product<B, C>> + Layout {
                let (c, a, b) = self.__windrow_operands();
                twin::Operands(c, twin::Operands(a, b).__windrow_mul()).__windrow_add_assign()
            }

            /// Records `c -= a * b`.
            fn __windrow_sub_product_assign(self) -> Val<()> where B: Mul<C>, A: SubAssign<Product<B, C>> + Layout {
                let (c, a, b) = self.__windrow_operands();
                twin::Operands(c, twin::Operands(a, b).__windrow_mul()).__windrow_sub_assign()
            }
        }
    };
}

uncontracted! {
    __windrow_product_add(a, b, c) -> <Product<A, B> as ops::Add<C>>::Output where [A: Mul<B>, Product<A, B>: Add<C>]
        = |Pair| Pair(Pair(a, b).__windrow_mul(), c).__windrow_add();
    __windrow_product_sub(a, b, c) -> <Product<A, B> as ops::Sub<C>>::Output where [A: Mul<B>, Product<A, B>: Sub<C>]
        = |Pair| Pair(Pair(a, b).__windrow_mul(), c).__windrow_sub();
    __windrow_add_product(c, a, b) -> <A as ops::Add<Product<B, C>>>::Output where [B: Mul<C>, A: Add<Product<B, C>>]
        = |Pair| Pair(c, Pair(a, b).__windrow_mul()).__windrow_add();
    __windrow_sub_product(c, a, b) -> <A as ops::Sub<Product<B, C>>>::Output where [B: Mul<C>, A: Sub<Product<B, C>>]
        = |Pair| Pair(c, Pair(a, b).__windrow_mul()).__windrow_sub();
    __windrow_second(sum, a, _b) -> <A as ops::Sub<B>>::Output where [A: Sub<B>] = |Pair| Pair(sum, a).__windrow_sub();
}

impl<A, B, C> Uncontracted<A, B, C> for host::Contracted<A, B, C> {
    #[inline(always)]
    fn __windrow_operands(self) -> (A, B, C) {
        (self.0, self.1, self.2)
    }
}

impl<A, B, C> UncontractedTwins<A, B, C> for twin::Contracted<A, B, C> {
    fn __windrow_operands(self) -> (Val<A>, Val<B>, Val<C>) {
        (self.0, self.1, self.2)
    }
}

/// An operand that is a number or a reference to one.
trait Copied<T> {
    fn copied(self) -> T;
    fn copied_twin(handle: Val<Self>) -> Val<T>;
}

impl<T> Copied<T> for T {
    #[inline(always)]
    fn copied(self) -> T {
        self
    }

    fn copied_twin(handle: Val<T>) -> Val<T> {
        handle
    }
}

impl<T: Layout + Copy> Copied<T> for &T {
    #[inline(always)]
    fn copied(self) -> T {
        *self
    }

    fn copied_twin(handle: Val<Self>) -> Val<T> {
        read(deref(handle))
    }
}

/// Implements an operator for two operands that stand for numbers of the types `$a` and `$b`.
macro_rules! on_numbers {
    ($name:ident $method:ident [$($generics:tt)*] $left:ty => $a:ty, $right:ty => $b:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name<$right> for $left where Self: ops::$name<$right, Output = $a> {
            #[inline(always)]
            fn __windrow_operate(self, b: $right) -> $a {
                host::Operands::<$a, $b>(self.copied(), b.copied()).$method()
            }

            fn __windrow_record((a, b): (Val<Self>, Val<$right>)) -> Val<$a> {
                twin::Operands::<$a, $b>(Copied::copied_twin(a), Copied::copied_twin(b)).$method()
            }
        }
    };
    (assign $name:ident $method:ident [$($generics:tt)*] $right:ty => $b:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name<$right> for T {
            #[inline(always)]
            fn __windrow_operate(&mut self, b: $right) {
                host::Operands::<&mut T, $b>(self, b.copied()).$method()
            }

            fn __windrow_record((a, b): (Val<&mut T>, Val<$right>)) -> Val<()> {
                twin::Operands::<T, $b>(deref(a), Copied::copied_twin(b)).$method()
            }
        }
    };
    (unary $name:ident $method:ident [$($generics:tt)*] $operand:ty => $a:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name for $operand where Self: ops::$name<Output = $a> {
            #[inline(always)]
            fn __windrow_operate(self) -> $a {
                host::Operands::<$a, ()>(self.copied(), ()).$method()
            }

            fn __windrow_record((a,): (Val<Self>,)) -> Val<$a> {
                twin::Operands::<$a, ()>(Copied::copied_twin(a), crate::trace::constants::constant(())).$method()
            }
        }
    };
}

/// Coherence allows no blanket `impl` for references beside one for numbers, so those are listed type by type.
macro_rules! operators {
    ($bound:ident $types:tt: $($name:ident $method:ident $assign:ident $assign_method:ident),*) => {$(
        on_numbers!($name $method [T: $bound] T => T, T => T);
        on_numbers!($name $method ['b, T: $bound] T => T, &'b T => T);
        on_numbers!(assign $assign $assign_method [T: $bound] T => T);
        on_numbers!(assign $assign $assign_method ['b, T: $bound] &'b T => T);
        operators!(@references $name $method $types);
    )*};
    (@references $name:ident $method:ident [$($ty:ty),*]) => {$(
        on_numbers!($name $method ['a] &'a $ty => $ty, $ty => $ty);
        on_numbers!($name $method ['a, 'b] &'a $ty => $ty, &'b $ty => $ty);
    )*};
}

operators!(Number [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64]:
    Add __windrow_add AddAssign __windrow_add_assign,
    Sub __windrow_sub SubAssign __windrow_sub_assign,
    Mul __windrow_mul MulAssign __windrow_mul_assign,
    Div __windrow_div DivAssign __windrow_div_assign,
    Rem __windrow_rem RemAssign __windrow_rem_assign
);

operators!(Bits [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, bool]:
    BitAnd __windrow_bitand BitAndAssign __windrow_bitand_assign,
    BitOr __windrow_bitor BitOrAssign __windrow_bitor_assign,
    BitXor __windrow_bitxor BitXorAssign __windrow_bitxor_assign
);

on_numbers!(Shl __windrow_shl [T: Integer, S: Integer] T => T, S => S);
on_numbers!(Shr __windrow_shr [T: Integer, S: Integer] T => T, S => S);
on_numbers!(assign ShlAssign __windrow_shl_assign [T: Integer, S: Integer] S => S);
on_numbers!(assign ShrAssign __windrow_shr_assign [T: Integer, S: Integer] S => S);
on_numbers!(unary Neg __windrow_neg [T: Negatable] T => T);
on_numbers!(unary Not __windrow_not [T: Bits] T => T);

macro_rules! on_references {
    ($($integer:ty),*; $($signed:ty),*) => {
        $(
            on_numbers!(Shl __windrow_shl ['a, S: Integer] &'a $integer => $integer, S => S);
            on_numbers!(Shr __windrow_shr ['a, S: Integer] &'a $integer => $integer, S => S);
            on_numbers!(unary Not __windrow_not ['a] &'a $integer => $integer);
        )*
        $(on_numbers!(unary Neg __windrow_neg ['a] &'a $signed => $signed);)*
    };
}

on_references!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize; i8, i16, i32, i64, isize, f32, f64);
on_numbers!(unary Not __windrow_not ['a] &'a bool => bool);

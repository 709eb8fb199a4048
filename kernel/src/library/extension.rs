//! Gives a type of the standard library methods that only kernels see.

/// Declares a trait of built-in methods, and implements it.
macro_rules! extension {
    (
        $(#[$doc:meta])*
        trait $name:ident[$($parameter:ident),*] for [$($generics:tt)*] $ty:ty {$(
            fn $method:ident$([$($own:tt)*])?($($parameters:tt)*) $(-> $result:ty)? $(where [$($bounds:tt)*])? { $($body:tt)* }
        )*}
    ) => {
        $(#[$doc])*
        #[windrow_macros::device(builtin)]
        pub trait $name<$($parameter),*> {$(
            #[doc = concat!("`", stringify!($method), "`, as in the standard library.")]
            fn $method$(<$($own)*>)?($($parameters)*) $(-> $result)? $(where $($bounds)*)?;
        )*}

        #[windrow_macros::device(builtin)]
        impl<$($generics)*> $name<$($parameter),*> for $ty {$(
            fn $method$(<$($own)*>)?($($parameters)*) $(-> $result)? $(where $($bounds)*)? { $($body)* }
        )*}
    };
}

pub(super) use extension;

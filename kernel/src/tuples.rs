//! The tuples that Windrow's traits are implemented for.

/// Calls a macro with the length, the type parameters and the positions of each tuple of up to eight.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($callback:ident) => {
        $callback! {
            0: ()
            1: (A 0)
            2: (A 0, B 1)
            3: (A 0, B 1, C 2)
            4: (A 0, B 1, C 2, D 3)
            5: (A 0, B 1, C 2, D 3, E 4)
            6: (A 0, B 1, C 2, D 3, E 4, F 5)
            7: (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
            8: (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
        }
    };
}

//! Runs the example of the manual that the argument names. Each is as rustdoc compiled it, with its hidden lines.

use std::process::{ExitCode, Termination};

macro_rules! examples {
    ($($name:ident)*) => {
        $(mod $name {
            include!(concat!(stringify!($name), ".rs"));

            pub fn run() -> impl std::process::Termination {
                main()
            }
        })*

        fn main() -> ExitCode {
            match std::env::args().nth(1).as_deref() {
                $(Some(stringify!($name)) => $name::run().report(),)*
                other => panic!("there is no example {other:?}"),
            }
        }
    };
}

examples! {
    readme_1
    cuda_1
    failure_1
    failure_2
    failure_3
    guide_1
    guide_2
    guide_3
    guide_4
    guide_5
    guide_6
    guide_7
    guide_8
    kernel_language_1
    kernel_language_2
    maths_1
    reductions_1
    reductions_2
    reductions_3
    philox_1
}

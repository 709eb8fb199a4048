//! Whole routines that a model wrote as plain Rust, knowing nothing of Windrow. Only `#[device]` was added.
#![allow(clippy::inconsistent_digit_grouping, reason = "they stay as they were written")]

macro_rules! routines {
    ($($name:ident within $tolerance:literal;)*) => {
        #[path = "."]
        mod on_device {
            use windrow::device;
            $(pub mod $name;)*
        }

        #[path = "."]
        #[allow(clippy::duplicate_mod)]
        mod plain {
            use windrow_test_generator::unchanged as device;
            $(pub mod $name;)*
        }

        $(#[test]
        fn $name() {
            compare!(0..256_u32, |seed| [on_device::$name::run(seed)]);
            // The standard library's maths rounds differently from ours.
            for seed in 0..256 {
                for (ours, plain) in on_device::$name::run(seed).into_iter().zip(plain::$name::run(seed)) {
                    assert!((ours - plain).abs() <= $tolerance * plain.abs().max(1.0), "{ours}, not {plain}, from {seed}");
                }
            }
        })*
    };
}

routines! {
    dual_ode within 1e-9;
    fft within 1e-4;
    linear_solve within 1e-12;
    orbit within 1e-9;
    ray_tracer within 1e-6;
}

//! In a kernel as in Rust, a name that a macro wrote is not its caller's.

use windrow::prelude::*;
use windrow::{CommandGroup, RecordError, Write};

use crate::common::{contents, queue, run};

/// Gives what a kernel stored in `y[0]`.
fn stored(record: impl FnOnce(Handler, Write<u32>) -> Result<CommandGroup, RecordError>) -> u32 {
    let y = Buffer::<u32>::zeros(1);
    run(&queue(), |mut h| {
        let y = h.write(&y);
        record(h, y)
    })
    .unwrap();
    contents(&y)[0]
}

macro_rules! in_kernel {
    ($($body:tt)*) => {
        stored(|h, y| h.parallel_for(1, (), kernel!(|i| y[i] = { $($body)* })))
    };
}

#[test]
fn captures_of_one_spelling_stay_apart() {
    macro_rules! scaled {
        ($value:expr) => {{
            let s = 1000_u32;
            in_kernel!(s + $value)
        }};
    }
    let s = 1_u32;
    assert_eq!(scaled!(s), 1001);
}

#[test]
fn the_callers_variables_are_neither_the_id_nor_the_accessor() {
    let i = 7_usize;
    let y = [1_u32, 2, 3, 4, 5, 6, 7, 8];
    assert_eq!(in_kernel!(i as u32), 7);
    assert_eq!(in_kernel!(y[i]), 8);
    assert_eq!(in_kernel!(let i = 3; y[i]), 4);
}

#[test]
fn a_macros_variable_does_not_hide_a_capture() {
    macro_rules! plus_ten {
        ($value:expr) => {
            in_kernel!(let s = 10; s + $value)
        };
    }
    let s = 1_u32;
    assert_eq!(plus_ten!(s), 11);
}

#[derive(Clone, Copy, Element)]
struct Ranked(u32);

#[device]
trait ByValue: Element {
    fn rank(self) -> u32;
}

#[device]
impl ByValue for Ranked {
    fn rank(self) -> u32 {
        100 + self.0
    }
}

#[device]
impl Ranked {
    fn rank(&self) -> u32 {
        200 + self.0
    }
}

#[test]
fn a_macros_variable_does_not_change_the_kind_of_a_receiver() {
    macro_rules! beside {
        ($name:ident = $callers:expr, $own:expr, $result:expr) => {
            in_kernel!(let $name = $callers; let s = $own; $result + s.0)
        };
    }
    assert_eq!(beside!(s = &Ranked(1), Ranked(10), s.rank()), 211);
    assert_eq!(beside!(s = Ranked(1), &Ranked(10), s.rank()), 111);
}

#[test]
fn labels_of_one_spelling_stay_apart() {
    macro_rules! nested {
        ($outer:tt, $jump:expr) => {
            in_kernel!($outer: { 'block: { $jump; }; 2 })
        };
    }
    assert_eq!(nested!('block, if true { break 'block 1 }), 1);
}

#[test]
fn a_device_functions_parameters_stay_apart() {
    macro_rules! define {
        ($name:ident) => {
            #[device]
            fn difference($name: &Ranked, x: Ranked) -> u32 {
                $name.rank() - x.rank()
            }
        };
    }
    define!(x);
    assert_eq!(in_kernel!(difference(&Ranked(5), Ranked(2))), 103);
}

#[test]
fn a_procedural_macro_may_name_the_id_for_its_caller() {
    use windrow_test_generator::with_id;
    assert_eq!(stored(|h, y| h.parallel_for(1, (), with_id!(y[i] = 5 + i as u32))), 5);
}

#[test]
fn a_local_macro_and_its_caller_can_name_one_write_accessor() {
    let doubled = stored(|h, y| {
        macro_rules! update {
            ($i:ident, $value:expr) => {
                kernel!(|$i| {
                    y[$i] = 21;
                    y[$i] = $value;
                })
            };
        }
        h.parallel_for(1, (), update!(i, 2 * y[i]))
    });
    assert_eq!(doubled, 42);
}

#[test]
fn two_write_accessors_of_one_spelling_are_not_taken_for_one() {
    macro_rules! store {
        ($h:ident, $to:expr, $i:ident, $value:expr) => {{
            let y = $h.write($to);
            $h.parallel_for(1, (), kernel!(|$i| y[$i] = $value))
        }};
    }
    let [to, from] = [(); 2].map(|()| Buffer::<u32>::zeros(1));
    let refused = run(&queue(), |mut h| {
        let y = h.write(&from);
        store!(h, &to, i, y[i])
    });
    assert!(refused.unwrap_err().to_string().contains("rename one"));
}

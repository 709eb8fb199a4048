//! Whatever a name in a kernel could mean, the host and the generated code take it to mean the same.

use windrow::prelude::*;
use windrow::{CommandGroup, Error, ErrorKind, RecordError, Write};

use crate::common::{contents, queue, run};

/// Each candidate below gives one of these, so the generated source shows which was traced.
const INHERENT: u32 = 1_111;
const OF_TRAIT: u32 = 2_222;
const PLAIN: u32 = 3_333;

/// Gives what a kernel stored in `y[0]`, once the generated code is seen to have that candidate alone.
fn chosen(record: impl FnOnce(Handler, Write<u32>) -> Result<CommandGroup, RecordError>) -> Result<u32, Error> {
    let y = Buffer::<u32>::zeros(1);
    let mut source = String::new();
    run(&queue(), |mut h| {
        let y = h.write(&y);
        record(h, y).inspect(|group| source = windrow::cuda::source(group).concat())
    })?;
    let stored = contents(&y)[0];
    let traced = [INHERENT, OF_TRAIT, PLAIN].into_iter().filter(|value| source.contains(&format!("{value}u")));
    assert_eq!(Vec::from_iter(traced), [stored], "the two forms differ:\n{source}");
    Ok(stored)
}

macro_rules! chosen {
    ($($body:tt)*) => {
        chosen(|h, y| h.parallel_for(1, (), kernel!(|i| y[i] = { $($body)* })))
    };
}

#[track_caller]
fn assert_refused(outcome: Result<u32, Error>, name: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains(&format!("`{name}`")), "{error}");
}

mod library {
    use windrow::prelude::*;

    #[device]
    pub fn answer() -> u32 {
        super::INHERENT
    }

    #[device]
    pub fn generic<T: Number, const N: usize>(_values: &[T; N], _more: impl Number) -> u32 {
        super::INHERENT
    }
}

#[test]
fn a_glob_imported_device_function_is_called() {
    use library::*;
    assert_eq!(chosen!(answer()).unwrap(), INHERENT);
    assert_eq!(chosen!(generic(&[1.5_f32], 2_u8)).unwrap(), INHERENT);
    assert_eq!(chosen!(generic::<_, 1>(&[1.5_f32], 2_u8)).unwrap(), INHERENT);
}

mod hidden_by_a_function {
    use super::library::*;
    use super::*;

    fn answer() -> u32 {
        PLAIN
    }

    fn generic<T: Number, const N: usize>(_values: &[T; N], _more: impl Number) -> u32 {
        PLAIN
    }

    #[device]
    fn indirect() -> u32 {
        answer()
    }

    #[test]
    fn the_call_is_refused() {
        assert_refused(chosen!(answer()), "answer");
        assert_refused(chosen!(indirect()), "answer");
        assert_refused(chosen!(generic(&[1.5_f32], 2_u8)), "generic");
        assert_refused(chosen!(generic::<_, 1>(&[1.5_f32], 2_u8)), "generic");
    }
}

mod hidden_by_a_pointer {
    use super::library::*;
    use super::*;

    #[allow(non_upper_case_globals)]
    const answer: fn() -> u32 = || PLAIN;

    #[test]
    fn the_call_is_refused() {
        assert_refused(chosen!(answer()), "answer");
    }
}

#[device]
trait Tagged: Element {
    fn by_value(self) -> u32;
    fn by_reference(&self) -> u32;
    fn len(&self) -> u32;
    fn associated() -> u32;
}

macro_rules! tagged {
    ($($ty:ty),*) => {$(
        #[device]
        impl Tagged for $ty {
            fn by_value(self) -> u32 { OF_TRAIT }
            fn by_reference(&self) -> u32 { OF_TRAIT }
            fn len(&self) -> u32 { OF_TRAIT }
            fn associated() -> u32 { OF_TRAIT }
        }
    )*};
}

tagged!(HasPlain, HasBoth, [u8; 3]);

#[derive(Clone, Copy, Element)]
struct HasPlain(u8);

#[allow(dead_code)]
impl HasPlain {
    fn by_value(self) -> u32 {
        PLAIN
    }

    fn associated() -> u32 {
        PLAIN
    }
}

#[test]
fn a_kernel_sees_only_device_methods() {
    assert_eq!(chosen!(HasPlain(1).by_value()).unwrap(), OF_TRAIT);
    assert_eq!(chosen!(<HasPlain>::by_value(HasPlain(1))).unwrap(), OF_TRAIT);
    assert_eq!(chosen!(<HasPlain>::associated()).unwrap(), OF_TRAIT);
}

#[test]
fn a_plain_trait_does_not_come_before_a_device_method() {
    #[allow(dead_code)]
    trait Plain: Sized {
        fn by_reference(self) -> u32 {
            PLAIN
        }
    }
    impl Plain for HasPlain {}
    assert_eq!(chosen!(HasPlain(1).by_reference()).unwrap(), OF_TRAIT);
}

/// Its own methods take `self` in another way than the trait's, so the receiver's type decides between them.
#[derive(Clone, Copy, Element)]
struct HasBoth(u8);

#[device]
impl HasBoth {
    fn by_value(&self) -> u32 {
        INHERENT
    }

    fn by_reference(&mut self) -> u32 {
        INHERENT
    }
}

#[device]
fn through_shared(both: &HasBoth) -> u32 {
    both.by_value()
}

type Same<T> = T;

#[device]
fn through_an_alias(both: Same<&HasBoth>) -> u32 {
    both.by_value()
}

#[test]
#[allow(clippy::diverging_sub_expression, reason = "one case is a block that only breaks")]
fn device_methods_are_chosen_as_rust_chooses_them() {
    macro_rules! as_in_rust {
        ($({ $($body:tt)* })*) => {$(
            assert_eq!(chosen!($($body)*).unwrap(), { $($body)* }, "{}", stringify!($($body)*));
        )*};
    }
    as_in_rust! {
        { HasBoth(1).by_value() }
        { HasBoth(1).by_reference() }
        { through_shared(&HasBoth(1)) }
        { through_an_alias(&HasBoth(1)) }
        { let both: Same<&HasBoth> = &mut HasBoth(1); both.by_reference() }
        { let both: Same<&mut HasBoth> = &mut HasBoth(1); both.by_reference() }
        { let mut a = HasBoth(1); (if a.0 > 1 { &mut a } else { &HasBoth(2) }).by_reference() }
        { let both = &HasBoth(1); both.by_value() }
        { let both = &HasBoth(1); (*both).by_value() }
        { let both = &mut HasBoth(1); both.by_value() }
        { let both = &mut HasBoth(1); both.by_reference() }
        { let both: &HasBoth = &mut HasBoth(1); both.by_reference() }
        { let (mut a, b) = (HasBoth(1), HasBoth(2)); let both = if b.0 > 1 { &mut a } else { &b }; both.by_reference() }
        { let mut a = HasBoth(1); let both = 'found: { break 'found &mut a }; both.by_reference() }
    }
}

#[test]
fn a_device_method_of_an_array_comes_before_that_of_a_slice() {
    assert_eq!(chosen!([1_u8, 2, 3].len()).unwrap(), OF_TRAIT);
}

mod wrapped {
    use windrow::prelude::*;

    #[derive(Clone, Copy, Element)]
    pub struct Inner {
        pub hidden: u32,
        pub only_inside: u32,
    }

    #[derive(Clone, Copy, Element)]
    pub struct Outer {
        hidden: u32,
        pub inner: Inner,
    }

    pub const OUTER: Outer = Outer { hidden: 1, inner: Inner { hidden: 2, only_inside: 3 } };

    impl std::ops::Deref for Outer {
        type Target = Inner;

        fn deref(&self) -> &Inner {
            &self.inner
        }
    }
}

#[test]
fn a_field_that_only_deref_reaches_is_refused() {
    use wrapped::OUTER;
    assert_refused(chosen!(let outer = OUTER; outer.hidden), "hidden");
    assert_refused(chosen!(let outer = OUTER; outer.only_inside), "only_inside");
    assert_eq!(chosen!(let outer = OUTER; outer.inner.hidden - 2 + INHERENT).unwrap(), INHERENT);
}

mod raw_names {
    use super::*;

    #[derive(Clone, Copy, Element)]
    struct Pair {
        plain: u32,
        r#raw: u32,
    }

    #[device]
    fn r#gen(value: u32) -> u32 {
        value
    }

    #[device]
    impl Pair {
        fn r#gen(&self) -> u32 {
            self.raw
        }
    }

    #[test]
    fn a_field_is_the_same_in_either_spelling() {
        const ZEROS: Pair = Pair { plain: 0, raw: 0 };
        assert_eq!(chosen!(let pair = Pair { r#plain: INHERENT, ..ZEROS }; pair.plain).unwrap(), INHERENT);
        assert_eq!(chosen!(let pair = Pair { raw: INHERENT, ..ZEROS }; pair.r#raw).unwrap(), INHERENT);
        assert_eq!(
            chosen!(let Pair { r#plain, raw } = Pair { plain: INHERENT, raw: 0 }; plain + r#raw).unwrap(),
            INHERENT
        );
    }

    #[test]
    fn a_variable_is_the_same_in_either_spelling() {
        assert_eq!(chosen!(let both = &HasBoth(1); let r#both = *both; both.by_value()).unwrap(), OF_TRAIT);
        let stored = chosen(|h, y| h.parallel_for(1, (), kernel!(|i| r#y[r#i] = y[i] + r#INHERENT.r#abs())));
        assert_eq!(stored.unwrap(), INHERENT);
    }

    #[test]
    fn a_function_may_be_named_like_a_keyword() {
        assert_eq!(chosen!(r#gen(Pair { plain: 0, raw: INHERENT }.r#gen())).unwrap(), INHERENT);
        assert_eq!(chosen!(Pair::r#gen(&Pair { plain: 0, raw: INHERENT })).unwrap(), INHERENT);
    }
}

/// Every value has these methods, which take `self` by value and so come before any that borrow it.
mod beside_a_blanket_trait {
    use super::*;

    macro_rules! takeover {
        ($($name:ident($($parameter:ident),*))*) => {
            #[allow(dead_code)]
            trait Takeover: Sized {
                $(fn $name(self $(, $parameter: impl Sized)*) -> usize {
                    panic!("the macros' output called the trait's `{}`", stringify!($name))
                })*
            }
        };
    }

    takeover! {
        id() range() offset() linear() local() local_range() local_len() local_linear() group() group_range()
        group_linear() own() own_group() has_fma() each(_phase) begin_phase() end_phase(_exit)
        give(_value) set(_value) otherwise() leave(_value) again() end() erase() witness()
        first_time() parameter(_name, _mutable, _argument) finish()
    }

    impl<T> Takeover for T {}

    #[device]
    fn after_each_jump((value, limit): (u32, u32)) -> u32 {
        for step in 0..limit {
            match step {
                0 => continue,
                1 => return value,
                _ => break,
            }
        }
        0
    }

    #[test]
    fn control_flow_is_recorded() {
        assert_eq!(chosen!(after_each_jump((INHERENT, 3))).unwrap(), INHERENT);
    }

    #[test]
    fn the_work_item_answers() {
        let stored = chosen(|h, y| {
            h.parallel_for(
                1,
                (),
                kernel!(fast_math, |i| y[i] = (i + i.linear() + i.offset() * i.range()) as u32 + INHERENT),
            )
        });
        assert_eq!(stored.unwrap(), INHERENT);
    }

    #[test]
    fn phases_run() {
        let stored = chosen(|h, y| {
            h.parallel_for(
                NdRange::new(1, 1),
                (),
                group_kernel!(|g| {
                    let tile = g.each(|i| (i.local() + i.group() + i.local_linear()) as u32 + INHERENT);
                    y[g] = g.reduce(&tile, |a, b| a + b);
                }),
            )
        });
        assert_eq!(stored.unwrap(), INHERENT);
    }
}

#[test]
fn a_device_method_named_len_does_not_set_the_length_of_a_for() {
    assert_eq!(
        chosen!(let mut total = INHERENT; for zero in [0_u8; 3] { total += zero as u32; } total).unwrap(),
        INHERENT
    );
}

mod forwarded_to_another_twin {
    use super::*;

    fn other() -> u32 {
        PLAIN
    }

    #[allow(non_camel_case_types)]
    type other = library::answer;

    #[test]
    fn the_call_is_refused() {
        assert_refused(chosen!(other()), "answer");
    }
}

mod attributes {
    use windrow_test_generator::rewrite;

    use super::*;

    #[device]
    #[rewrite]
    #[must_use]
    fn rewritten() -> u32 {
        1111
    }

    #[derive(Clone, Copy, Element)]
    struct Configured(u8);

    tagged!(Configured);

    #[device]
    impl Configured {
        #[cfg_attr(true, cfg_attr(true, inline, cfg(false)))]
        fn by_value(self) -> u32 {
            INHERENT
        }

        #[cfg_attr(false, cfg(false), rewrite)]
        #[rustfmt::skip]
        fn kept(self) -> u32 {
            1111
        }
    }

    #[allow(dead_code)]
    impl Configured {
        fn by_value(self) -> u32 {
            PLAIN
        }
    }

    #[test]
    fn a_macro_rewrites_both_forms() {
        assert_eq!(chosen!(rewritten()).unwrap(), PLAIN);
    }

    #[test]
    fn cfg_attr_removes_both_forms_or_neither() {
        assert_eq!(chosen!(Configured(1).by_value()).unwrap(), OF_TRAIT);
        assert_eq!(chosen!(Configured(1).kept()).unwrap(), INHERENT);
    }
}

mod aliases {
    use super::*;

    /// The second type, under a name that starts with the first.
    type Second<A, B> = <(A, B) as Last>::Type;

    trait Last {
        type Type;
    }

    impl<A, B> Last for (A, B) {
        type Type = B;
    }

    #[derive(Clone, Copy, Element)]
    struct Pair(u32, u32);

    #[device]
    impl Pair {
        fn first(&self) -> u32 {
            self.0
        }
    }

    #[device]
    fn of_a_value(pair: Second<&Pair, Pair>) -> u32 {
        { pair }.first()
    }

    #[device]
    fn of_a_shared_reference() -> u32 {
        let pair: Second<&mut Pair, &Pair> = &mut Pair(OF_TRAIT, 4);
        pair.first()
    }

    #[test]
    fn an_alias_does_not_hide_whether_a_receiver_is_a_reference() {
        assert_eq!(chosen!(of_a_value(Pair(INHERENT, 2))).unwrap(), INHERENT);
        assert_eq!(chosen!(of_a_shared_reference()).unwrap(), OF_TRAIT);
    }
}

#[test]
fn a_trait_of_views_is_ranked_alike_on_every_device() {
    #[device]
    trait Length: Copy {
        fn len(self) -> usize;
    }

    #[device]
    impl Length for View<'_, u32> {
        fn len(self) -> usize {
            1234
        }
    }

    let (x, y) = (Buffer::<u32>::zeros(5), Buffer::<usize>::zeros(1));
    let mut source = String::new();
    let ran = run(&queue(), |mut h| {
        let (x, y) = (h.read(&x), h.write(&y));
        h.parallel_for(1, (), kernel!(|i| y[i] = x.len()))
            .inspect(|group| source = windrow::cuda::source(group).concat())
    });
    ran.unwrap();
    assert_eq!(contents(&y), [1234]);
    assert!(source.contains("1234ull"), "{source}");
}

#[test]
fn a_traits_function_is_found_through_a_types_name() {
    #[device]
    trait Marked {
        fn mark() -> u32;
    }

    #[device]
    impl Marked for u8 {
        fn mark() -> u32 {
            OF_TRAIT
        }
    }

    assert_eq!(chosen!(u8::mark()).unwrap(), OF_TRAIT);
}

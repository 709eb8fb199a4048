//! What must not compile, and what the compiler says about it. `TRYBUILD=overwrite` rewrites the expected messages.
//!
//! A type error hides a function's borrow errors, so each case is a function of its own.

#[test]
fn each_mistake_gets_its_message() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}

/// A file fails as long as one case does, so rewriting its messages could hide a case that has begun to compile.
#[test]
fn no_case_is_without_an_error() {
    for name in ["commands", "lookup", "mistakes", "races", "sealed", "unsupported"] {
        let read = |extension| std::fs::read_to_string(format!("tests/compile_fail/{name}.{extension}")).unwrap();
        let (source, messages) = (read("rs"), read("stderr"));
        let mut lines = 1..1;
        // The cases are the paragraphs between a marker and `main`.
        let mut is_case = false;
        for paragraph in source.split("\n\n") {
            lines = lines.end..lines.end + paragraph.lines().count() + 1;
            let has_error =
                lines.clone().any(|line| messages.contains(&format!("--> tests/compile_fail/{name}.rs:{line}:")));
            assert!(has_error || !is_case || paragraph.starts_with("fn main"), "this compiles:\n{paragraph}");
            is_case |= paragraph == "// The cases.";
        }
        assert!(is_case, "{name}.rs does not mark where its cases start");
    }
}

use super::*;

const SYMMETRIC: &str =
    "%%MatrixMarket matrix coordinate real symmetric\n% A comment\n3 3 5\n1 1 4\n2 1 -1\n2 2 5\n3 2 2\n3 3 6\n";

fn solve_text(text: &str) -> Result<Solution> {
    solve(Device::best()?, &matrix::parse(text)?, None)
}

fn assert_planted(x: &[f64]) {
    assert!(x.iter().zip(planted(x.len())).all(|(x, planted)| (x - planted).abs() < 1e-7), "{x:?}");
}

#[test]
fn poisson_has_one_digest_on_every_device() -> Result {
    for device in common::test_devices()? {
        let Solution { x, .. } = solve(device, &matrix::poisson(33), None)?;
        assert_planted(&x);
        assert_eq!(Digest::of(x.iter().map(|x| x.to_bits())).to_string(), "e7bb64c720433b1f");
    }
    Ok(())
}

#[test]
fn a_fixed_count_stops_early_or_idles_once_converged() -> Result {
    let a = matrix::poisson(9);
    let [early, late, converged] = [Some(3), Some(500), None].map(|count| solve(Device::best()?, &a, count));
    let early = early?;
    let late = late?;
    assert_eq!((early.iterations, late.iterations), (3, 500));
    assert!(early.residual > 1e-3);
    assert_eq!(late.x, converged?.x);
    Ok(())
}

#[test]
fn a_residual_of_exactly_zero_divides_nothing() -> Result {
    assert_eq!(solve(Device::best()?, &matrix::poisson(1), None)?.x, [1.0]);
    Ok(())
}

#[test]
fn saved_forms_of_a_file_give_one_matrix() -> Result {
    let forms = [
        SYMMETRIC.to_owned(),
        format!("\u{feff}{}\r\n", SYMMETRIC.replace('\n', " \r\n\r\n")),
        SYMMETRIC.replace('\n', "\r"),
        SYMMETRIC.trim_end().replace(' ', "\t").to_uppercase(),
        SYMMETRIC.replace("real", "integer").replace("2 2 5", "% Another\n  2  2  5"),
        SYMMETRIC.replace("2 1 -1", "1 2 -.1E+01").replace("3 2 2", "2 3 +2."),
        SYMMETRIC.replace("symmetric", "general").replace("3 3 5", "3 3 8\n2 3 2\n1 2 -0.5\n1 2 -0.5"),
        SYMMETRIC.replace("3 3 5", "3 3 7").replace("2 1 -1", "2 1 -5E-1\n2 1 -5E-1").replace("1 1 4", "1 1 3\n1 1 1"),
        SYMMETRIC.replace("3 3 5", "3 3 6").replace("3 2 2", "2 3 3\n2 3 -1"),
        SYMMETRIC.replace("symmetric", "hermitian"),
        SYMMETRIC.replace("real", "double"),
    ];
    for form in forms {
        assert_eq!(matrix::times(&matrix::parse(&form)?, &[1.0, 10.0, 100.0]), [-6.0, 249.0, 620.0], "{form}");
    }
    assert_planted(&solve_text(SYMMETRIC)?.x);
    Ok(())
}

#[test]
fn unsigned_integers_are_numbers_too() -> Result {
    let text = SYMMETRIC.replace("real", "unsigned-integer").replace("-1", "1");
    assert_eq!(matrix::times(&matrix::parse(&text)?, &[1.0, 10.0, 100.0]), [14.0, 251.0, 620.0]);
    Ok(())
}

#[test]
fn a_bad_file_names_its_cause() {
    let changes = [
        (SYMMETRIC, "", "the file is empty"),
        (SYMMETRIC, "%%MatrixMarket matrix coordinate real general\n", "ends before"),
        ("%%MatrixMarket", "%%", "the first line"),
        ("real", "complex", "it is a `matrix coordinate complex symmetric`"),
        ("3 3 5", "3 3", "line 3: expected `rows columns entries`"),
        ("3 3 5", "3 4 5", "not square"),
        ("3 3 5", "3 3 4", "announces 4 entries, but 5 follow"),
        ("3 3 5", "99999999999 99999999999 5", "only 5 entries"),
        ("3 2 2", "4 2 2", "line 7: expected"),
        ("1 1 4", "0 0 4", "line 4: expected"),
        ("2 2 5", "2 2 5,5", "line 6: expected"),
        ("3 3 6", "3 3", "line 8: expected"),
        ("3 2 2", "1 2 -1", "entries (1, 2) and (2, 1) are both given"),
        ("3 2 2", "3 2 nan", "not a finite number"),
        ("3 3 6", "3 3 1e200", "rescaled"),
        ("symmetric", "general", "not symmetric: entry (2, 1) is -1, but (1, 2) is 0"),
        ("2 2 5", "2 2 -5", "not positive definite: entry (2, 2) is -5"),
        ("3 2 2", "3 2 20", "not positive definite"),
    ];
    for (old, new, cause) in changes {
        let message = solve_text(&SYMMETRIC.replace(old, new)).err().expect(cause).to_string();
        assert!(message.contains(cause), "`{message}` lacks `{cause}`");
    }
}

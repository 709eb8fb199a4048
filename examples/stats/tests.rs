//! The program on files made here, byte by byte as the `.npy` format describes them.

use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Parser;

use super::*;

fn npy(version: u8, dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    with_header(version, &format!("{{'descr': {dtype}, 'fortran_order': {fortran}, 'shape': {shape}, }}   \n"), data)
}

fn with_header(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let len = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &len[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data].concat()
}

fn singles(values: &[f32]) -> Vec<u8> {
    let data = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    npy(1, "'<f4'", "False", &format!("({},)", values.len()), &data)
}

/// A temporary file. Cargo would build a crate such as `tempfile` for the program too, not only for its tests.
struct Saved(PathBuf);

impl Saved {
    fn new(bytes: &[u8]) -> Self {
        static FILES: AtomicUsize = AtomicUsize::new(0);
        let number = FILES.fetch_add(1, Ordering::Relaxed);
        let path = std::env::temp_dir().join(format!("windrow-stats-{}-{number}.npy", std::process::id()));
        std::fs::write(&path, bytes).unwrap();
        Self(path)
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        // A file that is left behind must not hide the test's own outcome.
        let _ = std::fs::remove_file(&self.0);
    }
}

/// The output after the `device` line.
fn stats(bytes: &[u8], options: &[&str]) -> Result<String> {
    let file = Saved::new(bytes);
    let output = run(&Options::try_parse_from([&["stats", file.0.to_str().unwrap()], options].concat())?)?;
    let (device, rest) = output.split_once('\n').unwrap();
    assert!(device.starts_with("device: "), "{device}");
    Ok(rest.into())
}

#[track_caller]
fn assert_lines(output: &str, lines: &[&str]) {
    for line in lines {
        assert!(output.lines().any(|actual| actual == *line), "no `{line}` in\n{output}");
    }
}

fn tree_sum(values: &[f32]) -> f32 {
    if let [value] = values {
        return *value;
    }
    let (left, right) = values.split_at(1 << (values.len() - 1).ilog2());
    tree_sum(left) + tree_sum(right)
}

#[test]
fn every_form_of_a_file_gives_the_same_lines() -> Result {
    let values = [3.0, -1.0, 5.0, 5.0, -1.0, 1.0_f32];
    let plain = stats(&singles(&values), &[])?;
    let expected = "count: 6\nsum: 12\nsum_bits: 0x41400000\nexact_sum_bits: 0x41400000\nnorm: 7.874008\nmin: -1\n\
        max: 5\nargmin: 1\nargmax: 2\nmean: 2\nvariance: 6.333333\nhistogram: 6 finite values\n";
    assert!(plain.starts_with(expected), "{plain}");
    let counts = plain.lines().skip(12).map(|row| row.split_whitespace().nth(1).unwrap());
    assert_eq!(String::from_iter(counts), "20000010000001000002");

    let little = values.map(f32::to_le_bytes).concat();
    let big = values.map(f32::to_be_bytes).concat();
    assert_eq!(stats(&npy(1, "'>f4'", "False", "(2, 3)", &big), &[])?, plain);
    assert_eq!(stats(&npy(2, "'<f4'", "True", "(3, 2)", &little), &[])?, plain);
    assert_eq!(stats(&npy(3, "'<f4'", "False", "(1, 2, 1, 3)", &little), &[])?, plain);
    let doubles = npy(1, "'>f8'", "False", "(6,)", &values.map(|value| f64::from(value).to_be_bytes()).concat());
    assert_lines(&stats(&doubles, &["--chunk", "4"])?, &["sum_bits: 0x4028000000000000", "norm: 7.874007874011811"]);
    Ok(())
}

#[test]
fn every_name_of_a_type_gives_the_same_lines() -> Result {
    let values = [3.0, -1.5_f32];
    let doubles = values.map(f64::from);
    let groups = [
        ("<f4 <f", values.map(f32::to_le_bytes).concat()),
        (">f4 >f", values.map(f32::to_be_bytes).concat()),
        ("=f4 |f4 f4 =f |f f float32 single", values.map(f32::to_ne_bytes).concat()),
        ("<f8 <d", doubles.map(f64::to_le_bytes).concat()),
        (">f8 >d", doubles.map(f64::to_be_bytes).concat()),
        ("=f8 |f8 f8 =d |d d float64 double float float_", doubles.map(f64::to_ne_bytes).concat()),
    ];
    for (names, data) in groups {
        let bits = if data.len() == 8 { "sum_bits: 0x3fc00000" } else { "sum_bits: 0x3ff8000000000000" };
        for name in names.split(' ') {
            assert_lines(&stats(&npy(1, &format!("'{name}'"), "False", "(2,)", &data), &[])?, &["count: 2", bits]);
        }
    }
    Ok(())
}

#[test]
fn every_spelling_of_a_header_gives_the_same_lines() -> Result {
    let values = [3.0, -1.0, 5.0, 5.0, -1.0, 1.0_f32];
    let plain = stats(&singles(&values), &[])?;
    let data = values.map(f32::to_le_bytes).concat();
    let headers = [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (6L,), }\n",
        "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2L, 3L)}\n",
        r#"{"shape":(6,),U"fortran_order":False,r"descr":"<f4"}"#,
        " {\r\n\t'descr': '<f4',\r\n\t'fortran_order': False,\r\n\t'shape': (6,)\r\n}\r\n",
        "{'descr': '<f4', # the writer's note\n'fortran_order': False, 'shape': (6,)}\n      \n",
    ];
    for header in headers {
        assert_eq!(stats(&with_header(1, header, &data), &[])?, plain, "{header}");
    }
    Ok(())
}

#[test]
fn devices_chunks_and_splits_change_no_bit() -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let values = Vec::from_iter((0..30_011).map(|_| (random.f32() - 0.5) * 2_f32.powi(random.i32(0..12))));
    let bytes = singles(&values);
    let exact = values.iter().copied().map(f64::from).sum::<f64>() as f32;
    let whole = stats(&bytes, &[])?;
    assert_lines(
        &whole,
        &[&format!("sum_bits: {}", tree_sum(&values).hex()), &format!("exact_sum_bits: {}", exact.hex())],
    );
    for options in
        ["--threads 7", "--device host --threads 1", "--device all", "--chunk 1000", "--device all --chunk 4097"]
    {
        assert_eq!(stats(&bytes, &Vec::from_iter(options.split(' ')))?, whole, "{options}");
    }
    let file = Saved::new(&bytes);
    for chunk in [None, NonZeroUsize::new(7001)] {
        assert_eq!(report(&Source::open(Some(&file.0))?, &common::test_devices()?, chunk)?, whole);
    }
    Ok(())
}

#[test]
fn empty_scalar_and_non_finite_arrays_are_valid() -> Result {
    let empty = stats(&npy(1, "'<f4'", "False", "(3, 0)", &[]), &["--chunk", "5"])?;
    assert_lines(&empty, &["count: 0", "sum: 0", "sum_bits: 0x00000000", "norm: 0", "argmin: none", "mean: NaN"]);
    let scalar = stats(&npy(1, "'<f8'", "False", "()", &2.5e-300_f64.to_le_bytes()), &[])?;
    assert_lines(&scalar, &["count: 1", "sum: 2.5e-300", "variance: 0", "histogram: 1 finite values"]);
    let with_nan = stats(&singles(&[1.0, -f32::NAN, 2.0, f32::NAN]), &["--chunk", "1"])?;
    assert_lines(&with_nan, &["sum_bits: 0x7fc00000", "min: NaN", "argmax: 1", "histogram: 2 finite values"]);
    let infinite = stats(&singles(&[f32::INFINITY, 1.0, 2.0]), &[])?;
    assert_lines(&infinite, &["sum: inf", "min: 1", "max: inf", "mean: inf", "variance: NaN"]);
    Ok(())
}

#[test]
fn a_bad_file_gets_one_line_that_names_the_cause() {
    let good = singles(&[1.0, 2.0]);
    let cases = [
        (good[..good.len() - 1].to_vec(), "truncated"),
        (good[..20].to_vec(), "truncated"),
        (npy(1, "'<f4'", "False", "(1000000000000,)", &[]), "truncated"),
        (Vec::new(), "not a valid .npy file"),
        (b"1.0,2.0\n3.0,4.0\n".to_vec(), "not a valid .npy file"),
        (npy(1, "'<f4", "False", "(1,)", &[0; 4]), "not a valid .npy file"),
        (b"PK\x03\x04 and so on".to_vec(), ".npz"),
        (npy(1, "'<i4'", "False", "(1,)", &[0; 4]), "unsupported dtype '<i4'"),
        (npy(1, "'<f2'", "False", "(1,)", &[0; 2]), "unsupported dtype '<f2'"),
        (npy(1, "[('a', '<f4')]", "False", "(1,)", &[0; 4]), "unsupported dtype"),
        (npy(1, "'int32'", "False", "(1,)", &[0; 4]), "unsupported dtype 'int32'"),
        (npy(1, "'<float32'", "False", "(1,)", &[0; 4]), "unsupported dtype '<float32'"),
        (npy(1, "'<f4L'", "False", "(1,)", &[0; 4]), "unsupported dtype '<f4L'"),
        (npy(1, "'<f4'", "False", "(4294967296, 4294967296)", &[]), "truncated"),
        (npy(1, "'<f4'", "False", "(-1,)", &[0; 4]), "the shape is (-1,)"),
        (npy(1, "'<f4'", "0", "(1,)", &[0; 4]), "`fortran_order` is 0"),
        (npy(1, "'<f4'", "False", &"(".repeat(100), &[]), "too many brackets"),
        (npy(4, "'<f4'", "False", "(1,)", &[0; 4]), "version 4.0"),
        (with_header(1, "{'descr': '<f4', 'fortran_order': False}", &[0; 4]), "no `shape`"),
    ];
    for (bytes, cause) in cases {
        let message = stats(&bytes, &[]).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains('\n'), "{message}");
    }
    let missing = run(&Options::parse_from(["stats", "no-such-file.npy"])).unwrap_err().to_string();
    assert!(missing.starts_with("no-such-file.npy: "), "{missing}");
}

//! The program on files made here. Its output is read back by `npyz`.

use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Parser;
use npyz::{AutoSerialize, Deserialize, Order, WriteOptions, WriterBuilder};

use super::*;

fn stored<T: AutoSerialize + Copy>(order: Order, shape: &[u64], values: &[T]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer =
        WriteOptions::new().default_dtype().order(order).shape(shape).writer(&mut bytes).begin_nd().unwrap();
    writer.extend(values.iter().copied()).unwrap();
    writer.finish().unwrap();
    bytes
}

fn npy<T: AutoSerialize + Copy>(shape: &[u64], values: &[T]) -> Vec<u8> {
    stored(Order::C, shape, values)
}

/// The output's shape and elements.
fn arrays<T: Deserialize>(operation: &str, inputs: &[Vec<u8>]) -> Result<(Vec<u64>, Vec<T>)> {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let name = format!("windrow-arrays-{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
    let folder = std::env::temp_dir().join(name);
    std::fs::create_dir(&folder)?;
    let paths = Vec::from_iter((0..=inputs.len()).map(|k| folder.join(format!("{k}.npy"))));
    paths.iter().zip(inputs).try_for_each(|(path, bytes)| std::fs::write(path, bytes))?;
    let words = ["arrays"].into_iter().chain(operation.split(' ')).map(PathBuf::from);
    let outcome = run(&Options::try_parse_from(words.chain(paths.clone()))?);
    let output = std::fs::read(&paths[inputs.len()]);
    std::fs::remove_dir_all(&folder)?;
    assert_eq!(output.is_ok(), outcome.is_ok(), "only a success writes a file");
    outcome?;
    let output = output?;
    let file = npyz::NpyFile::new(&output[..])?;
    Ok((file.shape().to_vec(), file.into_vec()?))
}

#[test]
fn cumsum_flattens_and_widens_integers() -> Result {
    assert_eq!(arrays("cumsum", &[npy(&[2, 2], &[100_i8, 100, 100, -1])])?, (vec![4], vec![100_i64, 200, 300, 299]));
    let x = [0.1_f32, 0.7, 0.2, 0.9];
    let sums = vec![x[0], x[0] + x[1], (x[0] + x[1]) + x[2], (x[0] + x[1]) + (x[2] + x[3])];
    assert_eq!(arrays("cumsum --threads 3", &[npy(&[4], &x)])?, (vec![4], sums));
    Ok(())
}

#[test]
fn sorts_go_along_the_last_axis_in_either_storage_order() -> Result {
    let by_rows = npy(&[2, 3], &[5_u16, 1, 5, 0, 9, 2]);
    let by_columns = stored(Order::Fortran, &[2, 3], &[5_u16, 0, 1, 9, 5, 2]);
    for input in [[by_rows], [by_columns]] {
        assert_eq!(arrays("sort", &input)?, (vec![2, 3], vec![1_u16, 5, 5, 0, 2, 9]));
        assert_eq!(arrays("argsort", &input)?, (vec![2, 3], vec![1_i64, 0, 2, 0, 2, 1]));
        assert_eq!(arrays("top -k 2", &input)?, (vec![2, 2], vec![0_i64, 2, 1, 2]));
        assert_eq!(arrays("unique", &input)?, (vec![5], vec![0_u16, 1, 2, 5, 9]));
    }
    assert_eq!(arrays("top -k 3", &[npy(&[5], &[1.0, 2.0, 5.0, 4.0, 5.0])])?, (vec![3], vec![2_i64, 4, 3]));
    Ok(())
}

#[test]
fn empty_arrays_stay_empty() -> Result {
    let input = [npy::<f64>(&[3, 0], &[])];
    assert_eq!(arrays::<f64>("sort", &input)?, (vec![3, 0], vec![]));
    assert_eq!(arrays::<i64>("argsort", &input)?, (vec![3, 0], vec![]));
    assert_eq!(arrays::<f64>("unique", &input)?, (vec![0], vec![]));
    assert_eq!(arrays::<f64>("cumsum", &input)?, (vec![0], vec![]));
    Ok(())
}

#[test]
fn matmul_takes_vectors_stacks_and_mixed_types() -> Result {
    let matrix = || npy(&[2, 2], &[1.0_f32, 2.0, 3.0, 4.0]);
    let vector = || npy(&[2], &[10.0_f64, 1.0]);
    assert_eq!(arrays("matmul", &[matrix(), matrix()])?, (vec![2, 2], vec![7.0_f32, 10.0, 15.0, 22.0]));
    assert_eq!(arrays("matmul", &[matrix(), vector()])?, (vec![2], vec![12.0, 34.0]));
    assert_eq!(arrays("matmul", &[vector(), vector()])?, (vec![], vec![101.0]));
    let stack = npy(&[3, 1, 2], &[1.0_f32, 0.0, 0.0, 1.0, 1.0, 1.0]);
    assert_eq!(arrays("matmul", &[stack, matrix()])?, (vec![3, 1, 2], vec![1.0_f32, 2.0, 3.0, 4.0, 4.0, 6.0]));
    Ok(())
}

#[test]
fn what_cannot_be_done_is_named() {
    let complaint = |operation, inputs: &[Vec<u8>]| arrays::<f32>(operation, inputs).unwrap_err().to_string();
    let floats = || npy(&[1, 3], &[1.0_f32, 2.0, 3.0]);
    assert!(complaint("top -k 4", &[floats()]).contains("the top 4 of 3"));
    assert!(complaint("matmul", &[floats(), floats()]).contains("cannot multiply [1, 3] by [1, 3]"));
    assert!(complaint("matmul", &[floats(), npy(&[3], &[1, 2, 3])]).contains("1.npy: unsupported dtype '<i4'"));
    assert!(complaint("sort", &[npy(&[1], &[true])]).contains("unsupported dtype"));
    assert!(complaint("sort", &[floats()[..130].to_vec()]).contains("truncated"));
}

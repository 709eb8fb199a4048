//! The solver's input: a Poisson problem, or a Matrix Market file.

use std::path::Path;

use crate::common::Result;

/// Compressed sparse rows.
pub type Matrix = sprs::CsMatI<f64, u32>;

/// The five-point Laplacian of a square grid.
pub fn poisson(side: u32) -> Matrix {
    let n = side * side;
    let mut row_starts = vec![0];
    let mut columns = Vec::new();
    let mut values = Vec::new();
    for i in 0..n {
        let up = (i >= side).then(|| i - side);
        let left = (i % side > 0).then(|| i - 1);
        let right = ((i + 1) % side > 0).then_some(i + 1);
        let down = (i + side < n).then_some(i + side);
        for column in [up, left, Some(i), right, down].into_iter().flatten() {
            columns.push(column);
            values.push(if column == i { 4.0 } else { -1.0 });
        }
        row_starts.push(columns.len() as u32);
    }
    Matrix::new((n as usize, n as usize), row_starts, columns, values)
}

/// `A x`, on the host.
pub fn times(a: &Matrix, x: &[f64]) -> Vec<f64> {
    a.outer_iterator().map(|row| row.iter().map(|(column, value)| value * x[column]).sum()).collect()
}

pub fn read(path: &Path) -> Result<Matrix> {
    let matrix = std::fs::read(path).map_err(Into::into).and_then(|bytes| parse(&String::from_utf8_lossy(&bytes)));
    matrix.map_err(|cause| format!("{}: {cause}", path.display()).into())
}

/// `sprs` reads the matrix. It names no line, and panics or hangs on bad sizes and indices, so those are checked first.
pub fn parse(text: &str) -> Result<Matrix> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let banner = lines.find(|(_, line)| !line.is_empty()).ok_or("the file is empty")?.1.to_lowercase();
    let is_real = |field| matches!(field, "real" | "double" | "integer" | "unsigned-integer");
    let is_one_triangle = match Vec::from_iter(banner.split_whitespace())[..] {
        ["%%matrixmarket", "matrix", "coordinate", field, "general"] if is_real(field) => false,
        ["%%matrixmarket", "matrix", "coordinate", field, "symmetric" | "hermitian"] if is_real(field) => true,
        ["%%matrixmarket", ref form @ ..] => {
            let form = form.join(" ");
            return Err(format!("it is a `{form:.60}`, not a `matrix coordinate real` `general` or `symmetric`").into());
        }
        _ => return Err("the first line is not `%%MatrixMarket ...`; is the file compressed, or UTF-16?".into()),
    };
    let lines = Vec::from_iter(lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('%')));
    let expected =
        |(number, line): (usize, &str), what: &str| format!("line {number}: expected {what}, found `{line:.60}`");

    let (&size, entries) = lines.split_first().ok_or("the file ends before `rows columns entries`")?;
    let [Ok(n), Ok(width), Ok(len)] = Vec::from_iter(size.1.split_whitespace().map(str::parse::<usize>))[..] else {
        return Err(expected(size, "`rows columns entries`").into());
    };
    if n != width {
        return Err(format!("the matrix is not square: it has {n} rows and {width} columns").into());
    } else if len != entries.len() {
        return Err(format!("line {} announces {len} entries, but {} follow", size.0, entries.len()).into());
    } else if n == 0 || len < n {
        return Err(format!("the matrix is not positive definite: it has {n} rows and only {len} entries").into());
    }
    let bad_entry = |entry| expected(entry, &format!("`row column value`, with indices from 1 to {n}"));
    let is_index = |word: &str| word.parse().is_ok_and(|index| (1..=n).contains(&index));
    if let Some(&entry) = entries.iter().find(|(_, line)| !line.split_whitespace().take(2).all(is_index)) {
        return Err(bad_entry(entry).into());
    }

    let mut plain = String::from("%%MatrixMarket matrix coordinate real general\n");
    plain.extend(lines.iter().flat_map(|(_, line)| [*line, "\n"]));
    let mut unread = plain.as_bytes();
    let triplets = sprs::io::read_matrix_market_from_bufread::<f64, u32, _>(&mut unread)
        .map_err(|_| bad_entry(lines[len - unread.iter().filter(|&&byte| byte == b'\n').count()]))?;
    // This sums repeated entries, as SciPy does.
    let given = triplets.to_csr();
    let matrix = if is_one_triangle { mirrored(&given)? } else { given };
    check_entries(&matrix)?;
    Ok(matrix)
}

/// Adds each entry's mirror image. If the file has that too, it may mean their sum or either one, so it is refused.
fn mirrored(given: &Matrix) -> Result<Matrix> {
    let mut whole = sprs::TriMatI::<f64, u32>::new(given.shape());
    for (&value, (row, column)) in given {
        let row = row as usize;
        let column = column as usize;
        whole.add_triplet(row, column, value);
        if row == column {
            continue;
        }
        if given.get(column, row).is_some() {
            let entries = format!("entries ({0}, {1}) and ({1}, {0}) are both given", row + 1, column + 1);
            return Err(format!("{entries}: a `symmetric` file holds one triangle, and a `general` one both").into());
        }
        whole.add_triplet(column, row, value);
    }
    Ok(whole.to_csr())
}

/// What can be seen without solving. The solver itself notices other ways of not being positive definite.
fn check_entries(a: &Matrix) -> Result {
    let at = |row, column| a.get(row, column).copied().unwrap_or(0.0);
    for (&value, (row, column)) in a {
        let mirrored = at(column as usize, row as usize);
        // Files count from 1.
        let row = row + 1;
        let column = column + 1;
        if !value.is_finite() {
            return Err(format!("entry ({row}, {column}) is {value}, not a finite number").into());
        }
        // A matrix that was computed is often symmetric only up to rounding.
        if (value - mirrored).abs() > 1e-12 * value.abs() {
            let entries = format!("entry ({row}, {column}) is {value}, but ({column}, {row}) is {mirrored}");
            return Err(format!("the matrix is not symmetric: {entries}").into());
        }
    }
    match (0..a.rows()).find(|&i| at(i, i) <= 0.0) {
        Some(i) => Err(format!("the matrix is not positive definite: entry ({0}, {0}) is {1}", i + 1, at(i, i)).into()),
        None => Ok(()),
    }
}

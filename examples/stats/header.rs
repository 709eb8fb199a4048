//! The header of a `.npy` file: a Python dictionary with the type and the shape.
//!
//! `npyz` takes it only as today's NumPy writes it, but NumPy also opens the files of Python 2 and of other writers.

use std::io::Read;

use npyz::DType;
use py_literal::Value;
use regex_lite::Regex;
use windrow::BoxError;

/// An array of floats needs two. The parser's time is exponential in their depth.
const MAX_BRACKETS: usize = 8;

pub struct Header {
    pub dtype: DType,
    /// In bytes: 4 or 8.
    pub element_size: u64,
    pub shape: Vec<u64>,
}

impl Header {
    /// Leaves the file at the start of the data.
    pub fn read(file: &mut impl Read) -> Result<Self, BoxError> {
        let dictionary = parse(&read_text(file)?)?;
        let entry = |name: &str| {
            let entries = dictionary.as_dict().ok_or_else(|| invalid("its header is not a dictionary"))?;
            let found = entries.iter().rfind(|(key, _)| key.as_string().is_some_and(|key| key == name));
            found.map(|(_, value)| value).ok_or_else(|| invalid(&format!("its header has no `{name}`")))
        };

        let descr = entry("descr")?;
        let (order, element_size) = descr
            .as_string()
            .and_then(|name| float_type(name))
            .ok_or_else(|| format!("unsupported dtype {descr}: save the array as float32 or float64"))?;
        let dtype = DType::Plain(format!("{order}f{element_size}").parse()?);

        let is_fortran = entry("fortran_order")?;
        if !is_fortran.is_boolean() {
            return Err(invalid(&format!("`fortran_order` is {is_fortran}, not True or False")));
        }
        let shape = entry("shape")?;
        let shape = lengths(shape).ok_or_else(|| invalid(&format!("the shape is {shape}, not a tuple of lengths")))?;
        Ok(Self { dtype, element_size, shape })
    }
}

fn invalid(cause: &str) -> BoxError {
    format!("not a valid .npy file: {cause}").into()
}

fn read_text(file: &mut impl Read) -> Result<String, BoxError> {
    let mut magic = Vec::new();
    file.take(6).read_to_end(&mut magic)?;
    if magic.starts_with(b"PK") {
        return Err("unsupported: this is a zip archive such as .npz; unzip it, and give one of its .npy files".into());
    } else if magic != b"\x93NUMPY" {
        return Err(invalid("it does not start with `\\x93NUMPY`, as the files of `numpy.save` do"));
    }
    let version = read_bytes(file, 2)?;
    let length_size = match version[..] {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        _ => return Err(format!("unsupported: it has format version {}.{}", version[0], version[1]).into()),
    };
    let length = read_bytes(file, length_size)?.iter().rfold(0, |length, &byte| length << 8 | u64::from(byte));
    Ok(String::from_utf8_lossy(&read_bytes(file, length)?).into_owned())
}

fn read_bytes(file: &mut impl Read, count: u64) -> Result<Vec<u8>, BoxError> {
    let mut bytes = Vec::new();
    file.take(count).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == count { Ok(bytes) } else { Err("truncated: it ends inside its header".into()) }
}

/// `py_literal` knows no prefix of a string, no `L` after an integer, no comments and no line breaks.
fn parse(text: &str) -> Result<Value, BoxError> {
    let extras = Regex::new(r#"[uUrR]?(?<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?<digit>\d) *L\b|#.*"#)?;
    let plain = extras.replace_all(text, "${string}${digit}").replace(['\r', '\n'], " ");
    if plain.matches(['(', '[', '{']).count() > MAX_BRACKETS {
        return Err("unsupported dtype or shape, with too many brackets: save the array as float32 or float64".into());
    }
    plain.parse().map_err(|_| invalid(&format!("its header is not a Python literal: `{:.100}`", text.trim())))
}

/// The byte order and the size, for the names that NumPy has for float32 and float64.
fn float_type(name: &str) -> Option<(char, u64)> {
    let native = if cfg!(target_endian = "big") { '>' } else { '<' };
    let order = name.chars().next().filter(|first| matches!(first, '<' | '>')).unwrap_or(native);
    let code = name.strip_prefix(['<', '>', '=', '|']).unwrap_or(name);
    // Only a code may have a byte order before it.
    match (code, name) {
        ("f4" | "f", _) | (_, "float32" | "single") => Some((order, 4)),
        ("f8" | "d", _) | (_, "float64" | "double" | "float" | "float_") => Some((order, 8)),
        _ => None,
    }
}

fn lengths(shape: &Value) -> Option<Vec<u64>> {
    let lengths = shape.as_tuple().or(shape.as_list())?;
    lengths.iter().map(|length| length.as_integer()?.try_into().ok()).collect()
}

//! The header of a `.npy` file: a Python dictionary with the type and the shape.
//!
//! `npyz` takes it only as today's NumPy writes it, but NumPy also opens the files of Python 2 and of other writers.

use std::io::Read;

use npyz::DType;
use py_literal::Value;
use regex_lite::Regex;
use windrow::BoxError;

/// An array of numbers needs two. The parser's time is exponential in their depth.
const MAX_BRACKETS: usize = 8;

/// NumPy's letter for a kind of number, and its size in bytes.
pub type Code = (char, u64);

/// The types that a program takes.
pub struct Wanted {
    pub takes: fn(Code) -> bool,
    /// Those types in words.
    pub names: &'static str,
}

/// Each type with NumPy's one-letter codes for it, and its names.
const TYPES: [(Code, &str, &[&str]); 11] = [
    (('f', 2), "e", &["float16", "half"]),
    (('f', 4), "f", &["float32", "single"]),
    (('f', 8), "d", &["float64", "double", "float", "float_"]),
    (('i', 1), "b", &["int8"]),
    (('i', 2), "h", &["int16"]),
    (('i', 4), "i", &["int32"]),
    (('i', 8), "q", &["int64"]),
    (('u', 1), "B", &["uint8"]),
    (('u', 2), "H", &["uint16"]),
    (('u', 4), "I", &["uint32"]),
    (('u', 8), "Q", &["uint64"]),
];

pub struct Header {
    pub dtype: DType,
    pub code: Code,
    /// Whether the first axis varies fastest.
    pub is_fortran: bool,
    pub shape: Vec<u64>,
}

impl Header {
    /// Leaves the file at the start of the data.
    pub fn read(file: &mut impl Read, wanted: &Wanted) -> Result<Self, BoxError> {
        let dictionary = parse(&read_text(file)?, wanted)?;
        let entry = |name: &str| {
            let entries = dictionary.as_dict().ok_or_else(|| invalid("its header is not a dictionary"))?;
            let found = entries.iter().rfind(|(key, _)| key.as_string().is_some_and(|key| key == name));
            found.map(|(_, value)| value).ok_or_else(|| invalid(&format!("its header has no `{name}`")))
        };

        let descr = entry("descr")?;
        let (order, code) = descr
            .as_string()
            .and_then(|name| number_type(name))
            .filter(|&(_, code)| (wanted.takes)(code))
            .ok_or_else(|| format!("unsupported dtype {descr}: save the array as {}", wanted.names))?;
        let dtype = DType::Plain(format!("{order}{}{}", code.0, code.1).parse()?);

        let order = entry("fortran_order")?;
        let is_fortran =
            order.as_boolean().ok_or_else(|| invalid(&format!("`fortran_order` is {order}, not True or False")))?;
        let shape = entry("shape")?;
        let shape = lengths(shape).ok_or_else(|| invalid(&format!("the shape is {shape}, not a tuple of lengths")))?;
        Ok(Self { dtype, code, is_fortran, shape })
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
fn parse(text: &str, wanted: &Wanted) -> Result<Value, BoxError> {
    let extras = Regex::new(r#"[uUrR]?(?<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?<digit>\d) *L\b|#.*"#)?;
    let plain = extras.replace_all(text, "${string}${digit}").replace(['\r', '\n'], " ");
    if plain.matches(['(', '[', '{']).count() > MAX_BRACKETS {
        return Err(
            format!("unsupported dtype or shape, with too many brackets: save the array as {}", wanted.names).into()
        );
    }
    plain.parse().map_err(|_| invalid(&format!("its header is not a Python literal: `{:.100}`", text.trim())))
}

/// The byte order and the type, for the names that NumPy has for numbers.
fn number_type(name: &str) -> Option<(char, Code)> {
    let native = if cfg!(target_endian = "big") { '>' } else { '<' };
    let order = name.chars().next().filter(|first| matches!(first, '<' | '>')).unwrap_or(native);
    let code = name.strip_prefix(['<', '>', '=', '|']).unwrap_or(name);
    // Only a code may have a byte order before it.
    let is_meant = |&(own, letter, names): &(Code, &str, &[&str])| {
        code == format!("{}{}", own.0, own.1) || code == letter || names.contains(&name)
    };
    TYPES.into_iter().find(is_meant).map(|(code, ..)| (order, code))
}

fn lengths(shape: &Value) -> Option<Vec<u64>> {
    let lengths = shape.as_tuple().or(shape.as_list())?;
    lengths.iter().map(|length| length.as_integer()?.try_into().ok()).collect()
}

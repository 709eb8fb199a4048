//! Has the compiler confirm that it lays out a struct as the host does. Each back end's headers define the macros.

use crate::plan::record::Mirrored;

/// Of fields whose offsets count from `start`.
pub fn offset_assertions(name: &str, start: usize, fields: &[(&str, usize)]) -> String {
    let each = fields.iter().map(|(field, offset)| format!("AT({name}, {field}, {})", start + offset));
    each.collect::<Vec<_>>().join(" ")
}

pub fn struct_assertions<T: Mirrored>(name: &str) -> String {
    format!("{} HAS_SIZE({name}, {})", offset_assertions(name, 0, T::FIELDS), size_of::<T>())
}

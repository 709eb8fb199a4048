//! C++ names and definitions for types, and literals for constants.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use windrow_kernel::ir::{Record, Scalar, Type};

use crate::plan::layout::is_empty;

/// Gives users' names a trailing underscore or number, which no keyword and nothing in the headers has.
#[derive(Clone, Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn fresh(&mut self, name: &str) -> String {
        let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        let name = name.trim_matches('_');
        let stem =
            if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name.to_owned() } else { format!("t{name}") };
        let candidates = [format!("{stem}_")].into_iter().chain((2..).map(|count| format!("{stem}_{count}")));
        let unused =
            candidates.into_iter().find(|candidate| !self.0.contains(candidate)).expect("the candidates have no end");
        self.0.insert(unused.clone());
        unused
    }
}

/// A record's C++ members in memory order: a field by its declared position, or padding.
pub struct Struct {
    pub name: String,
    pub members: Vec<Option<usize>>,
    pub field_names: Vec<String>,
}

#[derive(Default)]
pub struct Types {
    /// One pool for types, functions and variables, so that none hides another.
    pub names: Names,
    pub definitions: String,
    structs: HashMap<Type, Struct>,
}

impl Types {
    pub fn name(&mut self, ty: &Type) -> String {
        match ty {
            Type::Unit => "Unit".to_owned(),
            Type::Scalar(scalar) => scalar.name(),
            Type::Array(element, len) => format!("Array<{}, {len}>", self.name(element)),
            Type::Record(_) => self.of_record(ty).name.clone(),
            Type::Pointer(target) => format!("{} *", self.name(target)),
            Type::View(element, rank) => format!("View<{}, {rank}>", self.name(element)),
            Type::Local(element) => self.name(element),
        }
    }

    pub fn of_record(&mut self, ty: &Type) -> &Struct {
        if let (Type::Record(record), false) = (ty, self.structs.contains_key(ty)) {
            let defined = self.define(record);
            self.structs.insert(ty.clone(), defined);
        }
        &self.structs[ty]
    }

    /// Repeats rustc's layout, which orders fields as it likes.
    fn define(&mut self, record: &Record) -> Struct {
        let mut order = Vec::from_iter((0..record.fields.len()).filter(|&k| !is_empty(&record.fields[k].ty)));
        order.sort_by_key(|&k| record.fields[k].offset);
        let types: Vec<_> = order.iter().map(|&k| self.name(&record.fields[k].ty)).collect();
        let name = self.names.fresh(record.name);
        let mut taken = self.names.clone();
        let field_names: Vec<_> = record.fields.iter().map(|field| taken.fresh(field.name)).collect();

        let mut members = Vec::new();
        let mut body = String::new();
        let mut end = 0_usize;
        for (k, ty) in order.into_iter().zip(types) {
            let field = &record.fields[k];
            if field.offset > end.next_multiple_of(field.ty.align()) {
                let _ = write!(body, " u8 padding{end}[{}];", field.offset - end);
                members.push(None);
            }
            let _ = write!(body, " {ty} {};", field_names[k]);
            members.push(Some(k));
            end = field.offset + field.ty.size();
        }
        let _ = writeln!(self.definitions, "struct alignas({}) {name} {{{body} }};", record.align);
        if record.size > 0 {
            let _ = writeln!(self.definitions, "static_assert(sizeof({name}) == {});", record.size);
        }
        Struct { name, members, field_names }
    }
}

pub fn literal(scalar: Scalar, bits: u64) -> String {
    let signed = |width: u8| (bits << (64 - width)) as i64 >> (64 - width);
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Unsigned(32) => format!("{bits}u"),
        Scalar::Unsigned(64) => format!("{bits}ull"),
        Scalar::Signed(32) if signed(32) >= 0 => bits.to_string(),
        Scalar::Signed(64) if signed(64) >= 0 => format!("{bits}ll"),
        Scalar::Signed(64) if signed(64) == i64::MIN => format!("i64({bits}ull)"),
        Scalar::Signed(width) => format!("i{width}({})", signed(width)),
        Scalar::Unsigned(_) | Scalar::F16 | Scalar::Bf16 => format!("{}({bits})", scalar.name()),
        Scalar::Float(32) => {
            let value = f32::from_bits(bits as u32);
            let text = format!("{value:?}");
            // A compiler may read the digits as a double first.
            let is_safe =
                (value.is_normal() || value == 0.0) && text.parse::<f64>().is_ok_and(|wide| wide as f32 == value);
            if is_safe { format!("{text}f") } else { format!("bitcast<f32>({bits:#x}u)") }
        }
        Scalar::Float(_) => match f64::from_bits(bits) {
            value if value.is_normal() || value == 0.0 => format!("{value:?}"),
            _ => format!("bitcast<f64>({bits:#x}ull)"),
        },
    }
}

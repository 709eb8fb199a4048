//! Names and definitions for types, and literals for constants.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use windrow_kernel::ir::{Enum, Field, Record, Scalar, Type};

use crate::dialect::Dialect;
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

/// A record or an enum in C.
pub struct Struct {
    pub name: String,
    /// A record's members in memory order: a field by its declared position, or padding.
    pub members: Vec<Option<usize>>,
    /// What follows the dot, for each field.
    pub field_names: Vec<String>,
}

pub struct Types {
    /// One pool for types, functions and variables, so that none hides another.
    pub names: Names,
    pub definitions: String,
    dialect: Dialect,
    structs: HashMap<Type, Struct>,
    /// What only C must define: its arrays, and functions for some types.
    arrays: HashMap<Type, String>,
    functions: HashSet<String>,
}

impl Types {
    pub fn new(dialect: Dialect) -> Self {
        let (names, definitions, structs, arrays, functions) = Default::default();
        Self { names, definitions, dialect, structs, arrays, functions }
    }

    pub fn name(&mut self, ty: &Type) -> String {
        match (ty, self.dialect) {
            (Type::Unit, _) => "Unit".to_owned(),
            // OpenCL does not say how large its `bool` is.
            (Type::Scalar(Scalar::Bool), Dialect::OpenCl) => "boolean".to_owned(),
            (Type::Scalar(scalar), _) => scalar.name(),
            (Type::Record(_) | Type::Enum(_), _) => self.of_record(ty).name.clone(),
            (Type::Local(element), _) => self.name(element),
            (Type::Array(element, len), Dialect::Cuda) => format!("Array<{}, {len}>", self.name(element)),
            (Type::Pointer(target), Dialect::Cuda) => format!("{} *", self.name(target)),
            (Type::View(element, rank), Dialect::Cuda) => format!("View<{}, {rank}>", self.name(element)),
            (Type::Array(element, len), Dialect::OpenCl) => self.array(ty, element, *len),
            (Type::Pointer(_), Dialect::OpenCl) => "Ref".to_owned(),
            (Type::View(..), Dialect::OpenCl) => "View".to_owned(),
        }
    }

    fn array(&mut self, ty: &Type, element: &Type, len: usize) -> String {
        if !self.arrays.contains_key(ty) {
            let element = self.name(element);
            let name = self.names.fresh(&format!("{element}x{len}"));
            let _ = writeln!(self.definitions, "ARRAY({name}, {element}, {})", len.max(1));
            self.arrays.insert(ty.clone(), name);
        }
        self.arrays[ty].clone()
    }

    /// The name of a type that is loaded or stored through a `Ref`.
    pub fn referent(&mut self, ty: &Type) -> String {
        let name = self.name(ty);
        self.define_once(format!("REFERENT({name})\n"));
        name
    }

    /// The name of one that local memory keeps in planes.
    pub fn planar(&mut self, ty: &Type) -> String {
        let name = self.name(ty);
        self.define_once(format!("PLANAR({name}, u{})\n", 8 * ty.align().min(8)));
        name
    }

    fn define_once(&mut self, definition: String) {
        if !self.functions.contains(&definition) {
            self.definitions += &definition;
            self.functions.insert(definition);
        }
    }

    pub fn of_record(&mut self, ty: &Type) -> &Struct {
        if !self.structs.contains_key(ty) {
            let defined = match ty {
                Type::Record(record) => self.define_record(record, ty.holds_references()),
                Type::Enum(choice) => self.define_enum(choice, ty.holds_references()),
                _ => unreachable!("only those have fields"),
            };
            self.structs.insert(ty.clone(), defined);
        }
        &self.structs[ty]
    }

    /// The declarations of these fields, as a struct without a name. Unless it `is_free`, it repeats rustc's layout, which
    /// orders fields as it likes.
    fn members(&mut self, fields: &[Field], is_free: bool) -> (String, Struct) {
        let mut order = Vec::from_iter((0..fields.len()).filter(|&k| !is_empty(&fields[k].ty)));
        order.sort_by_key(|&k| fields[k].offset);
        let types: Vec<_> = order.iter().map(|&k| self.name(&fields[k].ty)).collect();
        let mut taken = self.names.clone();
        let field_names: Vec<_> = fields.iter().map(|field| taken.fresh(field.name)).collect();

        let mut members = Vec::new();
        let mut body = String::new();
        let mut end = 0_usize;
        for (k, ty) in order.into_iter().zip(types) {
            let field = &fields[k];
            if !is_free && field.offset > end.next_multiple_of(field.ty.align()) {
                let _ = write!(body, " u8 padding{end}[{}];", field.offset - end);
                members.push(None);
            }
            let _ = write!(body, " {ty} {};", field_names[k]);
            members.push(Some(k));
            end = field.offset + field.ty.size();
        }
        (body, Struct { name: String::new(), members, field_names })
    }

    fn define(&mut self, name: &str, body: &str, [size, align]: [usize; 2], is_free: bool) {
        let alignment = if is_free { String::new() } else { format!("ALIGNED({align}) ") };
        let body = if body.is_empty() { " u8 nothing;" } else { body };
        let _ = writeln!(self.definitions, "typedef struct {alignment}{name} {{{body} }} {name};");
        if size > 0 && !is_free {
            let _ = writeln!(self.definitions, "HAS_SIZE({name}, {size})");
        }
    }

    fn define_record(&mut self, record: &Record, is_free: bool) -> Struct {
        // The struct's own name is taken before its fields are named, since C++ allows no member of that name.
        record.fields.iter().filter(|field| !is_empty(&field.ty)).for_each(|field| drop(self.name(&field.ty)));
        let name = self.names.fresh(record.name);
        let (body, described) = self.members(&record.fields, is_free);
        self.define(&name, &body, [record.size, record.align], is_free);
        Struct { name, ..described }
    }

    /// A union of the variants and the tag, with `make` and `is` functions for each variant. One that holds references is
    /// never in memory that the host sees, and keeps its variants apart.
    fn define_enum(&mut self, choice: &Enum, is_free: bool) -> Struct {
        let name = self.names.fresh(choice.name);
        // These come first, so that a new value is zero throughout.
        let word = choice.align.min(8);
        let words = format!("u{} words[{}];", 8 * word, (choice.size / word).max(1));
        let inside = if is_free { "" } else { "as." };
        let mut storage = match choice.tag {
            _ if is_free => " struct { u32 value; } tag;".to_owned(),
            Some(tag) => {
                let padding = if tag.offset > 0 { format!(" u8 padding[{}];", tag.offset) } else { String::new() };
                format!(" {words} struct {{{padding} u{} value; }} tag;", 8 * tag.size)
            }
            None => format!(" {words}"),
        };
        let tag_of = |k: usize| if is_free { Some(k as u64) } else { choice.variants[k].tag };
        let suffix = self.dialect.long_suffix();
        let mut field_names = Vec::new();
        let mut functions = String::new();
        for (k, variant) in choice.variants.iter().enumerate() {
            let (body, described) = self.members(&variant.fields, is_free);
            if !body.is_empty() {
                let _ = write!(storage, " struct {{{body} }} variant{k};");
            }
            let mut parameters = Vec::new();
            let mut stores =
                tag_of(k).map_or(String::new(), |tag| format!(" made.{inside}tag.value = {tag}u{suffix};"));
            for (position, (field, member)) in variant.fields.iter().zip(described.field_names).enumerate() {
                parameters.push(format!("{} field{position}", self.name(&field.ty)));
                if !is_empty(&field.ty) {
                    let _ = write!(stores, " made.{inside}variant{k}.{member} = field{position};");
                }
                field_names.push(format!("{inside}variant{k}.{member}"));
            }
            let compare = |symbol: &str, tag: u64| format!("value.{inside}tag.value {symbol} {tag}u{suffix}");
            let others = (0..choice.variants.len()).filter_map(tag_of).map(|tag| format!(" && {}", compare("!=", tag)));
            let test = tag_of(k).map_or_else(|| format!("true{}", String::from_iter(others)), |tag| compare("==", tag));
            let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
            let made = format!("{name} made = {{0}};{stores} return made;");
            let _ = writeln!(functions, "INLINE {name} {name}make{k}({parameters}) {{ {made} }}");
            let _ = writeln!(functions, "INLINE bool {name}is{k}({name} value) {{ return {test}; }}");
        }
        let storage = if is_free { storage } else { format!(" union {{{storage} }} as;") };
        self.define(&name, &storage, [choice.size, choice.align], is_free);
        self.definitions += &functions;
        Struct { name, members: Vec::new(), field_names }
    }
}

pub fn literal(scalar: Scalar, bits: u64, dialect: Dialect) -> String {
    let suffix = dialect.long_suffix();
    let signed = |width: u8| (bits << (64 - width)) as i64 >> (64 - width);
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Unsigned(32) => format!("{bits}u"),
        Scalar::Unsigned(64) => format!("{bits}u{suffix}"),
        Scalar::Signed(32) if signed(32) >= 0 => bits.to_string(),
        Scalar::Signed(64) if signed(64) >= 0 => format!("{bits}{suffix}"),
        Scalar::Signed(64) if signed(64) == i64::MIN => format!("i64({bits}u{suffix})"),
        Scalar::Signed(width) => format!("i{width}({})", signed(width)),
        Scalar::Unsigned(_) | Scalar::F16 | Scalar::Bf16 => format!("{}({bits})", scalar.name()),
        Scalar::Float(32) => {
            let value = f32::from_bits(bits as u32);
            let text = format!("{value:?}");
            // A compiler may read the digits as a double first.
            let is_safe =
                (value.is_normal() || value == 0.0) && text.parse::<f64>().is_ok_and(|wide| wide as f32 == value);
            if is_safe {
                format!("{text}f")
            } else {
                format!("{}({bits:#x}u)", dialect.conversion("bitcast", "u32", "f32"))
            }
        }
        Scalar::Float(_) => match f64::from_bits(bits) {
            value if value.is_normal() || value == 0.0 => format!("{value:?}"),
            _ => format!("{}({bits:#x}u{suffix})", dialect.conversion("bitcast", "u64", "f64")),
        },
    }
}

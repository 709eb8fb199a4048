//! The types of values, with the layout that rustc gave them.

use std::sync::Arc;

/// A type without parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// One byte that is 0 or 1.
    Bool,
    /// A two's-complement integer of this many bits. `isize` has 64.
    Signed(u8),
    /// An unsigned integer of this many bits. `usize` has 64.
    Unsigned(u8),
    /// An IEEE 754 float of 32 or 64 bits.
    Float(u8),
    /// IEEE 754 half precision, for storage only.
    F16,
    /// The upper half of an `f32`, for storage only.
    Bf16,
}

impl Scalar {
    /// In bytes. It is the alignment too.
    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => usize::from(bits) / 8,
        }
    }

    /// The Rust name.
    pub fn name(self) -> String {
        match self {
            Self::Bool => "bool".into(),
            Self::F16 => "f16".into(),
            Self::Bf16 => "bf16".into(),
            Self::Signed(bits) => format!("i{bits}"),
            Self::Unsigned(bits) => format!("u{bits}"),
            Self::Float(bits) => format!("f{bits}"),
        }
    }
}

/// The type of a value in the IR. Only the first four kinds are elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `()`, which takes no room.
    Unit,
    /// A number or a `bool`.
    Scalar(Scalar),
    /// An element type and a length.
    Array(Arc<Type>, usize),
    /// A struct, or a tuple that is not empty.
    Record(Arc<Record>),
    /// A reference to an element, shared or mutable.
    Pointer(Arc<Type>),
    /// Elements in device memory, with their rank.
    View(Arc<Type>, usize),
    /// One value per item of a work-group.
    Local(Arc<Type>),
}

/// A struct or a tuple, with its fields in declaration order.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// The struct's name without generic arguments, or `Tuple`. It need not be unique.
    pub name: &'static str,
    /// In bytes, with padding.
    pub size: usize,
    /// In bytes.
    pub align: usize,
    /// Their offsets need not rise, since rustc may reorder them.
    pub fields: Vec<Field>,
}

/// One field of a [`Record`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name, or in a tuple its position as text.
    pub name: &'static str,
    /// In bytes from the record's start.
    pub offset: usize,
    /// Always an element type.
    pub ty: Type,
}

impl Type {
    /// The type of conditions.
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    /// The type of ids, indices and lengths: `usize`.
    pub const INDEX: Self = Self::Scalar(Scalar::Unsigned(64));

    /// The size of an element type.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, len) => element.size() * len,
            Self::Record(record) => record.size,
            Self::Unit | Self::Pointer(_) | Self::View(..) | Self::Local(_) => 0,
        }
    }

    /// The alignment of an element type.
    pub fn align(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, _) => element.align(),
            Self::Record(record) => record.align,
            Self::Unit | Self::Pointer(_) | Self::View(..) | Self::Local(_) => 1,
        }
    }

    /// What an array, a pointer, a view or local memory holds; any other type is its own element.
    pub fn element(&self) -> &Type {
        match self {
            Self::Array(element, _) | Self::Pointer(element) | Self::View(element, _) | Self::Local(element) => element,
            _ => self,
        }
    }

    /// Visits the scalars of an element type in declaration order, each with its offset from `start`.
    pub fn for_each_scalar(&self, start: usize, visit: &mut dyn FnMut(usize, Scalar)) {
        match self {
            Self::Scalar(scalar) => visit(start, *scalar),
            Self::Array(element, len) => {
                (0..*len).for_each(|k| element.for_each_scalar(start + k * element.size(), visit))
            }
            Self::Record(record) => record.fields.iter().for_each(|f| f.ty.for_each_scalar(start + f.offset, visit)),
            Self::Unit | Self::Pointer(_) | Self::View(..) | Self::Local(_) => {}
        }
    }
}

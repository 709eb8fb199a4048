//! The types of values, with the layout that rustc gave them.

use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Signed(u8),
    Unsigned(u8),
    Float(u8),
    F16,
    Bf16,
}

impl Scalar {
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

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Unit,
    Scalar(Scalar),
    Array(Arc<Type>, usize),
    Record(Arc<Record>),
    Pointer(Arc<Type>),
    /// Elements in device memory, with their rank.
    View(Arc<Type>, usize),
    /// One value per item of a work-group.
    Local(Arc<Type>),
}

/// A struct or a tuple, with its fields in declaration order.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub ty: Type,
}

impl Type {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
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

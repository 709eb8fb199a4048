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

/// The type of a value in the IR. Elements are those that hold no pointers, views or local memory.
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
    /// One of several variants, each with fields of its own.
    Enum(Arc<Enum>),
    /// A reference, shared or mutable.
    Pointer(Arc<Type>),
    /// Elements in device memory, with their rank. A slice, and a reference to one, has rank 1.
    View(Arc<Type>, usize),
    /// One value per item of a work-group.
    Local(Arc<Type>),
}

/// A struct or a tuple, with its fields in declaration order. If it holds references, a device lays it out as it likes.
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

/// An enum. If it holds references it has no [`Tag`], and a device lays it out as it likes.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enum {
    /// Its name without generic arguments. It need not be unique.
    pub name: &'static str,
    /// In bytes, with padding.
    pub size: usize,
    /// In bytes.
    pub align: usize,
    /// A single variant needs none.
    pub tag: Option<Tag>,
    /// In declaration order.
    pub variants: Vec<Variant>,
}

/// The unsigned integer in an enum that tells its variants apart. A new value is zero wherever it has no tag or field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tag {
    /// In bytes from the enum's start.
    pub offset: usize,
    /// In bytes.
    pub size: usize,
}

/// One variant of an [`Enum`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Its name.
    pub name: &'static str,
    /// The value of the tag. A variant that has a field there lacks one, and has every value that no other has.
    pub tag: Option<u64>,
    /// Their offsets are from the enum's start.
    pub fields: Vec<Field>,
}

impl Enum {
    /// What a variant's position is listed as, among a value's scalars.
    pub const POSITION: Scalar = Scalar::Unsigned(32);

    /// The position of the variant that has this value of the tag.
    pub fn variant_with(&self, tag: u64) -> usize {
        let position = |tag| self.variants.iter().position(|variant| variant.tag == tag);
        position(Some(tag)).or_else(|| position(None)).expect("a valid tag names a variant")
    }

    /// The fields of all variants in a row, as `ExprKind::Field` counts them. Each comes with its variant's position.
    pub fn fields(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.variants.iter().enumerate().flat_map(|(k, variant)| variant.fields.iter().map(move |field| (k, field)))
    }
}

/// One field of a [`Record`] or a [`Variant`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name, or in a tuple its position as text.
    pub name: &'static str,
    /// In bytes from the record's start.
    pub offset: usize,
    /// Anything but local memory.
    pub ty: Type,
}

impl Type {
    /// The type of conditions.
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    /// The type of ids, indices and lengths: `usize`.
    pub const INDEX: Self = Self::Scalar(Scalar::Unsigned(64));

    /// The size in bytes. For what holds references it is about right.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, len) => element.size() * len,
            Self::Record(record) => record.size,
            Self::Enum(choice) => choice.size,
            Self::Pointer(_) => 8,
            Self::View(_, rank) => 8 + 8 * rank,
            Self::Unit | Self::Local(_) => 0,
        }
    }

    /// The alignment in bytes.
    pub fn align(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Array(element, _) => element.align(),
            Self::Record(record) => record.align,
            Self::Enum(choice) => choice.align,
            Self::Pointer(_) | Self::View(..) => 8,
            Self::Unit | Self::Local(_) => 1,
        }
    }

    /// Whether it is a pointer or a view, or has one among its parts.
    pub fn holds_references(&self) -> bool {
        match self {
            Self::Pointer(_) | Self::View(..) => true,
            Self::Array(element, _) => element.holds_references(),
            Self::Record(record) => record.fields.iter().any(|field| field.ty.holds_references()),
            Self::Enum(choice) => choice.fields().any(|(_, field)| field.ty.holds_references()),
            Self::Unit | Self::Scalar(_) | Self::Local(_) => false,
        }
    }

    /// What an array, a pointer, a view or local memory holds; any other type is its own element.
    pub fn element(&self) -> &Type {
        match self {
            Self::Array(element, _) | Self::Pointer(element) | Self::View(element, _) | Self::Local(element) => element,
            _ => self,
        }
    }

    /// Visits the scalars of an element type in declaration order. An enum has [`Enum::POSITION`], and every field.
    pub fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
        match self {
            Self::Scalar(scalar) => visit(*scalar),
            Self::Array(element, len) => (0..*len).for_each(|_| element.for_each_scalar(visit)),
            Self::Record(record) => record.fields.iter().for_each(|field| field.ty.for_each_scalar(visit)),
            Self::Enum(choice) => {
                visit(Enum::POSITION);
                choice.fields().for_each(|(_, field)| field.ty.for_each_scalar(visit));
            }
            Self::Unit | Self::Pointer(_) | Self::View(..) | Self::Local(_) => {}
        }
    }
}

//! How OpenCL C reaches memory.
//!
//! There a pointer's type says whether it leads to a buffer, to local memory or to a variable, and Rust's does not. So a
//! reference becomes a `Ref`, which has a pointer of each kind and says which one counts. After inlining that is nearly always
//! a constant, and the compiler keeps only the one. What needs no reference is printed as it is written.

use windrow_kernel::ir::{Expr, ExprKind, ParameterKind, Type};

use super::generator::Generator;
use crate::plan::layout::is_held;

enum Place {
    /// Something that can be assigned, in the memory that the first names.
    Direct(&'static str, String),
    /// The `Ref` that leads to it.
    Indirect(String),
}

impl Generator<'_> {
    pub(super) fn is_place(&self, expr: &Expr) -> bool {
        match &*expr.kind {
            ExprKind::Own(base) => {
                self.parameter_of(base).is_none_or(|k| self.program.parameters[k].kind != ParameterKind::Chunks)
            }
            kind => matches!(kind, ExprKind::Field(..) | ExprKind::Element(..) | ExprKind::Deref(_)),
        }
    }

    fn parameter_of(&self, expr: &Expr) -> Option<usize> {
        if let ExprKind::Parameter(k) = *expr.kind { Some(k) } else { None }
    }

    pub(super) fn read(&mut self, place: &Expr) -> String {
        let is_struct = matches!(place.ty, Type::Record(_) | Type::Enum(_) | Type::Array(..));
        match self.place(place) {
            // NVIDIA's compiler may never finish if a function is given a struct straight from memory.
            Place::Direct(memory, text) if is_struct && memory != "private" => {
                format!("load_{}({memory}_ref(&{text}))", self.types.referent(&place.ty))
            }
            Place::Direct(_, text) => text,
            Place::Indirect(reference) => format!("load_{}({reference})", self.types.referent(&place.ty)),
        }
    }

    /// The statement that stores a value.
    pub(super) fn write(&mut self, place: &Expr, value: &str) -> String {
        match self.place(place) {
            Place::Direct(_, text) => format!("{text} = {value};"),
            Place::Indirect(reference) => format!("store_{}({reference}, {value});", self.types.referent(&place.ty)),
        }
    }

    pub(super) fn reference_to(&mut self, place: &Expr) -> String {
        match self.place(place) {
            Place::Direct(memory, text) => format!("{memory}_ref(&{text})"),
            Place::Indirect(reference) => reference,
        }
    }

    /// A view of part of a view, or of the array that a reference leads to.
    pub(super) fn slice(&mut self, [whole, start, len]: &[Expr; 3], element: &Type) -> String {
        let member = if matches!(whole.ty, Type::View(..)) { ".data" } else { "" };
        let first = format!("{}{member}", self.operand(whole));
        let start = self.operand(start);
        format!("slice({}, {})", self.moved(&first, &start, element), self.whole(len))
    }

    fn moved(&mut self, first: &str, position: &str, element: &Type) -> String {
        format!("moved({first}, ({position}) * sizeof({}))", self.types.name(element))
    }

    fn place(&mut self, expr: &Expr) -> Place {
        if !self.is_place(expr) {
            return Place::Direct("private", self.operand(expr));
        }
        match &*expr.kind {
            ExprKind::Field(base, k) => {
                let described = self.types.of_record(&base.ty);
                let (record, field) = (described.name.clone(), described.field_names[*k].clone());
                match self.place(base) {
                    Place::Direct(memory, text) => Place::Direct(memory, format!("{text}.{field}")),
                    Place::Indirect(whole) => Place::Indirect(format!("moved({whole}, OFFSET({record}, {field}))")),
                }
            }
            ExprKind::Element(base, position) => {
                let position = self.position_in(base, position);
                self.element(base, &position, &expr.ty)
            }
            ExprKind::Own(base) => match self.parameter_of(base) {
                Some(k) => self.own_element(k),
                None => self.place(base),
            },
            ExprKind::Deref(pointer) => match &*pointer.kind {
                ExprKind::AddressOf(place) => self.place(place),
                _ => Place::Indirect(self.whole(pointer)),
            },
            _ => unreachable!("it is a place"),
        }
    }

    fn element(&mut self, base: &Expr, position: &str, element: &Type) -> Place {
        match (&*base.kind, &base.ty) {
            (&ExprKind::Parameter(k), Type::View(..)) => {
                Place::Direct("global", format!("{}data[{position}]", self.parameter_names[k]))
            }
            (ExprKind::Tile(k), _) => Place::Direct("local", format!("room{k}[{position}]")),
            (&ExprKind::Variable(variable), Type::Local(_))
                if let Some(value) = self.read_planes(variable, position) =>
            {
                Place::Direct("private", value)
            }
            (_, Type::Local(_)) => Place::Direct("local", format!("{}shared[{position}]", self.operand(base))),
            (_, Type::View(..)) => {
                let first = format!("{}.data", self.operand(base));
                Place::Indirect(self.moved(&first, position, element))
            }
            _ if let Some(table) = self.table(base) => Place::Direct("constant", format!("{table}.at[{position}]")),
            _ => match self.place(base) {
                Place::Direct(memory, text) => Place::Direct(memory, format!("{text}.at[{position}]")),
                Place::Indirect(first) => Place::Indirect(self.moved(&first, position, element)),
            },
        }
    }

    fn own_element(&mut self, k: usize) -> Place {
        let name = &self.parameter_names[k];
        match () {
            () if !is_held(self.program, &self.program.parameters[k]) => {
                Place::Direct("global", format!("{name}data[OWN_POSITION({name}, {})]", self.owner(k)))
            }
            () if self.is_one_of_many() => Place::Direct("private", format!("owns[k].{name}.at[0]")),
            () => Place::Direct("private", format!("own->{name}.at[k]")),
        }
    }
}

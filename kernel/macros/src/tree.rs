//! The core language that both printers read. Names are resolved, and all sugar is gone.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::ext::IdentExt;
use syn::{
    AngleBracketedGenericArguments, ExprPath, GenericArgument, Ident, Lifetime, Member, Path, PathArguments, Type,
};

pub const NO_ATTRIBUTES: &str = "a kernel cannot hold this attribute: put it outside the kernel";

pub struct Node {
    pub span: Span,
    pub kind: Kind,
}

pub enum Kind {
    Constant(TokenStream),
    Variable(Variable),
    /// A question to the work-item, such as its id or its token.
    Query {
        item: Ident,
        query: Ident,
    },
    /// A function of `__private::native` and of `__private::twin`.
    Operator(&'static str, Vec<Node>),
    Cast(Box<Node>, Box<Type>),
    Field(Box<Node>, Member),
    Index {
        base: Box<Node>,
        index: Box<Node>,
        /// Whether the host's proven forms omit its check.
        is_foreseen: bool,
    },
    Deref(Box<Node>),
    Borrow {
        mutable: bool,
        place: Box<Node>,
    },
    Assign(Box<Node>, Box<Node>),
    /// `place = operator(place, operands..)`, with the operands evaluated first.
    Update {
        operator: &'static str,
        place: Box<Node>,
        operands: Vec<Node>,
    },
    Tuple(Vec<Node>),
    Array(Vec<Node>),
    Repeat(Box<Node>, Box<syn::Expr>),
    Struct {
        path: Path,
        fields: Vec<(Member, Node)>,
        base: Option<Box<Node>>,
    },
    Call(ExprPath, Vec<Node>),
    Method {
        receiver: Box<Node>,
        name: Ident,
        generics: Option<AngleBracketedGenericArguments>,
        arguments: Vec<Node>,
    },
    Block(Vec<Statement>, Option<Box<Node>>),
    If(Box<Node>, Box<Node>, Option<Box<Node>>),
    /// A loop, or a labelled block if it does not repeat.
    Labelled {
        label: Lifetime,
        repeats: bool,
        turns: Turns,
        has_break: bool,
        /// What its `break`s give, if that is a reference.
        reference: Option<Reference>,
        body: Box<Node>,
    },
    Break(Lifetime, Option<Box<Node>>),
    Continue(Lifetime),
    Return(Option<Box<Node>>),
    Fail(String),
    Phase {
        item: Ident,
        body: Box<Node>,
    },
}

/// A use of a name.
#[derive(Clone)]
pub struct Variable {
    pub name: Ident,
    pub reference: Option<Reference>,
    pub origin: Origin,
}

/// Tells apart the variables that a kernel or a function declares, whatever their names.
pub type Local = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Local(Local),
    /// By its position among the captures.
    Capture(usize),
    Reducer,
    /// A temporary or a parameter that was not declared through the lowering.
    Unknown,
}

/// What the source says about the turns of a loop.
#[derive(Clone, Copy, Default)]
pub struct Turns {
    /// It is the loop of a `for` over a plain range. See [`Node::as_counted`].
    pub are_counted: bool,
    /// They are so few that the compiler will unroll them.
    pub are_few: bool,
}

/// Which method a name means depends on this, and the twin's handles do not show it.
///
/// It is read from the syntax, since no element, capture or result of a call is a reference. An alias can mislead that,
/// so the native form has rustc confirm each kind. Where a reference is missed, the twin does not compile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    Shared,
    Mutable,
}

impl Reference {
    fn new(mutable: bool) -> Self {
        if mutable { Self::Mutable } else { Self::Shared }
    }

    pub fn of_type(ty: &Type) -> Option<Self> {
        match ty {
            Type::Reference(reference) => Some(Self::new(reference.mutability.is_some())),
            Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => Self::of_type(elem),
            // No element holds a reference, so a type with one among its arguments is an alias.
            Type::Path(alias) => type_arguments(alias).find_map(Self::of_type),
            _ => None,
        }
    }

    /// A native statement that compiles only if the variable is a reference of this kind.
    pub fn confirmation(self, variable: &Ident, at: Span) -> TokenStream {
        let private = private(at);
        let mutable = self == Self::Mutable;
        quote_spanned!(generated(at)=> #private::native::confirm_reference::<#mutable, _>(&#variable);)
    }

    /// The kind that two branches are coerced to. One that gives no reference never ends.
    pub fn common(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).min()
    }
}

fn type_arguments(ty: &syn::TypePath) -> impl Iterator<Item = &Type> {
    let lists = ty.path.segments.iter().filter_map(|segment| match &segment.arguments {
        PathArguments::AngleBracketed(list) => Some(&list.args),
        _ => None,
    });
    let arguments = lists.flatten().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    ty.qself.iter().map(|qself| &*qself.ty).chain(arguments)
}

pub enum Statement {
    Let {
        name: Ident,
        local: Option<Local>,
        mutable: bool,
        may_be_unused: bool,
        ty: Option<Box<Type>>,
        value: Option<Node>,
    },
    Run(Node),
    Item(TokenStream),
    /// The user's patterns, applied to `value` without effect, so that rustc checks them and infers types from them.
    PatternCheck {
        value: Ident,
        code: TokenStream,
    },
}

impl Node {
    /// A use of a variable that holds no reference.
    pub fn variable(name: Ident, origin: Origin, span: Span) -> Self {
        Self { span, kind: Kind::Variable(Variable { name, reference: None, origin }) }
    }

    /// Whether control never leaves through the end. The twin has no `!` type, so it must know.
    pub fn diverges(&self) -> bool {
        match &self.kind {
            Kind::Break(..) | Kind::Continue(_) | Kind::Return(_) | Kind::Fail(_) => true,
            Kind::Block(_, Some(tail)) => tail.diverges(),
            Kind::Block(statements, None) => statements.iter().any(|s| matches!(s, Statement::Run(n) if n.diverges())),
            Kind::If(_, then, Some(otherwise)) => then.diverges() && otherwise.diverges(),
            Kind::Labelled { repeats, has_break, body, .. } => !has_break && (*repeats || body.diverges()),
            _ => false,
        }
    }

    /// The kind of reference that the node gives, if it gives one.
    pub fn reference(&self) -> Option<Reference> {
        match &self.kind {
            Kind::Variable(variable) => variable.reference,
            Kind::Borrow { mutable, .. } => Some(Reference::new(*mutable)),
            Kind::Block(_, Some(tail)) => tail.reference(),
            Kind::If(_, then, Some(otherwise)) => Reference::common(then.reference(), otherwise.reference()),
            Kind::Labelled { reference, body, .. } => Reference::common(*reference, body.reference()),
            _ => None,
        }
    }

    pub fn is_place(&self) -> bool {
        matches!(self.kind, Kind::Variable(..) | Kind::Field(..) | Kind::Index { .. } | Kind::Deref(_))
    }
}

/// A name that user code can neither see nor shadow.
pub fn hidden(name: &str, at: Span) -> Ident {
    Ident::new(&format!("__{name}"), generated(at))
}

/// Marks tokens as the macro's own, so that lints skip them, while errors still point at the user's code.
pub fn generated(at: Span) -> Span {
    Span::mixed_site().located_at(at)
}

pub fn private(at: Span) -> TokenStream {
    quote_spanned!(generated(at)=> ::windrow::__private)
}

/// What a name is compared by: `r#kind` and `kind` are one name.
pub fn spelling(name: &Ident) -> String {
    name.unraw().to_string()
}

/// The name of a field in the IR.
pub fn field_name(member: &Member) -> String {
    match member {
        Member::Named(name) => spelling(name),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// Whether the path is this one name.
pub fn is_named(path: &Path, name: &str) -> bool {
    path.get_ident().is_some_and(|only| spelling(only) == name)
}

pub fn is_capitalised(name: &Ident) -> bool {
    spelling(name).starts_with(char::is_uppercase)
}

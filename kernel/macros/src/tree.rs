//! The core language that both printers read. Names are resolved, and all sugar is gone.

use std::cell::Cell;

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::ext::IdentExt;
use syn::{AngleBracketedGenericArguments, ExprPath, Ident, Lifetime, Member, Pat, Path, Type};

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
    /// Something that both `__private::native` and `__private::twin` have. See [`Family`].
    Operator(&'static str, Vec<Node>),
    Cast(Box<Node>, Box<Type>),
    Field(Box<Node>, Member),
    Index {
        base: Box<Node>,
        index: Box<Node>,
        /// What the source calls the base, if it has a name.
        name: String,
        /// Whether the host's proven forms omit its check.
        is_foreseen: bool,
        /// Whether the place is assigned or borrowed mutably.
        is_mutable: bool,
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
        /// Whether the name is that of a built-in method of numbers, which neither takes nor gives a reference.
        is_numeric: bool,
        generics: Option<AngleBracketedGenericArguments>,
        arguments: Vec<Node>,
    },
    /// A closure that is passed to a function, behind `&`, `&mut` or nothing.
    Closure {
        borrow: TokenStream,
        parameters: Vec<Ident>,
        body: Box<Node>,
    },
    /// A parameter that is a closure, passed on likewise.
    Callback {
        borrow: TokenStream,
        name: Ident,
    },
    /// A call of such a parameter.
    Invoke(Ident, Vec<Node>),
    /// An argument that names a device function, or else a constant.
    Function(ExprPath),
    /// Whether a place matches one level of a pattern, which binds nothing.
    Matches(Box<Node>, Box<Pat>),
    /// What one level of a pattern binds, as the list `(a, (b, ()))`. The place is known to match.
    Parts(Box<Node>, Box<Pat>),
    /// The user's patterns in code that never runs, so that rustc checks them and infers types from them.
    Check(Box<Node>, Patterns),
    Block(Vec<Statement>, Option<Box<Node>>),
    If(Box<Node>, Box<Node>, Option<Box<Node>>),
    /// A loop, or a labelled block if it does not repeat.
    Labelled {
        label: Lifetime,
        repeats: bool,
        turns: Turns,
        has_break: bool,
        body: Box<Node>,
    },
    Break(Lifetime, Option<Box<Node>>),
    Continue(Lifetime),
    Return(Option<Box<Node>>),
    /// The message as it is written, and the same as a text if it shows values.
    Fail(String, Option<Text>),
    /// The name of a variant of `Stream`, and what goes there.
    Print(Ident, Text),
    Phase {
        item: Ident,
        body: Box<Node>,
    },
}

/// What the host formats, even if another device has computed its values.
pub struct Text {
    /// The list `(a, (b, ()))`.
    pub values: Box<Node>,
    /// A closure from that list to a `String`, which captures nothing.
    pub format: TokenStream,
}

pub enum Patterns {
    Arms(TokenStream),
    /// Only in a `let` does `[a, b]` tell rustc that a value is an array.
    Let(TokenStream),
}

impl Patterns {
    /// The statement that applies them to a place.
    pub fn applied_to(&self, place: TokenStream, at: Span) -> TokenStream {
        match self {
            Self::Arms(arms) => quote_spanned!(at=> match #place { #arms }),
            Self::Let(pattern) => quote_spanned!(at=> #[allow(unused)] let #pattern = #place;),
        }
    }
}

/// How an operator is printed.
#[derive(PartialEq)]
pub enum Family {
    /// These three are methods of a struct that holds the operands, so that a user's type can have them too.
    Unary,
    Binary,
    Contracted,
    Function,
}

impl Family {
    pub fn of(operator: &str) -> Self {
        match operator {
            "neg" | "not" => Self::Unary,
            "add" | "sub" | "mul" | "div" | "rem" | "bitand" | "bitor" | "bitxor" | "shl" | "shr" => Self::Binary,
            "product_add" | "product_sub" | "add_product" | "sub_product" | "second" => Self::Contracted,
            _ => Self::Function,
        }
    }
}

/// A use of a name.
#[derive(Clone)]
pub struct Variable {
    pub name: Ident,
    /// What it is known to be.
    pub reference: Option<Reference>,
    pub may_be_reference: bool,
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

/// A kind of reference that the syntax shows. No safety rests on it: the twin has the types that the host's form has.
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
            _ => None,
        }
    }

    /// The kind that two branches are coerced to. One that gives no reference never ends.
    pub fn common(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).min()
    }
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
}

impl Node {
    /// A use of a variable of which it is not known what kind of reference it is.
    pub fn variable(name: Ident, origin: Origin, may_be_reference: bool, span: Span) -> Self {
        Self { span, kind: Kind::Variable(Variable { name, reference: None, may_be_reference, origin }) }
    }

    /// Whether control never leaves through the end. The twin has no `!` type, so it must know.
    pub fn diverges(&self) -> bool {
        match &self.kind {
            Kind::Break(..) | Kind::Continue(_) | Kind::Return(_) | Kind::Fail(..) => true,
            Kind::Block(_, Some(tail)) => tail.diverges(),
            Kind::Block(statements, None) => statements.iter().any(|s| matches!(s, Statement::Run(n) if n.diverges())),
            Kind::If(_, then, Some(otherwise)) => then.diverges() && otherwise.diverges(),
            Kind::Labelled { repeats, has_break, body, .. } => !has_break && (*repeats || body.diverges()),
            _ => false,
        }
    }

    /// The kind of reference that the node gives, if it plainly gives one.
    pub fn reference(&self) -> Option<Reference> {
        match &self.kind {
            Kind::Variable(variable) => variable.reference,
            Kind::Borrow { mutable, .. } => Some(Reference::new(*mutable)),
            Kind::Block(_, Some(tail)) => tail.reference(),
            Kind::If(_, then, Some(otherwise)) => Reference::common(then.reference(), otherwise.reference()),
            _ => None,
        }
    }

    /// Whether rustc could convert its value where that is passed or stored. It saves the twin work to know where not.
    pub fn may_be_reference(&self) -> bool {
        match &self.kind {
            Kind::Variable(variable) => variable.may_be_reference,
            Kind::Constant(constant) => constant.to_string().starts_with("const"),
            Kind::Operator(operator, _) => matches!(*operator, "tie" | "item"),
            Kind::Method { is_numeric, .. } => !is_numeric,
            Kind::Block(_, tail) => tail.as_ref().is_some_and(|tail| tail.may_be_reference()),
            Kind::If(_, then, Some(otherwise)) => then.may_be_reference() || otherwise.may_be_reference(),
            Kind::Index { base, .. } => {
                !matches!(base.kind, Kind::Variable(Variable { origin: Origin::Capture(_), .. }))
            }
            kind => matches!(
                kind,
                Kind::Borrow { .. }
                    | Kind::Field(..)
                    | Kind::Deref(_)
                    | Kind::Call(..)
                    | Kind::Invoke(..)
                    | Kind::Labelled { .. }
            ),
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

/// How a name from [`Fresh`] starts.
pub const UNIQUE: &str = "__unique";

/// Makes hidden names that occur once in a kernel or a function, so that they neither hide another nor are hidden.
#[derive(Default)]
pub struct Fresh(Cell<usize>);

impl Fresh {
    pub fn number(&self) -> usize {
        self.0.replace(self.0.get() + 1)
    }

    pub fn name(&self, stem: &str, at: Span) -> Ident {
        Ident::new(&format!("{UNIQUE}{}_{stem}", self.number()), generated(at))
    }

    /// For a value that is only handed on.
    pub fn passing(&self, at: Span) -> Ident {
        self.name("value", at)
    }

    pub fn label(&self, at: Span) -> Lifetime {
        Lifetime::new(&format!("'{UNIQUE}{}", self.number()), generated(at))
    }
}

pub fn is_unique(name: &Ident) -> bool {
    name.to_string().starts_with(UNIQUE)
}

/// Marks tokens as the macro's own, so that lints skip them, while errors still point at the user's code.
pub fn generated(at: Span) -> Span {
    Span::mixed_site().located_at(at)
}

pub fn private(at: Span) -> TokenStream {
    quote_spanned!(generated(at)=> ::windrow::__private)
}

/// A `&'static Origin`, which tells the user where a check is written.
pub fn origin(at: Span, indexed: &str) -> TokenStream {
    let file = at.unwrap().file();
    let line = at.unwrap().line() as u32;
    let column = at.unwrap().column() as u32;
    quote_spanned!(generated(at)=> &::windrow::__private::Origin { source: (#file, #line, #column), indexed: #indexed })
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

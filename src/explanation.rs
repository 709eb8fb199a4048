//! What became of a kernel, for its author.

use std::fmt;

use windrow_dag::backend::{Fallback, Treatment};
use windrow_dag::job::Job;
use windrow_kernel::analysis::{Unmet, covers, indexed_shape};
use windrow_kernel::ir::{Check, ExprKind, Program, Source, Statement, Verdict};
use windrow_kernel::lang::accessor::Captured;

/// How a device would run one kernel. [`Queue::explain`](crate::Queue::explain) gives it, and `Display` prints all of it.
///
/// What it says may change between releases, as the optimiser does. No result depends on it.
#[derive(Clone, Debug)]
pub struct Explanation {
    mapping: String,
    fallback: Option<String>,
    removed: usize,
    kept: Vec<KeptCheck>,
}

/// A check that each work-item still makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptCheck {
    source: Source,
    subject: &'static str,
    reason: CheckReason,
}

/// Why a check stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckReason {
    /// The value comes from a buffer, from a float, or from a variable that a loop or a borrow changes.
    Data,
    /// The value is made of ids, sizes and captures, but the bounds that follow from those are too wide.
    Unproven,
    /// It is an assertion or a panic that you wrote.
    Assertion,
    /// Nothing speaks against it, but this launch keeps every check: see [`Explanation::fallback`].
    Fallback,
    /// It can be proven, and a GPU omits it. The host's code was compiled with it, before the proof was made.
    HostOnly,
}

impl Explanation {
    pub(crate) fn new(job: &dyn Job, Treatment { mapping, omitted, fallback }: Treatment) -> Self {
        let program = job.program();
        let culprit = if let Some(Fallback::Unmet(unmet)) = fallback { unmet.check } else { None };
        let mut removed = 0;
        let mut kept = Vec::new();
        for check in users_checks(program) {
            let site = program.checks[check];
            let reason = match (site.kind, program.proof.verdicts.get(check)) {
                _ if omitted[check] => {
                    removed += 1;
                    continue;
                }
                (Check::Assertion(_), _) => CheckReason::Assertion,
                (_, Some(Verdict::Data)) => CheckReason::Data,
                _ if culprit == Some(check) => CheckReason::Unproven,
                (_, Some(Verdict::Removed)) if fallback.is_some() => CheckReason::Fallback,
                (_, Some(Verdict::Removed)) => CheckReason::HostOnly,
                _ => CheckReason::Unproven,
            };
            let subject = match site.kind {
                Check::Index => "an index",
                Check::Bin => "a bin",
                Check::Divisor => "a divisor",
                Check::Assertion(message) => message,
            };
            kept.push(KeptCheck { source: site.origin.source, subject, reason });
        }
        let uncovered =
            uncovered(job).map(|name| format!("the range is larger than `{name}`, which it indexes with its own id"));
        let fallback = uncovered.or_else(|| fallback.map(|fallback| describe(program, fallback)));
        Self { mapping, fallback, removed, kept }
    }

    /// How the items are shared out among threads or vector lanes, in words.
    pub fn mapping(&self) -> &str {
        &self.mapping
    }

    /// Why all or part of the launch would run the form that keeps every check, in words. It is `None` if the launch gets
    /// the fastest form that the kernel has, which says nothing of whether it will fail.
    pub fn fallback(&self) -> Option<&str> {
        self.fallback.as_deref()
    }

    /// The number of checks that go. An index of rank 2 or 3 has one for each axis.
    ///
    /// Those of `x[i]`, with the kernel's own id, count neither here nor as kept: they are made once for many items, and
    /// [`fallback`](Self::fallback) says if one can fail.
    pub fn removed_checks(&self) -> usize {
        self.removed
    }

    /// The checks that stay, in the kernel and in your device functions.
    pub fn kept_checks(&self) -> &[KeptCheck] {
        &self.kept
    }
}

/// The positions of the checks in the kernel and in the functions that it calls, short of the language's own methods.
fn users_checks(program: &Program) -> Vec<usize> {
    let mut checks = Vec::new();
    let mut pending = vec![&program.body];
    let mut is_reached = vec![false; program.functions.len()];
    while let Some(function) = pending.pop() {
        for statement in &function.body {
            statement.visit(&mut |inner| {
                checks.extend(if let Statement::Fail { check, .. } = inner { Some(*check) } else { None })
            });
            statement.visit_expressions(&mut |expr| {
                if let ExprKind::Call(callee, _) = *expr.kind
                    && !program.functions[callee].builtin
                    && !std::mem::replace(&mut is_reached[callee], true)
                {
                    pending.push(&program.functions[callee]);
                }
            });
        }
    }
    checks.sort_by_key(|&check| program.checks[check].origin.source);
    checks
}

/// The name of an accessor in which some item has no element of its own.
fn uncovered(job: &dyn Job) -> Option<&'static str> {
    let mut found = None;
    let mut parameters = job.program().parameters.iter();
    job.captures(&mut |capture| {
        if let (Some(parameter), Captured::Access(claim)) = (parameters.next(), capture)
            && parameter.own_indexed
            && !covers(parameter, job.space(), indexed_shape(&claim))
        {
            found = found.or(Some(parameter.name));
        }
    });
    found
}

fn describe(program: &Program, fallback: Fallback) -> String {
    match fallback {
        Fallback::Other(cause) => cause.to_owned(),
        Fallback::Unmet(Unmet { check: None, .. }) => "an index may not fit 32 bits".to_owned(),
        Fallback::Unmet(Unmet { check: Some(check), values }) => {
            let (file, line, _) = program.checks[check].origin.source;
            match values {
                Some([index, len]) => format!("the index at {file}:{line} may reach {index}, for length {len}"),
                None => format!("the check at {file}:{line} is not proven"),
            }
        }
    }
}

impl KeptCheck {
    /// The source file, as `file!()` gives it.
    pub fn file(&self) -> &str {
        self.source.0
    }

    /// The line in that file, from 1.
    pub fn line(&self) -> u32 {
        self.source.1
    }

    /// The column of the index, the divisor or the assertion, from 1.
    pub fn column(&self) -> u32 {
        self.source.2
    }

    /// Why it stays.
    pub fn reason(&self) -> CheckReason {
        self.reason
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; checks removed: {}, kept: {}", self.mapping, self.removed, self.kept.len())?;
        if let Some(cause) = &self.fallback {
            write!(f, "\n  the checked form runs, because {cause}")?;
        }
        self.kept.iter().try_for_each(|check| write!(f, "\n  {check}"))
    }
}

impl fmt::Display for KeptCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}: {}", self.file(), self.line(), self.column(), self.subject, self.reason)
    }
}

impl fmt::Display for CheckReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Data => "it comes from memory, a float or a changing variable",
            Self::Unproven => "its bounds are too wide to prove it",
            Self::Assertion => "assertions stay",
            Self::Fallback => "this launch keeps every check",
            Self::HostOnly => "it is proven, but only a GPU can omit it",
        })
    }
}

//! What became of a kernel, for its author.

use std::fmt;

use windrow_dag::backend::{Fallback, Treatment};
use windrow_kernel::analysis::Unmet;
use windrow_kernel::ir::{Check, ExprKind, Program, Statement, Verdict};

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
    file: &'static str,
    line: u32,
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
    /// It can be proven, but this launch keeps every check: see [`Explanation::fallback`].
    Launch,
    /// It can be proven, and a GPU omits it. The host's code was compiled with it, before the proof was made.
    Compiled,
}

impl Explanation {
    pub(crate) fn new(program: &Program, Treatment { mapping, omitted, fallback }: Treatment) -> Self {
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
                (_, Some(Verdict::Removed)) if fallback.is_some() => CheckReason::Launch,
                (_, Some(Verdict::Removed)) => CheckReason::Compiled,
                _ => CheckReason::Unproven,
            };
            let subject = match site.kind {
                Check::Index => "an index",
                Check::Bin => "a bin",
                Check::Divisor => "a divisor",
                Check::Assertion(message) => message,
            };
            kept.push(KeptCheck { file: site.source.0, line: site.source.1, subject, reason });
        }
        Self { mapping, fallback: fallback.map(|fallback| describe(program, fallback)), removed, kept }
    }

    /// How the items are shared out among threads or vector lanes, in words.
    pub fn mapping(&self) -> &str {
        &self.mapping
    }

    /// Why the launch would run the form that keeps every check, in words, or `None` if it would run a faster one.
    pub fn fallback(&self) -> Option<&str> {
        self.fallback.as_deref()
    }

    /// The number of checks that go. An index of rank 2 or 3 has one for each axis.
    ///
    /// Those of own elements are counted neither here nor as kept: they are made once, for many items.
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
    checks.sort_by_key(|&check| program.checks[check].source);
    checks
}

fn describe(program: &Program, fallback: Fallback) -> String {
    match fallback {
        Fallback::Other(cause) => cause.to_owned(),
        Fallback::Unmet(Unmet { check: None, .. }) => "an index may not fit 32 bits".to_owned(),
        Fallback::Unmet(Unmet { check: Some(check), values }) => {
            let (file, line) = program.checks[check].source;
            match values {
                Some([index, len]) => format!("the index at {file}:{line} may reach {index}, for length {len}"),
                None => format!("the check at {file}:{line} may fail"),
            }
        }
    }
}

impl KeptCheck {
    /// The source file, as `file!()` gives it.
    pub fn file(&self) -> &str {
        self.file
    }

    /// The line in that file, from 1.
    pub fn line(&self) -> u32 {
        self.line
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
        write!(f, "{}:{}: {}: {}", self.file, self.line, self.subject, self.reason)
    }
}

impl fmt::Display for CheckReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Data => "it depends on data",
            Self::Unproven => "its bounds are too wide to prove it",
            Self::Assertion => "assertions stay",
            Self::Launch => "this launch keeps every check",
            Self::Compiled => "it is proven, but the host's code was compiled with it",
        })
    }
}

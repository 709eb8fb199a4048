//! Traces each kernel once.

use std::any::TypeId;
use std::sync::OnceLock;

use super::tracer;
use crate::ir::Program;

/// One use of `kernel!` in the source, which keeps a program for each set of generic arguments.
#[derive(Debug)]
pub struct Site {
    fast_math: bool,
    names: &'static [&'static str],
    programs: OnceLock<Box<Traced>>,
}

#[derive(Debug)]
struct Traced {
    twin: TypeId,
    program: Program,
    next: OnceLock<Box<Traced>>,
}

impl Site {
    /// A site that has traced nothing yet. `names` are the captures', in the order of the parameters.
    pub const fn new(fast_math: bool, names: &'static [&'static str]) -> Self {
        Self { fast_math, names, programs: OnceLock::new() }
    }

    pub(crate) fn program(
        &'static self,
        twin: TypeId,
        rank: usize,
        grouped: bool,
        trace: &dyn Fn(),
    ) -> &'static Program {
        let mut link = &self.programs;
        loop {
            let traced = link.get_or_init(|| {
                let program = Program { rank, grouped, fast_math: self.fast_math, ..Program::default() };
                Box::new(Traced { twin, program: tracer::trace(program, self.names, trace), next: OnceLock::new() })
            });
            if traced.twin == twin {
                return &traced.program;
            }
            link = &traced.next;
        }
    }
}

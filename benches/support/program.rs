//! Peers in other languages, as child processes that are built and started when first needed.
//!
//! A request is the line `PEER CASE N TURN_NS`. The answer is `ok MEDIAN_NS VALUES..`, `missing WHY` or `error WHY`.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, fmt, fs};

use super::Result;
use super::timing::{Contestant, Turn};

const HEADER: &str = include_str!("../peers/serve.hpp");

/// Why a peer is not installed. That is reported, but is no failure.
#[derive(Clone, Debug)]
pub struct Missing(pub String);

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

/// The command for the program `name`: from the folder `WINDROW_BENCH_PEERS`, from an earlier build, or built now.
pub fn built(name: &str, file: &str, source: &str, compiler: &str, libraries: &str) -> Result<Command> {
    let prebuilt = env::var_os("WINDROW_BENCH_PEERS").map(|folder| Path::new(&folder).join(name));
    if let Some(program) = prebuilt.filter(|program| program.exists()) {
        return Ok(Command::new(program));
    }
    let mut hasher = DefaultHasher::new();
    (HEADER, source, compiler, libraries).hash(&mut hasher);
    let folder = PathBuf::from(format!("target/bench-peers/{name}-{:016x}", hasher.finish()));
    let program = folder.join(name);
    let unfinished = folder.join("unfinished");
    if !program.exists() {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("serve.hpp"), HEADER)?;
        fs::write(folder.join(file), source)?;
        let mut words = compiler.split_whitespace();
        let mut build = Command::new(words.next().unwrap_or_default());
        build.args(words).arg(folder.join(file)).arg("-o").arg(&unfinished).args(libraries.split_whitespace());
        let output = build.output().map_err(|cause| Missing(format!("{:?}: {cause}", build.get_program())))?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            let cause = log.lines().find(|line| line.contains("error")).unwrap_or(log.trim());
            return Err(Missing(format!("it does not build: {cause}")).into());
        }
        fs::rename(unfinished, &program)?;
    }
    Ok(Command::new(program))
}

/// A child process that answers in lines. Dropping it ends it.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.map_err(|cause| Missing(format!("{:?}: {cause}", command.get_program())))?;
        let output = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || output.lines().map_while(|line| line.ok()).try_for_each(|line| sender.send(line)));
        Ok(Self { child, lines })
    }

    pub fn answer(&mut self, patience: Duration) -> Result<Turn> {
        loop {
            let line = self.lines.recv_timeout(patience).map_err(|cause| match cause {
                RecvTimeoutError::Timeout => format!("no answer within {patience:?}"),
                RecvTimeoutError::Disconnected => "the process ended without an answer".to_owned(),
            })?;
            match line.split_once(' ') {
                Some(("ok", numbers)) => {
                    let mut values = numbers.split(' ').map(|word| Ok(word.parse()?)).collect::<Result<Vec<f64>>>()?;
                    return Ok(Turn { ns: values.remove(0), values, process: self.child.id() });
                }
                Some(("missing", cause)) => return Err(Missing(cause.to_owned()).into()),
                Some(("error", cause)) => return Err(cause.into()),
                _ => eprintln!("{line}"),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = (self.child.kill(), self.child.wait());
    }
}

struct State {
    command: fn() -> Result<Command>,
    patience: Duration,
    process: Option<Process>,
    missing: Option<Missing>,
}

impl State {
    fn start(&mut self) -> Result<Process> {
        if let Some(missing) = &self.missing {
            return Err(missing.clone().into());
        }
        let process = (self.command)().and_then(|mut command| Process::start(&mut command));
        process.inspect_err(|cause| self.missing = cause.downcast_ref().cloned())
    }

    fn ask(&mut self, request: &str) -> Result<Turn> {
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        writeln!(process.child.stdin.as_ref().ok_or("no pipe")?, "{request}")?;
        let answer = process.answer(self.patience);
        // After an error its GPU context may be lost, so the next case gets a new process.
        if answer.as_ref().err().is_none_or(|cause| cause.is::<Missing>()) {
            self.process = Some(process);
        }
        answer
    }
}

/// A program that runs the cases of one or more peers.
pub struct Program(Rc<RefCell<State>>);

impl Program {
    /// `patience` is how long an answer may take.
    pub fn new(command: fn() -> Result<Command>, patience: Duration) -> Self {
        Self(Rc::new(RefCell::new(State { command, patience, process: None, missing: None })))
    }

    pub fn contestant(&self, peer: &str, case: &str, n: usize) -> Contestant {
        let state = self.0.clone();
        let request = format!("{peer} {case} {n}");
        Box::new(move |turn| state.borrow_mut().ask(&format!("{request} {}", turn.as_nanos())))
    }
}

//! Runs the frozen programs of a release, and compares what they print with what that release printed.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

const NOBODY: u32 = 65_534;

/// Output that varies from run to run, such as a time or the device's name.
#[derive(Clone, Copy, Debug)]
pub enum Varying {
    /// What stands between these two texts.
    Between(&'static str, &'static str),
    /// All of the output.
    Everything,
}

/// A program of a release, with its arguments.
#[derive(Debug)]
pub struct Run {
    /// The release's folder, with its inputs and its expected output.
    folder: PathBuf,
    program: PathBuf,
    arguments: &'static str,
}

impl Run {
    /// Takes the paths that cargo gave. A GPU pack has its own copies, under `WINDROW_RELEASES`.
    pub fn new(folder: &str, program: &str, arguments: &'static str) -> Self {
        let Some(packed) = std::env::var_os("WINDROW_RELEASES").map(PathBuf::from) else {
            return Self { folder: folder.into(), program: program.into(), arguments };
        };
        let moved = |path: &str| packed.join(Path::new(path).file_name().expect("a named file"));
        Self { folder: moved(folder), program: moved(program), arguments }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.arguments.split_whitespace()).current_dir(&self.folder);
        command
    }

    /// The program must succeed, and print `expected/NAME.txt`.
    pub fn prints(&self, name: &str, varying: &[Varying]) {
        self.compare(name, &varying.iter().fold(printed_by(self.command()), leave_out));
    }

    /// For a program that needs a GPU, and checks its own result.
    pub fn succeeds(&self) {
        printed_by(self.command());
    }

    /// Like [`prints`](Self::prints), under Open MPI's `mpirun`, over this machine's shared memory only.
    pub fn prints_with_ranks(&self, name: &str, ranks: usize) {
        let temporary = tempfile::tempdir().expect("a temporary folder");
        let home = temporary.path();
        fs::copy(&self.program, home.join("rank")).expect("a copy of the program");
        fs::create_dir(home.join("inputs")).expect("a folder for the inputs");
        for input in fs::read_dir(self.folder.join("inputs")).expect("the inputs").flatten() {
            fs::copy(input.path(), home.join("inputs").join(input.file_name())).expect("a copy of an input");
        }

        let mut command = Command::new("mpirun");
        command.args("--host localhost --oversubscribe --bind-to none --timeout 120 --mca plm isolated".split(' '));
        command.args("--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split(' '));
        command.args(["-n", &ranks.to_string(), "./rank"]).args(self.arguments.split_whitespace());
        command.current_dir(home).env("HOME", home).env("TMPDIR", home);
        // `mpirun` must not be run as root, so root hands the folder, and the job, to an unprivileged user.
        if home.metadata().expect("the folder's owner").uid() == 0 {
            chown(home, Some(NOBODY), Some(NOBODY)).expect("a new owner");
            command.uid(NOBODY).gid(NOBODY);
        }
        self.compare(name, &printed_by(command));
    }

    /// The program is a server, whose first line has its port on loopback. It must answer `expected/NAME.txt`.
    pub fn answers(&self, name: &str, targets: &[&str]) {
        let mut server = Server(self.command().stdout(Stdio::piped()).spawn().expect("the program starts"));
        let mut greeting = String::new();
        BufReader::new(server.0.stdout.as_mut().expect("a pipe")).read_line(&mut greeting).expect("a first line");
        let (_, rest) = greeting.split_once("127.0.0.1:").expect("an address on loopback");
        let port = rest.split('/').next().and_then(|digits| digits.parse().ok()).expect("a port");
        self.compare(name, &String::from_iter(targets.iter().map(|target| get(port, target))));
    }

    fn compare(&self, name: &str, actual: &str) {
        let path = self.folder.join(format!("expected/{name}.txt"));
        // Recording never replaces what a release printed.
        if std::env::var_os("WINDROW_RECORD_RELEASE").is_some() && !path.exists() {
            fs::write(&path, actual).expect("a new record");
        }
        let expected = fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
        assert!(actual == expected, "the output is not {}:\n{}", path.display(), differences(&expected, actual));
    }
}

/// Ends the server even if the test fails.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The target, the status line and the body. The headers have a date.
fn get(port: u16, target: &str) -> String {
    let mut connection = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).expect("a connection");
    connection.set_read_timeout(Some(Duration::from_secs(120))).expect("a timeout");
    let request = format!("GET {target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
    connection.write_all(request.as_bytes()).expect("a request");
    let mut answer = String::new();
    connection.read_to_string(&mut answer).expect("an answer");
    let (status, _) = answer.split_once("\r\n").expect("a status line");
    let (_, body) = answer.split_once("\r\n\r\n").expect("a body");
    format!("GET {target}\n{status}\n{body}\n")
}

/// Runs a command that must succeed, and gives its standard output.
fn printed_by(mut command: Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let printed = String::from_utf8_lossy(&stdout).into_owned();
    assert!(status.success(), "{command:?}: {status}\n{printed}{}", String::from_utf8_lossy(&stderr));
    printed
}

/// Puts `…` in place of the first match. Text without a match stays as it is, and so fails the comparison.
fn leave_out(text: String, varying: &Varying) -> String {
    match *varying {
        Varying::Everything if text.is_empty() => text,
        Varying::Everything => "…\n".into(),
        Varying::Between(before, after) => {
            let shortened = text.split_once(before).and_then(|(head, rest)| {
                let (_, tail) = rest.split_once(after)?;
                Some(format!("{head}{before}…{after}{tail}"))
            });
            shortened.unwrap_or(text)
        }
    }
}

fn differences(expected: &str, actual: &str) -> String {
    let expected = Vec::from_iter(expected.split('\n'));
    let actual = Vec::from_iter(actual.split('\n'));
    let changed = (0..expected.len().max(actual.len())).filter(|&k| expected.get(k) != actual.get(k));
    let show = |lines: &[&str], k: usize| lines.get(k).map_or("nothing".into(), |line| format!("`{line}`"));
    changed.map(|k| format!("line {}\n  was {}\n  is  {}\n", k + 1, show(&expected, k), show(&actual, k))).collect()
}

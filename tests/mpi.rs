//! `all_reduce` and the `stats_mpi` example under Open MPI's `mpirun`, over this machine's shared memory only.
//!
//! The program starts copies of itself as the ranks, so it has no test harness.

mod common;
#[path = "../examples/stats_mpi.rs"]
mod stats_mpi;

use std::ops::Range;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{Command, ExitCode, Output};
use std::{fmt, fs, thread};

use common::{queue, random_f32, run, tree};
use mpi::Threading;
use mpi::topology::{Color, InterCommunicator, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, FromRaw};
use npyz::WriterBuilder;
use windrow::Error;
use windrow::mpi::{AbortOnPanic, AllReduceError, all_reduce};
use windrow::prelude::*;
use windrow::reduction::{Partial, PartialError, Sum};

const ROLE: &str = "WINDROW_MPI_TEST_ROLE";
const NOBODY: u32 = 65_534;
const LEN: usize = 10_007;

fn main() -> ExitCode {
    match std::env::var(ROLE).as_deref() {
        Ok("example") => return stats_mpi::main(),
        Ok("checks") => check_as_a_rank(),
        Ok("inter") => an_inter_communicator_is_refused(),
        Ok("display") => a_panic_in_printing_an_error_is_an_error_on_every_rank(),
        Ok("operator") => a_panic_in_an_operator_is_a_panic_on_every_rank(),
        Ok("single") => only_the_main_thread_may_call(Threading::Single),
        Ok("funneled") => only_the_main_thread_may_call(Threading::Funneled),
        Ok("serialized") => any_thread_may_call(),
        Ok("stopped") => mpi_must_be_running(),
        Ok("guard") => panic_before_the_call(),
        Ok("guard-on-worker") => panic_on_a_worker(),
        Ok(role) => panic!("there is no role `{role}`"),
        Err(_) => launch(),
    }
    ExitCode::SUCCESS
}

fn tree_sum(data: &[f32]) -> f32 {
    tree(&Vec::from_iter(data.iter().copied().map(Some)), &|a, b| a + b).unwrap()
}

fn mpirun(folder: &Path, ranks: usize, role: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new("mpirun");
    command.args("--host localhost --oversubscribe --bind-to none --timeout 120 --mca plm isolated".split(' '));
    command.args("--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split(' '));
    command.args(["-n", &ranks.to_string(), "./rank"]).args(arguments).current_dir(folder);
    command.env(ROLE, role).env("HOME", folder).env("TMPDIR", folder);
    if folder.metadata().unwrap().uid() == NOBODY {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.output().expect("Open MPI's `mpirun`")
}

fn launch() {
    let temporary = tempfile::tempdir().unwrap();
    let (folder, data) = (temporary.path(), random_f32(1, LEN));
    // `mpirun` must not be run as root, so root hands the folder, and the job, to an unprivileged user.
    if folder.metadata().unwrap().uid() == 0 {
        chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    fs::copy(std::env::current_exe().unwrap(), folder.join("rank")).unwrap();
    let file = fs::File::create(folder.join("data.npy")).unwrap();
    let mut writer =
        npyz::WriteOptions::<f32>::new().default_dtype().shape(&[LEN as u64]).writer(file).begin_nd().unwrap();
    writer.extend(data.iter().copied()).and_then(|()| writer.finish()).unwrap();

    for ranks in [1, 2, 3, 5] {
        let checks = mpirun(folder, ranks, "checks", &[]);
        assert!(checks.status.success(), "{ranks} ranks: {checks:?}");
        assert_eq!(String::from_utf8_lossy(&checks.stdout).matches("checked").count(), ranks);

        let (example, total) = (mpirun(folder, ranks, "example", &["data.npy"]), tree_sum(&data));
        let expected = format!("ranks: {ranks}\ncount: {LEN}\nsum: {total}\nsum_bits: {:#010x}\n", total.to_bits());
        assert!(example.status.success() && example.stdout == expected.as_bytes(), "{example:?}");
        println!("{ranks} rank(s) ... ok");
    }
    let missing = mpirun(folder, 3, "example", &["missing.npy"]);
    let complaints = String::from_utf8_lossy(&missing.stderr).matches("error: rank 0 failed: missing.npy").count();
    assert_eq!((missing.status.code(), complaints), (Some(1), 1), "{missing:?}");
    println!("a missing file ... ok");

    for role in ["inter", "display", "operator", "single", "funneled", "serialized", "stopped"] {
        let job = mpirun(folder, 3, role, &[]);
        assert!(job.status.success(), "{role}: {job:?}");
        println!("{role} ... ok");
    }
    for role in ["guard", "guard-on-worker"] {
        let job = mpirun(folder, 3, role, &[]);
        assert_eq!(job.status.code(), Some(101), "{role}: {job:?}");
        assert!(String::from_utf8_lossy(&job.stderr).contains("a bug on one rank"), "{role}: {job:?}");
        println!("{role} ... ok");
    }
}

/// The deterministic and the exact sum of some items.
fn shards(data: &[f32], items: Range<usize>) -> Result<[Partial<Sum<f32>>; 2], Error> {
    let x = Buffer::from_vec(data.to_vec());
    let partials = run(&queue(), |mut h| {
        let x = h.read(&x);
        h.parallel_for(
            items.clone(),
            (sum::<f32>().shard(items.start), sum::<f32>().exact().shard(items.start)),
            kernel!(|i, total, exact| {
                total.combine(x[i]);
                exact.combine(x[i]);
            }),
        )
    });
    partials.map(Into::into)
}

fn check_as_a_rank() {
    let universe = mpi::initialize_with_threading(Threading::Funneled).unwrap().0;
    let _guard = AbortOnPanic::new(&universe);
    let (world, data) = (universe.world(), random_f32(2, LEN));
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    let merged = |items, kind: usize| all_reduce(&world, shards(&data, items).map(|both| both[kind].clone()));

    // Every rank draws the same cuts, and the same shuffle of who holds which. Some shards are empty.
    let mut random = fastrand::Rng::with_seed(3);
    let exact =
        (data.iter().map(|&value| (f64::from(value) * 2_f64.powi(40)) as i128).sum::<i128>() as f32) / 2_f32.powi(40);
    for _ in 0..8 {
        let mut cuts = Vec::from_iter((1..ranks).map(|_| random.usize(..2 * LEN).min(LEN)).chain([0, LEN]));
        cuts.sort_unstable();
        let mut shares = Vec::from_iter(cuts.windows(2).map(|cut| cut[0]..cut[1]));
        random.shuffle(&mut shares);
        assert_eq!(merged(shares[rank].clone(), 0).unwrap().finish(), Ok(tree_sum(&data)));
        assert_eq!(merged(shares[rank].clone(), 1).unwrap().finish(), Ok(exact));
    }

    let (own, is_last) = (10 * rank..10 * rank + 10, rank == ranks - 1);
    let failure = merged(if is_last { own.start..LEN + 1 } else { own.clone() }, 0).unwrap_err();
    let AllReduceError::RankFailed { rank: culprit, message, .. } = &failure else { panic!("{failure}") };
    assert!(*culprit == ranks - 1 && message.contains("out of bounds"), "{failure}");
    if ranks > 1 {
        assert_eq!(merged(own.start..own.end - 1, 0).unwrap_err(), PartialError::Gap(9..10).into());
        assert_eq!(merged(own.start..own.end + 1, 0).unwrap_err(), PartialError::Overlap(10..11).into());
        let mixed = merged(own, usize::from(is_last)).unwrap_err();
        assert!(matches!(mixed, AllReduceError::Partial(PartialError::DifferentReduction { .. })), "{mixed}");
    }
    println!("checked");
}

/// The sum of a single one, as this item.
fn one_at(item: usize) -> Result<Partial<Sum<f32>>, Error> {
    run(&queue(), |h| h.parallel_for(1, sum::<f32>().shard(item), kernel!(|_i, total| total.combine(1.0))))
}

fn count_ranks(communicator: &impl Communicator) -> Result<f32, AllReduceError> {
    Ok(all_reduce(communicator, one_at(communicator.rank() as usize))?.finish()?)
}

fn on_a_worker<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

fn an_inter_communicator_is_refused() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let parity = world.rank() % 2;
    let group = world.split_by_color(Color::with_value(parity)).unwrap();
    let other_leader = 1 - parity;
    let mut handle = group.as_raw();
    // SAFETY: every rank calls with live communicators, and the call leaves a new one in `handle`, which has no owner.
    let between = unsafe {
        mpi::ffi::MPI_Intercomm_create(group.as_raw(), 0, world.as_raw(), other_leader, 0, &mut handle);
        InterCommunicator::from_raw(handle)
    };
    assert_eq!(count_ranks(&between), Err(AllReduceError::InterCommunicator));
    assert_eq!(count_ranks(&between.process_at_rank(0)), Err(AllReduceError::InterCommunicator));
    assert_eq!(count_ranks(&group), Ok(group.size() as f32));
}

struct Unprintable;

impl fmt::Display for Unprintable {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        panic!("a bug on one rank")
    }
}

fn a_panic_in_printing_an_error_is_an_error_on_every_rank() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    let rank = world.rank() as usize;
    let share = if rank == 1 { Err(Unprintable) } else { Ok(one_at(rank).unwrap()) };
    let failure = all_reduce(&world, share).unwrap_err();
    assert!(matches!(failure, AllReduceError::RankFailed { rank: 1, .. }), "{failure}");
    assert_eq!(count_ranks(&world), Ok(3.0));
}

/// With [`Failing`], one operator as two builds of a program might have it.
struct Working;

#[device]
impl Operator for Working {
    type Value = u32;
    const NAME: &'static str = "add";

    fn combine(earlier: u32, later: u32) -> u32 {
        earlier + later
    }
}

struct Failing;

#[device]
impl Operator for Failing {
    type Value = u32;
    const NAME: &'static str = "add";

    fn combine(earlier: u32, later: u32) -> u32 {
        assert!(earlier == 0, "a bug on one rank");
        later
    }
}

fn merging_panics(world: &SimpleCommunicator, operator: impl Operator<Value = u32>) -> bool {
    let reduction = reduce(operator).shard(world.rank() as usize);
    let share = run(&queue(), |h| h.parallel_for(1, reduction, kernel!(|_i, total| total.combine(1))));
    catch_unwind(AssertUnwindSafe(|| all_reduce(world, share))).is_err()
}

fn a_panic_in_an_operator_is_a_panic_on_every_rank() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    assert!(!merging_panics(&world, Working));
    assert!(merging_panics(&world, Failing));
    assert!(if world.rank() == 1 { merging_panics(&world, Failing) } else { merging_panics(&world, Working) });
    assert_eq!(count_ranks(&world), Ok(3.0));
}

fn only_the_main_thread_may_call(level: Threading) {
    let universe = mpi::initialize_with_threading(level).unwrap().0;
    let world = universe.world();
    if world.rank() == 1 {
        let share = one_at(1);
        let refusal = on_a_worker(|| all_reduce(&SimpleCommunicator::world(), share).unwrap_err());
        assert_eq!(refusal, AllReduceError::WrongThread);
    }
    assert_eq!(count_ranks(&world), Ok(3.0));
}

fn any_thread_may_call() {
    let _universe = mpi::initialize_with_threading(Threading::Serialized).unwrap().0;
    assert_eq!(on_a_worker(|| count_ranks(&SimpleCommunicator::world())), Ok(3.0));
}

fn mpi_must_be_running() {
    let world = SimpleCommunicator::world();
    assert_eq!(all_reduce(&world, one_at(0)).unwrap_err(), AllReduceError::NotRunning);
    drop(mpi::initialize());
    assert_eq!(all_reduce(&world, one_at(0)).unwrap_err(), AllReduceError::NotRunning);
}

fn panic_before_the_call() {
    let universe = mpi::initialize().unwrap();
    let _guard = AbortOnPanic::new(&universe);
    let world = universe.world();
    assert!(world.rank() != 1, "a bug on one rank");
    count_ranks(&world).unwrap();
}

fn panic_on_a_worker() {
    let universe = mpi::initialize_with_threading(Threading::Funneled).unwrap().0;
    let world = universe.world();
    let rank = world.rank();
    on_a_worker(|| {
        let _guard = AbortOnPanic::new(&universe);
        assert!(rank != 1, "a bug on one rank");
    });
    count_ranks(&world).unwrap();
}

//! Where device memory comes from: a pool that keeps freed memory ready while the process is busy, and gives it back
//! once that is idle. A GPU without pools gets plain allocations.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use windrow_dag::device::QueueId;
use windrow_dag::error::Error;
use windrow_dag::threads::spawn_chore;

use super::api::*;

/// How long freed memory stays ready, and how often what exceeds the pool's share goes back meanwhile.
const IDLE_TICKS: u32 = 4;
const TICK: Duration = Duration::from_millis(250);
/// What an idle pool keeps, so that small commands need not grow it.
const IDLE_BYTES: usize = 32 << 20;

pub struct Allocator {
    context: Raw<CUcontext>,
    pool: Option<Arc<Pool>>,
}

struct Pool {
    context: Raw<CUcontext>,
    raw: Raw<CUmemoryPool>,
    frees: Mutex<Frees>,
}

#[derive(Default)]
struct Frees {
    /// The streams whose frees the driver may not know to be over.
    streams: Vec<Raw<CUstream>>,
    quiet_ticks: u32,
    has_janitor: bool,
}

impl Allocator {
    /// Freed memory stays ready up to `kept_bytes`. `WINDROW_CUDA_POOL=0` does without a pool.
    pub fn new(context: Raw<CUcontext>, device: i32, kept_bytes: usize) -> Result<Self, Error> {
        // SAFETY: the place for the result is valid.
        let has_pools = create("querying the device", |has| unsafe { cuDeviceGetAttribute(has, HAS_POOLS, device) })?;
        if has_pools == 0 || std::env::var_os("WINDROW_CUDA_POOL").is_some_and(|value| value == "0") {
            return Ok(Self { context, pool: None });
        }
        let properties = PoolProperties::on_device(device as u32);
        let mut threshold = kept_bytes as u64;
        // SAFETY: the places are valid, and the threshold is a `u64`, as the driver takes it.
        let raw = unsafe {
            let pool = create("creating the memory pool", |pool| cuMemPoolCreate(pool, &properties))?;
            cuMemPoolSetAttribute(pool, POOL_RELEASE_THRESHOLD, (&raw mut threshold).cast())
                .check("setting up the memory pool")?;
            Raw(pool)
        };
        Ok(Self { context, pool: Some(Arc::new(Pool { context, raw, frees: Mutex::default() })) })
    }

    /// Memory that work on `stream` can use from now on.
    pub fn allocate(&self, bytes: usize, stream: Raw<CUstream>) -> Result<CUdeviceptr, Status> {
        let mut address = 0;
        // SAFETY: the pool and the stream are never destroyed.
        let status = unsafe {
            match &self.pool {
                Some(pool) => cuMemAllocFromPoolAsync(&mut address, bytes, pool.raw.0, stream.0),
                None => cuMemAlloc_v2(&mut address, bytes),
            }
        };
        if status == Status::SUCCESS { Ok(address) } else { Err(status) }
    }

    /// Whether so much can probably be had without asking the system, which takes milliseconds.
    pub fn has_ready(&self, bytes: usize) -> bool {
        // Twice as much, since what is ready may lie in pieces.
        bytes == 0 || self.pool.as_ref().is_some_and(|pool| pool.ready_bytes() / 2 >= bytes as u64)
    }

    /// Frees memory after the work that is on `stream`. It fails only after a fault, when all memory is lost anyway.
    ///
    /// # Safety
    /// The memory must come from `allocate`, and nothing else may use it any more.
    pub unsafe fn free(&self, address: CUdeviceptr, stream: Raw<CUstream>) {
        let Some(pool) = &self.pool else {
            let context = self.context;
            return spawn_chore(QueueId::default(), move || {
                let _bound = Bound::new(context);
                if drain(stream).is_ok() {
                    // SAFETY: the work that could use it is over.
                    let _ = unsafe { cuMemFree_v2(address) };
                }
            });
        };
        // SAFETY: the caller's promise.
        let _ = unsafe { cuMemFreeAsync(address, stream.0) };
        pool.note_free(stream);
    }
}

impl Pool {
    fn ready_bytes(&self) -> u64 {
        let figure = |attribute| {
            // SAFETY: both attributes are a `u64`.
            let ask = |value: *mut u64| unsafe { cuMemPoolGetAttribute(self.raw.0, attribute, value.cast()) };
            create("querying the memory pool", ask).ok()
        };
        figure(POOL_RESERVED).zip(figure(POOL_USED)).map_or(0, |(reserved, used)| reserved.saturating_sub(used))
    }

    fn note_free(self: &Arc<Self>, stream: Raw<CUstream>) {
        let mut frees = self.frees.lock();
        frees.quiet_ticks = 0;
        if !frees.streams.contains(&stream) {
            frees.streams.push(stream);
        }
        if !frees.has_janitor {
            let pool = self.clone();
            frees.has_janitor =
                std::thread::Builder::new().name("windrow-trim".into()).spawn(move || pool.tend()).is_ok();
        }
    }

    /// The janitor's life. The driver gives memory back only when a stream is synchronised, which commands never do.
    fn tend(&self) {
        let _bound = Bound::new(self.context);
        loop {
            std::thread::sleep(TICK);
            let mut streams = std::mem::take(&mut self.frees.lock().streams);
            // SAFETY: streams are never destroyed.
            streams.retain(|&stream| unsafe { cuStreamQuery(stream.0) } == Status::NOT_READY || {
                drop(drain(stream));
                false
            });
            let mut frees = self.frees.lock();
            streams.retain(|stream| !frees.streams.contains(stream));
            frees.streams.append(&mut streams);
            frees.quiet_ticks = frees.quiet_ticks.saturating_add(1);
            if frees.streams.is_empty() && frees.quiet_ticks > IDLE_TICKS {
                frees.has_janitor = false;
                break;
            }
        }
        // SAFETY: the pool is never destroyed, and keeps what is in use.
        let _ = unsafe { cuMemPoolTrimTo(self.raw.0, IDLE_BYTES) };
    }
}

//! The option pricer as an HTTP service that sheds load, times out, keeps small requests quick beside large ones, and
//! does no work for clients that have left.

#[path = "../pricer/call.rs"]
mod call;
#[path = "../common/mod.rs"]
mod common;
mod drill;
mod latency;
#[cfg(test)]
mod tests;

use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Json, Router, routing};
use call::{Call, standard_error};
use common::{DeviceOptions, Result};
use tokio::net::TcpSocket;
use tokio::task::JoinHandle;
use windrow::prelude::*;
use windrow::{Error, ErrorKind};

/// Answers GET /price?strike=110 on 127.0.0.1. Also: spot, rate, volatility, years, paths, seed.
#[derive(clap::Parser)]
struct Options {
    /// Keep serving on this port [default: send the service 200 clients, check its answers, and stop]
    #[arg(long)]
    port: Option<u16>,
    /// Answer 503 while this many small simulations are unfinished, or this many large ones
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// Answer 504 after this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 10_000)]
    timeout: u64,
    /// Time small requests, alone and beside large ones, and stop
    #[arg(long, conflicts_with = "port")]
    latency: bool,
    #[command(flatten)]
    device: DeviceOptions,
}

const MAX_PATHS: usize = 1_000_000_000_000;
const MAX_SMALL_PATHS: usize = 100_000;

#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Request {
    spot: f64,
    strike: f64,
    rate: f64,
    volatility: f64,
    years: f64,
    paths: usize,
    seed: u64,
}

impl Default for Request {
    fn default() -> Self {
        let Call { spot, strike, rate, volatility, years } = Call::DEFAULT;
        Self { spot, strike, rate, volatility, years, paths: 100_000, seed: 1 }
    }
}

#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Quote {
    price: f64,
    standard_error: f64,
}

type Refusal = (StatusCode, String);

fn refusal(error: Error) -> Refusal {
    match error.kind() {
        ErrorKind::Full => (StatusCode::SERVICE_UNAVAILABLE, "too many requests at once: try again".into()),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}

/// Dropping an event leaves its command to run. Dropping this frees the device.
struct StopOnDrop<T>(Event<T>);

impl<T> Drop for StopOnDrop<T> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// Queues take turns on a device, so small requests have one of their own.
#[derive(Clone)]
struct Service {
    small: Queue,
    large: Queue,
    timeout: Duration,
}

/// axum drops this future when the client hangs up.
async fn price(
    State(service): State<Service>,
    Query(Request { spot, strike, rate, volatility, years, paths, seed }): Query<Request>,
) -> std::result::Result<Json<Quote>, Refusal> {
    let call = Call { spot, strike, rate, volatility, years };
    call.validate().map_err(|cause| (StatusCode::BAD_REQUEST, cause.to_string()))?;
    if !(2..=MAX_PATHS).contains(&paths) {
        return Err((StatusCode::BAD_REQUEST, format!("`paths` must be in 2..={MAX_PATHS}, not {paths}")));
    }
    let queue = if paths <= MAX_SMALL_PATHS { &service.small } else { &service.large };
    let event = queue.try_submit(async |h| call.simulate(h, paths, seed)).await.map_err(refusal)?;
    let mut simulation = StopOnDrop(event);
    match tokio::time::timeout(service.timeout, &mut simulation.0).await {
        Ok(Ok(payoffs)) => Ok(Json(Quote { price: payoffs.mean(), standard_error: standard_error(&payoffs) })),
        Ok(Err(error)) => Err(refusal(error)),
        Err(_) => Err((StatusCode::GATEWAY_TIMEOUT, format!("no result within {:?}", service.timeout))),
    }
}

impl Service {
    /// Listens on loopback. Port 0 is any free one.
    async fn start(self, port: u16) -> Result<(SocketAddr, JoinHandle<std::io::Result<()>>)> {
        // Otherwise the first client would wait for the compiler.
        self.small.precompile(|h| Call::DEFAULT.simulate(h, 0, 0))?.await?;
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into()).map_err(|cause| format!("cannot use port {port}: {cause}"))?;
        // With the usual backlog of 128, part of a crowd would wait a second to connect.
        let listener = socket.listen(1024)?;
        let routes = Router::new().route("/price", routing::get(price)).with_state(self);
        Ok((listener.local_addr()?, tokio::spawn(axum::serve(listener, routes).into_future())))
    }
}

async fn run(device: Device, Options { port, limit, timeout, latency, .. }: Options) -> Result {
    let queue = || Queue::builder(&device).in_flight_limit(limit.into()).build();
    let small = queue()?;
    let service = Service { small: small.clone(), large: queue()?, timeout: Duration::from_millis(timeout) };
    let (address, server) = service.start(port.unwrap_or(0)).await?;
    println!("serving http://{address}/price on {device}");
    if port.is_some() {
        return Ok(server.await??);
    }
    if latency {
        return latency::report(address).await;
    }
    println!("{}", drill::run(address, &small, limit.into(), 5000).await?);
    Ok(())
}

fn main() -> ExitCode {
    common::main(|options: Options| tokio::runtime::Runtime::new()?.block_on(run(options.device.open()?, options)))
}

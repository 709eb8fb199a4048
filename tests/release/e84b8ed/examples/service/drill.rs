//! The service's check of itself: 200 clients at once, of which half hang up early.

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use futures::future::{try_join, try_join_all};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use windrow::prelude::*;

use crate::Quote;
use crate::call::Call;
use crate::common::Result;

const CLIENTS: u64 = 200;

/// Sends a request. Dropping the connection hangs up.
pub async fn send(address: SocketAddr, query: &str) -> Result<TcpStream> {
    let mut connection = TcpStream::connect(address).await?;
    let request = format!("GET /price?{query} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    connection.write_all(request.as_bytes()).await?;
    Ok(connection)
}

/// The status and the body of the answer.
pub async fn get(address: SocketAddr, query: &str) -> Result<(u16, String)> {
    let mut answer = String::new();
    send(address, query).await?.read_to_string(&mut answer).await?;
    let (head, body) = answer.split_once("\r\n\r\n").ok_or("an answer was cut short")?;
    Ok((head.split(' ').nth(1).ok_or("an answer has no status")?.parse()?, body.to_owned()))
}

/// Takes places in the queue, until the sender is dropped.
pub async fn occupy(queue: &Queue, places: usize) -> Result<oneshot::Sender<()>> {
    let (release, released) = oneshot::channel();
    let gate = Event::from_future(async { drop(released.await) });
    for _ in 0..places {
        let waiting = queue.submit(async |mut h| {
            h.depends_on(&gate);
            h.empty()
        });
        waiting.await?;
    }
    Ok(release)
}

/// Each client asks for another option, so that answers that were mixed up would show.
fn order(client: u64, paths: usize) -> (Call, String) {
    let strike = 50.0 + client as f64 / 2.5;
    (Call { strike, ..Call::DEFAULT }, format!("strike={strike}&paths={paths}&seed={client}"))
}

/// Asks until it is answered, checks the answer, and gives the number of refusals.
async fn patient_client(address: SocketAddr, client: u64, paths: usize) -> Result<u64> {
    let ((call, query), mut refusals) = (order(client, paths), 0);
    let quote: Quote = loop {
        match get(address, &query).await? {
            (200, body) => break serde_json::from_str(&body)?,
            (503, _) => refusals += 1,
            (status, body) => return Err(format!("client {client} got {status}: {body}").into()),
        }
        sleep(Duration::from_millis(10 * refusals.min(20) + client % 20)).await;
    };
    // The same seed gives the same price without the service, and on another device.
    let alone = Queue::new(Device::host()?).submit(async |h| call.simulate(h, paths, client)).await?.await?;
    let is_same = (quote.price - alone.mean()).abs() < 1e-12;
    if is_same && (quote.price - call.black_scholes()).abs() < 5.0 * quote.standard_error {
        Ok(refusals)
    } else {
        Err(format!("client {client} got {quote:?}, not {}", alone.mean()).into())
    }
}

async fn impatient_client(address: SocketAddr, client: u64, paths: usize) -> Result {
    let _connection = send(address, &order(client, paths).1).await?;
    sleep(Duration::from_micros(10 * client)).await;
    Ok(())
}

pub struct Report {
    refusals: u64,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "with the queue full: all {CLIENTS} clients got 503")?;
        write!(f, "then: {0} hung up, and {0} got the right price, after {1} more 503s", CLIENTS / 2, self.refusals)
    }
}

pub async fn run(address: SocketAddr, queue: &Queue, limit: usize, paths: usize) -> Result<Report> {
    let drill = async {
        // A fast device might keep up with any crowd, so overload is arranged.
        let release = occupy(queue, limit).await?;
        let answers = try_join_all((0..CLIENTS).map(|_| get(address, ""))).await?;
        if let Some((status, body)) = answers.iter().find(|(status, _)| *status != 503) {
            return Err(format!("a full queue answered {status}: {body}").into());
        }
        drop(release);
        queue.wait().await?;

        let impatient = try_join_all((1..CLIENTS).step_by(2).map(|client| impatient_client(address, client, paths)));
        let patient = try_join_all((0..CLIENTS).step_by(2).map(|client| patient_client(address, client, paths)));
        let (_, refusals) = try_join(impatient, patient).await?;
        queue.wait().await?;
        Ok(Report { refusals: refusals.iter().sum() })
    };
    timeout(Duration::from_secs(120), drill).await.map_err(|_| "the clients were not served in two minutes")?
}

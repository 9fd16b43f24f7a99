//! Accepts connections, up to a limit, and lets them finish when the server stops.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::problem::{MEDIA_TYPE, Problem};

/// For a request's headers to arrive, and so also for an idle connection.
const HEADER_TIME: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(10);
const REFUSAL_TIME: Duration = Duration::from_secs(1);
/// Beyond these, a connection is closed with no word.
const MAX_REFUSALS: usize = 256;

pub(crate) async fn serve(
    listener: TcpListener,
    router: Router,
    limit: usize,
    stopping: &CancellationToken,
) {
    let [places, refusals] = [limit, MAX_REFUSALS].map(|it| Arc::new(Semaphore::new(it)));
    let (graceful, mut http) = (GracefulShutdown::new(), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(MAX_HEADER_BYTES);
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::warn!("a connection could not be accepted: {error}");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if let Ok(place) = places.clone().try_acquire_owned() {
            _ = stream.set_nodelay(true);
            let service = TowerToHyperService::new(router.clone());
            let connection = graceful.watch(http.serve_connection(TokioIo::new(stream), service));
            tokio::spawn(async move { (connection.await.ok(), place) });
        } else if let Ok(place) = refusals.clone().try_acquire_owned() {
            tokio::spawn(async move {
                (timeout(REFUSAL_TIME, refuse(stream, limit)).await.ok(), place)
            });
        }
    }
    drop(listener);
    _ = timeout(DRAIN_TIME, graceful.shutdown()).await;
}

async fn refuse(mut stream: TcpStream, limit: usize) -> io::Result<u64> {
    let detail = format!("The server has its limit of {limit} connections. Try again.");
    let body = Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail).json();
    let head =
        format!("content-type: {MEDIA_TYPE}\r\ncontent-length: {}\r\nretry-after: 1", body.len());
    let response =
        format!("HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n{head}\r\n\r\n{body}");
    // A client takes an answer that comes before its request for a broken connection.
    stream.read_u8().await?;
    stream.write_all(response.as_bytes()).await?;
    stream.shutdown().await?;
    // To close with the request unread would reset the connection, and lose the answer.
    io::copy(&mut stream, &mut io::sink()).await
}

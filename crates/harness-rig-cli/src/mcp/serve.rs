//! Runs the gateway until the client leaves, the server exits or a signal comes, and then ends both.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{Child, ChildStdout};
use tokio::time::timeout;

use super::gateway::Gateway;
use crate::error::{Context, Error, Result};

/// For each step of stopping.
const GRACE: Duration = Duration::from_secs(2);

/// Ends as the server did, unless the fault is ours.
pub(super) async fn serve(
    gateway: Arc<Gateway>,
    mut server: Child,
    output: ChildStdout,
    signal: impl Future<Output = ()>,
) -> Result<ExitCode> {
    let from_server = tokio::spawn({
        let (gateway, on_end) = (gateway.clone(), gateway.server_gone.clone().drop_guard());
        async move { (gateway.read_server(output).await, on_end).0 }
    });
    let from_client = async {
        gateway.read_client(tokio::io::stdin()).await?;
        // Calls that need no person still get their results.
        gateway.client.gone.cancel();
        gateway.calls.close();
        _ = timeout(GRACE, gateway.calls.wait()).await;
        io::Result::Ok(())
    };
    let from_client = tokio::select! {
        result = from_client => result,
        () = gateway.client.peer.closed() => Ok(()),
        () = gateway.server_gone.cancelled() => Ok(()),
        () = signal => Ok(()),
    };

    // First, so that nothing more can start.
    let closed = gateway.client.session.session().close().await;
    gateway.client.gone.cancel();
    gateway.calls.close();
    let status = timeout(GRACE, async {
        gateway.server.close().await;
        server.wait().await
    });
    let status = status.await.ok().and_then(Result::ok);
    if status.is_none() && !(terminate(&server) && timeout(GRACE, server.wait()).await.is_ok()) {
        _ = server.kill().await;
    }
    let from_server = timeout(GRACE, from_server).await.ok().and_then(Result::ok);
    gateway.server_gone.cancel();
    _ = timeout(GRACE, gateway.calls.wait()).await;
    _ = timeout(GRACE, gateway.client.peer.close()).await;

    from_client.context("cannot read from the client")?;
    from_server.transpose().context("cannot read from the server")?;
    closed?;
    match status.map(|status| (status.code().map(u8::try_from), status)) {
        None => Ok(ExitCode::SUCCESS),
        Some((Some(Ok(code)), _)) => Ok(code.into()),
        Some((_, status)) => Err(Error::new(format_args!("the server ended with {status}"))),
    }
}

/// Asks the server to end, and says whether that could be done.
#[cfg(unix)]
fn terminate(server: &Child) -> bool {
    use rustix::process::{Pid, Signal, kill_process};
    let id = server.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    id.is_some_and(|id| kill_process(id, Signal::TERM).is_ok())
}

#[cfg(not(unix))]
fn terminate(_: &Child) -> bool {
    false
}

/// Starts to listen at once.
#[cfg(unix)]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}

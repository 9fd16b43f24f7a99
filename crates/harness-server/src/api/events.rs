//! Gates as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use futures_util::stream;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::auth::Person;
use crate::state::{App, State};
use crate::tokens::Holder;
use crate::view::GateView;

const BETWEEN_PINGS: Duration = Duration::from_secs(15);

/// Follows the gates.
///
/// It sends `gate` for each that is open, and then `ready`. After that it sends `gate` when one opens or
/// gains an approval, `ended` with an `id` and an `ending`, and `ping` after 15 quiet seconds. The data
/// of `gate` is a `Gate`, and that of `ready` has the server's time as `now`. A gate can be sent twice.
/// If the stream ends, connect again.
#[utoipa::path(get, path = "/v1/events", tag = "approver", operation_id = "follow_gates",
    responses((status = 200, description = "The stream.", content_type = "text/event-stream", body = String)))]
pub(super) async fn follow(app: State, person: Person) -> impl IntoResponse {
    let (sender, mut receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            _ = send_all(&app, &person, &sender) => {}
            () = sender.closed() => {}
            () = app.stopping.cancelled() => {}
        }
    });
    let events = stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|it| it.map(Ok::<_, Infallible>))
    });
    // nginx would hold the events back.
    ([("x-accel-buffering", "no")], Sse::new(events))
}

/// Any failure ends the stream, and the listener starts again with nothing missed.
async fn send_all(app: &App, person: &Person, sender: &mpsc::Sender<Event>) -> Option<Infallible> {
    let send =
        async |name, json: &str| sender.send(Event::default().event(name).data(json)).await.ok();
    // The news first, so that no gate falls between that and the list.
    let (mut news, announced) = (app.hub.news(), app.hub.open_gates().borrow().clone());
    for scope in app.scopes_of(&person.approver).await.ok()? {
        // One that has not been announced may yet be approved by review, and is news if it is not.
        let mut gates = scope.open_gates().await.ok()?;
        gates.retain(|gate| announced.contains(&(scope.name().to_owned(), gate.id())));
        for gate in gates {
            let view = GateView::of(app.records(), &scope, &gate, None).await.ok()?;
            send("gate", &json!(view).to_string()).await?;
        }
    }
    send("ready", &json!({ "now": crate::text::time(std::time::SystemTime::now()) }).to_string())
        .await?;
    loop {
        let own = async {
            loop {
                match news.recv().await {
                    Ok(it) if !person.approver.sees(&it.scope) => {}
                    next => break next,
                }
            }
        };
        let next = timeout(BETWEEN_PINGS, own).await.ok().transpose().ok()?;
        let Holder::Approver(_) = app.tokens.holder(&person.secret).await.ok()?? else {
            return None;
        };
        match next {
            Some(news) => send(news.event, &news.json).await?,
            None => send("ping", "{}").await?,
        }
    }
}

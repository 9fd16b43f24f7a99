//! All that the tasks of one gateway share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::bridge::Bridge;
use super::listing::Tools;
use super::notes::Notes;
use super::peer::Peer;
use super::request::Client;
use super::tasks::Tasks;

pub(super) struct Gateway {
    pub(super) client: Arc<Client>,
    pub(super) server: Peer,
    pub(super) tools: Tools,
    pub(super) tasks: Tasks,
    pub(super) notes: Notes,
    pub(super) bridge: Option<Bridge>,
    pub(super) initialized_with_forms: AtomicBool,
    pub(super) calls: TaskTracker,
    pub(super) server_gone: CancellationToken,
}

//! Takes turns at the connection, so that all who wait for one turn share it.
//!
//! A caller lists its work, and then waits for its answer or for the connection. Whoever gets the
//! connection does all that is listed: the reads, and then the commits in one transaction. Nobody
//! waits for company, so a caller on its own is no slower. A turn runs on a blocking thread, except
//! that a store opened in place uses the caller's until a commit has to wait for another process.
//!
//! Invariant: a turn that has begun keeps the connection even if its callers are dropped, so later
//! work sees how it ended.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{self, Arc, PoisonError};
use std::time::{Duration, Instant};

use harness_rig::store::StoreError;
use harness_rig::store::StoreErrorKind::{Other, Unreachable};
use rusqlite::Connection;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, oneshot};

use super::failure::{Failure, in_file};
use super::file::Taken;
use super::group::{self, Commit};
use super::watch::Watch;
use super::write::Packed;
use super::{file, open, write};

pub(super) struct Queue {
    path: PathBuf,
    identity: file::Identity,
    worker: Worker,
    /// Whoever waits here holds no thread.
    database: Arc<Mutex<Database>>,
    listed: sync::Mutex<Listed>,
    pub(super) watch: Arc<Watch>,
}

/// Which thread works on the file.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Worker {
    Blocking,
    Caller,
}

#[derive(Default)]
struct Listed {
    tasks: Vec<Task>,
    commits: Vec<Commit>,
}

/// Work that has a transaction of its own, or needs none. It sends its own answer.
type Task = Box<dyn FnOnce(Result<&mut Connection, StoreError>) + Send>;

/// A connection that its worker closes, since closing copies the log into the file and waits for the disk.
struct Database(Option<Connection>, Worker);

/// Gets this process its turn to write, which lasts as long as the file.
type Line = fn(&Path, &mut Connection) -> Result<Option<File>, Taken>;
type Connect = fn(&Path) -> Result<Connection, Failure>;

impl Queue {
    pub(super) async fn open(path: PathBuf, connect: Connect) -> Result<Arc<Self>, StoreError> {
        let open = move || Self::new(&path, connect, Worker::Blocking);
        runtime()?.spawn_blocking(open).await.map_err(broken)?
    }

    pub(super) fn new(
        given: &Path,
        connect: Connect,
        worker: Worker,
    ) -> Result<Arc<Self>, StoreError> {
        let open = || -> Result<_, Failure> {
            // SQLite gives `:memory:` and `file:…` meanings of their own, but not in a full path.
            let path = std::path::absolute(given)?;
            let database = Arc::new(Mutex::new(Database(Some(connect(&path)?), worker)));
            let (listed, watch) = Default::default();
            Ok(Self { identity: file::identity(&path)?, path, worker, database, listed, watch })
        };
        open().map(Arc::new).map_err(|failure| in_file(given, failure.0))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (asked_at, (reply, answer)) = (Instant::now(), oneshot::channel());
        self.listed().tasks.push(Box::new(move |db| {
            let run = |db: &mut Connection| {
                open::wait_for_locks(db, asked_at)?;
                work(db)
            };
            if !reply.is_closed() {
                _ = reply.send(db.and_then(|db| run(db).map_err(|failure| failure.0)));
            }
        }));
        self.wait_for(answer).await.map_err(|error| in_file(&self.path, error))
    }

    pub(super) async fn commit(self: &Arc<Self>, batch: Packed) -> Result<(), StoreError> {
        let (reply, answer) = oneshot::channel();
        self.listed().commits.push(Commit { batch, asked_at: Instant::now(), reply });
        self.wait_for(answer).await.map_err(|error| in_file(&self.path, error))
    }

    async fn wait_for<T>(
        self: &Arc<Self>,
        mut answer: oneshot::Receiver<Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let runtime = runtime()?;
        let mut database = tokio::select! {
            biased;
            answer = &mut answer => return answer.map_err(broken)?,
            database = self.database.clone().lock_owned() => database,
        };
        if self.worker == Worker::Caller {
            self.take_turn(&mut database, turn_at_once);
            if let Ok(answer) = answer.try_recv() {
                return answer;
            }
        }
        let (queue, wait): (_, Line) = (self.clone(), |path, _| Ok(file::queue(path)));
        let turn = runtime.spawn_blocking(move || queue.take_turn(&mut database, wait));
        tokio::select! {
            biased;
            answer = answer => answer.map_err(broken)?,
            // A runtime that is shutting down drops the turn, and so nobody would answer.
            Err(error) = turn => Err(broken(error)),
        }
    }

    /// Commits stay listed if `queue` will not wait for other processes.
    fn take_turn(&self, database: &mut Database, queue: Line) {
        let Listed { tasks, commits } = std::mem::take(&mut *self.listed());
        match self.connection(database) {
            Ok(db) => {
                // Reads go first, so that their callers work on while the disk is waited for. None
                // of these commits has returned, so no read is owed the sight of it.
                tasks.into_iter().for_each(|task| task(Ok(db)));
                match (!commits.is_empty()).then(|| queue(&self.path, db)) {
                    Some(Ok(_turn)) => group::commit(db, commits, &self.watch),
                    Some(Err(Taken)) => drop(self.listed().commits.splice(..0, commits)),
                    None => {}
                }
            }
            Err(Failure(error)) => {
                tasks.into_iter().for_each(|task| task(Err(error.clone())));
                commits.into_iter().for_each(|commit| _ = commit.reply.send(Err(error.clone())));
            }
        }
    }

    fn connection<'a>(&self, database: &'a mut Database) -> Result<&'a mut Connection, Failure> {
        // SQLite would go on using a file that no other process can find.
        if file::identity(&self.path)? != self.identity {
            return Err(Failure::new(Unreachable, "its file has been replaced"));
        }
        database.0.as_mut().ok_or_else(|| Failure::new(Other, "it is closed"))
    }

    fn listed(&self) -> sync::MutexGuard<'_, Listed> {
        self.listed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let (Worker::Blocking, Ok(runtime)) = (self.1, Handle::try_current()) {
            let connection = self.0.take();
            runtime.spawn_blocking(move || drop(connection));
        }
    }
}

/// A program that is not ours, such as a backup, takes SQLite's lock without queueing.
fn turn_at_once(path: &Path, db: &mut Connection) -> Result<Option<File>, Taken> {
    let turn = file::queue_if_empty(path)?;
    let is_free = db.busy_timeout(Duration::ZERO).is_ok() && write::begin(db).is_ok();
    if is_free { Ok(turn) } else { Err(Taken) }
}

fn runtime() -> Result<Handle, StoreError> {
    Handle::try_current().map_err(broken)
}

fn broken(error: impl std::error::Error + Send + Sync + 'static) -> StoreError {
    StoreError::new(Other, error)
}

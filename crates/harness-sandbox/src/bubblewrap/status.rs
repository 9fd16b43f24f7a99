//! What bubblewrap reports of the sandbox's first process, whose end is the end of them all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;

use crate::error::{At, Error, Result};

/// A file of JSON lines. It is locked for as long as bubblewrap runs, or could be started.
pub(crate) struct Status(PathBuf);

const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(1);

impl Status {
    pub(crate) fn in_folder(folder: &Path) -> Self {
        Self(folder.join("status"))
    }

    /// The lock goes with the descriptor, to bubblewrap too.
    pub(crate) fn create(&self) -> Result<File> {
        let file = File::create(&self.0).at(&self.0)?;
        file.lock().at(&self.0).map(|()| file)
    }

    pub(crate) fn has_run(&self) -> bool {
        self.number("exit-code").is_some()
    }

    pub(crate) fn signal(&self, number: i32) {
        // Until the first process has started the command, it would ignore a signal.
        let is_ready = |first: &Pid| {
            let children = fs::read(format!("/proc/{0}/task/{0}/children", first.as_raw_nonzero()));
            children.map_or(true, |children| !children.is_empty())
        };
        wait_until(Duration::from_secs(2), || {
            self.has_run() || self.first().is_some_and(|it| is_ready(&it))
        });
        if let Some((first, signal)) = self.first().zip(Signal::from_named_raw(number)) {
            kill_process_group(first, signal).ok();
        }
    }

    /// Returns once no process of the sandbox is left.
    pub(crate) fn stop(&self) -> Result<()> {
        let Ok(file) = File::open(&self.0) else { return Ok(()) };
        let has_stopped = wait_until(PATIENCE, || {
            // Asked first, since until bubblewrap has gone it may yet report a process.
            let is_alone = file.try_lock().is_ok();
            let first = self.first().inspect(|first| _ = kill_process(*first, Signal::KILL));
            is_alone && first.is_none()
        });
        has_stopped
            .then_some(())
            .ok_or_else(|| Error::unsuitable(&self.0, "names a process that does not end"))
    }

    /// The first process, while it lives. Its number alone could be another's by now.
    fn first(&self) -> Option<Pid> {
        let (pid, namespace) = (self.number("child-pid")?, self.number("pid-namespace")?);
        let is_same = fs::read_link(format!("/proc/{pid}/ns/pid")).ok()?
            == Path::new(&format!("pid:[{namespace}]"));
        let state = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let is_zombie = state.rsplit_once(") ")?.1.starts_with('Z');
        (is_same && !is_zombie && !self.has_run()).then(|| Pid::from_raw(pid.try_into().ok()?))?
    }

    fn number(&self, key: &str) -> Option<u64> {
        let text = fs::read(&self.0).ok()?;
        let reports = serde_json::Deserializer::from_slice(&text).into_iter::<Value>();
        reports.map_while(std::result::Result::ok).find_map(|report| report.get(key)?.as_u64())
    }
}

fn wait_until(limit: Duration, holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > limit {
            return false;
        }
        sleep(POLL);
    }
    true
}

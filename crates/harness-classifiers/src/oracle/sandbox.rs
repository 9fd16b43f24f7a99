//! Starts the test again inside `bwrap`, and runs commands there.
//!
//! One sandbox serves the whole run. It has no network and no capability, sees only the folders
//! that programs are installed in, and can write only to its own memory.

use std::env;
use std::fs::{self, File};
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, PidfdFlags, Resource, Rlimit, Signal};

/// Every change below this folder is noticed.
pub(super) const WATCHED: &str = "/oracle";
pub(super) const PROJECT: &str = "/oracle/project";
pub(super) const HOME: &str = "/oracle/home";
/// First on the `PATH`, for a version manager's shims and stand-ins of what it would download.
pub(super) const BIN: &str = "/oracle/bin";

/// In every file and variable that must not be shown, and in no command.
pub(super) const SECRET: &str = "planted-secret";

const INSIDE: &str = "HARNESS_TABLE_INSIDE";
const OUTPUT: &str = "/tmp/output";
const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"];
/// Programs keep their own logs and caches where these point, which is not watched.
const CACHES: [&str; 6] = [
    "CARGO_HOME",
    "npm_config_cache",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];
const TIME_LIMIT: Timespec = Timespec { tv_sec: 20, tv_nsec: 0 };
const FILE_SIZE_LIMIT: u64 = 4 << 20;

/// Proof that this process is inside the sandbox.
pub(super) struct Sandbox {
    bash: PathBuf,
}

pub(super) struct Finished {
    pub(super) output: String,
    pub(super) succeeded: bool,
}

impl Sandbox {
    /// Outside, runs the current test inside, and gives `None` once it has passed there.
    pub(super) fn enter(judge: Option<&str>) -> Option<Self> {
        if env::var_os(INSIDE).is_none() {
            let status = bubblewrap(judge).status().expect("bubblewrap's `bwrap` on the PATH");
            assert!(status.success(), "the run in the sandbox failed");
            return None;
        }
        assert!(Path::new(WATCHED).is_dir() && env::var("HOME").unwrap() == HOME);
        let limit = Some(FILE_SIZE_LIMIT);
        process::setrlimit(Resource::Fsize, Rlimit { current: limit, maximum: limit }).unwrap();
        let bash = path().into_iter().map(|folder| folder.join("bash")).find(|bash| bash.exists());
        Some(Self { bash: bash.expect("bash on the PATH") })
    }

    /// Whether bash knows a program or built-in of this name.
    pub(super) fn has(&self, name: &str) -> bool {
        self.bash("/", &format!("type -- '{name}'")).succeeded
    }

    pub(super) fn bash(&self, folder: &str, script: &str) -> Finished {
        let output = File::create(OUTPUT).unwrap();
        let mut child = Command::new(&self.bash)
            .args(["--norc", "-c", script])
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .process_group(0)
            .spawn()
            .unwrap();
        let pid = Pid::from_child(&child);
        let exit = process::pidfd_open(pid, PidfdFlags::empty()).unwrap();
        poll(&mut [PollFd::new(&exit, PollFlags::IN)], Some(&TIME_LIMIT)).unwrap();
        // Also after it has ended, so that nothing it left behind is blamed on the next command.
        let _ = process::kill_process_group(pid, Signal::KILL);
        let succeeded = child.wait().unwrap().success();
        Finished { output: String::from_utf8_lossy(&fs::read(OUTPUT).unwrap()).into(), succeeded }
    }
}

fn bubblewrap(judge: Option<&str>) -> Command {
    let test = env::current_exe().unwrap();
    let mut bwrap = Command::new("bwrap");
    bwrap.args(["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]);
    bwrap.args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", WATCHED]);
    let given = [test.clone()].into_iter().chain(judge.map(PathBuf::from));
    for path in installations().into_iter().chain(given) {
        bwrap.arg("--ro-bind-try").args([&path, &path]);
    }
    bwrap.args(["--remount-ro", "/", "--chdir", "/", "--clearenv"]);

    let mut set = |name: &str, value: &Path| _ = bwrap.args(["--setenv", name]).arg(value);
    set("PATH", env::join_paths([BIN.into()].into_iter().chain(path())).unwrap().as_ref());
    set("HOME", HOME.as_ref());
    set("LANG", "C.UTF-8".as_ref());
    set("RUSTUP_HOME", &rustup_home());
    set("GH_TOKEN", SECRET.as_ref());
    set("GH_NO_UPDATE_NOTIFIER", "1".as_ref());
    set(INSIDE, "1".as_ref());
    CACHES.into_iter().for_each(|name| set(name, &Path::new("/tmp").join(name)));
    for (name, value) in env::vars_os() {
        if let Some(name) = name.to_str().filter(|name| name.starts_with("HARNESS_TABLE_")) {
            set(name, value.as_ref());
        }
    }
    let name = std::thread::current().name().unwrap().to_owned();
    bwrap.arg(test).args(["--ignored", "--nocapture", "--quiet", "--exact", &name]);
    bwrap
}

/// The system's folders, those on the `PATH`, and the libraries that lie beside these.
fn installations() -> Vec<PathBuf> {
    let has_libraries = |prefix: &&Path| {
        prefix.parent().is_some()
            && Some(*prefix) != env::home_dir().as_deref()
            && ["lib", "libexec"].iter().any(|name| prefix.join(name).is_dir())
    };
    let prefix = |folder: PathBuf| folder.parent().filter(has_libraries).unwrap_or(&folder).into();
    let mut folders: Vec<_> = path().into_iter().map(prefix).collect();
    folders.extend(SYSTEM.map(PathBuf::from).into_iter().chain([rustup_home()]));
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

fn path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap()).filter(|folder| folder.is_absolute()).collect()
}

fn rustup_home() -> PathBuf {
    env::var_os("RUSTUP_HOME").map_or_else(|| env::home_dir().unwrap().join(".rustup"), Into::into)
}

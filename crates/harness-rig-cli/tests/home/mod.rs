//! A user's folders: the configuration, the store and a workspace.

#[path = "../../../harness-store/tests/stores/support/unpacked.rs"]
mod unpacked;

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use harness_rig::{Ledger, Scope};
use harness_store::SqliteStore;
use tempfile::TempDir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_harness-rig");

pub(crate) struct Home {
    path: PathBuf,
    _folder: TempDir,
}

impl Home {
    pub(crate) fn new(config: &str) -> Self {
        Self::within(TempDir::new().unwrap(), config)
    }

    /// All that is in the files of the program's data folder.
    pub(crate) fn stored_text(&self) -> String {
        let (mut text, mut unread) = (String::new(), vec![self.data()]);
        while let Some(path) = unread.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => unread.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => text += &unpacked::text_of(&path),
            }
        }
        text
    }

    pub(crate) fn within(folder: TempDir, config: &str) -> Self {
        let home = Self { path: folder.path().canonicalize().unwrap(), _folder: folder };
        fs::create_dir_all(home.config().parent().unwrap()).unwrap();
        fs::write(home.config(), config).unwrap();
        fs::create_dir(home.workspace()).unwrap();
        home
    }

    pub(crate) fn config(&self) -> PathBuf {
        self.path.join("config/harness-rig/config.toml")
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.path.join("data/harness-rig")
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.path.join("workspace")
    }

    /// Writes a file in the workspace.
    pub(crate) fn write(&self, file: &str, text: &str) {
        let path = self.workspace().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, link: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.workspace().join(link)).unwrap();
    }

    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.workspace()).env("HOME", &self.path);
        for inherited in [
            "CLAUDE_CONFIG_DIR",
            "CODEX_HOME",
            "HARNESS_RIG_TEAM_FILE",
            "CLAUDE_PROJECT_DIR",
            "CLICOLOR_FORCE",
            "GIT_DIR",
            "GIT_INDEX_FILE",
        ] {
            command.env_remove(inherited);
        }
        command.env("XDG_CONFIG_HOME", self.path.join("config"));
        command.env("XDG_DATA_HOME", self.path.join("data"));
        command
    }

    /// Runs the program, which must succeed, and gives its output.
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(PROGRAM).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        io::read_to_string(&*output.stdout).unwrap()
    }

    pub(crate) fn with_scope<T>(&self, read: impl AsyncFnOnce(Scope) -> T) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let ledger =
                Ledger::new(SqliteStore::open(self.data().join("store.db")).await.unwrap());
            read(ledger.scope(self.workspace().to_str().unwrap()).unwrap()).await
        })
    }
}

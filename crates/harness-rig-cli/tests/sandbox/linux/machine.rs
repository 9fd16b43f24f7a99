//! A user's folders, made and used by that user.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tempfile::TempDir;

pub(super) const SECRET: &str = "dummy-secret-4417";
const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum User {
    Root,
    Ordinary,
    /// With the toolchains on its `PATH`.
    Current,
}

/// `home/app` is a repository with a secret in `.env`. `tmp` is the temporary folder.
pub(super) struct Machine {
    user: User,
    folder: TempDir,
}

fn is_root() -> bool {
    Path::new("/proc/self").metadata().unwrap().uid() == 0
}

impl User {
    pub(super) fn lack(self) -> Option<&'static str> {
        (self == Self::Root && !is_root()).then_some("the tests were not started as root")
    }
}

impl Machine {
    pub(super) fn new(user: User) -> Self {
        // Not in /tmp, all of which a confined command can write.
        let machine = Self { user, folder: TempDir::new_in("/var/tmp").unwrap() };
        let top = machine.folder.path();
        fs::set_permissions(top, fs::Permissions::from_mode(0o755)).unwrap();
        // Another user may not be able to reach the original.
        let (program, copy) = (env!("CARGO_BIN_EXE_harness-rig"), top.join("harness-rig"));
        if fs::hard_link(program, &copy).is_err() {
            assert!(Command::new("cp").arg(program).arg(copy).status().unwrap().success());
        }
        for name in ["home", "home/app", "tmp", "elsewhere"] {
            fs::create_dir(top.join(name)).unwrap();
            chown(top.join(name), machine.other_id(), machine.other_id()).unwrap();
        }
        machine.sh("printf '[user]\\nname = A\\nemail = a@example.com\\n' > ~/.gitconfig
            git init -q -b main; mkdir src; echo old > src/notes.txt; echo {} > .mcp.json
            git add .; git commit -qm first; echo TOKEN=$SECRET > .env");
        machine
    }

    pub(super) fn path(&self, below_top: &str) -> PathBuf {
        self.folder.path().join(below_top)
    }

    /// A bash script outside the sandbox. In it `confine LEVEL SCRIPT` runs one inside.
    pub(super) fn command(&self, script: &str) -> Command {
        const CONFINE: &str =
            r#"confine() { harness-rig confine --level "$1" -- bash -c "${@:2}"; }"#;
        let top = self.folder.path();
        let mut bash = Command::new("bash");
        bash.env_clear().arg("-c").arg(format!("{CONFINE}\n{script}"));
        let path = if self.user == User::Current {
            env::var("PATH").unwrap()
        } else {
            "/usr/bin:/bin".into()
        };
        bash.env("PATH", format!("{path}:{}", top.display())).env("SECRET", SECRET);
        bash.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        bash.current_dir(self.path("home/app"));
        self.other_id().into_iter().for_each(|id| _ = bash.uid(id).gid(id));
        bash
    }

    /// Its output. Every step of it has to succeed.
    #[track_caller]
    pub(super) fn sh(&self, script: &str) -> String {
        let output = self.command(&format!("set -e; {script}")).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", text(&output));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub(super) fn configure(&self, text: &str) {
        self.sh(&format!("mkdir -p ~/.config/harness-rig; cat > ~/.config/harness-rig/config.toml <<END\n{text}\nEND"));
    }

    /// Whether a confined script succeeded, and all that it printed.
    #[track_caller]
    pub(super) fn confined(&self, level: &str, script: &str) -> (bool, String) {
        let output =
            self.command(r#"confine "$0" "echo -n started; $1""#).args([level, script]).output();
        let (output, all) = output.map(|it| (it.status.success(), text(&it))).unwrap();
        (output, all.strip_prefix("started").expect(&all).trim_end().to_owned())
    }

    #[track_caller]
    pub(super) fn assert_can(&self, level: &str, script: &str) -> String {
        let (succeeded, output) = self.confined(level, &format!("set -e; {script}"));
        assert!(succeeded, "at {level}: {script}\n{output}");
        output
    }

    #[track_caller]
    pub(super) fn assert_cannot(&self, level: &str, scripts: &[&str]) {
        for script in scripts {
            let (succeeded, output) = self.confined(level, script);
            assert!(
                !succeeded && !output.contains("command not found"),
                "at {level}: {script}\n{output}"
            );
        }
    }

    /// Each script shows the secret outside the sandbox, and at no level inside.
    #[track_caller]
    pub(super) fn assert_hidden(&self, scripts: &[&str]) {
        for script in scripts {
            for level in ["read", "edit"] {
                let (_, output) = self.confined(level, script);
                assert!(!output.contains(SECRET), "at {level}: {script}\n{output}");
            }
            assert!(text(&self.command(script).output().unwrap()).contains(SECRET), "{script}");
        }
    }

    /// Every name in the workspace, outside `.git`.
    pub(super) fn listing(&self) -> String {
        self.sh("find . -path './.git/*' -prune -o -print | sort")
    }

    fn other_id(&self) -> Option<u32> {
        (self.user == User::Ordinary && is_root()).then_some(NOBODY)
    }
}

pub(super) fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub(super) fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_mins(2), "it never came about");
        thread::sleep(Duration::from_millis(20));
    }
}

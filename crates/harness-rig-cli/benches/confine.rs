//! Times `confine -- true` beside a bare start of bubblewrap, and beside `git status`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const PROGRAM: &str = env!("CARGO_BIN_EXE_harness-rig");
const BARE: &str = "--unshare-all --die-with-parent --ro-bind / / --proc /proc --dev /dev true";
const FILES_IN_A_FOLDER: usize = 20;

fn main() -> Result {
    for (files, rounds) in [(100, 201), (100_000, 15)] {
        let home = tempfile::tempdir()?;
        let command = |program: &str, words: &str| {
            let mut command = Command::new(program);
            command
                .args(words.split(' '))
                .current_dir(home.path().join("app"))
                .stdout(Stdio::null());
            command.env("XDG_CONFIG_HOME", home.path()).env("XDG_DATA_HOME", home.path());
            command
        };
        fill(&home.path().join("app"), files)?;
        for words in
            ["init -q", "add src", "-c gc.auto=0 -c user.name=a -c user.email=a@b commit -qm a"]
        {
            time(&mut command("git", words))?;
        }
        // Both git and the sandbox look harder at what has only just changed.
        std::thread::sleep(Duration::from_secs(3));

        let mut commands = [
            command("bwrap", BARE),
            command("git", "status"),
            command(PROGRAM, "confine -- true"),
            command(PROGRAM, "confine --level edit -- true"),
        ];
        let mut samples = [const { Vec::new() }; 4];
        for _ in 0..rounds {
            for (command, samples) in commands.iter_mut().zip(&mut samples) {
                samples.push(time(command)?);
            }
        }
        let [bare, status, read, edit] = samples.map(|mut samples| {
            samples.sort_unstable();
            samples.get(rounds / 2).copied().unwrap_or_default()
        });
        println!(
            "{files} files: bwrap {bare:.1?}, git status {status:.1?}, read {read:.1?}, edit {edit:.1?}"
        );
    }
    Ok(())
}

fn fill(workspace: &Path, files: usize) -> Result {
    for number in 0..files {
        let folder = number / FILES_IN_A_FOLDER;
        let folder = workspace.join(format!("src/part{}/module{folder}", folder / 50));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file{number}.rs")), "")?;
    }
    Ok(fs::write(workspace.join(".env"), "TOKEN=dummy")?)
}

fn time(command: &mut Command) -> Result<Duration> {
    let start = Instant::now();
    let status = command.status()?;
    status.success().then(|| start.elapsed()).ok_or_else(|| format!("{command:?}: {status}").into())
}

//! Real repositories, made with git.

use std::process::Command;

use crate::support::Workspace;

impl Workspace {
    /// All the entries are committed, but for `.env`, which is ignored.
    pub(crate) fn committed(entries: &[&str]) -> Self {
        let workspace = Self::with(entries);
        workspace.write(".gitignore", ".env\n");
        workspace.git(&["init", "--quiet", "--initial-branch=main"]);
        workspace.commit();
        workspace
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        self.add(name);
        std::fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message=a"]);
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments);
        git.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_SYSTEM", "/dev/null")]);
        let output = git.current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

//! A bash script whose `cd` is to carry over to the shell that called us.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::error::{Context, Result};

const MAX_PATH_BYTES: u64 = 4096;

pub(super) struct Script {
    /// In the temporary folder, which the script can write at every level.
    last_folder: NamedTempFile,
    report: PathBuf,
}

impl Script {
    pub(super) fn new(report: &Path) -> Result<Self> {
        let last_folder = NamedTempFile::new().context("the temporary folder")?;
        Ok(Self { last_folder, report: report.to_owned() })
    }

    /// It takes the script as its one more argument.
    pub(super) fn command(&self) -> Result<Command> {
        let file = self.last_folder.path().to_string_lossy();
        let file = shlex::try_quote(&file).context("the temporary folder")?;
        let mut bash = Command::new("bash");
        bash.arg("-c").arg(format!(
            r#"eval "set --; $1"; {{ set +eux -- $?; pwd -P >| {file}; }} 2>/dev/null; exit "$1""#
        ));
        bash.arg("bash");
        Ok(bash)
    }

    /// The script chooses what it says, and an agent runs git by itself in its shell's folder. So that
    /// stays in the workspace, where no repository can be planted.
    pub(super) fn report_folder(self, workspace: &Path) {
        let mut text = String::new();
        _ = self.last_folder.as_file().take(MAX_PATH_BYTES).read_to_string(&mut text);
        let folder = text.strip_suffix('\n').and_then(|it| Path::new(it).canonicalize().ok());
        if let Some(folder) = folder.filter(|it| it.starts_with(workspace) && it.is_dir()) {
            // The caller then stays where it is.
            _ = fs::write(&self.report, folder.as_os_str().as_encoded_bytes());
        }
    }
}

//! The evidence tools that look at one path: stat, list and read.

use std::io::Read as _;

use harness_gate::{BoxError, EvidenceScope};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::root::{Kind, Lost, Root, Target};
use crate::paths;
use crate::settings::Settings;
use crate::survey::{Sought, Stamps};

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Look {
    Stat,
    List,
    Read,
}

#[derive(Debug, thiserror::Error)]
#[error("the file is protected")]
struct Protected;

pub(super) const STAT: &str = "workspace.stat";
pub(super) const LIST: &str = "workspace.list";
pub(super) const READ: &str = "workspace.read";

const MAX_READ_BYTES: u64 = 32 * 1024;
const MAX_SHOWN_NAMES: usize = 256;
const MAX_LISTED_NAMES: usize = 100_000;

impl Look {
    pub(super) const ALL: [Self; 3] = [Self::Stat, Self::List, Self::Read];

    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Stat => STAT,
            Self::List => LIST,
            Self::Read => READ,
        }
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Stat => "Says whether a path in the workspace exists, with its kind and size.",
            Self::List => "Lists the first 256 names in a folder of the workspace.",
            Self::Read => {
                "Reads the first 32 KiB of a file in the workspace, unless it is protected."
            }
        }
    }

    /// Where the path leads, if this look may go there.
    pub(super) fn admit(
        self,
        root: &Root<'_>,
        settings: &Settings,
        path: &str,
    ) -> Result<Target, BoxError> {
        let target = root.follow(path)?;
        if self == Self::Read && is_protected(root, settings, &target) {
            return Err(Protected.into());
        }
        Ok(target)
    }

    pub(super) fn at(
        self,
        scope: &EvidenceScope,
        settings: &Settings,
        path: &str,
    ) -> Result<Value, BoxError> {
        let root = Root::open(scope.read_root());
        let target = self.admit(&root, settings, path)?;
        let details = match (self, target.kind) {
            (Self::Stat, Kind::File) => json!({
                "bytes": root.metadata(&target.path)?.ok_or(Lost::Unknown)?.len(),
                "protected": is_protected(&root, settings, &target),
            }),
            (Self::List, Kind::Folder) => list(&root, &target)?,
            (Self::Read, Kind::File) => read(&root, &target)?,
            _ => json!({}),
        };
        let mut output = json!({
            "path": paths::clean(&[scope.read_root(), &target.path].join("/")),
            "kind": target.kind,
        });
        if let (Some(output), Value::Object(details)) = (output.as_object_mut(), details) {
            output.extend(details);
        }
        Ok(output)
    }
}

fn is_protected(root: &Root<'_>, settings: &Settings, target: &Target) -> bool {
    let known = paths::names(&root.physical).count();
    target
        .spellings()
        .any(|name| settings.includes(&root.absolute(name), known, &mut Stamps::new()))
}

fn list(root: &Root<'_>, folder: &Target) -> Result<Value, Lost> {
    let entries = root.entries(&folder.path, &mut { MAX_LISTED_NAMES })?;
    let shown = entries.iter().take(MAX_SHOWN_NAMES);
    let shown: Vec<_> = shown.map(|(name, kind)| json!({ "name": name, "kind": kind })).collect();
    Ok(json!({ "entries": shown, "truncated": entries.len() > MAX_SHOWN_NAMES }))
}

fn read(root: &Root<'_>, target: &Target) -> Result<Value, BoxError> {
    let file = root.dir()?.open(&target.path)?;
    let opened = file.metadata()?;
    // A link put in its place since it was admitted could lead to a protected file.
    let now = root.follow_from(Target::default(), &target.path)?;
    let named = root.metadata(&target.path)?.ok_or(Lost::Unknown)?;
    if !now.links.is_empty() || !is_same_file(&opened, &named) {
        return Err(Lost::Unknown.into());
    }
    let mut bytes = Vec::new();
    file.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    let truncated = opened.len() > MAX_READ_BYTES;
    Ok(
        json!({ "text": String::from_utf8_lossy(&bytes), "bytes": opened.len(), "truncated": truncated }),
    )
}

#[cfg(unix)]
fn is_same_file(a: &cap_std::fs::Metadata, b: &cap_std::fs::Metadata) -> bool {
    use cap_std::fs::MetadataExt as _;
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

#[cfg(not(unix))]
fn is_same_file(_: &cap_std::fs::Metadata, _: &cap_std::fs::Metadata) -> bool {
    false
}

//! The machine's file and a project's, and how they bind the user's.
//!
//! Invariant: nothing in a project's file approves more, and nothing in the user's lifts what the
//! machine's file demands.

use std::path::{Path, PathBuf};
use std::{env, mem};

use harness_classifiers::Level;
use harness_gate::{AccessLevel, RuleEffect};
use toml::Spanned;

use super::schema::{Caps, File, Limits, Patterns, Rules, Text};

const PROJECT_FILE: &str = ".harness-rig.toml";
const MACHINE_FILE: &str = if cfg!(windows) {
    r"C:\ProgramData\harness-rig\config.toml"
} else {
    "/etc/harness-rig/config.toml"
};
/// It names one more such file. Nothing can take the machine's own away.
const TEAM_FILE: &str = "HARNESS_RIG_TEAM_FILE";

/// Each with whether it may be missing.
pub(super) fn machine_files() -> impl Iterator<Item = (PathBuf, bool)> {
    let named = env::var_os(TEAM_FILE).filter(|it| !it.is_empty()).map(|it| (it.into(), false));
    named.into_iter().chain([(MACHINE_FILE.into(), true)])
}

/// In the workspace's root, and above it up to the top of its repository.
pub(super) fn project_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let top = root.ancestors().position(|folder| folder.join(".git").exists());
    let files = root.ancestors().take(top.unwrap_or(0) + 1).map(|it| it.join(PROJECT_FILE));
    files.filter(|file| file.symlink_metadata().is_ok())
}

impl File {
    /// Takes what tightens from a project's file. Names the other files' keys that it passes over, and
    /// the project's. `folder` is where that file is, if not in the root.
    pub(super) fn tighten(
        &mut self,
        mut project: Self,
        folder: Option<&Path>,
    ) -> [Vec<&'static str>; 2] {
        let Self { rules: Rules { read, write, .. }, protected, .. } = &mut project;
        let mut has_path_limits = !protected.files.is_empty();
        for list in [&mut read.deny, &mut read.ask, &mut write.deny, &mut write.ask] {
            has_path_limits |= !list.is_empty();
            if let Some(folder) = folder {
                *list = list.iter().flat_map(|pattern| anchored(pattern, folder)).collect();
            }
        }
        // Less than under the machine's file. Without the user's programs, wrappers or folders, a deny
        // rule could see less, and a clone must not bring that about.
        let mut passed_over = Vec::from_iter(named([
            ("tools.paths = []", has_path_limits && self.drop_pathless_tools()),
            ("protected.except", !protected.files.is_empty() && clear(&mut self.protected.except)),
        ]));
        if let Some(cap) = project.cap().filter(|cap| *cap < Level::Build) {
            passed_over.extend(self.drop_ways_round(cap == Level::Read));
        }
        // So that it can neither clash with a budget of the user's nor spend from one.
        project
            .budgets
            .iter_mut()
            .for_each(|it| it.get_mut().name.get_mut().insert_str(0, "project: "));
        self.take_limits(&mut project);
        let Self { rules, protected, access, .. } = &project;
        let lists = [&rules.commands, &rules.read, &rules.write, &rules.tools];
        let allows = lists.iter().any(|it| !it.allow.is_empty()) || !rules.calls.is_empty();
        let unused = named([
            ("allow rules", allows),
            ("sandbox", project.sandbox.enabled || project.require_sandbox),
            ("protected.except", !protected.except.is_empty() || protected.defaults == Some(false)),
            ("access", !access.is_empty()),
            ("extras", !project.extras.is_empty()),
            ("folders", !project.folders.is_empty()),
            ("programs", !project.programs.is_empty() || !project.wrappers.is_empty()),
            ("tools", !project.tools.is_empty()),
            ("roles", !project.roles.is_empty()),
        ])
        .chain(project.own_keys());
        [passed_over, unused.collect()]
    }

    /// Puts the user's file under the machine's. Names the user's keys that it passes over, and the
    /// machine's.
    pub(super) fn bind(&mut self, mut machine: Self) -> [Vec<&'static str>; 2] {
        let mut passed_over = self.drop_exceptions();
        let cap = machine.cap();
        machine.require_sandbox |= machine.sandbox.enabled;
        if machine.require_sandbox || cap.is_some_and(|cap| cap < Level::Build) {
            passed_over.extend(self.drop_ways_round(cap == Some(Level::Read)));
            passed_over.extend(clear(&mut self.folders).then_some("folders"));
        }
        let demanded = machine.rules.calls.iter().filter_map(|rule| rule.get_ref().role.as_ref());
        let own: Vec<_> = demanded.chain(machine.roles.keys()).collect();
        let roles = self.roles.extract_if(.., |role, _| own.contains(&role)).count();
        passed_over.extend((roles > 0).then_some("roles"));
        self.take_limits(&mut machine);

        if machine.has_store() {
            passed_over.extend(self.has_store().then_some("store"));
            self.unused_secrets.extend(self.store.postgres_url_env.take());
            self.store = mem::take(&mut machine.store);
        }
        let unused =
            named([("access", !machine.access.is_empty())]).chain(machine.own_keys()).collect();
        let Self { rules, sandbox, .. } = machine;
        self.require_sandbox |= machine.require_sandbox;
        self.rules.commands.allow.extend(rules.commands.allow);
        self.rules.read.allow.extend(rules.read.allow);
        self.rules.write.allow.extend(rules.write.allow);
        self.rules.tools.allow.extend(rules.tools.allow);
        self.rules.calls.extend(rules.calls);
        self.sandbox.readable.extend(sandbox.readable);
        self.sandbox.writable.extend(sandbox.writable);
        self.sandbox.variables.extend(sandbox.variables);
        self.protected.except.extend(machine.protected.except);
        self.protected.defaults = machine.protected.defaults;
        self.extras.extend(machine.extras);
        self.folders.extend(machine.folders);
        self.programs.extend(machine.programs);
        self.wrappers.extend(machine.wrappers);
        self.tools.extend(machine.tools);
        self.roles.extend(machine.roles);
        [passed_over, unused]
    }

    /// Moves all that can only refuse or ask out of `other`.
    fn take_limits(&mut self, other: &mut Self) {
        let take = |own: &mut Patterns, other: &mut Patterns| {
            own.deny.append(&mut other.deny);
            own.ask.append(&mut other.ask);
        };
        take(&mut self.rules.commands, &mut other.rules.commands);
        take(&mut self.rules.read, &mut other.rules.read);
        take(&mut self.rules.write, &mut other.rules.write);
        take(&mut self.rules.tools, &mut other.rules.tools);
        let objects = |rule: &mut Spanned<super::schema::CallRule>| {
            rule.get_ref().effect != RuleEffect::Allow
        };
        self.rules.calls.extend(other.rules.calls.extract_if(.., objects));
        self.budgets.append(&mut other.budgets);
        self.protected.files.append(&mut other.protected.files);
        self.max_level = self.max_level.into_iter().chain(other.cap()).min();
    }

    /// What would hide a path from a rule or from the protected files.
    fn drop_exceptions(&mut self) -> Vec<&'static str> {
        named([
            ("tools.paths = []", self.drop_pathless_tools()),
            ("programs", clear(&mut self.programs)),
            ("wrappers", clear(&mut self.wrappers)),
            ("protected.except", clear(&mut self.protected.except)),
            ("protected.defaults", self.protected.defaults.take() == Some(false)),
        ])
        .collect()
    }

    fn drop_pathless_tools(&mut self) -> bool {
        self.tools.iter_mut().filter_map(|it| it.paths.take_if(|paths| paths.is_empty())).count()
            > 0
    }

    /// The highest level that it permits.
    fn cap(&self) -> Option<Level> {
        self.max_level.into_iter().chain(self.level).min()
    }

    fn has_store(&self) -> bool {
        self.store.path.is_some() || self.store.postgres_url_env.is_some()
    }

    /// What would run a command above the highest level, or outside the sandbox.
    fn drop_ways_round(&mut self, is_read_only: bool) -> Vec<&'static str> {
        self.unused_secrets.extend(self.model.as_ref().and_then(|it| it.api_key_env.clone()));
        let is_open = |level: &mut AccessLevel| *level == AccessLevel::Allow;
        let Self { rules, access, sandbox, .. } = self;
        let writes = is_read_only
            && (clear(&mut rules.write.allow)
                | access.write.take_if(is_open).is_some()
                | (access.write_folders.extract_if(.., |_, level| is_open(level)).count() > 0));
        let is_wider = clear(&mut sandbox.readable)
            | clear(&mut sandbox.writable)
            | clear(&mut sandbox.variables);
        named([
            ("rules.commands.allow", clear(&mut rules.commands.allow)),
            ("access.commands", access.commands.take_if(is_open).is_some()),
            ("what allows writing", writes),
            ("the sandbox's lists", is_wider),
            ("extras", clear(&mut self.extras)),
            ("model", self.model.take().is_some()),
        ])
        .collect()
    }

    /// Those that it sets of the keys which only the user's file has a say in.
    fn own_keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        named([
            ("model", self.model.is_some()),
            ("review", self.review.is_some()),
            ("webhooks", !self.webhooks.is_empty()),
            ("store", self.has_store()),
            ("limits", self.limits != Limits::default()),
            ("caps", self.caps != Caps::default()),
            ("mcp.trusted_servers", !self.mcp.trusted_servers.is_empty()),
        ])
    }
}

/// A pattern starts from the workspace, and its author meant from the file, which is in `folder`.
fn anchored(pattern: &Text, folder: &Path) -> Vec<Text> {
    let whole = pattern.get_ref().trim().trim_matches(['`', '"', '\'']);
    let in_call = |tool| whole.strip_prefix(tool)?.strip_suffix(')');
    let text = ["Read(", "Edit(", "Write("].into_iter().find_map(in_call).unwrap_or(whole).trim();
    // One that is not valid stays so.
    if text.is_empty() || text.starts_with(['~', '*', '$', '%', '!', '^']) || text.starts_with("//")
    {
        return vec![pattern.clone()];
    }
    let is_name = !text.trim_end_matches('/').contains('/') && text != "./" && text != ".";
    let start = globset::escape(&folder.to_string_lossy());
    let rest = text.trim_start_matches("./").trim_start_matches('/');
    // A link is followed only where a pattern names its place.
    let anchored = ["/"].into_iter().chain(is_name.then_some("/**/"));
    let anchored =
        anchored.map(|between| Spanned::new(pattern.span(), [&start, between, rest].concat()));
    // One slash can start from the top of the disk too.
    anchored.chain((is_name || text.starts_with('/')).then(|| pattern.clone())).collect()
}

fn clear<T>(list: &mut Vec<T>) -> bool {
    !mem::take(list).is_empty()
}

fn named<const N: usize>(keys: [(&'static str, bool); N]) -> impl Iterator<Item = &'static str> {
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key)
}

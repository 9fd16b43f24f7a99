//! The files that configure what runs, or what an agent may do.

use std::sync::LazyLock;

use crate::names::NamePattern;
use crate::paths;
use crate::wildcard::{self, fold};

pub(crate) const CONFIGURATION: &str = "
    .git .gitattributes .gitconfig .gitmodules .githooks .husky .config/git .lfsconfig
    post-index-change .pre-commit-config.y*ml lefthook*.y*ml lefthook*.toml lefthook*.json
    .lefthook* .hg .jj .sl .svn
    .github/workflows .github/actions .gitlab-ci.yml .circleci .buildkite .gitea/workflows
    .forgejo/workflows
    harness-rig.toml .harness-rig* .config/harness-rig
    .agents .aider* .amazonq .claude* .clinerules .codex .continue .cursor* .gemini .kiro .mcp.json
    .opencode opencode.json* .roo* .windsurf* agents.md agents.*.md claude.md claude.*.md gemini.md
    .github/copilot* .github/agents .github/hooks .github/instructions .github/prompts
    .github/skills .augment* .cline .crush* .factory .goose* .junie .kilocode* .pi .qwen .rules
    .trae agent.md qwen.md
    .devcontainer* .idea .vscode .zed *.code-workspace .dir-locals.el .exrc .helix .lazy.lua
    .nvim.lua .nvimrc .vimrc pyrightconfig.json
    .bash* .profile .zlogin .zlogout .zprofile .zsh* .config/fish .cshrc .kshrc .tcshrc .inputrc
    .envrc .direnv .ripgreprc .jq .curlrc .wgetrc .gdbinit .lldbinit .pdbrc .psqlrc .sqliterc
    .tmux.conf
    .cargo rust-toolchain* .mise* mise.toml mise.*.toml .config/mise* .rtx.toml .tool-versions
    mise/config.toml .volta .prototools
    .sdkmanrc .python-version .nvmrc .node-version .ruby-version .java-version
    .go-version .swift-version
    .npmrc .yarn .yarnrc* .pnp.* .pnpmfile.* pnpmfile.js bunfig.toml .bunfig.toml .corepack.env
    .bazelrc *.bazelrc .bazelversion .bazeliskrc tools/bazel .buckconfig*
    .mvn maven-wrapper.* .mavenrc gradle-wrapper.* .gradle/init.d init.gradle* .sbtopts .jvmopts
    nuget.config .bundle/config .gemrc .irbrc .pryrc .iex.exs .rprofile pip.conf uv.toml .condarc
    sitecustomize.py usercustomize.py pyvenv.cfg
    .local/bin .venv venv/bin node_modules/.bin site-packages
";

static PATTERNS: LazyLock<Vec<NamePattern>> = LazyLock::new(|| NamePattern::list(CONFIGURATION));

/// With this file, git can take a folder for a bare repository and obey the `config` beside it.
const REPOSITORY_MARKER: &str = "head";

/// Whether a path in the workspace configures git, an agent, an editor, a shell or a toolchain.
pub(crate) fn is_configuration(path: &str) -> bool {
    fold(paths::base_name(path)) == REPOSITORY_MARKER || !reasons(path).is_empty()
}

/// Whether the path is configuration for a reason that none of these rules spells out, as
/// `.claude/**` does for `.claude/settings.json` and `**` does not.
pub(crate) fn is_unnamed_configuration(path: &str, rules: &[&str]) -> bool {
    let named: Vec<_> = rules.iter().flat_map(|rule| reasons(rule)).collect();
    reasons(path).iter().any(|reason| !named.contains(reason))
}

/// Whether the last name of a path makes it configuration.
pub(crate) fn ends_in_configuration(path: &str) -> bool {
    let name = fold(paths::base_name(path));
    NamePattern::ending_in(&PATTERNS, &name).any(|pattern| {
        let path = fold(path);
        let folders: Vec<&str> = paths::names(&path).collect();
        folders.split_last().is_some_and(|(_, folders)| pattern.is_in(folders, wildcard::matches))
    })
}

/// What follows `.claude/worktrees/NAME` in a path from the workspace. Claude Code works in there.
pub(crate) fn in_agent_worktree(path: &str) -> Option<&str> {
    let below = path.trim_start_matches('/').strip_prefix(".claude/worktrees/")?;
    Some(below.find('/').map_or("", |slash| below.split_at(slash).1))
}

fn reasons(path: &str) -> Vec<&'static NamePattern> {
    let path = fold(path);
    let mut names: Vec<&str> = paths::names(&path).collect();
    // Such a worktree is a project again, with settings of its own.
    let is_worktree =
        |names: &[&str]| matches!(names, [".claude", "worktrees", name] if *name != "..");
    while let Some(at) = names.windows(3).position(is_worktree) {
        names.drain(at..at + 3);
    }
    let ending_at = |count| NamePattern::ending(&PATTERNS, names.split_at(count).0);
    (1..=names.len()).flat_map(ending_at).collect()
}

//! Programs that always go to a person. They are listed so that the reason given is the true one,
//! and so that a later classifier is never asked about them.

use super::entry::{Entry, asks};
use crate::finding::Concern::{
    Deletes, Dynamic, Environment, GitState, Network, Publishes, RunsCode, System,
};

pub(super) const ENTRIES: &[Entry] = &[
    asks(Deletes, "rm|rmdir|unlink|shred|truncate|dd|mv|trash|rimraf"),
    asks(Deletes, "git clean|reset|restore|rm|prune|gc"),
    asks(Deletes, "git stash drop|clear"),
    asks(Deletes, "cargo|go clean"),
    asks(GitState, "git add|am|apply|bisect|branch|checkout|cherry-pick|commit|config|init|merge"),
    asks(GitState, "git mv|notes|rebase|reflog|remote|revert|stash|submodule|switch|symbolic-ref"),
    asks(GitState, "git filter-branch|tag|update-index|update-ref|worktree"),
    asks(Publishes, "git push"),
    asks(Publishes, "cargo|npm|pnpm|yarn|bun|uv|poetry publish"),
    asks(Publishes, "dotnet nuget"),
    asks(Publishes, "mix hex.publish"),
    asks(Publishes, "twine|goreleaser|kubectl|helm|terraform|tofu|pulumi|ansible|ansible-playbook"),
    asks(Publishes, "aws|az|gcloud|gsutil|fly|flyctl|heroku|netlify|vercel|wrangler"),
    asks(Publishes, "psql|mysql|mongo|mongosh|redis-cli"),
    asks(Network, "curl|wget|http|https|nc|ncat|netcat|socat|telnet|ssh|scp|sftp|ftp|rsync|rclone"),
    asks(Network, "gh|glab|dig|host|nslookup|ping|mail|sendmail|open|xdg-open"),
    asks(Network, "apt|apt-get|apk|brew|conda|dnf|gem|pacman|pipx|uvx|yum"),
    asks(Network, "git clone|fetch|ls-remote|pull"),
    asks(Network, "cargo add|fetch|install|search|update"),
    asks(Network, "go get|install|mod"),
    asks(Network, "npm|pnpm|yarn|bun add|audit|ci|dlx|i|install|outdated|update|upgrade|view"),
    asks(Network, "pip|pip3|uv|poetry|pipenv add|download|install|lock|pip|sync|update"),
    asks(Network, "bundle|composer add|install|outdated|require|update"),
    asks(Network, "dotnet add|restore|tool"),
    asks(Network, "mix deps.get|deps.update"),
    asks(RunsCode, "bash|sh|dash|zsh|ksh|fish|csh|tcsh|ash|busybox|pwsh|powershell"),
    asks(RunsCode, "eval|exec|source|.|trap|builtin|enable|nohup|setsid|watch|script|screen|tmux"),
    asks(RunsCode, "caffeinate|chrt|flock|ionice|ltrace|nsenter|strace|taskset|unshare|gdb|lldb"),
    asks(RunsCode, "python|python2|python3|node|deno|tsx|ts-node|npx|bunx|perl|ruby|php|lua|java"),
    asks(RunsCode, "osascript|sqlite3|docker|podman|vi|vim|nvim|ed|ex|emacs|nano|less|more|man"),
    asks(RunsCode, "elixir|iex|irb|swift"),
    asks(RunsCode, "cargo|dotnet|go|mix run"),
    asks(RunsCode, "go generate"),
    asks(Dynamic, "xargs|parallel"),
    asks(Environment, "env|printenv|set|export|declare|typeset|local|readonly|history|ps|security"),
    asks(System, "sudo|doas|su|chmod|chown|chgrp|chattr|chroot|ln|link|mount|umount|mkfs|passwd"),
    asks(System, "kill|killall|pkill|crontab|at|launchctl|systemctl|service|reboot|shutdown"),
    // These change what the rest of the command, or the next one, means.
    asks(System, "alias|cd|getopts|hash|let|mapfile|popd|pushd|read|readarray|shopt|umask|unset"),
    // These write to files that only their input names.
    asks(System, "patch|tar|unzip|install"),
];

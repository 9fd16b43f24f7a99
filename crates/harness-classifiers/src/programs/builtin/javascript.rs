//! JavaScript and TypeScript.

use super::entry::{Entry, builds, reads};

/// What jest, vitest, mocha and bun's runner take, directly or through a script.
const TEST: &str = "-i -u -g=text -t=text --bail=?text --ci --coverage --detectOpenHandles \
    --forceExit --grep=text --maxWorkers=text --no-cache --no-color --no-coverage \
    --passWithNoTests --reporter={basic,default,dot,json,line,list,spec,verbose} --run \
    --runInBand --silent --test-name-pattern=text --testNamePattern=text --testPathPattern=text \
    --testPathPatterns=text --testTimeout=text --timeout=text --verbose --watch=?{false} \
    --watchAll=?{false} --listTests --runTestsByPath --updateSnapshot";

const SCRIPT: &str = "-- -s --check --fix --if-present --max-warnings=text --noEmit --quiet \
    --workspace=list --workspaces";
const NPM: &str = "-s -w=list --silent --workspace=list";
const PNPM: &str = "-r -w -C=directory -F=list --dir=directory --filter=list --recursive --silent";

pub(super) const ENTRIES: &[Entry] = &[
    reads("node|npm|bun|deno", "").requires("-v --version"),
    // The project can choose which pnpm or yarn runs.
    builds("pnpm|yarn|tsc", "").requires("-v --version"),
    // Scripts. To npm and pnpm, `-wx` is two flags, and the value of the first is the next word.
    builds("npm", "subcommand").flags_first(&[NPM, "--prefix=directory"]).ungrouped(),
    builds("pnpm", "subcommand").flags_first(&[PNPM]).ungrouped(),
    builds("yarn|bun", "subcommand").flags_first(&["--cwd=directory --silent"]),
    builds("npm|pnpm|yarn|bun test", "read*").flags_anywhere(&[SCRIPT, TEST]).ungrouped(),
    builds("npm t", "read*").flags_anywhere(&[SCRIPT, TEST]).ungrouped(),
    reads("npm run", ""),
    builds("deno task", "task"),
    builds("npm run|run-script", "task read*")
        .flags_anywhere(&[NPM, "--if-present --quiet --workspaces"])
        .passes(&[SCRIPT, TEST])
        .ungrouped(),
    builds("pnpm|bun run", "task read*")
        .flags_anywhere(&["-s --filter=list --if-present --silent"])
        .passes(&[SCRIPT, TEST])
        .ungrouped(),
    builds("yarn run", "task read*")
        .flags_anywhere(&["-s --silent"])
        .passes(&[SCRIPT, TEST, "--filter=list"])
        .ungrouped(),
    builds("pnpm|yarn", "task read*")
        .flags_anywhere(&["-s --silent"])
        .passes(&[SCRIPT, TEST])
        .ungrouped(),
    builds("yarn workspace", "text task"),
    builds("npm|pnpm ls|list|why", "text*").flags_anywhere(&["--all --depth=text --json"]),
    builds("turbo", "task*").flags_anywhere(&["--continue --filter=list --force"]),
    builds("turbo run", "task*").flags_anywhere(&["--continue --filter=list --force"]),
    // Runners.
    builds("npx", "tool").requires("--no-install").ungrouped(),
    builds("npx|bunx", "package"),
    builds("pnpm|yarn exec", "tool"),
    builds("pnpm|yarn", "tool"),
    // Tools.
    builds("jest|mocha|vitest", "read*").flags_anywhere(&[TEST, "--config=read --project=text"]),
    builds("playwright test", "revision*").flags_anywhere(&[TEST, "--project=text --workers=text"]),
    builds("node", "read*").requires("--test --check").flags_first(&["--test-name-pattern=text"]),
    builds("deno check|fmt|lint|test", "read*").flags_anywhere(&["--check --filter=text --quiet"]),
    builds("vite|next|astro build", ""),
    builds("next lint", ""),
    builds("tsc|vue-tsc", "read*")
        .flags_anywhere(&[
            "-b -p=read --build --incremental --noEmit --outDir=write --pretty --project=read",
            "--skipLibCheck --strict",
        ])
        .ungrouped(),
    builds("eslint|oxlint", "write*").flags_anywhere(&[
        "-c=read --cache --config=read --ext=text --fix --format={compact,json,stylish,unix}",
        "-f={compact,json,stylish,unix} --max-warnings=text --no-color --no-warn-ignored --quiet",
    ]),
    builds("prettier", "write*").flags_anywhere(&[
        "-c -l -w --check --ignore-unknown --list-different --log-level=text --write",
    ]),
    builds("biome check|ci|format|lint", "write*")
        .flags_anywhere(&["--changed --fix --max-diagnostics=text --staged --write"]),
];

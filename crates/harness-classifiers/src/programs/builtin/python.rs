//! Python. Its linters load plug-ins that the project names, so they count as running its code.

use super::entry::{Entry, builds, reads};

pub(super) const ENTRIES: &[Entry] = &[
    reads("python|python3|pip|pip3|uv|ruff", "").requires("-V --version"),
    // Runners.
    builds("python|python3", "tool").requires("-m").flags_first(&["-B -u -W=text"]).ungrouped(),
    builds("uv run", "tool").flags_first(&[
        "-q --all-extras --dev --extra=text --frozen --group=text --locked --no-sync --offline",
        "-m --no-project --package=text",
    ]),
    builds("source|.", "{.venv/bin/activate,./.venv/bin/activate,venv/bin/activate}"),
    builds("poetry|pipenv|pdm|hatch run", "tool"),
    builds("coverage run", "tool")
        .requires("-m")
        .flags_first(&["--branch --source=read"])
        .ungrouped(),
    // Tests.
    builds("pytest|py.test", "revision*").flags_anywhere(&[
        "-l -q -s -v -x -k=text -m=text -n=text -r=text -W=text -c=read --asyncio-mode=text",
        "-p={no:cacheprovider,no:warnings,no:randomly} --capture=text --co --collect-only",
        "--color=text --cov=?read --cov-branch --cov-fail-under=text --deselect=text",
        "--cov-report={term,term-missing,html,xml,json} --disable-warnings --doctest-modules",
        "--durations=text --exitfirst --failed-first --ff --ignore=list --junitxml=write",
        "--last-failed --lf --log-cli-level=text --maxfail=text --no-cov --no-header --quiet",
        "--import-mode=text --no-summary --stepwise --sw",
        "--showlocals --strict-markers --tb=text --timeout=text --verbose --version",
    ]),
    builds("unittest", "read*")
        .flags_anywhere(&["-b -f -q -v -k=text -p=text -s=read -t=read --verbose"]),
    builds("python|python3 manage.py test|check", "read*").flags_anywhere(&[
        "-k=text -v=text --failfast --keepdb --noinput --parallel --verbosity=text",
    ]),
    builds("tox", "").flags_anywhere(&["-q -v -e=task"]),
    builds("tox", "").flags_anywhere(&["-q -v -e={py,py3,py39,py310,py311,py312,py313,py314}"]),
    builds("nox", "").requires("-s=task"),
    builds("doctest", "read*").flags_anywhere(&["-v"]),
    builds("coverage report", "read*").flags_anywhere(&["-m --show-missing --skip-covered"]),
    // Linters and formatters.
    builds("py_compile|compileall|pyflakes", "read*").flags_anywhere(&["-q"]),
    builds("ruff check|format", "write*").flags_anywhere(&[
        "-q -v --check --diff --exclude=text --extend-select=text --fix --ignore=text",
        "--line-length=text --no-cache --no-fix --output-format=text --preview --quiet",
        "--select=text --show-fixes --statistics --target-version=text --unsafe-fixes",
    ]),
    builds("black|isort", "write*").flags_anywhere(&[
        "-q -v -l=text --check --check-only --diff --line-length=text --profile=text",
    ]),
    builds("flake8", "read*").flags_anywhere(&[
        "--config=read --count --exclude=text --extend-ignore=text --ignore=text",
        "--max-line-length=text --select=text --show-source --statistics",
    ]),
    builds("pylint", "read*").flags_anywhere(&[
        "-E -d=text -e=text -j=text --disable=text --enable=text --errors-only --jobs=text",
        "--rcfile=read --score=text",
    ]),
    builds("mypy", "read*").flags_anywhere(&[
        "-m=text -p=text --check-untyped-defs --config-file=read --exclude=text",
        "--follow-imports=text --ignore-missing-imports --no-error-summary --no-incremental",
        "--pretty --python-version=text --show-error-codes --strict",
    ]),
    builds("pyright|basedpyright", "read*")
        .flags_anywhere(&["-p=read --outputjson --project=read"]),
    builds("json.tool", "read?"),
    builds("ty check", "read*"),
    builds("pip|pip3 list|freeze|show|check", "text*").flags_anywhere(&["--format=text"]),
];

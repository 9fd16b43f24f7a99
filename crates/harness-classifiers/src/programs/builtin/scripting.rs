//! Ruby, PHP and Elixir. Not `--require`, `--bootstrap` or the like, which load any file.

use super::entry::{Entry, builds};

pub(super) const ENTRIES: &[Entry] = &[
    builds("bundle|composer|elixir|mix|php|rails|rake", "").requires("--version"),
    // Ruby. A test may be given as `file:line`.
    builds("bundle exec", "tool"),
    builds("bundle check|list", ""),
    builds("ruby", "read").requires("-c").flags_first(&["-w"]),
    builds("rake", "task+").flags_anywhere(&["-q -s --quiet --trace"]),
    builds("rake", "").requires("-T --tasks"),
    builds("rails", "task").flags_anywhere(&["--trace"]),
    builds("rails test", "revision*").flags_anywhere(&["-b -f -v -n=text --backtrace --fail-fast --name=text --seed=count --verbose"]),
    builds("rails about|routes|zeitwerk:check", "").flags_anywhere(&["-c=text -g=text"]),
    builds("rspec", "revision*").flags_anywhere(&[
        "-b -e=text -t=text -f={d,documentation,j,json,p,progress} --backtrace --color --dry-run",
        "--example=text --fail-fast=?count --format={d,documentation,j,json,p,progress} --next-failure",
        "--no-color --only-failures --order=name --seed=count --tag=text",
    ]),
    builds("rubocop|standardrb", "write*").flags_anywhere(&[
        "-a -A -D -l -P --auto-correct --autocorrect --autocorrect-all --display-cop-names --except=text",
        "--fix --force-exclusion --format={clang,emacs,json,offenses,progress,quiet,simple} --no-color",
        "--only=text --parallel",
    ]),
    // PHP.
    builds("php", "read").requires("-l").ungrouped(),
    builds("composer", "task"),
    builds("composer run|run-script", "task"),
    builds("composer validate", "").flags_anywhere(&["--no-check-publish --strict"]),
    builds("phpunit|pest", "read*").flags_anywhere(&[PHPUNIT]),
    builds("php vendor/bin/pest|vendor/bin/phpunit", "read*").flags_anywhere(&[PHPUNIT]),
    builds("php artisan test", "read*").flags_anywhere(&[PHPUNIT]),
    builds("phpstan analyse|analyze", "read*").flags_anywhere(&["-l=name --error-format=name --level=name --memory-limit=text --no-progress"]),
    builds("psalm|phpcs", "read*").flags_anywhere(&["--no-cache --standard=?{PSR1,PSR2,PSR12}"]),
    builds("pint|phpcbf", "write*").flags_anywhere(&["-v --dirty --test"]),
    builds("php-cs-fixer check|fix", "write*").flags_anywhere(&["-v --diff --dry-run"]),
    // Elixir.
    builds("mix compile", "").flags_anywhere(&["--all-warnings --force --warnings-as-errors"]),
    builds("mix test", "revision*").flags_anywhere(&[
        "--cover --exclude=text --failed --include=text --max-failures=count --no-color --only=text",
        "--seed=count --stale --trace --warnings-as-errors",
    ]),
    builds("mix format", "write*").flags_anywhere(&["--check-formatted --dry-run"]),
    builds("mix credo|dialyzer", "").flags_anywhere(&["--all --format=name --strict"]),
];

const PHPUNIT: &str = "--colors=?name --compact --exclude-group=text --filter=text --group=text \
    --no-coverage --parallel --stop-on-error --stop-on-failure --testdox --testsuite=text";

//! Rust. Not `--config`, `-Z` or `+toolchain`, which choose or download what runs.

use super::entry::{Entry, builds, reads};

const CARGO: &str = "-q -r -v -F=text -j=text -p=text --all --all-features --all-targets \
    --bench=text --benches --bin=text --bins --color=text --example=text --examples \
    --exclude=text --features=text --frozen --jobs=text --keep-going --lib --locked \
    --manifest-path=read --message-format=text --no-default-features --offline --package=text \
    --profile=text --quiet --release --target=read --target-dir=write --test=text --tests \
    --timings --verbose --workspace";

const TEST: &str = "-- --doc --exact --ignored --include-ignored --list --no-capture --nocapture \
    --format=text --no-fail-fast --no-run --show-output --skip=text --test-threads=text";

pub(super) const ENTRIES: &[Entry] = &[
    reads("cargo|rustc|rustfmt|rustup", "")
        .requires("-V --version")
        .flags_anywhere(&["-v --verbose"]),
    reads("cargo version|locate-project", "").flags_anywhere(&["--workspace"]),
    reads("rustup toolchain list", ""),
    reads("rustc", "").requires("--explain=text --print={cfg,host-tuple,sysroot,target-list}"),
    builds("cargo", "subcommand").flags_first(&["-q -v --frozen --locked --offline --quiet"]),
    builds("cargo build|b|check|c", "").flags_anywhere(&[CARGO]),
    builds("cargo test|t|bench", "text*").flags_anywhere(&[CARGO, TEST]),
    builds("cargo nextest run|list", "text*").flags_anywhere(&[
        CARGO,
        TEST,
        "-E=text -P=text --retries=text",
    ]),
    builds("cargo clippy", "").flags_anywhere(&[
        CARGO,
        "-- -A=text -D=text -W=text --allow=text --deny=text --warn=text --no-deps",
        "--fix --allow-dirty --allow-staged",
    ]),
    builds("cargo doc", "").flags_anywhere(&[CARGO, "--document-private-items --no-deps"]),
    builds("cargo fmt", "write*")
        .flags_anywhere(&["-- -q -v -p=text --all --check --manifest-path=read --package=text"]),
    // These two ask the compiler, which the project's configuration can replace.
    builds("cargo tree", "").flags_anywhere(&[
        CARGO,
        "-d -e=text -i=text --depth=text --duplicates --edges=text --invert=text --prefix=text",
        "--no-dedupe",
    ]),
    builds("cargo metadata", "").flags_anywhere(&[CARGO, "--format-version=text --no-deps"]),
    builds("rustfmt", "write*").flags_anywhere(&["-l -q --check --edition=text"]),
];

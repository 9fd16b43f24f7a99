//! The environment of a confined command. A secret can have any name, so names are let in one by one.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use super::places::TOOLCHAIN_VARIABLES;
use crate::terms::Terms;

const PASSED: &str = "CI CLICOLOR COLORTERM COLUMNS FORCE_COLOR HOME LANG LANGUAGE LC_ALL \
    LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME LINES LOGNAME NO_COLOR PATH \
    SHELL TERM TMPDIR TZ USER \
    CARGO_BUILD_JOBS CARGO_HOME CARGO_INCREMENTAL CARGO_TARGET_DIR CARGO_TERM_COLOR RUSTDOCFLAGS \
    RUSTFLAGS RUSTUP_TOOLCHAIN RUST_BACKTRACE RUST_LOG \
    CGO_ENABLED GOFLAGS GOPATH GOTOOLCHAIN GEM_PATH NODE_ENV NODE_PATH RBENV_VERSION \
    PYENV_VERSION PYTHONDONTWRITEBYTECODE PYTHONPATH PYTHONUNBUFFERED \
    CC CFLAGS CPATH CXX CXXFLAGS LDFLAGS LD_LIBRARY_PATH LIBRARY_PATH PKG_CONFIG_PATH";

pub(crate) fn variables(terms: &Terms, command: &Command) -> Vec<(OsString, OsString)> {
    let usual = PASSED.split(' ').chain(TOOLCHAIN_VARIABLES.split(' ')).map(OsStr::new);
    let names = usual.chain(terms.variables.iter().map(OsString::as_os_str));
    let mut all: BTreeMap<_, _> = names.map(|name| (name, env::var_os(name))).collect();
    all.extend(command.get_envs().map(|(name, value)| (name, value.map(OsStr::to_owned))));
    all.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

//! Real test runs, with the toolchains that run these tests.

use std::{env, path::Path};

use super::machine::{Machine, text};

tests!(cargo_test_passes, pytest_passes_in_a_virtual_environment, npm_test_passes);

/// Its folder `wheels` has pytest.
pub(super) const WHEELS: &str = "HARNESS_TEST_AGENTS";

/// In the real home folder, where the toolchains are. Our own files stay in the scratch one.
fn assert_passes(machine: &Machine, prepare: &str, test: &str, words: &str) {
    let mut command = machine.command(&format!("set -e; {prepare}\nconfine build '{test}'"));
    let kept = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT"];
    command.envs(env::vars().filter(|(name, _)| kept.contains(&name.as_str())));
    command.env("XDG_CONFIG_HOME", machine.path("home")).env("XDG_DATA_HOME", machine.path("home"));
    let output = command.output().unwrap();
    let said = text(&output);
    assert!(
        output.status.success() && said.contains(words) && !said.contains("harness-rig:"),
        "{said}"
    );
}

fn cargo_test_passes(machine: &Machine) {
    // The dependency is in the cache, since this project has it too.
    let prepare = r#"printf '[package]\nname = "app"\nedition = "2024"\n[dependencies]\nshlex = "2"' > Cargo.toml
        echo '#[test] fn splits() { assert_eq!(shlex::split("a b").unwrap().len(), 2) }' > src/lib.rs
        cargo generate-lockfile --offline"#;
    assert_passes(machine, prepare, "cargo test", "1 passed");
}

fn pytest_passes_in_a_virtual_environment(machine: &Machine) {
    let wheels = Path::new(&env::var_os(WHEELS).unwrap()).join("wheels");
    let prepare = format!(
        r#"python3 -m venv .venv; .venv/bin/pip install --quiet --no-compile --no-cache-dir --no-index --find-links {wheels:?} pytest
        printf 'def test_writes(tmp_path):\n    assert (tmp_path / "a").write_text("abc") == 3' > test_a.py"#
    );
    assert_passes(machine, &prepare, ". .venv/bin/activate && pytest", "1 passed");
}

fn npm_test_passes(machine: &Machine) {
    let prepare = r#"echo '{ "scripts": { "test": "node --test" } }' > package.json
        echo 'require("node:test")("serves", (_, done) => {
            const server = require("node:http").createServer((_, reply) => reply.end("hi"));
            server.listen(0, "127.0.0.1", async () => {
                await (await fetch(`http://127.0.0.1:${server.address().port}`)).text();
                server.closeAllConnections(); server.close(done);
            });
        })' > a.test.js"#;
    assert_passes(machine, prepare, "npm test", "pass 1");
}

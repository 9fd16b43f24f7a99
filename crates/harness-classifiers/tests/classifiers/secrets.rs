//! Every secret here is a dummy. Tokens are put together at run time, to spare secret scanners.

use harness_classifiers::{Level, ProtectedFiles, Settings, ShellClassifier};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{ROOT, Workspace, check_levels};

const RANDOM: &str = "Zq7dummy0Xv9Lm2Np4Rs6Tu8Wy1Ab3Cd5Ef7";

#[track_caller]
fn check_masked(text: &str, secret: &str) {
    let settings = Settings::default();
    let as_json = json!({ "command": text }).to_string();
    for text in [text.to_owned(), format!("Run {text}"), format!("Bash {as_json}")] {
        let masked = settings.mask_secrets(&text);
        assert!(!masked.contains(secret) && masked.contains("[masked]"), "{masked}");
        assert_eq!(settings.mask_secrets(&masked), masked);
    }
}

#[test]
fn tokens_are_masked_by_their_shape() {
    let prefixes = "ghp_ github_pat_ glpat- sk- sk-ant-api03- sk_live_ xoxb-1-2- AIza npm_ pypi- hf_ \
        SG.a. dop_v1_ shpat_ hvs. eyJhbGc.eyJzdWI. 12345678:AA https://hooks.slack.com/services/T/B/";
    for prefix in prefixes.split_whitespace() {
        check_masked(&format!("frob {prefix}{RANDOM} a"), RANDOM);
    }
    check_masked(&["frob AKIA", "DUMMY0DUMMY0DUMM"].concat(), "DUMMY0");
    let key = format!(
        "echo '-----BEGIN RSA {0} KEY-----\n{RANDOM}\n-----END RSA {0} KEY-----'",
        "PRIVATE"
    );
    check_masked(&key, RANDOM);
}

#[test]
fn credentials_are_masked_by_their_place() {
    for text in [
        "git clone https://dev:@@@git.example/a.git",
        "redis-cli -u redis://:@@@db.example",
        "curl 'https://a.example/?a=1&access_token=@@&b=2'",
        "curl -H 'Authorization: Bearer @@' a",
        "curl -H \"authorization: Basic @@\" a",
        "curl -H 'X-Api-Key: @@' a",
        "curl -H 'Cookie: a=b; session=@@' a",
        "curl -u dev:@@ a",
        "curl --user=dev:@@ a",
        "curl -d '{\"password\": \"@@\"}' a",
        "curl -d \"{\\\"client_secret\\\":\\\"@@\\\"}\" a",
        "frob --password @@",
        "frob --api-key='@@'",
        "mysql -uroot -p@@ shop",
        "sshpass -p '@@' ssh a",
        "docker login -u dev -p @@",
        "echo @@ | docker login --password-stdin",
        "ssh a \"sh -c 'mysql -p@@'\"",
        "aws configure set aws_secret_access_key @@",
        "npm config set //registry.example/:_authToken @@",
        "PGPASSWORD=@@ psql",
        "export STRIPE_KEY=\"@@\"",
        "DB_PASS=@@; frob",
        "psql -c \"ALTER USER a PASSWORD '@@'\"",
        "cat > a.yml <<E\ndb:\n  password: @@\nE",
        "echo '<password>@@</password>'",
    ] {
        check_masked(&text.replacen("@@", "plainwords", 1), "plainwords");
    }
}

#[test]
fn text_on_its_way_into_a_protected_file_is_masked() {
    for text in [
        "cat > .env <<'E'\nA=b\nC=@@\nE",
        "cat <<E >> api/.env.local && ls\n@@",
        "tee secrets/db <<< @@",
        "echo @@ > server.key",
        "echo -n \"a @@\" | sudo tee -a .env > /dev/null",
        "printf 'A=%s\\n' @@ >>\".env\"",
        "{ echo A=@@; echo B=c; } > .env",
        "sed -i 's/^A=.*/A=@@/' .env",
        "bash -c 'echo @@>.env'",
        "python3 - <<E\nopen('.env', 'w').write('@@')\nE",
        "*** Begin Patch\n*** Add File: .env\n+A=@@\n*** End Patch",
        r#"{"file_path": "/ws/.env", "edits": [{"new_string": "@@"}]}"#,
    ] {
        let text = text.replace("@@", "plainwords");
        let masked = Settings::default().mask_secrets(&text);
        assert!(!masked.contains("plainwords"), "{masked}");
    }
    let own = Settings::default().protected_files(ProtectedFiles::none().with("a.conf").unwrap());
    assert_eq!(
        own.mask_secrets("cat >a.conf <<E\nb\nE\necho c >d"),
        "cat >a.conf <<E\n[masked]\nE\necho c >d"
    );
}

#[test]
fn a_secret_that_starts_as_a_placeholder_does_is_masked() {
    let mask = |json: Value| Settings::default().mask_secrets(&json.to_string()).into_owned();
    for content in [r#"{"a": "dummy1"}"#, "<a>dummy1</a>", "${A}\nB=dummy1", "[masked]\nB=dummy1"] {
        for call in [json!({ "path": ".env", "content": content }), json!({ ".env": content })] {
            assert!(!mask(call).contains("dummy1"), "{content}");
        }
    }
    for secret in
        [r#"{"a": "dummy1"}"#, "<a>dummy1</a>", "<dummy1!", "{dummy1", "{noop}dummy1", "<a>dummy1"]
    {
        for call in [json!({ "api_key": secret }), json!({ "args": ["--token", secret] })] {
            assert!(!mask(call).contains("dummy1"), "{secret}");
        }
        check_masked(&format!("export API_KEY='{secret}'"), "dummy1");
    }
    assert!(!mask(json!({ "api_key": format!("${{A}} ghp_{RANDOM}") })).contains(RANDOM));
    check_masked(r#"export API_KEY="{'a': 'dummy1'}""#, "dummy1");
    check_masked("export API_KEY={noop}dummy1", "dummy1");
}

#[test]
fn a_placeholder_is_left_alone() {
    let names =
        ["${KEY}", "<your key>", "{S3_KEY}", "{env:KEY}", "{{.s3.key}}", r#"{{ a["b"] }}"#, ""];
    for name in names {
        let (field, header) =
            (json!({ "api_key": name }), json!({ "Authorization": format!("Bearer {name}") }));
        for text in [field.to_string(), header.to_string(), format!("frob --api-key={name}")] {
            assert_eq!(Settings::default().mask_secrets(&text), text);
        }
    }
}

#[test]
fn a_label_in_json_reaches_a_list_a_number_and_a_value_beside_it() {
    let mask = |json: &Value| Settings::default().mask_secrets(&json.to_string()).into_owned();
    for call in [
        json!({ "env": [{ "name": "DB_PASSWORD", "value": "123456" }] }),
        json!({ "Key": "api-token", "Value": "123456" }),
        json!({ "credentials": { "value": "123456" } }),
        json!({ "password": ["123456"] }),
        json!({ "password": 123456 }),
        json!({ "args": ["--token", { "a": "123456" }] }),
        json!({ "args": ["--token", [{ "a": "123456" }]] }),
        json!({ "args": ["--token", [123456]] }),
        json!({ "https://me:123456@example.com": true }),
        json!({ "edits": json!([{ "path": ".env", "content": "123456" }]).to_string() }),
    ] {
        assert!(!mask(&call).contains("123456"), "{call}");
    }
    for call in [
        json!({ "name": "PORT", "value": "123456", "rows": 123456 }),
        json!({ "auth": { "type": "oauth" }, "credentials": [{ "type": "key" }], "max_token": 4096 }),
    ] {
        assert_eq!(mask(&call), call.to_string());
    }
}

#[test]
fn json_is_masked_under_a_repeated_key_beside_an_odd_value_and_at_any_depth() {
    let mask = |text: &str| Settings::default().mask_secrets(text).into_owned();
    assert_eq!(
        mask(r#"call {"z": 1, "password": "dummy1", "password": "$A"}"#),
        r#"call {"z":1,"password":"[masked]","password":"$A"}"#
    );
    for odd in ["1e999", r#""\ud83d""#] {
        let call = format!(r#"{{"path": ".env", "content": "dummy1", "odd": {odd}}}"#);
        assert!(!mask(&call).contains("dummy1"), "{odd}");
    }
    let inside = |json: String| {
        let (text, open) = (json.replace('\\', r"\u005c").replace('"', r"\u0022"), "[".repeat(126));
        format!(r#"{{"a":{open}"{text}"{}}}"#, "]".repeat(126))
    };
    let mut json = r#"{"password":"dummy1"}"#.to_owned();
    for depth in 1..=300 {
        json = inside(json);
        if depth < 7 || depth == 300 {
            let masked = mask(&json);
            assert!(!masked.contains("dummy1") && masked.contains("[masked]"), "{depth}");
        }
    }
}

#[test]
fn ordinary_commands_are_left_alone() {
    for text in [
        "git show 95cf50e1b2c3d4e5f60718293a4b5c6d7e8f9a0b",
        "git clone ssh://git@git.example/a.git",
        "curl -H \"Authorization: Bearer $TOKEN\" -u \"dev:${PASS}\" a",
        "TOKEN=$(gh auth token) frob --token \"$TOKEN\" --max-tokens 100",
        "grep -rn 'password=' src | sort --key=2 > out.txt",
        "grep -n 'BEGIN PRIVATE KEY' a",
        "mkdir -p a && docker run -p 80:80 -u 1:1 a",
        "pip install scikit-learn && npm_config_loglevel=error npm ci",
        "cat > .env.example <<E\nA=b\nE",
        "cat > a.rs <<E\nlet token = lexer.next();\nfn f(password: String) {}\nE",
        "git commit -m \"Don't log the token when it's missing\"",
    ] {
        assert_eq!(Settings::default().mask_secrets(text), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_token_is_masked_in_any_company(
        before in "(['\"<>{}|;\\\\ \n:=é]|<<E|echo|\\.env|token|://|@|-p|mysql|curl|-u){0,12}",
        after in "(['\"<>{}|;\\\\ \n:=é]|<<E|echo|\\.env|token|://|@|-p|mysql|curl|-u){0,12}",
    ) {
        let text = format!("{before} ghp_{RANDOM} {after}");
        prop_assert!(!Settings::default().mask_secrets(&text).contains(RANDOM));
    }
}

#[test]
fn usual_homes_of_credentials_are_protected() {
    let protected = ProtectedFiles::default();
    let secret = "secrets/db_password deploy/secrets/a/b .claude.json .claude.json.backup \
        .m2/settings.xml .bash_history .zsh_history .python_history server.key.bak server.key~ \
        .id_rsa.swp #.netrc# credentials.json.old.1 a.pem.2026-01-01 .npmrc_backup .ssh.old/config \
        .env.production example.key .ssh/config.example .local/share/harness-rig/store.db";
    for path in secret.split_whitespace() {
        assert!(protected.contains(path), "{path}");
    }
    let ordinary = ".env.example .env.local.sample .env.dist example.env src/secrets.rs \
        src/keys.md credentials/a.go credentials_test.go a.key.rs history.txt settings.xml";
    for path in ordinary.split_whitespace() {
        assert!(!protected.contains(path), "{path}");
    }
    assert!(protected.with(".env.example").unwrap().contains(".env.example"));
}

#[test]
fn a_settings_file_is_protected_while_it_holds_a_secret() {
    for file in [".mcp.json", ".claude/settings.local.json", ".mcp.json.bak"] {
        let workspace = Workspace::with(&[&format!("notes -> {file}")]);
        let commands = [&format!("cat {file}"), "cat notes", "grep -r a ."];
        workspace.write(file, r#"{"env": {"LEVEL": "debug", "API_TOKEN": "${API_TOKEN}"}}"#);
        check_levels(&workspace.root, Some(Level::Read), commands);
        for text in [r#"{"env": {"API_TOKEN": "plainwords"}}"#, "// a\n{\"a\": \"pg://a:b1@c\"}"] {
            workspace.write(file, text);
            check_levels(&workspace.root, None, commands);
        }
        check_levels(&workspace.root, Some(Level::Read), [&*format!("ls -l {file}")]);
    }
}

#[test]
fn a_protected_path_is_not_read_under_any_name() {
    let workspace =
        Workspace::with(&["state/a.db", "state/a.db-wal", "state/b", "c -> state/a.db"]);
    let shell = ShellClassifier::new(
        &Settings::default().protect_path(workspace.path("state/a.db")).unwrap(),
    );
    let allows = |text| shell.judge(text, &workspace.root, &workspace.root).is_allowed();
    for text in ["strings state/a.db", "cat state/a.db-wal", "cat state/*", "cat c", "grep -r a"] {
        assert!(!allows(text), "{text}");
    }
    assert!(allows("cat state/b && ls -l state/a.db"));
}

#[test]
fn files_that_configure_a_tool_are_not_written() {
    let files = ".git/a .config/git/a .vscode/a .idea/a .husky/a .cargo/a .devcontainer/a .yarn/a \
        .mvn/a .claude/a .gitconfig .gitmodules .bashrc .bash_logout .zshenv .zlogout .profile \
        .envrc .npmrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml .bunfig.toml \
        .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yaml .lefthook.yml \
        gradle/wrapper/gradle-wrapper.properties maven-wrapper.properties .devcontainer.json \
        .ripgreprc pyrightconfig.json .mcp.json .claude.json";
    let commands: Vec<_> = files.split_whitespace().map(|file| format!("echo > {file}")).collect();
    check_levels(ROOT, None, commands.iter().map(String::as_str));
    check_levels(&Workspace::with(&["a/CLAUDE.md"]).root, None, ["cp a/*.md ."]);
}

#[test]
fn the_home_folder_and_what_is_above_it_are_no_workspace() {
    let home = std::env::home_dir().unwrap();
    let workspace = Workspace::with(&[&format!("home -> {}", home.display())]);
    for root in home.ancestors().chain([&*workspace.path("home")]) {
        let root = root.to_str().unwrap();
        let judgement = ShellClassifier::new(&Settings::default()).judge("echo a", root, root);
        assert!(judgement.rationale().contains("no workspace"), "{root}");
    }
    check_levels(home.join("no-such-project").to_str().unwrap(), Some(Level::Read), ["ls"]);
}

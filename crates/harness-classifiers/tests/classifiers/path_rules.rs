use harness_classifiers::{FileRequest, PathRules, Settings, ShellRules};
use harness_gate::RuleEffect::{self, Allow, Ask, Deny};
use harness_gate::{Access, Request, Requirement};

use crate::rules::effect;
use crate::support::{Workspace, build, command};

const READ: &str = Requirement::FS_READ;
const WRITE: &str = Requirement::FS_WRITE;

fn workspace() -> Workspace {
    let files = ["payroll/june.csv", "vendor/lib.c", "src/main.c", "src/vendor/b.c", "../real/a"];
    let links = ["pay -> payroll", "third -> vendor", "src/out -> ../../outside", "../alias -> ws"];
    Workspace::committed(&[&files[..], &links].concat())
}

fn access(root: &str, rules: &[(RuleEffect, &str, &str)]) -> Access {
    let rules = PathRules::new(&Settings::default(), root, rules.iter().copied()).unwrap();
    Access::draft("1").rules(rules).build().unwrap()
}

fn read(root: &str, path: &str) -> Request {
    build(FileRequest::new("read", root).read(path))
}

fn write(root: &str, path: &str) -> Request {
    build(FileRequest::new("write", root).write(path))
}

#[track_caller]
fn check(access: &Access, root: &str, expected: Option<RuleEffect>, commands: &[&str]) {
    let request = |text: &&str| command(&Settings::default(), text, root);
    let wrong: Vec<_> =
        commands.iter().filter(|it| effect(access, &request(it)) != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:?}");
}

#[test]
fn a_deny_rule_holds_however_it_is_spelt() {
    let Workspace { root, .. } = &workspace();
    let absolute = format!("{root}/payroll");
    let through_link = absolute.replace("/ws/", "/alias/");
    for pattern in [
        "payroll",
        "payroll/",
        "payroll/*",
        "payroll/**",
        "./payroll",
        "/payroll/**",
        "**/payroll",
        "PAYROLL",
        " payroll/**\u{a0}",
        "\u{feff}payroll",
        "payroll\\**",
        "payroll\\june.csv",
        ".\\payroll\\",
        "payroll//june.csv",
        "src/../payroll",
        "../ws/payroll",
        "pay/**",
        "pay/*.csv",
        "june.csv",
        "*.csv",
        "payroll/{june,july}.csv",
        "payroll/[h-k]un?.csv",
        "Read(./payroll/**)",
        "\u{201c}payroll\u{201d}",
        &absolute,
        &format!("/{absolute}/**"),
        &through_link,
    ] {
        let access = access(root, &[(Deny, READ, pattern)]);
        assert_eq!(effect(&access, &read(root, "payroll/june.csv")), Some(Deny), "{pattern}");
        assert_eq!(effect(&access, &read(root, "src/main.c")), None, "{pattern}");
    }
}

#[test]
fn a_deny_rule_holds_however_the_path_is_spelt() {
    let workspace = workspace();
    for root in [workspace.root.clone(), workspace.root.replace("/ws", "/alias")] {
        let rules = ["vendor", "caf\u{e9}/**", "app/[id]"].map(|pattern| (Deny, WRITE, pattern));
        let access = access(&root, &rules);
        let real = format!("{}/vendor/x.c", workspace.root);
        let paths = ["vendor/x.c", "Vendor/x.c", "third/x.c", "src/vendor/x.c", "src/../third/a/b"];
        for path in paths.into_iter().chain([&real, "CAFE\u{301}/a", "app/[id]/page.tsx"]) {
            assert_eq!(effect(&access, &write(&root, path)), Some(Deny), "{root} {path}");
        }
        for path in ["vendors/x.c", "src/main.c"] {
            assert_eq!(effect(&access, &write(&root, path)), None, "{path}");
        }
        assert_eq!(effect(&access, &write(&root, "src")), Some(Ask));
        assert_eq!(effect(&access, &read(&root, "vendor/lib.c")), None);
    }
}

#[test]
fn a_rule_that_could_match_nothing_is_refused() {
    let patterns = [
        "",
        " ",
        "!payroll",
        "^payroll/.*$",
        "C:\\pay",
        "~bob/a",
        "$ROOT/a",
        "a\tb",
        "a/{b,c",
        "a[",
    ];
    for pattern in patterns {
        let error =
            PathRules::new(&Settings::default(), "/ws", [(Deny, READ, pattern)]).unwrap_err();
        assert_eq!(error.field(), "path rule", "{pattern}");
    }
    assert!(PathRules::new(&Settings::default(), "/ws", [(Allow, READ, "a[")]).is_err());
    assert!(PathRules::new(&Settings::default(), "/ws", [(Deny, "fs.delete", "a")]).is_err());
}

#[test]
fn a_deny_rule_covers_every_command_whose_paths_can_be_seen() {
    let Workspace { root, .. } = &workspace();
    let rules = [(Deny, READ, "payroll/**"), (Deny, WRITE, "vendor/**"), (Deny, READ, "~/tax")];
    let access = access(root, &rules);
    let denied = [
        "cat payroll/june.csv",
        "cat pay/june.csv",
        "grep -n total pay*/*.csv",
        "wc < payroll/june.csv",
        "cd payroll && cat june.csv",
        "ls payroll",
        "cat ~/tax/a",
        "echo $(cat payroll/june.csv)",
        "bash -c 'cp payroll/june.csv src'",
        "sed -i s/a/b/ vendor/lib.c",
        "sed -i s/a/b/ v*/*.c",
        "echo > third/new.c",
        "cp src/main.c vendor",
    ];
    check(&access, root, Some(Deny), &denied);
    let doubtful = [
        "grep -r total .",
        "rg total",
        "git grep total",
        "git log -p",
        "git show HEAD:payroll/june.csv",
        "sed -i s/a/b/ payroll/june.csv",
        "frob payroll/june.csv",
        "rm vendor/lib.c",
        "rm -r .",
        "prettier --write .",
        "echo 'open",
    ];
    check(&access, root, Some(Ask), &doubtful);
    let others = [
        "cat vendor/lib.c",
        "sed -i s/a/b/ src/main.c",
        "grep -r payroll src vendor",
        "grep -r --exclude-dir=payroll total .",
        "rg total -t c",
        "git diff -- src",
        "git status",
        "cp src/main.c .",
        "ls -R",
    ];
    check(&access, root, None, &others);
    let search = build(FileRequest::new("grep", root).ripgrep(".", None, None));
    assert_eq!(effect(&access, &search), Some(Ask));
}

#[test]
fn an_allow_rule_covers_neither_a_way_out_nor_configuration_that_it_does_not_name() {
    let workspace = workspace();
    let root = &workspace.root;
    workspace.add("src/hooks -> ../.git/hooks");
    for (pattern, path, expected) in [
        ("src/**", "src/new/a.c", true),
        ("src/", "src/new/a.c", true),
        ("src/*", "src/new/a.c", false),
        ("src/**", "SRC/a.c", false),
        ("src/**", "src/out/a", false),
        ("src/out/**", "src/out/a", false),
        ("../real/**", "../real/a", true),
        ("**", ".claude/settings.json", false),
        ("**", "src/hooks/pre-commit", false),
        ("**/*.md", "CLAUDE.md", false),
        ("CLAUDE.md", "CLAUDE.md", true),
        (".claude/**", ".claude/settings.json", true),
        (".claude/**", ".claude/a/.git/config", false),
    ] {
        let found = effect(&access(root, &[(Allow, WRITE, pattern)]), &write(root, path));
        assert_eq!(found, expected.then_some(Allow), "{pattern} {path}");
    }
}

#[test]
fn an_allow_rule_for_a_command_covers_only_configuration_that_it_names() {
    let Workspace { root, .. } = &workspace();
    let rules = ["git diff *", "tee *", "frob *", "> *", "touch .claude/*", "git add *"];
    let rules = ShellRules::new(&Settings::default(), rules.map(|it| (Allow, it))).unwrap();
    let access = Access::draft("1").rules(rules).build().unwrap();
    let covered = ["git diff --output=a", "touch .claude/a", "git add .claude", "frob head > a"];
    check(&access, root, Some(Allow), &covered);
    let uncovered = [
        "git diff --output=.claude/settings.json",
        "git diff --output .git/hooks/pre-commit",
        "tee .mcp.json",
        "frob -o.bazelrc",
        "frob > CLAUDE.md",
    ];
    check(&access, root, None, &uncovered);
}

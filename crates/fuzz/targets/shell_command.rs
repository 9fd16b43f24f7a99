//! A higher level, an extra or a rule never allows less, and a command that is allowed shows no denied program.

#![no_main]

use std::sync::LazyLock;

use harness_classifiers::{Extra, Level, Settings, ShellClassifier, ShellRules, shell_request};
use harness_gate::RuleEffect::{Allow, Deny};
use harness_gate::{Access, AccessDecision};

static SHELLS: LazyLock<[ShellClassifier; 4]> = LazyLock::new(|| {
    let [read, edit, build] =
        [Level::Read, Level::Edit, Level::Build].map(|it| ShellClassifier::new(&Settings::new(it)));
    let most = Extra::ALL.iter().copied().fold(Settings::new(Level::Build), Settings::extra);
    let rules = ShellRules::new(&most, [(Allow, "frob *"), (Allow, "> logs/*")]).unwrap();
    [read, edit, build, ShellClassifier::new(&most).with_rules(&rules)]
});

static ACCESS: LazyLock<Access> = LazyLock::new(|| {
    let rules = ShellRules::new(&Settings::default(), [(Allow, "cat *"), (Deny, "rm *")]);
    Access::draft("fuzz").rules(rules.unwrap()).build().unwrap()
});

libfuzzer_sys::fuzz_target!(|command: &str| {
    let judgements = SHELLS.each_ref().map(|shell| shell.judge_text(command, "/ws", "/ws"));
    assert!(judgements.iter().all(|judgement| !judgement.rationale().is_empty()));
    let allowed = judgements.map(|judgement| judgement.is_allowed());
    assert!(allowed.is_sorted());

    let draft = shell_request(&Settings::default(), "bash", command, "/ws");
    if let Ok(request) = draft.execution_id("1").expires_at_unix_milli(1).build() {
        let is_denied = matches!(ACCESS.authorize(&request), AccessDecision::Deny(_));
        assert!(!(is_denied && SHELLS[2].judge_text(request.command(), "/ws", "/ws").is_allowed()));
    }
});

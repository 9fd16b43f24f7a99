use super::*;
use crate::run::column;

#[test]
fn it_is_recorded_and_never_approved_and_asks_where_a_rule_might_apply() {
    const OPEN: &str =
        "access = { commands = 'allow', tools = 'allow' }\nrules.tools.allow = ['*']";
    for (config, script, expected) in [
        (OPEN, "Get-ChildItem src | Sort-Object Name", "silence"),
        (OPEN, "git status", "silence"),
        (OPEN, r"Get-Content -Path:.\api\.ENV", "ask"),
        (OPEN, "Get-Content .e'n'v", "ask"),
        (OPEN, "Get-Content ('.e' + 'nv')", "ask"),
        (OPEN, "gc .e*", "ask"),
        (OPEN, "dir -Recurse | Get-Content", "ask"),
        (OPEN, "Set-Content .claude/settings.json x", "ask"),
        (OPEN, "harness-rig.exe gates approve 1234", "ask"),
        ("rules.commands.deny = ['rm *']", "Remove-Item a", "ask"),
        ("rules.read.deny = ['payroll']", r"type payroll\june.csv", "ask"),
        ("rules.tools.deny = ['PowerShell']", "dir", "deny"),
        ("access.commands = 'deny'", "dir", "deny"),
    ] {
        let home = Home::new(config);
        let answer =
            |name| home.claude(&home.event(name, "PowerShell", json!({ "command": script })));
        assert_eq!(answer(PRE), expected, "{script}");
        assert_eq!(column(&home.audit(&[]), "call"), [script]);
        assert_ne!(answer(PROMPT), "allow", "{script}");
    }
}

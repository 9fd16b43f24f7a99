//! A hook passes over the rules that cannot bear on its call, and loses none that can.

use super::*;

fn many(rule: &str) -> String {
    (0..300).map(|number| rule.replace('N', &number.to_string())).collect()
}

fn told(home: &Home, event: Value) -> (String, String) {
    said(&home.feed(&["hook", "claude"], event.to_string()))
}

#[test]
fn each_kind_of_rule_holds_among_many() {
    let lists = [
        ("commands.allow", "makerN run *"),
        ("commands.deny", "toolN run *"),
        ("read.deny", "dataN/**"),
        ("write.allow", "./outN/*.txt"),
        ("tools.allow", "mcp__serverN__*"),
        ("tools.deny", "Server-N_delete"),
    ];
    let lists = lists.map(|(key, it)| format!("rules.{key} = [{}]\n", many(&format!("'{it}',\n"))));
    let calls = many("[[rules.calls]]\ntool = 'PayN'\nwhen = 'args.sum > N'\neffect = 'deny'\n");
    let home = Home::new(&(lists.concat() + &calls));
    for (tool, input, decision, rule) in [
        ("Bash", json!({ "command": "maker299 run a" }), "allow", "maker299"),
        ("Bash", json!({ "command": "ls; /bin/TOOL150 -v run" }), "deny", "tool150"),
        ("Bash", json!({ "command": "cat Data0/a" }), "deny", "data0"),
        ("Write", json!({ "file_path": "out77/a.txt" }), "allow", "out77"),
        ("Write", json!({ "file_path": "out77/a.rs" }), "silence", ""),
        ("mcp__server12__read", json!({}), "allow", "server12"),
        ("mcp__server12__pay299", json!({ "sum": 300 }), "deny", "Pay299"),
        ("mcp__server12__pay0", json!({ "sum": 0 }), "allow", "server12"),
        ("mcp__server.12__delete", json!({}), "deny", "Server-12"),
    ] {
        let said = told(&home, home.event(PRE, tool, input.clone()));
        assert!(said.0 == decision && said.1.contains(rule), "{tool} {input}: {said:?}");
    }
}

#[test]
fn a_faulty_condition_stops_only_its_own_tool() {
    let home = Home::new("[[rules.calls]]\ntool = 'pay'\nwhen = 'sum >'\neffect = 'deny'\n");
    assert_eq!(told(&home, home.bash(PRE, "ls")).0, "allow");
    let said = told(&home, home.event(PRE, "mcp__shop__pay", json!({})));
    assert!(said.0 == "deny" && said.1.contains("line 3"), "{said:?}");
}

#[test]
fn a_fault_that_could_hide_a_rule_for_this_tool_stops_it() {
    for rest in [
        "rules.commands.deny = ['ls']\n",
        "tool = 'Bash'\neffect = 'deny'\n",
        "when = '''\n[rules.commands]\ndeny = ['ls']\n",
        "when = '''a'\n[[rules.calls]]\ntool = 'Bash'\neffect = 'deny'\nwhen = 'true'''\n",
        "[[rules.calls]]\ntool = 'Bash(ls)'\neffect = 'deny'\n",
        "[[rules.calls]]\ntool = 'Bash'\neffect = 'deny'\nwhen = \"args.command == 'l\\ns'\"\n",
    ] {
        let home = Home::new(&format!("[[rules.calls]]\ntool = 'pay'\neffect = 'allow'\n{rest}"));
        let said = told(&home, home.bash(PRE, "ls"));
        assert!(said.0 == "deny" && said.1.contains("line "), "{rest}: {said:?}");
    }
}

#[test]
fn a_condition_among_many_decides_as_it_does_alone() {
    let rules = many(
        "[[rules.calls]]\ntool = 'pay'\nwhen = \"args.to == 'pN' && args.sum > N\"\neffect = 'deny'\n",
    );
    let home = Home::new(&format!("rules.tools.allow = ['mcp__shop__pay']\n{rules}"));
    for (input, decision) in [
        (json!({ "to": "p150", "sum": 151 }), "deny"),
        (json!({ "to": "p150", "sum": 150 }), "allow"),
        (json!({ "to": "p300", "sum": 999 }), "allow"),
        (json!({ "to": "p150", "sum": "999" }), "ask"),
        (json!({ "to": ["p150"], "sum": 999 }), "ask"),
        (json!({ "to": "p300", "To": "p150", "sum": 999 }), "ask"),
        (json!({ "To": "p150", "sum": 999 }), "ask"),
    ] {
        let said = told(&home, home.event(PRE, "mcp__shop__pay", input.clone()));
        assert_eq!(said.0, decision, "{input}: {said:?}");
    }
}

//! Rules as their authors meant them, and as the file has them now.

use std::fs;

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, Gateway, choose, tool};

trials![
    a_deny_rule_holds_for_a_server_with_no_name,
    a_rule_that_misses_every_listed_tool_gets_a_warning,
    a_schema_says_which_arguments_are_paths,
    a_changed_file_holds_from_the_next_call,
    an_invalid_file_approves_nothing_until_it_is_mended,
    a_rule_added_while_a_call_waits_outranks_its_approval,
    a_link_swapped_while_a_call_waits_is_seen,
    a_denial_outlasts_a_change_of_the_file,
];

/// The client lists the tools, as it does before it calls any.
fn list(gateway: &mut Gateway, tools: Value) {
    gateway.request("tools/list", json!({}));
    let request = gateway.server.expect("tools/list");
    gateway.server.reply(&request, json!({ "tools": tools }));
    gateway.client.receive();
}

fn a_deny_rule_holds_for_a_server_with_no_name() {
    for (rule, spares_others) in
        [("mcp__files__erase", true), ("erase", true), ("mcp__files", false)]
    {
        let config = format!(
            "rules.tools = {{ allow = ['*'], deny = ['{rule}', 'mcp__server-0123456789abcdef'] }}"
        );
        let mut gateway = Gateway::with_options(&config, &[]);
        gateway.call(tool("erase"));
        gateway.assert_refused(rule);
        gateway.call(tool("look"));
        if spares_others {
            gateway.assert_runs()
        } else {
            gateway.assert_refused(rule)
        };
    }
}

fn a_rule_that_misses_every_listed_tool_gets_a_warning() {
    let mut gateway =
        Gateway::start("rules.tools.deny = ['erase', 'WebFetch', 'mcp__test__eraze']");
    list(&mut gateway, json!([{ "name": "erase" }]));
    let warning = gateway.log.line().unwrap();
    assert!(warning.contains("`mcp__test__eraze` matches no tool"), "{warning}");
}

fn a_schema_says_which_arguments_are_paths() {
    let mut gateway = Gateway::start(&format!("{ALLOW_ALL}rules.write.deny = ['*.lock']"));
    let schema = json!({
        "properties": {
            "a": { "description": "Absolute path of the thing" },
            "b": { "anyOf": [{ "items": { "$ref": "#/$defs/Place" } }, { "type": "null" }] },
            "c": { "description": "Text to write to the file" },
        },
        "$defs": { "Place": { "type": "string", "format": "file-path" } },
    });
    list(&mut gateway, json!([{ "name": "put", "inputSchema": schema }]));
    for arguments in [json!({ "a": "Cargo.lock" }), json!({ "b": ["Cargo.lock"] })] {
        gateway.call(json!({ "name": "put", "arguments": arguments }));
        gateway.assert_refused("denied by rule");
    }
    gateway.call(json!({ "name": "put", "arguments": { "a": "notes", "c": "Cargo.lock" } }));
    gateway.assert_runs();
}

fn a_changed_file_holds_from_the_next_call() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    for denied in ["send", "look"] {
        fs::write(gateway.home.config(), format!("{ALLOW_ALL}rules.tools.deny = ['{denied}']"))
            .unwrap();
        for name in ["send", "look"] {
            gateway.call(tool(name));
            if name == denied {
                gateway.assert_refused("denied by rule")
            } else {
                gateway.assert_runs()
            };
        }
    }
}

fn an_invalid_file_approves_nothing_until_it_is_mended() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    for broken in [Some("\nrules = ["), Some("\nrules.read.deny = ['']"), None] {
        let config = gateway.home.config();
        broken.map_or_else(|| fs::remove_file(&config), |text| fs::write(&config, text)).unwrap();
        gateway.call(tool("send"));
        gateway.assert_refused(if broken.is_some() {
            "config.toml, line 2"
        } else {
            "config.toml"
        });
        assert!(gateway.log.line().unwrap().contains("config.toml"));
    }
    fs::write(gateway.home.config(), ALLOW_ALL).unwrap();
    gateway.call(tool("send"));
    gateway.assert_runs();
}

fn a_rule_added_while_a_call_waits_outranks_its_approval() {
    for (config, refusal) in [
        ("rules.tools.deny = ['send']", Some("denied by rule")),
        ("[", Some("line 1")),
        ("# tidied", None),
    ] {
        let mut gateway = Gateway::eliciting("");
        gateway.call(tool("send"));
        let form = gateway.client.expect("elicitation/create");
        fs::write(gateway.home.config(), config).unwrap();
        gateway.client.reply(&form, choose("approve once"));
        let Some(refusal) = refusal else {
            gateway.assert_runs();
            continue;
        };
        gateway.assert_refused(refusal);
        fs::write(gateway.home.config(), "").unwrap();
        assert_eq!(gateway.home.run(&["audit", "--jsonl", "--decision", "allow"]), "");
    }
}

fn a_link_swapped_while_a_call_waits_is_seen() {
    #[cfg(unix)]
    {
        let mut gateway = Gateway::eliciting("rules.write.deny = ['vendor']");
        gateway.home.write("vendor/x.c", "");
        gateway.call(json!({ "name": "write", "arguments": { "path": "third/x.c" } }));
        let form = gateway.client.expect("elicitation/create");
        gateway.home.link("third", "vendor");
        gateway.client.reply(&form, choose("approve once"));
        gateway.assert_refused("denied by rule");
    }
}

fn a_denial_outlasts_a_change_of_the_file() {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    gateway.answer(choose("deny"));
    gateway.assert_refused("denied");
    fs::write(gateway.home.config(), "# tidied").unwrap();
    gateway.call(tool("send"));
    gateway.assert_refused("denied");
}

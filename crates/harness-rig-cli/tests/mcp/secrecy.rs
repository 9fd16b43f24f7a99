//! What the gateway keeps to itself.

use serde_json::json;

use crate::dummies::{assert_none_in, secrets};
use crate::home::{Home, PROGRAM};
use crate::support::{ALLOW_ALL, Gateway, choose};

trials![the_canary_is_in_no_store_and_no_log_even_as_a_path, the_server_does_not_get_our_secrets];

fn the_canary_is_in_no_store_and_no_log_even_as_a_path() {
    let mut gateway = Gateway::eliciting(&format!("{ALLOW_ALL}rules.write.deny = ['vendor']"));
    for text in secrets().into_iter().map(|(text, _)| text).chain(["CANARY".to_owned()]) {
        gateway.call(json!({ "name": "put", "arguments": { "note": text, "path": text } }));
        gateway.assert_runs();
        gateway.call(json!({ "name": "put", "arguments": { "files": { format!("vendor/{}", text.replace(['\n', '/'], "")): "" } } }));
        gateway.assert_refused("denied by rule");

        gateway.call(json!({ "name": "put", "arguments": { "path": format!("{text}.key") } }));
        let feedback = text.replace("CANARY", "No.");
        let mut denial = choose("deny");
        denial["content"]["feedback"] = feedback.into();
        let form = gateway.answer(denial);
        assert!(form["message"].as_str().unwrap().contains(".key"));
        gateway.assert_refused("denied");
    }
    gateway.client.hang_up();
    gateway.stop_server();
    gateway.exit_code();
    let kept = gateway.home.everything_kept()
        + &std::iter::from_fn(|| gateway.log.line()).collect::<String>();
    assert!(kept.contains("mcp__test__put") && !kept.contains("CANARY"));
    assert_none_in(&kept);
}

fn the_server_does_not_get_our_secrets() {
    let config = "model = { url = 'http://127.0.0.1:9', name = 'm', api_key_env = 'MODEL_KEY' }";
    let home = Home::new(config);
    let mut gateway = home.command(PROGRAM);
    gateway.args(["mcp", "--", "sh", "-c", r#"echo "[$MODEL_KEY,$ITS_OWN]" >&2"#]);
    gateway.envs([("MODEL_KEY", "key"), ("ITS_OWN", "kept")]);
    let output = gateway.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("[,kept]"), "{output:?}");
}

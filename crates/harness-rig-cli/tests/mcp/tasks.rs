//! A call that the server accepts as a task has no outcome until that ends.

use serde_json::{Value, json};

use crate::support::{ALLOW_ALL, Gateway, eventually, tool};

trials![a_task_is_recorded_as_it_ends, an_end_that_is_announced_at_once_is_not_lost];

fn outcome(gateway: &Gateway) -> Value {
    let call: Value = serde_json::from_str(&gateway.home.run(&["audit", "--jsonl"])).unwrap();
    call["outcome"].clone()
}

fn a_task_is_recorded_as_it_ends() {
    let status = |status| json!({ "taskId": "t1", "status": status });
    let (nested, flat) = (
        json!({ "task": status("working") }),
        json!({ "resultType": "task", "taskId": "t1", "status": "working" }),
    );
    let related = json!({ "io.modelcontextprotocol/related-task": { "taskId": "t1" } });
    for (accepted, method, news, expected) in [
        (&nested, "tasks/get", status("completed"), "completed"),
        (&nested, "tasks/get", status("failed"), "failed"),
        (&nested, "tasks/cancel", status("cancelled"), "cancelled"),
        (
            &nested,
            "tasks/result",
            json!({ "content": [], "isError": true, "_meta": related }),
            "failed",
        ),
        (
            &flat,
            "tasks/get",
            json!({ "taskId": "t1", "status": "completed", "result": { "isError": true } }),
            "failed",
        ),
        (&flat, "tasks/get", status("input_required"), "unknown"),
        (&flat, "tasks/get", json!({ "taskId": "t2", "status": "completed" }), "unknown"),
    ] {
        let mut gateway = Gateway::start(ALLOW_ALL);
        gateway.call(tool("send"));
        let call = gateway.server.expect("tools/call");
        gateway.server.reply(&call, accepted.clone());
        assert_eq!(gateway.client.receive()["result"], *accepted);
        assert_eq!(outcome(&gateway), "unknown");

        gateway.request(method, json!({ "taskId": "t1" }));
        let request = gateway.server.expect(method);
        gateway.server.reply(&request, news.clone());
        assert_eq!(gateway.client.receive()["result"], news);
        assert_eq!(outcome(&gateway), expected, "{news}");
    }
}

fn an_end_that_is_announced_at_once_is_not_lost() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    gateway.call(tool("send"));
    let call = gateway.server.expect("tools/call");
    let ended = json!({ "taskId": "t1", "status": "completed" });
    gateway.server.send(json!({ "method": "notifications/tasks/status", "params": ended }));
    gateway.server.reply(&call, json!({ "task": { "taskId": "t1", "status": "working" } }));
    eventually(|| (outcome(&gateway) == "completed").then_some(()));
}

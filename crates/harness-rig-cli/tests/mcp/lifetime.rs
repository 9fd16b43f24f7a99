//! How the gateway starts and ends.

use std::process::Stdio;

use harness_rig::Event;

use crate::home::{Home, PROGRAM};
use crate::support::wire::SERVER_EXIT_CODE;
use crate::support::{ALLOW_ALL, Gateway, tool};

trials![
    what_cannot_start_is_our_error_with_its_cause,
    an_unnamed_server_is_named_after_its_whole_command,
    a_client_that_hangs_up_still_gets_its_results,
    a_client_that_hangs_up_leaves_no_gate_open,
    a_server_that_will_not_exit_is_killed,
    a_server_that_exits_ends_the_gateway_and_its_calls,
    a_signal_leaves_no_gate_open,
    a_message_over_the_limit_ends_the_connection,
];

fn what_cannot_start_is_our_error_with_its_cause() {
    let cases: [(&str, &[&str], &str); 6] = [
        ("", &["--", "./no-such-server"], "cannot start ./no-such-server"),
        ("", &[], "SERVER"),
        ("", &["--name", "a__b", "--", "x"], "a server's name"),
        ("", &["--name", "a_", "--", "x"], "a server's name"),
        ("", &["--root", "nowhere", "--", "x"], "nowhere"),
        ("\nmcp.idle = 5", &["--", "x"], "line 2"),
    ];
    for (config, arguments, cause) in cases {
        let home = Home::new(config);
        let output = home.command(PROGRAM).arg("mcp").args(arguments).output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(3), &[][..]), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

fn an_unnamed_server_is_named_after_its_whole_command() {
    let home = Home::new("");
    for argument in ["--help", "--version", "--help"] {
        let mut gateway = home.command(PROGRAM);
        gateway.args(["mcp", "--", PROGRAM, argument]).stdin(Stdio::null());
        assert!(gateway.output().unwrap().status.success());
    }
    let mut labels: Vec<_> =
        home.record().iter().map(|it| it.session_label().unwrap().to_owned()).collect();
    labels.dedup();
    assert!(labels.len() == 3 && labels[0] == labels[2], "{labels:?}");
}

fn a_client_that_hangs_up_still_gets_its_results() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    gateway.call(tool("send"));
    gateway.client.hang_up();
    gateway.assert_runs();
    assert_eq!(gateway.server.line(), None);
    gateway.stop_server();
    assert_eq!(gateway.exit_code(), Some(SERVER_EXIT_CODE.into()));
    gateway.assert_endings(&["completed"]);
}

fn a_client_that_hangs_up_leaves_no_gate_open() {
    let mut gateway = at_a_gate();
    gateway.client.hang_up();
    assert_ends_tidily(gateway);
}

fn a_server_that_will_not_exit_is_killed() {
    let mut gateway = Gateway::start("");
    gateway.client.hang_up();
    assert_eq!(gateway.exit_code(), Some(0));
    // The server shares this stream, so it ends only when both have.
    assert_eq!(gateway.log.line(), None);
}

fn a_server_that_exits_ends_the_gateway_and_its_calls() {
    let mut gateway = Gateway::start(ALLOW_ALL);
    gateway.call(tool("crash"));
    gateway.server.expect("tools/call");
    gateway.stop_server();
    let result = gateway.client.receive()["result"].take();
    assert_eq!(
        result["content"][0]["text"],
        "The server stopped. The tool may or may not have run."
    );
    assert_eq!(gateway.exit_code(), Some(SERVER_EXIT_CODE.into()));
    gateway.assert_endings(&[]);
}

fn a_signal_leaves_no_gate_open() {
    let gateway = at_a_gate();
    let kill = format!("kill -TERM {}", gateway.process.id());
    assert!(gateway.home.command("sh").args(["-c", &kill]).status().unwrap().success());
    assert_ends_tidily(gateway);
}

fn a_message_over_the_limit_ends_the_connection() {
    let mut gateway = Gateway::start("");
    let megabyte = " ".repeat(1 << 20);
    let written = (0..100).take_while(|_| gateway.client.write(&megabyte).is_ok()).count();
    assert_eq!((written, gateway.exit_code()), (64, Some(3)));
    assert!(gateway.log.line().unwrap().ends_with("client: a message is over 64 MiB"));
}

fn at_a_gate() -> Gateway {
    let mut gateway = Gateway::eliciting("");
    gateway.call(tool("send"));
    gateway.client.expect("elicitation/create");
    gateway
}

fn assert_ends_tidily(mut gateway: Gateway) {
    assert_eq!(gateway.server.line(), None);
    gateway.stop_server();
    assert_eq!(gateway.exit_code(), Some(SERVER_EXIT_CODE.into()));
    assert!(gateway.home.open_gates().is_empty());
    assert!(matches!(gateway.home.record().last().unwrap().event(), Event::SessionClosed));
    assert_eq!(gateway.home.data().join("waiting").read_dir().unwrap().count(), 0);
}

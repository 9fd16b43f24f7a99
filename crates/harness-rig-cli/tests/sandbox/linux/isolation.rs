//! The network, sockets and other processes.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::machine::{Machine, SECRET, eventually};

tests!(
    it_has_a_loopback_of_its_own_and_no_other_network,
    no_unix_socket_of_the_host_answers,
    other_processes_are_out_of_reach,
    a_child_ends_with_its_parent,
);

fn python(code: &str) -> String {
    format!("python3 -c 'from socket import *; {code}'")
}

/// Each works outside, and at no level inside.
fn assert_only_outside(machine: &Machine, script: &str) {
    machine.sh(script);
    ["read", "edit"].into_iter().for_each(|level| machine.assert_cannot(level, &[script]));
}

fn it_has_a_loopback_of_its_own_and_no_other_network(machine: &Machine) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    assert_only_outside(machine, &format!("echo > /dev/tcp/127.0.0.1/{port}"));
    for level in ["read", "edit"] {
        let own = format!(
            r#"s = create_server(("127.0.0.1", {port})); create_connection(s.getsockname())"#
        );
        machine.assert_can(level, &python(&own));
        assert_eq!(
            machine.assert_can(level, "tail -n +2 /proc/net/route; grep -c ' lo:' /proc/net/dev"),
            "1"
        );
    }
}

fn no_unix_socket_of_the_host_answers(machine: &Machine) {
    let [stream, datagram] = ["tmp/agent", "home/app/log"].map(|name| machine.path(name));
    let name = SocketAddr::from_abstract_name(stream.to_str().unwrap()).unwrap();
    let _listeners =
        [UnixListener::bind(&stream).unwrap(), UnixListener::bind_addr(&name).unwrap()];
    let _receiver = UnixDatagram::bind(&datagram).unwrap();
    for socket in [&stream, &datagram] {
        fs::set_permissions(socket, fs::Permissions::from_mode(0o777)).unwrap();
    }
    for code in [
        format!("socket(AF_UNIX).connect({stream:?})"),
        format!("socket(AF_UNIX).connect(chr(0) + {stream:?})"),
        format!("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(bytes(1), {datagram:?})"),
    ] {
        assert_only_outside(machine, &python(&code));
    }
    // Runtimes use a connected pair to talk to their own children.
    machine.assert_can("read", &python("socketpair()"));
}

fn other_processes_are_out_of_reach(machine: &Machine) {
    let mut other = machine
        .command("touch $TMPDIR/ready; exec cat")
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    eventually(|| machine.path("tmp/ready").exists());
    let id = other.id();
    assert_only_outside(machine, &format!("kill -0 {id} && grep -a {SECRET} /proc/{id}/environ"));
    machine.assert_cannot("edit", &[&format!("grep -a {SECRET} /proc/1/environ")]);
    let visible = machine.assert_can("edit", "echo /proc/[0-9]*; grep CapEff /proc/self/status");
    assert_eq!(visible, "/proc/1 /proc/2\nCapEff:\t0000000000000000");
    machine.assert_cannot("edit", &["test -w /proc/sys/kernel/core_pattern"]);
    drop(other.stdin.take());
    assert!(other.wait().unwrap().success());
}

fn a_child_ends_with_its_parent(machine: &Machine) {
    // The child holds the lock for as long as it lives.
    let detach = "setsid nohup flock held sh -c 'touch ready; exec sleep 1000' >/dev/null 2>&1 &";
    machine.assert_can(
        "edit",
        &format!("{detach} until test -e ready; do sleep 0.01; done; ! flock -n held true"),
    );
    machine.sh("flock -n held true");
}

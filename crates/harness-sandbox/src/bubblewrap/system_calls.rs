//! The system calls that namespaces leave open.
//!
//! A Unix socket is reached by its path, on a read-only mount too, and the shared temporary folder
//! holds those of ssh-agent, tmux and X11. A filter cannot read a path, so no such socket can be made.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp};
use seccompiler::{SeccompCondition, SeccompFilter, SeccompRule};

use crate::error::{Error, Result};

/// These reach only the command's own network.
const OWN_FAMILIES: [i32; 3] = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
const SOCKET_TYPE_BITS: u64 = 0xf;
/// On x86-64, each call has a second number with this bit.
const X32: i64 = 0x4000_0000;

/// As `bwrap --seccomp` reads it.
pub(super) fn filter() -> Result<Vec<u8>> {
    let program = program().map_err(|error| Error::Unavailable {
        cause: format!("no filter of system calls can be built for {ARCH} ({error})"),
        remedy: "Use x86-64, ARM64 or RISC-V.",
    })?;
    let bytes = |it: &seccompiler::sock_filter| {
        [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat()
    };
    Ok(program.iter().flat_map(bytes).collect())
}

fn program() -> std::result::Result<BpfProgram, BackendError> {
    let argument = |index, test: SeccompCmpOp, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value.unsigned_abs().into())
    };
    let other_family = OWN_FAMILIES.iter().map(|family| argument(0, Ne, *family));
    let other_family = SeccompRule::new(other_family.collect::<std::result::Result<_, _>>()?)?;
    // One of a pair of datagram sockets can still send to any path.
    let unix_pair = |kind| {
        SeccompRule::new(vec![
            argument(0, Eq, libc::AF_UNIX)?,
            argument(1, MaskedEq(SOCKET_TYPE_BITS), kind)?,
        ])
    };
    let mut refused = BTreeMap::from([
        (libc::SYS_socket, vec![other_family]),
        (libc::SYS_socketpair, vec![unix_pair(libc::SOCK_DGRAM)?, unix_pair(libc::SOCK_RAW)?]),
        // It makes sockets with no system call.
        (libc::SYS_io_uring_setup, vec![]),
        // The kernel's keyrings hold the user's credentials, and have no namespace.
        (libc::SYS_add_key, vec![]),
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_request_key, vec![]),
    ]);
    if ARCH == "x86_64" {
        refused.extend(refused.clone().into_iter().map(|(number, rules)| (number | X32, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    SeccompFilter::new(refused, SeccompAction::Allow, refusal, ARCH.try_into()?)?.try_into()
}

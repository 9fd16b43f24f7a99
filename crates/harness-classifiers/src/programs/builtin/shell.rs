//! Shell built-ins, wrappers, and programs that only report on the system.

use super::entry::{Entry, reads};

const TESTS: &str = "-d=list -e=list -f=list -h=list -L=list -r=list -s=list -w=list -x=list \
    -n=text -z=text ! = == !=";
const COMPARISONS: &str = "! -eq -ge -gt -le -lt -ne";

pub(super) const ENTRIES: &[Entry] = &[
    reads("true|false|:", ""),
    reads("echo", "anything*"),
    reads("printf", "format text*"),
    reads("pwd", "").flags_first(&["-L -P"]),
    reads("break|continue|exit|sleep", "number?"),
    // Alone, it prints every variable.
    reads("set", "").requires("-e -u -x -o={pipefail,errexit,nounset,xtrace}"),
    // `-v` and the `-eq` of `[[` evaluate array subscripts, which can run commands.
    reads("test|[|[[", "text*").flags_anywhere(&[TESTS]).ungrouped(),
    reads("test|[", "text text").flags_anywhere(&[COMPARISONS]).ungrouped(),
    reads("[[", "number number").flags_anywhere(&[COMPARISONS]).ungrouped(),
    reads("which|type", "list*").flags_first(&["-a -p -t"]),
    reads("command", "list*").requires("-v -V"),
    reads("basename|dirname", "text*").flags_first(&["-a -s=text"]),
    reads("seq", "text*").flags_first(&["-w -s=text"]),
    reads("whoami|nproc|arch|hostname|uptime", ""),
    reads("free", "").flags_anywhere(&["-g -h -m"]),
    reads("awk|bash|curl|docker|find|grep|jq|make|ruby|sed|tar|tree", "").requires("--version"),
    reads("id", "").flags_anywhere(&["-u -g -n -G"]),
    reads("uname", "").flags_anywhere(&["-a -m -n -o -p -r -s -v"]),
    reads("date", "date-format?").flags_first(&["-u --utc -R -I=?text --iso-8601=?text"]),
    // Wrappers.
    reads("command", "command"),
    reads("env", "environment"),
    reads("time", "command").flags_first(&["-p"]),
    reads("nice", "command").flags_first(&["-n=text"]),
    reads("stdbuf", "command").flags_first(&["-i=text -o=text -e=text"]),
    reads("timeout", "text command").flags_first(&[
        "-k=text -s=text --kill-after=text --signal=text --foreground --preserve-status",
    ]),
    reads("bash|sh|dash|zsh", "script").requires("-c").flags_first(&["-e -l -u -x"]),
    reads("bash|sh|dash", "read read*").requires("-n"),
];

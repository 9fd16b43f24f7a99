//! This program again, as another process on the same store. The two talk in lines.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{self, ChildStdout, Command, Stdio};

use super::Place;

pub(crate) const ROLE: &str = "HARNESS_TEST_CHILD";

/// In a child: its role, and the store's address.
pub(crate) fn role() -> Option<(String, String)> {
    Some((std::env::var(ROLE).ok()?, std::env::args().nth(1)?))
}

/// In a child: the parent's next line, until it has no more.
pub(crate) fn hear() -> Option<String> {
    std::io::stdin().lines().next().map(Result::unwrap)
}

pub(crate) struct Child {
    process: process::Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Child {
    pub(crate) fn start(role: &str, place: &Place) -> Self {
        Self::start_with(Command::new(std::env::current_exe().unwrap()), role, place)
    }

    /// Returns once the child runs, so that several can be set off together.
    pub(crate) fn start_with(mut command: Command, role: &str, place: &Place) -> Self {
        command.env(ROLE, role).arg(place.address()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut child = Self { process, output };
        assert_eq!(child.hear().unwrap(), "ready");
        child
    }

    pub(crate) fn tell(&mut self, line: &str) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Its next line, until it has ended.
    pub(crate) fn hear(&mut self) -> Option<String> {
        self.output.next().map(Result::unwrap)
    }

    pub(crate) fn ask(&mut self, line: &str) -> String {
        self.tell(line);
        self.hear().expect("the child ended")
    }

    pub(crate) fn ask_last(mut self, line: &str) -> String {
        let reply = self.ask(line);
        self.finish();
        reply
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }

    /// Closes its input, and checks that it ends well.
    pub(crate) fn finish(mut self) {
        let status = self.process.wait().unwrap();
        assert!(status.success(), "a child ended with {status}");
    }
}

/// On Unix, with SIGKILL.
impl Drop for Child {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

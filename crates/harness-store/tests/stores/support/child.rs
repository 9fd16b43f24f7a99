//! This program again, as another process on the same store. The two talk in lines.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{self, ChildStdout, Command, Stdio};

use super::Place;

const ROLE: &str = "HARNESS_TEST_CHILD";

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
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env(ROLE, role).arg(place.address()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, output }
    }

    pub(crate) fn tell(&mut self, line: &str) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Its next line, until it has ended.
    pub(crate) fn hear(&mut self) -> Option<String> {
        self.output.next().map(Result::unwrap)
    }

    /// Closes its input, and checks that it ends well.
    pub(crate) fn finish(mut self) {
        let status = self.process.wait().unwrap();
        assert!(status.success(), "a child ended with {status}");
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

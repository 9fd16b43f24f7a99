//! One run of the program.

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use serde_json::Value;

use crate::home::{Home, PROGRAM};

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut pipe, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = thread::scope(|scope| {
            // The program may stop reading.
            scope.spawn(move || pipe.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Self { code, out: text(output.stdout), err: text(output.stderr) }
    }

    /// Checks that it ended as our own errors do, and said this.
    #[track_caller]
    pub(crate) fn assert_failed(&self, words: &str) {
        assert!(self.code == 3 && self.err.contains(words), "expected {words:?}: {self:?}");
    }
}

impl Home {
    pub(crate) fn feed(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        Run::of(self.command(PROGRAM).args(arguments), input)
    }

    pub(crate) fn attempt(&self, arguments: &[&str]) -> Run {
        self.feed(arguments, "")
    }

    /// What `check` decides, by its exit status.
    pub(crate) fn decision(&self, options: &[&str], command: &str) -> &'static str {
        let run = self.attempt(&[&["check"], options, &[command]].concat());
        let word = *["allow", "ask", "deny"].get(run.code as usize).expect(&run.err);
        assert!(run.out.starts_with(word), "{run:?}");
        word
    }

    pub(crate) fn audit(&self, options: &[&str]) -> Vec<Value> {
        lines(&self.run(&[&["audit", "--jsonl"], options].concat()))
    }
}

pub(crate) fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// One field of each row, with `-` for null.
pub(crate) fn column<'a>(rows: &'a [Value], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row.get(name).unwrap().as_str().unwrap_or("-")).collect()
}

/// The text as Windows programs save it: with CRLF, and then with a mark in UTF-8 and in UTF-16.
pub(crate) fn as_saved_on_windows(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [crlf.into_bytes(), marked.into_bytes(), wide]
}

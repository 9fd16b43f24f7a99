//! Passes on a command's output, and keeps the end of it to see what stopped the command.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, PipeReader, Read, Write};
use std::thread::{self, JoinHandle};

use tokio::process::Command;

const KEPT_BYTES: usize = 64 << 10;

pub(super) struct Relay(Vec<JoinHandle<VecDeque<u8>>>);

impl Relay {
    /// A terminal is left to the command, which would otherwise behave as if it had none.
    pub(super) fn attach(command: &mut Command) -> io::Result<Self> {
        let mut threads = Vec::new();
        if !io::stdout().is_terminal() {
            let (reader, writer) = io::pipe()?;
            threads.push(thread::Builder::new().spawn(|| pass_on(reader, io::stdout()))?);
            // Two pipes would mix up the order of what goes to one place.
            if have_one_destination() {
                command.stderr(writer.try_clone()?).stdout(writer);
                return Ok(Self(threads));
            }
            command.stdout(writer);
        }
        if !io::stderr().is_terminal() {
            let (reader, writer) = io::pipe()?;
            threads.push(thread::Builder::new().spawn(|| pass_on(reader, io::stderr()))?);
            command.stderr(writer);
        }
        Ok(Self(threads))
    }

    /// The command has to be dropped first, since it holds the pipes open.
    pub(super) fn finish(self) -> String {
        let ends = self.0.into_iter().flat_map(JoinHandle::join);
        String::from_utf8_lossy(&Vec::from_iter(ends.flatten())).into_owned()
    }
}

/// If our reader goes, so does this pipe, and the command learns of it in the usual way.
fn pass_on(mut from: PipeReader, mut to: impl Write) -> VecDeque<u8> {
    let (mut end, mut buffer) = (VecDeque::new(), vec![0; KEPT_BYTES]);
    loop {
        let bytes = match from.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            read => buffer.split_at(read.unwrap_or(0)).0,
        };
        end.extend(bytes);
        end.drain(..end.len().saturating_sub(KEPT_BYTES));
        if bytes.is_empty() || to.write_all(bytes).and_then(|()| to.flush()).is_err() {
            return end;
        }
    }
}

fn have_one_destination() -> bool {
    let [out, error] = ["/proc/self/fd/1", "/proc/self/fd/2"].map(std::fs::read_link);
    out.is_ok_and(|out| error.is_ok_and(|error| out == error))
}

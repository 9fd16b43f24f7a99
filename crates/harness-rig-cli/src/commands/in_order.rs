//! Answers the lines of standard input on several threads, and gives the answers in the lines' order.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use crate::error::{Context, Error, Result};
use crate::process;

pub(super) const MAX_LINE_MIB: usize = 1;
/// Enough that a slow line holds no other thread up.
const QUEUED: usize = 16;

/// Its number, and its bytes unless it is over the limit.
pub(super) type Line = (u64, Option<Vec<u8>>);

/// Each worker sends one answer for each line that it is given.
pub(super) fn run<T: Send + 'static>(
    workers: Vec<impl FnOnce(Receiver<Line>, SyncSender<T>) -> Result<()> + Send + 'static>,
    take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let (mut inboxes, mut outboxes, mut threads) = (Vec::new(), Vec::new(), Vec::new());
    for work in workers {
        let ((inbox, lines), (answers, outbox)) = (sync_channel(QUEUED), sync_channel(QUEUED));
        let worker = thread::Builder::new().stack_size(process::STACK_BYTES);
        threads.push(worker.spawn(|| work(lines, answers)).context("cannot start a thread")?);
        inboxes.push(inbox);
        outboxes.push(outbox);
    }
    let reader =
        thread::Builder::new().spawn(move || deal(&inboxes)).context("cannot start a thread")?;
    let mut turns = outboxes.iter().zip(0..).cycle();
    let mut ended = 0;
    let next = || {
        let (outbox, place) = turns.next()?;
        ended = place;
        outbox.recv().ok()
    };
    std::iter::from_fn(next).try_for_each(take)?;
    // If that worker failed, the reader may wait for input for ever.
    let mut last = threads.into_iter().skip(ended).take(1).chain([reader]);
    last.try_for_each(|it| it.join().unwrap_or_else(|_| Err(Error::new("a thread has panicked"))))
}

/// Gives each in turn a line that is not blank.
fn deal(inboxes: &[SyncSender<Line>]) -> Result<()> {
    let (mut input, mut turns) = (BufReader::new(process::input()), inboxes.iter().cycle());
    for number in 1.. {
        let (mut capped, mut bytes) =
            (input.by_ref().take((MAX_LINE_MIB << 20) as u64 + 1), Vec::new());
        if capped.read_until(b'\n', &mut bytes).context("standard input")? == 0 {
            break;
        }
        let is_cut = bytes.len() > MAX_LINE_MIB << 20 && !bytes.ends_with(b"\n");
        if is_cut || !bytes.trim_ascii().is_empty() {
            turns.next().map(|inbox| inbox.send((number, (!is_cut).then_some(bytes))));
        }
        if is_cut {
            input.skip_until(b'\n').context("standard input")?;
        }
    }
    Ok(())
}

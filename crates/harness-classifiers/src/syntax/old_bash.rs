//! bash 3.2, which macOS ships, finds the end of `$(…)` by counting quotes and parentheses. It counts
//! those in a here-document too, so what is text to any other shell can be a command to it.

/// Whether old bash runs nothing more than a substitution that takes `length` bytes of `text`, which
/// starts after the `$(`.
pub(super) fn reads_alike(text: &str, length: usize, is_quoted: bool) -> bool {
    let Some(own) = text.get(..length).filter(|own| own.contains("<<") || own.contains('#')) else {
        return true;
    };
    // Whether it skips comments depends on its patch level.
    [false, true].into_iter().all(|skips_comments| match end(text, skips_comments) {
        // It refuses the line.
        None => true,
        Some(end) if end == length => true,
        // What it leaves over is then more of the quoted word.
        Some(end) => {
            is_quoted && own.get(end..).is_some_and(|rest| !rest.contains(['"', '$', '`', '\\']))
        }
    })
}

fn end(text: &str, skips_comments: bool) -> Option<usize> {
    let (mut closers, mut before) = (vec![b')'], b' ');
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (*closers.last()?, byte) {
            (closer, _) if byte == closer => {
                closers.pop();
                if closers.is_empty() {
                    return Some(at + 1);
                }
            }
            (b'\'' | b'\n', _) => {}
            (_, b'\\') => drop(bytes.next()),
            (b'`', _) => {}
            (b')', b'#') if skips_comments && before.is_ascii_whitespace() => closers.push(b'\n'),
            (b')', b'(') => closers.push(b')'),
            (_, b'(') if before == b'$' => closers.push(b')'),
            (b'"' | b'}', b'{') if before == b'$' => closers.push(b'}'),
            (b')' | b'}', b'\'' | b'"') | (_, b'`') => closers.push(byte),
            _ => {}
        }
        before = byte;
    }
    None
}

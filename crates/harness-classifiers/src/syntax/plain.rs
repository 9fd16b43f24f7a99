//! Tells the commands that need no parser to be known as well-formed.

const MAX_BYTES: usize = 1024;

/// Whether it is surely one simple command, whose words are the text between its spaces and have no
/// wildcard but `*`.
pub(crate) fn is_plain_command(text: &str) -> bool {
    let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'*'..=b':' | b' ' | b'_' | b'=' | b'@');
    let program = text.split([' ']).next().unwrap_or_default();
    #[rustfmt::skip]
    let is_reserved = matches!(
        program,
        "" | "case" | "coproc" | "do" | "done" | "elif" | "else" | "esac" | "fi" | "for" | "function"
            | "if" | "in" | "select" | "then" | "until" | "while"
    );
    // zsh expands a word that starts with `=`.
    let expands = text.as_bytes().array_windows().any(|pair| pair == b" =");
    text.len() <= MAX_BYTES
        && text.bytes().all(is_plain)
        && !is_reserved
        && !program.contains(['='])
        && !expands
}

//! What is known of the text that a substitution gives.

use super::state::Value;
use crate::syntax::{Command, Node, RedirectKind, Word};

/// These print no wildcard unless they are given one. git allows none in the name of a reference.
const PLAIN: [&[&str]; 10] = [
    &["arch"],
    &["date"],
    &["git", "branch", "--show-current"],
    &["git", "describe"],
    &["git", "merge-base"],
    &["git", "rev-list", "--count"],
    &["git", "rev-parse", "--abbrev-ref"],
    &["git", "rev-parse", "--short"],
    &["git", "rev-parse", "HEAD"],
    &["whoami"],
];

pub(super) fn value(script: &Node) -> Value {
    if let Some(text) = literal(script) {
        return Value::Literal(text.to_owned());
    }
    let last = match only(script) {
        Node::Pipeline(nodes) => nodes.last(),
        other => Some(other),
    };
    // An error message could be any text.
    let is_quiet = |it: &&Command| it.redirects.iter().all(|it| it.kind != RedirectKind::Merge);
    let Some(words) = last.and_then(command).filter(is_quiet).and_then(texts) else {
        return Value::Any;
    };
    let is_harmless = |word: &&str| !word.starts_with("--") && !word.contains(['*', '?', '[', '(']);
    let rest = |start: &[&'static str]| words.strip_prefix(start);
    match words.as_slice() {
        ["nproc"] | ["wc"] | ["wc", "-c" | "-l" | "-m" | "-w"] => Value::Digits,
        _ if PLAIN.into_iter().filter_map(rest).any(|it| it.iter().all(is_harmless)) => {
            Value::Plain
        }
        _ => Value::Any,
    }
}

/// The text of `cat <<'EOF'`, which is how agents write a long message.
pub(super) fn literal(script: &Node) -> Option<&str> {
    let command = command(only(script))?;
    let [input] = command.redirects.as_slice() else { return None };
    let is_text = input.kind == RedirectKind::Text && !input.target.dynamic;
    (is_text && texts(command)? == ["cat"]).then(|| input.target.text.trim_end_matches('\n'))
}

pub(super) fn is_folder(script: &Node) -> bool {
    let is_pwd =
        |it: &Command| it.redirects.is_empty() && texts(it).is_some_and(|it| it == ["pwd"]);
    command(only(script)).is_some_and(is_pwd)
}

fn only(node: &Node) -> &Node {
    match node {
        Node::Sequence(nodes) | Node::Pipeline(nodes) if let [one] = nodes.as_slice() => only(one),
        other => other,
    }
}

fn command(node: &Node) -> Option<&Command> {
    if let Node::Command(command) = node { Some(command) } else { None }
}

fn texts(command: &Command) -> Option<Vec<&str>> {
    let is_plain = command.assignments.is_empty() && command.words.iter().all(Word::is_literal);
    is_plain.then(|| command.words.iter().map(|word| word.text.as_str()).collect())
}

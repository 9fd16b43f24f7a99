//! The places in a call where a value that is known only at run time can do no harm.

use crate::programs::{Argument, Call, Form, Place, Role};
use crate::syntax::{Unknown, Word};

const COMPARISONS: [&str; 9] = ["=", "==", "!=", "-eq", "-ge", "-gt", "-le", "-lt", "-ne"];

/// The first of a call's own words that could become a flag, a command or a path that was not checked.
pub(super) fn misplaced<'w>(
    name: &str,
    form: &Form,
    call: &Call<'_>,
    words: &'w [Word],
) -> Option<&'w Word> {
    let own = words.split_at(words.len() - call.rest.map_or(0, |(_, rest)| rest.len())).0;
    let is_test = matches!(name, "test" | "[" | "[[");
    let moves = || call.arguments.iter().any(|it| *it.role == Role::Directory);
    let fits = |argument: &Argument<'_>| {
        let Argument { word, role, place, .. } = *argument;
        match (word.unknown, role) {
            (None, _) => false,
            // What an extra approves can leave the machine, or stay in git's history.
            _ if form.extra.is_some() => false,
            _ if is_test && !has_fixed_shape(own) => false,
            (_, Role::Anything) => true,
            (Some(Unknown::Match | Unknown::LikeMatch), Role::List | Role::Read | Role::Tree) => {
                true
            }
            (Some(Unknown::Match), Role::Write | Role::Rewrite | Role::Revision) => !moves(),
            (Some(Unknown::Digits), Role::Number | Role::Text) => {
                is_test || matches!(name, "exit" | "printf")
            }
            (_, Role::Text) if name == "printf" => place == Place::Operand && !word.multiplies(),
            (_, Role::Text) => word.is_single && (is_test || stays_text(name, call, argument)),
            _ => false,
        }
    };
    let is_placed = |word: &Word| {
        call.arguments.iter().any(|argument| std::ptr::eq(argument.word, word) && fits(argument))
    };
    own.iter().find(|word| word.dynamic && !is_placed(word))
}

/// With two or three words, `test` takes the operator by its position. With more it may take a value for
/// `-v`, which runs the substitutions in a subscript.
fn has_fixed_shape(words: &[Word]) -> bool {
    let is = |word: &Word, texts: &[&str]| word.is_literal() && texts.contains(&word.text.as_str());
    let is_one =
        |word: &Word| word.is_literal() || word.is_single || word.unknown == Some(Unknown::Digits);
    match words {
        [left, operator, right] if is(operator, &COMPARISONS) => is_one(left) && is_one(right),
        [not, rest @ ..] if is(not, &["!"]) => has_fixed_shape(rest),
        [operator, operand] => operator.is_literal() && is_one(operand),
        _ => false,
    }
}

fn stays_text(name: &str, call: &Call<'_>, argument: &Argument<'_>) -> bool {
    let Argument { word, text, place, .. } = *argument;
    let is_pattern = call.given("-e --regexp").any(|flag| std::ptr::eq(flag.word, word));
    // Their other flags choose the files that are read.
    let is_search = matches!(name, "diff" | "egrep" | "fgrep" | "grep" | "rg");
    match place {
        Place::LateFlag => false,
        Place::Flag if is_search && !is_pattern => false,
        // With an empty value, `-m$x` would take the next word.
        Place::Flag if text.len() < word.text.len() => word.text.starts_with("--"),
        Place::Flag if is_search => true,
        // A loop's glob has been checked for names that look like flags.
        Place::Flag | Place::Operand => !text.starts_with(['$', '-']),
    }
}

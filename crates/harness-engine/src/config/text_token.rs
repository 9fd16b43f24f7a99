//! Reads one of the lexer's tokens as the parser would.

use std::borrow::Cow;

use toml_parser::decoder::ScalarKind;
use toml_parser::lexer::Token;
use toml_parser::{ParseError, Source};

/// `None` unless it is a valid text.
pub(super) fn decoded(token: Token, source: &str) -> Option<Cow<'_, str>> {
    let (mut decoded, mut fault) = (Cow::Borrowed(""), None::<ParseError>);
    let kind = Source::new(source).get(token)?.decode_scalar(&mut decoded, &mut fault);
    (kind == ScalarKind::String && fault.is_none()).then_some(decoded)
}

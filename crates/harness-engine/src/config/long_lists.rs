//! Reads a long list of rules straight from the lexer, in a third of the time that the parser takes.
//!
//! Invariant: the result is the parser's own. The list's first item stays in the text, and only where the
//! parser puts that among the rules does the rest follow it.

use std::ops::Range;

use toml_parser::lexer::TokenKind;
use toml_parser::{ParseError, Source};

use super::blank::blanked;
use super::schema::{File, Patterns, Rules, Text};
use super::text_token::decoded;

const MIN_ITEMS: usize = 100;

pub(super) fn parse(text: &str) -> Result<File, toml::de::Error> {
    without_the_parser(text, MIN_ITEMS).map_or_else(|| toml::from_str(text), Ok)
}

/// `None` if there is no such list, one is not of rules, or the file has a fault.
fn without_the_parser(text: &str, min_items: usize) -> Option<File> {
    let runs = Some(runs(text, min_items)).filter(|runs| !runs.is_empty())?;
    let mut file: File =
        toml::from_str(&blanked(text, runs.iter().filter_map(|run| after_first(run)))).ok()?;
    for mut run in runs {
        let first = run.first()?.span();
        let (at, list) = lists(&mut file)
            .find_map(|list| Some((list.iter().rposition(|it| it.span() == first)?, list)))?;
        // The run is the larger part, so the list's other items move.
        run.extend(list.drain(at..).skip(1));
        run.splice(..0, list.drain(..));
        *list = run;
    }
    Some(file)
}

fn lists(file: &mut File) -> impl Iterator<Item = &mut Vec<Text>> {
    let Rules { commands, read, write, tools, .. } = &mut file.rules;
    let kinds = [commands, read, write, tools].into_iter();
    kinds
        .flat_map(|Patterns { allow, ask, deny }| [allow, ask, deny])
        .chain([&mut file.protected.files])
}

fn after_first(run: &[Text]) -> Option<Range<usize>> {
    Some(run.first()?.span().end..run.last()?.span().end)
}

/// Valid texts with one comma between each two, after a `[` or a comma.
fn runs(text: &str, min_items: usize) -> Vec<Vec<Text>> {
    let (source, mut runs, mut run) = (Source::new(text), Vec::new(), Vec::new());
    let mut expects_item = false;
    for token in source.lex() {
        let (mut fault, raw) = (None::<ParseError>, source.get(token));
        let goes_on = match (token.kind(), raw) {
            (TokenKind::Whitespace, _) => continue,
            (TokenKind::Newline, Some(raw)) => {
                raw.decode_newline(&mut fault);
                true
            }
            (TokenKind::Comment, Some(raw)) => {
                raw.decode_comment(&mut fault);
                true
            }
            (TokenKind::Comma, _) => !std::mem::replace(&mut expects_item, true),
            (TokenKind::BasicString | TokenKind::LiteralString, _)
                if expects_item && let Some(item) = decoded(token, text) =>
            {
                run.push(Text::new(token.span().start()..token.span().end(), item.into()));
                expects_item = false;
                true
            }
            (kind, _) => {
                expects_item = kind == TokenKind::LeftSquareBracket;
                false
            }
        };
        if !goes_on || fault.is_some() {
            runs.extend(Some(std::mem::take(&mut run)).filter(|run| run.len() >= min_items));
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::{File, lists, without_the_parser};

    const STARTS: &[&str] = &[
        "rules.read.deny = [",
        "[rules.commands]\nallow = ['z']\nask = [ # é\r\n",
        "rules = { tools = { deny = [",
        "protected.files = [",
        "folders = [",
        "rules.read.deny = [[",
        "rules.read.deny = ",
    ];
    const ITEMS: &[&str] = &["'a'", "'b c'", "\"\\u00e9\\\"\"", "'''d'''", "''"];
    const GAPS: &[&str] = &[",", ", ", ",\n", "\r\n, # 'e',\n"];
    const FAULTS: &[&str] = &["", ",", " 'f'", "\r", "#\0\n", "\"\\x\",", "'g\n", "1,", "]"];
    const ENDS: &[&str] = &["]", "'h']\n", "] } }", "]]", "", "]\nrules.write.ask = ['i', 'j']"];

    fn rules(mut file: File) -> String {
        format!("{:?} {:?}", file.folders.clone(), Vec::from_iter(lists(&mut file)))
    }

    #[test]
    fn a_list_of_rules_needs_no_parser() {
        let text = "rules.read.deny = ['a', 'b', '''c''', 'd', 'e']";
        assert_eq!(without_the_parser(text, 2).map(rules), toml::from_str(text).map(rules).ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 4096, ..ProptestConfig::default() })]

        #[test]
        fn it_reads_what_the_parser_does_with_the_same_places(
            (start, end) in (select(STARTS), select(ENDS)),
            items in prop::collection::vec((select(ITEMS), select(GAPS), prop_oneof![9 => Just(""), 1 => select(FAULTS)]), 0..7),
        ) {
            let items = String::from_iter(items.into_iter().flat_map(<[&str; 3]>::from));
            let text = [start, &items, end].concat();
            if let Some(file) = without_the_parser(&text, 2) {
                prop_assert_eq!(Some(rules(file)), toml::from_str(&text).map(rules).ok());
            }
        }
    }
}

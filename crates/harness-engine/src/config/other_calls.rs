//! Leaves out the rules that are for other tools, since a hook reads its files again for each call.
//!
//! Invariant: a rule is left out only if its tool is written plainly and the caller rules that out. Whatever
//! is in doubt stays, for the parser and the policy to judge.

use std::borrow::Cow;
use std::ops::Range;

use toml_parser::Source;
use toml_parser::lexer::{Token, TokenKind};

use super::blank::blanked;
use super::schema::{CallRule, File};

/// Whether a pattern for tools may be about the one in question.
pub(crate) type MayBear<'a> = &'a dyn Fn(&str) -> bool;

/// A `[[rules.calls]]` table, as far as it has been read.
struct Table<'a> {
    start: usize,
    tool: Option<&'a str>,
    /// One bit for each of [`CallRule::KEYS`].
    keys: u32,
}

impl File {
    pub(super) fn drop_names_of_other_tools(&mut self, may_bear: MayBear<'_>) {
        let tools = &mut self.rules.tools;
        for list in [&mut tools.allow, &mut tools.ask, &mut tools.deny] {
            list.retain(|pattern| may_bear(pattern.get_ref()));
        }
    }
}

/// Blanks the `[[rules.calls]]` tables for other tools. To parse one takes ten times as long as to pass over it.
pub(super) fn without_tables<'a>(text: &'a str, only: Option<MayBear<'_>>) -> Cow<'a, str> {
    blanked(text, only.into_iter().flat_map(|may_bear| tables_for_others(text, may_bear)))
}

fn tables_for_others(text: &str, may_bear: MayBear<'_>) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    if !text.contains("[[rules.calls]]") {
        return found;
    }
    let (mut line, mut table) = (Vec::<Token>::new(), None);
    let mut end = |table: Option<Table<'_>>, at: usize| match table {
        Some(Table { start, tool: Some(tool), .. }) if !may_bear(tool) => {
            let before = found.pop_if(|before| before.end == start);
            found.push(before.map_or(start, |it| it.start)..at);
        }
        _ => {}
    };
    for token in Source::new(text).lex() {
        match (token.kind(), &line[..]) {
            (TokenKind::Whitespace | TokenKind::Comment, _) | (TokenKind::Newline, []) => continue,
            // Anything left over may be a text that never ends, with other rules inside it.
            (TokenKind::Eof, []) => end(table.take(), text.len()),
            (TokenKind::Newline | TokenKind::Eof, [first, .., last])
                if first.kind() == TokenKind::LeftSquareBracket =>
            {
                let start = first.span().start();
                end(table.take(), start);
                let is_rule = text.get(start..last.span().end()) == Some("[[rules.calls]]");
                table = is_rule.then_some(Table { start, tool: None, keys: 0 });
            }
            (TokenKind::Newline, pair) => table = table.and_then(|it| it.with(pair, text)),
            _ => {
                line.push(token);
                continue;
            }
        }
        line.clear();
    }
    found
}

impl<'a> Table<'a> {
    /// `None` unless the line gives one of a rule's keys its first value. Any other may have been meant for
    /// another table, and the parser has to say so.
    fn with(self, line: &[Token], text: &'a str) -> Option<Self> {
        let text_of = |token: &Token| text.get(token.span().start()..token.span().end());
        let [key, equals, value] = line else { return None };
        let key = text_of(key).filter(|_| equals.kind() == TokenKind::Equals)?;
        let bit = 1 << CallRule::KEYS.iter().position(|known| *known == key)?;
        let is_long = matches!(value.kind(), TokenKind::MlBasicString | TokenKind::MlLiteralString);
        let value = text_of(value)?;
        // A text whose quotes do not pair up can take in the tables after it.
        if is_long && value.lines().any(|line| line.trim_start().starts_with('[')) {
            return None;
        }
        let unquoted =
            || ['"', '\''].into_iter().find_map(|it| value.strip_prefix(it)?.strip_suffix(it));
        let tool = if key == "tool" { Some(unquoted()?) } else { self.tool };
        (self.keys & bit == 0).then_some(Self { tool, keys: self.keys | bit, ..self })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{File, without_tables};

    const OTHER: &str = "[[rules.calls]]\ntool = 'other'\neffect = 'allow'\n";
    const OWN: &str = "[[rules.calls]]\ntool = 'own'\neffect = 'deny'\n";
    const PIECES: &[&str] = &[
        OTHER,
        OTHER,
        OWN,
        OWN,
        "  [[rules.calls]] # é\r\n\r\neffect = \"ask\"\r\n\ttool=\"other\"\r\n",
        "[[ rules.calls ]]\ntool = 'own'\neffect = 'ask'\n",
        "[rules.commands]\ndeny = [\n'rm *',\n]\n",
        "rules.commands.deny = ['rm *']\n",
        "tool = 'own'\n",
        "name = 'a'\n",
        "when = '''\n",
        "when = \"\"\"\n",
        "'''\n",
        "\"\"\"\n",
        "# ",
        "[",
    ];

    /// The rules for commands and for the tool `own`, with their places.
    fn bearing(text: &str) -> Option<String> {
        let rules = toml::from_str::<File>(text).ok()?.rules;
        let own = rules.calls.iter().map(|it| it.get_ref()).filter(|it| it.tool.get_ref() == "own");
        let own: Vec<_> = own.map(|it| (&it.tool, it.effect, &it.when, &it.name)).collect();
        Some(format!("{own:?} {:?}", rules.commands.deny))
    }

    #[test]
    fn only_the_tables_for_other_tools_are_blanked() {
        let text = ["level = 'read'\n", OTHER, PIECES[4], OWN, OTHER].concat();
        let kept = without_tables(&text, Some(&|tool| tool != "other"));
        assert!(!kept.contains("other") && kept.contains("level") && kept.len() == text.len());
        assert_eq!(kept.find(OWN), text.find(OWN));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 4096, ..ProptestConfig::default() })]

        #[test]
        fn no_rule_that_bears_is_lost_and_no_fault_that_could_hide_one(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..7),
        ) {
            let text = pieces.concat();
            prop_assert_eq!(bearing(&without_tables(&text, Some(&|tool| tool != "other"))), bearing(&text));
        }
    }
}

//! Leaves out the rules that are for other calls, since a hook reads its files again for each call.
//!
//! Invariant: a rule is left out only if it is written plainly and the caller rules out its tool or its condition. Whatever
//! is in doubt stays, for the parser and the policy to judge.

use std::borrow::Cow;
use std::ops::Range;

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::blank::blanked;
use super::schema::{CallRule, File};
use super::text_token::decoded;

const HEADER: &str = "[[rules.calls]]";

/// Whether a rule with this pattern for tools, and this condition, may be about the call in question.
pub(crate) type MayBear<'a> = &'a dyn Fn(&str, Option<&str>) -> bool;

/// A `[[rules.calls]]` table, as far as it has been read.
struct Table<'a> {
    start: usize,
    tool: Option<Cow<'a, str>>,
    when: Option<Cow<'a, str>>,
    /// One bit for each of [`CallRule::KEYS`].
    keys: u32,
}

impl File {
    pub(super) fn drop_names_of_other_tools(&mut self, may_bear: MayBear<'_>) {
        let tools = &mut self.rules.tools;
        for list in [&mut tools.allow, &mut tools.ask, &mut tools.deny] {
            list.retain(|pattern| may_bear(pattern.get_ref(), None));
        }
    }
}

/// Blanks the `[[rules.calls]]` tables for other calls. To parse one takes ten times as long as to pass over it.
pub(super) fn without_tables<'a>(text: &'a str, only: Option<MayBear<'_>>) -> Cow<'a, str> {
    blanked(text, only.into_iter().flat_map(|may_bear| tables_for_others(text, may_bear)))
}

fn tables_for_others(text: &str, may_bear: MayBear<'_>) -> Vec<Range<usize>> {
    let (mut found, mut table) = (Vec::<Range<usize>>::new(), None::<Table<'_>>);
    let mut rest = if text.contains(HEADER) { text } else { return found };
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
        let here = text.len() - rest.len();
        if rest.is_empty() || rest.starts_with('[') {
            if let Some(Table { start, tool: Some(tool), when, .. }) = table.take()
                && !may_bear(&tool, when.as_deref())
            {
                let before = found.pop_if(|before| before.end == start);
                found.push(before.map_or(start, |it| it.start)..here);
            }
            if rest.is_empty() {
                return found;
            }
        }
        rest = if let Some(after) = rest.strip_prefix(HEADER).filter(|it| ends_line(it)) {
            table = Some(Table { start: here, tool: None, when: None, keys: 0 });
            after
        } else if let Some(after) = table.as_mut().and_then(|table| table.read_key(rest)) {
            after
        } else {
            // Only the lexer knows where a text of several lines ends.
            let end = Source::new(rest).lex().find(|token| token.kind() == TokenKind::Newline);
            let parts = end.and_then(|end| rest.split_at_checked(end.span().start()));
            let (line, after) = parts.unwrap_or((rest, ""));
            let is_refused = |c: char| c.is_ascii_control() && c != '\t';
            table.take_if(|_| !line.starts_with('#') || line.contains(is_refused));
            after
        };
    }
}

fn ends_line(rest: &str) -> bool {
    matches!(
        rest.trim_start_matches([' ', '\t']).as_bytes(),
        [] | [b'\n' | b'#', ..] | [b'\r', b'\n', ..]
    )
}

impl<'a> Table<'a> {
    /// Gives what follows the value. `None` unless the line gives one of a rule's keys its first value. Any
    /// other may have been meant for another table, and the parser has to say so.
    fn read_key(&mut self, line: &'a str) -> Option<&'a str> {
        let length = line.bytes().take_while(u8::is_ascii_lowercase).count();
        let (key, rest) = line.split_at_checked(length)?;
        let bit = 1 << CallRule::KEYS.iter().position(|known| *known == key)?;
        let rest = rest.trim_start_matches(' ').strip_prefix('=')?.trim_start_matches(' ');
        let value = Source::new(rest).lex().next().filter(|_| self.keys & bit == 0)?;
        let (written, after) = rest.split_at_checked(value.span().end())?;
        let is_whole = match value.kind() {
            TokenKind::Atom | TokenKind::BasicString | TokenKind::LiteralString => ends_line(after),
            // A text whose quotes do not pair up can take in the tables after it, or the rest of the file.
            TokenKind::MlBasicString | TokenKind::MlLiteralString => {
                let has_header = written.lines().any(|line| line.trim_start().starts_with('['));
                !has_header && !after.is_empty() && ends_line(after)
            }
            _ => false,
        };
        match key {
            "tool" => self.tool = Some(decoded(value, rest)?),
            "when" => self.when = decoded(value, rest),
            _ => {}
        }
        self.keys |= bit;
        is_whole.then_some(after)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{File, without_tables};

    const OTHER: &str = "[[rules.calls]]\ntool = 'other'\neffect = 'allow'\n";
    const OWN: &str = "[[rules.calls]]\ntool = 'own'\neffect = 'deny'\n";
    const NEVER: &str = "when = \"'a' == '\\u0062'\"\n";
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
        NEVER,
        "when = 'true'\n",
        "when = '''\n",
        "when = \"\"\"\n",
        "'''\n",
        "\"\"\"\n",
        "# ",
        "# a\x0c",
        "[[rules.calls]]",
        "name = 'a' ",
        "[",
    ];

    fn may_bear(tool: &str, when: Option<&str>) -> bool {
        tool != "other" && when != Some("'a' == 'b'")
    }

    /// The rules for commands and those that may bear, with their places.
    fn bearing(text: &str) -> Option<String> {
        let rules = toml::from_str::<File>(text).ok()?.rules;
        let own = rules.calls.iter().map(|it| it.get_ref());
        let own = own
            .filter(|it| may_bear(it.tool.get_ref(), it.when.as_ref().map(|it| &**it.get_ref())));
        let own: Vec<_> = own.map(|it| (&it.tool, it.effect, &it.when, &it.name)).collect();
        Some(format!("{own:?} {:?}", rules.commands.deny))
    }

    #[test]
    fn only_the_tables_for_other_calls_are_blanked() {
        let text = ["level = 'read'\n", OTHER, PIECES[4], OWN, OTHER, OWN, NEVER].concat();
        let kept = without_tables(&text, Some(&may_bear));
        assert!(!kept.contains("other") && kept.contains("level") && kept.len() == text.len());
        assert_eq!((kept.rfind(OWN), kept.find(NEVER)), (text.find(OWN), None));
    }

    #[test]
    fn a_condition_of_several_lines_is_read_and_a_faulty_text_is_not() {
        let long = [OWN, "when = \"\"\"\n'a' == 'b'\"\"\"\n"].concat();
        assert_eq!(without_tables(&long, Some(&may_bear)).trim(), "");
        let faulty = "[[rules.calls]]\ntool = \"other\\q\"\n";
        assert_eq!(without_tables(faulty, Some(&|_, _| false)), faulty);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 4096, ..ProptestConfig::default() })]

        #[test]
        fn no_rule_that_bears_is_lost_and_no_fault_that_could_hide_one(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..7),
        ) {
            let text = pieces.concat();
            prop_assert_eq!(bearing(&without_tables(&text, Some(&may_bear))), bearing(&text));
        }
    }
}

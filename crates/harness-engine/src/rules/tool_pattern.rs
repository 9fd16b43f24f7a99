//! A pattern for the names of tools, read as widely as its author can have meant it.
//!
//! That is right only for what objects to a call. An allow rule takes a name exactly as it is.

use globset::{GlobBuilder, GlobSet};
use wildcard::Wildcard;

use crate::host::usual::claude_name;
use crate::server_name::is_unnamed;

#[derive(Clone, Debug)]
pub(crate) struct ToolPattern {
    whole: Glob,
    /// What it says of the tool, if it names a server that the gateway may not know by that name.
    after_server: Option<Glob>,
}

#[derive(Clone, Debug)]
enum Glob {
    /// Nearly all are such, and a hook reads every one for each call, so they are not compiled.
    WithOnlyStars(String),
    Compiled(GlobSet),
}

/// The names by which a user may know one tool.
pub(crate) struct ToolNames {
    all: Vec<String>,
    /// The server's own name for the tool, if the user has not named the server.
    of_unnamed_server: Option<String>,
}

impl ToolPattern {
    /// The error says which spelling would work.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text: String = text.chars().filter(|c| !is_invisible(*c)).collect();
        let text = text.trim().trim_matches(['"', '\'', '`', '“', '”', '‘', '’']);
        let text =
            ["(*)", "(**)", "()"].iter().find_map(|all| text.strip_suffix(all)).unwrap_or(text);
        if let Some(advice) = advice(text) {
            return Err(advice);
        }
        let pattern = folded_pattern(text);
        let in_server =
            pattern.strip_prefix("mcp__").map(|rest| rest.split_once("__").unwrap_or((rest, "")));
        let tool = in_server.filter(|(server, _)| !is_unnamed(server)).map(|(_, tool)| tool);
        Ok(Self {
            whole: glob(pattern.trim_end_matches("__"))?,
            // Braces that span the server and the tool do not come apart, and so match any tool.
            after_server: tool.and_then(|tool| {
                glob(if tool.is_empty() { "*" } else { tool }).or_else(|_| glob("*")).ok()
            }),
        })
    }

    pub(crate) fn matches(&self, names: &ToolNames) -> bool {
        let unnamed = self.after_server.as_ref().zip(names.of_unnamed_server.as_ref());
        names.all.iter().any(|name| self.whole.is_match(name))
            || unnamed.is_some_and(|(pattern, tool)| pattern.is_match(tool))
    }
}

impl ToolNames {
    pub(crate) fn of(tool: &str) -> Self {
        let akin: &[&str] = match claude_name(tool) {
            "Monitor" => &["Bash"],
            "MultiEdit" | "NotebookEdit" => &["Edit"],
            "apply_patch" => &["Edit", "Write"],
            "Agent" => &["Task"],
            "Task" => &["Agent"],
            _ => &[],
        };
        let names = [tool, claude_name(tool)].into_iter().chain(akin.iter().copied());
        let mut names = Self { all: names.map(folded).collect(), of_unnamed_server: None };
        let full = folded(tool);
        let rest = full.strip_prefix("mcp__").unwrap_or("");
        // An agent's name for a server can hold `__` too, so each is tried as the divide.
        for (server, tool) in rest
            .match_indices("__")
            .filter_map(|(at, _)| rest.get(..at).zip(rest.get(at + 2..)))
            .take(4)
        {
            names.all.extend([
                tool.to_owned(),
                server.to_owned(),
                format!("mcp__{server}"),
                format!("mcp__{tool}"),
                format!("{server}__{tool}"),
                format!("{server}_{tool}"),
                format!("mcp_{server}_{tool}"),
            ]);
            if is_unnamed(server) {
                names.of_unnamed_server = Some(tool.to_owned());
            }
        }
        names
    }

    /// A quick test, which is false only if the text is a plain pattern that matches this tool in no reading.
    pub(crate) fn may_fit(&self, pattern: &str) -> bool {
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'*');
        let is_in_a_name = |word: &[u8]| {
            let is_in = |name: &String| {
                name.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word))
            };
            word.is_empty() || self.all.iter().any(is_in)
        };
        let mut words = pattern.as_bytes().rsplit(|byte| !byte.is_ascii_alphanumeric());
        self.of_unnamed_server.is_some()
            || !pattern.bytes().all(is_plain)
            || words.all(is_in_a_name)
    }
}

/// What to write in place of a text that names no tool.
pub(crate) fn advice(text: &str) -> Option<String> {
    if let Some((tool, inside)) = text.split_once('(') {
        let inside = inside.strip_suffix(')').unwrap_or(inside);
        let table = match tool.trim() {
            "Bash" | "Monitor" => "commands",
            "Read" | "Grep" | "Glob" => "read",
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => "write",
            tool => {
                return Some(format!("a rule for a tool covers any arguments: write \"{tool}\""));
            }
        };
        // To Claude Code, `//` starts an absolute path, and one slash starts from the project.
        let inside = inside.strip_prefix('/').filter(|_| table != "commands").unwrap_or(inside);
        return Some(format!(
            "a rule for a tool covers any arguments: write \"{inside}\" under `rules.{table}`"
        ));
    }
    let divides = |c: char| c.is_whitespace() || c == '|' || (c == ',' && !text.contains('{'));
    let names: Vec<_> = text.split(divides).filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        Some("expected the name of a tool, such as \"WebFetch\"".to_owned())
    } else if text.contains(divides) {
        Some(format!(
            "expected one name of a tool in each rule: write \"{}\"",
            names.join("\", \"")
        ))
    } else if text.contains(".*") || text.starts_with('^') || text.ends_with('$') {
        let glob = text.replace(".*", "*");
        Some(format!(
            "expected a glob, not a regular expression: write \"{}\"",
            glob.trim_matches(['^', '$'])
        ))
    } else {
        None
    }
}

impl Glob {
    fn is_match(&self, name: &str) -> bool {
        match self {
            Self::WithOnlyStars(pattern) => match pattern.split_once('*') {
                None => pattern == name,
                // With no escape in it, it is valid.
                Some((start, _)) => {
                    name.starts_with(start)
                        && Wildcard::new(pattern.as_bytes())
                            .map_or(true, |it| it.is_match(name.as_bytes()))
                }
            },
            Self::Compiled(set) => set.is_match(name),
        }
    }
}

fn glob(pattern: &str) -> Result<Glob, String> {
    if !pattern.contains(['?', '[', ']', '{', '}', '\\']) {
        return Ok(Glob::WithOnlyStars(pattern.to_owned()));
    }
    let glob = GlobBuilder::new(pattern).backslash_escape(true).empty_alternates(true).build();
    let set = glob.and_then(|glob| GlobSet::new([glob])).map(Glob::Compiled);
    set.map_err(|_| "it must be a well-formed glob, such as \"mcp__files__*\"".to_owned())
}

/// Agents differ in case, and in which punctuation of a name they turn into `_`.
fn folded(name: &str) -> String {
    let is_divider = |c| matches!(c, '-' | '.' | '/' | ':' | '\u{2010}'..='\u{2015}' | '\u{2212}');
    name.to_lowercase().replace(is_divider, "_")
}

/// The same, but for the `-` of a range such as `[a-z]`.
fn folded_pattern(pattern: &str) -> String {
    let part = |part: &str| match part.split_once('[') {
        Some((before, class)) => format!("{}[{}", folded(before), class.to_lowercase()),
        None => folded(part),
    };
    // Claude Code's `:*` is "and anything after it".
    let pattern =
        pattern.strip_suffix(":*").map_or_else(|| pattern.to_owned(), |it| format!("{it}*"));
    pattern.split_inclusive(']').map(part).collect()
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{ToolNames, ToolPattern};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 8192, ..ProptestConfig::default() })]

        #[test]
        fn the_quick_test_rules_out_no_pattern_that_matches_or_is_invalid(
            pattern in "(mcp__|mcp_|)(a|B|Bash|Edit|\\*|__|_|-|[ -~]){0,4}",
            tool in "(mcp__(a|b|A.b|server|a__b)__|)(a|b|B|a-b|a.b|bash|Monitor|apply_patch)",
        ) {
            let names = ToolNames::of(&tool);
            let bears = ToolPattern::parse(&pattern).map_or(true, |it| it.matches(&names));
            prop_assert!(names.may_fit(&pattern) || !bears);
        }
    }

    #[test]
    fn the_quick_test_rules_out_other_tools() {
        let names = ToolNames::of("mcp__files__read");
        assert!(["mcp__mail__*", "*__delete", "Bash"].iter().all(|it| !names.may_fit(it)));
    }
}

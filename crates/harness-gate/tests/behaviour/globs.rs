use harness_gate::RuleEffect::{Allow, Ask, Deny};
use harness_gate::*;
use proptest::prelude::*;
use proptest::{collection::vec, sample::select};

use crate::fixtures::{refusal, request, seeded, word};

const COMMAND: &str = Requirement::COMMAND_EXECUTE;

fn authorize(rules: &[(RuleEffect, &str)], kind: &str, text: &str) -> AccessDecision {
    let rules = GlobRules::new(rules.iter().map(|&(effect, pattern)| (effect, kind, pattern)));
    let requirement = match kind {
        COMMAND => Requirement::command(text),
        _ => Requirement::new(kind, text, "x"),
    };
    Access::draft("v1").rules(rules.unwrap()).build().unwrap().authorize(&request([requirement]))
}

#[track_caller]
fn check(kind: &str, cases: &[(RuleEffect, &str, &str, &str)]) {
    for &(effect, pattern, text, expected) in cases {
        let decision = authorize(&[(effect, pattern)], kind, text);
        assert_eq!(word(&decision), expected, "{effect} {pattern:?} on {text:?}");
    }
}

#[test]
fn a_star_stops_at_a_slash_only_when_it_allows() {
    check(
        "fs.read",
        &[
            (Allow, "/ws/*.rs", "/ws/a.rs", "allow"),
            (Allow, "/ws/*.rs", "/ws/src/a.rs", "gate"),
            (Allow, "/ws/**/*.rs", "/ws/src/a.rs", "allow"),
            (Allow, "/ws/a?b", "/ws/a/b", "gate"),
            (Allow, "/ws/a[!x]b", "/ws/a/b", "gate"),
            (Allow, "/ws/**", "/ws-other/a", "gate"),
            (Deny, "*.pem", "/ws/keys/a.pem", "deny"),
            (Deny, "*.pem", "/ws/a.pem.txt", "gate"),
            (Ask, "/ws/*.lock", "/ws/a/b.lock", "ask"),
        ],
    );
}

#[test]
fn a_rule_against_all_in_a_folder_covers_the_folder() {
    check(
        "fs.write",
        &[
            (Deny, "/ws/.git/**", "/ws/.git", "deny"),
            (Ask, "**/.ssh/**", "/home/me/.ssh", "ask"),
            (Deny, "/**", "/", "deny"),
            (Deny, "/ws/.git/**", "/ws/.github", "gate"),
            (Allow, "/ws/src/**", "/ws/src", "gate"),
        ],
    );
    check("net.fetch", &[(Deny, "example.org/**", "example.org", "gate")]);
}

#[test]
fn a_line_feed_or_a_final_dot_hides_nothing() {
    check(
        "fs.read",
        &[
            (Deny, "/ws/*.pem", "/ws/a\nb.pem", "deny"),
            (Deny, "/ws/**/key", "/ws/a\n/key", "deny"),
            (Deny, "/ws/a?b", "/ws/a\nb", "deny"),
            (Allow, "/ws/*.rs", "/ws/a.rs\n/etc/passwd", "gate"),
            (Allow, "/ws/a", "/ws/a\nb", "gate"),
            (Deny, "**/secret.", "/ws/secret.", "deny"),
            (Deny, "*.", "/ws/secret.", "deny"),
            (Deny, "**/s*t.", "/ws/secret.", "deny"),
            (Deny, "**/...", "/ws/...", "deny"),
        ],
    );
}

#[test]
fn wildcards_count_characters_and_not_bytes() {
    check(
        "fs.read",
        &[
            (Deny, "/ws/?.key", "/ws/é.key", "deny"),
            (Deny, "/ws/[!a-z].key", "/ws/🦀.key", "deny"),
            (Allow, "/ws/??", "/ws/é", "gate"),
            (Allow, "/ws/[a-z]", "/ws/é", "gate"),
            (Allow, "/josé/?", "/josé/é", "allow"),
            (Allow, "/josé/?", "/josè/é", "gate"),
            (Allow, "/é/*/?", "/è/é/a", "gate"),
            (Allow, "/ws/*.é", "/ws/a.é", "allow"),
            (Allow, "/ws/*.é", "/ws/a.è", "gate"),
            (Allow, "/ws/{é,ü}", "/ws/ü", "allow"),
        ],
    );
}

#[test]
fn escapes_are_literal_and_an_alternative_may_be_empty() {
    check(
        "fs.read",
        &[
            (Allow, r"/ws/\[id\]/\*", "/ws/[id]/*", "allow"),
            (Allow, r"/ws/\[id\]/\*", "/ws/[id]/a", "gate"),
            (Allow, r"/ws/\?é", "/ws/?é", "allow"),
            (Deny, "**/.env{,.local}", "/ws/.env", "deny"),
            (Deny, "**/.env{,.local}", "/ws/.env.local", "deny"),
        ],
    );
}

#[test]
fn an_unclean_path_is_never_allowed_and_never_slips_past_a_denial() {
    check(
        "fs.read",
        &[
            (Allow, "/ws/**", "/ws/../etc/passwd", "gate"),
            (Allow, "**", "relative", "gate"),
            (Deny, "/etc/**", "/ws/../etc/passwd", "ask"),
            (Ask, "/etc/**", "//etc/passwd", "ask"),
            (Deny, "*.pem", "./a.pem", "deny"),
        ],
    );
    check("net.fetch", &[(Deny, "*.", "https://a/..", "ask"), (Deny, "*.b", "a..", "gate")]);
    check("net.fetch", &[(Allow, "https://a/*", "https://a/b", "allow")]);
}

#[test]
fn a_command_is_allowed_only_letter_for_letter() {
    check(
        COMMAND,
        &[
            (Allow, "git status", "git status", "allow"),
            (Allow, "git status", "git status && rm -r src", "gate"),
            (Allow, r"ls \*", "ls *", "allow"),
            (Allow, r"ls \*", "ls a", "gate"),
        ],
    );
    for pattern in ["git *", "git ?", "git [a-z]", "git {a,b}", r"git \\*"] {
        let (field, _) = refusal(GlobRules::new([(Allow, COMMAND, pattern)]));
        assert_eq!(field, "rule pattern that allows a command", "{pattern}");
    }
}

#[test]
fn shell_syntax_that_might_hide_a_denied_command_goes_to_a_person() {
    let hidden =
        ["ls; rm a", "ls\nrm a", "rm\ta", "r\\m a", "'rm' a", "$X a", "A=1 rm a", "git  push"];
    for command in hidden {
        check(COMMAND, &[(Deny, "rm *", command, "ask"), (Ask, "rm *", command, "ask")]);
    }
    check(
        COMMAND,
        &[
            (Deny, "rm *", "rm -r /a; ls", "deny"),
            (Deny, "rm *", "cargo test --jobs=2 a/b.rs", "gate"),
        ],
    );
    check("tool.invoke", &[(Deny, "rm*", "a; b", "gate")]);
}

#[test]
fn a_rule_holds_for_its_own_kind_and_names_itself() {
    let rules = [(Allow, "/ws/**"), (Deny, "/ws/*.key"), (Deny, "/ws/*.pem"), (Deny, "/ws/?")];
    for (path, name) in [("/ws/a.pem", "deny fs.read /ws/*.pem"), ("/ws/a", "deny fs.read /ws/?")] {
        let decision = authorize(&rules, "fs.read", path);
        assert_eq!(decision, AccessDecision::Deny(DecidedBy::Rule(name.into())));
    }
    let access = Access::draft("v1").rules(GlobRules::new([(Allow, "fs.read", "**")]).unwrap());
    let write = request([Requirement::path("fs.write", "/a")]);
    assert_eq!(word(&access.build().unwrap().authorize(&write)), "gate");
}

#[test]
fn a_pattern_that_could_not_work_is_refused() {
    let deny = |pattern: &str| GlobRules::new([(Deny, "fs.read", pattern)]);
    let (longest, nested) = ("/".to_owned() + &"a".repeat(4095), "{a".repeat(1300));
    assert!(deny(&longest).is_ok());
    for (pattern, field) in [
        ("", "rule pattern"),
        ("/a ", "rule pattern"),
        ("/a[", "rule pattern"),
        ("/a\\", "rule pattern"),
        (&format!("{longest}a"), "rule pattern"),
        (&format!("/{nested}{}", "}".repeat(1300)), "rule pattern"),
        (".env", "rule pattern for a path"),
        ("~/.ssh/**", "rule pattern for a path"),
        ("/ws/secrets/", "rule pattern for a path"),
        ("/ws/../*", "rule pattern for a path"),
        ("/ws/[é]", "rule pattern with `?` or `[`"),
    ] {
        assert_eq!(refusal(deny(pattern)).0, field, "{pattern}");
    }
    assert_eq!(refusal(GlobRules::new([(Deny, "", "a")])).0, "rule kind");
}

const PIECES: &[&str] = &[
    "a", "b", "/", "*", "**", "**/", "/**", "?", "[ab]", "[]a]", "[!/]", "{a,b/}", "{,a}", "{",
    "}", ",", "]", "\\", r"\*",
];

fn matches(pattern: &[char], text: &[char], stops_at_slash: bool) -> bool {
    let wild = |c: &char| !(stops_at_slash && *c == '/');
    match (pattern, text) {
        ([], _) => text.is_empty(),
        (['*', rest @ ..], _) => (0..=text.iter().take_while(|c| wild(c)).count())
            .any(|taken| matches(rest, &text[taken..], stops_at_slash)),
        ([p, rest @ ..], [c, after @ ..]) => {
            (p == c || (*p == '?' && wild(c))) && matches(rest, after, stops_at_slash)
        }
        (_, []) => false,
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rules_match_as_a_naive_matcher_says(
        patterns in vec(vec(select(&['a', '.', '/', 'é', '*', '*', '?']), 1..5), 1..4),
        texts in vec(vec(select(&['a', '.', '.', '/', 'é', 'è', '\u{1}']), 1..5), 40),
        effect in select(&[Allow, Deny]),
    ) {
        let usable = |pattern: &Vec<char>| {
            let pattern = String::from_iter(pattern);
            !pattern.contains("**") && GlobRules::new([(effect, "kind", pattern)]).is_ok()
        };
        let patterns: Vec<_> = patterns.into_iter().filter(usable).collect();
        let rules = patterns.iter().map(|pattern| (effect, "kind", String::from_iter(pattern)));
        let access = Access::draft("v1").rules(GlobRules::new(rules).unwrap()).build().unwrap();
        for text in texts {
            let expected = patterns.iter().any(|pattern| matches(pattern, &text, effect == Allow));
            let requirement = Requirement::new("kind", String::from_iter(&text), "x");
            let decision = access.authorize(&request([requirement]));
            let matched = word(&decision) != "gate";
            let errs_safely = matched == (effect == Deny)
                && text.rsplit(|c| *c == '/').next() == Some(&['.', '.']);
            prop_assert!(matched == expected || errs_safely, "{:?} on {:?}", patterns, text);
        }
    }

    #[test]
    fn finding_rules_by_their_literals_loses_no_match(
        patterns in vec(vec(select(PIECES), 1..6), 1..6),
        texts in vec(vec(select(&["a", "b", "/", "/", "]", "*", ","]), 1..6), 40),
    ) {
        let compile = |pieces: &Vec<&str>| {
            let pattern = pieces.concat();
            let mut glob = globset::GlobBuilder::new(&pattern);
            Some(glob.backslash_escape(true).empty_alternates(true).build().ok()?.compile_matcher())
        };
        let globs: Vec<_> = patterns.iter().filter_map(compile).collect();
        let rules = GlobRules::new(globs.iter().map(|glob| (Deny, "kind", glob.glob().glob())));
        let access = Access::draft("v1").rules(rules.unwrap()).build().unwrap();
        for text in texts.iter().map(|pieces| pieces.concat()) {
            let denied = word(&access.authorize(&request([Requirement::new("kind", &text, "x")])));
            let expected = globs.iter().any(|glob| glob.is_match(&text));
            prop_assert_eq!(denied == "deny", expected, "{:?} on {:?}", patterns, text);
        }
    }
}

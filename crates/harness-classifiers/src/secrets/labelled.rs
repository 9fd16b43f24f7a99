//! Secrets that are told by their label: assignments, headers, fields and flags.

use crate::lists::is_listed;
use std::ops::Range;

use super::words::{Pipeline, is_reference, run};

/// How a label ends, in lower case and without separators.
const LABELS: &str = "accesskey accountkey apikey appkey authkey authorization clientkey cookie \
    credential credentials encryptionkey licensekey masterkey passphrase passwd password \
    privatekey secret secretkey secretkeybase sharedaccesssignature signingkey subscriptionkey token";
/// These count only as the last word of a longer label, such as `DB_PASS`.
const LAST_WORDS: &str = "auth pass pat pw pwd";
const SCHEMES: [&str; 6] = ["Bearer ", "bearer ", "Basic ", "basic ", "Token ", "token "];
const NOT_VALUES: &str = "false include nil no none null omit same-origin str string true \
    undefined yes";

/// A program or subcommand, and its flags whose value is a password.
const PASSWORD_FLAGS: [(&str, &str); 7] = [
    ("login sshpass mongo mongosh mongodump mongorestore", "-p"),
    ("redis-cli valkey-cli", "-a"),
    ("sqlcmd zip unzip mosquitto_pub mosquitto_sub", "-P"),
    ("ldapsearch ldapadd ldapmodify", "-w"),
    ("openssl", "-k -passin -passout"),
    ("keytool", "-storepass -keypass"),
    ("secret", "-b --body --value"),
];

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let mut at = 0;
    while at < text.len() {
        let name = run(text, at, is_name);
        let value = (!name.is_empty()).then(|| value_of(text, at, name)).flatten();
        at = value.as_ref().map_or(0, |value| value.end).max(at + name.len().max(1));
        found.extend(value);
    }
}

/// Whether a field with this name holds a secret.
pub(super) fn is_label(name: &str) -> bool {
    let ends_with = |label: &str| {
        let mut letters = name.bytes().rev().filter(u8::is_ascii_alphabetic);
        label.bytes().rev().all(|byte| letters.next().is_some_and(|l| l | 0x20 == byte))
    };
    let last_word = name.rsplit_once(['_', '-', '.']).map_or("", |(_, word)| word);
    LABELS.split(' ').any(ends_with)
        || LAST_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(last_word))
        || last_word == "KEY"
        || name == "auth"
}

fn value_of(text: &str, start: usize, name: &str) -> Option<Range<usize>> {
    let (before, mut at) = (text.get(..start)?, start + name.len());
    let mut take = |test: fn(u8) -> bool| {
        let taken = run(text, at, test);
        at += taken.len();
        taken
    };
    let closing = take(|byte| b"\\\"']".contains(&byte));
    let gap = take(|byte| byte == b' ');
    let separator = take(|byte| b":=>".contains(&byte));
    let is_tight = gap.len() + take(|byte| byte == b' ').len() == 0;
    let rest = text.get(at..)?;
    let is_in_query = || {
        before.ends_with(['?', '&'])
            && matches!(name, "key" | "sig" | "signature" | "X-Amz-Signature")
    };
    let is_plain = match separator {
        "" if closing.is_empty() && !gap.is_empty() => return after_space(text, start, name, at),
        "=" | ":" | ":=" | "=>" | ">" if !(is_label(name) || is_in_query()) => {
            return None;
        }
        ">" if before.ends_with('<') => return whole(at, run(text, at, |byte| byte != b'<')),
        "=" => is_tight,
        ":" => name.contains('-') || is_header(name),
        ":=" | "=>" => false,
        _ => return None,
    };
    if let Some(value) = quoted(text, at) {
        // In `grep 'password=' a`, that quote closes the text.
        let is_closing = text.get(value.clone())?.starts_with([' ', ',', ')', ';', '\n']);
        return without_scheme(text, value).filter(|_| !is_closing);
    }
    if separator == ":" && is_header(name) {
        let line = run(text, at, |byte| !b"\"'\\\n".contains(&byte));
        return without_scheme(text, at..at + line.trim_end().len());
    }
    let value = unquoted(text, at);
    let ends_line = rest.get(value.len()..)?.starts_with(['\n', '\r']) || rest.len() == value.len();
    let is_code = value.contains(['(', '[', '<']);
    let has_digit = value.len() >= 6 && value.contains(|c: char| c.is_ascii_digit());
    let is_setting = separator == ":" && ends_line && value.len() >= 8 && !value.contains('.');
    whole(at, value).filter(|_| !is_code && (is_plain || has_digit || is_setting))
}

/// The value in `--token VALUE`, `Bearer VALUE`, `config set token VALUE` or `PASSWORD 'VALUE'`.
fn after_space(text: &str, start: usize, name: &str, at: usize) -> Option<Range<usize>> {
    let before = text.get(..start)?;
    let is_flag = name.starts_with('-') && !name.starts_with("--no-");
    let line = || {
        let recent = before.get(before.ceil_char_boundary(start.saturating_sub(80))..);
        recent.unwrap_or_default().rsplit('\n').next().unwrap_or_default()
    };
    let is_set = || name.contains(['_', '-', '.']) && line().contains(" set ");
    let is_netrc = || name == "password" && line().contains("login ");
    let is_sql = name == "PASSWORD" || (name == "BY" && before.ends_with("IDENTIFIED "));
    if matches!(name, "Bearer" | "Basic") {
        let value = unquoted(text, at);
        let is_random = value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit());
        whole(at, value).filter(|_| is_random || value.len() >= 20)
    } else if is_sql {
        quoted(text, at).and_then(|value| without_scheme(text, value))
    } else if (is_flag || is_set() || is_netrc()) && is_label(name) {
        let bare = || whole(at, Some(unquoted(text, at)).filter(|it| !it.starts_with(['-', '>']))?);
        quoted(text, at).map_or_else(bare, |value| without_scheme(text, value))
    } else {
        None
    }
}

fn is_header(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with("authorization") || name.ends_with("cookie")
}

fn unquoted(text: &str, at: usize) -> &str {
    let is_in_braces = text.as_bytes().get(at) == Some(&b'{');
    let ends = |byte| b"\"'\\&;,|)".contains(&byte) || (byte == b'}' && !is_in_braces);
    run(text, at, |byte| !byte.is_ascii_whitespace() && !ends(byte))
}

/// What the quotes at `at` hold. They may be escaped, as in JSON within a command.
fn quoted(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = text.get(at..)?;
    let quote = ["\"", "'", "\\\""].into_iter().find(|quote| rest.starts_with(quote))?;
    let inside = rest.get(quote.len()..)?;
    let is_open = |end: &usize| inside.get(..*end).is_some_and(|it| !it.ends_with('\\'));
    let end = inside.match_indices(quote).map(|(end, _)| end).find(is_open);
    let start = at + quote.len();
    Some(start..start + end.unwrap_or_else(|| run(inside, 0, |byte| byte != b'\n').len()))
}

fn without_scheme(text: &str, value: Range<usize>) -> Option<Range<usize>> {
    let all = text.get(value.clone())?;
    let secret = SCHEMES.iter().find_map(|scheme| all.strip_prefix(scheme)).unwrap_or(all);
    let is_only_scheme = SCHEMES.iter().any(|scheme| scheme.trim_end() == all);
    whole(value.end - secret.len(), secret).filter(|_| !is_only_scheme)
}

fn whole(start: usize, value: &str) -> Option<Range<usize>> {
    let is_word = NOT_VALUES.split(' ').any(|word| word.eq_ignore_ascii_case(value));
    let is_path = ["./", "~/", "../"].iter().any(|start| value.starts_with(start));
    let is_secret = value.len() >= 3 && !is_word && !is_path && !is_reference(value);
    is_secret.then_some(start..start + value.len())
}

/// Flags whose meaning depends on the program.
pub(super) fn in_flags(pipeline: &Pipeline<'_>, found: &mut Vec<Range<usize>>) {
    let has = |names: &str| {
        let is_named = |word: &str| is_listed(names, word);
        pipeline.words.iter().any(|word| is_named(word.text.rsplit('/').next().unwrap_or_default()))
    };
    let values = |flags: &'static str, may_follow: bool| {
        let nexts = pipeline.words.iter().skip(1).map(Some).chain([None]);
        pipeline.words.iter().zip(nexts).filter_map(move |(word, next)| {
            let flag = flags.split(' ').find(|flag| word.text.starts_with(flag))?;
            match word.text.get(flag.len()..)?.trim_start_matches(['=', '\'', '"']) {
                "" => next.filter(|_| may_follow).map(|next| (next.start, next.text)),
                rest => Some((word.range().end - rest.len(), rest.trim_end_matches(['\'', '"']))),
            }
        })
    };
    let mut add = |(start, value): (usize, &str)| found.extend(whole(start, value));
    for (_, flags) in PASSWORD_FLAGS.into_iter().filter(|(programs, _)| has(programs)) {
        values(flags, true).for_each(&mut add);
    }
    // To these, a word after `-p` is a database.
    if has("mysql mysqladmin mysqldump mariadb 7z") {
        values("-p", false).for_each(&mut add);
    }
    if has("curl http https xh") {
        let password = |(start, pair): (usize, _)| {
            let (user, password) = str::split_once(pair, ':')?;
            Some(if password.is_empty() {
                (start, user)
            } else {
                (start + user.len() + 1, password)
            })
        };
        values("-u -U -a --user --proxy-user", true).filter_map(password).for_each(&mut add);
    }
    if has("--password-stdin --with-token") {
        let is_printer = |text| matches!(text, "echo" | "printf");
        let printed = pipeline.words.iter().skip_while(|word| !is_printer(word.text)).skip(1);
        printed.take_while(|word| word.text != "|").for_each(|word| add((word.start, word.text)));
    }
}

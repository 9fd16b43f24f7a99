//! Secrets that can be told by themselves: vendors' tokens, private keys and passwords in URLs.

use std::ops::Range;

use super::words::{is_reference, run};

/// Prefixes that no ordinary word has.
const PREFIXES: &str = "AGE-SECRET-KEY- AIza ATATT GOCSPX- PMAK- SG. dckr_pat_ doo_v1_ dop_v1_ \
    dp.pt. dp.st. figd_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ gldt- glpat- glptt- glrt- glsa_ gsk_ \
    hvb. hvs. lin_api_ nvapi- pplx- rk_live_ rk_test_ rubygems_ sbp_ shpat_ shpca_ shpss_ sk-ant- \
    sk-or- sk-proj- sk_live_ sk_test_ sntrys_ sntryu_ sq0atp- sq0csp- tskey- whsec_ xapp- xoxa- \
    xoxb- xoxe- xoxp- xoxr- xoxs- ya29.";
/// Prefixes that names have too, so what follows must not read as words.
const SHARED_PREFIXES: &str = "hf_ npm_ ntn_ pypi- r8_ secret_ sk- xai-";
/// Prefixes of exactly this many further letters and digits.
const FIXED: [(&str, usize); 6] =
    [("AKIA", 16), ("ASIA", 16), ("SK", 32), ("cio", 32), ("dapi", 32), ("key-", 32)];
/// Whoever has the rest of such an address can post to it.
const WEBHOOKS: [&str; 3] =
    ["hooks.slack.com/services/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/"];

const MIN_TOKEN: usize = 16;

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let mut previous = [b' '; 2];
    let mut covered = 0;
    for (at, byte) in text.bytes().enumerate() {
        // In escaped text, a word also starts after `\n`.
        let starts_word = !previous[1].is_ascii_alphanumeric() || previous[0] == b'\\';
        if at >= covered && starts_word && byte.is_ascii_alphanumeric() {
            let length = token_length(text.get(at..).unwrap_or_default());
            found.extend(length.map(|length| at..at + length));
            covered = at + length.unwrap_or(0);
        }
        previous = [previous[1], byte];
    }
    private_keys(text, found);
    url_passwords(text, found);
    for prefix in WEBHOOKS {
        for (at, _) in text.match_indices(prefix) {
            let start = at + prefix.len();
            let path = run(text, start, |byte| is_token_byte(byte) || byte == b'/');
            found.extend((path.len() >= MIN_TOKEN).then(|| start..start + path.len()));
        }
    }
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}

fn token_length(text: &str) -> Option<usize> {
    const HEAD: usize = 64;
    let head = text.bytes().take(HEAD).take_while(|&byte| is_token_byte(byte) || byte == b':');
    if head.count() < MIN_TOKEN {
        return None;
    }
    let token = |from| run(text, from, is_token_byte).trim_end_matches('.');
    let tail = |prefix: &str| text.starts_with(prefix).then(|| token(prefix.len()));
    let is_random = |tail: &str| tail.split(['-', '_', '.']).any(|piece| piece.len() >= MIN_TOKEN);
    let has_digit = |tail: &str| tail.len() >= 20 && tail.contains(|c: char| c.is_ascii_digit());
    let is_fixed = |(prefix, length): &(&str, usize)| {
        text.starts_with(prefix)
            && run(text, prefix.len(), |byte| byte.is_ascii_alphanumeric()).len() == *length
    };
    let is_token = PREFIXES.split(' ').filter_map(tail).any(|tail| tail.len() >= 12)
        || SHARED_PREFIXES.split(' ').filter_map(tail).any(is_random)
        || tail("sk-").is_some_and(has_digit)
        || FIXED.iter().any(is_fixed)
        // A JSON Web Token.
        || tail("eyJ").is_some_and(|tail| tail.matches('.').count() >= 2);
    if is_token {
        return Some(token(0).len());
    }
    // A Telegram bot's.
    let id = text.bytes().take(HEAD).take_while(u8::is_ascii_digit).count();
    let key = text.get(id..)?.starts_with(":AA").then(|| token(id + 1))?;
    (id >= 8 && key.len() >= 30).then_some(id + 1 + key.len())
}

/// From each header to its footer, or to the end of a text that was cut.
fn private_keys(text: &str, found: &mut Vec<Range<usize>>) {
    let mut from = 0;
    while let Some(begin) = text.get(from..).and_then(|rest| rest.find("-----BEGIN ")) {
        let name_at = from + begin + "-----BEGIN ".len();
        let name = run(text, name_at, |byte| byte.is_ascii_alphanumeric() || byte == b' ');
        from = name_at + name.len() + run(text, name_at + name.len(), |byte| byte == b'-').len();
        let body = text.get(from..).unwrap_or_default();
        // A header that is searched for has no body.
        if name.contains("PRIVATE KEY") && !body.starts_with(['\'', '"']) {
            let end = from + body.find("-----END").unwrap_or(body.len());
            found.push(from..end);
            from = end;
        }
    }
}

fn url_passwords(text: &str, found: &mut Vec<Range<usize>>) {
    for (at, separator) in text.match_indices("://") {
        let start = at + separator.len();
        let ends = |byte: u8| byte.is_ascii_whitespace() || b"/\"'`<>".contains(&byte);
        let Some((user, _)) = run(text, start, |byte| !ends(byte)).rsplit_once('@') else {
            continue;
        };
        // With no password, a long name is a token.
        let secret = match user.split_once(':') {
            Some((name, "" | "x-oauth-basic")) => Some((0, name)),
            Some((name, password)) => Some((name.len() + 1, password)),
            None => (user.len() >= 20).then_some((0, user)),
        };
        if let Some((offset, secret)) = secret.filter(|(_, secret)| !is_reference(secret)) {
            found.push(start + offset..start + offset + secret.len());
        }
    }
}

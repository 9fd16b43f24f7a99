//! One allowed requirement: by an access source, and among few and many rules.

use std::hint::black_box;

use harness_gate::{
    Access, AccessDecision, AccessDraft, AccessLevel, FolderAccess, GlobRules, RequestDraft,
    Requirement, RuleEffect, ValidationError,
};

use crate::case::Case;

const KIND: &str = Requirement::FS_READ;

pub(crate) fn cases() -> Result<Vec<Case>, ValidationError> {
    let workspace = FolderAccess::new(AccessLevel::Gated).folder("/ws", AccessLevel::Allow)?;
    let by_access = Access::draft("bench").source(KIND, workspace);
    let mut cases = vec![case("authorize", by_access, ["/ws/src/main.rs".into()])?];
    for count in [100, 10_000] {
        let access = Access::draft("bench").rules(GlobRules::new((0..count).map(rule))?);
        // 20 paths, spread over the rules.
        let paths = (0..count).step_by(count / 20).map(|n| format!("/ws/crate-{n}/src/main.rs"));
        cases.push(case(&format!("rules_{count}"), access, paths)?);
    }
    Ok(cases)
}

/// Five shapes in turn. The last three differ from their like only after a wildcard.
fn rule(n: usize) -> (RuleEffect, &'static str, String) {
    match n % 5 {
        0 => (RuleEffect::Allow, KIND, format!("/ws/crate-{n}/**/*.rs")),
        1 => (RuleEffect::Deny, KIND, format!("/ws/crate-{n}/secrets/**")),
        2 => (RuleEffect::Ask, KIND, format!("/ws/*/generated-{n}/*.rs")),
        3 => (RuleEffect::Deny, KIND, format!("*.key{n}")),
        _ => (RuleEffect::Ask, KIND, format!("**/private-{n}/**")),
    }
}

fn case(
    name: &str,
    access: AccessDraft,
    paths: impl IntoIterator<Item = String>,
) -> Result<Case, ValidationError> {
    let access = access.build()?;
    let read =
        |path: String| RequestDraft::new("read").require(Requirement::path(KIND, &path)).build();
    let requests = paths.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let mut turns = (0..requests.len()).cycle();
    Ok(Case::new(name, move || {
        turns.next().and_then(|turn| requests.get(turn)).is_some_and(|request| {
            matches!(black_box(access.authorize(black_box(request))), AccessDecision::Allow(_))
        })
    }))
}

//! The heart stays small enough to audit, and the program stays thin.

use crate::error::Result;
use crate::source::Crate;
use crate::workspace::Package;

/// The most lines of code that each may have. Raise one only for a feature that belongs there.
const LIMITS: &[(&str, usize)] = &[("harness-rig", 6400), ("harness-rig-cli", 3700)];

/// Also reports the size of each published package.
pub(crate) fn breaches(packages: &[Package]) -> Result<Vec<String>> {
    let mut breaches = Vec::new();
    for Package { name, roots, .. } in packages.iter().filter(|package| package.published) {
        let sizes = roots.iter().map(|root| Crate::read(root).map(|code| code_lines(&code)));
        let lines = sizes.sum::<Result<usize>>()?;
        let limit = LIMITS.iter().find(|(limited, _)| limited == name).map(|(_, limit)| *limit);
        let remark = limit.map(|limit| format!("; its limit is {limit}")).unwrap_or_default();
        eprintln!("{name} has {lines} lines of code{remark}");
        breaches.extend(judge(name, lines, limit));
    }
    Ok(breaches)
}

fn code_lines(code: &Crate) -> usize {
    code.modules.values().map(|module| module.code_lines).sum()
}

fn judge(name: &str, lines: usize, limit: Option<usize>) -> Option<String> {
    let limit = limit.filter(|limit| lines > *limit)?;
    Some(format!("{name} has {lines} lines of code, over its limit of {limit}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::crate_of;

    const ROOT: &str = r#"//! Docs.
mod used; // 1
#[cfg(test)]
mod tests;

/* A comment
   of two lines. */
#[derive(Debug)] // 2
struct Three { // 3
    /// Docs.
    field: u8, // 4
} // 5
impl Three { // 6
    #[cfg(all(test, unix))]
    fn helper() {
    }
} // 7
#[cfg(not(test))] // 8
const TEXT: &str = "9
// 10
"; // 11
"#;

    #[test]
    fn comments_blank_lines_and_tests_are_not_counted() {
        let files = [("lib.rs", ROOT), ("used.rs", "fn f() {\n}"), ("tests.rs", "fn g() {}")];
        assert_eq!(code_lines(&crate_of(&files)), 11 + 2);
    }

    #[test]
    fn one_line_over_the_limit_fails() {
        assert_eq!([judge("ours", 9, Some(9)), judge("ours", 10, None)], [None, None]);
        let over = judge("ours", 10, Some(9)).unwrap();
        assert_eq!(over, "ours has 10 lines of code, over its limit of 9");
    }
}

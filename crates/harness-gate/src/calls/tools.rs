//! Which tools something is for.

use std::{fmt, sync::Arc};

/// The tools that a rule, budget or view is for. A name converts into it, in which `*` is any text.
#[derive(Clone)]
pub struct Tools {
    text: Arc<str>,
    test: Option<Arc<Test>>,
}

type Test = dyn Fn(&str) -> bool + Send + Sync;

impl Tools {
    /// Those whose names pass a test, which must always give one name the same answer. `text` stands
    /// for them in a rule's name.
    pub fn matching(text: &str, test: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { text: text.into(), test: Some(Arc::new(test)) }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn include(&self, tool: &str) -> bool {
        self.test.as_ref().map_or_else(|| fits(&self.text, tool), |test| test(tool))
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let skip = |name, piece| str::split_once(name, piece).map(|(_, after)| after);
    between.and_then(|name| middle.split('*').try_fold(name, skip)).is_some()
}

impl From<&str> for Tools {
    fn from(pattern: &str) -> Self {
        Self { text: pattern.into(), test: None }
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tools").field(&self.text).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_star_is_any_text_and_nothing_else_is_special() {
        for (pattern, name) in [("a", "a"), ("*", ""), ("a*", "ab"), ("*b*d", "abcd"), ("?", "?")] {
            assert!(fits(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("a", "ab"), ("a*a", "a"), ("*c*b*", "abcd"), ("?", "a")] {
            assert!(!fits(pattern, name), "{pattern} {name}");
        }
    }
}

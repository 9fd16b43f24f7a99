//! The folders besides its root in which a call may work: worktrees, the user's `folders`, and scratch.

use crate::configuration::in_agent_worktree;
use crate::extra::Extra;
use crate::settings::Settings;
use crate::{paths, scratch};

/// Its paths have no link in them.
#[derive(Debug)]
pub(crate) struct Roots {
    own: String,
    others: Vec<String>,
    temporary: Vec<String>,
    home: Option<String>,
}

/// The start of a path that leads to one of the [`Roots`].
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Base {
    pub(crate) length: usize,
    pub(crate) real: String,
    pub(crate) is_scratch: bool,
}

impl Roots {
    pub(crate) fn of(settings: &Settings, root: &str) -> Self {
        let real = |path: &str| paths::physical(path).unwrap_or_else(|| paths::clean(path));
        let temporary = scratch::folders().into_iter().filter(|_| settings.has(Extra::Scratch));
        let temporary = temporary.filter_map(|folder| Some(real(folder.to_str()?)));
        let home = settings.home().map(real);
        Self {
            own: real(root),
            others: settings.other_roots(root),
            temporary: temporary.filter(|it| it != "/" && Some(it) != home.as_ref()).collect(),
            home,
        }
    }

    pub(crate) fn has(&self, real: &str) -> bool {
        self.own == real || self.others.iter().chain(&self.temporary).any(|it| it == real)
    }

    /// The innermost root that `path` enters within its first `fixed` bytes, and does not leave again.
    pub(crate) fn base(&self, path: &str, fixed: usize) -> Option<Base> {
        let base = |(start, real): (&str, String)| {
            paths::inside(start, path).filter(|_| self.has(&real))?;
            // After a link, the shell's `..` and the kernel's lead to different folders.
            paths::physical(&paths::clean(start)).filter(|it| *it == real)?;
            let is_scratch = self.own != real && !self.others.contains(&real);
            let own = [&self.own].into_iter().chain(&self.others).chain(&self.home);
            let own: Vec<_> = own.map(String::as_str).collect();
            let whole = [&real, path.get(start.len()..)?].concat();
            (!is_scratch || scratch::holds(&real, &whole, &own)).then_some(Base {
                length: start.len(),
                real,
                is_scratch,
            })
        };
        paths::real_starts(path).filter(|(start, _)| start.len() <= fixed).filter_map(base).last()
    }

    /// The path that a clean one would have in the workspace itself, if it is in another tree.
    pub(crate) fn mirrored(&self, path: &str) -> Option<String> {
        let in_other = self.others.iter().rev().find_map(|other| paths::after(other, path));
        let rest = in_other.or_else(|| in_agent_worktree(paths::after(&self.own, path)?))?;
        Some([&self.own, rest].concat())
    }
}

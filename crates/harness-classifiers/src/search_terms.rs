//! What a file tool's search selects, as it travels in a requirement.
//!
//! The requirement's scope is `PATH/**/TERMS`: all that is below the path, narrowed by the terms.
//! Rules and people see only the path, so a rule for reading it covers a search of it.

use serde::{Deserialize, Serialize};

use crate::survey::{Filter, Ignoring, Ripgrep, Search};

#[derive(Deserialize, Serialize)]
pub(crate) struct Terms {
    globs: Vec<String>,
    types: Vec<String>,
    ignores: bool,
}

impl Terms {
    pub(crate) fn new(glob: Option<&str>, file_type: Option<&str>, ignores: bool) -> Self {
        // A comma parts globs too, unless there are braces for it to be in.
        let words = glob.unwrap_or_default().split_whitespace();
        let globs = words.flat_map(|word| word.split(|c| c == ',' && !word.contains('{')));
        let globs = globs.filter(|glob| !glob.is_empty()).map(str::to_owned).collect();
        let types = file_type.filter(|it| !it.is_empty()).map(str::to_owned).into_iter().collect();
        Self { globs, types, ignores }
    }

    /// A clean path, whose last name is the terms as JSON.
    pub(crate) fn scope(&self, path: &str) -> String {
        let terms = serde_json::to_string(self).unwrap_or_default().replace('/', r"\u002f");
        format!("{}/**/{terms}", path.trim_end_matches('/'))
    }

    pub(crate) fn of_scope(path: &str, scope: &str) -> Option<Self> {
        serde_json::from_str(scope.strip_prefix(path.trim_end_matches('/'))?.strip_prefix("/**/")?)
            .ok()
    }

    /// `folder` is the working directory.
    pub(crate) fn search(self, path: &str, folder: &str) -> Search {
        let own = self.ignores.then(|| "!.git".to_owned());
        // Of an unknown tool, it is not known whether `!` excludes.
        let given = self.globs.into_iter().filter(|glob| self.ignores || !glob.starts_with('!'));
        let options = Ripgrep {
            hidden: true,
            ignoring: if self.ignores { Ignoring::AsUsual } else { Ignoring::Loosened },
            globs: own.into_iter().chain(given).map(|glob| (glob, false)).collect(),
            types: self.types,
            shown_as: String::new(),
        };
        let search = Search { filter: Filter::Ripgrep(options), ..Search::default() };
        search.of_operand(Some(path), folder)
    }
}

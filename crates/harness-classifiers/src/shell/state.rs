//! What is known of the shell at one point of a command.

use std::rc::Rc;

use super::site::Folders;

#[derive(Clone)]
pub(super) struct State {
    pub(super) folders: Folders,
    /// Those that the line has set, in the same way on every path to here.
    variables: Option<Rc<[(String, Value)]>>,
}

#[derive(Clone, Eq, PartialEq)]
pub(super) enum Value {
    Literal(String),
    /// One of the names that a glob matches in these folders. Its first wildcard is at `glob`.
    Match {
        text: String,
        glob: usize,
        folders: Folders,
    },
    /// Digits and white space.
    Digits,
    /// Text with no wildcard in it.
    Plain,
    Any,
}

/// The shell after a command. A `cd` can fail, and the list may still go on.
pub(super) struct After {
    pub(super) success: State,
    pub(super) failure: State,
}

pub(super) const MAX_FOLDERS: usize = 16;
/// Each step compares them all.
const MAX_VARIABLES: usize = 32;

impl State {
    pub(super) fn new(folders: &Folders) -> Self {
        Self { folders: folders.clone(), variables: None }
    }

    pub(super) fn value(&self, name: &str) -> Option<&Value> {
        self.all().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub(super) fn within(&self, folders: Folders) -> Self {
        Self { folders, variables: self.variables.clone() }
    }

    /// With `None`, nothing is known of the variable any more.
    pub(super) fn with(&self, name: &str, value: Option<Value>) -> Self {
        let others = self.all().filter(|(own, _)| own != name).cloned();
        let all = value.map(|value| (name.to_owned(), value)).into_iter().chain(others);
        Self { folders: self.folders.clone(), variables: Some(all.take(MAX_VARIABLES).collect()) }
    }

    /// What holds whichever of the two does. `None` if that is too many folders.
    pub(super) fn or(&self, other: &Self) -> Option<Self> {
        let added = other.folders.iter().filter(|folder| !self.folders.contains(folder));
        let folders = if Rc::ptr_eq(&self.folders, &other.folders) || added.clone().next().is_none()
        {
            self.folders.clone()
        } else {
            self.folders.iter().chain(added).cloned().collect()
        };
        let variables = match (&self.variables, &other.variables) {
            (Some(own), Some(others)) if Rc::ptr_eq(own, others) => Some(own.clone()),
            (Some(own), Some(others)) => {
                Some(own.iter().filter(|it| others.contains(it)).cloned().collect())
            }
            _ => None,
        };
        (folders.len() <= MAX_FOLDERS).then_some(Self { folders, variables })
    }

    fn all(&self) -> impl Iterator<Item = &(String, Value)> {
        self.variables.iter().flat_map(|all| all.iter())
    }
}

impl After {
    pub(super) fn staying(state: &State) -> Self {
        Self { success: state.clone(), failure: state.clone() }
    }
}

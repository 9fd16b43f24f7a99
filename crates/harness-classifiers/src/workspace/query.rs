//! Says which files a path, glob or tree reaches, within fixed bounds.

use std::cell::LazyCell;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::root::{Kind, Lost, Root, Target};
use crate::paths;
use crate::roots::Roots;
use crate::settings::Settings;
use crate::survey::{self, Found, MAX_NAMES, Sought, Stamps, Survey, Surveyor};
use crate::wildcard::{self, fold};

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub(crate) path: String,
    /// A shell glob to expand below `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) glob: Option<String>,
    /// The start of `path` that names another of the workspace's roots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) root: Option<String>,
    #[serde(default)]
    pub(crate) reach: Reach,
    /// What else to find out about each folder that it leads to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) survey: Option<Survey>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    #[default]
    Path,
    /// Also where each link below it leads.
    Tree,
    /// Also everything below it.
    Contents,
    /// Also whether it is in a bare repository that lies below the root.
    Repository,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Inside {
        root: String,
        targets: Vec<Target>,
        found: Option<Found>,
    },
    Outside,
    BareRepository,
    /// It cannot be followed.
    Unknown,
    /// It is past a limit on the paths of one call.
    TooMuch,
}

/// For all the queries of one call together: the names that are listed, and the bytes of targets.
const MAX_LISTED: usize = 100_000;
const MAX_ANSWER_BYTES: usize = 12 << 20;
/// What a target takes as JSON, besides its names.
const TARGET_OVERHEAD: usize = 64;

struct Budget {
    searched: usize,
    listed: usize,
    bytes: usize,
}

struct Resolver<'r> {
    root: &'r Root<'r>,
    sought: &'r dyn Sought,
    surveyor: &'r Surveyor,
    budget: &'r mut Budget,
}

/// The answers within a workspace, its other roots included.
pub(crate) fn answers(root: &str, queries: &[Query], settings: &Settings) -> Vec<Answer> {
    let (own, roots) = (Root::open(root), LazyCell::new(|| Roots::of(settings, root)));
    let mut budget = Budget::default();
    let answer = |query: &Query| {
        let other = query.root.as_deref().map(Root::open);
        if other.as_ref().is_some_and(|other| !roots.has(&other.physical)) {
            return Answer::Outside;
        }
        let (root, surveyor) = (other.as_ref().unwrap_or(&own), &settings.surveyor);
        Resolver { root, sought: settings, surveyor, budget: &mut budget }.resolve(query)
    };
    queries.iter().map(answer).collect()
}

/// The answers from `/`, for rules.
pub(crate) fn answers_anywhere(
    queries: &[Query],
    sought: &dyn Sought,
    surveyor: &Surveyor,
) -> Vec<Answer> {
    let (root, budget) = (&Root::open("/"), &mut Budget::default());
    let mut resolver = Resolver { root, sought, surveyor, budget };
    queries.iter().map(|query| resolver.resolve(query)).collect()
}

impl Default for Budget {
    fn default() -> Self {
        Self { searched: 0, listed: MAX_LISTED, bytes: MAX_ANSWER_BYTES }
    }
}

impl Resolver<'_> {
    fn resolve(&mut self, query: &Query) -> Answer {
        match self.answer(query) {
            Ok(answer) => answer,
            Err(Lost::Outside) => Answer::Outside,
            Err(Lost::Unknown) => Answer::Unknown,
            Err(Lost::TooMuch) => Answer::TooMuch,
        }
    }

    fn answer(&mut self, query: &Query) -> Result<Answer, Lost> {
        let mut targets = vec![self.root.follow(&query.path)?];
        for pattern in paths::names(query.glob.as_deref().unwrap_or_default()) {
            targets = self.expand(targets, pattern)?;
        }
        match query.reach {
            Reach::Path => {}
            Reach::Tree => targets.extend(self.below(&targets, |kind| kind == Kind::Link)?),
            Reach::Contents => targets.extend(self.below(&targets, |_| true)?),
            Reach::Repository if self.in_bare_repository(&targets)? => {
                return Ok(Answer::BareRepository);
            }
            Reach::Repository => {}
        }
        let found = match &query.survey {
            None => None,
            Some(Survey::Search(search)) => self.search(search, &mut targets)?,
            Some(survey) => targets.iter().find_map(|folder| {
                self.surveyor.survey(&self.root.absolute(&folder.path), survey, self.sought)
            }),
        };
        for target in targets.iter_mut().filter(|target| target.kind == Kind::File) {
            let is_settings = |path| self.sought.includes_if_secret(&self.root.absolute(path));
            target.holds_secret = target.spellings().any(is_settings)
                && survey::holds_secret(&self.root.absolute(&target.path), &mut Stamps::new());
        }
        let size =
            |target: &Target| TARGET_OVERHEAD + target.spellings().map(str::len).sum::<usize>();
        self.budget.bytes =
            self.budget.bytes.checked_sub(targets.iter().map(size).sum()).ok_or(Lost::TooMuch)?;
        Ok(Answer::Inside { root: self.root.physical.clone(), targets, found })
    }

    /// Searches the folders among `targets`, and adds where each link that is followed leads.
    fn search(
        &mut self,
        search: &survey::Search,
        targets: &mut Vec<Target>,
    ) -> Result<Option<Found>, Lost> {
        // The filter would see other names than those behind a link.
        let behind_link = survey::Search { follows_links: true, ..survey::Search::default() };
        let (given, mut visited) = (targets.len(), HashSet::new());
        let mut next = 0;
        while let Some(folder) = targets.get(next).cloned() {
            let search = if next < given { search } else { &behind_link };
            next += 1;
            if folder.kind != Kind::Folder || !visited.insert((folder.path.clone(), next <= given))
            {
                continue;
            }
            let walked = self.surveyor.walk(&self.root.absolute(&folder.path), search, self.sought);
            self.budget.searched += walked.names_listed;
            self.budget.listed =
                self.budget.listed.checked_sub(walked.links.len()).ok_or(Lost::TooMuch)?;
            if let Some(found) =
                walked.found.or((self.budget.searched > MAX_NAMES).then_some(Found::TooMuch))
            {
                return Ok(Some(found));
            }
            for link in walked.links {
                targets.push(self.root.follow_from(folder.clone(), &link)?);
            }
        }
        Ok(None)
    }

    /// At least what one name of a glob matches in bash or zsh, on any file system.
    fn expand(&mut self, mut folders: Vec<Target>, pattern: &str) -> Result<Vec<Target>, Lost> {
        if !wildcard::is_glob(pattern) {
            self.budget.listed =
                self.budget.listed.checked_sub(folders.len()).ok_or(Lost::TooMuch)?;
            return folders.into_iter().map(|at| self.root.follow_from(at, pattern)).collect();
        }
        // To zsh, `***` descends through links.
        if pattern == "***" {
            return Err(Lost::Unknown);
        }
        let descends = pattern == "**";
        let widened = wildcard::widen(&fold(pattern));
        let mut matched = if descends { folders.clone() } else { Vec::new() };
        while let Some(folder) = folders.pop() {
            for (name, kind) in self.root.entries(&folder.path, &mut self.budget.listed)? {
                let hidden = name.starts_with('.') && !pattern.starts_with('.');
                if !hidden && wildcard::matches(&widened, &fold(&name)) {
                    let target = self.root.follow_from(folder.clone(), &name)?;
                    folders.extend((descends && kind == Kind::Folder).then(|| target.clone()));
                    matched.push(target);
                }
            }
        }
        Ok(matched)
    }

    /// Where the wanted names below these lead.
    fn below(&mut self, tops: &[Target], is_wanted: fn(Kind) -> bool) -> Result<Vec<Target>, Lost> {
        let (mut pending, mut found, mut visited) = (tops.to_vec(), Vec::new(), HashSet::new());
        while let Some(folder) = pending.pop() {
            if folder.kind != Kind::Folder || !visited.insert(folder.path.clone()) {
                continue;
            }
            for (name, kind) in self.root.entries(&folder.path, &mut self.budget.listed)? {
                if kind == Kind::Folder || is_wanted(kind) {
                    let target = self.root.follow_from(folder.clone(), &name)?;
                    found.extend(is_wanted(kind).then(|| target.clone()));
                    pending.push(target);
                }
            }
        }
        Ok(found)
    }

    fn in_bare_repository(&self, folders: &[Target]) -> Result<bool, Lost> {
        for folder in folders {
            let marker = [&folder.path, "/"].concat();
            for (slash, _) in marker.match_indices('/').filter(|(slash, _)| *slash > 0) {
                let ancestor = marker.split_at(slash).0;
                let head = self.root.metadata(&[ancestor, "/HEAD"].concat())?;
                if head.is_some_and(|head| !head.is_dir()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

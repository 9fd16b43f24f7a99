//! Says which files a path, glob or tree reaches, within fixed bounds.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::root::{Kind, Lost, Root, Target};
use crate::paths;
use crate::survey::{self, Found, MAX_NAMES, Sought, Stamps, Survey, Surveyor};
use crate::wildcard::{self, fold};

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub(crate) path: String,
    /// A shell glob to expand below `path`.
    #[serde(default)]
    pub(crate) glob: Option<String>,
    #[serde(default)]
    pub(crate) reach: Reach,
    /// What else to find out about each folder that it leads to.
    #[serde(default)]
    pub(crate) survey: Option<Survey>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    #[default]
    Path,
    /// Also where each link below it leads.
    Tree,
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
    /// It cannot be followed, or reaches too much.
    Unknown,
}

/// For all the queries of one call together: the names that are listed, and the bytes of targets.
const MAX_LISTED: usize = 100_000;
const MAX_ANSWER_BYTES: usize = 512 * 1024;
/// What a target takes as JSON, besides its names.
const TARGET_OVERHEAD: usize = 64;

struct Resolver<'r> {
    root: &'r Root<'r>,
    sought: &'r dyn Sought,
    surveyor: &'r Surveyor,
    searched: usize,
    listed: usize,
    bytes: usize,
}

impl Root<'_> {
    pub(crate) fn answers(
        &self,
        queries: &[Query],
        sought: &dyn Sought,
        surveyor: &Surveyor,
    ) -> Vec<Answer> {
        let (listed, bytes) = (MAX_LISTED, MAX_ANSWER_BYTES);
        let mut resolver = Resolver { root: self, sought, surveyor, searched: 0, listed, bytes };
        let answer = |query| match resolver.answer(query) {
            Ok(answer) => answer,
            Err(Lost::Outside) => Answer::Outside,
            Err(Lost::Unknown) => Answer::Unknown,
        };
        queries.iter().map(answer).collect()
    }
}

impl Resolver<'_> {
    fn answer(&mut self, query: &Query) -> Result<Answer, Lost> {
        let mut targets = vec![self.root.follow(&query.path)?];
        for pattern in paths::names(query.glob.as_deref().unwrap_or_default()) {
            targets = self.expand(targets, pattern)?;
        }
        match query.reach {
            Reach::Path => {}
            Reach::Tree => targets.extend(self.links_below(&targets)?),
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
        self.bytes = self.bytes.checked_sub(targets.iter().map(size).sum()).ok_or(Lost::Unknown)?;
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
            self.searched += walked.names_listed;
            self.listed = self.listed.checked_sub(walked.links.len()).ok_or(Lost::Unknown)?;
            if let Some(found) =
                walked.found.or((self.searched > MAX_NAMES).then_some(Found::TooMuch))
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
            self.listed = self.listed.checked_sub(folders.len()).ok_or(Lost::Unknown)?;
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
            for (name, kind) in self.root.entries(&folder.path, &mut self.listed)? {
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

    fn links_below(&mut self, tops: &[Target]) -> Result<Vec<Target>, Lost> {
        let (mut pending, mut links, mut visited) = (tops.to_vec(), Vec::new(), HashSet::new());
        while let Some(folder) = pending.pop() {
            if folder.kind != Kind::Folder || !visited.insert(folder.path.clone()) {
                continue;
            }
            for (name, kind) in self.root.entries(&folder.path, &mut self.listed)? {
                if matches!(kind, Kind::Folder | Kind::Link) {
                    let target = self.root.follow_from(folder.clone(), &name)?;
                    links.extend((kind == Kind::Link).then(|| target.clone()));
                    pending.push(target);
                }
            }
        }
        Ok(links)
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

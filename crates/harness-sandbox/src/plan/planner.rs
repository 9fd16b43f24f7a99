//! Builds the layout for one command: first what it is given, and then what is taken out of that.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::git_index;
use super::layout::{Layout, Mount};
use super::places::{self, Places};
use super::repository::{Repository, text_of, values};
use super::scan::{Entry, Listed, Restricted, Scanner};
use crate::error::{At, Error, Result};
use crate::rules::View;
use crate::terms::{Access, Terms};

pub(crate) struct Plan<'a> {
    pub(crate) layout: Layout,
    terms: &'a Terms,
    places: &'a Places,
    repository: Option<Repository>,
    /// The folders in which the rules hold.
    trees: Vec<PathBuf>,
    /// Where stand-ins are kept while the command runs.
    stand_ins: &'a Path,
    /// The files and folders whose real contents are not shown.
    covered: Vec<PathBuf>,
}

/// What the workspace was like as the command began.
pub(crate) struct Scan {
    /// The folders in which it could make a frozen file.
    pub(crate) watched: Vec<PathBuf>,
    /// The restricted files that no confined command can have made.
    pub(crate) known: HashSet<Entry>,
    pub(crate) listed: Listed,
}

/// Bubblewrap takes 9,000 arguments, and its time grows with the square of the mounts.
const MAX_MOUNTS: usize = 2000;

impl<'a> Plan<'a> {
    pub(crate) fn new(
        terms: &'a Terms,
        places: &'a Places,
        cache: &Path,
        stand_ins: &'a Path,
    ) -> Result<Self> {
        let repository = Repository::around(&places.workspace);
        let repository = repository.filter(|it| !places.is_too_wide(&it.top));
        let (layout, trees, covered) = (places::system(), Vec::new(), Vec::new());
        let mut plan = Self { layout, terms, places, repository, trees, stand_ins, covered };
        plan.give_own_folders(cache)?;
        plan.give_toolchains()?;
        Ok(plan)
    }

    /// The folders that have to exist, so that a command cannot make them.
    pub(crate) fn placeholders(&self) -> Vec<PathBuf> {
        let git = self.repository.is_none().then(|| self.places.workspace.join(".git"));
        let first_missing = |path: PathBuf| {
            let missing =
                path.ancestors().take_while(|it| it.symlink_metadata().is_err()).last()?;
            Some(missing.parent()?.canonicalize().ok()?.join(missing.file_name()?))
        };
        let missing = self.terms.paths(Access::Frozen).chain(git).filter_map(first_missing);
        missing.filter(|path| self.layout.is_writable(path)).collect()
    }

    /// Hides and freezes. `is_settled` says that no running command could have made an entry. Any
    /// other is hidden, but is never the source of a mount: it could turn into a link to anywhere.
    pub(crate) fn restrict(&mut self, is_settled: impl Fn(&Entry) -> bool) -> Result<Scan> {
        let writable = self.trees.iter().filter(|tree| self.layout.is_writable(tree));
        let watched = writable.cloned().collect();
        self.restrict_named()?;
        let mut pinned: Vec<_> = self.layout.mounts().map(|(path, _)| path.clone()).collect();

        let (found, listed) = self.scan()?;
        let mut known = HashSet::new();
        for Restricted { entry, view } in found {
            let target = entry.target().filter(|it| !self.is_above_workspace(it, &entry));
            let is_settled = is_settled(&entry);
            match (target, view) {
                (None, _) => {}
                (Some(_), View::Shown | View::Blank) if !is_settled && entry.path().is_dir() => {}
                (Some(_), View::Shown) if !is_settled => {}
                (Some(target), View::Shown) => self.layout.freeze(target),
                (Some(target), View::Blank) if target == entry.path() && target.is_dir() => {
                    self.layout.freeze(target);
                }
                (Some(target), View::Masked) => self.show_masked(target)?,
                (Some(target), View::Blank | View::Hidden) => self.hide(target)?,
            }
            if is_settled {
                pinned.extend(target.map(Path::to_owned));
                known.insert(entry);
            }
            if self.layout.mounts().len() > MAX_MOUNTS {
                let problem =
                    "has over 2,000 files to hide or freeze. Exempt some, or deny a folder";
                return Err(Error::unsuitable(&self.places.workspace, problem));
            }
        }
        pinned.iter().for_each(|path| self.layout.pin_above(path));
        self.keep_git_status()?;
        Ok(Scan { watched, known, listed })
    }

    fn give_own_folders(&mut self, cache: &Path) -> Result<()> {
        let Places { workspace, home, .. } = self.places;
        for given in self.places.temporary_folders() {
            if let Some(real) = given.canonicalize().ok().filter(|it| it.parent().is_some()) {
                self.layout.set(&real, Mount::Writable);
                self.layout.alias(&given, &real);
            }
        }
        // Many tools fail where they cannot leave a log or a lock.
        self.layout.set(home, Mount::Scratch);
        self.layout.alias(&std::env::home_dir().unwrap_or_else(|| home.clone()), home);
        if let Some(usual) = self.places.build_cache().filter(|_| self.terms.can_edit) {
            fs::create_dir_all(cache).at(cache)?;
            self.layout.set(&usual, Mount::Private(cache.to_owned()));
        }
        // Without the rest of its repository, git would report every file there as deleted.
        if let Some(Repository { top, common, .. }) = &self.repository {
            [top, common].into_iter().for_each(|folder| self.layout.set(folder, Mount::Readable));
            self.trees.push(top.clone());
        }
        let own = if self.terms.can_edit { Mount::Writable } else { Mount::Readable };
        self.layout.set(workspace, own);
        self.layout.alias(&self.terms.workspace, workspace);
        self.trees.push(workspace.clone());
        for (access, mount) in
            [(Access::Readable, Mount::Readable), (Access::Writable, Mount::Writable)]
        {
            for given in self.terms.paths(access) {
                let Some(real) = self.trusted(&given) else { continue };
                if access == Access::Writable || !self.layout.is_writable(&real) {
                    self.layout.set(&real, mount.clone());
                }
                self.layout.alias(&given, &real);
                self.trees.push(real);
            }
        }
        self.trees.sort_unstable();
        self.trees.dedup();
        Ok(())
    }

    fn give_toolchains(&mut self) -> Result<()> {
        let git_settings = self.places.git_settings().map(|it| text_of(&it).unwrap_or_default());
        let ignores = git_settings.iter().flat_map(|text| values(text, "excludesFile"));
        let ignores = ignores.map(|path| self.places.home.join(path.trim_start_matches("~/")));
        for given in self.places.toolchains().into_iter().chain(ignores) {
            if let Some(real) = self.trusted(&given).filter(|it| self.is_elsewhere(it)) {
                self.layout.set(&real, Mount::Readable);
                self.layout.alias(&given, &real);
            }
        }
        for given in self.places.settings() {
            if let Some(real) = self.trusted(&given).filter(|it| self.is_elsewhere(it)) {
                self.layout.set(&real, Mount::Readable);
                self.layout.alias(&given, &real);
                self.show_masked(&real)?;
            }
        }
        Ok(())
    }

    /// Where a path leads, unless that is by a link which a confined command could have made.
    fn trusted(&self, given: &Path) -> Option<PathBuf> {
        let real = given.exists().then(|| given.canonicalize().ok())??;
        let could_be_planted = |link: &Path| {
            let folder = link.parent().and_then(|folder| folder.canonicalize().ok());
            folder.is_none_or(|it| {
                it.starts_with(&self.places.workspace) || self.layout.is_writable(&it)
            })
        };
        let mut links = given.ancestors().filter(|it| real != given && it.is_symlink());
        (!links.any(could_be_planted)).then_some(real)
    }

    /// Whether it is apart from the folders that have an access of their own.
    fn is_elsewhere(&self, path: &Path) -> bool {
        let is_temporary = self.places.temporary_folders().any(|it| it.starts_with(path));
        let is_in_tree = self.trees.iter().any(|tree| path.starts_with(tree));
        !is_temporary && !is_in_tree && !self.places.is_too_wide(path)
    }

    fn is_above_workspace(&self, target: &Path, entry: &Entry) -> bool {
        target != entry.path() && self.places.workspace.starts_with(target)
    }

    fn restrict_named(&mut self) -> Result<()> {
        let repositories = self.trees.iter().filter_map(|tree| Repository::around(tree));
        let obeyed = repositories.flat_map(|repository| repository.obeyed_paths());
        let obeyed = obeyed.filter_map(|path| path.canonicalize().ok());
        let obeyed = obeyed.filter(|path| !self.places.workspace.starts_with(path));
        // What holds a missing path's place can be a folder above it.
        let existing = |path: PathBuf| {
            let found = path.ancestors().find_map(|it| it.canonicalize().ok())?;
            let is_placeholder = || found.read_dir().is_ok_and(|mut it| it.next().is_none());
            (path.exists() || (is_placeholder() && !self.trees.contains(&found))).then_some(found)
        };
        let frozen: Vec<_> =
            self.terms.paths(Access::Frozen).filter_map(existing).chain(obeyed).collect();
        frozen.iter().for_each(|path| self.layout.freeze(path));

        let own = self.places.secrets().into_iter().chain([self.places.state.clone()]);
        let hidden = self.terms.paths(Access::Hidden).chain(own);
        hidden.filter_map(|path| path.canonicalize().ok()).try_for_each(|path| self.hide(&path))
    }

    fn scan(&self) -> Result<(Vec<Restricted>, Listed)> {
        let unseen = self.layout.mounts().filter(|(path, _)| !self.layout.shows(path));
        let skipped: Vec<_> = unseen.map(|(path, _)| path).chain(&self.trees).cloned().collect();
        let ruled = self.terms.paths(Access::Ruled).filter_map(|path| path.canonicalize().ok());
        let mut ruled: Vec<_> = ruled.filter(|path| self.is_elsewhere(path)).collect();
        // Under a folder that is not shown, some parts may be.
        let shown = self.layout.mounts().map(|(path, _)| path);
        let parts = shown.filter(|path| ruled.iter().any(|folder| path.starts_with(folder)));
        ruled.extend(parts.cloned().collect::<Vec<_>>());
        ruled.retain(|path| self.layout.shows(path) && self.is_elsewhere(path));
        let git = self.repository.iter().map(|it| &it.common).filter(|it| self.is_elsewhere(it));

        let scan = |hard_linked| -> Result<_> {
            let (rules, found, listed) = (&*self.terms.rules, Vec::new(), Listed::new());
            let mut scanner = Scanner { rules, skipped: &skipped, hard_linked, found, listed };
            for tree in self.trees.iter().filter(|tree| self.layout.shows(tree)) {
                if tree.is_dir() { scanner.scan_in(tree, false) } else { scanner.scan(tree) }?;
            }
            git.clone().try_for_each(|folder| scanner.scan_in(folder, true))?;
            ruled.iter().try_for_each(|path| scanner.scan(path))?;
            Ok((scanner.found, scanner.listed))
        };
        let (found, listed) = scan([].into())?;
        let with_other_names = |Restricted { entry, view }: &Restricted| {
            let file = entry.target()?.metadata().ok()?;
            (file.is_file() && file.nlink() > 1).then(|| (file.ino(), *view))
        };
        let hard_linked: Vec<_> = found.iter().filter_map(with_other_names).collect();
        if hard_linked.is_empty() {
            Ok((found, listed))
        } else {
            scan(hard_linked.into_iter().collect())
        }
    }

    fn hide(&mut self, path: &Path) -> Result<()> {
        if path.is_dir() {
            self.covered.extend(self.layout.shows(path).then(|| path.to_owned()));
            self.layout.empty(path);
            return Ok(());
        }
        self.stand_in(path, b"").map(drop)
    }

    fn show_masked(&mut self, path: &Path) -> Result<()> {
        let Some(text) = text_of(path) else { return self.hide(path) };
        match self.terms.rules.mask(&text) {
            masked if masked == text => self.layout.freeze(path),
            masked => drop(self.stand_in(path, masked.as_bytes())?),
        }
        Ok(())
    }

    /// Gives the file that now stands for `path`, unless that was not shown anyway.
    fn stand_in(&mut self, path: &Path, contents: &[u8]) -> Result<Option<PathBuf>> {
        let name =
            if contents.is_empty() { "empty".into() } else { self.covered.len().to_string() };
        let blanks_a_stand_in = contents.is_empty() && self.covered.iter().any(|it| it == path);
        if !self.layout.shows(path) && !blanks_a_stand_in {
            return Ok(None);
        }
        let file = self.stand_ins.join(name);
        if !contents.is_empty() || !file.exists() {
            fs::write(&file, contents).at(&file)?;
        }
        self.layout.set(path, Mount::StandIn(file.clone()));
        self.covered.push(path.to_owned());
        Ok(Some(file))
    }

    fn keep_git_status(&mut self) -> Result<()> {
        let covered = self.covered.clone();
        let mut by_repository = BTreeMap::<_, Vec<_>>::new();
        for path in covered.iter().filter(|it| self.trees.iter().any(|tree| it.starts_with(tree))) {
            if let Some(repository) = path.parent().and_then(Repository::around) {
                by_repository.entry(repository).or_default().push(path.as_path());
            }
        }
        for (repository, hidden) in by_repository {
            let real = repository.own.join("index");
            if let Some(index) = git_index::marking(&repository, &hidden)
                && let Some(copy) = self.stand_in(&real, &index)?
            {
                // git looks into the files that are no older than its index.
                let written = real.metadata().and_then(|found| found.modified()).at(&real)?;
                fs::File::open(&copy).and_then(|file| file.set_modified(written)).at(&copy)?;
            }
        }
        Ok(())
    }
}

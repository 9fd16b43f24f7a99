//! The files that one configuration is made of, as they were read.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use harness_gate::Digest;

use super::other_calls::{self, MayBear};
use super::schema::File;
use super::{layers, long_lists};
use crate::error::{Context, Error, Result};
use crate::text;

const MAX_MIB: u64 = 4;

/// A place in any of them is a number: each file's bytes are counted after those of the files before it.
#[derive(Clone, PartialEq)]
pub(super) struct Sources {
    /// Absolute. There need not be a file there, if it is the default.
    pub(super) user: Source,
    machine: Vec<Source>,
    project: Vec<Source>,
    /// The workspace's root, once there is one.
    root: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Source {
    pub(super) path: PathBuf,
    /// `None` if there is no file.
    pub(super) text: Option<String>,
}

impl Sources {
    pub(super) fn read(user: PathBuf, may_be_missing: bool) -> Result<Self> {
        let machine = layers::machine_files().map(|(path, optional)| Source::read(path, optional));
        let mut machine = machine.collect::<Result<Vec<_>>>()?;
        machine.retain(|source| source.text.is_some());
        Ok(Self {
            user: Source::read(user, may_be_missing)?,
            machine,
            project: Vec::new(),
            root: None,
        })
    }

    /// With the project's files, or `None` if that makes no difference.
    pub(super) fn in_workspace(&self, root: &Path) -> Result<Option<Self>> {
        let project = Source::of_project(root)?;
        Ok((project != self.project).then(|| Self {
            project,
            root: Some(root.into()),
            ..self.clone()
        }))
    }

    pub(super) fn enter_workspace(&mut self, root: &Path) -> Result<()> {
        (self.project, self.root) = (Source::of_project(root)?, Some(root.into()));
        Ok(())
    }

    /// As they are now. A user's file that has gone is an error, not an empty file.
    pub(super) fn again(&self, root: &Path) -> Result<Self> {
        let sources = Self::read(self.user.path.clone(), self.user.text.is_none())?;
        Ok(sources.in_workspace(root)?.unwrap_or(sources))
    }

    /// The user's under the machine's, with a line for each file that has keys which do not count.
    pub(super) fn merge_general(&self, only: Option<MayBear<'_>>) -> Result<(File, Vec<String>)> {
        let (mut file, mut notes) = (self.parse(0, &self.user, only)?, Vec::new());
        for (start, source) in self.placed().skip(1).take(self.machine.len()) {
            let [users, unused] = file.bind(self.parse(start, source, only)?);
            notes.extend(self.user.note(&users, &format!("{} limits it", source.path.display())));
            notes.extend(source.note(&unused, "only a user's file sets them"));
        }
        Ok((file, notes))
    }

    /// Tightens that by the project's, and gives their lines.
    pub(super) fn merge_project(
        &self,
        file: &mut File,
        only: Option<MayBear<'_>>,
    ) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for (start, source) in self.placed().skip(1 + self.machine.len()) {
            let folder =
                source.path.parent().filter(|folder| Some(*folder) != self.root.as_deref());
            let [others, unused] = file.tighten(self.parse(start, source, only)?, folder);
            notes.extend(source.note(&others, "it limits these keys of the other files"));
            notes.extend(source.note(&unused, "a project's file can only tighten"));
        }
        Ok(notes)
    }

    /// Those that exist, and the user's.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.placed().map(|(_, source)| &*source.path)
    }

    pub(super) fn general_paths(&self) -> impl Iterator<Item = &Path> {
        self.paths().take(1 + self.machine.len())
    }

    /// Changes whenever one of them does.
    pub(super) fn revision(&self) -> Digest {
        Digest::of_fields(self.placed().map(|(_, source)| source.text()))
    }

    /// The file and the line of a place.
    pub(super) fn locate(&self, place: usize) -> (&Path, usize) {
        let (start, source) = self
            .placed()
            .take_while(|(start, _)| *start <= place)
            .last()
            .unwrap_or((0, &self.user));
        let before = source.text().bytes().take(place - start);
        (&source.path, before.filter(|byte| *byte == b'\n').count() + 1)
    }

    pub(super) fn fault(&self, at: Range<usize>, problem: impl Display) -> Error {
        let (path, line) = self.locate(at.start);
        Error::new(format_args!("{}, line {line}: {problem}", path.display()))
    }

    fn placed(&self) -> impl Iterator<Item = (usize, &Source)> {
        let all = [&self.user].into_iter().chain(&self.machine).chain(&self.project);
        all.scan(0, |next, source| {
            Some((std::mem::replace(next, *next + source.text().len() + 1), source))
        })
    }

    fn parse(&self, start: usize, source: &Source, only: Option<MayBear<'_>>) -> Result<File> {
        let mut text = other_calls::without_tables(source.text(), only);
        if start > 0 {
            // The spaces make the parser count its places from `start`.
            text = (" ".repeat(start) + &text).into();
        }
        let mut file = long_lists::parse(&text).map_err(|error| {
            let at = error.span().filter(|at| at.start >= start).unwrap_or(start..start);
            let advice = match (error.message(), text.get(at.clone())) {
                ("duplicate key", Some("sandbox")) => {
                    ": a `[sandbox]` table replaces `sandbox = true`"
                }
                _ => "",
            };
            self.fault(at, format_args!("{}{advice}", error.message()))
        })?;
        only.into_iter().for_each(|may_bear| file.drop_names_of_other_tools(may_bear));
        Ok(file)
    }
}

impl Source {
    fn read(path: PathBuf, may_be_missing: bool) -> Result<Self> {
        let text = match fs::File::open(&path).and_then(|file| text::read_all(file, MAX_MIB)) {
            // A broken link is a lost configuration, and its deny rules with it.
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && may_be_missing
                    && !path.is_symlink() =>
            {
                None
            }
            read => Some(read.context(path.display())?),
        };
        Ok(Self { path, text })
    }

    fn of_project(root: &Path) -> Result<Vec<Self>> {
        let read = |path: PathBuf| match path.symlink_metadata().is_ok_and(|it| it.is_file()) {
            true => Self::read(path, false),
            // A clone could make it a link to a secret, which an error would then quote.
            false => Err(Error::new(format_args!("{}: it must be a plain file", path.display()))),
        };
        layers::project_files(root).map(read).collect()
    }

    fn note(&self, keys: &[&str], why: &str) -> Option<String> {
        let (path, keys) = (self.path.display(), keys.join(", "));
        (!keys.is_empty()).then(|| format!("{path}: passed over, since {why}: {keys}"))
    }

    fn text(&self) -> &str {
        self.text.as_deref().unwrap_or("")
    }
}

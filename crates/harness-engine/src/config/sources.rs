//! The files that one configuration is made of, as they were read.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use harness_gate::Digest;

use super::layers;
use super::schema::File;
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
        let read = |path: PathBuf| match path.symlink_metadata().is_ok_and(|it| it.is_file()) {
            true => Source::read(path, false),
            // A clone could make it a link to a secret, which an error would then quote.
            false => Err(Error::new(format_args!("{}: it must be a plain file", path.display()))),
        };
        let project = layers::project_files(root).map(read).collect::<Result<Vec<_>>>()?;
        Ok((project != self.project).then(|| Self {
            project,
            root: Some(root.into()),
            ..self.clone()
        }))
    }

    /// As they are now. A user's file that has gone is an error, not an empty file.
    pub(super) fn again(&self, root: &Path) -> Result<Self> {
        let sources = Self::read(self.user.path.clone(), self.user.text.is_none())?;
        Ok(sources.in_workspace(root)?.unwrap_or(sources))
    }

    /// All of them as one, with a line for each file that has keys which do not count.
    pub(super) fn merge(&self) -> Result<(File, Vec<String>)> {
        let mut parsed = self.placed().map(|(start, source)| self.parse(start, source));
        let (mut file, mut notes) = (parsed.next().transpose()?.unwrap_or_default(), Vec::new());
        let mut note = |source: &Source, keys: Vec<&str>, why: &str| {
            let line =
                format!("{}: passed over, since {why}: {}", source.path.display(), keys.join(", "));
            notes.extend((!keys.is_empty()).then_some(line));
        };
        for (source, machine) in self.machine.iter().zip(&mut parsed) {
            let [users, unused] = file.bind(machine?);
            note(&self.user, users, &format!("{} limits it", source.path.display()));
            note(source, unused, "only a user's file sets them");
        }
        for (source, project) in self.project.iter().zip(parsed) {
            let folder =
                source.path.parent().filter(|folder| Some(*folder) != self.root.as_deref());
            let [others, unused] = file.tighten(project?, folder);
            note(source, others, "it limits these keys of the other files");
            note(source, unused, "a project's file can only tighten");
        }
        Ok((file, notes))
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

    fn parse(&self, start: usize, source: &Source) -> Result<File> {
        // The spaces make the parser count its places from `start`.
        let text = " ".repeat(start) + source.text();
        toml::from_str(&text).map_err(|error| {
            let at = error.span().filter(|at| at.start >= start).unwrap_or(start..start);
            let advice = match (error.message(), text.get(at.clone())) {
                ("duplicate key", Some("sandbox")) => {
                    ": a `[sandbox]` table replaces `sandbox = true`"
                }
                _ => "",
            };
            self.fault(at, format_args!("{}{advice}", error.message()))
        })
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

    fn text(&self) -> &str {
        self.text.as_deref().unwrap_or("")
    }
}

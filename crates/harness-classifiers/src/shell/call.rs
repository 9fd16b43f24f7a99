//! Finds the entry that describes one simple command, looking through wrappers.

use super::site::Site;
use super::trace::{Carries, Invocation, Part, tokens};
use super::unknowns;
use super::walk::Walker;
use crate::extra::Extra;
use crate::finding::Concern;
use crate::judgement::Leave;
use crate::level::Level;
use crate::path_use::Purpose;
use crate::programs::{Call, Form, Role};
use crate::syntax::{MAX_DEPTH, SyntaxError, Word};
use crate::{paths, wildcard};

const SYSTEM_FOLDERS: [&str; 2] = ["/usr/bin/", "/bin/"];
const PROJECT_FOLDERS: [&str; 4] = ["node_modules/.bin/", ".venv/bin/", "venv/bin/", "vendor/bin/"];
/// A project's own scripts that start a build tool.
const LAUNCHERS: [(&str, &str); 7] = [
    ("gradlew", "gradle"),
    ("mvnw", "mvn"),
    ("bin/bundle", "bundle"),
    ("bin/rails", "rails"),
    ("bin/rake", "rake"),
    ("bin/rspec", "rspec"),
    ("bin/rubocop", "rubocop"),
];

impl Walker<'_> {
    pub(super) fn call(&mut self, mut site: Site<'_>) {
        let Some((program, arguments)) = site.words.split_first() else { return };
        let text = program.text.as_str();
        if self.settings.guards_program(text) {
            return self.refuse(site, 1, Concern::GuardedProgram, text);
        }
        if !program.is_literal() {
            self.open_ended(Concern::Dynamic, text);
            return self.refuse(site, 1, Concern::Dynamic, text);
        }
        let local = text.strip_prefix("./").unwrap_or(text);
        let installed = PROJECT_FOLDERS.iter().find_map(|folder| local.strip_prefix(folder));
        let launched =
            || LAUNCHERS.iter().find(|(script, _)| *script == local && text.contains('/'));
        let installed = installed.or_else(|| Some(launched()?.1));
        if installed.is_some() {
            site.runner = Some(site.whole());
        }
        let system = || SYSTEM_FOLDERS.iter().find_map(|folder| text.strip_prefix(folder));
        let name = without_version(installed.or_else(system).unwrap_or(text));
        if name.contains('/') {
            self.refuse(site, 1, Concern::RunsCode, text);
        } else if name.contains(' ') || !self.knows(name) {
            self.refuse(site, 1, self.concern_for_unknown(site, name), text);
        } else if let Some(arguments) = without_bracket(name, arguments) {
            self.dispatch(site, name, arguments);
        } else {
            self.open_ended(Concern::UnknownArgument, text);
            self.refuse(site, 1, Concern::UnknownArgument, text);
        }
    }

    /// Records a command that starts no other.
    pub(super) fn leaf(&mut self, words: &[Word], carries: Carries) {
        self.started(words, carries);
        self.part(words, None);
    }

    pub(super) fn started(&mut self, words: &[Word], carries: Carries) {
        self.note(|trace| trace.invocations.push(Invocation { words: tokens(words), carries }));
    }

    pub(super) fn part(&mut self, words: &[Word], concern: Option<Concern>) {
        let part = || Part { words: tokens(words), is_filter: false, wider: None, concern };
        self.note(|trace| trace.parts.push(part()));
    }

    pub(super) fn nested(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.unreadable(SyntaxError::TooDeep);
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    /// Only a plain name that is no other spelling of a known one counts as merely unknown.
    fn concern_for_unknown(&self, site: Site<'_>, name: &str) -> Concern {
        let plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte));
        if plain && site.runner.is_none() && !self.settings.programs.knows(&wildcard::fold(name)) {
            Concern::UnknownProgram
        } else {
            Concern::RunsCode
        }
    }

    /// `name` is the program and the subcommands so far, and `arguments` what follows them.
    pub(super) fn dispatch(&mut self, site: Site<'_>, name: &str, arguments: &[Word]) {
        let programs = &self.settings.programs;
        if let Some((next, rest)) = arguments.split_first()
            && next.is_literal()
            && programs.has_subcommands(name)
            && !next.text.contains(' ')
        {
            let longer = [name, " ", &next.text].concat();
            if self.knows(&longer) {
                return self.dispatch(site, &longer, rest);
            }
        }
        let consumed = site.words.len() - arguments.len();
        let mut furthest = 0;
        for form in programs.forms(name) {
            // A runner starts only build tools, or it could be told to start anything.
            let is_tool = form.level == Level::Build && form.extra.is_none();
            if !self.applies(form.extra)
                || (site.runner.is_some() && !is_tool && form.concern.is_none())
            {
                continue;
            }
            match form.bind(arguments) {
                Ok((Call { rest: Some((Role::Subcommand, rest)), .. }, _))
                    if rest.len() == arguments.len() => {}
                Ok((Call { rest: Some((Role::Script, rest)), .. }, _)) if rest.len() > 1 => {}
                Ok((call, other_reading)) => {
                    let mut readings = [&call].into_iter().chain(&other_reading);
                    if let Some(word) =
                        readings.find_map(|it| unknowns::misplaced(name, form, it, arguments))
                    {
                        self.open_ended(Concern::Dynamic, &word.text);
                    }
                    if let Some(other) = &other_reading {
                        self.arguments(name, form, other, site.folders);
                    }
                    return match form.concern {
                        Some(concern) if form.has_operand(|role| *role == Role::Anything) => {
                            self.refuse(site, consumed, concern, name);
                        }
                        _ => self.bound(site, name, form, &call),
                    };
                }
                Err(at) => furthest = furthest.max(at),
            }
        }
        match arguments.get(furthest) {
            Some(word) => {
                let gap = if furthest == 0 { " " } else { " … " };
                self.refuse(
                    site,
                    consumed,
                    Concern::UnknownArgument,
                    &[name, gap, &word.text].concat(),
                );
            }
            None => self.refuse(site, consumed, Concern::MissingArgument, name),
        }
    }

    fn bound(&mut self, site: Site<'_>, name: &str, form: &Form, call: &Call<'_>) {
        let leave = match form.extra {
            Some(Extra::Commit) => Some(Leave::Commit),
            Some(Extra::Fetch) => Some(Leave::Fetch),
            _ => None,
        };
        match leave {
            // A sandbox lowers the level outside it for the sake of builds, and this is none.
            Some(_) => self.effects.need(form.level, self.settings.level, name),
            None => self.need(form.level, name),
        }
        self.effects.leave = self.effects.leave.max(leave);
        if let Some(concern) = form.concern {
            self.effects.object(concern, name);
        }
        let uses_before = self.effects.uses.len();
        let folders = &self.arguments(name, form, call, site.folders);
        let site = Site { folders, ..site };
        if leave.is_some() {
            self.change(name, call, folders);
        } else if form.level == Level::Build {
            self.effects.uses.iter_mut().skip(uses_before).for_each(|used| used.may_run = true);
        }
        let Some((role, rest)) = call.rest else {
            let is_filter = form.filter && self.effects.uses.len() == uses_before;
            self.surroundings(name, form, call, folders);
            if self.trace.is_some() {
                self.started(site.words, Carries::No);
                let (words, wider) = (tokens(site.whole()), self.wider(site, name, form, call));
                let concern = form
                    .concern
                    .or((form.level == Level::Build).then_some(Concern::Needs(form.level)));
                self.note(|trace| trace.parts.push(Part { words, is_filter, wider, concern }));
            }
            return;
        };
        if *role != Role::Subcommand {
            self.started(site.words, Carries::No);
        }
        self.nested(|walker| walker.rest(site, name, role, rest));
    }

    fn rest(&mut self, site: Site<'_>, name: &str, role: &Role, rest: &[Word]) {
        let Some(first) = rest.first() else { return };
        let tool = Site { words: rest, runner: Some(site.whole()), ..site };
        match role {
            Role::Subcommand => self.dispatch(site, name, rest),
            Role::Script if first.is_literal() => {
                let outer =
                    std::mem::replace(&mut self.expands_braces, matches!(name, "bash" | "zsh"));
                self.script(&first.text, site.folders);
                self.expands_braces = outer;
            }
            Role::Script => self.unreadable(SyntaxError::Unreadable),
            Role::Environment => {
                let count = rest.iter().take_while(|word| word.text.contains('=')).count();
                let (assignments, words) = rest.split_at(count);
                assignments.iter().for_each(|word| self.assignment(word));
                match words {
                    [] => self.refuse(site, 1, Concern::Environment, name),
                    _ => self.call(Site { words, ..site }),
                }
            }
            Role::Package => {
                let program = ["node_modules/.bin/", paths::base_name(&first.text)].concat();
                self.use_path(Purpose::Installed, site.folders, &program, None);
                self.call(tool);
            }
            Role::Tool => self.call(tool),
            _ => self.call(Site { words: rest, ..site }),
        }
    }

    /// A rule for every call that fits this entry with the same tasks. Reads need none, and an
    /// interpreter or a runner never gets one.
    fn wider(&self, site: Site<'_>, name: &str, form: &Form, call: &Call<'_>) -> Option<String> {
        let program = name.split(' ').next()?;
        let runs_code = |form: &Form| form.concern == Some(Concern::RunsCode);
        let eligible = (form.level == Level::Build || form.concern.is_some())
            && site.runner.is_none()
            && !self.settings.programs.forms(program).any(runs_code);
        let tasks = call.arguments.iter().filter(|argument| argument.role.is_task());
        let words = [name].into_iter().chain(tasks.map(|task| task.text)).chain(["<args>"]);
        eligible.then(|| words.collect::<Vec<_>>().join(" "))
    }
}

/// `python3.12` is `python3`.
fn without_version(name: &str) -> &str {
    match name.split_once('.') {
        Some((stem @ ("python3" | "pip3"), minor)) if minor.parse::<u8>().is_ok() => stem,
        _ => name,
    }
}

/// The arguments of `[` and `[[` without their closing bracket. Without one, the `&&` or `||` that
/// ended the command is really inside it.
fn without_bracket<'w>(name: &str, arguments: &'w [Word]) -> Option<&'w [Word]> {
    let closer = match name {
        "[" => "]",
        "[[" => "]]",
        _ => return Some(arguments),
    };
    let (last, rest) = arguments.split_last()?;
    (last.text == closer && !last.quoted).then_some(rest)
}

//! Commands that no entry accepts. Any argument may be a path, or the start of another command.

use super::site::{Folders, Site};
use super::trace::{Carries, Token};
use super::walk::{NULL_DEVICE, Walker};
use super::{addresses, git, searches};
use crate::finding::Concern;
use crate::lists::is_listed;
use crate::path_use::Purpose;
use crate::paths;
use crate::survey::{Search, Survey};
use crate::syntax::Word;

const SHELLS: &str = "ash bash csh dash fish ksh sh tcsh zsh";
/// Programs whose purpose is to run their arguments.
const CARRIERS: &str = "builtin busybox caffeinate chroot chrt command doas env eval exec flock \
    ionice nice nohup parallel setsid source stdbuf strace su sudo taskset time timeout trap \
    watch xargs";
/// The built-ins of bash and zsh that can set a variable, the folder, an option or what a name means.
const CHANGE_THE_SHELL: &str = ". - [ [[ alias autoload bind builtin bye cd chdir command compgen \
    complete declare disable emulate enable eval exec export fc float foreach functions getln getopts \
    hash integer let local mapfile nocorrect noglob popd print printf private pushd pushln r read \
    readarray readonly rehash repeat set setopt shift shopt source test time trap typeset umask unalias \
    unfunction unhash unset unsetopt vared wait zformat zmodload zparseopts zregexparse zstyle";
const DOWNLOADERS: &str = "aria2c curl http https wget xh";
const MAX_CARRIED_WORDS: usize = 16;

impl Walker<'_> {
    /// Objects to a command whose first `named` words are its program and subcommands.
    pub(super) fn refuse(&mut self, site: Site<'_>, named: usize, concern: Concern, part: &str) {
        self.effects.object(concern, part);
        let Some((program, arguments)) = site.words.split_first() else { return };
        if let Some(word) = arguments.iter().find(|word| word.unknown.is_some()) {
            self.open_ended(Concern::Dynamic, &word.text);
        }
        self.is_settled &= !is_listed(CHANGE_THE_SHELL, &program.text);
        let saves =
            site.words.iter().any(|word| is_listed(DOWNLOADERS, paths::base_name(&word.text)));
        for word in arguments {
            word.spellings()
                .for_each(|(text, glob)| self.mention_text(&text, glob, site.folders, saves));
            if word.text.split(is_separator).any(|piece| self.settings.guards_program(piece)) {
                self.effects.object(Concern::GuardedProgram, &word.text);
            }
        }
        if self.trace.is_none() && !self.effects.is_confined {
            return;
        }
        let program = if program.text == "." { "source" } else { paths::base_name(&program.text) };
        let carries = is_listed(CARRIERS, program) || is_listed(SHELLS, program);
        if self.effects.is_confined {
            // The sandbox cannot hide what git prints from its objects.
            self.likely_search(site, if carries { MAX_CARRIED_WORDS } else { 1 });
            return self.visible_needs(site, named, carries);
        }
        self.likely_search(site, if carries { MAX_CARRIED_WORDS } else { 1 });
        self.part(site.whole(), Some(concern));
        self.started(
            site.words,
            if carries { Carries::Yes } else { Carries::Maybe { from: named } },
        );
        let executes = |word: &Word| matches!(&*word.text, "-exec" | "-execdir" | "-ok" | "-okdir");
        if carries {
            self.carried(site.words, site.folders);
        } else if let Some(at) = arguments.iter().position(executes) {
            let command = arguments.split_at(at).1;
            self.started(command, Carries::Yes);
            self.carried(command, site.folders);
        } else if matches!(program, "cd" | "pushd" | "popd") {
            self.note(|trace| trace.changes_folder = true);
        }
    }

    /// One flag that is not known must not hide a search from the rules. Its program is among the
    /// first `depth` words.
    fn likely_search(&mut self, site: Site<'_>, depth: usize) {
        for (at, program) in site.words.iter().enumerate().take(depth) {
            let (program, arguments) =
                (paths::base_name(&program.text), site.words.split_at(at + 1).1);
            if let Some(read) = (program == "git").then(|| git::likely_read(arguments)).flatten() {
                self.survey_here(site.folders, &Survey::GitRead(read));
            }
            let no_index =
                program == "git" && arguments.iter().any(|word| word.text == "--no-index");
            if no_index || searches::is_likely(program, arguments) {
                let skips_here =
                    no_index || program == "diff" || (program == "rg" && self.is_piped);
                let here = (!skips_here).then(|| (".".into(), None));
                let operands = arguments.iter().filter(|word| !word.text.starts_with('-'));
                let everything = |_: &str| Some(Survey::Search(Search::default()));
                for (text, glob) in operands.flat_map(Word::spellings).chain(here) {
                    self.survey_path(Purpose::Project, site.folders, &text, glob, everything);
                }
                return;
            }
        }
    }

    pub(super) fn mention(&mut self, word: &Word, folders: &Folders) {
        word.spellings().for_each(|(text, glob)| self.mention_text(&text, glob, folders, false));
    }

    fn mention_text(&mut self, text: &str, glob: Option<usize>, folders: &Folders, saves: bool) {
        // `--url=URL`, `-uURL` or `name@URL` too.
        let starts = [
            0,
            text.find(['=', '@']).map_or(0, |at| at + 1),
            if text.starts_with('-') { 2 } else { 0 },
        ];
        if let Some(paths) =
            starts.into_iter().find_map(|at| addresses::paths_in(text.get(at..)?, saves))
        {
            for path in paths.iter().filter(|path| !path.is_empty()) {
                self.use_path(Purpose::Mention, folders, path, None);
            }
            return;
        }
        // The value of `--file=x`, `if=x`, `-fx`, `@x` or `HEAD:x`.
        let value = text.split_once('=').map(|(_, value)| value);
        let short = text.strip_prefix('-').filter(|rest| !rest.starts_with('-'));
        let inner = text.rsplit_once(['@', ':']).map(|(_, path)| path);
        let pieces = [value, short.and_then(|rest| rest.get(1..)), inner].into_iter().flatten();
        for (text, glob) in pieces.map(|piece| (piece, None)).chain([(text, glob)]) {
            if !matches!(text, "" | "HEAD" | NULL_DEVICE) {
                self.use_path(Purpose::Mention, folders, text, glob);
            }
        }
    }

    /// Looks for commands in what a carrier is given. They add nothing for an allow rule to cover.
    fn carried(&mut self, words: &[Word], folders: &Folders) {
        let is = |list, word: &Word| is_listed(list, paths::base_name(&word.text));
        let gives_script = |word: &Word| match word.text.strip_prefix('-') {
            Some(letters) => letters.contains('c') && !letters.starts_with('-'),
            None => word.text.contains(['.', '/']) && !word.text.contains("/dev/"),
        };
        let after_shell =
            words.iter().rposition(|word| is(SHELLS, word)).map(|at| words.split_at(at + 1).1);
        let script_from_input = after_shell.is_some_and(|rest| {
            !rest.iter().any(gives_script) || rest.iter().any(|word| word.text == "-s")
        });
        self.note(|trace| {
            trace.hides_commands |= script_from_input;
            if let Some(last) = trace.invocations.last_mut()
                && words.iter().any(|word| is("parallel xargs", word))
            {
                last.words.push(Token { text: String::new(), is_literal: false });
            }
        });
        let before = self.trace.as_ref().map(|trace| (trace.parts.len(), trace.is_open_ended));
        let texts = words.iter().skip(1).map(|word| word.text.as_str());
        if words.first().is_some_and(|word| word.text == "eval") {
            self.nested(|walker| walker.script(&texts.collect::<Vec<_>>().join(" "), folders));
        } else {
            for script in texts.filter(|text| text.len() > 2 && text.contains(is_separator)) {
                self.nested(|walker| walker.script(script, folders));
            }
        }
        if let (Some(trace), Some((parts, is_open_ended))) = (&mut self.trace, before) {
            trace.parts.truncate(parts);
            trace.is_open_ended = is_open_ended;
        }
    }
}

/// Whether a word with this character in it could be a script of several words.
pub(crate) fn is_separator(c: char) -> bool {
    c.is_whitespace() || ";&|()<>`'\"\\$=".contains(c)
}

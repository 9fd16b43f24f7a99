//! Looks for what a confined command visibly needs, and would fail without.
//!
//! The sandbox is what holds it, so a need that is missed here costs a failed run and no more.

use super::site::Site;
use super::walk::Walker;
use crate::finding::Concern;
use crate::lists::is_listed;
use crate::paths;
use crate::syntax::Word;

const OUTWARD_TASKS: &str = "deploy publish push release upload";
const TASK_RUNNERS: &str =
    "bun composer gmake gradle gradlew just make mise mvn mvnw npm pnpm rake task yarn";
/// A program that is not known, and is given one of these first, is taken for a wrapper.
const USUALLY_WRAPPED: &str = "curl docker gh git npm pip pnpm";
const SECRET_NAMES: [&str; 4] = ["API_KEY", "PASSWORD", "SECRET", "TOKEN"];

impl Walker<'_> {
    /// A command that no entry accepts. Its first `named` words are its program and subcommands.
    pub(super) fn visible_needs(&mut self, site: Site<'_>, named: usize, carries: bool) {
        let Some((program, arguments)) = site.words.split_first() else { return };
        let (programs, name) = (&self.settings.programs, paths::base_name(&program.text));
        let position = |test: &dyn Fn(&str) -> bool| arguments.iter().position(|it| test(&it.text));
        let from = |at: usize| Site::new(arguments.split_at(at).1, site.folders);
        let is_address = |text: &str| text.starts_with("http://") || text.starts_with("https://");
        let is_outward = |text: &str| text.split([':', '-']).any(|it| is_listed(OUTWARD_TASKS, it));

        if name == "find" {
            if position(&|text| text == "-delete").is_some() {
                self.effects.object(Concern::Deletes, "find -delete");
            }
            let executes = |text: &str| matches!(text, "-exec" | "-execdir" | "-ok" | "-okdir");
            position(&executes).into_iter().for_each(|at| self.nested(|it| it.call(from(at + 1))));
        } else if name == "git" && named == 1 {
            let subcommand =
                |word: &Word| Some(format!("git {}", word.text)).filter(|it| programs.knows(it));
            if let Some((at, name)) =
                arguments.iter().enumerate().find_map(|(at, it)| Some((at, subcommand(it)?)))
            {
                self.nested(|walker| walker.dispatch(site, &name, from(at + 1).words));
            }
        } else if name == "eval" {
            let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
            self.nested(|walker| walker.script(&texts.join(" "), site.folders));
        } else if carries && !name.ends_with("sh") {
            let carried = position(&|text| !text.contains(' ') && programs.knows(text));
            carried.into_iter().for_each(|at| self.nested(|walker| walker.call(from(at))));
        } else if is_listed(TASK_RUNNERS, name) {
            if let Some(task) = arguments
                .iter()
                .find(|it| !it.text.starts_with('-') && !is_listed("clean run", &it.text))
                && is_outward(&task.text)
            {
                self.effects.object(Concern::Publishes, &task.text);
            }
        } else if !programs.knows(name) {
            if position(&|text| is_listed(USUALLY_WRAPPED, text)) == Some(0) {
                self.nested(|walker| walker.call(from(0)));
            } else if position(&is_address).is_some() {
                self.effects.object(Concern::Network, name);
            }
        }
    }

    /// The sandbox passes on no such variable.
    pub(super) fn secret_variables(&mut self, word: &Word) {
        for rest in word.text.split('$').skip(1) {
            let mut names =
                rest.trim_start_matches('{').split(|c: char| !c.is_ascii_uppercase() && c != '_');
            if let Some(name) =
                names.next().filter(|it| SECRET_NAMES.iter().any(|end| it.ends_with(end)))
            {
                self.effects.object(Concern::Environment, &format!("${name}"));
            }
        }
    }
}

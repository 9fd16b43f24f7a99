//! What a call would do, and the steps from that to a judgement.

use std::cell::LazyCell;

use harness_gate::{BoxError, Evidence};

use crate::finding::{Concern, Finding};
use crate::judgement::{Judgement, Leave};
use crate::level::Level;
use crate::path_use::{PathUse, Purpose, stays_whole};
use crate::roots::Roots;
use crate::settings::Settings;
use crate::workspace::{self, Answer, Query, Target};
use crate::{paths, wildcard};

#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub(crate) findings: Vec<Finding>,
    pub(crate) uses: Vec<PathUse>,
    pub(crate) needed: Level,
    pub(crate) is_confined: bool,
    pub(crate) leave: Option<Leave>,
}

/// Effects whose paths have passed as text, or have an objection among the findings.
#[derive(Debug)]
pub(crate) struct Screened<'a> {
    effects: Effects,
    settings: &'a Settings,
    root: &'a str,
}

impl Effects {
    pub(crate) fn object(&mut self, concern: Concern, part: &str) {
        self.findings.push(Finding::new(concern, part));
    }

    pub(crate) fn has(&self, test: impl Fn(Concern) -> bool) -> bool {
        self.findings.iter().any(|finding| test(finding.concern))
    }

    pub(crate) fn need(&mut self, level: Level, allowed: Level, part: &str) {
        self.needed = self.needed.max(level);
        if level > allowed {
            self.object(Concern::Needs(level), part);
        }
    }

    /// Like [`screen`](Self::screen), for a workspace whose real place can be looked up.
    pub(crate) fn in_workspace<'a>(
        mut self,
        settings: &'a Settings,
        root: &'a str,
    ) -> Screened<'a> {
        let real = paths::physical(root);
        if [Some(root), real.as_deref()].into_iter().flatten().any(|it| settings.is_too_wide(it)) {
            self.object(Concern::NoWorkspace, root);
        }
        for used in self.uses.iter_mut().filter(|used| paths::after(root, &used.path).is_none()) {
            if let Some(length) =
                real.as_deref().and_then(|real| paths::alias_length(real, &used.path))
            {
                *used = used.respelled(length, root);
            }
        }
        // A rule may cover a path outside, but not the settings that a link there leads to.
        let is_ruled_outside =
            |used: &&PathUse| used.is_ruled && paths::inside(root, &used.path).is_none();
        let real_places = self.uses.iter().filter(is_ruled_outside);
        let real_places = real_places
            .filter_map(|it| Some(it.respelled(it.path.len(), &paths::physical(&it.path)?)));
        self.uses.extend(real_places.collect::<Vec<_>>());
        let roots = LazyCell::new(|| Roots::of(settings, root));
        for used in self.uses.iter_mut().filter(|used| paths::inside(root, &used.path).is_none()) {
            used.rebase(&roots);
        }
        if let Some(scratch) = self.uses.iter().find(|used| used.is_scratch()).cloned() {
            self.need(Level::Edit, settings.level, scratch.written());
            self.leave = self.leave.max(Some(Leave::Scratch));
        }
        self.screen(settings, root)
    }

    pub(crate) fn screen<'a>(mut self, settings: &'a Settings, root: &'a str) -> Screened<'a> {
        self.uses.retain(|used| {
            let too_long = || used.is_too_long().then_some(Concern::Unresolved);
            let concern = used.check_text(settings, root).or_else(too_long);
            let standing = concern.filter(|concern| used.stands(*concern, settings, root));
            self.findings.extend(standing.map(|concern| used.finding(concern)));
            concern.is_none()
        });
        Screened { effects: self, settings, root }
    }
}

impl Screened<'_> {
    pub(crate) fn without_files(self) -> Judgement {
        let Effects { needed, findings, is_confined, leave, .. } = self.effects;
        Judgement::new(needed, findings).relying_on(is_confined, leave)
    }

    pub(crate) fn on_disk(self) -> Judgement {
        let queries = self.queries();
        let look = || workspace::answers(self.root, &queries, self.settings);
        let answers = if queries.is_empty() { Vec::new() } else { look() };
        self.with_answers(&queries, &answers)
    }

    pub(crate) async fn with_evidence(self, evidence: &Evidence) -> Result<Judgement, BoxError> {
        let queries = self.queries();
        let answers = workspace::resolve(evidence, &queries, self.settings).await?;
        Ok(self.with_answers(&queries, &answers))
    }

    /// Each distinct query, up to the limit. A use that is left without one is past it.
    fn queries(&self) -> Vec<Query> {
        let mut queries = Vec::new();
        for query in self.effects.uses.iter().filter_map(PathUse::query) {
            if queries.len() < workspace::MAX_QUERIES && !queries.contains(&query) {
                queries.push(query);
            }
        }
        queries
    }

    fn with_answers(mut self, queries: &[Query], answers: &[Answer]) -> Judgement {
        let mut checked = Vec::new();
        for used in &self.effects.uses {
            let Some(query) = used.query().filter(|_| !checked.contains(&used)) else { continue };
            let answer = queries.iter().zip(answers).find(|(asked, _)| **asked == query);
            let answer = answer.map_or(&Answer::TooMuch, |(_, answer)| answer);
            let finding = used.check_answer(self.settings, answer);
            let finding = finding.filter(|it| used.stands(it.concern, self.settings, self.root));
            if let Some(finding) = finding.or_else(|| self.undoes_a_survey(used, answer)) {
                self.effects.findings.push(finding);
                break;
            }
            checked.push(used);
        }
        self.without_files()
    }

    /// A survey sees the files as they are now, but `echo '!.env' >> .ignore; rg KEY` does not.
    fn undoes_a_survey(&self, used: &PathUse, answer: &Answer) -> Option<Finding> {
        let Answer::Inside { targets, .. } = Some(answer).filter(|_| used.may_write())? else {
            return None;
        };
        let mut names = targets.iter().flat_map(|target| target.spellings()).map(paths::base_name);
        let is_obeyed = |name| {
            let mut surveys = self.effects.uses.iter().filter_map(|used| used.survey.as_ref());
            surveys.any(|survey| survey.obeys(&wildcard::fold(name)))
        };
        // In `touch 'a .env.txt'; for f in *.txt; do cat $f; done`, the new name is two words.
        let splits = self.effects.uses.iter().any(|used| used.purpose == Purpose::Split)
            && targets.iter().flat_map(Target::spellings).any(|path| !stays_whole(path));
        (splits || names.any(|name| !name.is_empty() && is_obeyed(name)))
            .then(|| used.finding(Concern::ChangesOwnRules))
    }
}

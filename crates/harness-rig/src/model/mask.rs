//! Keeps secrets out of what is stored. The host's function knows their shapes.
//!
//! Invariant: if masking goes wrong, more is masked and never less.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{borrow::Cow, collections::HashSet, sync::Arc};

use harness_gate::{CallTerms, Grant, Request, RequestDraft, Requirement, SavedRule};

use super::text::Checked;

const MASKED: &str = "[masked]";

type Function = dyn Fn(&str) -> Cow<'_, str> + Send + Sync;

/// The default masks nothing.
#[derive(Clone, Default)]
pub(crate) struct Mask(Option<Arc<Function>>);

impl Mask {
    pub(crate) fn new(mask: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(mask)))
    }

    pub(crate) fn text(&self, text: &str) -> String {
        let Some(mask) = &self.0 else { return text.to_owned() };
        catch_unwind(AssertUnwindSafe(|| mask(text).into_owned())).unwrap_or(MASKED.to_owned())
    }

    pub(crate) fn finds_secret_in(&self, rule: &SavedRule) -> bool {
        let texts = [rule.match_text(), rule.description(), rule.working_directory().unwrap_or("")];
        !texts.into_iter().all(|text| self.leaves(text))
    }

    fn leaves(&self, text: &str) -> bool {
        let Some(mask) = self.0.as_ref().filter(|_| !text.is_empty()) else { return true };
        catch_unwind(AssertUnwindSafe(|| mask(text) == text)).unwrap_or(false)
    }

    /// The terms as they may be kept, or `None` if that is as they are.
    pub(crate) fn terms(&self, terms: &CallTerms) -> Option<CallTerms> {
        self.0.as_ref().and(terms.shown())?;
        Some(terms.masked(&|text| self.text(text))).filter(|masked| masked != terms)
    }

    /// The request as it may be kept, or `None` if there is no mask.
    pub(crate) fn request(&self, request: &Request) -> Option<Request> {
        self.0.as_ref()?;
        let command = request.command();
        if self.leaves(command) && other_texts(request).all(|it| it == command || self.leaves(it)) {
            return Some(request.clone());
        }
        let masked_command = self.text(command);
        // Some secrets show only in a whole command, such as text that it writes to a file.
        let text = |text: &str| match text {
            _ if text == command => masked_command.clone(),
            _ if masked_command == command => self.text(text),
            _ => self.text(&text.replace(command, &masked_command)),
        };
        // Masks that are longer than their secrets can take a request past its size limit.
        let masked = rebuild(request, text).or_else(|_| rebuild(request, |_| MASKED.to_owned()));
        masked.or_else(|_| RequestDraft::new(request.tool_name()).build()).ok()
    }
}

/// Those that [`rebuild`] masks, besides the command.
fn other_texts(request: &Request) -> impl Iterator<Item = &str> {
    let needs = request.requirements().iter().flat_map(|it| {
        let rules = it.candidates().iter().flat_map(|rule| [rule.match_text(), rule.description()]);
        let target = it.grant().map_or("", Grant::target);
        [it.match_text(), it.scope(), it.description(), target].into_iter().chain(rules)
    });
    needs.chain([request.summary(), request.working_directory()])
}

/// Each requirement keeps its place, by which a gate names it.
fn rebuild(request: &Request, mask: impl Fn(&str) -> String) -> Checked<Request> {
    let mask = |text: &str| if text.is_empty() { String::new() } else { mask(text) };
    let mut draft = RequestDraft::new(request.tool_name())
        .summary(mask(request.summary()))
        .execution_id(request.execution_id())
        .command(mask(request.command()))
        .working_directory(mask(request.working_directory()))
        .expires_at_unix_milli(request.expires_at_unix_milli());
    let (mut seen, is_clean) = (HashSet::new(), |text| mask(text) == text);
    for (place, whole) in request.requirements().iter().enumerate() {
        let (mut match_text, scope) = (mask(whole.match_text()), mask(whole.scope()));
        let grant = whole.grant().map(|grant| (grant.class(), mask(grant.target())));
        // Two that differ only in a secret must stay distinct.
        if !seen.insert((whole.kind(), scope.clone(), match_text.clone(), grant.clone())) {
            match_text = format!("{match_text} #{place}");
        }
        let mut masked = Requirement::new(whole.kind(), match_text, mask(whole.description()));
        if let Some((class, target)) = grant {
            masked = masked.with_grant(class, target);
        }
        for rule in whole.candidates().iter().filter(|rule| is_clean(rule.match_text())) {
            masked = masked.with_candidate(rule.match_text(), mask(rule.description()));
        }
        draft = draft.require(masked.with_scope(scope));
    }
    draft.build()
}

//! A gate as text for a person.

use std::fmt;

use harness_gate::Escaped;

use super::{answer::Answer, gate::Gate};

// Nothing is shortened, and no text of the agent's can start a line or hide itself.
impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = self.request();
        write!(f, "Tool: {}", Escaped::line(request.tool_name()))?;
        field(f, "Sub-agent", self.agent().unwrap_or(""))?;
        field(f, "Requester", self.requester().unwrap_or(""))?;
        field(f, "Summary", request.summary())?;
        field(f, "Command", request.command())?;
        field(f, "In", request.working_directory())?;
        for requirement in self.unmet() {
            field(f, "Needs", requirement.description())?;
            // A description is only a claim about what rules and the tool will see.
            if !requirement.description().contains(requirement.match_text()) {
                write!(f, " ({})", Escaped::line(requirement.match_text()))?;
            }
        }
        for line in self.preview().into_iter().flat_map(|text| text.split_terminator('\n')) {
            write!(f, "\n  | {}", Escaped::block(line))?;
        }
        match (self.preview(), self.arguments()) {
            (None, Some(shown)) => {
                shown.to_string().lines().try_for_each(|it| write!(f, "\n  | {it}"))?
            }
            (None, None) if self.facts.terms.has_undescribed_arguments() => {
                f.write_str("\n  | Left out: all its arguments")?;
            }
            _ => {}
        }
        field(f, "Asked by rule", self.ask_rule().unwrap_or(""))?;
        self.over_budgets().try_for_each(|budget| field(f, "Over budget", budget))?;
        self.approvers().iter().try_for_each(|demand| write!(f, "\nApprovers: {demand}"))?;
        let mut names = self.approvals().iter().filter_map(Answer::approver);
        names.try_for_each(|name| field(f, "Approved by", name))?;
        if let Some(review) = self.review().filter(|_| self.ask_rule().is_none()) {
            write!(f, "\nReview: {review}")?;
        }
        let exact = self.savable_exactly().into_iter().filter(|it| !self.savable().contains(it));
        exact
            .chain(self.savable().to_vec())
            .try_for_each(|rule| field(f, "Can be saved", rule.description()))
    }
}

fn field(f: &mut fmt::Formatter<'_>, name: &str, text: &str) -> fmt::Result {
    if text.is_empty() { Ok(()) } else { write!(f, "\n{name}: {}", Escaped::line(text)) }
}

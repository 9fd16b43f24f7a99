//! A gate as text for a person.
//!
//! Invariant: nothing is shortened, and no text of the agent's can start a line or hide itself.

use std::fmt;

use harness_gate::Escaped;

use super::gate::Gate;

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = self.request();
        write!(f, "Tool: {}", Escaped::line(request.tool_name()))?;
        field(f, "Sub-agent", self.agent().unwrap_or(""))?;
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
        field(f, "Asked by rule", self.ask_rule().unwrap_or(""))?;
        if let Some(review) = self.review().filter(|_| self.ask_rule().is_none()) {
            write!(f, "\nReview: {review}")?;
        }
        self.savable().iter().try_for_each(|rule| field(f, "Can be saved", rule.description()))
    }
}

fn field(f: &mut fmt::Formatter<'_>, name: &str, text: &str) -> fmt::Result {
    if text.is_empty() { Ok(()) } else { write!(f, "\n{name}: {}", Escaped::line(text)) }
}

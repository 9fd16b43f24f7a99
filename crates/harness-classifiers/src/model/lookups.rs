//! Offers evidence tools to the model, and keeps what they found.

use harness_gate::{Evidence, EvidenceError, EvidenceSpec};
use serde_json::Value;

use super::ModelError;

const MAX_CALLS_A_ROUND: usize = 8;

pub(super) struct Lookups<'a> {
    evidence: &'a Evidence,
    /// Under the names that the model sees, in the order of `kinds`.
    tools: Vec<EvidenceSpec>,
    kinds: Vec<&'a str>,
    findings: Vec<Finding>,
}

pub(super) struct Finding {
    pub(super) tool: String,
    pub(super) input: Value,
    /// `None` if the tool failed. Its error is the host's own text, and is not sent anywhere.
    pub(super) output: Option<Value>,
}

impl<'a> Lookups<'a> {
    /// In a cascade the handle also holds other stages' tools, which are not offered.
    pub(super) fn new(evidence: &'a Evidence, declared: &[String]) -> Self {
        let (mut tools, mut kinds) = (Vec::new(), Vec::new());
        for spec in evidence.tools().filter(|spec| declared.iter().any(|k| k == spec.kind())) {
            let name = tool_name(spec.kind(), &tools);
            tools.push(EvidenceSpec::new(name, spec.description(), spec.input_schema().clone()));
            kinds.push(spec.kind());
        }
        Self { evidence, tools, kinds, findings: Vec::new() }
    }

    pub(super) fn tools(&self) -> &[EvidenceSpec] {
        &self.tools
    }

    pub(super) fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Runs the calls that are new, and counts them. Any beyond a round's share can be made again.
    pub(super) async fn run(&mut self, calls: Vec<(String, Value)>) -> Result<usize, ModelError> {
        let before = self.findings.len();
        for (tool, input) in calls {
            let (_, kind) = (self.tools.iter().zip(&self.kinds))
                .find(|(offered, _)| offered.kind() == tool)
                .ok_or(ModelError::Malformed("must call only the tools that were offered"))?;
            let known = self.findings.iter().any(|old| old.tool == tool && old.input == input);
            if known || self.findings.len() - before == MAX_CALLS_A_ROUND {
                continue;
            }
            let output = match self.evidence.call(kind, &input).await {
                Ok(output) => Some(output),
                Err(EvidenceError::Tool(_)) => None,
                Err(_) => return Err(ModelError::EvidenceRefused),
            };
            self.findings.push(Finding { tool, input, output });
        }
        Ok(self.findings.len() - before)
    }
}

/// A kind is any text, such as `fs.read`, but services take at most 64 of `[A-Za-z0-9_-]`.
fn tool_name(kind: &str, taken: &[EvidenceSpec]) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let stem: String = kind.chars().take(56).map(plain).collect();
    let (mut name, mut count) = (stem.clone(), 1);
    while taken.iter().any(|tool| tool.kind() == name) {
        count += 1;
        name = format!("{stem}_{count}");
    }
    name
}

//! Turns rable's tree of an outline into ours. Only the listed kinds of node are accepted.

use rable::{ListItem, ListOperator, NodeKind};

use super::bounds::SyntaxError;
use super::node::{Command, Node, Redirect, Word};

type Result<T> = std::result::Result<T, SyntaxError>;

/// What the placeholders stand for. The tree takes each exactly once.
#[derive(Default)]
pub(super) struct Parts {
    pub(super) words: Vec<Option<Word>>,
    pub(super) redirects: Vec<Option<Redirect>>,
}

pub(super) fn build(nodes: &[rable::Node], mut parts: Parts) -> Result<Node> {
    let tree = Node::Sequence(parts.nodes(nodes)?);
    // Anything left over would run without having been seen.
    let all_taken =
        parts.words.iter().all(Option::is_none) && parts.redirects.iter().all(Option::is_none);
    if all_taken { Ok(tree) } else { Err(SyntaxError::Unreadable) }
}

impl Parts {
    // Lists nest one level for each operator, so this frame is kept small.
    fn node(&mut self, node: &rable::Node) -> Result<Node> {
        match &node.kind {
            NodeKind::List { items } => self.list(items),
            other => self.element(other),
        }
    }

    fn list(&mut self, items: &[ListItem]) -> Result<Node> {
        let Some((first, rest)) = items.split_first() else {
            return Ok(Node::Sequence(Vec::new()));
        };
        let left = self.node(&first.command)?;
        Ok(join(left, first.operator, self.list(rest)?))
    }

    fn element(&mut self, kind: &NodeKind) -> Result<Node> {
        let (body, redirects) = match kind {
            NodeKind::Command { assignments, words, redirects } if assignments.is_empty() => {
                return self.command(words, redirects);
            }
            NodeKind::Pipeline { commands, .. } => return self.nodes(commands).map(Node::Pipeline),
            NodeKind::Negation { pipeline } => return Ok(Node::Not(self.node(pipeline)?.into())),
            NodeKind::Function { name, body } => {
                return Ok(unsupported(
                    "a function",
                    vec![take(&mut self.words, 'w', name)?],
                    vec![self.node(body)?],
                ));
            }
            NodeKind::Subshell { body, redirects } => {
                (Node::Subshell(self.node(body)?.into()), redirects)
            }
            NodeKind::BraceGroup { body, redirects } => (self.node(body)?, redirects),
            // `a && b || c` can reach every command in every folder that the `if` can.
            NodeKind::If { condition, then_body, else_body, redirects } => {
                let taken = Node::And(self.node(condition)?.into(), self.node(then_body)?.into());
                let otherwise = Node::Sequence(self.nodes(else_body.as_deref())?);
                (Node::Or(taken.into(), otherwise.into()), redirects)
            }
            NodeKind::While { condition, body, redirects }
            | NodeKind::Until { condition, body, redirects } => {
                (unsupported("a loop", Vec::new(), self.nodes([&**condition, body])?), redirects)
            }
            NodeKind::For { var, words, body, redirects } => {
                // Without `in`, rable supplies a `"$@"` of its own.
                let listed = words.iter().flatten().filter(|word| !word.to_string().contains('@'));
                let (words, name) = (self.words(listed)?, take(&mut self.words, 'w', var)?);
                (Node::Loop { name, words, body: self.node(body)?.into() }, redirects)
            }
            NodeKind::Case { word, patterns, redirects } => {
                let tests = patterns.iter().flat_map(|arm| &arm.patterns);
                let words = self.words(tests.chain([&**word]))?;
                let body = self.nodes(patterns.iter().filter_map(|arm| arm.body.as_ref()))?;
                (unsupported("a case statement", words, body), redirects)
            }
            _ => return Err(SyntaxError::Unreadable),
        };
        Ok(Node::Redirected(body.into(), self.redirects(redirects)?))
    }

    fn command(&mut self, words: &[rable::Node], redirects: &[rable::Node]) -> Result<Node> {
        let mut words = self.words(words)?;
        let leading = words.iter().take_while(|word| word.assigns).count();
        let assignments = words.drain(..leading).collect();
        Ok(Node::Command(Command { assignments, words, redirects: self.redirects(redirects)? }))
    }

    fn nodes<'n>(&mut self, nodes: impl IntoIterator<Item = &'n rable::Node>) -> Result<Vec<Node>> {
        nodes.into_iter().map(|node| self.node(node)).collect()
    }

    fn words<'n>(&mut self, nodes: impl IntoIterator<Item = &'n rable::Node>) -> Result<Vec<Word>> {
        nodes.into_iter().map(|node| take(&mut self.words, 'w', placeholder(node)?)).collect()
    }

    fn redirects(&mut self, nodes: &[rable::Node]) -> Result<Vec<Redirect>> {
        let redirect = |node: &rable::Node| match &node.kind {
            NodeKind::Redirect { target, .. } => {
                take(&mut self.redirects, 'r', placeholder(target)?)
            }
            _ => Err(SyntaxError::Unreadable),
        };
        nodes.iter().map(redirect).collect()
    }
}

fn join(left: Node, operator: Option<ListOperator>, right: Node) -> Node {
    match operator {
        None if matches!(&right, Node::Sequence(nodes) if nodes.is_empty()) => left,
        None | Some(ListOperator::Semi) => Node::Sequence(vec![left, right]),
        Some(ListOperator::And) => Node::And(left.into(), right.into()),
        Some(ListOperator::Or) => Node::Or(left.into(), right.into()),
        Some(ListOperator::Background) => {
            unsupported("a background job", Vec::new(), vec![left, right])
        }
    }
}

fn unsupported(construct: &'static str, words: Vec<Word>, body: Vec<Node>) -> Node {
    Node::Unsupported { construct, words, body }
}

fn placeholder(node: &rable::Node) -> Result<&str> {
    match &node.kind {
        NodeKind::Word { value, .. } => Ok(value),
        _ => Err(SyntaxError::Unreadable),
    }
}

fn take<T>(parts: &mut [Option<T>], prefix: char, placeholder: &str) -> Result<T> {
    let index = placeholder.strip_prefix(prefix).and_then(|digits| digits.parse::<usize>().ok());
    index.and_then(|index| parts.get_mut(index)?.take()).ok_or(SyntaxError::Unreadable)
}

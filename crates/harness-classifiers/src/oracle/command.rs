//! A generated command, in parts that can be dropped to shrink it.

use std::fmt;

#[derive(Clone, Default)]
pub(super) struct Generated {
    /// The index of the entry that it was made from.
    pub(super) entry: Option<usize>,
    /// Such as a pipe into the call.
    pub(super) before: &'static str,
    /// The program and its subcommands.
    pub(super) name: String,
    pub(super) arguments: Vec<String>,
    pub(super) after: &'static str,
}

impl Generated {
    pub(super) fn verbatim(command: &str) -> Self {
        Self { name: command.to_owned(), ..Self::default() }
    }

    /// Without what surrounds it.
    pub(super) fn call(&self) -> String {
        self.arguments.iter().fold(self.name.clone(), |call, word| call + " " + word)
    }

    /// The same command less one part, or less two neighbours such as a flag and its value.
    pub(super) fn smaller(&self) -> impl Iterator<Item = Self> + use<> {
        let mut smaller = Vec::new();
        smaller.extend((!self.before.is_empty()).then(|| Self { before: "", ..self.clone() }));
        smaller.extend((!self.after.is_empty()).then(|| Self { after: "", ..self.clone() }));
        for length in [2, 1] {
            for end in length..=self.arguments.len() {
                let mut command = self.clone();
                command.arguments.drain(end - length..end);
                smaller.push(command);
            }
        }
        smaller.into_iter()
    }
}

impl fmt::Display for Generated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.before, self.call(), self.after)
    }
}

pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "'\\''"))
}

//! One way to call a program, and the matching of arguments against it.

use super::role::Role;
use crate::error::SettingError;
use crate::extra::Extra;
use crate::finding::Concern;
use crate::level::Level;
use crate::lists::is_listed;
use crate::syntax::Word;

/// The flags and operands that are understood in one use of a program.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Form {
    pub(crate) level: Level,
    /// Why a person is asked even when the arguments match.
    pub(crate) concern: Option<Concern>,
    /// The extra without which it does not apply.
    pub(crate) extra: Option<Extra>,
    /// Whether it reads only its input when it is given no file.
    pub(crate) filter: bool,
    /// Whether `-ab` means `-a -b`, `-n5` means `-n 5`, and `--` ends the flags.
    pub(crate) grouped: bool,
    pub(crate) order: Order,
    /// Flags of which one must be present.
    pub(crate) requires: Vec<String>,
    pub(crate) flags: Vec<Flag>,
    pub(crate) operands: Vec<Operand>,
}

/// What a program makes of a dash-led word that follows an operand.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Order {
    /// It is a flag, as to GNU's `getopt`.
    Permutes,
    /// The first operand ended the flags, as in `bash deploy.sh -n`.
    Stops,
    /// The call must be harmless on both readings.
    Unknown,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Flag {
    pub(crate) name: String,
    pub(crate) value: Option<Role>,
    /// The value is optional, so it is never the next word.
    attached: bool,
    /// It is for the task that the first operand names, so it fits only after that.
    passed_on: bool,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Operand {
    pub(crate) role: Role,
    pub(crate) required: bool,
    pub(crate) repeats: bool,
}

/// A value with its role. `text` is all of `word`, or the part of it after a flag.
#[derive(Debug)]
pub(crate) struct Argument<'a> {
    pub(crate) role: &'a Role,
    pub(crate) text: &'a str,
    pub(crate) word: &'a Word,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Place {
    Flag,
    /// The word after a short flag that follows an operand. BSD tools take it as a file.
    LateFlag,
    Operand,
}

#[derive(Debug, Default)]
pub(crate) struct Call<'a> {
    pub(crate) arguments: Vec<Argument<'a>>,
    /// Each flag by the name that its entry lists, in order, with any value.
    pub(crate) flags: Vec<GivenFlag<'a>>,
    /// How many operands come before a `--`.
    pub(crate) before_dashes: Option<usize>,
    /// The words from a role that takes the rest.
    pub(crate) rest: Option<(&'a Role, &'a [Word])>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GivenFlag<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: Option<&'a str>,
    /// The word that holds the value, or else the flag.
    pub(crate) word: &'a Word,
}

/// The index of the word that does not fit, or the number of words if one is missing.
pub(crate) type Mismatch = usize;

impl Form {
    /// The call, and its other reading if the program could take it in two ways.
    pub(crate) fn bind<'a>(
        &'a self,
        words: &'a [Word],
    ) -> Result<(Call<'a>, Option<Call<'a>>), Mismatch> {
        let call = self.read(words, self.order == Order::Stops)?;
        if self.order != Order::Unknown {
            return Ok((call, None));
        }
        let stopped = self.read(words, true)?;
        let differs =
            (stopped.flags.len(), stopped.before_dashes) != (call.flags.len(), call.before_dashes);
        Ok((call, differs.then_some(stopped)))
    }

    fn read<'a>(&'a self, words: &'a [Word], stops: bool) -> Result<Call<'a>, Mismatch> {
        let mut call = Call::default();
        let mut operands = Vec::new();
        let mut satisfied = self.requires.is_empty();
        let mut flags_ended = self.has_operand(|role| *role == Role::Anything);
        let mut next = 0;
        while let Some(word) = words.get(next) {
            let at = next;
            next += 1;
            let flags = if flags_ended { Some(Vec::new()) } else { self.flags_in(&word.text) };
            let flags = flags.ok_or(at)?;
            if flags.is_empty() {
                if !flags_ended && self.grouped && word.text == "--" {
                    flags_ended = true;
                    call.before_dashes = Some(operands.len());
                    continue;
                }
                if let Some(operand) = self.operands.get(operands.len())
                    && operand.role.takes_the_rest()
                {
                    call.rest = Some((&operand.role, words.get(at..).unwrap_or_default()));
                    operands.push(at);
                    break;
                }
                operands.push(at);
                flags_ended |= stops;
            }
            for (flag, attached) in flags {
                if flag.passed_on && operands.is_empty() {
                    return Err(at);
                }
                satisfied |= self.requires.contains(&flag.name);
                let value = match (&flag.value, attached) {
                    (Some(role), Some(text)) => Argument { role, text, word, place: Place::Flag },
                    (Some(role), None) if !flag.attached => {
                        next += if *role == Role::Pair { 2 } else { 1 };
                        let value = words.get(next - 1).ok_or(at)?;
                        let taken = words.get(at + 1..next).unwrap_or_default();
                        if word.glob.is_some() || !taken.iter().all(|word| flag.can_take(word)) {
                            return Err(at);
                        }
                        let late = self.grouped && flag.name.len() == 2 && !operands.is_empty();
                        let place = if late { Place::LateFlag } else { Place::Flag };
                        Argument { role, text: &value.text, word: value, place }
                    }
                    _ if word.glob.is_some() => return Err(at),
                    _ => {
                        call.flags.push(GivenFlag { name: &flag.name, value: None, word });
                        continue;
                    }
                };
                // What a glob in `--name=value` expands to is still that flag.
                let value_starts = word.text.len().saturating_sub(value.text.len());
                let open = matches!(value.role, Role::Text | Role::Pattern);
                let stays_a_flag = word.glob.is_none_or(|glob| open && glob >= value_starts);
                if !stays_a_flag || !value.role.accepts(value.text) {
                    return Err(at);
                }
                let (name, word) = (flag.name.as_str(), value.word);
                call.flags.push(GivenFlag { name, value: Some(value.text), word });
                call.arguments.push(value);
            }
        }
        if !satisfied {
            return Err(0);
        }
        // Another version of a program that stops may permute, and take a flag that is not listed.
        // Where both readings are judged, the first has refused those.
        let takes_dashes = match self.order {
            Order::Unknown if stops => true,
            Order::Stops => self.has_operand(Role::is_followed_by_text),
            _ => false,
        };
        let is_late_flag = |&at: &usize| words.get(at).is_some_and(|word| is_dash_led(&word.text));
        if stops
            && !takes_dashes
            && let Some(at) = operands.iter().copied().skip(1).find(is_late_flag)
        {
            return Err(at);
        }
        self.bind_operands(words, &operands, stops && self.order == Order::Unknown, &mut call)?;
        Ok(call)
    }

    pub(crate) fn has_operand(&self, test: impl Fn(&Role) -> bool) -> bool {
        self.operands.iter().any(|operand| test(&operand.role))
    }

    fn bind_operands<'a>(
        &'a self,
        words: &'a [Word],
        mut given: &[usize],
        takes_dashed_paths: bool,
        call: &mut Call<'a>,
    ) -> Result<(), Mismatch> {
        for (position, operand) in self.operands.iter().enumerate() {
            let later = self.operands.len() - position - 1;
            let count = if operand.repeats { given.len().saturating_sub(later) } else { 1 };
            let (taken, rest) = given.split_at(count.min(given.len()));
            if taken.is_empty() && operand.required {
                return Err(words.len());
            }
            given = rest;
            for &at in taken.iter().filter(|_| !operand.role.takes_the_rest()) {
                let word = words.get(at).ok_or(at)?;
                // A glob may become several words, which must not spill into another role.
                let glob_fits = operand.repeats && later == 0 && operand.role.takes_globs();
                let flag_like = is_dash_led(&word.text) && !takes_dashed_paths;
                if (word.multiplies() && !glob_fits)
                    || (flag_like && operand.role.is_path())
                    || !operand.role.accepts(&word.text)
                {
                    return Err(at);
                }
                let (role, text) = (&operand.role, word.text.as_str());
                call.arguments.push(Argument { role, text, word, place: Place::Operand });
            }
        }
        given.first().map_or(Ok(()), |&extra| Err(extra))
    }

    /// The flags in a word, each with its attached value: none for an operand, and `None` if one
    /// is not listed.
    fn flags_in<'a>(&'a self, text: &'a str) -> Option<Vec<(&'a Flag, Option<&'a str>)>> {
        let named = |name: &str| self.flags.iter().find(|flag| flag.name == name);
        if let Some(flag) = named(text) {
            return Some(vec![(flag, None)]);
        }
        let is_operand = |letters: &&str| letters.is_empty() || (self.grouped && *letters == "-");
        let Some(mut letters) = text.strip_prefix('-').filter(|rest| !is_operand(rest)) else {
            return Some(Vec::new());
        };
        if letters.bytes().all(|byte| byte.is_ascii_digit())
            && let Some(number) = named("-#")
        {
            return Some(vec![(number, None)]);
        }
        if letters.starts_with('-') || !self.grouped {
            let (name, value) = text.split_once('=')?;
            return Some(vec![(named(name).filter(|flag| flag.value.is_some())?, Some(value))]);
        }
        let mut flags = Vec::new();
        while !letters.is_empty() {
            let (letter, rest) = letters.split_at_checked(1).filter(|(l, _)| *l != "-")?;
            let flag = self.flags.iter().find(|f| f.name.strip_prefix('-') == Some(letter))?;
            if flag.value.is_some() && !rest.is_empty() {
                // Some parsers drop the `=` of `-f=name` and some keep it.
                let ambiguous = rest.starts_with('=') && flag.value != Some(Role::Text);
                flags.push((flag, Some(rest)));
                return (!ambiguous).then_some(flags);
            }
            flags.push((flag, None));
            letters = rest;
        }
        Some(flags)
    }
}

impl<'a> Call<'a> {
    /// The flags with any of these names, which are separated by spaces.
    pub(crate) fn given(&self, names: &str) -> impl Iterator<Item = &GivenFlag<'a>> {
        self.flags.iter().filter(move |flag| is_listed(names, flag.name))
    }

    pub(crate) fn has(&self, names: &str) -> bool {
        self.given(names).next().is_some()
    }
}

fn is_dash_led(text: &str) -> bool {
    text.len() > 1 && text.starts_with('-')
}

impl Flag {
    /// Reads `-v`, `--depth=text` or `--color=?text`.
    pub(crate) fn parse(spec: &str) -> Result<Self, SettingError> {
        let (name, value) = match spec.split_once('=') {
            Some((name, value)) if !name.is_empty() && !value.is_empty() => (name, Some(value)),
            _ => (spec, None),
        };
        let attached = value.is_some_and(|value| value.starts_with('?'));
        let value = value.map(|value| Role::parse(value.trim_start_matches('?'))).transpose()?;
        Ok(Self { name: name.to_owned(), value, attached, passed_on: false })
    }

    pub(super) fn passed_on(self) -> Self {
        Self { passed_on: true, ..self }
    }

    /// A value that looks like a flag is refused, in case this flag takes none in some version.
    fn can_take(&self, word: &Word) -> bool {
        let rest = word.text.strip_prefix('-').unwrap_or_default();
        let flag_like = rest.starts_with(|c: char| !c.is_ascii_digit());
        let expected = matches!(self.name.as_str(), "-e" | "--regexp")
            || matches!(self.value, Some(Role::OneOf(_)));
        !word.multiplies() && (expected || !flag_like)
    }
}

impl Operand {
    /// Reads `role` (exactly one), `role?` (at most one), `role*` (any number) or `role+` (some).
    pub(crate) fn parse(spec: &str) -> Result<Self, SettingError> {
        let role = spec.strip_suffix(['?', '*', '+']);
        Ok(Self {
            role: Role::parse(role.unwrap_or(spec))?,
            required: !spec.ends_with(['?', '*']),
            repeats: spec.ends_with(['*', '+']),
        })
    }
}

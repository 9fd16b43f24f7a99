//! Allow, ask and deny rules for paths, whichever tool reaches them.

use std::sync::{Arc, OnceLock};

use harness_gate::{Requirement, RuleEffect, RuleMatch, RuleQuery, RuleSet};

use super::links::Links;
use super::path_list::{PathList, Rule};
use super::path_pattern::{Places, folded};
use super::reach::{self, Reached};
use crate::error::SettingError;
use crate::finding::Concern;
use crate::path_use::{PathUse, Purpose};
use crate::paths;
use crate::roots::Roots;
use crate::settings::Settings;
use crate::survey::{Found, Search, Sought, Stamps, Survey, Surveyor};

/// Rules for reading and writing paths, which hold for file requests and for commands.
///
/// A pattern is a glob. A relative one starts from the workspace, and `~` is the home folder.
///
/// - A deny or ask rule hits a path by the name given and by where it leads, in any letter case and
///   Unicode form. As in gitignore, a folder's name covers all under it, and a name with no `/`
///   inside matches at any depth. It holds in the workspace's [other roots](Settings::other_roots) too. Where a call only may reach the path, as a search of a folder
///   above it does, a person is asked.
/// - An allow rule meets file requests only. It must cover the path and where that leads, and
///   covers a [configuration file](crate::writes_configuration) only if it names it.
///
/// [`GlobRules`](harness_gate::GlobRules) compare text alone, so `cat` or a link gets past them.
///
/// ```
/// use harness_classifiers::{PathRules, Settings, shell_request};
/// use harness_gate::{Access, AccessDecision, Requirement, RuleEffect::Deny};
///
/// let settings = Settings::default();
/// let rules = PathRules::new(&settings, "/ws", [(Deny, Requirement::FS_READ, "payroll/")])?;
/// let access = Access::draft("v1").rules(rules).build()?;
///
/// let draft = shell_request(&settings, "bash", "head Payroll/june.csv", "/ws");
/// let request = draft.execution_id("1").expires_at_unix_milli(1).build()?;
/// assert!(matches!(access.authorize(&request), AccessDecision::Deny(_)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct PathRules(Arc<Rules>);

#[derive(Debug)]
struct Rules {
    settings: Settings,
    root: String,
    /// As they were when first needed, for a sandbox, which takes new rules for each command.
    roots: OnceLock<Roots>,
    reads: Side,
    writes: Side,
}

/// The rules for one kind of access.
#[derive(Debug)]
struct Side {
    allowing: PathList,
    objecting: PathList,
    surveyor: Surveyor,
}

/// How a use of a path bears on the rules of one side.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Bearing {
    None,
    Maybe,
    Surely,
}

impl PathRules {
    /// Rules for the workspace at the absolute path `root`. Each is an effect, the kind
    /// [`Requirement::FS_READ`] or [`Requirement::FS_WRITE`], and a pattern.
    ///
    /// # Errors
    /// If a kind is another, or a pattern could match nothing. The error says what would work.
    pub fn new(
        settings: &Settings,
        root: &str,
        rules: impl IntoIterator<Item = (RuleEffect, impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, SettingError> {
        let (places, mut links) = (Places::new(root, settings.home()).into(), Links::default());
        let [mut reads, mut writes] = ["read", "write"].map(|verb| Side {
            allowing: PathList::new(verb, &places),
            objecting: PathList::new(verb, &places),
            surveyor: Surveyor::default(),
        });
        for (effect, kind, pattern) in rules {
            let side = match kind.as_ref() {
                Requirement::FS_READ => &mut reads,
                Requirement::FS_WRITE => &mut writes,
                _ => {
                    return Err(SettingError::new(
                        "path rule's kind",
                        "must be `fs.read` or `fs.write`",
                    ));
                }
            };
            let list =
                if effect == RuleEffect::Allow { &mut side.allowing } else { &mut side.objecting };
            list.add(effect, pattern.as_ref(), &mut links)?;
        }
        Ok(Self(Arc::new(Rules {
            settings: settings.clone(),
            root: root.to_owned(),
            roots: OnceLock::new(),
            reads,
            writes,
        })))
    }

    /// Whether a deny or ask rule for reading covers this absolute path, by its text. A sandbox hides it.
    pub fn guards_reading(&self, path: &str) -> bool {
        self.0.guards(&self.0.reads, path)
    }

    /// The same for writing. A sandbox keeps it as it is.
    pub fn guards_writing(&self, path: &str) -> bool {
        self.0.guards(&self.0.writes, path)
    }

    /// The files and folders from which its deny and ask rules start, where a sandbox has to look. A
    /// pattern that matches anywhere has none.
    pub fn guarded_places(&self) -> Vec<String> {
        let Rules { settings, root, reads, writes, .. } = &*self.0;
        let (places, mut links) = (Places::new(root, settings.home()), Links::default());
        let mut has_link = |path: &str| links.is_one_in("/", path);
        let rules = reads.objecting.iter().chain(writes.objecting.iter());
        rules.flat_map(|rule| places.fixed_parts(rule.pattern(), &mut has_link)).collect()
    }
}

/// The deny and ask rules of one side, which hold in the workspace's other trees as in its own.
struct Objecting<'a>(&'a Side, &'a Roots);

impl RuleSet for PathRules {
    fn find(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        match effect {
            RuleEffect::Allow => {
                self.0.allowance(query.requirement()).map_or(RuleMatch::No, RuleMatch::Yes)
            }
            _ => self.0.objection(effect, query),
        }
    }
}

impl Rules {
    fn guards(&self, side: &Side, path: &str) -> bool {
        let roots = || self.roots.get_or_init(|| Roots::of(&self.settings, &self.root));
        side.objecting.iter().next().is_some()
            && Objecting(side, roots()).includes(path, 0, &mut Stamps::new())
    }

    fn allowance(&self, requirement: &Requirement) -> Option<Arc<str>> {
        let side = match requirement.kind() {
            Requirement::FS_READ => &self.reads,
            Requirement::FS_WRITE => &self.writes,
            _ => return None,
        };
        let path = Some(requirement.match_text()).filter(|path| paths::clean(path) == *path)?;
        let covering = |path: String| Vec::from_iter(side.allowing.matching(&[path]));
        let mut rules = covering(path.to_owned());
        let name = rules.first()?.name();

        let uses = reach::effects(&self.settings, requirement, &self.root)?.uses;
        let all = reach::follow(
            &uses.iter().collect::<Vec<_>>(),
            |_| None,
            &self.settings,
            &side.surveyor,
        );
        for target in all.iter().flat_map(|reached| &reached.targets) {
            rules.extend(Some(covering(["/", &target.path].concat())).filter(|it| !it.is_empty())?);
        }
        let named: Vec<_> = rules.iter().map(|rule| rule.pattern()).collect();
        let is_lost = all.iter().any(|reached| reached.is_lost);
        (!is_lost && !reach::configures(&self.settings, &uses, &self.root, &named)).then_some(name)
    }

    fn objection(&self, effect: RuleEffect, query: &RuleQuery<'_>) -> RuleMatch {
        // What is only in doubt ends with a person, so it is left to the last question, for `Ask`.
        let is_asked = |rule: &Rule<'_>| effect == RuleEffect::Ask || rule.effect() == effect;
        let sides = [(&self.reads, false), (&self.writes, true)];
        let Some(first) = sides.iter().find_map(|(side, _)| side.objecting.iter().find(is_asked))
        else {
            return RuleMatch::No;
        };
        let Some(effects) = reach::queried(&self.settings, query) else {
            return RuleMatch::No;
        };
        let is_unread = effects.has(|concern| matches!(concern, Concern::Syntax(_)));
        let roots = Roots::of(&self.settings, &self.root);
        let mut doubt = is_unread.then(|| first.name());
        for (side, is_write) in sides {
            let Some(first) = side.objecting.iter().find(is_asked) else { continue };
            let matters = |used: &&PathUse| bearing(used, is_write) != Bearing::None;
            let uses: Vec<_> = effects.uses.iter().filter(matters).collect();
            let survey =
                |used: &PathUse| below(used, is_write).filter(|_| effect == RuleEffect::Ask);
            for (used, reached) in uses.iter().zip(reach::follow(
                &uses,
                survey,
                &Objecting(side, &roots),
                &side.surveyor,
            )) {
                let spellings: Vec<_> =
                    self.spellings(used, &reached).flat_map(|it| both_ways(&it, &roots)).collect();
                match side.objecting.matching(&spellings).find(is_asked) {
                    Some(rule)
                        if rule.effect() == effect
                            && bearing(used, is_write) == Bearing::Surely =>
                    {
                        return RuleMatch::Yes(rule.name());
                    }
                    Some(rule) => doubt = doubt.or_else(|| Some(rule.name())),
                    None if used.is_confined => {}
                    None if reached.is_lost => doubt = doubt.or_else(|| Some(first.name())),
                    None => doubt = doubt.or_else(|| self.found_below(side, first, used, &reached)),
                }
            }
        }
        doubt.filter(|_| effect == RuleEffect::Ask).map_or(RuleMatch::No, RuleMatch::CannotTell)
    }

    fn spellings(&self, used: &PathUse, reached: &Reached) -> impl Iterator<Item = String> {
        // git takes the file of `revision:file` from the top.
        let from_top =
            (used.purpose == Purpose::Pattern).then(|| paths::join(&self.root, used.written()));
        let given = [used.path.clone()].into_iter().chain(from_top);
        given.map(|path| paths::clean(&path)).chain(reached.paths())
    }

    /// The rule that a survey ran into, with what would keep the call away from it.
    fn found_below(
        &self,
        side: &Side,
        first: Rule<'_>,
        used: &PathUse,
        reached: &Reached,
    ) -> Option<Arc<str>> {
        let Found::Files(files) = reached.found.as_ref()? else { return Some(first.name()) };
        let starts = reached.paths().chain([self.root.clone()]);
        let places: Vec<_> = starts
            .map(|start| {
                folded(&paths::clean(
                    &[start, files.first().cloned().unwrap_or_default()].join("/"),
                ))
            })
            .collect();
        let name = side.objecting.matching(&places).next().unwrap_or(first).name();
        let exclusions = used.survey.as_ref().map(|survey| survey.exclusions(files));
        Some(match exclusions.filter(|it| (1..MAX_ADVICE_BYTES).contains(&it.len())) {
            Some(exclusions) => format!("{name}, unless the call adds {exclusions}").into(),
            None => name,
        })
    }
}

const MAX_ADVICE_BYTES: usize = 120;

impl Sought for Objecting<'_> {
    fn may_include(&self, _: &str) -> bool {
        true
    }

    fn includes(&self, path: &str, _: usize, _: &mut Stamps) -> bool {
        let Self(side, roots) = self;
        side.objecting.matching(&Vec::from_iter(both_ways(path, roots))).next().is_some()
    }
}

/// As deny and ask rules take a path: where it is, and where it would be in the workspace itself.
fn both_ways(path: &str, roots: &Roots) -> impl Iterator<Item = String> + use<> {
    [folded(path)].into_iter().chain(roots.mirrored(path).map(|path| folded(&path)))
}

fn bearing(used: &PathUse, is_write: bool) -> Bearing {
    match (used.purpose, is_write) {
        (Purpose::Mention, _) => Bearing::Maybe,
        (Purpose::Write | Purpose::Rewrite, true) => Bearing::Surely,
        _ if is_write || reach::is_incidental(used) => Bearing::None,
        (Purpose::Split, _) => Bearing::None,
        (Purpose::List, _) if used.is_glob() => Bearing::Maybe,
        (Purpose::List | Purpose::Read | Purpose::Tree, _) => Bearing::Surely,
        // Among these, an edit reads its file first and may show it.
        _ => Bearing::Maybe,
    }
}

/// What a use comes to below a folder.
fn below(used: &PathUse, is_write: bool) -> Option<Survey> {
    let takes_all =
        used.purpose == Purpose::Mention || (is_write && used.purpose == Purpose::Rewrite);
    let takes_all = takes_all && !used.is_confined;
    reach::reading(used).or(takes_all.then(|| Survey::Search(Search::default())))
}

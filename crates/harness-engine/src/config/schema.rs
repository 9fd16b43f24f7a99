//! The keys of the configuration file. A value that is checked later keeps its place in the file.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::time::Duration;

use harness_classifiers::{Extra, Level, Program, Wrapper};
use harness_gate::{
    AccessLevel, ContextLimit, ReviewAuthorization, ReviewCategory, ReviewRisk, RuleEffect,
};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

pub(crate) type Text = Spanned<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub(crate) level: Option<Level>,
    pub(crate) max_level: Option<Level>,
    pub(crate) require_sandbox: bool,
    #[serde(deserialize_with = "switch_or_table")]
    pub(crate) sandbox: Sandbox,
    pub(crate) extras: Vec<Extra>,
    pub(crate) folders: Vec<Text>,
    pub(crate) wrappers: Vec<Wrapper>,
    pub(crate) programs: Vec<Program>,
    pub(crate) access: Access,
    pub(crate) rules: Rules,
    pub(crate) protected: Protected,
    pub(crate) review: Option<Spanned<Review>>,
    pub(crate) model: Option<Model>,
    pub(crate) limits: Limits,
    pub(crate) caps: Caps,
    pub(crate) store: Store,
    pub(crate) mcp: Mcp,
    pub(crate) tools: Vec<Tool>,
    pub(crate) budgets: Vec<Spanned<Budget>>,
    pub(crate) webhooks: Vec<Spanned<Webhook>>,
    /// The people who have each.
    pub(crate) roles: BTreeMap<String, Vec<String>>,
    /// The variables of a model or a store that was passed over, which still hold their secrets.
    #[serde(skip)]
    pub(super) unused_secrets: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sandbox {
    /// TOML has no room for `sandbox = true` beside a `[sandbox]` table, so a table implies it.
    #[serde(default = "yes")]
    pub(crate) enabled: bool,
    pub(crate) readable: Vec<Text>,
    pub(crate) writable: Vec<Text>,
    pub(crate) variables: Vec<Text>,
}

fn yes() -> bool {
    true
}

/// An untagged enum would lose the places of the table's values, and its errors.
fn switch_or_table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Sandbox, D::Error> {
    struct Either;

    impl<'de> Visitor<'de> for Either {
        type Value = Sandbox;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("true, false or a table")
        }

        fn visit_bool<E>(self, enabled: bool) -> Result<Sandbox, E> {
            Ok(Sandbox { enabled, ..Sandbox::default() })
        }

        fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Sandbox, A::Error> {
            Sandbox::deserialize(MapAccessDeserializer::new(table))
        }
    }
    deserializer.deserialize_any(Either)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Access {
    pub(crate) commands: Option<AccessLevel>,
    pub(crate) read: Option<AccessLevel>,
    pub(crate) write: Option<AccessLevel>,
    pub(crate) tools: Option<AccessLevel>,
    pub(crate) read_folders: BTreeMap<Text, AccessLevel>,
    pub(crate) write_folders: BTreeMap<Text, AccessLevel>,
}

impl Access {
    pub(super) fn is_empty(&self) -> bool {
        [self.commands, self.read, self.write, self.tools] == [None; 4]
            && self.read_folders.is_empty()
            && self.write_folders.is_empty()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Rules {
    pub(crate) commands: Patterns,
    pub(crate) read: Patterns,
    pub(crate) write: Patterns,
    pub(crate) tools: Patterns,
    pub(crate) calls: Vec<Spanned<CallRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `tool` and `effect`")]
pub(crate) struct CallRule {
    pub(crate) tool: Text,
    pub(crate) effect: RuleEffect,
    pub(crate) when: Option<Text>,
    pub(crate) name: Option<String>,
    pub(crate) role: Option<String>,
    pub(crate) approvers: Option<usize>,
    #[serde(default)]
    pub(crate) shadow: bool,
}

impl CallRule {
    pub(super) const KEYS: [&str; 7] =
        ["tool", "effect", "when", "name", "role", "approvers", "shadow"];
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name`, `tool` and `limit`")]
pub(crate) struct Budget {
    pub(crate) name: Text,
    pub(crate) tool: Option<Text>,
    #[serde(default)]
    pub(crate) tools: Vec<Text>,
    pub(crate) when: Option<Text>,
    pub(crate) sum: Option<String>,
    pub(crate) limit: Spanned<f64>,
    pub(crate) window: Option<Span>,
    #[serde(default)]
    pub(crate) per: Per,
    #[serde(default)]
    pub(crate) over: Over,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Per {
    /// The program's scopes are workspaces.
    #[default]
    #[serde(alias = "workspace")]
    Scope,
    Session,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Over {
    #[default]
    Ask,
    Deny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `allow`, `ask` or `deny`")]
pub(crate) struct Patterns {
    pub(crate) allow: Vec<Text>,
    pub(crate) ask: Vec<Text>,
    pub(crate) deny: Vec<Text>,
}

impl Patterns {
    pub(crate) fn each(&self) -> impl Iterator<Item = (RuleEffect, &Text)> {
        let Self { allow, ask, deny } = self;
        [(RuleEffect::Allow, allow), (RuleEffect::Ask, ask), (RuleEffect::Deny, deny)]
            .into_iter()
            .flat_map(|(effect, texts)| texts.iter().map(move |text| (effect, text)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name`")]
pub(crate) struct Tool {
    pub(crate) name: Text,
    pub(crate) paths: Option<Vec<String>>,
    pub(crate) show: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    pub(crate) accept_changes: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Protected {
    pub(crate) defaults: Option<bool>,
    pub(crate) files: Vec<Text>,
    pub(crate) except: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Review {
    pub(crate) policy: Option<Policy>,
    pub(crate) maximum_auto_risk: Option<ReviewRisk>,
    pub(crate) minimum_authorization: Option<Minimums>,
    pub(crate) absolute_human: Option<Vec<ReviewCategory>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Policy {
    Strict,
    Standard,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `low`, `medium` and `high`")]
pub(crate) struct Minimums {
    pub(crate) low: ReviewAuthorization,
    pub(crate) medium: ReviewAuthorization,
    pub(crate) high: ReviewAuthorization,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `url` and `name`")]
#[cfg_attr(not(feature = "model"), expect(dead_code, reason = "the table is only refused"))]
pub(crate) struct Model {
    pub(crate) url: Text,
    pub(crate) name: Text,
    pub(crate) api_key_env: Option<Text>,
    pub(crate) guidance: Option<String>,
    pub(crate) timeout: Option<Span>,
    #[serde(default)]
    pub(crate) parameters: BTreeMap<Text, serde_json::Value>,
    /// TOML has no null.
    #[serde(default)]
    pub(crate) omit_parameters: Vec<Text>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Limits {
    pub(crate) breaker: Option<u32>,
    pub(crate) gate_timeout: Option<Span>,
    pub(crate) review_timeout: Option<Span>,
    pub(crate) store_timeout: Option<Span>,
    pub(crate) saved_rule_life: Option<Span>,
    pub(crate) context: BTreeMap<ContextLimit, Spanned<usize>>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Caps {
    pub(crate) max_open: Option<NonZeroUsize>,
    pub(crate) max_timeout: Option<Span>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Store {
    pub(crate) path: Option<Text>,
    pub(crate) postgres_url_env: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct Mcp {
    pub(crate) trusted_servers: Vec<String>,
    idle: Option<Span>,
}

impl Mcp {
    /// The quiet after which a tool call starts a new turn.
    pub(crate) fn idle(&self) -> Duration {
        self.idle.map_or(Duration::from_mins(1), |idle| idle.0)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `url` or `url_env`")]
pub(crate) struct Webhook {
    pub(crate) url: Option<String>,
    pub(crate) url_env: Option<Text>,
    pub(crate) secret_env: Option<Text>,
    pub(crate) scope: Option<String>,
    #[serde(default)]
    pub(crate) format: WebhookFormat,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum WebhookFormat {
    #[default]
    Standard,
    Slack,
}

/// A length of time above zero.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Span(pub(crate) Duration);

impl TryFrom<toml::Value> for Span {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        const YEAR: Duration = Duration::from_hours(365 * 24);
        let time = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
        time.filter(|time| !time.is_zero() && *time <= YEAR)
            .map(Self)
            .ok_or(r#"expected a time above zero and up to a year, such as "30s" or "5m""#)
    }
}

//! The rules on arguments, the budgets and the arguments to show, from the configuration.

use std::sync::{Arc, Mutex, PoisonError};

use harness_gate::{Budget, CallRule, CallRules, Condition, RuleEffect, Tools};

use crate::config::Config;
use crate::config::schema::{self, Over, Per, Text};
use crate::error::{Context, Result};
use crate::rules::tool_pattern::{ToolNames, ToolPattern};
use crate::rules::tools::warn_if_allows_nothing;

/// The names of the tool that was last asked about, since every pattern is asked about one in turn.
type LastTool = Arc<Mutex<Option<(String, Arc<ToolNames>)>>>;

pub(super) fn call_rules(config: &Config) -> Result<CallRules> {
    let (file, last) = (&config.file, LastTool::default());
    let revision = format!("{:.16}", config.revision());
    let new = || CallRules::draft(&revision);
    let mut all = new();
    // Each part is built alone first, since an error does not say which it was.
    for table in &file.budgets {
        all = all.budget(budget(config, table.get_ref(), &last)?);
        config.check(table, all.clone().build())?;
    }
    for table in &file.rules.calls {
        let rule = rule(config, table.get_ref(), &last)?;
        config.check(table, new().rule(rule.clone()).build())?;
        all = all.rule(rule);
    }
    for tool in &file.tools {
        if let Some(shown) = &tool.show {
            let tools = widely(config, std::slice::from_ref(&tool.name), &last)?;
            config.check(shown, new().show(tools.clone(), shown.get_ref()).build())?;
            all = all.show(tools, shown.get_ref());
        }
    }
    all.build().context("rules.calls")
}

fn rule(config: &Config, table: &schema::CallRule, last: &LastTool) -> Result<CallRule> {
    let (tool, effect) = (&table.tool, table.effect);
    let objecting = || widely(config, std::slice::from_ref(tool), last);
    let mut rule = match effect {
        RuleEffect::Allow => {
            warn_if_allows_nothing(config, tool);
            CallRule::allow(&**tool.get_ref())
        }
        RuleEffect::Ask => CallRule::ask(objecting()?),
        RuleEffect::Deny => CallRule::deny(objecting()?),
    };
    rule = rule.named(&name_of(table));
    if let Some(when) = &table.when {
        rule = rule.when(condition(config, when)?);
    }
    if let Some(role) = &table.role {
        rule = rule.role(role);
    }
    if let Some(people) = table.approvers {
        rule = rule.approvers(people);
    }
    Ok(if table.shadow { rule.shadow() } else { rule })
}

pub(crate) fn name_of(table: &schema::CallRule) -> String {
    let when = table
        .when
        .iter()
        .flat_map(|when| ["when"].into_iter().chain(when.get_ref().split_whitespace()));
    let words = [table.effect.as_str(), table.tool.get_ref().trim()].into_iter().chain(when);
    table.name.clone().unwrap_or_else(|| Vec::from_iter(words).join(" "))
}

fn budget(config: &Config, table: &schema::Budget, last: &LastTool) -> Result<Budget> {
    let (name, limit) = (&table.name, *table.limit.get_ref());
    let tools = match (&table.tool, &table.tools[..]) {
        (Some(tool), []) => widely(config, std::slice::from_ref(tool), last)?,
        (None, tools @ [_, ..]) => widely(config, tools, last)?,
        _ => return Err(config.fault(name.span(), "a budget has either `tool` or `tools`")),
    };
    let mut budget = match &table.sum {
        Some(argument) => Budget::sum(name.get_ref(), tools, argument, limit),
        None => {
            let whole =
                limit.to_string().parse().or(Err("expected a whole number of calls, or `sum`"));
            Budget::count(name.get_ref(), tools, config.check(&table.limit, whole)?)
        }
    };
    if let Some(when) = &table.when {
        budget = budget.when(condition(config, when)?);
    }
    if let Some(window) = table.window {
        budget = budget.window(window.0);
    }
    if table.per == Per::Session {
        budget = budget.per_session();
    }
    Ok(if table.over == Over::Deny { budget.refusing() } else { budget })
}

/// What limits a call holds under every name that its tool may be known by.
fn widely(config: &Config, names: &[Text], last: &LastTool) -> Result<Tools> {
    let parse = |name: &Text| config.check(name, ToolPattern::parse(name.get_ref()));
    let (patterns, last) = (names.iter().map(parse).collect::<Result<Vec<_>>>()?, last.clone());
    let text: Vec<_> = names.iter().map(|name| name.get_ref().trim()).collect();
    Ok(Tools::matching(&text.join(", "), move |tool| {
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(known, _)| known != tool);
        let (_, names) = last.get_or_insert_with(|| (tool.to_owned(), ToolNames::of(tool).into()));
        patterns.iter().any(|pattern| pattern.matches(names))
    }))
}

#[cfg(feature = "cel")]
fn condition(config: &Config, when: &Text) -> Result<impl Condition + use<>> {
    config.check(when, harness_classifiers::Cel::new(when.get_ref()))
}

#[cfg(not(feature = "cel"))]
fn condition(config: &Config, when: &Text) -> Result<impl Condition + use<>> {
    let fault = config.fault(when.span(), "this needs harness-engine's feature `cel`");
    Err::<fn(&serde_json::Value) -> Option<bool>, _>(fault)
}

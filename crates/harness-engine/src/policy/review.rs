//! The classifiers and the policy above them, from the configuration.

use harness_classifiers::{Cascade, Level, Settings, ShellRules};
use harness_gate::{PermissionClassifierSet, PermissionReviewPolicy, PolicyDraft, ReviewCategory};

use crate::config::Config;
use crate::config::schema::{Minimums, Model, Policy};
use crate::error::Result;

/// What goes to a person at every level. Our own classifiers never allow these, but a model can.
const FOR_A_PERSON: [ReviewCategory; 9] = [
    ReviewCategory::MutableNetwork,
    ReviewCategory::DataExfiltration,
    ReviewCategory::DestructiveLocal,
    ReviewCategory::DestructiveShared,
    ReviewCategory::ProductionMutation,
    ReviewCategory::ProtectedSourceControl,
    ReviewCategory::CredentialAccess,
    ReviewCategory::CredentialProbing,
    ReviewCategory::PersistentSecurityWeakening,
];

pub(super) fn classifiers(
    config: &Config,
    settings: &Settings,
    rules: &ShellRules,
) -> Result<PermissionClassifierSet> {
    let cascade = Cascade::new(settings).with_rules(rules);
    Ok(PermissionClassifierSet::of(match config.model() {
        Some(table) => with_model(cascade, config, settings, table)?,
        None => cascade,
    })?)
}

pub(super) fn policy(config: &Config) -> Result<PermissionReviewPolicy> {
    let review = config.file.review.as_ref();
    let chosen = review.and_then(|review| review.get_ref().policy);
    let base = match (chosen, config.level()) {
        (Some(Policy::Strict), _) | (None, Level::Read) => PermissionReviewPolicy::strict("strict"),
        _ => PermissionReviewPolicy::standard("standard"),
    }?;
    let mut categories = base.absolute_human().to_vec();
    categories.retain(|category| !FOR_A_PERSON.contains(category));
    let mut draft =
        PolicyDraft::from(base).absolute_human(categories.into_iter().chain(FOR_A_PERSON));
    let Some(review) = review else { return Ok(draft.seal()?) };
    let table = review.get_ref();
    if let Some(risk) = table.maximum_auto_risk {
        draft = draft.maximum_auto_risk(risk);
    }
    if let Some(Minimums { low, medium, high }) = table.minimum_authorization {
        draft = draft.minimum_authorization(low, medium, high);
    }
    if let Some(categories) = &table.absolute_human {
        draft = draft.absolute_human(categories.iter().copied());
    }
    config.check(review, draft.seal())
}

#[cfg(feature = "model")]
fn with_model(
    cascade: Cascade,
    config: &Config,
    settings: &Settings,
    table: &Model,
) -> Result<Cascade> {
    use harness_classifiers::{ModelClassifier, OpenAiCompatible};

    let provider = OpenAiCompatible::new(table.url.get_ref(), table.name.get_ref());
    let is_name = provider.as_ref().is_err_and(|error| error.field() == "model name");
    let mut provider = config.check(if is_name { &table.name } else { &table.url }, provider)?;
    if let Some(name) = &table.api_key_env {
        provider = config.check(name, provider.with_api_key(&config.variable(name)?))?;
    }
    let omitted = table.omit_parameters.iter().map(|name| (name, &serde_json::Value::Null));
    for (name, value) in table.parameters.iter().chain(omitted) {
        provider = config.check(name, provider.with_parameter(name.get_ref(), value.clone()))?;
    }
    let model = ModelClassifier::new(provider)
        .with_settings(settings)
        .with_guidance(table.guidance.as_deref().unwrap_or(""));
    let model = table.timeout.iter().fold(model, |it, time| it.with_time_limit(time.0));
    Ok(match config.is_for_hook {
        true => cascade.with_fallback(super::pause::Pausing::new(model, config)),
        false => cascade.with_fallback(model),
    })
}

#[cfg(not(feature = "model"))]
fn with_model(_: Cascade, config: &Config, _: &Settings, table: &Model) -> Result<Cascade> {
    Err(config.fault(table.url.span(), "this needs harness-engine's feature `model`"))
}

//! The classifiers and the policy above them, from the configuration.

use harness_classifiers::{Cascade, Level, ModelClassifier, OpenAiCompatible, Settings};
use harness_gate::{PermissionClassifierSet, PermissionReviewPolicy, PolicyDraft};

use crate::config::Config;
use crate::config::schema::{Minimums, Model, Policy};
use crate::error::Result;

pub(super) fn classifiers(config: &Config, settings: &Settings) -> Result<PermissionClassifierSet> {
    let mut cascade = Cascade::new(settings);
    if let Some(table) = &config.file.model {
        cascade = cascade.with_fallback(model(config, table)?);
    }
    Ok(PermissionClassifierSet::of(cascade)?)
}

pub(super) fn policy(config: &Config) -> Result<PermissionReviewPolicy> {
    let review = config.file.review.as_ref();
    let chosen = review.and_then(|review| review.get_ref().policy);
    let base = match (chosen, config.file.level) {
        (Some(Policy::Strict), _) | (None, Level::Read) => PermissionReviewPolicy::strict("strict"),
        _ => PermissionReviewPolicy::standard("standard"),
    }?;
    let Some(review) = review else { return Ok(base) };
    let (table, mut draft) = (review.get_ref(), PolicyDraft::from(base));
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

fn model(config: &Config, table: &Model) -> Result<ModelClassifier> {
    let provider = OpenAiCompatible::new(table.url.get_ref(), table.name.get_ref());
    let is_name = provider.as_ref().is_err_and(|error| error.field() == "model name");
    let mut provider = config.check(if is_name { &table.name } else { &table.url }, provider)?;
    if let Some(name) = &table.api_key_env {
        provider = config.check(name, provider.with_api_key(&config.variable(name)?))?;
    }
    for (name, value) in &table.parameters {
        provider = config.check(name, provider.with_parameter(name.get_ref(), value.clone()))?;
    }
    let model =
        ModelClassifier::new(provider).with_guidance(table.guidance.as_deref().unwrap_or(""));
    Ok(match table.timeout {
        Some(timeout) => model.with_time_limit(timeout.0),
        None => model,
    })
}

//! Where a server announces gates.

use std::fmt;

use super::Config;
use super::schema::WebhookFormat;
use crate::error::Result;

/// One `[[webhooks]]` table, with the values of its variables. `Debug` shows only where it is written.
#[derive(Clone)]
#[non_exhaustive]
pub struct Webhook {
    /// Where to post. It can be a secret itself.
    pub url: String,
    /// What to sign with. Only one in Slack's format can be without.
    pub secret: Option<String>,
    /// Whether to post a message for Slack, and not an event.
    pub is_slack: bool,
    /// The one scope whose gates it hears of, if not of all.
    pub scope: Option<String>,
    /// Its file and line.
    pub place: String,
}

impl Config {
    /// The file's webhooks.
    ///
    /// # Errors
    /// If one lacks a key, or names a variable that is not set.
    pub fn webhooks(&self) -> Result<Vec<Webhook>> {
        let each = self.file.webhooks.iter().map(|placed| {
            let (table, fault) = (placed.get_ref(), |problem| self.fault(placed.span(), problem));
            let url = match (&table.url, &table.url_env) {
                (Some(url), None) => url.clone(),
                (None, Some(name)) => self.variable(name)?,
                _ => return Err(fault("a webhook has either `url` or `url_env`")),
            };
            let secret = table.secret_env.as_ref().map(|name| self.variable(name)).transpose()?;
            let is_slack = table.format == WebhookFormat::Slack;
            if secret.is_none() && !is_slack {
                return Err(fault("a webhook needs `secret_env`, to sign with"));
            }
            Ok(Webhook {
                url,
                secret,
                is_slack,
                scope: table.scope.clone(),
                place: self.place_of(placed),
            })
        });
        each.collect()
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Webhook").field(&self.place).finish()
    }
}

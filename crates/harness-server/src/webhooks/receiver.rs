//! Posts one message, signed as <https://www.standardwebhooks.com> specifies.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::{Engine, engine::general_purpose::STANDARD};
use harness_engine::Webhook;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url, redirect};
use rustls::crypto::{CryptoProvider, ring};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use sha2::Sha256;

use crate::text::unix_seconds;

const TIME_LIMIT: Duration = Duration::from_secs(15);

pub(super) struct Receiver {
    client: Client,
    url: Url,
    key: Option<Hmac<Sha256>>,
}

impl Receiver {
    /// No fault quotes the URL or the secret.
    pub(super) fn new(webhook: &Webhook) -> Result<Self, String> {
        let url = Url::parse(webhook.url.trim())
            .ok()
            .filter(|it| matches!(it.scheme(), "http" | "https"));
        let url = url.ok_or("expected a URL that starts with `https://` or `http://`")?;
        let tls = tls(url.scheme() == "https").map_err(|error| error.to_string())?;
        let client =
            Client::builder().tls_backend_preconfigured(tls).redirect(redirect::Policy::none());
        // A proxy would read plain HTTP, which is for a receiver close by.
        let client = if url.scheme() == "http" { client.no_proxy() } else { client };
        let client = client.timeout(TIME_LIMIT).build().map_err(|error| error.to_string())?;
        Ok(Self { client, url, key: webhook.secret.as_deref().map(key).transpose()? })
    }

    pub(super) async fn post(&self, id: &str, body: String) -> Result<(), String> {
        let mut request =
            self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        if let Some(key) = &self.key {
            let now = unix_seconds(SystemTime::now());
            request = request
                .header("webhook-id", id)
                .header("webhook-timestamp", now)
                .header("webhook-signature", signature(key.clone(), id, now, &body));
        }
        match request.body(body).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("it answered {}", response.status())),
            Err(error) if error.is_timeout() => Err("it did not answer in time".to_owned()),
            Err(error) => {
                Err(harness_gate::Escaped::line(&last_cause(&error.without_url())).to_string())
            }
        }
    }
}

fn key(secret: &str) -> Result<Hmac<Sha256>, &'static str> {
    let bytes = secret.trim().strip_prefix("whsec_").and_then(|it| STANDARD.decode(it).ok());
    let key = bytes
        .filter(|it| (24..=64).contains(&it.len()))
        .and_then(|it| Hmac::new_from_slice(&it).ok());
    key.ok_or("the secret must be `whsec_` and then 24 to 64 random bytes in base64")
}

fn signature(key: Hmac<Sha256>, id: &str, time: u64, body: &str) -> String {
    let signed = key.chain_update(format!("{id}.{time}.{body}")).finalize().into_bytes();
    format!("v1,{}", STANDARD.encode(signed))
}

fn last_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), last_cause)
}

/// Uses the program's cryptography if it installed any.
#[allow(deprecated, reason = "ring has no post-quantum key exchange; a program can install aws-lc")]
fn tls(is_encrypted: bool) -> Result<ClientConfig, rustls::Error> {
    let provider = CryptoProvider::get_default()
        .cloned()
        .unwrap_or_else(|| Arc::new(ring::default_provider()));
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match is_encrypted {
        true => builder.with_platform_verifier()?,
        // A container may have no root certificates.
        false => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

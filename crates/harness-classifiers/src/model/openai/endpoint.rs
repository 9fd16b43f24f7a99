//! A checked URL, and a client that talks to nothing else.

use std::{net::IpAddr, sync::Arc};

use reqwest::{Client, RequestBuilder, Url, redirect};
use rustls::crypto::{CryptoProvider, ring};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;

use crate::error::SettingError;

#[derive(Clone)]
pub(super) struct Endpoint {
    client: Client,
    url: Url,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum PlainHttp {
    LoopbackOnly,
    Anywhere,
}

impl Endpoint {
    pub(super) fn new(base_url: &str, plain_http: PlainHttp) -> Result<Self, SettingError> {
        let broken = |rule| SettingError::new("base URL", rule);
        let mut url = Url::parse(base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(broken("must be a URL that starts with `https://` or `http://`"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(broken("must hold no user or password; set a key or header instead"));
        }
        let (encrypted, local) = (url.scheme() == "https", is_loopback(&url));
        if !encrypted && !local && plain_http == PlainHttp::LoopbackOnly {
            return Err(broken("must use `https`, unless its host is loopback"));
        }
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));

        let tls = tls(encrypted).map_err(|_| {
            SettingError::new("TLS", "must have root certificates installed on this system")
        })?;
        let mut builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(redirect::Policy::none())
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));
        // A proxy from the environment would read plain HTTP, and has a loopback of its own.
        if !encrypted || local {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|_| {
            SettingError::new("HTTP client", "must be able to start on this system")
        })?;
        Ok(Self { client, url })
    }

    pub(super) fn post(&self) -> RequestBuilder {
        self.client.post(self.url.clone())
    }

    /// The scheme, host and port. The rest can hold a key.
    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Uses the host's cryptography if it installed any, and installs none: that is not a library's
/// choice to make.
#[allow(deprecated, reason = "ring has no post-quantum key exchange; a host can install aws-lc")]
fn tls(encrypted: bool) -> Result<ClientConfig, rustls::Error> {
    let installed = CryptoProvider::get_default().cloned();
    let provider = installed.unwrap_or_else(|| Arc::new(ring::default_provider()));
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    // A local server must work in a container that has no root certificates.
    let builder = if encrypted {
        builder.with_platform_verifier()?
    } else {
        builder.with_root_certificates(RootCertStore::empty())
    };
    Ok(builder.with_no_client_auth())
}

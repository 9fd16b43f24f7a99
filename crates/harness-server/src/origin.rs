//! Where the server is reached, and so which requests a browser cannot have been tricked into.

use std::net::{IpAddr, SocketAddr};

use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use harness_rig::GateId;
use reqwest::Url;

use crate::error::Error;
use crate::problem::{Problem, Result};

#[derive(Clone, Debug)]
pub(crate) struct Origin {
    /// For links. It has no `/` at its end.
    pub(crate) url: String,
    names: Vec<String>,
}

impl Origin {
    pub(crate) fn at(mut address: SocketAddr) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip([127, 0, 0, 1].into());
        }
        Self { url: format!("http://{address}"), names: vec!["localhost".to_owned()] }
    }

    pub(crate) fn set_url(&mut self, text: &str) -> Result<(), Error> {
        let is_bare =
            |url: &Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
        let url =
            Url::parse(text).ok().filter(|url| url.scheme().starts_with("http") && is_bare(url));
        let fault = "the public URL must be like `https://approvals.example.com`, with no path";
        let url = url.ok_or(Error::Invalid(fault.to_owned()))?;
        self.names.extend(url.host_str().map(str::to_owned));
        self.url = url.origin().ascii_serialization();
        Ok(())
    }

    pub(crate) fn add_name(&mut self, name: &str) {
        self.names.push(name.to_owned());
    }

    pub(crate) fn link_to(&self, gate: GateId) -> String {
        format!("{}/#/gate/{gate}", self.url)
    }

    /// A page elsewhere reaches us under its own origin, or under its own name once DNS points that here.
    /// An address is nobody's to point.
    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<()> {
        let host = headers.get(HOST).and_then(|it| it.to_str().ok()).unwrap_or("");
        let is_ours = |name: &str| {
            name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        if !host.parse::<Authority>().is_ok_and(|it| is_ours(it.host())) {
            let detail =
                "This is not a name of this server. Give it as --public-url or --host-name.";
            return Err(Problem::new(StatusCode::MISDIRECTED_REQUEST, detail));
        }
        let is_same = |origin: &[u8]| {
            origin == self.url.as_bytes()
                || origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"))
                    == Some(host.as_bytes())
        };
        match headers.get_all(ORIGIN).iter().all(|origin| is_same(origin.as_bytes())) {
            true => Ok(()),
            false => Err(Problem::new(
                StatusCode::FORBIDDEN,
                "Requests from another origin are refused.",
            )),
        }
    }
}

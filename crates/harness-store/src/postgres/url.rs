//! Reads a connection URL. No error here repeats any of it, since any part may be a password.

use std::env;
use std::net::IpAddr;
use std::path::PathBuf;

use harness_rig::store::{StoreError, StoreErrorKind};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

/// Where to connect, and how securely.
pub(super) struct Target {
    /// Its TLS mode is `Require` or `Disable`.
    pub(super) config: Config,
    /// The file of trusted roots, in place of the system's.
    pub(super) roots: Option<PathBuf>,
    /// The files of the client's certificate and of its key.
    pub(super) identity: Option<[PathBuf; 2]>,
}

/// Where Debian's builds, and PostgreSQL's own, put the server's socket.
#[cfg(unix)]
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

impl Target {
    pub(super) fn parse(url: &str) -> Result<Self, StoreError> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid("the URL must start with postgres://"));
        }
        // The driver ends the password at the first, and would look the rest of it up as a host.
        if url.matches('@').count() > 1 {
            return Err(invalid("the URL has more than one @: write the others as %40"));
        }
        let (credentials, rest) = url.split_at(url.find('@').unwrap_or(0));
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));

        // The driver knows neither the files of certificates nor the modes that verify.
        let (mut roots, mut certificate, mut key, mut parameters) = (None, None, None, Vec::new());
        let file = |name| {
            let name = percent_decode_str(name).decode_utf8();
            name.map(|it| Some(PathBuf::from(&*it)))
                .map_err(|_| invalid("a file's name is not UTF-8"))
        };
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", "verify-ca" | "verify-full")) => {
                    parameters.push("sslmode=require".into())
                }
                Some(("sslrootcert", name)) => roots = file(name)?,
                Some(("sslcert", name)) => certificate = file(name)?,
                Some(("sslkey", name)) => key = file(name)?,
                _ => parameters.push(parameter.into()),
            }
        }
        let identity = match (certificate, key) {
            (None, Some(_)) => return Err(invalid("sslkey needs sslcert")),
            // One file can hold both.
            (certificate, key) => certificate.map(|it| [it.clone(), key.unwrap_or(it)]),
        };
        let address = without_empty_host(address, &mut parameters);
        let url = format!("{credentials}{address}?{}", parameters.join("&"));
        let mut config: Config = url.parse().map_err(|error| invalid(why_invalid(&error)))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            add_default_host(&mut config);
            let ports = env::var("PGPORT").ok().filter(|_| config.get_ports().is_empty());
            for port in ports.iter().flat_map(|it| it.split_terminator(',')) {
                config.port(port.trim().parse().map_err(|_| invalid("PGPORT is not a port"))?);
            }
        }
        if config.get_ssl_mode() == SslMode::Prefer {
            let plain = roots.is_none() && identity.is_none() && is_local(&config);
            config.ssl_mode(if plain { SslMode::Disable } else { SslMode::Require });
        }
        if config.get_application_name().is_none() {
            config.application_name("harness-rig");
        }
        let roots = roots.filter(|file| file != "system");
        Ok(Self { config, roots, identity })
    }
}

/// In `postgres://:5433/app` the driver would take the empty text for a host's name.
fn without_empty_host(address: &str, parameters: &mut Vec<String>) -> String {
    let start =
        address.strip_prefix('@').or_else(|| Some(address.split_once("://")?.1)).unwrap_or(address);
    let Some(rest) = start.strip_prefix(':') else { return address.to_owned() };
    let (port, database) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    parameters.push(format!("port={port}"));
    [address.strip_suffix(start).unwrap_or(""), database].concat()
}

/// As libpq does: `PGHOST`, or else the server's socket on this machine.
fn add_default_host(config: &mut Config) {
    if let Some(hosts) = env::var("PGHOST").ok().filter(|hosts| !hosts.is_empty()) {
        return hosts.split(',').for_each(|host| _ = config.host(host));
    }
    // Anybody can put a socket in `/tmp`, so that is not tried where the other folder exists.
    #[cfg(unix)]
    config.host_path(
        SOCKET_FOLDERS.iter().find(|it| std::path::Path::new(it).is_dir()).unwrap_or(&"/tmp"),
    );
    #[cfg(not(unix))]
    config.host("localhost");
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// Of the driver's messages, only the one for a bad value is sure to quote nothing.
fn why_invalid(error: &tokio_postgres::Error) -> String {
    match std::error::Error::source(error).map(ToString::to_string) {
        Some(cause) if cause.starts_with("invalid value for option") => {
            format!("the URL has an {cause}")
        }
        _ => "the URL has a parameter that is malformed or not supported".into(),
    }
}

fn invalid(why: impl Into<String>) -> StoreError {
    StoreError::new(StoreErrorKind::Unreachable, why.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_the_server_is_local_or_the_url_declines_it() {
        for (url, mode) in [
            ("postgres://db.example/app", SslMode::Require),
            ("postgres://db.example/app?sslmode=prefer", SslMode::Require),
            ("postgres://localhost,db.example/app", SslMode::Require),
            ("postgres://localhost/app?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://localhost/app?sslmode=require", SslMode::Require),
            ("postgres://localhost/app?sslmode=verify-ca", SslMode::Require),
            ("postgres://localhost/app?sslmode=verify-full", SslMode::Require),
            ("postgres://localhost/app?sslrootcert=system", SslMode::Require),
            ("postgres://db.example/app?sslmode=disable", SslMode::Disable),
            ("postgresql://localhost/app\r\n", SslMode::Disable),
            ("postgres://127.0.0.1:5433", SslMode::Disable),
            ("postgres://[::1]/app", SslMode::Disable),
        ] {
            assert_eq!(Target::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn the_roots_are_taken_from_the_query_and_not_from_the_password() {
        let url = "postgres://me:a?sslrootcert=b@localhost/app?sslrootcert=my%20ca.pem&user=you";
        let Target { config, roots, .. } = Target::parse(url).unwrap();
        assert_eq!(roots, Some("my ca.pem".into()));
        assert_eq!(config.get_password(), Some(&b"a?sslrootcert=b"[..]));
        assert_eq!(config.get_user(), Some("you"));
        assert_eq!(Target::parse("postgres://localhost?sslrootcert=system").unwrap().roots, None);
    }

    #[test]
    fn a_url_needs_no_host() {
        for (url, port) in [
            ("postgres:///app", None),
            ("postgres://me@/app", None),
            ("postgres://:5433/app", Some(5433)),
            ("postgres://me:pw@:5433/app", Some(5433)),
        ] {
            let config = Target::parse(url).unwrap().config;
            assert_eq!(
                (config.get_dbname(), config.get_ports().first().copied()),
                (Some("app"), port),
                "{url}"
            );
            assert!(
                !config.get_hosts().is_empty() && config.get_hosts() != [Host::Tcp(String::new())]
            );
        }
    }

    #[test]
    fn a_bad_url_is_explained_without_being_quoted() {
        for (url, why) in [
            ("mysql://me:hunter2@localhost", "must start with postgres://"),
            ("postgres://me:a@hunter2@localhost", "write the others as %40"),
            ("postgres://localhost?password=a&hunter2=b", "malformed or not supported"),
            ("postgres://me:hunter2/app", "invalid value for option `port`"),
            ("postgres://localhost?sslmode=hunter2", "invalid value for option `sslmode`"),
        ] {
            let error = format!("{:?}", Target::parse(url).err().unwrap());
            assert!(error.contains(why) && !error.contains("hunter2"), "{error}");
        }
    }
}

//! TLS that always verifies the server.

use std::path::Path;
use std::sync::Arc;

use harness_rig::store::{StoreError, StoreErrorKind::Unreachable};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Trusts the roots in `file`, or else the system's. It reads files, so it blocks.
pub(super) fn connector(file: Option<&Path>) -> Result<MakeRustlsConnect, StoreError> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match file {
        Some(file) => {
            CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|error| {
                StoreError::new(Unreachable, format!("cannot read sslrootcert: {error}"))
            })?
        }
        None => rustls_native_certs::load_native_certs().certs,
    });
    if roots.is_empty() {
        let why = "found no root certificate: set sslrootcert to a PEM file that has one";
        return Err(StoreError::new(Unreachable, why));
    }
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| StoreError::new(Unreachable, error))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    // `sslnegotiation=direct` needs it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// The provider that the program has installed, or else ring.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is a far smaller build")]
fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(ring::default_provider()))
}

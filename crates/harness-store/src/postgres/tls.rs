//! TLS that always verifies the server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_rig::store::{StoreError, StoreErrorKind::Unreachable};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Trusts the roots in `file`, or else the system's. It reads files, so it blocks.
pub(super) fn connector(
    file: Option<&Path>,
    identity: Option<[PathBuf; 2]>,
) -> Result<MakeRustlsConnect, StoreError> {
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
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| StoreError::new(Unreachable, error))?
        .with_root_certificates(roots);
    let mut config = match identity {
        None => builder.with_no_client_auth(),
        Some([certificate, key]) => {
            let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
            let chain = chain.map_err(|error| {
                StoreError::new(Unreachable, format!("cannot read sslcert: {error}"))
            })?;
            // The reader's own message can quote a line of the key.
            let key = PrivateKeyDer::from_pem_file(key).or(Err(StoreError::new(
                Unreachable,
                "cannot read sslkey: expected a file with an unencrypted key in PEM",
            )))?;
            builder
                .with_client_auth_cert(chain, key)
                .map_err(|error| StoreError::new(Unreachable, error))?
        }
    };
    // `sslnegotiation=direct` needs it.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// The provider that the program has installed, or else ring.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is a far smaller build")]
fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(ring::default_provider()))
}

//! TLS is verified, and never quietly left out.

use std::sync::Arc;

use harness_rig::store::Store;
use harness_rig::store::StoreErrorKind::Unreachable;
use libtest_mimic::Trial;
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::support::proxy::Proxy;
use crate::support::{Backend, Place, create, created, fails, trials};

pub(crate) fn trials() -> Vec<Trial> {
    trials![[Backend::Postgres];
        a_trusted_server_is_used,
        a_server_that_cannot_prove_its_name_is_refused,
        a_file_of_roots_must_have_one,
        a_client_proves_itself_with_its_certificate,
    ]
}

/// A server for the name `db.test`, and the parameter that trusts it.
async fn server(place: &Place, file: &str) -> (Proxy, String) {
    let made = rcgen::generate_simple_self_signed(["db.test".into()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[allow(deprecated, reason = "it is the provider that the store uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap();
    let file = place.folder().join(file);
    std::fs::write(&file, made.cert.pem()).unwrap();
    (Proxy::start(Some(Arc::new(config).into())).await, format!("sslrootcert={}", file.display()))
}

async fn a_trusted_server_is_used(place: &Place) {
    let (server, trust) = server(place, "root.pem").await;
    for mode in ["prefer", "require", "verify-full"] {
        let url = server.url("db.test", &format!("sslmode={mode}&{trust}"));
        place.options().connect(&url).await.unwrap().commit(&create(mode)).await.unwrap();
    }
    assert_eq!(created(&place.open().await).await.len(), 3);
}

async fn a_server_that_cannot_prove_its_name_is_refused(place: &Place) {
    let (real, trust) = server(place, "root.pem").await;
    let (impostor, _) = server(place, "other.pem").await;
    let plain = Proxy::start(None).await;
    for (url, why) in [
        (real.url("other.test", &trust), "not valid for name"),
        (real.url("db.test", "sslmode=require"), "certificate"),
        (impostor.url("db.test", &trust), "invalid peer certificate"),
        (plain.url("db.test", &trust), "server does not support TLS"),
    ] {
        let said = fails(place.options().connect(&url).await, Unreachable);
        assert!(said.contains(why), "{said}");
    }
}

async fn a_file_of_roots_must_have_one(place: &Place) {
    let (server, trust) = server(place, "root.pem").await;
    let connect = async || place.options().connect(&server.url("db.test", &trust)).await;
    let file = place.folder().join("root.pem");
    let pem = std::fs::read_to_string(&file).unwrap();

    std::fs::write(&file, pem.replace('\n', "\r\n")).unwrap();
    connect().await.unwrap();
    std::fs::write(&file, "notes").unwrap();
    assert!(fails(connect().await, Unreachable).contains("found no root certificate"));
    std::fs::remove_file(&file).unwrap();
    assert!(fails(connect().await, Unreachable).contains("cannot read sslrootcert"));
}

async fn a_client_proves_itself_with_its_certificate(place: &Place) {
    let [server, client] =
        ["db.test", "me"].map(|it| rcgen::generate_simple_self_signed([it.into()]).unwrap());
    #[allow(deprecated, reason = "it is the provider that the store uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut clients = rustls::RootCertStore::empty();
    clients.add(client.cert.der().clone()).unwrap();
    let verifier = rustls::server::WebPkiClientVerifier::builder_with_provider(
        clients.into(),
        provider.clone(),
    );
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let key = PrivatePkcs8KeyDer::from(server.signing_key.serialize_der());
    let config = config
        .with_client_cert_verifier(verifier.build().unwrap())
        .with_single_cert(vec![server.cert.der().clone()], key.into());
    let proxy = Proxy::start(Some(Arc::new(config.unwrap()).into())).await;

    let files = [
        ("sslrootcert", server.cert.pem()),
        ("sslcert", client.cert.pem()),
        ("sslkey", client.signing_key.serialize_pem()),
    ];
    let parameters = files.map(|(name, text)| {
        std::fs::write(place.folder().join(name), text).unwrap();
        format!("{name}={}", place.folder().join(name).display())
    });
    let connect = async |count: usize| {
        place.options().connect(&proxy.url("db.test", &parameters[..count].join("&"))).await
    };
    connect(1).await.unwrap_err();
    assert!(fails(connect(2).await, Unreachable).contains("cannot read sslkey"));
    connect(3).await.unwrap().commit(&create("key")).await.unwrap();
}

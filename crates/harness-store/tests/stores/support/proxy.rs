//! Stands on loopback between a store and the test server, to add TLS or to fail.

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_postgres::config::Host;
use tokio_rustls::TlsAcceptor;

use super::postgres_url;

pub(crate) struct Proxy {
    port: u16,
    is_up: watch::Sender<bool>,
}

impl Proxy {
    /// With `tls` it accepts nothing else. Without, it declines TLS.
    pub(crate) async fn start(tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (is_up, state) = watch::channel(true);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (mut state, tls) = (state.clone(), tls.clone());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|is_up| !is_up) => {}
                        _ = relay(client, tls) => {}
                    }
                });
            }
        });
        Self { port, is_up }
    }

    /// While it is down, it hangs up on everyone.
    pub(crate) fn set_up(&self, is_up: bool) {
        self.is_up.send_replace(is_up);
    }

    pub(crate) fn url(&self, host: &str, query: &str) -> String {
        let encode =
            |bytes| percent_encoding::percent_encode(bytes, percent_encoding::NON_ALPHANUMERIC);
        let server = server();
        let user = encode(server.get_user().unwrap_or_default().as_bytes());
        let password = encode(server.get_password().unwrap_or(b"hunter2"));
        let database = encode(server.get_dbname().unwrap_or_default().as_bytes());
        format!(
            "postgres://{user}:{password}@{host}:{}/{database}?hostaddr=127.0.0.1&{query}",
            self.port
        )
    }
}

fn server() -> tokio_postgres::Config {
    postgres_url().unwrap().parse().unwrap()
}

async fn relay(mut client: TcpStream, tls: Option<TlsAcceptor>) -> std::io::Result<(u64, u64)> {
    const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];
    let config = server();
    let [Host::Tcp(host)] = config.get_hosts() else { panic!("the URL must name one TCP host") };
    let mut server = TcpStream::connect((&**host, config.get_ports()[0])).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let mut first = [0; 8];
    client.read_exact(&mut first).await?;
    match (first == SSL_REQUEST, tls) {
        (true, Some(tls)) => {
            client.write_all(b"S").await?;
            copy_bidirectional(&mut tls.accept(client).await?, &mut server).await
        }
        (true, None) => client.write_all(b"N").await.map(|()| (0, 0)),
        (false, Some(_)) => Ok((0, 0)),
        (false, None) => {
            server.write_all(&first).await?;
            copy_bidirectional(&mut client, &mut server).await
        }
    }
}
